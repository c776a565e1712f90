"""`Unknowns`: samples read off a standard curve."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradfit import progress
from gradfit.data.conditions import equated
from gradfit.data.labels import label_texts, matched, titles_of, with_strangers
from gradfit.data.matching import Columns
from gradfit.data.samples import Samples, read_samples
from gradfit.errors import InputError
from gradfit.files import PathLike, check_output
from gradfit.inference.inversion import Inverse
from gradfit.inference.reading_off import Answer, read_off
from gradfit.inference.solution import Solution
from gradfit.results import tables
from gradfit.tables.typesetting import Figures, plain
from gradfit.text import for_terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Unknowns:
    """A row for each sample: the mean of its readings, and the x that it stands for, times its dilution."""

    def __init__(
        self,
        curves: Sequence[Solution | None],
        keys: tables.Columns,
        data: Any,
        y: Any,
        by: Any,
        dilution: Any,
        level: float,
        sigma: Any,
    ) -> None:
        """`keys` label the standard curves, if there are several."""
        first = next(filter(None, curves))
        inverses = {k: Inverse(curve) for k, curve in enumerate(curves) if curve}
        self._x, self._y = first.columns[0], first.target
        self._level, self._curves, self._keys = level, curves, keys
        targets = [first.target, *first.replicates]
        y, by = tables.as_texts(y or ()), tables.as_texts(by or ())
        samples = read_samples(data, self._x, targets, y, by, dilution, sigma, list(keys), _chosen_by(first))
        _check(first, samples)
        self._paths = *first.origin.paths, *samples.paths
        keys = with_strangers(keys, samples.labels)
        rows, self._owners = matched(samples.labels, keys, len(samples.readings))
        find = Columns(list(samples.labels)).find
        self._labels = {name: key[self._owners] for name, key in keys.items() if not find(name)}
        self._labels |= {name: column[rows] for name, column in samples.labels.items()}
        self._dilutions = None if samples.dilutions is None else samples.dilutions[rows]
        answers: dict[int, Answer] = {}
        with progress.Task("Reading unknowns"):
            for k in np.unique(self._owners):
                own = np.flatnonzero(self._owners == k)
                noise = None if samples.sigmas is None else samples.sigmas[rows[own]]
                answers |= zip(
                    own, read_off(inverses.get(k), [samples.readings[row] for row in rows[own]], level, noise)
                )
        self._answers = [answers[k].without(samples.words[row]) for k, row in enumerate(rows)]

    def columns(self) -> dict[str, np.ndarray]:
        """The samples' labels and dilutions, `n`, y with its CV, x with its interval and CV, and a `flag`."""
        n, y, y_cv, *ends, x_cv, flags = map(np.array, zip(*self._answers))
        x, error, low, high = np.array(ends) * (1.0 if self._dilutions is None else self._dilutions)
        pairs = [*self._labels.items(), *([] if self._dilutions is None else [("dilution", self._dilutions)])]
        pairs += [("n", n), (self._y, y), (f"{self._y}_cv_percent", y_cv)]
        pairs += zip(
            [self._x + suffix for suffix in ("", "_error", "_low", "_high", "_cv_percent")],
            (x, error, low, high, x_cv),
        )
        return tables.side_by_side(
            [(name, own.copy()) for name, own in [*pairs, ("flag", flags.astype(object))]]
        )

    def to_frame(self, library: str | None = None) -> Any:
        return tables.as_frame(self.columns(), library)

    def _for_reading(self) -> list[list[str]]:
        *labels, n, y, y_cv, x, _, low, high, x_cv, flags = self.columns().items()
        rows = [[*dict(labels), "n", y[0], "CV %", x[0], f"{100 * self._level:g}% interval", "CV %", "flag"]]
        texts = [label_texts(column) for _, column in labels]
        for k, (value, *ends) in enumerate(zip(x[1], low[1], high[1])):
            width = min((abs(end - value) for end in ends), default=math.inf) / 2
            shown, *ends = (tables.rounded_by(number, width) for number in (value, *ends))
            found = [shown, " to ".join(ends)] if value == value else ["", ""]
            numbers = [
                str(n[1][k]),
                _figure(y[1][k], ".6g" if abs(y[1][k]) >= 1e4 else ".4g"),
                _figure(y_cv[1][k], ".1f"),
                *found,
                _figure(x_cv[1][k], ".1f"),
            ]
            rows.append([*[own[k] for own in texts], *map(Figures, numbers), flags[1][k]])
        return [list(row) for row in zip(*[column for column in zip(*rows) if any(column[1:])])]

    def write(self, path: PathLike) -> None:
        """As .csv or .xlsx; or as .md or .tex, rounded by the intervals."""
        from gradfit.tables.writing import write_table  # it imports Polars

        if tables.is_for_reading(path):
            return tables.write_for_reading(path, self._for_reading(), self._paths)
        return write_table(path, self.columns(), self._paths)

    def plot(self, path: PathLike | None = None, **options: Any) -> "Figure":
        """The standard curves, with the samples marked on them as they were measured."""
        from gradfit.pictures.unknowns import plot_unknowns

        if path is not None:
            check_output(path, self._paths)
        marks = np.array([(own.x, own.low, own.high, own.y) for own in self._answers])
        labels = titles_of(self._keys) or [""]
        curves = {
            label: (curve, marks[self._owners == k])
            for k, (label, curve) in enumerate(zip(labels, self._curves))
        }
        return plot_unknowns(curves, path, **options)

    def __len__(self) -> int:
        return len(self._answers)

    def __str__(self) -> str:
        return for_terminal(plain(self._for_reading()))

    __repr__ = __str__


def _chosen_by(standard: Solution) -> list[str]:
    selection = standard.origin.selection
    if selection is None or not isinstance(selection.where, str):  # a saved fit has none
        return []
    return equated(selection.where, selection.extras[selection.where])


def _check(standard: Solution, samples: Samples) -> None:
    if standard.columns[0] in standard.origin.clocks:
        raise InputError("The curve's x is a time, which samples do not have. Use invert.")
    if standard.target_is_formula and not standard.model.is_stacked:
        raise InputError(
            f"The curve gives {standard.target}, not the readings. Fit those, with weights such as 1/y^2."
        )
    is_diluted = samples.dilutions is not None and (samples.dilutions != 1).any()
    if is_diluted and (standard.extent[0, 0] < 0 or "log_ec50" in standard.model.parameters):
        raise InputError(
            f"{standard.columns[0]} seems to be a logarithm, which a dilution cannot multiply. "
            "Fit against the concentration itself, as the model hill does."
        )


def _figure(number: float, form: str) -> str:
    return "" if math.isnan(number) else format(number, form)

"""`Unknowns`: samples read off a standard curve."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gradfit import progress
from gradfit.data.labels import joined_labels, label_texts, matched
from gradfit.data.matching import Columns
from gradfit.data.samples import Samples, read_samples
from gradfit.errors import InputError
from gradfit.files import PathLike, check_output
from gradfit.inference.inversion import Inverse
from gradfit.inference.prediction import band
from gradfit.inference.solution import Solution
from gradfit.results import tables
from gradfit.results.text import with_error
from gradfit.tables.typesetting import Figures, plain
from gradfit.text import for_terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AGREEING = 0.999  # the level of the band that holds replicates of one sample


class Answer(NamedTuple):
    """For one sample, as it was measured. `y` is the mean of its `n` readings, and the CVs are in per cent."""

    n: int
    y: float
    y_cv: float
    x: float
    low: float
    high: float
    x_cv: float
    flag: str

    def without(self, word: str) -> "Answer":
        """The readings that an instrument could give are no fair sample of those that it could not."""
        if not word:
            return self
        return Answer(
            self.n, self.y, self.y_cv, math.nan, math.nan, math.nan, math.nan, f"a reading is {word}"
        )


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
        first, inverses = next(filter(None, curves)), [Inverse(curve) if curve else None for curve in curves]
        self._x, self._y, self._level, self._curves, self._keys = (
            first.columns[0],
            first.target,
            level,
            curves,
            keys,
        )
        targets, y, by = (
            [first.target, *first.replicates],
            tables.as_texts(y or ()),
            tables.as_texts(by or ()),
        )
        samples = read_samples(data, self._x, targets, y, by, dilution, list(keys))
        _check(first, samples)
        self._paths = *first.origin.paths, *samples.paths
        rows, self._owners = matched(samples.labels, keys, len(samples.readings))
        find = Columns(list(samples.labels)).find
        self._labels = {name: key[self._owners] for name, key in keys.items() if not find(name)}
        self._labels |= {name: column[rows] for name, column in samples.labels.items()}
        self._dilutions = None if samples.dilutions is None else samples.dilutions[rows]
        answers: dict[int, Answer] = {}
        with progress.Task("Reading unknowns"):
            for k in np.unique(self._owners):
                own = np.flatnonzero(self._owners == k)
                answers |= zip(
                    own, _read_off(inverses[k], [samples.readings[row] for row in rows[own]], level, sigma)
                )
        self._answers = [answers[k].without(samples.words[row]) for k, row in enumerate(rows)]

    def columns(self) -> dict[str, np.ndarray]:
        """The samples' labels and dilutions, `n`, y with its CV, x with its interval and CV, and a `flag`."""
        n, y, y_cv, *ends, x_cv, flags = map(np.array, zip(*self._answers))
        x, low, high = np.array(ends) * (1.0 if self._dilutions is None else self._dilutions)
        pairs = [*self._labels.items(), *([] if self._dilutions is None else [("dilution", self._dilutions)])]
        pairs += [("n", n), (self._y, y), (f"{self._y}_cv_percent", y_cv)]
        pairs += zip(
            [self._x + suffix for suffix in ("", "_low", "_high", "_cv_percent")], (x, low, high, x_cv)
        )
        return tables.side_by_side(
            [(name, own.copy()) for name, own in [*pairs, ("flag", flags.astype(object))]]
        )

    def to_frame(self, library: str | None = None) -> Any:
        return tables.as_frame(self.columns(), library)

    def _for_reading(self) -> list[list[str]]:
        *labels, n, y, y_cv, x, low, high, x_cv, flags = self.columns().items()
        rows = [[*dict(labels), "n", y[0], "CV %", x[0], f"{100 * self._level:g}% interval", "CV %", "flag"]]
        texts = [label_texts(column) for _, column in labels]
        for k, (value, *ends) in enumerate(zip(x[1], low[1], high[1])):
            width = min((abs(end - value) for end in ends), default=math.inf) / 2
            shown, *ends = (
                with_error(v, width)[0] if 0 < width < math.inf else f"{v:.3g}" for v in (value, *ends)
            )
            found = [shown, " to ".join(ends)] if value == value else ["", ""]
            numbers = [
                str(n[1][k]),
                _figure(y[1][k], ".4g"),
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
        labels = joined_labels(self._keys) or [""]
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


def _read_off(inverse: Inverse | None, readings: list[np.ndarray], level: float, sigma: Any) -> list[Answer]:
    """Some samples' replicates on one curve."""
    counts = np.array(list(map(len, readings)))
    owners, single = np.arange(len(counts)).repeat(counts), np.concatenate(readings)
    y, y_cv = _means_and_cvs(single, owners, counts)
    found, flags = np.full((4, len(y)), np.nan), ["no curve"] * len(y)
    if inverse:
        found[:3] = inverse.with_intervals(y, "prediction", level, sigma, counts.clip(1))
        alone = inverse.x_at(np.where(counts[owners] > 1, single, np.nan))
        found[3] = _means_and_cvs(alone, owners, counts)[1]
        flags = [inverse.failure_at(own)[0] if x != x and own == own else "" for x, own in zip(found[0], y)]
        low, high = band(inverse.solution, [found[0, owners]], "prediction", _AGREEING, sigma)
        doubts = {
            "replicates disagree": (single < low) | (single > high),
            "a replicate is out of range": np.isnan(alone),
        }
        for doubt, marked in doubts.items():
            for k in owners[marked & (counts[owners] > 1)]:
                flags[k] = flags[k] or doubt
    flags = [flag if count else "no reading" for flag, count in zip(flags, counts)]
    return list(map(Answer, counts, y, y_cv, *found, flags))


@np.errstate(all="ignore")
def _means_and_cvs(
    values: np.ndarray, owners: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    means = np.bincount(owners, values, len(counts)) / counts
    squares = np.bincount(owners, (values / means[owners] - 1) ** 2, len(counts))
    return means, 100 * np.sqrt(squares / (counts - 1).clip(0))


def _figure(number: float, form: str) -> str:
    return "" if math.isnan(number) else format(number, form)

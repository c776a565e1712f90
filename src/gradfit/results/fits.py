"""`Fits`, the result of `fit_many`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gradfit import progress
from gradfit.data.labels import joined_labels, label_texts, labels_to_list
from gradfit.engine.state import STATUSES
from gradfit.errors import GOOD_ENDINGS, InputError, Note
from gradfit.files import PathLike
from gradfit.inference.collection import Collection
from gradfit.inference.groups import contrasts
from gradfit.inference.groups.derived import derive_all, is_vague, quantity_of, vague_curves
from gradfit.inference.groups.differences import Difference, differs
from gradfit.inference.groups.intervals import Intervals
from gradfit.inference.groups.pooling import score_of_all
from gradfit.inference.groups.summary import Summary
from gradfit.inference.groups.values import values_at
from gradfit.inference.quality import Score
from gradfit.results import fits_text, saved_fits
from gradfit.results.fit import Fit, fit_of
from gradfit.results.tables import Results, as_frame, as_texts, check_table_output, side_by_side
from gradfit.results.text import quality_line
from gradfit.results.unknowns import Unknowns
from gradfit.text import for_terminal, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASURES = ("rss", "dof", "r2", "residual_sd", "reduced_chi2", "chi2_p_value", "aicc", "bic")


class Fits:
    """One model fitted to many curves. Arrays have the curves' shape, and hold NaN for a curve with no fit.

    `fits[3]`, `fits[2, 5]` or `fits["A1"]` gives one curve as a `Fit`.
    """

    def __init__(self, curves: Collection) -> None:
        self._curves, self._outcomes, self._names = curves, curves.outcomes, curves.model.parameters
        self._intervals: dict[float, Intervals] = {}

    @property
    def shape(self) -> tuple[int, ...]:
        return self._curves.shape

    @property
    def axes(self) -> dict[str, np.ndarray]:
        """The coordinates along each dimension, where the curves came from xarray."""
        return {name: values.copy() for name, values in self._curves.axes.items()}

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.shape).copy()

    @property
    def params(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, map(self._shaped, self._outcomes.values)))

    @property
    def errors(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, map(self._shaped, self._outcomes.errors)))

    @property
    def derived(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """(values, errors) of a named model's own quantities, and of the definitions that use no column."""
        return {
            name: (self._shaped(v), self._shaped(e))
            for name, v, e in zip(self._curves.model.derived, *self._derived)
        }

    @cached_property
    def _derived(self) -> tuple[np.ndarray, np.ndarray]:
        return derive_all(self._curves, list(self._curves.model.derived))

    def derive(self, expression: str) -> tuple[np.ndarray, np.ndarray]:
        """(values, errors) of a formula in the parameters."""
        values, errors = derive_all(self._curves, [expression])
        return self._shaped(values), self._shaped(errors)

    def _intervals_at(self, level: float) -> Intervals:
        intervals = Intervals(self._curves, level)  # which checks the level
        return self._intervals.setdefault(level, intervals)

    def interval(self, name_or_expression: str, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """(lows, highs), as each curve's `Fit` gives them."""
        with progress.Task("Finding intervals"):
            lows, highs = self._intervals_at(level).of(name_or_expression)
        return self._shaped(lows), self._shaped(highs)

    def _quantities(self, derive: str | Sequence[str] = ()) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Values and errors of the parameters, the derived quantities, and further formulas."""
        pairs = dict(zip(self._names, zip(self.params.values(), self.errors.values()))) | self.derived
        return pairs | {text: self.derive(text) for text in as_texts(derive) if text not in pairs}

    def _varies(self, name: str) -> bool:
        return not set(self._curves.own).isdisjoint(quantity_of(self._curves, name).free)

    def summary(self, derive: str | Sequence[str] = (), level: float = 0.95) -> dict[str, Summary]:
        """How each quantity that is not shared or fixed varies across the curves that determine it."""
        return self._summarised(derive, level)[0]

    def _summarised(self, derive: str | Sequence[str], level: float) -> tuple[dict[str, Summary], np.ndarray]:
        """The summaries, and marks on the curves that ended well but are left out of any."""
        ended_well = np.isin(self.status, GOOD_ENDINGS).ravel()
        is_sound, has_no_errors = ended_well & ~vague_curves(self._curves), self._outcomes.doubt.freedom <= 0
        summaries, is_left_out = {}, np.zeros(len(self), bool)
        for name, (values, errors) in self._quantities(derive).items():
            if self._varies(name):
                kept = is_sound & (has_no_errors | ~is_vague(values.ravel(), errors.ravel()))
                summaries[name] = Summary.of(values.ravel()[kept], level)
                is_left_out |= ended_well & ~kept
        return summaries, is_left_out

    def _summary_for_report(self, derive: Sequence[str]) -> tuple[fits_text.Rows, str]:
        """Its rows, and a line that names the curves left out."""
        summaries, marked = self._summarised(derive, 0.95)
        rows = fits_text.summary_rows(summaries)
        if not (rows and marked.any()):
            return rows, ""
        labels = labels_to_list({name: key[marked] for name, key in self.key_columns().items()})
        return rows, f"Where n is lower, it leaves out curves with far larger errors: {listing(labels, 6)}."

    def differs(self, *names: str) -> Difference:
        """Whether the curves differ in those parameters or quantities; with no name, in any parameter."""
        with progress.Task("Fitting"):
            return differs(self._curves, [text for given in names for text in as_texts(given)])

    def ratio(
        self, name_or_expression: str, first: Any, second: Any, level: float = 0.95
    ) -> tuple[float, float, float]:
        """(value, low, high) of the first curve's quantity over the second's."""
        for key in (first, second):
            self._check_is_clear(key)
        above, below = self._fitted_index(first), self._fitted_index(second)
        if above == below:
            raise InputError(f"A ratio needs two curves, but both are {first!r}. Name another.")
        return contrasts.ratio(self._curves, name_or_expression, above, below, level)

    def _check_is_clear(self, key: Any) -> None:
        """Among xarray's curves, a number may be meant as a position or as a coordinate."""
        label = ", ".join(map(str, key if isinstance(key, tuple) else (key,)))
        if self._curves.axes and not self._curves.keys and label in (labels := self.labels):
            with suppress(IndexError):
                if labels[self._index(key)] == label:
                    return
            raise InputError(f"{key!r} may be a position or a coordinate. Name the curve as text: {label!r}.")

    @cached_property
    def _score(self) -> Score:
        return score_of_all(self._curves)

    @property
    def quality(self) -> dict[str, float]:
        """Of all the curves as one fit, by the names that a `Fit` has for the measures."""
        return {name: getattr(self._score, name) for name in _MEASURES}

    def predict(self, x: Any) -> Any:
        """Each curve at x, in the curves' shape and then that of x. Several outputs give a dict."""
        if (values := values_at(self._curves, x)) is not None:
            return values.reshape(self.shape + values.shape[1:])
        return self._of_each(lambda fit: fit.predict(x))

    def band(self, x: Any, kind: str = "confidence", level: float = 0.95, sigma: Any = None) -> Any:
        """(lows, highs) of each curve at x, as `Fit.band` gives them."""
        return self._of_each(lambda fit: fit.band(x, kind, level, sigma))

    def invert(self, y: Any, kind: str = "confidence", level: float = 0.95, sigma: Any = None) -> Any:
        """(x, lows, highs) at which each curve is y. They are NaN where it does not reach y, or does so twice."""
        return self._of_each(lambda fit: fit._only_output.invert(y, kind, level, sigma, strict=False))

    def unknowns(
        self,
        data: Any,
        y: Any = None,
        *,
        by: Any = None,
        dilution: Any = None,
        level: float = 0.95,
        sigma: Any = None,
    ) -> Unknowns:
        """As `Fit.unknowns`. A sample is read off the curve of its own group; or if it names none, off each."""
        self._need_a_fit()
        curves = [fit._only_output._real_curve if fit else None for fit in self]
        return Unknowns(curves, self.key_columns(), data, y, by, dilution, level, sigma)

    def _need_a_fit(self) -> None:
        if not self._outcomes.has_fit.any():
            raise InputError("No curve has a fit. See their status.")

    def _of_each(self, answer: Callable[[Fit], Any]) -> Any:
        self._need_a_fit()

        def stacked(answers: Sequence[Any]) -> Any:
            if isinstance(answers[0], dict):
                return {name: stacked([own[name] for own in answers]) for name in answers[0]}
            if isinstance(answers[0], tuple):
                return tuple(map(stacked, zip(*answers)))
            found = np.array(answers)
            whole = np.full(
                (len(self), *found.shape[1:]), None if found.dtype.kind in "Mm" else np.nan, found.dtype
            )
            whole[self._outcomes.has_fit] = found
            return whole.reshape(self.shape + found.shape[1:])

        return stacked([answer(fit) for fit in self if fit])

    @property
    def noise_params(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """(values, errors) of each of the noise's own parameters."""
        outcomes, noise, first = self._outcomes, self._curves.noise, len(self._names)
        estimates = outcomes.estimates
        found = dict(
            zip(noise.names, zip(outcomes.values[first:], outcomes.errors[first:]))
        ) or noise.parameters(
            estimates, self._score.dof if self._curves.shared else estimates.rows - estimates.rank
        )
        return {
            name: (
                self._shaped(np.where(outcomes.has_fit, values, np.nan)),
                self._shaped(np.where(outcomes.has_fit, errors, np.nan)),
            )
            for name, (values, errors) in found.items()
        }

    @property
    def rss(self) -> np.ndarray:
        return self._shaped(self._outcomes.estimates.rss)

    @property
    def converged(self) -> np.ndarray:
        return self._shaped(self._outcomes.estimates.converged)

    @property
    def status(self) -> np.ndarray:
        """As in a `Fit`, or `too_few_rows` or `bad_data` for a curve that `fit` would refuse."""
        return self._shaped(np.array(STATUSES)[self._outcomes.estimates.status])

    @property
    def keys(self) -> list[Any]:
        """Each curve's label in the table, or its index in the array."""
        columns = [column.tolist() for column in (self._curves.keys or self._curves.positions).values()]
        return columns[0] if len(columns) == 1 else list(zip(*columns))

    @property
    def labels(self) -> list[str]:
        """The keys as text, or the coordinates of a labelled array's curves."""
        return joined_labels(self.key_columns())

    @property
    def shared(self) -> dict[str, tuple[float, float]]:
        """(value, error) of each parameter that the curves have in common."""
        outcomes, first = self._outcomes, int(self._outcomes.has_fit.argmax())
        values, errors = outcomes.values[:, first].tolist(), outcomes.errors[:, first].tolist()
        pairs = dict(zip(self._names, zip(values, errors)))
        return {name: pairs[name] for name in self._curves.shared}

    @cached_property
    def _notes(self) -> list[Note]:
        return self._curves.diagnose(lambda: labels_to_list(self.key_columns()))

    @property
    def notes(self) -> list[Note]:
        """What holds for the batch, and which curves have notes. Each curve's `Fit` has its own in full."""
        return list(self._notes)

    def __len__(self) -> int:
        return len(self._curves)

    def __iter__(self) -> Iterator[Fit | None]:
        """Each curve's `Fit`, or None for one that has none."""
        solutions = map(self._curves.source.solution_of, range(len(self)))
        return (fit_of(solution) if solution else None for solution in solutions)

    def __getitem__(self, key: Any) -> Fit:
        solution = self._curves.source.solution_of(self._fitted_index(key))
        assert solution
        return fit_of(solution)

    def _fitted_index(self, key: Any) -> int:
        if not self._outcomes.has_fit[index := self._index(key)]:
            raise InputError(
                f"Curve {key!r} has no fit: its status is {self.status.flat[index]}. Check its rows."
            )
        return index

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {key: index for index, key in enumerate(self.keys)}

    def _index(self, key: Any) -> int:
        """A label, or a position where the labels are not numbers themselves. In an array, a number is a position."""
        place = key if isinstance(key, tuple) else (key,)
        if self._curves.axes and not all(isinstance(own, int | np.integer) for own in place):
            label = ", ".join(label_texts(np.array([own]))[0] for own in place)
            if label not in (labels := self.labels):
                raise KeyError(f"There is no curve {key!r}. Use one of: {listing(labels)}.")
            return labels.index(label)
        if self._curves.keys is not None:
            if key in self._places:
                return self._places[key]
            if isinstance(key, str) and key in (labels := self.labels):
                return labels.index(key)
            if not isinstance(key, int | np.integer) or isinstance(next(iter(self._places)), int | float):
                raise KeyError(
                    f"There is no curve {key!r}. Use one of: {listing([str(k) for k in self.keys])}."
                )
        if len(place) != len(self.shape):
            raise IndexError(f"The curves have shape {self.shape}. Give an index for each axis.")
        return int(np.ravel_multi_index([range(size)[i] for i, size in zip(place, self.shape)], self.shape))

    def key_columns(self) -> dict[str, np.ndarray]:
        """The first of the `columns`, which name the curves."""
        return self._curves.key_columns

    def columns(self, derive: str | Sequence[str] = ()) -> dict[str, np.ndarray]:
        """A row for each curve: its key, each value with its error, and its quality."""
        pairs = list(self.key_columns().items())
        pairs += [(f"{name}_origin", dates) for name, dates in self._curves.date_origins.items()]
        for name, (values, errors) in [*self._quantities(derive).items(), *self.noise_params.items()]:
            pairs += [(name, values), (f"{name}_error", errors)]
        pairs += [("rss", self.rss), ("rows", self._outcomes.estimates.rows)]
        pairs += [
            ("converged", self.converged),
            ("status", np.array(STATUSES, object)[self._outcomes.estimates.status]),
        ]
        return side_by_side([(name, column.flatten()) for name, column in pairs])

    def to_frame(self, library: str | None = None, *, derive: str | Sequence[str] = ()) -> Any:
        """`columns()` as a data frame of "pandas" or "polars"; by default of pandas where it is installed."""
        return as_frame(self.columns(derive), library)

    def to_xarray(self, *, derive: str | Sequence[str] = ()) -> Any:
        """`columns()` as a Dataset of maps, on the curves' dimensions."""
        from gradfit.results.maps import as_dataset

        return as_dataset(self._curves, self.columns(derive), len(self.key_columns()))

    def _results(self, derive: str | Sequence[str], level: float, only: str | Sequence[str] = ()) -> Results:
        pairs, intervals = self._quantities([*as_texts(only), *as_texts(derive)]), self._intervals_at(level)
        pairs = {name: pairs[name] for name in [*(as_texts(only) or pairs), *as_texts(derive)]}
        lacks_rows = isinstance(self._curves.source, saved_fits.SavedCurves) and not self._curves.shared
        with progress.Task("Finding intervals"):
            ends = [intervals.by_errors(name) if lacks_rows else intervals.of(name) for name in pairs]
        numbers = np.array(
            [[values.ravel(), errors.ravel(), *own] for (values, errors), own in zip(pairs.values(), ends)]
        )
        return Results(
            list(pairs), numbers.swapaxes(0, 1), level, self.key_columns(), self.status.ravel(), lacks_rows
        )

    def write(
        self,
        path: PathLike,
        *,
        derive: str | Sequence[str] = (),
        only: str | Sequence[str] = (),
        level: float = 0.95,
        wide: bool = False,
    ) -> None:
        """Values, errors and intervals as .csv or .xlsx; or as .md or .tex, rounded by the errors.

        There is a row for each quantity of each curve, or with `wide` for each curve. `only` chooses the quantities.
        """
        check_table_output(path, self._curves.origin.paths)
        self._results(derive, level, only).write(path, self._curves.origin.paths, wide)

    def save(self, path: PathLike) -> None:
        """Versioned JSON, without the rows. `gradfit.load` reads it."""
        saved_fits.save(self._curves, self._notes, path)

    def plot(self, path: PathLike | None = None, kind: str | None = None, **options: Any) -> "Figure":
        """Each curve in a panel (kind="curves"), all on one pair of axes ("overlay"), or each parameter
        over the curves ("maps"). `options` are those of `Fit.plot`.
        """
        from gradfit.pictures.batches import plot_batch

        return plot_batch(self._curves, path, kind, **options)

    def _report(self, derive: Sequence[str] = (), shown: int = fits_text.SHOWN) -> fits_text.Report:
        curves, pairs = self._curves, self._quantities(derive)
        common = {name: pairs.pop(name) for name in list(pairs) if not self._varies(name)}
        (common if curves.shared else pairs).update(self.noise_params)
        first, fitted = int(self._outcomes.has_fit.argmax()), int(self._outcomes.has_fit.sum())
        summary, left_out = self._summary_for_report(derive) if fitted > 2 else ([], "")
        return fits_text.Report(
            [curves.model.shown, fits_text.tally(self.status, curves.source.inputs), *curves.clock_lines()],
            {
                name: (values.flat[first], errors.flat[first])
                for name, (values, errors) in common.items()
                if fitted
            },
            quality_line(self._score) if curves.shared and fitted else "",
            fits_text.curve_rows(self.key_columns(), pairs, self.status, shown),
            len(self),
            summary,
            left_out,
            self.notes,
        )

    def text(self, derive: str | Sequence[str] = ()) -> str:
        """The report, with further formulas in the parameters."""
        return for_terminal(str(self._report(as_texts(derive))))

    def report(self, path: PathLike) -> None:
        """One HTML file that works offline, with the report and the plot."""
        from gradfit.results.page import write_report_of_many

        write_report_of_many(self._curves, self._report(shown=fits_text.SHOWN_ON_A_PAGE), path)

    def _repr_html_(self) -> str:
        from gradfit.results.page import many_html

        return many_html(self._report())

    def __str__(self) -> str:
        return self.text()

    __repr__ = __str__

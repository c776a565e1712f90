"""`Fits`, the result of `fit_many`."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import CONVERGED, DOUBTFUL, HEADER, STATUS
from gradfit.engine.sweep import COUNT, LOSS, RSS
from gradfit.errors import InputError, Note
from gradfit.files import PathLike, check_output
from gradfit.fitting.many.groups import TableSlab
from gradfit.fitting.many.outcome import STATUSES, TOO_FEW_ROWS
from gradfit.fitting.many.slabs import ArraySlabs
from gradfit.fitting.many.solving import Solved
from gradfit.inference.solution import Solution
from gradfit.results.fit import Fit
from gradfit.results.text import with_error
from gradfit.search.borrowing import Starts, serial_scores
from gradfit.tables.table import distinct, listing
from gradfit.text import aligned, for_terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN = 24
_MULTIPLES = 96


class Fits:
    """Arrays have the curves' shape, and hold NaN for a curve that could not be fitted.

    `fits[3]`, `fits[2, 5]` or `fits["A1"]` gives one curve as a `Fit`.
    """

    def __init__(self, slabs: ArraySlabs | TableSlab, solved: Solved, starts: Starts) -> None:
        self._slabs, self._solved, self._starts = slabs, solved, starts
        self._names = slabs.selection.binding.model.parameters

    @property
    def shape(self) -> tuple[int, ...]:
        return self._slabs.shape

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.shape).copy()

    @property
    def params(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, map(self._shaped, self._solved.values)))

    @property
    def errors(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, map(self._shaped, self._solved.errors)))

    @property
    def rss(self) -> np.ndarray:
        return self._shaped(self._solved.heads[HEADER + RSS])

    @property
    def converged(self) -> np.ndarray:
        return self._shaped(self._solved.heads[STATUS] == CONVERGED)

    @property
    def status(self) -> np.ndarray:
        """As in a `Fit`, or `too_few_rows` or `bad_data` for a curve that `fit` would refuse."""
        return self._shaped(np.array(STATUSES)[self._solved.heads[STATUS].astype(int)])

    @property
    def keys(self) -> list[Any]:
        """Each curve's label in the table, or its index in the array."""
        columns = [column.tolist() for column in self._key_columns().values()]
        return columns[0] if len(columns) == 1 else list(zip(*columns))

    @property
    def shared(self) -> dict[str, tuple[float, float]]:
        """(value, error) of each parameter that the curves have in common."""
        first = int((self._solved.heads[STATUS] < TOO_FEW_ROWS).argmax())
        pairs = dict(
            zip(
                self._names,
                zip(self._solved.values[:, first].tolist(), self._solved.errors[:, first].tolist()),
            )
        )
        return {name: pairs[name] for name in self._slabs.settings.shared}

    @property
    def notes(self) -> list[Note]:
        """What holds for the batch. Each curve's `Fit` has its own diagnoses."""
        heads, slabs = self._solved.heads, self._slabs
        notes = [*[Note("reading", remark) for remark in slabs.remarks], *slabs.selection.binding.notes]
        failed = ~np.isin(self.status.ravel(), ("converged", "epochs_done", "stopped"))
        plan = slabs.settings.problem(slabs.selection).plan
        doubtful = (heads[DOUBTFUL] > 0) & ~failed & (plan.linear < plan.size)
        for code, marked, text in (
            ("curves_failed", failed, "could not be fitted; see their status"),
            ("misfit", serial_scores(heads.T) > 4.5, "leave residuals with structure; plot them"),
            ("undetermined", doubtful, "hardly determine some parameter; see their errors"),
        ):
            if marked.any():
                keys = self.keys
                names = listing([str(keys[index]) for index in np.flatnonzero(marked)], 6)
                notes.append(Note(code, f"{marked.sum():,} of {len(self):,} curves {text}: {names}."))
        return notes

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[Fit | None]:
        """Each curve's `Fit`, or None for one that has none."""
        return (Fit(found) if found else None for found in map(self._solution_of, range(len(self))))

    def __getitem__(self, key: Any) -> Fit:
        index = self._index(key)
        found = self._solution_of(index)
        if found is None:
            raise InputError(
                f"Curve {key!r} has no fit: its status is {self.status.flat[index]}. Check its rows."
            )
        return Fit(found)

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {key: index for index, key in enumerate(self.keys)}

    def _index(self, key: Any) -> int:
        """A label, or a position where the labels are not numbers themselves."""
        if self._slabs.keys is not None:
            if key in self._places:
                return self._places[key]
            if not isinstance(key, int | np.integer) or isinstance(next(iter(self._places)), int | float):
                raise KeyError(
                    f"There is no curve {key!r}. Use one of: {listing([str(k) for k in self.keys])}."
                )
        place = key if isinstance(key, tuple) else (key,)
        if len(place) != len(self.shape):
            raise IndexError(f"The curves have shape {self.shape}. Give an index for each axis.")
        return int(np.ravel_multi_index([range(size)[i] for i, size in zip(place, self.shape)], self.shape))

    def _solution_of(self, index: int) -> Solution | None:
        slabs, solved = self._slabs, self._solved
        settings, rows = slabs.settings, slabs.rows_of(index)
        if solved.heads[STATUS, index] >= TOO_FEW_ROWS:
            return None
        if solved.outcome and solved.outcome.joint:
            found = self._joint_findings(index, rows)
            loss = found.with_rows("its fit").loss_at(found.estimate.point, found.estimate.robust_scale)
        else:
            start = dict(zip(self._names, solved.values[:, index].tolist()))
            if settings.options.method:
                start = {name: float(values[index]) for name, values in self._starts.items()}
            free = {name: value for name, value in start.items() if name not in settings.options.fixed}
            found = settings.fit_one(slabs.selection, rows, free, patience=0)
            loss = found.estimate.loss
        settled = solved.heads[STATUS, index] == CONVERGED and not solved.heads[DOUBTFUL, index]
        if (
            settled
            and not abs(loss - solved.heads[HEADER + LOSS, index])
            <= 1e-5 * abs(loss) + 1e4 * found.estimate.rounding
        ):
            raise InputError(
                "The arrays have changed since the fit. Fit again, or pass a copy of any that you reuse."
            )
        found.paths, found.units, found.started = slabs.paths, slabs.units, bool(self._starts)
        return found

    def _joint_findings(self, index: int, rows: Any) -> Solution:
        outcome: Any = self._solved.outcome
        problem, numbers = self._slabs.settings.problem(self._slabs.selection, rows), outcome.results[index]
        size, used = problem.plan.size, self._solved.heads[STATUS] < TOO_FEW_ROWS
        estimate = Estimate(numbers.copy(), outcome.points[index].copy(), size, int(numbers[STATUS]))
        estimate.history = np.array([[0, estimate.loss / estimate.rows, *estimate.point[:size]]])
        found = Solution(problem.plan, estimate, problem, ())
        found.selection, found.joint = self._slabs.selection, True
        own = size - outcome.joint.size
        found.dof = (
            int(self._solved.heads[HEADER + COUNT, used].sum()) - own * int(used.sum()) - outcome.joint.rank
        )
        return found

    def _key_columns(self) -> dict[str, np.ndarray]:
        if self._slabs.keys is not None:
            return self._slabs.keys
        names = [f"axis{k}" for k in range(len(self.shape))] if len(self.shape) > 1 else ["curve"]
        return dict(zip(names, np.indices(self.shape or (1,)).reshape(len(names), -1)))

    def columns(self) -> dict[str, np.ndarray]:
        """A row for each curve: its key, each value with its error, and its quality."""
        solved = self._solved
        pairs = [*self._key_columns().items()]
        for name, values, errors in zip(self._names, solved.values, solved.errors):
            pairs += [(name, values), (f"{name}_error", errors)]
        pairs += [
            ("rss", self.rss.ravel()),
            ("rows", np.nan_to_num(solved.heads[HEADER + COUNT]).astype(int)),
        ]
        pairs += [("converged", self.converged.ravel()), ("status", self.status.ravel().astype(object))]
        return dict(zip(distinct([name for name, _ in pairs]), [column.copy() for _, column in pairs]))

    def to_frame(self, library: str | None = None) -> Any:
        """`columns()` as a data frame of "pandas" or "polars"; by default of pandas where it is installed."""
        import importlib.util

        library = library or ("pandas" if importlib.util.find_spec("pandas") else "polars")
        if library not in ("pandas", "polars"):
            raise InputError(f"library must be 'pandas' or 'polars', not {library!r}.")
        columns = {
            name: column.tolist() if column.dtype == object else column
            for name, column in self.columns().items()
        }
        return importlib.import_module(library).DataFrame(columns)

    def plot(self, path: PathLike | None = None, kind: str | None = None, **options: Any) -> "Figure":
        """Each curve in a panel (kind="curves"), or each parameter over the curves (kind="maps").

        `options` are log_x, log_y, band and level, for the panels of curves.
        """
        from gradfit.pictures.grids import plot_maps, plot_multiples

        if path is not None:
            check_output(path, self._slabs.paths)
        kind = kind or ("curves" if len(self) <= _MULTIPLES else "maps")
        labels = [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in self.keys]
        if kind == "curves":
            if len(self) > 4 * _MULTIPLES:
                raise InputError(f"More than {4 * _MULTIPLES} curves do not fit on a page. Use kind='maps'.")
            return plot_multiples(
                dict(zip(labels, map(self._solution_of, range(len(self))))), path, **options
            )
        if kind != "maps":
            raise InputError(f"kind must be 'curves' or 'maps', not {kind!r}.")
        if options:
            raise InputError(
                f"Parameter maps take no {listing(list(options))}. Leave that out, or use kind='curves'."
            )
        settings = self._slabs.settings
        own = [
            name for name in self._names if name not in (*settings.shared, *settings.options.fixed)
        ] or self._names
        params, errors = self.params, self.errors
        maps = {
            name: np.where(self.converged | (settings.options.method is not None), params[name], np.nan)
            for name in own
        }
        return plot_maps(
            maps, labels if self._slabs.keys else None, {name: errors[name] for name in own}, path
        )

    def __str__(self) -> str:
        solved, shared, keys = self._solved, self.shared, self.keys[:_SHOWN]
        own = [k for k, name in enumerate(self._names) if name not in shared]
        table = [[", ".join(self._key_columns()), *[self._names[k] for k in own], "status"]]
        for index, (key, status) in enumerate(zip(keys, self.status.flat)):
            cells = [" ± ".join(with_error(solved.values[k, index], solved.errors[k, index])) for k in own]
            table.append([str(key), *[cell.replace("nan ± nan", "") for cell in cells], status])
        tally = ", ".join(f"{count:,} {status}" for status, count in Counter(self.status.flat).most_common())
        blocks = [
            [self._slabs.selection.binding.model.text, f"{len(self):,} curves: {tally}"],
            [f"  {name}  {' ± '.join(with_error(*pair))} (shared)" for name, pair in shared.items()],
            [aligned(table, left=len(table[0]))]
            + [f"… and {len(self) - _SHOWN:,} more"] * (len(self) > _SHOWN),
            [f"note: {note}" for note in self.notes],
        ]
        return for_terminal("\n\n".join("\n".join(block) for block in blocks if block))

    __repr__ = __str__

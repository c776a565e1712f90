"""`Fits`, the result of `fit_many`."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gradfit.engine.state import STATUSES
from gradfit.errors import InputError, Note
from gradfit.files import PathLike
from gradfit.inference.collection import Collection
from gradfit.results import text
from gradfit.results.fit import Fit
from gradfit.tables.table import distinct
from gradfit.text import aligned, for_terminal, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN = 24


class Fits:
    """One model fitted to many curves. Arrays have the curves' shape, and hold NaN for a curve with no fit.

    `fits[3]`, `fits[2, 5]` or `fits["A1"]` gives one curve as a `Fit`.
    """

    def __init__(self, curves: Collection) -> None:
        self._curves, self._outcomes, self._names = curves, curves.outcomes, curves.model.parameters

    @property
    def shape(self) -> tuple[int, ...]:
        return self._curves.shape

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.shape).copy()

    @property
    def params(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, map(self._shaped, self._outcomes.values)))

    @property
    def errors(self) -> dict[str, np.ndarray]:
        return dict(zip(self._names, map(self._shaped, self._outcomes.errors)))

    @property
    def noise_params(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """(values, errors) of each of the noise's own parameters."""
        outcomes, noise, first = self._outcomes, self._curves.noise, len(self._names)
        found = dict(
            zip(noise.names, zip(outcomes.values[first:], outcomes.errors[first:]))
        ) or noise.parameters(
            outcomes.heads,
            outcomes.joint.dof if outcomes.joint else outcomes.heads.rows - outcomes.heads.rank,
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
        return self._shaped(self._outcomes.heads.rss)

    @property
    def converged(self) -> np.ndarray:
        return self._shaped(self._outcomes.heads.converged)

    @property
    def status(self) -> np.ndarray:
        """As in a `Fit`, or `too_few_rows` or `bad_data` for a curve that `fit` would refuse."""
        return self._shaped(np.array(STATUSES)[self._outcomes.heads.status])

    @property
    def keys(self) -> list[Any]:
        """Each curve's label in the table, or its index in the array."""
        columns = [column.tolist() for column in self._key_columns().values()]
        return columns[0] if len(columns) == 1 else list(zip(*columns))

    @property
    def shared(self) -> dict[str, tuple[float, float]]:
        """(value, error) of each parameter that the curves have in common."""
        outcomes, first = self._outcomes, int(self._outcomes.has_fit.argmax())
        values, errors = outcomes.values[:, first].tolist(), outcomes.errors[:, first].tolist()
        pairs = dict(zip(self._names, zip(values, errors)))
        return {name: pairs[name] for name in self._curves.shared}

    @cached_property
    def _notes(self) -> list[Note]:
        return self._curves.diagnose(lambda: self.keys)

    @property
    def notes(self) -> list[Note]:
        """What holds for the batch, and which curves have notes. Each curve's `Fit` has its own in full."""
        return list(self._notes)

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[Fit | None]:
        """Each curve's `Fit`, or None for one that has none."""
        return (Fit(solution) if solution else None for solution in self._solutions())

    def _solutions(self) -> Iterator[Any]:
        return map(self._curves.solution_of, range(len(self)))

    def __getitem__(self, key: Any) -> Fit:
        index = self._index(key)
        solution = self._curves.solution_of(index)
        if solution is None:
            raise InputError(
                f"Curve {key!r} has no fit: its status is {self.status.flat[index]}. Check its rows."
            )
        return Fit(solution)

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {key: index for index, key in enumerate(self.keys)}

    def _index(self, key: Any) -> int:
        """A label, or a position where the labels are not numbers themselves."""
        if self._curves.keys is not None:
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

    def _key_columns(self) -> dict[str, np.ndarray]:
        if self._curves.keys is not None:
            return self._curves.keys
        names = [f"axis{k}" for k in range(len(self.shape))] if len(self.shape) > 1 else ["curve"]
        return dict(zip(names, np.indices(self.shape or (1,)).reshape(len(names), -1)))

    def columns(self) -> dict[str, np.ndarray]:
        """A row for each curve: its key, each value with its error, and its quality."""
        outcomes = self._outcomes
        pairs = list(self._key_columns().items())
        pairs += [(f"{name}_origin", dates) for name, dates in self._curves.date_origins.items()]
        for name, values, errors in zip(self._names, outcomes.values, outcomes.errors):
            pairs += [(name, values), (f"{name}_error", errors)]
        for name, (values, errors) in self.noise_params.items():
            pairs += [(name, values.ravel()), (f"{name}_error", errors.ravel())]
        pairs += [("rss", self.rss.ravel()), ("rows", outcomes.heads.rows)]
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
        """Each curve in a panel (kind="curves"), all on one pair of axes ("overlay"), or each parameter
        over the curves ("maps"). `options` are those of `Fit.plot`.
        """
        from gradfit.pictures.batches import plot_batch

        return plot_batch(self._curves, getattr(self, "axes", {}), path, kind, **options)

    def __str__(self) -> str:
        outcomes, shared, keys = self._outcomes, self.shared, self.keys[:_SHOWN]
        names = [*self._names, *self._curves.noise.names]
        if shared:  # so are the noise's
            shared |= outcomes.joint.noise_params() if outcomes.joint else {}
        own = [k for k, name in enumerate(names) if name not in shared]
        table = [[", ".join(self._key_columns()), *[names[k] for k in own], "status"]]
        for index, (key, status) in enumerate(zip(keys, self.status.flat)):
            pairs = zip(outcomes.values[own, index], outcomes.errors[own, index])
            cells = [" ± ".join(text.with_error(value, error)) for value, error in pairs]
            table.append([str(key), *[cell.replace("nan ± nan", "") for cell in cells], status])
        tally = ", ".join(f"{count:,} {status}" for status, count in Counter(self.status.flat).most_common())
        rest = [f"… and {len(self) - _SHOWN:,} more"] if len(self) > _SHOWN else []
        blocks = [
            [self._curves.model.shown, f"{len(self):,} curves: {tally}", *self._curves.clock_lines()],
            [f"  {name}  {' ± '.join(text.with_error(*pair))} (shared)" for name, pair in shared.items()],
            [f"quality    {text.quality_line(outcomes.joint)}"] if outcomes.joint else [],
            [aligned(table, left=len(table[0])), *rest],
            [f"note: {note}" for note in self.notes],
        ]
        return for_terminal("\n\n".join("\n".join(block) for block in blocks if block))

    __repr__ = __str__

"""Rows in memory, and what every source of rows offers."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from struct import pack
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gradfit.engine.survey import survey
from gradfit.errors import InputError
from gradfit.jit.kernels import address
from gradfit.jit.lanes import WIDTH
from gradfit.threads import in_parallel

Result = TypeVar("Result")
Task = Callable[["Rows", int, int], Result]
Merge = Callable[[list[Result]], Result]
Columns = np.ndarray | Sequence[np.ndarray]

CHUNK_ROWS = 32_768
CHUNK_CELLS = 1 << 20
COPY_CELLS = 400_000  # up to here a fit keeps its own copy of the data
_KEPT_SAMPLE = 8_192
WIDE, _WIDE_CHUNKS = 48, 8


class Source:
    """Rows of the formula's columns, y, the roots of the weights if there are any, and any that follow those."""

    count: int
    inputs: int
    weighted: bool
    level: float  # the first y
    read: int  # rows in the table
    excluded: int  # by `where`, or by a weight of zero
    missing: int
    _kept_sample: "Rows | None" = None

    def map(self, task: Task[Result], merge: Merge[Result] | None = None, width: int = 0) -> list[Result]:
        """Run `task(rows, begin, end)` on fixed chunks, and return its results in their order.

        `merge` may be used to make one result of several on the way. `width` is that of a sweep's triangle.
        """
        raise NotImplementedError

    @property
    def extent(self) -> np.ndarray:
        """The least and the greatest value of each column."""
        raise NotImplementedError

    def place(self, index: int) -> str:
        return f"used row {index + 1:,}"

    def check_unchanged(self) -> None:
        pass

    def take(self, indices: np.ndarray) -> "Rows":
        """The rows at those sorted positions."""
        return Rows.joined(self.map(partial(_take, indices)), self.inputs)

    def sample(self, size: int) -> "Rows":
        """One row drawn from each of `size` equal stretches: always the same rows, and no even grid."""
        size = min(size, self.count)
        if size < _KEPT_SAMPLE < self.count // 4 and self.inputs < 8:
            # One pass over a file then serves every smaller sample.
            self._kept_sample = self._kept_sample or self.sample(_KEPT_SAMPLE)
            return self._kept_sample.sample(size)
        return self.take(_sample_places(self.count, size))


@lru_cache(maxsize=16)
def _sample_places(count: int, size: int) -> np.ndarray:
    edges = np.arange(size + 1) * count // size
    return edges[:-1] + (np.random.default_rng(0).random(size) * np.diff(edges)).astype(int)


def _take(indices: np.ndarray, rows: "Rows", begin: int, end: int) -> np.ndarray:
    first, last = indices.searchsorted([rows.offset + begin, rows.offset + end])
    return np.array([column[indices[first:last] - rows.offset] for column in rows.columns])


class Surroundings(NamedTuple):
    """All of x, with the `places` of the rows that are fitted. Of many curves, `edges` part their x."""

    columns: Columns
    places: np.ndarray | None = None
    edges: np.ndarray | None = None
    table_rows: np.ndarray | None = None  # where each x stood

    def take(self, indices: np.ndarray) -> "Surroundings":
        assert self.places is not None
        places = self.places[indices]
        if self.edges is not None and len(places):
            begin, end = self.edges[self.edges.searchsorted(places[0], "right") - np.array([1, 0])]
            if begin <= places.min() and places.max() < end:
                return Surroundings([column[begin:end] for column in self.columns], places - begin)
        return self._replace(places=places)


class Rows(Source):
    """Rows in memory. `columns` is a matrix that the rows own, or a list of arrays that may be the caller's."""

    offset = 0  # of the first row, within a source that comes in pieces
    excluded = missing = 0
    kept: np.ndarray | None = None  # where the rows were in the table, if some were left out
    spoiled = unwanted = np.empty(0, int)  # rows of the table that could not be used, or were not asked for
    locate: Callable[[int], str] | None = None
    around: Surroundings | None = None  # for a model whose rows depend on others, if any were left out

    def __init__(self, columns: Columns, inputs: int) -> None:
        self.columns, self.inputs, self.weighted = columns, inputs, len(columns) > inputs + 1
        self.read = self.count = len(columns[0])
        self.packed = pack_columns(columns)

    @classmethod
    def joined(cls, matrices: Sequence[np.ndarray], inputs: int) -> "Rows":
        return cls(np.ascontiguousarray(np.concatenate(matrices, axis=1)), inputs)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "packed": None, "locate": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, packed=pack_columns(state["columns"]))

    @property
    def is_own(self) -> bool:
        return isinstance(self.columns, np.ndarray)

    @property
    def x(self) -> Columns:
        """The formula's columns."""
        return self.columns[: self.inputs]

    @property
    def y(self) -> np.ndarray:
        return self.columns[self.inputs]

    @property
    def weights(self) -> np.ndarray:
        """Their roots."""
        return self.columns[self.inputs + 1] if self.weighted else np.broadcast_to(1.0, self.count)

    @property
    def level(self) -> float:  # type: ignore[override]
        return self.columns[self.inputs][0]

    def chunk(self, width: int) -> int:
        """Wide triangles are dear to hold and to merge, so there are at most a few, each of many rows."""
        if width > WIDE:
            return (max(4 * width, self.count // _WIDE_CHUNKS) + 256) & -256
        return min(CHUNK_ROWS, (CHUNK_CELLS // len(self.columns) + 255) & -256)

    def map(self, task: Task[Result], merge: Merge[Result] | None = None, width: int = 0) -> list[Result]:
        size, count = self.chunk(width), self.count
        return in_parallel(lambda begin: task(self, begin, min(begin + size, count)), range(0, count, size))

    def take(self, indices: np.ndarray) -> "Rows":
        if isinstance(self.columns, np.ndarray):
            rows = Rows(self.columns.take(indices, axis=1), self.inputs)
        else:
            rows = Rows(np.array([column[indices] for column in self.columns]), self.inputs)
        rows.around = self.around and self.around.take(indices)
        return rows

    @cached_property
    def surroundings(self) -> Surroundings:
        return self.around or Surroundings(self.x)

    def with_targets(self, y: np.ndarray, weights: np.ndarray) -> "Rows":
        """The same x, with another y and other roots of weights."""
        rows = Rows(np.array([*self.x, y, weights]), self.inputs)
        rows.around = self.around
        return rows

    def counted_as(self, other: "Rows") -> "Rows":
        """These rows, which came from the table as the other ones did."""
        self.read, self.excluded, self.missing = other.read, other.excluded, other.missing
        self.kept, self.locate = other.kept, other.locate
        return self

    def sorted(self, is_stacked: bool = False) -> "Rows":
        """By the first column; or in a stack, by curve and then by that."""
        return self.take(
            np.lexsort([self.x[0], self.x[-1]]) if is_stacked else self.x[0].argsort(kind="stable")
        )

    def place(self, index: int) -> str:
        index = index if self.kept is None else int(self.kept[index])
        return self.locate(index) if self.locate else f"row {index} (counting from 0)"

    def all_finite(self) -> bool:
        """Also notes the extent and the fingerprint of the columns."""
        if self.count <= CHUNK_ROWS and self.is_own:
            finite, state = _survey(self, 0, self.count)
            self.surveyed, self.extent = [state], state[:, :2, 0]
            return bool(finite)
        parts = self.map(_survey)
        self.surveyed = [state for _, state in parts]
        states = np.array(self.surveyed)
        self.extent = np.array([states[:, :, 0, 0].min(axis=0), states[:, :, 1, 0].max(axis=0)]).T
        return all(finite for finite, _ in parts)

    @cached_property
    def extent(self) -> np.ndarray:  # type: ignore[override]
        self.all_finite()
        return self.__dict__["extent"]

    def check_unchanged(self) -> None:
        if self.is_own:
            return
        if any(old.tobytes() != new.tobytes() for old, (_, new) in zip(self.surveyed, self.map(_survey))):
            raise InputError(
                "The arrays have changed since the fit, and were too large for it to keep a copy. "
                "Fit again, or pass a copy of any array that you mean to reuse."
            )


def _survey(rows: Rows, begin: int, end: int) -> tuple[int, np.ndarray]:
    state = np.empty((len(rows.columns), 3, WIDTH))
    return survey(rows.packed, len(rows.columns), begin, end, address(state)), state


def pack_columns(columns: Columns) -> bytes:
    """Each column's address and stride, as kernels read them."""
    if isinstance(columns, np.ndarray) and columns.flags.c_contiguous and columns.size:
        first, step = address(columns), columns.strides[0]
        if len(columns) == 2:
            return pack("4q", first, 1, first + step, 1)
        table = [1] * (2 * len(columns))
        table[::2] = range(first, first + len(columns) * step, step)
    else:
        table = [own for column in columns for own in (address(column), column.strides[0] // 8)]
    return pack(f"{len(table)}q", *table)

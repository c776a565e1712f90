"""A table over columns that the caller holds: a dict, a structured array or a data frame."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.tables.arrays import as_column, as_labels, as_numbers, holds_numbers, numbers_among
from gradfit.tables.limits import Limits, is_limit
from gradfit.tables.quantities import unit_of
from gradfit.tables.table import Table, distinct, rows_per_piece


class MemoryTable(Table):
    """Columns in memory. Number i is `source[keys[i]]`, and is not touched until it is asked for."""

    def __init__(
        self, source: Any, keys: Sequence[Any], names: Iterable[Any] | None = None, first_row: int = 0
    ) -> None:
        self.names = tuple(map(str, keys if names is None else names))
        self._keys = dict(zip(self.names, keys))
        if len(self._keys) < len(keys):
            self.names = distinct(self.names)
            self._keys = dict(zip(self.names, keys))
        self.units = {}
        self._source = source
        self._first_row = first_row
        self._first_used: tuple[str, int] | None = None

    def is_numeric(self, name: str) -> bool:
        return holds_numbers(self.given(name))

    def numbers(self, name: str) -> np.ndarray:
        if self.large:
            raise self.too_large(name)
        column = self.given(name)
        if (unit := unit_of(column)) is not None:
            self.units[name] = unit
        return self._of_common_length(name, as_numbers(column, name, self._first_row))

    def numbers_among(self, name: str, keep: np.ndarray) -> np.ndarray:
        return numbers_among(self.given(name), name, keep, self._first_row)

    def limits(self, name: str, keep: Any = True) -> Limits | None:
        """Text among the cells is read as a file's would be."""
        column = self._of_common_length(name, as_column(self.given(name), name))
        if column.dtype.kind != "O" or not any(map(is_limit, column)):
            return None
        import polars as pl

        from gradfit.tables.cells import CellTable
        from gradfit.tables.spelling import Conventions

        is_text = np.array([isinstance(cell, str) for cell in column])
        texts = pl.DataFrame({name: np.where(is_text, column, np.array(None)).tolist()}, {name: pl.String})
        found = CellTable(texts, self.place, Conventions()).limits(name, keep)
        others = numbers_among(column, name, keep & ~is_text, self._first_row)
        return found and (np.where(is_text, found[0], others), found[1])

    def labels(self, name: str) -> np.ndarray:
        if self.large:
            raise self.too_large(name)
        return self._of_common_length(name, as_labels(self.given(name), name))

    def place(self, index: int) -> str:
        return f"row {self._first_row + index} (counting from 0)"

    def pieces(self, names: Iterable[str]) -> Iterator[Table]:
        if not self.large:
            yield self
            return
        columns = {name: self._of_common_length(name, as_column(self.given(name), name)) for name in names}
        step = rows_per_piece(len(columns))
        columns = columns or {self.names[0]: as_column(self.given(self.names[0]), self.names[0])}
        for start in range(0, len(self), step):
            slices = {name: column[start : start + step] for name, column in columns.items()}
            yield MemoryTable(slices, list(slices), first_row=start)

    def __len__(self) -> int:
        if self._first_used:
            return self._first_used[1]
        return len(as_column(self.given(self.names[0]), self.names[0])) if self.names else 0

    def given(self, name: str) -> Any:
        if name not in self._keys:
            raise self.no_column(name)
        return self._source[self._keys[name]]

    def _of_common_length(self, name: str, column: np.ndarray) -> np.ndarray:
        first, rows = self._first_used = self._first_used or (name, len(column))
        if len(column) != rows:
            raise InputError(
                f"Column {first!r} has {rows:,} rows, but {name!r} has {len(column):,}. "
                "Give columns of equal length."
            )
        return column

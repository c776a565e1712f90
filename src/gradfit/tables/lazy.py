"""A Polars query as a table."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import polars as pl

from gradfit.errors import InputError
from gradfit.tables.memory import MemoryTable
from gradfit.tables.table import LargeTable, Table, is_large, rows_per_piece


def from_query(query: pl.LazyFrame) -> Table:
    """Run the query once if its result is small, so that all columns come from the same rows."""
    try:
        names = query.collect_schema().names()
        rows = query.select(pl.len()).collect(engine="streaming").item()
        if is_large(8 * rows * len(names)):
            return LazyTable(query, names, rows)
        return MemoryTable(query.collect(), names)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise _failed(error) from error


class LazyTable(LargeTable):
    def __init__(self, query: pl.LazyFrame, names: list[str], rows: int) -> None:
        self.names, self.units = tuple(names), {}
        self._query, self._rows = query, rows

    @cached_property
    def first_rows(self) -> Table:  # type: ignore[override]
        return MemoryTable(self._query.head(1000).collect(), self.names)

    def place(self, index: int) -> str:
        return f"row {index} (counting from 0)"

    def pieces(self, names: Iterable[str]) -> Iterator[Table]:
        columns = self._known(names) or [self.names[0]]
        chosen = self._query.select(pl.nth([self.names.index(name) for name in columns]))
        start = 0
        try:
            for frame in chosen.collect_batches(chunk_size=rows_per_piece(len(columns))):
                yield MemoryTable(frame, columns, first_row=start)
                start += len(frame)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise _failed(error) from error

    def __len__(self) -> int:
        return self._rows


def _failed(error: Exception) -> InputError:
    reason = str(error).partition("\n")[0]
    return InputError(f"The Polars query failed ({reason}). Mend it so that its collect() works.")

"""Parquet files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from gradfit.errors import InputError
from gradfit.tables.cells import CellTable
from gradfit.tables.spelling import Conventions
from gradfit.tables.table import Table, rows_per_piece

HUGE_GROUP_ROWS = 4_000_000


class ParquetFile:
    def __init__(self, source: Path | bytes, title: str, suffix: str, conventions: Conventions) -> None:
        self._source, self._title, self._suffix, self._conventions = source, title, suffix, conventions
        with self._reading():
            self._scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            self._schema = self._scan.collect_schema()
            self.rows: int = self._scan.select(pl.len()).collect().item()
        self.names = tuple(self._schema)
        self.decoded_bytes = 8.0 * self.rows * len(self.names)

    def whole(self) -> Table:
        with self._reading():
            return self._table(self._scan.collect(), 0)

    def first_rows(self) -> Table:
        """Only text needs rows to show whether it is numeric."""
        if pl.String not in self._schema.dtypes():
            return self._table(self._schema.to_frame(), 0)
        with self._reading():
            return self._table(next(self._frames(list(self.names), 1000), self._schema.to_frame()), 0)

    def pieces(self, names: Collection[str]) -> Iterator[Table]:
        columns = list(names) or [self.names[0]]
        start = 0
        with self._reading():
            for frame in self._frames(columns, rows_per_piece(len(columns))):
                yield self._table(frame, start)
                start += len(frame)

    def _frames(self, columns: list[str], step: int) -> Iterator[pl.DataFrame]:
        # Polars holds a whole row group while it reads any part of it. PyArrow can go page by page.
        if self.rows > HUGE_GROUP_ROWS and isinstance(self._source, Path) and find_spec("pyarrow"):
            from pyarrow import parquet

            with parquet.ParquetFile(self._source, buffer_size=1 << 20, pre_buffer=False) as file:
                if self.rows > HUGE_GROUP_ROWS * file.num_row_groups:
                    yield from map(pl.DataFrame, file.iter_batches(step, columns=columns))
                    return
        # Slices, not a stream: a stream reads ahead without limit while the fit is busy.
        chosen = self._scan.select(pl.nth([self.names.index(name) for name in columns]))
        for start in range(0, self.rows, step):
            yield chosen.slice(start, step).collect()

    def _table(self, frame: pl.DataFrame, start: int) -> Table:
        return CellTable(frame, lambda index: f"row {start + index + 1}{self._suffix}", self._conventions)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"Cannot read the Parquet file {self._title} ({reason}). Write it again."
            ) from error

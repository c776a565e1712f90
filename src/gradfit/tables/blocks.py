"""Many rows of cells at once, as a frame: which need a closer look, and which belong to a table."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from gradfit.tables.layout import Layout
from gradfit.tables.rows import Row
from gradfit.tables.spelling import COMMENT_MARKS, PADDING, RULED_LINE, VALUE

NEAR_ROWS = 12  # are looked at on each side of a line that may not be data
BLANK_ROWS = 1000  # more than these in a block only space the rows out


class Misfit(Exception):
    """A row of a table has too many or too few cells. Its arguments are the row's index and its cells."""


@dataclass
class Block:
    """Consecutive rows of a file from index `first` on, with a column for each field.

    `misfits` has the cells of the rows that are too long or too short for those columns. `stored` holds a
    workbook's exact numbers. `as_text` reads again the columns that were parsed as numbers at once.
    """

    first: int
    cells: pl.DataFrame
    misfits: dict[int, list[str]] = field(default_factory=dict)
    stored: pl.DataFrame | None = None
    as_text: Callable[[], pl.DataFrame] | None = None
    lines: Sequence[str] | pl.Series | None = None  # where cells are set apart by spaces

    @cached_property
    def blank(self) -> pl.Series | None:
        """Which rows are empty or ruled lines; None if there is no such row."""
        columns = self.cells.get_columns()
        if not columns or any(column.dtype != pl.String and not column.has_nulls() for column in columns):
            return None
        blank = _is_empty(columns[0])
        for column in columns[1:]:
            if blank.any():
                blank &= _is_empty(column)
        return blank if blank.any() else None

    def unsure(self, table: Layout | None) -> np.ndarray:
        """The indices of the rows that may not be plain rows of that table, and of those near them."""
        count = len(self.cells)
        if table is None or not table.shape.numeric or not count:
            return self.first + np.arange(count)
        columns = [self.cells.to_series(i) for i in sorted(table.shape.numeric) if i < self.cells.width]
        odd = undecided = pl.Series([True]) if columns else pl.repeat(True, count, eager=True)
        if any(column.dtype != pl.String and not column.has_nulls() for column in columns):
            odd = undecided = pl.Series([False])
        for column in sorted(columns, key=lambda column: column.dtype == pl.String):
            if undecided.any():  # the first numeric cell that is filled decides
                is_text = column.dtype == pl.String
                value = column.str.contains(VALUE).fill_null(False) if is_text else column.is_not_null()
                odd = odd & ~(undecided & value)
                undecided = undecided & odd & _is_empty(column) if odd.any() else odd
        if self.blank is not None and self.blank.sum() > BLANK_ROWS:
            odd = odd & ~self.blank
        if self.cells.dtypes[0] == pl.String:
            odd |= (
                self.cells.to_series(0).str.contains(rf"^\s*(?:{'|'.join(COMMENT_MARKS)})").fill_null(False)
            )
        if (header := table.heading.header) and header.has_data and max(header.values) < self.cells.width:
            last = self.cells.to_series(max(header.values))  # a header of numbers may come again
            name = pl.Series([header.cells[max(header.values)]]).cast(last.dtype, strict=False)
            odd |= (last == name).fill_null(False)
        marks = [*odd.arg_true(), *(index - self.first for index in self.misfits), count - 1]
        near = np.unique(np.add.outer(marks, np.arange(-NEAR_ROWS, NEAR_ROWS + 1)))
        return self.first + near[(near >= 0) & (near < count)]

    def rows(self, indices: np.ndarray, missing: Collection[str]) -> Iterator[Row]:
        for index, values in zip(indices.tolist(), self.cells[indices - self.first].iter_rows()):
            cells = self.misfits.get(index) or [_as_written(value) for value in values]
            yield Row(index, cells, None if self.lines is None else self.lines[index - self.first], missing)

    def positions(self, table: Layout, start: int) -> pl.Series | range:
        """Where the table's rows from `start` on are in this block."""
        first = self.first
        span = range(max(start - first, 0), max(0, min(table.stop - first, len(self.cells))))
        skipped = {row.index - first for row in table.skipped}
        for index in span if self.misfits else ():
            if index + first in self.misfits and index not in skipped:
                raise Misfit(index + first, self.misfits[index + first])
        if not span or (not skipped and self.blank is None):
            return span
        kept = pl.int_range(span.start, span.stop, eager=True)
        dropped = kept.is_in(list(skipped))
        if self.blank is not None:
            dropped |= self.blank[span.start : span.stop]
        return kept.filter(~dropped)

    def transposed(self, kept: pl.Series | range) -> "Block":
        cells = _take(self.as_text() if self.as_text else self.cells, kept).transpose()
        return Block(0, cells, stored=None if self.stored is None else _take(self.stored, kept).transpose())

    def headed_by(self, names: list[str], count: int) -> "Block":
        """With one row of names in place of its first rows."""
        head = pl.DataFrame([names], dict.fromkeys(self.cells.columns, pl.String), orient="row")
        stored = None if self.stored is None else self.stored[count - 1 :]
        return Block(count - 1, pl.concat([head, self.cells[count:]], how="vertical_relaxed"), stored=stored)


@dataclass
class Cut:
    """The rows of one table that lie in one block, at the positions `kept`."""

    block: Block
    table: Layout
    kept: pl.Series | range
    number: int

    def named(self, frame: pl.DataFrame | None) -> pl.DataFrame:
        assert frame is not None
        columns = _take(frame, self.kept).get_columns()
        return pl.DataFrame({name: columns[i] for i, name in self.table.names.items()})

    def times(self) -> np.ndarray:
        start, step = self.table.time_base or (0, 0)
        indices = np.asarray(self.kept, int) + self.block.first
        skipped = np.searchsorted(sorted(row.index for row in self.table.skipped), indices)
        return start + step * (indices - self.table.start - skipped)


def _take(frame: pl.DataFrame, kept: pl.Series | range) -> pl.DataFrame:
    return frame.slice(kept.start, len(kept)) if isinstance(kept, range) else frame[kept]


def _is_empty(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return column.str.strip_chars(PADDING).str.contains(f"^(?:{RULED_LINE})?$").fill_null(True)


def _as_written(value: object) -> str:
    if isinstance(value, str):
        return value.strip(PADDING)
    return "" if value is None else str(value).removesuffix(".0")

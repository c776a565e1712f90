"""Telling the rows of data from the blank lines, comments, totals and footers among them."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from gradfit.errors import InputError
from gradfit.tables.cells import PADDING, CellTable
from gradfit.tables.layout import Layout
from gradfit.tables.spelling import COMMENT_MARKS, MISSING, RULED_LINE, Conventions, is_value, shape

FOOTER_ROWS = 50
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|somme|totale|totaal|mean|average|avg|median|mittelwert"
    r"|moyenne|std\.? ?dev\.?|合计|总计|小计|平均值?)(?: ?\(.*\))? ?[:：]?",
    re.IGNORECASE,
)
# These could be a person or a state, so they count only beside a total or among numbers.
_STATISTIC = re.compile(r"(?:min|max|minimum|maximum|count|n|sd|std|sem|total .*)\.?:?", re.IGNORECASE)


class Body:
    """The rows of data in `cells`, whose columns are a file's fields and whose top is row `first_row`."""

    def __init__(
        self,
        cells: pl.DataFrame,
        first_row: int,
        layout: Layout,
        conventions: Conventions,
        suffix: str = "",
        stored: pl.DataFrame | None = None,
    ) -> None:
        self._cells, self._first_row, self._stored = cells, first_row, stored
        self._layout, self._conventions, self._suffix = layout, conventions, suffix
        self._kept: pl.Series | None = None  # indices into the cells given, once any but the last are gone
        skipped = self._blank_or_comment()
        if skipped is not None and skipped.any():
            self._kept = (~skipped).arg_true()
            self._cells = cells.filter(~skipped)
            self._stored = None if stored is None else stored.filter(~skipped)

    def row_numbers(self) -> pl.Series:
        kept = pl.int_range(len(self._cells), eager=True) if self._kept is None else self._kept
        return kept.head(len(self._cells)).cast(pl.Int64) + self._first_row

    def place(self, index: int) -> str:
        return f"row {self._first_row + (index if self._kept is None else self._kept[index])}{self._suffix}"

    def table(self) -> CellTable:
        def named(frame: pl.DataFrame) -> pl.DataFrame:
            columns = frame.head(len(self._cells)).get_columns()
            return pl.DataFrame({name: columns[i] for i, name in self._layout.names.items()})

        stored = None if self._stored is None else named(self._stored)
        table = CellTable(named(self._cells), self.place, self._conventions, stored)
        table.units = dict(self._layout.units)
        return table

    def drop_footer(self) -> None:
        """Leave out the totals and notes below the data, and say so."""
        if not self._layout.numeric:
            return
        last_rows = self._cells.tail(FOOTER_ROWS).rows()
        tail = [["" if cell is None else str(cell).strip() for cell in row] for row in last_rows]
        kinds: list[str] = []
        while len(kinds) < len(tail) - 1 and (kind := self._footer_kind(tail[-1 - len(kinds)])):
            kinds.append(kind)
        while kinds and kinds[-1] == "statistic" and "total" not in kinds:
            kinds.pop()
        if not kinds and len(tail) > 3 and self._ends_in_sums(tail):
            kinds.append("total")
        rows = len(self._cells) - len(kinds)
        for index, row in enumerate(tail[len(tail) - len(kinds) :], rows):
            if text := " ".join(filter(None, row)).strip("`-=_*"):
                self._conventions.remark(f"Left out {self.place(index)}, a total or footer: {text[:40]!r}.")
        self._cells = self._cells.head(rows)

    def _footer_kind(self, row: list[str]) -> str | None:
        numeric = self._layout.numeric
        words = [i for i, cell in enumerate(row) if shape(cell) == "word"]
        if not words:
            return None
        for position in words:
            label = row[position]
            if _TOTAL.fullmatch(label) and (position in numeric or self._occurs_once(position, label)):
                return "total"
        if _STATISTIC.fullmatch(row[words[0]]) and not any(row[: words[0]]):
            return (
                "total" if words[0] in numeric or row[words[0]].lower().startswith("total") else "statistic"
            )
        lone = sum(map(bool, row)) == 1
        if not any(is_value(row[i]) for i in numeric if i < len(row)) and (lone or words[0] in numeric):
            # In a table of one column, a last word like 12x is more likely a slip than a footer.
            return None if lone and re.match(r"[-+<>]?\.?\d\S*$", row[words[0]]) else "note"
        return None

    def _occurs_once(self, position: int, label: str) -> bool:
        """A label that recurs, as in men, women and total for each year, is a category."""
        if (self._cells.to_series(position).str.strip_chars() == label).sum() == 1:
            return True
        self._conventions.remark(
            f"The rows labelled {label!r} are read as data. Use where to leave them out."
        )
        return False

    def _ends_in_sums(self, tail: list[list[str]]) -> bool:
        """Whether the last row has no label where the others do, and holds the sums of its columns."""
        if not any(not last and all(above) for *above, last in zip(*tail)):
            return False
        table = self.table()
        sums = []
        for position, name in self._layout.names.items():
            if tail[-1][position]:
                sums.append(False)
                with suppress(InputError):
                    values = table.numbers(name)
                    if values.dtype.kind == "f" and np.isfinite(values[-1]) and values[-1] != 0:
                        sums[-1] = abs(np.nansum(values[:-1]) / values[-1] - 1) < 1e-9
        return bool(sums) and all(sums)

    def _blank_or_comment(self) -> pl.Series | None:
        columns = self._cells.get_columns()
        if not columns or any(column.dtype != pl.String and not column.has_nulls() for column in columns):
            return None
        blank = _is_empty(columns[0])
        for column in columns[1:]:
            if blank.any():
                blank &= _is_empty(column)
        if columns[0].dtype != pl.String:
            return blank
        first = columns[0].str.strip_chars_start()
        marked = first.str.contains(f"^(?:{'|'.join(COMMENT_MARKS)})").fill_null(False)
        if marked.any():
            marked &= ~first.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(False)
            if 0 not in self._layout.numeric and len(columns) > 1:  # the id #7 or the label % fat
                marked &= _is_empty(columns[max(self._layout.numeric, default=1) % len(columns)]) | (
                    first.str.starts_with("# ").fill_null(False)
                )
        return blank | marked


def _is_empty(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return column.str.strip_chars(PADDING).str.contains(f"^(?:{RULED_LINE})?$").fill_null(True)

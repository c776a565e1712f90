"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from gradfit.errors import InputError
from gradfit.tables.body import Body
from gradfit.tables.cells import PADDING
from gradfit.tables.layout import HEAD_ROWS, Layout, find_layout
from gradfit.tables.spelling import Conventions
from gradfit.tables.table import Table, listing


class Workbook:
    decoded_bytes = 0.0  # a sheet is always read whole

    def __init__(
        self,
        source: Path | bytes,
        title: str,
        suffix: str,
        conventions: Conventions,
        wanted: Collection[str],
        sheet: str | int | None,
    ) -> None:
        try:
            # From bytes, the reader goes by the content and not by the file's extension.
            book = fastexcel.read_excel(source if isinstance(source, bytes) else source.read_bytes())
            name, cells, layout = _choose_sheet(book, sheet, wanted, title, conventions)
            stored = _load(book, name, "float")
            cells = _with_durations(_with_all_digits(cells, stored), book, name)
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"{title} is damaged, has a password, or is not a workbook. Save it again as .xlsx or CSV."
            ) from error
        for remark in layout.remarks:
            conventions.remark(remark)
        body = Body(
            cells[layout.start :], layout.start + 1, layout, conventions, suffix, stored[layout.start :]
        )
        body.drop_footer()
        self._table = body.table()
        self.names = self._table.names

    def whole(self) -> Table:
        return self._table

    def first_rows(self) -> Table:
        return self._table

    def pieces(self, names: Collection[str]) -> Iterator[Table]:
        yield self._table


def _choose_sheet(
    book: Any, sheet: str | int | None, wanted: Collection[str], title: str, conventions: Conventions
) -> tuple[str, pl.DataFrame, Layout]:
    """The sheet asked for; else the first with the most of the wanted columns and with numbers to fit."""
    typed = {name.casefold() for name in wanted}
    found = []
    for name in book.sheet_names if sheet is None else [_sheet_name(book.sheet_names, sheet, title)]:
        head = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
        rows = head.to_polars().rows() if head.width else []
        layout = find_layout([[(cell or "").strip(PADDING) for cell in row] for row in rows], wanted)
        if layout.names:
            named = sum(column.casefold() in typed for column in layout.names.values()) * layout.has_header
            found.append(((head.visible == "visible", named, min(len(layout.numeric), 2)), name, layout))
    if not found:
        where = title if sheet is None else f"Sheet {sheet!r} of {title}"
        raise InputError(f"{where} is empty. Give a sheet with a column of numbers for x and for y.")
    _, name, layout = max(found, key=lambda entry: entry[0])
    if len(found) > 1:
        others = listing([other for _, other, _ in found if other != name])
        conventions.remark(f"Read sheet {name!r}. Use sheet= (--sheet) for another: {others}.")
    return name, _load(book, name, "string"), layout


def _sheet_name(names: list[str], sheet: str | int, title: str) -> str:
    if isinstance(sheet, str):
        for name in names:
            if name.strip().casefold() == sheet.strip().casefold():
                return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{title} has no sheet {sheet!r}. Give a number from 1, or one of: {listing(names)}.")


def _load(book: Any, sheet: str, kind: str) -> pl.DataFrame:
    """Every cell from the sheet's first row, as one type. As text, a number is rounded."""
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()


def _with_all_digits(cells: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Undo the reader's rounding, which writes 1e-12 as 0."""
    columns = []
    for text, number in zip(cells, stored):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)


def _with_durations(cells: pl.DataFrame, book: Any, sheet: str) -> pl.DataFrame:
    """Write times and durations as such: the reader gives them as dates just after the calendar's start."""
    spans = None
    for column in cells.get_columns():
        early = column.str.contains(r"^(?:1899-12-3\d|1900-\d\d-\d\d|1904-01-01) \d\d:").fill_null(False)
        if early.any() and not column.str.contains(r"^(?:19[1-9]|2\d\d)\d-\d\d-\d\d ").any():
            spans = _load(book, sheet, "duration") if spans is None else spans
            ms = pl.lit(spans[column.name].dt.total_milliseconds())
            minutes, seconds = ms // 60_000 % 60, ms // 1000 % 60
            parts = [
                part.cast(pl.String).str.zfill(n) for part, n in ((minutes, 2), (seconds, 2), (ms % 1000, 3))
            ]
            clock = pl.select(pl.format("{}:{}:{}.{}", ms // 3_600_000, *parts)).to_series()
            dated = column.str.contains(r"^\d{4}-\d\d-\d\d ").fill_null(False)
            cells = cells.with_columns(clock.zip_with(dated, column).alias(column.name))
    return cells

"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from gradfit import limits
from gradfit.errors import InputError
from gradfit.tables.blocks import Block
from gradfit.tables.choosing import Options, count_wanted
from gradfit.tables.dates import as_clock
from gradfit.tables.finding import find_tables
from gradfit.tables.grid import HEAD_ROWS, Grid
from gradfit.tables.layout import Layout
from gradfit.tables.rows import Row
from gradfit.tables.spelling import MISSING, Conventions
from gradfit.text import listing

_ERROR_CELL = re.compile(rb'(t="e"[^>]*>(?:<f[^<]*(?:</f>)?)?<v>)#[^<]*')


class Workbook(Grid):
    """One sheet of a workbook, which is always read whole."""

    def __init__(
        self, source: Path | bytes, title: str, suffix: str, conventions: Conventions, options: Options
    ) -> None:
        super().__init__(title, suffix, conventions, options)
        # From bytes, the reader goes by the content and not by the file's extension.
        self._data = data = source if isinstance(source, bytes) else source.read_bytes()
        try:
            try:
                self._load(fastexcel.read_excel(data))
            except fastexcel.FastExcelError:
                self._load(fastexcel.read_excel(_with_plain_errors(data, title)))
        except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(
                f"{title} is damaged, has a password, or is not a workbook. Save it again as .xlsx or CSV."
            ) from error

    def _load(self, book: Any) -> None:
        """Load the sheet asked for; else the first with the most of the wanted columns and numbers to fit."""
        options, found = self._options, []
        for name in (
            book.sheet_names
            if options.sheet is None
            else [_sheet_name(book.sheet_names, options.sheet, self.title)]
        ):
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
            if sheet.width and (tables := self._head(sheet.to_polars())[1]):
                merit = max(
                    (count_wanted(table, options), min(len(table.shape.numeric), 2)) for table in tables
                )
                found.append(((sheet.visible == "visible", *merit), name))
        if not found:
            where = self.title if options.sheet is None else f"Sheet {options.sheet!r} of {self.title}"
            error = InputError(f"{where} is empty. Give a sheet with a column of numbers for x and for y.")
            raise error.offering("empty", {})
        self._names = [name for _, name in found]
        name = max(found, key=lambda entry: entry[0])[1]
        self.sheet, self.caption = name, f"{self.title}, sheet {name!r}"
        if others := [other for other in self._names if other != name]:
            self._conventions.remark(
                f"Read sheet {name!r}. Use sheet= (--sheet) for another: {listing(others)}."
            )
        stored = _load(book, name, "float")
        cells = _with_durations(_with_all_digits(_load(book, name, "string"), stored), book, name)
        self._block = Block(0, cells, stored=stored)

    def sheets(self) -> Iterator[Grid]:
        for name in self._names:
            yield Workbook(
                self._data, self.title, self._suffix, self._conventions, replace(self._options, sheet=name)
            )

    def _head(self, cells: pl.DataFrame) -> tuple[list[Row], list[Layout]]:
        rows = list(
            Block(0, cells).rows(np.arange(min(len(cells), HEAD_ROWS)), self._conventions.missing_words)
        )
        return rows, find_tables(rows, self._options.folded)

    def _survey(self) -> list[Row]:
        rows, tables = self._head(self._block.cells)
        return [*rows, *self._rows_of(self._block, tables[-1], len(rows))]

    def _blocks(self, start: int, stop: int, width: int) -> Iterator[Block]:
        yield self._block


def _with_plain_errors(data: bytes, title: str) -> bytes:
    """The workbook with #N/A for every error. The reader refuses a sheet with a newer one, such as #SPILL!."""
    mended = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(mended, "w") as new:
        if sum(entry.file_size for entry in old.infolist()) > limits.UNPACKED_BYTES:
            raise InputError(f"{title} is damaged, or is very large and holds errors. Save the sheet as CSV.")
        for name in dict.fromkeys(old.namelist()):
            new.writestr(name, _ERROR_CELL.sub(rb"\1#N/A", old.read(name)))
    return mended.getvalue()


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
    spans = cache(lambda: _load(book, sheet, "duration"))
    # Alone, a row is typed by its cells' formats.
    types = cache(
        lambda row: book.load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1).to_polars().schema
    )
    for column in cells.get_columns():
        if not column.str.contains(r"^(?:1899|190[04])-\d\d-\d\d \d\d:").any():
            continue
        dated = column.str.contains(r"^\d{4}-\d\d-\d\d \d\d:")
        # A header or a title parts the cells above it from those below.
        parted = (~dated & ~column.str.to_lowercase().is_in(MISSING)).fill_null(False)
        runs = pl.DataFrame({"cell": column, "run": parted.cum_sum()}).with_row_index().filter(dated)
        timed = []
        for run in runs.partition_by("run"):
            moments = run["cell"].sort()
            first_month = (
                moments.str.contains("^190[04]-01").all() and not moments.str.ends_with(" 00:00:00").all()
            )
            early = moments[0].startswith(("1900", "1904"))
            if (
                moments[0] < "1900"
                or first_month
                or (early and types(run["index"][0]).get(column.name) == pl.Duration)
            ):
                timed.append(run["index"])
        if timed:
            rows = pl.concat(timed)
            clock = as_clock(spans()[column.name][rows].dt.total_microseconds())
            cells = cells.with_columns(column.scatter(rows, clock))
    return cells

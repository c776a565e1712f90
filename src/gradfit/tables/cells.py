"""A table over the cells of a file, which stay text until their column is asked for."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from gradfit.errors import InputError
from gradfit.tables.arrays import as_labels, as_numbers
from gradfit.tables.dates import compact_dates, have_zone, parse_dates, parse_durations, running_on
from gradfit.tables.limits import Limits, split_marks
from gradfit.tables.numerals import EITHER_WAY, STRAY, marks_shown, parse_numbers
from gradfit.tables.spelling import (
    MISSING,
    MISSING_TEXT,
    PADDING,
    Ambiguous,
    BadCell,
    Conventions,
    refuse_first,
    shape,
)
from gradfit.tables.table import Table

_MARKS = {"The point sets off decimals": {"decimal": "."}, "The comma sets off decimals": {"decimal": ","}}
_ORDERS = {"The day comes first": {"day_first": True}, "The month comes first": {"day_first": False}}


class CellTable(Table):
    """The cells of a file, by column.

    `stored` holds a workbook's exact numbers, for the cells that have one beside their text. `written`
    gives the text of the columns that were parsed as the file was read.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        locate: Callable[[int], str],
        conventions: Conventions,
        stored: pl.DataFrame | None = None,
        written: Callable[[], pl.DataFrame] | None = None,
    ) -> None:
        self.names = tuple(frame.columns)
        self.units = {}
        self.remarks = conventions.remarks
        self._frame, self._locate, self._conventions, self._stored = frame, locate, conventions, stored
        self._written = written
        self._numbers: dict[str, np.ndarray] = {}

    def is_numeric(self, name: str) -> bool:
        column = self._column(name)
        if column.dtype == pl.String:
            return self._shape(name) not in ("word", "missing")
        return column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean

    def numbers(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            column = self._column(name)
            is_written = column.dtype == pl.String or self._written is not None
            if column.dtype == pl.String:
                column = self._parsed(name)
            if column.dtype.is_numeric() or column.dtype == pl.Boolean:
                column = self._without_sentinels(column.cast(pl.Float64).alias(name))
                column = compact_dates(column, self._conventions) if is_written else column
            elif column.dtype == pl.Time:
                column = column.cast(pl.Int64).cast(pl.Duration("ns"))
            values = as_numbers(column, name)
            self._numbers[name] = running_on(values, name, self._conventions) if is_written else values
            self._numbers[name].flags.writeable = False  # the next caller gets the same array
        return self._numbers[name]

    def numbers_among(self, name: str, keep: np.ndarray) -> np.ndarray:
        frame = self._frame.with_columns(pl.when(pl.Series(keep)).then(self._column(name)))
        return CellTable(frame, self._locate, self._conventions, self._stored, self._written).numbers(name)

    def limits(self, name: str, keep: Any = True) -> Limits | None:
        column = self._column(name)
        if column.dtype != pl.String:
            return None
        cells, sides = split_marks(column)
        if not (sides * keep).any():
            return None
        bare = CellTable(self._frame.with_columns(cells), self._locate, self._conventions, self._stored)
        bare.units = self.units
        return bare.numbers_among(name, np.broadcast_to(keep, len(self)).copy()), sides

    def zone(self, name: str) -> str:
        column = self._column(name)
        if column.dtype == pl.String:
            return "UTC" if have_zone(column.str.strip_chars(PADDING)).any() else ""
        return getattr(column.dtype, "time_zone", None) or ""

    def labels(self, name: str) -> np.ndarray:
        text = self.spellings(name)
        if text is None:
            return as_labels(self._column(name), name)
        if self.is_numeric(name):
            kinds = _trimmed(text.unique().drop_nulls()).drop_nulls()
            # An id has a leading zero, a letter as in 1A, or more digits than a float holds.
            if not kinds.str.contains(r"^0\d+$|^\d+[A-Za-z]$").any():
                integers = text.cast(pl.Int64, strict=False)
                if integers.count() == len(text) and integers.n_unique() == len(kinds):
                    return integers.to_numpy()
                if not kinds.str.contains(r"^-?\d{16,}$").any():
                    with suppress(InputError):  # a stray word is a label like any other
                        values = self.numbers(name)
                        # 1.1 and 1.10 are one number, but two labels.
                        if values.dtype.kind != "f" or len(np.unique(values[values == values])) == len(kinds):
                            return values
        return text.to_numpy()

    def spellings(self, name: str) -> pl.Series | None:
        column = self._column(name)
        if column.dtype != pl.String:
            if self._written is None or (written := self._written()).schema.get(name) != pl.String:
                return None
            column = written[name].head(len(self))
        text = column.str.strip_chars(PADDING)
        gaps = text.is_in([*MISSING_TEXT, *self._conventions.missing_words])
        if sentinels := self._conventions.sentinels:
            gaps |= text.cast(pl.Float64, strict=False).is_in(sentinels)
        return text.str.normalize("NFC").set(gaps.fill_null(False), None)

    def place(self, index: int) -> str:
        return self._locate(int(index))

    def __len__(self) -> int:
        return self._frame.height

    def only(self, names: Collection[str], labels: Collection[str], place: Callable[[int], str]) -> Table:
        frame = pl.DataFrame([self._frame[name] for name in names]).rechunk()  # so that NumPy needs no copy
        for name in names:
            if frame[name].dtype == pl.String and self.is_numeric(name):
                with suppress(InputError):
                    self.numbers(name)  # while the other columns can still show the decimal mark
        parsed = [name for name in labels if frame[name].dtype != pl.String]
        text = pl.DataFrame([self._written()[name] for name in parsed] if self._written else [])
        return CellTable(frame, place, self._conventions, None, self._written and (lambda: text))

    def _column(self, name: str) -> pl.Series:
        if name not in self.names:
            raise self.no_column(name)
        column = self._frame.get_column(name)
        if isinstance(column.dtype, pl.Categorical | pl.Enum):
            column = column.cast(pl.String)
        if column.dtype == pl.String and (words := list(self._conventions.missing_words)):
            return column.set(column.str.strip_chars(PADDING).is_in(words).fill_null(False), None)
        return column

    def _without_sentinels(self, values: pl.Series) -> pl.Series:
        for sentinel in self._conventions.sentinels:
            if (found := (values == sentinel).fill_null(False)).any():
                values = values.set(found, None)
                if self._conventions.missing_numbers is None:
                    self._conventions.remark(
                        f"{sentinel:g} in {values.name!r} is read as missing, as a line above the table says. "
                        "Use missing= (--missing) to name another value."
                    )
        return values

    def _shape(self, name: str) -> str:
        """What most of a text column's cells look like."""
        if name not in self._conventions.shapes:
            column = self._column(name)
            counts = _shapes(column) or _shapes(_trimmed(column))
            if not counts:
                return "missing"
            words = counts.pop("word", 0)
            # A third is enough: a column with many a "<0.1" is to be refused, not passed over.
            numeric = 2 * counts.total() >= words
            self._conventions.shapes[name] = counts.most_common(1)[0][0] if numeric else "word"
        return self._conventions.shapes[name]

    def _parsed(self, name: str) -> pl.Series:
        column = self._column(name)
        cells = _trimmed(column)
        try:
            if self._shape(name) == "date":
                return parse_dates(cells, self._conventions)
            if self._shape(name) == "duration":
                return parse_durations(cells, self._conventions)
            return self._parsed_numbers(cells)
        except BadCell as bad:
            error = Ambiguous if bad.ambiguous else InputError
            cell = column[bad.index].strip()
            if self._shape(name) == "word":
                raise InputError(
                    f"Column {name!r} holds text, such as {cell[:60]!r} in {self.place(bad.index)}. "
                    "For a category, use a column of 0 and 1, or fit each group with where (--where) or by (--by)."
                ) from None
            fault = error(f"Column {name!r} holds {cell[:60]!r} in {self.place(bad.index)}, {bad.complaint}")
            if bad.ambiguous:
                fault.offering("ambiguous", _ORDERS if self._shape(name) == "date" else _MARKS)
            elif bad.complaint == STRAY:
                fault.offering("word", {f"Take {cell[:20]!r} as missing": {"missing": cell}})
            raise fault from None

    def _parsed_numbers(self, cells: pl.Series) -> pl.Series:
        name = cells.name
        values, unit = parse_numbers(self._typed_as_text(cells), self._conventions, self._marks_shown)
        if unit:
            self.units.setdefault(name, unit)
        if self._stored is None:
            return values
        if values.count() and (self._conventions.decimal or self._conventions.decimals.get(name)) == ",":
            # The workbook reader gives the text 1.234 just as it gives the number.
            refuse_first(
                self._stored[name].is_not_null() & cells.str.contains(EITHER_WAY),
                "among text with decimal commas. Convert the column to numbers in the spreadsheet.",
            )
        return self._stored[name].fill_null(values)

    def _typed_as_text(self, cells: pl.Series) -> pl.Series:
        return cells if self._stored is None else cells.set(self._stored[cells.name].is_not_null(), None)

    def _marks_shown(self) -> set[str]:
        """The decimal marks that the table's numeric columns are sure to use."""
        marks = {"."} if self._conventions.has_decimal_points else set()
        for column in self._frame:
            if column.dtype == pl.String and self._shape(column.name) == "number":
                cells = self._typed_as_text(column).head(10_000)
                marks.update(marks_shown(cells.str.replace_all(r"^[^\d.,]+|[^\d]+$", "")))
        return marks


def _trimmed(column: pl.Series) -> pl.Series:
    """The cells without padding, and null where they spell a missing value."""
    cells = column.str.strip_chars(PADDING)
    odd = cells.filter(~cells.str.contains("[1-9]")).unique()  # few, so changing their case costs little
    spellings = odd.filter(odd.str.to_lowercase().is_in(MISSING))
    return cells.set(cells.is_in(spellings.to_list()).fill_null(False), None) if len(spellings) else cells


def _shapes(column: pl.Series) -> Counter[str]:
    filled = column.drop_nulls()
    counts = Counter(map(shape, filled.gather_every(len(filled) // 100 + 1)))
    del counts["missing"]
    return counts

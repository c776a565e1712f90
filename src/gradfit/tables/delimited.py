"""Text files. Their first lines give the layout; Polars reads the rest where it is regular."""

import codecs
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from gradfit.errors import InputError
from gradfit.tables.body import Body
from gradfit.tables.decoding import decode, detect_encoding, wrong_encoding
from gradfit.tables.layout import HEAD_ROWS, find_layout, is_blank
from gradfit.tables.numerals import EITHER_WAY
from gradfit.tables.spelling import MISSING, Conventions, is_comment
from gradfit.tables.splitting import GAPS, NO_SEPARATOR, SPACES, find_separator, split, split_head
from gradfit.tables.table import Table, rows_per_piece

HEAD_BYTES = 1 << 20
HEAD_CHARACTERS = 1 << 15
BLOCK_BYTES = 16 << 20
_MISSING = frozenset(MISSING)
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})")
_FLOAT = re.compile(r"[-+]?(?:0|[1-9]\d{0,14})?(?:\.\d+|(?<=\d)\.)?(?:[eE][-+]?\d+)?")


class TextFile:
    def __init__(
        self,
        source: Path | bytes,
        title: str,
        suffix: str,
        conventions: Conventions,
        wanted: Collection[str],
        encoding: str | None,
        separator: str | None,
    ) -> None:
        self._source, self._title, self._suffix = source, title, suffix
        self._conventions, self._wanted, self._given_encoding = conventions, wanted, encoding
        self._size = len(source) if isinstance(source, bytes) else source.stat().st_size
        text = self._read_start()
        self._head = _first_lines(text)
        self._is_all_head = len(self._head) == len(text) and self._size <= HEAD_BYTES
        self._separator = conventions.separator = separator or find_separator(self._head, wanted)
        self._spaced = self._separator in (SPACES, GAPS)
        self._head_rows = split_head(self._head, self._separator)
        self._layout = find_layout(self._head_rows, wanted, self._spaced)
        self.names = tuple(self._layout.names.values())
        if not self.names:
            raise InputError(f"{title} holds no table. Give a file with a column of numbers for x and for y.")
        for remark in self._layout.remarks:
            conventions.remark(remark)
        self._row_bytes = len(self._head.encode(self._encoding, "replace")) / len(self._head_rows)
        # Text is at least twice the size of its numbers, unless they are short.
        self.decoded_bytes = self._size * max(0.5, 8 * len(self.names) / self._row_bytes)
        self._types: dict[int, Any] = {}
        self._missing: dict[str, str] = {}
        if not self._is_all_head:
            self._note_plain_columns()

    def whole(self) -> Table:
        start = self._layout.start
        if self._is_all_head:
            return self._from_rows(self._head_rows[start:], start + 1, last=True)
        if self._is_plain_utf8 and not any('"' in "".join(row) for row in self._head_rows[:start]):
            cells = self._quickly(self._source, skip=start)
            if cells is not None:
                return self._finish(self._body(cells, start + 1), last=True).table()
        with self._open() as file:
            return self._from_block(self._utf8(file.read(), self._encoding), start, 1, last=True)[0]

    def first_rows(self) -> Table:
        start = self._layout.start
        return self._from_rows(self._head_rows[start:], start + 1, last=self._is_all_head)

    def pieces(self, names: Collection[str]) -> Iterator[Table]:
        skip, row = self._layout.start, 1
        for block, last in self._blocks():
            table, rows = self._from_block(block, skip, row, last)
            skip, row = 0, row + skip + rows
            yield table

    def _open(self) -> BinaryIO:
        return io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source.open("rb")

    def _read_start(self) -> str:
        with self._open() as file:
            data = file.read(HEAD_BYTES)
        if self._size > HEAD_BYTES:
            # End at a line's end, which in UTF-16 may have a zero byte to follow.
            end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 or len(data)
            data = data[: end + (end % 2 if b"\0" in data else 0)]
        if not data.strip():
            raise InputError(f"{self._title} is empty. Give a file with a column of numbers for x and for y.")
        self._encoding = self._given_encoding or detect_encoding(data, self._wanted, self._title)
        text = decode(data, self._encoding, self._title)
        self._is_plain_utf8 = codecs.lookup(self._encoding).name == "utf-8" and not re.search(
            "\r(?!\n|$)", text
        )
        return text.rstrip("\x1a")  # old instruments end a file with Ctrl-Z

    def _note_plain_columns(self) -> None:
        """Find the fields whose first cells are such plain numbers that Polars can parse them as it reads."""
        rows = [row for row in self._head_rows[self._layout.start :] if len(row) == self._layout.width]
        commas_possible = self._separator == ";" or any("," in cell for row in rows for cell in row)
        for position, column in enumerate(zip(*rows)):
            gaps = {cell for cell in column if cell.lower() in _MISSING}
            cells = [cell for cell in column if cell not in gaps]
            if not cells or position not in self._layout.names:
                continue
            if all(map(_INTEGER.fullmatch, cells)):
                self._types[position] = pl.Int64
            elif self._conventions.decimal != "," and all(map(_FLOAT.fullmatch, cells)):
                if any("." in cell and not re.match(EITHER_WAY, cell) for cell in cells):
                    self._conventions.has_decimal_points = True
                    self._conventions.decimals.setdefault(self._layout.names[position], ".")
                elif commas_possible:
                    continue
                self._types[position] = pl.Float64
            if position in self._types and any(gaps):
                self._missing[str(position)] = max(gaps)

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        """Whole rows as UTF-8, and whether they are the last."""
        size = int(min(BLOCK_BYTES, self._row_bytes * rows_per_piece(self._layout.width)))
        size = max(size, len(self._head.encode()))
        with self._open() as binary:
            file: Any = binary if self._is_plain_utf8 else io.TextIOWrapper(binary, self._encoding)
            quote = b'"' if self._is_plain_utf8 else '"'
            last = False
            try:
                while not last:
                    block = _read_lines(file, size)
                    if quote in block and block.count(quote) % 2:
                        block += _rest_of_quotation(file, quote)
                    # A footer must not be cut in two, so a short end joins the block before it.
                    if last := self._size - binary.tell() < 4096:
                        block += file.read()
                    yield (block if self._is_plain_utf8 else block.encode()), last
            except UnicodeError as error:
                raise wrong_encoding(self._title, self._encoding) from error

    def _utf8(self, data: bytes, encoding: str) -> bytes:
        if self._head.isascii() and encoding == "utf_8" and not self._given_encoding:
            encoding = detect_encoding(data, self._wanted, self._title)  # the first lines gave no clue
        return decode(data, encoding, self._title).replace("\r\n", "\n").replace("\r", "\n").encode()

    def _from_block(self, block: bytes, skip: int, row: int, last: bool) -> tuple[Table, int]:
        """The table in a block that begins at `row`, and how many rows it spans after those skipped."""
        cells = self._quickly(block, skip)
        if cells is not None:
            return self._finish(self._body(cells, row + skip), last).table(), len(cells)
        text = self._utf8(block, "utf_8").decode().rstrip("\x1a")
        rows = split(text, self._separator, row, self._suffix)[skip:]
        return self._from_rows(rows, row + skip, last), len(rows)

    def _quickly(self, source: Path | bytes, skip: int) -> pl.DataFrame | None:
        """The cells as Polars reads them; None if the rows are too irregular for it."""
        width = self._layout.width
        if any("\n" in cell for row in self._head_rows[:skip] for cell in row):
            return None  # then lines are not rows
        read = partial(pl.read_csv, source, has_header=False, skip_lines=skip, glob=False)
        if self._spaced:
            with suppress(pl.exceptions.PolarsError):
                lines = read(separator=NO_SEPARATOR, quote_char=None, schema={"line": pl.String}).to_series()
                return _split_at_spaces(lines, width) if self._separator == SPACES else None
            return None
        for types in (self._types, {}) if self._types else ({},):
            # Polars panics at a lone quotation mark in a column of numbers.
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                schema = {str(position): types.get(position, pl.String) for position in range(width)}
                cells = read(separator=self._separator, schema=schema, null_values=self._missing or None)
                # Polars does not see a quotation that begins after a space.
                padded = [c for c in cells if c.dtype == pl.String and c.str.starts_with(" ").any()]
                return None if any(column.str.contains('^ +"').any() for column in padded) else cells
        return None

    def _from_rows(self, rows: list[list[str]], first_row: int, last: bool) -> Table:
        width = self._layout.width
        misfits = {}
        for index, row in enumerate(rows):
            if len(row) != width:
                if any(row[width:]) or (self._spaced and not is_blank(row)):
                    misfits[first_row + index] = len(row)
                rows[index] = [*row[:width], *[""] * (width - len(row))]
                if any(row[width:]) and not any(row[:width]):
                    rows[index][-1] = "".join(row)  # so that it does not pass for a blank row
        columns = zip(*rows) if rows else [()] * width
        cells = pl.DataFrame([pl.Series(str(i), column, pl.String) for i, column in enumerate(columns)])
        body = self._finish(self._body(cells, first_row), last)
        if misfits and len(found := (numbers := body.row_numbers()).filter(numbers.is_in(list(misfits)))):
            raise self._misfit(found[0], misfits[found[0]])
        return body.table()

    def _misfit(self, row: int, cells: int) -> InputError:
        remedy = (
            "Write NA for a missing value, and put text with spaces in quotation marks."
            if self._spaced
            else "Put a cell that holds the separator in quotation marks, or set separator= (--separator)."
        )
        return InputError(
            f"The table has {self._layout.width} columns, but row {row}{self._suffix} has {cells}. {remedy}"
        )

    def _body(self, cells: pl.DataFrame, first_row: int) -> Body:
        return Body(cells, first_row, self._layout, self._conventions, self._suffix)

    @staticmethod
    def _finish(body: Body, last: bool) -> Body:
        if last:
            body.drop_footer()
        return body


def _first_lines(text: str) -> str:
    """Enough lines to show the layout, ending outside quotation marks if they can."""
    lines: list[str] = []
    rows = length = quotes = 0
    for line in io.StringIO(text, newline=""):
        enough = rows >= HEAD_ROWS or (length > HEAD_CHARACTERS and rows >= 20)
        if enough and (quotes % 2 == 0 or rows >= 2 * HEAD_ROWS):
            break
        lines.append(line)
        if rows or not is_comment(line):  # the comments on top may be of any length
            rows, length, quotes = rows + 1, length + len(line), quotes + line.count('"')
    return "".join(lines)


def _read_lines(file: Any, size: int) -> Any:
    return file.read(size) + file.readline()


def _rest_of_quotation(file: Any, quote: Any) -> Any:
    """The lines up to the closing mark. There is none if the opening one stood for inches."""
    lines: list[Any] = []
    while len(lines) < HEAD_ROWS and (line := file.readline()):
        lines.append(line)
        if line.count(quote) % 2:
            break
    return quote[:0].join(lines)


def _split_at_spaces(lines: pl.Series, width: int) -> pl.DataFrame | None:
    words = lines.str.extract_all(r"\S+")
    if not words.list.len().is_in([0, width]).all() or lines.str.contains(r'["(\[]|\S\s+#(?:\s|$)').any():
        return None
    return pl.DataFrame({str(i): words.list.get(i, null_on_oob=True) for i in range(width)})

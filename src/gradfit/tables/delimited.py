"""Text files. Their first lines give the layout; Polars reads the rest where it is regular."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from gradfit.errors import InputError
from gradfit.tables.blocks import Block
from gradfit.tables.choosing import Options, count_wanted
from gradfit.tables.decoding import decode, detect_encoding, wrong_encoding
from gradfit.tables.finding import find_tables
from gradfit.tables.grid import HEAD_ROWS, Grid
from gradfit.tables.layout import Layout
from gradfit.tables.numerals import EITHER_WAY
from gradfit.tables.rows import Row
from gradfit.tables.spelling import MISSING, Conventions, is_comment
from gradfit.tables.splitting import GAPS, NO_SEPARATOR, SPACES, find_separator, split
from gradfit.tables.table import Table, rows_per_piece

HEAD_BYTES = 1 << 20
HEAD_CHARACTERS = 1 << 15
BLOCK_BYTES = 16 << 20
SCAN_BYTES = 1 << 18
_MISSING = frozenset(MISSING)
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})")
_FLOAT = re.compile(r"[-+]?(?:0|[1-9]\d{0,14})?(?:\.\d+|(?<=\d)\.)?(?:[eE][-+]?\d+)?")


class TextFile(Grid):
    """Delimited or space-aligned text. Below its head, the table that the head ends in is expected to go on."""

    def __init__(
        self, source: Path | bytes, title: str, suffix: str, conventions: Conventions, options: Options
    ) -> None:
        super().__init__(title, suffix, conventions, options)
        self._source = source
        self._size = len(source) if isinstance(source, bytes) else source.stat().st_size
        self._modified = None if isinstance(source, bytes) else source.stat().st_mtime_ns
        text = self._read_start()
        self._head = _first_lines(text)
        self._is_all_head = len(self._head) == len(text) and self._size <= HEAD_BYTES
        self._separator = conventions.separator = options.separator or find_separator(text, options.wanted)
        self.spaced = self._separator in (SPACES, GAPS)
        rows, lines = split(self._head, self._separator), self._lines(self._head)
        self._head_rows = [
            Row(index, cells, lines and lines[index], conventions.missing_words)
            for index, cells in enumerate(rows)
        ]
        self._row_bytes = len(self._head.encode(self._encoding, "replace")) / max(1, len(rows))
        self._expected: Layout | None = None
        self._types: dict[int, Any] = {}
        self._missing: dict[str, str] = {}
        self._held: dict[tuple[int, int], list[Block]] = {}
        self._head_tables = [] if self._is_all_head else find_tables(self._head_rows, options.folded)
        if self._head_tables:
            self._expected = self._head_tables[-1]
            self._note_plain_columns(self._expected)
        columns = len(self._expected.names) if self._expected else 1
        # Text is at least twice the size of its numbers, unless they are short.
        self.decoded_bytes = self._size * max(0.5, 8 * columns / max(1, self._row_bytes))

    def pieces(self, names: Collection[str]) -> Iterator[Table]:
        return self._surveying(self._presumed) if self._presumed else super().pieces(names)

    @cached_property
    def _presumed(self) -> Layout | None:
        """The head's only table, if a large file may be taken for that table until a pass shows more."""
        table, options = self._expected, self._options
        is_placed = options.table is not None or options.header is not None or options.transpose
        if not self._conventions.in_pieces or is_placed or table is None or len(self._head_tables) > 1:
            return None
        if table.stop < len(self._head_rows) or len(table.names) < table.width:
            return None
        if count_wanted(table, options) < 2 and self._has_late_words():
            return None  # the columns named may be further down
        return self._accepted([table], [table], self._head_rows)[0]

    def _has_late_words(self) -> bool:
        """Whether there is a letter below the head, other than the e of an exponent."""
        with self._open() as file:
            file.seek(len(self._head.encode(self._encoding, "replace")))
            while data := file.read(SCAN_BYTES):
                codes = np.frombuffer(data, np.uint8) | 32  # in lower case
                if codes.max() >= ord("a") and ((codes >= ord("a")) & (codes != ord("e"))).any():
                    return True
        return False

    def _surveying(self, table: Layout) -> Iterator[Table]:
        """A first pass that also finds the tables. Blocks are given at once for as long as they are plain."""
        rows, done = list(self._head_rows), table.start
        for block in self._read(table.start, table.width):
            near = list(self._rows_of(block, table, len(self._head_rows)))
            rows += near
            if block.first == done and not block.misfits and (longer := table.continued(near)):
                done += len(block.cells)
                yield self._piece(block, [longer])
        self._rows = rows
        found = self._chosen[0]
        if (found.start, found.names) != (table.start, table.names):
            raise InputError(
                f"{self.title} is read in pieces, and its first rows do not show the table that is meant. "
                f"Give table={found.number} (--table {found.number})."
            )
        self._presumed = None
        if done < found.stop:
            yield from self._pieces_from(done)

    def _survey(self) -> list[Row]:
        rows, table = list(self._head_rows), self._expected
        if not self._is_all_head:
            for block in self._read(table.start if table else 0, table.width if table else 1):
                rows += self._rows_of(block, table, len(self._head_rows))
        return rows

    def _blocks(self, start: int, stop: int, width: int) -> Iterator[Block]:
        if stop <= len(self._head_rows):
            yield self._from_rows([row.cells for row in self._head_rows[start:stop]], start, width)
        else:
            yield from self._read(min(start, self._expected.start if self._expected else 0), width)

    def _read(self, start: int, width: int) -> Iterator[Block]:
        """The rows from `start` to the end: as one block, which is kept, unless the file is read in pieces."""
        if self._conventions.in_pieces:
            skip = start
            for data in self._chunks(width):
                piece = self._parsed(data, skip, start, width)
                skip, start = 0, start + len(piece.cells)
                yield piece
            return
        if (start, width) not in self._held:
            quoted = any('"' in row.text for row in self._head_rows[:start])
            block = (
                self._quickly(self._source, start, start, width)
                if self._is_plain_utf8 and not quoted
                else None
            )
            if block is None:
                with self._open() as file:
                    block = self._parsed(self._utf8(file.read(), self._encoding), start, start, width)
            self._held = {(start, width): [block]}
        yield from self._held[start, width]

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
            error = InputError(
                f"{self.title} is empty. Give a file with a column of numbers for x and for y."
            )
            raise error.offering("empty", {})
        self._encoding = self._options.encoding or detect_encoding(data, self._options.wanted, self.title)
        text = decode(data, self._encoding, self.title)
        if not self._options.encoding and not self._encoding.startswith("utf"):
            self._conventions.remark(
                f"The encoding is guessed to be {self._encoding}. If names look wrong, give encoding= (--encoding)."
            )
        self._is_plain_utf8 = codecs.lookup(self._encoding).name == "utf-8" and not re.search(
            "\r(?!\n|$)", text
        )
        return text.rstrip("\x1a")  # old instruments end a file with Ctrl-Z

    def _note_plain_columns(self, table: Layout) -> None:
        """Find the fields whose first cells are such plain numbers that Polars can parse them as it reads."""
        rows = [row.cells for row in table.rows if len(row.cells) == table.width]
        commas_possible = self._separator == ";" or any("," in cell for row in rows for cell in row)
        for position, column in enumerate(zip(*rows)):
            gaps = {cell for cell in column if cell.lower() in _MISSING}
            cells = [cell for cell in column if cell not in gaps]
            if not cells or position not in table.names:
                continue
            if all(map(_INTEGER.fullmatch, cells)):
                self._types[position] = pl.Int64
            elif self._conventions.decimal != "," and all(map(_FLOAT.fullmatch, cells)):
                if any("." in cell and not re.match(EITHER_WAY, cell) for cell in cells):
                    self._conventions.has_decimal_points = True
                    self._conventions.decimals.setdefault(table.names[position], ".")
                elif commas_possible:
                    continue
                self._types[position] = pl.Float64
            if position in self._types and any(gaps):
                self._missing[str(position)] = max(gaps)

    def _chunks(self, width: int) -> Iterator[bytes]:
        """Whole rows as UTF-8."""
        size = int(min(BLOCK_BYTES, self._row_bytes * rows_per_piece(width)))
        size = max(size, len(self._head.encode()))
        with self._open() as binary:
            file: Any = binary if self._is_plain_utf8 else io.TextIOWrapper(binary, self._encoding)
            quote = b'"' if self._is_plain_utf8 else '"'
            try:
                while chunk := _whole_lines(file, size):
                    if quote in chunk and chunk.count(quote) % 2:
                        chunk += _rest_of_quotation(file, quote)
                    yield chunk if self._is_plain_utf8 else chunk.encode()
            except UnicodeError as error:
                raise wrong_encoding(self.title, self._encoding) from error

    def _utf8(self, data: bytes, encoding: str) -> bytes:
        if self._head.isascii() and encoding == "utf_8" and not self._options.encoding:
            encoding = detect_encoding(data, self._options.wanted, self.title)  # the first lines gave no clue
        return decode(data, encoding, self.title).replace("\r\n", "\n").replace("\r", "\n").encode()

    def _lines(self, text: str) -> Any:
        return list(io.StringIO(text, newline=None)) if self.spaced else None

    def _parsed(self, data: bytes, skip: int, first: int, width: int) -> Block:
        """The rows of `data` after those skipped, the first of which has the index `first`."""
        block = self._quickly(data, skip, first, width)
        if block is None:
            text = self._utf8(data, "utf_8").decode().rstrip("\x1a")
            rows = split(text, self._separator, first - skip + 1, self._suffix)
            block = self._from_rows(rows[skip:], first, width)
            block.lines = self._lines(text)[skip:] if self.spaced else None
        return block

    def _quickly(self, source: Path | bytes, skip: int, first: int, width: int) -> Block | None:
        """The cells as Polars reads them; None if the rows are too irregular for it."""
        if any("\n" in cell for row in self._head_rows[:skip] for cell in row.cells):
            return None  # then lines are not rows
        read = partial(pl.read_csv, source, has_header=False, skip_lines=skip, glob=False)
        if self.spaced:
            with suppress(pl.exceptions.PolarsError):
                lines = read(separator=NO_SEPARATOR, quote_char=None, schema={"line": pl.String}).to_series()
                return (
                    _split_at_spaces(lines.fill_null(""), first, width) if self._separator == SPACES else None
                )
            return None

        def schema(types: dict[int, Any]) -> dict[str, Any]:
            return {str(position): types.get(position, pl.String) for position in range(width)}

        read = partial(read, separator=self._separator)
        # No reference to this file, which holds the block: the rows are then freed as soon as the table is.
        again = partial(
            _read_again, partial(read, schema=schema({})), source, self._modified, self._conventions
        )
        is_expected = self._expected and self._expected.width == width
        for types in (self._types, {}) if self._types and is_expected else ({},):
            # Polars panics at a lone quotation mark in a column of numbers.
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                cells = read(schema=schema(types), null_values=(types and self._missing) or None)
                # Polars does not see a quotation that begins after a space.
                padded = [c for c in cells if c.dtype == pl.String and c.str.starts_with(" ").any()]
                if any(column.str.contains('^ +"').any() for column in padded):
                    return None
                return Block(first, cells, as_text=cache(partial(again, cells)) if types else None)
        return None

    def _from_rows(self, rows: list[list[str]], first: int, width: int) -> Block:
        misfits = {}
        for index, row in enumerate(rows):
            if len(row) != width:
                if any(row[width:]) or (self.spaced and row):
                    misfits[first + index] = row
                rows[index] = [*row[:width], *[""] * (width - len(row))]
        columns = zip(*rows) if rows else [()] * width
        cells = pl.DataFrame([pl.Series(str(i), column, pl.String) for i, column in enumerate(columns)])
        return Block(first, cells, misfits)


def _read_again(
    read: Callable[[], pl.DataFrame],
    source: Path | bytes,
    modified: int | None,
    conventions: Conventions,
    parsed: pl.DataFrame,
) -> pl.DataFrame:
    """The cells as text; or as they were parsed, if the file is no longer the same."""
    with suppress(OSError, pl.exceptions.PolarsError):
        if isinstance(source, bytes) or source.stat().st_mtime_ns == modified:
            return read()
    conventions.remark("The file has changed since it was read, so labels are read as numbers.")
    return parsed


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


def _whole_lines(file: Any, size: int) -> Any:
    """About `size` more of the file, up to the end of a line."""
    if isinstance(file, io.TextIOBase):
        return file.read(size) + file.readline()
    start = file.tell()  # find the end first: adding the rest of a line would copy the whole block
    file.seek(start + size)
    size += len(file.readline())
    file.seek(start)
    return file.read(size)


def _rest_of_quotation(file: Any, quote: Any) -> Any:
    """The lines up to the closing mark. There is none if the opening one stood for inches."""
    lines: list[Any] = []
    while len(lines) < HEAD_ROWS and (line := file.readline()):
        lines.append(line)
        if line.count(quote) % 2:
            break
    return quote[:0].join(lines)


def _split_at_spaces(lines: pl.Series, first: int, width: int) -> Block | None:
    words = lines.str.extract_all(r"\S+")
    if not words.list.len().is_in([0, width]).all() or lines.str.contains(r'["(\[]|\S\s+#(?:\s|$)').any():
        return None
    cells = pl.DataFrame({str(i): words.list.get(i, null_on_oob=True) for i in range(width)})
    return Block(first, cells, lines=lines)

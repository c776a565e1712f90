"""Finding the table among a file's first rows: titles, header, units, data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gradfit.tables.spelling import CURRENCY, RULED_LINE, UNIT, is_comment, shape
from gradfit.tables.table import distinct

HEAD_ROWS = 1000
_UNIT_CELL = re.compile(rf"[(\[].*[)\]]|(?:1/)?{UNIT}|{CURRENCY}(?:/{UNIT})?|%|(?i:[ymdhs]{{2,4}}[-/:.].*)")
_LEAD_IN = re.compile(r"|(?i:columns?|fields?):")  # before the names in a comment
_RULE = re.compile(RULED_LINE)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    start: int  # index of the first row of data
    width: int  # fields in a row, with the empty ones
    names: dict[int, str]  # by position, for the fields that are columns
    units: dict[str, str]
    numeric: frozenset[int]
    has_header: bool
    remarks: tuple[str, ...] = ()


def find_layout(rows: Sequence[Row], wanted: Collection[str], spaced: bool = False) -> Layout:
    """`rows` are trimmed cells. In a `spaced` file, position means nothing unless a row is complete."""
    head = _Head(rows, {name.casefold() for name in wanted}, spaced)
    header, units, start = head.header_units_start()
    body = [rows[i] for i in head.content if i >= start]
    written = [] if header is None else [_name(cell) for cell in head.cells(header)]
    width = head.width if header is None else len(written)
    if header is None and not spaced:
        width = max(width, Counter(map(len, body)).most_common(1)[0][0]) if body else width
    written += [""] * (width - len(written))
    kept = [i for i in range(width) if written[i] or any(i < len(row) and row[i] for row in body)]
    if header is None and len(kept) <= 2:
        given = ["x", "y"][: len(kept)]
    else:
        given = [written[i] or f"c{number}" for number, i in enumerate(kept, 1)]
    names = dict(zip(kept, distinct(given)))
    remarks = [
        f"More than one column is named {old!r}; a later one is {new!r}."
        for old, new in zip(given, names.values())
        if old != new
    ]
    if header is not None and head.values[header] & head.numeric:
        remarks.append(f"Row {header + 1} is read as the header, though it holds numbers.")
    above = [i for i in head.content if i < start and i != header]
    if passed_over := [i for i in above if len(head.values[i]) > max(1, len(head.words[i]))]:
        remarks.append(f"Left out the numbers above the table, from row {passed_over[0] + 1} on.")
    unit_cells = [] if units is None else [cell.strip("()[] ") for cell in head.cells(units)]
    unit_of = {names[i]: unit for i, unit in enumerate(unit_cells) if i in names and unit.strip("-")}
    return Layout(start, width, names, unit_of, head.numeric, header is not None, tuple(remarks))


def is_blank(row: Row) -> bool:
    """Whether a row is empty, or just a ruled line."""
    return all(not cell or _RULE.fullmatch(cell) for cell in row)


class _Head:
    """The first rows, with the positions of their values and their words."""

    def __init__(self, rows: Sequence[Row], wanted: set[str], spaced: bool) -> None:
        self.rows, self.wanted, self.spaced = rows, wanted, spaced
        shapes = [[shape(cell) if cell else "missing" for cell in row] for row in rows]
        self.words = [frozenset(i for i, kind in enumerate(row) if kind == "word") for row in shapes]
        self.values = [
            frozenset(i for i, kind in enumerate(row) if kind not in ("word", "missing")) for row in shapes
        ]
        filled = [i for i, row in enumerate(rows) if not is_blank(row)]
        self.content = [i for i in filled if not is_comment(rows[i][0])]
        if not any(self.values[i] for i in self.content):
            # Then the mark belongs to the data, as in the ids #1, #2, #3.
            self.content += [i for i in filled if re.match(r"#\w", rows[i][0]) and self.values[i]]
            self.content = sorted(set(self.content))
        self.comments = set(filled) - set(self.content)
        self.numeric = self._numeric_positions()
        self.typical = [i for i in self.content if self.values[i] >= self.numeric]
        self.width = Counter(len(rows[i]) for i in self.typical).most_common(1)[0][0] if self.typical else 0
        self.used = {p for i in self.typical for p in self.values[i] | self.words[i] if p < self.width}

    def _numeric_positions(self) -> frozenset[int]:
        """The fullest pattern of values that is common. Rows of settings above a table have few values."""
        counts = Counter(self.values[i] for i in reversed(self.content) if self.values[i])
        most = max(counts.values(), default=0)
        common = [pattern for pattern, count in counts.items() if count >= min(most, 2 + most // 20)]
        return max(common, key=lambda pattern: (len(pattern), counts[pattern]), default=frozenset())

    def cells(self, index: int) -> Row:
        """A row as a header would have it: without a comment mark."""
        row = self.rows[index]
        if index not in self.comments or row[0].casefold() in self.wanted:
            return row
        if row[0] in ("#", "%") and len(row) == self.width and not self.spaced:  # a column named #
            return row
        cells = [row[0].lstrip("#%!/ "), *row[1:]]
        while cells and (self.spaced or len(cells) > self.width) and _LEAD_IN.fullmatch(cells[0]):
            del cells[0]
        return cells if len(cells) <= self.width else [cell.lstrip("#") for cell in cells if cell]

    def header_units_start(self) -> tuple[int | None, int | None, int]:
        if not self.numeric:  # all text, or a header alone
            header = max(self.content, key=lambda i: len(self.words[i]), default=None)
            return header, None, len(self.rows) if header is None else header + 1
        first = self.typical[0]
        above = [i for i in self.content if i < first]
        candidates = self._header_rows(above) or self._commented_header_rows(first)
        if candidates:
            header = self._best_header(candidates)
            start = candidates[-1] + 1
            below = [i for i in sorted({*candidates, *above}) if i > header]
            units = next((i for i in below[:2] if self._is_units(i)), None)
            return header, units, max(start, (units or 0) + 1)
        for index in reversed(above):  # rows with gaps may come before the first full one
            if not self.values[index] or len(self.rows[index]) != self.width:
                break
            first = index
        # A lone letter among numbers is more likely a label that matches a parameter by chance.
        named = any(len(cell) > 1 and cell.casefold() in self.wanted for cell in self.rows[first])
        return (first, None, first + 1) if named or self._counts_columns(first) else (None, None, first)

    def _header_rows(self, above: list[int]) -> list[int]:
        """The rows of names that stand together just above the data."""
        with_numbers = None
        for index in reversed(above):
            if with_numbers is not None and index + 1 not in above:
                break
            if self._spans_table(index) and self.words[index]:
                if not self.values[index] & self.numeric and self.words[index] & self.numeric:
                    block = [index]
                    while block[0] - 1 in above and self._spans_table(block[0] - 1):
                        block.insert(0, block[0] - 1)
                    return block
                if self.words[index] & self.numeric:  # time,450,500; or a row of data with a stray word
                    with_numbers = index
                    if self._names_wanted(index):
                        break
        if with_numbers is not None:
            return [with_numbers]
        return [i for i in above[-1:] if len(self.words[i]) > 1 and not self.values[i] and not self.spaced]

    def _commented_header_rows(self, first: int) -> list[int]:
        block: list[int] = []
        for index in sorted((i for i in self.comments if i < first), reverse=True):
            cells = self.cells(index)
            if is_blank(cells) and not block:
                continue
            if len(cells) != self.width or cells[0].endswith((":", "=")) or shape(cells[0]) != "word":
                break
            block.insert(0, index)
        return block

    def _spans_table(self, index: int) -> bool:
        if self.spaced:
            return len(self.rows[index]) == self.width
        filled = {i for i, cell in enumerate(self.rows[index]) if cell} & self.used
        # The first column alone may go unnamed, as a data frame's index does.
        return 2 * len(filled) > len(self.used) or bool(filled and filled == self.used - {min(self.used)})

    def _best_header(self, block: list[int]) -> int:
        over_units = [i for i, below in pairwise(block) if self._is_units(below)]
        likely = over_units[0] if over_units else block[-1]
        return max(block, key=lambda i: (self._names_wanted(i), i == likely, i))

    def _names_wanted(self, index: int) -> int:
        return sum(_name(cell).casefold() in self.wanted for cell in self.cells(index) if len(cell) > 0)

    def _is_units(self, index: int) -> bool:
        cells = [cell for cell in self.cells(index) if cell.strip("-") and cell != "1"]
        units = sum(bool(_UNIT_CELL.fullmatch(unicodedata.normalize("NFKC", cell))) for cell in cells)
        return 2 * units >= len(cells) > 0 and all(shape(cell) == "word" for cell in cells)

    def _counts_columns(self, index: int) -> bool:
        """Whether a row is a header like `country,2020,2021`, or the `,0,1` that pandas writes."""
        first, *rest = self.rows[index]
        if len(rest) < 2 or 0 in self.values[index] or not re.fullmatch(r"0|(?:19|20)\d\d", rest[0]):
            return False
        counting = rest == [str(int(rest[0]) + step) for step in range(len(rest))]
        return counting and (rest[0] != "0" or not first)


def _name(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).replace("\ufeff", "").split())

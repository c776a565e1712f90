"""What a row of cells looks like, and what a run of rows has in common."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from gradfit.tables.spelling import RULED_LINE, is_comment, shape

_RULE = re.compile(rf"|#+|{RULED_LINE}")
_ASSIGNED = re.compile(r"[:=]\s*[-+]?\.?\d")

Positions = frozenset[int]


class Row:
    """One row of a file: its trimmed cells, and the positions of its values and of its words.

    `line` is its text, where cells are set apart by spaces: there, only a complete row shows positions.
    """

    __slots__ = ("blank", "cells", "comment", "extent", "index", "label", "lead", "line", "values", "words")

    def __init__(self, index: int, cells: list[str], line: str | None, missing: Collection[str]) -> None:
        self.index, self.cells, self.line = index, cells, line
        kinds = tuple([cell and ("missing" if cell in missing else shape(cell)) for cell in cells])
        self.values, self.words, self.lead, self.extent = _positions(kinds)
        self.label = cells[self.lead] if self.lead in self.words else ""  # a word that begins the row
        self.blank = not self.values and all(map(_RULE.fullmatch, cells))
        self.comment = not self.blank and is_comment(cells[0])

    @property
    def has_data(self) -> bool:
        return bool(self.values) and not self.comment

    @property
    def is_content(self) -> bool:
        return not (self.blank or self.comment)

    @property
    def is_setting(self) -> bool:
        """Whether it is like `Gain:,2`, or like `Gain = 2` in one cell."""
        return self.label.endswith((":", "=")) or (self.is_lone and bool(_ASSIGNED.search(self.label)))

    @property
    def is_lone(self) -> bool:
        """Whether only one cell is filled."""
        return self.extent == self.lead + 1

    @property
    def states_conditions(self) -> bool:
        """Whether it is like `,25 °C,37 °C`: a quantity above each column, and nothing above the first."""
        return (
            self.lead > 0 and len(self.values) > 1 and all(self.cells[i][-1].isalpha() for i in self.values)
        )

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))


@lru_cache(maxsize=256)
def _positions(kinds: tuple[str, ...]) -> tuple[Positions, Positions, int, int]:
    filled = [i for i, kind in enumerate(kinds) if kind]
    words = frozenset(i for i in filled if kinds[i] == "word")
    values = frozenset(i for i in filled if kinds[i] != "missing") - words
    return values, words, min(filled, default=0), max(filled, default=-1) + 1


@dataclass(frozen=True)
class Shape:
    """The columns of a run of rows.

    `numeric` and `text` are the positions that mostly hold values and words. A `complete` row has values
    at those positions, and `width` cells.
    """

    numeric: Positions
    text: Positions
    width: int
    complete: Positions

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Shape":
        """The fullest pattern of values that is common. Settings above a table have few values."""
        counts = Counter(row.values for row in reversed(rows) if row.values)
        most = max(counts.values(), default=0)
        common = [pattern for pattern, count in counts.items() if count >= min(most, 2 + most // 20)]
        complete = max(common, key=lambda pattern: (len(pattern), counts[pattern]), default=frozenset())
        typical = [row for row in rows if row.values >= complete]
        width = Counter(len(row.cells) for row in reversed(typical)).most_common(1)[0][0]
        values, words = Counter[int](), Counter[int]()
        alike = (
            row
            for row in rows
            if row.index >= typical[0].index or (row.label == "" and len(row.cells) == width)
        )
        for (own_values, own_words), count in Counter((row.values, row.words) for row in alike).items():
            values.update(dict.fromkeys(own_values, count))
            words.update(dict.fromkeys(own_words, count))
        numeric = complete | {i for i in values if i < width and values[i] >= words[i]}
        return cls(numeric, frozenset(i for i in words if i < width) - numeric, width, complete)

    @property
    def used(self) -> Positions:
        return self.numeric | self.text

    @property
    def form(self) -> tuple[Positions, int, int]:
        """What the sections of one table have in common, whatever gaps each has."""
        return self.numeric, min(self.used, default=0), self.width

    def admits(self, row: Row) -> bool:
        """Whether a row may be one of the run, whichever of its numbers are missing."""
        if row.words & self.numeric or (row.line is not None and len(row.cells) != self.width):
            return False
        return row.words <= self.text or not row.is_lone

    def admits_faulty(self, row: Row) -> bool:
        """Whether a row without values is one like `Bob,<0.1` or `over,over`, and not a title or a header."""
        if row.values or (row.line is not None and len(row.cells) != self.width):
            return False
        if row.is_lone:
            return len(self.used) == 1
        return row.lead in self.text or len({row.cells[i] for i in row.words - self.text}) == 1

"""One table of a file: where its rows begin and end, and what its columns are called."""

import re
from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property
from itertools import takewhile

from gradfit.tables.heading import Heading, HeadingFinder
from gradfit.tables.rows import Row, Shape
from gradfit.tables.table import distinct

HEADING_ROWS = 4  # that a table may repeat: group names, names, units
CONSTANT_ROWS = 5
SPARSE = 10  # a row with one value in so many, set off below a table, is a note
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|somme|totale|totaal|mean|average|avg|median|mittelwert"
    r"|moyenne|std\.? ?dev\.?|合计|总计|小计|平均值?)(?: ?\(.*\))? ?[:：]?",
    re.IGNORECASE,
)
# These could be a person or a state, so they count only beside a total or among numbers.
_STATISTIC = re.compile(r"(?:min|max|minimum|maximum|count|n|sd|std|sem|total .*)\.?:?", re.IGNORECASE)
_START = re.compile(r"start(?: time)?|[tx]_?0", re.IGNORECASE)
_STEP = re.compile(r"increment|interval|step|d[tx]|delta[ _]?[tx]", re.IGNORECASE)


class Layout:
    """A table as it lies in a file: the `above` lines, then `rows` of data with `skipped` lines among them.

    Of a long table, `rows` holds only those near its ends and near lines that are not data.
    """

    number = 0  # among the tables of its file, from 1

    def __init__(self, lines: Sequence[Row], run: Sequence[Row], wanted: Collection[str]) -> None:
        """`lines` stand above the `run`, whose first rows may yet turn out to be settings or a header."""
        self.shape = Shape.of(run)
        self.finder = HeadingFinder(self.shape, wanted)
        self.remarks: list[str] = []
        self.skipped: list[Row] = []
        self._shaped_from = len(run)
        self._plain = not run[-1].states_conditions
        complete = [i for i, row in enumerate(run) if row.values >= self.shape.complete]
        first = next((i for i in complete if not self._is_condition(run[i])), complete[0])
        self.above, self.rows = [*lines, *run[:first]], list(run[first:])
        self.head_with(self.finder.find(self.above, self.rows[0]))

    def head_with(self, heading: Heading) -> None:
        """Let the data begin below that heading, or else at the first of the rows that are alike."""
        self.heading, lines = heading, self.above + self.rows
        self._heading_words = {row.words for row in heading.rows}  # a quick way to tell data from a repeat
        start = len(self.above)
        top = max((row.index for row in heading.rows), default=-1)
        for position in reversed(range(start)):  # rows with gaps may come before the first complete one
            row = lines[position]
            if row.blank or (row.comment and row.index > top):
                continue
            if row.index <= top or not self._may_open(row):
                break
            start = position
        if not heading.rows:  # several rows of numbers just above are rows of the table, though shorter
            short = list(takewhile(self._is_short_row, reversed(lines[:start])))
            start -= len(short) if len(short) > 2 else 0
            start += self._count_constants(lines[start : start + CONSTANT_ROWS + 1])
        while start < len(lines) and lines[start].index <= top:
            start += 1
        self.above, self.rows = lines[:start], []
        self.extend(lines[start:])

    def _count_constants(self, rows: Sequence[Row]) -> int:
        """Between spaces, a few first rows of no one width, some too long, hold counts and constants."""
        widths = [*takewhile(lambda n: n != self.shape.width, (row.extent for row in rows if row.line))]
        is_preamble = len(set(widths)) > 1 and max(widths) > self.shape.width and len(widths) <= CONSTANT_ROWS
        return len(widths) if is_preamble else 0

    def _is_short_row(self, row: Row) -> bool:
        return row.has_data and not row.words and row.extent <= self.shape.width

    def _is_condition(self, row: Row) -> bool:
        return self._plain and row.states_conditions and row.lead > min(self.shape.used)

    def _may_open(self, row: Row) -> bool:
        if self._is_condition(row) or (
            row.is_setting and row.line is None and row.lead in self.shape.numeric
        ):
            return False
        if self.heading.rows:
            return bool(row.values) or self.shape.admits(row)
        return bool(row.values) and len(row.cells) == self.shape.width and self.shape.admits(row)

    def extend(self, lines: Sequence[Row]) -> None:
        for row in lines:
            is_data = row.is_content and not self.repeats_heading(row)
            (self.rows if is_data else self.skipped).append(row)
        if len(self.rows) >= 2 * self._shaped_from:  # the first rows may all have had a gap
            self.shape, self._shaped_from = Shape.of(self.rows), len(self.rows)

    def continued(self, rows: Sequence[Row]) -> "Layout | None":
        """A copy that goes on to the last of these rows, if they are all plainly its data."""
        longer = copy(self)
        longer.rows = [*self.rows, *rows]
        longer.close(())
        are_data = all(
            row.has_data and self.shape.admits(row) and not self.repeats_heading(row) for row in rows
        )
        return longer if are_data and len(longer.rows) == len(self.rows) + len(rows) else None

    def repeats_heading(self, row: Row) -> bool:
        return row.words in self._heading_words and any(
            row.cells[: row.extent] == old.cells[: old.extent] for old in self.heading.rows[-HEADING_ROWS:]
        )

    def close(self, below: Sequence[Row]) -> None:
        """Take in the last rows, whose numbers are all missing, and leave out the totals."""
        for row in below:
            follows = bool(self.rows) and row.index == self.rows[-1].index + 1
            # Alone, a last word like 12x is more likely a slip than a footer.
            slip = re.match(r"[-+<>]?\.?\d\S*$", row.label) if row.is_lone else self.shape.admits_faulty(row)
            is_note = row.words and (row.is_lone or not (follows or self.is_double_spaced))
            empty = self.shape.admits(row) and not row.values and not is_note
            if not row.is_content:
                self.skipped.append(row)
            elif empty or (slip and follows):
                self.rows.append(row)
            else:
                break
        kinds: list[str] = []
        while len(kinds) < len(self.rows) - 1 and (
            kind := self._footer_kind(len(self.rows) - 1 - len(kinds))
        ):
            kinds.append(kind)
        while kinds and kinds[-1] == "statistic" and "total" not in kinds:
            kinds.pop()
        del self.rows[len(self.rows) - len(kinds) :]
        self.skipped = [row for row in self.skipped if self.start < row.index < self.stop]

    def _footer_kind(self, position: int) -> str | None:
        row, numeric = self.rows[position], self.shape.numeric
        for i in row.words:
            if _TOTAL.fullmatch(label := row.cells[i]):
                if i in numeric or sum(other.cells[i : i + 1] == [label] for other in self.rows) == 1:
                    return "total"
                self.remarks.append(
                    f"The rows labelled {label!r} are read as data. Use where to leave them out."
                )
                return None  # a label that recurs, as in men, women and total for each year, is a category
        if _STATISTIC.fullmatch(row.label):
            return "total" if row.lead in numeric or row.label.lower().startswith("total") else "statistic"
        set_off = row.index > self.rows[position - 1].index + 1 and not self.is_double_spaced
        is_note = set_off if row.label[:1].isalpha() else re.fullmatch(r"\W+", row.label)
        is_sparse = SPARSE * len(row.values) <= len(self.shape.complete)
        return "note" if is_note and (row.lead in numeric or is_sparse) else None

    @property
    def is_double_spaced(self) -> bool:
        return 2 * len(self.skipped) >= len(self.rows)

    @property
    def start(self) -> int:
        return self.rows[0].index if self.rows else self.above[-1].index + 1

    @property
    def top(self) -> int:
        """Where its heading begins."""
        return min((row.index for row in self.heading.rows), default=self.start)

    @property
    def stop(self) -> int:
        return self.rows[-1].index + 1 if self.rows else self.start

    @property
    def size(self) -> int:
        return self.stop - self.start - len(self.skipped)

    @property
    def width(self) -> int:
        """The fields in a row, with the empty ones."""
        return len(self.heading.names) or self.shape.width

    @cached_property
    def names(self) -> dict[int, str]:
        """By position, for the fields that are columns."""
        written = [*self.heading.names] or [""] * self.width
        filled = {i for row in self.rows if not all(written) for i, cell in enumerate(row.cells) if cell}
        constants = self._constants() if self.time_base else {}
        kept = [i for i, name in enumerate(written) if (name or i in filled) and i not in constants]
        given = [written[i] or f"c{number}" for number, i in enumerate(kept, 1)]
        if not self.heading.names and len(kept) <= 2:
            given = ["x", "y"][: len(kept)]
        names = distinct(given)
        self.remarks += [
            f"More than one column is named {old!r}; a later one is {new!r}."
            for old, new in zip(given, names)
            if old != new
        ]
        return dict(zip(kept, names))

    @property
    def units(self) -> dict[str, str]:
        cells = enumerate(self.heading.units)
        return {self.names[i]: unit for i, unit in cells if i in self.names and unit.strip("-")}

    @cached_property
    def time_base(self) -> tuple[float, float] | None:
        """The first row's time and the step, where the header gives a start and an increment in their place."""
        constants = self._constants()
        starts, steps = (
            [value for i, value in constants.items() if pattern.fullmatch(self.heading.names[i])]
            for pattern in (_START, _STEP)
        )
        if not (starts and steps):
            return None
        counts = [int(row.cells[0]) for row in self.rows[:3] if row.cells[0].isdecimal()]
        is_counter = [n - counts[0] for n in counts] == [0, 1, 2]
        return starts[0] + steps[0] * (counts[0] if is_counter else 0), steps[0]

    def _constants(self) -> dict[int, float]:
        """The numbers that stand once beneath a name, beside the columns of data."""
        return {
            i: float(row.cells[i])
            for row in [*self.heading.rows[-1:], *self.rows[:1]]
            for i in row.values.difference(*(other.values for other in self.rows[1:4]))
            if i < len(self.heading.names) and re.fullmatch(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?", row.cells[i])
        }

"""Finding the names and the units of a table's columns in the rows above its data."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from gradfit.tables.rows import Row, Shape
from gradfit.tables.spelling import CURRENCY, UNIT, shape
from gradfit.tables.splitting import split_at_gaps

MARKER_ROWS = 2  # lines like "End of header" that may stand between the names and the data
SURE_RUN = 6  # so many numbers in order are no accident
_UNIT_CELL = re.compile(
    rf"[(\[].*[)\]]|(?:1/)?{UNIT}|{CURRENCY}(?:/{UNIT})?|%|(?i:volts?|seconds?|[ymdhs]{{2,4}}[-/:.].*)"
)


@dataclass(frozen=True)
class Heading:
    """The rows that head a table. One of them is the `header`, whose cells are the `names`."""

    rows: Sequence[Row] = ()
    header: Row | None = None
    names: Sequence[str] = ()
    units: Sequence[str] = ()


class HeadingFinder:
    """Reads the rows above a run of that `shape`. `wanted` holds the user's names, in lower case."""

    def __init__(self, shape: Shape, wanted: Collection[str]) -> None:
        self.shape, self.wanted = shape, wanted

    def find(self, above: Sequence[Row], first: Row) -> Heading:
        """`first` is the first complete row, which may itself be a header of numbers."""
        content = [row for row in above if row.is_content]
        rows = self._written(content) or self._commented(above)
        in_words = bool(rows) and not rows[-1].values & self.shape.complete
        for row in [first, *takewhile(lambda row: row.values, reversed(content))]:
            if self.numbers_columns(row, beyond_doubt=in_words):
                unnamed = [""] * (self.shape.width - len(row.cells))  # a grid may have labels on its right
                return Heading([row], row, self.cells(row) + unnamed)
        # A lone letter among numbers is more likely a label that matches a parameter by chance.
        if not rows and any(len(cell) > 1 and cell.casefold() in self.wanted for cell in first.cells):
            rows = [first]
        if not rows:
            return Heading()
        over_units = [
            row
            for row, below in pairwise(rows)
            if self._is_units(below)
            and row.values <= self.shape.complete
            and not (row.values and row.is_setting)
        ]
        likely = over_units[0] if over_units else rows[-1]
        header = max(rows, key=lambda row: (self.count_wanted(row), row is likely, row.index))
        return self.headed_by(header, rows, [row for row in above if row in rows[-3:] or not row.comment])

    def headed_by(self, header: Row, rows: Sequence[Row], around: Sequence[Row]) -> Heading:
        below = [row for row in around if row.index > header.index and not row.blank]
        units = next(filter(self._is_units, below[:2]), None)
        names = self.cells(header)
        for row in around:  # a cell that is merged downwards has its text in the upper row
            if abs(row.index - header.index) == 1 and row is not units and self._holds_names(row, header):
                other = row.cells + [""] * len(names)
                names = [name or (other[i] if i in self.shape.used else "") for i, name in enumerate(names)]
        if units is None:
            return Heading(rows, header, names)
        bare = [cell.strip("()[] ") for cell in self.cells(units)]
        return Heading([*rows, units], header, _by_group(names, bare), bare)

    def cells(self, row: Row) -> list[str]:
        """A row as a header would have it: without a comment mark or a lead-in such as `Columns:`."""
        width, spaced = self.shape.width, row.line is not None
        cells = row.cells
        if width > 1 and (spaced or row.extent == 1):  # names may hold spaces where wider gaps part them
            wide = split_at_gaps(row.line or cells[0])
            counts = (width, len(self.shape.used))  # rows may end in empty cells
            if len(wide) - wide[:1].count("#") - wide[:1].count("%") in counts and not row.has_data:
                cells = wide
        is_name = cells[0].casefold() in self.wanted or (
            cells[0] in "#%" and len(cells) == width and not spaced
        )
        if row.comment and not is_name:
            cells = [cells[0].lstrip("#%!/ "), *cells[1:]]
            if not cells[0] and (spaced or len(cells) > width):
                cells = cells[1:]
            if len(cells) > width:
                cells = [cell.lstrip("#") for cell in cells if cell]
        if len(cells) == width + 1 and cells[0].endswith(":") and (spaced or row.comment):
            cells = cells[1:]
        if cells and not any("=" in cell for cell in cells[1:]) and cells[0].casefold() not in self.wanted:
            cells = [re.sub(r"^[A-Za-z]{4,}= ?(?=[A-Za-z])", "", cells[0]), *cells[1:]]
        return [" ".join(unicodedata.normalize("NFC", cell).replace("\ufeff", "").split()) for cell in cells]

    def spans(self, row: Row) -> bool:
        cells = self.cells(row)
        if row.is_lone and not any(map(str.isalpha, row.text)):
            return False
        if row.line is not None:  # a title such as `Time / Length` may have as many words by chance
            return len(cells) == self.shape.width and not {"/", "="} & {*cells}
        used = self.shape.used
        filled = {i for i, cell in enumerate(cells) if cell} & used
        # The first column alone may go unnamed, as a data frame's index does.
        return 2 * len(filled) > len(used) or bool(filled and filled == used - {min(used)})

    def count_wanted(self, row: Row) -> int:
        return sum(cell.casefold() in self.wanted for cell in self.cells(row) if cell)

    def numbers_columns(self, row: Row, beyond_doubt: bool = False) -> bool:
        """Whether a row of numbers is a header: `,1,2,3` on a plate, `land,2020,2021`, or wavelengths."""
        cells = [row.cells[i] for i in sorted(row.values)]
        if len(cells) < 2 or not all(re.fullmatch(r"-?\d+(?:\.\d+)?", cell) for cell in cells):
            return False
        numbers = list(map(float, cells))
        steps = {b - a for a, b in pairwise(numbers)}
        corner = "".join(row.cells[: min(row.values)])
        has_corner = min(row.values) > min(self.shape.used)
        bare_corner = has_corner and not re.search(r"\w", corner)
        if steps != {1}:
            in_order = min(steps) > 0 or max(steps) < 0
            return bare_corner and in_order and len(cells) >= SURE_RUN and not beyond_doubt
        if len(cells) >= SURE_RUN and numbers[0] == 1 and (bare_corner or not beyond_doubt):
            return True
        counts = ((numbers[0] == 1 or bare_corner) and len(cells) > 3) or 1900 <= numbers[0] < 2100
        return not beyond_doubt and ((bare_corner and numbers[0] <= 1) or (has_corner and counts))

    def _written(self, content: list[Row]) -> list[Row]:
        """The rows of names that stand together above the data."""
        with_numbers: list[Row] = []  # time,450,500; or a setting; or a row of data with a stray word
        markers = 0
        for position in reversed(range(len(content))):
            row = content[position]
            if markers > MARKER_ROWS or (with_numbers and row.index + 1 < content[position + 1].index):
                break
            too_far = markers and (row.values or not self._fits_exactly(row))
            if too_far or not (row.words and self.spans(row)) or self.shape.admits(row):
                markers += 0 if row.values or self.shape.admits(row) else 1
            elif self._holds_numbers(row):
                with_numbers.append(row)
                if self.count_wanted(row):
                    return [row]
            elif len({below.label for below in with_numbers} - {""}) > 1 and not self.count_wanted(row):
                return []
            else:
                top = position
                while top and self._tops(content[top - 1], content[top]):
                    top -= 1
                return content[top : position + 1]
        if len({row.label for row in with_numbers} - {""}) > 1:
            return []  # a list of settings
        too_short = [
            row for row in content[-1:] if len(row.words) > 1 and not row.values and row.line is None
        ]
        return with_numbers[-1:] or too_short

    def _tops(self, row: Row, below: Row) -> bool:
        """Whether it is one more row of the heading: with a name for each column, or each pair of units."""
        names_pairs = len(row.words) > 1 and sorted(row.words) == sorted(self.shape.used)[::2]
        return row.index + 1 == below.index and (self.spans(row) or (names_pairs and self._is_units(below)))

    def _holds_numbers(self, row: Row) -> bool:
        if row.is_setting and (row.values or row.is_lone):
            return True
        return bool(row.values & self.shape.complete) and len(self.cells(row)) == len(row.cells)

    def _fits_exactly(self, row: Row) -> bool:
        """Whether its names end where the data do, or one cell later."""
        last = max((i for i, cell in enumerate(self.cells(row)) if cell), default=-1)
        return max(self.shape.complete, default=0) <= last <= self.shape.width

    def _commented(self, above: Sequence[Row]) -> list[Row]:
        rows: list[Row] = []
        markers = 0
        for row in reversed(above):
            if row.words and not (row.comment or row.values or self.shape.admits(row)):
                markers += 1
            if row.comment and markers <= MARKER_ROWS:
                cells = self.cells(row)
                if not rows and not any(cell.strip("-=_*+:~#") for cell in cells):
                    continue
                if (
                    len(cells) != self.shape.width
                    or not self.spans(row)
                    or cells[0].endswith((":", "="))
                    or shape(cells[0]) != "word"
                ):
                    break
                rows.append(row)
        return rows[::-1]

    def _holds_names(self, row: Row, header: Row) -> bool:
        is_data = row.index > header.index and self.shape.admits(row)
        return len(row.words) > 1 and not row.values and not row.comment and not is_data

    def _is_units(self, row: Row) -> bool:
        cells = [
            c for i, c in enumerate(self.cells(row)) if c.strip("-") and c != "1" and i in self.shape.used
        ]
        units = sum(bool(_UNIT_CELL.fullmatch(unicodedata.normalize("NFKC", cell))) for cell in cells)
        if len(cells) > 3 and len(set(cells[1:])) == 1:  # one word under every name
            units = len(cells)
        fits = row.line is None or self.spans(row)
        return fits and 2 * units >= len(cells) > 0 and all(shape(cell) == "word" for cell in cells)


def _by_group(names: Sequence[str], units: Sequence[str]) -> list[str]:
    """`UV,` over `ml,mAU` names a pair of columns, and not the first: they are `UV (ml)` and `UV (mAU)`."""
    grouped, first = list(names), 0
    for i, (name, unit) in enumerate(zip(names, units)):
        if name:
            first = i
        elif unit and names[first] and units[first]:
            grouped[first], grouped[i] = (f"{names[first]} ({units[k]})" for k in (first, i))
    return grouped

"""Which of a file's tables to read, and telling the user what was left out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gradfit.errors import InputError
from gradfit.tables.layout import Layout
from gradfit.tables.rows import Row
from gradfit.tables.table import bare_name
from gradfit.text import listing

SIZEABLE_ROWS = 10  # a table of fewer rows counts only beside one that is
SIZEABLE_RATIO = 3  # less than this many times as long
LISTED_TABLES = 6
TRANSPOSE = "If each row is a series, give transpose=True (--transpose)."
_CALLS_MISSING = re.compile(
    r"missing|without|\bno[ _]?(?:data|value|reading)|(?:not |un)available|fill.?value|invalid", re.IGNORECASE
)
# Nines, or a negative number that ends the sentence. The 3 in "3 readings are missing" is neither.
_SENTINEL = re.compile(r"(?<![\w.])(?:-9\.?9|9\.?9\.?9\.?9)[.09]*(?!\w)|(?<=[\s:=])-\d+(?:\.\d+)?(?=\.?$)")


@dataclass(frozen=True)
class Options:
    """What the user said of where the table is. `wanted` holds the words that they typed."""

    wanted: tuple[str, ...] = ()
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    table: str | int | None = None
    header: int | None = None
    transpose: bool = False

    @property
    def folded(self) -> set[str]:
        return {name.casefold() for name in self.wanted}


def choose(tables: Sequence[Layout], options: Options, title: str) -> list[Layout]:
    """The table asked for, else the one with the columns named, else the only sizeable one."""
    if isinstance(options.table, int):
        if options.table > len(tables):
            raise InputError(f"{title} has no table {options.table}. It holds {_listed(tables)}.")
        return [tables[options.table - 1]]
    if options.header and options.table is None:
        return [t for t in tables if t.heading.header and t.heading.header.index + 1 == options.header][:1]
    counts = [count_wanted(table, options) for table in tables]
    most = max(counts)
    named = [table for table, count in zip(tables, counts) if count == most]
    longest = max(table.size for table in named)
    sizeable = {
        tuple(table.names.values())
        for table in named
        if table.size >= min(SIZEABLE_ROWS, longest)
        or (table.size > 2 and SIZEABLE_RATIO * table.size > longest)
    }
    rivals = [table for table in named if tuple(table.names.values()) in sizeable]
    stackable = len({table.width for table in rivals}) == 1
    if len(rivals) > 1 and not (options.table == "all" and stackable):
        number = max(rivals, key=lambda table: table.size).number
        stack = ', or stack them with table="all" (--table all)' if stackable else ""
        across = f" {TRANSPOSE}" if any(map(_may_lie_across, rivals)) and not options.transpose else ""
        remedies: dict[str, dict[str, Any]] = {
            f"Table {table.number}": {"table": table.number} for table in rivals[:LISTED_TABLES]
        }
        if stackable:
            remedies["All, stacked"] = {"table": "all"}
        raise InputError(
            f"{title} holds {_listed(tables)}. Choose one with table={number} "
            f"(--table {number}){stack}.{across} gradfit show prints their first rows."
        ).offering("tables", remedies)
    return rivals


def count_wanted(table: Layout, options: Options) -> int:
    names = [row.label for row in table.rows] if options.transpose else table.heading.names
    return len({key for name in names if name for key in _keys(name)} & options.folded)


def check_readable(table: Layout, options: Options, title: str) -> None:
    """Refuse a table whose columns are not its variables."""
    if table.width != 2 and any("++(" in row.text for row in table.above[-3:]):  # as in X++(Y..Y)
        raise InputError(
            f"{title} packs several y values into each row, from row {table.start + 1} on. "
            "Export it with one x and one y in a row."
        )
    wanted = options.folded
    has_corner = table.heading.header and table.heading.header.has_data  # its first name may head a row
    if options.transpose or any(
        _keys(name) & wanted for name in [*table.names.values()][1 if has_corner else 0 :]
    ):
        return
    labels = [
        row.label for row in [*table.heading.rows, *table.rows] if row.label and _keys(row.label) & wanted
    ]
    typed = [label for label in labels if len(label) > 1 or label in "xy"]  # a and b may be parameters
    if len(set(labels)) == len(labels) > 1 and typed and len(table.names) > 3:
        raise InputError(f"In {title}, {listing(labels)} are rows, not columns. {TRANSPOSE}")


def remarks_on(
    chosen: list[Layout], tables: Sequence[Layout], rows: Sequence[Row], options: Options
) -> Iterator[str]:
    first, last = chosen[0], chosen[-1]
    header = first.heading.header
    if not options.transpose:
        yield from (remark for table in chosen for remark in table.remarks)
        if header and header.values & first.shape.numeric and not options.header:
            yield (
                f"Row {header.index + 1} is read as the header, though it holds numbers. "
                f"If it is data, give header=0 (--header 0). {TRANSPOSE}"
            )
        if options.header is None:
            yield from _doubts_on_names(first)
    top = first.top
    for row in first.above:
        if row.index > top and row not in first.heading.rows and row.is_content:
            yield f"Left out row {row.index + 1}, below the header: {row.text[:40]!r}."
    content = [row for row in rows if row.is_content]
    if len(tables) > len(chosen):
        if not isinstance(options.table, int):
            other = next(table for table in tables if table not in chosen)
            yield (
                f"Read table {listing([str(table.number) for table in chosen])} of {len(tables)}. "
                f"Use table= (--table) for another, such as the one from row {other.start + 1}."
            )
        return
    if above := [row for row in content if row.index < top and len(row.values) > max(1, len(row.words))]:
        yield f"Left out the numbers above the table, from row {above[0].index + 1} on."
    if below := [row for row in content if row.index >= last.stop and row.text.strip("`-=_*")]:
        more = f", and {len(below) - 1:,} more" if len(below) > 1 else ""
        yield f"Left out row {below[0].index + 1}, a total or footer: {below[0].text[:40]!r}{more}."


def _doubts_on_names(table: Layout) -> Iterator[str]:
    heading, columns = table.heading, len(table.shape.used)
    has_preamble = any(row.is_content and row.words and row not in heading.rows for row in table.above)
    if columns == 1 and has_preamble:
        yield "The numbers are read as one series. Lines above them that give x values or channels are not used."
    elif columns > 2 and has_preamble and not heading.names:
        yield f"No names are found above row {table.start + 1}. If a row has them, give header= (--header)."
    elif heading.header and len(heading.rows) > 1 and not heading.units and table.rows:
        names, cells = sum(map(bool, heading.names)), len(table.rows[0].cells)
        if names > cells:  # perhaps the values of a record, below their keys
            yield (
                f"Row {heading.header.index + 1} is read as the header, though it has {names} names for "
                f"{cells} cells. If it is none, give header=0 (--header 0)."
            )


def declared_missing(rows: Sequence[Row], table: Layout) -> set[float]:
    """The numbers that a line above the table calls missing."""
    lines = [row.text for row in rows if row.index < table.start and row.words]
    numbers = [n for line in lines if _CALLS_MISSING.search(line) for n in _SENTINEL.findall(line)]
    return {float(number.rstrip(".")) for number in numbers if number.rstrip(".").count(".") < 2}


def place_of(table: Layout) -> str:
    return f"rows {table.start + 1} to {table.stop}"


def _listed(tables: Sequence[Layout]) -> str:
    entries = [
        f"{t.number}: {place_of(t)} ({listing([*t.names.values()], 4)})" for t in tables[:LISTED_TABLES]
    ]
    more = "; …" if len(tables) > LISTED_TABLES else ""
    return f"{len(tables):,} table{'s' if len(tables) > 1 else ''}. {'; '.join(entries)}{more}"


def _may_lie_across(table: Layout) -> bool:
    return min(table.shape.used) in table.shape.text and len(table.shape.numeric) > 2


def _keys(name: str) -> set[str]:
    return {name.casefold(), bare_name(name).casefold()}

"""Rows of cells, from text or from a sheet, and cutting the chosen tables out of them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import takewhile

import numpy as np
import polars as pl

from gradfit import limits
from gradfit.errors import InputError
from gradfit.tables.blocks import NEAR_ROWS, Block, Cut, Misfit
from gradfit.tables.cells import CellTable
from gradfit.tables.choosing import Options, check_readable, choose, declared_missing, remarks_on
from gradfit.tables.finding import find_tables
from gradfit.tables.layout import Layout
from gradfit.tables.rows import Row
from gradfit.tables.spelling import Conventions
from gradfit.tables.table import Table, distinct

HEAD_ROWS = 1000  # are always looked at one by one

_OF_WELLS = ("well", "wells", "well row", "row", "position")  # in a corner, it names the rows and not their x


class Grid:
    """A file whose rows of cells hold any number of tables. A subclass supplies the rows."""

    decoded_bytes = 0.0
    spaced = False  # whether cells are set apart by spaces

    def __init__(self, title: str, suffix: str, conventions: Conventions, options: Options) -> None:
        self.title = self.caption = title
        self._suffix, self._conventions, self._options = suffix, conventions, options

    def sheets(self) -> Iterator["Grid"]:
        """This grid, and the others of its file."""
        yield self

    def _survey(self) -> list[Row]:
        """The rows in order, except those that surely just go on with a table."""
        raise NotImplementedError

    def _blocks(self, start: int, stop: int, width: int) -> Iterator[Block]:
        """Blocks of that width that hold at least the rows from `start` to `stop`."""
        raise NotImplementedError

    def _rows_of(self, block: Block, table: Layout | None, start: int) -> Iterator[Row]:
        indices = block.unsure(table)
        if self._options.header:
            near = np.arange(-NEAR_ROWS, NEAR_ROWS) + self._options.header
            indices = np.union1d(
                indices, near[(near >= block.first) & (near < block.first + len(block.cells))]
            )
        return block.rows(indices[indices >= start], self._conventions.missing_words)

    @cached_property
    def _rows(self) -> list[Row]:
        return self._survey()

    @cached_property
    def tables(self) -> list[Layout]:
        tables = find_tables(self._rows, self._options.folded, self._options.header)
        if not tables:
            raise InputError(
                f"{self.title} holds no table. Give a file with a column of numbers for x and for y."
            )
        return tables

    @cached_property
    def _chosen(self) -> list[Layout]:
        return self._accepted(choose(self.tables, self._options, self.title), self.tables, self._rows)

    def _accepted(self, chosen: list[Layout], tables: list[Layout], rows: list[Row]) -> list[Layout]:
        for table in chosen:
            check_readable(table, self._options, self.title)
        for remark in remarks_on(chosen, tables, rows, self._options):
            self._conventions.remark(remark)
        self._conventions.declared |= declared_missing(rows, chosen[0])
        return chosen

    def whole(self) -> Table:
        return next(self.pieces(()))

    def first_rows(self) -> Table:
        return next(filter(len, self.pieces(())), None) or self.whole()

    def pieces(self, names: Collection[str]) -> Iterator[Table]:
        return self._pieces_from(0)

    def _pieces_from(self, first: int) -> Iterator[Table]:
        chosen, across = self._chosen, self._options.transpose
        longest = max(table.size for table in chosen)
        if across and (self._conventions.in_pieces or longest > limits.TRANSPOSED):
            raise InputError(
                f"{self.title} is too large to transpose: the limit is {limits.TRANSPOSED:,} rows, held in "
                "memory. Leave out transpose= (--transpose)."
            )
        start = _top(chosen[0]) if across else chosen[0].start
        for block in self._blocks(start, chosen[-1].stop, chosen[0].width):
            if block.first >= first:
                yield self._piece(block, chosen)

    def _piece(self, block: Block, chosen: list[Layout]) -> Table:
        try:
            return self._table([self._cut(block, table) for table in chosen])
        except Misfit as misfit:
            raise self._misfit(chosen[0].width, *misfit.args) from None

    def _cut(self, block: Block, table: Layout) -> Cut:
        number = table.number
        if self._options.transpose:
            block = block.transposed(block.positions(table, _top(table)))
            rows, table = self._turned_table(block)
            labels = list(takewhile(lambda row: 0 in row.words or not row.values, rows))
            if 0 < len(labels) < len(rows) and not table.heading.units:
                names, wanted = _series_names(labels, self._options.folded), self._options.folded
                lost = {name.casefold() for name in table.heading.names} - {name.casefold() for name in names}
                if lost and lost.isdisjoint(wanted) and len(set(names)) > len(names) / 2:
                    block = block.headed_by(names, len(labels))
                    rows, table = self._turned_table(block)
            if left_out := [
                row for row in rows if row.has_data and not _top(table) <= row.index < table.stop
            ]:
                self._conventions.remark(f"Left out column {left_out[0].index + 1}, beside the table.")
        return Cut(block, table, block.positions(table, table.start), number)

    def _turned_table(self, block: Block) -> tuple[list[Row], Layout]:
        rows = list(block.rows(block.unsure(None), self._conventions.missing_words))
        return rows, max(find_tables(rows, self._options.folded), key=lambda found: found.size)

    def _table(self, cuts: list[Cut]) -> CellTable:
        def stacked(frame_of: Callable[[Block], pl.DataFrame | None]) -> pl.DataFrame:
            return pl.concat([cut.named(frame_of(cut.block)) for cut in cuts], how="diagonal", rechunk=False)

        def place(index: int) -> str:
            for cut in cuts:
                if index < len(cut.kept):
                    noun = "column" if self._options.transpose else "row"
                    return f"{noun} {cut.block.first + cut.kept[index] + 1}{self._suffix}"
                index -= len(cut.kept)
            raise IndexError(index)

        frame, first = stacked(lambda block: block.cells), cuts[0]
        added = []
        if self._options.table == "all":
            added.append(pl.Series("table", np.repeat([c.number for c in cuts], [len(c.kept) for c in cuts])))
        if all(cut.table.time_base for cut in cuts):
            added.append(pl.Series("time", np.concatenate([cut.times() for cut in cuts])))
            self._conventions.remark(
                "The column of times is made from the start and the increment in the header."
            )
        names = distinct([*frame.columns, *(column.name for column in added)])[frame.width :]
        frame = pl.DataFrame([*map(pl.Series.alias, added, names), *frame]) if added else frame
        stored = None if first.block.stored is None else stacked(lambda block: block.stored)
        written = (
            (lambda: stacked(lambda block: block.as_text and block.as_text()))
            if first.block.as_text
            else None
        )
        table = CellTable(frame, place, self._conventions, stored, written)
        if len(cuts) == 1 and not self._conventions.in_pieces and _ends_in_sums(table, first.table):
            self._conventions.remark(
                f"Left out {place(len(table) - 1)}, which holds the sums of its columns."
            )
            first.kept = first.kept[:-1]
            table = CellTable(
                frame[:-1], place, self._conventions, None if stored is None else stored[:-1], written
            )
        table.units = first.table.units
        return table

    def _misfit(self, width: int, index: int, cells: list[str]) -> InputError:
        remedy = (
            "Write NA for a missing value, part values that touch with a space, and quote text with spaces."
            if self.spaced
            else "Put a cell that holds the separator in quotation marks, or set separator= (--separator)."
        )
        return InputError(
            f"The table has {width} columns, but row {index + 1}{self._suffix} has {len(cells)}: "
            f"{' '.join(cells)[:60]!r}. {remedy} header= (--header) gives the row of names, or 0 for none."
        )


def _top(table: Layout) -> int:
    return min((row.index for row in table.heading.rows if not row.comment), default=table.start)


def _ends_in_sums(table: Table, layout: Layout) -> bool:
    """Whether the last row has no label where the others do, and holds the sums of its columns."""
    tail = [row.cells + [""] * layout.width for row in layout.rows[-NEAR_ROWS:]]
    if len(tail) < 4 or not any(not last and all(above) for *above, last in zip(*tail)):
        return False
    sums = []
    for position, name in layout.names.items():
        if tail[-1][position]:
            sums.append(False)
            with suppress(InputError):
                values = table.numbers(name)
                if values.dtype.kind == "f" and np.isfinite(values[-1]) and values[-1] != 0:
                    sums[-1] = abs(np.nansum(values[:-1]) / values[-1] - 1) < 1e-9
    return bool(sums) and all(sums)


def _series_names(labels: list[Row], wanted: Collection[str]) -> list[str]:
    """Of rows that begin with labels: as many of those as tell them apart, as in A1 for row A and column 1."""
    first, *names = labels[0].cells
    for row in labels[1:]:
        if len(set(names)) < len(names) or not all(names):
            gaps = [
                "" if cell.isdecimal() and name.isalpha() else " " for name, cell in zip(names, row.cells[1:])
            ]
            names = ["".join(parts).strip() for parts in zip(names, gaps, row.cells[1:])]
    last = labels[-1]
    if not first or (len(labels) > 1 and last.is_lone and last.lead == 0):
        first = last.cells[0]
    elif first.casefold() in _OF_WELLS and first.casefold() not in wanted:
        first = "x"
    return [first, *names]

"""`gradfit show`: the tables that a file holds."""

from collections.abc import Iterable, Iterator, Sequence

from gradfit.cli import commands
from gradfit.cli.files import read_table
from gradfit.cli.terminal import complain, say
from gradfit.tables.choosing import Options, place_of
from gradfit.tables.grid import Grid
from gradfit.tables.reading import missing_values, opened
from gradfit.tables.spelling import Conventions
from gradfit.text import aligned

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 3, 8, 40


def run_show(command: commands.Show) -> bool:
    as_chosen = command.table is not None or command.transpose
    blocks = [] if as_chosen else list(_outlines(command))
    say(*(blocks or [_as_read(command)]))
    return True


def _outlines(command: commands.Show) -> Iterator[str]:
    """Every table of every file and sheet. Parquet has none to find."""
    conventions = Conventions(command.decimal, command.day_first, *missing_values(command.missing))
    options = Options((), command.sheet, command.encoding, command.separator, header=command.header)
    with opened(command.file, conventions, options) as (files, _):
        grids = [sheet for file in files if isinstance(file, Grid) for sheet in file.sheets()]
        for grid in grids:
            for table in grid.tables:
                header = table.heading.header
                title = f"{grid.caption}, table {table.number}: {place_of(table)}"
                title += f", header in row {header.index + 1}" if header else ", no header"
                rows = [row.cells + [""] * table.width for row in table.rows[:SHOWN_ROWS]]
                yield _preview(
                    title, [*table.names.values()], ([row[i] for i in table.names] for row in rows)
                )


def _as_read(command: commands.Show) -> str:
    table = read_table(command, command.file, ())
    piece = next(table.pieces(table.names))
    columns = [piece.labels(name)[:SHOWN_ROWS].tolist() for name in table.names[:SHOWN_COLUMNS]]
    for remark in table.remarks:
        complain(f"note: {remark}")
    rows = (["" if cell is None or cell != cell else str(cell) for cell in row] for row in zip(*columns))
    return _preview(f"{command.file}: {len(table):,} rows", table.names, rows)


def _preview(title: str, names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    # Control characters in a file must not reach the terminal.
    shown = [
        [
            "".join(c if c.isprintable() else " " for c in cell[:SHOWN_CHARACTERS])
            for cell in row[:SHOWN_COLUMNS]
        ]
        for row in (names, *rows)
    ]
    more = (
        f"\nand {len(names) - SHOWN_COLUMNS:,} more columns, up to {names[-1]!r}"
        if len(names) > SHOWN_COLUMNS
        else ""
    )
    return f"{title}\n{aligned(shown)}{more}"

"""Which tables a file holds."""

from typing import Any, NamedTuple

from gradfit.files import PathLike
from gradfit.tables.choosing import Options, place_of
from gradfit.tables.grid import Grid
from gradfit.tables.reading import opened
from gradfit.tables.spelling import Conventions
from gradfit.tables.workbook import Workbook


class Outline(NamedTuple):
    """One table of a file: the `options` with which `read` opens it, its rows in words, and its columns."""

    options: dict[str, Any]
    place: str
    names: tuple[str, ...]


def tables_in(path: PathLike, *, encoding: str | None = None, separator: str | None = None) -> list[Outline]:
    """Every table of a text file, or of every sheet of a workbook. Parquet has none to find."""
    found = []
    with opened(path, Conventions(), Options(encoding=encoding, separator=separator)) as (files, _):
        for grid in files[0].sheets() if isinstance(files[0], Grid) else ():
            sheet = {"sheet": grid.sheet} if isinstance(grid, Workbook) else {}
            for table in grid.tables:
                options = sheet | {"table": table.number}
                found.append(Outline(options, place_of(table), tuple(table.names.values())))
    return found

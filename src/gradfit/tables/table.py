"""What every source of rows looks like to the rest of gradfit."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.tables.arrays import as_numbers
from gradfit.tables.limits import Limits
from gradfit.tables.zones import zone_of
from gradfit.text import listing

__all__ = ["Table", "as_numbers"]

LARGE_BYTES = 250_000_000  # of decoded data; above this, a table is read in pieces
PIECE_ROWS = 1_000_000
PIECE_CELLS = 4_000_000
UNIT_IN_NAME = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\]|（[^（）]*）)\s*$")


def is_large(decoded_bytes: float) -> bool:
    return decoded_bytes > LARGE_BYTES


def rows_per_piece(columns: int) -> int:
    return max(1, min(PIECE_ROWS, PIECE_CELLS // max(1, columns)))


class Table:
    """Named columns. Each is converted when asked for, so a bad column that is not used does no harm."""

    names: tuple[str, ...]
    units: dict[str, str]
    paths: tuple[Path, ...] = ()
    large: bool = False  # too large to hold: only `pieces` gives rows
    remarks: Sequence[str] = ()  # what reading left out or assumed; it grows as columns are read

    def is_numeric(self, name: str) -> bool:
        """Whether the column is mostly numbers, dates, times or durations."""
        raise NotImplementedError

    def numbers(self, name: str) -> np.ndarray:
        """The column as float64 with NaN, or as datetime64 or timedelta64 with NaT, where it is missing."""
        raise NotImplementedError

    def numbers_among(self, name: str, keep: np.ndarray) -> np.ndarray:
        """As `numbers`, whatever the rows that are not kept may hold."""
        return self.numbers(name)

    def limits(self, name: str, keep: Any = True) -> Limits | None:
        """As `numbers_among`, for a column of which some cells are limits; None if no kept one is."""
        return None

    def given(self, name: str) -> Any:
        """The caller's own object for the column, which may carry a unit; or None."""

    def zone(self, name: str) -> str:
        """The time zone that a column of dates came in, if any. `numbers` gives them in UTC."""
        return zone_of(self.given(name))

    def labels(self, name: str) -> np.ndarray:
        """The column as it stands: integers, floats, dates, or objects that are text or None."""
        raise NotImplementedError

    def spellings(self, name: str) -> Any:
        """A file's cells as they are written, as a Polars series; None for values that have no spelling."""
        return None

    def place(self, index: int) -> str:
        """Where the row at `index` is, as the user sees it."""
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def pieces(self, names: Iterable[str]) -> Iterator["Table"]:
        """The rows in order, as tables in memory that hold at least those columns."""
        yield self

    def only(self, names: Collection[str], labels: Collection[str], place: Callable[[int], str]) -> "Table":
        """A piece that lets go of all but those columns, and of how any but the `labels` are spelled."""
        return self

    def numeric_names(self) -> list[str]:
        return [name for name in self.names if self.is_numeric(name)]

    def keys(self) -> tuple[str, ...]:
        return self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> np.ndarray:
        return self.numbers(name) if self.is_numeric(name) else self.labels(name)

    def __repr__(self) -> str:
        rows = "read in pieces" if self.large else f"{len(self):,} rows"
        return f"<Table, {rows}: {listing(self.names)}>"

    def no_column(self, name: str) -> InputError:
        return InputError(f"There is no column {name!r}. Use one of: {listing(self.names)}.")

    def too_large(self, name: str) -> InputError:
        return InputError(
            f"The table is too large to hold column {name!r} whole. Pass the table itself as data=, "
            f"or loop over table.pieces([{name!r}])."
        )


class LargeTable(Table):
    """Too large to hold. `first_rows` tells what kind each column is."""

    large = True
    first_rows: Table

    def is_numeric(self, name: str) -> bool:
        return self.first_rows.is_numeric(name)

    def zone(self, name: str) -> str:
        return self.first_rows.zone(name)

    def numbers(self, name: str) -> np.ndarray:
        raise self.too_large(name)

    labels = numbers

    def _known(self, names: Iterable[str]) -> list[str]:
        """The names without repeats, each checked to be a column."""
        columns = list(dict.fromkeys(names))
        for name in columns:
            if name not in self.names:
                raise self.no_column(name)
        return columns


def bare_name(name: str) -> str:
    """A column's name without its unit and punctuation, as it may be typed in a formula."""
    stem = UNIT_IN_NAME.sub("", name) or name
    bare = re.sub(r"\W+", "_", stem).strip("_")
    # A name in the wrong encoding is a jumble of signs, with a letter among them by chance.
    return name if len(bare) == 1 and bare.isascii() and not stem.isascii() else bare


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Number the repeats: y, y_2, y_3."""
    written = set(names)
    given: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in given or (candidate != name and candidate in written):
            repeats[name] += 1
            candidate = f"{name}_{repeats[name] + 1}"
        given[candidate] = None
    return tuple(given)

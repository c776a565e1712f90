"""Tables made of parts: several files held together, or files too large to hold."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import numpy as np
import polars as pl

from gradfit.errors import InputError
from gradfit.tables.arrays import is_inexact
from gradfit.tables.dates import running_on
from gradfit.tables.limits import Limits
from gradfit.tables.spelling import Ambiguous, Conventions
from gradfit.tables.table import LargeTable, Table


class File(Protocol):
    """An opened file of any format."""

    decoded_bytes: float

    def whole(self) -> Table: ...

    def first_rows(self) -> Table: ...

    def pieces(self, names: Collection[str]) -> Iterator[Table]: ...


class JoinedTable(Table):
    """Tables with the same columns, one below another."""

    def __init__(self, parts: Sequence[Table], conventions: Conventions | None = None) -> None:
        self.names, self.units, self._conventions = parts[0].names, parts[0].units, conventions
        self._parts = [part for part in parts if len(part)] or parts[:1]

    def is_numeric(self, name: str) -> bool:
        return any(part.is_numeric(name) for part in self._parts)

    def numbers(self, name: str) -> np.ndarray:
        for part in self._parts:  # a later file may settle what an earlier one leaves open
            with suppress(Ambiguous):
                part.numbers(name)
        values = _joined(name, [part.numbers(name) for part in self._parts])
        return running_on(values, name, self._conventions) if self._conventions else values

    def numbers_among(self, name: str, keep: np.ndarray) -> np.ndarray:
        keeps = np.split(keep, np.cumsum([len(part) for part in self._parts]))
        return _joined(name, [part.numbers_among(name, own) for part, own in zip(self._parts, keeps)])

    def limits(self, name: str, keep: Any = True) -> Limits | None:
        keeps = np.split(np.broadcast_to(keep, len(self)).copy(), np.cumsum(list(map(len, self._parts))))
        found = [part.limits(name, own) for part, own in zip(self._parts, keeps)]
        if not any(found):
            return None
        values, sides = zip(
            *[
                limits or (part.numbers_among(name, own), np.zeros(len(part)))
                for limits, part, own in zip(found, self._parts, keeps)
            ]
        )
        return _joined(name, list(values)), np.concatenate(sides)

    def zone(self, name: str) -> str:
        return self._parts[0].zone(name)

    def labels(self, name: str) -> np.ndarray:
        with suppress(InputError):
            self.numbers(name)  # settles the same questions
        return _joined_labels(self._parts, name)

    def spellings(self, name: str) -> pl.Series | None:
        parts = [part.spellings(name) for part in self._parts]
        return None if any(part is None for part in parts) else pl.concat(parts)

    def place(self, index: int) -> str:
        return _place_among(self._parts, index)

    def __len__(self) -> int:
        return sum(map(len, self._parts))


class StreamedTable(LargeTable):
    """Files that are read again, piece by piece, for each pass over their rows."""

    def __init__(self, files: Sequence[File], first_rows: Table, rows: int | None) -> None:
        self._files, self._rows = files, rows
        self.first_rows, self.names, self.units = first_rows, first_rows.names, first_rows.units

    def place(self, index: int) -> str:
        return _place_among(self.pieces([]), index)

    def pieces(self, names: Iterable[str]) -> Iterator[Table]:
        columns = self._known(names)
        rows = 0
        try:
            for file in self._files:
                for piece in filter(len, file.pieces(columns)):
                    rows += len(piece)
                    yield piece
        except OSError as error:
            raise InputError(f"Cannot read on: {error}. Leave the files in place during the fit.") from error
        self._rows = rows

    def __len__(self) -> int:
        return sum(map(len, self.pieces([]))) if self._rows is None else self._rows

    def __bool__(self) -> bool:
        return True  # without a pass to count the rows


def gathered(table: Table, names: Collection[str], labels: Collection[str]) -> Table:
    """Those columns of a large table, in memory. The `labels` among them keep their spelling."""
    parts: list[Table] = []
    start = 0
    for piece in table.pieces(names):
        parts.append(piece.only(names, labels, partial(_place_after, table, start)))
        start += len(piece)
    return JoinedTable(parts)


def _place_after(table: Table, start: int, index: int) -> str:
    return table.place(start + index)


def _joined_labels(parts: Iterable[Table], name: str) -> np.ndarray:
    """The labels of all parts. They are text if any part's are, or if parts spell one number differently."""
    columns, texts = zip(*((part.labels(name), part.spellings(name)) for part in parts))
    if all(column.dtype != object for column in columns):
        values = _joined(name, list(columns))
        if values.dtype.kind in "Mm":
            return values
        if all(text is not None for text in texts):
            is_faithful = (
                len(np.unique(values[values == values]))
                == pl.concat(texts).filter(values == values).n_unique()
            )
        else:
            is_faithful = values.dtype.kind != "f" or not any(
                c.dtype.kind in "iu" and is_inexact(c) for c in columns
            )
        if is_faithful:
            return values
    return np.concatenate(
        [_as_text(c) if text is None else text.to_numpy() for c, text in zip(columns, texts)]
    )


def _joined(name: str, columns: list[np.ndarray]) -> np.ndarray:
    timed = next((column.dtype for column in columns if column.dtype.kind in "Mm"), None)
    for index, column in enumerate(columns):
        if timed is not None and column.dtype.kind != timed.kind:
            if not np.isnan(column).all():
                raise InputError(
                    f"Column {name!r} changes its kind in file {index + 1}. "
                    "Write it as numbers, dates or times alike in every file."
                )
            columns[index] = np.full(len(column), "NaT", timed)
    return np.concatenate(columns)


def _place_among(parts: Iterable[Table], index: int) -> str:
    for part in parts:
        if index < len(part):
            return part.place(index)
        index -= len(part)
    raise IndexError(index)


def _as_text(column: np.ndarray) -> np.ndarray:
    if column.dtype == object:
        return column
    return np.array([None if cell != cell else str(cell).removesuffix(".0") for cell in column], dtype=object)

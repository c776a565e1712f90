"""Tables made of parts: several files held together, or files too large to hold."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

import numpy as np

from gradfit.errors import InputError
from gradfit.tables.spelling import Ambiguous
from gradfit.tables.table import LargeTable, Table


class File(Protocol):
    """An opened file of any format."""

    names: tuple[str, ...]
    decoded_bytes: float

    def whole(self) -> Table: ...

    def first_rows(self) -> Table: ...

    def pieces(self, names: Collection[str]) -> Iterator[Table]: ...


class JoinedTable(Table):
    """Tables with the same columns, one below another."""

    def __init__(self, parts: Sequence[Table]) -> None:
        self.names, self.units = parts[0].names, parts[0].units
        self._parts = [part for part in parts if len(part)] or parts[:1]

    def is_numeric(self, name: str) -> bool:
        return any(part.is_numeric(name) for part in self._parts)

    def numbers(self, name: str) -> np.ndarray:
        for part in self._parts:  # a later file may settle what an earlier one leaves open
            with suppress(Ambiguous):
                part.numbers(name)
        return self._joined(name, [part.numbers(name) for part in self._parts])

    def numbers_among(self, name: str, keep: np.ndarray) -> np.ndarray:
        keeps = np.split(keep, np.cumsum([len(part) for part in self._parts]))
        return self._joined(name, [part.numbers_among(name, own) for part, own in zip(self._parts, keeps)])

    def labels(self, name: str) -> np.ndarray:
        with suppress(InputError):
            self.numbers(name)  # settles the same questions
        columns = [part.labels(name) for part in self._parts]
        if any(column.dtype == object for column in columns):
            columns = [_as_text(column) for column in columns]
        return self._joined(name, columns)

    def place(self, index: int) -> str:
        return _place_among(self._parts, index)

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def _joined(self, name: str, columns: list[np.ndarray]) -> np.ndarray:
        timed = next((column.dtype for column in columns if column.dtype.kind in "Mm"), None)
        for index, column in enumerate(columns):
            if timed is not None and column.dtype.kind != timed.kind:
                if not np.isnan(column).all():
                    raise InputError(
                        f"Column {name!r} changes its kind at {self._parts[index].place(0)}. "
                        "Write it as numbers, dates or times alike in every file."
                    )
                columns[index] = np.full(len(column), "NaT", timed)
        return np.concatenate(columns)


class StreamedTable(LargeTable):
    """Files that are read again, piece by piece, for each pass over their rows."""

    def __init__(self, files: Sequence[File], rows: int | None) -> None:
        self._files, self._rows = files, rows
        self.first_rows = files[0].first_rows()
        self.names, self.units = files[0].names, self.first_rows.units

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

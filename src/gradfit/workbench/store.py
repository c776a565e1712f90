"""The files of a session, in a private folder, and the tables that were read from them.

A file is named by the digest of its content, so nothing that a browser sends becomes part of a path.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradfit
from gradfit.errors import InputError
from gradfit.files import replacing
from gradfit.workbench.work import File, Reading

MOST_MEGABYTES = 200
MOST_BYTES = MOST_MEGABYTES * 10**6
_PROBED_COLUMNS = 50


def too_large(name: str) -> InputError:
    return InputError(
        f"{name} is larger than the workbench's limit of {MOST_MEGABYTES} MB. Fit it with gradfit fit."
    ).offering("too_large", {})


def bare_name(given: str) -> str:
    """The last part of a name from outside, without what could steer a terminal or a header."""
    last = "".join(filter(str.isprintable, re.split(r"[/\\]", given)[-1])).strip(" .")
    return last[-200:] or "data.csv"


@dataclass(frozen=True, eq=False)
class Opened:
    """A table as it was read, or the `question` that must be answered first. `outlines` are all in its file."""

    reading: Reading
    table: Any = None
    outlines: list[Any] = field(default_factory=list)
    question: InputError | None = None
    names: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    size: int = 0


class Store:
    """`open(file, reading)` remembers the last few tables."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.open = lru_cache(maxsize=12)(self._open)

    def add(self, content: bytes | bytearray, name: str) -> File:
        if len(content) > MOST_BYTES:
            raise too_large(name)
        file = File(digest=hashlib.sha256(content).hexdigest(), name=name)
        with replacing(self.path(file)) as scratch:
            scratch.write_bytes(content)
        return file

    def path(self, file: File) -> Path:
        return self.folder / file.digest

    @contextmanager
    def by_name(self, file: File) -> Iterator[None]:
        """Messages speak of the file as the user knows it."""
        try:
            yield
        except InputError as error:
            error.args = (str(error).replace(str(self.path(file)), file.name),)
            raise

    def _open(self, file: File, reading: Reading) -> Opened:
        path, outlines = self.path(file), []
        try:
            with self.by_name(file):
                outlines = gradfit.tables_in(path, encoding=reading.encoding, separator=reading.separator)
                table = gradfit.read(path, **reading.options)
            if table.large:
                raise InputError(f"{file.name} is too large to hold in memory. Fit it with gradfit fit.")
        except InputError as error:
            return Opened(reading, outlines=outlines, question=error)
        numeric = tuple(table.numeric_names())
        question = _ambiguity(table, numeric)
        return Opened(
            _pinned(reading, table, outlines), table, outlines, question, table.names, numeric, len(table)
        )


def _pinned(reading: Reading, table: Any, outlines: list[Any]) -> Reading:
    """Names the table that was read, since the command would choose by the words of the model."""
    alike = [outline for outline in outlines if outline.names == table.names]
    is_open = len(outlines) > 1 and reading.table is None and reading.header is None
    return reading.but(**alike[0].options) if is_open and len(alike) == 1 else reading


def _ambiguity(table: Any, numeric: tuple[str, ...]) -> InputError | None:
    """Any other fault in a column matters only if a fit uses it."""
    for name in numeric[:_PROBED_COLUMNS]:
        try:
            table[name]
        except InputError as error:
            if error.code == "ambiguous":
                return error
    return None

"""Opening a file, a glob or standard input as a table."""

import glob
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.tables.combined import File, JoinedTable, StreamedTable
from gradfit.tables.delimited import TextFile
from gradfit.tables.parquet import ParquetFile
from gradfit.tables.spelling import Conventions
from gradfit.tables.table import Table, is_large, listing

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ARCHIVE_SIGNATURES = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")


def read(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    wanted: Iterable[str] = (),
) -> Table:
    """Read a text file, a workbook or a Parquet file; a glob of them; or "-" for standard input.

    The options settle what a file leaves ambiguous. `sheet` is a name or a number from 1. `wanted` holds
    names that the user typed, which help to find the header, its encoding and its sheet.
    """
    separator = SEPARATOR_NAMES.get(separator or "", separator)
    _check_options(path, encoding, separator, decimal)
    conventions = Conventions(decimal, day_first)
    typed = tuple(wanted)
    paths = [] if path == "-" else _find(os.fspath(path))

    def open_file(source: Path | bytes, title: str) -> File:
        suffix = f" of {title}" if len(paths) > 1 else ""
        if isinstance(source, Path) and not source.is_file():
            source = source.read_bytes()  # a pipe can be read only once
        signature = _signature(source)
        if signature.startswith(WORKBOOK_SIGNATURES):
            from gradfit.tables.workbook import Workbook

            return Workbook(source, title, suffix, conventions, typed, sheet)
        if sheet is not None:
            raise InputError(f"{title} is not a workbook, so it has no sheets. Leave out sheet= (--sheet).")
        if signature.startswith(ARCHIVE_SIGNATURES):
            raise InputError(f"{title} is compressed. Unpack it first.")
        if signature.startswith((b"PAR1\x15", b"PAR1\0")):
            return ParquetFile(source, title, suffix, conventions)
        return TextFile(source, title, suffix, conventions, typed, encoding, separator)

    try:
        files = [open_file(p, str(p)) for p in paths] or [open_file(_standard_input(), "Standard input")]
        table = _combine(files, paths)
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror or error}. Check its permissions."
        ) from error
    table.paths, table.remarks = tuple(paths), conventions.remarks
    return table


def _check_options(path: object, encoding: str | None, separator: str | None, decimal: str | None) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Cannot read an object of type {type(path).__name__}. Give a file name.")
    if decimal not in (None, ".", ","):
        raise InputError(f'The decimal mark cannot be {decimal!r}. Give "." or ",".')
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise InputError(f'The separator cannot be {separator!r}. Give one character, "tab" or "space".')
    try:
        "x".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"The encoding {encoding!r} is unknown. Give one like utf-8, cp1252 or gbk."
        ) from None


def _find(name: str) -> list[Path]:
    if re.match(r"[A-Za-z][\w+]+://", name):
        raise InputError(f"{name} is an address, and only local files are read. Download it first.")
    expanded = os.path.expanduser(name)
    if os.path.isdir(expanded):
        raise InputError(f"{name} is a folder. Give a file, or a pattern like {os.path.join(name, '*.csv')}.")
    if os.path.exists(expanded):
        return [Path(expanded)]
    is_pattern = re.search(r"[*?\[]", name) and "\0" not in name
    matches = glob.glob(expanded, recursive=True) if is_pattern else []
    if paths := [Path(match) for match in sorted(matches, key=_natural_order) if os.path.isfile(match)]:
        return paths
    raise InputError(
        f"No file {'matches' if is_pattern else 'is named'} {name!r}. Check the name and folder."
    )


def _natural_order(name: str) -> list[str]:
    """Put run2 before run10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or give a file name.")
    return sys.stdin.buffer.read() if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode()


def _signature(source: Path | bytes) -> bytes:
    if isinstance(source, bytes):
        return source[:8]
    with source.open("rb") as file:
        return file.read(8)


def _combine(files: list[File], paths: list[Path]) -> Table:
    for file, path in zip(files, paths):
        if set(file.names) != set(files[0].names):
            raise InputError(
                f"{path} has columns {listing(file.names)}, but {paths[0]} has {listing(files[0].names)}. "
                "Match only files with the same columns."
            )
    if is_large(sum(file.decoded_bytes for file in files)):
        counts = [file.rows for file in files if isinstance(file, ParquetFile)]
        return StreamedTable(files, sum(counts) if len(counts) == len(files) else None)
    return files[0].whole() if len(files) == 1 else JoinedTable([file.whole() for file in files])

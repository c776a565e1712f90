"""Opening a file, a glob or standard input as a table."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from gradfit import limits
from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.tables.choosing import Options
from gradfit.tables.combined import File, JoinedTable, StreamedTable
from gradfit.tables.delimited import TextFile
from gradfit.tables.parquet import ParquetFile
from gradfit.tables.spelling import Conventions
from gradfit.tables.table import Table, is_large
from gradfit.text import listing

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh9": bz2.open,
}
ZSTANDARD_SIGNATURE = b"\x28\xb5\x2f\xfd"


def read(
    path: PathLike,
    *,
    table: int | str | None = None,
    header: int | None = None,
    transpose: bool = False,
    missing: float | str | Iterable[float | str] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    wanted: Iterable[str] = (),
) -> Table:
    """Read a text file, a workbook or a Parquet file; a glob of them; or "-" for standard input.

    `table` is a table's number from 1, or "all" to stack them. `header` is the number of the row of names,
    or 0 if there is none. `transpose` reads each row as a column. `missing` is a value, or several, that
    means missing. `sheet` is a name or a number from 1. The rest settle what a file leaves ambiguous.
    `wanted` holds names that the user typed, which help to find the table, its header and its encoding.
    """
    conventions = Conventions(decimal, day_first, *missing_values(missing))
    options = Options(tuple(wanted), sheet, encoding, separator, table, header, bool(transpose))
    with opened(path, conventions, options) as (files, paths):
        found = _combine(files, paths, conventions)
    found.paths, found.remarks = tuple(paths), conventions.remarks
    return found


@contextmanager
def opened(
    path: PathLike, conventions: Conventions, options: Options
) -> Iterator[tuple[list[File], list[Path]]]:
    """The files that `path` stands for, and their paths."""
    table = options.table
    options = replace(
        options,
        separator=SEPARATOR_NAMES.get(options.separator or "", options.separator),
        table=table
        if table == "all"
        else _whole_number(table, 1, 'table= (--table) takes "all" or a number'),
        header=_whole_number(options.header, 0, "header= (--header) takes a row's number"),
    )
    _check_options(path, options.encoding, options.separator, conventions.decimal)
    paths = [] if path == "-" else _find(os.fspath(path))
    try:
        sources: list[tuple[Path | bytes, str]] = [(p, str(p)) for p in paths]
        files = [
            _open(source, title, f" of {title}" if len(paths) > 1 else "", conventions, options)
            for source, title in sources or [(_standard_input(), "Standard input")]
        ]
        conventions.in_pieces = is_large(sum(file.decoded_bytes for file in files))
        yield files, paths
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror or error}. Check its permissions."
        ) from error


def _open(source: Path | bytes, title: str, suffix: str, conventions: Conventions, options: Options) -> File:
    if isinstance(source, Path) and not source.is_file():
        source = source.read_bytes()  # a pipe can be read only once
    source = _unpacked(source, title)
    signature = _signature(source)
    if signature.startswith(WORKBOOK_SIGNATURES):
        from gradfit.tables.workbook import Workbook

        return Workbook(source, title, suffix, conventions, options)
    if options.sheet is not None:
        raise InputError(f"{title} is not a workbook, so it has no sheets. Leave out sheet= (--sheet).")
    if signature.startswith((*UNPACKERS, ZSTANDARD_SIGNATURE)):
        raise InputError(f"{title} is compressed twice, or not with gzip, bzip2 or xz. Unpack it first.")
    if not signature.startswith((b"PAR1\x15", b"PAR1\0")):
        return TextFile(source, title, suffix, conventions, options)
    if options.table not in (None, 1) or options.header is not None or options.transpose:
        raise InputError(
            f"{title} is Parquet, which holds one named table. Leave out table, header and transpose."
        )
    return ParquetFile(source, title, suffix, conventions)


def _unpacked(source: Path | bytes, title: str) -> Path | bytes:
    signature = _signature(source)
    unpack = next((opener for start, opener in UNPACKERS.items() if signature.startswith(start)), None)
    if unpack is None:
        return source
    try:
        with unpack(io.BytesIO(source) if isinstance(source, bytes) else source) as file:
            data = file.read(limits.UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{title} is compressed, and is damaged or cut off. Copy it again.") from error
    if len(data) > limits.UNPACKED_BYTES:
        raise InputError(
            f"{title} unpacks to more than the limit of {limits.UNPACKED_BYTES // 10**6} MB. Unpack it first."
        )
    return data


def _whole_number(given: object, least: int, rule: str) -> int | None:
    if given is None:
        return None
    if not re.fullmatch(r"[0-9]{1,15}", str(given)) or int(str(given)) < least:
        raise InputError(f"{rule} from {least}, not {given!r}.")
    return int(str(given))


def missing_values(missing: Any) -> tuple[frozenset[str], frozenset[float] | None]:
    """The words and the numbers that mean missing."""
    if missing is None:
        return frozenset(), None
    words, numbers = set(), set()
    is_several = isinstance(missing, Iterable) and not isinstance(missing, str)
    for value in missing if is_several else [missing]:
        if not isinstance(value, str | Real):
            raise InputError(f"missing= takes a number, a word or a list of them, not {value!r}.")
        try:
            numbers.add(float(str(value).replace(",", ".")))
        except ValueError:
            words.add(str(value).strip())
    return frozenset(words), frozenset(numbers)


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


def _combine(files: list[File], paths: list[Path], conventions: Conventions) -> Table:
    parts = (file.first_rows() if conventions.in_pieces else file.whole() for file in files)
    held = [next(parts)]
    for part, path in zip(parts, paths[1:]):
        if set(part.names) != set(held[0].names):
            raise InputError(
                f"{path} has columns {listing(part.names)}, but {paths[0]} has {listing(held[0].names)}. "
                "Match only files with the same columns."
            )
        if not conventions.in_pieces:
            held.append(part)
    if conventions.in_pieces:
        counts = [file.rows for file in files if isinstance(file, ParquetFile)]
        return StreamedTable(files, held[0], sum(counts) if len(counts) == len(files) else None)
    return held[0] if len(held) == 1 else JoinedTable(held, conventions)

"""Writing columns as CSV, or in the format that a file's suffix names."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import chain
from math import isfinite, isnan
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gradfit.errors import InputError
from gradfit.files import PathLike, replacing
from gradfit.tables.arrays import as_labels
from gradfit.tables.dates import as_clock
from gradfit.tables.typesetting import WRITERS

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = r"^([=+\-@\t\r])"
ROWS_AT_ONCE = 200_000
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # the most that Excel holds
# Other programs would take a file of these names for something that it is not.
OTHER_FORMATS = (
    ".xls .xlsm .xlsb .ods .numbers .parquet .pq .feather .arrow .h5 .hdf5 .nc .npy .npz .mat .pkl .sav .dta .db "
    ".sqlite .zip .gz .bz2 .xz .zst .json .xml .html .pdf .doc .docx .png .jpg .svg"
)

Columns = Mapping[str, Any]


def check_table_path(path: PathLike) -> str:
    """The suffix in lower case, if a table can be written under it."""
    suffix = Path(path).suffix.lower()
    if suffix in OTHER_FORMATS.split():
        raise InputError(f"Cannot write a table as {suffix}. Give a name that ends in .csv or .xlsx.")
    return suffix


def write_table(
    path: PathLike | None, columns: Columns | Iterable[Columns], inputs: Iterable[PathLike] = ()
) -> None:
    """Write columns, or pieces of them in turn, to a file or (for None) to standard output."""
    pieces = _checked([columns] if isinstance(columns, Mapping) else columns)
    if path is None:
        sys.stdout.writelines(_texts(pieces))
        return
    suffix = check_table_path(path)
    if suffix in WRITERS:
        raise InputError(
            f"This table is for a program, not {suffix}. Give a name that ends in .csv or .xlsx."
        )
    with replacing(path, inputs) as scratch:
        if suffix == ".xlsx":
            _write_workbook(scratch, pieces)
        else:
            with scratch.open("w", encoding="utf-8", newline="") as file:
                file.writelines(_texts(pieces))


def _checked(pieces: Iterable[Columns]) -> Iterator[dict[str, np.ndarray]]:
    for piece in pieces:
        columns = {str(name): as_labels(values, name) for name, values in piece.items()}
        if len(set(map(len, columns.values()))) > 1:
            raise InputError("The columns to write differ in length. Give columns of equal length.")
        yield columns


def _write_workbook(path: Path, pieces: Iterable[Columns]) -> None:
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet, row = book.add_worksheet(), 0
        styles = {
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            timedelta: book.add_format({"num_format": "[h]:mm:ss"}),
        }
        for piece in pieces:
            columns = [_cells(column) for column in piece.values()]
            if max(row, 1) + len(columns[0]) > SHEET_ROWS or len(columns) > SHEET_COLUMNS:
                raise InputError("The table is larger than a sheet can be. Give a name that ends in .csv.")
            for cells in chain([list(piece)] if row == 0 else [], zip(*columns)):
                for position, cell in enumerate(cells):
                    if isinstance(cell, str):
                        if len(cell) > CELL_CHARACTERS:
                            raise InputError(
                                "A text is longer than a sheet's cell. Give a name that ends in .csv."
                            )
                        sheet.write_string(row, position, cell)  # never a formula or a link
                    elif cell is not None:
                        sheet.write(row, position, cell, styles.get(type(cell)))
                row += 1


def _cells(column: np.ndarray) -> list[Any]:
    """Python values. What a sheet cannot hold, such as infinity or an id of 16 digits, is text."""
    kind = column.dtype.kind
    if kind == "f":
        return [cell if isfinite(cell) else None if isnan(cell) else str(cell) for cell in column.tolist()]
    if kind in "iu" and (np.abs(column.astype(float)) >= 1e15).any():
        return column.astype(str).tolist()
    before_zero = {"M": np.datetime64("1900-03-01"), "m": np.timedelta64(0, "s")}
    if kind in "Mm" and (column < before_zero[kind]).any():
        return _series(column).to_list()
    return (column.astype(f"{kind}8[us]") if kind in "Mm" else column).tolist()


def _texts(pieces: Iterable[Columns]) -> Iterator[str]:
    names = None
    for piece in pieces:
        if names is None:
            names = list(piece)
            header = _defused(pl.Series(names, dtype=pl.String))
            yield pl.DataFrame([header.to_list()], orient="row").write_csv(include_header=False)
        series = [_series(piece[name]).alias(str(i)) for i, name in enumerate(names)]
        for frame in pl.DataFrame(series).iter_slices(ROWS_AT_ONCE):
            yield frame.write_csv(include_header=False)


def _series(column: np.ndarray) -> pl.Series:
    kind = column.dtype.kind
    if kind == "O":
        return _defused(pl.Series(column.tolist(), dtype=pl.String))
    if kind == "f":
        return pl.Series(column.astype(float, copy=False), nan_to_null=True)
    if kind == "M":
        moments = pl.Series(column if column.dtype == "datetime64[ns]" else column.astype("datetime64[us]"))
        whole_days = (moments.dt.truncate("1d") == moments).all()
        return moments.dt.to_string("%Y-%m-%d" if whole_days else "%Y-%m-%d %H:%M:%S%.f")
    if kind == "m":
        return as_clock(pl.Series(column.astype("timedelta64[us]")).dt.total_microseconds())
    return pl.Series(column)


def _defused(text: pl.Series) -> pl.Series:
    return text.str.replace(FORMULA_START, "'${1}")

"""Writing columns as CSV."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from gradfit.errors import InputError
from gradfit.files import PathLike, replacing
from gradfit.tables.arrays import as_labels

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = r"^([=+\-@\t\r])"
ROWS_AT_ONCE = 200_000

Columns = Mapping[str, Any]


def write_csv(
    path: PathLike | None, columns: Columns | Iterable[Columns], inputs: Iterable[PathLike] = ()
) -> None:
    """Write columns, or pieces of them in turn, to a file or (for None) to standard output."""
    texts = _texts([columns] if isinstance(columns, Mapping) else columns)
    if path is None:
        sys.stdout.writelines(texts)
        return
    with replacing(path, inputs) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(texts)


def _texts(pieces: Iterable[Columns]) -> Iterator[str]:
    names = None
    for piece in pieces:
        if names is None:
            names = list(piece)
            header = _defused(pl.Series([str(name) for name in names], dtype=pl.String))
            yield pl.DataFrame([header.to_list()], orient="row").write_csv(include_header=False)
        series = [_series(piece[name], name).alias(str(i)) for i, name in enumerate(names)]
        if len(set(map(len, series))) > 1:
            raise InputError("The columns to write differ in length. Give columns of equal length.")
        for frame in pl.DataFrame(series).iter_slices(ROWS_AT_ONCE):
            yield frame.write_csv(include_header=False)


def _series(values: Any, name: str) -> pl.Series:
    column = as_labels(values, name)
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
        return _clock(pl.Series(column.astype("timedelta64[us]")).dt.total_microseconds())
    return pl.Series(column)


def _defused(text: pl.Series) -> pl.Series:
    return text.str.replace(FORMULA_START, "'${1}")


def _clock(microseconds: pl.Series) -> pl.Series:
    """Durations as h:mm:ss, which both spreadsheets and gradfit read."""
    size = microseconds.abs()
    sign = (microseconds < 0).replace_strict({True: "-", False: ""}, return_dtype=pl.String)
    within_hour = (size % 3_600_000_000 * 1000).cast(pl.Time).dt.to_string(":%M:%S%.f")
    return sign + (size // 3_600_000_000).cast(pl.String) + within_hour

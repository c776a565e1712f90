"""Recognising what was passed as `data`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.tables.memory import MemoryTable
from gradfit.tables.table import Table, is_large


def as_table(data: Any, wanted: Iterable[str] = ()) -> Table:
    """`data` as a table. `wanted` holds names that the user typed, which help to read a header."""
    if isinstance(data, dict):
        return _from_mapping(data)
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        from gradfit.tables.reading import read  # Polars takes a tenth of a second to import

        return read(data, wanted=wanted)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _from_pandas(with_index_columns(data, wanted))
    if hasattr(data, "column_names"):  # an Arrow table or record batch
        return MemoryTable(data, range(len(data.column_names)), data.column_names)
    if hasattr(data, "get_column"):  # a Polars frame
        return MemoryTable(data, data.columns)
    if hasattr(data, "collect_schema"):
        from gradfit.tables.lazy import from_query

        return from_query(data)
    raise InputError(
        f"data cannot be of type {type(data).__name__}. Give a file name, a data frame or a dict of columns, "
        "or pass arrays as x and y."
    )


def _from_mapping(columns: Mapping[Any, Any]) -> Table:
    table = MemoryTable(columns, list(columns))
    if isinstance(columns, dict):  # other mappings, such as .npz files, would load every column
        mapped = [column for column in columns.values() if isinstance(column, np.memmap)]
        if mapped:
            table.large = is_large(8 * sum(column.size for column in mapped))
            table.paths = tuple({Path(column.filename): None for column in mapped if column.filename})
    return table


def with_index_columns(frame: Any, wanted: Iterable[str]) -> Any:
    """A pandas or Dask frame in which an index that the user named is a column too."""
    names = {name for name in getattr(frame.index, "names", [frame.index.name]) if isinstance(name, str)}
    levels = names.intersection(wanted).difference(frame.columns) if names else ()
    return frame.assign(**{name: _level(frame.index, name) for name in levels}) if levels else frame


def _level(index: Any, name: str) -> Any:
    return index if index.name == name else index.get_level_values(name)


def _from_pandas(frame: Any) -> Table:
    labels = frame.columns.tolist()
    if len(set(labels)) == len(labels):
        return MemoryTable(frame, labels)
    return MemoryTable([column for _, column in frame.items()], range(len(labels)), labels)

"""Whatever was passed as x, y and data, as one table and the names of its x and y columns."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Number
from typing import Any, TypeVar

import numpy as np

from gradfit.data.beside import WithArrays
from gradfit.data.binding import Binding, Names, NeedsNumericNames, bind
from gradfit.data.cluster import DaskTable, Partitions, is_dask
from gradfit.data.matching import Columns
from gradfit.data.pairing import paired
from gradfit.data.pieces import Pieces
from gradfit.data.rows import Source
from gradfit.data.selection import Selection
from gradfit.data.stack import Stack, Tables
from gradfit.errors import InputError
from gradfit.tables.arrays import as_array
from gradfit.tables.memory import MemoryTable
from gradfit.tables.sources import as_table
from gradfit.tables.table import Table

_XY = ("x", "y")
Bound = TypeVar("Bound")


def gather(x: Any, y: Any, data: Any, *typed: Any) -> tuple[Table, Names, Names]:
    """`typed` holds the user's other text; its words help to read a file's header."""
    if data is None:
        if type(x) is np.ndarray and type(y) is np.ndarray and x.ndim == 1 == y.ndim:
            return MemoryTable({"x": x, "y": y}, _XY), ("x",), ("y",)
        if y is None and (isinstance(x, Table | Mapping | os.PathLike | str) or hasattr(x, "columns")):
            return gather(None, None, x, *typed)
        if x is None or y is None or names_in(x) or names_in(y):
            raise InputError("Give x and y as arrays, or give a table as data= and name its columns.")
        if isinstance(x, Mapping) or hasattr(x, "columns"):
            return gather(None, y, x, *typed)
        inputs = _input_columns(x, y)
        columns = {**inputs, "y": y}
        table = DaskTable.of_arrays(columns) if is_dask(x) or is_dask(y) else as_table(columns)
        return table, tuple(inputs), ("y",)
    # A frame's columns may be numbered.
    x, y = (str(given) if type(given) is int else given for given in (x, y))
    x_names, y_names = names_in(x), names_in(y)
    wanted = () if isinstance(data, dict) else words_in([*x_names, *y_names, *typed])
    table = DaskTable.of(data, wanted) if is_dask(data) else as_table(data, wanted)
    if any(":" in name for name in (*x_names, *y_names)):
        x_names, y_names = map(Columns(table.names).spelled_out, (x_names, y_names))
    axes = ("x", x, x_names), ("y", y, y_names)
    arrays = {axis: given for axis, given, names in axes if given is not None and not names}
    if arrays:
        table = WithArrays(table, arrays)
    return table, ("x",) if "x" in arrays else x_names, ("y",) if "y" in arrays else y_names


def gather_each(models: Sequence[Any], x: Any, y: Any, data: Any, *typed: Any) -> Tables:
    """For a list of models. Each of x, y and data is a list with an entry for each model, or one for them all."""
    if not models or not all(isinstance(model, str) for model in models):
        raise InputError("A list of models must hold formulas as text, so write any function as a formula.")
    if isinstance(data, list | tuple) and len(data) != len(models):
        raise InputError(
            f"There are {len(models)} models and {len(data)} tables. Give one table for each model."
        )

    def each(given: Any) -> Sequence[Any]:
        is_list = isinstance(given, list | tuple) and len(given) == len(models)
        return given if is_list and not any(isinstance(v, Number) for v in given) else [given] * len(models)

    words = [word for given in typed for word in each(given)]
    parts = [paired(*own)[:3] for own in zip(each(data), each(x), each(y))]
    return Tables([gather(x, y, data, model, *words) for model, (data, x, y) in zip(models, parts)])


def names_in(given: Any) -> Names:
    if isinstance(given, str):
        return (given,)
    is_names = isinstance(given, list | tuple) and all(isinstance(name, str) for name in given)
    are_dates = is_names and given and re.match(r"\d{4}-\d\d-\d\d", given[0])
    return tuple(given) if is_names and not are_dates else ()


def words_in(texts: Iterable[Any]) -> list[str]:
    texts = [text for given in texts for text in (given.values() if isinstance(given, dict) else [given])]
    typed = [text for text in texts if isinstance(text, str)]
    return typed + [quoted or word for text in typed for quoted, word in re.findall(r"`([^`]+)`|(\w+)", text)]


def _input_columns(x: Any, y: Any) -> dict[str, Any]:
    """A matrix is the columns x1, x2, …, whichever way it lies."""
    if isinstance(x, list | tuple) and len(x) and np.ndim(x[0]) == 1:
        if len(x) > 1 and all(np.shape(part) == (np.size(y),) for part in x) and len(x) != np.size(y):
            return {f"x{k}": part for k, part in enumerate(x, 1)}  # each keeps its own type and unit
        try:
            x = as_array(x)
        except ValueError as error:
            raise InputError(
                "The parts of x differ in length. Give one value of each for every row."
            ) from error
    if getattr(x, "ndim", 1) != 2 or 1 in x.shape:
        return {"x": x}
    lies_flat = x.shape[0] != np.size(y) and x.shape[1] == np.size(y)
    count = x.shape[0 if lies_flat else 1]
    return {f"x{k + 1}": x[k] if lies_flat else x[:, k] for k in range(count)}


def bind_text(
    text: str, table: Table, x: Names, y: Names, parameters: Names, aside: Iterable[Any] = ()
) -> Binding:
    return with_numeric_names(bind, text, table, x, y, parameters, aside)


def with_numeric_names(
    binder: Callable[..., Bound],
    text: str,
    table: Table,
    x: Names,
    y: Names,
    parameters: Names,
    aside: Iterable[Any],
) -> Bound:
    """`aside` names columns that have another job, such as sigma, and so are not taken for x or y."""
    try:
        return binder(text, table.names, None, x, y, parameters)
    except NeedsNumericNames:
        names = [name for given in aside for name in (given.values() if isinstance(given, dict) else [given])]
        taken = {name.casefold() for name in names if isinstance(name, str)}
        numeric = tuple(name for name in table.numeric_names() if name.casefold() not in taken)
        return binder(text, table.names, numeric, x, y, parameters)


def source_of(table: Table, selection: Selection) -> Source:
    if not table.large or isinstance(selection, Stack):
        return selection.rows(table)
    pieces = Partitions(table, selection) if isinstance(table, DaskTable) else Pieces(table, selection)
    return pieces if selection.rows_independent else pieces.whole()

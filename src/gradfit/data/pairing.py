"""Making the arrays of one call agree: rows in one order by their labels, and sigma in the unit of y."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.tables.arrays import is_xarray, library_of
from gradfit.tables.quantities import in_unit, unit_of

_PLAIN = frozenset({np.ndarray, str, int, float, type(None)})


def paired(
    data: Any, x: Any, y: Any, sigma: Any = None, *others: Any, axes: Sequence[int] = (0,)
) -> Sequence[Any]:
    """The arguments again. Along `axes`, each takes the order of the first that has the same labels."""
    given: Sequence[Any] = (data, x, y, sigma, *others)
    if _PLAIN.issuperset(map(type, (*data.values(), *given[1:]) if type(data) is dict else given)):
        return given
    if library_of(data) != "dask" and _holds_dask_series(given):
        import dask

        given = dask.compute(*given)  # at once: a shuffle deals the rows anew each time that it runs
    for axis in axes:
        orders: list[Any] = []
        given = [_ordered(value, axis, orders) for value in given]
    data, x, y, sigma, *rest = (value.data if is_xarray(value) else value for value in given)
    unit = unit_of(y)
    if isinstance(data, dict) and isinstance(y, list | tuple) and y and isinstance(y[0], str):  # replicates
        unit = unit_of(data.get(y[0]))
        named = [name for name in (*y, sigma) if isinstance(name, str) and name in data]
        data = data | {name: in_unit(unit, data[name], name, is_difference=name not in y) for name in named}
    return data, x, y, in_unit(unit, sigma, "sigma", is_difference=True), *rest


def row_labels(*columns: Any) -> Any:
    """Those of the first column that has any."""
    for column in columns:
        if type(column) not in _PLAIN and (labels := _labels(column, 0)) is not None:
            return labels
    return None


def in_order_of(labels: Any, value: Any) -> Any:
    """The value itself, unless it has the same labels in another order."""
    return value if labels is None else _ordered(value, 0, [labels])


def by_dimensions(x: Any, y: Any, *others: Any) -> Sequence[Any]:
    """For many curves in xarray: y with the dimension of x last, and the other arrays laid out as y is."""
    if not is_xarray(y) or y.dims == tuple(f"dim_{k}" for k in range(y.ndim)):  # such names mean nothing
        return x, y, *others
    inputs = [value for value in (x.values() if isinstance(x, dict) else [x]) if is_xarray(value)]
    along = [value.dims[0] for value in inputs if value.ndim == 1 and value.dims[0] in y.dims]
    if along and y.dims[-1] not in along:
        y = y.transpose(..., along[0])

    def laid_out(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: laid_out(part) for name, part in value.items()}
        if not is_xarray(value) or not value.ndim or not set(value.dims) <= set(y.dims):
            return value
        dims = y.dims[min(map(y.dims.index, value.dims)) :]
        return value.expand_dims([name for name in dims if name not in value.dims]).transpose(*dims)

    return laid_out(x), y, *map(laid_out, others)


def _is_list_of_arrays(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0 and getattr(value[0], "ndim", 0) > 0


def _holds_dask_series(values: Any) -> bool:
    return any(
        _holds_dask_series(value.values() if isinstance(value, dict) else value)
        if isinstance(value, dict) or _is_list_of_arrays(value)
        else library_of(value) == "dask" and hasattr(value, "to_frame")
        for value in values
    )


def _ordered(value: Any, axis: int, orders: list[Any]) -> Any:
    """`orders` holds the sets of labels that were met so far, and gains any new one."""
    if isinstance(value, dict) or _is_list_of_arrays(value):
        parts = value if isinstance(value, dict) else dict(enumerate(value))
        ordered = {key: _ordered(part, axis, orders) for key, part in parts.items()}
        if all(ordered[key] is part for key, part in parts.items()):
            return value
        return ordered if isinstance(value, dict) else list(ordered.values())
    labels = _labels(value, axis)
    if labels is None:
        return value
    for order in orders:
        if labels.equals(order):
            return value
        if len(labels) == len(order) and labels.isin(order).all() and order.isin(labels).all():
            if not labels.is_unique:
                raise InputError(
                    "The Series have the same labels in another order, and some labels repeat, so their rows "
                    "cannot be paired. Take them from one frame, or pair them by position with .to_numpy()."
                )
            index: list[Any] = [slice(None)] * value.ndim
            index[axis] = labels.get_indexer(order)
            return (value if is_xarray(value) else value.iloc)[tuple(index)]
    orders.append(labels)
    return value


def _labels(value: Any, axis: int) -> Any:
    indexes = []
    if is_xarray(value):
        indexes = [value.indexes.get(name) for name in value.dims]
    elif hasattr(type(value), "iloc") and library_of(value) != "dask":
        indexes = value.axes
    return indexes[axis] if -len(indexes) <= axis < len(indexes) else None

"""An image and its grids, as columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradfit.data.cluster import is_dask
from gradfit.errors import InputError
from gradfit.tables.arrays import as_array


def is_surface(x: Any, y: Any) -> bool:
    """Whether y is an image, with no x or with one for each of its axes."""
    shape = () if isinstance(y, str) or hasattr(y, "columns") else getattr(y, "shape", None)
    if shape is None:
        shape = np.shape(y) if isinstance(y, list) and y and isinstance(y[0], list) else ()
    if len(shape) < 2 or (x is not None and sum(size > 1 for size in shape) < 2):
        return False
    is_stack = isinstance(x, np.ndarray) and x.shape[1:] == shape
    return (
        x is None
        or is_stack
        or (isinstance(x, list | tuple | Mapping) and np.ndim(next(iter(_parts(x).values()), 0)) > 0)
    )


def _parts(x: Any) -> dict[str, Any]:
    return dict(x) if isinstance(x, Mapping) else {f"x{k}": part for k, part in enumerate(x, 1)}


def surface_columns(
    model: Any, x: Any, y: Any, by_row: dict[str, Any]
) -> tuple[dict[str, Any], Any, dict[str, Any]]:
    """The inputs, y and the options, with a row for each pixel. x1 runs along a row of the image."""
    image = in_memory(y)
    if x is None and image.ndim > 2 and isinstance(model, str) and f"x{image.ndim}" not in model:
        raise InputError(
            f"y has the shape {image.shape}, but the model has no x{image.ndim}. "
            "Choose one colour or frame, or fit each with fit_many."
        )
    inputs = _parts(map(np.arange, image.shape[::-1]) if x is None else x)
    grids = {name: in_memory(part) for name, part in inputs.items()}
    if all(grid.ndim == 1 for grid in grids.values()):  # the axes themselves
        lengths = tuple(map(len, grids.values()))
        if image.shape not in (lengths[::-1], lengths):
            raise InputError(
                f"The axes have the lengths {lengths}, but y has the shape {image.shape}. Check both."
            )
        grids = dict(zip(grids, np.meshgrid(*grids.values(), indexing="ij", sparse=True)))
        grids = {name: grid.T for name, grid in grids.items()} if image.shape == lengths[::-1] else grids

    def flat(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: flat(part, name) for key, part in value.items()}
        if np.ndim(value) < 2 or np.shape(value) == (image.size, image.size):
            return value
        try:
            return np.broadcast_to(in_memory(value), image.shape, subok=True).ravel()
        except ValueError:
            raise InputError(
                f"{name} has the shape {np.shape(value)}, but y has {image.shape}. Give it y's."
            ) from None

    options = {name: flat(value, name) for name, value in by_row.items()}
    return {name: flat(grid, name) for name, grid in grids.items()}, image.ravel(), options


def in_memory(value: Any) -> Any:
    array = as_array(value.compute() if is_dask(value) else value)
    return (
        np.ma.filled(array.astype(np.result_type(array, float)), np.nan) if np.ma.is_masked(array) else array
    )

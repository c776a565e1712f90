"""Images and labelled arrays, as columns."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gradfit.data.cluster import is_dask
from gradfit.data.inputs import names_in, words_in
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.tables.arrays import as_array, as_labels, is_xarray, library_of
from gradfit.text import listing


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
    image = _plain(y)
    if x is None and image.ndim > 2 and isinstance(model, str) and f"x{image.ndim}" not in model:
        raise InputError(
            f"y has the shape {image.shape}, but the model has no x{image.ndim}. "
            "Choose one colour or frame, or fit each with fit_many."
        )
    inputs = _parts(map(np.arange, image.shape[::-1]) if x is None else x)
    grids = {name: _plain(part) for name, part in inputs.items()}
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
            return np.broadcast_to(_plain(value), image.shape, subok=True).ravel()
        except ValueError:
            raise InputError(
                f"{name} has the shape {np.shape(value)}, but y has {image.shape}. Give it y's."
            ) from None

    options = {name: flat(value, name) for name, value in by_row.items()}
    return {name: flat(grid, name) for name, grid in grids.items()}, image.ravel(), options


def _plain(value: Any) -> Any:
    array = as_array(value.compute() if is_dask(value) else value)
    return (
        np.ma.filled(array.astype(np.result_type(array, float)), np.nan) if np.ma.is_masked(array) else array
    )


def is_labelled(data: Any) -> bool:
    """An xarray DataArray or Dataset."""
    return not isinstance(data, str | os.PathLike | None) and library_of(data) == "xarray"


class Labelled:
    """A DataArray or a Dataset as variables by name. A dimension with no coordinate counts from zero."""

    def __init__(self, data: Any, y: Any, typed: Iterable[Any]) -> None:
        if is_xarray(data):
            name = str(data.name) if data.name is not None and data.name not in data.coords else "value"
            data, y = data.to_dataset(name=name), name if y is None else y
        self.data, self.y = data, y
        self.names = {str(name): name for name in (*data.sizes, *data.coords, *data.data_vars)}
        self.columns = Columns(list(self.names))
        self.named = list(dict.fromkeys(filter(None, map(self.columns.find, words_in(typed)))))
        self.measured = [str(name) for name in data.data_vars]

    def __getitem__(self, name: str) -> Any:
        return self.data[self.names[self.columns.require(name)]]

    def target(self, aside: Sequence[Any] = ()) -> str:
        """The one variable that is to be explained."""
        spare = [name for name in self.measured if name not in aside]
        found = (
            [self.y]
            if isinstance(self.y, str)
            else [name for name in spare if name in self.named][:1] or spare
        )
        if len(found) != 1:
            raise InputError(
                f"Cannot tell which variable is y. Name it with y=, from: {listing(self.measured)}."
            )
        return self.columns.require(found[0])

    def as_columns(
        self, x: Any, by_row: dict[Any, Any], model: Any
    ) -> tuple[dict[str, Any], Any, Any, dict[Any, Any]]:
        """A table with a row for each cell, its x and y, and the options laid out in the same way."""
        import xarray

        targets = [self.y] if isinstance(self.y, str) else self.y if isinstance(self.y, list | tuple) else []
        wanted = [*map(self.columns.require, targets), *self.named]
        spare = [name for name in self.measured if name not in words_in(by_row.values())]
        explained = wanted if set(wanted) & set(spare) or targets else [*spare, *wanted]
        dimensions = list(dict.fromkeys(name for own in explained for name in self[own].dims))
        variables = [name for name in self.measured if set(self[name].dims) <= set(dimensions)]
        named = set(map(self.columns.find, words_in([model]))) - {None, *variables}
        has_inputs = len(set(variables) & set(spare)) > max(len(targets), 1)
        if x is None and not (named or has_inputs):
            x = [str(name) for name in dimensions[::-1] if self.data.sizes[name] > 1]
        coordinates = [str(name) for name in dimensions if name in self.data.coords or not has_inputs]
        sizes = {name: self.data.sizes[name] for name in dimensions}

        def flat(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: flat(part) for key, part in value.items()}
            if is_xarray(value):
                value = xarray.align(self.data, value, join="left")[1].variable.set_dims(sizes).data
            return _plain(value).ravel() if np.shape(value) == tuple(sizes.values()) else value

        table = {name: flat(self[name]) for name in dict.fromkeys([*coordinates, *variables, *wanted])}
        return (
            table,
            flat(x) if is_xarray(x) else x,
            self.y,
            {name: flat(value) for name, value in by_row.items()},
        )

    def as_curves(self, x: Any, model: Any, options: Sequence[Any]) -> tuple[Any, str, Any, dict[str, Any]]:
        """The inputs, y's name, y, and the other variables that the options name, for curves along a dimension."""
        words = [word for word in words_in([model]) if word in self.names and word not in self.measured]
        target = self.target([given for given in options if isinstance(given, str)])
        y = self[target]
        right = words_in([re.sub(r"^\s*y\s*[=~]", "", model)]) if isinstance(model, str) else []
        if x is None and {"x", "y"} <= {*right} & {*y.dims}:
            x = ["x", "y"]
        if (
            len(across := {self[name].dims for name in names_in(x) if self[name].ndim == 1}) > 1
        ):  # each is an image
            dimensions = [name for name in y.dims if (name,) in across]
            self.data = self.data.assign_coords({name: self.data[name] for name in dimensions})
            self.data = self.data.stack({" cell": dimensions}).reset_index(" cell")
            y = self[target]
        if x is None:
            along = [word for word in words if word in y.dims and word not in ("x", "y")] or y.dims[-1:]
            x = str(along[0])
        if names := names_in(x):
            # Beside another name, x is the input and y the output, whatever the dimensions of an image are called.
            others = [word for word in words if word not in ("x", "y", *names)]
            keys = ["x"] if others and len(names) == 1 and "x" in words_in([model]) else names
            x = dict(zip([*keys, *others], map(self.__getitem__, [*names, *others])))
        named = filter(None, map(self.columns.find, words_in(options)))
        beside = {name: self[name] for name in named if name != target}
        for name, values in (beside | (x if names else {})).items():
            if not set(values.dims) <= set(y.dims):
                raise InputError(
                    f"{name} has a dimension that {target} lacks. Select one value of that first."
                )
        return x, target, y, beside


def axes_of(y: Any) -> dict[str, np.ndarray]:
    """The coordinates of each dimension of a DataArray but the last."""
    return {str(name): as_labels(y[name].values, str(name)) for name in y.dims[:-1]} if is_xarray(y) else {}


def as_maps(start: Any, y: Any) -> Any:
    """The starts, with any that has dimensions laid out as the curves of y are."""
    if not (is_xarray(y) and isinstance(start, Mapping)):
        return start
    curves = y.isel({y.dims[-1]: 0}, drop=True)
    return {
        name: value.reindex_like(curves).broadcast_like(curves).transpose(*curves.dims).values
        if is_xarray(value) and set(value.dims) <= set(curves.dims)
        else value
        for name, value in start.items()
    }

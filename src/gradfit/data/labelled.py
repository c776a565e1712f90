"""xarray's DataArrays and Datasets, as columns or as curves along a dimension."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gradfit.data.grids import in_memory
from gradfit.data.inputs import names_in, words_in
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.tables.arrays import as_labels, is_xarray, library_of
from gradfit.text import listing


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
            return in_memory(value).ravel() if np.shape(value) == tuple(sizes.values()) else value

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

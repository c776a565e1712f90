"""`fit_many`: one model on every curve of an array, or on every group of a table."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.binding import Binding, Names
from gradfit.data.inputs import bind_text, gather
from gradfit.data.pairing import paired
from gradfit.errors import InputError
from gradfit.fitting.choosing import CHOOSERS
from gradfit.fitting.many.groups import TableSlab
from gradfit.fitting.many.slabs import ArraySlabs
from gradfit.fitting.many.solving import Settings
from gradfit.fitting.request import Options
from gradfit.formula.naming import split_sides
from gradfit.models.function import bind_function
from gradfit.results.fits import Fits
from gradfit.tables.table import Table, listing


def fit_many(
    model: str | Callable[..., Any],
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    by: str | Sequence[str] | None = None,
    shared: str | Sequence[str] = (),
    start: dict[str, Any] | None = None,
    bounds: dict[str, tuple[float | None, float | None]] | None = None,
    fixed: dict[str, float] | None = None,
    sigma: Any = None,
    weights: Any = None,
    where: Any = None,
    loss: str = "squares",
    method: Any = "auto",
    callback: Callable[..., Any] | None = None,
) -> Fits:
    """Fit one model to many curves.

    y: an array whose last axis runs along x; or, with `data`, the column to explain.
    by: the column or columns of `data` that tell the curves apart. Without it, each y column is a curve.
    shared: parameters that all curves have in common, fitted jointly.
    start: a value for all curves, or an array with one for each. The other options are those of `fit`.
    """
    if isinstance(model, str) and split_sides(model)[1].lower() in CHOOSERS:
        raise InputError("Many curves need one model. Choose it by fitting a single curve, then name it.")
    try:
        starts = {name: np.asarray(value, np.float64) for name, value in (start or {}).items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError("start must give a number, or an array of numbers, for each name.") from error
    options = Options(None, bounds, fixed, loss, method, sigma is not None)
    for name, values in starts.items():
        for value in (values.min(initial=math.inf), values.max(initial=-math.inf)):
            Options({name: value}, bounds, None, loss, method, False)
    options.names += tuple(starts)
    shared = _as_names(shared)
    options.names += shared
    if shared and (options.method or callback):
        raise InputError(
            "Shared parameters are fitted by the default method, with no callback. Leave those out."
        )
    starts = {name: values for name, values in starts.items() if name not in options.fixed}

    def bind(table: Table, x_names: Names, y_names: Names) -> tuple[Table, Binding]:
        if callable(model):
            return bind_function(model, table, x_names, y_names, options)
        return table, bind_text(
            model, table, x_names, y_names, options.names, (sigma, weights, *_as_names(by))
        )

    with progress.Task("Fitting"):
        settings = Settings(options, tuple(name for name in shared if name not in options.fixed), callback)
        slabs: ArraySlabs | TableSlab
        are_arrays = data is None and by is None and y is not None
        data, x, y, sigma, weights, where = paired(
            data, x, y, sigma, weights, where, axes=(-1, -2) if are_arrays else (0,)
        )
        if are_arrays:
            slabs = ArraySlabs(x, y, sigma, weights, where, bind, settings)
        else:
            table, x_names, y_names = gather(x, y, data, model, where, sigma, weights, *_as_names(by))
            slabs = TableSlab(*bind(table, x_names, y_names), _as_names(by), sigma, weights, where, settings)
        try:
            starts = {name: np.broadcast_to(values, slabs.shape).ravel() for name, values in starts.items()}
        except ValueError as error:
            shapes = listing([f"{name} {values.shape}" for name, values in starts.items()])
            raise InputError(
                f"A start must be one number or have the curves' shape {slabs.shape}, not: {shapes}."
            ) from error
        return Fits(slabs, slabs.solve(starts), starts)


def _as_names(given: Any) -> Names:
    names = (given,) if isinstance(given, str) else () if given is None else given
    if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
        raise InputError(f"Expected a name or a list of names, not {given!r:.60}.")
    return tuple(dict.fromkeys(names))

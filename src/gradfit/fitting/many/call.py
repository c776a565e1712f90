"""`fit_many`: one model on every curve of an array, or on every group of a table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.binding import Names
from gradfit.data.inputs import gather, names_in
from gradfit.data.labelled import Labelled, as_maps, axes_of, is_labelled
from gradfit.data.pairing import by_dimensions, paired
from gradfit.data.selection import HoldsLimits
from gradfit.errors import InputError
from gradfit.fitting.choosing import chooser_of
from gradfit.fitting.many.curve_sets import CurveSet
from gradfit.fitting.many.groups import Groups
from gradfit.fitting.many.slabs import ArrayCurves
from gradfit.fitting.noise_options import is_matrix, noise_text
from gradfit.fitting.request import Request
from gradfit.models.constraints import Constraints
from gradfit.noise import Covariance
from gradfit.results.fits import Fits
from gradfit.tables.arrays import is_xarray
from gradfit.text import listing


def fit_many(
    model: str | Callable[..., Any],
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    by: str | Sequence[str] | None = None,
    each: bool = False,
    shared: str | Sequence[str] = (),
    start: dict[str, Any] | None = None,
    bounds: dict[str, tuple[float | None, float | None]] | None = None,
    fixed: dict[str, float] | None = None,
    sigma: Any = None,
    sigma_x: Any = None,
    weights: Any = None,
    where: Any = None,
    loss: str = "squares",
    noise: str = "auto",
    trials: Any = None,
    censored: Any = None,
    priors: dict[str, tuple[float, float]] | None = None,
    method: Any = "auto",
    callback: Callable[..., Any] | None = None,
) -> Fits:
    """Fit one model to many curves.

    y: an array whose last axis runs along x; or, with `data`, the column to explain, or a range such as "A1:H12".
    data: a table; or an xarray DataArray or Dataset, with x naming the dimension that the curves run along.
    by: the column or columns of `data` that tell the curves apart. Without it, each y column is a curve.
    each: with `by`, each y column is a curve of its own in every group, and not a replicate.
    shared: parameters that all curves have in common, fitted jointly.
    start: a value for all curves, or an array with one for each. The other options are those of `fit`.
    """
    if chooser_of(model):
        raise InputError("Many curves need one model. Choose it by fitting a single curve, then name it.")
    by, shared, target = _as_names(by), _as_names(shared), "y"
    named: dict[str, Any] = {}
    axes: dict[str, np.ndarray] = {}
    by_row: Any = sigma, weights, where, trials, censored, sigma_x
    if isinstance(x, str) and data is None and is_xarray(y):
        data, y = y, None
    if is_labelled(data):
        labelled = Labelled(data, y, [model, *names_in(x), *by, noise_text(noise), *by_row])
        if by:
            data, x, y, laid_out = labelled.as_columns(x, dict(enumerate(by_row)), model)
            by_row = tuple(laid_out.values())
        else:
            data, (x, target, y, named) = None, labelled.as_curves(x, model, [noise_text(noise), *by_row])
    are_arrays = data is None and not by and y is not None
    if are_arrays:
        x, y, named, *by_row = by_dimensions(x, y, named, *by_row)
        axes, start = axes_of(y), as_maps(start, y)
    sigma, weights, where, trials, censored, sigma_x = by_row
    constraints = Constraints(start, bounds, fixed, partial(np.asarray, dtype=float))
    constraints.names += shared
    data, x, y, sigma, weights, where, trials, censored, sigma_x = paired(
        data, x, y, sigma, weights, where, trials, censored, sigma_x, axes=(-1, -2) if are_arrays else (0,)
    )
    # A square sigma of y's own shape gives each value's noise.
    takes_matrix = not (are_arrays and is_matrix(sigma) and np.shape(y)[-2:] == np.shape(sigma))
    options = constraints, sigma, weights, where, loss, method, callback, noise, sigma_x

    def curve_set(censored: Any) -> CurveSet:
        request = Request(
            *options, trials=trials, censored=censored, priors=priors, takes_matrix=takes_matrix
        )
        if shared and (request.method or callback):
            raise InputError(
                "Shared parameters are fitted by the default method, with no callback. Leave those out."
            )
        common = tuple(name for name in shared if name not in constraints.fixed)
        if common and (isinstance(request.noise, Covariance) or (request.priors and request.sigma_x)):
            raise InputError(
                "With a covariance matrix, or priors beside sigma_x, curves are fitted apart, so leave shared out."
            )
        if are_arrays:
            return ArrayCurves(request, model, common, x, y, target, named)
        typed = where, sigma, weights, trials, censored, noise_text(noise), *request.sigma_x.values(), *by
        return Groups(request, model, common, *gather(x, y, data, model, *typed), by, each)

    with progress.Task("Fitting"):
        try:
            curves = curve_set(censored)
        except HoldsLimits:
            curves = curve_set(0.0)
        curves.axes = axes
        try:
            starts = {
                name: np.broadcast_to(values, curves.shape).ravel()
                for name, values in curves.job.request.constraints.start.items()
            }
        except ValueError as error:
            shapes = listing([f"{name} {values.shape}" for name, values in constraints.start.items()])
            raise InputError(
                f"A start must be one number or have the curves' shape {curves.shape}, not: {shapes}."
            ) from error
        return Fits(curves.fit(starts))


def _as_names(given: Any) -> Names:
    names = (given,) if isinstance(given, str) else () if given is None else given
    if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
        raise InputError(f"Expected a name or a list of names, not {given!r:.60}.")
    return tuple(dict.fromkeys(names))

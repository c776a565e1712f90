"""`fit`: from what the user passed to a result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.binding import Names
from gradfit.data.cluster import DaskTable
from gradfit.data.grids import is_surface, surface_columns
from gradfit.data.inputs import gather, gather_each, names_in, source_of
from gradfit.data.labelled import Labelled, is_labelled
from gradfit.data.noisy_inputs import by_name
from gradfit.data.pairing import paired
from gradfit.data.selection import HoldsLimits
from gradfit.descent.methods import Descent
from gradfit.engine.estimate import Step
from gradfit.fitting.choosing import chooser_of, with_model
from gradfit.fitting.counting import choose_counts
from gradfit.fitting.noise_options import noise_text
from gradfit.fitting.open_model import OpenModel, open_counts
from gradfit.fitting.request import Request
from gradfit.fitting.running import check_enough_rows, run, warn_of_failure
from gradfit.fitting.shortcut import quick_fit
from gradfit.fitting.table_shortcut import quick_table_fit
from gradfit.inference.solution import Origin, Solution
from gradfit.models.constraints import Constraints
from gradfit.results.fit import Fit
from gradfit.tables.table import Table, distinct


def fit(
    model: str | Sequence[str] | Callable[..., Any],
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    start: dict[str, float] | None = None,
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
    method: str | Descent = "auto",
    callback: Callable[[Step], Any] | None = None,
) -> Fit:
    """Fit a model to data.

    model: a formula, a model's name, several statements, "poly", "auto", or a function f(x, a, b, …).
        A list of models goes with a list of tables, and parameters of one name are one parameter.
    x, y: arrays, or names of columns of `data`. Several names as y are replicates.
        For a surface, y is an image, and x its grids [X, Y] or left out.
    data: a file's name, a data frame, a dict of columns, or an xarray DataArray or Dataset.
    start, fixed, bounds: a value, or (low, high), for any of the parameters. A key may end in *.
    sigma: each y's standard deviation, taken as true; or a square matrix, their covariance.
        For several outputs, this and the weights may be a dict by output.
    sigma_x: the same for x, or a dict of them by input. Zero means exact.
    weights: relative weights on the squared residuals, in proportion to 1/sigma².
    where: a condition that selects rows, such as "x > 2".
    loss: "squares", "huber", "cauchy", "relative", "poisson" or "binomial".
    noise: "auto" tests whether the noise is even and independent; "white" takes that as true.
        "ar1" correlates neighbours, "scaled" finds a factor for sigma, and a formula gives each row's SD.
    trials: for the binomial loss, of how many y counts the successes.
    censored: -1 where y is only an upper limit, +1 a lower one, else 0. Cells such as <0.1 set it.
    priors: an earlier measurement, (mean, sd), for any of the parameters.
    method: "auto", or a descent method by name or as an object such as `SGD(learning_rate=0.1)`.
    callback: gets each new entry of the history, and stops the run by returning true.
    """
    is_plain = where is callback is trials is censored is priors is None and method == "auto"
    is_plain = is_plain and type(model) is type(loss) is type(noise) is str and noise in ("auto", "white")
    if type(x) is list is type(y) and x and y and type(x[0]) is float is type(y[0]):
        x, y = _as_floats(x), _as_floats(y)
    are_arrays = data is None and type(x) is np.ndarray is type(y)
    if is_plain and are_arrays and bounds is fixed is weights is None and loss == "squares":
        is_dict = (start is None or type(start) is dict) and (sigma is not None or sigma_x is None)
        if is_dict and (solution := quick_fit(model, x, y, start or {}, sigma, sigma_x, noise)):  # type: ignore[arg-type]
            return Fit(solution)
    constraints = Constraints(start, bounds, fixed)
    with progress.Task("Fitting"):
        solution = None
        if is_plain and sigma_x is None:
            table, x_name, y_name = ({"x": x, "y": y}, "x", "y") if are_arrays else (data, x, y)
            solution = quick_table_fit(model, table, x_name, y_name, constraints, sigma, weights, loss, noise)
        if solution is None:
            by_row = {
                "sigma": sigma,
                "weights": weights,
                "where": where,
                "trials": trials,
                "censored": censored,
            }
            request = partial(
                Request, constraints, loss=loss, method=method, callback=callback, noise=noise, priors=priors
            )
            solution = _read_and_solve(
                request, model, x, y, data, by_row | {"sigma_x": sigma_x}, noise_text(noise)
            )
    warn_of_failure(solution, stacklevel=2)
    return Fit(solution)


def _as_floats(values: list[Any]) -> Any:
    """A list of plain numbers takes the arrays' shortcut."""
    return np.array(values) if {float, int}.issuperset(map(type, values)) else values


def _read_and_solve(
    request: Callable[..., Request],
    model: Any,
    x: Any,
    y: Any,
    data: Any,
    by_row: dict[str, Any],
    noise: str | None,
) -> Solution:
    """`by_row` are the options that may have a value for each row, with sigma first."""
    table: Table
    if isinstance(model, list | tuple):
        table, x, y = gather_each(model, x, y, data, noise, *by_row.values()), (), ()
    else:
        if data is None and x is None and is_labelled(y):
            data, y = y, None
        if is_labelled(data):
            data, x, y, by_row = Labelled(data, y, [model, *names_in(x), noise, *by_row.values()]).as_columns(
                x, by_row, model
            )
        elif data is None and is_surface(x, y):
            inputs, values, by_row = surface_columns(model, x, y, by_row)
            target = distinct([*inputs, "y"])[-1]
            data, x, y = inputs | {target: values}, list(inputs), target
        data, x, y, *values = paired(data, x, y, *by_row.values())
        by_row = dict(zip(by_row, values))
        table, x, y = gather(x, y, data, model, noise, *values)
    sigma_x = by_name(by_row.pop("sigma_x"))
    if type(table) is DaskTable:
        table, taken = table.taking_in(
            **by_row, **{f"sigma_x {name}": given for name, given in sigma_x.items()}
        )
        by_row, sigma_x = dict(zip(by_row, taken)), dict(zip(sigma_x, taken[len(by_row) :]))
    request = partial(request, sigma_x=sigma_x, takes_matrix=True)
    try:
        return _solve(request(**by_row), model, table, x, y)
    except HoldsLimits:
        return _solve(request(**by_row | {"censored": 0.0}), model, table, x, y)


def _solve(request: Request, given: Any, table: Table, x: Names, y: Names) -> Solution:
    if open_counts(given):
        return choose_counts(OpenModel(request, given, table, x, y))
    chooser = chooser_of(given, request)
    table, model, selection = request.bind(with_model(given, "poly1") if chooser else given, table, x, y)
    source = source_of(table, selection)
    check_enough_rows(
        source, 1 if chooser else len(model.parameters) - len(request.constraints.fixed) - len(request.priors)
    )
    return (chooser or run)(request, model, source, Origin.of(table, selection))

"""`fit`: from what the user passed to a result."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.cluster import DaskTable
from gradfit.data.inputs import bind_text, gather, source_of
from gradfit.data.pairing import paired
from gradfit.data.selection import Selection
from gradfit.descent.methods import Descent
from gradfit.engine.losses import POISSON
from gradfit.engine.state import BUDGET_SPENT
from gradfit.errors import FitWarning, InputError, Note
from gradfit.fitting.choosing import CHOOSERS
from gradfit.fitting.request import Options
from gradfit.fitting.running import solve
from gradfit.fitting.shortcut import quick_fit
from gradfit.formula.naming import split_sides
from gradfit.inference.solution import Step
from gradfit.models.function import bind_function
from gradfit.results.fit import Fit


def fit(
    model: str | Callable[..., Any],
    x: Any = None,
    y: Any = None,
    *,
    data: Any = None,
    start: dict[str, float] | None = None,
    bounds: dict[str, tuple[float | None, float | None]] | None = None,
    fixed: dict[str, float] | None = None,
    sigma: Any = None,
    weights: Any = None,
    where: Any = None,
    loss: str = "squares",
    method: str | Descent = "auto",
    callback: Callable[[Step], Any] | None = None,
) -> Fit:
    """Fit a model to data.

    model: a formula, a model's name, "poly", "auto", or a function f(x, a, b, …).
    x, y: arrays, or names of columns of `data`. Several names as y are replicates.
    data: a file's name, a data frame or a dict of columns.
    start, fixed, bounds: a value, or (low, high), for any of the parameters.
    sigma: each y's standard deviation, taken as true.
    weights: relative weights on the squared residuals, in proportion to 1/sigma².
    where: a condition that selects rows, such as "x > 2".
    loss: "squares", "huber", "cauchy", "relative" or "poisson".
    method: "auto", or a descent method by name or as an object such as `SGD(learning_rate=0.1)`.
    callback: gets each new entry of the history, and stops the run by returning true.
    """
    if type(x) is np.ndarray is type(y) and type(model) is str and (start is None or type(start) is dict):
        is_plain = data is bounds is fixed is sigma is weights is where is callback is None
        if (
            is_plain
            and loss == "squares"
            and method == "auto"
            and (found := quick_fit(model, x, y, start or {}))
        ):
            return Fit(found)
    options = Options(start, bounds, fixed, loss, method, sigma is not None)
    if callback is not None and not callable(callback):
        raise InputError("callback must be a function that takes an entry of the history.")
    with progress.Task("Fitting"):
        data, x, y, sigma, weights, where = paired(data, x, y, sigma, weights, where)
        table, x_names, y_names = gather(x, y, data, model, where, sigma, weights)
        if type(table) is DaskTable:
            table, (sigma, weights, where) = table.taking_in(sigma=sigma, weights=weights, where=where)
        chooser = None
        if callable(model):
            table, binding = bind_function(model, table, x_names, y_names, options)
        else:
            if (isinstance(model, str) and model[-4:].lower() in CHOOSERS) or str(model)[-1:].isspace():
                left, right = split_sides(model)
                chooser = CHOOSERS.get(right.lower())
                model = left + "poly1" if chooser else model
            binding = bind_text(
                model, table, x_names, y_names, () if chooser else options.names, (sigma, weights)
            )
        selection = Selection(binding, table.names, sigma, weights, where, options.loss == POISSON)
        source = source_of(table, selection)
        found = (chooser or solve)(selection, source, options, callback)
    if table.paths or table.remarks or table.units:
        found.paths = table.paths
        found.units = {name: table.units[name] for name in selection.needed if name in table.units}
        found.remarks = [*[Note("reading", remark) for remark in table.remarks], *found.remarks]
    if found.estimate.status >= BUDGET_SPENT:
        ending = next(note for note in found.remarks if note.code == found.estimate.status_name)
        warnings.warn(ending, FitWarning, stacklevel=2)
    return Fit(found)

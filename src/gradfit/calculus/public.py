"""Gradients, Taylor polynomials and minima of a formula."""

import math
import numbers
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradfit import limits, progress
from gradfit.calculus import newton
from gradfit.calculus.objective import OVERFLOW, Objective
from gradfit.calculus.results import Minimum, Taylor
from gradfit.calculus.rules import descend_by
from gradfit.descent.methods import Descent, as_method
from gradfit.engine.estimate import Step
from gradfit.errors import FitWarning, InputError
from gradfit.formula.function import Function
from gradfit.models.constraints import Constraints, named_numbers
from gradfit.text import listing


def gradient(formula: str, at: Mapping[str, float] | None = None) -> dict[str, Any]:
    """The partial derivatives by name: their values at a point, or without one, their formulas."""
    function = Function(formula)
    if at is None:
        from gradfit.formula.written import derivative_texts

        return derivative_texts(function, function.names)
    point = function.point(named_numbers(at, "at"), "at")
    vector = function.gradient(point)
    if not np.isfinite(function.value(point)) or np.isnan(vector).any():
        raise InputError(
            f"The formula has no gradient at {function.place(point)}. Choose a point in its domain."
        )
    return function.named(vector)


def directional_derivative(formula: str, at: Mapping[str, float], direction: Mapping[str, float]) -> float:
    """The slope along `direction`, whose length does not matter. A variable left out of it does not move."""
    partials = gradient(formula, named_numbers(at, "at"))
    way = Function(formula).point(named_numbers(direction, "direction"), "direction", default=0.0).tolist()
    if not any(way):
        raise InputError("The direction is zero, so it points nowhere. Give some variable a part in it.")
    longest = max(map(abs, way))
    way = [part / longest for part in way]
    return sum(partial * part for partial, part in zip(partials.values(), way) if part) / math.hypot(*way)


def taylor(formula: str, at: float | Mapping[str, float] = 0.0, order: int = 5) -> Taylor:
    """The polynomial that matches a formula of one variable at a point, in value and `order` derivatives."""
    from gradfit.calculus.expansion import coefficients

    function = Function(formula)
    if len(function.names) > 1:
        raise InputError(
            f"A Taylor series needs one variable, but the formula has {listing(function.names)}. "
            "Write numbers for the others."
        )
    if not isinstance(order, numbers.Integral) or not 0 <= int(order) <= limits.TAYLOR_ORDER:
        raise InputError(f"The order must be a whole number from 0 to {limits.TAYLOR_ORDER}, not {order!r}.")
    if isinstance(at, Mapping) and function.names:
        at = function.point(named_numbers(at, "at"), "at")[0]
    if not isinstance(at, numbers.Real) or not abs(at) <= 1.7e308:
        raise InputError(f"at must be a finite number, not {at!r:.50}.")
    return Taylor(function, float(at), coefficients(function, float(at), int(order)))


def minimize(
    formula: str,
    start: Mapping[str, float] | None = None,
    *,
    method: str | Descent = "auto",
    bounds: dict[str, tuple[float | None, float | None]] | None = None,
    callback: Callable[[Step], Any] | None = None,
) -> Minimum:
    """Descend from `start` to a local minimum of a formula in one or more variables.

    start, bounds: a value, or (low, high), for any of the variables. One with no start begins at 1.
    method: "auto" (Newton's), or a descent method by name or as an object such as `GD(learning_rate=0.1)`.
    callback: gets each new entry of the history, and stops the run by returning true.
    """
    function, constraints, rule = Function(formula), Constraints(start, bounds), as_method(method)
    if not function.names:
        raise InputError("The formula has no variable, so there is nothing to minimise. Write it in x.")
    if rule and (rule.ridge or (rule.batch_size or 1) > 1):
        raise InputError("ridge and batch_size are for fits to rows. Leave them out, or add to the formula.")
    if callback is not None and not callable(callback):
        raise InputError("callback must be a function that takes an entry of the history.")
    spans = constraints.bounds | {name: (value, value) for name, value in constraints.fixed.items()}
    function.check_names(spans, "bounds")
    ranges = np.array([spans.get(name, (-np.inf, np.inf)) for name in function.names])
    objective = Objective(function, ranges.T)

    def watch(entry: np.ndarray) -> Any:
        assert callback
        return callback(Step(int(entry[0]), float(entry[1]), function.named(entry[2:])))

    with progress.Task("Minimising"), np.errstate(all="ignore"):  # rays are followed until they overflow
        first = objective.at(function.point(constraints.start, "start", default=1.0))
        if not abs(first.value) < OVERFLOW:
            raise InputError(
                f"The formula has no finite value at {function.place(first.point)}. Give another start."
            )
        if rule:
            path = descend_by(objective, rule, first.point, callback and watch)
        else:
            path = newton.descend(objective, first.point, callback and watch)
    if path.note:
        warnings.warn(path.note, FitWarning, stacklevel=2)
    return Minimum(function, path, rule, objective.bounds)

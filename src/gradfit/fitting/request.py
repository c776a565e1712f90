"""Checking the options of a fit, and turning them into a problem."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradfit.data.rows import Source
from gradfit.descent.methods import as_method
from gradfit.engine.losses import LOSSES, POISSON, RELATIVE
from gradfit.errors import InputError
from gradfit.formula.model import Model
from gradfit.solvers.plan import centring, plan_for
from gradfit.solvers.problem import Problem


class Options:
    """Equal bounds count as a fixed value, and a fixed parameter needs no start and no bounds."""

    def __init__(
        self, start: Any, bounds: Any, fixed: Any, loss: Any, method: Any, sigma_known: bool
    ) -> None:
        self.start = {} if start is None else named_numbers(start, "start")
        self.fixed = {} if fixed is None else named_numbers(fixed, "fixed")
        self.bounds = {} if bounds is None else _bounds(bounds)
        self.names = (*self.start, *self.fixed, *self.bounds)
        if self.fixed or self.bounds:
            self._reconcile()
        self.loss = LOSSES.get(loss.lower(), -1) if isinstance(loss, str) else -1
        if self.loss < 0:
            raise InputError(f"Unknown loss {loss!r}. Use one of: {', '.join(LOSSES)}.")
        if sigma_known and self.loss in (POISSON, RELATIVE):
            raise InputError(
                f"The {loss} loss sets each row's noise itself. Leave sigma out, or give weights."
            )
        self.sigma_known = sigma_known
        self.method = as_method(method)

    def _reconcile(self) -> None:
        for name, (low, high) in self.bounds.items():
            for kind, values in (("start", self.start), ("fixed value", self.fixed)):
                if name in values and not low <= values[name] <= high:
                    raise InputError(
                        f"The {kind} of {name}, {values[name]:g}, is outside its bounds ({low:g}, {high:g}). "
                        "Change one."
                    )
            if low == high:
                self.fixed[name] = low
        self.start = {name: value for name, value in self.start.items() if name not in self.fixed}
        self.bounds = {name: pair for name, pair in self.bounds.items() if name not in self.fixed}

    def problem(self, model: Model, source: Source, orthogonal: bool = True) -> Problem:
        fixed = tuple(name for name in model.parameters if name in self.fixed) if self.fixed else ()
        plan = plan_for(model, fixed, orthogonal)
        settings = [self.fixed[name] for name in fixed]
        if plan.orthogonal:
            settings = centring(*source.extent[0].tolist())
        bounds = None
        if self.bounds and not plan.orthogonal:
            bounds = np.array([self.bounds.get(name, (-math.inf, math.inf)) for name in plan.free]).T
        return Problem(plan, source, self.loss, bounds, settings, self.sigma_known)


def named_numbers(given: Any, what: str) -> dict[str, float]:
    try:
        values = {name: float(value) for name, value in given.items()}
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must give a number for each name, as in {what}={{'a': 1.5}}.") from error
    if not math.isfinite(sum(values.values())):
        for name, value in values.items():
            if not math.isfinite(value):
                raise InputError(f"{what} gives {name} the value {value}. Give a finite number.")
    return values


def _bounds(given: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    try:
        bounds = {
            name: (-math.inf if low is None else float(low), math.inf if high is None else float(high))
            for name, (low, high) in given.items()
        }
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            "bounds must give (low, high) for each name, as in bounds={'a': (0, None)}."
        ) from error
    for name, (low, high) in bounds.items():
        if not low <= high or low == math.inf or high == -math.inf:
            raise InputError(
                f"The bounds of {name}, ({low:g}, {high:g}), leave no value. Put the lower one first."
            )
    return bounds

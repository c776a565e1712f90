"""How `curve_fit` leads the default solver: with or without p0, and within maxfev."""

import math
from typing import Any

from gradfit.data.binding import Names
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import BUDGET_SPENT
from gradfit.fitting.policy import Automatic
from gradfit.fitting.refusals import check_representable, undefined_everywhere
from gradfit.fitting.request import Options
from gradfit.inference.solution import Solution
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import is_poor

_FEW_ROWS = 20  # too few for the residuals to give a false minimum away


def plain_start(names: Names, options: Options) -> list[float]:
    """Where SciPy starts without p0: at 1, or inside the bounds."""

    def inside(low: float, high: float) -> float:
        if math.isinf(high):
            return low + 1 if math.isfinite(low) else 1.0
        return low / 2 + high / 2 if math.isfinite(low) else high - 1

    return [inside(*options.bounds.get(name, (-math.inf, math.inf))) for name in names]


class _Rationed(Problem):
    """Under `maxfev`. A limit below SciPy's default is meant to end the fit, so no search follows."""

    def __init__(self, problem: Problem, most_calls: int) -> None:
        self.__dict__.update(problem.__dict__)
        self.most_calls = most_calls

    def descend(
        self, start: Any, scale: float = 0.0, watcher: Watcher | None = None, **options: Any
    ) -> Estimate:
        if "budget" in options:
            return super().descend(start, scale, watcher, **options)
        model, calls = self.plan.model, self.plan.size + 1
        budget = self.most_calls // calls if model.function and not model.jacobian else self.most_calls
        estimate = super().descend(start, scale, watcher, budget=max(budget, 1), **options)
        if estimate.status == BUDGET_SPENT and self.most_calls < 200 * calls:
            raise _not_found(f"Number of calls to function has reached maxfev = {self.most_calls}. Raise it.")
        return estimate


def _not_found(reason: str) -> RuntimeError:
    return RuntimeError(f"Optimal parameters not found: {reason}")


def solve_curve(problem: Problem, options: Options, most_calls: Any) -> Solution:
    if most_calls:
        problem = _Rationed(problem, int(min(most_calls, 1e9)))
    estimate = (
        Automatic(problem, options.start).solve() if options.start else _without_start(problem, options)
    )
    if not math.isfinite(estimate.loss):
        raise undefined_everywhere(problem, estimate.point)
    if estimate.status == BUDGET_SPENT:
        raise _not_found("The descent did not end within its steps. Give p0, bounds, or a higher maxfev.")
    return Solution(problem.plan, estimate, problem, ())


def _without_start(problem: Problem, options: Options) -> Estimate:
    """The search and SciPy's start back each other up. A search by real calls is slow, so it comes second."""
    plan, automatic = problem.plan, Automatic(problem, {})
    if plan.linear == plan.size:
        return automatic.solve()
    attempts = [automatic.solve, lambda: problem.descend(problem.point(plain_start(plan.free, options)))]
    first, second = attempts[::-1] if plan.model.function else attempts
    estimate = first()
    if problem.source.count < _FEW_ROWS or is_poor(problem, estimate):
        other = second()
        estimate = other if problem.is_better(other, estimate) else estimate
    check_representable(problem, estimate, plan.model.columns)
    return estimate

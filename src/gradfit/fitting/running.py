"""From a request, a model and rows to a solution."""

import math
import warnings
from typing import Any

from gradfit.data.dominance import check_weights
from gradfit.data.rows import Rows, Source
from gradfit.engine.state import BUDGET_SPENT
from gradfit.errors import FitWarning, InputError
from gradfit.fitting import policy
from gradfit.fitting.levels import solve_with_levels
from gradfit.fitting.refusals import undefined_everywhere
from gradfit.fitting.request import Request
from gradfit.inference.solution import Origin, Solution
from gradfit.models.model import Model
from gradfit.search.finder import PATIENCE

_HUGE = 1e140


def run(request: Request, model: Model, source: Source, origin: Origin, patience: int = PATIENCE) -> Solution:
    check_size_of_y(source)
    check_weights(source, len(model.parameters) - len(request.constraints.fixed))
    if request.levels:
        problem = request.problem(model, source)
        watcher = None if request.method or request.priors else request.watcher(problem)
        problem, estimate = solve_with_levels(problem, request.levels, watcher, patience)
        if estimate.merit == math.inf:
            raise undefined_everywhere(problem, estimate.point)
        if not (request.method or request.priors):
            return Solution(problem, estimate, origin)
        request, source = request.but(noise=problem.noise, levels=()), problem.source
    if request.method and len(request.constraints.fixed) < len(model.parameters):
        from gradfit.fitting.by_descent import descend

        return descend(request, request.method, model, source, origin)
    if request.is_stated:  # the solver keeps bounds and priors only on the user's own parameters
        from gradfit.fitting.stated import solve_stated

        problem = request.problem(model, source, bool(request.constraints.bounds or request.priors))
        solution = solve_stated(request, problem, origin, patience)
    else:
        solution = _solve_plain(request, model, source, origin, patience)
    if not (type(source) is Rows and source.is_own):
        solution.read_rows_now()
    elif not solution.evaluator.is_compiled:  # the function may depend on what its caller changes next
        _ = solution.doubt
    return solution


def _solve_plain(request: Request, model: Model, source: Source, origin: Origin, patience: int) -> Solution:
    problem, constraints = request.problem(model, source), request.constraints
    estimate = policy.solve(problem, request.callback and request.watcher(problem), patience)
    if constraints.bounds and constraints.are_broken_by(problem.parameters.named(estimate.point)):
        problem = problem.as_written()  # the solver cannot keep bounds in a basis of its own
        estimate = policy.solve(problem, request.watcher(problem), patience)
    if estimate.merit == math.inf:
        raise undefined_everywhere(problem, estimate.point)
    return Solution(problem, estimate, origin)


def is_within_float64(largest_y: Any, largest_weight: Any) -> Any:
    """Whether the squares of y, with the roots of the weights applied, neither overflow nor vanish."""
    has_weight = (largest_weight > 1 / _HUGE) & (largest_weight < _HUGE)
    return (
        has_weight
        & (largest_y < _HUGE / largest_weight)
        & ((largest_y == 0) | (largest_y > 1 / _HUGE / largest_weight))
    )


def check_size_of_y(source: Source) -> None:
    low, high = source.extent[source.inputs].tolist()
    weight = float(source.extent[source.inputs + 1, 1]) if source.weighted else 1.0
    if not is_within_float64(max(-low, high), weight):
        what = "y in units of its sigma or weights" if source.weighted else "y"
        raise InputError(f"The squares of {what} are beyond float64. Multiply or divide by a power of ten.")


def check_enough_rows(source: Source, free: int) -> None:
    if source.count >= max(free, 1):
        return
    counts = {"with a missing value": source.missing, "left out": source.excluded}
    losses = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    why = f" (of {source.read:,}: {losses})" if losses else ""
    remedy = (
        "Add rows, fix some parameters, or use a simpler model."
        if source.count
        else "Check the data and where."
    )
    if not source.count:
        raise InputError(f"A fit needs a measured y, but there are only 0 usable rows{why}. {remedy}")
    raise InputError(
        f"The model has {free} free parameters, but there are only {source.count} usable rows{why}. {remedy}"
    )


def warn_of_failure(solution: Solution, stacklevel: int) -> None:
    if solution.estimate.status >= BUDGET_SPENT:
        warnings.warn(solution.ending, FitWarning, stacklevel=stacklevel + 1)

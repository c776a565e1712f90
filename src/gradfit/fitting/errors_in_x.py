"""How a fit with errors in x sets out: from the plain fit, and with no more effort than its rows need."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STOPPED
from gradfit.errors import InputError
from gradfit.inference.outcomes import Outcomes
from gradfit.models.orthogonal import Orthogonal
from gradfit.noise import SQUARES
from gradfit.search.approach import WARM_ROWS, approach
from gradfit.search.forms import is_odd
from gradfit.solvers.batch import Batch
from gradfit.solvers.problem import Problem, Watcher

Policy = Callable[[Problem, Watcher | None, int], Estimate]
AnyProblem = TypeVar("AnyProblem", bound=Problem)
_SETTLED = 1e-10  # the share of the loss that looking harder for the nearest points may still gain
_NUDGE = 1e-6  # of the range of x


def solve(problem: Problem, policy: Policy, watcher: Watcher | None, patience: int) -> Estimate:
    """`policy` solves the plain problem. A single problem is left with the evaluator that sufficed."""
    parameters, start = problem.parameters, problem.start
    if len(start) < parameters.size:
        return _from_plain_fits(problem, None, policy, watcher, patience)
    point = parameters.from_user(problem.point([start[name] for name in parameters.free]))
    estimate = _descend(problem, point, watcher)
    is_doubtful = estimate.is_unsound | (estimate.rejected_steps > 1) | is_odd(problem, estimate.point)
    is_doubtful &= (estimate.status != STOPPED) & (patience > 0)
    return problem.amend(estimate, is_doubtful, _from_plain_fits, policy, watcher, patience)


def _from_plain_fits(
    problem: Problem, started: Estimate | None, policy: Policy, watcher: Watcher | None, patience: int
) -> Estimate:
    """Noise in x flattens the plain fit, which may then lie in another basin, so it has rivals."""
    plain = _plain(problem)
    first = policy(plain, None, patience)
    best = _descend(problem, first.point, watcher)
    if not watcher:
        best = _or_from(problem, best, _mirrored(problem, best.point))
        if not isinstance(problem, Batch):
            best = _or_from(problem, best, policy(_reweighted(problem, first.point), None, patience).point)
    best.start_replaced, best.is_ambiguous = first.start_replaced, first.is_ambiguous
    return best if started is None else best.unless(started.is_better(best), started)


def _plain(problem: Problem, **changes: Any) -> Problem:
    assert isinstance(problem.evaluator, Orthogonal)
    plain = problem.evaluator.plain
    return problem.but(evaluator=plain, parameters=plain.parameters, **changes)


def _reweighted(problem: Problem, point: np.ndarray) -> Problem:
    """The plain problem in which each row's variance includes what x adds to it on the curve at `point`."""
    rows = problem.some_rows(WARM_ROWS)
    weights = problem.evaluator.adjusted(rows, point).weights
    return _plain(problem, source=rows.with_targets(rows.y, np.where(weights > 0, weights, rows.weights)))


def _mirrored(problem: Problem, point: np.ndarray) -> np.ndarray | None:
    """A line cannot turn through the vertical by steps. Negated, it has the same root and lies beyond."""
    parameters = problem.parameters
    if parameters.nonlinear or not problem.evaluator.is_flat:  # type: ignore[attr-defined]
        return None
    return np.where(np.arange(point.shape[-1]) < parameters.size, -point, point)


def _or_from(problem: Problem, best: Estimate, point: np.ndarray | None) -> Estimate:
    if point is None:
        return best
    other = approach(problem, point)
    wins = other.is_better(best)
    return best.unless(wins, problem.amend(other, wins, _settle, None))


def _descend(problem: Problem, point: np.ndarray, watcher: Watcher | None) -> Estimate:
    if not problem.can_be_sampled and not isinstance(problem, Batch):
        _check_rows_are_independent(problem, point)
    return _settle(problem, approach(problem, point, watcher), watcher)


def _settle(problem: Problem, estimate: Estimate, watcher: Watcher | None) -> Estimate:
    """Descend again with more effort, until more would change nothing."""
    if (harder := _harder(problem)) is None:
        return estimate
    goes_on = _differs(harder, estimate) | np.logical_not(estimate.converged)
    goes_on &= (estimate.status != STOPPED) & (estimate.merit < math.inf)
    estimate = harder.amend(estimate, goes_on, _descend_again, watcher)
    if not isinstance(problem, Batch) and goes_on:
        problem.evaluator = harder.evaluator
    return estimate


def _descend_again(problem: Problem, estimate: Estimate, watcher: Watcher | None) -> Estimate:
    return _settle(problem, problem.descend(estimate.point, watcher=watcher).continuing(estimate), watcher)


def _harder(problem: AnyProblem) -> AnyProblem | None:
    finer = problem.evaluator.finer if isinstance(problem.evaluator, Orthogonal) else None
    return finer and problem.but(evaluator=finer)


@np.errstate(invalid="ignore")
def _differs(problem: Problem, estimate: Estimate) -> Any:
    """Whether the problem has another sum of squares at the estimate's point than the estimate says."""
    change = abs(problem.but(noise=SQUARES).loss_at(estimate.point) - estimate.rss)
    return change > _SETTLED * estimate.rss + (estimate.rounding * estimate.rss) ** 0.5 + estimate.rounding


def solve_shared(
    batch: Batch, solve: Callable[[Batch], None], outcomes: Outcomes, places: np.ndarray
) -> None:
    """A joint fit is made again as a whole while more effort would change any of its curves."""
    solve(batch)
    if outcomes.whole and (harder := _harder(batch)):
        fitted = outcomes.has_fit[places]
        if _differs(harder.take(fitted), outcomes.whole.take(places[fitted])).any():
            solve_shared(harder, solve, outcomes, places)


def with_effort_of(problem: Problem, point: np.ndarray, head: Estimate) -> Problem:
    """One curve of many, with the effort that gave it its sum of squares."""
    while (harder := _harder(problem)) and _differs(problem, Estimate(head.numbers, point, head.size)):
        problem = harder
    return problem


def _check_rows_are_independent(problem: Problem, point: np.ndarray) -> None:
    """Each row's x moves on its own, so a nudge to every other row must leave the rest as they were."""
    rows, evaluator = problem.some_rows(0), problem.evaluator
    values, nudged = evaluator.on_rows(rows, point)[0], np.array(rows.x)
    nudged[:, ::2] += _NUDGE * np.ptp(nudged, axis=1, keepdims=True)
    try:
        again = evaluator.evaluate(nudged, point)[0]
    except (ArithmeticError, IndexError, ValueError):
        again = np.full(rows.count, np.inf)
    if not np.allclose(again[1::2], values[1::2], rtol=1e-12, atol=0, equal_nan=True):
        raise InputError("sigma_x needs a model whose value in each row follows from that row's x alone.")

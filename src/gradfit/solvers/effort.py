"""Errors in x take no more effort than the rows need: it is raised until more would change nothing."""

from typing import Any, TypeVar, cast

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import CONVERGED, STOPPED
from gradfit.models.orthogonal import CAREFUL, Orthogonal
from gradfit.noise import SQUARES
from gradfit.solvers.batch import Batch
from gradfit.solvers.problem import Problem, Watcher

AnyProblem = TypeVar("AnyProblem", bound=Problem)
_SETTLED = 1e-9  # the share of the squares that looking harder for the nearest points may still change
_ASTRAY = 1e-2  # the share from which too little effort may have misled the whole descent


def settle(
    problem: Problem, estimate: Estimate, start: np.ndarray, watcher: Watcher | None = None
) -> Estimate:
    """For a descent from `start`. A single problem is left with the evaluator that sufficed."""
    if (harder := with_more_effort(problem)) is None:
        return estimate
    change = _change(harder, estimate)
    # Too little effort can also stall a descent, by making the loss rough beside its end.
    may_be_rough = (estimate.status != CONVERGED) & (cast(Orthogonal, problem.evaluator).level <= CAREFUL)
    goes_on = ((change > _SETTLED) | may_be_rough) & (estimate.status != STOPPED)
    if isinstance(problem, Batch):
        return harder.amend(estimate, goes_on, _descend_again, start, change > _ASTRAY, watcher)
    if goes_on:
        estimate = _descend_again(harder, estimate, start, change > _ASTRAY, watcher)
        problem.evaluator = harder.evaluator
    return estimate


def _descend_again(
    problem: Problem, estimate: Estimate, start: np.ndarray, is_astray: Any, watcher: Watcher | None
) -> Estimate:
    again = problem.descend(estimate.point, watcher=watcher).continuing(estimate)
    again = problem.amend(again, is_astray & (again.status != STOPPED), _or_afresh, start)
    return settle(problem, again, start, watcher)


def _or_afresh(problem: Problem, estimate: Estimate, start: np.ndarray) -> Estimate:
    afresh = problem.descend(start)
    return estimate.unless(afresh.is_better(estimate), afresh)


def with_more_effort(problem: AnyProblem) -> AnyProblem | None:
    finer = problem.evaluator.finer if isinstance(problem.evaluator, Orthogonal) else None
    return None if finer is None else problem.but(evaluator=finer)


def with_effort_of(problem: Problem, point: np.ndarray, head: Estimate) -> Problem:
    """One curve of many, with the effort that gave it its sum of squares."""
    while (harder := with_more_effort(problem)) and differs(
        problem, Estimate(head.numbers, point, head.size)
    ):
        problem = harder
    return problem


def differs(problem: Problem, estimate: Estimate) -> Any:
    """Whether the problem has another sum of squares at the estimate's point than the estimate says."""
    return _change(problem, estimate) > _SETTLED


@np.errstate(all="ignore")
def _change(problem: Problem, estimate: Estimate) -> Any:
    """As a share, beyond rounding. It is infinite where either sum is undefined."""
    rss, rounding = estimate.rss, estimate.rounding
    squares = problem.but(noise=SQUARES, further=()).loss_at(estimate.point)
    change = (abs(squares - rss) - (rounding * rss) ** 0.5 - rounding) / (rss + 1e-300)
    return np.fmin(change, np.inf)

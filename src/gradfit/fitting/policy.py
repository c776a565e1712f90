"""The one policy of the default method: follow a start if there is one, search if not, and check the result.

It leads one curve and a `Batch` of many alike. A condition is then a truth value or an array of them, and
`problem.amend` applies a step to the curves that meet it.
"""

import math
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import BUDGET_SPENT, CONVERGED, STALLED, STOPPED
from gradfit.fitting import errors_in_x
from gradfit.formula.graph import evaluate
from gradfit.search.approach import WARM_ROWS, approach, feasible
from gradfit.search.borrowing import Borrower
from gradfit.search.breaks import confirm_corner, scan_breaks
from gradfit.search.finder import PATIENCE
from gradfit.search.forms import is_odd, standardise
from gradfit.search.shifting import by_way_of_zero, is_far_from_zero, is_hampered
from gradfit.search.state_finder import finder_for, is_in_doubt
from gradfit.solvers.batch import Batch
from gradfit.solvers.bulk import is_quick, screen
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.refinement import refine
from gradfit.solvers.residuals import has_structure, is_poor

# After a rough descent, shorter first steps from the same start often end lower: (projected, initial radius).
_RETRIES = ((0, 0.01), (1, 0.1), (0, 0.1), (1, 1.0))
_SHORT_BUDGET = 200  # a caller who allows fewer sweeps means the fit to end there


def solve(problem: Problem, watcher: Watcher | None = None, patience: int = PATIENCE) -> Estimate:
    """With no `patience`, a start is never replaced."""
    parameters, start = problem.parameters, problem.start
    if isinstance(problem, Batch) and (parameters.roles.breaks or not is_quick(problem)):
        return problem.amend_each(problem.unsolved(), True, lambda curve, _: solve(curve, None, patience))
    if problem.evaluator.moves_x:
        return errors_in_x.solve(problem, solve, watcher, patience)
    if parameters.is_linear:
        return _recentre(problem, _solve_linear(problem, watcher), patience)
    if start.keys() >= parameters.nonlinear_set:
        point = _first_point(problem)
        estimate = approach(problem, point, watcher)
        if problem.model.has_states:
            is_doubtful = (
                is_in_doubt(problem, estimate, point) & (patience > 0) & (estimate.status != STOPPED)
            )
            return problem.amend(estimate, is_doubtful, _search_instead, watcher, patience)
        return problem.amend(estimate, needs_review(problem, estimate), _review, point, watcher, patience)
    estimate = _search(problem, watcher, patience)
    is_poor_near_start = problem.shows(is_poor, estimate, not parameters.nonlinear_set.isdisjoint(start))
    return _conclude(problem, estimate, is_poor_near_start, watcher, patience)


def _search(problem: Problem, watcher: Watcher | None, patience: int) -> Estimate:
    if isinstance(problem, Batch):
        return Borrower(problem, patience).find()
    return finder_for(problem, watcher, patience).find()


def _solve_linear(problem: Problem, watcher: Watcher | None) -> Estimate:
    parameters, start = problem.parameters, problem.start
    point = problem.point([start.get(name, 0.0) for name in parameters.free])
    if start:
        point = parameters.from_user(point)
    if len(start) < parameters.size and not problem.noise.is_quadratic:
        point = problem.stand_in(WARM_ROWS).descend(point).point
    estimate = approach(problem, feasible(problem, point), watcher)
    if start:
        estimate = problem.amend(estimate, estimate.merit == math.inf, _solve_linear_afresh, watcher)
    if point.ndim == 1 and estimate.status != STOPPED:
        refine(problem, estimate)
    return estimate


def _solve_linear_afresh(problem: Problem, _: Estimate, watcher: Watcher | None) -> Estimate:
    estimate = _solve_linear(problem.but(start={}), watcher)
    estimate.start_replaced = True
    return estimate


def _first_point(problem: Problem) -> np.ndarray:
    """The start. The linear parameters that it leaves out are solved for."""
    free, start = problem.parameters.free, problem.start
    point = problem.point([start.get(name, 0.0) for name in free])
    if len(start) == len(free):
        return point
    given = [k for k, name in enumerate(free) if name in start]
    solved = screen(problem.stand_in(WARM_ROWS), np.atleast_2d(point))[0].reshape(point.shape)
    solved[..., given] = point[..., given]
    return feasible(problem, solved)


def needs_review(problem: Problem, estimate: Estimate) -> Any:
    """Quick, so that a smooth descent to a sound minimum in standard form costs nothing more."""
    roles = problem.parameters.roles
    is_rough = estimate.rejected_steps > (0 if roles.divisors else 1)
    return estimate.is_unsound | is_rough | bool(roles.breaks) | is_odd(problem, estimate.point)


def _review(
    problem: Problem, estimate: Estimate, point: np.ndarray, watcher: Watcher | None, patience: int
) -> Estimate:
    is_rough = (estimate.rejected_steps > 1) & (estimate.status != STOPPED)
    estimate = problem.amend(
        estimate, is_rough & (problem.is_small | (estimate.status != CONVERGED)), _retry, point
    )
    has_failed = estimate.is_unsound | ((estimate.rejected_steps > 0) & has_pole(problem, estimate))
    has_failed |= problem.shows(
        has_structure, estimate, (estimate.rejected_steps > 1) & np.logical_not(has_failed)
    )
    if 0 < problem.budget < _SHORT_BUDGET:
        has_failed &= estimate.status != BUDGET_SPENT
    return _conclude(problem, estimate, has_failed, watcher, patience)


def _retry(problem: Problem, estimate: Estimate, point: np.ndarray) -> Estimate:
    for projected, radius in _RETRIES:
        again = problem.descend(
            point, projected=projected, initial_radius=radius, budget=min(problem.budget or 300, 300)
        )
        estimate = estimate.unless(again.is_better(estimate), again)
    return estimate


def _conclude(
    problem: Problem, estimate: Estimate, has_failed: Any, watcher: Watcher | None, patience: int
) -> Estimate:
    if patience:
        estimate = problem.amend(
            estimate, has_failed & (estimate.status != STOPPED), _search_instead, watcher, patience
        )
    estimate = _recentre(problem, estimate, patience)
    return problem.amend(estimate, np.logical_not(estimate.start_replaced), _finish)


def _recentre(problem: Problem, estimate: Estimate, patience: int) -> Estimate:
    if patience < PATIENCE or not problem.parameters.roles.has_exponential:
        return estimate
    is_far = is_far_from_zero(problem) & (estimate.status != STOPPED)
    return problem.amend_each(estimate, problem.shows(is_hampered, estimate, is_far), by_way_of_zero)


def _search_instead(problem: Problem, estimate: Estimate, watcher: Watcher | None, patience: int) -> Estimate:
    unstarted = problem.but(start={})
    found = _search(unstarted, watcher, patience)
    wins = found.is_better(estimate, np.where(estimate.converged, 0.1 / problem.rows_per_curve, 1e-7))
    # A sound minimum near a partial start, or a sharp one against a vague one, yields only to a good description.
    is_partial = not problem.start.keys() >= problem.parameters.nonlinear_set
    holds = (is_partial & np.logical_not(estimate.is_unsound)) | (
        estimate.converged & (_is_vague(found) > _is_vague(estimate))
    )
    wins &= np.logical_not(problem.shows(has_structure, found, wins & holds))
    found = unstarted.amend(found, wins, _finish)
    found.start_replaced = True
    return estimate.unless(wins | (found.status == STOPPED), found)


def _is_vague(estimate: Estimate) -> Any:
    return (estimate.errors > np.abs(estimate.point[..., : estimate.size])).mean(axis=-1) > 0.5


def _finish(problem: Problem, estimate: Estimate) -> Estimate:
    is_usable = (estimate.merit < math.inf) & (estimate.status != STOPPED)
    estimate = standardise(problem, estimate, is_usable)
    if problem.parameters.roles.breaks:
        estimate = problem.amend_each(estimate, is_usable, scan_breaks)
    return problem.amend_each(
        estimate, problem.evaluator.is_compiled & (estimate.status == STALLED), confirm_corner
    )


def has_pole(problem: Problem, estimate: Estimate) -> Any:
    """Whether the curve has a pole among the rows. One that has jumped in between two of them is trapped there."""
    parameters, points = problem.parameters, np.atleast_2d(estimate.point)
    if not parameters.roles.divisors:
        return False
    part = problem.gathered(WARM_ROWS)
    first, values = part.spans_for(points)[:, 0], part.by_row(points)
    signs = np.sign([evaluate(divisor, values) for divisor in parameters.roles.divisors])
    crosses: Any = np.maximum.reduceat(signs, first, axis=1) > np.minimum.reduceat(signs, first, axis=1) + 1
    return crosses.any(axis=0).reshape(estimate.point.shape[:-1])[()]

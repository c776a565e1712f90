"""Getting from a point to a minimum of the real loss on all rows, by way of easier problems."""

import math
from functools import partial

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.solvers.bulk import screen
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import WHOLE_ROWS

WARM_ROWS = 2_048


def approach(
    problem: Problem, point: np.ndarray, watcher: Watcher | None = None, projected: int = 0
) -> Estimate:
    """Long data takes most of its steps on a sample, and a loss with many minima on one with fewer.

    A watcher is shown every step, so it gets the plain descent.
    """
    noise, count = problem.noise.easier(), problem.source.count
    is_long = count > 4 * WARM_ROWS and _gains_from_a_sample(problem)
    if watcher or not (is_long or noise):
        return problem.descend(point, watcher=watcher, projected=projected)
    rows = (
        problem.some_rows(WARM_ROWS if count > WHOLE_ROWS else WARM_ROWS // 4) if is_long else problem.source
    )
    warm = problem.but(source=rows, noise=noise or problem.noise).descend(
        point, projected=projected, loss_tolerance=1e-4
    )
    is_useless = warm.is_unsound | (warm.rejected_steps > 1) if is_long else warm.merit == math.inf
    estimate = problem.amend(warm, np.logical_not(is_useless), _go_on, point)
    return problem.amend(estimate, is_useless | estimate.is_unsound, _set_out, point, projected)


def _gains_from_a_sample(problem: Problem) -> bool:
    takes_one_sweep = problem.parameters.is_linear and problem.noise.is_quadratic
    return problem.can_be_sampled and not takes_one_sweep


def _set_out(problem: Problem, _: Estimate, point: np.ndarray, projected: int) -> Estimate:
    return problem.descend(point, projected=projected)


def _go_on(problem: Problem, warm: Estimate, start: np.ndarray) -> Estimate:
    estimate = problem.descend(warm.point)
    if start.ndim == 1:
        estimate.history = partial(_with_start, problem, start, estimate.robust_scale, estimate.history)
    return estimate


def _with_start(problem: Problem, start: np.ndarray, scale: float, later: np.ndarray) -> np.ndarray:
    values = start[: problem.parameters.size].clip(*problem.limits)
    first = [0, problem.loss_at(problem.point(values), scale) / problem.source.count, *values]
    return np.vstack([first, later + np.eye(len(first))[0]])


def feasible(problem: Problem, point: np.ndarray) -> np.ndarray:
    """Some losses need a curve on the data's side of zero. Where squares gave none, fit data lifted further out."""
    if not problem.noise.power:
        return point
    points = np.array(point, ndmin=2)
    stuck = np.flatnonzero(np.isinf(problem.loss_at(point)))
    for share in 4.0 ** np.arange(-5, 2):
        if not len(stuck):
            break
        part = problem.take(stuck)
        squares = part.stand_in(WARM_ROWS)
        rows, (first, end) = squares.some_rows(WARM_ROWS), squares.spans_for(stuck).T
        lifts = np.copysign(np.maximum.reduceat(np.abs(rows.y), first), np.add.reduceat(rows.y, first))
        lifted = rows.with_targets(
            problem.noise.eased(rows.y, lifts.repeat(end - first), share), rows.weights
        )
        moved, _ = screen(squares.but(source=lifted), points[stuck])
        freed = np.isfinite(np.atleast_1d(part.loss_at(moved if point.ndim > 1 else moved[0])))
        points[stuck[freed]], stuck = moved[freed], stuck[~freed]
    return points.reshape(point.shape)

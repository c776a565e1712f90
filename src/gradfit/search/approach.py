"""Getting from a point to a minimum of the real loss on all rows, by way of easier problems."""

import math
from functools import partial

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.losses import CAUCHY, HUBER, SQUARES
from gradfit.search.stand_ins import stand_in
from gradfit.solvers.batches import screen
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import WHOLE_ROWS

WARM_ROWS = 2_048


def approach(
    problem: Problem, point: np.ndarray, watcher: Watcher | None = None, projected: int = 0
) -> Estimate:
    """A watcher is shown every step, so it gets the plain descent."""
    warm = None if watcher else _warm_up(problem, point, projected)
    if warm:
        estimate = problem.descend(warm.point)
        if estimate.converged and not estimate.doubtful:
            estimate.history = partial(
                _with_start, problem, warm.history[0, 2:], estimate.robust_scale, estimate.history
            )
            if not (isinstance(problem.source, Rows) and problem.source.is_own):
                _ = estimate.history  # now, while the caller's arrays are as they were
            return estimate
    return problem.descend(point, watcher=watcher, projected=projected)


def _with_start(problem: Problem, start: np.ndarray, scale: float, later: np.ndarray) -> np.ndarray:
    first = [0, problem.loss_at(problem.point(start), scale) / problem.source.count, *start]
    return np.vstack([first, later + np.eye(len(first))[0]])


def _warm_up(problem: Problem, point: np.ndarray, projected: int) -> Estimate | None:
    """Long data takes most of its steps on a sample. Huber's loss has one minimum where Cauchy's has many."""
    plan, count = problem.plan, problem.source.count
    one_sweep = plan.linear == plan.size and problem.loss == SQUARES
    is_long = count > 4 * WARM_ROWS and not (one_sweep or plan.model.function)
    if not is_long and problem.loss != CAUCHY:
        return None
    rows = (
        problem.some_rows(WARM_ROWS if count > WHOLE_ROWS else WARM_ROWS // 4) if is_long else problem.source
    )
    easier = problem.but(source=rows, loss=HUBER if problem.loss == CAUCHY else problem.loss)
    warm = easier.descend(point, projected=projected, loss_tolerance=1e-4)
    is_sound = warm.converged and not warm.doubtful and warm.rejected_steps < 2
    return warm if is_sound or (not is_long and math.isfinite(warm.loss)) else None


def feasible(problem: Problem, point: np.ndarray) -> np.ndarray:
    """Counts need a positive curve. Where squares gave none, fit data that are lifted more and more."""
    if not problem.noise_power or problem.loss_at(point) < math.inf:
        return point
    squares = stand_in(problem, WARM_ROWS)
    rows = squares.some_rows(WARM_ROWS)
    for lift in np.abs(rows.y).max() * 4.0 ** np.arange(-5, 2):
        lifted = np.array(rows.columns)
        lifted[rows.inputs] += lift
        moved = screen(squares.but(source=Rows(lifted, rows.inputs)), point[None])[0, :-1]
        if problem.loss_at(moved) < math.inf:
            return moved
    return point

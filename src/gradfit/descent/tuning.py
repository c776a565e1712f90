"""Leading a run that has no learning rate.

Before each epoch the parameters are whitened by the triangle of a sweep, so that the loss curves alike in
all directions whatever the units. The rule takes its own steps in those coordinates. An epoch that raises
the loss is taken back and the rate is cut, and the run ends when the triangle shows nothing left to gain.
"""

import math

import numpy as np

from gradfit import progress
from gradfit.descent.methods import Descent
from gradfit.descent.runner import position, rows_per_slice, tell
from gradfit.engine.epochs import record_epoch, run_epoch
from gradfit.engine.interpreter import aligned
from gradfit.engine.rules import Run
from gradfit.engine.state import BUDGET_SPENT, CONVERGED, DIVERGED, EPOCHS_DONE, RUNNING, STALLED
from gradfit.engine.sweep import triangle_of
from gradfit.solvers.problem import Problem, Watcher

MOST_EPOCHS = 10_000
PACE = 0.15  # an epoch covers about twice this share of the way, so that the descent can be watched


class QuadraticModel:
    """The Gauss–Newton model of the loss near a point. `full_reduction` is the fall to its minimum."""

    def __init__(self, problem: Problem, point: np.ndarray, scale: float) -> None:
        size = problem.parameters.size
        summary = problem.summarise(point, size, scale)
        self.point, self.loss = point, float(summary.loss) if summary.is_finite else math.inf
        if self.loss == math.inf:
            return
        triangle = summary.triangle
        jacobian, residual = triangle[:, :size], triangle[:, size]
        self.norms = np.hypot.reduce(jacobian, axis=0) + 1e-300
        downhill, (low, high) = residual @ (jacobian / self.norms), problem.limits
        blocked = ((point[:size] <= low) & (downhill <= 0)) | ((point[:size] >= high) & (downhill >= 0))
        self.free = np.flatnonzero(~blocked)
        self.scaled = np.column_stack([(jacobian / self.norms)[:, self.free], residual])
        self.full_reduction = float(np.sum(self._damped(1e-20)[:-1, -1] ** 2))
        noise_floor = 2e-16 * (math.sqrt(summary.y_size) + np.abs(point[:size]) @ self.norms)
        self.rounding = 100 * noise_floor * (noise_floor + 0.1 * math.sqrt(abs(self.loss)))

    def _damped(self, damping: float | np.ndarray) -> np.ndarray:
        count = len(self.free)
        return triangle_of(np.vstack([self.scaled, np.eye(count, count + 1) * np.sqrt(damping)]))

    def whiten(self, out: np.ndarray, damping: float, rows: int) -> float:
        """Write the directions in which the mean loss curves alike. Returns the squared distance along them."""
        triangle = self._damped(damping + 1e-20)
        out[:] = 0.0
        units = math.sqrt(rows) / self.norms[self.free]
        out[np.ix_(self.free, self.free)] = np.linalg.inv(triangle[:-1, :-1]).T * units
        return float(np.sum(triangle[:-1, -1] ** 2)) / rows


@np.errstate(all="ignore")
def run_tuned(problem: Problem, method: Descent, run: Run, watcher: Watcher | None) -> None:
    size, rows, arrays, scale = run.size, run.rows, run.arrays, run.jobs[0].scale
    run.attach("whitening", aligned(size * len(arrays.point)).reshape(size, -1))
    run.whitened = 1
    local = QuadraticModel(problem, position(problem, run), scale)
    record_epoch(run, _mean_loss(run, local))
    tell(watcher, run)
    trust, damping = 1.0, 0.0 if problem.parameters.is_linear else 1e-2
    while run.status == RUNNING:
        if local.full_reduction <= problem.negligible_fall(local.loss) + local.rounding:
            run.status = CONVERGED
        elif run.epoch >= (method.epochs or MOST_EPOCHS):
            run.status = EPOCHS_DONE if method.epochs else BUDGET_SPENT
        elif trust < 1e-12 or local.loss == math.inf:
            run.status = STALLED if local.loss < math.inf else DIVERGED
        else:
            _set_rate(method, run, local, local.whiten(arrays.whitening, damping, rows), trust)
            while run_epoch(run, rows_per_slice(problem, run)) <= 0 and run.position:
                progress.tick()
            run.epoch += 1
            reached = QuadraticModel(problem, position(problem, run), scale)
            if reached.loss <= local.loss + 0.01 * local.rounding:
                local, trust, damping = reached, min(1.0, 1.15 * trust), damping / 2
            else:
                far = not problem.parameters.is_linear and local.full_reduction > 1e-3 * abs(local.loss)
                trust, damping = trust / 2, max(5 * damping, 1e-12) if far else damping
                _take_back(run, local.point)
            record_epoch(run, _mean_loss(run, local))
            tell(watcher, run)
            progress.tick()


def _mean_loss(run: Run, local: QuadraticModel) -> float:
    """Without the penalty, which the history adds itself."""
    arrays = run.arrays
    return local.loss / run.rows - (arrays.ridge * arrays.point) @ arrays.point


def _set_rate(method: Descent, run: Run, local: QuadraticModel, distance: float, trust: float) -> None:
    """`distance` is squared. The gradient is brought to unit size, so one rate means the same to every rule."""
    size, batch, rows = run.size, run.batch, run.rows
    steps = -(-rows // batch)
    variance = abs(local.loss) / rows / batch * (1 - batch / rows)
    # Far from the minimum the noise of single rows matters little, and long data can afford to hurry.
    fast_rate = min(0.05 * distance / (size * variance), rows / 3000 / steps) if variance else 0.0
    rate = trust * min(max(PACE / steps, fast_rate), batch / (8 * size) if steps > 1 else PACE)
    gradient = 2 * math.sqrt(distance / size + variance) + 1e-300
    beta1, beta2, _ = method.memory
    if steps > 1:  # the rows that a velocity holds back at an epoch's end would bias the end point
        run.beta1 = beta1 = beta1 * trust
        run.lookahead = beta1 if method.looks_ahead else 0.0
    if method.rule == "momentum":
        rate *= min(1.0, (2 if steps == 1 else 1) * (1 - beta1))
    elif method.rule == "adagrad":
        rate *= math.sqrt(float(np.mean(run.arrays.v[:size])) + steps / 2)
    elif beta2 and steps > 1:
        run.beta2 = 1 - (1 - beta2) * trust  # a short memory of single rows would bias the end point
    run.rate, run.gain = rate * gradient, 1 / gradient


def _take_back(run: Run, point: np.ndarray) -> None:
    arrays = run.arrays
    arrays.point[: run.size] = arrays.probe[: run.size] = point[: run.size]
    arrays.m[:] = arrays.gradient[:] = 0.0
    run.filled, run.beta1_power = 0, 1.0
    if not np.isfinite(arrays.v).all() or arrays.v.max() > 1e3 * run.rows * run.epoch:
        arrays.v[:], run.beta2_power = 0.0, 1.0

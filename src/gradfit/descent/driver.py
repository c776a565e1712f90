"""A fit by a descent method: its start, its run, and what can be said of its learning rate."""

import dataclasses
import math
from functools import cached_property

import numpy as np

from gradfit.data.rows import Rows
from gradfit.descent.methods import Descent
from gradfit.descent.runner import new_run, position, run_textbook, with_ridge
from gradfit.descent.tuning import run_tuned
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import DIVERGED
from gradfit.errors import InputError
from gradfit.search.state_finder import finder_for
from gradfit.solvers.problem import Problem, Watcher

_MOST_CELLS = 500_000_000  # 4 GB of float64
_TRIAL_EPOCHS = 600


class End(Estimate):
    """Where a run ended. It has no errors, and on long data its sums wait for a pass until they are wanted."""

    def __init__(self, problem: Problem, point: np.ndarray, status: int, scale: float) -> None:
        self.problem, self.point, self.size = problem, point, problem.parameters.size
        self._status, self._scale = status, scale

    status = property(lambda self: self._status)
    robust_scale = property(lambda self: self._scale)

    @cached_property
    def numbers(self) -> np.ndarray:  # type: ignore[override]
        self.problem.source.check_unchanged()
        scored = Estimate.blank(self.point, 0)
        scored.robust_scale = self._scale  # a copy of the numbers must score as this does
        scored.sums[:] = self.problem.summarise(self.point, 0, self._scale).sums
        scored.merit = scored.clipped if self.problem.noise.is_robust else scored.loss
        return scored.numbers


def in_memory(problem: Problem) -> Problem:
    source = problem.source
    if not problem.evaluator.is_compiled:
        raise InputError(
            "A descent method needs a formula, or a function that can be traced. Use method='auto'."
        )
    if isinstance(source, Rows):
        return problem
    if source.count * (source.inputs + 2) > _MOST_CELLS:
        raise InputError(
            "A descent method holds all rows in memory, and these are too many. Use method='auto'."
        )
    return problem.but(source=source.take(np.arange(source.count)))


def first_point(problem: Problem, seed: int) -> np.ndarray:
    parameters, start = problem.parameters, problem.start
    if len(start) == parameters.size:
        return problem.point([start[name] for name in parameters.free])
    drawn = dict(zip(parameters.names, np.random.default_rng(seed).random(len(parameters.names))))
    point = problem.point([drawn[name] for name in parameters.free])
    if not parameters.is_linear or (problem.noise.power and problem.loss_at(point) == math.inf):
        origin = finder_for(problem).origin()
        point = point if origin is None else origin
    point[[parameters.places[name] for name in start]] = list(start.values())
    return point


def tuned_start(problem: Problem, method: Descent, found: Estimate, scale: float) -> np.ndarray:
    """The earliest point on the default solver's way to `found` from which the method itself ends as low.

    The first point is often in reach only of the default solver, and a jump has no gradient to follow.
    """
    parameters, path = problem.parameters, found.history[:, 2:].copy()
    if not len(path) or any(name in problem.start for name in parameters.roles.linear):
        return first_point(problem, method.seed)
    held = [parameters.places[name] for name in parameters.roles.thresholds]
    path[:, held] = found.point[held]
    trial = dataclasses.replace(method, epochs=_TRIAL_EPOCHS, ridge=0.0)
    for index in sorted({0, min(2, len(path) - 1), len(path) // 2}):
        end = descend_by(problem, trial, problem.point(path[index]), scale, None)
        if end.converged and end.loss <= found.loss + 1e-4 * abs(found.loss) + 1e4 * found.rounding:
            return problem.point(path[index])
    return found.point


def descend_by(
    problem: Problem, method: Descent, start: np.ndarray, scale: float, watcher: Watcher | None
) -> Estimate:
    """The run's end, or its best point if it diverged."""
    run = new_run(problem, method, start, scale)
    if method.learning_rate is None:
        run_tuned(with_ridge(problem, method.ridge), method, run, watcher)
    else:
        run_textbook(problem, method, run, watcher)
    has_best = run.status == DIVERGED and run.entries
    point = problem.point(run.arrays.best[2:]) if has_best else position(problem, run)
    estimate = End(problem, point, run.status, scale)
    estimate.history = run.arrays.history[: run.entries].copy()
    if run.exact_loss:
        _ = estimate.numbers
    return estimate


def stable_rate(problem: Problem, method: Descent, point: np.ndarray, scale: float) -> float | None:
    """The largest rate at which the rule shrinks every error near `point`; None if it scales its own steps."""
    beta, _, epsilon = method.memory
    rows, size = problem.source, problem.parameters.size
    assert isinstance(rows, Rows)
    triangle = problem.summarise(point, size, scale).triangle[:size, :size]
    if epsilon or not np.isfinite(triangle).all():
        return None
    curvature = np.linalg.norm(triangle, 2) ** 2 / rows.count + method.ridge
    batch = method.batch_of(rows.count)
    if batch < rows.count:
        sample = rows.sample(max(1000, 2_000_000 // size))
        jacobian = problem.evaluator.evaluate(sample.x, point, size)[1:] * sample.weights
        steepest = np.sum(jacobian**2, axis=0).max()
        curvature += (steepest - curvature) / batch * (rows.count - batch) / (rows.count - 1)
    damping = (1 + beta) / (1 + 2 * method.lookahead) if batch == rows.count else 1 - beta
    return float(damping / curvature) if curvature > 0 else None

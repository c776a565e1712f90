"""A plan, rows, a loss and bounds: all that a descent needs, and the two loops that drive the default solver."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.rows import Rows, Source
from gradfit.engine.covariance import conclude
from gradfit.engine.estimate import ROUNDING, Estimate
from gradfit.engine.loops import descend
from gradfit.engine.losses import CAUCHY, HUBER, POISSON, RELATIVE
from gradfit.engine.marquardt import FIRST, advance, begin
from gradfit.engine.state import (
    CONVERGED,
    DIVERGED,
    HEADER,
    HISTORY_LENGTH,
    RUNNING,
    STATUS,
    STOPPED,
    Solver,
    history_offset,
)
from gradfit.engine.sweep import CLIPPED, LOSS, SUMS, Y_SIZE, merge, summary_size, triangle_of
from gradfit.models.program import point_at
from gradfit.solvers.plan import Plan

Watcher = Callable[[np.ndarray], Any]  # gets each new entry of the history; a true result stops the run
SLICE = 30_000_000  # nanoseconds of compiled work between looks for Ctrl-C


class Problem:
    """`bounds` holds the lower and the upper row, and `settings` the values that follow the free parameters."""

    def __init__(
        self,
        plan: Plan,
        source: Source,
        loss: int,
        bounds: np.ndarray | None,
        settings: Sequence[float],
        known: bool,
    ) -> None:
        self.plan, self.source, self.loss, self.bounds = plan, source, loss, bounds
        self.settings, self.sigma_known = settings, known
        self.penalty: Callable[[np.ndarray], np.ndarray] | None = (
            None  # further rows of [Jacobian | residual]
        )

    def but(self, **changes: Any) -> "Problem":
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, **changes)
        return other

    @property
    def robust(self) -> bool:
        return self.loss in (HUBER, CAUCHY)

    @cached_property
    def least_scale(self) -> float:
        """Where y is rounded so coarsely that many rows are equal, a robust scale must not fall below the rounding."""
        rows = self.some_rows(512)
        levels = np.unique(rows.y)
        if not 1 < len(levels) < 0.7 * rows.count:
            return 0.0
        return 0.5 * float(np.diff(levels).min() * np.median(rows.weights))

    @property
    def noise_power(self) -> float:
        """The power of the prediction to which the loss takes the noise to be proportional."""
        return {POISSON: 0.5, RELATIVE: 1.0}.get(self.loss, 0.0)

    @property
    def limits(self) -> np.ndarray:
        """The bounds, open ones too, in an array of the caller's own."""
        return (
            np.repeat([[-np.inf], [np.inf]], self.plan.size, 1) if self.bounds is None else self.bounds.copy()
        )

    def pinned(self, places: Any, values: Any) -> "Problem":
        bounds = self.limits
        bounds[:, places] = values
        return self.but(bounds=bounds)

    def some_rows(self, most: int) -> Rows:
        """All rows if they are few, else a sample. A function always gets them all."""
        source = self.source
        if isinstance(source, Rows) and (source.count <= most or self.plan.model.function):
            return source
        return source.sample(most)

    def point(self, values: Any) -> np.ndarray:
        return np.array([*values, *self.settings], np.float64)

    def summarise(self, point: np.ndarray, width: int, scale: float = 1.0, plain: int = 0) -> np.ndarray:
        summary = self.plan.program.summarise(
            self.source, point, width, (self.loss, scale, plain, self.source.level)
        )
        if self.penalty:
            rows = self.penalty(point)
            extra = np.zeros(summary_size(width))
            extra[LOSS], extra[SUMS:] = (
                rows[:, -1] @ rows[:, -1],
                triangle_of(rows[:, [*range(width), -1]]).ravel(),
            )
            summary = merge([summary, extra], width)
        return summary

    def loss_at(self, point: np.ndarray, scale: float = 1.0) -> float:
        loss = float(self.summarise(point, 0, scale)[LOSS])
        return loss if math.isfinite(loss) else math.inf

    def solver(
        self,
        projected: int = 0,
        initial_radius: float = 1.0,
        loss_tolerance: float = 0.0,
        budget: int = 0,
        tolerance: float = 1e-10,
    ) -> Solver:
        """An idle solver, set up for this problem. Put it back in `plan.idle_solvers` after use."""
        plan = self.plan
        try:
            solver = plan.idle_solvers.pop()
        except IndexError:
            solver = plan.new_solver()
        solver.projected, solver.initial_radius, solver.loss_tolerance, solver.tolerance = (
            projected,
            initial_radius,
            loss_tolerance,
            tolerance,
        )
        solver.budget, solver.sigma_known, solver.status = (
            budget or 1000 + 20 * plan.size,
            self.sigma_known,
            -1,
        )
        solver.least_scale = self.least_scale if self.robust else 0.0
        if self.bounds is not None or solver.bounded:
            solver.arrays.lower[: plan.size], solver.arrays.upper[: plan.size] = self.limits
            solver.bounded = self.bounds is not None
        if isinstance(self.source, Rows):
            point_at(solver.linked_job, self.source, (self.loss, 1.0, 0, 0.0))
        else:
            solver.linked_job.loss = self.loss
        return solver

    @property
    def is_small(self) -> bool:
        """Whether the whole descent can run in the compiled loop."""
        source = self.source
        return (
            type(source) is Rows
            and (source.count <= 256 or source.count <= source.chunk(self.plan.size))
            and not (self.penalty or self.plan.model.function)
        )

    def descend(
        self, start: Any, scale: float = 0.0, watcher: Watcher | None = None, **options: Any
    ) -> Estimate:
        """Levenberg–Marquardt from the point `start`. A robust loss keeps a positive `scale`."""
        plan, solver = self.plan, self.solver(**options)
        inputs = len(plan.inputs)
        solver.arrays.point[:inputs] = start
        if watcher is None and self.is_small:
            count = self.source.count
            while (
                descend(solver, 0, count, scale, 1 + SLICE // (plan.cost * (count + 5 * plan.size)))
                == RUNNING
            ):
                progress.tick()
        else:
            self._drive(solver, scale, watcher)
        estimate = Estimate.of(solver, inputs)
        plan.idle_solvers.append(solver)
        return estimate

    def _drive(self, solver: Solver, scale: float, watcher: Watcher | None) -> None:
        size, arrays, job = self.plan.size, solver.arrays, solver.linked_job
        point, seen = arrays.point[: len(self.plan.inputs)], 0
        entries = arrays.result[history_offset(size) :].reshape(-1, size + 2)
        begin(solver, scale)
        while solver.status == RUNNING:
            arrays.trial[:] = self.summarise(point, size, job.scale, job.plain)
            advance(solver)
            progress.tick()
            while watcher and seen < solver.steps and (solver.phase != FIRST or solver.status):
                stop = watcher(entries[min(seen, HISTORY_LENGTH - 1)])
                seen += 1
                if stop and (solver.status == RUNNING or seen < solver.steps):
                    solver.status, solver.steps, watcher = STOPPED, seen, None
                    point[:size] = entries[min(seen, HISTORY_LENGTH) - 1, 2:]
                    self._keep(solver, point)
        conclude(solver)

    def _keep(self, solver: Solver, point: np.ndarray) -> None:
        solver.arrays.kept[:] = self.summarise(point, solver.size, solver.linked_job.scale, 1)
        solver.arrays.best[: solver.size] = point[: solver.size]

    def assess(self, point: np.ndarray, scale: float = 1.0) -> Estimate:
        """The sums and errors at a point, without moving from it."""
        solver = self.solver()
        solver.arrays.point[: len(point)], solver.linked_job.scale, solver.steps = point, scale, 0
        self._keep(solver, point)
        solver.status = CONVERGED if np.isfinite(solver.arrays.kept[LOSS]) else DIVERGED
        conclude(solver)
        estimate = Estimate.of(solver, len(point))
        self.plan.idle_solvers.append(solver)
        return estimate

    def negligible_fall(self, loss: float) -> float:
        """A fall of the loss too small to be worth more epochs: a tenth of a standard error, or less."""
        return min(1e-6, 0.01 / self.source.count) * abs(loss)

    def merits(self, results: np.ndarray) -> np.ndarray:
        """Lower is better, for rows of the engine's results. Robust losses differ in scale; clipped squares do not."""
        losses = results[..., HEADER + LOSS]
        return np.where(losses < np.inf, results[..., HEADER + CLIPPED], np.inf) if self.robust else losses

    def are_better(self, new: np.ndarray, old: np.ndarray, margin: Any = 1e-7) -> np.ndarray:
        """Whether each new result wins by more than rounding, or ties and has converged where the old has not."""
        ours, theirs = self.merits(new), self.merits(old)
        with np.errstate(all="ignore"):
            rounding = 0.0 if self.robust else ROUNDING * new[..., HEADER + Y_SIZE]
            slack, gain = margin * np.abs(ours) + np.sign(margin) * rounding, theirs - ours
        ties = (gain > -np.abs(slack)) & (new[..., STATUS] == CONVERGED) & (old[..., STATUS] != CONVERGED)
        return (gain > slack) | ties

    def merit(self, estimate: Estimate) -> float:
        return float(self.merits(estimate.numbers))

    def is_better(self, new: Estimate, old: Estimate, margin: float = 1e-7) -> bool:
        return bool(self.are_better(new.numbers, old.numbers, margin))

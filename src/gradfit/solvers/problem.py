"""All that a descent needs, and the two loops that drive the default solver."""

import math
from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np

from gradfit import progress
from gradfit.data.rows import Rows, Source
from gradfit.engine.covariance import conclude
from gradfit.engine.estimate import Estimate
from gradfit.engine.loops import descend
from gradfit.engine.marquardt import FIRST, advance, begin
from gradfit.engine.state import CONVERGED, DIVERGED, HISTORY_LENGTH, RUNNING, STOPPED, Solver
from gradfit.engine.sweep import Summary, merge
from gradfit.models.constraints import Constraints
from gradfit.models.differences import Differences
from gradfit.models.evaluator import SHORT_ROWS, Evaluator
from gradfit.models.orthogonal import Orthogonal
from gradfit.models.program import point_at
from gradfit.noise import SQUARES, Noise
from gradfit.solvers.blocks import Block

Watcher = Callable[[np.ndarray], Any]  # gets each new entry of the history; a true result stops the run
SLICE = 30_000_000  # nanoseconds of compiled work between looks for Ctrl-C
ROUNDING_ROWS = 512  # that are looked at to see whether y is coarsely rounded
_SHORTEST_SERIES = 10
_OPEN = np.array([[-np.inf], [np.inf]])


class Problem(Block):
    """A loss to minimise: this block and any `further` ones, with a start and bounds.

    `bounds` holds a lower and an upper row, and `settings` the values that follow the free parameters in a point.
    """

    further: tuple[Block, ...] = ()
    budget = 0  # of sweeps for a main descent, if the caller sets one

    def __init__(self, evaluator: Evaluator, source: Source, noise: Noise, constraints: Constraints) -> None:
        self.evaluator, self.source, self.noise, self.constraints = evaluator, source, noise, constraints
        self.model, self.parameters, self.start = evaluator.model, evaluator.parameters, constraints.start
        natural = self.model.entry.ranges
        self.ranges = constraints.with_ranges(natural) if natural else constraints.bounds
        self.bounds = self.parameters.bounds(self.ranges)
        self.settings: Any = self.parameters.settings(constraints.fixed, source)
        self.least_scale: Any = 0.0
        if not noise.is_quadratic:
            self._suit_noise()

    def _suit_noise(self) -> None:
        self.noise = self.noise.suited_to(*self.source.extent[self.source.inputs].tolist())
        if self.noise.is_robust:
            rows = self.some_rows(ROUNDING_ROWS)
            self.least_scale = float(self.noise.least_scales(rows.y[None], rows.weights[None])[0])

    def but(self, **changes: Any) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | changes
        return other

    def as_written(self) -> "Problem":
        """The same in the user's own parameters, where the solver has a basis of its own."""
        evaluator = self.evaluator.with_parameters(self.parameters.fixed, as_written=True)
        return (
            self
            if self.parameters.as_written
            else Problem(evaluator, self.source, self.noise, self.constraints)
        )

    def as_fitted(self, estimate: Estimate) -> Self:
        """With the noise that belongs to the estimate, where a descent fits that too."""
        return self

    @property
    def limits(self) -> np.ndarray:
        """The bounds, open ones too, in an array of the caller's own."""
        return _OPEN.repeat(self.parameters.size, 1) if self.bounds is None else self.bounds.copy()

    def pinned(self, places: Any, values: Any) -> Self:
        bounds = self.limits
        bounds[:, places] = values
        return self.but(bounds=bounds)

    @property
    def can_be_sampled(self) -> bool:
        return self.evaluator.rows_independent

    def some_rows(self, most: int) -> Rows:
        """All rows if they are few or depend on each other, else a sample."""
        source = self.source
        if isinstance(source, Rows) and (source.count <= most or not self.can_be_sampled):
            return source
        return source.sample(most)

    def gathered(self, most: int) -> Any:
        """The same on rows in memory: a sample of at most so many for each curve, if it can be sampled."""
        return self.but(source=self.some_rows(most))

    def by_row(self, points: np.ndarray) -> dict[str, Any]:
        """What the expression's names stand for in each row, once gathered, with a point for each curve."""
        first, end = self.spans_for(points).T
        rows = self.some_rows(self.source.count)
        return self.parameters.by_name(points.repeat(end - first, axis=0)) | dict(
            zip(self.parameters.columns, rows.x)
        )

    def stand_in(self, most: int = 0, as_series: bool = True) -> Self:
        """A problem of squares on rows in the order of x, weighted or cleaned so that it stands in for this one."""
        part = self._in_order(most).with_exact_x()
        if self.noise.is_quadratic:
            return part
        rows = part.source
        is_series = as_series and rows.inputs == 1 and rows.count >= _SHORTEST_SERIES
        return part.but(
            source=rows.with_targets(*self.noise.as_squares(rows.y, rows.weights, is_series)), noise=SQUARES
        )

    def with_exact_x(self) -> Self:
        if not isinstance(self.evaluator, Orthogonal):
            return self
        return self.but(evaluator=self.evaluator.plain, parameters=self.evaluator.plain.parameters)

    def _in_order(self, most: int) -> Any:
        return self.but(
            source=self.some_rows(most).sorted(self.model.is_stacked) if self.can_be_sampled else self.source
        )

    def point(self, values: Any) -> np.ndarray:
        return np.array([*values, *self.settings], np.float64)

    def summarise(self, point: np.ndarray, width: int, scale: float = 1.0, plain: int = 0) -> Summary:
        return Summary(self._sweep_all(point, width, scale, plain))

    def _sweep_all(self, *where: Any) -> np.ndarray:
        own = self.sweep(*where)
        return (
            merge([own, *[block.sweep(*where) for block in self.further]], where[1]) if self.further else own
        )

    def loss_at(self, point: np.ndarray, scale: float = 1.0) -> Any:
        loss = float(self.summarise(point, 0, scale).loss)
        return loss if math.isfinite(loss) else math.inf

    def negligible_fall(self, loss: float) -> float:
        """A fall of the loss too small to be worth more epochs: a tenth of a standard error, or less."""
        return min(1e-6, 0.01 / self.source.count) * abs(loss)

    # What follows lets one policy lead this single curve, or the many curves of a `Batch`.

    @property
    def rows_per_curve(self) -> Any:
        return self.source.count

    @property
    def x_ends(self) -> Any:
        """The least and the greatest value of the first column."""
        return self.source.extent[0].tolist()

    def spans_for(self, points: np.ndarray) -> np.ndarray:
        """The first row and the end of each point's rows."""
        return np.tile(np.array([0, self.source.count], np.int64), (len(points), 1))

    def take(self, chosen: np.ndarray) -> Self:
        return self

    def curve(self, index: int) -> "Problem":
        return self

    def amend(self, estimate: Estimate, where: Any, step: Callable[..., Estimate], *more: Any) -> Estimate:
        """The result of `step(problem, estimate, *more)` for the curves marked."""
        return step(self, estimate, *more) if where else estimate

    def amend_each(
        self, estimate: Estimate, where: Any, step: Callable[..., Estimate], *more: Any
    ) -> Estimate:
        """The same for a step that takes one curve at a time."""
        return step(self, estimate, *more) if where else estimate

    def shows(self, fault: Callable[["Problem", Estimate], bool], estimate: Estimate, where: Any) -> Any:
        """Which of the curves marked have a fault that shows in their residuals."""
        return bool(where) and fault(self, estimate)

    # The solver.

    def solver(
        self,
        projected: int = 0,
        initial_radius: float = 1.0,
        loss_tolerance: float = 0.0,
        budget: int = 0,
        tolerance: float = 1e-10,
    ) -> Solver:
        """An idle solver, set up for this problem. Put it back in `evaluator.idle_solvers` after use."""
        size, solver = self.parameters.size, self.evaluator.idle_solver()
        options = projected, initial_radius, loss_tolerance, budget or self.budget, tolerance, self.noise
        if solver.options != options:
            solver.options, solver.projected, solver.initial_radius = options, projected, initial_radius
            solver.loss_tolerance, solver.tolerance = loss_tolerance, tolerance
            solver.budget, solver.noise_known = options[3] or 1000 + 20 * size, self.noise.is_known
        solver.status = -1
        if solver.bounds is not self.bounds:
            solver.arrays.lower[:size], solver.arrays.upper[:size] = self.limits
            solver.bounds = self.bounds
        if isinstance(self.source, Rows):
            point_at(solver.linked_job, self.source, (self.noise.code, 1.0, 0, 0.0))
        else:
            solver.linked_job.loss = self.noise.code
        return solver

    @property
    def is_small(self) -> bool:
        """Whether the whole descent can run in the compiled loop."""
        source = self.source
        is_one_chunk = type(source) is Rows and (
            source.count <= 256 or source.count <= source.chunk(self.parameters.size)
        )
        return is_one_chunk and self.evaluator.is_compiled and not self.further

    @property
    def _is_short(self) -> bool:
        """Whether the loss is that of a few rows in memory, and nothing else."""
        return type(self) is Problem and self.source.count <= SHORT_ROWS and not self.further

    def descend(
        self, start: Any, scale: float = 0.0, watcher: Watcher | None = None, **options: Any
    ) -> Estimate:
        """Levenberg–Marquardt from the point `start`. A robust loss keeps a positive `scale`."""
        evaluator, solver = self.evaluator, self.solver(**options)
        solver.whole_point[:], solver.least_scale = start, self.least_scale
        if watcher is None and self.is_small:
            count = self.source.count
            sweeps = min(
                1 + SLICE // (evaluator.cost * (count + 5 * self.parameters.size)), evaluator.most_sweeps
            )
            while descend(solver, 0, count, scale, sweeps) == RUNNING:
                progress.tick()
        elif watcher is None and isinstance(evaluator, Differences) and self._is_short:
            evaluator.descend(solver, cast(Rows, self.source), scale)
        else:
            self._drive(solver, scale, watcher)
        estimate = Estimate.of(solver)
        evaluator.idle_solvers.append(solver)
        return estimate

    def _drive(self, solver: Solver, scale: float, watcher: Watcher | None) -> None:
        size, arrays, job = self.parameters.size, solver.arrays, solver.linked_job
        point, seen = solver.whole_point, 0
        entries = arrays.result[solver.history_offset :].reshape(-1, size + 2)
        begin(solver, scale)
        while solver.status == RUNNING:
            arrays.trial[:] = self._sweep_all(point, size, job.scale, job.plain)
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

    def _keep(self, solver: Solver, point: np.ndarray) -> Summary:
        summary = self.summarise(point, solver.size, solver.linked_job.scale, 1)
        solver.arrays.kept[:], solver.arrays.best[: solver.size] = summary.numbers, point[: solver.size]
        return summary

    def assess(self, point: np.ndarray, scale: float = 1.0) -> Estimate:
        """The sums and errors at a point, without moving from it."""
        solver = self.solver()
        solver.whole_point[:], solver.linked_job.scale, solver.steps = point, scale, 0
        solver.status = CONVERGED if np.isfinite(self._keep(solver, point).loss) else DIVERGED
        conclude(solver)
        estimate = Estimate.of(solver)
        self.evaluator.idle_solvers.append(solver)
        return estimate

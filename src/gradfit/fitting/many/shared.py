"""One fit across curves with some parameters in common.

For given values of the shared parameters, each curve's own are fitted apart. What is left of the curves'
triangles then merges into one for the shared parameters, so the cost is linear in the number of curves.
"""

from functools import partial
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.rows import Rows, Source
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import CONVERGED, STALLED
from gradfit.engine.sweep import Summary, summary_size
from gradfit.fitting import policy
from gradfit.fitting.many.agreement import first_values
from gradfit.fitting.many.settling import settled_by_loss
from gradfit.inference.noise_test.joint import allow_jointly
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.solution import JointSolution, Origin
from gradfit.models.evaluator import Evaluator
from gradfit.models.parameters import Parameters
from gradfit.models.program import Scoring
from gradfit.search.breaks import confirm_corner, scan_breaks, set_jump_errors
from gradfit.solvers.batch import Batch
from gradfit.solvers.bulk import descend_all, sweep_all
from gradfit.solvers.problem import Problem

_RIDGE = 1e-11  # holds a parameter that its curve cannot determine


def solve_jointly(
    whole: Batch, shared: Names, origin: Origin, places: np.ndarray, outcomes: Outcomes
) -> None:
    """`whole` has every parameter free, and `places` are its curves' among the outcomes."""
    whole = whole.gathered(0)
    profiled = Profiled(whole, shared)
    tried = [
        (profiled.fit_apart(values), values, profiled.points)
        for values in first_values(whole, profiled.common, partial(_fit_from, shared))
    ]
    merits, values, profiled.points = min(
        tried, key=lambda entry: (np.isinf(entry[0]).sum(), entry[0][entry[0] < np.inf].sum())
    )
    if not (is_defined := merits < np.inf).all():  # no curve stops the rest
        if is_defined.any():
            solve_jointly(whole.take(is_defined), shared, origin, places[is_defined], outcomes)
        return
    problem, estimate = _descend(profiled, values)
    # With better shared values, a curve may have a better minimum of its own.
    for _ in range(0 if profiled.inner.parameters.is_linear else 2):
        before = profiled.points
        profiled.fit_apart(estimate.point[: len(values)], keep=True)
        again = problem.descend(estimate.point)
        if not again.is_better(estimate):
            profiled.points = before
            break
        estimate = again
    if problem.parameters.roles.breaks:
        estimate = scan_breaks(problem, estimate)
    if estimate.status == STALLED or (whole.model.has_states and estimate.status == CONVERGED):
        estimate = _settle(profiled, problem, estimate)
    if estimate.merit < np.inf:
        if profiled.are_on_bounds(profiled.points).any() and not problem.parameters.roles.breaks:
            assessed = problem.assess(estimate.point, estimate.robust_scale)
            assessed.status, assessed.history, estimate = estimate.status, estimate.history, assessed
        by_curve = profiled.by_curve(estimate)
        allowed = allow_jointly(whole, by_curve, estimate, profiled.common)
        outcomes.joint = joint = JointSolution(
            problem.but(start=whole.start), estimate, origin, allowed, places
        )
        assessed, allowed_dof = (allowed.estimate, allowed.dof) if allowed else (by_curve, np.nan)
        outcomes.record(places, whole, assessed, joint.dof, allowed_dof)
        outcomes.whole = Estimate.blank(
            np.zeros((outcomes.values.shape[1], by_curve.point.shape[1])), by_curve.size
        )
        outcomes.whole.put(places, by_curve)


def _descend(profiled: "Profiled", values: np.ndarray) -> tuple[Problem, Estimate]:
    whole = profiled.whole
    problem = Problem(profiled, whole.source, whole.noise, whole.constraints).but(start={}, budget=200)
    return problem, problem.descend(problem.point(values))


def _settle(profiled: "Profiled", problem: Problem, estimate: Estimate) -> Estimate:
    """On the way, a curve may be caught where one of its rates has run off, so each is searched again."""
    for _ in range(3):
        before, estimate = estimate, settled_by_loss(problem, estimate)
        if estimate is before:
            break
        profiled.fit_apart(estimate.point[: estimate.size], keep=True)
    return estimate


def _fit_from(shared: Names, whole: Batch, values: np.ndarray) -> Estimate:
    profiled = Profiled(whole, shared)
    profiled.fit_apart(values)
    return _descend(profiled, values)[1]


class Profiled(Evaluator):
    """The model in the shared parameters alone. `points` holds each curve's best whole point so far."""

    precision = 10 * _RIDGE

    def __init__(self, whole: Batch, shared: Names) -> None:
        every, model, constraints = whole.parameters, whole.model, whole.constraints
        names = tuple(name for name in every.names if name in shared or name in every.fixed)
        super().__init__(
            model, Parameters(names, every.fixed, (), every.expression, every.columns, every.hints)
        )
        held = constraints.with_fixed(dict.fromkeys(shared, 0.0))
        inner = Problem(
            whole.evaluator.with_parameters(names, as_written=True), whole.source, whole.noise, held
        )
        self.whole, self.shared, self.moves_x = whole, shared, whole.evaluator.moves_x
        self.inner = Batch(inner, whole.spans, {name: whole.start[name] for name in held.start})
        self.common, self.own, self.to_inner = (
            [every.places[name] for name in part]
            for part in (self.parameters.free, inner.parameters.free, inner.parameters.inputs)
        )
        self.rows_independent, self.inner_size = False, len(whole) * len(self.own)
        self.points, self.lowest, self.last_scale = whole.point(np.zeros(every.size)), np.inf, 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Profiled, (self.whole, self.shared), {"points": self.points}

    def _with_shared(self, point: np.ndarray) -> np.ndarray:
        points = self.points.copy()
        points[:, self.common] = point[: len(self.common)]
        return points

    def fit_apart(self, values: np.ndarray, keep: bool = False) -> np.ndarray:
        """Find each curve's own parameters for those shared values, by search if need be. Returns their merits."""
        self.points, self.lowest = self._with_shared(values), np.inf
        points = self.points[:, self.to_inner]
        inner = self.inner.but(settings=points[:, len(self.own) :])
        estimate = policy.solve(inner)
        if keep:
            followed = inner.descend(points)
            estimate.unless(followed.is_better(estimate, -1e-7), followed)
        self.points[:, self.own] = estimate.point[:, : len(self.own)]
        return estimate.merit

    def on_rows(self, rows: Rows, point: np.ndarray, width: int = 0) -> np.ndarray:
        curves = map(self.whole.curve, range(len(self.whole)))
        return np.hstack(
            [
                curve.evaluator.on_rows(curve.some_rows(curve.source.count), own)
                for curve, own in zip(curves, self._with_shared(point))
            ]
        )

    def adjusted(self, rows: Rows, point: np.ndarray) -> Rows:
        """`on_rows` keeps to the curves' own x, so y carries the residuals there."""
        if not self.moves_x:
            return rows
        evaluator, parts = self.whole.evaluator, []
        for span, own in zip(self.whole.spans, self._with_shared(point)):
            curve = rows.take(np.arange(*span))
            moved = evaluator.adjusted(curve, own)
            rise = evaluator.on_rows(curve, own)[0] - evaluator.on_rows(moved, own)[0]
            parts.append(np.array([*moved.x, moved.y + rise, moved.weights]))
        return Rows.joined(parts, rows.inputs)

    @np.errstate(all="ignore")
    def summarise(self, source: Source, point: np.ndarray, width: int, scoring: Scoring) -> np.ndarray:
        (_, scale, plain, _), own, points = scoring, len(self.own), self._with_shared(point)
        self.ends = descend_all(self.inner, points[:, self.to_inner], scale, projected=1, budget=200)
        points[:, self.own] = self.ends.point[:, :own]
        self.reached, self.sweeps = points, sweep_all(self.whole, points, scale, plain)
        if not self.sweeps.is_finite:
            return np.full(summary_size(width), np.nan)
        self.triangles = self._own_first(self.are_on_bounds(points) & (not plain))
        corners, sizes = self.triangles[:, own:, own:], np.hypot.reduce(self.triangles[:, :, own:], axis=1)
        # What the ridge leaves of a column that a curve's own parameters can replace is no information.
        sizes[:, -1] = 0.0
        is_kept = np.hypot.reduce(corners, axis=1) > 100 * _RIDGE * sizes
        corners = np.where(is_kept[:, None], corners, 0.0).reshape(-1, len(self.common) + 1)
        summary = Summary.of(0.0, corners[:, [*range(width), -1]])
        summary.sums[:], loss = self.sweeps.sums.sum(axis=0), self.sweeps.loss.sum()
        if loss < self.lowest or scale != self.last_scale:
            self.points, self.lowest, self.last_scale = points, loss, scale
        return summary.numbers

    def are_on_bounds(self, points: np.ndarray) -> np.ndarray:
        """Of each curve's own parameters. A step holds those, but the errors take no notice of bounds."""
        low, high = self.inner.limits
        return (points[:, self.own] <= low) | (points[:, self.own] >= high)

    @np.errstate(all="ignore")
    def _own_first(self, are_held: np.ndarray) -> np.ndarray:
        """Each curve's triangle with its own parameters first, so that the corner left is the shared ones'."""
        own = len(self.own)
        triangles = self.sweeps.triangle[:, :, [*self.own, *self.common, -1]]
        self.norms = np.hypot.reduce(triangles[:, :, :own], axis=1) + 1e-140
        triangles[:, :, :own] *= ~are_held[:, None]
        ridge = np.eye(own, triangles.shape[2]) * (_RIDGE * self.norms[:, :, None])
        return np.asarray(np.linalg.qr(np.concatenate([triangles, ridge], axis=1), mode="r"))

    @np.errstate(all="ignore")
    def by_curve(self, joint: Estimate) -> Estimate:
        """A whole estimate for each curve, whose covariance carries the doubt about the shared parameters too."""
        self.summarise(self.whole.source, joint.point, joint.size, (0, joint.robust_scale, 1, 0.0))
        self.points, size, own = self.reached, self.whole.parameters.size, len(self.own)
        curves = Estimate.blank(self.points, size)
        curves.sums[:], curves.merit = self.sweeps.sums, self.ends.merit
        is_cornered = (self.ends.status == STALLED) & (self.model.has_states and joint.status == CONVERGED)
        ends = self.inner.amend_each(self.ends, is_cornered, confirm_corner)
        curves.status = ends.status if joint.status == CONVERGED else joint.status
        curves.error_scale, curves.robust_scale = joint.error_scale, joint.robust_scale
        curves.pearson = (self.triangles[:, :, -1] ** 2).sum(axis=1)

        inverse = (
            np.linalg.inv(self.triangles[:, :own, :own] / self.norms[:, None, :]) / self.norms[:, :, None]
        )
        carried = -inverse @ self.triangles[:, :own, own:-1] @ joint.covariance_factor.T
        factor, every = np.zeros((len(inverse), size, size)), range(len(inverse))
        factor[np.ix_(every, self.own, self.own)] = inverse.mT
        factor[np.ix_(every, self.common, self.own)] = carried.mT
        factor[np.ix_(every, self.common, self.common)] = joint.covariance_factor
        curves.dependent[:, self.own] = (
            np.abs(self.triangles[:, range(own), range(own)]) < 100 * _RIDGE * self.norms
        )
        curves.dependent[:, self.common] = joint.dependent
        # A flat direction holds only the parameters that really take part in it.
        effects = np.abs(factor) * np.hypot.reduce(self.sweeps.triangle, axis=1)[:, None, :size]
        takes_part = (effects > 1e-7 * effects.max(axis=2, keepdims=True)) | np.eye(size, dtype=bool)
        curves.covariance_factor[:] = np.where((curves.dependent[:, :, None] == 0) | takes_part, factor, 0.0)
        curves.errors[:], curves.rank = (
            curves.error_of(np.eye(size)),
            size - np.count_nonzero(curves.dependent, axis=1),
        )
        for index in every if self.inner.parameters.roles.thresholds else ():
            one = curves.take(index)
            set_jump_errors(
                self.whole.curve(index).pinned(self.common, one.point[self.common]), one, is_counted=True
            )
        curves.ill_determined = curves.rank < size
        return curves

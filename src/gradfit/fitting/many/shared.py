"""One fit across curves with some parameters in common.

For given values of the shared parameters, each curve's own are fitted apart. What is left of the curves'
triangles then merges into one for the shared parameters, so the cost is linear in the number of curves.
"""

from typing import Any

import numpy as np

from gradfit.engine import state
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import CONVERGED, HEADER, STATUS, VALUES, Solver
from gradfit.engine.sweep import LOSS, SUMS, summary_size, triangle_of
from gradfit.fitting.policy import Automatic
from gradfit.search.borrowing import Batch, Starts
from gradfit.search.breaks import scan_breaks
from gradfit.solvers.batches import descend_all, sweep_all
from gradfit.solvers.plan import Plan, plan_for
from gradfit.solvers.problem import Problem

_PILOTS = 200
_RIDGE = 1e-11  # holds a parameter that its curve cannot determine


class Joint(Problem):
    """The problem in the shared parameters alone. `whole` has every parameter free, on all curves' rows."""

    def __init__(self, whole: Problem, spans: np.ndarray, shared: tuple[str, ...], starts: Starts) -> None:
        names, fixed = whole.plan.model.parameters, whole.plan.fixed
        self.whole, self.spans, self.starts = whole, spans, starts
        outer = Plan(whole.plan.model, tuple(name for name in names if name not in shared), False)
        outer.linear, outer.inputs = 0, outer.free  # with the rest refitted, nothing stays linear
        inner = plan_for(
            whole.plan.model, tuple(name for name in names if name in shared or name in fixed), False
        )
        self.common, self.own = ([whole.plan.places[name] for name in plan.free] for plan in (outer, inner))
        self.to_inner = [whole.plan.places[name] for name in inner.inputs]
        self.inner = whole.but(plan=inner, bounds=None if whole.bounds is None else whole.bounds[:, self.own])
        super().__init__(outer, whole.source, whole.loss, whole.limits[:, self.common], (), whole.sigma_known)
        self.points = np.tile(whole.point(np.zeros(whole.plan.size)), (len(spans), 1))
        self.lowest, self.last_scale = np.inf, 0.0

    @property
    def is_small(self) -> bool:
        return False

    def solver(self, *args: Any, **options: Any) -> Solver:
        solver = super().solver(*args, **options)
        solver.elsewhere = len(self.spans) * self.inner.plan.size
        return solver

    def solve(self) -> Estimate:
        tried = [(self._fit_apart(values), values, self.points.copy()) for values in self._first_values()]
        _, values, self.points = min(tried, key=lambda entry: entry[0])
        estimate = self._descend_from(values)
        # With better shared values, a curve may have a better minimum of its own.
        for _ in range(2 if self.inner.plan.linear < self.inner.plan.size else 0):
            before = self.points.copy()
            self._fit_apart(estimate.point, keep=True)
            again = self._descend_from(estimate.point)
            if not self.is_better(again, estimate):
                self.points = before
                break
            estimate = again
        return scan_breaks(self, estimate) if self.plan.roles.breaks else estimate

    def _descend_from(self, values: np.ndarray) -> Estimate:
        self.lowest = np.inf
        return self.descend(values, budget=200)

    def _first_values(self) -> list[np.ndarray]:
        """The start if there is one, else the median over curves fitted apart, and one fit to all rows."""
        whole, names = self.whole, self.plan.free
        if all(name in self.starts for name in names):
            return [np.array([np.median(self.starts[name]) for name in names])]
        typical = {name: float(np.median(values)) for name, values in self.starts.items()}
        pooled = Automatic(whole.but(source=whole.source.sample(2_000)), typical, patience=2).solve()
        found = [pooled.point[self.common]]
        long_enough = np.flatnonzero(self.spans[:, 1] - self.spans[:, 0] > whole.plan.size)
        if len(chosen := long_enough[:: len(long_enough) // _PILOTS + 1]):
            apart = Batch(
                whole, self.spans[chosen], {name: values[chosen] for name, values in self.starts.items()}
            )
            apart.solve()
            sound = apart.points[~apart.suspect()]
            found.insert(0, np.median((sound if len(sound) else apart.points)[:, self.common], axis=0))
        return found

    def _fit_apart(self, values: np.ndarray, keep: bool = False) -> float:
        """Find each curve's own parameters for those shared values, by search if need be."""
        self.points[:, self.common] = values
        plan, points = self.inner.plan, self.points[:, self.to_inner]
        starts = {name: given for name, given in self.starts.items() if name in plan.free}
        batch = Batch(self.inner.but(settings=points[0, plan.size :]), self.spans, starts)
        batch.solve()
        if keep:
            batch.descend(np.arange(len(points)), points, -1e-7)
        self.points[:, self.own] = batch.points[:, : plan.size]
        return float(np.nan_to_num(self.merits(batch.results), nan=np.inf).sum())

    def summarise(self, point: np.ndarray, width: int, scale: float = 1.0, plain: int = 0) -> np.ndarray:
        points, size = self.points.copy(), self.inner.plan.size
        points[:, self.common] = point[: self.plan.size]
        self.results = descend_all(
            self.inner, points[:, self.to_inner], self.spans, scale * self.robust, projected=1, budget=200
        )
        points[:, self.own] = self.results[:, VALUES : VALUES + size]
        self.summaries = sweep_all(self.whole, points, self.spans, scale, plain)
        self.reached, summary = points, np.full(summary_size(self.plan.size), np.nan)
        if not np.isfinite(self.summaries).all():
            return summary
        self.triangles = self._own_first(points)
        summary[:SUMS] = self.summaries[:, :SUMS].sum(axis=0)
        summary[SUMS:] = triangle_of(self.triangles[:, size:, size:].reshape(-1, self.plan.size + 1)).ravel()
        if summary[LOSS] < self.lowest or scale != self.last_scale:
            self.points, self.lowest, self.last_scale = points, summary[LOSS], scale
        return summary

    @np.errstate(all="ignore")
    def _own_first(self, points: np.ndarray) -> np.ndarray:
        """Each curve's triangle with its own parameters first, so that the corner left is the shared ones'."""
        side, size = self.whole.plan.size + 1, len(self.own)
        triangles = self.summaries[:, SUMS:].reshape(-1, side, side)[
            :, :, [*self.own, *self.common, side - 1]
        ]
        self.norms = np.hypot.reduce(triangles[:, :, :size], axis=1) + 1e-140
        low, high = self.inner.limits
        triangles[:, :, :size] *= ((low < points[:, self.own]) & (points[:, self.own] < high))[:, None, :]
        ridge = np.eye(size, side) * (_RIDGE * self.norms[:, :, None])
        return np.asarray(np.linalg.qr(np.concatenate([triangles, ridge], axis=1), mode="r"))

    @np.errstate(all="ignore")
    def results_by_curve(self, estimate: Estimate) -> np.ndarray:
        """A whole result for each curve, whose root of the covariance carries the shared parameters' too."""
        self.summarise(estimate.point, self.plan.size, estimate.robust_scale, 1)
        count, size, own = len(self.spans), self.whole.plan.size, len(self.own)
        results = np.zeros((count, state.history_offset(size)))
        results[:, :HEADER], results[:, HEADER:VALUES] = estimate.numbers[:HEADER], self.summaries[:, :SUMS]
        results[:, STATUS] = np.where(estimate.status == CONVERGED, self.results[:, STATUS], estimate.status)
        results[:, VALUES : VALUES + size] = self.reached[:, :size]
        if not np.isfinite(self.summaries).all():
            results[:, STATUS] = state.DIVERGED
            return results
        inverse = (
            np.linalg.inv(self.triangles[:, :own, :own] / self.norms[:, None, :]) / self.norms[:, :, None]
        )
        root, dependent = np.zeros((count, size, size)), np.zeros((count, size), bool)
        root[:, :own, self.own] = inverse.transpose(0, 2, 1)
        root[:, own:, self.own] = -(inverse @ self.triangles[:, :own, own:-1] @ estimate.root.T).transpose(
            0, 2, 1
        )
        root[:, own:, self.common] = estimate.root
        dependent[:, :own] = np.abs(self.triangles[:, range(own), range(own)]) < 100 * _RIDGE * self.norms
        dependent[:, own:] = estimate.dependent != 0
        effects = (
            np.abs(root)
            * np.hypot.reduce(self.summaries[:, SUMS:].reshape(count, size + 1, -1), axis=1)[:, None, :size]
        )
        root *= (
            ~dependent[:, :, None]
            | (effects > 1e-7 * effects.max(axis=2, keepdims=True))
            | np.eye(size, dtype=bool)[np.argsort([*self.own, *self.common])].T
        )
        errors = estimate.error_scale * np.hypot.reduce(root * ~dependent[:, :, None], axis=1)
        errors[(root * dependent[:, :, None]).any(axis=1)] = np.inf
        results[:, VALUES + size :] = np.hstack([errors, dependent, root.reshape(count, -1)])
        results[:, state.RANK] = size - dependent.sum(axis=1)
        results[:, state.PEARSON] = (self.triangles[:, :, -1] ** 2).sum(axis=1)
        return results

"""Minima that a gradient cannot find or confirm: jumps, kinks and the edges of a domain."""

import math

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine import state
from gradfit.engine.estimate import Estimate
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, evaluate, names_in
from gradfit.formula.operations import JUMPS, KINKS
from gradfit.solvers.problem import Problem

_GRID = 24


def scan_breaks(problem: Problem, estimate: Estimate) -> Estimate:
    """Try each break between other rows. A jump, which has no gradient, gets its error from the scan."""
    plan = problem.plan
    scans = [scan for name in plan.roles.breaks if (scan := _Scan.of(problem, name, estimate))]
    first = estimate
    for _ in range(1 if len(scans) == 1 else 4):
        before = estimate
        for scan in scans:
            estimate = scan.best(estimate)
        if not problem.is_better(estimate, before):
            break
    set_jump_errors(problem, estimate)
    return estimate if estimate is first else estimate.continuing(first.history)


def set_jump_errors(problem: Problem, estimate: Estimate) -> None:
    for name in problem.plan.roles.breaks:
        scan = _Scan.of(problem, name, estimate)
        if scan and scan.is_jump and estimate.dependent[scan.place]:
            scan.set_error(estimate)


class _Scan:
    """`positions` are the values of one parameter that put its break midway between two rows."""

    def __init__(self, problem: Problem, place: int, crossings: np.ndarray) -> None:
        self.problem, self.place = problem, place
        self.is_jump = problem.plan.slopes[place] is problem.plan.root.graph.zero
        low, high = problem.limits[:, place]
        self.edges = np.unique(crossings.clip(low, high))
        self.positions = (self.edges[1:] + self.edges[:-1]) / 2
        self.tried: dict[int, Estimate] = {}

    @classmethod
    def of(cls, problem: Problem, name: str, estimate: Estimate) -> "_Scan | None":
        plan, source = problem.plan, problem.source
        rows = source if isinstance(source, Rows) else source.sample(8_192)
        values = {**dict(zip(plan.inputs, estimate.point)), **dict(zip(plan.model.columns, rows.columns))}
        bit = plan.root.graph.name(name).uses
        for node in plan.roles.nodes:
            if (node.op in JUMPS or node.op in KINKS) and node.uses & bit and node.uses & plan.roles.by_row:
                gap: Node = node.args[0] - node.args[1] if len(node.args) == 2 else node.args[0]
                slope = differentiate(gap, [name])[0]
                is_known = values.keys() >= set(
                    names_in(gap)
                )  # not so in a joint fit, if it has a curve's own
                if (
                    is_known
                    and not slope.uses & (bit | plan.roles.by_row)
                    and (steepness := evaluate(slope, values))
                ):
                    crossings = values[name] - evaluate(gap, values) / steepness
                    scan = cls(problem, plan.places[name], crossings[np.isfinite(crossings)])
                    return scan if len(scan.positions) else None
        return None

    def _at(self, index: int, near: Estimate) -> Estimate:
        if index not in self.tried:
            point = near.point.copy()
            point[self.place] = self.positions[index]
            pinned = self.problem.pinned(self.place, point[self.place])
            self.tried[index] = pinned.descend(
                point, self._scale(near), projected=1, loss_tolerance=1e-9, budget=30
            )
        return self.tried[index]

    def _scale(self, estimate: Estimate) -> float:
        return estimate.robust_scale if self.problem.robust else 0.0

    def _index(self, estimate: Estimate) -> int:
        return int((self.edges.searchsorted(estimate.point[self.place]) - 1).clip(0, len(self.positions) - 1))

    def best(self, estimate: Estimate) -> Estimate:
        """A coarse grid, then finer ones around its best point, down to neighbouring rows."""
        self.tried, last = {}, len(self.positions) - 1
        centre = self._index(estimate)
        # A kink has a gradient, which has brought it near; only its neighbourhood is in question.
        spacing = max(1, -(-last // _GRID)) if self.is_jump else 1
        while True:
            reach = _GRID if self.is_jump and not self.tried else 8 if self.is_jump or last < 5000 else 1
            indices = np.unique((centre + spacing * np.arange(-reach, reach + 1)).clip(0, last)).tolist()
            centre = min(indices, key=lambda index: (self._at(index, estimate).loss, abs(index - centre)))
            if spacing == 1:
                break
            spacing = -(-spacing // 6)
        leaders = sorted(self.tried.values(), key=lambda tried: tried.loss)[: 1 if self.is_jump else 4]
        for leader in leaders:
            freed = self.problem.descend(leader.point)
            if self.problem.is_better(freed, estimate, -1e-9 if self.is_jump else 1e-9):
                estimate = freed
        return estimate

    def set_error(self, estimate: Estimate) -> None:
        """The spread of the position under its likelihood, each gap between rows counted by its width."""
        self.tried, centre, scale = {}, self._index(estimate), estimate.error_scale
        indices = np.arange(max(0, centre - 20), min(len(self.positions), centre + 21))
        rises = np.array([self._at(int(index), estimate).loss for index in indices]) - estimate.loss
        with np.errstate(all="ignore"):
            likelihood = np.exp(-0.5 * np.maximum(rises, 0.0) / (scale**2 + estimate.rounding + 1e-300))
        widths = np.diff(self.edges)[indices]
        if not math.isfinite(scale) or (len(indices) > 2 and likelihood.min() > 0.5):
            return
        squares = (self.positions[indices] - estimate.point[self.place]) ** 2 + widths**2 / 12
        error = math.sqrt(np.average(squares, weights=likelihood * widths + 1e-300))
        rank, freedom = estimate.rank + 1, estimate.rows - estimate.rank - 1
        if not self.problem.sigma_known and self.problem.noise_power != 0.5:
            growth = math.sqrt((freedom + 1) / freedom) if freedom > 0 else 1.0
            estimate.errors[:] *= growth
            estimate.numbers[state.ERROR_SCALE] = scale = scale * growth
        estimate.errors[self.place], estimate.dependent[self.place], estimate.root[self.place] = error, 0, 0
        estimate.root[self.place, self.place] = error / scale if scale else 0.0
        estimate.numbers[state.RANK] = rank


def confirm_corner(problem: Problem, estimate: Estimate) -> Estimate:
    """A descent stalls at a kink or an edge. With the parameter at fault held, both sides can be probed."""
    plan = problem.plan
    scale = estimate.robust_scale if problem.robust else 0.0
    suspects = [[plan.places[name]] for name in (*plan.roles.breaks, *plan.free[plan.linear :][:12])]
    for places in [*suspects, [plan.places[name] for name in plan.roles.breaks]]:
        held = problem.pinned(places, estimate.point[places]).descend(estimate.point, scale, budget=100)
        if not held.converged or not places:
            continue
        for place in places:
            nudge = 1e-5 * min(held.errors[place], abs(held.point[place]) or math.inf)
            points = (
                [held.point + side * nudge * np.eye(len(held.point))[place] for side in (-1, 1)]
                if nudge < math.inf
                else []
            )
            probes = [
                problem.pinned(places, point[places]).descend(point, scale, budget=100) for point in points
            ]
            if not probes or any(probe.loss < held.loss * (1 - 1e-10) - held.rounding for probe in probes):
                break
        else:
            return held.continuing(estimate.history)
    return estimate

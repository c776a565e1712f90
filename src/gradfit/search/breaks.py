"""Minima that a gradient cannot find or confirm: jumps, kinks and the edges of a domain."""

import math
from functools import partial

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.tape import build_tape
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, names_in
from gradfit.formula.operations import JUMPS, KINKS
from gradfit.models.program import Program
from gradfit.solvers.problem import Problem

_GRID = 24
_SAMPLE_ROWS = 8_192
_NEAR_ROWS = 1_000_000  # on each side of a break, between which it is tried; further off a sample serves


def scan_breaks(problem: Problem, estimate: Estimate) -> Estimate:
    """Try each break between other rows. A jump, which has no gradient, gets its error from the scan."""
    breaks, first = problem.parameters.roles.breaks, estimate
    for _ in range(1 if len(breaks) == 1 and problem.source.count <= _NEAR_ROWS else 4):
        before = estimate
        for name in breaks:
            if scan := _Scan.of(problem, name, estimate):
                estimate = scan.best(estimate)
        if not estimate.is_better(before):
            break
    set_jump_errors(problem, estimate)
    return estimate.continuing(first)


def set_jump_errors(problem: Problem, estimate: Estimate, is_counted: bool = False) -> None:
    """`is_counted` says that the noise's estimate already allows for the thresholds."""
    for name in problem.parameters.roles.thresholds:
        if estimate.dependent[problem.parameters.places[name]] and (
            scan := _Scan.of(problem, name, estimate)
        ):
            scan.set_error(estimate, is_counted)


def _crossing(problem: Problem, name: str) -> Node | None:
    """For each row, the value of the parameter that puts its break there."""
    parameters, roles = problem.parameters, problem.parameters.roles
    leaf = roles.graph.name(name)
    for node in roles.nodes:
        if (node.op in JUMPS or node.op in KINKS) and node.uses & leaf.uses and node.uses & roles.by_row:
            gap = node.args[0] - node.args[1] if len(node.args) == 2 else node.args[0]
            slope = differentiate(gap, [name])[0]
            is_known = set(names_in(gap)) <= {
                *parameters.inputs,
                *parameters.columns,
            }  # not so in some joint fits
            if is_known and slope is not roles.graph.zero and not slope.uses & (leaf.uses | roles.by_row):
                return leaf - gap / slope
    return None


def _crossings_within(
    program: Program, point: np.ndarray, low: float, high: float, rows: Rows, begin: int, end: int
) -> np.ndarray:
    crossings = program.evaluate([column[begin:end] for column in rows.x], point)[0]
    return crossings[(low < crossings) & (crossings < high)]


class _Scan:
    """The loss along one parameter, at `positions` that put its break midway between two rows."""

    def __init__(self, problem: Problem, name: str, crossings: np.ndarray) -> None:
        self.problem, self.place = problem, problem.parameters.places[name]
        self.is_jump = name in problem.parameters.roles.thresholds
        self.edges = np.unique(crossings.clip(*problem.limits[:, self.place]))
        self.positions = (self.edges[1:] + self.edges[:-1]) / 2
        self.tried: dict[int, Estimate] = {}

    @classmethod
    def of(cls, problem: Problem, name: str, estimate: Estimate) -> "_Scan | None":
        parameters, source, crossing = problem.parameters, problem.source, _crossing(problem, name)
        if crossing is None:
            return None
        program = Program(build_tape([crossing], parameters.inputs, parameters.columns))
        within, rows = partial(_crossings_within, program, estimate.point), source.sample(_SAMPLE_ROWS)
        crossings = np.sort(within(-np.inf, np.inf, rows, 0, rows.count))
        if rows.count < source.count:
            reach = 2 + _NEAR_ROWS * rows.count // source.count
            near = crossings.searchsorted(estimate.point[parameters.places[name]]) + np.array([-reach, reach])
            window = np.r_[-np.inf, crossings, np.inf].take(near + 1, mode="clip")
            crossings = np.concatenate([crossings, *source.map(partial(within, *window))])
        scan = cls(problem, name, crossings)
        return scan if len(scan.positions) else None

    def _at(self, index: int, near: Estimate) -> Estimate:
        if index not in self.tried:
            point = near.point.copy()
            point[self.place] = self.positions[index]
            pinned = self.problem.pinned(self.place, point[self.place])
            self.tried[index] = pinned.descend(
                point, near.robust_scale, projected=1, loss_tolerance=1e-9, budget=30
            )
        return self.tried[index]

    def _index(self, estimate: Estimate) -> int:
        return int((self.edges.searchsorted(estimate.point[self.place]) - 1).clip(0, len(self.positions) - 1))

    def best(self, estimate: Estimate) -> Estimate:
        """A coarse grid, then finer ones around its best point, down to neighbouring rows."""
        last, centre = len(self.positions) - 1, self._index(estimate)
        # A kink has a gradient, which has brought it near; only its neighbourhood is in question.
        spacing = max(1, -(-last // _GRID)) if self.is_jump else 1
        while True:
            reach = _GRID if self.is_jump and not self.tried else 8 if self.is_jump or last < 5000 else 1
            indices = np.unique((centre + spacing * np.arange(-reach, reach + 1)).clip(0, last)).tolist()
            centre = min(indices, key=lambda index: (self._at(index, estimate).loss, abs(index - centre)))
            if spacing == 1:
                break
            spacing = -(-spacing // 6)
        for leader in sorted(self.tried.values(), key=lambda tried: tried.loss)[: 1 if self.is_jump else 4]:
            freed = self.problem.descend(leader.point)
            if freed.is_better(estimate, -1e-9 if self.is_jump else 1e-9):
                estimate = freed
        return estimate

    def set_error(self, estimate: Estimate, is_counted: bool) -> None:
        """The spread of the position under its likelihood, each gap between rows counted by its width."""
        centre, scale, place = self._index(estimate), estimate.error_scale, self.place
        indices = np.arange(max(0, centre - 20), min(len(self.positions), centre + 21))
        rises = np.array([self._at(int(index), estimate).loss for index in indices]) - estimate.loss
        with np.errstate(all="ignore"):
            likelihood = np.exp(-0.5 * np.maximum(rises, 0.0) / (scale * scale + estimate.rounding + 1e-300))
        widths = np.diff(self.edges)[indices]
        if not math.isfinite(scale) or (len(indices) > 2 and likelihood.min() > 0.5):
            return
        squares = (self.positions[indices] - estimate.point[place]) ** 2 + widths**2 / 12
        error = math.sqrt(np.average(squares, weights=likelihood * widths + 1e-300))
        estimate.rank += 1
        freedom = estimate.rows - estimate.rank - self.problem.evaluator.inner_size
        if freedom > 0 and not (is_counted or self.problem.noise.is_known):
            growth = math.sqrt((freedom + 1) / freedom)
            estimate.errors[:] *= growth
            estimate.error_scale = scale = scale * growth
        estimate.errors[place], estimate.dependent[place], estimate.covariance_factor[place] = error, 0, 0
        estimate.covariance_factor[place, place] = error / scale if scale else 0.0


def confirm_corner(problem: Problem, estimate: Estimate) -> Estimate:
    """A descent stalls at a kink or an edge. With the parameter at fault held, both sides can be probed."""
    parameters, scale = problem.parameters, estimate.robust_scale
    breaks = [parameters.places[name] for name in parameters.roles.breaks]
    suspects = [[place] for place in (*breaks, *range(parameters.linear, parameters.size)[:12])]
    for places in filter(None, [*suspects, breaks]):
        held = problem.pinned(places, estimate.point[places]).descend(estimate.point, scale, budget=100)
        if held.converged and all(_rises_on_both_sides(problem, held, places, place) for place in places):
            return held.continuing(estimate)
    return estimate


def _rises_on_both_sides(problem: Problem, held: Estimate, places: list[int], place: int) -> bool:
    nudge = 1e-5 * min(held.errors[place], abs(held.point[place]) or math.inf)
    if nudge == math.inf:
        return False
    points = [held.point + side * nudge * np.eye(len(held.point))[place] for side in (-1, 1)]
    probes = [
        problem.pinned(places, point[places]).descend(point, held.robust_scale, budget=100)
        for point in points
    ]
    return not any(probe.loss < held.loss * (1 - 1e-10) - held.rounding for probe in probes)

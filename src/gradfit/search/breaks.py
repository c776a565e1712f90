"""Minima that a gradient cannot find or confirm: jumps, kinks and the edges of a domain."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.search.crossings import NEAR_GAPS, SAMPLE_ROWS, Crossings, Gaps, Path, first_crossing, window
from gradfit.search.jump_profile import JumpProfile, has_long_jumps, paths
from gradfit.solvers.problem import Problem

Rises = Callable[[np.ndarray], np.ndarray]  # of the loss, with a break in the gaps of those indices
_GRID = 24
_ROUNDS = 4
_SAME_MERIT = 1e-3  # a robust loss and its merit may differ by this share on which gap is the best
_NEAR_ROWS = 1_000_000  # on each side of a jump, between which it is tried; further off a sample serves
_UNLIKELY = math.exp(-12)  # a likelihood from which noise hardly ever brings it back
_DENSE = 5_000  # gaps, from which a kink's neighbouring minima hardly differ


def scan_breaks(problem: Problem, estimate: Estimate) -> Estimate:
    """Try each break between other rows. A jump, which has no gradient, gets its error from the scan."""
    breaks, first = problem.parameters.roles.breaks, estimate
    if estimate.is_scanned:
        return estimate
    for _ in range(_ROUNDS if len(breaks) > 1 else 1):
        before = estimate
        for name in breaks:
            estimate = _scanned(problem, name, estimate)
        if not estimate.is_better(before):
            break
    set_jump_errors(problem, estimate)
    estimate.is_scanned = True
    return estimate.continuing(first)


def set_jump_errors(problem: Problem, estimate: Estimate, is_counted: bool = False) -> None:
    """`is_counted` says that the noise's estimate already allows for the thresholds."""
    for name in problem.parameters.roles.thresholds:
        place = problem.parameters.places[name]
        if not estimate.dependent[place]:
            continue
        alone = paths(problem)[name][0] if has_long_jumps(problem) else None
        if alone and (profile := JumpProfile.of(problem, estimate, name, alone)):
            _set_error(problem, estimate, place, *profile.gaps_and_rises(), is_counted)
        elif scan := _Scan.of(problem, name, estimate):
            _set_error(problem, estimate, place, scan.gaps, partial(scan.rises, estimate), is_counted)


def _scanned(problem: Problem, name: str, estimate: Estimate) -> Estimate:
    if not (has_long_jumps(problem) and name in paths(problem)):
        return _by_descents(problem, name, estimate)
    alone, *together = paths(problem)[name]
    estimate = _by_profile(problem, name, alone, estimate) or _by_descents(problem, name, estimate)
    for path in together:
        estimate = _by_profile(problem, name, path, estimate) or estimate
    return estimate


def _by_profile(problem: Problem, name: str, path: Path, estimate: Estimate) -> Estimate | None:
    """For a jump in long data. None, if it has no profile or one that a descent does not bear out."""
    parameters = problem.parameters
    for turn in range(_ROUNDS):
        if not (profile := JumpProfile.of(problem, estimate, name, path)):
            return estimate if turn else None
        if (point := profile.lowest(everywhere=not turn)) is None:
            break
        moved = problem.descend(point)
        if moved.is_better(estimate, -1e-9):
            estimate = moved
        elif turn or (problem.noise.is_robust and moved.is_better(estimate, -_SAME_MERIT)):
            break
        else:
            return None
        is_linear = set(parameters.nonlinear) <= set(parameters.roles.thresholds)
        if is_linear and problem.noise.is_quadratic and problem.bounds is None:
            break  # the profile was exact
    return estimate


def _by_descents(problem: Problem, name: str, estimate: Estimate) -> Estimate:
    sees_every_gap = problem.source.count <= _NEAR_ROWS or name not in problem.parameters.roles.thresholds
    for _ in range(1 if sees_every_gap else _ROUNDS):
        before, scan = estimate, _Scan.of(problem, name, estimate)
        estimate = scan.best(estimate) if scan else estimate
        if not estimate.is_better(before):
            break
    return estimate


class _Scan:
    """The loss along one parameter, from descents that hold its break midway between two rows."""

    def __init__(self, problem: Problem, name: str, edges: np.ndarray) -> None:
        self.problem, self.place = problem, problem.parameters.places[name]
        self.is_jump = name in problem.parameters.roles.thresholds
        self.gaps = Gaps(edges, problem.limits[:, self.place])
        self.tried: dict[int, Estimate] = {}

    @classmethod
    def of(cls, problem: Problem, name: str, estimate: Estimate) -> "_Scan | None":
        parameters, source = problem.parameters, problem.source
        if not (nodes := first_crossing(parameters, name)):
            return None
        crossings, rows = Crossings(parameters, nodes, estimate.point), source.sample(SAMPLE_ROWS)
        edges = crossings.edges(rows)
        if rows.count < source.count:
            is_jump = name in parameters.roles.thresholds
            reach = 2 + _NEAR_ROWS * rows.count // source.count if is_jump else NEAR_GAPS
            index = int(edges.searchsorted(estimate.point[parameters.places[name]]))
            edges = np.append(edges, crossings.edges(source, *window(edges, index, reach)))
        scan = cls(problem, name, edges)
        return scan if scan.gaps else None

    def _at(self, index: int, near: Estimate) -> Estimate:
        if index not in self.tried:
            point = near.point.copy()
            point[self.place] = self.gaps.middles[index]
            pinned = self.problem.pinned(self.place, point[self.place])
            self.tried[index] = pinned.descend(
                point, near.robust_scale, projected=1, loss_tolerance=1e-9, budget=30
            )
        return self.tried[index]

    def rises(self, estimate: Estimate, indices: np.ndarray) -> np.ndarray:
        return np.array([self._at(index, estimate).loss for index in indices.tolist()]) - estimate.loss

    def best(self, estimate: Estimate) -> Estimate:
        """A coarse grid, then finer ones around its best point, down to neighbouring rows."""
        last, centre = len(self.gaps) - 1, self.gaps.index(estimate.point[self.place])
        # A kink has a gradient, which has brought it near; only its neighbourhood is in question.
        spacing = max(1, -(-last // _GRID)) if self.is_jump else 1
        while True:
            reach = _GRID if self.is_jump and not self.tried else 8 if self.is_jump or last < _DENSE else 1
            indices = np.unique((centre + spacing * np.arange(-reach, reach + 1)).clip(0, last)).tolist()
            centre = min(indices, key=lambda index: (self._at(index, estimate).loss, abs(index - centre)))
            if spacing == 1:
                break
            spacing = -(-spacing // 6)
        leaders = sorted(self.tried.values(), key=lambda tried: tried.loss)[: 1 if self.is_jump else 4]
        if not self.is_jump and last >= _DENSE and estimate.converged:
            leaders = [leader for leader in leaders if leader.is_better(estimate, 1e-9)]
        for leader in leaders:
            freed = self.problem.descend(leader.point)
            if freed.is_better(estimate, -1e-9 if self.is_jump else 1e-9):
                estimate = freed
        return estimate


@np.errstate(all="ignore")
def _spread(gaps: Gaps, rises: Rises, position: float, variance: float) -> float | None:
    """That of a jump's position under its likelihood, each gap counted by its width. None, if the data do not tell."""

    def likelihood(indices: np.ndarray) -> dict[int, float]:
        return dict(zip(indices.tolist(), np.exp(-0.5 * np.maximum(rises(indices), 0.0) / variance)))

    found = likelihood(gaps.around(position))
    is_flat = len(found) > 2 and min(found.values()) > 0.5
    for side, outermost in (
        (-1, min),
        (1, max),
    ):  # a jump that is faint beside the noise may lie many rows off
        while found[last := outermost(found)] > _UNLIKELY and len(
            further := gaps.beyond(position, last, side)
        ):
            found |= likelihood(further)
    if is_flat and min(found.values()) > _UNLIKELY:
        return None
    indices = np.array(sorted(found))
    lefts, rights = gaps.edges[indices], gaps.edges[indices + 1]
    widths = np.diff(
        np.r_[lefts[0], (rights[:-1] + lefts[1:]) / 2, rights[-1]]
    )  # with those that were skipped
    squares = (gaps.middles[indices] - position) ** 2 + widths**2 / 12
    return math.sqrt(np.average(squares, weights=[found[index] for index in indices] * widths + 1e-300))


def _set_error(
    problem: Problem, estimate: Estimate, place: int, gaps: Gaps, rises: Rises, is_counted: bool
) -> None:
    scale = estimate.error_scale
    variance = scale * scale + estimate.rounding + 1e-300
    if not math.isfinite(scale) or (error := _spread(gaps, rises, estimate.point[place], variance)) is None:
        return
    estimate.rank += 1
    freedom = estimate.rows - estimate.rank - problem.evaluator.inner_size
    if freedom > 0 and not (is_counted or problem.noise.is_known):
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

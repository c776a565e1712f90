"""Whether a point where the slope gives out is a minimum.

Derivatives cannot tell: they are alike for x^3 and x^4 at zero, and missing for abs(x). So the function
itself is tried in many directions, and along the floor of any valley.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gradfit.calculus.objective import FALLING, Eigensystem, Iterate, Objective, Outcome
from gradfit.formula.operations import JUMPS, KINKS

_VALLEY_LENGTH = 4.0  # how far a valley is followed, in lengths of the variables
_MOST_VALLEYS = 3
_RANDOM_DIRECTIONS = 24
_EXPONENTIALS = frozenset({"exp", "erfc", "cosh", "ndtr", "expit"})


def way_down(objective: Objective, here: Iterate) -> tuple[Outcome, Iterate]:
    """LOWER or UNBOUNDED with an iterate on the way; ASYMPTOTE; or HIGHER, which means a minimum."""
    eigen = objective.eigensystem(here.point)
    for directions in _directions(objective, here.point, eigen):
        searches = [objective.line_search(here, direction) for direction in directions]
        if falls := [(outcome, iterate) for outcome, iterate in searches if outcome in FALLING]:
            return min(falls, key=lambda fall: (fall[0] != Outcome.UNBOUNDED, fall[1].value))
    if _is_pole(objective, here):
        return Outcome.UNBOUNDED, here

    is_asymptote = False
    for direction, is_valley in _lines(objective, here.point, eigen):
        sides = []
        for way in (direction, -direction):
            outcome, iterate = (_follow_valley if is_valley else _follow_line)(objective, here, way)
            if outcome in FALLING:
                return outcome, iterate
            sides.append(outcome)
        is_asymptote |= Outcome.ASYMPTOTE in sides
        # A smooth function that is level on one side only is nearing a limit that it never reaches.
        is_asymptote |= set(sides) == {Outcome.LEVEL, Outcome.HIGHER} and not _has_pieces(objective)
    return Outcome.ASYMPTOTE if is_asymptote else Outcome.HIGHER, here


def _has_pieces(objective: Objective) -> bool:
    return any(node.op in KINKS | JUMPS for node in objective.function.nodes)


def _directions(objective: Objective, point: np.ndarray, eigen: Eigensystem) -> Iterator[np.ndarray]:
    """Groups of directions, the likeliest first."""
    lengths = objective.lengths(point)
    count = _RANDOM_DIRECTIONS if len(point) > 1 else 0
    random = np.random.default_rng(0).standard_normal((count, len(point)))
    yield eigen.curved().newton_step()[None]
    if len(point) > 1 and (eigen.is_flat.any() or _has_pieces(objective)):
        yield np.array([_steepest_at_kink(objective, point, radius) for radius in (1e-3, 1e-6, 1e-9, 1e-13)])
    to_zero = np.diag(point)[np.abs(point) < 1e-9 * lengths]
    for group in (np.diag(lengths), to_zero, eigen.directions.T, random * lengths):
        yield np.concatenate([group, -group])


def _steepest_at_kink(objective: Objective, point: np.ndarray, radius: float) -> np.ndarray:
    """At a kink, the shortest mean of the gradients on all sides points straight uphill."""
    from scipy.optimize import nnls

    size, lengths = len(point), objective.lengths(point)[:, None]
    offsets = np.random.default_rng(0).standard_normal((size, 10 * size + 30))
    gradients = objective.function.gradient(point[:, None] + radius * lengths * offsets) * lengths
    gradients = gradients[:, np.isfinite(gradients).all(axis=0)]
    if not gradients.any():
        return np.zeros(size)
    gradients /= np.abs(gradients).max()
    lower, upper = objective.bounds
    normals = np.hstack([-np.eye(size)[:, point <= lower], np.eye(size)[:, point >= upper]])
    shares = np.concatenate([np.ones(gradients.shape[1]), np.zeros(normals.shape[1])])
    matrix = np.vstack([np.hstack([gradients, normals]), shares])
    weights = nnls(matrix, np.eye(size + 1)[-1], maxiter=100 * matrix.shape[1])[0]
    return -lengths[:, 0] * (matrix[:-1] @ weights)


def _lines(objective: Objective, point: np.ndarray, eigen: Eigensystem) -> Iterator[tuple[np.ndarray, bool]]:
    """The principal directions, each about one length long, and whether to follow it as a valley."""
    order = np.abs(eigen.curvatures).argsort()
    for rank, k in enumerate(order):
        direction = eigen.directions[:, k] / np.abs(eigen.directions[:, k] / objective.lengths(point)).max()
        is_valley = bool(eigen.is_flat[k]) and len(order) > 1
        if rank < _MOST_VALLEYS or not is_valley:
            yield direction, is_valley


def _follow_line(objective: Objective, here: Iterate, direction: np.ndarray) -> tuple[Outcome, Iterate]:
    outcome, iterate = objective.line_search(here, direction)
    if outcome == Outcome.LEVEL:
        outcome = _level_or_asymptote(objective, here.point + direction, direction)
    return outcome, iterate


def _follow_valley(objective: Objective, here: Iterate, direction: np.ndarray) -> tuple[Outcome, Iterate]:
    """A valley may curve away from every straight line, so each step ends with a descent to its floor."""
    floor, step_size, travelled, rejected_steps = here, 2.0**-24, 0.0, 0
    while travelled < _VALLEY_LENGTH:
        outcome, iterate = _slide(objective, floor.point + step_size * direction, direction, here)
        if iterate.is_below(here):
            return Outcome.UNBOUNDED if outcome == Outcome.UNBOUNDED else Outcome.LOWER, iterate
        moved = np.abs((iterate.point - floor.point) / objective.lengths(here.point)).max()
        if here.is_below(iterate) or not moved:
            step_size, rejected_steps = step_size / 4, rejected_steps + 1  # the step may have missed a turn
            if rejected_steps > 4:
                return Outcome.HIGHER if outcome == Outcome.HIGHER and moved else Outcome.BOUNDARY, here
        else:
            direction = (iterate.point - floor.point) / moved if step_size > 1e-3 else direction
            floor, step_size, travelled = iterate, min(2 * step_size, 0.5), travelled + step_size
    point = floor.point
    for _ in range(4):  # onto the very floor, which the values alone cannot find
        point = objective.at(point + objective.eigensystem(point, direction).curved().newton_step()).point
    eigen = objective.eigensystem(point)
    flattest = eigen.directions[:, np.abs(eigen.curvatures).argmin()] if len(eigen.curvatures) else direction
    return _level_or_asymptote(objective, point, flattest), here


def _slide(objective: Objective, point: np.ndarray, across: Any, goal: Iterate) -> tuple[Outcome, Iterate]:
    """Down the valley's side, until it is as low as `goal` or can go no lower."""
    outcome, iterate = Outcome.BOUNDARY, objective.at(point)
    for _ in range(12 if iterate.value < np.inf else 0):
        step = objective.eigensystem(iterate.point, across).newton_step()
        outcome, iterate = objective.line_search(iterate, step)
        if outcome != Outcome.LOWER or not goal.is_below(iterate):
            break
    return outcome, iterate


def _level_or_asymptote(objective: Objective, point: np.ndarray, direction: np.ndarray) -> Outcome:
    """A slope may be too slight for the values to show, or lost in an exponential that has underflowed."""
    function = objective.function
    moving = function.root.graph.bits(name for name, part in zip(function.names, direction) if part)
    for node, value in function.node_values(function.gradient_nodes, point).items():
        is_exponential = node.op in _EXPONENTIALS or (node.op == "pow" and node.args[1].uses)
        if is_exponential and node.uses & moving and not 1e-150 < abs(value) < 1e150:
            return Outcome.ASYMPTOTE
    parts = function.gradient(point) * direction
    rounding = function.gradient(point * (1 + 1e-13 * np.arange(1, len(point) + 1))) * direction - parts
    is_level = abs(parts.sum()) <= 1e-6 * np.abs(parts).sum() + np.abs(rounding).sum()
    return Outcome.LEVEL if is_level else Outcome.ASYMPTOTE


def _is_pole(objective: Objective, here: Iterate) -> bool:
    """Beside a pole such as that of 1/(x - 1), nearly all of the rise on each side comes at once."""
    for step in np.diag(here.point):
        offsets = np.outer(step, [1e-11, -1e-11, 1e-9, -1e-9])
        _, values, rounding = objective.evaluate(here.point[:, None] + offsets)
        near, far = (values - here.value).reshape(2, 2)
        is_sudden = (near > rounding[:2] + here.rounding) & (far < 2.5 * near) & (far != near)
        if is_sudden.any() and (is_sudden | (near == np.inf)).all():
            return True
    return False

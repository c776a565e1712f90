"""Whether a point where the slope gives out is a minimum.

Derivatives cannot tell: they are alike for x^3 and x^4 at zero, and missing for abs(x). So the function
itself is tried in many directions, and along the floor of any valley.
"""

from collections.abc import Iterator

import numpy as np

from gradfit.calculus.terrain import Ahead, Axes, Spot, Terrain
from gradfit.formula.operations import JUMPS, KINKS

_VALLEY_LENGTH = 4.0  # how far a valley is followed, in lengths of the variables
_MOST_VALLEYS = 3


def way_down(terrain: Terrain, here: Spot) -> tuple[Ahead, Spot]:
    """LOWER or ABYSS with a spot on the way; FADING; or HIGHER, which means a minimum."""
    axes = terrain.axes(here.point)
    for directions in _directions(terrain, here.point, axes):
        views = [terrain.look(here, direction) for direction in directions]
        ahead, spot = min(
            views, key=lambda view: (view[0] != Ahead.ABYSS, view[1].value), default=(None, here)
        )
        if ahead in (Ahead.LOWER, Ahead.ABYSS):
            return ahead, spot
    if _is_pole(terrain, here):
        return Ahead.ABYSS, here

    is_fading = False
    for direction, is_valley in _lines(terrain, here.point, axes):
        sides = []
        for way in (direction, -direction):
            ahead, spot = (_follow_valley if is_valley else _follow_line)(terrain, here, way)
            if ahead in (Ahead.LOWER, Ahead.ABYSS):
                return ahead, spot
            sides.append(ahead)
        is_fading |= Ahead.FADING in sides
        # A smooth function that is level on one side only is nearing a limit that it never reaches.
        is_fading |= set(sides) == {Ahead.LEVEL, Ahead.HIGHER} and not _has_pieces(terrain)
    return Ahead.FADING if is_fading else Ahead.HIGHER, here


def _has_pieces(terrain: Terrain) -> bool:
    return any(node.op in KINKS | JUMPS for node in terrain.function.nodes)


def _directions(terrain: Terrain, point: np.ndarray, axes: Axes) -> Iterator[np.ndarray]:
    """Groups of directions, the likeliest first."""
    lengths = terrain.lengths(point)
    random = np.random.default_rng(0).standard_normal((24 * (len(point) > 1), len(point)))
    yield axes.stiff().newton_step()[None]
    if len(point) > 1 and (axes.is_soft.any() or _has_pieces(terrain)):
        yield np.array([_along_crease(terrain, point, radius) for radius in (1e-3, 1e-6, 1e-9, 1e-13)])
    for group in (
        np.diag(lengths),
        np.diag(point)[np.abs(point) < 1e-9 * lengths],
        axes.directions.T,
        random * lengths,
    ):
        yield np.concatenate([group, -group])


def _along_crease(terrain: Terrain, point: np.ndarray, radius: float) -> np.ndarray:
    """At a kink, the shortest mean of the gradients on all sides points straight uphill."""
    from scipy.optimize import nnls

    size, lengths = len(point), terrain.lengths(point)[:, None]
    around = point[:, None] + radius * lengths * np.random.default_rng(0).standard_normal(
        (size, 10 * size + 30)
    )
    slopes = terrain.function.slope(around) * lengths
    slopes = slopes[:, np.isfinite(slopes).all(axis=0)]
    if not slopes.any():
        return np.zeros(size)
    slopes /= np.abs(slopes).max()
    walls = np.hstack(
        [-np.eye(size)[:, point <= terrain.bounds[0]], np.eye(size)[:, point >= terrain.bounds[1]]]
    )
    shares = np.concatenate([np.ones(slopes.shape[1]), np.zeros(walls.shape[1])])
    matrix = np.vstack([np.hstack([slopes, walls]), shares])
    weights = nnls(matrix, np.eye(size + 1)[-1], maxiter=100 * matrix.shape[1])[0]
    return -lengths[:, 0] * (matrix[:-1] @ weights)


def _lines(terrain: Terrain, point: np.ndarray, axes: Axes) -> Iterator[tuple[np.ndarray, bool]]:
    """The principal directions, each about one length long, and whether to follow it as a valley."""
    order = np.abs(axes.curvatures).argsort()
    for rank, k in enumerate(order):
        direction = axes.directions[:, k] / np.abs(axes.directions[:, k] / terrain.lengths(point)).max()
        is_valley = bool(axes.is_soft[k]) and len(order) > 1
        if rank < _MOST_VALLEYS or not is_valley:
            yield direction, is_valley


def _follow_line(terrain: Terrain, here: Spot, direction: np.ndarray) -> tuple[Ahead, Spot]:
    ahead, spot = terrain.look(here, direction)
    return _level_or_fading(
        terrain, here.point + direction, direction
    ) if ahead == Ahead.LEVEL else ahead, spot


def _follow_valley(terrain: Terrain, here: Spot, direction: np.ndarray) -> tuple[Ahead, Spot]:
    """A valley may curve away from every straight line, so each stride ends with a slide to its floor."""
    floor, stride, travelled, setbacks = here, 2.0**-24, 0.0, 0
    while travelled < _VALLEY_LENGTH:
        ahead, spot = _slide(terrain, terrain.spot(floor.point + stride * direction), direction, here)
        if spot.is_below(here):
            return Ahead.ABYSS if ahead == Ahead.ABYSS else Ahead.LOWER, spot
        moved = np.abs((spot.point - floor.point) / terrain.lengths(here.point)).max()
        if here.is_below(spot) or not moved:
            stride, setbacks = stride / 4, setbacks + 1  # the stride may have missed a bend
            if setbacks > 4:
                return Ahead.HIGHER if ahead == Ahead.HIGHER and moved else Ahead.WALL, here
        else:
            direction = (spot.point - floor.point) / moved if stride > 1e-3 else direction
            floor, stride, travelled = spot, min(2 * stride, 0.5), travelled + stride
    point = floor.point
    for _ in range(4):  # onto the very floor, which the values alone cannot find
        point = terrain.spot(point + terrain.axes(point, direction).stiff().newton_step()).point
    axes = terrain.axes(point)
    softest = axes.directions[:, np.abs(axes.curvatures).argmin()] if len(axes.curvatures) else direction
    return _level_or_fading(terrain, point, softest), here


def _slide(terrain: Terrain, spot: Spot, across: np.ndarray, goal: Spot) -> tuple[Ahead, Spot]:
    """Down the valley's side, until it is as low as `goal` or can go no lower."""
    ahead = Ahead.WALL
    for _ in range(12 if spot.value < np.inf else 0):
        ahead, spot = terrain.look(spot, terrain.axes(spot.point, across).newton_step())
        if ahead != Ahead.LOWER or not goal.is_below(spot):
            break
    return ahead, spot


def _level_or_fading(terrain: Terrain, point: np.ndarray, direction: np.ndarray) -> Ahead:
    """A slope may be too slight for the values to show, or lost in an exponential that has underflowed."""
    function = terrain.function
    moving = function.root.graph.bits(name for name, part in zip(function.names, direction) if part)
    for node, value in function.values(function.slope_nodes, point).items():
        is_exponential = node.op in ("exp", "erfc", "cosh") or (node.op == "pow" and node.args[1].uses)
        if is_exponential and node.uses & moving and not 1e-150 < abs(value) < 1e150:
            return Ahead.FADING
    parts = function.slope(point) * direction
    rounding = function.slope(point * (1 + 1e-13 * np.arange(1, len(point) + 1))) * direction - parts
    is_level = abs(parts.sum()) <= 1e-6 * np.abs(parts).sum() + np.abs(rounding).sum()
    return Ahead.LEVEL if is_level else Ahead.FADING


def _is_pole(terrain: Terrain, here: Spot) -> bool:
    """Beside a pole such as that of 1/(x - 1), nearly all of the rise on each side comes at once."""
    for step in np.diag(here.point):
        _, values, noise = terrain.survey(here.point[:, None] + np.outer(step, [1e-11, -1e-11, 1e-9, -1e-9]))
        near, far = (values - here.value).reshape(2, 2)
        is_sudden = (near > noise[:2] + here.noise) & (far < 2.5 * near) & (far != near)
        if is_sudden.any() and (is_sudden | (near == np.inf)).all():
            return True
    return False

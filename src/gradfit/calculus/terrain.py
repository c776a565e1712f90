"""What a descent can learn of a function near a point: its curvature, and what lies along a ray."""

from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gradfit.engine.tape import build_tape
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.function import Function
from gradfit.formula.graph import Node, walk
from gradfit.formula.operations import OPERATIONS
from gradfit.models.program import Program

MOST_VARIABLES = 200
_MOST_WORK = 300_000  # nodes times variables
_EPSILON = 2.0**-52
_STRIDES = 2.0 ** np.arange(-200, 200.1, 0.25)
SOFT = 1e-7  # a curvature this far below the greatest may as well be none


class Spot(NamedTuple):
    """`noise` bounds the rounding error of `value`, so that no judgement depends on units or offsets."""

    point: np.ndarray
    value: float
    noise: float

    def is_below(self, other: "Spot") -> bool:
        return self.value + self.noise < other.value - other.noise


class Ahead(Enum):
    """What is met first on going out from a point."""

    LOWER = auto()
    HIGHER = auto()
    LEVEL = auto()
    FADING = auto()  # it looks level, but only because the slope is dying away
    WALL = auto()  # a bound, or the edge of the formula's domain
    ABYSS = auto()  # it falls without end


class Axes(NamedTuple):
    """The principal directions as columns, in scaled variables, with the curvature and slope along each."""

    directions: np.ndarray
    curvatures: np.ndarray
    slopes: np.ndarray

    @property
    def is_soft(self) -> np.ndarray:
        return np.abs(self.curvatures) <= SOFT

    def stiff(self) -> "Axes":
        return Axes(*[part[..., ~self.is_soft] for part in self])

    def newton_step(self) -> np.ndarray:
        """Taking each curvature as positive leads away from a saddle, not to it."""
        amounts = -self.slopes / np.maximum(np.abs(self.curvatures), 1e-14)
        return self.directions @ np.where((self.curvatures < -SOFT) & (amounts == 0), 1.0, amounts)


class Terrain:
    """`bounds` holds the lower and the upper row. `reach` is the largest size that each variable has had."""

    def __init__(self, function: Function, bounds: np.ndarray) -> None:
        size = len(function.names)
        if size > MOST_VARIABLES or size * len(function.nodes) > _MOST_WORK:
            raise InputError(
                f"The formula is too large to minimise: the limits are {MOST_VARIABLES} variables, and "
                f"{_MOST_WORK:,} for variables times operations. Shorten it, or use fit for a sum over rows."
            )
        self.function, self.bounds, self.reach = function, bounds, np.zeros(size)
        self._program = Program(build_tape([function.root, _error_bound(function)], (), function.names))

    def lengths(self, point: np.ndarray) -> np.ndarray:
        """A distance that means something for each variable."""
        sizes = np.maximum(np.abs(point), self.reach)
        return np.where(sizes > 0, sizes, 1.0)

    def survey(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points (columns) moved within the bounds, their values (infinite if undefined) and noise."""
        points = np.ascontiguousarray(points.clip(*self.bounds[:, :, None]))
        values, errors = self._program.evaluate(list(points), np.zeros(1), 1)
        errors[~np.isfinite(errors)] = np.abs(values[~np.isfinite(errors)])
        noise = 2 * _EPSILON * errors + 1e-300
        noise[~np.isfinite(values)] = 0.0
        return points, np.where(np.isnan(values) | ~np.isfinite(points).all(axis=0), np.inf, values), noise

    def spot(self, point: np.ndarray) -> Spot:
        points, values, noise = self.survey(point[:, None])
        return Spot(points[:, 0], float(values[0]), float(noise[0]))

    @cached_property
    def _second_derivatives(self) -> tuple[list[Node], list[Node]]:
        names, slopes = self.function.names, self.function.slopes
        upper = [node for k, slope in enumerate(slopes) for node in differentiate(slope, names[k:])]
        return upper, walk(*upper)

    def shape(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A unit for each variable in which it curves by 1, and the gradient and Hessian in those units."""
        upper, nodes = self._second_derivatives
        values, size, lengths = self.function.values(nodes, point), len(point), self.lengths(point)
        hessian = np.zeros((size, size))
        hessian[np.triu_indices(size)] = [values[node] for node in upper]
        hessian = np.nan_to_num(hessian + np.triu(hessian, 1).T, posinf=0.0, neginf=0.0)
        slope = np.nan_to_num(self.function.slope(point), posinf=1e150, neginf=-1e150)
        bends = np.abs(hessian.diagonal())
        bends = np.where(bends > 0, bends, (np.abs(hessian) @ lengths + np.abs(slope)) / lengths)
        units = np.where((bends > 0) & (bends < np.inf), bends**-0.5, lengths)
        return units, slope * units, (hessian * units * units[:, None]).clip(-1e100, 1e100)

    def axes(self, point: np.ndarray, across: np.ndarray | None = None) -> Axes:
        """Among the variables that no bound holds, and at right angles to the direction `across`."""
        units, slope, hessian = self.shape(point)
        held = ((point <= self.bounds[0]) & (slope > 0)) | ((point >= self.bounds[1]) & (slope < 0))
        held |= self.bounds[0] == self.bounds[1]
        basis = np.eye(len(point))[:, ~held]
        if across is not None:
            normal = np.nan_to_num(across / units)[~held, None]
            basis = basis @ np.linalg.qr(normal / (np.abs(normal).max(initial=0) or 1), "complete")[0][:, 1:]
        curvatures, vectors = np.linalg.eigh(basis.T @ hessian @ basis)
        return Axes(units[:, None] * (basis @ vectors), curvatures, slope @ basis @ vectors)

    def look(self, start: Spot, direction: np.ndarray) -> tuple[Ahead, Spot]:
        """Go out in ever longer strides until the ground rises, and give the lowest spot before that."""
        points, values, noise = self.survey(start.point[:, None] + np.outer(direction, _STRIDES))
        lowest = np.minimum.accumulate(np.minimum(values + noise, start.value + start.noise))
        rises = values - noise > lowest
        end = int(rises.argmax()) if rises.any() else len(values)
        is_pinned = end == len(values) and (points[:, -1] == points[:, -2]).all()
        fallen = np.flatnonzero(values[:end] + noise[:end] < start.value - start.noise)
        if not len(fallen):
            is_wall = is_pinned or (end < len(values) and values[end] == np.inf)
            return Ahead.WALL if is_wall else Ahead.HIGHER if end < len(values) else Ahead.LEVEL, start
        best = int(fallen[(values + noise)[fallen].argmin()])
        if is_pinned and values[-1] <= values[best]:
            return Ahead.LOWER, self.spot(points[:, -1])
        is_endless = best == len(values) - 1 or values[best] < -1e300
        # A leap far past the step that was meant would leave the region that the user asked about.
        is_near = (np.abs(points[:, fallen].T - start.point) <= 3 * self.lengths(start.point)).all(axis=1)
        near = fallen[is_near & (values[fallen] > -1e300)]
        if is_endless:
            return Ahead.ABYSS, self.spot(points[:, near[-1]]) if len(near) else start
        if len(near) and best > near[-1] and not 0.5 <= _STRIDES[best] <= 4:
            return Ahead.LOWER, self.spot(points[:, near[-1]])
        return Ahead.LOWER, self._refined(start.point, direction, _STRIDES[best], self.spot(points[:, best]))

    def _refined(self, origin: np.ndarray, direction: np.ndarray, stride: float, best: Spot) -> Spot:
        """Close in on the bottom, which at a kink takes every digit."""
        width = 0.2 * stride
        for _ in range(11):
            strides = stride + np.linspace(-width, width, 65)
            points, values, noise = self.survey(origin[:, None] + np.outer(direction, strides))
            k = int(np.where(values > -1e300, values + noise, np.inf).argmin())
            if (found := Spot(points[:, k], float(values[k]), float(noise[k]))).is_below(best):
                best, stride = found, strides[k]
            width /= 32
        return best


def _error_bound(function: Function) -> Node:
    """Each operation rounds its result, and passes on the errors of its arguments."""
    graph = function.root.graph
    errors: dict[Node, Node] = {}
    for node in function.nodes:
        partials = OPERATIONS[node.op].partials(node, *node.args) if node.args else ()
        inherited = [errors[a].times(graph.apply("abs", partial)) for a, partial in zip(node.args, partials)]
        errors[node] = sum(inherited, node.apply("abs")) if node.uses else graph.zero
    return errors[function.root]

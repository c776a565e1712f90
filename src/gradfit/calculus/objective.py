"""The function that `minimize` descends: its values with their rounding, its Hessian, and the line search."""

from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gradfit.engine.state import EPSILON
from gradfit.engine.tape import build_tape
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.function import Function
from gradfit.formula.graph import Node, walk
from gradfit.formula.operations import OPERATIONS
from gradfit.models.program import Program

MOST_VARIABLES = 200
_MOST_WORK = 300_000  # nodes times variables
_STEP_SIZES = 2.0 ** np.arange(-200, 200.1, 0.25)  # four to each doubling, from 1e-60 to 1e60
OVERFLOW = 1e300  # a value of this size is about to leave float64, and counts as infinite
FLAT = 1e-7  # a curvature this far below the greatest may as well be none


class Iterate(NamedTuple):
    """A point with the function's value.

    `rounding` bounds that value's error, so that no judgement depends on units or offsets.
    """

    point: np.ndarray
    value: float
    rounding: float

    def is_below(self, other: "Iterate") -> bool:
        return self.value + self.rounding < other.value - other.rounding

    def is_level_with(self, other: "Iterate") -> bool:
        return abs(self.value - other.value) <= self.rounding + other.rounding


class Outcome(Enum):
    """What a line search meets first."""

    LOWER = auto()
    HIGHER = auto()
    LEVEL = auto()
    ASYMPTOTE = auto()  # it looks level, but only because the slope is dying away
    BOUNDARY = auto()  # a bound, or the edge of the formula's domain
    UNBOUNDED = auto()  # it falls without end


FALLING = Outcome.LOWER, Outcome.UNBOUNDED


class Eigensystem(NamedTuple):
    """The Hessian's eigenvectors as columns, in scaled variables, with the curvature and slope along each."""

    directions: np.ndarray
    curvatures: np.ndarray
    slopes: np.ndarray

    @property
    def is_flat(self) -> np.ndarray:
        return np.abs(self.curvatures) <= FLAT

    def curved(self) -> "Eigensystem":
        return Eigensystem(*[part[..., ~self.is_flat] for part in self])

    def newton_step(self) -> np.ndarray:
        """Taking each curvature as positive leads away from a saddle, not to it."""
        amounts = -self.slopes / np.maximum(np.abs(self.curvatures), 1e-14)
        return self.directions @ np.where((self.curvatures < -FLAT) & (amounts == 0), 1.0, amounts)


class Objective:
    """A function to minimise within `bounds`, a lower and an upper row.

    `magnitudes` holds the largest size that each variable has had.
    """

    def __init__(self, function: Function, bounds: np.ndarray) -> None:
        size = len(function.names)
        if size > MOST_VARIABLES or size * len(function.nodes) > _MOST_WORK:
            raise InputError(
                f"The formula is too large to minimise: the limits are {MOST_VARIABLES} variables, and "
                f"{_MOST_WORK:,} for variables times operations. Shorten it, or use fit for a sum over rows."
            )
        self.function, self.bounds, self.magnitudes = function, bounds, np.zeros(size)
        self._program = Program(build_tape([function.root, _error_bound(function)], (), function.names))

    def lengths(self, point: np.ndarray) -> np.ndarray:
        """A distance that means something for each variable."""
        sizes = np.maximum(np.abs(point), self.magnitudes)
        return np.where(sizes > 0, sizes, 1.0)

    def evaluate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points (columns) moved within the bounds, their values (infinite if undefined) and rounding."""
        points = np.ascontiguousarray(points.clip(*self.bounds[:, :, None]))
        values, errors = self._program.evaluate(list(points), np.zeros(1), 1)
        errors[~np.isfinite(errors)] = np.abs(values[~np.isfinite(errors)])
        rounding = 2 * EPSILON * errors + 1e-300
        rounding[~np.isfinite(values)] = 0.0
        return points, np.where(np.isnan(values) | ~np.isfinite(points).all(axis=0), np.inf, values), rounding

    def at(self, point: np.ndarray) -> Iterate:
        points, values, rounding = self.evaluate(point[:, None])
        return Iterate(points[:, 0], float(values[0]), float(rounding[0]))

    @cached_property
    def _second_derivatives(self) -> tuple[list[Node], list[Node]]:
        names, partials = self.function.names, self.function.partials
        upper = [node for k, partial in enumerate(partials) for node in differentiate(partial, names[k:])]
        return upper, walk(*upper)

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A unit for each variable in which it curves by 1, and the gradient and Hessian in those units."""
        upper, nodes = self._second_derivatives
        values, size, lengths = self.function.node_values(nodes, point), len(point), self.lengths(point)
        hessian = np.zeros((size, size))
        hessian[np.triu_indices(size)] = [values[node] for node in upper]
        hessian = np.nan_to_num(hessian + np.triu(hessian, 1).T, posinf=0.0, neginf=0.0)
        gradient = np.nan_to_num(self.function.gradient(point), posinf=1e150, neginf=-1e150)
        curvatures = np.abs(hessian.diagonal())
        stand_ins = (np.abs(hessian) @ lengths + np.abs(gradient)) / lengths
        curvatures = np.where(curvatures > 0, curvatures, stand_ins)
        units = np.where((curvatures > 0) & (curvatures < np.inf), curvatures**-0.5, lengths)
        return units, gradient * units, (hessian * units * units[:, None]).clip(-1e100, 1e100)

    def eigensystem(self, point: np.ndarray, across: np.ndarray | None = None) -> Eigensystem:
        """Among the variables that no bound holds, and at right angles to the direction `across`."""
        units, gradient, hessian = self.derivatives(point)
        held = ((point <= self.bounds[0]) & (gradient > 0)) | ((point >= self.bounds[1]) & (gradient < 0))
        held |= self.bounds[0] == self.bounds[1]
        basis = np.eye(len(point))[:, ~held]
        if across is not None:
            normal = np.nan_to_num(across / units)[~held, None]
            basis = basis @ np.linalg.qr(normal / (np.abs(normal).max(initial=0) or 1), "complete")[0][:, 1:]
        curvatures, vectors = np.linalg.eigh(basis.T @ hessian @ basis)
        return Eigensystem(units[:, None] * (basis @ vectors), curvatures, gradient @ basis @ vectors)

    def line_search(self, start: Iterate, direction: np.ndarray) -> tuple[Outcome, Iterate]:
        """Take ever longer steps until the function rises, and give the lowest iterate before that."""
        points, values, rounding = self.evaluate(start.point[:, None] + np.outer(direction, _STEP_SIZES))
        lowest = np.minimum.accumulate(np.minimum(values + rounding, start.value + start.rounding))
        rises = values - rounding > lowest
        end = int(rises.argmax()) if rises.any() else len(values)
        is_pinned = end == len(values) and (points[:, -1] == points[:, -2]).all()
        fallen = np.flatnonzero(values[:end] + rounding[:end] < start.value - start.rounding)
        if not len(fallen):
            if end == len(values):
                return Outcome.BOUNDARY if is_pinned else Outcome.LEVEL, start
            return Outcome.BOUNDARY if values[end] == np.inf else Outcome.HIGHER, start
        best = int(fallen[(values + rounding)[fallen].argmin()])
        if is_pinned and values[-1] <= values[best]:
            return Outcome.LOWER, self.at(points[:, -1])
        is_unbounded = best == len(values) - 1 or values[best] < -OVERFLOW
        # A leap far past the step that was meant would leave the region that the user asked about.
        is_near = (np.abs(points[:, fallen].T - start.point) <= 3 * self.lengths(start.point)).all(axis=1)
        near = fallen[is_near & (values[fallen] > -OVERFLOW)]
        if is_unbounded:
            return Outcome.UNBOUNDED, self.at(points[:, near[-1]]) if len(near) else start
        if len(near) and best > near[-1] and not 0.5 <= _STEP_SIZES[best] <= 4:
            return Outcome.LOWER, self.at(points[:, near[-1]])
        lowest_seen = self.at(points[:, best])
        return Outcome.LOWER, self._refined(start.point, direction, _STEP_SIZES[best], lowest_seen)

    def _refined(self, origin: np.ndarray, direction: np.ndarray, step_size: float, best: Iterate) -> Iterate:
        """Close in on the minimum, which at a kink takes every digit."""
        width = 0.2 * step_size
        for _ in range(11):
            step_sizes = step_size + np.linspace(-width, width, 65)
            points, values, rounding = self.evaluate(origin[:, None] + np.outer(direction, step_sizes))
            k = int(np.where(values > -OVERFLOW, values + rounding, np.inf).argmin())
            if (found := Iterate(points[:, k], float(values[k]), float(rounding[k]))).is_below(best):
                best, step_size = found, step_sizes[k]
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

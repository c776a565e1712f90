"""The point of a curve that is nearest to each row, by a fixed number of safeguarded steps.

No step branches, so the same lines run on NumPy's arrays or unroll in a graph, and so in the compiled loops.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gradfit.formula.graph import Node
from gradfit.formula.operations import OPERATIONS

Vector = Sequence[Any]  # a node or an array for each direction
Gap = Callable[
    [Vector], tuple[Any, Vector]
]  # after a shift: what is left to go, and the slopes that close it

_GROWTH = 4.0  # of a step's length at most, and its cut after a failure
_FARTHEST_START = 5.0  # standard deviations
_TINY = 1e-300


class Effort(NamedTuple):
    """How hard to look: the steps of a descent, and the further starts on each side of the row."""

    steps: int
    starts: int


class Foot(NamedTuple):
    """A point on the curve, `shift` away from the row and with `gap` left to go, all in standard deviations."""

    shift: Vector
    gap: Any
    slopes: Vector
    square: Any  # of its distance from the row

    @classmethod
    def at(cls, measure: Gap, shift: Vector) -> "Foot":
        gap, slopes = measure(shift)
        return cls(shift, gap, slopes, gap * gap + dot(shift, shift))

    @property
    def tangent_gap(self) -> Any:
        """From the row itself to the tangent."""
        return self.gap + dot(self.slopes, self.shift)

    @property
    def step(self) -> Vector:
        """Gauss–Newton's: to the nearest point of the tangent."""
        share = self.tangent_gap / (1 + dot(self.slopes, self.slopes))
        return [slope * share - shift for slope, shift in zip(self.slopes, self.shift)]

    def moved(self, measure: Gap, step: Vector, length: Any = 1.0) -> "Foot":
        return Foot.at(measure, [shift + length * part for shift, part in zip(self.shift, step)])

    def unless(self, test: Any, other: "Foot") -> "Foot":
        return Foot(
            _choose(test, other.shift, self.shift),
            apply("where", test, other.gap, self.gap),
            _choose(test, other.slopes, self.slopes),
            apply("where", test, other.square, self.square),
        )

    def or_nearer(self, other: "Foot") -> "Foot":
        return self.unless(apply("less", other.square, self.square), other)


def nearest(measure: Gap, origin: Vector, effort: Effort, corners: Sequence[Vector] = ()) -> Foot:
    """`origin` is a shift of zero. `corners` are shifts to try as they are, since no descent would end on them."""
    best = _descend(measure, Foot.at(measure, origin), effort.steps)
    if not effort.starts:
        return best
    for corner in corners:
        best = best.or_nearer(Foot.at(measure, corner))
    # A peak has two flanks and a wave has many. A nearer one lies within the distance found so far.
    reach = apply("min", apply("sqrt", best.square), _FARTHEST_START)
    shares = [side * (k + 1) / (effort.starts + 0.5) for k in range(effort.starts) for side in (1, -1)]
    for axis in range(len(origin)):
        for share in shares:
            start = Foot.at(measure, [*origin[:axis], share * reach, *origin[axis + 1 :]])
            best = best.or_nearer(_descend(measure, start, effort.steps // 2))
    return _descend(measure, best, effort.steps // 2)


def _descend(measure: Gap, foot: Foot, steps: int) -> Foot:
    """The secant of two Gauss–Newton steps sets the next one's length, which allows for the curve's bend."""
    step, length = foot.step, 1.0
    for _ in range(steps):
        trial = foot.moved(measure, step, length)
        is_nearer, onward = apply("less_equal", trial.square, foot.square), trial.step
        size = dot(step, step) + _TINY
        secant = size / apply("max", size - dot(step, onward), size * (1 / _GROWTH))
        length = length * apply("where", is_nearer, secant, 1 / _GROWTH)
        foot, step = foot.unless(is_nearer, trial), _choose(is_nearer, onward, step)
    return foot


def apply(op: str, *operands: Any) -> Any:
    """An operation on nodes or on arrays."""
    for operand in operands:
        if isinstance(operand, Node):
            return operand.graph.apply(op, *operands)
    return OPERATIONS[op].array(*operands)


def dot(one: Vector, other: Vector) -> Any:
    first, *rest = (a * b for a, b in zip(one, other))
    return sum(rest, first)


def _choose(test: Any, chosen: Vector, other: Vector) -> Vector:
    return [apply("where", test, a, b) for a, b in zip(chosen, other)]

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
_CLEAR_GAP = 0.1  # as a share of the distance
_TINY = 1e-300


class Effort(NamedTuple):
    """How hard to look: the steps of a descent, whether they are safeguarded, and the further starts on each side."""

    steps: int
    is_guarded: bool = True
    starts: int = 0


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
    def distance(self) -> Any:
        """With the gap's sign. On a steep curve rounding hides that, but not the tangent's."""
        is_clear = apply("less", _CLEAR_GAP**2 * self.square, self.gap * self.gap)
        is_below = apply("less", apply("where", is_clear, self.gap, self.tangent_gap), 0.0)
        return apply("where", is_below, -1.0, 1.0) * apply("sqrt", self.square)

    @property
    def cosine(self) -> Any:
        """Of the tangent's angle."""
        return 1 / apply("sqrt", 1 + dot(self.slopes, self.slopes))

    @property
    def step(self) -> Vector:
        """Gauss–Newton's: to the nearest point of the tangent."""
        share = self.tangent_gap / (1 + dot(self.slopes, self.slopes))
        return [slope * share - shift for slope, shift in zip(self.slopes, self.shift)]

    def moved(self, measure: Gap, step: Vector, length: Any = 1.0) -> "Foot":
        return Foot.at(measure, [shift + length * part for shift, part in zip(self.shift, step)])

    def unless(self, test: Any, other: "Foot") -> "Foot":
        return Foot(
            choose(test, other.shift, self.shift),
            apply("where", test, other.gap, self.gap),
            choose(test, other.slopes, self.slopes),
            apply("where", test, other.square, self.square),
        )

    def or_nearer(self, other: "Foot") -> "Foot":
        return self.unless(apply("less", other.square, self.square), other)


def unguarded(measure: Gap, origin: Vector, steps: int) -> Foot:
    """Every step is taken. One is exact on a straight line, and a few do where the curve bends gently."""
    foot = Foot.at(measure, origin)
    step, length = foot.step, 1.0
    for _ in range(steps):
        foot = foot.moved(measure, step, length)
        step, length = foot.step, length * _secant(step, foot.step)
    return foot


def nearest(measure: Gap, origin: Vector, effort: Effort, hints: Sequence[Vector] = ()) -> Foot:
    """`origin` is a shift of zero. `hints` are further shifts from which to set out."""
    best = _descend(measure, Foot.at(measure, origin), effort.steps)
    if not effort.starts:
        return best
    # A peak has two flanks and a wave has many. A nearer one lies within the distance found so far.
    reach = apply("min", apply("sqrt", best.square), _FARTHEST_START)
    shares = [side * (k + 1) / (effort.starts + 0.5) for k in range(effort.starts) for side in (1, -1)]
    starts = [[*origin[:k], share * reach, *origin[k + 1 :]] for k in range(len(origin)) for share in shares]
    for start in (*starts, *hints):
        best = best.or_nearer(_descend(measure, Foot.at(measure, start), effort.steps // 2))
    return _descend(measure, best, effort.steps // 2)


def _descend(measure: Gap, foot: Foot, steps: int) -> Foot:
    """A step that leads no nearer is tried again shorter."""
    step, length = foot.step, 1.0
    for _ in range(steps):
        trial = foot.moved(measure, step, length)
        is_nearer, onward = apply("less_equal", trial.square, foot.square), trial.step
        length = length * apply("where", is_nearer, _secant(step, onward), 1 / _GROWTH)
        foot, step = foot.unless(is_nearer, trial), choose(is_nearer, onward, step)
    return foot


def _secant(step: Vector, onward: Vector) -> Any:
    """By how much to lengthen steps, from what one left undone. That allows for the bend, with no second derivative."""
    size = dot(step, step) + _TINY
    return size / apply("max", size - dot(step, onward), size * (1 / _GROWTH))


def apply(op: str, *operands: Any) -> Any:
    """An operation on nodes or on arrays."""
    for operand in operands:
        if isinstance(operand, Node):
            return operand.graph.apply(op, *operands)
    return OPERATIONS[op].array(*operands)


def dot(one: Vector, other: Vector) -> Any:
    first, *rest = (a * b for a, b in zip(one, other))
    return sum(rest, first)


def choose(test: Any, chosen: Vector, other: Vector) -> Vector:
    return [apply("where", test, a, b) for a, b in zip(chosen, other)]

"""An equation solved for its output in each row, by Newton's method within a bracket."""

import math

from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, substitute
from gradfit.models.iteration import settle

_MOST_TURNS = 100
_CLOSE, _FLOOR = 1e-7, 1e-13  # a last step, as shares of the value and of the first guess
_SLOW = 0.75  # a ratio of steps, from which Newton's method is creeping down an exponential
_REACH = 4.0  # of a step with no bracket, in sizes of the value


def root(gap: Node, unknown: Node, guess: float) -> Node:
    """The value of `unknown` at which `gap` vanishes, or NaN. The search sets out from `guess`, which is not zero."""
    graph, slope = gap.graph, differentiate(gap, [unknown.value])[0]
    if slope is graph.zero:
        name = unknown.value.strip()
        raise InputError(
            f"{name} on the right side cancels {name} on the left. If it is a parameter, rename it."
        )

    def step(
        value: Node, near: Node, near_gap: Node, far: Node, last: Node, last_size: Node, *_: Node
    ) -> list[Node]:
        """`near` is the last value with a gap, and `far` one whose gap had the other sign. NaN is none.

        `last` is the length of the last step, and `last_size` what Newton's would have been.
        """
        here, rise = (substitute(node, {unknown: value}) for node in (gap, slope))
        is_known, newton = _is_number(here), -here / rise
        far = (here.apply("sign") * near_gap).apply("less", 0).apply("where", near, far)
        near, near_gap = is_known.apply("where", value, near), is_known.apply("where", here, near_gap)
        size, reach = newton.apply("abs"), _REACH * (value.apply("abs") + abs(guess))
        is_quick = size.apply("less", _SLOW * last_size)

        share = newton / (far - value)
        is_inside = (share * (1 - share)).apply("less_equal", 0).apply("equal", 0) * is_quick
        within = is_inside.apply("where", newton, (far - value) / 2)
        downhill = -here.apply("sign") * rise.apply("less", 0).apply("where", -1, 1)
        onward = downhill * is_quick.apply("where", size, 2 * last).apply("min", reach)
        moved = value + _is_number(far).apply("where", within, onward)
        # Outside the equation's domain: go back, or if nothing is known, try half the guess, twice it, a quarter, …
        wider = guess * (guess / value) * (value / guess).apply("less", 1).apply("where", 1, 0.5)
        moved = is_known.apply("where", moved, _is_number(near).apply("where", (near + value) / 2, wider))

        is_close = size.apply("less_equal", _CLOSE * value.apply("abs") + _FLOOR * abs(guess))
        is_close *= (rise - rise).apply("equal", 0)  # on an infinite slope every step is short
        moved = is_close.apply("where", value + newton, moved)
        return [
            moved,
            near,
            near_gap,
            far,
            (moved - value).apply("abs"),
            is_known.apply("where", size, last_size),
            rise,
            is_close,
        ]

    first = [guess, math.nan, math.nan, math.nan, math.inf, math.inf, math.nan, 0.0]
    value, *_, rise, has_settled = settle([*map(graph.number, first)], step, _MOST_TURNS)
    # One more step, now in the open, has the derivatives that the implicit function theorem gives.
    return value - substitute(gap, {unknown: value}) / has_settled.apply("where", rise, math.nan)


def _is_number(node: Node) -> Node:
    return node.apply("equal", node)

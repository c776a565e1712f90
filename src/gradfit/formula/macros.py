"""Functions that the parser writes out in the operations of the table."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gradfit import limits
from gradfit.formula.graph import Node


class Macro(NamedTuple):
    """A function of from `least` to `most` arguments."""

    expand: Callable[..., Node]
    least: int
    most: int


def _parallel(*impedances: Node) -> Node:
    admittances = [z.args[1] / z.args[0] if z.op == "div" else 1 / z for z in impedances]
    return 1 / sum(admittances[1:], admittances[0])


def _spline(x: Node, first: Node, last: Node, *values: Node) -> Node:
    """The natural cubic spline through `values` at even knots from `first` to `last`. Beyond them it is straight."""
    count, zero = len(values), x.graph.zero
    # At a knot a sum of B-splines is (1, 4, 1)/6 of their weights. At each end it has no curvature.
    conditions = np.array([np.roll(np.pad([1.0, 4.0, 1.0], (0, count - 1)), k) / 6 for k in range(count)])
    ends = np.pad([1.0, -2.0, 1.0], (0, count - 1))
    shares = np.linalg.inv(np.vstack([conditions, ends, ends[::-1]]))[:, :count]
    place = (x - first) * ((count - 1) / (last - first))
    inside = place.apply("max", 0).apply("min", count - 1)
    before, after = place.apply("min", 0), (place - (count - 1)).apply("max", 0)
    bases = []
    for k in range(count + 2):
        gap = (inside - (k - 1)).apply("abs")
        bases.append(((2 - gap).apply("max", 0) ** 3 - 4 * (1 - gap).apply("max", 0) ** 3) * (1 / 6))
    for k, beyond in ((2, before), (0, -before), (-1, after), (-3, -after)):
        bases[k] += beyond * 0.5
    curves = [
        sum((basis * share for basis, share in zip(bases, column)), zero) for column in shares.T.tolist()
    ]
    return sum((value * curve for value, curve in zip(values, curves)), zero)


MACROS = {"parallel": Macro(_parallel, 2, limits.PARAMETERS), "spline": Macro(_spline, 5, limits.KNOTS + 3)}

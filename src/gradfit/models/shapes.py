"""The distance from each row to a curve or surface that is given by an equation."""

import math
from collections.abc import Sequence

from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, graft
from gradfit.formula.nearest import dot
from gradfit.models.iteration import settle

_MOST_TURNS = 50
_CLOSE, _FLOOR, _ROUGH = 1e-9, 1e-13, 1e-7  # a last step, as a share of the distance and of the columns' size
_WIDEST_TURN = 0.5  # radians in one step
_NEAR = 0.05  # to the shape, in its radius of curvature; from further off, steps only go across
_FLATTEST = 0.02  # of the distance's curvature along the shape, which vanishes at a centre


def distance(gap: Node, columns: Sequence[Node], units: Sequence[Node], size: float) -> Node:
    """To the nearest point at which `gap` vanishes, with the sign of `gap`; or NaN if none is found.

    A step along each column counts in its one of `units`. `size` is roughly that of the columns' values.
    """
    graph, count, names = gap.graph, len(columns), [column.value for column in columns]
    slopes = [slope * unit for slope, unit in zip(differentiate(gap, names), units)]
    bends = [[bend * unit for bend, unit in zip(differentiate(slope, names), units)] for slope in slopes]

    def at(shift: Sequence[Node], nodes: Sequence[Node]) -> list[Node]:
        return graft(nodes, graph, {c: c + unit * part for c, unit, part in zip(columns, units, shift)})

    def step(*state: Node) -> list[Node]:
        """Newton's: across the shape until the gap vanishes, and along it until the row lies on the normal."""
        shift = state[:count]
        here, *normal = at(shift, [gap, *slopes])
        inverse = 1 / dot(normal, normal)
        height = dot(normal, shift) * inverse
        along = [height * n - part for n, part in zip(normal, shift)]
        length = dot(along, along) + 1e-300
        bend = dot(along, [dot(at(shift, row), along) for row in bends]) / length
        turn = bend.apply("abs") * (length * inverse).apply("sqrt")  # of the normal, over that length
        share = 1 / (1 - height * bend).apply("max", turn / _WIDEST_TURN).apply("max", _FLATTEST)
        is_near = (here * bend * inverse).apply("abs").apply("less", _NEAR)
        move = [is_near * share * part - here * inverse * n for part, n in zip(along, normal)]
        square = dot(move, move)
        is_far = (_CLOSE**2 * dot(shift, shift) + (_FLOOR * size) ** 2).apply("less", square)
        return [
            *[part + change for part, change in zip(shift, move)],
            *normal,
            square,
            1 - is_far,
        ]

    first = [graph.zero] * (2 * count + 2)
    *found, square, _ = settle(first, step, _MOST_TURNS)
    shift, normal = found[:count], found[count:]
    is_found = square.apply("less", _ROUGH**2 * (dot(shift, shift) + size**2))
    # To the tangent there. By the envelope theorem, its derivatives are those of the distance.
    length = is_found.apply("where", dot(normal, normal).apply("sqrt"), math.nan)
    return (at(shift, [gap])[0] - dot(normal, shift)) / length

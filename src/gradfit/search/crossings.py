"""A row's crossing: the value of a parameter that puts its jump or its kink on that row."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gradfit.data.rows import Rows, Source
from gradfit.engine.tape import build_tape
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, names_in, substitute, walk
from gradfit.formula.operations import JUMPS, KINKS
from gradfit.formula.roles import Roles
from gradfit.models.parameters import Parameters
from gradfit.models.program import Program

SAMPLE_ROWS = 8_192
NEAR_GAPS = 20
_SPREAD = 1.1 ** np.arange(1, 23)  # up to eight times as far
_MOST_BRANCHES = 8


def _margin(node: Node) -> Node:
    """What changes its sign at a jump or a kink."""
    return node.args[0] - node.args[1] if len(node.args) == 2 else node.args[0]


def _solved(parameters: Parameters, margin: Node, name: str, slope: Node) -> Node | None:
    """Where the margin is zero, if its slope by the parameter is the same everywhere."""
    roles = parameters.roles
    leaf = roles.graph.name(name)
    is_known = set(names_in(margin)) <= {*parameters.inputs, *parameters.columns}  # not so in some joint fits
    if is_known and slope is not roles.graph.zero and not slope.uses & (leaf.uses | roles.by_row):
        return leaf - margin / slope
    return None


def first_crossing(parameters: Parameters, name: str) -> list[Node]:
    """That of one break which the parameter places, if any can be solved for."""
    roles = parameters.roles
    for node in roles.nodes:
        is_break = (node.op in JUMPS or node.op in KINKS) and node.uses & roles.by_row
        if is_break and node.uses & roles.graph.name(name).uses:
            margin = _margin(node)
            if crossing := _solved(parameters, margin, name, differentiate(margin, [name])[0]):
                return [crossing]
    return []


class Path(NamedTuple):
    """A way to move a threshold: how far each threshold goes for its step of one, and every crossing on the way."""

    direction: dict[str, float]
    crossings: list[Node]


def paths_of(parameters: Parameters, name: str) -> list[Path]:
    """The threshold alone; then with each other one that places the same jump, so that this jump stays put.

    Moved alone, the centre of a box would spoil one edge to mend the other. There are no paths unless all
    crossings can be solved for.
    """
    roles = parameters.roles
    margins, zero, paths = _margins(roles), roles.graph.zero, []
    slopes = [dict(zip(roles.thresholds, differentiate(margin, roles.thresholds))) for margin in margins]
    for direction in _directions(name, slopes, zero):
        along = [sum((rate * slope[key] for key, rate in direction.items()), zero) for slope in slopes]
        crossings = [
            _solved(parameters, m, name, slope) for m, slope in zip(margins, along) if slope is not zero
        ]
        if None in crossings:
            return []
        if crossings:
            paths.append(Path(direction, list(dict.fromkeys(filter(None, crossings)))))
    return paths


def _directions(name: str, slopes: list[dict[str, Node]], zero: Node) -> list[dict[str, float]]:
    """`slopes` are those of each margin by the thresholds."""
    directions = [{name: 1.0}]
    for slope in slopes:
        for other in slope:
            if other == name or zero in (slope[name], slope[other]):
                continue
            if not slope[name].op == slope[other].op == "number":
                return []
            direction = {name: 1.0, other: -slope[name].value / slope[other].value}
            if direction not in directions:
                directions.append(direction)
    return directions


def _margins(roles: Roles) -> list[Node]:
    """Those of all jumps that thresholds place, or none if one of them is not a plain comparison with a row."""
    bits, found = roles.graph.bits(roles.thresholds), []
    for node in roles.nodes:
        if node.op not in JUMPS or not node.uses & bits:
            continue
        margins, inner = [_margin(node)], [part for part in walk(*node.args) if part.uses & bits]
        if all(slope is roles.graph.zero for slope in differentiate(margins[0], roles.thresholds)):
            continue  # it only passes on other jumps
        if not node.uses & roles.by_row or any(part.op in JUMPS for part in inner):
            return []
        for part in reversed(inner):  # a box, abs(x - t) < w, has two edges
            if part.op == "abs" and len(margins) < _MOST_BRANCHES:
                sides = part.args[0], -part.args[0]
                margins = [substitute(margin, {part: side}) for margin in margins for side in sides]
        found += margins
    return found


class Crossings:
    """The crossings of one parameter, with the others as they are at `point`."""

    def __init__(self, parameters: Parameters, nodes: list[Node], point: np.ndarray) -> None:
        self.program = Program(build_tape(nodes, parameters.inputs, parameters.columns))
        self.kinds, self.point = len(nodes), point

    def of(self, rows: Rows, begin: int, end: int) -> np.ndarray:
        """A column for each row."""
        return self.program.evaluate([column[begin:end] for column in rows.x], self.point, self.kinds - 1)

    def edges(self, source: Source, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
        """The distinct ones between `low` and `high`, in order."""
        return np.unique(np.concatenate(source.map(partial(self._edges, low, high))))

    def _edges(self, low: float, high: float, rows: Rows, begin: int, end: int) -> np.ndarray:
        crossings = self.of(rows, begin, end)
        return np.unique(crossings[(low < crossings) & (crossings < high)])

    def rows_between(self, source: Source, low: float, high: float) -> Rows:
        return Rows.joined(source.map(partial(self._between, low, high)), source.inputs)

    def _between(self, low: float, high: float, rows: Rows, begin: int, end: int) -> np.ndarray:
        crossings = self.of(rows, begin, end)
        inside = begin + np.flatnonzero(((low < crossings) & (crossings < high)).any(axis=0))
        return np.array([column[inside] for column in rows.columns])


class Gaps:
    """The stretches between neighbouring crossings, within the parameter's bounds."""

    def __init__(self, edges: np.ndarray, limits: np.ndarray) -> None:
        self.edges = np.unique(edges.clip(*limits))
        self.middles, self.widths = (self.edges[1:] + self.edges[:-1]) / 2, np.diff(self.edges)

    def __len__(self) -> int:
        return len(self.middles)

    def index(self, position: float) -> int:
        return int((self.edges.searchsorted(position) - 1).clip(0, len(self) - 1))

    def around(self, position: float) -> np.ndarray:
        """The indices of the nearest ones."""
        centre = self.index(position)
        return np.arange(max(0, centre - NEAR_GAPS), min(len(self), centre + NEAR_GAPS + 1))

    def beyond(self, position: float, last: int, side: int) -> np.ndarray:
        """The indices of some past `last` on that side of the position, ever further apart."""
        distances = abs(self.middles[last] - position) * _SPREAD
        indices = np.append(self.edges.searchsorted(position + side * distances) - 1, last + side)
        indices = np.unique(indices.clip(0, len(self) - 1))
        return indices[side * indices > side * last]


def window(edges: np.ndarray, index: int, reach: int) -> tuple[float, float]:
    """The values `reach` places to either side. Past the ends there is no limit, since `edges` are of a sample."""
    low, high = index - reach, index + reach
    return edges[low] if low >= 0 else -np.inf, edges[high] if high < len(edges) else np.inf

"""Two patterns that make minima hard to find: waves, and lines whose places share parameters."""

from collections import defaultdict
from typing import NamedTuple

from gradfit.formula.graph import Node
from gradfit.formula.roles import Roles
from gradfit.formula.structure import terms

_MOST_TERMS = 16


def rates_of(angle: Node, roles: Roles) -> dict[Node, Node]:
    """The angle as a sum of multiples of clocks, which use columns and no fitted parameter: each clock's multiple."""
    rates: dict[Node, Node] = {}
    for rate, clock in _multiplied_out(angle, roles.by_row):
        if clock.uses and not roles.among(clock.uses):
            rates[clock] = rates[clock] + rate if clock in rates else rate
    return {clock: rate for clock, rate in rates.items() if roles.among(rate.uses)}


def _multiplied_out(node: Node, by_row: int, depth: int = 0) -> list[tuple[Node, Node]]:
    """Terms, each as its factor that uses no column and the rest."""
    one, args = node.graph.one, node.args
    if not node.uses & by_row:
        return [(node, one)]
    found = []
    if node.op in ("add", "sub", "neg") and depth < _MOST_TERMS:
        found = [
            (sign * a, b) for sign, term in terms(node) for a, b in _multiplied_out(term, by_row, depth + 1)
        ]
    elif (node.op == "mul" or (node.op == "pow" and args[1].value == 2)) and depth < _MOST_TERMS:
        left, right = (_multiplied_out(arg, by_row, depth + 1) for arg in (args[0], args[node.op == "mul"]))
        found = [(a * c, b * d) for a, b in left for c, d in right]
    elif node.op == "div" and depth < _MOST_TERMS:
        below = _multiplied_out(args[1], by_row, depth + 1)
        c, d = below[0] if len(below) == 1 else (one, args[1])
        found = [(a / c, b / d) for a, b in _multiplied_out(args[0], by_row, depth + 1)]
    return found if 0 < len(found) <= _MOST_TERMS else [(one, node)]


class Lines(NamedTuple):
    """The `places` of several lines along a `clock`, in the order of the formula."""

    clock: Node
    places: list[Node]


def lines_of(roles: Roles) -> Lines | None:
    """The largest set of lines with fewer parameters than places, if there is one."""
    found: dict[Node, dict[Node, None]] = defaultdict(dict)
    for node in roles.nodes:
        is_whole_sum = node.op in ("add", "sub") and any(
            user.op not in ("add", "sub") for user, _ in roles.users[node]
        )
        if not (is_whole_sum and node.uses & roles.by_row):
            continue
        (sign, clock), *others = sorted(terms(node), key=lambda term: not term[1].uses & roles.by_row)
        place = sum((-sign * own * term for own, term in others), node.graph.zero)
        if not (place.uses & roles.by_row or roles.among(clock.uses)) and roles.among(place.uses):
            found[clock][place] = None
    for clock, places in sorted(found.items(), key=lambda entry: -len(entry[1])):
        bits = [place.uses for place in places]
        if any(roles.among(one & other) for k, one in enumerate(bits) for other in bits[:k]):
            return Lines(clock, list(places))
    return None

"""Where each nonlinear parameter acts on the curve, and in which order the parameters can be drawn.

Climbing from a parameter through products and powers, one reaches a site: a sum or comparison where the
term meets another, the argument of a function, or the top. Each kind of site implies a scale.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gradfit.formula.graph import Node
from gradfit.formula.operations import PERIODIC, PROFILES
from gradfit.formula.roles import MEETINGS, Roles
from gradfit.formula.structure import terms

Path = tuple[tuple[Node, int], ...]  # each node above the parameter, upwards, with the argument taken
_TRANSPARENT = frozenset({"mul", "div", "neg", "sqrt", "abs"})
_MOST_PATHS = 40


@dataclass(frozen=True)
class Site:
    """A place where a parameter meets a scale.

    `links` lead from the parameter up to the site: an operation, the place on the path, the other argument.
    That is the part of it that is known by then, and None for a term that is left out.
    """

    kind: str  # position, crossing, balance, argument, angle, exponent or top
    links: tuple[tuple[str, int, Node | None], ...]
    partner: Node | None  # the term that it meets, or the base of its power
    cancels: float  # the multiple of the partner at which the two cancel
    by_row: bool  # whether the parameter's term changes from row to row
    is_edge: bool  # whether a zero of the sum is a pole or the edge of a domain
    rank: int  # lower is more telling


def drawing_order(roles: Roles, unknown: tuple[str, ...]) -> list[tuple[str, list[Site]]]:
    """Each parameter with its best sites, given those before it. One with none is drawn blind."""
    graph = roles.graph
    climbs = {name: list(zip(range(_MOST_PATHS), _climb(roles, graph.name(name)))) for name in unknown}
    order, waiting = [], list(unknown)
    while waiting:
        hidden = graph.bits([*waiting, *roles.linear])
        options = {
            name: [site for _, path in climbs[name] if (site := _site(roles, path, hidden))]
            for name in waiting
        }
        best = {name: min((site.rank for site in sites), default=99) for name, sites in options.items()}
        lowest = min(best.values())
        # Parameters with telling sites do not wait for one another, which keeps long sums quick.
        for name in [name for name in waiting if best[name] == lowest][: None if lowest < 3 else 1]:
            order.append((name, [site for site in options[name] if site.rank <= lowest + 2]))
            waiting.remove(name)
    return order


def _climb(roles: Roles, leaf: Node) -> Iterator[Path]:
    """Every path that ends in a site. The top is marked by the place -1."""
    waiting: list[Path] = [()]
    for path in waiting:
        node = path[-1][0] if path else leaf
        if node is roles.root:
            yield (*path, (node, -1))
        for user, place in roles.users.get(node, ()):
            longer = (*path, (user, place))
            passes = user.op in _TRANSPARENT or (user.op, place) in (("pow", 0), ("where", 1), ("where", 2))
            if not passes:
                yield longer
            invertible = user.op in ("add", "sub", "exp", "log", "log10", "pow")
            if (passes or invertible) and len(waiting) < 10 * _MOST_PATHS and len(path) < 30:
                waiting.append(longer)


def _known_part(node: Node, hidden: int) -> Node | None:
    if not node.uses & hidden:
        return node
    known = [sign * term for sign, term in terms(node) if not term.uses & hidden]
    return sum(known[1:], known[0]) if known else None


def _site(roles: Roles, path: Path, hidden: int) -> Site | None:
    *below, (top, place) = path
    if top.op in PROFILES and place > 0:  # a width acts as the divisor of the distance
        if not top.args[0].uses & roles.by_row:
            return None
        below.append((top.args[0] / top.args[place], 1))
    links: list[tuple[str, int, Node | None]] = []
    doubt, by_row = 0, False
    for node, at in below:
        other = None
        if len(node.args) == 2:
            other = _known_part(node.args[1 - at], hidden)
            if other is None and node.op not in ("add", "sub"):
                return None
            doubt = max(doubt, 0 if other is node.args[1 - at] or node.op in ("add", "sub") else 2)
        if node.op in ("add", "sub"):
            doubt = max(doubt, 1 if node.uses & roles.by_row else 0)
        elif node.op not in _TRANSPARENT and (node.op, at) != ("pow", 0) and node.uses & roles.by_row:
            doubt = max(doubt, 0 if node.op == "where" else 3)
        by_row |= bool(other and other.uses & roles.by_row and node.op not in ("add", "sub"))
        links.append((node.op, at, other))

    def site(kind: str, rank: int, partner: Node | None = None) -> Site:
        is_edge = any(_is_singular(user, at) for user, at in roles.users[top])
        return Site(
            kind, tuple(links), partner, -1.0 if top.op == "add" else 1.0, by_row, is_edge, rank + doubt
        )

    if place < 0:
        return Site("top", tuple(links), None, 1.0, by_row, False, 3)
    if top.op in MEETINGS:
        partner = _known_part(top.args[1 - place], hidden)
        if partner is None or (partner.op == "number" and partner.value == 0 and top.op in ("add", "sub")):
            return None
        if not by_row and partner.uses & roles.by_row:
            # In x - (centre + spacing), the spacing means nothing until the centre is drawn.
            sums = [(node, link) for (node, _), link in zip(below, links) if node.op in ("add", "sub")]
            must_wait = any(
                link[2] is not node.args[1 - link[1]] for node, link in sums if not node.uses & roles.by_row
            )
            return site("position", 4 if must_wait else 1, partner)
        if by_row and top.op == "sub" and not partner.uses & ~roles.by_row and _has_steep_zero(roles, top):
            return site("crossing", 1, partner)
        return site("balance", 2 if by_row else 6, partner)
    if top.op == "pow":
        base = top.args[0]
        return site("exponent", 2, base) if not base.uses & hidden else site("exponent", 4)
    if top.op in PERIODIC:
        return site("angle", 1 if by_row else 2)
    return site("argument", 2 if by_row else 4 if top.uses & roles.by_row else 7)


def _has_steep_zero(roles: Roles, difference: Node) -> bool:
    """Whether a parameter may blow it up, as Q does in Q*(f/f0 - 1), so that only rows near its zero matter."""
    reached = [difference]
    for node in reached:
        for user, place in roles.users[node]:
            if user.op in ("mul", "div") and roles.among(user.args[1 - place].uses & ~difference.uses):
                return True
            if user.op in ("mul", "div", "neg", "pow") and len(reached) < _MOST_PATHS:
                reached.append(user)
    return False


def _is_singular(user: Node, place: int) -> bool:
    if user.op == "pow" and place == 0:
        exponent = user.args[1]
        return exponent.op != "number" or exponent.value < 0 or exponent.value % 1 != 0
    return (user.op, place) == ("div", 1) or user.op in ("log", "log2", "log10", "sqrt")

"""Where a curve has a corner or an end, and so no tangent."""

from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, substitute, walk
from gradfit.formula.operations import KINKS


def corners(curve: Node, x: Node) -> list[tuple[Node, Node]]:
    """Each one's x and the curve's value there, for kinks, roots and powers of terms that are linear in x."""
    graph, found = curve.graph, {}
    for node in walk(curve):
        is_whole_power = node.op == "pow" and node.args[1].op == "number" and node.args[1].value % 1 == 0
        if node.op not in (*KINKS, "sqrt", "pow") or is_whole_power:
            continue
        has_sides = node.op in ("min", "max")
        term = node.args[0] - node.args[1] if has_sides else node.args[0]
        slope = differentiate(term, [x.value])[0]
        if slope.uses & x.uses:  # such as (k/x)^n, which ends at zero
            found[graph.zero] = substitute(curve, {x: graph.zero})
        elif slope is not graph.zero:
            place = -substitute(term, {x: graph.zero}) / slope
            # The term is set to zero outright, since rounding could take it out of the domain.
            found[place] = substitute(curve, {x: place} if has_sides else {x: place, term: graph.zero})
    return list(found.items())

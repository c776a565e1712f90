"""What a graph shows about its parameters: which enter linearly, and how the terms are built."""

from collections.abc import Sequence

from gradfit.formula.graph import Node, walk


def linear_parameters(root: Node, parameters: Sequence[str]) -> list[str]:
    """A set of parameters in which the formula is linear when the others are held."""
    graph = root.graph
    curved, products = 0, []
    for node in walk(root):
        if node.op == "mul":
            products.append((node.args[0].uses, node.args[1].uses))
        elif node.op == "div":
            curved |= node.args[1].uses
        elif node.op == "where":
            curved |= node.args[0].uses
        elif node.args and node.op not in ("add", "sub", "neg"):
            curved |= node.uses
    for left, right in products:
        curved |= left & right
    linear = graph.bits(parameters) & ~curved
    # Where two candidates multiply, keep the side that has more of them: `a` and `b` in (a*x + b)*c.
    for left, right in reversed(products):
        left, right = left & linear, right & linear
        if left and right:
            linear &= ~(left if left.bit_count() < right.bit_count() else right)
    return [name for name in parameters if graph.name(name).uses & linear]


def terms(root: Node) -> list[tuple[int, Node]]:
    """The terms of the outermost sum, left to right, each with its sign."""
    found, waiting = [], [(1, root)]
    while waiting:
        sign, node = waiting.pop()
        if node.op in ("add", "sub"):
            waiting += [(sign if node.op == "add" else -sign, node.args[1]), (sign, node.args[0])]
        elif node.op == "neg":
            waiting.append((-sign, node.args[0]))
        else:
            found.append((sign, node))
    return found


def polynomial_coefficients(root: Node, column: str) -> list[str] | None:
    """The coefficients' names, lowest power first, if the formula is a full polynomial in `column`."""
    powers = {}
    for sign, term in terms(root):
        power, names, waiting = 0.0, [], [term]
        while waiting:
            node = waiting.pop()
            if node.op == "mul":
                waiting += node.args
            elif node.op == "name":
                power += node.value == column
                names += [node.value] * (node.value != column)
            elif node.op == "pow" and node.args[0].value == column and node.args[1].op == "number":
                power += node.args[1].value
            else:
                return None
        if sign < 0 or len(names) != 1 or power in powers:
            return None
        powers[power] = names[0]
    if sorted(powers) != list(range(len(powers))) or len(set(powers.values())) < len(powers):
        return None
    return [powers[power] for power in sorted(powers)]

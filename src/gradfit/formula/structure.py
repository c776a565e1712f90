"""What a graph shows about its parameters: which enter linearly, and how the terms are built."""

from collections.abc import Sequence

from gradfit.formula.graph import Node, walk


def linear_parameters(root: Node, parameters: Sequence[str]) -> list[str]:
    """A set of parameters in which the formula is linear when the others are held."""
    graph, nodes = root.graph, walk(root)
    linear = graph.bits(parameters) & ~curved_names(nodes)
    # Where two candidates multiply, keep the side that has more of them: `a` and `b` in (a*x + b)*c.
    for node in reversed(nodes):
        if node.op == "mul":
            left, right = node.args[0].uses & linear, node.args[1].uses & linear
            if left and right:
                linear &= ~(left if left.bit_count() < right.bit_count() else right)
    return [name for name in parameters if graph.name(name).uses & linear]


def curved_names(nodes: Sequence[Node]) -> int:
    """The bits of the names in which the formula is not linear, even with all others held."""
    curved = 0
    for node in nodes:
        if node.op == "mul":
            curved |= node.args[0].uses & node.args[1].uses
        elif node.op == "div":
            curved |= node.args[1].uses
        elif node.op == "where":
            curved |= node.args[0].uses
        elif node.args and node.op not in ("add", "sub", "neg"):
            curved |= node.uses
    return curved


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
            elif node.op == "name" and node.value == column:
                power += 1
            elif node.op == "name":
                names.append(node.value)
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


def factors_of(root: Node) -> list[Node]:
    """What multiplies or divides the whole expression."""
    return joined_by(root, "mul", "div")


def joined_by(root: Node, *operations: str) -> list[Node]:
    """The parts that those operations join into the whole."""
    parts = [root]
    for part in parts:
        parts += part.args if part.op in operations else ()
    return [part for part in parts if part.op not in operations]

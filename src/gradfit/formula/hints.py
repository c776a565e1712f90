"""A real formula that stands in for a model, where the search looks for the scales of its parameters."""

from collections.abc import Callable, Mapping

from gradfit.formula.complex import IMAGINARY, each_in_parts
from gradfit.formula.graph import Node, walk


def hints_of(root: Node, stand_ins: Mapping[str, Callable[..., Node]]) -> Node:
    """With 1 for i, sizes add and multiply much as those of the complex values do. Only a turn needs care.

    `stand_ins` replace further operations: each gets the node, then its arguments' hints.
    """
    parts, new = each_in_parts(root), dict[Node, Node]()
    for node in walk(root):
        args = [new[arg] for arg in node.args]
        if not args:
            new[node] = root.graph.one if node.value == IMAGINARY else node
        elif node.op in stand_ins:
            new[node] = stand_ins[node.op](node, *args)
        elif node.op == "wofz":
            new[node] = 1 / (1 + args[0] ** 2)
        elif node.op == "arg":
            new[node] = args[0].apply("atan")
        elif node.op in ("re", "im", "conj") or (node.op == "abs" and not parts[node.args[0]].is_real):
            new[node] = args[0]
        elif (
            node.op == "exp"
            and not (power := parts[node.args[0]]).is_real
            and not _holds(power.im, stand_ins)
        ):
            new[node] = power.re.apply("exp") * power.im.apply("cos")
        else:
            new[node] = node.with_args(args)
    return new[root]


def _holds(root: Node, ops: Mapping[str, object]) -> bool:
    return any(node.op in ops for node in walk(root))

"""Exact derivatives by the chain rule, from the result backwards, so that one pass gives them all."""

from collections.abc import Sequence

from gradfit.formula.graph import Node, walk


def differentiate(root: Node, names: Sequence[str]) -> list[Node]:
    graph = root.graph
    wanted = graph.bits(names)
    adjoints = {root: graph.one}
    for node in reversed(walk(root)):
        if not node.args or node not in adjoints:
            continue
        for arg, partial in zip(node.args, node.partials()):
            if arg.uses & wanted:
                term = adjoints[node].times(partial)
                adjoints[arg] = adjoints[arg] + term if arg in adjoints else term
    return [adjoints.get(graph.name(name), graph.zero) for name in names]

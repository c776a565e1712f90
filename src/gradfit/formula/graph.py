"""The expression graph. Equal subexpressions are one node, and constants are folded."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gradfit.formula.operations import OPERATIONS


class Routine:
    """Results that no formula gives, such as a root or a convolution. A tape calls compiled code for them.

    Each result is a node whose `op` is "call" and whose `value` is the routine and the result's number.
    """

    cost = 0  # rough nanoseconds a row
    precision = 1e-9  # of its derivatives, beyond which a descent gains nothing

    def partials(self, node: Node) -> Sequence[Node | float]:
        """Of that result, by each of its arguments."""
        return [0] * len(node.args)

    def giving(self, results: set[int]) -> Routine:
        """The routine for a tape that asks for just those results."""
        return self

    def start(self, operands: Sequence[tuple[int, int]], block: int) -> Any:
        """The engine's `Callee`, for one job. `operands` are each argument's address and stride there."""
        raise NotImplementedError


class Node:
    """A number, a name, or an operation on other nodes. `uses` has one bit for each name below it."""

    __slots__ = ("args", "graph", "index", "op", "uses", "value")

    def __init__(self, graph: Graph, op: str, args: tuple[Node, ...], value: Any, uses: int) -> None:
        self.graph, self.op, self.args, self.value, self.uses = graph, op, args, value, uses
        self.index = next(graph.counter)

    def apply(self, op: str, *others: Node | float) -> Node:
        return self.graph.apply(op, self, *others)

    def with_args(self, args: Sequence[Node]) -> Node:
        """The same operation on other nodes, which may be of another graph."""
        graph = args[0].graph
        if self.op in OPERATIONS:
            return graph.apply(self.op, *args)
        return graph.unfolded(self.op, args, self.value)

    def partials(self) -> Sequence[Node | float]:
        if self.op == "call":
            return self.value[0].partials(self)
        return OPERATIONS[self.op].partials(self, *self.args)

    def times(self, other: Node | float) -> Node:
        return self.graph.apply("times", self, other)

    def __add__(self, other: Node | float) -> Node:
        return self.graph.apply("add", self, other)

    def __radd__(self, other: float) -> Node:
        return self.graph.apply("add", other, self)

    def __sub__(self, other: Node | float) -> Node:
        return self.graph.apply("sub", self, other)

    def __rsub__(self, other: float) -> Node:
        return self.graph.apply("sub", other, self)

    def __mul__(self, other: Node | float) -> Node:
        return self.graph.apply("mul", self, other)

    def __rmul__(self, other: float) -> Node:
        return self.graph.apply("mul", other, self)

    def __truediv__(self, other: Node | float) -> Node:
        return self.graph.apply("div", self, other)

    def __rtruediv__(self, other: float) -> Node:
        return self.graph.apply("div", other, self)

    def __pow__(self, other: Node | float) -> Node:
        return self.graph.apply("pow", self, other)

    def __rpow__(self, other: float) -> Node:
        return self.graph.apply("pow", other, self)

    def __neg__(self) -> Node:
        return self.graph.apply("neg", self)


class Graph:
    """The store of nodes, in which equal expressions are one node.

    Threads may add to one graph at once: `setdefault` lets the first node win.
    """

    def __init__(self) -> None:
        self.counter = itertools.count()
        self._bits = itertools.count()
        self._nodes: dict[Any, Node] = {}
        self.zero, self.one, self.minus_one = self.number(0.0), self.number(1.0), self.number(-1.0)

    def number(self, value: float) -> Node:
        return self._nodes.get(value) or self._nodes.setdefault(
            value, Node(self, "number", (), float(value), 0)
        )

    def name(self, name: str) -> Node:
        known = self._nodes.get(name)
        return known or self._nodes.setdefault(name, Node(self, "name", (), name, 1 << next(self._bits)))

    def bits(self, names: Iterable[str]) -> int:
        return sum({self.name(name).uses for name in names})

    def apply(self, op: str, *operands: Node | float) -> Node:
        args = tuple([a if isinstance(a, Node) else self.number(a) for a in operands])
        known = self._nodes.get((op, args))
        if known:
            return known
        uses = 0
        for arg in args:
            uses |= arg.uses
        if uses:
            node = self._simplified(op, args) or Node(self, op, args, None, uses)
        else:
            with np.errstate(all="ignore"):
                node = self.number(float(OPERATIONS[op].array(*[np.float64(a.value) for a in args])))
        return self._nodes.setdefault((op, args), node)

    def unfolded(self, op: str, args: Sequence[Node], value: Any = None) -> Node:
        """An operation that is not in the table: a routine's result, or one that a later pass replaces."""
        key, uses = (op, tuple(args), value), 0
        for arg in args:
            uses |= arg.uses
        # It has a name of its own, so that nothing above it is taken for a constant.
        uses = uses or self.name(" unfolded").uses
        return self._nodes.get(key) or self._nodes.setdefault(key, Node(self, op, key[1], value, uses))

    def call(self, routine: Routine, result: int, args: Sequence[Node]) -> Node:
        return self.unfolded("call", args, (routine, result))

    def _simplified(self, op: str, args: tuple[Node, ...]) -> Node | None:
        a, b = args[0], args[-1]
        if op in ("mul", "times"):
            for factor, other in ((a, b), (b, a)):
                if factor is self.zero or other is self.one:
                    return factor
                if other is self.minus_one:
                    return -factor
        elif op == "add":
            return a if b is self.zero else b if a is self.zero else None
        elif op == "sub":
            return a if b is self.zero else -b if a is self.zero else None
        elif op == "div":
            return a if b is self.one or a is self.zero else None
        elif op == "pow":
            return a if b is self.one else self.one if b is self.zero else None
        elif op == "neg" and a.op == "neg":
            return a.args[0]
        return None


def walk(*roots: Node, ends: Container[Node] = ()) -> list[Node]:
    """Every node under the roots and not under `ends`, arguments first.

    No recursion: a sum may have thousands of terms.
    """
    seen = set(roots)
    found = list(seen)
    for node in found:
        for arg in () if node in ends else node.args:
            if arg not in seen:
                seen.add(arg)
                found.append(arg)
    found.sort(key=lambda node: node.index)
    return found


def names_in(root: Node) -> list[str]:
    return [node.value for node in walk(root) if node.op == "name"]


def substitute(root: Node, replacements: Mapping[Node, Node]) -> Node:
    new = dict(replacements)
    for node in walk(root):
        if node not in new:
            new[node] = node.with_args([new[a] for a in node.args]) if node.args else node
    return new[root]


def graft(roots: Sequence[Node], graph: Graph, meanings: Mapping[Node, Node]) -> list[Node]:
    """The expressions in another graph, where `meanings` gives what some of their nodes are there."""
    new: dict[Node, Node] = dict(meanings)
    for node in walk(*roots, ends=meanings):
        if node.args and node not in new:
            new[node] = node.with_args([new[a] for a in node.args])
        elif node not in new:
            new[node] = graph.name(node.value) if node.op == "name" else graph.number(node.value)
    return [new[root] for root in roots]


def evaluate_all(nodes: Iterable[Node], lookup: Callable[[str], Any]) -> dict[Node, Any]:
    """The value of each of `nodes`, which come in `walk` order, by NumPy."""
    values: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for node in nodes:
            if node.args:
                values[node] = OPERATIONS[node.op].array(*[values[a] for a in node.args])
            else:
                values[node] = lookup(node.value) if node.op == "name" else np.float64(node.value)
    return values


def evaluate(root: Node, values: Mapping[str, Any]) -> Any:
    return evaluate_all(walk(root), values.__getitem__)[root]

"""From a system's graph to real nodes that a tape can run."""

from collections.abc import Mapping

from gradfit.errors import InputError
from gradfit.formula.complex import Complex, in_parts
from gradfit.formula.graph import Node, names_in, walk
from gradfit.formula.state_sides import INPUTS
from gradfit.formula.system import System
from gradfit.models.convolution import convolved
from gradfit.models.implicit import root
from gradfit.models.setup import Setup, lag_of
from gradfit.models.shapes import distance


def ratio_of(symbol: str) -> str:
    """The name of a shape's further input: the noise in that column, as a multiple of that in its last."""
    return f" ratio of {symbol}"


class Lowering:
    """Complex values become pairs, and each convolution, root and distance becomes one routine.

    `known` holds what some nodes have become already.
    """

    def __init__(
        self, system: System, symbols: tuple[str, ...], setup: Setup, known: Mapping[Node, Node] = {}
    ) -> None:
        self.graph, self.symbols = system.graph, symbols
        self.responses, self.sizes = dict(setup.responses), dict(setup.sizes)
        self.shapes = {in_parts(output.value).re: output.name for output in system.outputs if not output.left}
        self._done = dict(known)

    def of(self, root: Node) -> Complex:
        value, done = in_parts(root), self._done
        for node in walk(*value, ends=done):
            if node not in done:
                done[node] = self._routine(node, [done[arg] for arg in node.args]) if node.args else node
        return Complex(done[value.re], done[value.im])

    def _routine(self, node: Node, args: list[Node]) -> Node:
        if node.op == "root":
            return root(args[0], args[1], self.sizes[args[1].value[1:]])
        if node.op == "distance":
            names = [name for name in self.symbols if name in names_in(args[0])]
            units = [*[self.graph.name(ratio_of(name)) for name in names[:-1]], self.graph.one]
            return distance(
                args[0], [*map(self.graph.name, names)], units, abs(self.sizes[self.shapes[node]])
            )
        if node.op == "convolve":
            x = self.graph.name(lag_of(node, self.symbols))
            if any(name[0] == " " for name in names_in(args[0])):
                raise InputError(
                    "An output cannot be solved for inside convolve, so write it as a formula of x."
                )
            return convolved(args[0], x, x - args[2] if args[2:] else x, self.responses[args[1].value])
        if node.op in INPUTS:
            raise InputError(
                f"{node.op} is for the input of a differential equation. Here, write the column alone."
            )
        return node.with_args(args)

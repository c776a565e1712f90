"""A model's statements with their definitions written into one another."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.complex import in_parts
from gradfit.formula.graph import Graph, Node, graft, names_in, substitute, walk
from gradfit.formula.parser import Formula, parse_statements
from gradfit.formula.states import Equations


class Output(NamedTuple):
    """What is fitted to data: a `left` side in the `targets`, which are columns, and the model's `value` for it.

    A shape has neither a left side nor targets, and its value is the distance.
    """

    name: str
    left: Node | None
    targets: tuple[str, ...]
    value: Node

    @property
    def is_complex(self) -> bool:
        return not in_parts(self.value).is_real


class System:
    """The text is as a binding leaves it: an output has `~`, and `=` marks a definition or a shape.

    `meanings` holds what each defined name stands for; an output's is the model's value, not the data's. Beside
    complex values, the graph may hold operations that a model turns into routines:
    convolve(curve, response, shift), root(gap, unknown), distance(gap), and state(all that the states depend on).
    """

    def __init__(self, text: str) -> None:
        self.graph = Graph()
        self.statements = parse_statements(text, self.graph)
        self.equations = Equations(self.statements)
        self.definitions = [s.name for s in self.statements if s.name and s.sign == "="]
        fitted = [s for s in self.statements if not (s.of_state or (s.name and s.sign == "="))]
        if len(fitted) > limits.OUTPUTS:
            raise InputError(
                f"A model may have at most {limits.OUTPUTS} outputs. For many curves, use fit_many."
            )
        self.meanings: dict[str, Node] = {}
        for statement in in_order({s.name: s for s in self.statements if s.name and s.sign == "="}):
            self.meanings[statement.name or ""] = self.written_out(statement.right)
        outputs = list(map(self._output, fitted))
        shapes = [k for k, output in enumerate(outputs) if not output.left]
        for number, k in enumerate(shapes if len(shapes) > 1 else (), 1):
            outputs[k] = outputs[k]._replace(name=f"distance{number}")
        self.outputs = self._within_each_other(outputs, fitted)
        self.states, self.doses = self.equations.written_out(self.written_out)
        self.unsolved_outputs = [output.value for output in self.outputs]  # in which states are still names
        if self.states:
            self._solve_states()

    def _solve_states(self) -> None:
        roots = [node for state in self.states for node in state[1:] if node] + [d.amount for d in self.doses]
        names = [
            name for name in (self.equations.time, *own_names(*roots)) if name not in self.equations.names
        ]
        args = [self.graph.name(name) for name in dict.fromkeys(names)]
        solved = {name: self.graph.unfolded("state", args, name) for name in self.equations.names}
        by_node = {self.graph.name(name): node for name, node in solved.items()}
        self.meanings = {name: substitute(node, by_node) for name, node in self.meanings.items()} | solved
        self.outputs = [output._replace(value=substitute(output.value, by_node)) for output in self.outputs]

    def shown_names(self, columns: Sequence[str]) -> list[str]:
        """The states and definitions that have a value at every time, as a dose's amount has not."""
        in_doses = walk(*[dose.amount for dose in self.doses])
        by_row = {node for node in in_doses if node.uses & self.graph.bits(columns)}
        return [
            name for name in (*self.equations.names, *self.definitions) if self.meanings[name] not in by_row
        ]

    def shown_values(self, columns: Sequence[str]) -> list[Node]:
        return [
            *[output.value for output in self.outputs],
            *map(self.meanings.__getitem__, self.shown_names(columns)),
        ]

    def written_out(self, root: Node) -> Node:
        """In the model's graph, though `root` may be of another."""
        nodes = [node for node in walk(root) if node.op == "name" and node.value in self.meanings]
        return graft([root], self.graph, {node: self.meanings[node.value] for node in nodes})[0]

    def _output(self, statement: Formula) -> Output:
        assert statement.left
        left, right = self.written_out(statement.left), self.written_out(statement.right)
        if statement.sign == "=":
            return Output("distance", None, (), self.graph.unfolded("distance", [left - right]))
        targets = own_names(left)
        if len(targets) > 1 or targets[0] not in names_in(right) or targets[0] in self.equations.names:
            return Output(statement.name or statement.left_text, left, targets, right)
        column, unknown = self.graph.name(targets[0]), self.graph.name(f" {targets[0]}")
        gap = substitute(left - right, {column: unknown})
        return Output(targets[0], column, targets, self.graph.unfolded("root", [gap, unknown]))

    def _within_each_other(self, outputs: list[Output], statements: list[Formula]) -> list[Output]:
        """One output may be written in terms of another."""
        named = {output.name: output for output in outputs if output.name in output.targets}
        named = {name: output for name, output in named.items() if name not in self.equations.names}
        unknown = {name for output in outputs for name in output.targets} - {*named, *self.equations.names}
        places = {output.name: statement for output, statement in zip(outputs, statements)}
        for output, statement in zip(outputs, statements):
            for name in unknown.intersection(names_in(output.value)):
                raise statement.fail(f"The model gives no value of {name} itself, so it cannot stand here.")
        for name in _sorted({name: names_in(output.value) for name, output in named.items()}, places):
            self.meanings[name] = self.written_out(named[name].value)
        self.meanings |= {name: self.written_out(self.meanings[name]) for name in self.definitions}
        return [output._replace(value=self.written_out(output.value)) for output in outputs]

    @property
    def names(self) -> tuple[str, ...]:
        """All that no statement defines, columns and parameters, in the order of the text."""
        known = {*self.definitions, *[name for output in self.outputs for name in output.targets]}
        tokens = [token for s in self.statements for token in (*s.left_mentions, *s.mentions)]
        names = [*[token.text for token in tokens], *self.equations.unstated.values(), self.equations.time]
        return tuple(name for name in dict.fromkeys(names) if name not in known | {*self.equations.names, ""})

    @cached_property
    def convolutions(self) -> list[Node]:
        roots = [*self.meanings.values(), *[output.value for output in self.outputs]]
        return [node for node in walk(*roots) if node.op == "convolve"]


def own_names(*roots: Node) -> tuple[str, ...]:
    """Those that the user wrote. The graph's own begin with a space."""
    return tuple(node.value for node in walk(*roots) if node.op == "name" and node.value[0] != " ")


def in_order(definitions: Mapping[str, Formula]) -> list[Formula]:
    """Each after all that it uses."""
    return [definitions[name] for name in _sorted({n: s.names for n, s in definitions.items()}, definitions)]


def _sorted(uses: Mapping[str, Sequence[str]], statements: Mapping[str, Formula]) -> list[str]:
    try:
        return [name for name in TopologicalSorter(uses).static_order() if name in uses]
    except CycleError as error:
        circle = error.args[1][::-1]
        raise statements[circle[0]].fail(
            f"{circle[0]} has a circular definition: {' uses '.join(circle[:12])}. Write one of them another way."
        ) from None

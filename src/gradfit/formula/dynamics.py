"""Differential equations in the form in which they are integrated: smooth between switches and events."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gradfit.errors import InputError
from gradfit.formula.graph import Graph, Node, graft, substitute, walk
from gradfit.formula.state_sides import INPUTS
from gradfit.formula.states import Dose, State
from gradfit.formula.switches import IS_STEPPING, Switches


class Signal(NamedTuple):
    """A number that an experiment gives, and that may change at each of its events.

    Its `kind` says what it is of the `column`: the "constant", the "held" value, an interpolation's "level",
    "slope" and "knot" (the time of that level), or the "dose" in the event's row. With no column, it is
    "first" (1 at the event that starts the states), "first row" (that row's time), or "given" (1 where
    the dose of that `number` is).
    """

    kind: str
    column: str = ""
    number: int = 0


def context_in(roots: Sequence[Node], columns: Sequence[str]) -> list[Node]:
    """The inputs under those roots, and the columns that stand bare, apart from what only a state depends on."""
    ends = {node for node in walk(*roots) if node.op in (*INPUTS, "state")}
    for node in ends:
        if node.op in INPUTS and not (node.args[0].op == "name" and node.args[0].value in columns):
            raise InputError(f"{node.op} takes the name of a column that is neither the time nor fitted.")
    nodes = walk(*roots, ends=ends)
    return [node for node in nodes if node.op in INPUTS or (node.op == "name" and node.value in columns)]


def in_signals(
    node: Node, value_of: Callable[[Signal], Node], time_since: Callable[[Node], Node], bare: str = "constant"
) -> Node:
    """One of those, where a column that stands `bare` is a signal of that kind."""
    if node.op != "interpolated":
        return value_of(Signal("held", node.args[0].value) if node.args else Signal(bare, node.value))
    level, slope, knot = (value_of(Signal(kind, node.args[0].value)) for kind in ("level", "slope", "knot"))
    return level + slope * time_since(knot)


class Dynamics:
    """The `rates`, the `jumps` at an event, and the `conditions` of the switches, which change where their
    `gaps` pass zero. They have a graph of their own, in the `inputs`.

    `time` is the name of the time, and `columns` are the names that an experiment gives values. The formulas
    `beside` the equations get their signals too.
    """

    def __init__(
        self,
        states: Sequence[State],
        doses: Sequence[Dose],
        time: str,
        columns: Sequence[str],
        beside: Sequence[Node],
    ) -> None:
        self.graph = graph = Graph()
        self.states, self.doses, self.columns = tuple(state.name for state in states), doses, tuple(columns)
        self.elapsed, self.origin = graph.name(" elapsed"), graph.name(" origin")
        self.moving = [*self.states, self.elapsed.value]
        self.signals: list[Signal] = []
        self._time = time

        self.starts = starts = [
            self._own(state.since) if state.since else self._value_of(Signal("first row")) for state in states
        ]
        self.beginning = starts[0]
        for start in dict.fromkeys(starts[1:]).keys() - {starts[0]}:
            self.beginning = self.beginning.apply("min", start)
        self.fixed_beginning = min((start.value for start in starts if not start.uses), default=math.inf)
        self.jumps = [self._value_of(Signal("first")).times(self._own(state.initial)) for state in states]
        for number, dose in enumerate(doses):
            k, given = self.states.index(dose.state), self._value_of(Signal("given", number=number))
            self.jumps[k] += given.times(self._own(dose.amount, "dose"))
        rates = [self._own(state.rate) for state in states]
        self.has_events = bool(doses) or any(signal.kind in ("held", "knot") for signal in self.signals)
        for node in context_in(beside, columns):
            in_signals(node, self._value_of, self._time_since)
        self.parameters = self._parameters([*rates, *self.jumps, *starts])
        rates = [self._from(start, rate, starts) for start, rate in zip(starts, rates)]
        self.switches = Switches(rates, self.moving)
        self.rates, self.conditions, self.gaps = (
            self.switches.rates,
            self.switches.conditions,
            self.switches.gaps,
        )

    @property
    def inputs(self) -> list[str]:
        return [
            *self.moving,
            self.origin.value,
            IS_STEPPING,
            *self.switches.names,
            *self.signal_names,
            *self.parameters,
        ]

    @property
    def signal_names(self) -> list[str]:
        return [self._value_of(signal).value for signal in self.signals]

    @property
    def is_forced(self) -> bool:
        """Whether time itself moves the rates, in a way that no event announces."""
        lines = {self._time_since(self._value_of(signal)) for signal in self.signals if signal.kind == "knot"}
        return self.elapsed in walk(*self.rates, ends=lines)

    def _value_of(self, signal: Signal) -> Node:
        if signal not in self.signals:
            self.signals.append(signal)
        return self.graph.name(f" signal {self.signals.index(signal)}")

    def _time_since(self, knot: Node) -> Node:
        return (self.origin - knot) + self.elapsed  # exact, even in Unix seconds

    def _own(self, root: Node, bare: str = "constant") -> Node:
        """In this graph."""
        context = context_in([root], self.columns)
        meanings = {node: in_signals(node, self._value_of, self._time_since, bare) for node in context}
        return graft(
            [root], self.graph, meanings | {root.graph.name(self._time): self.origin + self.elapsed}
        )[0]

    def _parameters(self, roots: list[Node]) -> tuple[str, ...]:
        names = [node.value for node in walk(*roots) if node.op == "name"]
        return tuple(name for name in names if name[0] != " " and name not in self.states)

    def _from(self, start: Node, rate: Node, starts: list[Node]) -> Node:
        """Until its initial time a state rests, and so it must give nothing to the states that have begun."""
        if len(set(starts)) > 1:
            others = {
                self.graph.name(name): own for name, own in zip(self.states, starts) if own is not start
            }
            begun = {state: self._has_come(own).apply("where", state, 0) for state, own in others.items()}
            rate = graft([rate], self.graph, begun)[0]
        if self.is_fitted(start) or self.has_events or len(set(starts)) > 1:
            return self._has_come(start).apply("where", rate, 0)
        return rate

    def _has_come(self, start: Node) -> Node:
        """A fitted time is a switch, which gives it a sensitivity."""
        return start.apply("less" if self.is_fitted(start) else "less_equal", self.origin + self.elapsed)

    def is_fitted(self, start: Node) -> bool:
        return bool(start.uses & self.graph.bits(self.parameters))

    def columns_of(self, dose: Dose) -> list[str]:
        return [node.value for node in context_in([dose.amount], self.columns) if not node.args]

    def is_nothing_without(self, dose: Dose, column: str) -> bool:
        graph = dose.amount.graph
        return substitute(dose.amount, {graph.name(column): graph.zero}) is graph.zero

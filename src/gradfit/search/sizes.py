"""The sizes that a system's parameters might have, from its equations and the data, in any units.

A term of a rate matters if it changes its state within a time that the data resolve. So do the terms of a sum if
they are alike in size, and a function's argument if it is near 1. In logarithms these are linear equations for the
sizes of parameters and states. Each draw solves them, with other time scales and some slack.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gradfit.formula.graph import Node, evaluate, names_in, walk
from gradfit.formula.operations import JUMPS, OPERATIONS, PERIODIC
from gradfit.formula.state_sides import INPUTS
from gradfit.formula.states import State
from gradfit.formula.structure import terms
from gradfit.formula.system import System

_ALIKE = frozenset({"add", "sub", "min", "max", "where"})
_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}
_FIRM, _USUAL, _LOOSE, _FAINT = 5.0, 1.0, 0.3, 0.003  # the weights of equations
Size = np.ndarray  # a logarithm: the factors of the unknowns, then a constant


class Balances(NamedTuple):
    """The equations' solution for the parameters: `centre`, plus `response` times each equation's slack.

    `timed` marks the equations whose slack is the logarithm of a rate.
    """

    centre: np.ndarray
    response: np.ndarray
    timed: np.ndarray


class Sizer:
    """`known` holds the sizes of the time, the columns and any parameters that are not among the `names`.

    `exponents` are the values taken for parameters that stand in a power. For one in `logarithms`, the unknown is
    the size of its exponential.
    """

    def __init__(
        self,
        system: System,
        names: tuple[str, ...],
        known: Mapping[str, float],
        exponents: Mapping[str, float],
    ) -> None:
        self.system, self.names, self.known, self.exponents = system, names, known, exponents
        self.nodes = walk(*roots_of(system))
        self.logarithms = logarithms_in(self.nodes)
        sums = [node for node in self.nodes if node.op in _ALIKE]
        self.places = {key: k for k, key in enumerate([*names, *system.equations.names, *sums])}
        self.equations: list[tuple[Size, float, bool]] = []
        self._sizes: dict[Node, Size | None] = {}

    def balances(self, outputs: list[np.ndarray]) -> Balances:
        """`outputs` hold what was measured."""
        system = self.system
        for name, value in self.exponents.items():
            self._equate(self._unknown(name), self._constant(value), _FIRM)
        for state in system.states:
            own = self._unknown(state.name)
            for _, term in terms(state.rate):
                self._equate(self._size(term), own, _USUAL, is_timed=True)
            is_fitted = not set(names_in(state.initial)).isdisjoint(self.names)
            self._equate(
                self._size(state.initial), own, _USUAL if is_fitted or _is_drained(state) else _LOOSE
            )
            if state.since:
                self._equate(
                    self._size(state.since), self._constant(self.known[system.equations.time]), _LOOSE
                )
        for dose in system.doses:
            self._equate(self._size(dose.amount), self._unknown(dose.state), _USUAL)
        for output, y in zip(system.unsolved_outputs, outputs):
            if output.op in _BASES and len(y):
                output, y = output.args[0], _BASES[output.op] ** y.clip(-300, 300)
            self._equate(self._size(output), self._constant(np.abs(y).max(initial=0.0)), _FIRM)
        for key in self.places:
            self._equate(self._unknown(key), self._constant(1.0), _FAINT)
        matrix, weights, timed = (np.array(column) for column in zip(*self.equations))
        weighted = matrix[:, :-1].T * weights**2
        response = np.linalg.solve(weighted @ matrix[:, :-1], weighted)[: len(self.names)]
        return Balances(response @ -matrix[:, -1], response, timed)

    def _equate(self, one: Size | None, other: Size | None, weight: float, is_timed: bool = False) -> None:
        if one is not None and other is not None:
            self.equations.append((one - other, weight, is_timed))

    def _unknown(self, key: object) -> Size:
        size = np.zeros(len(self.places) + 1)
        size[self.places[key]] = 1.0
        return size

    def _constant(self, value: float) -> Size | None:
        """Zero has no size."""
        if not 0 < abs(value) < math.inf:
            return None
        size = np.zeros(len(self.places) + 1)
        size[-1] = math.log(abs(value))
        return size

    def _size(self, root: Node) -> Size | None:
        """A sum's equations are added when it is first met. Its parts are no sums of their own."""
        waiting = [root]
        while waiting:
            if missing := [part for part in _parts(waiting[-1]) if part not in self._sizes]:
                waiting += missing
            elif (node := waiting.pop()) not in self._sizes:
                self._sizes[node] = self._combined(node, [self._sizes[part] for part in _parts(node)])
        return self._sizes[root]

    def _combined(self, node: Node, parts: list[Size | None]) -> Size | None:
        one = self._constant(1.0)
        if node.op == "number":
            return self._constant(node.value)
        if node.op == "name":
            return (
                self._unknown(node.value)
                if node.value in self.places
                else self._constant(self.known.get(node.value, 0))
            )
        if node.op in ("neg", "abs", *INPUTS):
            return parts[0]
        if node.op in _ALIKE:
            for part in parts[node.op == "where" :]:
                self._equate(part, self._unknown(node), _USUAL)
            return self._unknown(node)
        if node.op in JUMPS:
            self._equate(parts[0], parts[-1], _USUAL)
            return one
        if node.op in ("exp", "pow") and (name := node.args[-1].value) in self.logarithms:
            base = node.args[0].value if node.op == "pow" else math.e
            return (
                self._unknown(name)
                if name in self.places
                else self._constant(base ** min(self.known[name], 300))
            )
        if parts[0] is None or parts[-1] is None:
            return None
        if node.op in ("mul", "div"):
            return parts[0] + parts[1] if node.op == "mul" else parts[0] - parts[1]
        if node.op in ("sqrt", "pow") and math.isfinite(power := self._power(node)):
            return parts[0] * power
        time = self.system.equations.time
        for arg, part in zip(node.args, parts):
            if node.op in (*PERIODIC, "exp") and time in names_in(arg):  # its pace is one more time scale
                self._equate(part, self._constant(self.known[time]), _USUAL, is_timed=True)
            else:
                self._equate(part, one, _LOOSE if node.op in _BASES else _USUAL)
        return one

    def _power(self, node: Node) -> float:
        if node.op == "sqrt":
            return 0.5
        values, exponent = {**self.known, **self.exponents}, node.args[1]
        is_known = set(names_in(exponent)) <= values.keys() - {self.system.equations.time}
        return float(evaluate(exponent, values)) if is_known and is_plain(exponent) else math.nan


def _parts(node: Node) -> list[Node]:
    return [term for _, term in terms(node)] if node.op in ("add", "sub") else list(node.args)


def _is_drained(state: State) -> bool:
    """Whether every term of its rate takes away, so that it starts at its largest."""
    return all((sign < 0) != _is_negated(term) for sign, term in terms(state.rate))


def _is_negated(term: Node) -> bool:
    while term.op in ("mul", "div"):
        term = term.args[0]
    return term.op == "neg" or (term.op == "number" and term.value < 0)


def is_plain(root: Node) -> bool:
    return all(node.op in OPERATIONS for node in walk(root) if node.args)


def roots_of(system: System) -> list[Node]:
    """All of its expressions, in which states are names."""
    of_states = [node for state in system.states for node in state[1:] if node]
    return [*of_states, *[dose.amount for dose in system.doses], *system.unsolved_outputs]


def logarithms_in(nodes: list[Node]) -> dict[str, float]:
    """The names that stand only as in exp(a) or 10^a, each with the natural logarithm of that base."""
    bases, others = dict[str, float](), set[str]()
    for node in nodes:
        is_power = node.op == "pow" and node.args[0].op == "number" and node.args[0].value > 1
        if (node.op == "exp" or is_power) and node.args[-1].op == "name":
            bases[node.args[-1].value] = math.log(node.args[0].value) if is_power else 1.0
        else:
            others.update(arg.value for arg in node.args if arg.op == "name")
    return {name: base for name, base in bases.items() if name not in others}

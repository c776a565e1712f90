"""The differential equations among a model's statements, as a system of first order."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.complex import in_parts
from gradfit.formula.graph import Node, walk
from gradfit.formula.parser import Formula
from gradfit.formula.printing import replace_tokens
from gradfit.formula.state_sides import DOSE, INITIAL, RATE, StateSide
from gradfit.text import listing


class State(NamedTuple):
    """It has the `initial` value at the time `since`, or at the first row's if that is None."""

    name: str
    rate: Node
    initial: Node
    since: Node | None


class Dose(NamedTuple):
    """An amount that is added to a state, at the rows in which its columns have a value."""

    state: str
    amount: Node


class Equations:
    """The statements about states. A state of higher order brings its derivatives as further `names`.

    `unstated` holds the parameter that stands in for each initial value that is not given.
    """

    def __init__(self, statements: Sequence[Formula]) -> None:
        self.statements = statements
        self._parts: dict[str, list[tuple[StateSide, Formula]]] = {RATE: [], INITIAL: [], DOSE: []}
        for statement in statements:
            if side := statement.of_state:
                self._parts[side.part].append((side, statement))
        self._rates = self._each_once(RATE, lambda side: side.state.text)
        self._initials = self._each_once(INITIAL, lambda side: side.name)
        self.names = [side.state.text + "'" * k for side, _ in self._parts[RATE] for k in range(side.order)]
        if len(self.names) > limits.STATES:
            raise InputError(f"A model may have at most {limits.STATES} states. Use fewer.")
        self.unstated = {name: _parameter_for(name) for name in self.names if name not in self._initials}
        self.time = self._time() if self.names else ""
        if any(self._parts.values()):
            self._check_names()

    def _each_once(self, part: str, key: Callable[[StateSide], str]) -> dict[str, Formula]:
        found: dict[str, Formula] = {}
        for side, statement in self._parts[part]:
            if found.setdefault(key(side), statement) is not statement:
                raise statement.fail(f"The {part} of {key(side)} is given twice. Remove one.")
        return found

    def _time(self) -> str:
        times = [(side.time.text, statement) for side, statement in self._parts[RATE] if side.time]
        for time, statement in times:
            if time != times[0][0]:
                raise statement.fail(f"The states must share one time, so write d{times[0][0]} here too.")
        mentioned = {name for statement in self.statements for name in statement.names}
        is_t = "x" in self.names or ("t" in mentioned and "x" not in mentioned)
        return times[0][0] if times else "t" if is_t else "x"

    def _check_names(self) -> None:
        for side, statement in self._parts[INITIAL] + self._parts[DOSE]:
            if side.name not in self.names:
                known = f"The states are: {listing(self.names)}." if self.names else ""
                remedy = f"Give its rate, as in d{side.state.text}/d{self.time if known else 't'} = …."
                raise statement.fail(
                    f"{side.name} is not a state, so it takes no {side.part}. {known or remedy}"
                )
        for statement in self.statements:
            if statement.name in (*self.names, self.time) and statement.sign == "=":
                what = "the time" if statement.name == self.time else "a state"
                raise statement.fail(f"{statement.name} is {what}, so it cannot be defined too. Rename one.")
            written = {node.value for node in walk(statement.right) if node.op == "name"}
            for name in self._rates:
                rate = name + "'" * self._rates[name].of_state.order  # type: ignore[union-attr]
                if rate in written or {f"d{name}", f"d{self.time}"} <= written:
                    raise statement.fail(
                        f"To use the rate of {name}, define it, as in r = …, and write r in both places."
                    )
            for name in written.difference(self.names):
                if name.endswith("'"):
                    raise statement.fail(
                        f"{name} is not the derivative of a state. Give its equation, or rename it."
                    )
        self._check_idle_numbers()
        if self.time in self.names:
            raise self._rates[self.time].fail(
                f"{self.time} is the time, so it cannot be a state too. Rename one."
            )

    def _check_idle_numbers(self) -> None:
        """A0 = 4 looks like an initial value, and would be none."""
        used = {token.text for s in self.statements for token in (*s.mentions, *s.left_mentions[1:])}
        for statement in self.statements:
            name = statement.name or ""
            if name.endswith("0") and name[:-1] in self.unstated and name not in used and not statement.names:
                raise statement.fail(f"Nothing uses {name}. For an initial value, write {name[:-1]}(0) = ….")

    def since_text(self, replacements: Mapping[str, str]) -> str:
        """The time of the first initial value that is given, with other text for some names."""
        side, statement = self._parts[INITIAL][0]
        changes = {t: replacements[t.text] for t in statement.left_mentions[1:] if t.text in replacements}
        return replace_tokens(statement.text, side.since[0].begin, side.since[-1].end, changes)

    def written_out(self, meaning_of: Callable[[Node], Node]) -> tuple[list[State], list[Dose]]:
        """With the definitions in place. A state with no initial value starts when the first that has one does."""
        if not self.names:
            return [], []
        graph = self.statements[0].right.graph
        moving = graph.bits([*self.names, self.time])

        def real(statement: Formula, root: Node) -> Node:
            value = in_parts(meaning_of(root))
            if not value.is_real:
                raise statement.fail(
                    "A state must be real. Write equations for its real and its imaginary part."
                )
            if any(node.op in ("convolve", "root") for node in walk(value.re)):
                raise statement.fail(
                    "A convolution or an implicit output cannot drive a state. Write a formula here."
                )
            return value.re

        given: dict[str, tuple[Node, Any]] = {}
        for name, statement in self._initials.items():
            assert statement.since
            given[name] = real(statement, statement.right), real(statement, statement.since)
            if any(node.uses & moving for node in given[name]):
                raise statement.fail(
                    f"An initial value and its time cannot use a state or {self.time}. Write them in parameters."
                )
        since = next((time for _, time in given.values()), None)
        given |= {name: (meaning_of(graph.name(own)), since) for name, own in self.unstated.items()}
        rates = {name: graph.name(name + "'") for name in self.names}
        rates |= {side.name[:-1]: real(statement, statement.right) for side, statement in self._parts[RATE]}
        doses = [Dose(side.name, real(statement, statement.right)) for side, statement in self._parts[DOSE]]
        return [State(name, rates[name], *given[name]) for name in self.names], doses


def _parameter_for(state: str) -> str:
    """A_0 for A, and dA_0 for A'."""
    return "d" * state.count("'") + state.rstrip("'") + "_0"

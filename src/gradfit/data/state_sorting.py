"""Differential equations placed in a table: which column is the time, and which states and formulas are outputs."""

from collections.abc import Sequence

from gradfit.data.binding import Names, NeedsNumericNames, with_guess
from gradfit.data.matching import Columns, near_misses
from gradfit.errors import InputError
from gradfit.formula.parser import Formula
from gradfit.formula.printing import statement_text
from gradfit.formula.states import Equations
from gradfit.formula.system import own_names
from gradfit.formula.tokens import quote
from gradfit.tables.table import bare_name
from gradfit.text import listing

_USUAL_TIMES = ("time", "t", "x")


class StateSorter:
    """The time is the model's one input. Any other column that it uses is `context`: a constant, a dose or an input.

    `outputs` maps each name that is fitted to its column. The arguments are those of `place`.
    """

    def __init__(
        self,
        statements: Sequence[Formula],
        names: Names,
        numeric: Names | None,
        x: Names,
        y: Names,
        given: Names,
    ) -> None:
        self.statements, self.equations = statements, Equations(statements)
        self.columns, self.numeric, self.x, self.y = Columns(names), numeric, x, y
        self.formulas = [statement for statement in statements if not statement.of_state]
        self.own = [*self.equations.names, *[s.name for s in self.formulas if s.name]]
        self.used = {token.text for s in statements for token in s.mentions}
        if len(set(self.own)) < len(self.own):
            again = next(s for s in reversed(self.formulas) if self.own.count(s.name or "") > 1)
            raise again.fail(f"{again.name} is defined twice. Remove one, or rename it.")
        self.time = self._named_time()
        self.outputs = self._outputs()
        tokens = [t for s in statements for t in (*s.left_mentions, *s.mentions)]
        known = {*self.own, *self.outputs, self.equations.time}
        loose = [
            name for name in dict.fromkeys(t.text for t in tokens) if name not in known and name not in given
        ]
        self.context = {name: c for name in loose if (c := self.columns.find(name, len(name) > 1))}
        self.context = {
            name: c
            for name, c in self.context.items()
            if c == name or c not in {self.time, *self.outputs.values()}
        }
        self._take_spare_columns()
        self._check([name for name in loose if name not in self.context])

    def _named_time(self) -> str | None:
        symbol = self.equations.time
        if self.x:
            return Columns(self.x).find(symbol) or self.x[0]
        taken = {*self.own, *self.y}
        is_written = symbol in self.used or any(s.of_state and s.of_state.time for s in self.statements)
        names = [symbol] * is_written + [name for name in _USUAL_TIMES if name not in self.used]
        found = (self.columns.find(name, len(name) > 1) for name in names)  # T may be a temperature
        return next((column for column in found if column and column not in taken), None)

    def _column_of(self, name: str) -> str | None:
        """One letter must match in case too, unless nothing else in the model uses it."""
        column = self.columns.find(name, len(name) > 1 or name not in self.used)
        is_free = column not in (self.time, *self.x) and (column == name or column not in self.own)
        return column if is_free and (not self.y or column in self.y) else None

    def _outputs(self) -> dict[str, str]:
        found = {name: column for name in self.own if (column := self._column_of(name))}
        for statement in self.formulas:
            if statement.left and not statement.name:  # a transformed column, as in log(conc) = …
                for name in own_names(statement.left):
                    if not (
                        column := self._column_of(name) or (self.y[0] if name == "y" and self.y else None)
                    ):
                        raise statement.fail(
                            f"{name} on the left side is not a column. Use one of: {listing(self.columns.names)}; "
                            "or for a rate, write dA/dt = …."
                        )
                    found[name] = column
        for name in [s.name or "y" for s in self.formulas if s.left is None or (s.name and s.sign == "~")]:
            found.setdefault(name, self._column_of(name) or "")
        if "y" in self.own and (not found or "y" not in self.equations.names):
            found.setdefault("y", "")
        return found or {self._sole_output(): ""}

    def _sole_output(self) -> str:
        """With no name in common with the table: the one formula of the states that nothing uses, or the one state."""
        varying = set(self.equations.names)
        for _ in self.formulas:
            varying |= {s.name or "" for s in self.formulas if varying.intersection(s.names)}
        found = [s.name or "" for s in self.formulas if s.name in varying - self.used]
        found = found or [name for name in self.equations.names if not name.endswith("'")]
        if len(found) > 1:
            raise self._unexplained()
        return found[0]

    def _unexplained(self) -> InputError:
        return InputError(
            f"No state or statement is named as a column, so nothing is fitted until you add one such as "
            f"y = {self.equations.names[0]}, with y or one of: {listing(self.columns.names)}."
        )

    def _take_spare_columns(self) -> None:
        """As for a formula, the time and y may be left to the only columns that have no other job."""
        unplaced = [name for name, column in self.outputs.items() if not column]
        if len(unplaced) > 1:
            raise self._unexplained()
        if unplaced and (
            named := [c for c in self.y or ("y",) if c in self.columns.names and c != self.time]
        ):
            self.outputs[unplaced.pop()] = named[0]
        if self.time and not unplaced:
            return
        if self.numeric is None:
            raise NeedsNumericNames
        taken = {self.time, *self.y, *self.outputs.values(), *self.context.values()}
        spare = [column for column in self.numeric if column not in taken]
        # A later T or X could as well be the time as the first column could.
        has_rival = not self.time and any(bare_name(c).casefold() in _USUAL_TIMES for c in spare[1:])
        if has_rival or len(spare) != len(unplaced) + (not self.time):
            if self.time:
                raise self._unexplained()
            error = InputError(
                f"Cannot tell which column is the time, {self.equations.time}; the numeric columns are: "
                f"{listing(self.numeric) or 'none'}. Say so with x= (--x), or write its name after dA/d."
            )
            raise with_guess(error, ["x"], spare)
        self.time = self.time or spare.pop(0)
        self.outputs |= zip(unplaced, spare)

    def _check(self, parameters: list[str]) -> None:
        taken = {self.time, *self.outputs.values(), *self.context.values()}
        idle = [name for name in self.own if name not in self.outputs and name not in self.used]
        if slip := near_misses([*idle, *parameters], [c for c in self.columns.names if c not in taken]):
            remedy = (
                "If it is a definition, rename it."
                if slip[0] in idle
                else "If it is a parameter, give it a start."
            )
            raise InputError(f"{slip[0]} is not a column. Did you mean {quote(slip[1])}? {remedy}")
        for statement in self.statements:
            for token in statement.mentions:
                if token.kind == "counted":
                    raise statement.fail("Named models do not mix with states, so write this one out.", token)
                if token.kind == "quoted" and token.text in parameters:
                    raise InputError(
                        f"There is no column {token.text!r}. Use one of: {listing(self.columns.names)}."
                    )
                if token.text in self.context and self.context[token.text] == self.time:
                    raise statement.fail(f"The time is written {self.equations.time} in this model.", token)
        if len(self.outputs) > 1 and (left := set(self.y) - set(self.outputs.values())):
            raise InputError(
                f"No state or statement is named as {listing(sorted(left))}. Add one, or leave it out of y."
            )

    @property
    def targets(self) -> tuple[dict[str, str], ...]:
        """Several y for one output are replicates."""
        is_replicated = len(self.outputs) == 1 and len(self.y) > 1
        return (
            tuple(dict.fromkeys(self.outputs, column) for column in self.y)
            if is_replicated
            else (self.outputs,)
        )

    @property
    def text(self) -> str:
        """As a `System` reads it. A state that is fitted as it stands gets a statement A ~ A."""
        lines, stated = [], set[str]()
        for statement in self.statements:
            if statement.of_state or (statement.name and statement.name not in self.outputs):
                lines.append(statement_text(statement, {}))
            else:
                lines.append(("" if statement.left else "y ") + statement_text(statement, {}, "~"))
                stated.update(own_names(statement.left) if statement.left else "y")
        return "; ".join(
            lines + [f"{quote(name)} ~ {quote(name)}" for name in self.outputs if name not in stated]
        )

"""What each statement is, which depends on the table: an output, a definition, a tie or a shape."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gradfit.data.binding import Names
from gradfit.data.matching import Columns
from gradfit.data.slips import check_outputs, check_ties
from gradfit.formula.catalogue import Entry
from gradfit.formula.complex import IMAGINARY
from gradfit.formula.components import Components
from gradfit.formula.graph import Node, walk
from gradfit.formula.operations import OPERATIONS
from gradfit.formula.parser import Formula
from gradfit.formula.structure import curved_names
from gradfit.formula.system import in_order, own_names
from gradfit.text import listing


class Sorted(NamedTuple):
    """The text as a `System` reads it, what its named models know, and the names that are theirs."""

    text: str
    entry: Entry
    own: frozenset[str]


class Sorter:
    """`x` and `y` are the columns that the caller named, and `given` the names that are known to be parameters."""

    def __init__(self, statements: Sequence[Formula], names: Names, x: Names, y: Names, given: Names) -> None:
        self.statements, self.columns = statements, Columns(names)
        self.x, self.y, self.given = x, y, given
        for name, count in Counter(statement.name for statement in self.statements).items():
            if name and count > 1:
                again = [statement for statement in self.statements if statement.name == name][1]
                raise again.fail(f"{name} is defined twice. Remove one, or rename it.")
        self.components = Components(self.statements, self.is_column, given)
        self.used = {name for s in self.statements for name in _mentioned(s) if name != s.name}
        self.definitions = {s.name: s for s in self.statements if s.name and not self._is_output(s)}
        self.varying: dict[str, set[str]] = {}  # the columns behind each definition
        if len(self.definitions) == len(self.statements):
            self._find_output()
        for statement in in_order(self.definitions):
            self.varying[statement.name or ""] = self._columns_in(statement, statement.names)
        self.fitted = [s for s in self.statements if s.name not in self.definitions]
        self.shapes = [s for s in self.fitted if self._is_shape(s)]

    @property
    def is_plain(self) -> bool:
        """Whether it is one explicit real formula after all, with nothing beside it."""
        first, *others = self.statements
        is_bare = first.sign != "~" and first.text.strip() == first.text[first.begin : first.end]
        if others or not is_bare or self.shapes or self.components.parts:
            return False
        left = own_names(first.left) if first.left else ("y",)
        is_implicit = len(left) == 1 and left[0] in first.names and left[0] not in self.x and first.left
        nodes = walk(first.right, first.left or first.right)
        return not is_implicit and all(n.op in OPERATIONS if n.args else n.value != IMAGINARY for n in nodes)

    def is_column(self, name: str) -> bool:
        if name in ("x", "y") or (name in [f"x{k + 1}" for k in range(len(self.x))] and len(self.x) > 1):
            return name not in self.given
        column = self.columns.find(name, len(name) > 1)
        return (
            bool(column) and name not in self.given and (not (self.x and self.y) or column in self.x + self.y)
        )

    def _is_output(self, statement: Formula) -> bool:
        name = statement.name or ""
        if statement.sign == "~" or name == "y":
            return True
        column = self.columns.find(name, False) or self._in_another_case(statement)
        is_tie = name in self.components.own and any(other.left is None for other in self.statements)
        return bool(column) and not is_tie and column not in self.x and (not self.y or column in self.y)

    def _in_another_case(self, statement: Formula) -> str | None:
        """A column that no other name means, for a statement that draws a curve. One letter must be the only hope."""
        name, others = statement.name or "", [other for other in self.statements if other is not statement]
        column = self.columns.find(name)
        taken = {self.columns.find(word, False) for other in self.statements for word in _mentioned(other)}
        has_output = any(s.name in (None, "y") or self.columns.find(s.name or "", False) for s in others)
        if column in taken or (len(name) == 1 and (has_output or name in self.used | self.components.own)):
            return None
        return column if self._varies(statement) else None

    def _find_output(self) -> None:
        """With y named, it is the one statement that varies and that no other uses."""
        last = [s for name, s in self.definitions.items() if name not in self.used | self.components.own]
        last = [s for s in last if self._varies(s)] or last or list(self.statements)
        if len(self.statements) > 1 and not (self.y and len(last) == 1):
            in_order(self.definitions)
            self._check_spelling()
            raise last[0].fail(
                f"No statement explains a column. On a left side, write y or one of: {listing(self.columns.names)}."
            )
        del self.definitions[last[0].name or ""]

    def _varies(self, statement: Formula) -> bool:
        waiting = [statement]
        for inner in waiting:
            if any(self.is_column(t.text) or t in self.components.of_token for t in inner.mentions):
                return True
            waiting += [
                s for name in inner.names if (s := self.components.defined.get(name)) and s not in waiting
            ]
        return False

    def _columns_in(self, statement: Formula, names: Sequence[str]) -> set[str]:
        found = {"x"} if any(token in self.components.of_token for token in statement.mentions) else set()
        for name in names:
            found |= self.varying[name] if name in self.varying else {name} if self.is_column(name) else set()
        return found

    def _is_shape(self, statement: Formula) -> bool:
        """A left side in columns alone is a transformed output, unless the right side leaves nothing to explain it."""
        if statement.left is None or statement.sign == "~":
            return False
        if statement.name:  # as in r = sqrt((x - a)^2 + (y - b)^2)
            return not self.is_column(statement.name) and {"x", "y"} <= self._columns_in(
                statement, statement.names
            )
        names = own_names(statement.left)
        left = self._columns_in(statement, names) if names else set()
        right = self._columns_in(statement, statement.names)
        if len(left | right) < 2:
            return False
        if names and set(names) <= left:
            return len(left) > 1 and (not right or left <= right)
        # In y - c = a*x the parameter has only strayed, and a distance in mixed units would come as a surprise.
        return not (len(left) == 1 and right and not left & right and _is_linear(statement.left, *left))

    def _check_spelling(self) -> None:
        named = self.used | {statement.name for statement in self.statements}
        check_outputs(self._idle, [name for name in self.columns.names if name not in named])

    @property
    def _idle(self) -> dict[str, Formula]:
        own = self.used | self.components.own | {"x"}
        own |= {name for name in self.definitions if name.rstrip("0123456789") == "offset"}
        return {name: statement for name, statement in self.definitions.items() if name not in own}

    def _check_equations(self) -> None:
        for statement in self.fitted:
            names, left = _mentioned(statement), own_names(statement.left) if statement.left else ()
            if statement.name is None and left and not self._columns_in(statement, names):
                raise statement.fail("A tie has one name on its left side, as in area2 = 0.75*area1.")
            if statement.name and names == [statement.name] * 2 and statement.name in self.used:
                raise statement.fail(
                    f"{statement.name} is a column, so give the changed one a name of its own."
                )
            for unit in {"i", "j"}.intersection(left).difference(self.given, self.definitions):
                if not self.is_column(unit):
                    raise statement.fail(
                        f"Write the imaginary unit as 1j. If {unit} is a parameter, rename it."
                    )

    def sorted(self) -> Sorted:
        self._check_spelling()
        self._check_equations()
        constant = [statement for name, statement in self.definitions.items() if not self.varying[name]]
        check_ties(self.statements, self._idle, constant, self.components.own)
        if len(bare := [s for s in self.fitted if s.left is None or s.name == "y"]) > 1:
            raise bare[1].fail(
                "Only one statement can explain y. Give this one a left side, or join the two with +."
            )
        if self.shapes and len(self.fitted) > 1:
            raise self.shapes[-1].fail("A shape must be the only equation that is fitted to its table.")
        components, lines = self.components, []
        offsets = {s: name for s in self.fitted if s not in self.shapes and (name := components.offset(s))}
        are_apart = len(offsets) > 1 and "offset" not in self.definitions
        for statement in self.statements:
            right = components.right_side(statement)
            if statement in offsets:
                right += f" + {offsets[statement]}{list(offsets).index(statement) + 1 if are_apart else ''}"
            if statement.name in self.definitions:
                lines.append(components.tie(statement) or f"{statement.left_text} = {right}")
            elif statement not in self.shapes:
                lines.append(f"{statement.left_text or 'y'} ~ {right}")
            else:
                lines.append(
                    f"0 = {right} - {statement.left_text}"
                    if statement.name
                    else f"{statement.left_text} = {right}"
                )
        defined = {line.partition(" = ")[0] for line in lines}
        derived = components.entry.derived
        lines += [f"{name} = {text}" for name, text in derived.items() if name in self.used - defined]
        return Sorted("; ".join(lines), components.after_ties(defined), frozenset(components.own))


def _mentioned(statement: Formula) -> list[str]:
    return [token.text for token in (*statement.left_mentions, *statement.mentions)]


def _is_linear(root: Node, name: str) -> bool:
    return name in own_names(root) and not curved_names(walk(root)) & root.graph.name(name).uses

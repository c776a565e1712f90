"""Named models among the statements of a model: which names are those, and the formulas that take their places."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.catalogue import Entry
from gradfit.formula.graph import Node, evaluate, names_in, substitute, walk
from gradfit.formula.naming import has_level, look_up, numbered, own_names, together
from gradfit.formula.parser import Formula, is_model_name, parse
from gradfit.formula.printing import node_text, replace_tokens
from gradfit.formula.structure import terms
from gradfit.formula.tokens import Token

NO_COMPONENT = "0*x"
_EVERYDAY = ("constant", "power")  # likelier a parameter, unless another model stands beside it


class Components:
    """The named models of some statements, with their parameters numbered where they would collide.

    `is_column` tells which names vary from row to row, and `given` are known to be parameters.
    """

    def __init__(
        self, statements: Sequence[Formula], is_column: Callable[[str], bool], given: Sequence[str]
    ) -> None:
        self.statements = statements
        self.defined = {statement.name: statement for statement in statements if statement.name}
        self.is_column = is_column
        names = self._model_names() - {*given, *self.defined}
        mentions = [
            (statement, token)
            for statement in statements
            for token in statement.mentions
            if token.kind == "counted" or (token.kind == "name" and token.text in names)
        ]
        counted = [(token, entry) for statement, token in mentions for entry in _entries(statement, token)]
        if len(counted) > limits.PARAMETERS:
            raise InputError(f"A model may have at most {limits.PARAMETERS:,} parameters. Use fewer terms.")
        beside = [
            name for statement, _ in dict(mentions).items() for name in (*statement.names, statement.name)
        ]
        for (
            name
        ) in beside:  # the short names of a line are too common to be shared with a term that is defined
            if name in self.defined and any(map(is_column, self.defined[name].names)):
                beside += [
                    other for other in self.defined[name].names if len(other) < 3 and other not in beside
                ]
        for statement in dict(mentions):
            for _, term in terms(statement.right):
                if term.value in ("spline", "poly", "auto") and term.value not in (*given, *self.defined):
                    raise statement.fail(f"{term.value} needs its size in a sum, as in spline6 or poly2.")
        entries = [entry for _, entry in counted]
        # In voigt[2] + a*ndtr(center1 - x), center1 is that of the first peak.
        numbers = {name for part in numbered(entries, set()) for name in parse(part.formula).names}
        numbers -= {*self.defined, *[name for entry in entries for name in own_names(entry)]}
        meant = {name for name in numbers if not is_column(name)}
        self.parts = numbered(entries, {name for name in beside if name} - names - meant)
        self.of_token: dict[Token, list[Entry]] = {}
        for (token, _), part in zip(counted, self.parts):
            self.of_token.setdefault(token, []).append(part)
        self.own = {name for part in self.parts for name in own_names(part)}
        self.entry = together(self.parts)

    def _model_names(self) -> set[str]:
        """A model's name means the model only if it would be pointless as a parameter, wherever it stands."""
        uses = Counter(
            token.text
            for statement in self.statements
            for token in statement.mentions
            if token.kind == "name" and is_model_name(token.text) and not self.is_column(token.text)
        )
        models, parameters = set[str](), set[str]()
        for statement in self.statements if uses else ():
            named = set(statement.names) & uses.keys()
            pointless = set(self._pointless(statement, named))
            if pointless <= set(_EVERYDAY) and not any(
                token.kind == "counted" for token in statement.mentions
            ):
                pointless.clear()
            models, parameters = models | pointless, parameters | (named - pointless)
        return (models - parameters) | {
            name for name in uses if re.fullmatch("(?i)spline[0-9]+|[45]pl", name)
        }

    def _pointless(self, statement: Formula, named: set[str]) -> Iterator[str]:
        """Those of the names that would only help to make up a constant."""
        nodes = walk(statement.right)
        sums = [statement.right, *[node.args[0] for node in nodes if node.op == "convolve"]]
        is_definition = statement.name not in (None, "y") and not self.is_column(statement.name or "")
        inner = {arg for node in nodes if node.op == "add" for arg in node.args}
        in_constants, in_curves = set(), set()
        for term in [term for whole in sums for _, term in terms(whole)]:
            found = {node.value for node in walk(term, ends=sums[1:]) if node.op == "name"} - {
                whole.value for whole in sums[1:] if whole is not term
            }
            varies = any(self.is_column(name) or name in self.defined for name in found)
            if term.op != "name" and (varies or is_definition):
                in_curves |= found
            else:
                in_constants |= found
        for node in filter(lambda node: node not in inner, nodes):  # as in (gaussian + line)*exp(-x/tau)
            added = [term.value for _, term in terms(node) if term.op == "name"] if node.op == "add" else []
            if sum(name in named or name.endswith("]") for name in added) > 1:
                yield from named.intersection(added)
        yield from (in_constants - in_curves) & named

    def right_side(self, statement: Formula) -> str:
        """With each model's formula in its place."""
        changes = {}
        for token in statement.mentions:
            if parts := self.of_token.get(token):
                before = statement.text[statement.right_begin : token.begin].rstrip()[-1:]
                after = statement.text[token.end : statement.end].lstrip()[:1]
                formula = " + ".join(part.formula for part in parts)
                changes[token] = formula if before in "+(," and after in "+-)," else f"({formula})"
        return replace_tokens(statement.text, statement.right_begin, statement.end, changes)

    def offset(self, output: Formula) -> str:
        """The name of the level that the output's sum needs, if it has none."""
        added = {term.value for _, term in terms(output.right)}
        parts = [
            part for token in output.mentions if token.text in added for part in self.of_token.get(token, ())
        ]
        offsets = [part.offset for part in parts if part.offset]
        return offsets[0] if offsets and not self._has_level(output, {output}) else ""

    def _has_level(self, statement: Formula, seen: set[Formula]) -> bool:
        models = {token.text: self.of_token[token] for token in statement.mentions if token in self.of_token}
        for _, term in terms(statement.right):
            inner = self.defined.get(term.value)
            if term.value in models:
                is_level = any(has_level(part.formula) for part in models[term.value])
            elif inner and inner not in seen and len(seen) < limits.NESTING:
                is_level = self._has_level(inner, seen | {inner})
            else:
                is_level = not any(
                    self.is_column(n) or n in models or n in self.defined for n in names_in(term)
                )
            if is_level:
                return True
        return False

    def tie(self, statement: Formula) -> str | None:
        """If the statement ties a derived quantity, such as an area, the same as a tie of one of its factors."""
        if statement.name not in self.entry.derived:
            return None
        formula = parse(self.entry.derived[statement.name])
        if not set(formula.names).isdisjoint(statement.names):  # it is only the user's own formula for it
            return None
        for name in formula.names:
            if name not in self.defined and (power := _power_of(name, formula.right)):
                graph, right = formula.right.graph, self.right_side(statement)
                rest = node_text(substitute(formula.right, {graph.name(name): graph.one}))
                return f"{name} = ({right})/({rest})" if power == 1 else f"{name} = ({rest})/({right})"
        raise statement.fail(
            f"{statement.name} is not a multiple of one free parameter, so tie those instead."
        )

    def _free_name(self, name: str) -> str:
        """The parameter that a name is simply tied to, which takes over its range."""
        for _ in self.defined:
            if name in self.defined and self.defined[name].right.op == "name":
                name = self.defined[name].right.value
        return name

    def after_ties(self, tied: set[str]) -> Entry:
        """What the search may assume of parameters that are no longer free, it must not."""
        entry = self.entry
        return replace(
            entry,
            upright=entry.upright
            if entry.upright and tied.isdisjoint(parse(" + ".join(entry.upright)).names)
            else None,
            ranges={
                self._free_name(name): span
                for name, span in entry.ranges.items()
                if self._free_name(name) not in tied
            },
            two_sided=tuple(name for name in entry.two_sided if name not in tied),
            peaks=tuple(peak for peak in entry.peaks if peak[0] not in tied),
            rises=tuple(rise for rise in entry.rises if tied.isdisjoint(rise)),
        )


def _entries(statement: Formula, token: Token) -> list[Entry]:
    name, _, count = (word.strip(" ]") for word in token.text.partition("["))
    if count.lower() == "auto":
        raise InputError(f"Only gradfit.fit of one table chooses a count, so give a number, as in {name}[3].")
    if count and not (count.isdecimal() and len(count) < 5 and int(count) <= limits.PARAMETERS):
        raise statement.fail(
            f"The count of components must be a whole number or auto, as in {name}[3].", token
        )
    entry = look_up(name)
    assert entry
    return [entry] * int(count or 1) or [
        Entry(NO_COMPONENT, "", entry.offset, parts={f"{name}0": NO_COMPONENT})
    ]


def _power_of(name: str, root: Node) -> int:
    """1 or -1 if the formula is in proportion to that power of the name, and otherwise 0."""
    values = {other: 0.3 + 0.1 * k for k, other in enumerate(names_in(root))}
    ratio = evaluate(root, values | {name: 2 * values[name]}) / evaluate(root, values)
    return 1 if math.isclose(ratio, 2, rel_tol=1e-9) else -1 if math.isclose(ratio, 0.5, rel_tol=1e-9) else 0

"""A model such as `gaussian[auto] + line`, bound with any counts in place of the open ones."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from gradfit.data.binding import Names
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.fitting.request import Request
from gradfit.formula.components import NO_COMPONENT
from gradfit.formula.graph import names_in, substitute
from gradfit.formula.naming import parameters_in
from gradfit.formula.printing import replace_tokens
from gradfit.formula.tokens import Token, tokenize
from gradfit.models.constraints import Constraints
from gradfit.models.model import Model
from gradfit.search.sums import Kind, kinds_in
from gradfit.solvers.problem import Problem
from gradfit.tables.table import Table

Counts = tuple[int, ...]
_OPEN = re.compile(r"(?i)\[ *auto *\]")


def open_counts(given: Any) -> list[Token]:
    tokens = tokenize(given) if isinstance(given, str) and _OPEN.search(given) else []
    return [token for token in tokens if token.kind == "counted" and _OPEN.search(token.text)]


class OpenModel:
    """`names` are those of the models whose counts are open."""

    def __init__(self, request: Request, text: str, table: Table, x: Names, y: Names) -> None:
        self.request, self.text, self.table, self.x, self.y = request, text, table, x, y
        self.tokens = open_counts(text)
        self.names = [token.text.partition("[")[0].lower() for token in self.tokens]
        if len(set(self.names)) < len(self.names):
            raise InputError("Two counts of one model cannot both be auto, so give one of them a number.")
        constraints = request.constraints
        if constraints.start or request.priors or (constraints.patterns and constraints.patterns[0]):
            raise InputError("A count of auto finds its own start and takes no priors, so leave those out.")
        self._check_keys()

    def _check_keys(self) -> None:
        """A pattern may match nothing in a count of 0, so a misspelt one shows only here."""
        constraints, plain = self.request.constraints, self.request.but(constraints=Constraints())
        if not (constraints.patterns or constraints.names):
            return
        two, three = (
            plain.bind(self._text((count,) * len(self.names)), self.table, self.x, self.y)[1].parameters
            for count in (2, 3)
        )
        stems = {name.rstrip("0123456789") for name in {*three} - {*two}}
        for name in [
            *constraints.names,
            *(key for part in (constraints.patterns or ())[:-1] for key in part),
        ]:
            if (stem := name.rstrip("0123456789")) in stems:
                raise InputError(f"With a count of auto, write '{stem}*' for {name}, or give a number.")
        constraints.matched(three)

    def _text(self, counts: Counts) -> str:
        changes = {token: f"{name}[{count}]" for token, name, count in zip(self.tokens, self.names, counts)}
        return replace_tokens(self.text, 0, len(self.text), changes)

    def label(self, counts: Counts) -> str:
        return " + ".join(f"{name}[{count}]" for name, count in zip(self.names, counts))

    def bound(self, counts: Counts, is_pattern: bool = False) -> tuple[Request, Model, Selection]:
        request = self.request.but(constraints=self.request.constraints.leniently())
        text = self._text(counts)
        _, model, selection = (request.place if is_pattern else request.bind)(
            text, self.table, self.x, self.y
        )
        if model.output_count > 1:
            raise InputError("A count of auto needs a model of one output, so give a number.")
        return request, model, selection

    @cached_property
    def _pattern(self) -> list[str]:
        """The formulas of the components, where each open count is zero."""
        try:
            return list(self.bound((0,) * len(self.names), is_pattern=True)[1].entry.parts.values())
        except InputError as error:
            raise InputError(
                "With a count of auto, no statement can use a component's parameters, so give a number."
            ) from error

    def _parts(self, model: Model, counts: Counts) -> list[list[Names]]:
        """The names in each of the model's components: those of each open count, then all the others."""
        parts = list(map(parameters_in, model.entry.parts.values()))
        groups, others, sizes = list[list[Names]](), list[Names](), iter(counts)
        for formula in self._pattern:
            if formula == NO_COMPONENT:
                groups.append(parts[: (size := next(sizes))])
                del parts[: max(size, 1)]
            else:
                others.append(parts.pop(0))
        return [*groups, others]

    def kinds(self, problem: Problem, counts: Counts) -> list[Kind]:
        """Of the problem with those counts, the open ones first."""
        expression, free, kinds = problem.parameters.expression, problem.parameters.free, []
        for name, parts in zip(self.names, self._parts(problem.model, counts)):
            members = [tuple(own for own in names if own in free) for names in parts]
            without = substitute(expression, {expression.graph.name(parts[0][0]): expression.graph.zero})
            has_heights = all(own[:1] == names[:1] for own, names in zip(members, parts))
            if (
                not has_heights
                or {*map(len, members)} != {max(2, len(members[0]))}
                or {*members[0]} & {*names_in(without)}
            ):
                raise InputError(
                    f"{name}[auto] needs like components with free heights and shapes, so give a number."
                )
            kinds.append(Kind(members))
        owned = {name for kind in kinds for names in kind.members for name in names}
        for members, amplitudes in kinds_in(problem):
            if others := [names for names in members if owned.isdisjoint(names)]:
                kinds.append(Kind(others, amplitudes))
        return kinds

    def carried(
        self, values: Mapping[str, float], old: tuple[Model, Counts], new: tuple[Model, Counts]
    ) -> dict[str, float]:
        """The values under the names that other counts give them."""
        parts = [part for groups in zip(self._parts(*old), self._parts(*new)) for part in zip(*groups)]
        names = {before: after for part in parts for before, after in zip(*part)}
        return {names.get(name, name): value for name, value in values.items()}

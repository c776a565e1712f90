"""A model as a sum of like components, any number of which can be switched off."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Graph, graft, names_in, substitute
from gradfit.formula.structure import linear_parameters
from gradfit.models.formula import TapeEvaluator
from gradfit.models.parameters import Names, Parameters
from gradfit.solvers.problem import Problem


class Kind(NamedTuple):
    """Components that can trade places: each one's names, of which the first `amplitudes` switch it off at zero."""

    members: list[Names]
    amplitudes: int = 1


class State(NamedTuple):
    """The values of each component that is on, by kind; and those of the other parameters."""

    components: tuple[tuple[np.ndarray, ...], ...]
    rest: Mapping[str, float]
    loss: float = np.inf

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.components))

    def with_kind(self, kind: int, components: Sequence[np.ndarray]) -> "State":
        return State((*self.components[:kind], tuple(components), *self.components[kind + 1 :]), self.rest)


def kinds_in(problem: Problem) -> list[Kind]:
    """The terms that have linear amplitudes and a shape of their own."""
    parameters, roles, inner = problem.parameters, problem.parameters.roles, Graph()
    if Kind not in (cache := problem.evaluator.cache):
        slopes = differentiate(roles.root, roles.linear)
        shapes = [roles.among(slopes[places[0]].uses) for places in roles.amplitudes]
        uses, cache[Kind] = Counter(name for shape in shapes for name in shape), []
        for places, shape in zip(roles.amplitudes, shapes):
            if own := [name for name in shape if uses[name] == 1]:
                blanks = {roles.graph.name(name): inner.name(f" {k}") for k, name in enumerate(own)}
                form = tuple(graft([slopes[k] for k in places], inner, blanks))
                cache[Kind].append(((*[parameters.free[k] for k in places], *own), form))
    found: dict[object, Kind] = {}
    for names, form in cache[Kind]:
        limits = problem.limits[:, [parameters.places[name] for name in names]]
        found.setdefault((form, limits.tobytes()), Kind([], len(form))).members.append(names)
    return list(found.values())


class Sum:
    """`problem` with only the first so many components of each kind."""

    def __init__(self, problem: Problem, kinds: Sequence[Kind]) -> None:
        self.whole, self.kinds = problem, kinds
        self.owned = {name for kind in kinds for names in kind.members for name in names}

    def problem(self, counts: tuple[int, ...]) -> Problem:
        whole, own = self.whole, self.whole.parameters
        off = tuple(
            n
            for kind, count in zip(self.kinds, counts)
            for names in kind.members[count:]
            for n in names[: kind.amplitudes]
        )
        if off and (Sum, off) not in whole.evaluator.cache:
            graph = own.expression.graph
            zeros = dict.fromkeys(map(graph.name, off), graph.zero)
            expression = substitute(own.expression, zeros)
            hints = expression if own.hints is own.expression else substitute(own.hints, zeros)
            used = set(names_in(expression))
            names = tuple(name for name in own.names if name in used or name in own.fixed)
            linear = linear_parameters(expression, [name for name in names if name not in own.fixed])
            parameters = Parameters(names, own.fixed, linear, expression, own.columns, hints)
            whole.evaluator.cache[Sum, off] = TapeEvaluator(whole.model, parameters)
        evaluator = whole.evaluator.cache[Sum, off] if off else whole.evaluator
        places = [own.places[name] for name in evaluator.parameters.free]
        return whole.but(
            evaluator=evaluator, parameters=evaluator.parameters, bounds=whole.limits[:, places], start={}
        )

    def values(self, state: State) -> dict[str, float]:
        values = dict(state.rest)
        for kind, components in zip(self.kinds, state.components):
            for names, numbers in zip(kind.members, components):
                values |= zip(names, numbers.tolist())
        return values

    def point(self, problem: Problem, state: State) -> np.ndarray:
        values = self.values(state)
        return problem.point([values.get(name, 0.0) for name in problem.parameters.free])

    def state(self, problem: Problem, counts: tuple[int, ...], point: np.ndarray, loss: float) -> State:
        values = dict(zip(problem.parameters.free, point.tolist()))
        components = tuple(
            tuple(np.array([values[name] for name in names]) for names in kind.members[:count])
            for kind, count in zip(self.kinds, counts)
        )
        return State(
            components, {name: value for name, value in values.items() if name not in self.owned}, loss
        )

    def in_order(self, state: State) -> State:
        """By position if they have one, else by the size of their first scale."""
        roles = self.whole.parameters.roles
        for number, (kind, components) in enumerate(zip(self.kinds, state.components)):
            names = kind.members[0]
            shape = [k for k in range(kind.amplitudes, len(names)) if names[k] not in roles.phases] or [0]
            k = min(shape, key=lambda k: (not self.is_place(names[k]), names[k] not in roles.scales))
            keys = [own[k] if self.is_place(names[k]) else abs(own[k]) for own in components]
            state = state.with_kind(number, [components[k] for k in np.argsort(keys)])._replace(
                loss=state.loss
            )
        return state

    def is_place(self, name: str) -> bool:
        """Whether it is taken from a column, as a peak's centre is."""
        roles = self.whole.parameters.roles
        users = roles.users.get(roles.graph.name(name), ())
        return name not in roles.phases and any(
            user.op in ("add", "sub") and user.args[1 - at].uses & roles.by_row for user, at in users
        )

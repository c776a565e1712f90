"""`gaussian[auto]`: as many components as the data support."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.inputs import source_of
from gradfit.errors import InputError
from gradfit.fitting.request import Request
from gradfit.fitting.running import check_enough_rows, check_size_of_y, run
from gradfit.formula.components import NO_COMPONENT
from gradfit.formula.graph import names_in, substitute
from gradfit.formula.parser import parse
from gradfit.formula.printing import replace_tokens
from gradfit.formula.tokens import Token, tokenize
from gradfit.inference.solution import Candidate, Origin, Ranking, Solution
from gradfit.models.model import Model
from gradfit.search.approach import approach, feasible
from gradfit.search.assembly import Assembly
from gradfit.search.sums import Kind, State, kinds_in
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure
from gradfit.tables.table import Table

MOST_COMPONENTS = 40
_ROOM = (6, 16, MOST_COMPONENTS)  # for components in the model that is searched, which is dear to lay out
_BEYOND = 2  # counts that are tried after the best
_BLOCK, _CLEAR_CORRELATION = 32, 0.3
_ROWS_FOR_EACH = 2  # parameter, at the least


def open_counts(given: Any) -> list[Token]:
    if not (isinstance(given, str) and re.search(r"(?i)\[ *auto *\]", given)):
        return []
    return [
        token
        for token in tokenize(given)
        if token.kind == "counted" and re.search(r"(?i)\[ *auto", token.text)
    ]


class Step(NamedTuple):
    """The best fit with some counts: its values in the model that was searched, and its real loss."""

    counts: tuple[int, ...]
    values: dict[str, float]
    size: int
    merit: float
    rss: float
    penalty: float


class Counter:
    """Components are added until those beyond the best count have not paid for themselves."""

    def __init__(self, request: Request, text: str, table: Table, x: Names, y: Names) -> None:
        self.request, self.text, self.place, self.tokens = request, text, (table, x, y), open_counts(text)
        self.names = [token.text.partition("[")[0].lower() for token in self.tokens]
        if len(set(self.names)) < len(self.names):
            raise InputError("Two counts of one model cannot both be auto, so give one of them a number.")

    def bound(self, counts: tuple[int, ...]) -> tuple[Request, Model, Any]:
        changes = {token: f"{name}[{count}]" for token, name, count in zip(self.tokens, self.names, counts)}
        request = self.request.but(constraints=self.request.constraints.leniently())
        return request, *request.bind(replace_tokens(self.text, 0, len(self.text), changes), *self.place)[1:]

    def solve(self) -> Solution:
        steps: list[Step] = []
        state = None
        for room in _ROOM:
            request, roomy, selection = self.bound((room,) * len(self.tokens))
            if roomy.output_count > 1 or request.constraints.start or request.priors:
                raise InputError(
                    "A count of auto needs one output, and takes no start or priors, so give a number."
                )
            source = source_of(self.place[0], selection)
            check_enough_rows(source, 1)
            check_size_of_y(source)
            problem = request.plain().problem(roomy, source, as_written=True).with_exact_x()
            assembly = Assembly(problem, self._kinds(problem, room))
            state, is_done = self._grow(problem, assembly, state or self._first(assembly), steps)
            if is_done:
                break
        inflation = _inflation(assembly, state)
        scores = {step.counts: _score(step, source.count, inflation) for step in steps}
        steps = sorted({step.counts: step for step in steps}.values(), key=lambda step: scores[step.counts])
        request, model, selection = self.bound(steps[0].counts)
        start = self._carried(steps[0], roomy, model, room)
        request = request.but(constraints=request.constraints.with_start(start))
        source = source_of(self.place[0], selection)
        solution = run(request, model, source, Origin.of(self.place[0], selection), patience=0)
        candidates = [
            Candidate(self._label(step.counts), scores[step.counts], step.size, step.rss) for step in steps
        ]
        return solution.ranked(Ranking(tuple(candidates), "count"))

    def _label(self, counts: tuple[int, ...]) -> str:
        return " + ".join(f"{name}[{count}]" for name, count in zip(self.names, counts))

    def _parts(self, model: Model, counts: tuple[int, ...]) -> list[list[Names]]:
        """The names in each of the model's components: those of each open count, then all others."""
        pattern = list(self.bound((0,) * len(counts))[1].entry.parts.values())
        parts, sizes = iter(model.entry.parts.values()), iter(counts)
        groups, others = list[list[Names]](), list[Names]()
        for formula in pattern:
            size = next(sizes) if formula == NO_COMPONENT else 1
            own = [tuple(n for n in parse(next(parts)).names if n != "x") for _ in range(max(size, 1))][:size]
            groups, others = ([*groups, own], others) if formula == NO_COMPONENT else (groups, others + own)
        return [*groups, others]

    def _kinds(self, problem: Problem, room: int) -> list[Kind]:
        """The open ones first."""
        free, kinds = problem.parameters.free, []
        for name, parts in zip(self.names, self._parts(problem.model, (room,) * len(self.names))):
            members = [tuple(n for n in names if n in free) for names in parts]
            is_alike = len(set(map(len, members))) == 1 and all(
                own[:1] == names[:1] for own, names in zip(members, parts)
            )
            if not (is_alike and len(members[0]) > 1 and _switches_off(problem, members[0])):
                raise InputError(
                    f"{name}[auto] needs like components with free heights and shapes, so give a number."
                )
            kinds.append(Kind(members))
        owned = {name for kind in kinds for names in kind.members for name in names}
        others = [
            Kind([names for names in kind.members if owned.isdisjoint(names)], kind.amplitudes)
            for kind in kinds_in(problem)
        ]
        return kinds + [kind for kind in others if kind.members]

    def _first(self, assembly: Assembly) -> State:
        """With all components but the open ones."""
        state = assembly.bare()
        for kind in range(len(self.names), len(assembly.kinds)):
            for _ in assembly.kinds[kind].members:
                state = assembly.grown(state, [kind]) or state
        return state

    def _grow(
        self, problem: Problem, assembly: Assembly, state: State, steps: list[Step]
    ) -> tuple[State, bool]:
        """Adds to `steps`, and says whether the search has ended before the room did."""
        rows, kinds = problem.source.count, range(len(self.names))
        steps[:] = steps or [self._step(problem, assembly, state)]
        while all(state.counts[k] < len(assembly.kinds[k].members) for k in kinds):
            best, part = min(steps, key=lambda step: _score(step, rows)), assembly.problem(state.counts)
            estimate, beyond = assembly.assess(state), sum(steps[-1].counts) - sum(best.counts)
            is_full = (
                _ROWS_FOR_EACH * (steps[-1].size + max(len(kind.members[0]) for kind in assembly.kinds))
                > rows
            )
            if is_full or estimate.is_exact or (beyond >= _BEYOND and not has_structure(part, estimate)):
                break
            if (grown := assembly.grown(state, kinds)) is None:
                break
            state = grown
            steps.append(self._step(problem, assembly, state))
        else:
            return state, False
        self._prune(problem, assembly, steps)
        return state, True

    def _prune(self, problem: Problem, assembly: Assembly, steps: list[Step]) -> None:
        """A component that came early may have become needless, so the way back is tried too."""
        state, rows = self.last, problem.source.count
        while sum(state.counts[: len(self.names)]):
            best = min(steps, key=lambda step: _score(step, rows))
            if sum(state.counts[: len(self.names)]) < sum(best.counts):
                return
            weakest = [pair for pair in assembly.weakest_first(state) if pair[0] < len(self.names)][:2]
            state = min(
                (assembly.settled(assembly.without(state, *pair)) for pair in weakest), key=lambda s: s.loss
            )
            step = self._step(problem, assembly, state)
            if all(step.merit < old.merit for old in steps if old.counts == step.counts):
                steps[:] = [*[old for old in steps if old.counts != step.counts], step]

    def _step(self, problem: Problem, assembly: Assembly, state: State) -> Step:
        self.last, state = state, assembly.in_order(state)
        part = assembly.problem(state.counts).but(
            source=problem.source, noise=problem.noise, least_scale=problem.least_scale
        )
        point = assembly.point(part, state)
        is_real = problem.noise.is_quadratic and assembly.rows.count == problem.source.count
        estimate = part.assess(point) if is_real or not len(point) else approach(part, feasible(part, point))
        counts, sizes = state.counts[: len(self.names)], [len(kind.members[0]) for kind in assembly.kinds]
        # BIC, and as much again as one more parameter for the freedom to look anywhere.
        penalty = sum(
            count * ((size + 1) * math.log(problem.source.count) + 2) for count, size in zip(counts, sizes)
        )
        values = dict(zip(part.parameters.free, estimate.point.tolist()))
        return Step(
            counts,
            values,
            estimate.size,
            max(estimate.merit, 1e4 * estimate.rounding, 1e-300),
            estimate.rss,
            penalty,
        )

    def _carried(self, step: Step, roomy: Model, model: Model, room: int) -> dict[str, float]:
        """The values under the names that the model with those counts has for them."""
        old, new = self._parts(roomy, (room,) * len(self.names)), self._parts(model, step.counts)
        names = {a: b for one, other in zip(old, new) for part in zip(one, other) for a, b in zip(*part)}
        return {names.get(name, name): value for name, value in step.values.items()}


def _switches_off(problem: Problem, names: Names) -> bool:
    graph = (expression := problem.parameters.expression).graph
    return set(names).isdisjoint(names_in(substitute(expression, {graph.name(names[0]): graph.zero})))


def _score(step: Step, rows: int, inflation: float = 1.0) -> float:
    """Of few rows, each parameter takes a large share, for which AICc's term allows."""
    return (
        rows / inflation * math.log(step.merit) + step.penalty + 2 * step.size**2 / max(rows - step.size, 1)
    )


@np.errstate(all="ignore")
def _inflation(assembly: Assembly, state: State) -> float:
    """How many rows count as one, if the noise is smooth. The usual stretch of the largest fit tells."""
    problem, rows = assembly.problem(state.counts), assembly.rows
    residuals = (rows.y - problem.evaluator.on_rows(rows, assembly.point(problem, state))[0]) * rows.weights
    if rows.count < 3 * _BLOCK or assembly.assess(state).is_exact:
        return 1.0
    blocks = residuals[: rows.count // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    rho = float(np.median(np.vecdot(blocks[:, 1:], blocks[:, :-1]) / np.vecdot(blocks, blocks)))
    return (1 + rho) / (1 - rho) if _CLEAR_CORRELATION < rho < 1 else 1.0

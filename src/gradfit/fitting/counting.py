"""As many components as the data support: they are added until two more have not paid for themselves."""

import math
from typing import NamedTuple

import numpy as np

from gradfit.data.inputs import source_of
from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.fitting.open_model import Counts, OpenModel
from gradfit.fitting.running import check_enough_rows, check_size_of_y, run
from gradfit.inference.solution import Candidate, Origin, Ranking, Solution
from gradfit.search.approach import approach, feasible
from gradfit.search.assembly import Assembly
from gradfit.search.forms import standardise
from gradfit.search.sums import State
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure

_ROOMS = (6, 16, 40)  # components in the model that is searched, which takes time to lay out
_BEYOND = 2  # counts that are tried after the best
_FAINT = 2.0  # errors, within which an amplitude is not supported
_ONE_VAGUE_IN = 5  # components, since among many one may only mend the background
_VAGUE_TURNS, _CLEAR_FALL = 3, 0.95  # so many such counts in a row end the search, unless the loss falls
_ROWS_FOR_EACH = 2  # parameter, at the least
_STRETCH, _CLEAR_CORRELATION = 32, 2.5  # in errors
_WEIGHED_ROWS = 1_000_000


class Step(NamedTuple):
    """The best fit with some counts, by the real loss. `roomy` are the counts of the model that it is a part of."""

    state: State
    problem: Problem
    estimate: Estimate
    roomy: Counts
    penalty: float
    is_supported: bool  # the data determine the open amplitudes, and something of the shapes

    def score(self, inflation: float = 1.0) -> float:
        """Of few rows each parameter takes a large share, for which AICc's term allows."""
        estimate, rows = self.estimate, self.problem.source.count
        merit = max(estimate.merit, 1e4 * estimate.rounding, 1e-300)
        return (
            rows / inflation * math.log(merit)
            + self.penalty
            + 2 * estimate.size**2 / max(rows - estimate.size, 1)
        )


def choose_counts(model: OpenModel) -> Solution:
    """Uneven noise would draw components to where it is largest, so then they are counted again, with it known."""
    solution = Counter(model).solve()
    allowance = solution.allowance
    if not (allowance and allowance.level and allowance.is_clearly_uneven):
        return solution
    rows = solution.rows("a count", _WEIGHED_ROWS)
    noise = allowance.level.at(rows.x, solution.evaluator.on_rows(rows, solution.estimate.point)[0])
    return Counter(model, rows.with_targets(rows.y, 1 / noise)).solve()


class Counter:
    """`steps` holds the best fit for each counts. With `rows`, those stand in for the table's in the search."""

    assembly: Assembly
    problem: Problem
    roomy: Counts

    def __init__(self, model: OpenModel, rows: Rows | None = None) -> None:
        self.model, self.rows, self.open = model, rows, len(model.names)
        self.steps: dict[Counts, Step] = {}

    def solve(self) -> Solution:
        self._make_room(_ROOMS[0])
        state = self._grow(self._first())
        for room in _ROOMS[1:]:
            if max(state.counts[: self.open]) == self.roomy[0]:
                self._make_room(room)
                state = self._grow(state)
        inflation = max(self._inflation(state), self._inflation(self.steps[self._best()].state))
        # Needless components absorb smooth noise, so it is measured again without them.
        while 1 < inflation < (again := self._inflation(self.steps[self._best(inflation)].state)):
            inflation = again
        self._prune(state, inflation)
        scores = {counts: step.score(inflation) for counts, step in self.steps.items()}
        ranked = sorted([own for own in scores if self.steps[own].is_supported], key=scores.__getitem__)
        lowest = min(scores, key=scores.__getitem__)
        vaguer = "" if lowest == ranked[0] else self.model.label(lowest)
        candidates = [
            Candidate(self.model.label(counts), scores[counts], own.size, own.rss)
            for counts in ranked
            for own in [self.steps[counts].estimate]
        ]
        return self._fitted(ranked[0]).ranked(Ranking(tuple(candidates), "count", vaguer))

    def _make_room(self, room: int) -> None:
        self.roomy = (room,) * self.open
        request, model, selection = self.model.bound(self.roomy)
        source = self.rows or source_of(self.model.table, selection)
        check_enough_rows(source, 1)
        check_size_of_y(source)
        self.problem = request.plain().problem(model, source, as_written=True).with_exact_x()
        self.assembly = Assembly(self.problem, self.model.kinds(self.problem, self.roomy))

    def _first(self) -> State:
        """With all components but the open ones."""
        state = self.assembly.bare()
        for kind in range(self.open, len(self.assembly.kinds)):
            for _ in self.assembly.kinds[kind].members:
                state = self.assembly.grown(state, [kind]) or state
        self._note(state)
        return state

    def _best(self, inflation: float = 1.0) -> Counts:
        supported = [counts for counts, step in self.steps.items() if step.is_supported]
        return min(supported, key=lambda counts: self.steps[counts].score(inflation))

    def _grow(self, state: State) -> State:
        assembly, largest = self.assembly, max(len(kind.members[0]) for kind in self.assembly.kinds)
        while max(counts := state.counts[: self.open]) < self.roomy[0]:
            estimate = assembly.assess(state)
            if estimate.is_exact or _ROWS_FOR_EACH * (estimate.size + largest) > assembly.rows.count:
                break
            first, *latest = [*self.steps.values()][-_VAGUE_TURNS - 1 :]
            is_vague = len(latest) == _VAGUE_TURNS and not any(step.is_supported for step in latest)
            if is_vague and latest[-1].estimate.merit > _CLEAR_FALL * first.estimate.merit:
                break
            is_beyond = sum(counts) >= sum(self._best()) + _BEYOND
            if is_beyond and not has_structure(assembly.problem(state.counts), estimate):
                break
            if (grown := assembly.grown(state, range(self.open))) is None:
                break
            self._note(state := grown)
        return state

    def _prune(self, state: State, inflation: float) -> None:
        """A component that came early may have become needless, so the way back is tried too."""
        assembly = self.assembly
        while sum(state.counts[: self.open]) >= max(1, sum(self._best(inflation))):
            if sum(state.counts[: self.open]) > sum(best := self._best(inflation)) + 2 * _BEYOND:
                state = self.steps[
                    min(self.steps, key=lambda own: abs(sum(own) - sum(best) - 2 * _BEYOND))
                ].state
            weakest = [pair for pair in assembly.weakest_first(state) if pair[0] < self.open][:2]
            fewer = min((assembly.without(state, *pair) for pair in weakest), key=lambda other: other.loss)
            self._note(state := assembly.settled(fewer))

    @np.errstate(all="ignore")
    def _note(self, state: State) -> None:
        assembly, whole, counts = self.assembly, self.problem, state.counts[: self.open]
        problem = assembly.problem(state.counts).but(
            source=whole.source, noise=whole.noise, least_scale=whole.least_scale
        )
        point = assembly.point(problem, assembly.in_order(state))
        is_real = whole.noise.is_quadratic and assembly.rows.count == whole.source.count
        estimate = (
            problem.assess(point)
            if is_real or not len(point)
            else approach(problem, feasible(problem, point))
        )
        # That of BIC, and one parameter's more for the freedom to look anywhere.
        prices = [(len(kind.members[0]) + 1) * math.log(whole.source.count) + 2 for kind in assembly.kinds]
        sharpness = dict(
            zip(problem.parameters.free, np.abs(estimate.point[: estimate.size]) / (estimate.errors + 1e-300))
        )
        supports = [
            sharpness[amplitude] > _FAINT
            and any(sharpness[name] > 1 or assembly.is_place(name) for name in shape)
            for kind, count in zip(assembly.kinds, counts)
            for amplitude, *shape in kind.members[:count]
        ]
        is_supported = supports.count(False) <= len(supports) // _ONE_VAGUE_IN
        step = Step(
            state, problem, estimate, self.roomy, float(np.dot(counts, prices[: self.open])), is_supported
        )
        old = self.steps.get(counts)
        if not old or (step.is_supported, -step.score()) > (old.is_supported, -old.score()):
            self.steps[counts] = step

    @np.errstate(all="ignore")
    def _inflation(self, state: State) -> float:
        """How many rows count as one where the noise is smooth, by the usual stretch of those residuals."""
        rows, residuals = self.assembly.rows, self.assembly.slopes_and_residuals(state)[1]
        if rows.count < 3 * _STRETCH or self.assembly.assess(state).is_exact:
            return 1.0
        stretches = residuals[: rows.count // _STRETCH * _STRETCH].reshape(-1, _STRETCH)
        rho = float(
            np.median(np.vecdot(stretches[:, 1:], stretches[:, :-1]) / np.vecdot(stretches, stretches))
        )
        return (1 + rho) / (1 - rho) if _CLEAR_CORRELATION / math.sqrt(rows.count) < rho < 1 else 1.0

    def _fitted(self, counts: Counts) -> Solution:
        step, table = self.steps[counts], self.model.table
        request, model, selection = self.model.bound(counts)
        values = dict(
            zip(step.problem.parameters.free, standardise(step.problem, step.estimate).point.tolist())
        )
        start = self.model.carried(values, (step.problem.model, step.roomy), (model, counts))
        request = request.but(constraints=request.constraints.with_start(start))
        source = source_of(table, selection)
        return run(request, model, source, Origin.of(table, selection), patience=0)

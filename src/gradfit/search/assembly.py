"""Many components, one at a time: add one where the residuals want it or split one, then move the weakest."""

from collections.abc import Iterator, Sequence

import numpy as np

from gradfit import progress
from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.search.rounds import Search
from gradfit.search.sums import Kind, State, Sum, kinds_in
from gradfit.solvers.problem import Problem

ROWS = 4_096
LEAST_COMPONENTS, _MOST_KINDS = 4, 4
_SMALL = 16  # parameters, up to which a new component is sought together with the others
_FEW = 3  # components, up to which all are also sought afresh
_REAL_DIP = 0.05  # of y's variation, which a peak must explain that cancels another
_OVERLAP = 0.15  # a cosine between two components
_MARGIN = 0.1  # of the range of x, by which a peak may lie outside it
_TRIES = 4  # of the weakest components, which are moved in vain before the rest are left


def can_be_assembled(problem: Problem) -> bool:
    """Starts, or bounds of their own, would make every component a kind of its own."""
    parameters = problem.parameters
    if (
        parameters.linear < LEAST_COMPONENTS
        or problem.start
        or parameters.roles.breaks
        or not problem.evaluator.is_compiled
    ):
        return False
    kinds = kinds_in(problem)
    return len(kinds) <= _MOST_KINDS and sum(len(kind.members) for kind in kinds) >= LEAST_COMPONENTS


def assembled(problem: Problem) -> np.ndarray | None:
    assembly = Assembly(problem, kinds_in(problem))
    state = assembly.bare()
    while open_kinds := [k for k, kind in enumerate(assembly.kinds) if state.counts[k] < len(kind.members)]:
        if (grown := assembly.grown(state, open_kinds)) is None:
            return None
        state = grown
    return assembly.point(problem, assembly.in_order(assembly.refined(state)))


class Assembly(Sum):
    """It works on squares, on at most `ROWS` rows."""

    def __init__(self, problem: Problem, kinds: Sequence[Kind]) -> None:
        super().__init__(problem.stand_in(ROWS), kinds)
        self.rows: Rows = self.whole.some_rows(ROWS)
        self.rows_in_all, self.random = problem.source.count, np.random.default_rng(0)
        self.are_peaks = [kind.amplitudes == 1 and any(map(self.is_place, kind.members[0])) for kind in kinds]
        self._keep_peaks_near_the_rows()
        self.variation = self._search(self.whole).variation

    def _keep_peaks_near_the_rows(self) -> None:
        """From far away a peak's flank can stand in for any background."""
        parameters, bounds = self.whole.parameters, self.whole.limits
        for node in parameters.roles.nodes:
            column, name = (arg.value for arg in node.args) if node.op == "sub" else ("", "")
            if column in parameters.columns and name in self.owned and self.is_place(name):
                ends, place = self.rows.extent[parameters.columns.index(column)], parameters.places[name]
                if np.isinf(bounds[:, place]).all():
                    bounds[:, place] = ends + _MARGIN * (ends - ends[::-1])
        self.whole = self.whole.but(bounds=bounds)

    def _search(self, problem: Problem) -> Search:
        search = Search(problem, self.rows_in_all)
        search.sampler.random, search.sampler.looks_further = self.random, True
        return search

    def bare(self) -> State:
        counts = (0,) * len(self.kinds)
        problem = self.problem(counts)
        found = self._search(problem).run(1) if problem.parameters.size else []
        point = found[0].point if found else problem.point([1.0] * problem.parameters.size)
        return self.state(problem, counts, point, problem.loss_at(point))

    def settled(self, state: State, is_rough: bool = False) -> State:
        """Peaks keep their signs, or pairs of them would cancel to draw any shape."""
        problem = self.problem(state.counts)
        point, bounds = self.point(problem, state), problem.limits
        for kind, count in [
            pair for pair, is_peak in zip(zip(self.kinds, state.counts), self.are_peaks) if is_peak
        ]:
            for place in [problem.parameters.places[names[0]] for names in kind.members[:count]]:
                side = int(point[place] < 0)
                bounds[side, place] = min(0.0, bounds[1, place]) if side else max(0.0, bounds[0, place])
        tolerance, budget = (3e-3, 10) if is_rough else (1e-5, 60)
        end = problem.but(bounds=bounds).descend(point, projected=1, loss_tolerance=tolerance, budget=budget)
        progress.tick()
        return self.state(problem, state.counts, end.point, end.merit)

    def grown(self, state: State, kinds: Sequence[int]) -> State | None:
        """With one more component, of the kind that does most."""
        slopes, residuals = self.slopes_and_residuals(state)
        tries = [
            self.settled(other, is_rough=True)
            for kind in kinds
            for other in (
                *self._added(state, kind, slopes, residuals),
                *self._split(state, kind, slopes, residuals),
            )
        ]
        best = min(tries, key=lambda other: other.loss, default=None)
        return self.settled(best) if best and best.loss < np.inf else None

    def refined(self, state: State) -> State:
        """Each turn takes a weak component away, and puts one where the rest want it most."""
        failures, count = 0, sum(state.counts)
        for _ in range(2 * count):
            if failures >= min(_TRIES, count) or state.loss < 1e-20 * self.variation:
                break
            kind, index = self.weakest_first(state)[failures]
            other = self.grown(self.without(state, kind, index), [kind])
            has_gained = other is not None and other.loss < state.loss * (1 - 1 / self.rows.count)
            state, failures = (other, 0) if other and has_gained else (state, failures + 1)
        return state

    def without(self, state: State, kind: int, index: int) -> State:
        own = state.components[kind]
        return self.settled(state.with_kind(kind, own[:index] + own[index + 1 :]), is_rough=True)

    def assess(self, state: State) -> Estimate:
        problem = self.problem(state.counts)
        return problem.assess(self.point(problem, state))

    def weakest_first(self, state: State) -> list[tuple[int, int]]:
        """By how far each one's amplitude lies from zero, in its errors. Two that share a peak are both weak."""
        estimate, places = self.assess(state), self.problem(state.counts).parameters.places
        ratios = np.nan_to_num(np.abs(estimate.point[: estimate.size]) / (estimate.errors + 1e-300))
        strengths = {
            (number, index): max(ratios[places[name]] for name in names[: kind.amplitudes])
            for number, (kind, count) in enumerate(zip(self.kinds, state.counts))
            for index, names in enumerate(kind.members[:count])
        }
        return sorted(strengths, key=strengths.__getitem__)

    @np.errstate(all="ignore")
    def slopes_and_residuals(self, state: State) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Weighted, in each row: the slope by each parameter, and the residuals."""
        problem, rows = self.problem(state.counts), self.rows
        table = problem.evaluator.on_rows(rows, self.point(problem, state), problem.parameters.size)
        table[0] = rows.y - table[0]
        residuals, *slopes = np.nan_to_num(table * rows.weights, posinf=0.0, neginf=0.0)
        return dict(zip(problem.parameters.free, slopes)), residuals

    def _added(
        self, state: State, kind: int, slopes: dict[str, np.ndarray], residuals: np.ndarray
    ) -> Iterator[State]:
        names = self.kinds[kind].members[state.counts[kind]]
        wider = state.with_kind(kind, [*state.components[kind], np.zeros(len(names))])
        problem = self.problem(wider.counts)
        if problem.parameters.size > _SMALL and names[0] in self.whole.parameters.roles.linear:
            # It adds to the rest, so it is sought in what they leave, at the cost of one component.
            alone = State(
                tuple(wider.components[kind][-1:] * (k == kind) for k in range(len(self.kinds))), state.rest
            )
            problem, names = self.problem(alone.counts), self.kinds[kind].members[0]
            base = self.point(problem, alone)
            base[: problem.parameters.linear] = 0.0
            problem = problem.but(
                source=self.rows.with_targets(
                    residuals / self.rows.weights + self._offset(problem, base), self.rows.weights
                )
            )
        else:
            alone, base = wider, self.point(problem, wider)
        known = {*state.rest, *self.owned.difference(names)} if sum(state.counts) else set()
        drawn = tuple(
            name
            for name in problem.parameters.nonlinear
            if name not in known or name not in self.values(state)
        )
        for sign in self._signs(state, kind):
            bounds, place = problem.limits, problem.parameters.places[names[0]]
            if sign and bounds[0, place] < 0 < bounds[1, place]:
                bounds[int(sign < 0), place] = 0.0
            search = self._search(problem.but(bounds=bounds))
            found = search.glance(base, drawn, residuals / self.rows.weights)
            if alone is wider and 1 < sum(wider.counts) <= _FEW:
                found = search.run(1)
            states = [self.state(problem, alone.counts, one.point, one.loss) for one in found[:2]]
            states = [own for own in states if sign or not self._cancels(state, own, kind, slopes, problem)]
            for own in states:
                yield (
                    own
                    if alone is wider
                    else state.with_kind(kind, [*state.components[kind], *own.components[kind]])
                )
            if len(states) == len(found[:2]):
                return

    def _offset(self, problem: Problem, base: np.ndarray) -> np.ndarray:
        """What the model draws with all its linear parameters at zero."""
        return np.nan_to_num(problem.evaluator.on_rows(self.rows, base)[0], posinf=0.0, neginf=0.0)

    def _signs(self, state: State, kind: int) -> list[float]:
        """Any at first; but if a peak then cancels others, that of the greatest."""
        heights = [own[0] for own in state.components[kind]]
        return [0.0, np.sign(max(heights, key=abs))] if heights and self.are_peaks[kind] else [0.0]

    @np.errstate(all="ignore")
    def _cancels(
        self, old: State, new: State, kind: int, slopes: dict[str, np.ndarray], problem: Problem
    ) -> bool:
        if (
            not (self.are_peaks[kind] and old.counts[kind])
            or old.loss - new.loss > _REAL_DIP * self.variation
        ):
            return False
        heights = [own[0] for own in new.components[kind]]
        members, places = self.kinds[kind].members, problem.parameters.places
        table = problem.evaluator.on_rows(self.rows, self.point(problem, new), problem.parameters.size)[1:]
        curves = [
            table[places[names[0]]] * self.rows.weights * height for names, height in zip(members, heights)
        ]
        if new.counts[kind] <= old.counts[kind]:
            curves += [slopes[names[0]] * own[0] for names, own in zip(members, old.components[kind])]
        units = np.array(curves) / np.linalg.norm(curves, axis=1, keepdims=True)
        return bool((units[: len(heights)] @ units.T < -_OVERLAP).any())

    @np.errstate(all="ignore")
    def _split(
        self, state: State, kind: int, slopes: dict[str, np.ndarray], residuals: np.ndarray
    ) -> Iterator[State]:
        """The component under which most is left, as two halves moved apart along its place, or else a scale."""
        own, (members, amplitudes) = state.components[kind], self.kinds[kind]
        if not own:
            return
        shapes = np.array([slopes[names[0]] for names in members[: len(own)]])
        excess = residuals**2 - np.median(residuals**2) / 0.455  # beyond normal noise's
        index = int(np.nan_to_num(np.abs(shapes) @ excess / np.abs(shapes).max(axis=1), nan=-np.inf).argmax())
        names, half = members[index], own[index].copy()
        k = next((k for k, name in enumerate(names) if self.is_place(name)), amplitudes)
        # A change by this much alters the component by its own size.
        reach = abs(half[0]) * np.linalg.norm(shapes[index]) / np.linalg.norm(slopes[names[k]])
        half[:amplitudes] /= 2
        step = 0.3 * reach * np.eye(len(half))[k]
        if np.isfinite(step).all():
            yield state.with_kind(kind, [*own[:index], half - step, *own[index + 1 :], half + step])

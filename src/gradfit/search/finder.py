"""A minimum without a start: search on a few rows, descend on all, and look closer if the result is poor."""

import math
import time

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STALLED, STOPPED
from gradfit.search.approach import WARM_ROWS, approach, feasible
from gradfit.search.assembly import assembled, can_be_assembled
from gradfit.search.binning import with_features
from gradfit.search.breaks import scan_breaks
from gradfit.search.forms import StandardForm, is_odd, standardise
from gradfit.search.jump_profile import has_long_jumps
from gradfit.search.probing import SECONDS, ProbingSearch
from gradfit.search.remedies import (
    by_way_of_algebra,
    despite_heavy_rows,
    despite_outliers,
    on_both_sides,
    without_cancelling,
    without_negatives,
    without_reversal,
)
from gradfit.search.rounds import FEW_ROWS, Finalist, Search, plain_start
from gradfit.search.twins import among_twins
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import faint_amplitudes, has_structure, is_poor

SEARCH_ROWS = 1_000  # up to here the search sees every row
SAMPLE_ROWS = 400
PATIENCE = 5  # idle cycles of a search that has not yet found a good fit
_CYCLES, _CYCLES_ON_A_CLOSER_LOOK = 2_048, 250_000
_RESTARTS, _CONFIRMING, _PLAIN_SWEEPS = 3, 5, 50
_MOST_DRAWN = 24  # parameters, beyond which draws of them all add nothing to an assembly
_RIVAL = 3.0  # times the least loss
_FAINT = 7  # errors, within which an amplitude found on a sample may be a chance find


def _is_convincing(problem: Problem, estimate: Estimate) -> bool:
    """Whether the curve is too close to the rows, or too sharply determined, to be a chance minimum."""
    if estimate.rank < estimate.size or is_poor(problem, estimate):
        return False
    is_sharp = (np.abs(estimate.point[: estimate.size]) > _FAINT * estimate.errors).all()
    return bool(estimate.rss < (0.2 if is_sharp else 0.02) * estimate.variation)


def _may_have_missed(problem: Problem, best: Estimate) -> bool:
    parameters = problem.parameters
    if best.is_scanned:  # the solver calls a threshold ill determined, but the scan has seen every row
        scales = [
            parameters.places[name] for name in parameters.roles.scales if name not in parameters.roles.breaks
        ]
        is_vague = best.rank < best.size or (best.errors[scales] > np.abs(best.point[scales])).any()
        is_doubtful = is_vague or has_structure(problem, best)
    else:
        is_doubtful = is_poor(problem, best)
    return bool(is_doubtful or faint_amplitudes(parameters, best, _FAINT))


class Finder:
    """The search for one curve. Every descent sets out from any values that the problem's start holds.

    With less than full `patience` there is no closer look.
    """

    def __init__(self, problem: Problem, watcher: Watcher | None = None, patience: int = PATIENCE) -> None:
        self.problem, self.watcher, self.patience = problem, watcher, patience
        self.rivals: list[np.ndarray] = []  # other minima, which like data might favour
        self.deadline = math.inf if problem.evaluator.is_compiled else time.perf_counter() + SECONDS
        small = problem.source.count <= SEARCH_ROWS
        self.rows = problem.some_rows(
            SEARCH_ROWS if small else max(SAMPLE_ROWS, 40 * problem.parameters.size)
        )

    def origin(self) -> np.ndarray | None:
        """The candidate from which the search's winner set out."""
        finalists = self._finalists(None, _CYCLES)
        return feasible(self.problem, finalists[0].origin) if finalists else None

    def find(self) -> Estimate:
        problem = self.problem
        if not (problem.evaluator.is_compiled or self.watcher) and problem.source.count >= FEW_ROWS:
            plain = problem.descend(plain_start(problem), budget=_PLAIN_SWEEPS)  # a search by calls is slow
            if _is_convincing(problem, plain):
                return plain
        point = assembled(problem) if self.patience and can_be_assembled(problem) else None
        if point is not None:
            whole = self._best_of([Finalist(0.0, point, point)])
            if problem.parameters.size > _MOST_DRAWN or not is_poor(problem, whole):
                return self._in_plainest_form(whole, problem.stand_in(SEARCH_ROWS))
        rows, best = self.rows, self._best_of(self._finalists(point, _CYCLES))
        is_patient = self.patience > 1 and best.status != STOPPED and time.perf_counter() < self.deadline
        if (
            is_patient
            and problem.noise.is_robust
            and problem.evaluator.is_compiled
            and math.isfinite(best.loss)
        ):
            starts = np.concatenate([best.point[None], *self.search.origins])[:60]
            best = despite_outliers(problem, rows, best, starts, 2)
        best = despite_heavy_rows(problem, rows, best, self._find_again) if is_patient else best
        best = self._with_closer_looks(best)
        for remedy in (
            (without_cancelling, without_reversal, on_both_sides, without_negatives, by_way_of_algebra)
            if is_patient
            else ()
        ):
            best = remedy(problem, best, self._find_again)
        for entry in best.history if self.watcher and best is not self.watched else ():
            self.watcher(entry)  # type: ignore[misc]
        best.is_confirmed = self.search.arrivals >= _CONFIRMING
        return self._in_plainest_form(best, self.search.problem) if best.converged else best

    def _in_plainest_form(self, best: Estimate, squares: Problem) -> Estimate:
        best = standardise(self.problem, best)
        return among_twins(self.problem, best, squares) if best.converged else best

    def _find_again(self, problem: Problem) -> Estimate:
        finder = Finder(problem, patience=self.patience)
        finder.deadline = self.deadline
        return finder._with_closer_looks(finder._best_of(finder._finalists(None, _CYCLES)))

    def _with_closer_looks(self, best: Estimate) -> Estimate:
        problem, source = self.problem, self.problem.source
        # The sample may have missed a narrow, weak or fast feature.
        sizes = [3 * SEARCH_ROWS, 24 * SEARCH_ROWS]
        can_bin = source.count > sizes[0] and source.inputs == 1 and np.ptp(source.extent[0]) > 0
        for size in [None, *sizes] if can_bin else sizes:
            is_final = self.rows.count == source.count or self.patience < PATIENCE or best.status == STOPPED
            if is_final or time.perf_counter() > self.deadline or best.is_exact:
                break
            best = self._scanned(best)
            if best.is_exact or not _may_have_missed(problem, best):
                break
            self.rows = problem.some_rows(size) if size else with_features(problem, best.point)
            known = best.point if math.isfinite(best.loss) else None
            other = self._scanned(self._best_of(self._finalists(known, _CYCLES_ON_A_CLOSER_LOOK, not size)))
            best = other if other.is_better(best) or other.status == STOPPED else best
        return best

    def _scanned(self, estimate: Estimate) -> Estimate:
        """A sample places a jump only roughly, and the rows that it leaves on the wrong side look like a feature."""
        is_quick = estimate.converged and not self.watcher and has_long_jumps(self.problem)
        return scan_breaks(self.problem, estimate) if is_quick else estimate

    def _finalists(self, known: np.ndarray | None, cycles: float, in_bins: bool = False) -> list[Finalist]:
        # Rows picked for a narrow feature must not be cleaned of it.
        squares = self.problem.but(source=self.rows).stand_in(self.rows.count, as_series=not in_bins)
        self.search = (
            Search(squares, self.problem.source.count, cycles)
            if squares.evaluator.is_compiled
            else ProbingSearch(squares, self.problem.source.count, cycles, self.deadline)
        )
        finalists = self.search.run(self.patience, known)
        if not finalists:
            return finalists
        points = np.array([finalists[0].point, finalists[0].origin])
        point, origin = (
            StandardForm(squares, points).standardise() if np.any(is_odd(squares, points)) else points
        )
        self.rivals = [other.point for other in finalists[1:] if other.loss < _RIVAL * finalists[0].loss]
        return [Finalist(finalists[0].loss, point, origin), *finalists[1:]]

    def _best_of(self, finalists: list[Finalist]) -> Estimate:
        best = self._descend_to(finalists)
        for _ in range(
            _RESTARTS
        ):  # a fresh trust region often frees a descent that a runaway term has stalled
            if best.status != STALLED or not (
                again := self.problem.descend(best.point, watcher=self.watcher)
            ).is_better(best):
                break
            best = again.continuing(best)
        self.watched = best
        return best

    def _descend_to(self, finalists: list[Finalist]) -> Estimate:
        problem = self.problem
        if not finalists:
            return problem.descend(plain_start(problem))
        winner = finalists[0]
        if (
            problem.noise.is_quadratic
            and self.rows.count == problem.source.count
            and winner.origin is not winner.point
        ):
            again = approach(problem, winner.origin, self.watcher, projected=1)  # for the history
            arrived = again.converged and again.loss <= winner.loss * (1 + 1e-7) + again.rounding
            if arrived or again.status == STOPPED:
                return again
        else:
            winner = self._judged(finalists)
        return approach(problem, feasible(problem, winner.point), self.watcher)

    def _judged(self, finalists: list[Finalist]) -> Finalist:
        """The search saw a stand-in, so its close finalists are compared by the real loss on more rows."""
        problem = self.problem
        reach = 1 + 30 / self.rows.count if problem.noise.is_quadratic else 5.0
        rivals = [finalist for finalist in finalists[:4] if finalist.loss <= reach * finalists[0].loss]
        if len(rivals) < 2:
            return finalists[0]
        judge = problem.but(source=problem.some_rows(4 * WARM_ROWS))
        merits = np.array([approach(judge, feasible(judge, rival.point)).merit for rival in rivals])
        return rivals[int(np.argmax(merits <= merits.min() + 1e-6 * abs(merits.min())))]

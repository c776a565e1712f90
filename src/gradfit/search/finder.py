"""A minimum without a start: search on a few rows, descend on all, and look closer if the result is poor."""

import math

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STOPPED
from gradfit.noise import SQUARES, Cauchy
from gradfit.search.approach import WARM_ROWS, approach, feasible
from gradfit.search.binning import with_features
from gradfit.search.forms import StandardForm, is_odd
from gradfit.search.rounds import Finalist, Search, plain_start
from gradfit.solvers.bulk import descend_all
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import faint_amplitudes, is_poor

SEARCH_ROWS = 1_000  # up to here the search sees every row
SAMPLE_ROWS = 400
PATIENCE = 5  # idle cycles of a search that has not yet found a good fit
_CYCLES, _CYCLES_ON_A_CLOSER_LOOK = 2_048, 250_000
_FEW_ROWS = 20  # too few for the residuals to give a false minimum away
_FAINT = 7  # errors, within which an amplitude found on a sample may be a chance find


class Finder:
    """The search for one curve. Every descent sets out from any values that the problem's start holds.

    With less than full `patience` there is no closer look.
    """

    def __init__(self, problem: Problem, watcher: Watcher | None = None, patience: int = PATIENCE) -> None:
        self.problem, self.watcher, self.patience = problem, watcher, patience
        small = problem.source.count <= SEARCH_ROWS
        self.rows = problem.some_rows(
            SEARCH_ROWS if small else max(SAMPLE_ROWS, 40 * problem.parameters.size)
        )

    def origin(self) -> np.ndarray | None:
        """The candidate from which the search's winner set out."""
        finalists = self._finalists(None, _CYCLES)
        return feasible(self.problem, finalists[0].origin) if finalists else None

    def find(self) -> Estimate:
        problem, source = self.problem, self.problem.source
        if not (problem.evaluator.is_compiled or self.watcher) and source.count >= _FEW_ROWS:
            plain = problem.descend(plain_start(problem))  # a search by real calls is slow
            if not is_poor(problem, plain):
                return plain
        best = self._best_of(self._finalists(None, _CYCLES))
        if (
            problem.noise.is_robust
            and math.isfinite(best.loss)
            and best.status != STOPPED
            and self.patience > 1
        ):
            best = self._despite_outliers(best)
        # The sample may have missed a narrow, weak or fast feature.
        sizes = [3 * SEARCH_ROWS, 24 * SEARCH_ROWS]
        can_bin = source.count > sizes[0] and source.inputs == 1 and np.ptp(source.extent[0]) > 0
        for size in [None, *sizes] if can_bin else sizes:
            is_final = self.rows.count == source.count or self.patience < PATIENCE or best.status == STOPPED
            if (
                is_final
                or best.is_exact
                or not (is_poor(problem, best) or faint_amplitudes(problem.parameters, best, _FAINT))
            ):
                break
            self.rows = problem.some_rows(size) if size else with_features(problem, best.point)
            known = best.point if math.isfinite(best.loss) else None
            other = self._best_of(self._finalists(known, _CYCLES_ON_A_CLOSER_LOOK, not size))
            best = other if other.is_better(best) or other.status == STOPPED else best
        return best

    def _despite_outliers(self, best: Estimate) -> Estimate:
        """Outliers may have misled the squares. Descend from its candidates by Cauchy's loss, then search
        again with the rows weighted as the best of those descents weights them."""
        problem, rows = self.problem, self.rows
        if not problem.evaluator.is_compiled:
            return best
        starts = np.concatenate([best.point[None], *self.search.origins])[:60]
        ends = descend_all(problem.but(source=rows, noise=Cauchy()), starts, loss_tolerance=1e-4, budget=80)
        leader = ends.take(ends.merit.argmin())
        with np.errstate(all="ignore"):
            misses = (
                (rows.y - problem.evaluator.on_rows(rows, leader.point)[0])
                * rows.weights
                / leader.robust_scale
            )
            weights = rows.weights / (1 + (misses / 4) ** 2) + 1e-150
        if not np.isfinite(weights).all():
            return best
        weighted = problem.but(source=rows.with_targets(rows.y, weights).sorted(), noise=SQUARES)
        finalists = Search(weighted, problem.source.count).run(min(self.patience, 2), leader.point)
        winner = None
        for start in [leader.point, *[finalist.point for finalist in finalists[:2]]]:
            other = problem.descend(start)
            best, winner = (other, start) if other.is_better(best, 1e-3) else (best, winner)
        return problem.descend(winner, watcher=self.watcher) if self.watcher and winner is not None else best

    def _finalists(self, known: np.ndarray | None, cycles: float, in_bins: bool = False) -> list[Finalist]:
        # Rows picked for a narrow feature must not be cleaned of it.
        squares = self.problem.but(source=self.rows).stand_in(self.rows.count, as_series=not in_bins)
        self.search = Search(squares, self.problem.source.count, cycles)
        finalists = self.search.run(self.patience, known)
        if finalists:
            points = np.array([finalists[0].point, finalists[0].origin])
            if np.any(is_odd(squares, points)):
                finalists[0] = Finalist(finalists[0].loss, *StandardForm(squares, points).standardise())
        return finalists

    def _best_of(self, finalists: list[Finalist]) -> Estimate:
        problem = self.problem
        if not finalists:
            return problem.descend(plain_start(problem))
        winner = finalists[0]
        if problem.noise.is_quadratic and self.rows.count == problem.source.count:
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

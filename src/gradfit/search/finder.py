"""A minimum without a start: search on a few rows, descend on all, and look closer if the result is poor."""

import math
from collections.abc import Mapping

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.losses import CAUCHY, SQUARES
from gradfit.engine.state import ROBUST_SCALE, STOPPED, VALUES
from gradfit.search.approach import WARM_ROWS, approach, feasible
from gradfit.search.forms import StandardForm, is_odd
from gradfit.search.rounds import Finalist, Search
from gradfit.search.stand_ins import as_squares, with_features
from gradfit.solvers.batches import descend_all
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import faint_amplitudes, is_exact, is_poor

Start = Mapping[str, float]
SEARCH_ROWS = 1_000  # up to here the search sees every row
SAMPLE_ROWS = 400
PATIENCE = 5
_CYCLES, _CYCLES_ON_A_CLOSER_LOOK = 2_048, 250_000


class Finder:
    """Every descent sets out from the `held` values. With less than full `patience` there is no closer look."""

    def __init__(
        self, problem: Problem, held: Start, watcher: Watcher | None = None, patience: int = PATIENCE
    ) -> None:
        self.problem, self.held, self.watcher, self.patience = problem, held, watcher, patience
        small = problem.source.count <= SEARCH_ROWS
        self.rows = problem.some_rows(SEARCH_ROWS if small else max(SAMPLE_ROWS, 40 * problem.plan.size))

    def origin(self) -> np.ndarray | None:
        """The candidate from which the search's winner set out."""
        finalists = self._finalists(None, _CYCLES)
        return feasible(self.problem, finalists[0].origin) if finalists else None

    def find(self) -> Estimate:
        problem, source = self.problem, self.problem.source
        best = self._best_of(self._finalists(None, _CYCLES))
        if problem.robust and math.isfinite(best.loss) and best.status != STOPPED and self.patience > 1:
            best = self._despite_outliers(best)
        # The sample may have missed a narrow, weak or fast feature.
        can_bin = source.count > 3 * SEARCH_ROWS and source.inputs == 1 and np.ptp(source.extent[0]) > 0
        for size in (*[0] * bool(can_bin), 3 * SEARCH_ROWS, 24 * SEARCH_ROWS):
            is_final = self.rows.count == source.count or self.patience < PATIENCE or best.status == STOPPED
            if (
                is_final
                or is_exact(best)
                or not (is_poor(problem, best) or faint_amplitudes(problem.plan, best, 7))
            ):
                break
            self.rows = problem.some_rows(size) if size else with_features(problem, best.point)
            known = best.point if math.isfinite(best.loss) else None
            other = self._best_of(self._finalists(known, _CYCLES_ON_A_CLOSER_LOOK, not size))
            best = other if problem.is_better(other, best) or other.status == STOPPED else best
        return best

    def _despite_outliers(self, best: Estimate) -> Estimate:
        """Outliers may have misled the squares. Descend from its candidates by Cauchy's loss, then search
        again with the rows weighted as the best of those descents weights them."""
        problem, plan, rows = self.problem, self.problem.plan, self.rows
        if plan.model.function:
            return best
        starts = np.concatenate([best.point[None], *self.search.origins])[:60]
        results = descend_all(problem.but(source=rows, loss=CAUCHY), starts, loss_tolerance=1e-4, budget=80)
        leader = results[np.nan_to_num(problem.merits(results), nan=np.inf).argmin()]
        point = problem.point(leader[VALUES : VALUES + plan.size])
        with np.errstate(all="ignore"):
            misses = (rows.y - plan.program.evaluate(rows.x, point)[0]) * rows.weights / leader[ROBUST_SCALE]
            weights = rows.weights / (1 + (misses / 4) ** 2) + 1e-150
        if not np.isfinite(weights).all():
            return best
        weighted = problem.but(
            source=Rows(np.array([*rows.x, rows.y, weights]), rows.inputs).sorted(), loss=SQUARES
        )
        finalists = Search(weighted, problem.source.count).run(self.held, min(self.patience, 2), point)
        winner = None
        for start in [point, *[finalist.point for finalist in finalists[:2]]]:
            other = problem.descend(start)
            best, winner = (other, start) if problem.is_better(other, best, 1e-3) else (best, winner)
        return problem.descend(winner, watcher=self.watcher) if self.watcher and winner is not None else best

    def _finalists(self, known: np.ndarray | None, cycles: float, in_bins: bool = False) -> list[Finalist]:
        plan = self.problem.plan
        # Rows picked for a narrow feature must not be cleaned of it.
        squares = as_squares(
            self.problem.but(loss=SQUARES) if in_bins and self.problem.robust else self.problem, self.rows
        )
        self.search = Search(squares, self.problem.source.count, cycles)
        finalists = self.search.run(self.held, self.patience, known)
        if finalists and not plan.model.function:
            points = np.array([finalists[0].point, finalists[0].origin])
            if np.any(is_odd(plan, dict(zip(plan.inputs, points.T)), self.held)):
                form = StandardForm(squares, points, self.held)
                form.standardise()
                finalists[0] = Finalist(finalists[0].loss, *form.points)
        return finalists

    def _best_of(self, finalists: list[Finalist]) -> Estimate:
        problem = self.problem
        if not finalists:
            return problem.descend(problem.point([self.held.get(name, 1.0) for name in problem.plan.free]))
        winner = finalists[0]
        if problem.loss == SQUARES and self.rows.count == problem.source.count:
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
        reach = 1 + 30 / self.rows.count if problem.loss == SQUARES else 5.0
        rivals = [finalist for finalist in finalists[:4] if finalist.loss <= reach * finalists[0].loss]
        if len(rivals) < 2:
            return finalists[0]
        judge = problem.but(source=problem.some_rows(4 * WARM_ROWS))
        merits = np.array([judge.merit(approach(judge, feasible(judge, rival.point))) for rival in rivals])
        return rivals[int(np.argmax(merits <= merits.min() + 1e-6 * abs(merits.min())))]

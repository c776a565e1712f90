"""The default method from end to end: follow a start if there is one, search if not, and check the result."""

import math
from collections.abc import Mapping

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.losses import CAUCHY, HUBER, SQUARES
from gradfit.engine.state import STALLED, STOPPED
from gradfit.errors import Note
from gradfit.formula.graph import evaluate
from gradfit.search.breaks import confirm_corner, scan_breaks
from gradfit.search.forms import Former, is_odd
from gradfit.search.rounds import Finalist, Search
from gradfit.search.stand_ins import as_squares, with_features
from gradfit.solvers.batches import screen
from gradfit.solvers.estimate import Estimate
from gradfit.solvers.linear import refine
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import WHOLE_ROWS, has_structure, is_exact

Start = Mapping[str, float]
SEARCH_ROWS = 1_000  # up to here the search sees every row
SAMPLE_ROWS = 400
WARM_ROWS = 2_048
PATIENCE = 5

START_REPLACED = Note(
    "start_replaced",
    "The descent from the given start failed or ended on a poor curve, so a start was searched for instead. "
    "You can leave the start out.",
)


class Automatic:
    """After `solve`, `misfit` is the verdict on the residuals if one was needed on the way."""

    def __init__(
        self, problem: Problem, start: Start, watcher: Watcher | None = None, patience: int = PATIENCE
    ) -> None:
        self.problem, self.plan, self.start, self.watcher = problem, problem.plan, start, watcher
        self.patience, self.searched = patience, False
        self.notes: list[Note] = []
        self.verdicts: list[tuple[Estimate, bool]] = []

    def solve(self) -> Estimate:
        plan, start = self.plan, self.start
        if plan.linear == plan.size:
            return self._solve_linear()
        if partial := not all(name in start for name in plan.free[plan.linear :]):
            estimate = self._search(start)
            given = any(name in start for name in plan.free[plan.linear :])
            suspect = given and self.is_poor(estimate)
        else:
            estimate = self._follow()
            suspect = (
                not estimate.converged
                or estimate.doubtful
                or (estimate.setbacks > 1 and self.misfit(estimate))
                or (estimate.setbacks > 0 and self._has_pole(estimate))
            )
        if estimate.status == STOPPED:
            return estimate
        if suspect and self.patience:
            found = self._search({})
            # A sound minimum near a partial start gives way only to one that describes the data.
            chosen = partial and estimate.converged and not estimate.doubtful and self.misfit(found)
            if self._is_clearly_better(found, estimate) and not chosen:
                estimate, self.start = found, {}
                self.notes.append(START_REPLACED)
        return self._finish(estimate)

    def misfit(self, estimate: Estimate) -> bool:
        for judged, verdict in self.verdicts:
            if judged is estimate:
                return verdict
        self.verdicts.append((estimate, has_structure(self.problem, estimate)))
        return self.verdicts[-1][1]

    def origin(self) -> np.ndarray | None:
        """The candidate from which the search's winner set out."""
        finalists = self._finalists(self._search_rows(), self.start)
        if not finalists:
            return None
        return self._feasible(finalists[0].origin) if self.problem.noise_power else finalists[0].origin

    def is_poor(self, estimate: Estimate) -> bool:
        return not estimate.converged or estimate.doubtful or self.misfit(estimate)

    def _has_pole(self, estimate: Estimate) -> bool:
        """A pole that has jumped in between two rows is trapped there."""
        plan = self.plan
        if not plan.roles.divisors:
            return False
        values = dict(
            zip((*plan.inputs, *plan.model.columns), (*estimate.point, *self._sample(WARM_ROWS).columns))
        )
        return any(np.ptp(np.sign(evaluate(divisor, values))) > 1 for divisor in plan.roles.divisors)

    def _is_clearly_better(self, found: Estimate, followed: Estimate) -> bool:
        margin = 0.1 / found.rows if followed.converged and found.rows else 1e-7
        return found.status == STOPPED or self.problem.is_better(found, followed, margin)

    def _solve_linear(self) -> Estimate:
        problem, plan = self.problem, self.plan
        point = problem.point([self.start.get(name, 0.0) for name in plan.free])
        if not plan.size:
            return problem.descend(point, watcher=self.watcher)
        if plan.orthogonal and self.start:
            with np.errstate(all="ignore"):
                point[:-2] = np.nan_to_num(_solve_lower(plan.to_user(point), point[:-2]))
        if problem.loss != SQUARES and len(self.start) < plan.size:
            point = self._stand_in(WARM_ROWS).descend(point).point
        estimate = self._descend(point)
        if not math.isfinite(estimate.loss) and self.start:
            self.start = {}
            self.notes.append(START_REPLACED)
            return self._solve_linear()
        if estimate.status != STOPPED:
            refine(problem, estimate)
        return estimate

    def _follow(self) -> Estimate:
        problem, plan, start = self.problem, self.plan, self.start
        point = problem.point([start.get(name, 0.0) for name in plan.free])
        if len(start) < plan.size:
            given = [k for k, name in enumerate(plan.free) if name in start]
            values = point[given].clip(*problem.limits[:, given])
            point = screen(self._stand_in(WARM_ROWS).pinned(given, values), point[None])[0, :-1]
        estimate = self._descend(point, mend=len(start) < plan.size)
        if (
            estimate.setbacks > 1
            and estimate.status != STOPPED
            and (problem.is_small or not estimate.converged)
        ):
            # After a rough ride, shorter first steps from the same start often end lower.
            for projected, boldness in ((0, 0.01), (1, 0.1), (0, 0.1), (1, 1.0)):
                again = problem.descend(point, projected=projected, boldness=boldness, budget=300)
                if problem.is_better(again, estimate):
                    estimate = again
        return estimate

    def _descend(self, point: np.ndarray, mend: bool = True, projected: int = 0) -> Estimate:
        """The real loss on all rows. Long data takes most of its steps on a sample."""
        problem, source = self.problem, self.problem.source
        if problem.noise_power and mend:
            point = self._feasible(point)
        if (
            problem.loss == CAUCHY and not self.watcher
        ):  # Huber's loss has one minimum where Cauchy's has many
            point = problem.but(loss=HUBER, source=self._sample(WARM_ROWS)).descend(point, enough=1e-4).point
        one_sweep = self.plan.linear == self.plan.size and problem.loss == SQUARES
        if source.count > 4 * WARM_ROWS and not (one_sweep or self.watcher or self.plan.model.function):
            rows = self._sample(WARM_ROWS if source.count > WHOLE_ROWS else WARM_ROWS // 4)
            warm = problem.but(source=rows).descend(point, projected=projected, enough=1e-4)
            if warm.converged and not warm.doubtful and warm.setbacks < 2:
                estimate = problem.descend(warm.point)
                first = problem.loss_at(
                    warm.point if not len(warm.history) else problem.point(warm.history[0, 2:]),
                    estimate.robust_scale,
                )
                if estimate.loss <= first:
                    return estimate.continuing(np.array([[0, first / source.count, *warm.history[0, 2:]]]))
        return problem.descend(point, watcher=self.watcher, projected=projected)

    def _feasible(self, point: np.ndarray) -> np.ndarray:
        """Counts need a positive curve. Where squares gave none, fit data that are lifted more and more."""
        if self.problem.loss_at(point) < math.inf:
            return point
        stand_in = self._stand_in(WARM_ROWS)
        rows = stand_in.source
        assert isinstance(rows, Rows)
        for lift in np.abs(rows.y).max() * 4.0 ** np.arange(-5, 2):
            lifted = np.array(rows.columns)
            lifted[rows.inputs] += lift
            moved = screen(stand_in.but(source=Rows(lifted, rows.inputs)), point[None])[0, :-1]
            if self.problem.loss_at(moved) < math.inf:
                return moved
        return point

    def _sample(self, size: int) -> Rows:
        source = self.problem.source
        whole = isinstance(source, Rows) and (source.count <= size or self.plan.model.function)
        return source if whole else source.sample(size)  # type: ignore[return-value]

    def _stand_in(self, size: int) -> Problem:
        return as_squares(self.problem, self._sample(size))

    def _search_rows(self) -> Rows:
        small = self.problem.source.count <= SEARCH_ROWS
        return self._sample(SEARCH_ROWS if small else max(SAMPLE_ROWS, 40 * self.plan.size))

    def _finalists(
        self, rows: Rows, held: Start, known: np.ndarray | None = None, cycles: float = 2048
    ) -> list[Finalist]:
        stand_in = as_squares(self.problem, rows)
        finalists = Search(stand_in, self.problem.source.count, cycles).run(held, self.patience, known)
        if finalists and not self.plan.model.function:
            points = np.array([finalists[0].point, finalists[0].origin])
            if np.any(is_odd(self.plan, dict(zip(self.plan.inputs, points.T)), held)):
                former = Former(stand_in, points, held)
                former.standardise()
                finalists[0] = Finalist(finalists[0].loss, *former.points)
        return finalists

    def _search(self, held: Start) -> Estimate:
        problem, source = self.problem, self.problem.source
        rows, self.searched = self._search_rows(), True
        best = self._best_of(self._finalists(rows, held), rows, held)
        if rows.count == source.count or best.status == STOPPED or is_exact(best):
            return best
        # The sample may have missed a narrow, weak or fast feature.
        for closer in ("features", "rows"):
            if not self.is_poor(best) or self.patience < PATIENCE:
                break
            if closer == "rows" or source.count <= 3 * SEARCH_ROWS:
                rows = self._sample(3 * SEARCH_ROWS)
            elif source.inputs == 1 and source.extent[0, 0] < source.extent[0, 1]:
                rows = with_features(problem, best.point)
            else:
                continue
            known = best.point if math.isfinite(best.loss) else None
            other = self._best_of(self._finalists(rows, held, known, 250_000), rows, held)
            best = other if problem.is_better(other, best) or other.status == STOPPED else best
            if rows.count == source.count:
                break
        return best

    def _best_of(self, finalists: list[Finalist], rows: Rows, held: Start) -> Estimate:
        """The search saw a stand-in. Its close finalists are judged by the real loss on more rows."""
        problem, source = self.problem, self.problem.source
        if not finalists:
            return problem.descend(problem.point([held.get(name, 1.0) for name in self.plan.free]))
        winner = finalists[0]
        if problem.loss == SQUARES and rows.count == source.count:
            estimate = self._descend(winner.origin, projected=1)  # again, for the history
            if estimate.status == STOPPED or (
                estimate.converged and estimate.loss <= winner.loss * (1 + 1e-7) + estimate.rounding
            ):
                return estimate
            return self._descend(winner.point)
        reach = 1 + 30 / rows.count if problem.loss == SQUARES else 5.0
        rivals = [finalist for finalist in finalists[:4] if finalist.loss <= reach * winner.loss]
        if len(rivals) > 1:
            judge = Automatic(problem.but(source=self._sample(4 * WARM_ROWS)), {})
            winner = min(
                rivals, key=lambda finalist: float(f"{problem.merit(judge._descend(finalist.point)):.6e}")
            )
        return self._descend(winner.point)

    def _finish(self, estimate: Estimate) -> Estimate:
        problem, plan = self.problem, self.plan
        if not math.isfinite(estimate.loss) or plan.model.function:
            return estimate
        if is_odd(plan, dict(zip(plan.inputs, estimate.point.tolist())), self.start):
            former = Former(self._stand_in(SEARCH_ROWS), estimate.point[None], self.start)
            if former.standardise()[0]:
                formed = problem.descend(
                    self._feasible(former.points[0]) if problem.noise_power else former.points[0]
                )
                if not problem.is_better(estimate, formed, 1e-6):
                    estimate = formed.continuing(estimate.history)
        if plan.roles.breaks:
            estimate = scan_breaks(problem, estimate)
        return confirm_corner(problem, estimate) if estimate.status == STALLED else estimate


def _solve_lower(matrix: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The row v with v @ matrix = wanted, for a lower triangle."""
    values = np.zeros(len(wanted))
    for k in reversed(range(len(wanted))):
        values[k] = (wanted[k] - values @ matrix[:, k]) / matrix[k, k]
    return values

"""The default method from end to end: follow a start if there is one, search if not, and check the result."""

import math

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.losses import SQUARES
from gradfit.engine.state import STALLED, STOPPED
from gradfit.errors import Note
from gradfit.formula.graph import evaluate
from gradfit.search.approach import WARM_ROWS, approach, feasible
from gradfit.search.breaks import confirm_corner, scan_breaks
from gradfit.search.finder import PATIENCE, SEARCH_ROWS, Finder, Start
from gradfit.search.forms import StandardForm, is_odd
from gradfit.search.stand_ins import stand_in
from gradfit.solvers.batches import screen
from gradfit.solvers.linear import refine
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import has_structure, is_poor

START_REPLACED = Note(
    "start_replaced",
    "The descent from the given start failed or ended on a poor curve, so a start was searched for instead. "
    "You can leave the start out.",
)


class Automatic:
    """After `solve`, `start` is empty if it was replaced. With no `patience`, a start is never replaced."""

    def __init__(
        self, problem: Problem, start: Start, watcher: Watcher | None = None, patience: int = PATIENCE
    ) -> None:
        self.problem, self.plan, self.start, self.watcher = problem, problem.plan, start, watcher
        self.patience, self.searched = patience, False
        self.notes: list[Note] = []

    def solve(self) -> Estimate:
        problem, plan = self.problem, self.plan
        if plan.linear == plan.size:
            return self._solve_linear()
        given = [name in self.start for name in plan.free[plan.linear :]]
        if all(given):
            estimate = self._follow()
            suspect = self._has_failed(estimate)
        else:
            estimate = self._search(self.start)
            suspect = any(given) and is_poor(problem, estimate)
        if suspect and self.patience and estimate.status != STOPPED:
            found = self._search({})
            # A sound minimum near a partial start gives way only to one that describes the data.
            is_meant = (
                not all(given)
                and estimate.converged
                and not estimate.doubtful
                and has_structure(problem, found)
            )
            margin = 0.1 / problem.source.count if estimate.converged else 1e-7
            if found.status == STOPPED or (problem.is_better(found, estimate, margin) and not is_meant):
                estimate, self.start = found, {}
                self.notes.append(START_REPLACED)
        return estimate if estimate.status == STOPPED else self._finish(estimate)

    def _search(self, held: Start) -> Estimate:
        self.searched = True
        return Finder(self.problem, held, self.watcher, self.patience).find()

    def _solve_linear(self) -> Estimate:
        problem, plan = self.problem, self.plan
        point = problem.point([self.start.get(name, 0.0) for name in plan.free])
        if not plan.size:
            return problem.descend(point, watcher=self.watcher)
        if plan.orthogonal and self.start:
            point[:-2] = plan.from_user(point)
        if problem.loss != SQUARES and len(self.start) < plan.size:
            point = stand_in(problem, WARM_ROWS).descend(point).point
        estimate = approach(problem, feasible(problem, point), self.watcher)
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
        if len(start) < plan.size:  # the linear parameters that have no start are solved for
            given = [k for k, name in enumerate(plan.free) if name in start]
            pinned = stand_in(problem, WARM_ROWS).pinned(given, point[given].clip(*problem.limits[:, given]))
            point = feasible(problem, screen(pinned, point[None])[0, :-1])
        estimate = approach(problem, point, self.watcher)
        was_rough = estimate.rejected_steps > 1 and estimate.status != STOPPED
        if was_rough and (problem.is_small or not estimate.converged):
            # Shorter first steps from the same start often end lower.
            for projected, initial_radius in ((0, 0.01), (1, 0.1), (0, 0.1), (1, 1.0)):
                again = problem.descend(point, projected=projected, initial_radius=initial_radius, budget=300)
                estimate = again if problem.is_better(again, estimate) else estimate
        return estimate

    def _has_failed(self, estimate: Estimate) -> bool:
        if not estimate.converged or estimate.doubtful:
            return True
        return (estimate.rejected_steps > 0 and has_pole(self.problem, estimate)) or (
            estimate.rejected_steps > 1 and has_structure(self.problem, estimate)
        )

    def _finish(self, estimate: Estimate) -> Estimate:
        problem, plan = self.problem, self.plan
        if not math.isfinite(estimate.loss) or plan.model.function:
            return estimate
        if is_odd(plan, dict(zip(plan.inputs, estimate.point.tolist())), self.start):
            form = StandardForm(stand_in(problem, SEARCH_ROWS), estimate.point[None], self.start)
            if form.standardise()[0]:
                formed = problem.descend(feasible(problem, form.points[0]))
                if not problem.is_better(estimate, formed, 1e-6):
                    estimate = formed.continuing(estimate.history)
        if plan.roles.breaks:
            estimate = scan_breaks(problem, estimate)
        return confirm_corner(problem, estimate) if estimate.status == STALLED else estimate


def has_pole(problem: Problem, estimate: Estimate) -> bool:
    """Whether the curve has a pole among the rows. One that has jumped in between two of them is trapped there."""
    plan = problem.plan
    if plan.linear == plan.size or not plan.roles.divisors:
        return False
    columns = problem.some_rows(WARM_ROWS).x
    columns = [np.append(column, ends) for column, ends in zip(columns, problem.source.extent)]
    values = {**dict(zip(plan.inputs, estimate.point)), **dict(zip(plan.model.columns, columns))}
    signs = [np.sign(evaluate(divisor, values)) for divisor in plan.roles.divisors]
    return any(np.ptp(sign[: None if len(columns) == 1 else -2]) > 1 for sign in signs)

"""A fit's loss as a function of its parameters, in coordinates that several runs can share."""

from collections.abc import Sequence

import numpy as np

from gradfit.descent.runner import with_ridge
from gradfit.engine.sweep import SUMS
from gradfit.errors import InputError
from gradfit.inference.solution import Solution

_WORK = 40_000  # nanoseconds for the loss at one point of the contours


class Surface:
    """The coordinates are the user's free parameters.

    A polynomial of higher degree that every run fitted in the orthogonal basis stays in that basis, in which
    it keeps its digits.
    """

    def __init__(self, solutions: Sequence[Solution]) -> None:
        solution = next((solution for solution in solutions if not solution.plan.orthogonal), solutions[0])
        plan, problem = solution.plan, solution.with_rows("the descent")
        if any(set(other.plan.free) != set(plan.free) for other in solutions):
            raise InputError("The runs fit different models. Compare methods on one model and the same rows.")
        self.plan, self.scale = plan, solution.estimate.robust_scale
        self.in_basis = plan.orthogonal and plan.size > 2
        self.names = plan.free if self.in_basis else [n for n in plan.model.parameters if n in plan.free]
        self.to_solver = np.eye(plan.size)[[plan.places[name] for name in self.names]]
        if plan.orthogonal and not self.in_basis:
            self.to_solver = self.to_solver @ np.linalg.inv(plan.to_user(solution.estimate.point))

        best = solution.minimum
        self.lowest = self.coordinates(solution, best.point[None, : plan.size])[0]
        ridge = solution.method.ridge if solution.method else 0.0
        whole = with_ridge(problem, ridge)
        self.least = whole.loss_at(best.point, self.scale) / best.rows
        self.is_minimum = best.converged
        self.is_quadratic = plan.linear == plan.size and solution.loss == "squares"
        self.resolution = 200 if self.is_quadratic and plan.size <= 20 else 30 if plan.model.function else 70
        summary = whole.summarise(best.point, plan.size, self.scale)
        self.triangle = summary[SUMS:].reshape(plan.size + 1, -1) / np.sqrt(best.rows)
        if not (self.is_quadratic or plan.model.function):
            problem = problem.but(source=solution.rows("the descent", max(500, _WORK // plan.cost)))
        self.problem = with_ridge(problem, ridge)

    def coordinates(self, solution: Solution, values: np.ndarray) -> np.ndarray:
        """From rows of free parameters in that run's own order and basis."""
        plan = solution.plan
        if plan.orthogonal and not self.in_basis:
            values = values @ plan.to_user(solution.estimate.point)
        return values[:, [plan.places[name] for name in self.names]]

    @property
    def metric(self) -> np.ndarray:
        """Measures a move of the parameters by how far it moves the curve."""
        slopes = np.nan_to_num(self.to_solver @ self.triangle[:, :-1].T, posinf=0, neginf=0)
        sizes = np.linalg.norm(slopes, axis=1)
        sizes[sizes == 0] = 1
        # The small ridge gives a length to moves that the data cannot see.
        unit = slopes / sizes[:, None]
        return sizes[:, None] * np.linalg.cholesky(unit @ unit.T + 1e-8 * np.eye(len(unit)))

    def height(self, points: np.ndarray) -> np.ndarray:
        """The mean loss at each column of `points`."""
        if self.is_quadratic:  # the triangle of one sweep then holds the whole surface
            moves = (points.T - self.lowest) @ self.to_solver
            return np.sum((moves @ self.triangle[:, :-1].T - self.triangle[:, -1]) ** 2, axis=1)
        problem = self.problem
        losses = [problem.loss_at(problem.point(values), self.scale) for values in points.T @ self.to_solver]
        return np.array(losses) / problem.source.count

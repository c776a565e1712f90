"""A fit's loss as a function of its parameters, in coordinates that several runs can share."""

from collections.abc import Sequence

import numpy as np

from gradfit.descent.runner import with_ridge
from gradfit.errors import InputError
from gradfit.inference.solution import Solution

_WORK = 40_000  # nanoseconds for the loss at one point of the contours


class Surface:
    """The loss over the parameters. The coordinates are the user's free parameters.

    A polynomial of higher degree that every run fitted in the orthogonal basis stays in that basis, in which
    it keeps its digits.
    """

    def __init__(self, solutions: Sequence[Solution]) -> None:
        solution = next((solution for solution in solutions if solution.parameters.as_written), solutions[0])
        parameters, problem = solution.parameters, solution.with_rows("the descent")
        if any(set(other.parameters.free) != set(parameters.free) for other in solutions):
            raise InputError("The runs fit different models. Compare methods on one model and the same rows.")
        self.parameters, self.scale = parameters, solution.estimate.robust_scale
        self.in_basis = not parameters.as_written and parameters.size > 2
        in_user_order = [name for name in parameters.names if name in parameters.free]
        self.names = parameters.free if self.in_basis else in_user_order
        self.to_solver = np.eye(parameters.size)[[parameters.places[name] for name in self.names]]
        if not (parameters.as_written or self.in_basis):
            to_user = parameters.to_user(solution.estimate.point, np.eye(2))
            self.to_solver = self.to_solver @ np.linalg.inv(to_user)

        best = solution.minimum
        self.lowest = self.coordinates(solution, best.point[None, : parameters.size])[0]
        ridge = solution.method.ridge if solution.method else 0.0
        whole = with_ridge(problem, ridge)
        self.least = whole.loss_at(best.point, self.scale) / best.rows
        self.is_minimum = best.converged
        self.is_quadratic = parameters.is_linear and solution.noise.is_quadratic
        is_cheap = self.is_quadratic and parameters.size <= 20
        self.resolution = 200 if is_cheap else 70 if solution.evaluator.is_compiled else 30  # points a side
        summary = whole.summarise(best.point, parameters.size, self.scale)
        self.triangle = summary.triangle / np.sqrt(best.rows)
        if not self.is_quadratic:
            sample = solution.rows("the descent", max(500, _WORK // solution.evaluator.cost))
            problem = problem.but(source=sample)
        self.problem = with_ridge(problem, ridge)

    def coordinates(self, solution: Solution, values: np.ndarray) -> np.ndarray:
        """From rows of free parameters in that run's own order and basis."""
        parameters = solution.parameters
        if not self.in_basis:
            values = parameters.to_user(solution.estimate.point, values)
        return values[:, [parameters.places[name] for name in self.names]]

    @property
    def metric(self) -> np.ndarray:
        """Measures a move of the parameters by how far it moves the curve."""
        jacobian = np.nan_to_num(self.to_solver @ self.triangle[:, :-1].T, posinf=0, neginf=0)
        sizes = np.linalg.norm(jacobian, axis=1)
        sizes[sizes == 0] = 1
        # The small ridge gives a length to moves that the data cannot see.
        unit = jacobian / sizes[:, None]
        return sizes[:, None] * np.linalg.cholesky(unit @ unit.T + 1e-8 * np.eye(len(unit)))

    def height(self, points: np.ndarray) -> np.ndarray:
        """The mean loss at each column of `points`."""
        if self.is_quadratic:  # the triangle of one sweep then holds the whole surface
            moves = (points.T - self.lowest) @ self.to_solver
            return np.sum((moves @ self.triangle[:, :-1].T - self.triangle[:, -1]) ** 2, axis=1)
        problem = self.problem
        losses = [problem.loss_at(problem.point(values), self.scale) for values in points.T @ self.to_solver]
        return np.array(losses) / problem.source.count

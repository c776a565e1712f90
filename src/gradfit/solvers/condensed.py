"""A linear model's rows, condensed into a triangle that has the same least squares and takes further rows."""

import functools

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.sweep import Summary, triangle_of
from gradfit.errors import InputError
from gradfit.models.constraints import Constraints
from gradfit.models.formula import FormulaModel
from gradfit.models.model import Model
from gradfit.models.program import PLAIN_SQUARES
from gradfit.noise import SQUARES
from gradfit.solvers.problem import Problem


def condense(model: Model, rows: Rows, earlier: np.ndarray | None) -> np.ndarray:
    """The triangle of [Jacobian | y] for these rows, and for those behind the `earlier` triangle."""
    size = len(model.parameters)
    triangle = Summary(
        model.evaluator(as_written=True).summarise(rows, np.zeros(size), size, PLAIN_SQUARES)
    ).triangle
    if not np.isfinite(triangle).all():
        raise InputError("The squares of the data overflow. Divide it by a power of ten.")
    return triangle if earlier is None else triangle_of(np.vstack([earlier, triangle]))


def solve_condensed(model: Model, triangle: np.ndarray, constraints: Constraints) -> dict[str, float]:
    """Of equal fits without bounds, it takes the least coefficients. The last, an intercept, is free."""
    names = model.parameters
    evaluator = _weighted_sum(names).evaluator(constraints.fixed_among(names))
    problem, parameters = (
        Problem(evaluator, Rows(triangle.T.copy(), len(names)), SQUARES, constraints),
        evaluator.parameters,
    )
    estimate = problem.descend(problem.point(np.zeros(parameters.size)))
    values = estimate.point[: parameters.size]
    if estimate.rank < parameters.size and not constraints.bounds:
        idle = estimate.covariance_factor[estimate.dependent != 0].T  # moves that change no prediction
        idle /= np.abs(idle).max(axis=0)
        counted = [name != names[-1] for name in parameters.free]
        values -= idle @ np.linalg.lstsq(idle[counted], values[counted])[0]
    return parameters.named(estimate.point)


@functools.lru_cache(maxsize=64)
def _weighted_sum(names: tuple[str, ...]) -> Model:
    columns = tuple(f"_{name}" for name in names)
    return FormulaModel(" + ".join(f"{name}*_{name}" for name in names), columns, names)

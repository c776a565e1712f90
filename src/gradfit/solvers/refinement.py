"""Iterative refinement of a small linear fit, where float64 alone would lose digits."""

import math

import numpy as np

from gradfit.data.rows import Rows
from gradfit.double_double import Pair, add, multiply, total, two_sum
from gradfit.engine.estimate import Estimate
from gradfit.solvers.problem import Problem

_MOST_CELLS = 20_000
_HARMLESS_ROUNDING = 1e-11  # as a share of a value


def refine(problem: Problem, estimate: Estimate) -> None:
    """Correct an ill-conditioned fit in place, with residuals and Jᵀr in double-double."""
    parameters, rows, size = problem.parameters, problem.source, estimate.size
    if estimate.rank < size or not size or parameters.rounding_share(estimate) <= _HARMLESS_ROUNDING:
        return
    is_plain = problem.noise.is_quadratic and problem.bounds is None and estimate.converged
    if not (is_plain and isinstance(rows, Rows) and rows.count * size <= _MOST_CELLS):
        return
    high, low, rss = _refined(problem, rows, estimate)
    if not (np.isfinite(high).all() and rss <= estimate.rss * (1 + 1e-6) + estimate.rounding):
        return
    if not problem.noise.is_known and rows.count > size and estimate.rss > 0:
        change = math.sqrt(rss / estimate.rss)
        estimate.errors[:] *= change
        estimate.error_scale *= change
    estimate.loss = estimate.rss = estimate.merit = rss
    estimate.point[:size] = estimate.history[-1, 2:] = high
    estimate.exact_values, estimate.exact_errors = parameters.exact_values(high, low, estimate.point), None


@np.errstate(all="ignore")
def _refined(problem: Problem, rows: Rows, estimate: Estimate) -> tuple[np.ndarray, np.ndarray, float]:
    size, factor = estimate.size, estimate.covariance_factor
    table = problem.evaluator.on_rows(rows, problem.point(np.zeros(size)), size)
    basis = problem.parameters.exact_basis(rows.columns[0], estimate.point) or (table[1:], 0.0 * table[1:])
    values: Pair = estimate.point[:size], np.zeros(size)
    for _ in range(2):
        terms = multiply(basis, (values[0][:, None], values[1][:, None]))
        residuals = add(two_sum(rows.y, -table[0]), total((-terms[0], -terms[1])))
        gradient = multiply(basis, multiply(residuals, (rows.weights**2, 0.0)))
        values = add(values, (factor @ total((gradient[0].T, gradient[1].T))[0] @ factor, 0.0))
    return *values, float(np.sum((residuals[0] * rows.weights) ** 2))

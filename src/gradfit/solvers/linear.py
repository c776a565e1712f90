"""Models that are linear in their parameters: one sweep, and refinement where float64 would lose digits."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.losses import SQUARES
from gradfit.engine.polynomials import user_form
from gradfit.engine.state import ERROR_SCALE, VALUES
from gradfit.engine.sweep import LOSS, RSS, Y_SIZE
from gradfit.jit.kernels import address
from gradfit.solvers.problem import Problem

Pair = tuple[Any, Any]  # a number held as the sum of two floats
REFINED_CELLS = 20_000


def refine(problem: Problem, estimate: Estimate) -> None:
    """Correct a small ill-conditioned fit in place, with residuals and Jᵀr in double-double."""
    plan, rows, size = problem.plan, problem.source, estimate.size
    if estimate.rank < size:
        return
    if plan.orthogonal:
        out = np.empty((size + 3, size))
        centre, stretch = estimate.point[-2:].tolist()
        doubt = user_form(size, address(estimate.numbers), centre, stretch, address(out))
        estimate.user_values, estimate.user_errors = out[0], out[1]
    else:  # rounding in y moves each value by about this share of its row of R⁻¹
        reach = 2e-16 * math.sqrt(estimate.sums[Y_SIZE]) * np.abs(estimate.root).max(axis=0)
        doubt = max(r / (abs(v) + 1e-300) for r, v in zip(reach.tolist(), estimate.point.tolist()))
    if (
        doubt <= 1e-11
        or rows.count * size > REFINED_CELLS
        or problem.loss != SQUARES
        or problem.bounds is not None
    ):
        return
    if not isinstance(rows, Rows) or not estimate.converged:
        return
    with np.errstate(all="ignore"):
        high, low, rss = _refined(problem, rows, estimate)
    if not (np.isfinite(high).all() and rss <= estimate.rss * (1 + 1e-6) + estimate.rounding):
        return
    if not problem.sigma_known and rows.count > size and estimate.rss > 0:
        change = math.sqrt(rss / estimate.rss)
        estimate.errors[:] *= change
        estimate.numbers[ERROR_SCALE] *= change
    estimate.sums[[LOSS, RSS]] = rss
    estimate.point[:size] = estimate.numbers[VALUES : VALUES + size] = estimate.history[-1, 2:] = high
    if plan.orthogonal:
        estimate.user_errors = None
        estimate.user_values = _exact_powers(high, low, *estimate.point[-2:])


def _refined(problem: Problem, rows: Rows, estimate: Estimate) -> tuple[np.ndarray, np.ndarray, float]:
    plan, point = problem.plan, estimate.point
    if plan.orthogonal:
        offset, basis = np.zeros(rows.count), _chebyshev(rows.columns[0], point[-2], point[-1], plan.size)
    else:
        table = plan.basis_program.evaluate(rows.x, point, plan.size)
        offset, basis = table[0], (table[1:], np.zeros_like(table[1:]))
    values: Pair = point[: plan.size], np.zeros(plan.size)
    for _ in range(2):
        terms = _multiply(basis, (values[0][:, None], values[1][:, None]))
        residuals = _add(_two_sum(rows.y, -offset), _sum((-terms[0], -terms[1])))
        pulls = _multiply(basis, _multiply(residuals, (rows.weights**2, 0.0)))
        half_step = estimate.root @ _sum((pulls[0].T, pulls[1].T))[0]
        values = _add(values, (half_step @ estimate.root, 0.0))
    return *values, float(np.sum((residuals[0] * rows.weights) ** 2))


def _chebyshev(x: np.ndarray, centre: float, stretch: float, size: int) -> Pair:
    t = _multiply(_two_sum(x, -centre), (stretch, 0.0))
    basis = [(np.ones_like(x), np.zeros_like(x)), t]
    while len(basis) < size:
        basis.append(_add(_multiply((2 * t[0], 2 * t[1]), basis[-1]), (-basis[-2][0], -basis[-2][1])))
    return np.array([high for high, _ in basis]), np.array([low for _, low in basis])


def _exact_powers(high: np.ndarray, low: np.ndarray, centre: float, stretch: float) -> np.ndarray:
    """Clenshaw's recurrence on polynomials with rational coefficients."""
    shift, scale = Fraction(centre), Fraction(stretch)
    ahead = further = [Fraction(0)] * len(high)
    for k in reversed(range(len(high))):
        factor = 2 * scale if k else scale
        new = [
            factor * (lower - shift * own) - old
            for lower, own, old in zip([Fraction(0), *ahead], ahead, further)
        ]
        new[0] += Fraction(high[k]) + Fraction(low[k])
        ahead, further = new, ahead
    return np.array([float(value) if abs(value) < 1e308 else math.inf for value in ahead])


def _two_sum(a: Any, b: Any) -> Pair:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _add(a: Pair, b: Pair) -> Pair:
    total, error = _two_sum(a[0], b[0])
    return _two_sum(total, error + a[1] + b[1])


def _multiply(a: Pair, b: Pair) -> Pair:
    """Dekker's product: halves of 26 bits multiply exactly."""
    (a1, a2), (b1, b2), product = _halves(a[0]), _halves(b[0]), a[0] * b[0]
    error = ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2
    return product, error + a[0] * b[1] + a[1] * b[0]


def _halves(a: Any) -> Pair:
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def _sum(terms: Pair) -> Pair:
    """Along the first axis. Rounded to one coarse grid, the leading parts add without error."""
    grid = np.ldexp(4.0 * 2 ** len(terms[0]).bit_length(), np.frexp(np.abs(terms[0]).max(axis=0))[1])
    leading = (terms[0] + grid) - grid
    return _two_sum(leading.sum(axis=0), ((terms[0] - leading) + terms[1]).sum(axis=0))

"""The test of one fit's noise."""

import math
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.whiteness import SCORES, score_residuals
from gradfit.inference.noise_test.allowance import Allowance
from gradfit.inference.noise_test.findings import examine, in_error_basis, standardise
from gradfit.inference.noise_test.long import examine_long, is_serial
from gradfit.inference.noise_test.screen import LEAST_DOF, Signs, signs_of
from gradfit.jit.kernels import address
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure

SCREENED_ROWS, WHOLE_ROWS = 2_048, 16_384
_ROUNDING = 1e-12


def is_tested(problem: Problem) -> bool:
    """Noisy x leave the order of the rows in doubt, and a model of the noise has its own checks."""
    return problem.noise.is_tested and not (problem.evaluator.moves_x or problem.noise.has_own_likelihood)


def can_be_tested(estimate: Estimate) -> Any:
    has_freedom = (estimate.rows - estimate.rank >= LEAST_DOF) & (estimate.rank > 0)
    return estimate.converged & has_freedom & np.logical_not(is_rounding(estimate))


@np.errstate(all="ignore")
def is_rounding(estimate: Estimate) -> Any:
    """Whether the residuals are no more than the rounding of y to single precision would leave."""
    return estimate.is_exact | (estimate.rss < _ROUNDING * estimate.variation)


def allowance_for(problem: Problem, estimate: Estimate) -> Allowance | None:
    """None unless the residuals clearly reject even or independent noise."""
    if _passes_at_once(problem, estimate) or not can_be_tested(estimate):
        return None
    with np.errstate(all="ignore"):
        rows = problem.some_rows(max(SCREENED_ROWS, 8 * estimate.size))
        signs = _signs(problem, rows, estimate)
        is_sample = rows.count < problem.source.count
        if max(signs.serial[0], signs.uneven[0]) < 1 and not (
            is_sample and _hides_from_a_sample(problem, estimate)
        ):
            return None
        if is_sample:
            rows = problem.some_rows(max(WHOLE_ROWS, 8 * estimate.size))
            signs = _signs(problem, rows, estimate)
        table = problem.evaluator.on_rows(rows, estimate.point, estimate.size)
        residuals, factors = standardise(problem.noise, rows.y, rows.weights, table[0], estimate)
        unit = math.sqrt(residuals @ residuals / (rows.count - estimate.rank))
        if problem.noise.is_quadratic:
            unit = math.sqrt(estimate.rss / (estimate.rows - estimate.rank))
        if not 0 < unit < math.inf:
            return None
        basis = in_error_basis(table[1:] * factors, estimate)
        columns = [column[None] for column in rows.x]
        found = examine(problem.noise, signs, columns, table[:1], residuals[None], basis[None], unit)
        order = None if signs.order is None else signs.order[0]
        if rows.count < problem.source.count:
            found, order = examine_long(problem, estimate, rows, found, unit, order), None
        return Allowance.of(found, estimate, unit, order) if found.is_clear[0] else None


def _passes_at_once(problem: Problem, estimate: Estimate) -> bool:
    """The screen with no time lost, for the most common fit: a short curve, in order and without weights."""
    rows, noise = problem.source, problem.noise
    if not is_tested(problem):
        return True
    if not (type(rows) is Rows and LEAST_DOF < rows.count <= SCREENED_ROWS and noise.assumes_even):
        return False
    curve = rows.is_own and problem.evaluator.quick_curve(estimate.point)
    if not curve:
        return False
    x, y = rows.columns
    predicted = curve(x)
    residuals, out = y - predicted, np.empty(SCORES)
    places = address(x), address(predicted), address(residuals)
    return score_residuals(*places, rows.count, estimate.rank, 1, address(out)) < 1


def _hides_from_a_sample(problem: Problem, estimate: Estimate) -> bool:
    """Correlation of short reach. Rows that the fit does not keep have been judged in bins along x already."""
    is_kept = type(problem.source) is Rows and problem.source.is_own
    return is_serial(problem, estimate) or (not is_kept and has_structure(problem, estimate))


def _signs(problem: Problem, rows: Rows, estimate: Estimate) -> Signs:
    predicted = problem.evaluator.on_rows(rows, estimate.point)
    residuals, _ = standardise(problem.noise, rows.y, rows.weights, predicted[0], estimate)
    return signs_of(
        problem.noise, [column[None] for column in rows.x], predicted, residuals[None], estimate.rank
    )

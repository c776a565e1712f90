"""The test of one fit's noise."""

import math
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.inference.noise_test.allowance import Allowance
from gradfit.inference.noise_test.findings import examine, in_error_basis, standardise
from gradfit.inference.noise_test.long import examine_long, is_serial
from gradfit.inference.noise_test.outputs import added_up, curves_alone
from gradfit.inference.noise_test.screen import LEAST_DOF, Signs, signs_of_rows
from gradfit.models.program import Program
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure

_SAMPLE_ROWS, EXAMINED_ROWS = 2_048, 16_384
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
    if not is_tested(problem):
        return None
    if problem.model.output_count > 1 and (found := _by_output(problem, estimate)):
        return found
    return _if_clear(problem, estimate, _screen_score(problem, estimate))


def _by_output(problem: Problem, estimate: Estimate) -> Allowance | None:
    """Outputs that are too short to show anything alone may still do so together."""
    curves = curves_alone(problem)
    scores = [_screen_score(own, estimate) for own in curves]
    by_chance = math.sqrt(1 + math.log(len(curves)) / 5)  # as seldom reached by any, as 1 is by one
    if max(scores) < by_chance or not can_be_tested(estimate):
        return None
    found = tuple(
        _if_clear(own, own.assess(estimate.point, estimate.robust_scale), score) if score >= 1 else None
        for own, score in zip(curves, scores)
    )
    return added_up(problem, estimate, found) if any(found) else None


def _if_clear(problem: Problem, estimate: Estimate, score: float) -> Allowance | None:
    return _allowance(problem, estimate) if score >= 1 and can_be_tested(estimate) else None


def _screen_score(problem: Problem, estimate: Estimate) -> float:
    """From 1 up, the residuals need a closer look."""
    rows, evaluator, noise, rank = problem.source, problem.evaluator, problem.noise, estimate.rank
    if rows.count - rank < LEAST_DOF:
        return 0.0
    if type(rows) is not Rows or rows.count > EXAMINED_ROWS:
        if not can_be_tested(estimate):
            return 0.0
        rows = problem.some_rows(
            max(EXAMINED_ROWS if rows.count <= EXAMINED_ROWS else _SAMPLE_ROWS, 8 * rank)
        )
        if rows.count < problem.source.count and _hides_from_a_sample(problem, estimate):
            return math.inf
    if isinstance(evaluator, Program):
        scoring = noise.code, estimate.robust_scale, 1, 0.0
        return evaluator.score_residuals(rows, estimate.point, scoring, rank, noise.assumes_even)
    signs = _signs(problem, rows, estimate, 0)[0]
    return float(max(signs.serial[0], signs.uneven[0]))


@np.errstate(all="ignore")
def _allowance(problem: Problem, estimate: Estimate) -> Allowance | None:
    rows = problem.some_rows(max(EXAMINED_ROWS, 8 * estimate.size))
    signs, table, residuals, factors = _signs(problem, rows, estimate, estimate.size)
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


@np.errstate(all="ignore")
def _hides_from_a_sample(problem: Problem, estimate: Estimate) -> bool:
    """Correlation of short reach. Rows that the fit does not keep have been judged in bins along x already."""
    is_kept = type(problem.source) is Rows and problem.source.is_own
    return is_serial(problem, estimate) or (not is_kept and has_structure(problem, estimate))


@np.errstate(all="ignore")
def _signs(problem: Problem, rows: Rows, estimate: Estimate, width: int) -> tuple[Signs, Any, Any, Any]:
    """With what they were read from: the value and `width` derivatives, the residuals, and the rows' factors."""
    table, noise = problem.evaluator.on_rows(rows, estimate.point, width), problem.noise
    residuals, factors = standardise(noise, rows.y, rows.weights, table[0], estimate)
    columns = [x[None] for x in rows.x]
    signs = signs_of_rows(noise, columns, rows.y[None], table[:1], residuals[None], estimate.rank)
    return signs, table, residuals, factors

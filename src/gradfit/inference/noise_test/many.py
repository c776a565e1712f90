"""The test of many curves' noise, on arrays of curves that are equally long."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.inference.noise_test.findings import allowing, examine, in_error_basis, standardise
from gradfit.inference.noise_test.screen import LEAST_DOF, signs_of_rows
from gradfit.inference.noise_test.single import EXAMINED_ROWS, allowance_for, can_be_tested, is_tested
from gradfit.solvers.batch import Batch
from gradfit.solvers.bulk import evaluate_all, score_all
from gradfit.threads import in_parallel

_CELLS = 25_000


def allow_in_each(batch: Batch, estimate: Estimate) -> np.ndarray:
    """Change the errors of the curves whose noise is clearly uneven or correlated, and mark those.

    Returns the degrees of freedom of their errors, and NaN for the other curves.
    """
    dof = np.full(len(batch), np.nan)
    if not is_tested(batch):
        return dof
    is_quick = batch.evaluator.is_compiled and not batch.parameters.roles.thresholds
    is_quick &= batch.model.output_count == 1
    rows, ranks = batch.rows_per_curve, estimate.rank
    together = is_quick & (rows <= EXAMINED_ROWS) & (rows - ranks >= LEAST_DOF)
    if together.any():
        failed = np.flatnonzero(score_all(batch, estimate, together) >= 1)
        failed = failed[can_be_tested(estimate.take(failed))]
        in_parallel(partial(_allow, batch, estimate, dof), list(alike(batch, estimate, failed, _CELLS)))
    if not together.all():
        rest, found = ~together & can_be_tested(estimate), list[float]()
        batch.amend_each(estimate, rest, _allow_in_one, found)
        dof[rest] = found
    return dof


def alike(batch: Batch, estimate: Estimate, curves: np.ndarray, cells: int) -> Iterator[np.ndarray]:
    """The curves in lots that have the same number of rows and the same rank."""
    kinds = np.diff(batch.spans[curves]).ravel() * (estimate.size + 1) + estimate.take(curves).rank
    order = kinds.argsort(kind="stable")
    for same in np.split(curves[order], np.flatnonzero(np.diff(kinds[order])) + 1) if len(curves) else ():
        first, end = batch.spans[same[0]]
        size = max(1, cells // (end - first))
        yield from (same[k : k + size] for k in range(0, len(same), size))


@np.errstate(all="ignore")
def residuals_of(batch: Batch, estimate: Estimate, curves: np.ndarray, width: int) -> tuple[Any, ...]:
    """For curves that are equally long: x, y, the value with `width` derivatives, and both standardised."""
    spans, points, source = batch.spans[curves], estimate.point[curves], batch.source
    count, table = int(spans[0, 1] - spans[0, 0]), evaluate_all(batch, curves, points, width)
    are_adjacent = (spans[1:, 0] == spans[:-1, 1]).all()
    rows = slice(spans[0, 0], spans[-1, 1]) if are_adjacent else (spans[:, :1] + np.arange(count)).ravel()
    columns = [column[rows].reshape(-1, count) for column in source.columns]
    x, y, weights = columns[: source.inputs], columns[source.inputs], columns[-1] if source.weighted else 1.0
    totals = Estimate(estimate.numbers[:, curves, None], points, 0) if batch.noise.is_robust else estimate
    residuals, factors = standardise(batch.noise, y, weights, table[:, 0], totals)
    return x, y, table, residuals, table[:, 1:] * np.expand_dims(np.atleast_1d(factors), -2)


@np.errstate(all="ignore")
def _allow(batch: Batch, estimate: Estimate, dof: np.ndarray, curves: np.ndarray) -> None:
    x, y, table, residuals, jacobian = residuals_of(batch, estimate, curves, estimate.size)
    textbook = estimate.take(curves)
    units = np.sqrt((residuals * residuals).sum(axis=1) / (textbook.rows - textbook.rank))[:, None]
    signs = signs_of_rows(batch.noise, x, y, table[:, 0], residuals, int(textbook.rank[0]))
    found = examine(batch.noise, signs, x, table[:, 0], residuals, in_error_basis(jacobian, textbook), units)
    estimate.put(curves[found.is_clear], allowing(textbook, found).take(found.is_clear))
    dof[curves[found.is_clear]] = found.dof[found.is_clear]


def _allow_in_one(problem: Any, estimate: Estimate, dof: list[float]) -> Estimate:
    dof.append(np.nan)
    if allowance := allowance_for(problem, estimate):
        dof[-1] = allowance.dof
    return allowance.estimate if allowance else estimate

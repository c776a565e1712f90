"""The test of many curves' noise, on arrays of curves that are equally long."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.inference.noise_test.findings import allowing, examine, in_error_basis, standardise
from gradfit.inference.noise_test.screen import signs_of
from gradfit.inference.noise_test.single import SCREENED_ROWS, allowance_for, can_be_tested, is_tested
from gradfit.solvers.batch import Batch
from gradfit.solvers.bulk import evaluate_all, with_factors
from gradfit.threads import in_parallel

_SCREENED_CELLS, _EXAMINED_CELLS = 100_000, 25_000


def allow_in_each(batch: Batch, estimate: Estimate) -> None:
    """Change the errors of the curves whose noise is clearly uneven or correlated, and mark those."""
    if not is_tested(batch):
        return
    tested = can_be_tested(estimate)
    is_quick = batch.evaluator.is_compiled and not batch.parameters.roles.thresholds
    together = tested & is_quick & (batch.rows_per_curve <= SCREENED_ROWS)
    if lots := list(alike(batch, estimate, np.flatnonzero(together), _SCREENED_CELLS)):
        failed = np.concatenate(in_parallel(partial(_failing, batch, estimate), lots))
        in_parallel(partial(_allow, batch, estimate), list(alike(batch, estimate, failed, _EXAMINED_CELLS)))
    batch.amend_each(estimate, tested & ~together, _allow_in_one)


def alike(batch: Batch, estimate: Estimate, curves: np.ndarray, cells: int) -> Iterator[np.ndarray]:
    """The curves in lots that have the same number of rows and the same rank."""
    kinds = batch.rows_per_curve[curves] * (estimate.size + 1) + estimate.rank[curves]
    order = kinds.argsort(kind="stable")
    for same in np.split(curves[order], np.flatnonzero(np.diff(kinds[order])) + 1) if len(curves) else ():
        first, end = batch.spans[same[0]]
        size = max(1, cells // (end - first))
        yield from (same[k : k + size] for k in range(0, len(same), size))


@np.errstate(all="ignore")
def residuals_of(
    batch: Batch, estimate: Estimate, curves: np.ndarray, width: int
) -> tuple[Any, Any, Any, Any]:
    """For curves that are equally long: x, the value with `width` derivatives, and both standardised."""
    spans, points, source = batch.spans[curves], estimate.point[curves], batch.source
    count, table = int(spans[0, 1] - spans[0, 0]), evaluate_all(batch, curves, points, width)
    are_adjacent = (spans[1:, 0] == spans[:-1, 1]).all()
    rows = slice(spans[0, 0], spans[-1, 1]) if are_adjacent else (spans[:, :1] + np.arange(count)).ravel()
    columns = [column[rows].reshape(-1, count) for column in source.columns]
    x, y, weights = columns[: source.inputs], columns[source.inputs], columns[-1] if source.weighted else 1.0
    totals = Estimate(estimate.numbers[:, curves, None], points, 0) if batch.noise.is_robust else estimate
    residuals, factors = standardise(batch.noise, y, weights, table[:, 0], totals)
    return x, table, residuals, table[:, 1:] * np.expand_dims(np.atleast_1d(factors), -2)


def _failing(batch: Batch, estimate: Estimate, curves: np.ndarray) -> np.ndarray:
    x, table, residuals, _ = residuals_of(batch, estimate, curves, 0)
    signs = signs_of(batch.noise, x, table[:, 0], residuals, estimate.take(curves[0]).rank)
    return np.asarray(curves[np.maximum(signs.serial, signs.uneven) >= 1])


@np.errstate(all="ignore")
def _allow(batch: Batch, estimate: Estimate, curves: np.ndarray) -> None:
    x, table, residuals, jacobian = residuals_of(batch, estimate, curves, estimate.size)
    textbook = estimate.take(curves)
    if len(textbook.numbers) < Estimate.width(estimate.size, with_factor=True):
        textbook = with_factors(batch.take(curves), textbook)
    units = np.sqrt((residuals * residuals).sum(axis=1) / (textbook.rows - textbook.rank))[:, None]
    signs = signs_of(batch.noise, x, table[:, 0], residuals, int(textbook.rank[0]))
    found = examine(batch.noise, signs, x, table[:, 0], residuals, in_error_basis(jacobian, textbook), units)
    estimate.put(curves[found.is_clear], allowing(textbook, found).take(found.is_clear))


def _allow_in_one(problem: Any, estimate: Estimate) -> Estimate:
    allowance = allowance_for(problem, estimate)
    return allowance.estimate if allowance else estimate

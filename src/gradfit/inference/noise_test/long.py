"""Correlation in data too long to hold at once: the sums over stretches of rows stand in for the rows."""

import math
from functools import partial
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.inference.noise_test.causes import NOISE
from gradfit.inference.noise_test.findings import (
    ALSO_SERIAL,
    Findings,
    in_error_basis,
    record_spectra,
    shares,
    standardise,
)
from gradfit.inference.noise_test.levels import Level, cholesky
from gradfit.inference.noise_test.screen import LEAST_RHO, is_sorted_by_y, serial_signs
from gradfit.inference.noise_test.spectrum import cosines, fit_spectra
from gradfit.models.evaluator import Evaluator
from gradfit.noise import Noise
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import standardised

_STRETCHES = 2_048
_RUNS, _RUN = 32, 128
_CELLS = 1 << 19  # of the Jacobian at a time
_CLEAR_Z = 4.5


def is_serial(problem: Problem, estimate: Estimate) -> bool:
    """Whether neighbours in the table are alike, by the fit's own sums or, if it left none, by some runs of rows."""
    rho, count = estimate.serial / (estimate.pearson or math.inf), estimate.rows
    if not rho:
        firsts = np.linspace(0, count - _RUN, min(_RUNS, count // _RUN)).astype(int)
        rows = problem.source.take((firsts[:, None] + np.arange(_RUN)).ravel())
        residuals = standardised(problem, rows, estimate)[1]
        rho, count = residuals[1:] @ residuals[:-1] / (residuals @ residuals), rows.count
    return bool(abs(rho) > max(LEAST_RHO, _CLEAR_Z / math.sqrt(count)))


def examine_long(
    problem: Problem, estimate: Estimate, sample: Rows, found: Findings, unit: float, order: Any
) -> Findings:
    """`found` is what the sample showed, along x if there is an `order`. It still gives the noise's level."""
    size, source = estimate.size, problem.source
    level = found.levels and found.levels.of_curve(0, unit)
    edges = None
    by_y = is_sorted_by_y([column[None] for column in sample.x], sample.y[None])[0]
    if by_y and sample.inputs > 1:  # no order is left in which to look
        return found._replace(serial=np.zeros(1), spectra=None)
    if order is not None and (by_y or not is_serial(problem, estimate)):
        edges = np.sort(sample.columns[0])[np.arange(1, _STRETCHES) * sample.count // _STRETCHES]
    task = partial(_sums, problem.evaluator, problem.noise, estimate, level or unit, edges, source.count)
    stretches, products = _added(source.map(task, _added))
    stretches = stretches[:, stretches[0] > 0]
    residuals, weighted, influence = np.split(stretches[1:] / np.sqrt(stretches[0]), [1, 1 + size])
    variance, plain, loud = (
        products[0, 0] / source.count,
        products[1:-size, 1:-size],
        products[-size:, -size:],
    )

    # The sums are in the units of the Jacobian, which this makes orthonormal.
    inverse = np.linalg.inv(cholesky(plain))
    loud, waves = inverse @ loud @ inverse.T * variance / unit**2, cosines(inverse @ influence)[None] / unit
    found.sandwich[0], count = loud, residuals.shape[1]
    if count < 4 * size + 32:
        return found._replace(serial=np.zeros(1), spectra=None)
    excess = math.log((residuals * residuals).mean() / variance + 1e-300)
    between = serial_signs(residuals, size)[0]
    serial = max(abs(excess) * math.sqrt(count / 2) / _CLEAR_Z, between)
    found.serial[0] = serial if serial >= 1 else 0.0
    if not found.serial[0]:
        found.dof[0] = found.point_dof[0] = sample.count if level else source.count
        return found._replace(spectra=None)
    spectra = fit_spectra(cosines(residuals), cosines(weighted)[None], shares(waves))
    if between < ALSO_SERIAL:  # the stretches are longer than the noise's memory
        flat = np.full_like(spectra.variances, (residuals * residuals).sum() / (count - size))
        spectra = spectra._replace(variances=flat, dof=np.array([count - size]), cause=np.array([NOISE]))
    record_spectra(found, [0], spectra, waves, np.array([variance]), problem.noise)
    # What swings within a stretch meets noise that is faster than any seen here, and no louder than the fastest.
    within = loud / variance - waves[0] @ waves[0].T
    found.sandwich[0] += (
        within * max(spectra.variances[0, -1], 0.01 * variance) * found.point_variance[0] / variance
    )
    return found._replace(spectra=spectra)


def _sums(
    evaluator: Evaluator,
    noise: Noise,
    estimate: Estimate,
    level: Level | float,
    edges: np.ndarray | None,
    total: int,
    rows: Rows,
    begin: int,
    end: int,
) -> tuple[np.ndarray, np.ndarray]:
    """By stretch: the count, the residuals and the Jacobian over the level, and the Jacobian times it.

    Then the products of the residuals, of the Jacobian, and of the Jacobian times the level.
    """
    size, step = estimate.size, _CELLS // (estimate.size + 8)
    stretches, products = np.zeros((2 + 2 * size, _STRETCHES)), np.zeros((1 + 2 * size, 1 + 2 * size))
    for first in range(begin, end, step):
        part = Rows([column[first : min(first + step, end)] for column in rows.columns], rows.inputs)
        table = evaluator.evaluate(part.x, estimate.point, size)
        with np.errstate(all="ignore"):
            residuals, factors = standardise(noise, part.y, part.weights, table[0], estimate)
            deviations = level.at(part.x, table[0]) if isinstance(level, Level) else level
            basis = in_error_basis(table[1:] * factors, estimate)
            terms = np.vstack(
                [np.ones(part.count), residuals / deviations, basis / deviations, basis * deviations]
            )
        if edges is None:
            places = (rows.offset + first + np.arange(part.count)) * _STRETCHES // total
            firsts = np.flatnonzero(np.diff(places, prepend=-1))
            stretches[:, places[firsts]] += np.add.reduceat(terms, firsts, axis=1)
        else:
            places = edges.searchsorted(part.columns[0])
            stretches += [np.bincount(places, row, _STRETCHES) for row in terms]
        terms[2 : 2 + size] = basis
        products += terms[1:] @ terms[1:].T
    return stretches, products


def _added(parts: list[tuple[np.ndarray, np.ndarray]]) -> Any:
    return tuple(sum(same) for same in zip(*parts))

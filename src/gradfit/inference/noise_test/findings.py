"""From residuals that failed the screen to the covariance that allows for them. Arrays have a row for each curve.

Where the rows of Q are the Jacobian in the basis that makes the textbook covariance the identity, and Σ is
the noise's covariance, the parameters' covariance in that basis is the sandwich QΣQᵀ.
"""

from typing import Any, NamedTuple

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.whiteness import ALTERNATING_LIMIT, DRIFT_ROWS, SERIAL_LIMIT, per_correlation
from gradfit.inference.noise_test.causes import SHAPE
from gradfit.inference.noise_test.levels import Levels, cholesky, fit_levels, orthonormal
from gradfit.inference.noise_test.screen import Signs, in_order, serial_signs
from gradfit.inference.noise_test.spectrum import Spectra, cosines, fit_spectra
from gradfit.noise import Noise

# Once one fault is clear, a weaker sign of the other is believed too.
ALSO_UNEVEN, ALSO_SERIAL = 0.65, 0.65


class Findings(NamedTuple):
    """For each curve. `serial` and `uneven` are the scores of the faults allowed for, and otherwise zero."""

    serial: np.ndarray
    uneven: np.ndarray
    sandwich: np.ndarray
    dof: np.ndarray
    point_dof: np.ndarray  # of the noise of one new point
    point_variance: np.ndarray  # as a multiple of the textbook's, or of the level's
    cause: np.ndarray  # of the correlation, as its place in CAUSES
    levels: Levels | None = None  # of the curves with uneven noise
    spectra: Spectra | None = None  # of those with correlated noise

    @property
    def is_clear(self) -> np.ndarray:
        return np.maximum(self.serial, self.uneven) >= 1


def standardise(
    noise: Noise, y: Any, weights: Any, predicted: np.ndarray, totals: Estimate
) -> tuple[Any, Any]:
    """The residuals on a scale on which they should scatter alike, and each row's factor that puts them there."""
    if noise.assumes_even:
        return y - predicted, 1.0
    factors = np.nan_to_num(noise.standardised(weights * np.ones_like(y), predicted), posinf=0.0)
    return noise.tamed((y - predicted) * factors, totals), factors


def in_error_basis(jacobian: np.ndarray, estimate: Estimate) -> np.ndarray:
    """A direction that the data do not determine gets a row of zeros."""
    factor = np.where(estimate.dependent[..., None] != 0, 0.0, estimate.covariance_factor)
    basis = factor @ jacobian
    return basis if np.isfinite(basis.sum()) else np.nan_to_num(basis, posinf=0.0, neginf=0.0)


def examine(
    noise: Noise, signs: Signs, columns: Any, predicted: Any, residuals: Any, basis: Any, units: Any
) -> Findings:
    """`units` are the textbook's standard deviations, by which the residuals are divided."""
    predicted, residuals, basis, *columns = (
        in_order(each, signs.order) for each in (predicted / units, residuals / units, basis, *columns)
    )
    (curves, count), basis = residuals.shape, orthonormal(basis)[0]
    uneven = np.where(signs.uneven > ALSO_UNEVEN, signs.uneven, 0.0)
    freedom = count - (basis * basis).sum(axis=(1, 2))
    weighted, influence, doubt, levels = basis.copy(), basis.copy(), 1 / freedom, None
    if len(chosen := np.flatnonzero(uneven)):
        levels = fit_levels([c[chosen] for c in columns], predicted[chosen], residuals[chosen], basis[chosen])
        residuals[chosen], weighted[chosen] = levels.residuals, levels.basis
        influence[chosen] *= levels.deviations[:, None]
        doubt[chosen] *= 1.5 * levels.terms
    serial = _serial_score(residuals, weighted) / (1.0 if noise.assumes_even else _clumping(residuals))
    is_believed = serial >= np.where(uneven > 0, ALSO_SERIAL, 1.0)
    serial = np.where(is_believed, np.maximum(serial, signs.serial), 0.0)
    found = Findings(
        serial, uneven, influence @ influence.mT, 1 / doubt, 1 / doubt, np.ones(curves), np.zeros(curves, int)
    )
    spectra = None
    if len(chosen := np.flatnonzero(serial)):
        waves, spread = cosines(influence[chosen]), (residuals[chosen] ** 2).mean(axis=1)
        spectra = fit_spectra(cosines(residuals[chosen]), cosines(weighted[chosen]), shares(waves))
        spectra = spectra._replace(dof=spectra.dof / _unseen(influence[chosen], weighted[chosen]))
        record_spectra(found, chosen, spectra, waves, spread + spectra.removed, noise)
    return found._replace(levels=levels, spectra=spectra)


def _unseen(influence: np.ndarray, weighted: np.ndarray) -> np.ndarray:
    """The share of the values' error that a weighted fit would have too. The rest shows in its residuals."""
    both = ((influence @ weighted.mT) ** 2).sum(axis=(1, 2))
    return np.asarray((both / ((influence * influence).sum(axis=(1, 2)) + 1e-300)).clip(0.3, 1))


def shares(waves: np.ndarray) -> np.ndarray:
    """Of each cosine in the influence on the parameters, with each direction counting alike."""
    squares = waves * waves
    return np.asarray((squares / (squares.sum(axis=2, keepdims=True) + 1e-300)).sum(axis=1))


def record_spectra(
    found: Findings, chosen: Any, spectra: Spectra, waves: np.ndarray, variance: np.ndarray, noise: Noise
) -> None:
    """`variance` is that of one row. Where it is stated, the spectrum only shares it out."""
    unit = variance if noise.is_known else np.ones_like(variance)
    found.sandwich[chosen] = (waves * spectra.variances[:, None]) @ waves.mT / unit[:, None, None]
    found.point_variance[chosen] = variance / unit
    found.dof[chosen] = np.minimum(spectra.dof, found.dof[chosen])
    alike = spectra.variances.sum(axis=1) ** 2 / (spectra.variances**2).sum(axis=1)
    found.point_dof[chosen] = np.minimum(found.point_dof[chosen], np.maximum(alike, spectra.dof))
    found.cause[chosen] = spectra.cause


def _clumping(residuals: np.ndarray) -> np.ndarray:
    """How much further chance carries the serial score where some stretches are quiet, as empty bins are."""
    products, variance = residuals[:, 1:] * residuals[:, :-1], (residuals * residuals).mean(axis=1) + 1e-300
    rho = products.mean(axis=1) / variance
    return np.asarray(np.sqrt((products * products).mean(axis=1) / variance**2 / (1 + 2 * rho * rho)).clip(1))


def _serial_score(residuals: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The screen's score, with what this very fit takes out in place of what a smooth curve would."""
    count, fitted = residuals.shape[1], (basis * basis).sum(axis=(1, 2))
    taken, dof = (basis[..., 1:] * basis[..., :-1]).sum(axis=(1, 2)), count - fitted
    rho = (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1) / ((residuals * residuals).sum(axis=1) + 1e-300)
    others = serial_signs(residuals, 2) if count >= DRIFT_ROWS else 0.0
    z = (rho + taken / dof) * per_correlation(count, dof)
    return np.maximum(np.maximum(z / SERIAL_LIMIT, -z / ALTERNATING_LIMIT), others)


def allowing(estimate: Estimate, found: Findings) -> Estimate:
    """A copy of the curves' estimate that allows for what was found, and has marks of it."""
    allowed = with_sandwich(estimate, found.sandwich)
    allowed.is_uneven, allowed.is_correlated = found.uneven >= 1, (found.serial >= 1) & (found.cause != SHAPE)
    return allowed


@np.errstate(all="ignore")
def with_sandwich(estimate: Estimate, sandwich: np.ndarray) -> Estimate:
    allowed = Estimate(estimate.numbers.copy(), estimate.point, estimate.size)
    allowed.covariance_factor[:] = cholesky(sandwich).mT @ estimate.covariance_factor
    errors = allowed.error_of(np.eye(estimate.size))
    allowed.errors[:] = np.where(np.isfinite(estimate.errors), errors, estimate.errors)
    return allowed

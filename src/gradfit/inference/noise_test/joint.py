"""The test of the noise of curves that share parameters. The curves are judged together, as each may be short."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.whiteness import SERIAL_LIMIT
from gradfit.inference.noise_test.allowance import Allowance
from gradfit.inference.noise_test.causes import CAUSES
from gradfit.inference.noise_test.findings import in_error_basis, shares, with_sandwich
from gradfit.inference.noise_test.levels import Level, fit_levels, orthonormal, without
from gradfit.inference.noise_test.many import alike, residuals_of
from gradfit.inference.noise_test.screen import LEAST_DOF, LEAST_RHO, in_order, signs_of
from gradfit.inference.noise_test.single import EXAMINED_ROWS, is_rounding, is_tested
from gradfit.inference.noise_test.spectrum import cosines, fit_spectra
from gradfit.solvers.batch import Batch
from gradfit.solvers.residuals import f_score, order_along

_CELLS = 50_000
_CURVES_DIFFER, _LEAST_SPREAD = 3.8, 0.02  # a z-score, and the variance of the curves' variances that matters


@dataclass
class _Lot:
    """Curves that are equally long, in the order of x. Residuals are in units of the textbook's noise."""

    curves: np.ndarray
    x: list[np.ndarray]
    predicted: np.ndarray
    residuals: np.ndarray
    basis: np.ndarray

    def standardise(self, level: Level | None) -> None:
        self.deviations = level.at(self.x, self.predicted) if level else np.ones_like(self.predicted)
        self.weighted = orthonormal(self.basis / self.deviations[:, None])[0]
        self.clean = without(self.weighted, self.residuals / self.deviations)
        self.dof = (self.clean.shape[1] - (self.weighted**2).sum(axis=(1, 2))).clip(1e-6)


@dataclass(frozen=True)
class JointAllowance:
    """For all the curves: their estimate, and each one's degrees of freedom and factor on the level."""

    estimate: Estimate
    dof: np.ndarray
    factors: np.ndarray
    level: Level | None
    cause: str
    is_uneven: bool

    def of_curve(self, index: int) -> Allowance:
        dof, factor, estimate = (
            self.dof[index].item(),
            self.factors[index].item(),
            self.estimate.take([index]),
        )
        return Allowance(
            estimate.take(0), dof, max(dof, LEAST_DOF), factor, self.level, self.cause, self.is_uneven
        )


@np.errstate(all="ignore")
def allow_jointly(
    batch: Batch, curves: Estimate, joint: Estimate, common: list[int]
) -> JointAllowance | None:
    """In each curve's factor of the covariance, the rows at `common` stand for the shared parameters."""
    dof = curves.rows.sum() - curves.rank.sum() + (len(batch) - 1) * joint.rank
    if not (is_tested(batch) and joint.converged and dof >= LEAST_DOF) or is_rounding(joint):
        return None
    lots = [_lot(batch, curves, part) for part in alike(batch, curves, np.arange(len(batch)), _CELLS)]
    unit = math.sqrt(_total(lots, lambda lot: lot.residuals**2) / dof)
    for lot in lots:
        lot.residuals /= unit
        lot.standardise(None)
    rho, serial = _serial(lots)
    level = _level(lots, rho if serial else 0.0) if batch.noise.assumes_even else None
    if level:
        for lot in lots:
            lot.standardise(level)
        rho, serial = _serial(lots)
    differ = batch.noise.assumes_even and _curves_differ(lots, rho if serial else 0.0)
    if not (level or serial or differ):
        return None

    sandwiches, causes = np.zeros((len(batch), curves.size, curves.size)), list[int]()
    variances, freedom = np.empty((2, len(batch)))
    for lot in lots:
        if serial and lot.clean.shape[1] - curves.size >= LEAST_DOF:
            found = _correlated(lot, differ, batch.noise.is_known, causes)
        else:
            found = _independent(lot, differ, dof / 3.0)
        sandwiches[lot.curves], variances[lot.curves], freedom[lot.curves] = found
    if not (level or differ or causes):
        return None
    shared = np.ix_(range(len(batch)), common, common)
    sandwiches[shared] = sandwiches[shared].sum(axis=0)
    cause = CAUSES[int(np.median(causes))] if causes else ""
    level = level and replace(level, unit=level.unit * unit)
    return JointAllowance(
        with_sandwich(curves, sandwiches), freedom, np.sqrt(variances), level, cause, bool(level or differ)
    )


def _independent(lot: _Lot, differ: bool, pooled_dof: float) -> tuple[Any, Any, Any]:
    """Each curve's sandwich, its variance beside the level, and its degrees of freedom."""
    influence, is_own = lot.basis * lot.deviations[:, None], differ & (lot.dof >= 1)
    variances = np.where(is_own, ((lot.clean**2).sum(axis=1) / lot.dof).clip(1e-9), 1.0)
    return (
        influence @ influence.mT * variances[:, None, None],
        variances,
        np.where(is_own, lot.dof, pooled_dof),
    )


def _correlated(lot: _Lot, differ: bool, is_known: bool, causes: list[int]) -> tuple[Any, Any, Any]:
    """The same with a spectrum, which curves of one loudness have in common. Their biases do not average out."""
    waves = cosines(lot.basis * lot.deviations[:, None])
    spectra = fit_spectra(cosines(lot.clean), cosines(lot.weighted), shares(waves))
    spectrum, dof, variances = spectra.variances, spectra.dof, (lot.clean**2).mean(axis=1) + spectra.removed
    if not differ:
        spectrum, dof = (
            np.exp(np.log(spectrum).mean(axis=0, keepdims=True)),
            np.median(dof) * math.sqrt(len(dof)),
        )
        variances = variances.mean(keepdims=True)
    if is_known:
        spectrum, variances = spectrum / variances[:, None], np.ones(1)
    causes += spectra.cause.tolist()
    return (waves * spectrum[:, None]) @ waves.mT, variances, dof


def _lot(batch: Batch, estimate: Estimate, curves: np.ndarray) -> _Lot:
    x, _, table, residuals, jacobian = residuals_of(batch, estimate, curves, estimate.size)
    order = order_along(x[0]) if len(x) == 1 else None
    parts = (table[:, 0], residuals, in_error_basis(jacobian, estimate.take(curves)))
    predicted, residuals, basis = (in_order(each, order) for each in parts)
    return _Lot(curves, [in_order(column, order) for column in x], predicted, residuals, basis)


def _total(lots: list[_Lot], terms: Callable[[_Lot], Any]) -> float:
    return float(sum(np.sum(terms(lot)) for lot in lots))


def _serial(lots: list[_Lot]) -> tuple[float, bool]:
    """The correlation of neighbours, and whether it is clear. Loud curves make fewer rows count."""
    dof, squares = _total(lots, lambda lot: lot.dof), _total(lots, lambda lot: lot.clean**2) + 1e-300
    products = _total(lots, lambda lot: lot.clean[:, 1:] * lot.clean[:, :-1])
    taken = _total(lots, lambda lot: lot.weighted[..., 1:] * lot.weighted[..., :-1])
    rho = products / squares + taken / dof
    spread = math.sqrt(_total(lots, lambda lot: (lot.clean[:, 1:] * lot.clean[:, :-1]) ** 2)) / squares
    return min(rho, 0.99), rho > max(LEAST_RHO, (SERIAL_LIMIT + 0.2) * max(spread, 1 / math.sqrt(dof)))


def _level(lots: list[_Lot], rho: float) -> Level | None:
    """One course of the noise for all curves, from residuals that have their leverage made up for."""
    kept = np.concatenate([1 - (lot.basis**2).sum(axis=1).ravel() for lot in lots])
    used = np.flatnonzero(kept > 0.2)
    used = used[np.linspace(0, len(used) - 1, min(len(used), EXAMINED_ROWS)).astype(int)]
    if len(used) < LEAST_DOF:
        return None
    arrays = [[lot.residuals, lot.predicted, *lot.x] for lot in lots]
    residuals, predicted, *x = (np.concatenate([*map(np.ravel, same)])[None, used] for same in zip(*arrays))
    residuals = residuals / np.sqrt(kept[used])
    if signs_of(x, predicted, residuals, 0).uneven[0] * math.sqrt(1 - rho * rho) < 1.05:
        return None
    return fit_levels(x, predicted, residuals, np.zeros_like(residuals)[:, None]).of_curve(0, 1.0)


def _curves_differ(lots: list[_Lot], rho: float) -> bool:
    """Bartlett's test, on as many rows as the correlation leaves."""
    dof = np.concatenate([lot.dof for lot in lots])
    squares = np.concatenate([(lot.clean**2).sum(axis=1) for lot in lots])[dof >= 1]
    if len(dof := dof[dof >= 1]) < 2:
        return False
    ratios = squares / dof / (squares.sum() / dof.sum()) + 1e-9
    statistic = np.sum(dof * -np.log(ratios)) / np.mean(1 + 1 / (3 * dof)) * (1 - rho * rho) / (1 + rho * rho)
    is_large = statistic - len(dof) > _LEAST_SPREAD * dof.sum() / 2
    return bool(is_large and f_score(statistic / (len(dof) - 1), len(dof) - 1) > _CURVES_DIFFER)

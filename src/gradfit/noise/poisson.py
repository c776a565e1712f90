"""Counts."""

from typing import Any

import numpy as np

from gradfit.errors import Note
from gradfit.jit.elementary import log1p
from gradfit.jit.lanes import Lanes, broadcast, select, sqrt
from gradfit.noise.base import Noise, Sample, Terms, Totals, ratio_test

_SOFT_ZERO = 1e-6  # counts
_LARGE_VARIANCE = 1e9  # past this single counts do not matter, and SciPy's exact quantile may never return


class Poisson(Noise):
    """The noise of counts, whose variance is their mean."""

    name, minimised = "poisson", "the Poisson deviance"
    row_loss, row_psi = "2*(y*log(y/f) - y + f)", "(f - y)/f"
    residual_name = "Pearson"
    is_absolute, allows_negative, power = True, False, 0.5

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        """An empty bin pulls the curve down to zero, where a stiff spring holds it, so steps can slide along."""
        empty, below = y == 0.0, select(f < 0.0, f, 0.0)
        root = sqrt(select(empty & (f < _SOFT_ZERO), _SOFT_ZERO, f))
        excess = (y - f) / f
        logarithm = log1p(select(excess > -0.5, excess, (f - y) / y)) * select(excess > -0.5, 1.0, -1.0)
        deviance = select(empty, 2.0 * f + below * below / _SOFT_ZERO, 2.0 * (y * logarithm - (y - f)))
        residual = select(empty, -root * (1.0 + below / _SOFT_ZERO), (y - f) / root)
        return w / root, w * residual, w * w * deviance, broadcast(1.0)

    def as_squares(self, y: np.ndarray, weights: np.ndarray, is_series: bool) -> tuple[Any, Any]:
        return y, weights / np.sqrt(np.maximum(y, 1.0))

    def likelihood_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        from scipy.special import gammaln, xlogy

        return float(-2 * weights**2 @ (xlogy(y, y) - y - gammaln(y + 1)))

    def deviance(self, totals: Totals) -> float:
        return totals.merit

    def prediction_band(
        self, values: np.ndarray, errors: np.ndarray, scale: float | None, level: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A count whose mean is itself uncertain follows a negative binomial law; a large one, a gamma law."""
        from scipy.stats import gamma, nbinom

        means, shares = np.maximum(values, 1e-12), 0.5 + np.array([[-0.5], [0.5]]) * level
        excess = np.maximum(errors**2, 1e-9 * means)
        variances = means + excess
        small = variances < _LARGE_VARIANCE * np.minimum(means, 1.0)
        ends = np.rint(gamma.ppf(shares, means / variances * means) * (variances / means))
        ends[:, small] = nbinom.ppf(shares, (means**2 / excess)[small], (means / variances)[small])
        return np.where(np.isinf(variances), 0.0, ends[0]), np.where(np.isinf(variances), np.inf, ends[1])

    def simulate(
        self, random: np.random.Generator, count: int, curve: np.ndarray, weights: np.ndarray, residuals: Any
    ) -> np.ndarray:
        """A row of weight w is the mean of w counts."""
        means, shape = np.maximum(curve, 0.0) * weights**2, (count, len(curve))
        if means.max() > _LARGE_VARIANCE**2:  # beyond NumPy's counts
            return super().simulate(random, count, curve, weights, residuals)
        return random.poisson(means, shape) / weights**2

    def scatter(self, totals: Totals, dof: int, sample: Sample) -> tuple[float, float]:
        """Nearly empty bins say little and scatter wildly, so they are left out."""
        means, residuals = sample()
        return dispersion(residuals, means, totals.rank)

    def scatter_note(self, ratio: float, verdict: str) -> Note | None:
        text = (
            f"The counts scatter more than Poisson noise allows (dispersion {ratio:.3g}), so the errors are "
            f"{verdict}. Scale them by that, or use the relative loss."
        )
        remedies = {"Use the relative loss": {"loss": "relative"}}
        return Note("overdispersed", text, remedies) if ratio > 1 else None

    def nested_test(self, gain: float, extra: int, reduced_chi2: float, dof: int) -> tuple[float, float]:
        return ratio_test(gain, extra)


def dispersion(residuals: np.ndarray, variances: np.ndarray, rank: int) -> tuple[float, float]:
    """`Noise.scatter` for counts, from the rows whose variance is at least one count."""
    full = variances >= 1
    freedom = full.sum() - rank
    if freedom < 1:
        return 1.0, 0.0
    return float(np.sum(residuals[full] ** 2) / freedom), float(freedom / np.mean(1 + 0.5 / variances[full]))

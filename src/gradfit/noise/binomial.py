"""Successes among trials."""

from typing import Any

import numpy as np

from gradfit.errors import InputError, Note
from gradfit.jit.kernels import inline
from gradfit.jit.lanes import Lanes, broadcast, select, sqrt
from gradfit.noise.base import Noise, Sample, Terms, Totals, ratio_test
from gradfit.noise.poisson import Poisson, dispersion

_count_terms = inline(Poisson.row_terms)
_LAST_DIGIT = 2.0**-53  # a probability that is nearer to 1 rounds to it
_MANY_TRIALS = 10_000  # from here SciPy's exact quantile, which adds up every count, is slow


class Binomial(Noise):
    """The noise of successes among trials. The rows hold y as a share, and the trials as its weight."""

    name, minimised = "binomial", "the binomial deviance"
    row_loss, row_psi = "2*(y*log(y/f) + (1 - y)*log((1 - y)/(1 - f)))", "(f - y)/(f*(1 - f))"
    residual_name = "Pearson"
    is_absolute, power = True, 0.5
    y_rule = "is not a whole number from 0 to its trials (1, unless trials= or --trials gives them)"

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        """The deviance is that of two counts, the successes and the failures."""
        one = broadcast(1.0)
        hits = _count_terms(y, select(f == 0.0, _LAST_DIGIT * _LAST_DIGIT, f), one, scale)
        misses = _count_terms(1.0 - y, select(f == 1.0, _LAST_DIGIT, 1.0 - f), one, scale)
        factor = sqrt(hits[0] * hits[0] + misses[0] * misses[0])
        residual = (hits[0] * hits[1] - misses[0] * misses[1]) / factor
        return w * factor, w * residual, w * w * (hits[2] + misses[2]), one

    @np.errstate(all="ignore")
    def target(self, y: np.ndarray, stated: Any) -> np.ndarray:
        trials = stated if self.weighting == "trials" else 1.0
        is_impossible = (y < 0) | (y > trials) | (np.abs(y - np.rint(y)) > 1e-9 * y)
        return np.where(is_impossible, np.inf, y / trials)

    def as_squares(self, y: np.ndarray, weights: np.ndarray, is_series: bool) -> tuple[Any, Any]:
        trials = weights**2
        shares = (y * trials + 0.5) / (trials + 1)
        return y, weights / np.sqrt(np.maximum(shares * (1 - shares), _LAST_DIGIT))

    def eased(self, y: np.ndarray, lifts: np.ndarray, share: float) -> np.ndarray:
        return (y + 0.5 * share) / (1 + share)

    @np.errstate(all="ignore")
    def standardised(self, residuals: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return residuals / np.sqrt(predicted * (1 - predicted))

    def likelihood_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        from scipy.special import gammaln, xlogy

        trials = weights**2
        hits, misses = y * trials, (1 - y) * trials
        ways = gammaln(trials + 1) - gammaln(hits + 1) - gammaln(misses + 1)
        return -2 * float(np.sum(ways + xlogy(hits, y) + xlogy(misses, 1 - y)))

    def deviance(self, totals: Totals) -> float:
        return totals.merit

    def confidence_band(self, values: np.ndarray, errors: np.ndarray, quantile: float) -> Any:
        """Even in the log-odds, so that it stays between 0 and 1."""
        from scipy.special import expit, logit

        low, high = super().confidence_band(values, errors, quantile)
        reach = quantile * errors / (values * (1 - values))
        # At the very edge the log-odds say nothing.
        is_inside = (values > 0) & (values < 1) & (reach < -np.log(_LAST_DIGIT) / 2)
        return (
            np.where(is_inside, expit(logit(values) - reach), low.clip(0, 1)),
            np.where(is_inside, expit(logit(values) + reach), high.clip(0, 1)),
        )

    def knows_new_noise(self, common_weight: float | None) -> bool:
        return common_weight is not None

    def prediction_band(
        self, values: np.ndarray, errors: np.ndarray, scale: float | None, level: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Successes whose probability is itself uncertain follow a beta-binomial law; many, a beta law."""
        from scipy.stats import beta, betabinom

        if scale is None:
            raise InputError(
                "The rows differ in their trials, so a new point's noise is unknown. Give sigma."
            )
        trials, shares = max(round(scale**-2), 1), 0.5 + np.array([[-0.5], [0.5]]) * level
        means, law = values.clip(1e-12, 1 - 1e-12), betabinom if trials < _MANY_TRIALS else beta
        doubt = (errors**2 / (means * (1 - means))).clip(1e-9 / trials, 0.999)
        size = 1 / (doubt if law is betabinom else doubt + (1 - doubt) / trials) - 1
        shapes = means * size, (1 - means) * size
        low, high = beta.ppf(shares, *shapes) if law is beta else law.ppf(shares, trials, *shapes) / trials
        return low, high

    def simulate(
        self, random: np.random.Generator, count: int, curve: np.ndarray, weights: np.ndarray, residuals: Any
    ) -> np.ndarray:
        trials = np.maximum(np.rint(weights**2), 1).astype(np.int64)
        return random.binomial(trials, curve.clip(0, 1), (count, len(curve))) / trials

    def scatter(self, totals: Totals, dof: int, sample: Sample) -> tuple[float, float]:
        """Rows that expect hardly a success or a failure, as single trials do, say nothing of it."""
        means, residuals = sample()
        return dispersion(residuals, means * (1 - means) * totals.weight / totals.rows, totals.rank)

    def scatter_note(self, ratio: float, verdict: str) -> Note | None:
        text = (
            f"The successes scatter more than binomial noise allows (dispersion {ratio:.3g}), so the errors are "
            f"{verdict}. Scale them by that, or look for what else differs between the rows."
        )
        return Note("overdispersed", text) if ratio > 1 else None

    def nested_test(self, gain: float, extra: int, reduced_chi2: float, dof: int) -> tuple[float, float]:
        return ratio_test(gain, extra)

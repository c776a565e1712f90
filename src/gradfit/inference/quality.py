"""Measures of how well a fit does."""

import math
from dataclasses import dataclass

from gradfit.engine.estimate import Estimate
from gradfit.inference.solution import Solution
from gradfit.noise.base import Noise, ratio_test


def r2(solution: Solution) -> float:
    estimate = solution.estimate
    if solution.variation > 0:
        return 1 - estimate.rss / solution.variation
    return 1.0 if estimate.is_exact else 0.0


def residual_sd(solution: Solution) -> float:
    return math.sqrt(_per_freedom(solution.overall.estimate.rss, solution.dof))


def reduced_chi2(solution: Solution) -> float:
    return _per_freedom(solution.noise.chi2(solution.overall.textbook), solution.dof)


def _per_freedom(squares: float, dof: int) -> float:
    return squares / dof if dof > 0 else math.nan


@dataclass(frozen=True)
class Score:
    """The quality of one fit or of many as a whole, with all that a comparison needs.

    `marks` are sums that two fits to the same rows have in common. `counted` is the number of parameters for AICc
    and BIC, of which `noise_counted` are the noise's. `deviance` is -2 log-likelihood; for a robust loss, that of
    squares cut off at three scales.
    """

    noise: Noise
    noisy_inputs: tuple[str, ...]
    marks: dict[str, float]
    rows: int
    dof: int
    counted: int
    noise_counted: int
    rss: float
    merit: float
    chi2: float
    deviance: float
    r2: float

    @classmethod
    def of(cls, solution: Solution, known_marks: dict[str, float] | None = None) -> "Score":
        noise, estimate, overall = solution.noise, solution.estimate, solution.overall
        marks = known_marks or cls.marks_of(estimate, noise) | {"variation": estimate.variation}
        if noise.levels and not known_marks:  # each fit has weights of its own
            marks = {"rows": marks["rows"]}
            for k, own in enumerate(solution.all_series):
                marks |= {
                    f"rows{k}": own.rows,
                    f"variation{k}": own.variation / (own.common_weight or 1) ** 2,
                }
        counts = estimate.rows, solution.dof, solution.rank + noise.counted, noise.counted
        sums = overall.estimate.rss, estimate.merit, noise.chi2(overall.textbook)
        deviance = noise.deviance(estimate) + solution.likelihood_constant
        return cls(noise, solution.noisy_inputs, marks, *counts, *sums, deviance, r2(solution))

    @staticmethod
    def marks_of(totals: Estimate, noise: Noise) -> dict[str, float]:
        """Other losses than squares scale y's size by the curve."""
        return {"rows": totals.rows, "weight": totals.weight} | (
            {"size": totals.y_size} if noise.is_quadratic else {}
        )

    @property
    def residual_sd(self) -> float:
        return math.sqrt(_per_freedom(self.rss, self.dof))

    @property
    def reduced_chi2(self) -> float:
        return _per_freedom(self.chi2, self.dof)

    @property
    def chi2_p_value(self) -> float:
        """The chance of a χ² as large or larger, where sigma is stated. Otherwise NaN."""
        if self.noise.weighting != "sigma" or not self.noise.is_quadratic or self.dof <= 0:
            return math.nan
        return ratio_test(self.chi2, self.dof)[1]

    @property
    def small_sample_term(self) -> float:
        k, dof = self.counted, self.dof - self.noise_counted
        return 2 * k * (k + 1) / (dof - 1) if dof > 1 else math.inf

    @property
    def aicc(self) -> float:
        return self.deviance + 2 * self.counted + self.small_sample_term

    @property
    def bic(self) -> float:
        return self.deviance + self.counted * math.log(self.rows)


def excess_loss(solution: Solution) -> tuple[float, float]:
    """A descent method's last mean loss, and the least there is."""
    from gradfit.descent.runner import ridge_weights

    assert solution.method and solution.problem
    estimate = solution.estimate
    values = estimate.point[: estimate.size]
    penalty = ridge_weights(solution.problem, solution.method.ridge) * values @ values
    ended = estimate.loss / estimate.rows + float(penalty)
    return ended, min(ended, solution.minimum.loss / estimate.rows)

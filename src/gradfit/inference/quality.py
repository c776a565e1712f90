"""Measures of how well a fit does, and the comparison of two fits."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gradfit.engine.estimate import Estimate
from gradfit.errors import InputError
from gradfit.inference.solution import Solution
from gradfit.noise.base import Noise, ratio_test
from gradfit.text import for_terminal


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


class _Figures(NamedTuple):
    delta_aicc: float
    f_statistic: float
    p_value: float


class Comparison(_Figures):
    """Two fits compared.

    `delta_aicc` is the second fit's AICc less the first's: below zero, the second is favoured.
    The F test holds only if the model with fewer parameters is a special case of the other. It is NaN
    where both have as many. `test` gives it as a paper does.
    """

    test = ""

    def sentence_on(self, first: str, second: str) -> str:
        """With those names for the fits."""
        gap = abs(self.delta_aicc)
        verdict = (
            f"The data favour {second if self.delta_aicc < 0 else first}, whose AICc is lower by {gap:.1f}."
        )
        if math.isnan(gap) or gap == math.inf:
            verdict = f"There are too few rows to compare {first} and {second} by AICc."
        elif gap < 2:
            verdict = f"The data favour neither {first} nor {second}: their AICc differ by only {gap:.1f}."
        if not (self.test and self.f_statistic):  # a larger model that fits worse does not hold the smaller
            return verdict
        return f"{verdict} If the simpler one is a special case of the other, {self.test}."

    def __str__(self) -> str:
        return for_terminal(self.sentence_on("the first fit", "the second fit"))


def p_text(p_value: float) -> str:
    return "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.2g}"


def compare(a: Score, b: Score) -> Comparison:
    if a.noise.name != b.noise.name or a.noise.weighting != b.noise.weighting:
        raise InputError(
            "The two fits differ in loss or weighting, so their losses cannot be compared. Use the same."
        )
    if a.noisy_inputs != b.noisy_inputs:
        raise InputError("The two fits differ in sigma_x, so their losses cannot be compared. Use the same.")
    if not all(
        math.isclose(a.marks[name], b.marks[name], rel_tol=1e-9) for name in a.marks.keys() & b.marks.keys()
    ):
        raise InputError("The two fits explain different rows or different y. Fit both to the same data.")
    small, large = _by_size(a, b)
    test, extra = (math.nan, math.nan), large.counted - small.counted
    if _goes_by_likelihood(a, b):
        if extra:
            test = ratio_test(max(small.deviance - large.deviance, 0.0), extra)
    elif small.dof > large.dof > 0:
        gain = max(small.merit - large.merit, 0.0)
        test = a.noise.nested_test(gain, small.dof - large.dof, large.reduced_chi2, large.dof)
    found, (statistic, p_value) = Comparison(b.aicc - a.aicc, *test), test
    if _goes_by_likelihood(a, b) or a.noise.is_absolute:
        found.test = f"χ²({extra}) = {statistic * extra:.4g}, {p_text(p_value)}" * (p_value >= 0)
    else:
        found.test = f"F({extra}, {large.dof}) = {statistic:.4g}, {p_text(p_value)}" * (p_value >= 0)
    return found


def _by_size(a: Score, b: Score) -> list[Score]:
    return sorted((a, b), key=lambda score: score.noise_counted - score.dof)


def _goes_by_likelihood(a: Score, b: Score) -> bool:
    return a.noise.has_own_likelihood or b.noise.has_own_likelihood or bool(a.noise.levels)

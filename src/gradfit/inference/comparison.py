"""Two fits to the same rows, compared."""

import math
from typing import NamedTuple

from gradfit.errors import InputError
from gradfit.inference.quality import Score
from gradfit.noise.base import ratio_test
from gradfit.text import for_terminal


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

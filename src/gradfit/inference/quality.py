"""Measures of how well a fit does, and the comparison of two fits."""

import math
from typing import NamedTuple

import numpy as np

from gradfit.descent.runner import ridge_weights
from gradfit.errors import InputError
from gradfit.inference.solution import Solution
from gradfit.noise.base import ratio_test
from gradfit.text import for_terminal


def r2(solution: Solution) -> float:
    estimate = solution.estimate
    if solution.variation > 0:
        return 1 - estimate.rss / solution.variation
    return 1.0 if estimate.is_exact else 0.0


def residual_sd(solution: Solution) -> float:
    return math.sqrt(solution.overall.estimate.rss / solution.dof) if solution.dof > 0 else math.nan


def reduced_chi2(solution: Solution) -> float:
    return solution.noise.chi2(solution.overall.textbook) / solution.dof if solution.dof > 0 else math.nan


def small_sample_term(solution: Solution) -> float:
    k, dof = _counted(solution), solution.dof - solution.noise.counted
    return 2 * k * (k + 1) / (dof - 1) if dof > 1 else math.inf


def _counted(solution: Solution) -> int:
    return solution.rank + solution.noise.counted


def deviance(solution: Solution) -> float:
    """-2 log-likelihood. For a robust loss, that of squares cut off at three scales."""
    return solution.noise.deviance(solution.estimate) + solution.likelihood_constant


def aicc(solution: Solution) -> float:
    return deviance(solution) + 2 * _counted(solution) + small_sample_term(solution)


def bic(solution: Solution) -> float:
    return deviance(solution) + _counted(solution) * math.log(solution.estimate.rows)


def excess_loss(solution: Solution) -> tuple[float, float]:
    """A descent method's last mean loss, and the least there is."""
    assert solution.method and solution.problem
    estimate = solution.estimate
    values = estimate.point[: estimate.size]
    penalty = ridge_weights(solution.problem, solution.method.ridge) * values @ values
    ended = estimate.loss / estimate.rows + float(penalty)
    return ended, min(ended, solution.minimum.loss / estimate.rows)


class Comparison(NamedTuple):
    """Two fits compared.

    `delta_aicc` is the second fit's AICc less the first's: below zero, the second is favoured.
    The F test holds only if the model with fewer parameters is a special case of the other. It is NaN
    where both have as many.
    """

    delta_aicc: float
    f_statistic: float
    p_value: float

    def __str__(self) -> str:
        verdict = (
            "neither is"
            if abs(self.delta_aicc) < 2
            else f"the {'second' if self.delta_aicc < 0 else 'first'} is"
        )
        test = (
            ""
            if math.isnan(self.p_value)
            else f"; if nested, F = {self.f_statistic:.4g}, p = {self.p_value:.3g}"
        )
        return for_terminal(f"ΔAICc = {self.delta_aicc:.4g} ({verdict} favoured){test}")


def compare(a: Solution, b: Solution) -> Comparison:
    if a.noise.name != b.noise.name or a.noise.weighting != b.noise.weighting:
        raise InputError(
            "The two fits differ in loss or weighting, so their losses cannot be compared. Use the same."
        )
    if a.noisy_inputs != b.noisy_inputs:
        raise InputError("The two fits differ in sigma_x, so their losses cannot be compared. Use the same.")
    marks = np.array([[e.rows, e.weight, e.variation, e.y_size] for e in (a.estimate, b.estimate)])
    compared = 4 if a.noise.is_quadratic else 3  # other losses scale y's size by the curve
    if a.noise.levels and len(a.all_series) == len(b.all_series):  # each has weights of its own
        marks = np.array(
            [
                [n for s in fit.all_series for n in (s.rows, s.variation / (s.common_weight or 1) ** 2)]
                for fit in (a, b)
            ]
        )
        compared = marks.shape[1]
    if not np.allclose(marks[0, :compared], marks[1, :compared], rtol=1e-9, atol=0):
        raise InputError("The two fits explain different rows or different y. Fit both to the same data.")
    small, large = sorted((a, b), key=lambda solution: solution.noise.counted - solution.dof)
    test, extra = (math.nan, math.nan), _counted(large) - _counted(small)
    if a.noise.has_own_likelihood or b.noise.has_own_likelihood or a.noise.levels:
        if extra:
            test = ratio_test(max(deviance(small) - deviance(large), 0.0), extra)
    elif small.dof > large.dof > 0:
        gain = max(small.estimate.merit - large.estimate.merit, 0.0)
        test = a.noise.nested_test(gain, small.dof - large.dof, reduced_chi2(large), large.dof)
    return Comparison(aicc(b) - aicc(a), *test)

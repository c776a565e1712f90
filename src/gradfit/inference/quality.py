"""Measures of how well a fit does, and the comparison of two fits."""

import math
from typing import NamedTuple

import numpy as np

from gradfit.descent.runner import ridge_weights
from gradfit.engine.sweep import WEIGHT, Y_SIZE
from gradfit.errors import InputError
from gradfit.inference.solution import Solution
from gradfit.solvers.residuals import is_exact
from gradfit.text import for_terminal


def r2(solution: Solution) -> float:
    estimate = solution.estimate
    if estimate.variation > 0:
        return 1 - estimate.rss / estimate.variation
    return 1.0 if is_exact(estimate) else 0.0


def residual_sd(solution: Solution) -> float:
    return math.sqrt(solution.estimate.rss / solution.dof) if solution.dof > 0 else math.nan


def reduced_chi2(solution: Solution) -> float:
    squares = solution.assessed.pearson if solution.loss in ("poisson", "relative") else solution.estimate.rss
    return squares / solution.dof if solution.dof > 0 else math.nan


def small_sample_term(solution: Solution) -> float:
    k = solution.assessed.rank
    return 2 * k * (k + 1) / (solution.dof - 1) if solution.dof > 1 else math.inf


def aicc(solution: Solution) -> float:
    return solution.deviance + 2 * solution.assessed.rank + small_sample_term(solution)


def bic(solution: Solution) -> float:
    return solution.deviance + solution.assessed.rank * math.log(solution.estimate.rows)


def excess_loss(solution: Solution) -> tuple[float, float]:
    """A descent method's last mean loss, and the least there is."""
    assert solution.method and solution.problem
    estimate = solution.estimate
    penalty = ridge_weights(solution.problem, solution.method.ridge) @ estimate.point[: estimate.size] ** 2
    ended = estimate.loss / estimate.rows + float(penalty)
    return ended, min(ended, solution.minimum.loss / estimate.rows)


class Comparison(NamedTuple):
    """`delta_aicc` is the second fit's AICc less the first's: below zero, the second is favoured.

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
        test = f"; if nested, F = {self.f_statistic:.4g}, p = {self.p_value:.3g}" * (
            self.p_value == self.p_value
        )
        return for_terminal(f"ΔAICc = {self.delta_aicc:.4g} ({verdict} favoured){test}")


def compare(a: Solution, b: Solution) -> Comparison:
    from scipy.special import chdtrc, fdtrc

    if a.loss != b.loss or a.weighting != b.weighting:
        raise InputError(
            "The two fits differ in loss or weighting, so their losses cannot be compared. Use the same."
        )
    marks = [[f.estimate.rows, f.estimate.sums[WEIGHT], f.estimate.variation] for f in (a, b)]
    if a.loss == "squares":
        marks = [[*mark, f.estimate.sums[Y_SIZE]] for mark, f in zip(marks, (a, b))]
    if not np.allclose(marks[0], marks[1], rtol=1e-9, atol=0):
        raise InputError("The two fits explain different rows or different y. Fit both to the same data.")
    small, large = sorted((a, b), key=lambda solution: -solution.dof)
    extra, statistic, chance = small.dof - large.dof, math.nan, math.nan
    if extra and large.dof > 0 and not a.robust:
        gain = max(small.estimate.loss - large.estimate.loss, 0.0)
        noise = 1.0 if a.loss == "poisson" else max(reduced_chi2(large), 1e-300)
        statistic = gain / extra / noise
        chance = float(chdtrc(extra, gain) if a.loss == "poisson" else fdtrc(extra, large.dof, statistic))
    return Comparison(aicc(b) - aicc(a), statistic, chance)

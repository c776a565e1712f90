"""What a fit leaves in each curve of a stack."""

from typing import NamedTuple

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.solvers.problem import Problem


class Tally(NamedTuple):
    """For each curve: its rows, and the squares of their residuals in units of the noise that was assumed.

    `freedom` is the rows less their leverage, which is the share of the parameters that they determine.
    """

    rows: np.ndarray
    squares: np.ndarray
    freedom: np.ndarray


def curve_numbers(rows: Rows) -> np.ndarray:
    return rows.x[-1].astype(int)


@np.errstate(all="ignore")
def tally(problem: Problem, estimate: Estimate, curves: int) -> Tally:
    rows, noise = problem.some_rows(problem.source.count), problem.noise
    table = problem.evaluator.on_rows(rows, estimate.point, estimate.size)
    factors, numbers = noise.standardised(rows.weights, table[0]), curve_numbers(rows)
    residuals = noise.tamed((rows.y - table[0]) * factors, estimate)
    basis = estimate.covariance_factor[estimate.dependent == 0] @ table[1:]
    leverages = np.einsum("ij,ij->j", basis, basis) * factors**2
    # A robust loss, priors or other curves change the covariance, but hardly the rows' shares.
    leverages *= len(basis) / (leverages.sum() or 1.0)
    counts, squares, used = (np.bincount(numbers, terms, curves) for terms in (None, residuals**2, leverages))
    return Tally(counts, squares, (counts - used).clip(0))

"""What a fit leaves in each curve of a stack."""

from typing import NamedTuple

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.sweep import Summary
from gradfit.models.program import Program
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


def curve_edges(rows: Rows, curves: int) -> np.ndarray:
    """Each curve's first row, then the end. The curves lie one after another."""
    return rows.x[-1].searchsorted(np.arange(curves + 1))


def curve_summaries(problem: Problem, estimate: Estimate, curves: int) -> tuple[np.ndarray, Summary]:
    """Each curve's count of rows, and a sweep of them."""
    rows, program = problem.some_rows(problem.source.count), problem.evaluator
    edges, scoring = curve_edges(rows, curves), (problem.noise.code, estimate.robust_scale, 1, 0.0)
    assert isinstance(program, Program)
    numbers = program.sweep_between(edges, rows, estimate.point, estimate.size, scoring)
    return edges[1:] - edges[:-1], Summary(numbers)


def tally(problem: Problem, estimate: Estimate, curves: int) -> Tally:
    (counts, found), factor = curve_summaries(problem, estimate, curves), estimate.covariance_factor
    if estimate.rank < estimate.size:
        factor = factor[estimate.dependent == 0]
    parts = (found.triangle[..., :-1] @ factor.T).reshape(curves, -1)
    leverages, residuals = np.vecdot(parts, parts), found.triangle[..., -1]
    # A robust loss, priors or other curves change the covariance, but hardly the rows' shares.
    freedom = np.fmax(counts - leverages * (len(factor) / (leverages.sum() or 1.0)), 0.0)
    return Tally(
        counts, found.clipped if problem.noise.is_robust else np.vecdot(residuals, residuals), freedom
    )

"""Several outputs, each with a noise of its own size: weigh each by what the last fit left in it, and fit again.

Each level is estimated from the freedom that the fit leaves to its rows, as in restricted maximum likelihood.
"""

import math
from dataclasses import replace

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STOPPED
from gradfit.fitting import policy
from gradfit.noise.base import OutputLevel
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import is_poor
from gradfit.solvers.series import curve_numbers, tally

_MOST_TURNS, _SETTLED = 100, 1e-5
_LEAST_FREEDOM = (
    2.0  # an output with less takes the rest from the others, or it would run away with the weights
)
_WIDEST = 1e6  # the ratio between outputs' levels, each as a share of its signal
_OTHER_WEIGHTS = 3.0  # a change of the weights after which the first search no longer counts


def solve_with_levels(
    problem: Problem, outputs: tuple[str, ...], watcher: Watcher | None, patience: int
) -> tuple[Problem, Estimate]:
    """`outputs` names the output of each curve. The problem that is returned has its rows weighted."""
    levels = Levels(problem, outputs)
    first = levels.weighted(levels.signals)
    weighted, estimate = levels.settle(first, policy.solve(first, watcher, patience), watcher)
    change = np.log(levels.of(weighted) / levels.signals)
    has_moved = np.ptp(change) > math.log(_OTHER_WEIGHTS) and estimate.status != STOPPED
    if has_moved and patience and weighted.parameters.nonlinear and is_poor(weighted, estimate):
        found = policy.solve(weighted, None, patience)
        if found.is_better(estimate, 1e-4):
            weighted, estimate = levels.settle(weighted, found, watcher)
    return weighted, estimate


class Levels:
    """`signals` are the sizes of the outputs' changes, by which the first fit weighs them."""

    def __init__(self, problem: Problem, outputs: tuple[str, ...]) -> None:
        self.problem, self.rows = problem, problem.some_rows(problem.source.count)
        self.names = list(dict.fromkeys(outputs))
        self.of_curve = np.array(list(map(self.names.index, outputs)))
        numbers, y = curve_numbers(self.rows), self.rows.y
        self.of_row, counts = self.of_curve[numbers], np.bincount(numbers, minlength=len(outputs))
        self.counts = np.maximum(self._by_output(counts), 1)
        means = np.bincount(numbers, y, len(outputs)) / np.maximum(counts, 1)
        spreads, sizes = (
            np.sqrt(np.bincount(self.of_row, values**2, len(self.names)) / self.counts)
            for values in (y - means[numbers], y)
        )
        self.signals = np.where(spreads > 1e-9 * sizes, spreads, np.where(sizes > 0, sizes, 1.0))
        if problem.noise.power:  # its residuals are shares already
            self.signals = np.ones(len(self.names))

    def _by_output(self, by_curve: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_curve, by_curve)

    def of(self, problem: Problem) -> np.ndarray:
        return np.array([level.sd for level in problem.noise.levels])

    def weighted(self, sds: np.ndarray, freedom: np.ndarray | None = None) -> Problem:
        rows, freedom = self.rows, self.counts if freedom is None else freedom
        weighted = Rows(np.array([*rows.x, rows.y, 1 / sds[self.of_row]]), rows.inputs).counted_as(rows)
        levels = tuple(map(OutputLevel, self.names, sds.tolist(), freedom.tolist()))
        noise = replace(self.problem.noise, weighting="levels", levels=levels)
        if noise.is_quadratic:
            return self.problem.but(source=weighted, noise=noise)
        return Problem(self.problem.evaluator, weighted, noise, self.problem.constraints)

    def settle(
        self, problem: Problem, estimate: Estimate, watcher: Watcher | None
    ) -> tuple[Problem, Estimate]:
        first = estimate
        for _ in range(_MOST_TURNS):
            if estimate.merit == math.inf or estimate.status == STOPPED or estimate.is_exact:
                break
            sds = self.of(problem)
            better, freedom = self._estimated(problem, estimate, sds)
            problem = self.weighted(better, freedom)
            estimate = problem.descend(estimate.point)
            if np.ptp(np.log(better / sds)) < _SETTLED:
                break
        estimate.start_replaced, estimate.equivalents = first.start_replaced, first.equivalents
        estimate.is_ambiguous = first.is_ambiguous
        return problem, estimate.continuing(first)

    def _estimated(
        self, problem: Problem, estimate: Estimate, sds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        found = tally(problem, estimate, len(self.of_curve))
        squares = self._by_output(found.squares) * (sds / self.signals) ** 2
        freedom = self._by_output(found.freedom)
        usual, lacking = squares.sum() / max(freedom.sum(), 1.0), (_LEAST_FREEDOM - freedom).clip(0)
        shares = np.sqrt((squares + lacking * usual) / (freedom + lacking))
        if not 0 < shares.max() < math.inf:
            return sds, freedom
        return self.signals * shares.clip(shares.max() / _WIDEST), freedom + lacking

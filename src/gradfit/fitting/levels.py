"""Several outputs, each with a noise of its own size: weigh each by what the last fit left in it, and fit again.

Each level is estimated from the freedom that the fit leaves to its rows, as in restricted maximum likelihood.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STOPPED
from gradfit.fitting import policy
from gradfit.noise.base import OutputLevel
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.residuals import is_poor
from gradfit.solvers.series import curve_edges, tally

_MOST_TURNS = 100
_SETTLED = (
    2e-3  # a change between the levels that is still to come; they are known to several percent at best
)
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
    estimate = levels.settle(policy.solve(levels.problem, watcher, patience))
    has_moved = levels.change_from(levels.signals) > math.log(_OTHER_WEIGHTS) and estimate.status != STOPPED
    was_sought = patience and not problem.start.keys() >= problem.parameters.nonlinear_set
    if has_moved and was_sought and is_poor(levels.problem, estimate):
        found = policy.solve(levels.problem, None, patience)
        estimate = levels.settle(found) if found.is_better(estimate, 1e-4) else estimate
    return levels.as_found(), estimate


class Levels:
    """`problem` has its rows weighted by `sds`. At first those are the `signals`: how much each output changes."""

    def __init__(self, problem: Problem, outputs: tuple[str, ...]) -> None:
        given, self.outputs = problem.some_rows(problem.source.count), outputs
        self.rows = Rows(np.concatenate([given.columns, given.weights[None]]), given.inputs).counted_as(given)
        self.spans = list(pairwise(curve_edges(given, len(outputs)).tolist()))
        curves = [given.y[begin:end] for begin, end in self.spans]
        self.freedom = self._by_output([len(y) for y in curves])
        self.signals = dict.fromkeys(outputs, 0.0)
        for name, y in zip(outputs, curves):
            if len(y) and not problem.noise.power:  # whose residuals are shares already
                self.signals[name] = max(self.signals[name], float(y.max() - y.min()) or abs(y[0]))
        self.signals = {name: signal or 1.0 for name, signal in self.signals.items()}
        self.problem = problem.but(source=self.rows, noise=replace(problem.noise, weighting="levels"))
        self._weigh(self.signals)

    def _by_output(self, by_curve: list[Any]) -> dict[str, float]:
        sums = dict.fromkeys(self.outputs, 0.0)
        for name, value in zip(self.outputs, by_curve):
            sums[name] += value
        return sums

    def _weigh(self, sds: dict[str, float]) -> None:
        self.sds, weights, problem = sds, self.rows.weights, self.problem
        for name, (begin, end) in zip(self.outputs, self.spans):
            weights[begin:end] = 1 / sds[name]
        vars(self.rows).pop("extent", None)
        if problem.noise.is_robust:  # the floor under its scale depends on the weights
            self.problem = Problem(problem.evaluator, self.rows, problem.noise, problem.constraints)

    def change_from(self, sds: dict[str, float]) -> float:
        """A common factor does not count."""
        ratios = [self.sds[name] / sd for name, sd in sds.items()]
        return math.log(max(ratios) / min(ratios))

    def settle(self, first: Estimate) -> Estimate:
        if first.merit == math.inf or first.status == STOPPED or first.is_exact:
            return first
        estimate = first
        for _ in range(_MOST_TURNS):
            before = self.sds
            self._weigh(self._estimated(estimate))
            estimate = self.problem.descend(estimate.point)
            # A change comes back smaller by the share of an output's rows that the parameters can follow.
            echo = min(1.0, estimate.size / min(self.freedom.values()))
            if self.change_from(before) * echo < _SETTLED or estimate.merit == math.inf:
                break
        estimate.start_replaced, estimate.is_ambiguous = first.start_replaced, first.is_ambiguous
        estimate.equivalents = first.equivalents
        estimate.history = partial(_continued, first, estimate.history)
        return estimate

    def _estimated(self, estimate: Estimate) -> dict[str, float]:
        found, signals = tally(self.problem, estimate, len(self.outputs)), self.signals
        freedom, squares = self._by_output(found.freedom.tolist()), self._by_output(found.squares.tolist())
        squares = {name: own * (self.sds[name] / signals[name]) ** 2 for name, own in squares.items()}
        usual = sum(squares.values()) / max(sum(freedom.values()), 1.0)
        self.freedom = {name: max(own, _LEAST_FREEDOM) for name, own in freedom.items()}
        shares = {
            name: (squares[name] + (dof - freedom[name]) * usual) / dof for name, dof in self.freedom.items()
        }
        if not 0 < sum(shares.values()) < math.inf:
            return self.sds
        least = max(shares.values()) / _WIDEST**2
        return {name: signals[name] * math.sqrt(max(share, least)) for name, share in shares.items()}

    def as_found(self) -> Problem:
        levels = tuple(OutputLevel(name, sd, max(self.freedom[name], 1.0)) for name, sd in self.sds.items())
        return self.problem.but(noise=replace(self.problem.noise, levels=levels))


def _continued(first: Estimate, last: np.ndarray) -> np.ndarray:
    """The first descent, then where the last one ended. Their losses differ in weight, so the ends are matched."""
    history = np.vstack([first.history, last[-1:]])
    history[-1, 0] = history[-2, 0] + 1
    history[:-1, 1] *= history[-1, 1] / (history[-2, 1] or 1.0)
    return history

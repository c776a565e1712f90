"""A minimum without a start, for a model with states: search roughly, then descend in earnest from the finalists."""

from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import CONVERGED, STOPPED
from gradfit.search.approach import approach, feasible
from gradfit.search.finder import PATIENCE, Finder
from gradfit.search.rounds import Finalist, plain_start
from gradfit.search.state_rounds import WIGGLY, StateSearch
from gradfit.solvers.problem import Problem, Watcher
from gradfit.solvers.series import curve_numbers

_ROWS = 300  # that the search sees, for each curve
_CLOSE, _RIVAL = 1.3, 3.0  # times the least loss
_MOST_TWINS = 4
_STRAY = 2.0  # a change of a value, as a multiple of the smaller of the two
_SERIAL = 2.0  # a z-score of the residuals' serial correlation
_UNEXPLAINED = 0.15  # of the variation of y


def finder_for(
    problem: Problem, watcher: Watcher | None = None, patience: int = PATIENCE
) -> "Finder | StateFinder":
    return (StateFinder if problem.model.has_states else Finder)(problem, watcher, patience)


class StateFinder:
    """The search for one experiment. It answers as a `Finder` does."""

    def __init__(self, problem: Problem, watcher: Watcher | None, patience: int) -> None:
        self.problem, self.watcher, self.patience = problem, watcher, max(patience, 1)
        self.rivals: list[np.ndarray] = []
        self.search = StateSearch(problem.stand_in(_ROWS * problem.model.curve_count))

    def origin(self) -> np.ndarray | None:
        finalists = self.search.run(self.patience)
        return feasible(self.problem, finalists[0].origin) if finalists else None

    def find(self) -> Estimate:
        problem, finalists = self.problem, self.search.run(self.patience)
        if not finalists:
            return problem.descend(plain_start(problem))
        least, is_whole = (
            finalists[0].loss + self.search.floor,
            self.search.rows.count == problem.source.count,
        )
        reach = _CLOSE if problem.noise.is_quadratic and is_whole else 2 * _RIVAL
        self.rivals = [other.point for other in finalists[1:] if other.loss < _RIVAL * least]
        best, winner = self._descend(finalists[0]), finalists[0]
        for finalist in finalists[1:4]:
            if finalist.loss < reach * least and (other := self._descend(finalist)).is_better(best, 1e-6):
                best, winner = other, finalist
        best, winner = self._among_twins(best, winner)
        if problem.noise.is_quadratic and is_whole:
            best.history = np.vstack([self.search.way_from(winner), best.history])
            best.history[:, 0] = np.arange(len(best.history))
        if self.watcher and any(self.watcher(entry) for entry in best.history):
            best.status = STOPPED
        best.is_confirmed = self.search.arrivals >= 5
        return best

    def _descend(self, finalist: Finalist) -> Estimate:
        return approach(self.problem, feasible(self.problem, finalist.point))

    def _among_twins(self, best: Estimate, winner: Finalist) -> tuple[Estimate, Finalist]:
        """Of equal fits, no alias; then the fewest negative values, then the largest first parameter.

        Absorption is written before elimination and is usually the faster, and like curves so get like values.
        """
        if not best.converged or best.rank < best.size:
            return best, winner
        twins, size, order = [(best, winner)], best.size, self.problem.parameters.order
        search = self.search
        close = [other for other in search.finalists if other.loss < _CLOSE * winner.loss]
        others = [tie for tie in search.ties + close if _is_apart(tie.point, best, 0.05)]
        others.sort(key=lambda tie: search.wiggle(tie.point))
        for _ in range(_MOST_TWINS):
            if not others:
                break
            other = self._descend(others[0])
            if other.is_better(best, 1e-6):
                twins, best = [], other
            is_equal = other.converged and not best.is_better(other, 1e-6)
            if is_equal and all(_is_apart(other.point, twin, 1e-3) for twin, _ in twins):
                twins.append((other, others[0]))
            others = [tie for tie in others[1:] if _is_apart(tie.point, other, 0.05)]
        if len(twins) > 1:
            wiggles = [search.wiggle(twin.point) for twin, _ in twins]
            twins = [twin for twin, wiggle in zip(twins, wiggles) if not wiggle > WIGGLY * min(wiggles)]
        negatives = [int((twin.point[:size] < 0).sum()) for twin, _ in twins]
        twins = [twin for twin, count in zip(twins, negatives) if count == min(negatives)] or [(best, winner)]
        twins.sort(key=lambda twin: [-float(f"{value:.4g}") for value in twin[0].point[order]])
        best, winner = twins[0]
        best.equivalents, best.is_ambiguous = [twin.point for twin, _ in twins[1:]], len(twins) > 1
        return best, winner


def _is_apart(point: np.ndarray, estimate: Estimate, share: float) -> bool:
    """By more than that share of a value, and than a like share of its error."""
    values = estimate.point[: estimate.size]
    slack = share * np.abs(values) + 10 * share * np.nan_to_num(estimate.errors, posinf=0.0)
    return bool((np.abs(point[: estimate.size] - values) > slack).any())


def is_in_doubt(problem: Problem, estimate: Estimate, start: np.ndarray) -> Any:
    """Whether a descent from a start may have missed the minimum.

    Many systems leave some parameter undetermined, which alone says nothing against a start that it stayed near.
    """
    size, bounds = estimate.size, problem.bounds
    ends, begins = estimate.point[..., :size], start[..., :size]
    has_strayed = np.abs(ends - begins) > _STRAY * np.minimum(np.abs(ends), np.abs(begins))
    if bounds is not None:
        has_strayed &= (ends > bounds[0]) & (ends < bounds[1])
    is_suspect = estimate.ill_determined | (estimate.serial * estimate.rows**0.5 > _SERIAL * estimate.pearson)
    is_suspect |= estimate.rejected_steps > 1
    is_weak = estimate.rss > _UNEXPLAINED * _variation(problem, estimate)
    return (estimate.status != CONVERGED) | is_weak | (is_suspect & has_strayed.any(axis=-1))


def _variation(problem: Problem, estimate: Estimate) -> Any:
    """Of y, about each curve's own mean where that is quickly had."""
    rows = problem.source
    if not (problem.model.is_stacked and isinstance(rows, Rows) and estimate.point.ndim == 1):
        return estimate.variation
    numbers, weights = curve_numbers(rows), rows.weights**2 if rows.weighted else np.ones(rows.count)
    means = np.bincount(numbers, weights * rows.y) / (np.bincount(numbers, weights) + 1e-300)
    return weights @ (rows.y - means[numbers]) ** 2

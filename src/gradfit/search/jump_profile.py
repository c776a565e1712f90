"""The loss along a threshold in long data, at all positions from one pass over the rows.

From one position to the next, only the rows that cross between them change. Their changes of the loss, its
gradient and its curvature add up along the way, and one Gauss–Newton step at each position stands for fitting
the other parameters anew. For squares and linear parameters, that is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gradfit.data.rows import Rows, Source
from gradfit.engine.cells import by_cell
from gradfit.engine.estimate import Estimate
from gradfit.models.formula import TapeEvaluator
from gradfit.models.program import Scoring
from gradfit.search.crossings import NEAR_GAPS, SAMPLE_ROWS, Crossings, Gaps, Path, paths_of, window
from gradfit.solvers.bulk import sweep_spans
from gradfit.solvers.problem import Problem

_CELLS = 256  # between the positions of one pass
_MOST_REACH = 8  # cells to either side of the best position that the next pass divides
_PLAUSIBLE = 40.0  # variances above the least loss, from which noise brings it back once in e^20 times
_OFF_CENTRE = 2**-0.5  # on an even grid, the middle of two sampled rows is often a row itself


def has_long_jumps(problem: Problem) -> bool:
    """Whether the rows are many, and the profile of every threshold can be worked out."""
    evaluator, parameters = problem.evaluator, problem.parameters
    return (
        problem.source.count > SAMPLE_ROWS
        and type(problem) is Problem
        and not problem.further
        and isinstance(evaluator, TapeEvaluator)
        and not evaluator.tape.calls
        and bool(parameters.roles.thresholds)
        and parameters.roles.root is parameters.expression
        and all(paths(problem).values())
    )


def paths(problem: Problem) -> dict[str, list[Path]]:
    parameters, cache = problem.parameters, problem.evaluator.cache
    if "paths" not in cache:
        cache["paths"] = {name: paths_of(parameters, name) for name in parameters.roles.thresholds}
    return cache["paths"]


@dataclass(frozen=True)
class _Changes:
    """What a pass needs. It holds no rows, so it can be sent to a cluster.

    A change is a matrix [[JᵀJ, Jᵀr], [rᵀJ, loss]] in a basis in which JᵀJ of all rows is the identity.
    """

    evaluator: TapeEvaluator
    scoring: Scoring
    crossings: Crossings
    place: int
    direction: np.ndarray
    basis: np.ndarray

    def points_at(self, positions: np.ndarray) -> np.ndarray:
        origin = self.crossings.point
        points = origin + np.outer(positions - origin[self.place], self.direction)
        points[:, self.place] = positions
        return points

    @np.errstate(all="ignore")
    def in_cells(self, positions: np.ndarray, rows: Rows, begin: int, end: int) -> np.ndarray:
        """From each position to the next."""
        members, counts = by_cell(self.crossings.of(rows, begin, end), positions)
        changes, cells = np.zeros((len(counts), *self.basis.shape[1:] * 2)), np.flatnonzero(counts)
        if len(cells):
            ends = counts.cumsum()[cells]
            spans = np.tile(np.column_stack([ends - counts[cells], ends]), (2, 1))
            points = self.points_at(positions[np.append(cells, cells + 1)])
            summaries = sweep_spans(self.evaluator, rows.take(begin + members), spans, points, self.scoring)
            triangles = summaries.triangle @ self.basis
            products = triangles.mT @ triangles
            products[:, -1, -1] = summaries.loss
            changes[cells] = products[len(cells) :] - products[: len(cells)]
        return changes


@np.errstate(all="ignore")
def _added(parts: list[np.ndarray]) -> np.ndarray:
    return np.sum(parts, axis=0)


@np.errstate(all="ignore")
def _rises(changes: np.ndarray) -> np.ndarray:
    """The change of the loss, less what a step in the other parameters wins back."""
    is_defined = np.isfinite(changes).all(axis=(1, 2))
    changes = np.where(is_defined[:, None, None], changes, 0.0)
    gradients = changes[:, :-1, -1:]
    # A side with no rows leaves its parameters without curvature.
    curvatures = changes[:, :-1, :-1] + (1 + 1e-9) * np.eye(gradients.shape[1])
    gains = (gradients * np.linalg.solve(curvatures, gradients)).sum(axis=(1, 2))
    return np.where(is_defined, changes[:, -1, -1] - gains, np.inf)


class JumpProfile:
    """The rise of the loss along one threshold's path, from an estimate at which the other parameters are fitted."""

    def __init__(self, problem: Problem, estimate: Estimate, name: str, path: Path) -> None:
        assert isinstance(problem.evaluator, TapeEvaluator)
        parameters, place = problem.parameters, problem.parameters.places[name]
        self.source, self.crossings = problem.source, Crossings(parameters, path.crossings, estimate.point)
        self.position, self.variance = estimate.point[place], estimate.error_scale**2
        direction = np.array([path.direction.get(key, 0.0) for key in parameters.inputs])
        moving = np.flatnonzero(direction)
        room = np.sort((problem.limits[:, moving] - estimate.point[moving]) / direction[moving], axis=0)
        self.limits = self.position + np.array([room[0].max(), room[1].min()])
        scoring, basis = (problem.noise.code, estimate.robust_scale, 0, 0.0), _basis(problem, estimate)
        self.changes = _Changes(problem.evaluator, scoring, self.crossings, place, direction, basis)
        self.sampled = self.crossings.edges(self.source.sample(SAMPLE_ROWS))
        self.no_change = np.zeros(basis.shape[1:] * 2)

    @classmethod
    def of(cls, problem: Problem, estimate: Estimate, name: str, path: Path) -> "JumpProfile | None":
        """There is none while another parameter is undetermined, as those of a side without rows are."""
        undetermined = {problem.parameters.free[k] for k in np.flatnonzero(estimate.dependent)}
        if not (estimate.converged and undetermined.issubset(problem.parameters.roles.thresholds)):
            return None
        profile = cls(problem, estimate, name, path)
        return profile if Gaps(profile.sampled, profile.limits) else None

    def gaps_and_rises(self) -> tuple[Gaps, Callable[[np.ndarray], np.ndarray]]:
        """Every gap near the estimate and those of a sample further off, and what gives the rises at some of them."""
        near, low, high = self._near()
        gaps = Gaps(np.append(self.sampled, self.crossings.edges(near, low, high)), self.limits)

        def rises(indices: np.ndarray) -> np.ndarray:
            positions = np.union1d(gaps.middles[indices], self.position)
            source = near if low < positions[0] and positions[-1] < high else self.source
            changes = self._changes_at(positions, source, self.position, self.no_change)
            return _rises(changes)[positions.searchsorted(gaps.middles[indices])]

        return gaps, rises

    def lowest(self, everywhere: bool) -> np.ndarray | None:
        """The point in the middle of the best gap, of all or of those near the estimate; None if that is there.

        Each pass keeps only the rows near its best position, until one can try every gap between them.
        """
        source, low, high = self._allowed() if everywhere else self._near()
        edges = self.sampled if everywhere else self.crossings.edges(source, low, high)
        best, change = self.position, self.no_change
        while True:
            gaps = Gaps(edges, self.limits)
            stride = -(-len(gaps) // _CELLS)
            positions = np.union1d((gaps.edges[:-1] + _OFF_CENTRE * gaps.widths)[::stride], best)
            changes = self._changes_at(positions, source, best, change)
            rises = _rises(changes)
            index = int(np.lexsort([np.abs(positions - best), rises])[0])  # of equals, the nearest
            best, change = positions[index], changes[index]
            if stride == 1 and edges is not self.sampled:
                middle = gaps.middles[gaps.index(best)]
                has_moved = abs(middle - self.position) > 1e-6 * gaps.widths[gaps.index(best)]
                return self.changes.points_at(np.array([middle]))[0] if has_moved else None
            plausible = np.flatnonzero(rises <= rises[index] + _PLAUSIBLE * self.variance)
            around = window(positions, index, min(2 + np.abs(plausible - index).max(initial=0), _MOST_REACH))
            low, high = max(low, around[0]), min(high, around[1])
            source = self._narrowed(source, low, high)
            edges = self.crossings.edges(source, low, high)

    def _allowed(self) -> tuple[Source, float, float]:
        first, last = self.sampled.searchsorted(self.limits)
        return self.source, window(self.sampled, first, 2)[0], window(self.sampled, last, 2)[1]

    def _near(self) -> tuple[Source, float, float]:
        index = int(self.sampled.searchsorted(self.position))
        low, high = window(self.sampled, index, NEAR_GAPS + 3)
        return self._narrowed(self.source, low, high), low, high

    def _narrowed(self, source: Source, low: float, high: float) -> Source:
        """With few distinct crossings, a window may hold more rows than memory does."""
        return source if len(self.sampled) <= _CELLS else self.crossings.rows_between(source, low, high)

    @np.errstate(all="ignore")
    def _changes_at(
        self, positions: np.ndarray, source: Source, known: float, change: np.ndarray
    ) -> np.ndarray:
        """They add up outwards from a position whose change is known, so an undefined row spoils only those beyond."""
        cells = _added(source.map(partial(self.changes.in_cells, positions), _added))
        index = positions.searchsorted(known)
        before, after = cells[:index][::-1].cumsum(axis=0)[::-1], cells[index:].cumsum(axis=0)
        return change + np.concatenate([-before, self.no_change[None], after])


def _basis(problem: Problem, estimate: Estimate) -> np.ndarray:
    """Directions of unit curvature in which the other parameters are free to move, and last the residual."""
    factor = estimate.covariance_factor[estimate.dependent == 0]
    is_held = (estimate.point[: estimate.size] == problem.limits).any(axis=0) & (estimate.dependent == 0)
    if is_held.any():
        factor = np.linalg.qr(factor[:, is_held], mode="complete")[0][:, is_held.sum() :].T @ factor
    basis = np.pad(factor.T, (0, 1))
    basis[-1, -1] = 1.0
    return basis

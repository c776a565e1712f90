"""Successes and failures that a curve can part cleanly, so that a steeper curve always fits better."""

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.errors import Note
from gradfit.noise.binomial import Binomial
from gradfit.search.finder import PATIENCE
from gradfit.search.state_finder import finder_for
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import WHOLE_ROWS

SEPARATED = Note(
    "separated",
    "The successes and the failures are separated, so a steeper curve always fits better, and the values and "
    "errors mean little. Use the intervals, which may be open. For finite values, measure where the outcome "
    "changes, or give the steepness a prior.",
)
_CERTAIN = 1e-7  # a probability this near to 0 or 1 no longer holds the curve
_EASING = 0.1


def is_separated(problem: Problem, best: Estimate) -> bool:
    """Whether some parameters rest only on rows whose outcome the curve has made certain."""
    if not isinstance(problem.noise, Binomial) or problem.further or problem.source.count > WHOLE_ROWS:
        return False
    if problem.parameters.is_linear:  # such a curve reaches 0 and 1 at finite values
        return False
    rows, size = problem.some_rows(WHOLE_ROWS), problem.parameters.size
    table = problem.evaluator.on_rows(rows, best.point, size)
    in_doubt = (np.abs(table[0] - rows.y) > _CERTAIN) | (rows.y % 1 != 0)
    if in_doubt.all() or not np.ptp(rows.y) or _rank(table[1:, in_doubt]) == size:
        return False
    # Parameters that trade off on any curve are not the data's fault.
    slopes = problem.evaluator.on_rows(rows, _eased_point(problem), size)[1:]
    return _rank(slopes[:, in_doubt]) < _rank(slopes)


def gentle_fit(problem: Problem, best: Estimate, allowed: float) -> Estimate:
    """A curve well inside the confidence region that, unlike the best, still has slopes to descend by."""
    point = _eased_point(problem)
    for entry in problem.descend(point).history:
        point[: problem.parameters.size] = entry[2:]
        if problem.loss_at(point) < best.loss + allowed / 2:
            return problem.assess(point)
    return best


def _eased_point(problem: Problem) -> np.ndarray:
    """Outcomes that are moved a little towards a half have a finite best curve."""
    rows = problem.some_rows(WHOLE_ROWS)
    eased = rows.with_targets(problem.noise.eased(rows.y, rows.y, _EASING), rows.weights)
    return finder_for(problem.but(source=eased), None, PATIENCE).find().point.copy()


def _rank(slopes: np.ndarray) -> int:
    slopes = np.nan_to_num(slopes, posinf=0.0, neginf=0.0)
    sizes = np.abs(slopes).max(axis=1, initial=0.0)
    return int(np.linalg.matrix_rank(slopes[sizes > 0] / sizes[sizes > 0, None])) if sizes.any() else 0

"""How a fit with errors in x sets out: from the plain fit."""

from collections.abc import Callable

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STOPPED
from gradfit.errors import InputError
from gradfit.inference.outcomes import Outcomes
from gradfit.models.orthogonal import CAREFUL, Orthogonal
from gradfit.noise import SQUARES
from gradfit.search.approach import WARM_ROWS, approach
from gradfit.search.forms import is_odd
from gradfit.solvers.batch import Batch
from gradfit.solvers.effort import differs, settle, with_more_effort
from gradfit.solvers.problem import Problem, Watcher

Policy = Callable[[Problem, Watcher | None, int], Estimate]
_AS_WELL = 2.0  # a ratio of sums of squares
_SHORT_STEP, _SHORT_STEPS = 0.01, 6
_NUDGE = 1e-6  # of the range of x


def solve(problem: Problem, policy: Policy, watcher: Watcher | None, patience: int) -> Estimate:
    """`policy` solves the plain problem. A single problem is left with the evaluator that sufficed."""
    parameters, start = problem.parameters, problem.start
    if len(start) < parameters.size:
        return _from_plain_fits(problem, None, policy, watcher, patience)
    point = parameters.from_user(problem.point([start[name] for name in parameters.free]))
    estimate = _descend(problem, point, watcher)
    if not watcher:
        estimate = _or_from(problem, estimate, _mirrored(problem, estimate.point))
    is_doubtful = estimate.is_unsound | (estimate.rejected_steps > 1) | is_odd(problem, estimate.point)
    is_doubtful &= (estimate.status != STOPPED) & (patience > 0)
    return problem.amend(estimate, is_doubtful, _from_plain_fits, policy, watcher, patience)


def _from_plain_fits(
    problem: Problem, started: Estimate | None, policy: Policy, watcher: Watcher | None, patience: int
) -> Estimate:
    """Noise in x flattens the plain fit, which may then lie in another basin, so it has rivals."""
    first = policy(problem.with_exact_x(), None, patience)
    if not isinstance(problem, Batch) and problem.source.count <= WARM_ROWS:  # care costs little here
        evaluator = _orthogonal(problem)
        problem.evaluator = evaluator.at_level(max(evaluator.level, CAREFUL))
    point = first.point
    if problem.parameters.nonlinear and not watcher:  # a long step could land on a curve that fills the plane
        near = problem.gathered(WARM_ROWS).descend(point, initial_radius=_SHORT_STEP, budget=_SHORT_STEPS)
        point = near.point
    best = _descend(problem, point, watcher)
    if not watcher:
        best = _or_from(problem, best, _mirrored(problem, best.point))
        if not isinstance(problem, Batch):
            rival = policy(_reweighted(problem, first.point), None, patience).point
            if _follows_the_rows(problem, rival, first.point):
                best = _or_from(problem, best, rival)
    best.start_replaced, best.is_ambiguous = first.start_replaced, first.is_ambiguous
    return best if started is None else best.unless(started.is_better(best), started)


def _orthogonal(problem: Problem) -> Orthogonal:
    assert isinstance(problem.evaluator, Orthogonal)
    return problem.evaluator


def _reweighted(problem: Problem, point: np.ndarray) -> Problem:
    """The plain problem in which each row's variance includes what x adds to it on the curve at `point`."""
    rows = problem.some_rows(WARM_ROWS)
    weights = problem.evaluator.adjusted(rows, point).weights
    return problem.with_exact_x().but(
        source=rows.with_targets(rows.y, np.where(weights > 0, weights, rows.weights))
    )


def _follows_the_rows(problem: Problem, rival: np.ndarray, first: np.ndarray) -> bool:
    """A wave that is fast enough passes near any row, so a rival must also follow them in y about as well."""
    if not problem.parameters.nonlinear:
        return True
    rows = problem.some_rows(WARM_ROWS)
    even = problem.with_exact_x().but(source=rows.with_targets(rows.y, np.ones(rows.count)), noise=SQUARES)
    return even.loss_at(rival) <= _AS_WELL * even.loss_at(first)


def _mirrored(problem: Problem, point: np.ndarray) -> np.ndarray | None:
    """A line cannot turn through the vertical by steps. Negated, it has the same root and lies beyond."""
    parameters = problem.parameters
    if parameters.nonlinear or not _orthogonal(problem).is_flat:
        return None
    return np.where(np.arange(point.shape[-1]) < parameters.size, -point, point)


def _or_from(problem: Problem, best: Estimate, point: np.ndarray | None) -> Estimate:
    if point is None:
        return best
    other = settle(problem, approach(problem, point), point)
    return best.unless(other.is_better(best), other)


def _descend(problem: Problem, point: np.ndarray, watcher: Watcher | None) -> Estimate:
    if not problem.can_be_sampled and not isinstance(problem, Batch):
        _check_rows_are_independent(problem, point)
    elif problem.can_be_sampled and problem.source.count > 4 * WARM_ROWS:  # a sample shows the effort needed
        sample = problem.gathered(WARM_ROWS).but(evaluator=_orthogonal(problem).at_level(0))
        settle(sample, sample.descend(point), point)
        problem.evaluator = sample.evaluator
    return settle(problem, approach(problem, point, watcher), point, watcher)


def solve_shared(
    batch: Batch, solve: Callable[[Batch], None], outcomes: Outcomes, places: np.ndarray
) -> None:
    """A joint fit is made again as a whole while more effort would change any of its curves."""
    solve(batch)
    if outcomes.whole and (harder := with_more_effort(batch)):
        fitted = outcomes.has_fit[places]
        if differs(harder.take(fitted), outcomes.whole.take(places[fitted])).any():
            solve_shared(harder, solve, outcomes, places)


def _check_rows_are_independent(problem: Problem, point: np.ndarray) -> None:
    """Each row's x moves on its own, so a nudge to every other row must leave the rest as they were."""
    rows, evaluator = problem.some_rows(0), problem.evaluator
    values, nudged = evaluator.on_rows(rows, point)[0], np.array(rows.x)
    nudged[:, ::2] += _NUDGE * np.ptp(nudged, axis=1, keepdims=True)
    try:
        again = evaluator.evaluate(nudged, point)[0]
    except (ArithmeticError, IndexError, ValueError):
        again = np.full(rows.count, np.inf)
    if not np.allclose(again[1::2], values[1::2], rtol=1e-12, atol=0, equal_nan=True):
        raise InputError("sigma_x needs a model whose value in each row follows from that row's x alone.")

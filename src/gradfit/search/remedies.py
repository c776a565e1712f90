"""Second searches, for the kinds of data on which the first is known to be misled.

Each takes the best estimate so far and `find`, which searches any problem, and returns the estimate to keep.
"""

from collections.abc import Callable

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.formula.structure import linear_parameters
from gradfit.models.formula import TapeEvaluator
from gradfit.models.parameters import Parameters
from gradfit.noise import SQUARES, Cauchy
from gradfit.search.approach import approach, feasible
from gradfit.search.forms import standardise
from gradfit.search.plausibility import cancelling_peaks, reversed_rises
from gradfit.search.rounds import Search
from gradfit.solvers.bulk import descend_all
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure, is_poor

Find = Callable[[Problem], Estimate]
_HEAVY = 30  # times the median root of a weight, from which a row bends the loss into a narrow valley
_REAL_DIP = 0.05  # the share of y's variation that overlapping peaks and dips must explain, if not all of it
_REAL_REVERSAL = 0.05  # the same for a rise whose size and rate are both negative


def despite_outliers(
    problem: Problem, rows: Rows, best: Estimate, starts: np.ndarray, patience: int
) -> Estimate:
    """Descend from the squares' candidates by Cauchy's loss, then search with the rows weighted as the best does."""
    ends = descend_all(problem.but(source=rows, noise=Cauchy()), starts, loss_tolerance=1e-4, budget=80)
    leader = ends.take(ends.merit.argmin())
    with np.errstate(all="ignore"):
        misses = (
            (rows.y - problem.evaluator.on_rows(rows, leader.point)[0]) * rows.weights / leader.robust_scale
        )
        weights = rows.weights / (1 + (misses / 4) ** 2) + 1e-150
    if not np.isfinite(weights).all():
        return best
    weighted = problem.but(
        source=rows.with_targets(rows.y, weights).sorted(problem.model.is_stacked), noise=SQUARES
    )
    finalists = Search(weighted, problem.source.count).run(patience, leader.point)
    for start in [leader.point, *[finalist.point for finalist in finalists[:2]]]:
        other = problem.descend(start)
        best = other if other.is_better(best, 1e-3) else best
    return best


def despite_heavy_rows(problem: Problem, rows: Rows, best: Estimate, find: Find) -> Estimate:
    """Search with the weights capped, then let them grow back by stages."""
    if not rows.weighted or not rows.weights.max() > _HEAVY * (cap := np.median(rows.weights)):
        return best
    point = find(problem.but(source=rows.with_targets(rows.y, np.minimum(rows.weights, cap)))).point
    while (cap := _HEAVY * cap) < rows.weights.max():
        point = (
            problem.but(source=rows.with_targets(rows.y, np.minimum(rows.weights, cap))).descend(point).point
        )
    other = approach(problem, feasible(problem, point))
    return other if other.is_better(best) else best


def without_cancelling(problem: Problem, best: Estimate, find: Find) -> Estimate:
    """Peaks of opposite sign on top of each other can draw any shape, and mean nothing unless the data show a dip."""
    cancels, places = cancelling_peaks(problem, best.point[None])[0], problem.parameters.places
    if not cancels.any():
        return best
    heights = np.array([places[height] for height, _, _ in problem.model.peaks], int)
    if any(
        height in (*problem.start, *problem.ranges, *problem.parameters.fixed)
        for height, _, _ in problem.model.peaks
    ):
        return best
    rows = problem.some_rows(1_000)
    bare = best.point.copy()
    bare[heights] = 0.0
    peaks = problem.evaluator.on_rows(rows, best.point)[0] - problem.evaluator.on_rows(rows, bare)[0]
    # The baseline may itself have been traded against a broad peak, so the direction is that of the skew.
    sign, bounds = np.sign(np.sum((peaks - peaks.mean()) ** 3)) or 1.0, problem.limits
    bounds[0 if sign > 0 else 1, heights[cancels | (sign * best.point[heights] > 0)]] = 0.0
    bounded = problem.but(bounds=bounds)
    other = standardise(bounded, find(bounded))
    is_modest = np.abs(best.point[heights]).max() < 3 * np.ptp(rows.y)
    is_real = is_modest and not is_poor(problem, best) and has_structure(problem, other)
    return best if is_real or not other.rss - best.rss < _REAL_DIP * best.variation else other


def without_negatives(problem: Problem, best: Estimate, find: Find) -> Estimate:
    """An equal fit may have resistances that are negative and make up for each other, or a doublet turned round."""
    if not (wanted := set(problem.model.likely_positive) - {*problem.start, *problem.ranges}):
        return best
    parameters, best = problem.parameters, standardise(problem, best)
    places = [parameters.places[name] for name in parameters.roles.signed if name in wanted]
    if not (best.point[places] < 0).any():
        return best
    bounds = problem.limits
    bounds[0, places] = 0.0
    other = problem.descend(find(problem.but(bounds=bounds)).point)
    return best if best.is_better(other, 1e-6) else other


def by_way_of_algebra(problem: Problem, best: Estimate, find: Find) -> Estimate:
    """A shape's equation nearly holds in the rows. Unlike the distance, its gap is often linear in the parameters."""
    if not (problem.model.has_shape and is_poor(problem, best)):
        return best
    own, rows = problem.parameters, problem.some_rows(1_000)
    linear = linear_parameters(own.hints, own.free)
    evaluator = TapeEvaluator(problem.model, Parameters(own.names, own.fixed, linear, own.hints, own.columns))
    algebra = Problem(evaluator, rows.with_targets(0 * rows.y, rows.weights), SQUARES, problem.constraints)
    values = evaluator.parameters.by_name(find(algebra).point)
    other = approach(problem, problem.point([values[name] for name in own.free]))
    return other if other.is_better(best) else best


def without_reversal(problem: Problem, best: Estimate, find: Find) -> Estimate:
    """Growth may fit a curve better that is turned both ways, but then its capacity, rate and lag mean nothing."""
    rises = problem.model.entry.rises
    if not rises or not (is_reversed := reversed_rises(problem, best.point[None])[0]).any():
        return best
    bounds, places = problem.limits, problem.parameters.places
    bounds[0, [places[rate] for (_, rate), marked in zip(rises, is_reversed) if marked]] = 0.0
    bounded = problem.but(bounds=bounds)
    other = standardise(bounded, find(bounded))
    return other if other.rss - best.rss < _REAL_REVERSAL * best.variation else best


def on_both_sides(problem: Problem, best: Estimate, find: Find) -> Estimate:
    """A lopsided S-curve can mimic its mirror image so well that a search settles for the wrong one."""
    for name in problem.model.entry.two_sided:
        if name not in problem.parameters.free or name in problem.start:
            continue
        bounds, place = problem.limits.copy(), problem.parameters.places[name]
        if bounds[0, place] < 0 < bounds[1, place]:
            bounds[int(best.point[place] > 0), place] = 0.0
            other = find(problem.but(bounds=bounds))
            best = other if other.is_better(best) else best
    return best

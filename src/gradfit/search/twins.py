"""Quite other values that draw the very same curve, such as two rates that have traded places."""

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.search.aliases import are_aliases, grid_steps
from gradfit.search.forms import standardise
from gradfit.search.plausibility import are_other_values, disfavour, implausibility, may_have_twins
from gradfit.solvers.bulk import descend_all, screen
from gradfit.solvers.problem import Problem

_RELATIVES, _PATTERNS, _EACH_PATTERN, _MOST_TWINS = 160, 4, 4, 5
_DECADES = 2.0  # by which a relative's values may differ
_ROWS_FOR_EACH = 8  # parameter


def among_twins(problem: Problem, best: Estimate, squares: Problem) -> Estimate:
    """The most plausible of a minimum and its twins, with those as plausible as its `equivalents`.

    `squares` holds the rows of the search.
    """
    parameters, point = problem.parameters, best.point
    if not may_have_twins(problem, point[None])[0]:
        return best
    exact = _on_its_own_curve(squares, point)
    found = _exact_fits(exact, point, 1)
    if (
        not len(found) and implausibility(parameters, point[None])[0] % 1
    ):  # a negative amplitude or difference
        found = _exact_fits(exact, point, 4)
    if parameters.roles.angles and len(found):
        found = found[~are_aliases(squares, found, grid_steps(squares.some_rows(squares.source.count)))]
    twins = [best]
    while len(found) and len(twins) < _MOST_TWINS:
        start = found[implausibility(parameters, found).argmin()]
        found = found[are_other_values(parameters, start[None], found)]
        other = standardise(problem, problem.descend(start, best.robust_scale))
        if other.converged and not (best.is_better(other, 1e-7) or other.is_better(best, 1e-7)):
            twins.append(other)
    points = np.array([twin.point for twin in twins])
    scores = disfavour(problem, points)
    if best.rank < best.size:  # along a flat valley, only signs can be preferred
        return twins[scores.argmin()]
    # Where signs do not decide, the first parameter does, so that like curves get like values.
    first, *others = np.lexsort((*np.abs(points[:, parameters.order[::-1]].T), scores))
    kept = [first]
    for k in others:
        if (
            int(scores[k]) == int(scores[first])
            and are_other_values(parameters, points[[k]], points[kept], twins[k].errors[None]).all()
        ):
            kept.append(k)
    chosen = twins[first]
    chosen.equivalents, chosen.is_ambiguous = list(points[kept[1:]]), len(kept) > 1
    return chosen


def _exact_fits(exact: Problem, point: np.ndarray, effort: int) -> np.ndarray:
    """Other values, or plainer signs, that are reached from relatives of the point."""
    parameters = exact.parameters
    relatives, losses = screen(exact, _relatives(exact, point, effort))
    relatives = relatives[losses.argsort(kind="stable")[: np.isfinite(losses).sum()]]
    # Twins differ in the signs of values or of their differences, so each pattern of signs gets its descents.
    scores = implausibility(parameters, relatives)
    starts = [relatives[scores == score][: effort * _EACH_PATTERN] for score in np.unique(scores)[:_PATTERNS]]
    ends = descend_all(
        exact, np.concatenate([point[None], *starts]), projected=1, budget=50 * effort, tolerance=1e-6
    )
    found = ends.point[ends.merit <= 1e-14 * ends.variation]
    found = found[(np.abs(found - point) > 1e-4 * np.abs(point)).any(axis=1)]
    if not len(found):
        return found
    is_plainer = implausibility(parameters, found) < implausibility(parameters, point[None])
    return found[is_plainer | are_other_values(parameters, point[None], found)]


@np.errstate(all="ignore")
def _on_its_own_curve(squares: Problem, point: np.ndarray) -> Problem:
    """A few rows on the curve itself, the more where it changes. Whatever fits them exactly is a likely twin."""
    rows = squares.some_rows(squares.source.count)
    curve = squares.evaluator.on_rows(rows, point)[0]
    change = np.abs(np.diff(curve, prepend=curve[0]))
    way = np.cumsum(change + change.mean())
    chosen = np.unique(way.searchsorted(np.linspace(0, way[-1], _ROWS_FOR_EACH * squares.parameters.size)))
    return squares.but(
        source=Rows(np.array([*rows.x, curve, rows.weights]).take(chosen, axis=1, mode="clip"), rows.inputs)
    )


def _relatives(squares: Problem, point: np.ndarray, effort: int) -> np.ndarray:
    """Copies of the point, with about half of the values scaled at random, and most negative ones made positive."""
    parameters, random = squares.parameters, np.random.default_rng(effort)
    moves, stays, signs = random.random((3, effort * _RELATIVES, parameters.size))
    values = point[: parameters.size]
    moved = np.copysign(values * 10 ** (_DECADES * (2 * moves - 1)), 0.85 - signs)
    for name in parameters.nonlinear:
        if name not in parameters.roles.signed:  # a logarithm or a phase
            moved[:, parameters.places[name]] = values[parameters.places[name]] + 10 * (
                moves[:, parameters.places[name]] - 0.5
            )
    relatives = np.tile(point, (len(moved), 1))
    relatives[:, : parameters.size] = np.where(stays < 0.4, values, moved)
    # Among many parameters, chance would never move just two rates.
    for relative, rates in zip(relatives, parameters.roles.paired_rates):
        places = [parameters.places[name] for name in rates]
        relative[:], relative[places] = point, point[places[::-1]]
    relatives[:, : parameters.size] = relatives[:, : parameters.size].clip(*squares.limits)
    return relatives

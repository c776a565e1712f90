"""Quite other values that draw the very same curve, such as two rates that have traded places."""

import numpy as np

from gradfit.data.rows import Rows
from gradfit.search.forms import StandardForm, is_odd
from gradfit.search.frequencies import are_aliases
from gradfit.search.plausibility import are_other_values, disfavour, implausibility
from gradfit.solvers.bulk import descend_all, screen
from gradfit.solvers.problem import Problem

_RELATIVES, _PATTERNS, _EACH_PATTERN = 300, 5, 5
_DECADES = 2.0  # by which a relative's values may differ
_ROWS_FOR_EACH = 8  # parameter


def twins_of(squares: Problem, point: np.ndarray, step: float) -> np.ndarray:
    """A minimum and its twins in standard form, the most plausible first. `step` is that of an even grid of x."""
    parameters, exact = squares.parameters, _on_its_own_curve(squares, point)
    relatives, losses = screen(exact, _relatives(squares, point))
    relatives = relatives[losses.argsort(kind="stable")[: np.isfinite(losses).sum()]]
    # Twins differ in the signs of values or of their differences, so each pattern of signs gets its descents.
    scores = implausibility(parameters, relatives)
    starts = [relatives[scores == score][:_EACH_PATTERN] for score in np.unique(scores)[:_PATTERNS]]
    ends = descend_all(exact, np.concatenate([point[None], *starts]), projected=1, budget=50, tolerance=1e-6)
    found = ends.point[ends.merit <= 1e-14 * ends.variation]
    is_plainer = implausibility(parameters, found) < implausibility(parameters, point[None])
    found = found[
        (is_plainer | are_other_values(parameters, point[None], found)) & ~are_aliases(squares, found, step)
    ]
    if not len(found):
        return point[None]
    ends = descend_all(squares, np.vstack([point, found]), projected=1, budget=20)
    found = ends.point[np.abs(ends.merit - ends.merit[0]) <= 1e-7 * ends.merit[0] + 1e4 * ends.rounding]
    if np.any(is_odd(squares, found)):
        found = StandardForm(squares, found).standardise()
    scores = disfavour(squares, found)
    kept: list[int] = []
    if ends.rank[0] < ends.size:  # along a flat valley, only signs can be preferred
        return found[[scores.argmin()]]
    # Where signs do not decide, the first parameter does, so that like curves get like values.
    for k in np.lexsort((*np.abs(found[:, parameters.order[::-1]].T), scores)):
        if are_other_values(parameters, found[[k]], found[kept]).all():
            kept.append(k)
    return found[kept]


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


def _relatives(squares: Problem, point: np.ndarray) -> np.ndarray:
    """Copies of the point, with about half of the values scaled at random, and most negative ones made positive."""
    parameters, random = squares.parameters, np.random.default_rng(0)
    moves, stays, signs = random.random((3, _RELATIVES, parameters.size))
    values = point[: parameters.size]
    moved = np.copysign(values * 10 ** (_DECADES * (2 * moves - 1)), 0.85 - signs)
    for name in parameters.nonlinear:
        if name not in parameters.roles.signed:  # a logarithm or a phase
            moved[:, parameters.places[name]] = values[parameters.places[name]] + 10 * (
                moves[:, parameters.places[name]] - 0.5
            )
    relatives = np.tile(point, (_RELATIVES, 1))
    relatives[:, : parameters.size] = np.where(stays < 0.4, values, moved).clip(*squares.limits)
    return relatives

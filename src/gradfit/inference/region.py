"""The joint confidence region of two parameters, with the others fitted again at each point."""

import math
from typing import Any, NamedTuple

import numpy as np

from gradfit.errors import InputError
from gradfit.inference.prediction import quantile
from gradfit.inference.profile import in_users_basis, meets_bounds, profile_ends
from gradfit.inference.quantity import Quantity
from gradfit.inference.solution import Solution
from gradfit.search.approach import feasible
from gradfit.text import listing

_SLICES = 61
_ROUNDING = 1e-14  # an error below this share of its value
_FARTHEST = 30  # standard errors; a region that goes further is taken as open


class Region(NamedTuple):
    """Slices across a region: at each value of the first parameter, the least and the greatest of the second.

    `window` has a row for each parameter, with the values beyond which it was not followed.
    """

    values: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    window: np.ndarray

    @property
    def outline(self) -> np.ndarray:
        return np.array([[*self.values, *self.values[::-1]], [*self.lows, *self.highs[::-1]]])

    @property
    def open_sides(self) -> np.ndarray:
        """Which ends of the window it reaches."""
        outline, (lows, highs) = self.outline, self.window.T
        return np.column_stack([outline.min(axis=1) <= lows, outline.max(axis=1) >= highs])


def region(solution: Solution, names: tuple[str, str], level: float) -> Region:
    """It is the ellipse of the covariance where that is exact, or where the loss cannot give the region."""
    _check(solution, names)
    params, errors, parameters = solution.params(), solution.errors(), solution.parameters
    reach = _joint_reach(solution, level)
    centres, steps = np.array([[params[name], reach * errors[name]] for name in names]).T
    window = centres[:, None] + max(_FARTHEST / reach, 2) * steps[:, None] * [-1, 1]
    is_ellipse = parameters.is_linear and solution.noise.is_quadratic and not meets_bounds(solution, reach)
    if solution.problem and solution.can_profile and not (is_ellipse or solution.allowance):
        found = _by_profile(solution, names, reach, steps, window)
        if found:
            return found
    first, second = (parameters.names.index(name) for name in names)
    correlation, angles = solution.correlation[first, second], np.linspace(math.pi, 0, _SLICES)
    middles = centres[1] + steps[1] * correlation * np.cos(angles)
    halves = steps[1] * math.sqrt(1 - correlation**2) * np.sin(angles)
    across, up = (solution.bounds[:, parameters.places[name]] for name in names)
    values = (centres[0] + steps[0] * np.cos(angles)).clip(*across)
    return Region(values, (middles - halves).clip(*up), (middles + halves).clip(*up), window)


def _check(solution: Solution, names: tuple[Any, Any]) -> None:
    free, errors = [name for name in solution.params() if name in solution.parameters.free], solution.errors()
    if names[0] == names[1] or not all(isinstance(name, str) and name in free for name in names):
        raise InputError(
            f"A contour needs two different free parameters. Choose from: {listing(free) or 'none'}."
        )
    for name in names:
        if not _ROUNDING * abs(solution.params()[name]) < errors[name] < math.inf:
            raise InputError(
                f"The error of {name} is {errors[name]:g}, so it has no region to draw. See the notes."
            )


def _joint_reach(solution: Solution, level: float) -> float:
    """In standard errors: the root of χ² with two degrees of freedom, or of twice F."""
    from scipy.special import stdtridf

    quantile(solution, level)  # which checks the level
    # Each kind of noise has its own degrees of freedom, and its intervals' quantile tells them.
    factor = solution.noise.doubt(solution.dof).factor
    dof, square = stdtridf(0.975, quantile(solution, 0.95) / factor), -2 * math.log1p(-level)
    return factor * math.sqrt(dof * math.expm1(square / dof) if 0 < dof < math.inf else square)


def _by_profile(
    solution: Solution, names: tuple[str, str], reach: float, steps: np.ndarray, window: np.ndarray
) -> Region | None:
    """A slice is the second parameter's profile interval, with the first held and its share of the rise spent."""
    problem, best = in_users_basis(solution.with_rows("a contour"), solution.minimum)
    parameters, assessed = problem.parameters, solution.assessed
    if not parameters.as_written:
        return None
    allowed = solution.noise.allowed_rise(reach, assessed) + best.rounding
    places = [parameters.places[name] for name in names]
    limits = [tuple(ends.clip(*problem.limits[:, place])) for ends, place in zip(window, places)]
    first, second = (Quantity(solution.model, parameters, name) for name in names)
    low, high = profile_ends(problem, best, first, allowed, steps[0], limits[0])
    values = low + (high - low) * np.sin(np.linspace(0, math.pi / 2, _SLICES)) ** 2  # closer where it turns
    ends, middle = np.empty((2, _SLICES)), int(values.searchsorted(best.point[places[0]]))
    for outwards in (range(middle, _SLICES), reversed(range(middle))):
        held = best
        for k in outwards:
            pinned, point = problem.as_fitted(held).pinned(places[0], values[k]), held.point.copy()
            point[places[0]] = values[k]
            held = pinned.descend(
                feasible(pinned, point), best.robust_scale, projected=1, loss_tolerance=1e-11
            )
            left, ends[:, k] = allowed - (held.loss - best.loss), held.point[places[1]]
            if left > 1e-5 * allowed:
                step = steps[1] * math.sqrt(left / allowed) / 4
                ends[:, k] = profile_ends(pinned, held, second, left, step, limits[1])
    lows, highs = ends.clip(*limits[1])
    return Region(values, lows, highs, window)

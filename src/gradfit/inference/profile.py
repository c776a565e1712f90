"""Intervals by profile: hold the quantity, refit the rest."""

import math
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.inference.prediction import quantile
from gradfit.inference.quantity import Quantity, derive, quantity_in
from gradfit.inference.separation import gentle_fit
from gradfit.inference.solution import Solution
from gradfit.inference.substitution import in_place_of, pivot_of, through_parameter
from gradfit.inference.walk import first_step, lead, walk_to_end
from gradfit.search.approach import feasible
from gradfit.solvers.blocks import Penalty
from gradfit.solvers.problem import Problem


def holding(loss: Any, allowed: Any) -> dict[str, Any]:
    """The solver's options for a descent whose loss is wanted to a small share of the allowed rise."""
    return {"loss_tolerance": float(np.min(1e-7 * allowed / (abs(loss) + allowed))), "budget": 200}


def interval_by_error(solution: Solution, text: str, level: float) -> tuple[float, float]:
    """The value ± t errors, for a dose in its logarithm, cut off at a parameter's bounds."""
    quantity, (value, error) = quantity_in(solution.model, solution.parameters, text), derive(solution, text)
    least, most = _limits(solution, quantity)
    low, high = quantity.around(value, error, quantile(solution, level)).clip(least, most).tolist()
    return (low, high) if quantity.free else (value, value)


def _limits(solution: Solution, quantity: Quantity) -> tuple[float, ...]:
    is_parameter = quantity.root.value in solution.parameters.free
    place = solution.parameters.places.get(quantity.root.value)
    return tuple(solution.bounds[:, place].tolist()) if is_parameter else (-math.inf, math.inf)


def interval(solution: Solution, text: str, level: float) -> tuple[float, float]:
    parameters, reach = solution.parameters, quantile(solution, level)
    quantity, (value, error) = quantity_in(solution.model, parameters, text), derive(solution, text)
    if not quantity.free or not math.isfinite(value):
        return value, value
    limits = _limits(solution, quantity)
    is_parabola = quantity.is_linear and parameters.is_linear and solution.noise.is_quadratic
    is_parabola &= not solution.noisy_inputs  # a saved fit's parameters do not say so
    needs_profile = not is_parabola or (solution.problem is not None and meets_bounds(solution, reach))
    is_exact = solution.estimate.is_exact and not solution.noise.is_known  # its loss is only rounding
    if reach == math.inf or is_exact or not (solution.can_profile and needs_profile):
        return interval_by_error(solution, text, level)
    problem, best, params = solution.with_rows("a profile interval"), solution.minimum, solution.params()
    if quantity.follows_one_parameter:
        low, high = through_parameter(
            quantity, params, np.array(interval(solution, quantity.free[0], level))
        ).tolist()
        if low <= high:
            return low, high
    if problem.ranges and not parameters.as_written:
        problem, best = in_users_basis(problem, best)
    allowed = solution.noise.allowed_rise(reach, solution.assessed)
    if solution.allowance:
        allowed *= _growth(solution, quantity) ** 2
    if not (quantity.root.value or solution.is_separated) and (pivot := pivot_of(problem, quantity)):
        params = problem.parameters.named(best.point)
        params[pivot], text, problem = quantity.of(params)[0], pivot, in_place_of(pivot, problem, quantity)
        best = problem.assess(
            np.array([params[name] for name in problem.parameters.inputs]), best.robust_scale
        )
    quantity = Quantity(solution.model, problem.parameters, text)
    is_position = quantity.root.value in problem.parameters.roles.positions
    step = first_step(value, reach * error, np.ptp(solution.extent[0]) if is_position else 0.0)
    gentle = gentle_fit(problem, best, allowed) if solution.is_separated else None
    if gentle:
        step = first_step(value, float(gentle.error_of(quantity.at(gentle.point)[1][:, None])[0]))
    low, high = profile_ends(problem, best, quantity, allowed + best.rounding + 1e-300, step, limits, gentle)
    return max(low, limits[0]), min(high, limits[1])


def _growth(solution: Solution, quantity: Quantity) -> float:
    """The quantity's error as a multiple of the textbook's, on which the loss's rise is reckoned."""
    gradient = quantity.at(solution.estimate.point)[1]
    allowed, textbook = (
        np.hypot.reduce(each.covariance_factor[each.dependent == 0] @ gradient, initial=0.0)
        for each in (solution.assessed, solution.textbook)
    )
    return float(allowed / textbook) if 0 < textbook < math.inf else 1.0


def meets_bounds(solution: Solution, reach: float) -> bool:
    """Whether a bound cuts into the confidence region of a linear model."""
    params, errors = solution.params(), solution.errors()
    ends = zip(solution.parameters.free, *solution.bounds.tolist())
    return any(
        min(params[name] - low, high - params[name]) < reach * errors[name] for name, low, high in ends
    )


def in_users_basis(problem: Problem, best: Estimate) -> tuple[Problem, Estimate]:
    """The solver keeps bounds only on the user's own parameters. They serve unless they lose the curve's digits."""
    plain, params = problem.as_written(), problem.parameters.named(best.point)
    again = plain.descend(plain.point([params[name] for name in plain.parameters.free]), best.robust_scale)
    is_alike = again.rank == best.rank and again.loss <= best.loss * (1 + 1e-8) + best.rounding
    return (plain, again) if is_alike else (problem, best)


def profile_ends(
    problem: Problem,
    best: Estimate,
    quantity: Quantity,
    allowed: float,
    step: float,
    limits: tuple[float, ...],
    gentle: Estimate | None = None,
) -> tuple[float, float]:
    """Where the least loss with the quantity held has risen by `allowed`.

    Separated outcomes leave no slope at `best`, so their walk sets out from the `gentle` curve.
    """
    parameters, scale, options = problem.parameters, best.robust_scale, holding(best.loss, allowed)
    place = parameters.places.get(quantity.root.value) if parameters.as_written else None

    def hold(target: float, near: Estimate) -> tuple[Estimate, float, float]:
        """The best estimate with the quantity at the target, the value that it has there, and the loss."""
        if place is not None:
            pinned, point = problem.as_fitted(near).pinned(place, target), near.point.copy()
            point[place] = target
            held = pinned.descend(feasible(pinned, point), scale, projected=1, **options)
            return held, target, held.loss

        def spring(point: np.ndarray) -> np.ndarray:
            reached, gradient = quantity.at(point)
            return 100 * math.sqrt(allowed) / step * np.append(gradient, target - reached)[None]

        held = (
            problem.as_fitted(near)
            .but(further=(*problem.further, Penalty(spring)))
            .descend(near.point, scale, **options)
        )
        return (
            held,
            quantity.at(held.point)[0],
            problem.as_fitted(held).loss_at(held.point, scale) if held.loss < math.inf else math.inf,
        )

    def excess(target: float, near: Estimate) -> tuple[Estimate, float, float]:
        held, reached, loss = hold(target, near)
        if gentle and near is not gentle and loss > best.loss + allowed / 2:
            held, reached, loss = min((held, reached, loss), hold(target, gentle), key=lambda end: end[2])
        return held, reached, math.sqrt(max(loss - best.loss, 0.0) / allowed)

    centre = quantity.at((gentle or best).point)[0]
    keeps_sign = quantity.root.value in parameters.roles.scales and centre != 0
    walks = [
        walk_to_end(gentle or best, centre, side * step, limit, keeps_sign, gentle is not None)
        for side, limit in zip((-1, 1), limits)
    ]
    low, high = lead(walks, lambda _, targets, nears: list(map(excess, targets, nears)))
    return low, high

"""Quantities derived from the parameters, and intervals by profile: hold the quantity, refit the rest."""

import math
from collections.abc import Callable

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.sweep import CURVATURE
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import evaluate_all, walk
from gradfit.formula.parser import parse_expression
from gradfit.formula.printing import replace_names
from gradfit.formula.structure import linear_parameters
from gradfit.formula.tokens import quote
from gradfit.inference.prediction import quantile
from gradfit.inference.solution import Solution
from gradfit.search.approach import feasible
from gradfit.tables.table import listing


class Quantity:
    """A parameter, one of a named model's quantities, or any formula in the parameters."""

    def __init__(self, solution: Solution, text: str) -> None:
        self.plan = plan = solution.plan
        known = plan.model.entry.derived if plan.model.entry else {}
        formula = parse_expression(quote(text) if text in plan.model.parameters else text)
        formula = parse_expression(replace_names(formula, {name: f"({known[name]})" for name in known}))
        for name in formula.names:
            if name not in plan.model.parameters:
                raise InputError(
                    f"{name!r} is not a parameter. Use: {listing([*plan.model.parameters, *known])}."
                )
        self.root, self.free = formula.right, [name for name in formula.names if name in plan.free]
        self.slopes = differentiate(self.root, self.free)
        self.nodes = walk(self.root, *self.slopes)

    def at(self, point: np.ndarray, user_values: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The value, and the gradient in the solver's basis."""
        plan = self.plan
        params = plan.named(point, user_values)
        values = evaluate_all(self.nodes, lambda name: np.float64(params[name]))
        gradient = np.zeros(plan.size)
        gradient[[plan.places[name] for name in self.free]] = [values[slope] for slope in self.slopes]
        return float(values[self.root]), plan.to_user(point) @ gradient if plan.orthogonal else gradient


def derive(solution: Solution, text: str) -> tuple[float, float]:
    value, gradient = Quantity(solution, text).at(solution.estimate.point, solution.estimate.user_values)
    with np.errstate(all="ignore"):
        error = float(solution.error_of(gradient[:, None])[0])
    return value, math.inf if math.isnan(error) else error


def interval(solution: Solution, text: str, level: float) -> tuple[float, float]:
    plan, quantity, reach = solution.plan, Quantity(solution, text), quantile(solution, level)
    value, error = derive(solution, text)
    is_parabola = plan.linear == plan.size and solution.loss == "squares" and np.isinf(solution.bounds).all()
    if not quantity.free or not math.isfinite(value):
        return value, value
    if (
        reach == math.inf
        or solution.joint
        or (is_parabola and len(linear_parameters(quantity.root, quantity.free)) == len(quantity.free))
    ):
        return value - reach * error, value + reach * error
    problem, best, assessed = solution.with_rows("a profile interval"), solution.minimum, solution.assessed
    bend = assessed.sums[CURVATURE] / assessed.rows if problem.robust else 1.0
    allowed = (reach * assessed.error_scale) ** 2 * bend + best.rounding
    scale = best.robust_scale * problem.robust
    step = reach * error if 0 < error < math.inf else 0.1 * abs(value) or 1.0
    limits, place = (-math.inf, math.inf), plan.places.get(quantity.root.value)

    if place is not None and not plan.orthogonal:
        limits = tuple(solution.bounds[:, place])

        def hold(target: float, near: Estimate) -> tuple[Estimate, float, float]:
            pinned, point = problem.pinned(place, target), near.point.copy()
            point[place] = target
            held = pinned.descend(
                feasible(pinned, point), scale, projected=1, loss_tolerance=1e-11, budget=300
            )
            return held, target, held.loss

    else:
        stiffness = 100 * math.sqrt(allowed) / step

        def hold(target: float, near: Estimate) -> tuple[Estimate, float, float]:
            def pull(point: np.ndarray) -> np.ndarray:
                reached, gradient = quantity.at(point)
                return stiffness * np.append(gradient, target - reached)[None]

            held = problem.but(penalty=pull).descend(near.point, scale, loss_tolerance=1e-11, budget=300)
            reached = quantity.at(held.point)[0]
            return held, reached, problem.loss_at(held.point, scale) if held.loss < math.inf else math.inf

    def excess(target: float, near: Estimate) -> tuple[Estimate, float, float]:
        held, reached, loss = hold(target, near)
        return held, reached, math.sqrt(max(loss - best.loss, 0.0) / allowed)

    centre = quantity.at(best.point)[0]
    keeps_sign = quantity.root.value in plan.roles.scales and centre != 0
    low, high = (
        _end(excess, best, centre, side * step, limit, keeps_sign) for side, limit in zip((-1, 1), limits)
    )
    return float(low), float(high)


def _end(
    excess: Callable[[float, Estimate], tuple[Estimate, float, float]],
    near: Estimate,
    centre: float,
    step: float,
    limit: float,
    keeps_sign: bool,
) -> float:
    """Walk outwards until the excess passes 1, then close in. A walk that never gets there ends at `limit`."""
    inner, inner_excess, inner_reached = centre, 0.0, centre
    outer, outer_excess = None, math.inf
    target = centre + 0.6 * step
    for turn in range(100):
        target = max(target, limit) if step < 0 else min(target, limit)
        if keeps_sign and outer is None and target / centre < inner / centre / 4 and inner / centre > 1e-6:
            target = inner / 4  # the curve may be singular at zero
        held, reached, rise = excess(target, near)
        if abs(rise - 1) < 1e-6:
            return reached
        if rise < 1:
            slope = (rise - inner_excess) / (target - inner) if target != inner else 0.0
            # On the edge of a domain the first steps are tiny, so distance alone does not show an open end.
            is_level = rise <= inner_excess * (1 + 1e-3) or rise < 1e-6
            far = (1e7 if rise > 1e-6 else 1e14) * max(abs(step), abs(centre))
            near, inner, inner_excess, inner_reached = held, target, rise, reached
            if target == limit or (is_level and abs(target - centre) > far):
                return limit
        else:
            outer, outer_excess = target, rise
        if outer is None:
            farthest = (3 if inner_excess > 0.01 else 30) * (inner - centre)
            wanted = (1 - rise) / slope if slope * step > 0 else farthest
            target = inner + min(wanted, farthest, key=abs)
        elif abs(outer - inner) < 1e-7 * abs(inner - centre) + 1e-15 * abs(inner):
            return inner_reached
        else:
            share = (1 - inner_excess) / (outer_excess - inner_excess)
            target = inner + (outer - inner) * (share if share > 0 and (turn < 8 or turn % 2) else 0.5)
    return limit if outer is None else inner_reached

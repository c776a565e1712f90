"""Quantities derived from the parameters, and intervals by profile: hold the quantity, refit the rest."""

import math
from collections.abc import Callable

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.errors import InputError
from gradfit.formula.complex import IMAGINARY, in_parts
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Graph, evaluate_all, graft, walk
from gradfit.formula.parser import parse_expression, parse_statements
from gradfit.formula.structure import linear_parameters
from gradfit.formula.system import own_names
from gradfit.formula.tokens import quote
from gradfit.inference.prediction import quantile
from gradfit.inference.separation import gentle_fit
from gradfit.inference.solution import Solution
from gradfit.models.model import Model
from gradfit.models.parameters import Parameters
from gradfit.search.approach import feasible
from gradfit.solvers.blocks import Penalty
from gradfit.solvers.problem import Problem
from gradfit.text import listing


class Quantity:
    """A parameter, one of a named model's quantities, or any formula in the parameters."""

    def __init__(self, model: Model, parameters: Parameters, text: str) -> None:
        self.parameters, graph = parameters, Graph()
        written = (
            parse_statements(quote(text) if text in (*parameters.names, *model.defined) else text)
            if isinstance(text, str)
            else ()
        )
        if len(written) != 1 or written[0].left:
            parse_expression(text)  # which says what is wrong with it
        meanings = {}
        for name in written[0].names:
            nodes = model.defined.get(name, ())
            if not set(own_names(*nodes) if nodes else [name]) <= set(parameters.names):
                raise InputError(
                    f"{name!r} is not a parameter. Use: {listing([*parameters.names, *model.derived])}."
                )
            if nodes:
                real, *imaginary = graft(nodes, graph, {})
                meanings[written[0].right.graph.name(name)] = sum(
                    (part * graph.name(IMAGINARY) for part in imaginary), real
                )
        value = in_parts(graft([written[0].right], graph, meanings)[0])
        if not value.is_real or any(node.op in ("call", "convolve") for node in walk(value.re)):
            raise InputError(
                f"{text} is not one real number. If it is complex, take re, im, abs or arg of it."
            )
        self.root = value.re
        self.free = [name for name in own_names(self.root) if name in parameters.free]
        self.gradient = differentiate(self.root, self.free)
        self.nodes = walk(self.root, *self.gradient)

    def at(self, point: np.ndarray, exact_values: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The value, and the gradient in the solver's basis."""
        parameters = self.parameters
        params = parameters.named(point, exact_values)
        values = evaluate_all(self.nodes, lambda name: np.float64(params[name]))
        gradient = np.zeros(parameters.size)
        gradient[[parameters.places[name] for name in self.free]] = [values[node] for node in self.gradient]
        return float(values[self.root]), parameters.gradient(point, gradient)


def derive(solution: Solution, text: str) -> tuple[float, float]:
    value, gradient = Quantity(solution.model, solution.parameters, text).at(
        solution.estimate.point, solution.estimate.exact_values
    )
    with np.errstate(all="ignore"):
        error = float(solution.assessed.error_of(gradient[:, None])[0])
    return value, math.inf if math.isnan(error) else error


def interval(solution: Solution, text: str, level: float) -> tuple[float, float]:
    parameters, reach = solution.parameters, quantile(solution, level)
    quantity, (value, error) = Quantity(solution.model, parameters, text), derive(solution, text)
    if not quantity.free or not math.isfinite(value):
        return value, value
    place = parameters.places.get(quantity.root.value)
    limits = (-math.inf, math.inf) if place is None else tuple(solution.bounds[:, place].tolist())
    is_linear = len(linear_parameters(quantity.root, quantity.free)) == len(quantity.free)
    is_parabola = is_linear and parameters.is_linear and solution.noise.is_quadratic
    is_parabola &= not solution.noisy_inputs  # a saved fit's parameters do not say so
    needs_profile = not is_parabola or (solution.problem is not None and meets_bounds(solution, reach))
    is_exact = solution.estimate.is_exact and not solution.noise.is_known  # its loss is only rounding
    if reach == math.inf or is_exact or not (solution.can_profile and needs_profile):
        return max(value - reach * error, limits[0]), min(value + reach * error, limits[1])
    problem, best, assessed = solution.with_rows("a profile interval"), solution.minimum, solution.assessed
    if problem.ranges and not parameters.as_written:
        problem, best = in_users_basis(problem, best)
    allowed = solution.noise.allowed_rise(reach, assessed)
    if solution.allowance:
        allowed *= _growth(solution, quantity) ** 2
    step = reach * error if 0 < error < math.inf else 0.1 * abs(value) or 1.0
    if quantity.root.value in parameters.roles.positions and abs(value) < step:
        step = max(step, 1e-6 * np.ptp(solution.extent[0]))  # on the edge of a domain the error vanishes
    quantity = Quantity(solution.model, problem.parameters, text)
    gentle = gentle_fit(problem, best, allowed) if solution.is_separated else None
    if gentle:
        step = float(gentle.error_of(quantity.at(gentle.point)[1][:, None])[0])
        step = step if 0 < step < math.inf else 0.1 * abs(value) or 1.0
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
    parameters, scale = problem.parameters, best.robust_scale
    place = parameters.places.get(quantity.root.value) if parameters.as_written else None

    def hold(target: float, near: Estimate) -> tuple[Estimate, float, float]:
        """The best estimate with the quantity at the target, the value that it has there, and the loss."""
        if place is not None:
            pinned, point = problem.as_fitted(near).pinned(place, target), near.point.copy()
            point[place] = target
            held = pinned.descend(
                feasible(pinned, point), scale, projected=1, loss_tolerance=1e-11, budget=300
            )
            return held, target, held.loss

        def spring(point: np.ndarray) -> np.ndarray:
            reached, gradient = quantity.at(point)
            return 100 * math.sqrt(allowed) / step * np.append(gradient, target - reached)[None]

        held = (
            problem.as_fitted(near)
            .but(further=(*problem.further, Penalty(spring)))
            .descend(near.point, scale, loss_tolerance=1e-11, budget=300)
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
    low, high = (
        _end(excess, gentle or best, centre, side * step, limit, keeps_sign, gentle is not None)
        for side, limit in zip((-1, 1), limits)
    )
    return float(low), float(high)


def _end(
    excess: Callable[[float, Estimate], tuple[Estimate, float, float]],
    near: Estimate,
    centre: float,
    step: float,
    limit: float,
    keeps_sign: bool,
    saturates: bool,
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
            if saturates and outer is not None and excess(outer, near)[2] < 1:
                outer = None  # that descent had set out from too far away
        else:
            outer, outer_excess = target, rise
        if outer is None:
            farthest = (3 if inner_excess > 0.01 else 30) * (inner - centre)
            wanted = (1 - rise) / slope if slope * step > 0 else farthest
            target = inner + min(wanted, farthest, key=abs)
        elif abs(outer - inner) < 1e-7 * abs(inner - centre) + 1e-15 * abs(inner):
            break
        else:
            share = (1 - inner_excess) / (outer_excess - inner_excess)
            target = inner + (outer - inner) * (share if share > 0 and (turn < 8 or turn % 2) else 0.5)
    # Where probabilities round to 0 or 1, a jump of the loss shows only that the descent has lost its way.
    if saturates and inner_excess < 0.99:
        return 0.0 if keeps_sign and abs(inner) < 1e-3 * abs(centre) else limit
    return limit if outer is None else inner_reached

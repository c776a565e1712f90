"""One standard form for fits that are equal: positive scales, phases near zero, components in order.

Each move is only a guess from the graph. It is kept if the curve, with its linear parameters solved
again, fits exactly as well as before. A start, where there is one, sets the form instead.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.formula.graph import evaluate
from gradfit.formula.parser import parse
from gradfit.models.parameters import Parameters
from gradfit.search.approach import feasible
from gradfit.search.plausibility import implausibility
from gradfit.solvers.bulk import screen, sweep_all, values_of_all
from gradfit.solvers.problem import Problem

_MOST_ROWS = 1_000  # on which a move is checked
_WIDEST_ANGLE = 1e12  # beyond which rounding would excuse any move
Values = Mapping[str, Any]  # a number for each name, or an array with one for each curve


def standardise(problem: Problem, estimate: Estimate, where: Any = True) -> Estimate:
    return problem.amend(
        estimate, where & (estimate.merit < math.inf) & is_odd(problem, estimate.point), _reform
    )


def squares_at(problem: Problem, points: np.ndarray) -> Problem:
    """The problem on which other forms of the points are checked."""
    squares = problem.stand_in(_MOST_ROWS)
    if problem.noise.is_quadratic:
        return squares
    # Squares would give other linear parameters, so the curve stands in for y.
    rows = squares.some_rows(_MOST_ROWS)
    curve = values_of_all(squares, points)
    return squares.but(source=rows.with_targets(curve, rows.weights))


def _reform(problem: Problem, estimate: Estimate) -> Estimate:
    points = np.atleast_2d(estimate.point)
    formed = StandardForm(squares_at(problem, points), points).standardise()
    has_moved = (formed != points).any(axis=1).reshape(estimate.point.shape[:-1])
    estimate = problem.amend(estimate, has_moved, _move, formed.reshape(estimate.point.shape))
    if problem.parameters.roles.phases:
        return problem.amend(estimate, has_moved & is_odd(problem, estimate.point), _unwind)
    return estimate


def _unwind(problem: Problem, estimate: Estimate) -> Estimate:
    """Far from x = 0, the least step in a frequency winds its phase by many turns, so no descent may follow this.

    Whole turns change neither the curve nor its derivatives, so the rest of the estimate stands.
    """
    points = np.atleast_2d(estimate.point)
    form = StandardForm(squares_at(problem, points), points)
    for name, slope in problem.parameters.roles.phases.items():
        if not slope.uses:
            form.unwind(name)
            points[:, problem.parameters.places[name]] = form.values[name]
    return estimate


@np.errstate(all="ignore")
def _blur(problem: Problem, points: np.ndarray) -> float:
    """The rounding of the largest angle, which is the share of a wave that rounding alone may change."""
    parameters = problem.parameters
    if not parameters.roles.phases:
        return 0.0
    values = parameters.by_name(points) | dict(zip(parameters.columns, problem.source.extent[:, :, None]))
    # An angle may be small and yet be the difference of two large terms, one of which is its phase.
    terms = [evaluate(angle, values) for angle in parameters.roles.angles]
    terms += [
        2 * math.pi * values[name] / period_of(parameters, values, name) for name in parameters.roles.phases
    ]
    largest = max(np.abs(term).max(where=np.isfinite(term), initial=0.0) for term in terms)
    return 2.0**-52 * min(float(largest), _WIDEST_ANGLE)


def tie_margin(problem: Problem) -> Any:
    """Within which two merits are equal. A robust one is not what is minimised, so it drifts along a flat valley."""
    return np.maximum(1e-6, 0.2 / problem.rows_per_curve) if problem.noise.is_robust else 1e-6


def _move(problem: Problem, estimate: Estimate, point: np.ndarray) -> Estimate:
    moved = problem.descend(
        feasible(problem, point), estimate.robust_scale if point.ndim == 1 else 0.0
    ).continuing(estimate)
    moved.is_ambiguous, moved.equivalents = estimate.is_ambiguous, estimate.equivalents
    margin = tie_margin(problem)
    if blur := _blur(problem, np.atleast_2d(point)):
        with np.errstate(all="ignore"):
            margin = margin + 4 * blur * np.fmin(
                np.sqrt(np.divide(estimate.variation, estimate.rss)), 1 / blur
            )
    return moved.unless(estimate.is_better(moved, margin), estimate)


def is_odd(problem: Problem, point: np.ndarray) -> Any:
    """Whether the form may be other than standard. This is quick, so that most fits skip the rest."""
    parameters, start = problem.parameters, problem.start
    roles = parameters.roles
    if not (roles.scales or roles.ordering or roles.phases or problem.model.entry.upright):
        return False
    values = parameters.by_name(point)
    odd = _is_upside_down(problem, values)
    for name in (*roles.scales, *roles.linear) if roles.phases else roles.scales:
        odd = odd | _has_wrong_sign(name, values, start)
    for a, b in roles.ordering.values():
        odd = odd | _is_out_of_order(a, b, values, start)
    for name in roles.phases:
        odd = odd | (abs(values[name] - start.get(name, 0.0)) > period_of(parameters, values, name) / 2)
    return odd


def _has_wrong_sign(name: str, values: Values, start: Values) -> Any:
    return (values[name] < 0) != (start.get(name, 1.0) < 0)


def _is_out_of_order(a: str, b: str, values: Values, start: Values) -> Any:
    descending = start[a] > start[b] if a in start and b in start else False
    return (values[a] != values[b]) & ((values[a] > values[b]) != descending)


def period_of(parameters: Parameters, values: Values, name: str) -> Any:
    node = parameters.roles.phases[name]
    return 2 * math.pi / (abs(node.value if node.op == "number" else evaluate(node, values)) + 1e-300)


def _is_upside_down(problem: Problem, values: Values) -> Any:
    upright = problem.model.entry.upright
    if not upright or upright[1] in problem.start or upright[1] in problem.parameters.fixed:
        return False
    return evaluate(parse(upright[0]).right, values) < 0


class StandardForm:
    """Points on their way to the standard form. `problem` has the squares loss, and one curve or one for each."""

    def __init__(self, problem: Problem, points: np.ndarray) -> None:
        self.problem, self.parameters, self.points, self.start = (
            problem,
            problem.parameters,
            points.copy(),
            problem.start,
        )
        self.values = self.parameters.by_name(self.points)
        self.losses = screen(problem, points)[1]
        size = sweep_all(problem, points).y_size
        self.slack = 1e-8 * self.losses + 1e-20 * size
        if blur := _blur(problem, points):
            self.slack += 4 * blur * np.sqrt(size) * (np.sqrt(self.losses) + blur * np.sqrt(size))

    def standardise(self) -> np.ndarray:
        roles, values, start = self.parameters.roles, self.values, self.start
        for name in roles.scales:
            self._flip(name)
        if upright := self.problem.model.entry.upright:
            self.attempt(_is_upside_down(self.problem, values), self.negated([upright[1]]))
        for _ in roles.twins:
            swaps = [
                self.attempt(
                    _is_out_of_order(*roles.ordering[pair], values, start),
                    self.swapped(*pair),
                    self._is_as_plausible,
                )
                for pair in roles.twins
            ]
            if not any(swaps):
                break
        for name in roles.phases:
            self._turn(name)
        return self.points

    def attempt(self, wanted: Any, changes: Values, allows: Callable[..., Any] | None = None) -> bool:
        """Give the points marked in `wanted` the new values, where that leaves the fit as good."""
        parameters, chosen = self.parameters, np.flatnonzero(wanted)
        if not len(chosen):
            return False
        points = self.points[chosen]
        for name, new in changes.items():
            points[:, parameters.places[name]] = new[chosen]
        screened, losses = screen(self.problem.take(chosen), points)
        (low, high), moved = self.problem.limits, screened[:, : parameters.size]
        with np.errstate(invalid="ignore"):
            kept = np.abs(losses - self.losses[chosen]) <= self.slack[chosen]
        kept &= ((low <= moved) & (moved <= high)).all(axis=1) & (
            allows(screened, chosen) if allows else True
        )
        self.points[chosen[kept]] = screened[kept]
        return bool(kept.any())

    def _is_as_plausible(self, points: np.ndarray, chosen: np.ndarray) -> Any:
        """A start sets the order. Without one, a swap that changes signs is no mere order, and is left to the twins."""
        return bool(self.start) | (
            implausibility(self.parameters, points) == implausibility(self.parameters, self.points[chosen])
        )

    def negated(self, names: list[str]) -> Values:
        return {name: -self.values[name] for name in names}

    def swapped(self, one: tuple[str, ...], other: tuple[str, ...]) -> Values:
        return {name: self.values[twin] for name, twin in zip(one + other, other + one)}

    def _flip(self, name: str) -> None:
        """Alone, or with a phase, a position or another scale that has the wrong sign, or with half a turn."""
        roles = self.parameters.roles
        partners = [other for other in roles.nonlinear if other != name]
        for group in itertools.chain([()], zip(partners), itertools.combinations(partners[:6], 2)):
            wrong = _has_wrong_sign(name, self.values, self.start)
            if not wrong.any():
                break
            for scale in set(group).intersection(roles.scales):
                wrong &= _has_wrong_sign(scale, self.values, self.start)
            self.attempt(wrong, self.negated([name, *group]))
        for phase in roles.phases:
            turned = self.values[phase] + period_of(self.parameters, self.values, phase) / 2
            self.attempt(
                _has_wrong_sign(name, self.values, self.start), {name: -self.values[name], phase: turned}
            )

    def unwind(self, name: str, allows: Callable[..., Any] | None = None) -> None:
        """Whole turns towards zero, or towards the start."""
        phase, period = self.values[name], period_of(self.parameters, self.values, name)
        turns = np.round((phase - self.start.get(name, 0.0)) / period)
        self.attempt(turns != 0, {name: phase - turns * period}, allows)

    def _turn(self, name: str) -> None:
        """Half a turn if that makes amplitudes positive, then whole turns towards zero."""
        parameters, phase, aim = self.parameters, self.values[name], self.start.get(name, 0.0)
        period = period_of(parameters, self.values, name)
        negative = np.zeros((len(phase), parameters.linear), bool)
        for k, linear in enumerate(parameters.free[: parameters.linear]):
            negative[:, k] = self.start.get(linear, 1.0) < 0

        def gain(points: np.ndarray, chosen: np.ndarray) -> np.ndarray:
            old, new = (
                ((p[:, : parameters.linear] < 0) != negative[chosen]).sum(axis=1)
                for p in (self.points[chosen], points)
            )
            return old - new

        for side in (1, -1):
            nearer = np.where(phase > aim, -side, side) * period / 2
            wrong = ((self.points[:, : parameters.linear] < 0) != negative).any(axis=1)
            self.attempt(wrong, {name: phase + nearer}, lambda points, chosen: gain(points, chosen) > 0)
        self.unwind(name, lambda points, chosen: gain(points, chosen) >= 0)

"""One standard form for fits that are equal: positive scales, phases near zero, components in order.

Each move is only a guess from the graph. It is kept if the curve, with its linear parameters solved
again, fits exactly as well as before.
"""

import itertools
import math
from collections.abc import Callable, Mapping

import numpy as np

from gradfit.formula.graph import evaluate
from gradfit.formula.parser import parse
from gradfit.solvers.batches import screen
from gradfit.solvers.plan import Plan
from gradfit.solvers.problem import Problem

Move = Callable[[np.ndarray], None]


def may_have_changed_form(plan: Plan, point: np.ndarray, start: Mapping[str, float]) -> bool:
    """A quick look, so that most fits skip the rest."""
    roles, values, places = plan.roles, point.tolist(), plan.places
    for name in roles.scales:
        if values[places[name]] * (start.get(name) or 1.0) < 0:
            return True
    for one, other in roles.twins:
        a, b = _ordering_names(plan, one, other)
        if (values[places[a]] > values[places[b]]) != _wants_descending(start, a, b):
            return True
    if not roles.phases:
        return _is_upside_down(plan, point, start)
    if any(values[k] * (start.get(name) or 1.0) < 0 for k, name in enumerate(plan.free[: plan.linear])):
        return True
    return any(
        abs(values[places[name]] - start.get(name, 0.0)) > _period(plan, point, name) / 2
        for name in roles.phases
    )


class Former:
    """Moves the rows of `points` alike, guided by the first. `problem` has the squares loss on a few rows."""

    def __init__(self, problem: Problem, points: np.ndarray, start: Mapping[str, float]) -> None:
        self.problem, self.plan, self.points, self.start = problem, problem.plan, points.copy(), start
        self.changed = False
        first = screen(problem, points[:1])[0]
        self.loss = first[-1]
        self.slack = 1e-8 * self.loss + 1e-20 * float(
            np.sum((problem.source.y * problem.source.weights) ** 2)
        )  # type: ignore[attr-defined]

    def standardise(self) -> bool:
        """Whether anything changed."""
        roles = self.plan.roles
        for name in roles.scales:
            if self._has_wrong_sign(name):
                self._flip(name)
        if _is_upside_down(self.plan, self.points[0], self.start):
            self._attempt(self._negating([self.plan.model.entry.upright[1]]))  # type: ignore[union-attr, index]
        for _ in roles.twins:
            if not [pair for pair in roles.twins if self._order(*pair)]:
                break
        for name in roles.phases:
            self._turn(name)
        return self.changed

    def _value(self, name: str) -> float:
        return self.points[0, self.plan.places[name]]

    def _has_wrong_sign(self, name: str) -> bool:
        return self._value(name) * (self.start.get(name) or 1.0) < 0

    def _attempt(self, move: Move, wanted: Callable[[np.ndarray], bool] = lambda _: True) -> bool:
        points = self.points.copy()
        move(points)
        low, high = self.problem.limits[:, self.plan.linear :]
        moved = points[0, self.plan.linear : self.plan.size]
        if not ((low <= moved) & (moved <= high)).all():
            return False
        screened = screen(self.problem, points)
        if not abs(screened[0, -1] - self.loss) <= self.slack or not wanted(screened[0]):
            return False
        self.points, self.changed = screened[:, :-1].copy(), True
        return True

    def _negating(self, names: list[str]) -> Move:
        def move(points: np.ndarray) -> None:
            points[:, [self.plan.places[name] for name in names]] *= -1

        return move

    def _flip(self, name: str) -> None:
        """Alone, or with a phase, a position or another scale that has the wrong sign."""
        roles = self.plan.roles
        partners = [
            n for n in roles.nonlinear if n != name and (n not in roles.scales or self._has_wrong_sign(n))
        ]
        groups = itertools.chain([()], zip(partners), itertools.combinations(partners[:6], 2))
        any(self._attempt(self._negating([name, *group])) for group in groups)

    def _order(self, one: tuple[str, ...], other: tuple[str, ...]) -> bool:
        a, b = _ordering_names(self.plan, one, other)
        if self._value(a) == self._value(b) or (self._value(a) > self._value(b)) == _wants_descending(
            self.start, a, b
        ):
            return False
        places = [self.plan.places[name] for name in one + other]

        def swap(points: np.ndarray) -> None:
            points[:, places] = points[:, places[len(one) :] + places[: len(one)]]

        return self._attempt(swap)

    def _turn(self, name: str) -> None:
        """Half a turn if that makes amplitudes positive, then whole turns towards zero."""
        plan, place = self.plan, self.plan.places[name]
        period = _period(plan, self.points[0], name)
        if not math.isfinite(period):
            return
        signs = np.array([self.start.get(linear) or 1.0 for linear in plan.free[: plan.linear]])

        def wrong_signs(point: np.ndarray) -> int:
            return int((point[: plan.linear] * signs < 0).sum())

        def shifting(amount: float) -> Move:
            def move(points: np.ndarray) -> None:
                points[:, place] += amount

            return move

        wrong = wrong_signs(self.points[0])
        for half in (period / 2, -period / 2) * bool(wrong):
            if self._attempt(shifting(half), lambda point: wrong_signs(point) < wrong):
                wrong = wrong_signs(self.points[0])
                break
        for step in (period, period / 2):  # the square of a sine repeats after half a turn
            if turns := round((self._value(name) - self.start.get(name, 0.0)) / step):
                self._attempt(shifting(-turns * step), lambda point: wrong_signs(point) <= wrong)


def _ordering_names(plan: Plan, one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, str]:
    """Components are ordered by position if they have one, else by their frequency or first parameter."""
    roles = plan.roles
    pairs = [pair for pair in zip(one, other) if pair[0] not in roles.phases] or [(one[0], other[0])]
    return next((pair for pair in pairs if pair[0] not in roles.scales), pairs[0])


def _wants_descending(start: Mapping[str, float], a: str, b: str) -> bool:
    return a in start and b in start and start[a] > start[b]


def _period(plan: Plan, point: np.ndarray, name: str) -> float:
    node = plan.roles.phases[name]
    slope = abs(node.value if node.op == "number" else float(evaluate(node, dict(zip(plan.inputs, point)))))
    return 2 * math.pi / slope if slope else math.inf


def _is_upside_down(plan: Plan, point: np.ndarray, start: Mapping[str, float]) -> bool:
    upright = plan.model.entry and plan.model.entry.upright
    if not upright or upright[1] in start or upright[1] in plan.fixed:
        return False
    return bool(evaluate(parse(upright[0]).right, dict(zip(plan.inputs, point))) < 0)

"""A model's parameters as the solver holds them: their order, and their basis."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.rows import Source
from gradfit.engine.estimate import Estimate
from gradfit.formula.graph import Graph, Node
from gradfit.formula.roles import Roles

EXPERIMENT = " experiment"  # the setting that says whose doses and inputs a point is for
_NO_HINTS = Roles(Graph().zero, (), (), ())


class Parameters:
    """The layout of a point: the `linear` parameters, the other free ones, then settings such as fixed values.

    `inputs` names all of those places. `expression`, in the `columns`, is the model's formula, if it has one.
    The search reads its `hints` from that, unless it is given another.
    """

    as_written = True  # whether a point holds the user's own parameters

    def __init__(
        self,
        names: Names,
        fixed: Names = (),
        linear: Sequence[str] = (),
        expression: Node | None = None,
        columns: Names = (),
        hints: Node | None = None,
    ) -> None:
        self.names, self.fixed, self.columns = names, fixed, columns
        self.expression = expression or _NO_HINTS.root
        self.hints = hints or self.expression
        placed = {*linear, *fixed}
        self.nonlinear = tuple(name for name in names if name not in placed)
        self.free, self.nonlinear_set = (*linear, *self.nonlinear), frozenset(self.nonlinear)
        self.size, self.linear, self.is_linear = len(self.free), len(linear), not self.nonlinear
        self.inputs = self.free + fixed
        self.places = {name: k for k, name in enumerate(self.inputs)}
        self.order = [self.places[name] for name in names]
        self._order = np.array(self.order, int)
        self._in_order = itemgetter(*self.order, *[slice(0)] * 2)  # two more, so that it always gives a tuple

    @cached_property
    def roles(self) -> Roles:
        if self.expression is _NO_HINTS.root:
            return _NO_HINTS
        return Roles(self.hints, self.columns, self.free[: self.linear], self.nonlinear)

    def settings(self, fixed: Mapping[str, float], source: Source) -> list[float]:
        """What follows the free parameters in a point."""
        return [fixed[name] for name in self.fixed]

    def settings_by_curve(self, settings: Any, x: np.ndarray, spans: np.ndarray) -> np.ndarray:
        return np.tile(np.array(settings, float), (len(spans), 1))

    def bounds(self, ranges: Mapping[str, tuple[float, float]]) -> np.ndarray | None:
        """A row of lower bounds and one of upper, if the solver is to keep any."""
        return _limits(self.free, tuple(ranges.items())) if ranges and self.as_written else None

    def limits(self, ranges: Mapping[str, tuple[float, float]]) -> np.ndarray:
        """The same for the user's parameters, open bounds too."""
        return _limits(self.free, tuple(ranges.items()))

    def by_name(self, point: np.ndarray) -> dict[str, Any]:
        """What the expression's names stand for, at a point or at a row of each of many."""
        return dict(zip(self.inputs, point.tolist() if point.ndim == 1 else point.T))

    def to_user(self, point: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Rows of free values or of their changes, from the solver's basis at that point to the user's."""
        return rows

    def from_user(self, point: np.ndarray) -> np.ndarray:
        """The point for one that holds the user's values."""
        return point

    def gradient(self, point: np.ndarray, by_user: np.ndarray) -> np.ndarray:
        """A gradient in the solver's basis, from one by the user's free parameters."""
        return by_user

    def named(self, point: np.ndarray, exact: np.ndarray | None = None) -> dict[str, Any]:
        """The user's parameters at a point, in the user's order. `exact` are their values, if already known."""
        return dict(zip(self.names, self._in_order(point.tolist() if point.ndim == 1 else point.T)))

    def in_order(self, point: np.ndarray, exact: np.ndarray | None = None) -> np.ndarray:
        """The same values as an array, for one point."""
        return point[self._order] if self.as_written else np.array([*self.named(point, exact).values()])

    def errors(self, estimate: Estimate) -> dict[str, Any]:
        return self._named_errors(estimate.errors)

    def _named_errors(self, free: np.ndarray) -> dict[str, Any]:
        """A fixed parameter has no error."""
        errors = free.tolist() if free.ndim == 1 else list(free.T)
        return dict(zip(self.names, self._in_order(errors + [0.0] * len(self.fixed))))

    def user_factor(self, estimate: Estimate) -> np.ndarray:
        """A factor of the covariance of the user's parameters in their order, without the flat directions."""
        factor = estimate.covariance_factor
        if estimate.rank < self.size:
            factor = factor[estimate.dependent == 0]
        factor = self.to_user(estimate.point, factor)
        if self.fixed:
            factor = np.pad(factor, ((0, 0), (0, len(self.fixed))))
        return factor.take(self._order, 1)

    def rounding_share(self, estimate: Estimate) -> float:
        """The largest share of one of the user's values that the rounding of y could move, at full rank."""
        reach = 2e-16 * estimate.y_size**0.5 * np.abs(estimate.covariance_factor).max(axis=0)
        return max(r / (abs(v) + 1e-300) for r, v in zip(reach.tolist(), estimate.point.tolist()))

    def exact_basis(self, x: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The Jacobian in double-double, where float64 would round it."""
        return None

    def exact_values(self, high: np.ndarray, low: np.ndarray, point: np.ndarray) -> np.ndarray | None:
        """The user's values for free ones in double-double, where the basis would cost them digits."""
        return None


@lru_cache(maxsize=256)
def _limits(free: Names, ranges: tuple[tuple[str, tuple[float, float]], ...]) -> np.ndarray:
    spans = dict(ranges)
    limits = np.array([spans.get(name, (-np.inf, np.inf)) for name in free]).reshape(-1, 2).T
    limits.flags.writeable = False
    return limits

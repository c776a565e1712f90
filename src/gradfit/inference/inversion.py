"""The x at which the curve has a given y."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.errors import InputError
from gradfit.inference.experiment import earliest_time
from gradfit.inference.prediction import band, curve, grid_over, stated_noise
from gradfit.inference.solution import Solution

_GRID, _LOT = 4_097, 256  # points on the curve; readings that are compared with them at once
_POINTS = 512  # for each turn of a search, at which a turn's overhead no longer counts
_STEPS = np.concatenate([[0.0], np.geomspace(1e-12, 1e-4, 8, endpoint=False), np.geomspace(1e-4, 100, 80)])


class Inverse:
    """Of a curve in one column, within the range that was fitted. Each method takes an array of y."""

    def __init__(self, solution: Solution) -> None:
        if len(solution.columns) != 1:
            raise InputError("Only a model of one column can be inverted, so use predict on a grid instead.")
        low, high = solution.extent[0]
        self.solution, self.grid = solution, grid_over(low, high, _GRID)
        self.values = curve(solution, [self.grid])

    def _crossings(self, y: np.ndarray) -> np.ndarray:
        """For each y and each point of the grid, whether the curve meets y there or before the next point."""
        above, below = self.values > y[:, None], self.values < y[:, None]
        crossings = self.values == y[:, None]
        crossings[:, :-1] |= (above[:, :-1] & below[:, 1:]) | (below[:, :-1] & above[:, 1:])
        return crossings

    def _refined(self, y: np.ndarray, places: np.ndarray) -> np.ndarray:
        signs = np.sign(self.values[places] - y)[:, None]
        after = self.grid[np.where(signs[:, 0] == 0, places, places + 1)]
        return _boundaries(
            lambda x: np.sign(curve(self.solution, [x.ravel()]).reshape(x.shape) - y[:, None]) == signs,
            self.grid[places],
            after,
        )

    def x_at(self, y: np.ndarray) -> np.ndarray:
        """NaN where there is no such x, or more than one."""
        x = np.full(len(y), np.nan)
        for first in range(0, len(y), _LOT):
            crossings = self._crossings(y[first : first + _LOT])
            single = np.flatnonzero(np.count_nonzero(crossings, axis=1) == 1)
            x[first + single] = self._refined(y[first + single], crossings.argmax(axis=1)[single])
        return x

    def failure_at(self, y: float) -> tuple[str, InputError]:
        """Why that y has no single x: in two words for a table, and in full."""
        if len(places := np.flatnonzero(self._crossings(np.array([y])))[:3]):
            roots = ", ".join(f"{x:.6g}" for x in self._refined(np.full(len(places), y), places))
            return "ambiguous", InputError(
                f"The curve reaches {y:.6g} at more than one x ({roots}). "
                "Fit a range on which it only rises or only falls, with where."
            )
        values = self.values[~np.isnan(self.values)]
        nearest = values.min() if y < values.min() else values.max()
        ends = {values[0]: "below range", values[-1]: "above range"}
        return next(
            (flag for end, flag in ends.items() if math.isclose(end, nearest)), "outside range"
        ), InputError(
            f"Within the fitted range the curve runs from {values.min():.6g} to {values.max():.6g}, "
            f"and never reaches {y:.6g}. Choose a y between those."
        )

    def with_intervals(
        self, y: np.ndarray, kind: str, level: float, sigma: Any, replicates: Any = 1
    ) -> np.ndarray:
        """Rows of x, and of the nearest x on each side at which the band no longer holds y.

        Each y is the mean of so many `replicates`, and `sigma` may have a value for each.
        """
        found = np.tile(self.x_at(y), (3, 1))
        known = np.flatnonzero(np.isfinite(found[0]))
        noise = None if sigma is None else np.resize(stated_noise(self.solution, sigma, len(y)), len(y))
        counts = np.resize(replicates, len(y))
        for first in range(0, len(known), _LOT):
            own = np.tile(known[first : first + _LOT], 2)

            def holds(x: np.ndarray, own: np.ndarray = own) -> np.ndarray:
                each = own.repeat(x.shape[1])
                sigma = None if noise is None else noise[each]
                below, above = band(self.solution, [x.ravel()], kind, level, sigma, counts[each])
                return ((below <= y[each]) & (y[each] <= above)).reshape(x.shape)

            found[1:, own[: len(own) // 2]] = self._ends(holds, found[0, own]).reshape(2, -1)
            progress.tick(first, len(known))
        return found

    def _ends(self, holds: Callable[[np.ndarray], np.ndarray], roots: np.ndarray) -> np.ndarray:
        """Below the first half of the roots, and above the second."""
        solution, (low, high), every = self.solution, self.solution.extent[0], np.arange(len(roots))
        sides = np.where(every < len(roots) // 2, -1.0, 1.0)
        steps = roots[:, None] + sides[:, None] * (high - low) * _STEPS
        steps = steps.clip(
            low if solution.couples_rows else earliest_time(solution), None
        )  # an ODE has no past
        inside = holds(steps[:, 1:])
        last = inside.argmin(axis=1)
        return np.where(
            inside.all(axis=1),
            sides * math.inf,
            _boundaries(holds, steps[every, last], steps[every, last + 1]),
        )


def _boundaries(
    test: Callable[[np.ndarray], np.ndarray], inside: np.ndarray, outside: np.ndarray
) -> np.ndarray:
    """Where `test` stops being true, by cutting each stretch into parts again and again. It gets a row for each."""
    parts, every = min(max(_POINTS // max(len(inside), 1), 2), 64), np.arange(len(inside))
    shares = np.arange(parts + 1) / parts
    for _ in range(math.ceil(44 / math.log2(parts)) if len(inside) else 0):
        points = inside[:, None] + (outside - inside)[:, None] * shares
        last = np.column_stack([test(points[:, 1:-1]), np.zeros(len(every), bool)]).argmin(axis=1)
        inside, outside = points[every, last], points[every, last + 1]
    return (inside + outside) / 2

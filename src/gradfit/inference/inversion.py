"""The x at which the curve has a given y."""

import math
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.inference.experiment import earliest_time
from gradfit.inference.prediction import band, curve, grid_over
from gradfit.inference.solution import Solution


class NoSingleX(InputError):
    """`flag` says why in two words, for a table."""

    flag = "ambiguous"


class Inverse:
    """Of a curve in one column, within the range that was fitted."""

    def __init__(self, solution: Solution) -> None:
        if len(solution.columns) != 1:
            raise InputError("Only a model of one column can be inverted, so use predict on a grid instead.")
        low, high = solution.extent[0]
        self.solution, self.grid = solution, grid_over(low, high, 4097)
        self.values = curve(solution, [self.grid])

    def x_at(self, y: float) -> float:
        grid, signs = self.grid, np.sign(self.values - y)
        roots = [*grid[signs == 0][:3]]
        for k in np.flatnonzero(signs[:-1] * signs[1:] < 0)[:3]:
            roots.append(
                _boundary(
                    lambda x, sign=signs[k]: np.sign(curve(self.solution, [x]) - y) == sign,
                    grid[k],
                    grid[k + 1],
                )
            )
        if not roots:
            raise self._out_of_reach(y)
        if len(roots) > 1:
            raise NoSingleX(
                f"The curve reaches {y:.6g} at more than one x ({', '.join(f'{x:.6g}' for x in sorted(roots))}). "
                "Fit a range on which it only rises or only falls, with where."
            )
        return float(roots[0])

    def _out_of_reach(self, y: float) -> NoSingleX:
        values = self.values[~np.isnan(self.values)]
        error = NoSingleX(
            f"Within the fitted range the curve runs from {values.min():.6g} to {values.max():.6g}, "
            f"and never reaches {y:.6g}. Choose a y between those."
        )
        nearest = values.min() if y < values.min() else values.max()
        ends = {values[0]: "below range", values[-1]: "above range"}
        error.flag = next((flag for end, flag in ends.items() if math.isclose(end, nearest)), "outside range")
        return error

    def with_interval(
        self, y: float, kind: str, level: float, sigma: Any, replicates: int = 1
    ) -> tuple[float, float, float]:
        """Also the nearest x on each side at which the band no longer holds y, the mean of so many readings."""
        solution, root, (low, high) = self.solution, self.x_at(y), self.solution.extent[0]

        def holds(x: np.ndarray) -> np.ndarray:
            below, above = band(solution, [x], kind, level, sigma, replicates)
            return (below <= y) & (y <= above)

        ends = []
        for side in (-1, 1):
            steps = root + side * (high - low) * np.concatenate([[0.0], np.geomspace(1e-12, 100, 300)])
            steps = steps.clip(
                low if solution.couples_rows else earliest_time(solution), None
            )  # an ODE has no past
            inside = holds(steps)
            k = max(1, int(inside[1:].argmin()) + 1)
            ends.append(side * math.inf if inside[1:].all() else _boundary(holds, steps[k - 1], steps[k]))
        return root, ends[0], ends[1]


def _boundary(test: Any, inside: float, outside: float) -> float:
    """Where `test` stops being true, by cutting the stretch into 64 again and again."""
    for _ in range(9):
        points = np.linspace(inside, outside, 65)
        passed = test(points[1:])
        k = 63 if passed.all() else int(passed.argmin())
        inside, outside = points[k], points[k + 1]
    return float((inside + outside) / 2)

"""What is known of each curve of a stack, which a saved fit keeps in place of the rows."""

from typing import Any, NamedTuple

import numpy as np

from gradfit.data.rows import Rows
from gradfit.data.stack import StackBinding
from gradfit.engine.estimate import Estimate
from gradfit.solvers.problem import Problem
from gradfit.solvers.series import curve_numbers, tally


class Series(NamedTuple):
    """`squares` are the residuals', in the curve's own unit. `variation` is that of its weighted y."""

    target: str
    columns: tuple[str, ...]
    extent: np.ndarray
    rows: int
    squares: float
    freedom: float
    variation: float
    common_weight: float | None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Series":
        columns, weight = tuple(map(str, saved["columns"])), saved["common_weight"]
        extent = np.array(saved["extent"], np.float64).reshape(len(columns) or 1, 2)
        sums = [float(saved[name]) for name in ("squares", "freedom", "variation")]
        if not (np.isfinite(extent).all() and min(sums) >= 0 and (weight is None or weight > 0)):
            raise ValueError("wrong series")
        return cls(
            str(saved["target"]), columns, extent, int(saved["rows"]), sums[0], sums[1], sums[2], weight
        )


def series_of(problem: Problem, estimate: Estimate, binding: StackBinding) -> list[Series]:
    rows, found = problem.some_rows(problem.source.count), []
    numbers, freedom = curve_numbers(rows), tally(problem, estimate, len(binding.members)).freedom
    variations = variations_of(rows, len(binding.members))
    residuals = rows.y - problem.evaluator.on_rows(rows, estimate.point)[0]
    for number, member in enumerate(binding.members):
        own, columns = numbers == number, member.binding.columns
        weights, count = rows.weights[own], int(own.sum())
        x = [rows.x[slot][own if count and columns else ...] for slot in member.slots[: len(columns)] or [0]]
        found.append(
            Series(
                member.binding.target_label,
                columns,
                np.array([[column.min(), column.max()] for column in x]),
                count,
                float(residuals[own] @ residuals[own]),
                float(freedom[number]),
                float(variations[number]),
                float(weights[0]) if count and not np.ptp(weights) else None,
            )
        )
    return found


def variations_of(rows: Rows, curves: int) -> np.ndarray:
    """The weighted squares of each curve's y about its own mean."""
    numbers, weights = curve_numbers(rows), (rows.weights / rows.weights.max()) ** 2
    means = np.bincount(numbers, weights * rows.y, curves) / (np.bincount(numbers, weights, curves) + 1e-300)
    return np.bincount(numbers, ((rows.y - means[numbers]) * rows.weights) ** 2, curves)

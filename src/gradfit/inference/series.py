"""What is known of each curve of a stack, which a saved fit keeps in place of the rows."""

from typing import Any, NamedTuple

import numpy as np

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
    residuals = rows.y - problem.evaluator.on_rows(rows, estimate.point)[0]
    for number, member in enumerate(binding.members):
        own, columns = numbers == number, member.binding.columns
        y, weights, count = rows.y[own], rows.weights[own], int(own.sum())
        x = [rows.x[slot][own if count and columns else ...] for slot in member.slots[: len(columns)] or [0]]
        centred = (y - np.average(y, weights=(weights / weights.max()) ** 2)) * weights if count else y
        found.append(
            Series(
                member.binding.target_label,
                columns,
                np.array([[column.min(), column.max()] for column in x]),
                count,
                float(residuals[own] @ residuals[own]),
                float(freedom[number]),
                float(centred @ centred),
                float(weights[0]) if count and not np.ptp(weights) else None,
            )
        )
    return found

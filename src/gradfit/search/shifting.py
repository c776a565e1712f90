"""An exponential of an x far from zero: solve with x moved near zero, then carry the solution back."""

import math
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.errors import InputError
from gradfit.formula.graph import evaluate_all
from gradfit.formula.tokens import quote
from gradfit.search.approach import approach, feasible
from gradfit.search.finder import SEARCH_ROWS, Finder
from gradfit.solvers.bulk import screen
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import is_poor

_EXTREME = 1e240  # this near the end of float64, a descent can no longer move
_MOST_TRIES = 150


def is_far_from_zero(problem: Problem) -> Any:
    if problem.source.inputs != 1:
        return False
    low, high = problem.x_ends
    return (low < high) & ((low > 2 * (high - low)) | (high < 2 * (low - high)))


def is_hampered(problem: Problem, estimate: Estimate) -> bool:
    return estimate.merit == math.inf or bool(_is_extreme(estimate.point).any()) or is_poor(problem, estimate)


def by_way_of_zero(problem: Problem, estimate: Estimate) -> Estimate:
    """A better estimate, if the formula draws the same curves wherever x lies and float64 can hold the values."""
    low, high = problem.x_ends
    unit = 10.0 ** math.floor(math.log10(high - low))
    origin, squares = math.floor(low / unit) * unit, problem.but(start={}).stand_in(SEARCH_ROWS)
    near = Finder(_shifted(squares, -origin), patience=2).find()
    if not near.loss < 0.9 * squares.loss_at(estimate.point):
        return estimate
    point, shift = _carry(squares, near, -origin, unit)
    if not shift:
        carried = approach(problem, feasible(problem, point))
        carried.start_replaced = bool(problem.start)
        return carried if carried.is_better(estimate) else estimate
    if _has_overflowed(_shifted(squares, shift), point):
        x = quote(problem.parameters.columns[0])
        raise InputError(
            f"A parameter would be too large or too small for float64, because {x} is far from zero. "
            f"Write ({x} {'+' if origin < 0 else '-'} {abs(origin):.15g}) in place of {x} in the formula."
        )
    return estimate


def _shifted(squares: Problem, shift: float) -> Problem:
    x, *others = squares.some_rows(SEARCH_ROWS).columns
    return squares.but(source=Rows(np.array([x + shift, *others]), 1))


@np.errstate(all="ignore")
def _carry(squares: Problem, near: Estimate, shift: float, unit: float) -> tuple[np.ndarray, float]:
    """Shrink the shift in growing steps, while the loss stays as it was. Returns the last point and shift."""
    point, size, allowed = near.point, near.size, 1.001 * near.loss + 1e-12 * near.variation
    previous, last_step, step = point, unit, 0.01 * unit
    for _ in range(_MOST_TRIES):
        if not shift or step < 1e-3 * unit:
            break
        step = min(step, abs(shift))
        moved = _shifted(squares, shift - math.copysign(step, shift))
        # Under a shift a position moves by equal differences, and a factor by equal ratios.
        by_difference = point + (point - previous) * (step / last_step)
        by_ratio = np.where(point * previous > 0, point * (point / previous) ** (step / last_step), point)
        patterns = np.vstack([np.eye(size + 1, len(point), dtype=bool), np.ones(len(point), bool)])
        candidates, losses = screen(moved, np.where(patterns, by_ratio, by_difference))
        end = moved.descend(candidates[losses.argmin()], projected=1, budget=60)
        if end.loss <= allowed:
            previous, point, shift = point, end.point, shift - math.copysign(step, shift)
            last_step, step = step, 8 * step
        else:
            step /= 16
    return point, shift


def _has_overflowed(problem: Problem, point: np.ndarray) -> bool:
    """Whether a value, or an exponential in every row, is at the end of float64. A tail that underflows is not."""
    parameters = problem.parameters
    values = parameters.by_name(point) | {parameters.columns[0]: problem.some_rows(SEARCH_ROWS).columns[0]}
    found = evaluate_all(parameters.roles.nodes, values.__getitem__)
    largest = [np.abs(value).max() for node, value in found.items() if node.op in ("exp", "pow")]
    return bool(_is_extreme(np.append(point, largest)).any())


def _is_extreme(values: np.ndarray) -> np.ndarray:
    return (values != 0) & ~((np.abs(values) > 1 / _EXTREME) & (np.abs(values) < _EXTREME))

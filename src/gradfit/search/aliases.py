"""Waves that are faster than an even grid can show."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.formula.graph import evaluate
from gradfit.solvers.batch import Batch
from gradfit.solvers.periodogram import grid_step
from gradfit.solvers.problem import Problem


def grid_steps(rows: Rows) -> list[float]:
    return [grid_step(column) for column in rows.x]


def _angles_at(problem: Problem, points: np.ndarray, x: Sequence[Any]) -> np.ndarray:
    """By wave, row of `x` and point."""
    values = problem.parameters.by_name(points) | dict(zip(problem.parameters.columns, x))
    shape = np.broadcast_shapes(*map(np.shape, x), (1, len(points)))
    return np.array(
        [np.broadcast_to(evaluate(angle, values), shape) for angle in problem.parameters.roles.angles]
    )


@np.errstate(all="ignore")
def are_aliases(problem: Problem, points: np.ndarray, steps: Sequence[float]) -> np.ndarray:
    """On an even grid with those steps, a wave that turns more than half a cycle a step equals a slower one."""
    found = np.zeros(len(points), bool)
    for k, step in enumerate(steps):
        if step:
            x: list[Any] = list(problem.source.extent[: len(steps), 0])
            low, high = problem.source.extent[k].tolist()
            x[k] = np.array([[low], [low + step], [high - step], [high]])
            angles = _angles_at(problem, points, x)
            first, last = angles[:, 1] - angles[:, 0], angles[:, 3] - angles[:, 2]
            found |= ((np.minimum(np.abs(first), np.abs(last)) > 1.0001 * np.pi) & (first * last > 0)).any(
                axis=0
            )
    return found


@np.errstate(all="ignore")
def may_be_aliased(batch: Batch, points: np.ndarray) -> np.ndarray:
    """Which curves have a wave of over half a cycle a row."""
    if not batch.parameters.roles.angles or batch.source.inputs > 1:
        return np.zeros(len(points), bool)
    angles = _angles_at(batch, points, [batch.x_ends])
    return (np.abs(angles[:, 1] - angles[:, 0]) > np.pi * (batch.rows_per_curve - 1)).any(axis=0)

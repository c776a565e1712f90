"""The quick test that nearly every fit passes. Arrays have a row for each curve."""

from typing import Any, NamedTuple

import numpy as np

from gradfit.engine.screening import BY_X, MOST_COLUMNS, SCORES, SERIAL, UNEVEN, score_curves, scratch_size
from gradfit.jit.kernels import address
from gradfit.noise import Noise
from gradfit.solvers.residuals import shuffled

LEAST_DOF = 10
LEAST_RHO = 0.03  # a weaker likeness of neighbours does not change the errors
_SORTED, _FEWEST_STEPS = 0.97, 6  # the share of the steps that go one way, and their number
_TREND = 0.5  # the net change of an input, beside the sum of its steps


class Signs(NamedTuple):
    """Each curve's scores, where 1 is the limit, and the order of rows in which the neighbours are most alike."""

    serial: np.ndarray
    uneven: np.ndarray
    order: np.ndarray | None = None


def signs_of(
    columns: Any, predicted: np.ndarray, residuals: np.ndarray, fitted: int, even: bool = True
) -> Signs:
    """Noise may run along the table, as it was recorded, or along x. `even` is whether to test for that."""
    (curves, count), x = residuals.shape, np.ascontiguousarray(np.stack(columns[:MOST_COLUMNS], axis=1))
    predicted, residuals = np.ascontiguousarray(predicted), np.ascontiguousarray(residuals)
    out = np.empty(curves * SCORES + scratch_size(count))
    places = address(x), x.shape[1], address(predicted), address(residuals)
    score_curves(*places, count, fitted, even, curves, address(out))
    scores, order = out[: curves * SCORES].reshape(curves, SCORES).T, None
    if scores[BY_X].any():
        order = np.where(scores[BY_X, :, None], x[:, 0].argsort(kind="stable"), np.arange(count))
    return Signs(scores[SERIAL], scores[UNEVEN], order)


def signs_of_rows(noise: Noise, columns: Any, y: Any, predicted: Any, residuals: Any, fitted: int) -> Signs:
    """The same for rows as the user gave them. Those that were sorted by y are shuffled first."""
    if not (marked := is_sorted_by_y(columns, y)).any():
        return signs_of(columns, predicted, residuals, fitted, noise.assumes_even)
    first = np.where(marked[:, None], shuffled(y.shape[1]), np.arange(y.shape[1]))
    predicted, residuals, *columns = (in_order(each, first) for each in (predicted, residuals, *columns))
    signs = signs_of(columns, predicted, residuals, fitted, noise.assumes_even)
    return signs._replace(order=in_order(first, signs.order))


def is_sorted_by_y(columns: Any, y: np.ndarray) -> np.ndarray:
    """Whether y runs one way where no input does: over the table, or among the rows of each x."""
    steps, moves = np.diff(y), [np.diff(column) for column in columns[:MOST_COLUMNS]]
    has_trend = np.any(
        [np.abs(each.sum(axis=1)) > _TREND * np.abs(each).sum(axis=1) for each in moves], axis=0
    )
    return np.asarray(
        (_runs_one_way(steps) & ~has_trend) | _runs_one_way(np.where(np.any(moves, axis=0), 0, steps))
    )


def _runs_one_way(steps: np.ndarray) -> Any:
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    return np.maximum(rises, falls) >= np.maximum(_SORTED * (rises + falls), _FEWEST_STEPS)


def serial_signs(residuals: np.ndarray, fitted: int) -> np.ndarray:
    """In the order in which they stand."""
    return signs_of([np.zeros_like(residuals)], residuals, residuals, fitted, even=False).serial


def in_order(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    """The last axis of `values` runs over the rows, and the first over the curves."""
    if order is None:
        return values
    return np.take_along_axis(values, order if values.ndim == 2 else order[:, None], axis=-1)

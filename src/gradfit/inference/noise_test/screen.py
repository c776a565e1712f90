"""The quick test that nearly every fit passes. Arrays have a row for each curve."""

from typing import Any, NamedTuple

import numpy as np

from gradfit.engine.screening import BY_X, MOST_COLUMNS, SCORES, SERIAL, UNEVEN, score_curves, scratch_size
from gradfit.jit.kernels import address

LEAST_DOF = 10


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


def serial_signs(residuals: np.ndarray, fitted: int) -> np.ndarray:
    """In the order in which they stand."""
    return signs_of([np.zeros_like(residuals)], residuals, residuals, fitted, even=False).serial


def in_order(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    """The last axis of `values` runs over the rows, and the first over the curves."""
    if order is None:
        return values
    return np.take_along_axis(values, order if values.ndim == 2 else order[:, None], axis=-1)

"""The quick test that nearly every fit passes. Arrays have a row for each curve."""

from typing import Any, NamedTuple

import numpy as np

from gradfit.engine.whiteness import SCORES, SERIAL, UNEVEN, UNSORTED, score_residuals
from gradfit.jit.kernels import address
from gradfit.noise import Noise

LEAST_DOF = 10
_MOST_COLUMNS = 8
_EXTRA_TRY = 1.12  # the limits rise by this for each further order or column, which chance could pass too


class Signs(NamedTuple):
    """Each curve's scores, where 1 is the limit, and the order of rows in which the neighbours are most alike."""

    serial: np.ndarray
    uneven: np.ndarray
    order: np.ndarray | None = None


def scores(x: np.ndarray, key: np.ndarray, residuals: np.ndarray, fitted: int) -> np.ndarray:
    (curves, count), arrays = residuals.shape, [np.ascontiguousarray(each) for each in (x, key, residuals)]
    out = np.empty((curves, SCORES))
    score_residuals(
        address(arrays[0]), address(arrays[1]), address(arrays[2]), count, fitted, curves, address(out)
    )
    return out.T


def signs_of(noise: Noise, columns: Any, predicted: np.ndarray, residuals: np.ndarray, fitted: int) -> Signs:
    signs = _in_either_order(columns, predicted, residuals, fitted)
    return signs if noise.assumes_even else signs._replace(uneven=np.zeros(len(residuals)))


def _in_either_order(columns: Any, predicted: np.ndarray, residuals: np.ndarray, fitted: int) -> Signs:
    """Noise may run along the table, as it was recorded, or along x."""
    if len(columns) > 1:
        found = scores(predicted, predicted, residuals, min(fitted, 2))
        others = [scores(key, key, residuals, 2)[UNEVEN] for key in columns[:_MOST_COLUMNS]]
        return Signs(found[SERIAL], np.maximum(found[UNEVEN], np.max(others, axis=0) / 1.25))
    x = columns[0]
    found = scores(x, predicted, residuals, fitted)
    if not (unsorted := found[UNSORTED] > 0).any():
        return Signs(found[SERIAL], found[UNEVEN])
    order = np.broadcast_to((x[0] if (x == x[0]).all() else x).argsort(kind="stable"), x.shape)
    along_x = scores(x, in_order(predicted, order), in_order(residuals, order), fitted)
    along_table = scores(x, predicted, residuals, 1)[SERIAL] / _EXTRA_TRY
    by_x = unsorted & (along_x[SERIAL] >= along_table)
    return Signs(
        np.where(unsorted, np.maximum(along_x[SERIAL], along_table), found[SERIAL]),
        np.where(unsorted, along_x[UNEVEN], found[UNEVEN]),
        np.where(by_x[:, None], order, np.arange(x.shape[1])),
    )


def in_order(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    """The last axis of `values` runs over the rows, and the first over the curves."""
    if order is None:
        return values
    return np.take_along_axis(values, order if values.ndim == 2 else order[:, None], axis=-1)

"""Long data reduced to a few rows for a closer look, without losing weak or narrow features."""

from functools import partial

import numpy as np

from gradfit.data.rows import Rows
from gradfit.solvers.problem import Problem

_BINS = 1_024
_HOT_BINS = 4


def with_features(problem: Problem, point: np.ndarray) -> Rows:
    """Long data as the means of many bins, and single rows in the bins that the curve at `point` misses most.

    Means bring out what is weak beside the noise, and the rows keep what is narrower than a bin.
    """
    source = problem.source
    low, high = source.extent[0]
    count, weight, x, y, squares = np.sum(source.map(partial(_bin_sums, low, high)), axis=0)
    used = np.flatnonzero(count)
    means = np.array([x[used] / weight[used], y[used] / weight[used], np.sqrt(weight[used])])
    missed = np.abs(means[1] - problem.evaluator.evaluate(means[:1], point)[0]) * means[2]
    scatter = (squares[used] - y[used] * means[1]) / count[used]
    hot = np.union1d(np.argsort(-np.nan_to_num(missed))[:_HOT_BINS], np.argsort(-scatter)[:2])
    thinning = np.zeros(_BINS, int)
    thinning[used[hot]] = np.ceil(count[used[hot]] / 512)
    singles = source.map(partial(_thinned_rows, low, high, thinning))
    return Rows.joined([np.delete(means, hot, axis=1), *singles], 1)


def _chunk(low: float, high: float, rows: Rows, begin: int, end: int) -> tuple[np.ndarray, ...]:
    x = rows.columns[0][begin:end]
    weights = rows.weights[begin:end]
    return ((x - low) * ((_BINS - 1e-6) / (high - low))).astype(int), x, rows.y[begin:end], weights


def _bin_sums(low: float, high: float, rows: Rows, begin: int, end: int) -> np.ndarray:
    bins, x, y, weights = _chunk(low, high, rows, begin, end)
    return np.array(
        [
            np.bincount(bins, terms, _BINS)
            for terms in (None, weights**2, weights**2 * x, weights**2 * y, (weights * y) ** 2)
        ]
    )


def _thinned_rows(
    low: float, high: float, thinning: np.ndarray, rows: Rows, begin: int, end: int
) -> np.ndarray:
    bins, x, y, weights = _chunk(low, high, rows, begin, end)
    inside = np.flatnonzero(thinning[bins])
    kept = inside[(inside + begin + rows.offset) % thinning[bins[inside]] == 0]
    return np.array([x[kept], y[kept], weights[kept] * np.sqrt(thinning[bins[kept]])])

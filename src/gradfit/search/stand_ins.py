"""The few rows on which a search runs, weighted or cleaned so that squares stand in for the real loss."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gradfit.data.rows import Rows, Source
from gradfit.engine.losses import SQUARES
from gradfit.solvers.problem import Problem

_BINS = 1_024
_HOT_BINS = 4


def stand_in(problem: Problem, most_rows: int) -> Problem:
    return as_squares(problem, problem.some_rows(most_rows))


def as_squares(problem: Problem, rows: Source, is_sorted: bool = False) -> Problem:
    assert isinstance(rows, Rows)
    # A function may depend on the order of the rows.
    ordered = rows if problem.plan.model.function or is_sorted else rows.sorted()
    inputs, y, weights = ordered.columns[: rows.inputs], ordered.y, ordered.weights
    if problem.noise_power:
        size = np.abs(y)
        if problem.noise_power == 1 and rows.inputs == 1 and rows.count >= 10:
            size = np.maximum(size, np.median(_neighbours(size, 2), axis=1))  # a low draw must not weigh more
        floor = 1.0 if problem.noise_power < 1 else size[size > 0].min(initial=size.max() or 1.0)
        ordered = Rows(
            np.array([*inputs, y, weights / np.maximum(size, floor) ** problem.noise_power]), rows.inputs
        )
    elif problem.robust and rows.inputs == 1 and rows.count >= 10:
        ordered = Rows(np.array([*inputs, _without_outliers(y), weights]), rows.inputs)
    return problem.but(source=ordered, loss=SQUARES)


def _neighbours(y: np.ndarray, reach: int) -> np.ndarray:
    return np.pad(sliding_window_view(y, 2 * reach + 1), ((reach, reach), (0, 0)), "edge")


def _without_outliers(y: np.ndarray) -> np.ndarray:
    """Hampel's filter: a value far from the median of its neighbours is replaced by that median."""
    reach = 2 if len(y) < 30 else 3 if len(y) < 200 else 5
    windows = _neighbours(y, reach)
    medians = np.median(windows, axis=1)
    local = np.median(np.abs(windows - medians[:, None]), axis=1)
    return np.where(np.abs(y - medians) > 4 * np.maximum(local, np.median(local)), medians, y)


def with_features(problem: Problem, point: np.ndarray) -> Rows:
    """Long data as the means of many bins, and single rows in the bins that the curve at `point` misses most.

    Means bring out what is weak beside the noise, and the rows keep what is narrower than a bin.
    """
    source = problem.source
    low, high = source.extent[0]
    count, weight, x, y, squares = np.sum(source.map(partial(_bin_sums, low, high)), axis=0)
    used = np.flatnonzero(count)
    means = np.array([x[used] / weight[used], y[used] / weight[used], np.sqrt(weight[used])])
    missed = np.abs(means[1] - problem.plan.program.evaluate(means[:1], point)[0]) * means[2]
    scatter = (squares[used] - y[used] * means[1]) / count[used]
    hot = np.union1d(np.argsort(-np.nan_to_num(missed))[:_HOT_BINS], np.argsort(-scatter)[:2])
    thinning = np.zeros(_BINS, int)
    thinning[used[hot]] = np.ceil(count[used[hot]] / 512)
    singles = source.map(partial(_thinned_rows, low, high, thinning))
    return Rows.joined([np.delete(means, hot, axis=1), *singles], 1)


def _chunk(low: float, high: float, rows: Rows, begin: int, end: int) -> tuple[np.ndarray, ...]:
    x = rows.columns[0][begin:end]
    weights = rows.columns[-1][begin:end] if rows.weighted else np.ones(end - begin)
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

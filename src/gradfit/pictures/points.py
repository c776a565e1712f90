"""The rows that a picture shows. Of long data these are a sample, and every row that would stand out."""

from functools import partial
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.results.findings import Findings
from gradfit.results.prediction import curve

MOST_DRAWN = 20_000
_BINS = 600  # about one to a pixel


def rows_to_draw(found: Findings, most: int = MOST_DRAWN) -> np.ndarray:
    """A matrix whose rows are the table's columns as `Rows` holds them, and last the fitted values."""
    source = found.with_rows("a picture of the data").source
    low, high = source.extent[0]
    standouts = partial(_standouts, source.inputs, low, high)
    if source.count <= most or found.plan.model.function:  # a Python function must see all rows at once
        everything = _with_fitted(found, found.rows("a picture of the data"))
        if source.count <= most:
            return everything
        return np.hstack([everything[:, :: -(-source.count // most)], standouts([everything])])
    task = partial(_standouts_of_chunk, found.plan.program, found.estimate.point, standouts)
    return np.hstack([_with_fitted(found, source.sample(most)), standouts(source.map(task, standouts))])


def _with_fitted(found: Findings, rows: Rows) -> np.ndarray:
    return np.array([*rows.columns, curve(found, list(rows.columns[: rows.inputs]))])


def _standouts_of_chunk(
    program: Any, point: np.ndarray, standouts: Any, rows: Rows, begin: int, end: int
) -> np.ndarray:
    columns = [column[begin:end] for column in rows.columns]
    return standouts([np.array([*columns, program.evaluate(columns[: rows.inputs], point)[0]])])


def _standouts(inputs: int, low: float, high: float, parts: list[np.ndarray]) -> np.ndarray:
    """In each narrow bin of the first column, the rows with the highest and lowest y and residual."""
    table = np.hstack(parts)
    bins = ((table[0] - low) / (high - low or 1.0) * (_BINS - 1)).astype(int)
    residuals = np.nan_to_num(table[inputs] - table[-1])
    chosen = np.zeros((4, _BINS), int)
    for winners, values in zip(chosen, (table[inputs], -table[inputs], residuals, -residuals)):
        tops = np.full(_BINS, -np.inf)
        np.maximum.at(tops, bins, values)
        places = np.flatnonzero(values == tops[bins])
        winners[bins[places]] = places
    return table[:, np.unique(chosen)]

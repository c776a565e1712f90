"""The rows that a picture shows. Of long data: a sample, and a row for every spot that it leaves blank."""

from functools import partial
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.errors import InputError
from gradfit.inference.prediction import curve
from gradfit.inference.solution import Solution

MOST_DRAWN, _MOST_AVERAGED = 20_000, 2_000_000
_ACROSS, _UP = 240, 160  # a spot is a little smaller than a marker
_PURPOSE = "a picture of the data"


def varying(extent: np.ndarray) -> list[int]:
    """The places of the columns that are not constant, or else of the first."""
    return np.flatnonzero(extent[:, 0] != extent[:, 1]).tolist() or [0]


def all_rows(solution: Solution, purpose: str) -> int:
    """Their number, for a picture in which a sample would not do."""
    count = solution.problem.source.count if solution.problem else 0
    if count > _MOST_AVERAGED:
        raise InputError(
            f"{purpose} takes at most {_MOST_AVERAGED:,} rows. Leave it out, or choose rows with where."
        )
    return count


def table_of(solution: Solution, most: int = MOST_DRAWN, fills_gaps: bool = True) -> np.ndarray:
    """As `rows_to_draw`. A curve can be drawn without rows, so one that has none gets an empty table."""
    if solution.problem is None and len(varying(solution.extent)) == 1:
        return np.empty((len(solution.columns) + 2, 0))
    return rows_to_draw(solution, most, fills_gaps)


def rows_to_draw(solution: Solution, most: int = MOST_DRAWN, fills_gaps: bool = True) -> np.ndarray:
    """A matrix whose rows are the table's columns as `Rows` holds them, and last the fitted values."""
    source = solution.with_rows(_PURPOSE).source
    if source.count <= most:
        return _with_fitted(solution, solution.rows(_PURPOSE))
    if not fills_gaps:
        return _with_fitted(solution, source.sample(most))
    if not solution.model.rows_independent:  # it must see all rows at once
        everything = _with_fitted(solution, solution.rows(_PURPOSE))
        sample = everything[:, np.random.default_rng(0).choice(source.count, most, replace=False)]
        return np.hstack([sample, _Spots(source.inputs, source.extent, sample).fill([everything])])
    sample = _with_fitted(solution, source.sample(most))
    spots = _Spots(source.inputs, source.extent, sample)
    task = partial(_fill_from_chunk, solution.evaluator, solution.estimate.point, spots)
    return np.hstack([sample, spots.fill(source.map(task, spots.fill))])


def _with_fitted(solution: Solution, rows: Rows) -> np.ndarray:
    return np.array([*rows.columns, curve(solution, list(rows.x))])


def _fill_from_chunk(
    evaluator: Any, point: np.ndarray, spots: "_Spots", rows: Rows, begin: int, end: int
) -> np.ndarray:
    columns = [column[begin:end] for column in rows.columns]
    return spots.fill([np.array([*columns, evaluator.evaluate(columns[: rows.inputs], point)[0]])])


class _Spots:
    """A grid over the data panel and one over the residual panel, and which cells the sample covers."""

    def __init__(self, inputs: int, extent: np.ndarray, sample: np.ndarray) -> None:
        self.inputs, self.y_range = inputs, extent[inputs]
        along, *others = varying(extent[:inputs])
        self.x_row, self.x_range = (-1, self.y_range) if others else (along, extent[along])
        self.scatter = 5 * np.median(np.abs(sample[inputs] - sample[-1])) or 1.0
        self.blank = np.ones(2 * _ACROSS * _UP, bool)
        self.blank[self._cells(sample)] = False

    def _cells(self, table: np.ndarray) -> np.ndarray:
        """Each row's cell in the first grid, and below it its cell in the second."""
        y, column = table[self.inputs], _bin(table[self.x_row], self.x_range, _ACROSS)
        # The residuals' range is not known yet, so their cells widen away from zero.
        residual = _bin(np.arcsinh((y - table[-1]) / self.scatter), (-5, 5), _UP)
        return np.array([_bin(y, self.y_range, _UP), _UP + residual]) * _ACROSS + column

    def fill(self, tables: list[np.ndarray]) -> np.ndarray:
        """One of these rows for each blank cell that they reach."""
        table, owners = np.hstack(tables), np.full(len(self.blank), -1)
        owners[self._cells(table)] = np.arange(table.shape[1])
        return table[:, np.unique(owners[self.blank & (owners >= 0)])]


def _bin(values: np.ndarray, limits: Any, count: int) -> np.ndarray:
    low, high = limits
    shares = (values - low) / (high - low or 1.0)
    return np.fmin(np.fmax(shares * count, 0), count - 1).astype(int)

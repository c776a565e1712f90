"""Rows that have an x but whose y is masked. A function still sees them, since it may count or integrate them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gradfit.compat.arguments import usable_rows
from gradfit.data.rows import Surroundings
from gradfit.models.calling import Caller
from gradfit.tables.arrays import is_masked


class Gaps(NamedTuple):
    """All of x, which has `rows` rows, and the `places` of those that are fitted."""

    x: Any
    rows: int
    places: np.ndarray


def find_gaps(x: Any, y: Any, sigma: Any, read: Callable[..., Any]) -> Gaps | None:
    """`read(x, y, sigma)` leaves rows out. It gets their numbers as y, to show which."""
    if not (is_masked(y) or is_masked(sigma)):
        return None
    values: Any = np.ma.array(y if isinstance(y, list | tuple) else np.asanyarray(y), float)
    numbers = np.arange(float(values.size)).reshape(values.shape)
    numbers[np.isnan(values.filled(0.0))] = np.nan
    whole, every, _ = read(x, numbers, None)
    kept = read(x, np.ma.array(numbers, mask=np.ma.getmaskarray(values)), sigma)[1]
    return Gaps(whole, every.size, every.ravel().searchsorted(kept)) if kept.size < every.size else None


def with_weightless_gaps(X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
    """As `usable_rows`, but a row that has its X stays, with a weight of zero."""
    read = partial(usable_rows, rows_first=True)
    kept, gaps = read(X, y, weights), find_gaps(X, y, weights, read)
    if gaps is None or np.isnan(kept[1]).any():
        return kept
    y, weights = np.zeros((2, gaps.rows))
    y[gaps.places], weights[gaps.places] = kept[1], 1.0 if kept[2] is None else kept[2]
    return gaps.x, y, weights


class AcrossGaps(Caller):
    """Calls a function on all of x, and keeps the fitted rows. `whole` and `kept` each give a fresh x."""

    def __init__(self, function: Any, gaps: Gaps, whole: Callable[[], Any], kept: Callable[[], Any]) -> None:
        super().__init__(function, None, ())
        self.gaps, self.whole, self.kept = gaps, whole, kept
        self.around = Surroundings([np.arange(gaps.rows)], gaps.places)

    def __call__(self, columns: Any, values: Sequence[float]) -> np.ndarray:
        rows = len(columns[0])
        return self.checked(
            self.function((self.whole if rows == self.gaps.rows else self.kept)(), *values), rows
        )

    def curve(self, _: Any, *values: float) -> np.ndarray:
        return self.within(self.around, values)

    def derivatives(self, jacobian: Any, x: Any, *values: float) -> Any:
        if self.takes_left_out_rows is False:
            return jacobian(x, *values)
        matrix = np.asarray(jacobian(self.whole(), *values))
        if matrix.shape == (self.gaps.rows, len(values)) or matrix.size == self.gaps.rows:
            return matrix.reshape(self.gaps.rows, -1)[self.gaps.places]
        return matrix

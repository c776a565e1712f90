"""Calling a user's function with real numbers, and checking what it returns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradfit.data.pairing import in_order_of
from gradfit.data.rows import Columns, Surroundings
from gradfit.errors import InputError
from gradfit.tables.arrays import FLOAT

STEP = 2.0**-26  # the relative step of a difference: the root of float64's precision


def arranged(columns: Columns, axis: int | None) -> np.ndarray:
    """A copy of the columns as x: a vector, or a matrix in which they lie along `axis`."""
    if axis is None:
        return columns[0].copy()
    return np.array(columns).T if axis else np.array(columns)


def as_values(result: Any, rows: int) -> np.ndarray:
    """A function's result as a vector, or as one number for all rows."""
    values = np.asarray(result)
    if values.dtype.kind not in "biuf":
        kind = f"{values.dtype} values" if isinstance(result, np.ndarray) else type(result).__name__
        raise InputError(f"The function returned {kind}. Make it return real numbers.")
    if values.size not in (1, rows):
        raise InputError(
            f"The function returned {values.size:,} values for {rows:,} rows. Return one for each row."
        )
    return values.reshape(-1)


class Caller:
    """`function(x, *values)` as a curve. Each call gets its own copy of x.

    `start` is the point that the user gave, if any, and `bounds` holds (place, low, high).
    """

    step = STEP
    calls = 0
    labels: Any = None  # of the table's rows
    takes_left_out_rows: bool | None = None  # not so, if it fails on them

    def __init__(
        self,
        function: Callable[..., Any],
        start: list[float] | None,
        bounds: Sequence[tuple[int, float, float]],
    ) -> None:
        self.function, self.start, self.bounds = function, start, bounds
        self.axes: tuple[int | None, ...] = ()

    def __call__(self, columns: Columns, values: Sequence[float]) -> np.ndarray:
        if self.axes:
            return self.checked(self.function(arranged(columns, self.axes[0]), *values), len(columns[0]))
        # Whether the function reads x[0] or x[:, 0] shows only when it is called.
        errors = []
        for axis in (None, 1) if len(columns) == 1 else (0, 1):
            try:
                returned = self.function(arranged(columns, axis), *values)
                result = self.checked(returned, len(columns[0]))
            except (IndexError, ValueError) as error:
                errors.append(error)
            else:
                self._check_order(returned)
                self.axes = (axis,)
                return result
        # The wrong arrangement gives an IndexError or a wrong shape; another error is the function's own.
        raise min(errors, key=lambda error: isinstance(error, IndexError | InputError))

    def _check_order(self, returned: Any) -> None:
        """x has no labels, so pandas cannot pair it with a Series that the function holds."""
        if in_order_of(self.labels, returned) is not returned:
            raise InputError(
                "The function uses a Series whose labels are in another order than the data's: put it in their "
                "order with .reindex(), or pair it by position with .to_numpy()."
            )

    def checked(self, result: Any, rows: int) -> np.ndarray:
        if type(result) is np.ndarray and result.dtype is FLOAT and result.shape == (rows,):
            return result
        values = as_values(result, rows)
        if values.dtype == np.float32:
            self.step = max(self.step, 2.0**-11)
        return values

    def within(self, around: Surroundings, values: Sequence[float]) -> np.ndarray:
        """The function sees the rows that were left out too, since it may count, integrate or convolve them."""
        columns, places = around.columns, around.places
        if places is None:
            return self(columns, values)
        if self.takes_left_out_rows is not False:
            try:
                curve = np.broadcast_to(self(columns, values), len(columns[0]))[places]
                if self.takes_left_out_rows or np.isfinite(curve).all():
                    self.takes_left_out_rows = True
                    return curve
            except (ArithmeticError, IndexError, ValueError):
                if self.takes_left_out_rows:
                    raise
        curve = self([column[places] for column in columns], values)
        if np.isfinite(curve).all():
            self.takes_left_out_rows = False
        return curve

    def attempt(self, around: Surroundings, values: list[float]) -> Any:
        """The result at a point that the solver chose, where a failure only means that the curve ends."""
        for place, low, high in self.bounds:
            if not low <= values[place] <= high:
                return np.nan
        self.calls += 1
        try:
            if around.places is None:
                return self.__call__(around.columns, values)  # by name, Python takes a quicker way to it
            return self.within(around, values)
        except (ArithmeticError, ValueError) as error:
            if isinstance(error, InputError) or values == self.start:
                raise
            return np.nan
        except TypeError as error:
            if "converted to Python scalars" not in str(error):
                raise
            raise InputError(
                "The function treats x as one number, as math.pow or float(x) does, but it gets all rows at once. "
                "Use NumPy's functions, such as np.power and np.exp."
            ) from error

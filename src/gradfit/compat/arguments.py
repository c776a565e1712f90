"""The arguments of `curve_fit`, read and refused as SciPy does.

Where programs are known to match one of SciPy's messages, ours begins with the same words.
"""

import math
from typing import Any

import numpy as np

from gradfit.data.pairing import paired
from gradfit.errors import InputError
from gradfit.noise.covariance import cholesky
from gradfit.tables.arrays import FLOAT, as_array, is_masked
from gradfit.tables.quantities import in_unit, unit_of

OPEN = (-math.inf, math.inf)
FEW_ROWS = 4_096  # on which preparing a fit takes about as long as solving it


def read_bounds(bounds: Any, count: int) -> list[tuple[float, float]]:
    """(low, high) for each parameter, or nothing if all are open."""
    if bounds is OPEN:
        return []
    try:
        low, high = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
        pairs = np.empty((2, count))
        pairs[0], pairs[1] = low, high
    except (TypeError, ValueError) as error:
        raise InputError(
            f"bounds must be (lows, highs), each one number or {count}: one for each parameter."
        ) from error
    if not (pairs[0] < pairs[1]).all():
        raise InputError(
            "Each lower bound must be below its upper bound. To hold a parameter, use fit with fixed=."
        )
    return list(zip(*pairs.tolist())) if np.isfinite(pairs).any() else []


def are_plain(x: Any, y: Any) -> bool:
    """Whether they are short vectors of finite float64, which need no reading."""
    return (
        type(x) is type(y) is np.ndarray
        and x.dtype is FLOAT is y.dtype
        and x.shape == y.shape
        and x.ndim == 1
        and 0 < len(x) <= FEW_ROWS
        and math.isfinite(np.vdot(x, y))  # a NaN or an infinity in either spoils it
    )


def read_data(x: Any, y: Any, sigma: Any, check_finite: bool, nan_policy: Any) -> tuple[Any, np.ndarray, Any]:
    """y becomes a vector, and x an array if it is a sequence. Any other x is the function's own business."""
    x, y, sigma = usable_rows(x, y, sigma)
    x, y = np.asarray(x, float) if isinstance(x, (np.ndarray, list, tuple)) else x, np.asarray(y, float)
    sigma = sigma if sigma is None else np.asarray(sigma, float)
    if not y.size:
        raise InputError("`ydata` must not be empty. Give at least one value.")
    if check_finite:
        if isinstance(x, np.ndarray):
            _check_finite(x, "xdata")
    elif nan_policy == "propagate":
        raise InputError("`nan_policy='propagate'` is not supported by this function. Use 'raise' or 'omit'.")
    elif nan_policy not in (None, "raise", "omit"):
        raise InputError(f"nan_policy must be one of {{None, 'raise', 'omit'}}, not {nan_policy!r}.")
    elif nan_policy:
        x, y, sigma = _without_missing(x, y, sigma, nan_policy)
    _check_finite(y, "ydata")
    return x, y.reshape(-1), sigma


def usable_rows(x: Any, y: Any, sigma: Any, rows_first: bool = False) -> tuple[Any, Any, Any]:
    """The rows paired by their labels, without those that are masked anywhere.

    They run along the last axes of x or, if they do not fit there or with `rows_first`, along the first.
    """
    if type(x) is type(y) is np.ndarray and (sigma is None or type(sigma) is np.ndarray):
        return x, y, sigma
    _, ordered, y, sigma = paired(None, x, y, sigma)
    x = ordered if isinstance(x, dict | list | tuple) else x  # any other x sets the order, and keeps its type
    y = in_unit(unit_of(y), y, "ydata")
    if not any(map(is_masked, (x, y, sigma))):
        return x, y, sigma
    inputs, y = _masked(x), _masked(y).reshape(-1)
    sizes = np.cumprod(inputs.shape[::-1]).tolist()  # of the last axis, the last two, …
    rows_first = rows_first or len(y) not in sizes or inputs.shape == (len(y), 1)
    if rows_first and inputs.shape[:1] != y.shape:
        raise InputError("To leave out masked rows, x must have a value for each y. Drop them yourself.")
    columns = inputs.reshape(len(y), -1).T if rows_first else inputs.reshape(-1, len(y))
    masked = y.mask | columns.mask.any(axis=0)
    if np.size(sigma) == len(y):
        sigma = _masked(sigma).reshape(-1)
        masked |= sigma.mask
    kept = np.flatnonzero(~masked)
    if not len(kept):
        raise InputError("Every row is masked. Check the masks.")
    if np.shape(sigma) in (y.shape, y.shape * 2):
        sigma = as_array(sigma)[np.ix_(*[kept] * np.ndim(sigma))]
    if hasattr(x, "columns"):  # a frame keeps its names
        x = getattr(x, "iloc", x)[kept]
    elif rows_first:
        x = inputs.data[kept]
    else:
        x = columns.data[:, kept].reshape(*inputs.shape[: -1 - sizes.index(len(y))], -1)
    return x, y.data[kept], sigma


def _masked(values: Any) -> Any:
    """One array of floats with a full mask. `np.ma.array` keeps the masks of a list's members."""
    array: Any = np.ma.array(values if isinstance(values, list | tuple) else np.asanyarray(values), float)
    return np.ma.array(array, mask=np.ma.getmaskarray(array))


def _check_finite(values: np.ndarray, name: str) -> None:
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        place = ", ".join(map(str, np.argwhere(~finite)[0]))
        raise InputError(
            f"The array must not contain infs or NaNs, but {name}[{place}] is one. "
            "Correct it, or drop rows that hold NaN with nan_policy='omit'."
        )


def _without_missing(x: Any, y: np.ndarray, sigma: Any, policy: str) -> tuple[Any, np.ndarray, Any]:
    """The rows run along the last axis of x."""
    array = np.asarray(x)
    gaps = np.isnan(array) if array.dtype.kind == "f" else np.zeros(array.shape, bool)
    if not (gaps.any() or np.isnan(y).any()):
        return x, y, sigma
    if policy == "raise":
        raise InputError("The input contains nan values. Correct them, or use nan_policy='omit'.")
    if y.ndim != 1 or array.shape[-1:] != y.shape:
        raise InputError("To omit rows, the last axis of xdata must be as long as ydata. Drop them yourself.")
    kept = ~(np.isnan(y) | gaps.reshape(-1, len(y)).any(axis=0))
    if not kept.any():
        raise InputError("Every row holds a NaN. Check xdata and ydata.")
    if sigma is not None and sigma.shape in (y.shape, y.shape * 2):
        sigma = sigma[np.ix_(*[kept] * sigma.ndim)]
    return array[..., kept], y[kept], sigma


def read_sigma(sigma: np.ndarray | None, rows: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The roots of the rows' weights, and the Cholesky factor of their covariance if they are correlated."""
    if sigma is None:
        return None, None
    if sigma.size == 1 or sigma.shape == (rows,):
        if not (np.abs(sigma) > 0).all():
            raise InputError("`sigma` holds a zero or a NaN. Give each row's standard deviation.")
        return np.ones(rows) / np.abs(sigma.reshape(-1)), None
    if sigma.shape != (rows, rows):
        raise InputError(
            f"`sigma` has incorrect shape. Give one number, {rows}, or a {rows} × {rows} matrix."
        )
    factor = cholesky(sigma)
    return 1 / np.sqrt(sigma.diagonal()), factor if np.tril(factor, -1).any() else None

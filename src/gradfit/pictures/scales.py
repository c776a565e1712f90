"""Logarithmic axes: when the values call for one, and how it keeps zero in sight."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from gradfit.errors import InputError


def spans_decades(values: np.ndarray) -> bool:
    """Whether the values are spread like a dilution series, which a plain axis would crowd at one end."""
    levels = np.unique(values[values > 0])
    if len(levels) < 4 or values.min() < 0 or levels[-1] < 100 * levels[0]:
        return False
    low, middle, high = np.quantile(levels, [0, 0.5, 1])
    return middle < 0.15 * high and middle > low * (high / low) ** 0.25


def use_log(ax: Axes, axis: str, values: np.ndarray, ticks: int) -> None:
    """Where there are zeros or negative values, the axis is linear in a short stretch that holds them."""
    values = values[np.isfinite(values)]
    if not (values > 0).any():
        raise InputError(
            f"A logarithmic {axis} axis needs positive values, and there are none. Leave it plain."
        )
    set_scale = ax.set_xscale if axis == "x" else ax.set_yscale
    if values.min() > 0:
        set_scale("log")
        return
    edge = 10 ** np.floor(np.log10(max(values[values > 0].min(), -values.min())))
    set_scale("symlog", linthresh=edge, linscale=0.6)
    # Count down from the top decade, so that no label crowds the one at zero.
    exponents = np.arange(np.ceil(np.log10(values.max() * 1.001)), np.log10(edge) - 0.5, -1)
    stride = -(-len(exponents) // ticks)
    powers = 10 ** (exponents if stride == 1 else exponents[1:-1:stride])
    (ax.xaxis if axis == "x" else ax.yaxis).set_major_locator(FixedLocator([0, *powers[::-1]]))


def padded(ax: Axes, axis: str, values: np.ndarray, margin: float = 0.05) -> tuple[float, float]:
    """Limits that hold the finite values with a margin, on whatever scale the axis has."""
    scale = (ax.xaxis if axis == "x" else ax.yaxis).get_transform()
    values = values[np.isfinite(values)]
    if (ax.get_xscale() if axis == "x" else ax.get_yscale()) == "log":
        values = values[values > 0]
    low, high = scale.transform(np.array([values.min(), values.max()])) if len(values) else (0.0, 1.0)
    room = margin * (high - low) if high - low > 1e-12 * abs(high) else margin * abs(high) or 1.0
    low, high = scale.inverted().transform(np.array([low - room, high + room]))
    return float(low), float(high)


def view_of(ax: Axes, heights: np.ndarray, others: Iterable[np.ndarray]) -> tuple[float, float]:
    """Limits of y for the heights, and as much of `others` as lies near them: a pole must not flatten the picture."""
    low, high = padded(ax, "y", heights, 1.0 if ax.get_yscale() == "linear" else 0.25)
    near = [values[(values > low) & (values < high)] for values in others]
    return padded(ax, "y", np.concatenate([heights, *near]))

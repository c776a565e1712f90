"""Logarithmic axes: when the values call for one, and how it keeps zero in sight."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import NullFormatter
from matplotlib.transforms import Affine2D, ScaledTranslation

from gradfit.errors import InputError
from gradfit.pictures import style
from gradfit.pictures.ticks import Decades, DecadeTicks, MinorDecadeTicks

# Left of a break, in units of the x at which the logarithmic part begins: the stretch that stands for zero.
ZERO_STRETCH = np.array([-0.3, 0.35])
_BREAK = 0.68


def spans_decades(values: np.ndarray, decades: float = 2) -> bool:
    """Whether the values are spread like a dilution series, which a plain axis would crowd at one end."""
    levels = np.unique(values[values > 0])
    if len(levels) < 4 or values.min() < 0 or levels[-1] < 10**decades * levels[0]:
        return False
    low, middle, high = np.quantile(levels, [0, 0.5, 1])
    return bool(middle < 0.6 / decades**2 * high and middle > low * (high / low) ** 0.25)


def break_at(values: np.ndarray) -> float:
    """Where the logarithmic part of an x axis begins, if the values have a zero to set apart; else 0."""
    positive = values[values > 0]
    return positive.min() / 2 if len(positive) and np.nanmin(values) == 0 else 0.0


def use_log(ax: Axes, axis: str, values: np.ndarray) -> None:
    """A zero in x is set apart by a break. Other zeros and negative values lie in a short linear stretch."""
    values = values[np.isfinite(values)]
    if not (values > 0).any():
        raise InputError(
            f"A logarithmic {axis} axis needs positive values, and there are none. Leave it plain."
        )
    set_scale, own = (ax.set_xscale, ax.xaxis) if axis == "x" else (ax.set_yscale, ax.yaxis)
    least, high = values[values > 0].min(), values.max()
    most = getattr(own.get_major_locator(), "most", 7)  # small panels ask for fewer ticks
    if values.min() > 0:
        set_scale("log")
        edge = 0.0
        if high < 4 * least:  # so narrow a range has no two round numbers, and Matplotlib labels others
            return
    elif axis == "x" and (edge := break_at(values)):
        set_scale("symlog", linthresh=edge, linscale=max(0.085 * np.log10(high / edge), 0.1))
        mark_break(ax, edge)
    else:
        edge = 10 ** np.floor(np.log10(max(least, -values.min())))
        set_scale("symlog", linthresh=edge, linscale=0.6)
    own.set(major_locator=DecadeTicks(edge, most), minor_locator=MinorDecadeTicks(edge))
    own.set(major_formatter=Decades(), minor_formatter=NullFormatter())


def mark_break(ax: Axes, edge: float) -> None:
    """Two slashes across the x axis, with a gap between them."""
    along_foot: Any = ax.get_xaxis_transform()
    on_axis = ScaledTranslation(_BREAK * edge, 0, along_foot)
    transform = Affine2D().scale(style.marker(0.4) / 72) + ax.figure.dpi_scale_trans + on_axis
    corners, spine = [(-1.4, -1.8), (0, 1.8), (1.4, 1.8), (0, -1.8)], ax.spines["bottom"]
    look: Any = {"transform": transform, "clip_on": False, "zorder": 2.6, "gid": "break", "in_layout": False}
    ax.add_artist(PathPatch(Path(corners), facecolor=ax.get_facecolor(), linewidth=0, **look))
    slashes = Path(corners, [Path.MOVETO, Path.LINETO] * 2)
    ax.add_artist(PathPatch(slashes, edgecolor=spine.get_edgecolor(), lw=spine.get_linewidth(), **look))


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


def without_spikes(values: np.ndarray) -> np.ndarray:
    """The finite values, less those near a pole."""
    values = values[np.isfinite(values)]
    if not len(values):
        return values
    low, high = np.quantile(values, [0.05, 0.95])
    return values[(values >= 2 * low - high) & (values <= 2 * high - low)]

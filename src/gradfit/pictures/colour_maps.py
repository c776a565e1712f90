"""Values on a grid, as colours with their bar."""

from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import NullFormatter

from gradfit.pictures.scales import spans_decades, use_log
from gradfit.pictures.ticks import Decades, DecadeTicks, Numbers, RoundTicks

MISSING = "#c8ccd0"
_LONGEST = 4  # times the other side, up to which pixels stay square


def draw_map(
    ax: Axes, x: np.ndarray, y: np.ndarray, values: np.ndarray, norm: Normalize, colours: str | None = None
) -> Any:
    """`values` has a row for each y. Pixel numbers run downwards, as an image's do, and coordinates upwards."""
    look: Any = {
        "norm": norm,
        "cmap": colormaps[colours or rcParams["image.cmap"]].with_extremes(bad=MISSING),
    }
    ax.spines[:].set_visible(True)
    ax.grid(False)
    # The usual layout leaves no room for the labels of axes whose shape is fixed.
    if has_square_cells(x, y):
        ax.figure.figure.set_layout_engine("compressed")
    if not (_is_even(x) and _is_even(y)):
        edges = [_edges(ax, axis, own) for axis, own in (("x", x), ("y", y))]
        return ax.pcolormesh(edges[0], edges[1], values, rasterized=True, **look)
    extent = tuple(end for own in (x, y) for end in _between(own)[[0, -1]])
    aspect: Any = "equal" if has_square_cells(x, y) else "auto"
    # Nearest pixels would drop lone ones from an image that has more than the picture.
    smoothing = "nearest" if max(values.shape) <= 200 else "auto"
    image = ax.imshow(values, extent=extent, origin="lower", aspect=aspect, interpolation=smoothing, **look)
    ax.set(xlim=sorted(extent[:2]), ylim=sorted(extent[2:], reverse=_counts(x) and _counts(y)))
    for axis, own in ((ax.xaxis, x), (ax.yaxis, y)):
        axis.set_major_locator(RoundTicks(5, integer=bool((own % 1 == 0).all())))
    return image


def shape_of(x: np.ndarray, y: np.ndarray) -> float:
    """A map's height over its width."""
    return len(y) / len(x) if has_square_cells(x, y) else 0.85


def has_square_cells(x: np.ndarray, y: np.ndarray) -> bool:
    """Equal steps in x and y are taken to be in one unit."""
    if not (_is_even(x) and _is_even(y) and 1 / _LONGEST <= len(y) / len(x) <= _LONGEST):
        return False
    return bool(np.isclose(np.ptp(_between(x)) / len(x), np.ptp(_between(y)) / len(y), rtol=0.02, atol=0))


def _is_even(levels: np.ndarray) -> bool:
    steps = np.diff(levels)
    return len(steps) == 0 or bool(np.allclose(steps, steps.mean(), rtol=0.01, atol=0))


def _counts(levels: np.ndarray) -> bool:
    return np.array_equal(levels, np.arange(len(levels)))


def _between(levels: np.ndarray) -> np.ndarray:
    """The cells' edges."""
    if len(levels) == 1:
        return levels + np.array([-0.5, 0.5])
    extended = np.r_[2 * levels[0] - levels[1], levels, 2 * levels[-1] - levels[-2]]
    return (extended[1:] + extended[:-1]) / 2


def _edges(ax: Axes, axis: str, levels: np.ndarray) -> np.ndarray:
    """A dilution series gets a logarithmic axis, on which its cells are alike."""
    if _is_even(levels) or not spans_decades(levels, 1.5):
        return _between(levels)
    use_log(ax, axis, levels)
    scale = (ax.xaxis if axis == "x" else ax.yaxis).get_transform()
    return scale.inverted().transform(_between(scale.transform(levels)))


def add_bar(ax: Axes, drawn: Any, values: np.ndarray, above: bool = False) -> Colorbar:
    """As long as the map's side. A pointed end says that some values lie beyond it."""
    norm = drawn.norm
    under, over = (values < norm.vmin).any(), (values > norm.vmax).any()
    ends = "both" if under and over else "min" if under else "max" if over else "neither"
    room = ax.inset_axes((0, 1.04, 1, 0.06) if above else (1.03, 0, 0.05, 1))
    bar = ax.figure.colorbar(drawn, cax=room, extend=ends, location="top" if above else "right")
    if isinstance(norm, LogNorm):
        bar.locator, bar.formatter = DecadeTicks(), Decades()
        bar.minorformatter = NullFormatter()
    else:
        bar.formatter = Numbers()
        bar.locator = RoundTicks(5)
    return bar

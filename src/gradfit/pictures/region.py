"""The picture of two parameters' joint confidence regions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.inference.region import Region, region
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.figures import deliver, new_figure

SIZE = 5.6, 4.6
_MARGIN = 0.08


def plot_regions(
    solution: Solution,
    names: tuple[str, str],
    path: PathLike | None,
    ax: Axes | None,
    levels: Any,
    title: str = "",
) -> Figure:
    """On axes that already hold a fit's regions, this one takes the next colour."""
    levels = list(levels) if np.iterable(levels) and not isinstance(levels, str) else [levels]
    if not levels:
        raise InputError("levels is empty. Give one or more, as in levels=(0.68, 0.95).")
    regions = {level: region(solution, names, level) for level in levels}
    if ax is None:
        ax = style.tidy(new_figure(*SIZE, path).subplots())
    earlier = sum(line.get_gid() == "best fit" for line in ax.lines)
    hue, params, keys = style.colour(earlier), solution.params(), {}
    for depth, level in enumerate(sorted(regions, reverse=True), 1):
        shade = to_rgba(hue, 0.4 * depth / (len(regions) + 0.5))
        label = f"{100 * level:.4g}% region" + (", open" if regions[level].open_sides.any() else "")
        [keys[label]] = ax.fill(*regions[level].outline, fc=shade, ec=hue, lw=1.2)
    best = ax.plot(*[params[name] for name in names], "+", color=style.INK, ms=9, mew=1.5, gid="best fit")
    ax.margins(_MARGIN)
    if not earlier:
        _show_open_sides(ax, regions[max(regions)])
        style.add_legend(ax, [*best, *reversed(keys.values())], ["best fit", *reversed(keys)])
    style.name_axes(ax, *names)
    if title:
        style.set_title(ax, title)
    return deliver(ax.figure.figure, path, solution.origin.paths)


def _show_open_sides(ax: Axes, found: Region) -> None:
    """A region that was not followed to its end runs out of the picture."""
    edges = found.window + 0.01 * np.ptp(found.outline, axis=1, keepdims=True) * [1, -1]
    across, up = np.where(found.open_sides, edges, [ax.get_xlim(), ax.get_ylim()])
    if found.open_sides.any():
        ax.set(xlim=across, ylim=up)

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
from gradfit.pictures.legends import add_legend
from gradfit.pictures.sheet import Cell, Sheet

_CELL = Cell(5.6, 4.6, 1.5, 1.3)
_MARGIN = 0.08


def plot_regions(
    solution: Solution,
    names: tuple[str, str],
    path: PathLike | None,
    ax: Axes | None,
    levels: Any,
    **options: Any,
) -> Figure:
    sheet = Sheet(path, **options)
    levels = list(levels) if np.iterable(levels) and not isinstance(levels, str) else [levels]
    if not levels:
        raise InputError("levels is empty. Give one or more, as in levels=(0.68, 0.95).")
    if ax is not None:
        sheet.check_own_axes()
    regions = {level: region(solution, names, level) for level in levels}
    with sheet.styled():
        ax = ax or sheet.axes(_CELL)
        _draw(ax, regions, [solution.params()[name] for name in names])
        style.name_axes(ax, *sheet.names(*names))
        if sheet.title:
            style.set_title(ax, sheet.title)
        return sheet.deliver(ax.figure.figure, solution.origin.paths)


def _draw(ax: Axes, regions: dict[float, Region], best: list[float]) -> None:
    """On axes that already hold a fit's regions, this one takes the next colour."""
    earlier = sum(line.get_gid() == "best fit" for line in ax.lines)
    hue, keys = style.colour(earlier), {}
    for depth, level in enumerate(sorted(regions, reverse=True), 1):
        shade = to_rgba(hue, 0.4 * depth / (len(regions) + 0.5))
        label = f"{100 * level:.4g}% region" + (", open" if regions[level].open_sides.any() else "")
        [keys[label]] = ax.fill(*regions[level].outline, fc=shade, ec=hue, lw=style.line(0.67))
    [cross] = ax.plot(*best, "+", color=style.ink(), ms=style.marker(2), mew=style.line(0.8), gid="best fit")
    ax.margins(_MARGIN)
    if not earlier:
        _show_open_sides(ax, regions[max(regions)])
        add_legend(ax, {"best fit": cross, **dict(reversed(keys.items()))})


def _show_open_sides(ax: Axes, found: Region) -> None:
    """A region that was not followed to its end runs out of the picture."""
    edges = found.window + 0.01 * np.ptp(found.outline, axis=1, keepdims=True) * [1, -1]
    across, up = np.where(found.open_sides, edges, [ax.get_xlim(), ax.get_ylim()])
    if found.open_sides.any():
        ax.set(xlim=across, ylim=up)

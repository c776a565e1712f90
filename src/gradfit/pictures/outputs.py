"""The plot of a fit: for each output, its data, curve, band and residuals."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.inference.parts import with_states
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.bands import band_kind
from gradfit.pictures.figures import Picture, deliver, new_figure, off_screen
from gradfit.pictures.kinds import Column, columns_of, tell_apart
from gradfit.pictures.panel import Keys, Panel

Outputs = Mapping[str, Sequence[Solution]]

# Inches for each column of panels, by the most columns that get so much.
_SIZES = {1: (6.4, 5.0), 2: (5.0, 4.8), 6: (4.0, 3.4), 24: (3.2, 2.7), math.inf: (2.4, 1.8)}
_MOST_WITH_RESIDUALS = 24
_HEIGHT = 3.2  # of a column's panels, as a multiple of its residuals'


@dataclass
class _Look:
    """The options of one plot, and the labels that a legend in it has already explained."""

    band: str | None = "confidence"
    level: float = 0.95
    components: bool | None = None
    explained: set[str] = field(default_factory=set)


def plot_outputs(
    outputs: Outputs,
    path: PathLike | None = None,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    band: str | None = "confidence",
    level: float = 0.95,
    components: bool | None = None,
    title: str = "",
) -> Figure:
    """An option left at None is chosen from the data. With an `ax` for each output, the residuals are left out."""
    look, views = _Look(band_kind(band), level, components), _views(outputs, log_x, log_y)
    if ax is None:
        axes = _draw_all(partial(new_figure, path=path), views, look)
    else:
        axes = list(np.ravel(np.array(ax, object)))
        if len(axes) != len(views):
            raise InputError(
                f"Give ax one axes for each of the {len(views)} outputs, "
                f"or plot one, as in fit.parts[{next(iter(outputs))!r}].plot(ax=ax)."
            )
        for own, columns in zip(axes, views):
            _draw_fit(own, columns[0][0], look)
    figure = axes[0].figure.figure  # the second step leads out of a subfigure
    if title and ax is None and len(axes) > 1:
        style.literal(figure.suptitle(title, fontsize="medium"))
    elif title:
        style.set_title(axes[0], title)
    return deliver(figure, path, next(iter(outputs.values()))[0].origin.paths)


def fit_figure(solution: Solution) -> Picture:
    """The default plot, for a page."""
    figure = _draw_all(off_screen, _views(with_states(solution), None, None), _Look())[0].figure
    assert isinstance(figure, Picture)
    return figure


def _views(outputs: Outputs, log_x: bool | None, log_y: bool | None) -> list[list[Column]]:
    views = [columns_of(name, curves, log_x, log_y) for name, curves in outputs.items()]
    tell_apart([columns[0][0] for columns in views], list(outputs))
    return views


def _draw_all(new: Callable[[float, float], Figure], views: list[list[Column]], look: _Look) -> list[Axes]:
    """A grid in which an output's columns stay side by side. It gives the top axes of each column."""
    columns = [column for own in sorted(views, key=len, reverse=True) for column in own]
    count, together = len(columns), max(map(len, views))
    across = count if count <= 3 else 2 if count == 4 else math.ceil(math.sqrt(count))
    across += across % together if count > 3 else 0
    width, height = next(size for most, size in _SIZES.items() if count <= most)
    down = -(-count // across)
    figure = new(across * width, down * (height if together == 1 else max(height, 4.0)))
    cells = figure.add_gridspec(down, across)
    return [
        _draw_column(figure, cells[k], column, look, count <= _MOST_WITH_RESIDUALS)
        for k, column in enumerate(columns)
    ]


def _draw_column(figure: Figure, cell: SubplotSpec, panels: Column, look: _Look, has_room: bool) -> Axes:
    last, heights = panels[-1], [_HEIGHT / len(panels)] * len(panels)
    has_residuals = last.has_residuals and has_room
    heights += [1.0] * has_residuals
    cells = cell.subgridspec(len(heights), 1, height_ratios=heights)
    axes = [style.tidy(figure.add_subplot(cells[k])) for k in range(len(heights))]
    sharing = axes if last.residuals_share_x else axes[: len(panels)]
    for below in sharing[1:]:
        below.sharex(axes[0])
    for ax, panel in zip(axes, panels):
        _draw_fit(ax, panel, look)
    if has_residuals:
        last.draw_residuals(axes[-1])
    for ax in sharing[:-1]:
        ax.set_xlabel("")
        ax.tick_params(which="both", labelbottom=False)
        ax.xaxis.offsetText.set_visible(False)
    figure.align_ylabels(axes)
    return axes[0]


def _draw_fit(ax: Axes, panel: Panel, look: _Look) -> None:
    """On axes that already hold a fit, this one takes the next colour and leaves the other in view."""
    earlier = sum(line.get_gid() == "fit" for line in ax.lines)
    hue, view = style.colour(earlier), np.array(ax.get_ylim() if ax.has_data() else ())
    band = panel.band(look.band, look.level) if look.band else None
    panel.set_scales(ax)
    keys: Keys = {}
    if panel.has_rows:
        rows, shown = panel.solution.counts.used, len(panel.y)
        keys["data" if shown >= rows else f"data ({shown:,} of {rows:,} rows)"] = panel.draw_rows(ax)
    line = keys[panel.curve_name] = panel.draw_curve(ax, hue)
    line.set_gid("fit")
    in_view = [np.asarray(line.get_ydata())]
    if band:
        keys[band.name] = band.draw(ax, hue)
        in_view += [band.low, band.high]
    extras, heights = panel.draw_extras(ax, look.components)
    panel.hold_view(ax, *in_view, *heights)
    if len(view) and ax.get_aspect() == "auto":
        ax.set_ylim(min(*view, *ax.get_ylim()), max(*view, *ax.get_ylim()))
    style.name_axes(ax, panel.x_name, panel.y_name)
    if panel.title:
        style.set_title(ax, panel.title)
    keys = {label: key for label, key in (keys | extras).items() if label not in look.explained}
    look.explained.update(keys)
    if keys and not earlier:
        style.add_legend(ax, list(keys.values()), list(keys))

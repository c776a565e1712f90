"""The plot of a fit: for each output, its data, curve, band and residuals."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.inference.parts import is_measured, with_states
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.figures import Picture, off_screen
from gradfit.pictures.kinds import Column, columns_of, tell_apart
from gradfit.pictures.legends import Keys, add_legend, legend_below
from gradfit.pictures.look import Look
from gradfit.pictures.panel import Panel
from gradfit.pictures.pens import plain_pen
from gradfit.pictures.sheet import Cell, Sheet

Outputs = Mapping[str, Sequence[Solution]]
Views = Mapping[str, list[Column]]  # by output

# Inches for each column of panels, by the most columns that get so much.
_SIZES = {1: (6.4, 5.0), 2: (5.0, 4.8), 6: (4.0, 3.4), 24: (3.2, 2.7), math.inf: (2.4, 1.8)}
_LEAST = 1.55, 1.55
_MOST_WITH_RESIDUALS = 24
_HEIGHT = 3.2  # of a column's panels, as a multiple of its residuals'


def plot_outputs(
    outputs: Outputs, path: PathLike | None = None, *, ax: Axes | Sequence[Axes] | None = None, **options: Any
) -> Figure:
    """`options` are those of `Look` and `Sheet`."""
    look = Look.take(options)
    sheet = Sheet(path, **options)
    return plot_views(_views(outputs, look), look, sheet, ax)


def fit_figure(solution: Solution) -> Picture:
    """The default plot, for a page."""
    figure = plot_views(_views(with_states(solution), Look()), Look(), _Embedded(), None)
    assert isinstance(figure, Picture)
    return figure


class _Embedded(Sheet):
    """For a figure that goes neither to a file nor to a window."""

    def new_figure(self, width: float, height: float) -> Figure:
        return off_screen(width, height)


def _views(outputs: Outputs, look: Look) -> Views:
    return {name: columns_of(name, curves, look) for name, curves in outputs.items()}


def plot_views(views: Views, look: Look, sheet: Sheet, ax: Axes | Sequence[Axes] | None) -> Figure:
    """With an `ax` for each output, each gets one panel, and the residuals are left out."""
    if ax is not None:
        views = {name: [[columns[0][0].alone]] for name, columns in views.items()}
    _relabel(views, sheet)
    with sheet.styled():
        axes = _draw_all(sheet, views, look) if ax is None else _draw_on(ax, sheet, views, look)
        figure = axes[0].figure.figure  # the second step leads out of a subfigure
        if ax is None and len(axes) > 1:
            sheet.entitle(figure)
        elif sheet.title:
            style.set_title(axes[0], sheet.title)
        return sheet.deliver(figure, next(iter(views.values()))[0][0].solution.origin.paths)


def _relabel(views: Views, sheet: Sheet) -> None:
    """The user's y label is for what was measured, and not for the states beside it."""
    measured = [name for name, columns in views.items() if is_measured(columns[0][0].solution)] or views
    for name, columns in views.items():
        # Beside Bode's panels, the complex plane has neither the input nor the output on an axis.
        for top, *below in [column for column in columns if len(column) == max(map(len, columns))]:
            top.rename(sheet.xlabel, sheet.ylabel if name in measured else None)
            for panel in below:
                panel.rename(sheet.xlabel, None)
    tell_apart([columns[0][0] for columns in views.values()], list(views))


def _draw_on(ax: Axes | Sequence[Axes], sheet: Sheet, views: Views, look: Look) -> list[Axes]:
    sheet.check_own_axes()
    axes = list(np.ravel(np.array(ax, object)))
    if len(axes) != len(views):
        raise InputError(
            f"Give ax one axes for each of the {len(views)} outputs, "
            f"or plot one, as in fit.parts[{next(iter(views))!r}].plot(ax=ax)."
        )
    explained: Keys = {}
    for own, [[panel]] in zip(axes, views.values()):
        has_legend = own.get_legend() is not None
        keys = {label: key for label, key in _draw_fit(own, panel, look).items() if label not in explained}
        explained |= keys
        if keys and not has_legend:
            add_legend(own, keys, panel.legend_title)
    return axes


def _draw_all(sheet: Sheet, views: Views, look: Look) -> list[Axes]:
    """A grid in which an output's columns stay side by side. It gives the top axes of each column."""
    columns = [column for own in sorted(views.values(), key=len, reverse=True) for column in own]
    count, together = len(columns), max(map(len, views.values()))
    across = count if count <= 3 else 2 if count == 4 else math.ceil(math.sqrt(count))
    across += -across % together
    usual = Cell(*next(size for most, size in _SIZES.items() if count <= most), *_LEAST)
    cell = Cell(*np.max([column[0].cell(usual) for column in columns], axis=0))
    figure, cells = sheet.grid(count, across, cell, together)
    keys: Keys = {}
    heights = [_heights(column, count <= _MOST_WITH_RESIDUALS) for column in columns]
    is_flat = max(map(len, heights)) == 1  # the layout gives like sizes only to axes of one grid
    axes = []
    for k, (column, own) in enumerate(zip(columns, heights)):
        rows: Any = [cells[k]] if is_flat else cells[k].subgridspec(len(own), 1, height_ratios=own)
        stack = [style.tidy(figure.add_subplot(rows[place])) for place in range(len(own))]
        keys |= {label: key for label, key in _draw_column(stack, column, look).items() if label not in keys}
        axes.append(stack[0])
    for panel, *_ in columns[1:]:
        if not is_measured(panel.solution):  # a state's curve is named by its axis
            keys.pop(panel.curve_name, None)
    # One legend serves all panels, and where they are small it would fill its own.
    if keys and count > 1 and figure.get_figwidth() / cells.ncols < 2 * _LEAST[0]:
        legend_below(figure, keys, columns[0][0].legend_title)
    elif keys:
        add_legend(axes[0], keys, columns[0][0].legend_title)
    return axes


def _heights(panels: Column, has_room: bool) -> list[float]:
    """Of a column's axes, of which the last may be for the residuals."""
    return [_HEIGHT / len(panels)] * len(panels) + [1.0] * (panels[-1].has_residuals and has_room)


def _draw_column(axes: list[Axes], panels: Column, look: Look) -> Keys:
    sharing = axes if panels[-1].residuals_share_x else axes[: len(panels)]
    for below in sharing[1:]:
        below.sharex(axes[0])
    keys: Keys = {}
    for ax, panel in zip(axes, panels):
        keys |= _draw_fit(ax, panel, look)
    if len(axes) > len(panels):
        panels[-1].draw_residuals(axes[-1])
    for ax in sharing[:-1]:
        ax.set_xlabel("")
        ax.tick_params(which="both", labelbottom=False)
        ax.xaxis.offsetText.set_visible(False)
    axes[0].figure.align_ylabels(axes)
    return keys


def _draw_fit(ax: Axes, panel: Panel, look: Look) -> Keys:
    """On axes that already hold a fit, this one takes the next colour and leaves the other in view."""
    earlier = sum(line.get_gid() == "fit" for line in ax.lines)
    view = np.array(ax.get_ylim() if ax.has_data() else ())
    keys = panel.draw(ax, look, plain_pen(earlier))
    if len(view) and ax.get_aspect() == "auto":
        ax.set_ylim(min(*view, *ax.get_ylim()), max(*view, *ax.get_ylim()))
    style.name_axes(ax, panel.x_name, panel.y_name)
    if panel.title:
        style.set_title(ax, panel.title, 70)
    return keys

"""Many fits at a glance: a small panel for each curve."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gradfit.errors import InputError
from gradfit.inference.parts import outputs_of
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.kinds import alike_panels
from gradfit.pictures.look import Look
from gradfit.pictures.panel import Panel
from gradfit.pictures.pens import plain_pen
from gradfit.pictures.sheet import Cell, Sheet

MOST_ROWS = 5_000
_MOST_PANELS = 384
_FEW, _MANY = Cell(2.6, 2.1, 0.95, 0.85), Cell(1.85, 1.45, 0.52, 0.5)
_OWN_TICKS = 1.3  # inches, from which a panel has room for tick labels of its own
_LETTER = 0.075  # inches of a title


def check_room(count: int) -> None:
    if count > _MOST_PANELS:
        raise InputError(f"More than {_MOST_PANELS} curves do not fit on a page. Use kind='maps'.")


def plot_multiples(solutions: Mapping[str, Solution | None], look: Look, sheet: Sheet) -> Figure:
    """None stands for a curve that could not be fitted. A curve's outputs stand side by side."""
    fitted = [solution for solution in solutions.values() if solution]
    outputs = len(outputs_of(fitted[0])) if fitted else 1
    check_room(count := len(solutions) * outputs)
    across = count if count <= 3 else math.ceil(math.sqrt(1.5 * count) - 0.5)
    across = outputs * max(1, round(across / outputs))
    found = iter(alike_panels(fitted, look, MOST_ROWS))
    panels = [
        panel for solution in solutions.values() for panel in (next(found) if solution else [None] * outputs)
    ]
    with sheet.styled():
        figure, cells = sheet.grid(count, across, _FEW if count <= 24 else _MANY, outputs)
        axes = [style.tidy(figure.add_subplot(cells[k]), 3) for k in range(count)]
        width = figure.get_figwidth() / cells.ncols
        drawn = [(ax, panel) for ax, panel in zip(axes, panels) if panel]
        # Small panels share their scales, and only the outer ones label them.
        groups = [drawn[k::outputs] for k in range(outputs)] if width < _OWN_TICKS and drawn else []
        for group in groups:
            for _, panel in group:
                panel.align([other for _, other in group])
        for ax, own in zip(axes, panels):
            _draw_small(ax, own, look, width < _OWN_TICKS)
        for group in groups:
            _share_view([ax for ax, _ in group], cells.ncols, axes, labels_all_y=outputs > 1)
        for ax, name, own in zip(axes, [name for name in solutions for _ in range(outputs)], panels):
            _entitle(ax, f"{name}: {own.title}" if own and own.title else name, width)
        _name_axes(figure, drawn, sheet, look)
        sheet.entitle(figure)
        return sheet.deliver(figure, fitted[0].origin.paths if fitted else ())


def _draw_small(ax: Axes, panel: Panel | None, look: Look, is_tiny: bool) -> None:
    if panel is None:
        words = "not\nfitted" if is_tiny else "not fitted"
        ax.text(0.5, 0.5, words, ha="center", va="center", color=style.GUIDE, transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
        return
    pen = plain_pen()._replace(scale=0.55 if is_tiny else 0.75)
    panel.draw(ax, replace(look, components=bool(look.components)), pen)
    ax.minorticks_off()


def _entitle(ax: Axes, name: str, width: float) -> None:
    """Matplotlib is slow to find a title's height, so it does that only above a factor such as ×10⁻⁶."""
    numbers = ax.yaxis.get_major_formatter()
    numbers.set_locs(list(ax.get_yticks()))
    lines = textwrap.fill(name, int(width / _LETTER), max_lines=3, placeholder="…")
    title = style.literal(ax.set_title(lines, y=None if numbers.get_offset() else 1.0))
    if width < _OWN_TICKS:
        title.set_fontsize("small")


def _share_view(group: Sequence[Axes], across: int, axes: list[Axes], labels_all_y: bool) -> None:
    """By their limits, since Matplotlib's own sharing takes a time that grows with the square of their number."""
    x, y = np.array([(ax.get_xlim(), ax.get_ylim()) for ax in group]).transpose(1, 0, 2)
    places = {axes.index(ax): ax for ax in group}
    for place, ax in places.items():
        if ax.get_aspect() == "auto":
            ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
        else:  # equal axes choose their own limits, from what they must hold
            ax.update_datalim([(x.min(), y.min()), (x.max(), y.max())])
            ax.autoscale_view()
        is_first = not any(other in places for other in range(place - place % across, place))
        is_last = not any(other in places for other in range(place + across, len(axes), across))
        ax.tick_params(labelleft=is_first or labels_all_y, labelbottom=is_last)
        ax.xaxis.offsetText.set_visible(is_last)
        ax.yaxis.offsetText.set_visible(is_first or labels_all_y)


def _name_axes(figure: Figure, drawn: Sequence[tuple[Axes, Panel]], sheet: Sheet, look: Look) -> None:
    """A name that all panels have is written once. There is no legend, so it also says what the bars are."""
    x_names, y_names = {panel.x_name for _, panel in drawn}, {panel.y_name for _, panel in drawn}
    x_name, y_name = ("".join(names) if len(names) == 1 else "" for names in (x_names, y_names))
    if look.averages and any(panel.has_rows for _, panel in drawn):
        y_name = f"{y_name}, mean ± {look.replicates.upper()}".removeprefix(", ")
    for name, write in zip(sheet.names(x_name, y_name), (figure.supxlabel, figure.supylabel)):
        if name:
            style.caption(write(name))
    for ax, panel in drawn:
        style.name_axes(ax, panel.x_name * (len(x_names) > 1), panel.y_name * (len(y_names) > 1))

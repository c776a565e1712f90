"""Several fits on one pair of axes, told apart by a legend."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gradfit.errors import InputError
from gradfit.pictures import style
from gradfit.pictures.legends import Keys
from gradfit.pictures.look import Look
from gradfit.pictures.panel import Panel
from gradfit.pictures.pens import MOST_TOLD_APART, Pen, group_pens
from gradfit.pictures.sheet import Cell

_SAMPLES = 6  # that the legend names, of curves that only shade from first to last


class Overlay(Panel):
    """Panels of one kind, by their labels. None stands for a group that could not be fitted."""

    has_residuals = False

    def __init__(self, members: Mapping[str, Panel | None], legend_title: str) -> None:
        self.members, self.legend_title = members, legend_title
        panels = [panel for panel in members.values() if panel]
        self.first = first = panels[0]
        if len({(type(panel), panel.curve_name) for panel in panels}) > 1:
            raise InputError(
                "The groups vary in different columns, so they share no axes. Use kind='curves'."
            )
        for panel in panels:
            panel.align(panels)
        self.solution, self.has_rows, self.title = first.solution, first.has_rows, first.title
        self.x_name, self.y_name = first.x_name, first.y_name

    def cell(self, usual: Cell) -> Cell:
        return usual._replace(least_width=2.2, least_height=1.7)

    def draw(self, ax: Axes, look: Look, pen: Pen) -> Keys:
        self.first.set_scales(ax)
        keys: Keys = {}
        notes: Keys = {}
        heights: list[np.ndarray] = []
        others: list[np.ndarray] = []
        for (label, panel), own in zip(self.members.items(), group_pens(len(self.members))):
            if panel is None:
                keys[f"{label} (not fitted)"] = Line2D([], [], linestyle="none")
                continue
            drawn = panel.draw_fit(ax, look, own)
            heights, others = [*heights, drawn.heights], others + drawn.others
            keys[label] = Line2D([], [], **(own.dots(0) if panel.has_rows else {}) | own.curve())
            notes |= _notes(drawn.keys, panel)
        self.first.hold_view(ax, np.concatenate(heights), *others)
        if len(keys) > MOST_TOLD_APART:
            named = [list(keys)[round(k)] for k in np.linspace(0, len(keys) - 1, _SAMPLES)]
            self.legend_title = f"{self.legend_title} ({_SAMPLES} of {len(keys)})".strip()
            keys = {label: keys[label] for label in named}
        return keys | notes


def _notes(keys: Keys, panel: Panel) -> Keys:
    """What the bars and the bands mean, once for all groups and in no group's colour."""
    bar = Line2D(
        [], [], color=style.GUIDE, linestyle="none", marker="|", ms=style.marker(2), mew=style.line(0.6)
    )
    return {
        name: bar if isinstance(key, Line2D) else Patch(color=style.GUIDE, alpha=0.3, linewidth=0)
        for name, key in keys.items()
        if name != panel.curve_name and (not name.startswith("data") or name.endswith(("σ", "interval")))
    }

"""Standard curves, with the unknown samples that were read off them."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gradfit.files import PathLike
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.kinds import columns_of
from gradfit.pictures.legends import Keys
from gradfit.pictures.look import Look
from gradfit.pictures.multiples import check_room
from gradfit.pictures.outputs import plot_views
from gradfit.pictures.panel import Panel
from gradfit.pictures.pens import Pen
from gradfit.pictures.sheet import Sheet


class Marked:
    """A panel that also draws samples. `marks` has a row for each: its x, the ends of its interval, and its y."""

    def __init__(self, panel: Panel, marks: np.ndarray, title: str) -> None:
        self.panel, self.marks, self.title, self.alone = panel, marks[np.isfinite(marks[:, 0])], title, self

    def __getattr__(self, name: str) -> Any:
        return getattr(self.panel, name)

    def draw(self, ax: Axes, look: Look, pen: Pen) -> Keys:
        keys, (x, low, high, y) = self.panel.draw(ax, look, pen), self.marks.T
        view, hue = ax.get_xlim(), style.colour(1)
        ax.hlines(y, low.clip(*view), high.clip(*view), color=hue, linewidth=style.line(0.6), zorder=4)
        dots: dict[str, Any] = Pen(hue, hue, "D", is_open=True).dots(0) | {
            "zorder": 4,
            "markeredgewidth": style.line(0.7),
        }
        line = ax.plot(x, y, **dots, gid="unknowns")[0]
        ax.set_xlim(view)
        return keys | {"unknowns": line} if len(x) else keys


def plot_unknowns(
    curves: Mapping[str, tuple[Solution | None, np.ndarray]],
    path: PathLike | None,
    *,
    ax: Any = None,
    **options: Any,
) -> Figure:
    """`curves` are by their labels, each with its marks. Where some have samples, the rest are left out."""
    look = Look.take(options)
    shown = {label: (curve, marks) for label, (curve, marks) in curves.items() if curve and len(marks)}
    check_room(len(shown))
    views = {
        label: [[cast(Panel, Marked(columns_of(label, [curve], look)[0][0], marks, label))]]
        for label, (curve, marks) in (shown or curves).items()
        if curve
    }
    return plot_views(views, look, Sheet(path, **options), ax)

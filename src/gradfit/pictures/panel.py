"""What every kind of panel answers. The plot, the descent and the small multiples know no more than this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.bands import Band
from gradfit.pictures.dots import Dots
from gradfit.pictures.legends import Keys
from gradfit.pictures.look import Look
from gradfit.pictures.pens import Pen, plain_pen
from gradfit.pictures.scales import padded
from gradfit.pictures.sheet import Cell


class Drawn(NamedTuple):
    """What a panel has drawn. The view must hold `heights`, and as much of `others` as lies near them."""

    keys: Keys
    heights: np.ndarray
    others: list[np.ndarray]


class Panel:
    """One output's rows and fitted curve on one axes. The defaults leave the view to Matplotlib."""

    solution: Solution
    inputs: Sequence[np.ndarray] = ()  # of each row; replicates have the same
    x: np.ndarray
    y: np.ndarray
    x_name: str
    y_name: str
    has_rows: bool
    curve_name, title, legend_title = "fit", "", ""
    log_x, log_y = False, False
    residuals_share_x = True

    @property
    def has_residuals(self) -> bool:
        return self.has_rows

    @property
    def alone(self) -> "Panel":
        """What to draw for its output where there is only one axes."""
        return self

    def cell(self, usual: Cell) -> Cell:
        """The room that its column needs."""
        return usual

    def rename(self, x: str | None, y: str | None) -> None:
        self.x_name, self.y_name = self.x_name if x is None else x, self.y_name if y is None else y

    def align(self, panels: Sequence[Any]) -> None:
        """Agree with those panels of its own kind on axes that they will share."""

    def draw(self, ax: Axes, look: Look, pen: Pen) -> Keys:
        """All but the words."""
        self.set_scales(ax)
        drawn = self.draw_fit(ax, look, pen)
        extras, heights = self.draw_extras(ax, look.components)
        self.hold_view(ax, drawn.heights, *drawn.others, *heights)
        return drawn.keys | extras

    def draw_fit(self, ax: Axes, look: Look, pen: Pen) -> Drawn:
        """The data, the curve and the band."""
        keys: Keys = {}
        dots = self.dots().averaged(self.inputs, look.replicates) if look.averages else self.dots()
        if self.has_rows:
            keys[dots.name] = dots.draw(ax, pen, self.placed)
        line = keys[self.curve_name] = self.draw_curve(ax, pen.curve(len(dots.y)) | {"gid": "fit"})
        curve = np.asarray(line.get_ydata())
        others = [curve, *(dots.bars or ())]
        if look.band and (band := self.band(look.band, look.level)):
            keys[band.name] = band.draw(ax, pen.hue)
            others += [band.low, band.high]
        return Drawn(keys, dots.y if self.has_rows else curve, others)

    def set_scales(self, ax: Axes) -> None:
        """Before anything is drawn."""

    def placed(self, x: np.ndarray) -> Any:
        """As the x axis takes it."""
        return x

    def dots(self) -> Dots:
        rows, shown = self.solution.counts.used if self.has_rows else 0, len(self.y)
        name = "data" if shown >= rows else f"data ({shown:,} of {rows:,} rows)"
        return Dots(name, self.x, self.y, np.zeros(shown))

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        """What shows the model at a point, as the x and y of one line."""
        raise NotImplementedError

    def draw_curve(self, ax: Axes, stroke: dict[str, Any]) -> Line2D:
        return ax.plot(*self.trace(self.solution.estimate.point), **stroke)[0]

    def band(self, kind: str, level: float) -> Band | None:
        return None

    def draw_extras(self, ax: Axes, components: bool | None) -> tuple[Keys, list[np.ndarray]]:
        """What else belongs in the picture, and its heights."""
        return {}, []

    def hold_view(self, ax: Axes, heights: np.ndarray, *others: np.ndarray) -> None:
        """After all is drawn."""

    def draw_residuals(self, ax: Axes) -> None:
        raise NotImplementedError

    def stage(self, ax: Axes, hues: Sequence[str]) -> list[Line2D]:
        """Draw what stands still in a descent, and give a line for each run, which `trace` will move."""
        dots = self.dots()
        dots.draw(ax, plain_pen(), self.placed)
        lines = [self.draw_curve(ax, Pen(hue).curve() | {"zorder": 4}) for hue in hues]
        self.hold_view(ax, self.y, np.array(padded(ax, "y", self.y, 0.1)), *(dots.bars or ()))
        return lines

    def stage_rows(self, ax: Axes, hues: Sequence[str]) -> list[Line2D]:
        """For a descent in which the rows move, and the line stands still."""
        self.draw_curve(ax, Pen(style.GUIDE, scale=0.55).curve())
        return [ax.plot([], [], **Pen(hue, hue).dots(len(self.y)))[0] for hue in hues]


def frame_residuals(ax: Axes, residuals: np.ndarray, x_name: str, y_name: str) -> None:
    """A strip that reaches equally far on both sides of its line at zero."""
    ax.axhline(0, color=style.data_colour(), linewidth=style.line(0.45), zorder=3)
    reach = 1.2 * np.abs(residuals[np.isfinite(residuals)]).max(initial=0) or 1.0
    ax.set_ylim(-reach, reach)
    power = 10 ** np.floor(np.log10(reach))
    tick = power * max(factor for factor in (1, 2, 3, 4, 5, 6, 8) if factor <= max(0.9 * reach / power, 1))
    ax.set_yticks([-tick, 0, tick])
    style.name_axes(ax, x_name, y_name)

"""What every kind of panel answers. The plot, the descent and the small multiples know no more than this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.bands import Band
from gradfit.pictures.scales import padded

Keys = dict[str, Any]  # the artist for each label of a legend


class Panel:
    """One output's rows and fitted curve on one axes. The defaults leave the view to Matplotlib."""

    solution: Solution
    x: np.ndarray
    y: np.ndarray
    x_name: str
    y_name: str
    has_rows: bool
    curve_name, title = "fit", ""
    residuals_share_x = True

    @property
    def has_residuals(self) -> bool:
        return self.has_rows

    def set_scales(self, ax: Axes, ticks: int = 8) -> None:
        """Before anything is drawn."""

    def draw_rows(self, ax: Axes) -> Line2D:
        return ax.plot(self.x, self.y, **style.dots(len(self.y)))[0]

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        """What shows the model at a point, as the x and y of one line."""
        raise NotImplementedError

    def draw_curve(self, ax: Axes, hue: str = style.colour(0), width: float = 1.8) -> Line2D:
        return ax.plot(*self.trace(self.solution.estimate.point), color=hue, linewidth=width, zorder=3)[0]

    def band(self, kind: str, level: float) -> Band | None:
        return None

    def draw_extras(self, ax: Axes, components: bool | None) -> tuple[Keys, list[np.ndarray]]:
        """What else belongs in the picture, and its heights."""
        return {}, []

    def hold_view(self, ax: Axes, *others: np.ndarray) -> None:
        """After all is drawn. `others` are heights to keep in sight."""

    def draw_residuals(self, ax: Axes) -> None:
        raise NotImplementedError

    def stage(self, ax: Axes, hues: Sequence[str]) -> list[Line2D]:
        """Draw what stands still in a descent, and give a line for each run, which `trace` will move."""
        self.draw_rows(ax)
        lines = [self.draw_curve(ax, hue) for hue in hues]
        self.hold_view(ax, np.array(padded(ax, "y", self.y, 0.1)))
        return lines


def frame_residuals(ax: Axes, residuals: np.ndarray, x_name: str, y_name: str) -> None:
    """A strip that reaches equally far on both sides of its line at zero."""
    ax.axhline(0, color=style.colour(0), linewidth=1, zorder=3)
    reach = 1.15 * np.abs(residuals[np.isfinite(residuals)]).max(initial=0) or 1.0
    ax.set_ylim(-reach, reach)
    ax.locator_params("y", nbins=4)
    style.name_axes(ax, x_name, y_name)

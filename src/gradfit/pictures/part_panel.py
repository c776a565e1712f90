"""The panel of a definition or a component, which has no rows of its own."""

import numpy as np
from matplotlib.axes import Axes

from gradfit.inference.parts import PartSolution, outputs_of
from gradfit.pictures.components import is_component
from gradfit.pictures.curve_panel import CurvePanel
from gradfit.pictures.legends import Keys
from gradfit.pictures.pens import plain_pen
from gradfit.pictures.points import table_of
from gradfit.pictures.scales import padded


class PartPanel(CurvePanel):
    """It takes its x axis from an output of the same column. Behind a component lie that output's rows."""

    def __init__(self, part: PartSolution, log_x: bool | None, log_y: bool | None) -> None:
        outputs = [own[0] for own in outputs_of(part.whole).values() if len(own) == 1]
        alike = [own for own in outputs if own.columns == part.columns and own.problem is not None]
        host = next((own for own in alike if is_component(part, own)), None)
        self.host = host and CurvePanel(host, table_of(host), log_x, log_y)
        guide = self.host or (CurvePanel(alike[0], table_of(alike[0]), log_x) if alike else None)
        super().__init__(part, table_of(part), guide.log_x if guide else log_x, log_y)
        if guide:
            self.marks = guide.marks
        self.curve_name = part.target
        self.y_name = self.host.y_name if self.host else self.y_name

    def draw_extras(self, ax: Axes, components: bool | None) -> tuple[Keys, list[np.ndarray]]:
        keys, heights = super().draw_extras(ax, components)
        if self.host:
            keys["data"] = (
                self.host.dots()._replace(bars=None, x_bars=None).draw(ax, plain_pen(), self.placed)
            )
            keys["data"].set(alpha=0.3, zorder=2)
        return keys, heights

    def hold_view(self, ax: Axes, heights: np.ndarray, *others: np.ndarray) -> None:
        super().hold_view(ax, heights, *others)
        if self.host:
            ends = [*ax.get_ylim(), *padded(ax, "y", self.host.y)]
            ax.set_ylim(min(ends), max(ends))

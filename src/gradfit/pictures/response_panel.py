"""The panel of a curve that is convolved with a measured response."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gradfit.inference.parts import responses_of
from gradfit.pictures import style
from gradfit.pictures.curve_panel import CurvePanel
from gradfit.pictures.legends import Keys

_DEEPEST = 1e-8  # of the top: a bare curve that falls further would be flat on a logarithmic axis


class ResponsePanel(CurvePanel):
    """Decays are straight on its logarithmic y axis. Each response is scaled to the curve's height."""

    def _fitted_curve(self) -> np.ndarray:
        return self.curve_at(self.grid)

    def _wants_log_y(self) -> bool:
        if self.has_rows:  # noise may dip below zero, but a signal that does so has no logarithm
            return bool(self.y.min() > -0.05 * self.y.max())
        return bool(self._fitted_curve().min() > _DEEPEST * self._fitted_curve().max())

    def draw_extras(self, ax: Axes, components: bool | None) -> tuple[Keys, list[np.ndarray]]:
        keys, heights = super().draw_extras(ax, bool(components))  # every decay now looks like a peak
        low, high = self.solution.extent[0]
        for name, response in responses_of(self.solution).items():
            values = np.frombuffer(response.values)
            x = response.origin + response.step * np.arange(len(values))
            scaled, shown = (
                values * (np.nanmax(self._fitted_curve()) / values.max()),
                (low <= x) & (x <= high),
            )
            if self.log_y:  # a line down to each empty channel would paint a wall
                shown &= values > 0
            look: dict[str, Any] = {
                "color": style.colour(1),
                "alpha": 0.5,
                "lw": style.line(0.45),
                "zorder": 1.5,
            }
            [keys[f"{name}, scaled"]] = ax.plot(self.placed(x[shown]), scaled[shown], **look)
        return keys, heights

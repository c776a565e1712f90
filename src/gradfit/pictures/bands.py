"""The shaded band around a fitted curve."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gradfit.errors import InputError
from gradfit.inference import prediction
from gradfit.pictures.panel import Panel


class Band(NamedTuple):
    """A confidence or prediction band, ready to draw."""

    name: str
    x: Any
    low: np.ndarray
    high: np.ndarray

    def draw(self, ax: Axes, hue: str) -> Any:
        return ax.fill_between(self.x, self.low, self.high, color=hue, alpha=0.2, linewidth=0)


def band_of(panel: Panel, kind: str | None, level: float) -> Band | None:
    solution = panel.solution
    if kind not in ("confidence", "prediction", "none", None):
        raise InputError(f"band must be 'confidence', 'prediction' or None, not {kind!r}.")
    if kind is None or kind == "none" or not panel.has_curve or solution.estimate.status_name == "diverged":
        return None
    sigma = None
    is_even = solution.common_weight is not None and solution.noise.knows_new_noise(solution.common_weight)
    if kind == "prediction" and not is_even and panel.weights is not None:
        # A new point is taken to be as noisy as the rows beside it.
        order = panel.x.argsort()
        sizes = panel.sizes / solution.noise.standardised(panel.weights, panel.fitted)
        sigma = solution.assessed.error_scale * np.interp(panel.grid, panel.x[order], sizes[order])
    low, high = prediction.band(solution, [panel.grid], kind, level, sigma)
    order = panel.grid.argsort(kind="stable")
    band = Band(f"{100 * level:g}% {kind} band", panel.placed(panel.grid[order]), low[order], high[order])
    return band if (np.isfinite(low) & (low < high)).any() else None

"""The shaded band around a fitted curve."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes


class Band(NamedTuple):
    """A confidence or prediction band, ready to draw."""

    name: str
    x: Any
    low: np.ndarray
    high: np.ndarray

    def draw(self, ax: Axes, hue: str) -> Any:
        return ax.fill_between(self.x, self.low, self.high, color=hue, alpha=0.2, linewidth=0)

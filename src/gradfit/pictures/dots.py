"""The data as they are drawn: each row with its error bar, or the mean of the replicates."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gradfit.pictures import style
from gradfit.pictures.error_bars import Bars
from gradfit.pictures.pens import Pen


class Dots(NamedTuple):
    """Markers and their bars. `sides` is -1 where y is only an upper limit, +1 a lower one, and else 0."""

    name: str
    x: np.ndarray
    y: np.ndarray
    sides: np.ndarray
    bars: Bars | None = None
    x_bars: Bars | None = None
    has_caps: bool = False

    def draw(self, ax: Axes, pen: Pen, placed: Callable[[np.ndarray], Any]) -> Line2D:
        """A limit is a triangle that points to where the true value lies."""
        x, look = placed(self.x), pen.dots(len(self.y))
        if self.bars:
            ax.vlines(x, *self.bars, **pen.bars())
        if self.x_bars:
            ax.hlines(self.y, *map(placed, self.x_bars), **pen.bars())
        if self.bars and self.has_caps:
            caps: Any = {
                "marker": "_",
                "ms": look["markersize"],
                "mew": pen.bars()["linewidth"],
                "ls": "none",
            }
            ax.plot(np.tile(x, 2), np.concatenate(self.bars), **pen.bars() | caps)
        for side, marker in ((-1, "v"), (1, "^")):
            if (chosen := self.sides == side).any():
                hollow: Any = {
                    "marker": marker,
                    "markerfacecolor": "none",
                    "markeredgewidth": style.line(0.5),
                }
                ax.plot(x[chosen], self.y[chosen], **look | hollow, gid="limits")
        return ax.plot(x[self.sides == 0], self.y[self.sides == 0], **look)[0]

    def averaged(self, inputs: Sequence[np.ndarray], spread: str) -> "Dots":
        """The mean of the rows that have the same inputs, ± their "sd" or "sem". Limits stay as they are."""
        groups = np.zeros(len(self.y), int)
        for column in (*inputs, np.where(self.sides, np.arange(len(self.y)), -1)):
            levels, own = np.unique(column, return_inverse=True)
            _, firsts, groups = np.unique(groups * len(levels) + own, return_index=True, return_inverse=True)
        counts = np.bincount(groups)
        if counts.max(initial=0) < 2:
            return self

        def summary(values: np.ndarray) -> tuple[np.ndarray, Bars]:
            # From the group's first value, so that an x that does not vary has a bar of exactly zero.
            means = values[firsts] + np.bincount(groups, values - values[firsts][groups]) / counts
            squares = np.bincount(groups, (values - means[groups]) ** 2)
            variances = squares / np.where(counts > 1, counts - 1, np.nan)
            reach = np.sqrt(variances / counts if spread == "sem" else variances)
            return means, (means - reach, means + reach)

        (x, x_bars), (y, bars) = summary(self.x), summary(self.y)
        x_varies = (x_bars[0] < x_bars[1]).any()
        name = f"mean ± {spread.upper()}"
        return Dots(name, x, y, self.sides[firsts], bars, x_bars if x_varies else None, has_caps=not x_varies)

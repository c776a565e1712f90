"""The record of a descent, the steps at which to show it, and the panel of its loss."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from gradfit.errors import InputError
from gradfit.pictures import style
from gradfit.pictures.scales import padded

FRAMES = 60
_RUNAWAY = 4  # a run is followed until it has climbed this many times the depth that it might have fallen


class Trail(NamedTuple):
    """One descent's path. `points` has a row for each of `steps`."""

    label: str
    steps: np.ndarray
    heights: np.ndarray
    points: np.ndarray

    def reached(self, step: float) -> int:
        """How many entries there are up to that step."""
        return max(1, int(self.steps.searchsorted(step, "right")))

    def in_view(self, floor: float) -> np.ndarray:
        """Which entries a picture should make room for: not those of a run that is flying off."""
        start = self.heights[0]
        return self.heights <= start + _RUNAWAY * (start - floor if start > floor else abs(start))

    def until_lost(self, floor: float) -> "Trail":
        """Up to the step that leaves the picture for good. Later ones would only scribble over it."""
        count = np.flatnonzero(self.in_view(floor))[-1] + 2
        return Trail(self.label, self.steps[:count], self.heights[:count], self.points[:count])


def frame_steps(trails: Sequence[Trail], frames: int = FRAMES) -> np.ndarray:
    """Recorded steps, spaced evenly in the logarithm, because a descent does most of its moving early."""
    if not isinstance(frames, int) or not 2 <= frames <= 1000:
        raise InputError(f"frames must be a whole number from 2 to 1000, not {frames!r}.")
    steps = np.unique(np.concatenate([trail.steps for trail in trails]))
    if len(steps) <= frames:
        return steps
    places = steps.searchsorted(np.geomspace(1, steps[-1] + 1, frames) - 1 - 1e-6)
    # Where the logarithm asks for one step twice, go on to the next.
    counting = np.arange(frames)
    places = np.minimum(np.maximum.accumulate(places - counting), len(steps) - frames) + counting
    return steps[places]


class LossPanel:
    """The height against the step, drawn up to the step that is shown."""

    def __init__(self, ax: Axes, trails: Sequence[Trail], least: float | None) -> None:
        self.trails = trails
        last = max(1.0, *(trail.steps[-1] for trail in trails))
        if last > 30:
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
            if last < 1e5:
                ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        else:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.set_xlim(padded(ax, "x", np.array([0, last])))
        floor = min(trail.heights.min() for trail in trails) if least is None else least
        heights = np.concatenate([[floor], *(trail.heights[trail.in_view(floor)] for trail in trails)])
        if any(not trail.in_view(floor).all() for trail in trails):
            heights = np.append(heights, floor + 3 * np.ptp(heights))
        if floor >= 0 and heights.max() > 20 * floor:
            ax.set_yscale("log")
            ax.yaxis.set_minor_formatter(NullFormatter())
            self.bottom = max(heights[heights > 0].min(), 1e-20 * heights.max())
            heights = heights.clip(self.bottom)
        else:
            self.bottom = -np.inf
        ax.set_ylim(padded(ax, "y", heights, 0.09))
        if least is not None:
            line = ax.axhline(
                max(least, self.bottom), color=style.GUIDE, linestyle="--", linewidth=style.line(0.55)
            )
            look: dict[str, Any] = {
                "size": "small",
                "color": style.data_colour(),
                "verticalalignment": "bottom",
            }
            ax.annotate(f"minimum {least:.4g}", (0.02, 0), (0, 2), line, "offset points", **look)
        self.moving = [
            ax.plot(
                [], [], "-o", color=style.colour(k), lw=style.line(0.9), ms=style.marker(1.1), markevery=[-1]
            )[0]
            for k in range(len(trails))
        ]

    def show(self, step: float) -> None:
        for trail, line in zip(self.trails, self.moving):
            count = trail.reached(step)
            line.set_data(trail.steps[:count], trail.heights[:count].clip(self.bottom))

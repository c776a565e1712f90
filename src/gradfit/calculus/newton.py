"""The default way down: Newton's direction, and the lowest point along it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gradfit import progress
from gradfit.calculus.terrain import Ahead, Spot, Terrain
from gradfit.calculus.verdict import way_down
from gradfit.errors import Note

MOST_STEPS = 1_000

UNBOUNDED = Note("diverged", "The function keeps falling, so it has no minimum that way. Give bounds.")
LEVELS_OFF = Note(
    "stalled",
    "The function levels off here, so the descent can go no lower, yet this is not a minimum. "
    "Try another start, or give bounds.",
)
OUT_OF_STEPS = Note(
    "budget_spent",
    "The descent used up its steps before it reached a minimum. Try another start, or give bounds.",
)


class Path(NamedTuple):
    """`history` has a row for each entry: its step, its value and its point. A failure has a `note`."""

    history: np.ndarray
    status: str
    note: Note | None = None


def descend(terrain: Terrain, start: np.ndarray, watcher: Callable[[np.ndarray], Any] | None = None) -> Path:
    here, last_polish = terrain.spot(start), math.inf
    history: list[np.ndarray] = []

    def arrive(spot: Spot) -> bool:
        """Returns whether to stop."""
        terrain.reach = np.maximum(terrain.reach, np.abs(spot.point))
        history.append(np.array([len(history), spot.value, *spot.point]))
        progress.tick()
        return bool(watcher and watcher(history[-1]))

    def ending(status: str, note: Note | None = None) -> Path:
        return Path(np.array(history), status, note)

    while not arrive(here):
        if len(history) > MOST_STEPS:
            return ending("budget_spent", OUT_OF_STEPS)
        step = terrain.axes(here.point).newton_step()
        ahead, spot = terrain.look(here, step)
        if ahead not in (Ahead.LOWER, Ahead.ABYSS):
            # The values can tell no more, but the last digits come from following the step while it shrinks.
            size, spot = np.abs(step / terrain.lengths(here.point)).max(), terrain.spot(here.point + step)
            if 1e-15 < size < 0.9 * last_polish and abs(spot.value - here.value) <= spot.noise + here.noise:
                here, last_polish = spot, size
                continue
            ahead, spot = way_down(terrain, here)
        if ahead == Ahead.ABYSS:
            if spot is not here:
                arrive(spot)
            return ending("diverged", UNBOUNDED)
        if ahead != Ahead.LOWER:
            return ending("stalled", LEVELS_OFF) if ahead == Ahead.FADING else ending("converged")
        here = _rounded(terrain, spot)
    return ending("stopped")


def _rounded(terrain: Terrain, spot: Spot) -> Spot:
    """A variable on its way to zero would never arrive, so zero is tried once it is very near."""
    is_tiny = np.abs(spot.point) < 1e-7 * terrain.reach
    rounded = terrain.spot(np.where(is_tiny, 0.0, spot.point))
    return rounded if -1e300 < rounded.value <= spot.value else spot

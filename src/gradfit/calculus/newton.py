"""The default way down: Newton's direction, and the lowest point along it."""

import math
from typing import NamedTuple

import numpy as np

from gradfit import progress
from gradfit.calculus.objective import FALLING, OVERFLOW, Iterate, Objective, Outcome
from gradfit.calculus.verdict import way_down
from gradfit.errors import Note
from gradfit.solvers.problem import Watcher

MOST_STEPS = 1_000

NO_MINIMUM = Note("diverged", "The function keeps falling, so it has no minimum that way. Give bounds.")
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
    """The course of a descent. A failure has a `note`.

    `history` has a row for each entry: its step, its value and its point.
    """

    history: np.ndarray
    status: str
    note: Note | None = None


def descend(objective: Objective, start: np.ndarray, watcher: Watcher | None = None) -> Path:
    here, last_polish = objective.at(start), math.inf
    history: list[np.ndarray] = []

    def arrive(iterate: Iterate) -> bool:
        """Returns whether to stop."""
        objective.magnitudes = np.maximum(objective.magnitudes, np.abs(iterate.point))
        history.append(np.array([len(history), iterate.value, *iterate.point]))
        progress.tick()
        return bool(watcher and watcher(history[-1]))

    def ending(status: str, note: Note | None = None) -> Path:
        return Path(np.array(history), status, note)

    while not arrive(here):
        if len(history) > MOST_STEPS:
            return ending("budget_spent", OUT_OF_STEPS)
        step = objective.eigensystem(here.point).newton_step()
        outcome, iterate = objective.line_search(here, step)
        if outcome not in FALLING:
            # The values can tell no more, but the last digits come from following the step while it shrinks.
            size = np.abs(step / objective.lengths(here.point)).max()
            iterate = objective.at(here.point + step)
            if 1e-15 < size < 0.9 * last_polish and iterate.is_level_with(here):
                here, last_polish = iterate, size
                continue
            outcome, iterate = way_down(objective, here)
        if outcome == Outcome.UNBOUNDED:
            if iterate is not here:
                arrive(iterate)
            return ending("diverged", NO_MINIMUM)
        if outcome != Outcome.LOWER:
            return ending("stalled", LEVELS_OFF) if outcome == Outcome.ASYMPTOTE else ending("converged")
        here = _rounded(objective, iterate)
    return ending("stopped")


def _rounded(objective: Objective, iterate: Iterate) -> Iterate:
    """A variable on its way to zero would never arrive, so zero is tried once it is very near."""
    is_tiny = np.abs(iterate.point) < 1e-7 * objective.magnitudes
    rounded = objective.at(np.where(is_tiny, 0.0, iterate.point))
    return rounded if -OVERFLOW < rounded.value <= iterate.value else iterate

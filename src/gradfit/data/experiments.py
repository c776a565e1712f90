"""What a table tells differential equations beside the values to be fitted: constants, doses and inputs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.formula.dynamics import Dose, Dynamics, Signal


class Experiments:
    """Runs of one system, each with its own events, and the `spans` of their times as powers of two.

    A row of `events` holds a time, then the value of each signal from that time on. An experiment's rows begin
    at its entry of `first_events` with one at minus infinity, and end with one at infinity.
    """

    def __init__(self, events: np.ndarray, spans: np.ndarray) -> None:
        self.events, self.spans = np.ascontiguousarray(events), np.ascontiguousarray(spans)
        self.first_events = np.flatnonzero(events[:, 0] == -np.inf)
        self._key = self.events.tobytes(), self.spans.tobytes()

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Experiments) and self._key == other._key

    @property
    def most_events(self) -> int:
        return int(np.diff(self.first_events, append=len(self.events)).max()) - 2

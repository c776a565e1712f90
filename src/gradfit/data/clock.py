"""Dates, times and durations as numbers: so many units since an origin."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
SHIFT = (
    " shift of "  # begins the name of a column that says how far each row's own origin lies from the clock's
)


@dataclass(frozen=True)
class Clock:
    """A unit of time and an origin. `origin` is a date in ISO form, or empty for durations."""

    origin: str
    unit: str

    @classmethod
    def spanning(cls, first: Any, last: Any) -> "Clock":
        seconds = (last - first) / np.timedelta64(1, "s")
        unit = next((unit for unit, size in _SECONDS.items() if seconds >= 3 * size), "seconds")
        clock = cls("", unit)
        return cls(str(clock.origins(first)), unit) if isinstance(first, np.datetime64) else clock

    def origins(self, firsts: Any) -> Any:
        """Where to count from, for data that begin at those dates."""
        return firsts.astype("datetime64[D]" if self.unit == "days" else "datetime64[s]")

    def numbers(self, values: np.ndarray) -> np.ndarray:
        elapsed = values - np.datetime64(self.origin) if self.origin else values
        return elapsed / np.timedelta64(_SECONDS[self.unit], "s")

    def moments(self, numbers: np.ndarray) -> np.ndarray:
        elapsed = np.round(np.asarray(numbers) * _SECONDS[self.unit] * 1e6).astype("timedelta64[us]")
        return np.datetime64(self.origin) + elapsed if self.origin else elapsed

    def __str__(self) -> str:
        return f"{self.unit} since {self.origin.replace('T', ' ')}" if self.origin else self.unit

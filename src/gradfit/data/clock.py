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
    """A unit of time and an origin. `origin` is a date in ISO form, or empty for durations.

    For a column with a time zone, the origin is in UTC and names the zone: 2024-06-01T04:00:00Z[America/New_York].
    """

    origin: str
    unit: str

    @classmethod
    def spanning(cls, first: Any, last: Any, zone: str = "") -> "Clock":
        seconds = (last - first) / np.timedelta64(1, "s")
        unit = next((unit for unit, size in _SECONDS.items() if seconds >= 3 * size), "seconds")
        clock = cls("", unit)
        return clock.since(first, zone) if isinstance(first, np.datetime64) else clock

    def since(self, first: Any, zone: str) -> "Clock":
        """The same unit, for data that begin at that date."""
        origin = self.origins(first)
        return Clock(str(origin) if zone in ("", "UTC") else f"{origin.astype('M8[s]')}Z[{zone}]", self.unit)

    @property
    def zone(self) -> str:
        return self.origin.partition("Z[")[2].removesuffix("]")

    @property
    def _zero(self) -> str:
        return self.origin.partition("Z[")[0]

    def origins(self, firsts: Any) -> Any:
        """Where to count from, for data that begin at those dates."""
        return firsts.astype("datetime64[D]" if self.unit == "days" else "datetime64[s]")

    def numbers(self, values: np.ndarray) -> np.ndarray:
        elapsed = values - np.datetime64(self._zero) if self.origin else values
        return elapsed / np.timedelta64(_SECONDS[self.unit], "s")

    def moments(self, numbers: np.ndarray) -> np.ndarray:
        elapsed = np.round(np.asarray(numbers) * _SECONDS[self.unit] * 1e6).astype("timedelta64[us]")
        return np.datetime64(self._zero) + elapsed if self.origin else elapsed

    def __str__(self) -> str:
        since = self._zero.replace("T", " ") + (" UTC" if self.zone else "")
        return f"{self.unit} since {since}" if since else self.unit

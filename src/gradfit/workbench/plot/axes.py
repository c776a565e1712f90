"""An axis: where values lie along it, and its ticks.

The chart only ever gets shares of an axis from 0 to 1, so data in any unit draws alike.
"""

import math
from dataclasses import dataclass

import numpy as np

_MARGIN = 0.04
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DAY = 86_400.0

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Axis:
    """From `low` to `high`. A logarithmic axis draws zero, such as a zero dose, at `zero`, below all else.

    Dates are in seconds since 1970.
    """

    low: float
    high: float
    is_log: bool = False
    zero: float = 0.0
    has_dates: bool = False

    @classmethod
    def around(cls, arrays: list[np.ndarray], is_log: bool = False, has_dates: bool = False) -> "Axis":
        """With room for all finite values. Where none is positive, it is not logarithmic."""
        low, high = _extent(arrays)
        if not (is_log and high > 0 and not has_dates):
            room = _MARGIN * (high - low) if high - low > 1e-12 * abs(high) else abs(high) / 10 or 1.0
            return cls(low - room, high + room, has_dates=has_dates)
        zero = 0.0
        if low <= 0:
            low = _extent([values[values > 0] for values in arrays])[0]
            if any((values == 0).any() for values in arrays):
                low = zero = 10.0 ** math.floor(math.log10(low) - 0.5)
        factor = 10 ** (_MARGIN * (math.log10(high) - math.log10(low))) if high > low else 2.0
        return cls(low / factor, high * factor, True, zero)

    def within(self, low: float, high: float) -> "Axis":
        """Zoomed to as much of that stretch as it holds, if float64 can tell the ends apart."""
        low, high = max(low, self.low), min(high, self.high)
        can_show = high - low > max(1e-13 * abs(high), 0.01 * self.has_dates)
        return Axis(low, high, self.is_log, self.zero, self.has_dates) if can_show else self

    @np.errstate(all="ignore")
    def share(self, values: np.ndarray) -> np.ndarray:
        if not self.is_log:
            return (values - self.low) / (self.high - self.low)
        values = np.where(values == 0, self.zero, values) if self.zero else values
        return (np.log(values) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))

    def value(self, shares: np.ndarray) -> np.ndarray:
        if self.is_log:
            return np.exp(math.log(self.low) + shares * (math.log(self.high) - math.log(self.low)))
        return self.low + shares * (self.high - self.low)

    def ticks(self, most: int) -> Ticks:
        """Each one's share and label."""
        most = max(most, 2)
        if self.has_dates:
            ticks = _date_ticks(self.low, self.high, most)
        elif self.is_log and self.high > 8 * self.low:
            ticks = _log_ticks(self.low, self.high, most, self.zero)
        else:
            ticks = _even_ticks(self.low, self.high, most)
        shares = self.share(np.array([value for value, _ in ticks])).tolist()
        return [(share, label) for share, (_, label) in zip(shares, ticks) if 0 <= share <= 1]


def _extent(arrays: list[np.ndarray]) -> tuple[float, float]:
    finite = [values if np.isfinite(values).all() else values[np.isfinite(values)] for values in arrays]
    ends = [float(end) for values in finite if len(values) for end in (values.min(), values.max())]
    return (min(ends), max(ends)) if ends else (1.0, 2.0)


def _even_ticks(low: float, high: float, most: int) -> Ticks:
    power = math.floor(math.log10((high - low) / most))
    factor = next(factor for factor in (1, 2, 5, 10) if factor * 10.0**power >= (high - low) / most)
    step, power = factor * 10.0**power, power + (factor == 10)
    values = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    size = math.floor(math.log10(max(abs(low), abs(high))))
    if -4 < size < 7:
        labels = [f"{value:{',' * (size > 3)}.{max(0, -power)}f}" for value in values]
    else:
        labels = [
            f"{value / 10.0**size:.{max(0, size - power)}f}e{size}" if value else "0" for value in values
        ]
    return [(value, label.replace("-", "−")) for value, label in zip(values, labels)]


def _log_ticks(low: float, high: float, most: int, zero: float) -> Ticks:
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    factors = (1, 2, 5) if 3 * math.log10(high / low) <= most else (1,)
    powers = range(first, last + 1, math.ceil((last - first) / (most + 1)))
    are_small = first >= -4 and last <= 5
    ticks = [
        (
            value,
            f"{value:g}" if are_small else f"{factor}×" * (factor > 1) + "10" + str(power).translate(_RAISED),
        )
        for power in powers
        for factor in factors
        if (value := float(f"{factor}e{power}")) > 6 * zero
    ]
    return [(zero, "0"), *ticks] if zero else ticks


def _date_ticks(low: float, high: float, most: int) -> Ticks:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date

    locator = AutoDateLocator(minticks=2, maxticks=max(most, 6))
    days = locator.tick_values(num2date(low / _DAY), num2date(high / _DAY))
    return [(day * _DAY, label) for day, label in zip(days, ConciseDateFormatter(locator).format_ticks(days))]

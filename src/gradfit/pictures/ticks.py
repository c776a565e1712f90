"""Ticks and their labels. Each locator looks at the room that it has when it is drawn, so labels never touch."""

from typing import Any

import numpy as np
from matplotlib.ticker import Formatter, Locator, MaxNLocator, ScalarFormatter

_DIGIT, _GAP, _LINE = (
    0.62,
    0.7,
    1.5,
)  # in font sizes: a digit's width, the space between labels, a line's height
_MOST_DIVIDED = 4  # decades that get minor ticks


class Numbers(ScalarFormatter):
    """Tick labels that write 2,000,000 out, and leave a year as it is."""

    def __init__(self) -> None:
        super().__init__()
        self.grouped = False

    def set_locs(self, locs: Any) -> None:
        super().set_locs(locs)
        self.grouped = all(tick % 1 == 0 for tick in locs) and max(map(abs, locs), default=0) >= 10_000

    def __call__(self, x: float, pos: int | None = None) -> str:
        if self.grouped and not self.get_offset():
            return self.fix_minus(f"{x + 0.0:,.0f}")
        return super().__call__(x, pos)

    def get_offset(self) -> str:
        """As ×10⁻⁶. Only this is set as mathematics, which is slow, and which an SVG holds letter by letter."""
        was = self.get_useMathText()
        self.set_useMathText(True)
        offset = super().get_offset()
        self.set_useMathText(was)
        return offset


class Decades(Formatter):
    """0.01, 0.1, 1 and 10 where all ticks are that short, and otherwise powers of ten."""

    def __init__(self) -> None:
        self.are_short = True

    def set_locs(self, locs: Any) -> None:
        self.are_short = _are_short(np.asarray(locs))

    def __call__(self, x: float, pos: int | None = None) -> str:
        if x <= 0 or self.are_short:
            return self.fix_minus(f"{x:,.6g}")
        factor, exponent = f"{x:.0e}".split("e")
        times = "" if factor == "1" else factor + r"\times"
        return rf"$\mathdefault{{{times}10^{{{int(exponent)}}}}}$"

    def format_data_short(self, value: float) -> str:
        """For the cursor in a window."""
        return f"{value:.6g}"

    format_data = format_data_short


def _are_short(ticks: np.ndarray) -> bool:
    return bool(((ticks <= 0) | ((ticks > 0.99e-3) & (ticks < 1.01e4))).all())


def _have_room(axis: Any, ticks: np.ndarray, letters: Any) -> bool:
    """Whether labels of so many letters stay apart."""
    if len(ticks) < 2:
        return True
    scale, is_across = axis.get_transform(), axis.axis_name == "x"
    length = axis.axes.bbox.size[0 if is_across else 1] * 72 / axis.axes.figure.dpi
    places = scale.transform(ticks) * length / np.ptp(scale.transform(axis.get_view_interval()))
    sizes = np.broadcast_to(_DIGIT * np.asarray(letters) + _GAP if is_across else _LINE, len(ticks))
    needs = (sizes[1:] + sizes[:-1]) / 2 * axis.majorTicks[0].label1.get_fontsize()
    return bool((np.diff(places) >= needs).all())


class RoundTicks(MaxNLocator):
    """At round numbers: up to `most` steps, or as many as have room."""

    def __init__(self, most: int = 7, integer: bool = False) -> None:
        super().__init__(most, steps=[1, 2, 5, 10], integer=integer)
        self.most = most

    def tick_values(self, vmin: float, vmax: float) -> Any:
        for bins in range(self.most, 0, -1):
            self.set_params(nbins=bins)
            ticks = np.asarray(super().tick_values(vmin, vmax))
            if _have_room(self.axis, ticks, _letters(ticks)):
                return ticks
        shown = ticks[(min(vmin, vmax) <= ticks) & (ticks <= max(vmin, vmax))]
        return shown[[0, -1]] if len(shown) > 2 else shown


def _letters(ticks: np.ndarray) -> float:
    """About as many as `Numbers` will write for the longest."""
    size, step = np.abs(ticks).max(), np.ptp(ticks) / max(len(ticks) - 1, 1)
    if not (1e-4 < size < 1e8 and size < 1e4 * step):  # a factor or an offset is then written apart
        return 4
    whole, decimals = max(np.floor(np.log10(size)), 0) + 1, max(-np.floor(np.log10(step * 1.001)), 0)
    return whole + decimals + 0.5 * ((decimals > 0) + (whole > 4) + (whole > 6)) + (ticks.min() < 0)


class DecadeTicks(Locator):
    """At powers of ten from `least` on, and at zero where the axis has one. Up to `most` get a tick."""

    def __init__(self, least: float = 0.0, most: int = 7) -> None:
        self.least, self.most = least, most

    def between(self, factors: Any) -> np.ndarray:
        """Those multiples of the powers of ten that are in view."""
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        low = max(low, self.least, 1e-307)
        exponents = np.arange(np.floor(np.log10(low)), np.log10(max(high, low)) + 1e-9)
        ticks = np.outer(10**exponents, factors).ravel()
        return ticks[(ticks >= low * 0.999999) & (ticks <= high * 1.000001)]

    def __call__(self) -> Any:
        zero, powers = [0.0] * bool(self.least), self.between([1])
        choices = [self.between([1, 2, 5]), self.between([1, 3])] if len(powers) < 2 else []
        for stride in range(-(-len(powers) // self.most) or 1, len(powers) + 1):
            # Down from the top or the next, so that the one to go is the one that crowds zero.
            choices += [powers[::-1][first::stride][::-1] for first in range(min(stride, 2))]
            choices += [powers[1:]] * (stride == 1 and bool(zero))
        for choice in choices:
            ticks = np.array([*zero, *choice])
            letters = [len(f"{tick:,g}") - 0.5 for tick in ticks] if _are_short(ticks) else 3.2
            if len(choice) and _have_room(self.axis, ticks, letters):
                return ticks
        return np.array([*zero, *powers[-1:]])


class MinorDecadeTicks(DecadeTicks):
    """2 to 9 in each of a few decades. Of many, the decades alone: more would run together, and be slow."""

    def __call__(self) -> Any:
        powers = self.between([1])
        is_short = len(powers) <= _MOST_DIVIDED and _have_room(self.axis, powers, 2)
        return self.between(range(1, 10)) if is_short else powers

"""The points of one curve in a panel, and how to trace a model through them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.workbench.plot.axes import Axis

Predict = Callable[[Any, str], np.ndarray]  # from columns and a part's name, by a fit or by a trial
Line = tuple[np.ndarray, np.ndarray]

_GRID, _OUTLINE_CELLS = 600, 90


def as_floats(values: np.ndarray, clock: Any = None) -> np.ndarray:
    """Dates in seconds since 1970, and durations in the fit's own unit."""
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if values.dtype.kind == "m":
        return clock.numbers(values) if clock else values / np.timedelta64(1, "s")
    return values


def as_dates(seconds: np.ndarray) -> np.ndarray:
    return np.round(np.asarray(seconds) * 1e6).astype("M8[us]")


@dataclass(eq=False)
class Series:
    """Points with no model. `rows` count from 0 through all tables, and `used` marks those that were fitted."""

    rows: np.ndarray
    x: np.ndarray
    y: np.ndarray
    used: np.ndarray
    name: str = ""
    hue: int | None = None  # among several series; alone, the points are dark and the curve is coloured
    residuals: np.ndarray | None = None
    residual_name: str = ""
    sigma: np.ndarray | None = None
    sigma_x: np.ndarray | None = None
    sides: np.ndarray | None = None
    fit: Any = None
    parts: list[Any] = field(default_factory=list)

    def predict(self, columns: Any, part: str) -> np.ndarray:
        return next(own for own in self.parts if own.name == part).predict(columns)

    def trace(self, predict: Predict, x: Axis, y: Axis) -> Line:
        """The model as one line."""
        return np.empty(0), np.empty(0)

    def reach(self, x: Axis, y: Axis) -> Line:
        """What of the model should be in sight, beside points that span those axes."""
        return np.empty(0), np.empty(0)

    def trial(self, predict: Predict, x: Axis, y: Axis) -> Line:
        """What shows other values of the parameters."""
        return self.trace(predict, x, y)


@dataclass(eq=False)
class Curve(Series):
    """y against its one column."""

    _last_band: tuple[Any, Any] = field(default=(None, None), init=False)  # the axes and the drawing both ask

    def ends(self, has_dates: bool) -> np.ndarray:
        """Of the range that was fitted."""
        column = self.parts[0].inputs[0]
        ends = np.array(self.fit.ranges[column])
        return as_floats(self.fit.clocks[column].moments(ends)) if has_dates else ends

    def grid(self, axis: Axis) -> np.ndarray:
        """Even on the screen, between those ends."""
        first, last = np.nan_to_num(axis.share(self.ends(axis.has_dates)), nan=0.0).clip(0, 1)
        return axis.value(np.linspace(first, last, _GRID))

    def at(self, x: np.ndarray, axis: Axis) -> np.ndarray:
        return as_dates(x) if axis.has_dates else x

    def trace(self, predict: Predict, x: Axis, y: Axis) -> Line:
        grid = self.grid(x)
        return grid, predict(self.at(grid, x), self.parts[0].name)

    def reach(self, x: Axis, y: Axis) -> Line:
        """As much as lies near the points, since a pole must not flatten the picture."""
        heights = self.trace(self.predict, x, y)[1]
        is_near = np.abs(y.share(heights) - 0.5) < (0.6 if y.is_log else 1.0)
        return self.ends(x.has_dates), heights[is_near] if len(self.x) else heights

    def band_reach(self, kind: str, level: float, x: Axis, y: Axis) -> np.ndarray:
        """The heights of the band's edges, as far as they lie near the points."""
        try:
            heights = np.concatenate(self.band(kind, level, x)[1:])
        except InputError:  # the figure says why there is none
            return np.empty(0)
        return heights[np.abs(y.share(heights) - 0.5) < (0.6 if y.is_log else 1.0)]

    def band(self, kind: str, level: float, axis: Axis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        asked, band = self._last_band
        if asked != (kind, level, axis):
            band = self._band(kind, level, axis)
            self._last_band = (kind, level, axis), band
        return band

    def _band(self, kind: str, level: float, axis: Axis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A new point is taken to be as noisy as the rows beside it."""
        part, grid, sigma = self.parts[0], self.grid(axis)[np.r_[0:_GRID:2, -1]], None
        if kind == "prediction" and not part.knows_new_noise and self.sigma is not None:
            order = self.x.argsort()
            sigma = np.interp(grid, self.x[order], self.sigma[order])
        return grid, *part.band(self.at(grid, axis), kind if part.is_measured else "confidence", level, sigma)

    def terms(self, axis: Axis, only_peaks: bool) -> list[Line]:
        grid = self.grid(axis)
        return [(grid, term) for term in self.parts[0].terms(self.at(grid, axis), only_peaks)]


@dataclass(eq=False)
class Agreement(Series):
    """With several columns: y against the prediction, and the line on which the two agree."""

    inputs: dict[str, np.ndarray] = field(default_factory=dict)

    def trace(self, predict: Predict, x: Axis, y: Axis) -> Line:
        grid = x.value(np.linspace(0, 1, 100))
        return grid, 0 * grid if self.parts[0].is_shape else grid

    def trial(self, predict: Predict, x: Axis, y: Axis) -> Line:
        """Strokes from where some of the points are to where they would be."""
        some = slice(None, None, 1 + len(self.y) // 500)
        moved = predict({name: column[some] for name, column in self.inputs.items()}, self.parts[0].name)
        old, gaps = (self.x[some], self.y[some]), np.full(len(moved), np.nan)
        new = (old[0], moved) if self.parts[0].is_shape else (moved, old[1])
        return np.column_stack([old[0], new[0], gaps]).ravel(), np.column_stack(
            [old[1], new[1], gaps]
        ).ravel()


@dataclass(eq=False)
class Nyquist(Series):
    """A complex curve in its plane, with the imaginary part times `sign`."""

    sign: int = 1

    def trace(self, predict: Predict, x: Axis, y: Axis) -> Line:
        low, high = self.fit.ranges[self.parts[0].inputs[0]]
        grid = (np.geomspace if low > 0 else np.linspace)(low, high, _GRID)
        real, imag = (predict(grid, part.name) for part in self.parts)
        return real, self.sign * imag


@dataclass(eq=False)
class Outline(Series):
    """A shape in two columns: the line on which the distance from it is zero."""

    def trace(self, predict: Predict, x: Axis, y: Axis) -> Line:
        from contourpy import contour_generator

        part, shares = self.parts[0], np.linspace(0, 1, _OUTLINE_CELLS)
        grid = np.meshgrid(x.value(shares), y.value(shares))
        distances = np.ma.masked_invalid(predict(dict(zip(part.inputs, grid)), part.name))
        (line,), *_ = contour_generator(grid[0], grid[1], distances, line_type="ChunkCombinedNan").lines(0.0)
        return super().trace(predict, x, y) if line is None else (line[:, 0], line[:, 1])

    def reach(self, x: Axis, y: Axis) -> Line:
        """All of a closed outline, unless the points would shrink to a speck."""
        room = 2 * max(x.high - x.low, y.high - y.low)
        across, up = self.trace(self.predict, *[Axis(axis.low - room, axis.high + room) for axis in (x, y)])
        is_closed = len(across) and (across[0], up[0]) == (across[-1], up[-1])
        return (across, up) if is_closed else super().reach(x, y)

"""A function's contours with the paths of descents over them. It serves both losses and formulas."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.contour import ContourSet

from gradfit.pictures import style
from gradfit.pictures.scales import padded, without_spikes
from gradfit.pictures.trails import Trail, frame_steps

Field = Callable[[np.ndarray], np.ndarray]  # takes a column for each point
_SHADES = LinearSegmentedColormap.from_list("depth", ["#9db8d2", "#cddceb", "#f1f5fa"])
_LEVELS = 13


class Plane(NamedTuple):
    """The plane that a picture cuts through the variables.

    A point of the picture stands for `origin + place @ directions`; `readings` goes the other way.
    """

    names: Sequence[str]
    origin: np.ndarray
    directions: np.ndarray
    readings: np.ndarray

    def place(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) @ self.readings

    def points(self, *places: np.ndarray) -> np.ndarray:
        """A column for each place."""
        return (self.origin + np.column_stack([part.ravel() for part in places]) @ self.directions).T


def best_plane(
    names: Sequence[str], points: np.ndarray, centre: np.ndarray, metric: np.ndarray | None
) -> Plane:
    """One or two variables stand as they are. For more, the plane through `centre` nearest to the points.

    A move's length is that of `move @ metric`, which keeps the choice free of the variables' units.
    """
    size = len(names)
    if size <= 2:
        return Plane(names, np.zeros(size), np.eye(size), np.eye(size))
    if np.allclose(points, centre, rtol=1e-9, atol=0):
        return Plane(names[:2], np.r_[0, 0, centre[2:]], np.eye(2, size), np.eye(size, 2))
    metric = np.eye(size) if metric is None else metric
    moves = (points - centre) @ metric
    # Each move counts by the root of its length, so that the first leap does not decide alone.
    lengths = np.linalg.norm(moves, axis=1, keepdims=True)
    axes = np.linalg.svd(moves / np.sqrt(np.where(lengths, lengths, 1)), full_matrices=False)[2][:2]
    axes *= np.where(axes @ moves[0] > 0, -1, 1)[:, None]
    directions = np.linalg.solve(metric.T, axes.T).T
    return Plane(("first direction of the path", "second direction"), centre, directions, metric @ axes.T)


class Landscape:
    """A function's contours with paths over them. One variable is drawn as a curve.

    `centre` is the minimum, or another point that must be in view. `metric` is that of `best_plane`; without it,
    the variables are taken to share one unit.
    """

    def __init__(
        self,
        ax: Axes,
        names: Sequence[str],
        height: Field,
        trails: Sequence[Trail],
        centre: np.ndarray,
        resolution: int,
        metric: np.ndarray | None = None,
    ) -> None:
        self.ax, self.height = ax, height
        floor = np.fmin.reduce([height(centre[:, None])[0], *(trail.heights.min() for trail in trails)])
        self.trails = trails = [trail.until_lost(floor) for trail in trails]
        seen = np.vstack([*(trail.points[trail.in_view(floor)] for trail in trails), centre])
        framed = [trail.in_view(floor) & np.isin(trail.steps, frame_steps([trail])) for trail in trails]
        telling = np.vstack([*(trail.points[kept] for trail, kept in zip(trails, framed)), centre])
        self.plane = best_plane(names, telling, centre, metric)
        places = self.plane.place(seen)
        # Stretching the plane shows a path's turns better, but a straight path has none to show.
        is_straight = len(names) > 2 and np.ptp(places, axis=0).min() < 0.03 * np.ptp(places, axis=0).max()
        self.low, self.high = _window(places, metric is None or is_straight)
        self.contours: ContourSet | None = None
        if len(names) == 1:
            self._draw_curve()
            self.paths = [np.column_stack([trail.points, trail.heights]) for trail in trails]
        else:
            self._draw_contours(resolution)
            self.paths = [self.plane.place(trail.points) for trail in trails]
        ax.set_xlim(self.low[0], self.high[0])
        style.name_axes(ax, *self.plane.names)
        self.lines, self.heads = [], []
        for k, path in enumerate(self.paths):
            hue, marker = style.colour(k), "." if len(path) <= 60 else ""
            ax.plot(*path[0], "o", color=hue, markerfacecolor="white", ms=style.marker(1.1), zorder=4)
            self.lines += ax.plot(
                [], [], color=hue, marker=marker, ms=style.marker(1.1), lw=style.line(0.8), zorder=3
            )
            self.heads += ax.plot(
                [], [], "o", color=hue, markeredgecolor="white", ms=style.marker(1.55), zorder=5
            )
        self.moving = self.lines + self.heads

    def _draw_curve(self) -> None:
        x = np.linspace(self.low[0], self.high[0], 400)
        heights = self.height(x[None])
        self.ax.plot(x, heights, color=style.data_colour(), linewidth=style.line(0.85))
        self.ax.set_ylim(padded(self.ax, "y", without_spikes(heights)))

    def _draw_contours(self, resolution: int) -> None:
        across, up = np.meshgrid(*np.linspace(self.low, self.high, resolution).T)
        heights = np.ma.masked_invalid(self.height(self.plane.points(across, up)).reshape(across.shape))
        self.ax.set_ylim(self.low[1], self.high[1])
        if not heights.count():
            return
        # Levels that enclose given shares of the picture suit any function. A paraboloid gets even rings.
        levels = np.unique(np.quantile(heights.compressed(), np.linspace(0, 1, _LEVELS) ** 2))
        if len(levels) > 2:
            shades: dict[str, Any] = {"cmap": _SHADES, "norm": BoundaryNorm(levels, _SHADES.N)}
            self.contours = self.ax.contourf(across, up, heights, levels, **shades)
            edges: dict[str, Any] = {"colors": "#7f98b0", "linewidths": 0.5, "linestyles": "solid"}
            self.ax.contour(across, up, heights, levels[1:-1], **edges)

    def spot(self, point: np.ndarray) -> np.ndarray:
        """Where a point lies in the picture."""
        return np.r_[point, self.height(point[:, None])] if len(point) == 1 else self.plane.place(point)

    def show(self, step: float) -> None:
        for trail, path, line, head in zip(self.trails, self.paths, self.lines, self.heads):
            count = trail.reached(step)
            line.set_data(*path[:count].T)
            head.set_data(*path[count - 1 : count].T)


def _window(places: np.ndarray, same_unit: bool) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a view around the places. Axes in the same unit get the same span."""
    low, high = places.min(axis=0), places.max(axis=0)
    middle, spans = (low + high) / 2, high - low
    spans = np.full(len(spans), spans.max()) if same_unit else spans
    lone = 2 * np.maximum(np.abs(middle).max(), 1) if same_unit else np.where(middle, np.abs(middle), 1)
    reach = np.where(spans > 1e-9 * np.abs(middle), (0.7 if len(spans) > 1 else 1.0) * spans, lone)
    return middle - reach, middle + reach

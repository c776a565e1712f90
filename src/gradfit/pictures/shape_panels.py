"""The panels of a shape: its outline among the rows, or where it has no outline, the rows' distances."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gradfit.inference.parts import CurveSolution
from gradfit.pictures.panel import Panel, frame_residuals
from gradfit.pictures.pens import plain_pen
from gradfit.pictures.points import rows_to_draw
from gradfit.pictures.scales import padded

_CELLS = 240  # along each side of the grid on which the outline is sought
_FURTHEST = 2.5  # times the rows' span, to which a closed outline is followed beyond them
_MARGIN = 0.12


class Outline(Panel):
    """A shape in two columns, on equal axes. A closed one is shown whole, unless the rows would shrink to a speck."""

    solution: CurveSolution
    residuals_share_x = False

    def __init__(self, solution: CurveSolution, most: int) -> None:
        self.solution, self.has_rows = solution, solution.problem is not None
        table = rows_to_draw(solution, most, fills_gaps=False) if self.has_rows else np.empty((3, 0))
        self.x, self.y, self.distances = table[0], table[1], table[-1]
        self.inputs = [self.x, self.y]
        self.x_name, self.y_name = map(solution.label, solution.columns)
        corners = solution.extent.T
        loops = [
            line
            for line in self._lines(solution.estimate.point, _widened(corners, _FURTHEST))
            if np.array_equal(line[0], line[-1])
        ]
        self.centre = np.vstack(loops).mean(axis=0) if len(loops) == 1 else None
        self.window = _widened(np.vstack([corners, *loops]), _MARGIN)

    def _lines(self, point: np.ndarray, window: np.ndarray) -> list[np.ndarray]:
        """Where the two sides of the equation agree. Each line has a row for each of its points."""

        def gap_at(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return self.solution.gap.evaluate([x.flatten(), y.flatten()], point)[0].reshape(x.shape)

        x, y = np.meshgrid(*np.linspace(window[0], window[1], _CELLS).T)
        gaps = np.ma.masked_invalid(gap_at(x, y))
        if not gaps.count():
            return []
        lines: Any = contour_generator(x, y, gaps, line_type="Separate").lines(0.0)
        # The sign also changes across a pole, but there the gap is large.
        usual = np.median(np.abs(gaps.compressed()))
        return [line for line in lines if np.median(np.abs(gap_at(*line.T))) < usual]

    def set_scales(self, ax: Axes) -> None:
        ax.set_aspect("equal", "datalim")

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        return self._joined(self._lines(point, _widened(self.window, 0.5)))

    def draw_curve(self, ax: Axes, stroke: dict[str, Any]) -> Line2D:
        """Within the window, since the view will hold all that is drawn."""
        outline = self._joined(self._lines(self.solution.estimate.point, self.window))
        return ax.plot(*outline, **stroke)[0]

    @staticmethod
    def _joined(lines: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """As one line, with a break after each."""
        x, y = np.vstack([np.empty((0, 2)), *[part for line in lines for part in (line, [np.nan, np.nan])]]).T
        return x, y

    def draw_residuals(self, ax: Axes) -> None:
        """Around a closed outline they go by angle, which shows lobes."""
        along, name = self.x, self.x_name
        if self.centre is not None:
            along = np.degrees(np.arctan2(self.y - self.centre[1], self.x - self.centre[0]))
            name = "angle about the centre (°)"
            ax.set(xticks=range(-180, 181, 90), xlim=(-190, 190))
        frame_residuals(ax, self.distances, name, "distance")
        ax.plot(along, self.distances, **plain_pen().dots(len(along)))


class Distances(Panel):
    """A shape in three columns or more: each row's distance from it, against the first column."""

    has_rows, has_residuals = True, False

    def __init__(self, solution: CurveSolution, most: int) -> None:
        table = rows_to_draw(solution, most, fills_gaps=False)
        self.solution, self.inputs = solution, list(table[: len(solution.columns)])
        self.x, self.y = table[0], table[-1]
        self.x_name, self.y_name = solution.label(solution.columns[0]), "distance from the fit"

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        return self.x, self.solution.evaluator.evaluate(self.inputs, point)[0]

    def draw_curve(self, ax: Axes, stroke: dict[str, Any]) -> Line2D:
        return ax.plot([self.x.min(), self.x.max()], [0, 0], **stroke)[0]

    def stage(self, ax: Axes, hues: Sequence[str]) -> list[Line2D]:
        ax.set_ylim(padded(ax, "y", self.y, 2.0))
        return self.stage_rows(ax, hues)


def _widened(points: np.ndarray, share: float) -> np.ndarray:
    """The two corners of the points' box, moved out by a share of its longer side."""
    room = share * (np.ptp(points, axis=0).max() or 1.0)
    return np.array([points.min(axis=0) - room, points.max(axis=0) + room])

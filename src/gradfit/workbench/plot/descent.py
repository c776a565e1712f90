"""A descent in three views: the curve on its data, the loss by step, and the path over the contours."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit.workbench.plot.axes import Axis
from gradfit.workbench.plot.figure import Figure, add_panel
from gradfit.workbench.plot.panels import Panel
from gradfit.workbench.plot.sheet import GUIDE, INK, Box, Frame, Sheet, colour, margin_for
from gradfit.workbench.work import View

_MOST_PANELS = 4
_SHARES = np.linspace(0.06, 0.92, 11) ** 2
_PLUS = "path://M3 0H5V3H8V5H5V8H3V5H0V3H3Z"
_NONE = np.empty(0)


@dataclass(frozen=True, eq=False)
class Descent:
    """A fit's history, with the map of its loss. `steps`, `losses` and `params` have an entry for each record."""

    fit: Any
    map: Any
    steps: np.ndarray
    losses: np.ndarray
    params: list[dict[str, float]]

    @classmethod
    def of(cls, fit: Any) -> "Descent":
        """Up to the last record that is finite."""
        found = fit.loss_map()
        history = [entry for entry in fit.history if np.isfinite([entry.loss, *entry.params.values()]).all()]
        steps, losses, params = zip(*history)
        return cls(fit, found, np.array(steps, float), np.array(losses), list(params))

    @property
    def path(self) -> np.ndarray:
        """With one parameter, it runs along the curve of the loss."""
        path = self.map.path[: len(self.steps)]
        return path if path.shape[1] > 1 else np.column_stack([path, self.losses])

    @property
    def unit(self) -> str:
        return "epoch" if self.fit.method else "step"


@dataclass
class Stage:
    """What stands still while a descent plays."""

    descent: Descent
    figure: Figure
    loss: Frame
    path: Frame

    def at(self, place: int) -> list[dict[str, object]]:
        """The series that move, at that record."""
        descent, end = self.descent, place + 1
        moved = self.figure.moved(descent.fit.at(descent.params[place]).predict)
        trails = {"loss": (self.loss, descent.steps, descent.losses), "path": (self.path, *descent.path.T)}
        for key, (frame, x, y) in trails.items():
            moved.append({"id": key, "data": frame.data(x[:end], y[:end])})
            moved.append({"id": f"{key} head", "data": frame.data(x[place:end], y[place:end])})
        return moved


def draw_descent(
    descent: Descent, panels: list[Panel], view: View, group: str, left_out: np.ndarray, box: Box
) -> Stage:
    figure, (upper, lower), shown = Figure(group=group), box.split(1, 2), panels[:_MOST_PANELS]
    for panel, cell in zip(shown, upper.split(len(shown), 1)):
        frame = add_panel(figure, panel, view.but(windows={}), left_out, cell, False)
        for k, series in enumerate(panel.series):
            figure.sheet.line(frame, _NONE, _NONE, colour(series.hue or 0), key=f"trial {frame.number} {k}")
    left, right = lower.split(2, 1)
    frames = {
        "loss": _draw_losses(figure.sheet, descent, left),
        "path": _draw_map(figure.sheet, descent, right),
    }
    for key, frame in frames.items():
        figure.sheet.line(frame, _NONE, _NONE, colour(0), 1.6, key=key)
        figure.sheet.dots(frame, _NONE, _NONE, colour(0), 9, key=f"{key} head")
    return Stage(descent, figure, **frames)


def _framed(sheet: Sheet, cell: Box, x: Axis, y: Axis, x_name: str, y_name: str) -> Frame:
    margin = margin_for(y, cell.height)
    return sheet.frame(cell.inset(margin, 8, 14, 42), x, y, x_name, y_name, margin)


def _draw_losses(sheet: Sheet, descent: Descent, cell: Box) -> Frame:
    steps, losses = descent.steps, descent.losses
    near = losses[losses <= losses[0] + 1e3 * abs(losses[0])]  # a run that flies off leaves the frame
    x, y = Axis.around([steps], steps[-1] > 30), Axis.around([near], 0 < 20 * near.min() < near.max())
    frame = _framed(sheet, cell, x, y, descent.unit, "mean loss")
    sheet.line(frame, steps, losses, GUIDE, 1)
    return frame


def _draw_map(sheet: Sheet, descent: Descent, cell: Box) -> Frame:
    from contourpy import contour_generator

    names, axes, heights, _, lowest = descent.map
    x = Axis(axes[0, 0], axes[0, -1])
    if len(names) == 1:
        frame = _framed(sheet, cell, x, Axis.around([heights]), names[0], "mean loss")
        sheet.line(frame, axes[0], heights, GUIDE, 1.5)
        return frame
    frame = _framed(sheet, cell, x, Axis(axes[1, 0], axes[1, -1]), *names)
    heights = np.ma.masked_invalid(heights)
    contours = contour_generator(axes[0], axes[1], heights, fill_type="OuterOffset")
    # Levels that enclose given shares of the frame suit any loss. Each is shaded over those around it.
    for level in np.quantile(heights.compressed(), _SHARES) if heights.count() else ():
        for points, offsets in zip(*contours.filled(-np.inf, level)):
            outline = np.vstack([np.vstack([loop, points[:1]]) for loop in np.split(points, offsets[1:-1])])
            sheet.area(frame, outline[:, 0], outline[:, 1], "#4f81ad", 0.07)
    sheet.line(frame, descent.path[:, 0], descent.path[:, 1], GUIDE, 1)
    sheet.dots(frame, lowest[:1], lowest[1:], INK, 10, _PLUS)
    return frame

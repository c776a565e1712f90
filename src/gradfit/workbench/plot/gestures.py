"""What a click, a lasso or a box on a figure means, in rows and in values."""

import math
from typing import Any, NamedTuple

import numpy as np

from gradfit.workbench.answers import cell
from gradfit.workbench.plot.axes import Axis
from gradfit.workbench.plot.figure import Figure
from gradfit.workbench.plot.marks import Marks
from gradfit.workbench.plot.series import as_dates

_REACH = 9  # pixels from a point, within which the pointer is on it

Window = tuple[float, float, float, float]


class Spot(NamedTuple):
    """One point on a figure."""

    marks: Marks
    place: int

    @property
    def row(self) -> int:
        return int(self.marks.series.rows[self.place])

    @property
    def identity(self) -> tuple[int, str, int]:
        return self.marks.frame.number, self.marks.series.name, self.place

    def label(self) -> dict[str, Any]:
        """Where it is in pixels, and its values in words."""
        _, panel, series, across, down, _ = self.marks
        x = series.x[self.place]
        values = f"{panel.x_name} {cell(as_dates(x)[()] if panel.has_dates else x)}"
        values += f", {panel.y_name} {series.y[self.place]:.6g}"
        words = f"#{self.row + 1}{' ' + series.name if series.name else ''}: {values}"
        words += "" if series.used[self.place] else " (left out)"
        return {"across": float(across[self.place]), "down": float(down[self.place]), "words": words}


def spot_at(figure: Figure, across: float, down: float) -> Spot | None:
    near = [(*marks.nearest(across, down), marks) for marks in figure.marks]
    distance, place, marks = min(near, key=lambda found: found[0], default=(math.inf, 0, None))
    return Spot(marks, place) if marks and distance <= _REACH else None


def again(figure: Figure, spot: Spot) -> Spot | None:
    """The same point on a figure that was drawn since, if it is still in sight."""
    alike = (Spot(marks, spot.place) for marks in figure.marks if spot.place in marks.drawn)
    return next((other for other in alike if other.identity == spot.identity), None)


def walk(figure: Figure) -> list[Spot]:
    """The drawn points in the order in which the arrow keys visit them: by series, then from left to right."""
    return [
        Spot(marks, place)
        for marks in figure.marks
        if marks.frame in figure.frames
        for place in marks.drawn[marks.across[marks.drawn].argsort(kind="stable")].tolist()
    ]


def lassoed(figure: Figure, outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows within the outline: those that are fitted, and the others."""
    places = [(marks.series, marks.inside(outline)) for marks in figure.marks]
    rows = np.concatenate([series.rows[inside] for series, inside in places])
    used = np.concatenate([series.used[inside] for series, inside in places])
    return rows[used], rows[~used]


def panel_at(figure: Figure, across: float, down: float) -> int | None:
    """The number of the panel on whose plot or residuals that pixel lies, or nearly lies."""
    frames = [*zip(figure.panels, figure.frames), *[(marks.panel, marks.frame) for marks in figure.marks]]
    found = (panel for room in (0, 40) for panel, frame in frames if frame.holds(across, down, room))
    return next(map(figure.panels.index, found), None)


def boxed(figure: Figure, number: int, corners: np.ndarray) -> Window:
    """The values within a box. One that is flat, or lies on the residuals, keeps all of y."""
    frame = figure.frames[number]
    x, y = map(np.sort, frame.values(*corners.T))
    box, (top, bottom) = frame.box, np.sort(corners[:, 1])
    has_height = bottom - top > 2 * _REACH and top < box.top + box.height
    low, high = y if has_height else (frame.y.low, frame.y.high)
    return float(x[0]), float(x[1]), float(low), float(high)


def zoomed(figure: Figure, spot: Spot | None, factor: float) -> tuple[int, Window]:
    """A panel's number and its window, `factor` times as wide about the spot or else the middle."""
    number = figure.panels.index(spot.marks.panel) if spot else 0
    frame = figure.frames[number]
    left, top, width, height = frame.box
    centre = np.array([left + width / 2, top + height / 2])
    if spot:
        centre = np.array([spot.marks.across[spot.place], spot.marks.down[spot.place]])
    corners = np.array([[left, top], [left + width, top + height]])
    return number, boxed(figure, number, centre + factor * (corners - centre))


def rounded_ends(axis: Axis, low: float, high: float) -> list[str]:
    """As text, with no more digits than a pointer can mean."""
    if axis.has_dates:
        unit = "D" if axis.high - axis.low > 3e7 else "s"
        return [cell(date) for date in as_dates(np.array([low, high])).astype(f"M8[{unit}]")]
    if axis.is_log:
        return ["" if low < 3 * axis.zero else f"{low:.3g}", f"{high:.3g}"]
    digits = 2 - math.floor(math.log10(axis.high - axis.low))
    return [f"{round(end, digits):.15g}" for end in (low, high)]

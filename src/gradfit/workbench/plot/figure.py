"""Panels laid out on a sheet: points, curves, bands, components and residuals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gradfit.errors import InputError
from gradfit.workbench.plot.axes import Axis
from gradfit.workbench.plot.marks import Marks, draw_points
from gradfit.workbench.plot.panels import Panel, unmeasured
from gradfit.workbench.plot.series import Curve, Line, Predict, Series
from gradfit.workbench.plot.sheet import GUIDE, Box, Frame, Sheet, colour, margin_for
from gradfit.workbench.work import View

MOST_PANELS = 12
TRIAL = "#0072b2"
_RESIDUAL_SHARE, _GAP, _BELOW, _ABOVE = 0.24, 10, 42, 12  # the last three in pixels
_LEGEND, _MOST_NAMED = 12, 12


@dataclass
class Figure:
    """A drawing, and what is needed to answer a gesture on it. Each of `frames` is one of `panels`."""

    sheet: Sheet = field(default_factory=Sheet)
    panels: list[Panel] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    marks: list[Marks] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    group: str = ""
    has_components: bool = False

    def is_chosen(self, series: Series, panel: Panel) -> bool:
        """Whether it is of the group that is looked at, where several share a panel."""
        return series.name == self.group or all(own.name != self.group for own in panel.series)

    def moved(self, predict: Predict) -> list[dict[str, object]]:
        """The lines of a trial, for the chart to put in place of the last."""
        return [
            {"id": f"trial {frame.number} {k}", "data": frame.data(*series.trial(predict, frame.x, frame.y))}
            for panel, frame in zip(self.panels, self.frames)
            for k, series in enumerate(panel.series)
            if series.fit and self.is_chosen(series, panel)
        ]


def draw_fit(panels: Sequence[Panel], view: View, group: str, left_out: np.ndarray, box: Box) -> Figure:
    figure, shown = Figure(group=group), list(panels[:MOST_PANELS])
    if len(panels) > MOST_PANELS:
        figure.remarks.append(
            f"{MOST_PANELS} of {len(panels)} panels are shown. The exported figure has all."
        )
    if view.components is not False and (states := unmeasured(panels[0], group)):
        shown.append(states)
        figure.has_components = True
    names = _legend_names(shown)
    box = box.inset(0, _LEGEND * bool(names), 0, 0)
    for panel, cell in zip(shown, cells_for(len(shown), box)):
        has_strip = panel.has_residuals and cell.height > 230
        frame = add_panel(figure, panel, view, left_out, cell, has_strip, has_band=True)
        for k, series in enumerate(panel.series):
            name = series.name if series.name in names else ""
            if name and not series.fit:
                figure.sheet.line(
                    frame, np.empty(0), np.empty(0), colour(series.hue or 0), name=f"{name} (no fit)"
                )
            if series.fit:
                _draw_model(figure, frame, series, view, figure.is_chosen(series, panel), name)
                figure.sheet.line(
                    frame, np.empty(0), np.empty(0), TRIAL, dashed=True, key=f"trial {frame.number} {k}"
                )
    if view.components and not figure.has_components:
        figure.remarks.append("This model is no sum of curved terms, so it has no components.")
    return figure


def _legend_names(panels: Sequence[Panel]) -> set[str]:
    """Each panel is counted by itself, so that one of states does not crowd out the groups."""
    each = [{series.name for series in panel.series if series.name} for panel in panels]
    if len(set().union(*each)) < 2:
        return set()
    return {name for names in each if len(names) <= _MOST_NAMED for name in names}


def draw_rivals(
    panels: list[Panel],
    rivals: dict[int, list[Panel]],
    view: View,
    group: str,
    left_out: np.ndarray,
    box: Box,
) -> Sheet:
    """The panels' points, with the curve of each rival that has a like panel. A rival's number is its colour."""
    figure = Figure(group=group)
    for panel, cell in zip(panels[:MOST_PANELS], cells_for(len(panels[:MOST_PANELS]), box)):
        chosen = [replace(series, hue=None) for series in panel.series if figure.is_chosen(series, panel)]
        frame = add_panel(figure, replace(panel, series=chosen), view.but(windows={}), left_out, cell, False)
        for number, others in rivals.items():
            for other in [own for own in others if (own.x_name, own.y_name) == (panel.x_name, panel.y_name)]:
                for series in [own for own in other.series if figure.is_chosen(own, other)]:
                    figure.sheet.line(frame, *series.trace(series.predict, frame.x, frame.y), colour(number))
    return figure.sheet


def cells_for(count: int, box: Box) -> list[Box]:
    across = count if count < 3 else math.ceil(math.sqrt(count))
    return box.split(across, math.ceil(count / across))


def add_panel(
    figure: Figure,
    panel: Panel,
    view: View,
    left_out: np.ndarray,
    cell: Box,
    has_strip: bool,
    has_band: bool = False,
) -> Frame:
    """Its axes and its points, with a strip of residuals below if it `has_strip`."""
    banded = [
        own for own in panel.series if has_band and figure.is_chosen(own, panel) and _has_band(own, view)
    ]
    x, y = _axes(panel, view, banded)
    x_name = " · ".join(filter(None, [panel.x_name, panel.source]))
    residual = _residual_axis(panel) if has_strip else y
    margin = max(margin_for(y, cell.height), margin_for(residual, 0))
    box = cell.inset(margin, _ABOVE, 14, _BELOW)
    strip = box.inset(0, (1 - _RESIDUAL_SHARE) * box.height, 0, 0)
    box = box.inset(0, 0, 0, strip.height + _GAP) if has_strip else box
    if panel.is_square:
        x, y = _with_one_unit(x, y, box)
    if window := view.windows.get(len(figure.panels)):
        x, y = x.within(*window[:2]), y.within(*window[2:])
    frame = figure.sheet.frame(box, x, y, None if has_strip else x_name, panel.y_name, margin)
    figure.panels.append(panel)
    figure.frames.append(frame)
    figure.marks += draw_points(figure.sheet, frame, panel, False, left_out)
    if has_strip:
        below = figure.sheet.frame(strip, x, residual, x_name, panel.series[0].residual_name, margin)
        figure.sheet.line(below, np.array([x.low, x.high]), np.zeros(2), GUIDE, 1)
        figure.marks += draw_points(figure.sheet, below, panel, True, left_out)
    if any((x.is_log and (own.x < 0).any()) or (y.is_log and (own.y < 0).any()) for own in panel.series):
        figure.remarks.append("Negative values have no place on a logarithmic axis.")
    return frame


def _has_band(series: Series, view: View) -> bool:
    return isinstance(series, Curve) and view.band != "none" and series.fit.status != "diverged"


def _axes(panel: Panel, view: View, banded: list[Series]) -> tuple[Axis, Axis]:
    is_log = not panel.is_square and (panel.prefers_log_x if view.log_x is None else view.log_x)
    xs, ys = [own.x for own in panel.series], [own.y for own in panel.series]
    ys += [own.y + side * own.sigma for own in panel.series if own.sigma is not None for side in (-1, 1)]
    if not any(map(len, xs)):  # states, which have no points
        xs = [own.ends(panel.has_dates) for own in panel.series if isinstance(own, Curve)]
    is_log_y = view.log_y and not panel.is_square
    x, y = Axis.around(xs, is_log, panel.has_dates), Axis.around(ys, is_log_y)
    more_x, more_y = zip(*[own.reach(x, y) for own in panel.series])
    x = Axis.around([*xs, *more_x], is_log, panel.has_dates)
    edges = [own.band_reach(view.band, view.level, x, y) for own in banded if isinstance(own, Curve)]
    return x, Axis.around([*ys, *more_y, *edges], is_log_y)


def _residual_axis(panel: Panel) -> Axis:
    """Equally far on both sides of zero, for the points that were fitted."""
    sizes = [np.abs(own.residuals) for own in panel.series if own.residuals is not None]
    reach = max(
        size.max(where=own.used & np.isfinite(size), initial=0) for size, own in zip(sizes, panel.series)
    )
    return Axis(-1.2 * reach or -1.0, 1.2 * reach or 1.0)


def _with_one_unit(x: Axis, y: Axis, box: Box) -> tuple[Axis, Axis]:
    unit = 1.1 * max((x.high - x.low) / box.width, (y.high - y.low) / box.height)
    across, up = (
        Axis((axis.low + axis.high - unit * size) / 2, (axis.low + axis.high + unit * size) / 2)
        for axis, size in ((x, box.width), (y, box.height))
    )
    return across, up


def _draw_model(figure: Figure, frame: Frame, series: Series, view: View, is_chosen: bool, name: str) -> None:
    sheet, hue = figure.sheet, colour(series.hue or 0)
    sheet.line(
        frame, *series.trace(series.predict, frame.x, frame.y), hue, 2.2 if is_chosen else 1.4, name=name
    )
    if not (is_chosen and isinstance(series, Curve)):
        return
    if _has_band(series, view):
        try:
            sheet.area(frame, *_band_outline(frame, *series.band(view.band, view.level, frame.x)), hue, 0.18)
        except InputError:
            figure.remarks.append("There is no band for a new point, since its noise is not known.")
    if view.components is not False and len(series.x):
        for k, term in enumerate(series.terms(frame.x, only_peaks=view.components is None)):
            sheet.line(frame, *term, colour(k + 1) if series.hue is None else hue, 1.3, dashed=True)
            figure.has_components = True


def _band_outline(frame: Frame, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> Line:
    known = ~(np.isnan(low) | np.isnan(high))
    x, (low, high) = x[known], np.clip([low[known], high[known]], frame.y.low, frame.y.high)
    return np.r_[x, x[::-1]], np.r_[high, low[::-1]]

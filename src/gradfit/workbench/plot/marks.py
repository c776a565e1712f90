"""The points on a frame: which of long data are drawn, how each looks, and which lie under a pointer."""

from typing import NamedTuple

import numpy as np

from gradfit.workbench.plot.panels import Panel
from gradfit.workbench.plot.series import Series
from gradfit.workbench.plot.sheet import GUIDE, INK, Frame, Sheet, colour, marker

_ALL_DRAWN, _MOST_BARS = 3_000, 500
_SPOT = 3  # pixels, a little less than a dot
_LEFT_OUT, _OUTSIDE = "#b3261e", "#c3cbd3"
_CROSS = "path://M0 1L1 0L4 3L7 0L8 1L5 4L8 7L7 8L4 5L1 8L0 7L3 4Z"
_LIMITS = {-1: "path://M0 0H8L4 7Z", 1: "path://M0 7H8L4 0Z"}  # each points to where the true value lies


class Marks(NamedTuple):
    """A series on a frame: the pixels of all its points, and the places of those that are `drawn`."""

    frame: Frame
    panel: Panel
    series: Series
    across: np.ndarray
    down: np.ndarray
    drawn: np.ndarray

    def nearest(self, across: float, down: float) -> tuple[float, int]:
        """The distance of the nearest drawn point, and its place in the series."""
        gaps = np.hypot(self.across[self.drawn] - across, self.down[self.drawn] - down)
        return (float(gaps.min()), int(self.drawn[gaps.argmin()])) if len(gaps) else (np.inf, 0)

    def inside(self, outline: np.ndarray) -> np.ndarray:
        """The places of all points within the outline, drawn or not, by counting the edges to their right."""
        box = self.frame.box
        low = np.maximum(outline.min(axis=0), [box.left, box.top])
        high = np.minimum(outline.max(axis=0), [box.left + box.width, box.top + box.height])
        near = np.flatnonzero(
            (self.across >= low[0])
            & (self.across <= high[0])
            & (self.down >= low[1])
            & (self.down <= high[1])
        )
        near = near[self.down[near].argsort()]  # so that an edge meets only a slice of them
        across, down, is_inside = self.across[near], self.down[near], np.zeros(len(near), bool)
        for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0)):
            if y0 != y1:
                beside = slice(*down.searchsorted(sorted([y0, y1])))
                is_inside[beside] ^= across[beside] < x0 + (down[beside] - y0) * (x1 - x0) / (y1 - y0)
        return near[is_inside]


def draw_points(
    sheet: Sheet, frame: Frame, panel: Panel, of_residuals: bool, left_out: np.ndarray
) -> list[Marks]:
    """`left_out` marks the rows that were left out by hand. Other rows that were not fitted are pale."""
    found, count = [], sum(len(series.x) for series in panel.series)
    size = 6.5 if count <= 150 else 4.5 if count <= 1_500 else 3.5
    size -= of_residuals and size > 4
    for series in panel.series:
        y = series.y
        if of_residuals:  # one that is left out stays within reach
            if series.residuals is None:
                continue
            y = series.residuals.clip(0.95 * frame.y.low, 0.95 * frame.y.high)
        across, down = frame.pixels(series.x, y)
        drawn = _visible(frame, across, down, count > _ALL_DRAWN)
        found.append(Marks(frame, panel, series, across, down, drawn))
        hue, x, y = INK if series.hue is None else colour(series.hue), series.x[drawn], y[drawn]
        used, is_out = series.used[drawn], left_out[series.rows[drawn]]
        sides = np.zeros(len(drawn)) if series.sides is None else series.sides[drawn]
        if not of_residuals and len(drawn) <= _MOST_BARS:
            _draw_bars(sheet, frame, series, drawn[used])
        looks = [(~used & ~is_out, _OUTSIDE, size, "circle"), (~used & is_out, _LEFT_OUT, size + 2.5, _CROSS)]
        looks += [(used & (sides == side), hue, size + 2, symbol) for side, symbol in _LIMITS.items()]
        for chosen, ink, width, symbol in [*looks, (used & (sides == 0), hue, size, marker(series.hue or 0))]:
            sheet.dots(frame, x[chosen], y[chosen], ink, width, symbol)
    return found


def _visible(frame: Frame, across: np.ndarray, down: np.ndarray, is_thinned: bool) -> np.ndarray:
    """The points within the frame; of long data, one for each spot, so that every outlier stays."""
    left, top, width, height = frame.box
    places = np.flatnonzero(
        (across >= left) & (across <= left + width) & (down >= top) & (down <= top + height)
    )
    if not is_thinned or len(places) <= _ALL_DRAWN // 10:
        return places
    spot, columns = _SPOT * max(1.0, (width * height / 300_000) ** 0.5), int(width) + 1
    spots = ((down[places] - top) / spot).astype(int) * columns + ((across[places] - left) / spot).astype(int)
    owners = np.full(spots.max() + 1, -1)
    owners[spots] = places
    return owners[owners >= 0]


def _draw_bars(sheet: Sheet, frame: Frame, series: Series, places: np.ndarray) -> None:
    x, y, gaps = series.x[places], series.y[places], np.full(len(places), np.nan)
    for across, up in ((None, series.sigma), (series.sigma_x, None)):
        if across is not None or up is not None:
            dx, dy = (0 if reach is None else reach[places] for reach in (across, up))
            ends = np.column_stack([x - dx, x + dx, gaps]), np.column_stack([y - dy, y + dy, gaps])
            sheet.line(frame, ends[0].ravel(), ends[1].ravel(), GUIDE, 1)

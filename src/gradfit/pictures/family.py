"""A fit in two inputs, of which one has few levels: a curve for each level."""

import numpy as np
from matplotlib.axes import Axes

from gradfit.pictures.curve_panel import CurvePanel
from gradfit.pictures.look import Look
from gradfit.pictures.overlay import Overlay
from gradfit.pictures.pens import group_pens
from gradfit.pictures.points import varying

_MOST_LEVELS, _FEWEST_POINTS = 8, 3  # curves, and different x on each, on average


class Family(Overlay):
    """The residuals of all its curves share a strip."""

    has_residuals = True

    def __init__(self, curves: dict[str, CurvePanel], legend_title: str) -> None:
        super().__init__(curves, legend_title)
        self.curves = list(curves.values())

    def draw_residuals(self, ax: Axes) -> None:
        residuals, names = zip(*[curve.residuals() for curve in self.curves])
        self.curves[0].rename(self.x_name, None)
        self.curves[0].frame_residuals(ax, np.concatenate(residuals), names[0])
        for curve, pen in zip(self.curves, group_pens(len(self.curves))):
            curve.scatter_residuals(ax, pen)


def family_of(whole: CurvePanel, look: Look) -> Family | None:
    """If one of the two inputs has few enough levels. In a tie it is the second."""
    solution = whole.solution
    levels = {place: np.unique(whole.inputs[place]) for place in varying(whole.extent)}
    along, place = sorted(levels, key=lambda place: -len(levels[place]))
    if len(levels[place]) > _MOST_LEVELS:
        return None
    tables = [whole.table[:, whole.inputs[place] == level] for level in levels[place]]
    if np.mean([len(np.unique(table[along])) for table in tables]) < _FEWEST_POINTS:
        return None

    def curve_at(level: float, table: np.ndarray, log_x: bool | None, log_y: bool | None) -> CurvePanel:
        extent = whole.extent.copy()
        extent[place] = level
        return CurvePanel(solution, table, log_x, log_y, extent)

    pooled = curve_at(levels[place][0], whole.table, look.log_x, look.log_y)  # all rows choose the scales
    curves = [curve_at(*pair, pooled.log_x, pooled.log_y) for pair in zip(levels[place], tables)]
    name = solution.columns[place]
    if (clock := solution.origin.clocks.get(name)) and clock.origin:
        return Family(dict(zip(np.datetime_as_string(clock.moments(levels[place]), "auto"), curves)), name)
    return Family(dict(zip(_labels(levels[place]), curves)), solution.label(name))


def _labels(levels: np.ndarray) -> list[str]:
    """With as many digits as tell them apart."""
    tries = ([f"{level:.{digits}g}".replace("-", "−") for level in levels] for digits in range(6, 18))
    return next(labels for labels in tries if len(set(labels)) == len(levels))

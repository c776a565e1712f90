"""Which panels show which kind of output. No other module of the pictures asks for the kind."""

import re
from collections.abc import Sequence

from gradfit.errors import InputError
from gradfit.inference.parts import CurveSolution, PartSolution, outputs_of, responses_of
from gradfit.inference.solution import Solution
from gradfit.pictures.complex_panels import Magnitude, Nyquist, Phase
from gradfit.pictures.curve_panel import CurvePanel, LevelPanel
from gradfit.pictures.panel import Panel
from gradfit.pictures.part_panel import PartPanel
from gradfit.pictures.points import MOST_DRAWN
from gradfit.pictures.response_panel import ResponsePanel
from gradfit.pictures.shape_panels import Distances, Outline

Column = list[Panel]  # one above another, on one x axis


def columns_of(
    name: str, curves: Sequence[Solution], log_x: bool | None, log_y: bool | None, most: int = MOST_DRAWN
) -> list[Column]:
    """The first panel is the one to show where there is room for no more."""
    first = curves[0]
    if isinstance(first, CurveSolution) and first.is_shape:
        if log_x or log_y:
            raise InputError(
                "A shape is drawn on equal axes, so leave out log_x and log_y (--log-x, --log-y)."
            )
        return [[Outline(first, most) if len(first.columns) == 2 else Distances(first, most)]]
    if len(curves) == 1 or len(first.columns) > 1:
        return [[_real_panel(curve, log_x, log_y, most)] for curve in curves]
    if log_x is None and first.problem is None:  # with no rows to tell, a sweep over decades is logarithmic
        log_x = bool(0 < 100 * first.extent[0, 0] <= first.extent[0, 1]) and not first.origin.clocks
    # The parts must keep the same rows, and each would fill its gaps with others.
    real, imag = (CurvePanel(curve, log_x, False, most, fills_gaps=False) for curve in curves)
    name = re.sub(r"\s*\+\s*1j\s*\*\s*", " + i·", name)
    return [[Nyquist(real, imag, name)], [Magnitude(real, imag, name, log_y), Phase(real, imag, name)]]


def _real_panel(curve: Solution, log_x: bool | None, log_y: bool | None, most: int) -> Panel:
    if isinstance(curve, PartSolution) and not curve.is_measured:
        return PartPanel(curve, log_x, log_y, most)
    if isinstance(curve, CurveSolution) and not curve.series.columns:
        return LevelPanel(curve, False, log_y, most)
    has_response = len(curve.columns) == 1 and responses_of(curve)
    return (ResponsePanel if has_response else CurvePanel)(curve, log_x, log_y, most)


def main_panels(
    solution: Solution, log_x: bool | None, log_y: bool | None, most: int, count: int | None = None
) -> list[Panel]:
    """One for each of the first `count` outputs."""
    outputs = list(outputs_of(solution).items())[:count]
    panels = [columns_of(name, curves, log_x, log_y, most)[0][0] for name, curves in outputs]
    tell_apart(panels, [name for name, _ in outputs])
    return panels


def tell_apart(panels: Sequence[Panel], outputs: Sequence[str]) -> None:
    """Several tables may each have a column of one name. Their panels then get the outputs' names as titles."""
    if len({panel.y_name for panel in panels}) < len(panels):
        for panel, output in zip(panels, outputs):
            panel.title = output

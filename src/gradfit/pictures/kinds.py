"""Which panels show which kind of output. No other module of the pictures asks for the kind."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gradfit.errors import InputError
from gradfit.inference.parts import CurveSolution, PartSolution, outputs_of, responses_of
from gradfit.inference.solution import Solution
from gradfit.pictures.complex_panels import Magnitude, Nyquist, Phase
from gradfit.pictures.curve_panel import CurvePanel, LevelPanel
from gradfit.pictures.family import family_of
from gradfit.pictures.lattice import Lattice
from gradfit.pictures.look import Look
from gradfit.pictures.map_panels import surface_maps
from gradfit.pictures.panel import Panel
from gradfit.pictures.part_panel import PartPanel
from gradfit.pictures.points import MOST_DRAWN, all_rows, table_of, varying
from gradfit.pictures.response_panel import ResponsePanel
from gradfit.pictures.shape_panels import Distances, Outline

Column = list[Panel]  # one above another, on one x axis


def columns_of(name: str, curves: Sequence[Solution], look: Look) -> list[Column]:
    """All that the plot of a fit shows of one output."""
    columns = _plain_columns(name, curves, look, MOST_DRAWN)
    views = [_surface_columns(column[0], look) or [column] for column in columns]
    return [column for view in views for column in view]


def _surface_columns(panel: Panel, look: Look) -> list[Column]:
    """In place of observed against predicted, where the rows of two inputs allow something better."""
    if not isinstance(panel, CurvePanel) or panel.solution.couples_rows or len(varying(panel.extent)) != 2:
        return []
    lattice = Lattice.under(panel)
    if not (lattice and lattice.is_image) and (family := family_of(panel, look)):
        return [[family]]
    return [[own] for own in surface_maps(panel, lattice, look)] if lattice else []


def _plain_columns(name: str, curves: Sequence[Solution], look: Look, most: int) -> list[Column]:
    """The first panel is the one to show where there is room for no more."""
    first, log_x, log_y = curves[0], look.log_x, look.log_y
    if look.averages:
        most = max(all_rows(curve, f"replicates={look.replicates!r}") for curve in curves)
    if isinstance(first, CurveSolution) and first.is_shape:
        if log_x or log_y:
            raise InputError(
                "A shape is drawn on equal axes, so leave out log_x and log_y (--log-x, --log-y)."
            )
        return [[Outline(first, most) if len(first.columns) == 2 else Distances(first, most)]]
    if len(curves) == 1 or len(varying(first.extent)) > 1:
        return [[_real_panel(curve, log_x, log_y, most)] for curve in curves]
    if log_x is None and first.problem is None:  # with no rows to tell, a sweep over decades is logarithmic
        log_x = bool(0 < 100 * first.extent[0, 0] <= first.extent[0, 1]) and not first.origin.clocks
    # The parts must keep the same rows, and each would fill its gaps with others.
    real, imag = (
        CurvePanel(curve, table_of(curve, most, fills_gaps=False), log_x, False) for curve in curves
    )
    name = re.sub(r"\s*\+\s*1j\s*\*\s*", " + i·", name)
    return [[Nyquist(real, imag, name)], [Magnitude(real, imag, name, log_y), Phase(real, imag, name)]]


def _real_panel(curve: Solution, log_x: bool | None, log_y: bool | None, most: int) -> Panel:
    if isinstance(curve, PartSolution) and not curve.is_measured:
        return PartPanel(curve, log_x, log_y)
    if isinstance(curve, CurveSolution) and not curve.series.columns:
        return LevelPanel(curve, table_of(curve, most), log_y)
    has_response = len(curve.columns) == 1 and responses_of(curve)
    return (ResponsePanel if has_response else CurvePanel)(curve, table_of(curve, most), log_x, log_y)


def main_panels(solution: Solution, look: Look, most: int, count: int | None = None) -> list[Panel]:
    """One for each of the first `count` outputs."""
    outputs = list(outputs_of(solution).items())[:count]
    panels = [_plain_columns(name, curves, look, most)[0][0] for name, curves in outputs]
    tell_apart(panels, [name for name, _ in outputs])
    return panels


def alike_panels(solutions: Sequence[Solution], look: Look, most: int) -> list[list[Panel]]:
    """The main panels of each fit, on like scales: log x if half would choose it, and log y if all would."""
    found = [main_panels(solution, look, most) for solution in solutions]
    for place, panels in enumerate(zip(*found)):
        allows_log_x = all(panel.log_x or (panel.x > 0).any() for panel in panels)
        log_x = allows_log_x and 2 * sum(panel.log_x for panel in panels) >= len(panels)
        log_y = all(panel.log_y for panel in panels)
        for own, solution, panel in zip(found, solutions, panels):
            if (panel.log_x, panel.log_y) != (log_x, log_y):
                own[place] = main_panels(solution, replace(look, log_x=log_x, log_y=log_y), most)[place]
    return found


def tell_apart(panels: Sequence[Panel], outputs: Sequence[str]) -> None:
    """Several tables may each have a column of one name. Their panels then get the outputs' names as titles."""
    if len({panel.y_name for panel in panels}) < len(panels):
        for panel, output in zip(panels, outputs):
            panel.title = output

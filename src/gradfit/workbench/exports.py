"""The files that a fit can be exported as. The library writes each of them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gradfit.workbench.answers import derived
from gradfit.workbench.plot.panels import panels_of
from gradfit.workbench.solving import Solved
from gradfit.workbench.work import View

FIGURES = {"PNG": ".png", "SVG": ".svg", "PDF": ".pdf"}
WIDTHS = [("", "for a screen"), ("85mm", "85 mm wide"), ("175mm", "175 mm wide")]
TABLES = {"CSV": ".csv", "Excel": ".xlsx", "Markdown": ".md", "LaTeX": ".tex"}

Writer = Callable[[Solved, View, Path], None]


def write_figure(solved: Solved, view: View, path: Path) -> None:
    """With the axes and the band that the screen shows. The bands of several groups would hide each other."""
    first = panels_of(solved, view.group)[0]
    has_band = view.band != "none" and len(solved.groups) < 2
    options: dict[str, Any] = {"band": view.band if has_band else None, "level": view.level}
    options |= {"size": view.figure_width} if view.figure_width else {}
    if not any(part.is_shape for part in solved.fit().parts.values()):
        log_x = first.prefers_log_x if view.log_x is None else view.log_x
        options |= {"log_x": None if first.is_square else log_x and not first.has_dates, "log_y": view.log_y}
    if solved.groups:
        solved.result.plot(path, kind="overlay", **options)
    else:
        solved.result.plot(path, components=view.components, **options)


def known(solved: Solved, expressions: tuple[str, ...]) -> tuple[str, ...]:
    """Those of the user's quantities that this model has the parameters for."""
    found = derived(solved.fit(), expressions)
    return tuple(own.name for own in found if own.name in expressions and not own.problem)


def write_table(solved: Solved, view: View, path: Path, derive: tuple[str, ...] = ()) -> None:
    solved.result.write(path, derive=known(solved, derive), level=view.level)


def write_report(solved: Solved, view: View, path: Path) -> None:
    solved.result.report(path)


def write_fit(solved: Solved, view: View, path: Path) -> None:
    solved.result.save(path)

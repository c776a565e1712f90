"""The descent of one fit, or of several side by side, as a film or as a still of its end."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from gradfit.files import PathLike
from gradfit.inference.solution import Solution
from gradfit.pictures.figures import off_screen
from gradfit.pictures.film import Film, check_film_path
from gradfit.pictures.scene import NARROW, SIZE, Scene, check_descents
from gradfit.pictures.sheet import Cell, Sheet
from gradfit.pictures.trails import FRAMES, frame_steps

_IN_A_ROW, _STACKED = Cell(*SIZE, NARROW, 2.0), Cell(3.4, 4.4, 3.0, 3.2)


def animate_fits(
    solutions: Sequence[Solution],
    path: PathLike | None = None,
    *,
    log_x: bool | None = None,
    log_y: bool | None = None,
    frames: int = FRAMES,
) -> Film:
    """Several fits are runs on one problem. `path` ends in .gif or .mp4."""
    check_descents(solutions)
    check_film_path(path, solutions[0].origin.paths)
    figure = off_screen(*SIZE)
    scene = Scene(figure, solutions, log_x, log_y)
    film = Film(figure, scene.moving, scene.show, frame_steps(scene.trails, frames))
    if path is not None:
        film.save(path, solutions[0].origin.paths)
    return film


def plot_descents(
    solutions: Sequence[Solution],
    path: PathLike | None = None,
    *,
    log_x: bool | None = None,
    log_y: bool | None = None,
    **options: Any,
) -> Figure:
    """The labels among the `options` are for the panel of the curve."""
    check_descents(solutions)
    sheet = Sheet(path, **options)
    with sheet.styled():
        figure = sheet.figure(_STACKED if sheet.width and sheet.width < NARROW else _IN_A_ROW)
        Scene(figure, solutions, log_x, log_y, labels=(sheet.xlabel, sheet.ylabel))
        sheet.entitle(figure)
        return sheet.deliver(figure, solutions[0].origin.paths)

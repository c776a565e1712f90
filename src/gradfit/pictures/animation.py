"""The descent of one fit, or of several side by side, as a film or as a still of its end."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from gradfit.files import PathLike
from gradfit.inference.solution import Solution
from gradfit.pictures.figures import deliver, new_figure, off_screen
from gradfit.pictures.film import Film, check_film_path
from gradfit.pictures.scene import SIZE, Scene, check_descents
from gradfit.pictures.trails import FRAMES, frame_steps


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
) -> Figure:
    check_descents(solutions)
    figure = new_figure(*SIZE, path)
    Scene(figure, solutions, log_x, log_y)
    return deliver(figure, path, solutions[0].origin.paths)

"""The descent of one fit, or of several side by side, as a film or as a still of its end."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from gradfit.files import PathLike
from gradfit.pictures.figures import deliver, new_figure, off_screen
from gradfit.pictures.film import Film, check_film_path
from gradfit.pictures.scene import SIZE, Scene, check_descents
from gradfit.pictures.trails import FRAMES, frame_steps
from gradfit.results.findings import Findings


def animate_fits(
    founds: Sequence[Findings],
    path: PathLike | None = None,
    *,
    log_x: bool | None = None,
    log_y: bool | None = None,
    frames: int = FRAMES,
) -> Film:
    """Several fits are runs on one problem. `path` ends in .gif or .mp4."""
    check_descents(founds)
    check_film_path(path, founds[0].paths)
    figure = off_screen(*SIZE)
    scene = Scene(figure, founds, log_x, log_y)
    film = Film(figure, scene.moving, scene.show, frame_steps(scene.trails, frames))
    if path is not None:
        film.save(path, founds[0].paths)
    return film


def plot_descents(
    founds: Sequence[Findings],
    path: PathLike | None = None,
    *,
    log_x: bool | None = None,
    log_y: bool | None = None,
) -> Figure:
    check_descents(founds)
    figure = new_figure(*SIZE, path)
    Scene(figure, founds, log_x, log_y)
    return deliver(figure, path, founds[0].paths)

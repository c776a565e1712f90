"""The report's pictures, as HTML that holds them itself."""

import io
import json
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from PIL import Image

from gradfit.errors import InputError
from gradfit.inference.collection import Collection
from gradfit.inference.solution import Solution
from gradfit.pictures.animation import animate_fits
from gradfit.pictures.batches import plot_batch
from gradfit.pictures.film import data_address, frame_time
from gradfit.pictures.outputs import fit_figure
from gradfit.pictures.scene import has_descent, step_name


def plot_section(solution: Solution) -> str:
    try:
        address = data_address("png", fit_figure(solution).png())
    except InputError:
        if solution.problem is not None:
            raise
        return ""  # a saved fit of several columns has no curve, and no rows to show instead
    return f'<h2>Curve</h2>\n<img id="plot" src="{address}" alt="The fitted curve">'


def batch_section(curves: Collection) -> str:
    with TemporaryDirectory() as folder:
        try:
            plot_batch(curves, picture := Path(folder) / "plot.png", None)
        except InputError:
            first = curves.source.solution_of(int(curves.outcomes.has_fit.argmax()))
            if first is None or first.problem is not None:
                raise
            return ""  # as for one saved fit
        address = data_address("png", picture.read_bytes())
    return f'<h2>Curves</h2>\n<img src="{address}" alt="The fitted curves">'


def descent_section(solution: Solution, player: Template) -> str:
    if not has_descent(solution):
        return ""
    film = animate_fits([solution])
    images = [_address(frame) for frame in film.indexed()]
    labels = [f"{step_name([solution])} {step:,}" for step in film.steps]
    return player.substitute(
        last=len(images) - 1,
        end=images[-1],
        label=labels[-1],
        images=json.dumps(images),
        labels=json.dumps(labels),
        time=frame_time(len(images)),
    )


def _address(frame: Image.Image) -> str:
    buffer = io.BytesIO()
    frame.save(buffer, "PNG")
    return data_address("png", buffer.getvalue())

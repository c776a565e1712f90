"""Frames of a moving figure, and the GIF, MP4 or notebook cell that plays them."""

import base64
import io
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from gradfit import progress
from gradfit.errors import InputError
from gradfit.files import PathLike, check_output, replacing
from gradfit.pictures.figures import format_of

_DPI = 100
_LAST_FRAME = 1500  # milliseconds for which the end is held


def frame_time(frames: int) -> int:
    """Milliseconds for each frame, so that a film lasts about five seconds. GIF counts in tens."""
    return 10 * min(70, max(4, 500 // frames))


def check_film_path(path: PathLike | None, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse before any frame is drawn."""
    if path is None:
        return
    if format_of(path, ("gif", "mp4")) == "mp4" and not shutil.which("ffmpeg"):
        raise InputError("Writing an MP4 needs ffmpeg, which was not found. Install it, or write a .gif.")
    check_output(path, inputs)


def data_address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


class Film:
    """An animation, which plays in a notebook. `frames` holds an image for each of `steps`."""

    def __init__(
        self, figure: Figure, moving: Sequence[Artist], show: Callable[[float], None], steps: np.ndarray
    ) -> None:
        """What does not move is drawn once, which makes a frame some fifty times cheaper."""
        self.steps, self.frames = [int(step) for step in steps], []
        figure.set_dpi(_DPI)
        canvas = FigureCanvasAgg(figure)
        for artist in moving:
            artist.set_animated(True)
        canvas.draw()
        background = canvas.copy_from_bbox(figure.bbox)
        with progress.Task("Drawing"):
            for step in steps:
                show(step)
                canvas.restore_region(background)
                for artist in moving:
                    figure.draw_artist(artist)
                self.frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
                progress.tick(len(self.frames), len(steps))

    def indexed(self) -> list[Image.Image]:
        """The frames in one palette, so that what stands still neither flickers nor takes up room."""
        first, last = np.asarray(self.frames[0]), np.asarray(self.frames[-1])
        ends = Image.fromarray(np.vstack([first, last]))
        # One method keeps the rare colours of thin lines, and the other the close shades of large areas.
        methods = Image.Quantize.MAXCOVERAGE, Image.Quantize.MEDIANCUT
        colours = np.concatenate([ends.quantize(96, method).getpalette() or [] for method in methods])
        colours = colours.astype(np.uint8).reshape(-1, 3)
        colours[colours.min(axis=1) > 247] = 255  # Pillow matches colours coarsely, and would grey the paper
        palette = Image.new("P", (1, 1))
        palette.putpalette(colours.tobytes())
        return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames]

    def gif(self) -> bytes:
        (first, *rest), buffer = self.indexed(), io.BytesIO()
        times = [frame_time(len(self.frames))] * len(rest) + [_LAST_FRAME]
        first.save(buffer, "GIF", save_all=True, append_images=rest, duration=times, loop=0, optimize=False)
        return buffer.getvalue()

    def save(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        check_film_path(path)
        with replacing(path, inputs) as scratch:
            if scratch.suffix.lower() == ".gif":
                scratch.write_bytes(self.gif())
            else:
                self._write_mp4(scratch)

    def _write_mp4(self, path: Path) -> None:
        time, (width, height) = frame_time(len(self.frames)), self.frames[0].size
        frames = self.frames + self.frames[-1:] * (_LAST_FRAME // time)
        source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r 1000/{time} -i -"
        command = ["ffmpeg", "-loglevel", "error", *source.split(), "-pix_fmt", "yuv420p", str(path)]
        done = subprocess.run(command, input=b"".join(map(Image.Image.tobytes, frames)), capture_output=True)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise InputError(f"ffmpeg could not write the MP4: {cause}. Write a .gif instead.")

    def _repr_html_(self) -> str:
        return f'<img src="{data_address("gif", self.gif())}" alt="The descent" style="max-width: 100%">'

    def __repr__(self) -> str:
        return f"<Film of {len(self.frames)} frames>"

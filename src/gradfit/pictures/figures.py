"""Making a figure, and taking it to a window, a notebook or a file."""

import io
from collections.abc import Collection, Iterable
from pathlib import Path

from matplotlib.figure import Figure

from gradfit.errors import InputError
from gradfit.files import PathLike, replacing

_DPI = 150
_FORMATS = ("png", "svg", "pdf", "eps", "jpg", "jpeg", "tif", "tiff", "webp")


class Picture(Figure):
    """A figure that a notebook shows once."""

    def _repr_html_(self) -> None:
        """A notebook asks for this as it shows a cell's result. pyplot must not show it again."""
        from matplotlib import pyplot

        pyplot.close(self)

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=_DPI)
        return buffer.getvalue()

    _repr_png_ = png


def off_screen(width: float, height: float) -> Picture:
    return Picture((width, height), layout="constrained")


def new_figure(width: float, height: float, path: PathLike | None) -> Figure:
    """pyplot keeps each figure until it is closed, so it gets only those that are not bound for a file."""
    if path is not None:
        return off_screen(width, height)
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=Picture)


def format_of(path: PathLike, known: Collection[str] = _FORMATS) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in known:
        endings = ", ".join(f".{ending}" for ending in known)
        raise InputError(f"Cannot tell what to write from the name {path}. End it with one of: {endings}.")
    return suffix


def deliver(figure: Figure, path: PathLike | None, inputs: Iterable[PathLike] = ()) -> Figure:
    if path is not None:
        kind = format_of(path)
        with replacing(path, inputs) as scratch:
            figure.savefig(scratch, format=kind, dpi=_DPI)
    return figure

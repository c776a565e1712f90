"""Making a figure, and taking it to a window, a notebook or a file."""

import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from PIL import Image

from gradfit.errors import InputError
from gradfit.files import PathLike, replacing
from gradfit.pictures import style

_SCREEN_DPI, _PRINT_DPI = 150, 300
_TIFF, _VECTOR = ("tif", "tiff"), ("pdf", "eps", "svg")  # even in the latter, dense rows and maps are pixels
_FORMATS = ("png", "svg", "pdf", "eps", "jpg", "jpeg", "tif", "tiff", "webp")
_MOST_PIXELS = 89_000_000  # beyond which Pillow warns


class Picture(Figure):
    """A figure that a notebook shows once, and whose fonts are embedded also when the user saves it."""

    may_grow = False  # in height, to make room for a legend

    def savefig(self, *args: Any, **options: Any) -> None:
        with _embedding(self, options.get("format")):
            super().savefig(*args, **options)

    def _repr_html_(self) -> None:
        """A notebook asks for this as it shows a cell's result. pyplot must not show it again."""
        from matplotlib import pyplot

        pyplot.close(self)

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(
            buffer, format="png", dpi=self.dpi if self.dpi != rcParams["figure.dpi"] else _SCREEN_DPI
        )
        return buffer.getvalue()

    _repr_png_ = png


def _embedding(figure: Figure, kind: str | None) -> AbstractContextManager[None]:
    has_fonts = kind in (None, "pdf", "eps", "ps")
    return style.house(truetype=has_fonts and not any(map(style.is_chinese, figure.findobj(Text))))


def off_screen(width: float, height: float) -> Picture:
    figure = Picture((width, height), layout="constrained")
    FigureCanvasAgg(figure)  # it keeps one renderer for all measuring
    return figure


def on_screen(width: float, height: float, dpi: float | None = None) -> Picture:
    """pyplot keeps each figure until it is closed, so it gets only those that are not bound for a file."""
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(width, height), dpi=dpi, layout="constrained", FigureClass=Picture)
    assert isinstance(figure, Picture)
    return figure


def format_of(path: PathLike, known: Collection[str] = _FORMATS) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in known:
        endings = ", ".join(f".{ending}" for ending in known)
        raise InputError(f"Cannot tell what to write from the name {path}. End it with one of: {endings}.")
    return suffix


def write(figure: Figure, path: PathLike, dpi: float | None, inputs: Iterable[PathLike]) -> None:
    kind = format_of(path)
    width, height = figure.get_size_inches()
    dpi = dpi or min(_usual_dpi(kind), int((_MOST_PIXELS / width / height) ** 0.5))
    if width * height * dpi**2 > _MOST_PIXELS:
        raise InputError(
            f"At {dpi:g} dpi the picture would have {width * dpi:,.0f} × {height * dpi:,.0f} pixels. "
            "Give a lower dpi or a smaller size."
        )
    if kind == "eps":
        _make_opaque(figure)
    with replacing(path, inputs) as scratch, _laid_out(figure, figure.dpi if kind in _VECTOR else dpi):
        if kind in _TIFF:
            _write_tiff(figure, scratch, dpi)
        else:
            with _embedding(figure, kind):  # the figure may be the user's own
                Figure.savefig(figure, scratch, format=kind, dpi=dpi)


@contextmanager
def _laid_out(figure: Figure, dpi: float) -> Iterator[None]:
    """To lay a figure out, `savefig` would draw it all twice."""
    layout, own_dpi = figure.get_layout_engine(), figure.dpi
    if not (isinstance(figure, Picture) and layout) or style.is_users("figure.autolayout"):
        yield
        return
    try:
        figure.dpi = dpi  # so that texts are measured once
        layout.execute(figure)
        figure.set_layout_engine(None)
        yield
    finally:
        figure.dpi = own_dpi
        figure.set_layout_engine(layout)


def _usual_dpi(kind: str) -> float:
    if style.is_users("savefig.dpi"):
        return float(rcParams["savefig.dpi"])
    usual = _PRINT_DPI if kind in (*_TIFF, *_VECTOR) else _SCREEN_DPI
    return max(usual, rcParams["figure.dpi"])  # a notebook may have lowered it, for its own sake


def _write_tiff(figure: Figure, path: Path, dpi: float) -> None:
    """Compressed without loss, and with no alpha channel unless it is used, since publishers refuse one."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="tiff", dpi=dpi)
    with Image.open(buffer, formats=["TIFF"]) as image:
        is_opaque = image.getchannel("A").getextrema() == (255, 255)
        image.convert("RGB" if is_opaque else "RGBA").save(
            path, "TIFF", compression="tiff_lzw", dpi=(dpi, dpi)
        )


def _make_opaque(figure: Figure) -> None:
    """PostScript has no transparency, and would paint a band as dark as its curve."""
    for artist in figure.findobj():
        if isinstance(artist, Line2D) and (alpha := artist.get_alpha()):
            artist.set(color=style.faded(artist.get_color(), alpha), alpha=None)
        elif isinstance(artist, Patch | PolyCollection):
            for shade in [to_rgba(own) for own in _faces(artist)][:1]:
                if 0 < shade[3] < 1:
                    artist.set(alpha=None, facecolor=style.faded(shade, shade[3]))


def _faces(artist: Patch | PolyCollection) -> Any:
    return [artist.get_facecolor()] if isinstance(artist, Patch) else artist.get_facecolor()

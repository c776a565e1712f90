"""The colour, marker and dashes that one set of rows shares with its curve."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from gradfit.pictures import style

_MARKERS = "os^Dv"  # filled and open by turns, which makes ten; then the rarer shapes
_RARER = "PX<>p*h"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)))
MOST_TOLD_APART = 2 * (len(_MARKERS) + len(_RARER))
_SPARSE_IF_SMALL, _SPARSE, _DENSE = 24, 150, 2000  # rows
_SMALL = 0.75  # a scale


class Pen(NamedTuple):
    """How one fit is drawn. Rows are grey unless `dot_hue` is given; `scale` shrinks all for a small panel."""

    hue: str
    dot_hue: str = ""
    marker: str = "o"
    is_open: bool = False
    dashes: Any = "-"
    scale: float = 1.0

    def dots(self, count: int) -> dict[str, Any]:
        """A few rows lie on top of the curve. Many get smaller and paler, and lie beneath it.

        In a small panel, fewer are enough to hide the curve.
        """
        hue = self.dot_hue or style.data_colour()
        size, strength = (1.0, 1.0) if count <= _SPARSE else (0.75, 0.55) if count <= _DENSE else (0.65, 0.42)
        look = {
            "linestyle": "none",
            "marker": self.marker,
            "markersize": style.marker(size * self.scale * (0.85 if self.marker in "sD" else 1.0)),
            "color": style.faded(hue, strength),
            "markeredgewidth": style.line(0.5 * self.scale) if self.is_open else 0,
            "zorder": 3.5 if count <= (_SPARSE if self.scale > _SMALL else _SPARSE_IF_SMALL) else 2,
            "alpha": 0.85,
            "rasterized": count > _DENSE,
        }
        return look | ({"markerfacecolor": "none"} if self.is_open else {})

    def curve(self, count: int = 0) -> dict[str, Any]:
        """Through many rows it is thin, so that they show on both sides of it, and dark, for grey print."""
        hue = self.hue if count <= _SPARSE or self.dot_hue else style.mixed(self.hue, style.ink(), 0.75)
        width = style.line(self.scale * (1.0 if count <= _SPARSE else 0.6))
        return {"color": hue, "linestyle": self.dashes, "linewidth": width, "zorder": 3}

    def bars(self) -> dict[str, Any]:
        return {
            "color": self.dot_hue or style.GUIDE,
            "linewidth": style.line(0.5 * self.scale),
            "zorder": 1.8,
        }


def plain_pen(index: int = 0) -> Pen:
    return Pen(style.colour(index))


def group_pens(count: int) -> list[Pen]:
    """They differ in marker and dashes too, for grey print. Too many for that shade from first to last."""
    if count > MOST_TOLD_APART:
        hues = [to_hex(hue) for hue in colormaps["viridis"](np.linspace(0, 0.9, count))]
        return [Pen(hue, hue, scale=0.6) for hue in hues]
    shapes = [(own[k % len(own)], k % 2 == 1) for own in (_MARKERS, _RARER) for k in range(2 * len(own))]
    scale = 1.0 if count <= len(_DASHES) else 0.8
    return [
        Pen(style.colour(k), style.colour(k), *shapes[k], _DASHES[k % len(_DASHES)], scale)
        for k in range(count)
    ]

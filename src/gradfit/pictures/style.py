"""The look that all pictures share. It is set on each artist, so the user's rcParams are left alone."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter

from gradfit.text import printable

DATA, GUIDE, INK = "#3d4a57", "#8a949e", "#222222"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_CHINESE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC",
    "Hiragino Sans GB", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "SimHei",
    "Arial Unicode MS", "Droid Sans Fallback",
)  # fmt: skip


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


@cache
def _fallback_fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return [name for name in _CHINESE_FONTS if name in installed][:1]


def literal(text: Text, longest: int = 70) -> Text:
    """Make a text that holds the user's names show them as they are, in any script."""
    words = printable(text.get_text())
    text.set_text(words if len(words) <= longest else words[: longest - 1] + "…")
    text.set(parse_math=False, usetex=False, fontfamily=[*rcParams["font.family"], *_fallback_fonts()])
    return text


def name_axes(ax: Axes, x: str = "", y: str = "") -> None:
    literal(ax.set_xlabel(x))
    literal(ax.set_ylabel(y), 45)


def set_title(ax: Axes, title: str, longest: int = 70) -> Text:
    return literal(ax.set_title(title, loc="left", fontsize="medium"), longest)


class Numbers(ScalarFormatter):
    """Tick labels that write 2,000,000 out, and leave a year as it is."""

    def __init__(self) -> None:
        super().__init__(useMathText=True)
        self.set_powerlimits((-4, 8))
        self.grouped = False

    def set_locs(self, locs: Any) -> None:
        super().set_locs(locs)
        self.grouped = all(tick % 1 == 0 for tick in locs) and max(map(abs, locs), default=0) >= 10_000

    def __call__(self, x: float, pos: int | None = None) -> str:
        if self.grouped and not self.get_offset():
            return self.fix_minus(f"{x + 0.0:,.0f}")
        return super().__call__(x, pos)


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize="small")
    ax.xaxis.set_major_formatter(Numbers())
    ax.yaxis.set_major_formatter(Numbers())
    ax.locator_params(nbins=7, steps=[1, 2, 5, 10])
    return ax


def add_legend(parent: Any, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """`parent` is an axes or a figure."""
    look = {"fontsize": "small", "edgecolor": "none", "framealpha": 0.8, "loc": "best"}
    legend = parent.legend(handles, [""] * len(labels), **look | options)
    for text, label in zip(legend.get_texts(), labels):  # Matplotlib would skip a label that begins with _
        text.set_text(label)
        literal(text, 45)


def dots(count: int, hue: str = DATA) -> dict[str, Any]:
    """Markers that get smaller as they get more."""
    size, alpha = (4.5, 0.85) if count <= 150 else (3.0, 0.7) if count <= 2000 else (2.2, 0.7)
    look = {"linestyle": "none", "marker": "o", "markeredgewidth": 0, "color": hue}
    return look | {"markersize": size, "alpha": alpha, "rasterized": count > 2000}

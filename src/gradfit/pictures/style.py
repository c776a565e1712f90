"""The look that all pictures share. It gives way to each Matplotlib setting that the user has changed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from gradfit.pictures.ticks import Numbers, RoundTicks
from gradfit.text import printable

GUIDE = "#8a949e"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_HOUSE = {
    "axes.formatter.limits": (-4, 8),
    "axes.prop_cycle": cycler(color=_COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "figure.labelsize": "medium",
    "figure.titlesize": "medium",
    "legend.edgecolor": "none",
    "legend.fontsize": "small",
    "legend.title_fontsize": "small",
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "svg.fonttype": "none",  # text that can be edited
}
_TRUETYPE = {"pdf.fonttype": 42, "ps.fonttype": 42}  # publishers refuse Type 3
# For a figure at its printed size. The small type, of ticks and legends, is then 7 points.
_PRINT = {
    "font.size": 8.5,
    "axes.labelpad": 3.0,
    "axes.linewidth": 0.6,
    "axes.titlepad": 4.0,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.6,
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("size", 2.8), ("pad", 2.2))},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.minor.{key}": value for axis in "xy" for key, value in (("size", 1.6), ("width", 0.5))},
}
_SETTINGS: Any = rcParams  # its stubs allow only literal keys
_TURN = threading.RLock()  # all threads share the settings
_LONG = 24  # characters, from which a text may need a second line
_CHINESE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC",
    "Hiragino Sans GB", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "SimHei",
    "Arial Unicode MS", "Droid Sans Fallback",
)  # fmt: skip


def is_users(key: Any) -> bool:
    return bool(rcParams[key] != rcParamsDefault[key])


@contextmanager
def house(for_print: bool = False, truetype: bool = False) -> Iterator[None]:
    """Our settings, while a picture is made or saved.

    `rc_context` would also undo what a notebook's backend sets as it starts with the first figure.
    """
    with _TURN:
        wanted = _HOUSE | (_PRINT if for_print else {}) | (_TRUETYPE if truetype else {})
        ours = {key: value for key, value in wanted.items() if not is_users(key)}
        before = {key: _SETTINGS[key] for key in ours}
        _SETTINGS.update(ours)
        try:
            yield
        finally:
            _SETTINGS.update(before)


def colour(index: int) -> str:
    colours = rcParams["axes.prop_cycle"].by_key().get("color", [ink()])
    return to_hex(colours[index % len(colours)])


def ink() -> str:
    return to_hex(rcParams["text.color"])


def data_colour() -> str:
    return ink() if is_users("text.color") else "#3d4a57"


def faded(hue: Any, strength: float) -> str:
    """As if it were drawn with that alpha on the empty axes."""
    paper = "white" if rcParams["axes.facecolor"] == "none" else rcParams["axes.facecolor"]
    return mixed(hue, paper, strength)


def mixed(hue: Any, other: Any, share: float) -> str:
    red, green, blue = (share * a + (1 - share) * b for a, b in zip(to_rgb(hue), to_rgb(other)))
    return to_hex((red, green, blue))


def line(share: float = 1.0) -> float:
    """A width, as a share of a fitted curve's."""
    return share * rcParams["lines.linewidth"]


def marker(share: float = 1.0) -> float:
    """A size, as a share of a data point's."""
    return share * rcParams["lines.markersize"]


@cache
def _fallback_fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return [name for name in _CHINESE_FONTS if name in installed][:1]


def is_chinese(text: Text) -> bool:
    """Such fonts often have PostScript outlines, which Matplotlib would wrongly embed as TrueType."""
    return any("\u2e80" <= letter <= "\ud7af" for letter in text.get_text())


def literal(text: Text, longest: int = 200) -> Text:
    """Make a text that holds the user's words show them as they are, in any script."""
    words = printable(text.get_text())
    text.set_text(words if len(words) <= longest else words[: longest - 1] + "…")
    text.set_usetex(False)
    if "$" in words:  # otherwise the user may still put mathematics in its place
        text.set_parse_math(False)
    if not words.isascii():
        text.set_fontfamily([*rcParams["font.family"], *_fallback_fonts()])
    return text


def caption(text: Text, longest: int = 200) -> Text:
    """A label or a title, which breaks into lines before it runs off the figure."""
    literal(text, longest)
    # To find the breaks, Matplotlib would read two dollar signs as mathematics.
    text.set_wrap(len(text.get_text()) > _LONG and "$" not in text.get_text())
    return text


def name_axes(ax: Axes, x: str = "", y: str = "") -> None:
    caption(ax.set_xlabel(x))
    caption(ax.set_ylabel(y))


def set_title(ax: Axes, title: str, longest: int = 200) -> Text:
    return caption(ax.set_title(title), longest)


def tidy(ax: Axes, most: int = 7) -> Axes:
    """With up to `most` steps between the ticks of each axis."""
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(Numbers())
        axis.set_major_locator(RoundTicks(most))
    return ax

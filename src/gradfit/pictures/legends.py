"""A legend, and a place for it where it covers nothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox

from gradfit.pictures import style
from gradfit.pictures.figures import Picture

Keys = dict[str, Any]  # the artist for each label of a legend

# Each place, as the share of the spare room that lies to its left and below it.
_PLACES = {
    "upper right": (1, 1),
    "upper left": (0, 1),
    "lower right": (1, 0),
    "lower left": (0, 0),
    "center right": (1, 0.5),
    "center left": (0, 0.5),
}
_MARGINS = 0.65, 0.5  # inches of a cell that its ticks and labels take, across and up
_CLEARANCE = 0.09  # inches around a legend, for its own distance from the edge and for a marker's radius
_MOST_COLUMNS = 8
_MOST_HEADROOM, _MOST_BESIDE = 0.34, 0.3  # of the axes' height and width


def new_legend(parent: Axes | Figure, keys: Mapping[str, Any], title: str = "", **options: Any) -> Legend:
    look: Any = {"labelspacing": 0.3, "borderpad": 0.2, "columnspacing": 1.2, "handletextpad": 0.5}
    look = {key: value for key, value in look.items() if not style.is_users(f"legend.{key}")}
    look["alignment"] = "left"
    legend = parent.legend(list(keys.values()), [""] * len(keys), title=title or None, **look | options)
    for text, label in zip(legend.get_texts(), keys):  # Matplotlib would skip a label that begins with _
        text.set_text(label)
        style.literal(text, 45)
    style.literal(legend.get_title(), 45)
    return legend


def legend_below(figure: Figure, keys: Mapping[str, Any], title: str = "") -> None:
    """Under the whole figure, in as many columns as fit."""
    for rows in range(-(-len(keys) // _MOST_COLUMNS), len(keys) + 1):
        legend = new_legend(figure, keys, title, loc="outside lower center", ncols=-(-len(keys) // rows))
        if rows == len(keys) or legend.get_window_extent().width < 0.97 * figure.bbox.width:
            break
        legend.remove()
    if isinstance(figure, Picture) and figure.may_grow:
        figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)


def add_legend(ax: Axes, keys: Mapping[str, Any], title: str = "") -> None:
    """In a free corner; else in one that a longer y axis frees; else beside the axes, or below the figure."""
    figure = ax.figure
    if style.is_users("legend.loc") or not isinstance(figure, Picture):
        new_legend(ax, keys, title)
        return
    legend = new_legend(ax, keys, title, loc="upper right")
    size = (np.array(legend.get_window_extent().size) / figure.dpi + _CLEARANCE) / inches_of(ax)
    spots = _spots(ax)
    if size.max() < 1 and (place := _free_place(spots, size) or _make_headroom(ax, spots, size)):
        legend.set_loc(place)
    elif size[0] < _MOST_BESIDE and size[1] < 1.1:
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((1, 1))
    else:
        legend.remove()
        legend_below(figure, keys, title)


def inches_of(ax: Axes) -> np.ndarray:
    """About what the layout will give it. To work that out now would double the time of a plot."""
    spec: Any = ax.get_subplotspec()
    shares = np.ones(2)
    while spec:
        grid = spec.get_gridspec()
        widths, heights = np.array(grid.get_width_ratios()), np.array(grid.get_height_ratios())
        shares *= widths[spec.colspan].sum() / widths.sum(), heights[spec.rowspan].sum() / heights.sum()
        spec = getattr(grid, "_subplot_spec", None)
    return np.maximum(shares * ax.figure.figure.get_size_inches() - _MARGINS, 0.1)


def _spots(ax: Axes) -> np.ndarray:
    """Points all over what is drawn, as shares of the axes."""
    ax.apply_aspect()
    ax.get_xlim()  # settles the view
    paths = [(line.get_xydata(), line.get_linestyle() != "None") for line in ax.lines]
    paths += [(path.vertices, True) for each in ax.collections for path in each.get_paths()]
    paths += [(patch.get_path().vertices, True) for patch in ax.patches if patch.get_gid() != "break"]
    spots = [np.empty((0, 2))]
    for points, is_joined in paths:
        shares = (ax.transScale + ax.transLimits).transform(np.reshape(points, (-1, 2)))
        if is_joined and len(shares) < 100:  # a long stroke has no points along it
            shares = np.linspace(shares[:-1], shares[1:], 12).reshape(-1, 2)
        spots.append(shares)
    return np.vstack(spots)


def _free_place(spots: np.ndarray, size: np.ndarray) -> Any:
    for place, shares in _PLACES.items():
        corner = (1 - size) * shares
        if not Bbox([corner, corner + size]).count_contains(spots):
            return place
    return None


def _make_headroom(ax: Axes, spots: np.ndarray, size: np.ndarray) -> Any:
    if size[1] > _MOST_HEADROOM or ax.get_aspect() != "auto":
        return None
    x, y = spots[np.isfinite(spots[:, 1])].T
    tops = {"upper right": y[x > 1 - size[0]].max(initial=0), "upper left": y[x < size[0]].max(initial=0)}
    place = min(tops, key=tops.__getitem__)
    if tops[place] > 1:  # a line leaves through the top there, and would follow
        return None
    top = (ax.transScale + ax.transLimits).inverted().transform((0, tops[place] / (1 - size[1])))[1]
    ax.set_ylim(top=top)
    return place

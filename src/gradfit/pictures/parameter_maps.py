"""Each parameter over the curves of a batch: as points, on a plate, or as an image."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from gradfit.pictures import style
from gradfit.pictures.colour_maps import add_bar, draw_map, shape_of
from gradfit.pictures.pens import Pen
from gradfit.pictures.plates import Plate
from gradfit.pictures.scales import padded, spans_decades, use_log, without_spikes
from gradfit.pictures.sheet import Cell, Sheet
from gradfit.pictures.ticks import RoundTicks

_MOST_BARS = 200
_LINE, _LETTER = 0.14, 0.065  # inches of a tick label, across its line and along it
_MARGINS = 1.1, 0.7  # inches of a cell for its labels and its colour bar


def plot_maps(
    maps: Mapping[str, np.ndarray], errors: Mapping[str, np.ndarray], axes: Mapping[str, Any], sheet: Sheet
) -> Figure:
    """A panel for each parameter. NaN marks a curve that failed.

    `axes` has the coordinates or the labels of each dimension, in order. It is empty for a plain array.
    """
    shape = np.shape(next(iter(maps.values())))
    named = list(axes.items()) or [("curve" if len(shape) == 1 else "", np.arange(size)) for size in shape]
    named = [(name, np.asarray(own)) for name, own in named if len(own) > 1] or [("curve", np.arange(1))]
    names, levels = zip(*named)
    plate = Plate.named_by([str(label) for label in levels[0]]) if len(named) == 1 and axes else None
    cell = Cell(4.0, 2.4, 2.2 if axes and len(levels[0]) > 6 else 1.6, 1.2)
    if plate or len(named) == 2:
        up, across = map(np.arange, plate.shape) if plate else map(_coordinates, levels)
        least, tallness = 2.2 if plate else 1.6, shape_of(across, up)
        cell = Cell(4.0, (4.0 - _MARGINS[0]) * tallness + _MARGINS[1], least, (least - 0.9) * tallness + 0.4)
    with sheet.styled():
        count = len(maps)
        figure, cells = sheet.grid(count, count if count <= 3 else math.ceil(math.sqrt(count)), cell)
        for k, (name, values) in enumerate(maps.items()):
            ax, values = style.tidy(figure.add_subplot(cells[k])), np.reshape(values, [*map(len, levels)])
            style.set_title(ax, name, 40)
            if plate:
                _draw_image(ax, plate.laid_out(values), *map(np.arange, plate.shape))
                plate.label(ax, values)
                x_name, y_name = "", ""
            elif len(named) == 1:
                _draw_series(ax, values, errors[name], levels[0], figure.get_figwidth() / cells.ncols)
                x_name, y_name = names[0], "value ± SE" if len(values) <= _MOST_BARS else ""
            elif len(named) == 2:
                _draw_image(ax, values, *levels)
                y_name, x_name = names
            else:
                tiles = _tiled(values)
                _draw_image(ax, tiles, *map(np.arange, tiles.shape))
                _clear_gaps(ax, tiles.shape, values.shape[-2:])
                slices = f"{values[..., 0, 0].size} slices" + f" of {', '.join(names[:-2])}" * bool(axes)
                x_name, y_name = f"{names[-1]}\n{slices}, row by row".lstrip(), names[-2]
            style.name_axes(ax, *sheet.names(x_name, y_name))
        sheet.entitle(figure)
        return sheet.deliver(figure)


def _coordinates(levels: np.ndarray) -> np.ndarray:
    """Where the cells lie. Labels, and numbers that are out of order, stand one after another."""
    steps = np.diff(levels.astype(float)) if levels.dtype.kind in "iuf" else np.zeros(1)
    return levels.astype(float) if (steps > 0).all() or (steps < 0).all() else np.arange(len(levels))


def _write_labels(ax: Axes, axis: str, levels: np.ndarray, inches: float) -> None:
    """Of a dimension that has no coordinates: as many as fit, turned if they must be."""
    if np.array_equal(_coordinates(levels), levels):
        return
    ticks = np.arange(len(levels))[:: math.ceil(len(levels) * _LINE / inches)]
    words = np.datetime_as_string(levels, "auto") if levels.dtype.kind == "M" else levels.astype(str)
    is_crowded = axis == "x" and len(ticks) * (0.7 + max(map(len, words))) * _LETTER > inches
    own = ax.xaxis if axis == "x" else ax.yaxis
    own.set_ticks(ticks, list(words[ticks]), rotation=90 if is_crowded else 0)
    for text in own.get_ticklabels():
        style.literal(text, 24)


def _draw_series(ax: Axes, values: np.ndarray, errors: np.ndarray, levels: np.ndarray, width: float) -> None:
    places, failed, pen = _coordinates(levels), ~np.isfinite(values), Pen("", style.colour(1))
    if _is_logarithmic(values):
        use_log(ax, "y", values)
    ax.plot(places, values, **pen.dots(len(values)))
    in_view = [values if len(values) <= _MOST_BARS else _usual(values)]
    if len(values) <= _MOST_BARS:
        errors = np.nan_to_num(errors, nan=0, posinf=0)
        ax.vlines(places, values - errors, values + errors, **pen.bars())
        # One hopeless error bar must not flatten the rest.
        reach = np.minimum(errors, values / 2 if _is_logarithmic(values) else 3 * np.median(errors))
        in_view += [values - reach, values + reach]
    ax.set_ylim(padded(ax, "y", np.concatenate(in_view), 0.08))
    ax.set_xlim(padded(ax, "x", places, 0.05 + 0.3 / len(places)))
    if failed.any():
        along_foot = ax.get_xaxis_transform()
        ax.plot(places[failed], np.full(failed.sum(), 0.03), "x", color=style.colour(0), transform=along_foot)
    ax.xaxis.set_major_locator(RoundTicks(integer=bool((places % 1 == 0).all())))
    _write_labels(ax, "x", levels, width - 0.5)


def _draw_image(ax: Axes, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    known = _usual(values)
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    norm = (LogNorm if _is_logarithmic(values) else Normalize)(low, high)
    add_bar(ax, draw_map(ax, _coordinates(columns), _coordinates(rows), values, norm), values)
    for axis, levels in (("x", columns), ("y", rows)):
        _write_labels(ax, axis, levels, 1.2)


def _is_logarithmic(values: np.ndarray) -> bool:
    """As EC50s often are. A few wild values do not make them so."""
    known = values[np.isfinite(values)]
    return len(known) > 0 and known.min() > 0 and spans_decades(_usual_in_log(known), 1.5)


def _usual_in_log(values: np.ndarray) -> np.ndarray:
    return np.exp(without_spikes(np.log(values)))


def _usual(values: np.ndarray) -> np.ndarray:
    """Without the wild ones, which would wash out the rest."""
    return _usual_in_log(values) if _is_logarithmic(values) else without_spikes(values)


def _tiled(values: np.ndarray) -> np.ndarray:
    """The slices over the last two axes, side by side with a gap between them."""
    slices = values.reshape(-1, *values.shape[-2:])
    across = math.ceil(math.sqrt(len(slices)))
    padding = (0, -len(slices) % across), (0, 1), (0, 1)
    slices = np.pad(slices, padding, constant_values=np.nan)
    return np.vstack([np.hstack(row) for row in slices.reshape(-1, across, *slices.shape[1:])])[:-1, :-1]


def _clear_gaps(ax: Axes, whole: tuple[int, ...], tile: tuple[int, ...]) -> None:
    """They would otherwise look like curves that failed."""
    spans: Any = ax.axhspan, ax.axvspan
    for span, size, step in zip(spans, whole, tile):
        for place in range(step, size, step + 1):
            span(place - 0.5, place + 0.5, color=ax.figure.get_facecolor(), linewidth=0, zorder=2)
    ax.set(xticks=[], yticks=[])

"""Many fits at a glance: a small panel for each curve, or a map of each parameter."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.files import PathLike
from gradfit.inference.parts import outputs_of
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.bands import band_kind
from gradfit.pictures.figures import deliver, new_figure
from gradfit.pictures.kinds import main_panels
from gradfit.pictures.landscape import without_spikes
from gradfit.pictures.panel import Panel
from gradfit.pictures.scales import padded

_MOST_PANELS = 384
_MOST_LABELS = 24
_FAILED = "#c8ccd0"


def _grid(
    count: int, across: int, size: tuple[float, float], path: PathLike | None
) -> tuple[Figure, list[Axes]]:
    down = -(-count // across)
    figure = new_figure(across * size[0] + 0.6, down * size[1] + 0.5, path)
    cells = figure.add_gridspec(down, across)
    return figure, [style.tidy(figure.add_subplot(cells[k])) for k in range(count)]


def check_room(count: int) -> None:
    if count > _MOST_PANELS:
        raise InputError(f"More than {_MOST_PANELS} curves do not fit on a page. Use kind='maps'.")


def plot_multiples(
    solutions: Mapping[str, Solution | None],
    path: PathLike | None = None,
    *,
    log_x: bool | None = None,
    log_y: bool | None = None,
    band: str | None = None,
    level: float = 0.95,
) -> Figure:
    """None stands for a curve that could not be fitted. A curve's outputs stand side by side."""
    if not solutions:
        raise InputError("There are no curves to draw. Check the data and where.")
    fitted, kind = [solution for solution in solutions.values() if solution], band_kind(band)
    outputs = len(outputs_of(fitted[0])) if fitted else 1
    check_room(count := len(solutions) * outputs)
    across = count if count <= 3 else math.ceil(math.sqrt(1.5 * count) - 0.5)
    across = outputs * max(1, round(across / outputs))
    figure, cells = _grid(count, across, (2.5, 2.0) if count <= 24 else (1.8, 1.4), path)
    drawn: list[tuple[Axes, Panel]] = []
    for k, (name, solution) in enumerate(solutions.items()):
        own = cells[k * outputs : (k + 1) * outputs]
        has_ended_well = solution is None or solution.estimate.status_name in GOOD_ENDINGS
        for ax in own:
            style.set_title(ax, str(name) + ("" if has_ended_well else " (not converged)"), 26)
            if solution is None:
                ax.text(
                    0.5,
                    0.5,
                    "not fitted",
                    ha="center",
                    va="center",
                    color=style.GUIDE,
                    transform=ax.transAxes,
                )
                ax.set(xticks=[], yticks=[])
        drawn += zip(own, main_panels(solution, log_x, log_y, 5_000)) if solution else ()
    for ax, panel in drawn:
        _draw_small(ax, panel, kind, level)
    _name_axes(figure, drawn)
    return deliver(figure, path, fitted[0].origin.paths if fitted else ())


def _draw_small(ax: Axes, panel: Panel, band: str | None, level: float) -> None:
    ax.locator_params(nbins=4)
    panel.set_scales(ax, ticks=4)
    ax.minorticks_off()
    if panel.title:
        style.set_title(ax, f"{ax.get_title('left')}: {panel.title}", 26)
    rows = panel.draw_rows(ax)
    rows.set_markersize(0.75 * rows.get_markersize())
    if band and (shading := panel.band(band, level)):
        shading.draw(ax, style.colour(0))
    panel.hold_view(ax, np.asarray(panel.draw_curve(ax, width=1.4).get_ydata()))


def _name_axes(figure: Figure, drawn: Sequence[tuple[Axes, Panel]]) -> None:
    """A name that all panels have is written once."""
    x_names, y_names = {panel.x_name for _, panel in drawn}, {panel.y_name for _, panel in drawn}
    for names, write in ((x_names, figure.supxlabel), (y_names, figure.supylabel)):
        if len(names) == 1:
            style.literal(write(*names, fontsize="medium"))
    for ax, panel in drawn:
        style.name_axes(ax, panel.x_name * (len(x_names) > 1), panel.y_name * (len(y_names) > 1))


def plot_maps(
    maps: Mapping[str, np.ndarray],
    labels: Sequence[Any] | None = None,
    errors: Mapping[str, np.ndarray] | None = None,
    path: PathLike | None = None,
) -> Figure:
    """A panel for each parameter. NaN marks a curve that failed; `labels` and `errors` serve 1-D maps."""
    if not maps or not all(np.size(values) for values in maps.values()):
        raise InputError("There are no fitted parameters to draw. Check the data and where.")
    across = len(maps) if len(maps) <= 3 else math.ceil(math.sqrt(len(maps)))
    figure, cells = _grid(len(maps), across, (3.8, 2.9), path)
    for ax, (name, values) in zip(cells, maps.items()):
        values = np.atleast_1d(np.squeeze(np.asarray(values, float)))
        style.set_title(ax, name, 40)
        if values.ndim == 1:
            _draw_series(ax, values, labels, (errors or {}).get(name))
        else:
            _draw_image(figure, ax, values)
    return deliver(figure, path)


def _draw_series(ax: Axes, values: np.ndarray, labels: Sequence[Any] | None, errors: Any) -> None:
    places, failed = np.arange(len(values)), ~np.isfinite(values)
    ax.plot(places, values, **style.dots(len(values), style.colour(1)))
    in_view = [values if len(values) < 200 else without_spikes(values)]
    if errors is not None and len(values) <= 200:
        errors = np.nan_to_num(np.ravel(errors), nan=0, posinf=0)
        centres = np.where(failed, np.nan, values)
        ax.errorbar(places, centres, errors, fmt="none", ecolor=style.GUIDE, elinewidth=1)
        # One hopeless error bar must not flatten the rest.
        reach = np.minimum(errors, 3 * np.median(errors))
        in_view += [values - reach, values + reach]
    ax.set_ylim(padded(ax, "y", np.concatenate(in_view), 0.08))
    ax.set_xlim(padded(ax, "x", np.array([-0.3, len(values) - 0.7])))
    if failed.any():
        along_foot = ax.get_xaxis_transform()
        ax.plot(places[failed], np.full(failed.sum(), 0.03), "x", color=style.colour(0), transform=along_foot)
    if labels is None:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set_xlabel("curve")
        return
    ticks = places[:: -(-len(values) // _MOST_LABELS)]
    words = [str(labels[k]) for k in ticks]
    is_crowded = len(words) * (1 + max(map(len, words))) > 40
    ax.set_xticks(ticks, words, rotation=90 if is_crowded else 0)
    for text in ax.get_xticklabels():
        style.literal(text)


def _draw_image(figure: Figure, ax: Axes, values: np.ndarray) -> None:
    image, known = _tiled(values), without_spikes(values)
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    colours = colormaps["viridis"].with_extremes(bad=_FAILED)
    aspect: Any = "equal" if 0.25 <= image.shape[0] / image.shape[1] <= 4 else "auto"
    drawn = ax.imshow(image, colours, vmin=low, vmax=high, interpolation="nearest", aspect=aspect)
    below, above = (values < low).any(), (values > high).any()
    ends = "both" if below and above else "min" if below else "max" if above else "neither"
    bar = figure.colorbar(drawn, cax=ax.inset_axes((1.03, 0, 0.05, 1)), extend=ends, format=style.Numbers())
    bar.ax.tick_params(labelsize="small")
    ax.spines[:].set_visible(False)
    if values.ndim > 2:
        ax.set(xticks=[], yticks=[], xlabel=f"{values[..., 0, 0].size} slices, row by row")
    else:
        ax.locator_params(integer=True, nbins=5)


def _tiled(values: np.ndarray) -> np.ndarray:
    """The slices over the last two axes, side by side with a gap between them."""
    if values.ndim == 2:
        return values
    slices = values.reshape(-1, *values.shape[-2:])
    across = math.ceil(math.sqrt(len(slices)))
    padding = (0, -len(slices) % across), (0, 1), (0, 1)
    slices = np.pad(slices, padding, constant_values=np.nan)
    return np.vstack([np.hstack(row) for row in slices.reshape(-1, across, *slices.shape[1:])])[:-1, :-1]

"""The plot of a fit: data, curve, band and residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.pictures import style
from gradfit.pictures.components import split
from gradfit.pictures.figures import deliver, new_figure
from gradfit.pictures.panel import Panel
from gradfit.results import prediction
from gradfit.results.findings import Findings

SIZE = 6.4, 5.0


def plot_fit(
    found: Findings,
    path: PathLike | None = None,
    *,
    ax: Axes | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    band: str | None = "confidence",
    level: float = 0.95,
    components: bool | None = None,
    title: str = "",
) -> Figure:
    """An option left at None is chosen from the data. With `ax`, the residuals are left out."""
    panel = Panel(found, log_x, log_y)
    limits = band_limits(panel, band, level)
    name = f"{100 * level:g}% {band} band" if limits else ""
    if ax is None:
        figure = new_figure(*SIZE, path)
        draw_with_residuals(figure, panel, limits, name, components)
        ax = figure.axes[0]
    else:
        figure = ax.figure.figure  # the second step leads out of a subfigure
        _draw_fit(ax, panel, limits, name, components)
    if title:
        style.set_title(ax, title)
    return deliver(figure, path, found.paths)


def band_limits(panel: Panel, kind: str | None, level: float) -> tuple[np.ndarray, ...]:
    """x, low and high; or nothing where there is no band to draw."""
    found = panel.found
    if kind not in ("confidence", "prediction", "none", None):
        raise InputError(f"band must be 'confidence', 'prediction' or None, not {kind!r}.")
    if kind is None or kind == "none" or not panel.has_curve or found.estimate.status_name == "diverged":
        return ()
    sigma = None
    if kind == "prediction" and found.weighting and found.common_weight is None and panel.weights is not None:
        # A new point is taken to be as noisy as the rows beside it.
        order = panel.x.argsort()
        sigma = found.spread.error_scale * np.interp(panel.grid, panel.x[order], 1 / panel.weights[order])
    low, high = prediction.band(found, [panel.grid], kind, level, sigma)
    order = panel.grid.argsort(kind="stable")
    return (panel.grid[order], low[order], high[order]) if (np.isfinite(low) & (low < high)).any() else ()


def draw_with_residuals(
    figure: Figure, panel: Panel, limits: tuple[np.ndarray, ...], band_name: str, components: bool | None
) -> None:
    if not panel.has_rows:
        _draw_fit(style.tidy(figure.subplots()), panel, limits, band_name, components)
        return
    above, below = map(style.tidy, figure.subplots(2, sharex=True, height_ratios=(3.2, 1)))
    _draw_fit(above, panel, limits, band_name, components)
    above.set_xlabel("")
    _draw_residuals(below, panel)
    figure.align_ylabels()


def _draw_fit(
    ax: Axes, panel: Panel, limits: tuple[np.ndarray, ...], band_name: str, components: bool | None
) -> None:
    panel.set_scales(ax)
    keys: dict[str, Any] = {}
    if panel.has_rows:
        rows, shown = panel.found.counts.used, len(panel.y)
        keys["data" if shown >= rows else f"data ({shown:,} of {rows:,} rows)"] = panel.draw_rows(ax)
    line = keys["fit" if panel.has_curve else "observed = predicted"] = panel.draw_curve(ax)
    in_view = [np.asarray(line.get_ydata())]
    if limits:
        x, low, high = limits
        keys[band_name] = ax.fill_between(panel.placed(x), low, high, color=style.colour(0), alpha=0.2, lw=0)
        in_view += [low, high]
    if panel.has_curve and components is not False:
        parts = split(panel.found, panel.grid)
        if parts.are_peaks or (components and parts.shapes):
            for k, shape in enumerate(parts.shapes):
                x, top = panel.placed(panel.grid), parts.baseline + shape
                ax.fill_between(x, parts.baseline, top, color=style.colour(1 + k % 5), alpha=0.12, lw=0)
                keys.setdefault("components", ax.plot(x, top, "--", color=style.colour(1 + k % 5), lw=1.1)[0])
                in_view.append(top)
    was_empty = not ax.get_legend()  # an earlier fit on the same axes must stay in view
    before = ax.get_ylim()
    panel.hold_view(ax, *in_view)
    if not was_empty:
        ax.set_ylim(min(before[0], ax.get_ylim()[0]), max(before[1], ax.get_ylim()[1]))
    style.name_axes(ax, panel.x_name, panel.y_name)
    style.add_legend(ax, list(keys.values()), list(keys))


def _draw_residuals(ax: Axes, panel: Panel) -> None:
    """Each is divided by the noise that the fit assumed, so that a good fit leaves an even strip."""
    found, residuals, name = panel.found, panel.y - panel.fitted, "residual"
    if panel.weights is not None:
        residuals = residuals * panel.weights
        name = "residual / σ" if found.weighting == "sigma" else "weighted\nresidual"
    if found.problem and found.problem.noise_power:
        with np.errstate(all="ignore"):
            residuals = residuals / np.abs(panel.fitted) ** found.problem.noise_power
        name = "Pearson\nresidual" if found.loss == "poisson" else "relative\nresidual"
    ax.axhline(0, color=style.colour(0), linewidth=1, zorder=3)
    ax.plot(panel.placed(panel.x), residuals, **style.dots(len(residuals)))
    reach = 1.15 * np.abs(residuals[np.isfinite(residuals)]).max(initial=0) or 1.0
    ax.set_ylim(-reach, reach)
    ax.locator_params("y", nbins=4)
    style.name_axes(ax, panel.x_name, name)

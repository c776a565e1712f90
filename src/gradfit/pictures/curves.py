"""The plot of a fit: data, curve, band and residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gradfit.files import PathLike
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.bands import Band, band_of
from gradfit.pictures.components import split
from gradfit.pictures.figures import Picture, deliver, new_figure, off_screen
from gradfit.pictures.panel import Panel

SIZE = 6.4, 5.0


def plot_fit(
    solution: Solution,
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
    panel = Panel(solution, log_x, log_y)
    shading = band_of(panel, band, level)
    if ax is None:
        figure = new_figure(*SIZE, path)
        ax = _draw_with_residuals(figure, panel, shading, components)
    else:
        figure = ax.figure.figure  # the second step leads out of a subfigure
        _draw_fit(ax, panel, shading, components)
    if title:
        style.set_title(ax, title)
    return deliver(figure, path, solution.origin.paths)


def fit_figure(solution: Solution) -> Picture:
    """The default plot, for a page."""
    figure, panel = off_screen(*SIZE), Panel(solution)
    _draw_with_residuals(figure, panel, band_of(panel, "confidence", 0.95), None)
    return figure


def _draw_with_residuals(figure: Figure, panel: Panel, band: Band | None, components: bool | None) -> Axes:
    if not panel.has_rows:
        ax = style.tidy(figure.subplots())
        _draw_fit(ax, panel, band, components)
        return ax
    above, below = map(style.tidy, figure.subplots(2, sharex=True, height_ratios=(3.2, 1)))
    _draw_fit(above, panel, band, components)
    above.set_xlabel("")
    _draw_residuals(below, panel)
    figure.align_ylabels()
    return above


def _draw_fit(ax: Axes, panel: Panel, band: Band | None, components: bool | None) -> None:
    """On axes that already hold a fit, this one takes the next colour and leaves the other in view."""
    earlier = sum(line.get_gid() == "fit" for line in ax.lines)
    hue, view = style.colour(earlier), np.array(ax.get_ylim() if ax.has_data() else ())
    panel.set_scales(ax)
    keys: dict[str, Any] = {}
    if panel.has_rows:
        rows, shown = panel.solution.counts.used, len(panel.y)
        keys["data" if shown >= rows else f"data ({shown:,} of {rows:,} rows)"] = panel.draw_rows(ax)
        if panel.sides.any():
            keys["limit"] = next(line for line in reversed(ax.lines) if line.get_gid() == "limits")
    line = keys["fit" if panel.has_curve else "observed = predicted"] = panel.draw_curve(ax, hue)
    line.set_gid("fit")
    in_view = [np.asarray(line.get_ydata())]
    if band:
        keys[band.name] = band.draw(ax, hue)
        in_view += [band.low, band.high]
    if panel.has_curve and components is not False:
        parts = split(panel.solution, panel.grid)
        if parts.are_peaks or (components and parts.shapes):
            for k, shape in enumerate(parts.shapes):
                x, top = panel.placed(panel.grid), parts.baseline + shape
                ax.fill_between(x, parts.baseline, top, color=style.colour(1 + k % 5), alpha=0.12, lw=0)
                keys.setdefault("components", ax.plot(x, top, "--", color=style.colour(1 + k % 5), lw=1.1)[0])
                in_view.append(top)
    panel.hold_view(ax, *in_view)
    if len(view):
        ax.set_ylim(min(*view, *ax.get_ylim()), max(*view, *ax.get_ylim()))
    style.name_axes(ax, panel.x_name, panel.y_name)
    if not earlier:
        style.add_legend(ax, list(keys.values()), list(keys))


def _draw_residuals(ax: Axes, panel: Panel) -> None:
    """Each is divided by the noise that the fit assumed, so that a good fit leaves an even strip."""
    solution, residuals, name = panel.solution, panel.y - panel.fitted, "residual"
    if solution.noisy_inputs:
        rows = solution.evaluator.adjusted(panel.rows, solution.estimate.point)
        residuals = (rows.y - solution.evaluator.on_rows(rows, solution.estimate.point)[0]) * rows.weights
        name = "orthogonal\ndistance / σ"
    elif panel.weights is not None:
        residuals = residuals * panel.weights
        name = "residual / σ" if solution.noise.weighting == "sigma" else "weighted\nresidual"
    residuals = solution.noise.standardised(residuals, panel.fitted) / panel.sizes
    if solution.noise.residual_name:
        name = f"{solution.noise.residual_name}\nresidual"
    ax.axhline(0, color=style.colour(0), linewidth=1, zorder=3)
    panel.draw_dots(ax, residuals)
    reach = 1.15 * np.abs(residuals[np.isfinite(residuals)]).max(initial=0) or 1.0
    ax.set_ylim(-reach, reach)
    ax.locator_params("y", nbins=4)
    style.name_axes(ax, panel.x_name, name)

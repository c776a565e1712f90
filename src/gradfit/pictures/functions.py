"""Pictures of calculus: a function with its gradient and descents, and with its Taylor polynomials."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.pictures import style
from gradfit.pictures.figures import off_screen
from gradfit.pictures.film import Film, check_film_path
from gradfit.pictures.landscape import Field, Landscape
from gradfit.pictures.legends import Keys, add_legend, legend_below
from gradfit.pictures.pens import group_pens
from gradfit.pictures.scales import padded, without_spikes
from gradfit.pictures.sheet import Cell, Sheet
from gradfit.pictures.trails import FRAMES, LossPanel, Trail, frame_steps

Curve = Callable[[np.ndarray], Any]
Histories = Mapping[str, np.ndarray]  # by label, each with rows of [step, value, variables...]
_ALONE, _IN_A_ROW, _STACKED = Cell(6.0, 4.8, 2.0, 2.1), Cell(9.6, 4.6, 5.0, 2.2), Cell(3.4, 4.6, 2.4, 3.2)
_TAYLOR = Cell(7.2, 4.4, 2.0, 1.8)
_ARROWS = 13  # along each side


def plot_function(
    names: Sequence[str],
    height: Field,
    gradient: Field,
    *,
    trails: Histories | None = None,
    at: Any = None,
    title: str = "",
    path: PathLike | None = None,
    **options: Any,
) -> Figure:
    """Contours, gradient arrows and paths; for one variable, the curve. `at` is marked with its gradient.

    `height` takes an array with a row for each of `names` and gives a value for each column; `gradient` gives
    a gradient for each.
    """
    sheet = Sheet(path, **options)
    is_narrow = sheet.width is not None and sheet.width < _IN_A_ROW.least_width
    with sheet.styled():
        figure = sheet.figure(_ALONE if not trails else _STACKED if is_narrow else _IN_A_ROW)
        ax = _FunctionScene(figure, names, height, gradient, trails or {}, at, title).landscape.ax
        style.name_axes(ax, *sheet.names(ax.get_xlabel(), ax.get_ylabel()))
        return sheet.deliver(figure)


def animate_function(
    names: Sequence[str],
    height: Field,
    gradient: Field,
    trails: Histories,
    *,
    title: str = "",
    path: PathLike | None = None,
    frames: int = FRAMES,
) -> Film:
    check_film_path(path)
    if not trails:
        raise InputError("There is no descent to animate. Plot the function instead.")
    figure = off_screen(_IN_A_ROW.width, _IN_A_ROW.height)
    scene = _FunctionScene(figure, names, height, gradient, trails, None, title)
    film = Film(figure, scene.moving, scene.show, frame_steps(scene.trails, frames))
    if path is not None:
        film.save(path)
    return film


def _trail(label: str, history: np.ndarray) -> Trail:
    """Of a descent that falls without end, the beginning: beside the rest it would shrink to a dot."""
    history = history[np.isfinite(history).all(axis=1)]
    heights = history[:, 1]
    scale = min(np.abs(heights[:2]).max(), 1e100)
    if heights.min() < -1e12 * scale:
        history = history[: max(1, (heights < -30 * scale).argmax())]
    return Trail(label, history[:, 0], history[:, 1], history[:, 2:])


class _FunctionScene:
    """A function's contours or curve with its gradient, and beside them the value along any descents."""

    @style.house()
    def __init__(
        self,
        figure: Figure,
        names: Sequence[str],
        height: Field,
        gradient: Field,
        histories: Histories,
        at: Any,
        title: str,
    ) -> None:
        self.trails = [_trail(label, history) for label, history in histories.items()]
        is_narrow = figure.get_figwidth() < _IN_A_ROW.least_width
        pair: Any = (
            {"nrows": 2, "height_ratios": (2, 1)} if is_narrow else {"ncols": 2, "width_ratios": (1.5, 1)}
        )
        panels = figure.subplots(**pair) if histories else [figure.subplots()]
        ax, centre = style.tidy(panels[0]), self._centre(len(names), at)
        self.landscape = landscape = Landscape(ax, names, height, self.trails, centre, 240)
        style.set_title(ax, title, 55)
        keys: dict[str, Any] = {trail.label: line for trail, line in zip(self.trails, landscape.lines)}
        if len(names) == 1:
            ax.set_ylabel("value")
        else:
            _draw_arrows(landscape, gradient)
        if landscape.contours:
            ticks = np.asarray(landscape.contours.levels)[1:-1:2]
            bar = figure.colorbar(landscape.contours, ticks=ticks, format="{x:.3g}", aspect=30, pad=0.02)
            bar.minorticks_off()
        if at is not None:
            keys |= _mark_gradient(landscape, centre, gradient(centre[:, None])[:, 0])
        if keys:
            legend_below(figure, keys)
        if histories:
            side = style.tidy(panels[1])
            self.losses = LossPanel(side, self.trails, None)
            style.name_axes(side, "step", "value")
            self.counter = style.set_title(side, "step")
            self.moving = [*landscape.moving, *self.losses.moving, self.counter]
            self.show(max(trail.steps[-1] for trail in self.trails))

    def _centre(self, size: int, at: Any) -> np.ndarray:
        if at is not None:
            return np.array(at, float).reshape(size)
        if not self.trails:
            return np.zeros(size)
        lowest = min(self.trails, key=lambda trail: trail.heights.min())
        return lowest.points[lowest.heights.argmin()]

    def show(self, step: float) -> None:
        self.landscape.show(step)
        self.losses.show(step)
        self.counter.set_text(f"step {step:,.0f}")


def _draw_arrows(landscape: Landscape, gradient: Field) -> None:
    """They point uphill. Lengths go with the root of the steepness, so that gentle slopes show too."""
    plane, span = landscape.plane, landscape.high - landscape.low
    across, up = np.meshgrid(*(landscape.low + span * (np.arange(_ARROWS)[:, None] + 0.5) / _ARROWS).T)
    with np.errstate(all="ignore"):
        gradients = plane.directions @ gradient(plane.points(across, up))
        sizes = np.hypot(*gradients)
        drawn = np.isfinite(sizes) & (sizes > 0)
    if drawn.any():
        lengths = np.minimum(sizes[drawn] / np.quantile(sizes[drawn], 0.9), 1) ** 0.5
        arrows = gradients[:, drawn] / sizes[drawn] * lengths * 0.7 * span[0] / _ARROWS
        look: dict[str, Any] = {"color": "#5c6873", "width": 0.003, "headwidth": 4, "pivot": "middle"}
        places = across.ravel()[drawn], up.ravel()[drawn]
        landscape.ax.quiver(*places, *arrows, angles="xy", scale_units="xy", scale=1, zorder=2.5, **look)
    landscape.ax.set_aspect("equal")  # or the arrows would not cross the contours at right angles


def _mark_gradient(landscape: Landscape, point: np.ndarray, gradient: np.ndarray) -> dict[str, Any]:
    """The tangent, or an arrow along the gradient. Returns its entry for the legend."""
    ax, spot, hue = landscape.ax, landscape.spot(point), style.colour(len(landscape.trails))
    reach = 0.22 * (landscape.high - landscape.low)[0]
    place, slope = (", ".join(f"{value:.4g}" for value in values) for values in (point, gradient))
    dot = ax.plot(*spot, "o", color=hue, markeredgecolor="white", ms=style.marker(1.8), zorder=6)[0]
    if len(point) == 1:
        run = np.array([-reach, reach])
        tangent = ax.plot(spot[0] + run, spot[1] + gradient[0] * run, color=hue, lw=style.line())[0]
        return {f"tangent at {place}: slope {slope}": tangent}
    along = landscape.plane.directions @ gradient
    if 0 < (size := np.hypot(*along)) < np.inf:
        arrow = {"arrowstyle": "-|>", "color": hue, "lw": style.line(1.1), "shrinkA": 0, "mutation_scale": 16}
        ax.annotate("", tuple(spot + reach * along / size), tuple(spot), arrowprops=arrow, zorder=5)
    return {f"gradient ({slope}) at ({place})": dot}


def plot_taylor(
    name: str,
    function: Curve,
    polynomials: Mapping[int, Curve],
    at: float,
    *,
    title: str = "",
    path: PathLike | None = None,
    **options: Any,
) -> Figure:
    sheet = Sheet(path, **options)
    with sheet.styled():
        ax = sheet.axes(_TAYLOR)
        add_legend(ax, _draw_taylor(ax, function, polynomials, at))
        style.name_axes(ax, *sheet.names(name, "value"))
        style.set_title(ax, title, 70)
        return sheet.deliver(ax.figure.figure)


def _draw_taylor(ax: Axes, function: Curve, polynomials: Mapping[int, Curve], at: float) -> Keys:
    """The view reaches a little past where the highest order parts from the function."""
    orders = sorted(polynomials)
    with np.errstate(all="ignore"):
        x = at + _reach(function, polynomials[orders[-1]], at) * np.linspace(-1, 1, 801)
        exact = np.broadcast_to(function(x), x.shape)
        approximations = [np.broadcast_to(polynomials[order](x), x.shape) for order in orders]
    low, high = padded(ax, "y", without_spikes(exact[200:-200]), 0.8)
    leaps = np.abs(np.diff(exact, prepend=exact[0])) > high - low  # do not join the two sides of a pole
    lines = ax.plot(x, np.where(leaps, np.nan, exact), color=style.ink(), lw=style.line(1.45))
    for values, pen in zip(approximations, group_pens(len(orders))):
        lines += ax.plot(x, values, **pen._replace(scale=0.8).curve())
    ax.plot(at, exact[len(x) // 2], "o", color=style.ink(), markeredgecolor="white", ms=style.marker(1.8))
    ax.set(xlim=(x[0], x[-1]), ylim=(low, high))
    return dict(zip(["function", *(f"order {order}" for order in orders)], lines))


def _reach(function: Curve, polynomial: Curve, at: float) -> float:
    distances = max(abs(at), 1) * np.geomspace(1e-9, 1e6, 1500)
    x = at + np.array([-distances, distances])
    exact, near = (
        np.broadcast_to(each(x.ravel()), x.size).reshape(x.shape) for each in (function, polynomial)
    )
    change = np.fmax.accumulate(np.fmax.reduce(np.abs(exact - exact[0, 0])))
    gap = np.fmax.reduce(np.abs(exact - near))
    # A polynomial that is still flat has not yet failed, if the function too has hardly moved.
    parted = (gap > 0.15 * change) & (gap > 1e-9 * np.abs(exact[0, 0])) & (np.ptp(near) > 0)
    return 1.6 * float(distances[parted.argmax()]) if parted.any() else 2 * max(abs(at), 1.0)

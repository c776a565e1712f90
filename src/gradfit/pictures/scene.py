"""The descent in three panels: the moving curve, the loss by epoch, and the path over the contours."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D

from gradfit.errors import InputError
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.kinds import main_panels
from gradfit.pictures.landscape import Landscape
from gradfit.pictures.legends import legend_below
from gradfit.pictures.look import Look
from gradfit.pictures.surface import Surface
from gradfit.pictures.trails import LossPanel, Trail

SIZE = 11.2, 3.8
NARROW = 5.5  # inches, below which the curve stands above the other two panels
_MOST_ROWS = 10_000
_MOST_OUTPUTS = 6
_ONE_STEP = (
    "The default solver uses the curvature, and arrives here in one step. "
    'To see a gradual descent, use --method sgd (in Python, method="sgd").'
)
_NEAR_START = "The run began close to the minimum. To see a longer descent, give a start that is further off."
_DIVERGED = "The steps overshot, and the run flew off. Use a lower learning rate, or leave it out."


def has_descent(solution: Solution) -> bool:
    return (
        solution.problem is not None and solution.parameters.size > 0 and len(solution.estimate.history) > 0
    )


def step_name(solutions: Sequence[Solution]) -> str:
    return "epoch" if any(solution.method for solution in solutions) else "step"


def run_label(solution: Solution) -> str:
    method = solution.method
    if method is None:
        return "Levenberg–Marquardt"
    rate = f" {method.learning_rate:g}" if method.learning_rate else ""
    ending = " (diverged)" if solution.estimate.status_name == "diverged" else ""
    return method.name + rate + ending


def _remark(solutions: Sequence[Solution], losses: np.ndarray) -> str:
    """Why a single run shows little, and how to see more."""
    estimate = solutions[0].estimate
    if len(solutions) > 1:
        return ""
    if estimate.status_name == "diverged":
        return _DIVERGED
    if not estimate.converged:
        return ""
    fall = losses[0] - losses[-1]
    if not solutions[0].method and len(losses) > 1 and losses[1] - losses[-1] <= 1e-6 * fall:
        return _ONE_STEP
    return _NEAR_START if fall <= 0.01 * losses[0] else ""


class Scene:
    """The three panels of a descent, on one figure.

    `show(step)` moves the artists in `moving`; all else stays. `histories` stand in for the fits' own.
    """

    @style.house()
    def __init__(
        self,
        figure: Figure,
        solutions: Sequence[Solution],
        log_x: bool | None = None,
        log_y: bool | None = None,
        histories: Sequence[np.ndarray] = (),
        labels: tuple[str | None, str | None] = (None, None),
    ) -> None:
        self.solutions = solutions
        self.histories = histories or [solution.estimate.history for solution in solutions]
        self.histories = [history[np.isfinite(history).all(axis=1)] for history in self.histories]
        surface = Surface(solutions)
        self.trails = []
        for solution, history in zip(solutions, self.histories):
            points = surface.coordinates(solution, history[:, 2:])
            # The outputs' weights change during a run, so its losses are taken again with the last ones.
            losses = surface.height(points.T) if solution.noise.levels else history[:, 1]
            self.trails.append(Trail(run_label(solution), history[:, 0], losses, points))
        self.unit = step_name(solutions)
        self.panels = [
            main_panels(solution, Look(log_x=log_x, log_y=log_y), _MOST_ROWS, _MOST_OUTPUTS)
            for solution in solutions
        ]
        for panel in itertools.chain(*self.panels):
            panel.rename(*labels)
        first, *cells = self._cells(figure)
        self.curves = self._stage(figure, first)
        middle, right = (style.tidy(figure.add_subplot(cell)) for cell in cells)

        self.losses = LossPanel(middle, self.trails, surface.least if surface.is_minimum else None)
        noise = solutions[0].noise
        loss_name = "mean squared error" if noise.is_quadratic else f"mean {noise.name} loss"
        loss_name = f"weighted {loss_name}" if noise.weighting else loss_name
        style.name_axes(middle, self.unit, loss_name)
        self.counter = style.set_title(middle, self.unit)

        names, centre = surface.names, surface.lowest
        self.landscape = Landscape(
            right, names, surface.height, self.trails, centre, surface.resolution, surface.metric
        )
        if surface.is_minimum:
            right.plot(
                *self.landscape.spot(centre), "+", color=style.ink(), markersize=style.marker(2.4), zorder=4
            )
        size = len(names)
        if size == 1:
            right.set_ylabel(loss_name)
        style.set_title(
            right, f"path over the loss ({size} parameters)" if size > 2 else "path over the loss"
        )

        if len(solutions) > 1:
            legend_below(
                figure, {trail.label: line for trail, line in zip(self.trails, self.landscape.lines)}
            )
        if remark := _remark(solutions, self.trails[0].heights):
            style.caption(figure.supxlabel(remark, color=style.data_colour()))
        curves = [line for lines in self.curves for line in lines]
        self.moving = [*curves, *self.losses.moving, *self.landscape.moving, self.counter]
        self.show(np.inf)

    def _cells(self, figure: Figure) -> list[SubplotSpec]:
        if figure.get_figwidth() < NARROW:
            rows = figure.add_gridspec(2, 1, height_ratios=(1.2, 1))
            below = rows[1].subgridspec(1, 2)
            return [rows[0], below[0], below[1]]
        cells = figure.add_gridspec(1, 3, width_ratios=(1.2 if len(self.panels[0]) <= 3 else 2, 1, 1))
        return [cells[k] for k in range(3)]

    def _stage(self, figure: Figure, cell: SubplotSpec) -> list[tuple[Line2D, ...]]:
        """An axes for each output, with the view of the best run. Each run gets its line in each."""
        solutions, hues = self.solutions, [style.colour(k) for k in range(len(self.solutions))]
        panels = self.panels[np.argmin([solution.estimate.loss for solution in solutions])]
        across = 1 if len(panels) <= 3 else 2
        cells, lines = cell.subgridspec(-(-len(panels) // across), across), []
        for k, panel in enumerate(panels):
            ax = style.tidy(figure.add_subplot(cells[k]), 7 if len(panels) == 1 else 4)
            panel.set_scales(ax)
            lines.append(panel.stage(ax, hues))
            is_last = k + across >= len(panels)
            is_told_below = not is_last and panels[k + across].x_name == panel.x_name
            style.name_axes(ax, "" if is_told_below else panel.x_name, panel.y_name)
            heading = solutions[0].model.shown if len(solutions) > 1 else self.trails[0].label
            style.set_title(ax, ": ".join(filter(None, [panel.title, "" if k else heading])), 42)
        return list(zip(*lines))

    def show(self, step: float) -> None:
        step = min(step, max(trail.steps[-1] for trail in self.trails))
        for k, (solution, history, trail) in enumerate(zip(self.solutions, self.histories, self.trails)):
            entry = history[trail.reached(step) - 1]
            point = np.r_[entry[2:], solution.estimate.point[solution.parameters.size :]]
            for panel, line in zip(self.panels[k], self.curves[k]):
                line.set_data(*panel.trace(point))
        self.losses.show(step)
        self.landscape.show(step)
        loss = f", loss {trail.heights[trail.reached(step) - 1]:.4g}" if len(self.solutions) == 1 else ""
        self.counter.set_text(f"{self.unit} {step:,.0f}{loss}")


def check_descents(solutions: Sequence[Solution]) -> None:
    for solution in solutions:
        solution.with_rows("the descent")
    if not solutions or not all(map(has_descent, solutions)):
        raise InputError(
            "There is no descent to show: no parameter is free, or the curve was one of many. "
            "Fit it alone with a free parameter, or plot it instead."
        )

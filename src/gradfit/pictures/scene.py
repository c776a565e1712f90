"""The descent in three panels: the moving curve, the loss by epoch, and the path over the contours."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from gradfit.errors import InputError
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.landscape import Landscape
from gradfit.pictures.panel import Panel
from gradfit.pictures.scales import padded
from gradfit.pictures.surface import Surface
from gradfit.pictures.trails import LossPanel, Trail

SIZE = 11.2, 3.8
_MOST_ROWS = 10_000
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


def _remark(solutions: Sequence[Solution]) -> str:
    """Why a single run shows little, and how to see more."""
    estimate = solutions[0].estimate
    losses = estimate.history[:, 1]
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

    def __init__(
        self,
        figure: Figure,
        solutions: Sequence[Solution],
        log_x: bool | None = None,
        log_y: bool | None = None,
        histories: Sequence[np.ndarray] = (),
    ) -> None:
        self.solutions = solutions
        self.histories = histories or [solution.estimate.history for solution in solutions]
        self.histories = [history[np.isfinite(history).all(axis=1)] for history in self.histories]
        surface = Surface(solutions)
        self.trails = []
        for solution, history in zip(solutions, self.histories):
            points = surface.coordinates(solution, history[:, 2:])
            self.trails.append(Trail(run_label(solution), history[:, 0], history[:, 1], points))
        self.unit = step_name(solutions)
        left, middle, right = map(style.tidy, figure.subplots(1, 3, width_ratios=(1.2, 1, 1)))

        best = min(solutions, key=lambda solution: solution.estimate.loss)
        self.panel = panel = Panel(best, log_x, log_y, _MOST_ROWS)
        panel.set_scales(left)
        if panel.has_curve:
            panel.draw_rows(left)
            self.curves = [panel.draw_curve(left, style.colour(k)) for k in range(len(solutions))]
        else:
            panel.draw_curve(left, style.GUIDE, 1)
            left.set_xlim(padded(left, "x", panel.y, 0.15))
            looks = [style.dots(len(panel.y), style.colour(k)) for k in range(len(solutions))]
            self.curves = [left.plot([], [], **look)[0] for look in looks]
        panel.hold_view(left, np.array(padded(left, "y", panel.y, 0.1)))
        style.name_axes(left, panel.x_name, panel.y_name)
        style.set_title(left, solutions[0].model.text if len(solutions) > 1 else self.trails[0].label, 42)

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
            right.plot(*self.landscape.spot(centre), "+", color=style.INK, markersize=11, zorder=4)
        size = len(names)
        if size == 1:
            right.set_ylabel(loss_name)
        style.set_title(
            right, f"path over the loss ({size} parameters)" if size > 2 else "path over the loss"
        )

        if len(solutions) > 1:
            labels = [trail.label for trail in self.trails]
            place = {"loc": "outside upper center", "ncols": min(len(labels), 6)}
            style.add_legend(figure, self.landscape.lines, labels, **place)
        if remark := _remark(solutions):
            figure.supxlabel(remark, fontsize="medium", color=style.DATA)
        self.moving = [*self.curves, *self.losses.moving, *self.landscape.moving, self.counter]
        self.show(np.inf)

    def show(self, step: float) -> None:
        step = min(step, max(trail.steps[-1] for trail in self.trails))
        for solution, history, trail, line in zip(self.solutions, self.histories, self.trails, self.curves):
            entry = history[trail.reached(step) - 1]
            point = np.r_[entry[2:], solution.estimate.point[solution.parameters.size :]]
            line.set_data(*self.panel.trace(solution, point))
        self.losses.show(step)
        self.landscape.show(step)
        loss = f", loss {entry[1]:.4g}" if len(self.solutions) == 1 else ""
        self.counter.set_text(f"{self.unit} {step:,.0f}{loss}")


def check_descents(solutions: Sequence[Solution]) -> None:
    for solution in solutions:
        solution.with_rows("the descent")
    if not solutions or not all(map(has_descent, solutions)):
        raise InputError(
            "There is no descent to show: no parameter is free, or the curve was one of many. "
            "Fit it alone with a free parameter, or plot it instead."
        )

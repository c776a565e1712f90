"""The panel of one real output."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D

from gradfit.data.rows import Rows
from gradfit.errors import InputError
from gradfit.inference import prediction
from gradfit.inference.experiment import dose_times
from gradfit.inference.prediction import curve
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.bands import Band
from gradfit.pictures.components import split
from gradfit.pictures.dots import Dots
from gradfit.pictures.error_bars import error_bars
from gradfit.pictures.legends import Keys, inches_of
from gradfit.pictures.log_choice import wants_log_x
from gradfit.pictures.panel import Panel, frame_residuals
from gradfit.pictures.pens import Pen, plain_pen
from gradfit.pictures.points import varying
from gradfit.pictures.scales import (
    ZERO_STRETCH,
    break_at,
    mark_break,
    padded,
    spans_decades,
    use_log,
    view_of,
)

_GRID = 800
_UNKNOWN_DECADES = 3  # that are drawn above a zero, where no rows tell the least dose


class CurvePanel(Panel):
    """y against the one column that varies, or with several, against the fitted values.

    `table` is that of `rows_to_draw`. For some of its rows, `extent` is that of their columns.
    """

    def __init__(
        self,
        solution: Solution,
        table: np.ndarray,
        log_x: bool | None = None,
        log_y: bool | None = None,
        extent: np.ndarray | None = None,
    ) -> None:
        self.solution, inputs = solution, len(solution.columns)
        self.extent, self.is_whole = solution.extent if extent is None else extent, extent is None
        self.along, *others = varying(self.extent)
        self.has_curve = inputs == 1 or not (others or solution.couples_rows)
        self.has_rows = solution.problem is not None
        self.table, self.inputs, self.y, self.fitted = table, list(table[:inputs]), table[inputs], table[-1]
        self.weights = table[inputs + 1] if len(table) > inputs + 2 else None  # their roots
        self.sizes = solution.noise.sizes(self.fitted, solution.noise_columns(table)) if len(self.y) else 1.0
        self.sides = solution.noise.limit_sides(solution.noise_columns(table)) if len(self.y) else self.y
        self.rows = Rows(np.ascontiguousarray(table[:-1]), inputs)
        self.x, column = (
            self.inputs[self.along] if self.has_curve else self.fitted,
            solution.columns[self.along],
        )
        clock = solution.origin.clocks.get(column) if self.has_curve else None
        self.calendar = clock if clock and clock.origin else None
        if log_x and self.calendar:
            raise InputError(f"{column} holds dates, which have no logarithm. Leave log_x out.")
        may_be_log = self.has_curve and not self.calendar
        self.log_x = may_be_log and wants_log_x(solution, self.along, self.x) if log_x is None else log_x
        self.log_y = self._wants_log_y() if log_y is None else log_y
        self.x_name = f"predicted {solution.target}"
        self.y_name = f"observed {solution.target}"
        self.curve_name = "fit" if self.has_curve else "observed = predicted"
        if self.has_curve:
            self.x_name = column if self.calendar else solution.label(column)
            self.y_name = solution.label(solution.target)
        if self.has_curve and solution.noise.weighting == "trials":
            self.y_name += " / trials"

    def _wants_log_y(self) -> bool:
        """Only where the small values are fitted as closely, for their size, as the large ones."""
        if not (self.log_x or self.solution.noise.power == 1) or not spans_decades(self.y):
            return False
        return bool(((self.y < 3 * self.fitted) & (self.fitted < 3 * self.y)).all())

    def inputs_at(self, x: np.ndarray) -> list[np.ndarray]:
        """The other columns keep their one value."""
        return [x if k == self.along else np.full(len(x), low) for k, (low, _) in enumerate(self.extent)]

    def curve_at(self, x: np.ndarray) -> np.ndarray:
        return curve(self.solution, self.inputs_at(x))

    @cached_property
    def marks(self) -> np.ndarray:
        """The x for which a logarithmic axis is laid out."""
        low, high = self.extent[self.along]
        return (
            self.x
            if self.has_rows
            else np.array([low, high, low if low > 0 else high / 10**_UNKNOWN_DECADES])
        )

    @cached_property
    def y_marks(self) -> np.ndarray:
        return self.y if self.has_rows else self.curve_at(self.grid)

    @property
    def edge(self) -> float:
        """Where the axis resumes after its break, or 0 if it has none."""
        return break_at(self.marks) if self.log_x else 0.0

    def align(self, panels: Sequence["CurvePanel"]) -> None:
        if self is not panels[0]:
            self.marks = panels[0].marks
            return
        self.marks = np.concatenate([panel.marks for panel in panels])
        if self.log_y:
            self.y_marks = np.concatenate([panel.y_marks for panel in panels])

    @cached_property
    def grid(self) -> np.ndarray:
        """The x at which to draw the curve: even steps, and the rows at which those would miss a feature."""
        if self.solution.couples_rows:
            return self.solution.rows("the curve").surroundings.columns[0]
        low, high = self.extent[self.along]
        if np.isnan(low):
            raise InputError(
                f"No output reads {self.x_name}, so its range is not known. Use predict instead."
            )
        grid = np.linspace(low, high, _GRID)
        if self.log_x and high > 0:
            least = low if low > 0 else self.edge or self.marks[self.marks > 0].min() / 100
            grid = np.union1d(grid, np.geomspace(least, high, _GRID))
        doses = dose_times(self.solution)
        if len(doses := doses[(low < doses) & (doses <= high)]):  # the top and the foot of each jump
            grid = np.union1d(grid, [doses, doses - 1e-9 * (high - low)])
        if not self.has_rows:
            return grid
        with np.errstate(all="ignore"):
            misses = np.abs(np.interp(self.x, grid, self.curve_at(grid)) - self.fitted)
        return np.union1d(grid, self.x[~(misses <= 0.003 * np.ptp(self.y))])

    def placed(self, x: np.ndarray) -> Any:
        return self.calendar.moments(x) if self.calendar else x

    def laid_out(self, x: np.ndarray, *heights: np.ndarray) -> tuple[Any, ...]:
        """Lines as the axis takes them. Before a break they are level at their value at zero, then stop."""
        order = x.argsort(kind="stable")
        if not (edge := self.edge) or x[order[0]] != 0:
            return self.placed(x[order]), *[own[order] for own in heights]
        zero, rest = order[0], order[x[order] >= edge]
        stretch = np.r_[ZERO_STRETCH * edge, edge]
        return np.r_[stretch, x[rest]], *[np.r_[own[zero], own[zero], np.nan, own[rest]] for own in heights]

    def dots(self) -> Dots:
        bars, words = error_bars(self.solution.noise, self.y, self.weights)
        has_x_bars = bars and len(self.inputs) == 1 and self.solution.noisy_inputs
        x_bars = (self.x - self.table[-2], self.x + self.table[-2]) if has_x_bars else None
        name = super().dots().name if self.is_whole else "data"
        return Dots(name + words, self.x, self.y, self.sides, bars, x_bars)

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        """The curve; or with several columns, the rows at their predicted values."""
        evaluator = self.solution.evaluator
        if not self.has_curve:
            return evaluator.evaluate(self.inputs, point)[0], self.y
        return self.laid_out(self.grid, evaluator.evaluate(self.inputs_at(self.grid), point)[0])

    def draw_curve(self, ax: Axes, stroke: dict[str, Any]) -> Line2D:
        """With several columns, the line on which prediction and observation agree."""
        if self.has_curve:
            return super().draw_curve(ax, stroke)
        ends = np.linspace(min(self.x.min(), self.y.min()), max(self.x.max(), self.y.max()), _GRID)
        return ax.plot(ends, ends, **stroke)[0]

    def stage(self, ax: Axes, hues: Sequence[str]) -> list[Line2D]:
        if self.has_curve:
            return super().stage(ax, hues)
        ax.set_xlim(padded(ax, "x", self.y, 0.15))
        self.hold_view(ax, self.y, np.array(padded(ax, "y", self.y, 0.1)))
        return self.stage_rows(ax, hues)

    def band(self, kind: str, level: float) -> Band | None:
        if not self.has_curve or self.solution.estimate.status_name == "diverged":
            return None
        low, high = self.band_at(self.grid, kind, level)
        band = Band(f"{100 * level:g}% {kind} band", *self.laid_out(self.grid, low, high))
        return band if (np.isfinite(low) & (low < high)).any() else None

    def band_at(self, x: np.ndarray, kind: str, level: float) -> tuple[np.ndarray, np.ndarray]:
        solution, sigma = self.solution, None
        is_even = solution.common_weight is not None and solution.noise.knows_new_noise(
            solution.common_weight
        )
        if kind == "prediction" and not is_even and self.weights is not None:
            # A new point is taken to be as noisy as the rows beside it.
            order = self.x.argsort()
            sizes = self.sizes / solution.noise.standardised(self.weights, self.fitted)
            sigma = solution.assessed.error_scale * np.interp(x, self.x[order], sizes[order])
        return prediction.band(solution, self.inputs_at(x), kind, level, sigma)

    def draw_extras(self, ax: Axes, components: bool | None) -> tuple[Keys, list[np.ndarray]]:
        """The limits' key, and the components."""
        keys: Keys = {}
        if self.sides.any():
            keys["limit"] = next(line for line in reversed(ax.lines) if line.get_gid() == "limits")
        if not self.has_curve or components is False:
            return keys, []
        parts = split(self.solution, *self.inputs_at(self.grid))
        baseline, shapes = parts if components else parts.peaks()
        x, baseline, *tops = self.laid_out(self.grid, baseline, *[baseline + shape for shape in shapes])
        for k, top in enumerate(tops):
            hue = style.colour(1 + k % 5)
            ax.fill_between(x, baseline, top, color=hue, alpha=0.12, lw=0, zorder=0.9)
            keys.setdefault("components", ax.plot(x, top, "--", color=hue, lw=style.line(0.6))[0])
        return keys, tops

    def residuals(self) -> tuple[np.ndarray, str]:
        """With their name. Each is divided by the noise that the fit assumed, so a good fit leaves an even strip."""
        solution, residuals, name = self.solution, self.y - self.fitted, "residual"
        if solution.noisy_inputs:
            rows = solution.evaluator.adjusted(self.rows, solution.estimate.point)
            residuals = (rows.y - solution.evaluator.on_rows(rows, solution.estimate.point)[0]) * rows.weights
            name = "orthogonal\ndistance / σ"
        elif self.weights is not None:
            residuals = residuals * self.weights
            name = "residual / σ" if solution.noise.weighting == "sigma" else "weighted\nresidual"
        if solution.noise.residual_name:
            name = f"{solution.noise.residual_name}\nresidual"
        return solution.noise.standardised(residuals, self.fitted) / self.sizes, name

    def draw_residuals(self, ax: Axes) -> None:
        self.frame_residuals(ax, *self.residuals())
        self.scatter_residuals(ax, plain_pen())

    def frame_residuals(self, ax: Axes, residuals: np.ndarray, name: str) -> None:
        frame_residuals(ax, residuals, self.x_name, name)
        if self.edge:
            mark_break(ax, self.edge)

    def scatter_residuals(self, ax: Axes, pen: Pen) -> Line2D:
        return Dots("", self.x, self.residuals()[0], self.sides).draw(ax, pen, self.placed)

    def set_scales(self, ax: Axes) -> None:
        if self.log_x:
            use_log(ax, "x", self.marks)
        if self.log_y:
            use_log(ax, "y", self.y_marks)
        if self.calendar:
            dates = AutoDateLocator(minticks=2, maxticks=8 if inches_of(ax)[0] > 3.5 else 5)
            ax.xaxis.set_major_locator(dates)
            ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))

    def hold_view(self, ax: Axes, heights: np.ndarray, *others: np.ndarray) -> None:
        ax.set_ylim(view_of(ax, heights, others))
        if self.edge:
            ax.set_xlim(
                ZERO_STRETCH[0] * self.edge * 1.5, max(ax.get_xlim()[1], padded(ax, "x", self.marks)[1])
            )


class LevelPanel(CurvePanel):
    """An output that reads no column, and so is a constant. Its rows are drawn in their order."""

    def __init__(self, solution: Solution, table: np.ndarray, log_y: bool | None) -> None:
        super().__init__(solution, table, False, log_y)
        self.x, self.x_name, self.calendar = np.arange(1.0, len(self.y) + 1), "row", None
        self.grid, self.inputs = np.array([1.0, len(self.y) or solution.counts.used]), [self.x]

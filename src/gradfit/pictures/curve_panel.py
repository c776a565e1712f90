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
from gradfit.formula.structure import polynomial_coefficients
from gradfit.inference import prediction
from gradfit.inference.experiment import dose_times
from gradfit.inference.parts import expression_of
from gradfit.inference.prediction import curve
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.bands import Band
from gradfit.pictures.components import split
from gradfit.pictures.panel import Keys, Panel, frame_residuals
from gradfit.pictures.points import MOST_DRAWN, rows_to_draw
from gradfit.pictures.scales import padded, spans_decades, use_log, view_of

_GRID = 800
_MOST_ERROR_BARS = 500


class CurvePanel(Panel):
    """y against its one column, or with several, against the fitted values."""

    def __init__(
        self,
        solution: Solution,
        log_x: bool | None = None,
        log_y: bool | None = None,
        most: int = MOST_DRAWN,
        fills_gaps: bool = True,
    ) -> None:
        self.solution, inputs = solution, len(solution.columns)
        self.has_curve, self.has_rows = inputs == 1, solution.problem is not None
        is_bare_curve = self.has_curve and not self.has_rows
        table = np.empty((3, 0)) if is_bare_curve else rows_to_draw(solution, most, fills_gaps)
        self.inputs, self.y, self.fitted = list(table[:inputs]), table[inputs], table[-1]
        self.weights = table[inputs + 1] if len(table) > inputs + 2 else None  # their roots
        self.sizes = solution.noise.sizes(self.fitted, solution.noise_columns(table)) if len(self.y) else 1.0
        self.sides = solution.noise.limit_sides(solution.noise_columns(table)) if len(self.y) else self.y
        has_bars = solution.noise.weighting in ("sigma", "scaled") and 0 < len(self.y) <= _MOST_ERROR_BARS
        self.sigma = 1 / table[inputs + 1] if has_bars else None
        self.sigma_x = table[-2] if has_bars and self.has_curve and solution.noisy_inputs else None
        self.rows = Rows(np.ascontiguousarray(table[:-1]), inputs)
        self.x = self.inputs[0] if self.has_curve else self.fitted
        clock = solution.origin.clocks.get(solution.columns[0]) if self.has_curve else None
        self.calendar = clock if clock and clock.origin else None
        if log_x and self.calendar:
            raise InputError(f"{solution.columns[0]} holds dates, which have no logarithm. Leave log_x out.")
        self.log_x = self._wants_log_x() if log_x is None else log_x
        self.log_y = self._wants_log_y() if log_y is None else log_y
        self.x_name = f"predicted {solution.target}"
        self.y_name = f"observed {solution.target}"
        self.curve_name = "fit" if self.has_curve else "observed = predicted"
        if self.has_curve:
            self.x_name = solution.columns[0] if self.calendar else solution.label(solution.columns[0])
            self.y_name = solution.label(solution.target)

    def _wants_log_x(self) -> bool:
        model = self.solution.model
        if self.calendar or not self.has_curve or not spans_decades(self.x):
            return False
        # A straight line should look straight.
        parameters = self.solution.parameters
        is_polynomial = parameters.is_linear and polynomial_coefficients(
            expression_of(self.solution), model.columns[0]
        )
        return parameters.as_written and not is_polynomial

    def _wants_log_y(self) -> bool:
        """Only where the small values are fitted as closely, for their size, as the large ones."""
        if not (self.log_x or self.solution.noise.power == 1) or not spans_decades(self.y):
            return False
        return bool(((self.y < 3 * self.fitted) & (self.fitted < 3 * self.y)).all())

    @cached_property
    def grid(self) -> np.ndarray:
        """The x at which to draw the curve: even steps, and the rows at which those would miss a feature."""
        if self.solution.couples_rows:
            return self.solution.rows("the curve").surroundings.columns[0]
        low, high = self.solution.extent[0]
        if np.isnan(low):
            raise InputError(
                f"No output reads {self.x_name}, so its range is not known. Use predict instead."
            )
        grid = np.linspace(low, high, _GRID)
        if self.log_x and high > 0:
            least_positive = self.x[self.x > 0].min(initial=high if self.has_rows else high / 1e3)
            least = low if low > 0 else least_positive / 100
            grid = np.union1d(grid, np.geomspace(least, high, _GRID))
        doses = dose_times(self.solution)
        if len(doses := doses[(low < doses) & (doses <= high)]):  # the top and the foot of each jump
            grid = np.union1d(grid, [doses, doses - 1e-9 * (high - low)])
        if not self.has_rows:
            return grid
        with np.errstate(all="ignore"):
            misses = np.abs(np.interp(self.x, grid, curve(self.solution, [grid])) - self.fitted)
        return np.union1d(grid, self.x[~(misses <= 0.003 * np.ptp(self.y))])

    @property
    def marks(self) -> np.ndarray:
        """The x for which a logarithmic axis is laid out."""
        return self.x if self.has_rows else self.grid

    def placed(self, x: np.ndarray) -> Any:
        return self.calendar.moments(x) if self.calendar else x

    def draw_rows(self, ax: Axes) -> Line2D:
        if self.sigma is not None:
            bars: dict[str, Any] = {"fmt": "none", "ecolor": style.GUIDE, "elinewidth": 0.9, "zorder": 1.8}
            ax.errorbar(self.placed(self.x), self.y, self.sigma, **bars)
            if self.sigma_x is not None:
                ends = self.placed(self.x - self.sigma_x), self.placed(self.x + self.sigma_x)
                ax.hlines(self.y, *ends, color=style.GUIDE, linewidth=0.9, zorder=1.8)
        return self.draw_dots(ax, self.y)

    def draw_dots(self, ax: Axes, heights: np.ndarray) -> Line2D:
        """A limit is a triangle that points to where the true value lies."""
        dots = style.dots(len(heights))
        for side, marker in ((-1, "v"), (1, "^")):
            if (chosen := self.sides == side).any():
                look: Any = dots | {
                    "marker": marker,
                    "markerfacecolor": "none",
                    "markeredgewidth": 0.9,
                    "gid": "limits",
                }
                ax.plot(self.placed(self.x[chosen]), heights[chosen], **look)
        return ax.plot(self.placed(self.x[self.sides == 0]), heights[self.sides == 0], **dots)[0]

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        """The curve; or with several columns, the rows at their predicted values."""
        evaluator = self.solution.evaluator
        if not self.has_curve:
            return evaluator.evaluate(self.inputs, point)[0], self.y
        order = self.grid.argsort(kind="stable")
        return self.placed(self.grid[order]), evaluator.evaluate([self.grid], point)[0][order]

    def draw_curve(self, ax: Axes, hue: str = style.colour(0), width: float = 1.8) -> Line2D:
        """With several columns, the line on which prediction and observation agree."""
        if self.has_curve:
            return super().draw_curve(ax, hue, width)
        ends = np.linspace(min(self.x.min(), self.y.min()), max(self.x.max(), self.y.max()), _GRID)
        return ax.plot(ends, ends, color=hue, linewidth=width, zorder=3)[0]

    def stage(self, ax: Axes, hues: Sequence[str]) -> list[Line2D]:
        if self.has_curve:
            return super().stage(ax, hues)
        self.draw_curve(ax, style.GUIDE, 1)
        ax.set_xlim(padded(ax, "x", self.y, 0.15))
        self.hold_view(ax, np.array(padded(ax, "y", self.y, 0.1)))
        return [ax.plot([], [], **style.dots(len(self.y), hue))[0] for hue in hues]

    def band(self, kind: str, level: float) -> Band | None:
        solution = self.solution
        if not self.has_curve or solution.estimate.status_name == "diverged":
            return None
        low, high = self.band_at(self.grid, kind, level)
        order = self.grid.argsort(kind="stable")
        band = Band(f"{100 * level:g}% {kind} band", self.placed(self.grid[order]), low[order], high[order])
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
        return prediction.band(solution, [x], kind, level, sigma)

    def draw_extras(self, ax: Axes, components: bool | None) -> tuple[Keys, list[np.ndarray]]:
        """The limits' key, and the components."""
        keys: Keys = {}
        if self.sides.any():
            keys["limit"] = next(line for line in reversed(ax.lines) if line.get_gid() == "limits")
        if not self.has_curve or components is False:
            return keys, []
        parts = split(self.solution, self.grid)
        baseline, shapes = parts if components else parts.peaks()
        x, tops = self.placed(self.grid), [baseline + shape for shape in shapes]
        for k, top in enumerate(tops):
            ax.fill_between(x, baseline, top, color=style.colour(1 + k % 5), alpha=0.12, lw=0)
            keys.setdefault("components", ax.plot(x, top, "--", color=style.colour(1 + k % 5), lw=1.1)[0])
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
        residuals, name = self.residuals()
        frame_residuals(ax, residuals, self.x_name, name)
        self.draw_dots(ax, residuals)

    def set_scales(self, ax: Axes, ticks: int = 8) -> None:
        if self.log_x:
            use_log(ax, "x", self.marks, ticks)
        if self.log_y:
            use_log(ax, "y", self.y if self.has_rows else curve(self.solution, [self.grid]), ticks)
        if self.calendar:
            dates = AutoDateLocator(minticks=2, maxticks=max(ticks, 6))
            ax.xaxis.set_major_locator(dates)
            ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))

    def hold_view(self, ax: Axes, *others: np.ndarray) -> None:
        if self.sigma is not None:
            others = (*others, self.y - self.sigma, self.y + self.sigma)
        ax.set_ylim(view_of(ax, self.y if self.has_rows else curve(self.solution, [self.grid]), others))


class LevelPanel(CurvePanel):
    """An output that reads no column, and so is a constant. Its rows are drawn in their order."""

    def __init__(self, solution: Solution, log_x: bool | None, log_y: bool | None, most: int) -> None:
        super().__init__(solution, log_x, log_y, most)
        self.x, self.x_name, self.calendar = np.arange(1.0, len(self.y) + 1), "row", None
        self.grid = np.array([1.0, len(self.y) or solution.counts.used])

"""One fit's rows and curve on one axes: the core of the plot, the descent and the small multiples."""

from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D

from gradfit.data.rows import Rows
from gradfit.errors import InputError
from gradfit.formula.structure import polynomial_coefficients
from gradfit.inference.prediction import curve
from gradfit.inference.solution import Solution
from gradfit.pictures import style
from gradfit.pictures.points import MOST_DRAWN, rows_to_draw
from gradfit.pictures.scales import padded, spans_decades, use_log

_GRID = 800
_MOST_ERROR_BARS = 500


class Panel:
    """One fit's rows and curve: y against its one column, or with several, against the fitted values."""

    def __init__(
        self, solution: Solution, log_x: bool | None = None, log_y: bool | None = None, most: int = MOST_DRAWN
    ) -> None:
        self.solution, inputs = solution, len(solution.columns)
        self.has_curve, self.has_rows = inputs == 1, solution.problem is not None
        is_bare_curve = self.has_curve and not self.has_rows
        table = np.empty((3, 0)) if is_bare_curve else rows_to_draw(solution, most)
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
            parameters.expression, model.columns[0]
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
        grid = np.linspace(low, high, _GRID)
        if self.log_x and high > 0:
            least_positive = self.x[self.x > 0].min(initial=high if self.has_rows else high / 1e3)
            least = low if low > 0 else least_positive / 100
            grid = np.union1d(grid, np.geomspace(least, high, _GRID))
        if not self.has_rows:
            return grid
        with np.errstate(all="ignore"):
            misses = np.abs(np.interp(self.x, grid, curve(self.solution, [grid])) - self.fitted)
        return np.union1d(grid, self.x[~(misses <= 0.003 * np.ptp(self.y))])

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

    def trace(self, solution: Solution, point: np.ndarray) -> tuple[Any, np.ndarray]:
        """What shows the model at a point: its curve, or the rows at their predicted values."""
        if not self.has_curve:
            return solution.evaluator.evaluate(self.inputs, point)[0], self.y
        order = self.grid.argsort(kind="stable")
        return self.placed(self.grid[order]), solution.evaluator.evaluate([self.grid], point)[0][order]

    def draw_curve(self, ax: Axes, hue: str = style.colour(0), width: float = 1.8) -> Line2D:
        """With several columns, the line on which prediction and observation agree."""
        look: dict[str, Any] = {"color": hue, "linewidth": width, "zorder": 3}
        if self.has_curve:
            return ax.plot(*self.trace(self.solution, self.solution.estimate.point), **look)[0]
        ends = np.linspace(min(self.x.min(), self.y.min()), max(self.x.max(), self.y.max()), _GRID)
        return ax.plot(ends, ends, **look)[0]

    def set_scales(self, ax: Axes, ticks: int = 8) -> None:
        if self.log_x:
            use_log(ax, "x", self.x if self.has_rows else self.grid, ticks)
        if self.log_y:
            use_log(ax, "y", self.y if self.has_rows else curve(self.solution, [self.grid]), ticks)
        if self.calendar:
            dates = AutoDateLocator(minticks=2, maxticks=max(ticks, 6))
            ax.xaxis.set_major_locator(dates)
            ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))

    def hold_view(self, ax: Axes, *others: np.ndarray) -> None:
        """Show the rows, and as much of `others` as lies near them: a pole must not flatten the picture."""
        heights = [self.y if self.has_rows else curve(self.solution, [self.grid])]
        low, high = padded(ax, "y", heights[0], 0.25 if self.log_y else 1.0)
        if self.sigma is not None:
            others = (*others, self.y - self.sigma, self.y + self.sigma)
        heights += [values[(values > low) & (values < high)] for values in others]
        ax.set_ylim(padded(ax, "y", np.concatenate(heights)))

"""The panels of a complex output: Nyquist's plane, and Bode's magnitude and phase against x."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gradfit.inference import prediction
from gradfit.pictures import style
from gradfit.pictures.bands import Band
from gradfit.pictures.curve_panel import CurvePanel
from gradfit.pictures.dots import Dots
from gradfit.pictures.legends import new_legend
from gradfit.pictures.panel import Panel
from gradfit.pictures.pens import Pen, plain_pen
from gradfit.pictures.scales import use_log
from gradfit.pictures.sheet import Cell

_LOG_MAGNITUDE = 10  # times its least value, from which a magnitude gets a logarithmic axis


class ComplexPanel(Panel):
    """A view of the real and the imaginary curve together. They have the same rows."""

    def __init__(self, real: CurvePanel, imag: CurvePanel, name: str) -> None:
        self.real, self.imag, self.name = real, imag, name
        self.solution, self.has_rows, self.measured = real.solution, real.has_rows, real.y + 1j * imag.y
        self.inputs = real.inputs

    def cell(self, usual: Cell) -> Cell:
        return Cell(usual.width, max(usual.height, 4.0), 2.2, 2.2)

    @cached_property
    def grid(self) -> np.ndarray:
        return np.union1d(self.real.grid, self.imag.grid)

    def values(self, point: np.ndarray | None = None) -> np.ndarray:
        """On the grid; by default, of the fit."""
        point = self.solution.estimate.point if point is None else point
        real, imag = (
            own.solution.evaluator.evaluate(own.inputs_at(self.grid), point)[0]
            for own in (self.real, self.imag)
        )
        return real + 1j * imag

    @property
    def seen(self) -> np.ndarray:
        """The values that choose the axes."""
        return self.measured if self.has_rows else self.values()


class Nyquist(ComplexPanel):
    """The complex plane, on equal axes. Values that lie mostly below the real axis, as impedances do, are flipped."""

    has_residuals = False

    def __init__(self, real: CurvePanel, imag: CurvePanel, name: str) -> None:
        super().__init__(real, imag, name)
        seen = self.seen[np.isfinite(self.seen)]
        is_flipped = -seen.imag.min(initial=0) > 2 * seen.imag.max(initial=0) and (seen.real > 0).mean() > 0.9
        self.x, self.x_name = real.y, real.y_name
        self._orient(-1 if is_flipped else 1)

    def _orient(self, sign: int) -> None:
        self.sign, self.y, self.y_name = sign, sign * self.imag.y, "−" * (sign < 0) + self.imag.y_name

    def align(self, panels: Sequence["Nyquist"]) -> None:
        self._orient(panels[0].sign)

    def dots(self) -> Dots:
        across, up = self.real.dots(), self.imag.dots()
        bars = up.bars and (self.sign * up.bars[0], self.sign * up.bars[1])
        return up._replace(x=self.x, y=self.y, bars=bars, x_bars=across.bars)

    def set_scales(self, ax: Axes) -> None:
        ax.set_aspect("equal", "datalim")

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        values = self.values(point)
        return values.real, self.sign * values.imag


class Bode(ComplexPanel):
    """A real `measure` of the values, against x."""

    def __init__(self, real: CurvePanel, imag: CurvePanel, name: str) -> None:
        super().__init__(real, imag, name)
        self.x, self.x_name = real.x, real.x_name
        self.y = self.measure(self.measured, real.x)

    def placed(self, x: np.ndarray) -> Any:
        return self.real.placed(x)

    def rename(self, x: str | None, y: str | None) -> None:
        super().rename(x, y)
        self.real.rename(x, None)

    @np.errstate(all="ignore")
    def dots(self) -> Dots:
        """The two parts' bars are carried over by the chain rule."""
        real, imag, slope = self.real.dots(), self.imag.dots(), self.slope(self.measured)
        if not (real.bars and imag.bars):
            return super().dots()
        reach = np.hypot(slope.real * (real.bars[1] - real.y), slope.imag * (imag.bars[1] - imag.y))
        return real._replace(y=self.y, bars=(self.y - reach, self.y + reach), x_bars=None)

    def measure(self, values: np.ndarray, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def slope(self, values: np.ndarray) -> np.ndarray:
        """The measure's derivatives by the real and the imaginary part, as one complex number."""
        raise NotImplementedError

    def set_scales(self, ax: Axes) -> None:
        self.real.set_scales(ax)

    def trace(self, point: np.ndarray) -> tuple[Any, np.ndarray]:
        return self.real.laid_out(self.grid, self.measure(self.values(point), self.grid))

    @np.errstate(all="ignore")
    def band(self, kind: str, level: float) -> Band | None:
        """By the chain rule. The two parts' errors are correlated, but the noise of a new point is not."""
        if not (band := self.real.band(kind, level)):
            return None
        solution, values, slope = self.solution, self.values(), self.slope(self.values())
        gradient, noise = np.zeros((solution.parameters.size, len(values))), np.zeros(len(values))
        for own, factor in ((self.real, slope.real), (self.imag, slope.imag)):
            table = own.solution.evaluator.evaluate(
                own.inputs_at(self.grid), solution.estimate.point, len(gradient)
            )
            wide, narrow = (
                np.ptp(own.band_at(self.grid, k, level), axis=0) / 2 for k in (kind, "confidence")
            )
            gradient, noise = gradient + factor * table[1:], noise + factor**2 * (wide**2 - narrow**2)
        reach = prediction.quantile(solution, level) * solution.assessed.error_of(gradient)
        middle, reach = self.measure(values, self.grid), np.sqrt(reach**2 + noise)
        return Band(band.name, *self.real.laid_out(self.grid, middle - reach, middle + reach))

    def hold_view(self, ax: Axes, heights: np.ndarray, *others: np.ndarray) -> None:
        self.real.hold_view(ax, heights, *others)

    def draw_residuals(self, ax: Axes) -> None:
        (real, name), (imag, _) = self.real.residuals(), self.imag.residuals()
        self.real.frame_residuals(ax, np.concatenate([real, imag]), name)
        keys = {
            "real": self.real.scatter_residuals(ax, plain_pen()),
            "imaginary": self.imag.scatter_residuals(ax, Pen("", style.colour(1), "s", is_open=True)),
        }
        place: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2}
        new_legend(ax, keys, handletextpad=0, borderaxespad=0, **place)


class Magnitude(Bode):
    def __init__(self, real: CurvePanel, imag: CurvePanel, name: str, log_y: bool | None) -> None:
        super().__init__(real, imag, name)
        self.y_name, sizes = f"|{name}|" if name.isidentifier() else "magnitude", np.abs(self.seen)
        is_wide = real.log_x and 0 < _LOG_MAGNITUDE * np.nanmin(sizes) < np.nanmax(sizes)
        self.log_y = is_wide if log_y is None else log_y

    def measure(self, values: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.abs(values)

    def slope(self, values: np.ndarray) -> np.ndarray:
        return values / np.abs(values)

    def set_scales(self, ax: Axes) -> None:
        super().set_scales(ax)
        if self.log_y:
            use_log(ax, "y", np.abs(self.seen))


class Phase(Bode):
    y_name = "phase (°)"

    def measure(self, values: np.ndarray, x: np.ndarray) -> np.ndarray:
        """In the turn that lies nearest to the fitted curve's phase, which is followed without jumps."""
        fitted = np.unwrap(np.nan_to_num(np.angle(self.values(), deg=True)), period=360)
        near = np.interp(x, self.grid, fitted)
        return near + (np.angle(values, deg=True) - near + 180) % 360 - 180

    def slope(self, values: np.ndarray) -> np.ndarray:
        return np.degrees(1) * 1j / values.conj()

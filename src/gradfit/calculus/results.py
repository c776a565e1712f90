"""What `minimize` and `taylor` return."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from gradfit.calculus.newton import Path
from gradfit.descent.methods import Descent, method_label
from gradfit.engine.estimate import Step
from gradfit.errors import InputError, Note
from gradfit.files import PathLike
from gradfit.formula.function import Function
from gradfit.formula.printing import number_text, shifted_text, sum_text
from gradfit.formula.tokens import quote_as_base
from gradfit.text import aligned, counted, for_terminal, note_paragraph

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Minimum:
    """Where a descent ended. It is a minimum only if `converged`."""

    _function: Function
    _path: Path
    method: Descent | None
    _bounds: np.ndarray

    @property
    def _end(self) -> np.ndarray:
        history = self._path.history
        return history[history[:, 1].argmin() if self.status == "diverged" else -1]

    @property
    def params(self) -> dict[str, float]:
        return self._function.named(self._end[2:])

    @property
    def value(self) -> float:
        return float(self._end[1]) + 0.0

    @property
    def gradient(self) -> dict[str, float]:
        return self._function.named(self._function.gradient(self._end[2:]))

    @property
    def status(self) -> str:
        return self._path.status

    @property
    def converged(self) -> bool:
        """True only where the end point was checked to be a local minimum."""
        return self.status == "converged"

    @property
    def notes(self) -> list[Note]:
        held = [
            Note("at_bound", f"{name} ended on its {'lower' if value == low else 'upper'} bound, {value:g}.")
            for (name, value), low, high in zip(self.params.items(), *self._bounds)
            if low < high and value in (low, high)
        ]
        return [self._path.note, *held] if self._path.note else held

    @property
    def history(self) -> list[Step]:
        """The start, then each step; `loss` is the formula's value. A long run is thinned."""
        return [Step(int(row[0]), float(row[1]), self._function.named(row[2:])) for row in self._path.history]

    def plot(self, path: PathLike | None = None, **options: Any) -> "Figure":
        """The function with its gradient, and the way down."""
        return plot_minima([self], path, **options)

    def animate(self, path: PathLike | None = None) -> Any:
        """The descent as a GIF or an MP4. What it returns plays in a notebook."""
        return animate_minima([self], path)

    def __str__(self) -> str:
        method, steps, gradient = self.method, int(self._path.history[-1, 0]), self.gradient
        way = f"{counted(steps, 'step')} of {method.description}" if method else counted(steps, "Newton step")
        heading = "minimum of" if self.converged else "end of the descent on"
        rows = [[f"  {name}", f"{value:.10g}"] for name, value in self.params.items()]
        if not self.converged:
            rows = [[*row, f"  slope {slope:.3g}"] for row, slope in zip(rows, gradient.values())]
        blocks = [
            f"{heading} {textwrap.shorten(self._function.text, 300)}",
            aligned(rows, left=1),
            f"value   {self.value:.10g}\nstatus  {self.status} after {way}",
            *map(note_paragraph, self.notes),
        ]
        return for_terminal("\n\n".join(blocks))

    __repr__ = __str__


def _trails(minima: Sequence[Minimum]) -> dict[str, np.ndarray]:
    return {method_label(minimum.method): minimum._path.history for minimum in minima}


def plot_minima(minima: Sequence[Minimum], path: PathLike | None, **options: Any) -> "Figure":
    from gradfit.pictures.functions import plot_function

    f = minima[0]._function
    return plot_function(
        f.names, f.value, f.gradient, trails=_trails(minima), path=path, **{"title": f.text} | options
    )


def animate_minima(minima: Sequence[Minimum], path: PathLike | None) -> Any:
    from gradfit.pictures.functions import animate_function

    f = minima[0]._function
    return animate_function(f.names, f.value, f.gradient, _trails(minima), title=f.text, path=path)


class Taylor:
    """A Taylor polynomial. Calling it evaluates it, and its text is a formula that gradfit reads."""

    def __init__(self, function: Function, at: float, coefficients: list[float]) -> None:
        self._function, self.at, self._coefficients = function, at, coefficients
        self.variable = function.names[0] if function.names else "x"

    @property
    def coefficients(self) -> list[float]:
        """Of (x - at)^k, lowest first."""
        return list(self._coefficients)

    @property
    def order(self) -> int:
        return len(self._coefficients) - 1

    def __call__(self, x: Any) -> Any:
        try:
            offset = np.asarray(x, np.float64) - self.at
        except (TypeError, ValueError) as error:
            raise InputError("A Taylor polynomial takes a number or an array of numbers.") from error
        with np.errstate(all="ignore"):
            values = np.polyval(self._coefficients[::-1], offset)
        return values if offset.ndim else float(values)

    def plot(self, path: PathLike | None = None, **options: Any) -> "Figure":
        """The function, with this polynomial and some of lower order."""
        from gradfit.pictures.functions import plot_taylor

        orders = [k for k, value in enumerate(self._coefficients) if value and k] or [0]
        shown = [orders[k] for k in np.unique(np.linspace(0, len(orders) - 1, 5).round().astype(int))]
        polynomials = {k: Taylor(self._function, self.at, self._coefficients[: k + 1]) for k in shown}
        f = self._function
        return plot_taylor(
            self.variable,
            lambda x: f.value(x[None]),
            polynomials,
            self.at,
            path=path,
            **{"title": f.text} | options,
        )

    def __str__(self) -> str:
        base = quote_as_base(self.variable)
        base = shifted_text(base, self.at) if self.at else base
        powers = ["", base, *[f"{base}^{k}" for k in range(2, self.order + 1)]]
        terms = [_term(value, power) for value, power in zip(self._coefficients, powers) if value]
        return for_terminal(sum_text(terms or ["0"]))

    __repr__ = __str__


def _term(coefficient: float, power: str) -> str:
    """x^3/6 rather than 0.16666666666666666*x^3."""
    if coefficient < 0:
        return "-" + _term(-coefficient, power)
    top, bottom = Fraction(coefficient).limit_denominator(10**8).as_integer_ratio()
    if not power:
        return number_text(coefficient)
    if top / bottom != coefficient or top >= 1000 or (top > 1 and len(number_text(coefficient)) < 8):
        return f"{number_text(coefficient)}*{power}"
    numerator = f"{top}*{power}" if top > 1 else power
    return f"{numerator}/{bottom}" if bottom > 1 else numerator

"""`Part`, one curve of a fitted model."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradfit.data.clock import Clock
from gradfit.data.complex_columns import with_parts
from gradfit.data.pairing import paired
from gradfit.data.points import Points, points_in
from gradfit.data.stack import Stack, StackBinding
from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.inference import prediction
from gradfit.inference.inversion import Inverse
from gradfit.inference.parts import CurveSolution, PartSolution, is_measured, is_shape
from gradfit.inference.solution import Solution
from gradfit.results.unknowns import Unknowns
from gradfit.tables.arrays import as_array, as_numbers
from gradfit.tables.quantities import in_unit
from gradfit.tables.sources import as_table
from gradfit.text import for_terminal, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Part:
    """An output, a definition or a component. A complex one has two real curves, and gives complex values."""

    def __init__(self, name: str, curves: Sequence[Solution]) -> None:
        self.name, self._curves, self._first = name, curves, curves[0]

    def _joined(self, values: Sequence[np.ndarray]) -> np.ndarray:
        return values[0] if len(values) == 1 else values[0] + 1j * values[1]

    @property
    def inputs(self) -> list[str]:
        """The columns that it reads, as the table names them."""
        return list(self._first.columns)

    @property
    def variables(self) -> list[str]:
        """The model's names for the `inputs`."""
        return list(self._first.model.columns)

    @property
    def clocks(self) -> dict[str, Clock]:
        """The origin and unit of each column of dates or durations."""
        return dict(self._first.origin.clocks)

    @property
    def target(self) -> str:
        """Its name in the table's words."""
        return self._first.target if len(self._curves) == 1 else self.name

    @property
    def real_parts(self) -> list["Part"]:
        """Itself, or if it is complex, its real and its imaginary part."""
        curves = [curve for curve in self._curves if isinstance(curve, PartSolution)]
        return [Part(curve.name, [curve]) for curve in curves] if len(curves) > 1 else [self]

    @property
    def is_measured(self) -> bool:
        """Whether it was fitted to data, and so has residuals and a prediction band."""
        return is_measured(self._first)

    @property
    def table(self) -> int:
        """With several tables, the position of an output's own among them."""
        binding = self._first.origin.selection.binding
        if isinstance(self._first, CurveSolution) and isinstance(binding, StackBinding):
            return binding.members[self._first.number].table
        return 0

    @property
    def is_shape(self) -> bool:
        """Whether its value is the distance from a shape."""
        return is_shape(self._first)

    @property
    def knows_new_noise(self) -> bool:
        """Whether a prediction band can do without `sigma`."""
        return self.is_measured and all(own.knows_new_noise for own in self._curves)

    def predict(self, x: Any) -> Any:
        """At values, or at a dict or frame of columns."""
        inputs, shape = prediction.read_inputs(self._first, x)
        return prediction.shaped(
            self._joined([prediction.curve(curve, inputs) for curve in self._curves]), shape
        )

    def band(
        self, x: Any, kind: str = "confidence", level: float = 0.95, sigma: Any = None
    ) -> tuple[Any, Any]:
        """(low, high) for the curve, or with kind="prediction" for a new point whose noise is `sigma`."""
        _, x, _, sigma = paired(None, x, None, sigma)
        inputs, shape = prediction.read_inputs(self._first, x)
        bands = [prediction.band(curve, inputs, kind, level, sigma) for curve in self._curves]
        low, high = (prediction.shaped(self._joined(ends), shape) for ends in zip(*bands))
        return low, high

    def extrapolates(self, x: Any) -> Any:
        """Whether any input lies outside its range, at each point."""
        inputs, shape = prediction.read_inputs(self._first, x)
        outside = [(x < low) | (x > high) for x, (low, high) in zip(inputs, self._first.extent)]
        return np.any(outside, axis=0).reshape(shape)[()]

    def points(self, data: Any) -> Points:
        """What it was fitted to, read from the table as the fit read it, with the rows that `where` left out."""
        if not self.is_measured or len(self._curves) > 1:
            raise InputError(
                f"{self.name} is no real output, so it has no points. Use one, or its real_parts."
            )
        table, selection = as_table(data), self._first.origin.selection
        if isinstance(self._first, CurveSolution) and isinstance(selection, Stack):
            number = self._first.number
            table = with_parts(table, selection.binding.members[number].complex)
            selection = selection.members[number]
        return points_in(table, selection)

    def scaled(self, points: Points, predicted: np.ndarray) -> tuple[np.ndarray, str]:
        """The points' residuals over the noise that the loss and the weights assume, and a name for them."""
        noise = self._first.noise
        name = "residual" if points.weights is None or (points.weights == 1).all() else "weighted residual"
        name = "residual / σ" if points.sigma is not None else name
        residuals = (points.y - predicted) * (1.0 if points.weights is None else points.weights)
        if noise.has_own_likelihood:  # its sizes are known only for the rows that were fitted
            return residuals, name
        with np.errstate(all="ignore"):
            residuals = noise.standardised(residuals, predicted)
        return residuals, f"{noise.residual_name} residual" if noise.residual_name else name

    def terms(self, x: Any, only_peaks: bool = False) -> list[np.ndarray]:
        """Each curved term of a sum, standing on the baseline. A curve of one term has none."""
        from gradfit.pictures.components import split

        if len(self._curves) > 1 or len(self.inputs) > 1:
            raise InputError("Only a real curve in one column can be split into terms. Use fit.parts.")
        found = split(self._first, prediction.read_inputs(self._first, x)[0][0])
        baseline, shapes = found.peaks() if only_peaks else found
        return [baseline + shape for shape in shapes] if len(shapes) > 1 else []

    @property
    def residuals(self) -> np.ndarray:
        """y - prediction, for each row that was used."""
        rows = [curve.rows("the residuals") for curve in self._curves]
        return self._joined(
            [own.y - prediction.curve(curve, list(own.x)) for curve, own in zip(self._curves, rows)]
        )

    @property
    def residual_sd(self) -> float:
        """With several outputs it is in this one's own unit, whatever its weight."""
        squares, freedom = np.sum([curve.leftover for curve in self._curves], axis=0).tolist()
        return math.sqrt(squares / freedom) if freedom > 1e-6 else math.nan

    @property
    def _real_curve(self) -> Solution:
        if len(self._curves) > 1:
            names = " or ".join(repr(curve.target) for curve in self._curves)
            raise InputError(f"A complex curve cannot be inverted, so invert one of its parts: {names}.")
        return self._first

    def invert(
        self, y: Any, kind: str = "confidence", level: float = 0.95, sigma: Any = None, *, strict: bool = True
    ) -> tuple[Any, Any, Any]:
        """(x, low, high) at which the curve is y. Use kind="prediction" if y is one noisy measurement.

        A y with no single x is refused, or if not `strict`, gets NaN.
        """
        solution = self._real_curve
        y = as_array(in_unit(solution.origin.units.get(solution.target), y, "y"))
        values = as_numbers(y.ravel(), "y")
        if values.dtype.kind != "f" or (strict and not np.isfinite(values).all()):
            raise InputError("y must be finite numbers.")
        inverse = Inverse(solution)
        found = inverse.with_intervals(values, kind, level, sigma).T
        for value in values[np.isnan(found[:, 0])] if strict else ():
            raise inverse.failure_at(value)[1]
        clock = solution.origin.clocks.get(solution.columns[0])
        if clock:
            found = clock.moments(np.where(np.isfinite(found), found, np.nan))
        x, low, high = (
            part.reshape(np.shape(y)) if np.ndim(y) else part[0] if clock else float(part[0])
            for part in found.T
        )
        return x, low, high

    def unknowns(
        self,
        data: Any,
        y: Any = None,
        *,
        by: Any = None,
        dilution: Any = None,
        level: float = 0.95,
        sigma: Any = None,
    ) -> Unknowns:
        """As `Fit.unknowns`, on this curve."""
        return Unknowns([self._real_curve], {}, data, y, by, dilution, level, sigma)

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None, **options: Any) -> "Figure":
        """The curve with its band, and an output's data and residuals. With `path`, the figure is also written."""
        from gradfit.pictures.outputs import plot_outputs

        return plot_outputs({self.name: self._curves}, path, ax=ax, **options)

    def __repr__(self) -> str:
        return for_terminal(f"<Part {self.name}, from {listing(self.inputs)}>")


class Parts(dict[str, Part]):
    """By name."""

    def __missing__(self, name: str) -> Part:
        raise KeyError(f"The model has no part {name!r}. Use one of: {listing(list(self), 30)}.")

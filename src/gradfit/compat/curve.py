"""What `curve_fit` solves: a function of any xdata as a model, with its rows."""

import functools
import weakref
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from gradfit.compat.arguments import FEW_ROWS
from gradfit.compat.gaps import AcrossGaps, Gaps
from gradfit.data.binding import Names
from gradfit.data.pairing import row_labels
from gradfit.data.rows import Rows
from gradfit.engine.state import Solver
from gradfit.errors import InputError
from gradfit.fitting.request import Request
from gradfit.models.calling import Caller
from gradfit.models.function import FunctionModel, caller_of
from gradfit.models.traced import Trace
from gradfit.noise.covariance import whiten
from gradfit.solvers.problem import Problem
from gradfit.tables.arrays import FLOAT

# Each takes the square of a residual, in units of f_scale, to its share of the loss.
ROBUST_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "soft_l1": lambda z: 2 * z / (np.sqrt(1 + z) + 1),
    "huber": lambda z: np.where(z <= 1, z, 2 * np.sqrt(z) - 1),
    "cauchy": np.log1p,
    "arctan": np.arctan,
}
# Functions that did something untraceable to a parameter. Real calls are always right, so no new try is owed.
_UNTRACEABLE: weakref.WeakSet[Any] = weakref.WeakSet()


def copier(x: Any) -> Callable[[], Any]:
    """What gives each call its x. Only arrays and pandas objects are known to be safe to copy."""
    return x.copy if isinstance(x, np.ndarray) or hasattr(x, "iloc") else lambda: x


class Curve:
    """A function with its data.

    `weights` are the roots of the rows' weights, or None. `checked` says that x was checked for NaN.
    """

    def __init__(
        self,
        function: Any,
        x: Any,
        y: np.ndarray,
        weights: Any,
        parameters: Names,
        checked: bool,
        gaps: Gaps | None,
    ) -> None:
        self.x_is_finite = checked and isinstance(x, np.ndarray)
        self.function, self.y, self.weights, self.parameters = function, y, weights, parameters
        self.fresh_x = copier(x)
        self.columns, self.axis = _columns(x, len(y))
        self.gaps, self.whole_x = gaps, gaps.x if gaps else x

    def traced(self, request: Request) -> Problem | None:
        """First with x traced too. Failing that, whatever the function makes of x alone becomes columns."""
        function, rows, columns = self.function, len(self.y), self.columns
        if self.gaps:
            rows, columns = self.gaps.rows, _columns(self.whole_x, self.gaps.rows)[0]
        if type(function) is FunctionType and function in _UNTRACEABLE:
            return None
        start = list(map(request.constraints.start.get, self.parameters))
        labels, axis = row_labels(self.whole_x), _columns(self.whole_x, rows)[1] if self.gaps else self.axis
        trace = Trace(function, self.parameters, start, columns, axis, rows, labels) if columns else None
        if not (trace and (trace.model or trace.recording.failed_on(len(start)))):
            columns = []
            trace = Trace(self._on_real_x, self.parameters, start, columns, None, rows, labels)
            if trace.is_reordered:  # what the function made of x alone may have lost its labels
                return None
        if trace.model is None:
            if type(function) is FunctionType and trace.recording.failed_on(len(start)):
                _UNTRACEABLE.add(function)
            return None
        inputs = columns + trace.captured
        if self.gaps:
            inputs = [column[self.gaps.places] for column in inputs]
        unchecked = inputs[len(columns) :] if self.x_is_finite else inputs
        if unchecked and not all(np.isfinite(column).all() for column in unchecked):
            return None
        source = self._rows(inputs, self.y, self.weights)
        problem = request.problem(trace.model, source, as_written=bool(request.constraints.bounds))
        if not problem.parameters.as_written:  # a polynomial takes one step, and no start would shorten it
            problem.start = {}
        return problem

    def _on_real_x(self, _: None, *values: Any) -> Any:
        return self.function(copier(self.whole_x)(), *values)

    def called(
        self, request: Request, jacobian: Any, transform: "Transform | None", step: float | None
    ) -> Problem:
        """The function gets xdata itself. The one column only gives the search its scale."""
        function = self.function
        if self.gaps:
            across = AcrossGaps(function, self.gaps, copier(self.whole_x), self.fresh_x)
            function, jacobian = across.curve, jacobian and functools.partial(across.derivatives, jacobian)
        caller = caller_of(function, self.parameters, request.constraints, _CurveCaller)
        caller.fresh_x, caller.shape, caller.transform = self.fresh_x, self.y.shape, transform
        caller.step = step or caller.step
        derivatives = jacobian and functools.partial(self._derivatives, jacobian, transform)
        has_scale = self.columns and (self.x_is_finite or np.isfinite(self.columns[0]).all())
        column = self.columns[0] if has_scale else np.arange(float(len(self.y)))
        rows = self._rows([column], *((transform.y, None) if transform else (self.y, self.weights)))
        problem = request.problem(FunctionModel(caller, self.parameters, 1, derivatives), rows)
        problem.evaluator.idle_solvers = _idle_solvers(len(self.parameters), bool(jacobian))
        return problem

    def _derivatives(
        self, jacobian: Any, transform: "Transform | None", values: Sequence[float]
    ) -> np.ndarray:
        matrix, shape = np.asarray(jacobian(self.fresh_x(), *values), float), (len(self.y), len(values))
        if matrix.shape != shape and (matrix.size != shape[0] * shape[1] or 1 not in shape):
            raise InputError(f"jac returned the shape {matrix.shape}. Make it return {shape}.")
        matrix = matrix.reshape(shape)
        return (transform.whiten(matrix) if transform else matrix).T

    @staticmethod
    def _rows(columns: list[np.ndarray], y: np.ndarray, weights: np.ndarray | None) -> Rows:
        held = [*columns, y] if weights is None else [*columns, y, weights]
        return Rows(
            np.array(held) if len(y) <= FEW_ROWS else list(map(np.ascontiguousarray, held)), len(columns)
        )


class Transform:
    """Correlated noise and a robust loss, as a change of y and of the curve after which squares are right."""

    def __init__(
        self, y: np.ndarray, weights: Any, factor: np.ndarray | None, loss: Any, scale: float
    ) -> None:
        self.weights, self.factor, self.loss, self.scale = weights, factor, loss, scale
        self.y = self.whiten(y)

    def whiten(self, values: np.ndarray) -> np.ndarray:
        if self.factor is None:
            return values if self.weights is None else (values.T * self.weights).T
        return whiten(self.factor, values)

    def __call__(self, curve: np.ndarray) -> np.ndarray:
        curve = self.whiten(np.broadcast_to(curve, self.y.shape))
        if self.loss is None:
            return curve
        residuals = (curve - self.y) / self.scale
        return self.y + self.scale * np.copysign(np.sqrt(self.loss(residuals**2)), residuals)


class _CurveCaller(Caller):
    """A caller that passes xdata itself, whatever that is."""

    fresh_x: Callable[[], Any]
    shape: tuple[int]
    transform: Transform | None

    def __call__(self, _: Any, values: Sequence[float]) -> np.ndarray:
        curve = self.function(self.fresh_x(), *values)
        if not (type(curve) is np.ndarray and curve.dtype is FLOAT and curve.shape == self.shape):
            curve = self.checked(curve, *self.shape)
        return self.transform(curve) if self.transform else curve


@functools.lru_cache(maxsize=32)
def _idle_solvers(size: int, has_jacobian: bool) -> list[Solver]:
    """Each call has a new model, but a solver is dear to make and suits any model of its size."""
    return []


def _columns(x: Any, rows: int) -> tuple[list[np.ndarray], int | None]:
    """The columns in x and the axis along which they lie, or none if x is not a table of the rows."""
    if not isinstance(x, np.ndarray):
        is_series = getattr(x, "ndim", 0) == 1 and getattr(getattr(x, "dtype", None), "kind", "O") in "iuf"
        x = np.asarray(x if is_series else [], float)
    if not x.flags.aligned:
        x = x.copy()
    if x.ndim == 1:
        return [x] if len(x) == rows else [], None
    if x.ndim > 1 and len(x) and x[0].size == rows:
        return list(x.reshape(len(x), rows)), 0
    if x.ndim == 2 and len(x) == rows:
        return list(x.T), 1
    return [x.reshape(-1)] if x.size == rows else [], None

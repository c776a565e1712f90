"""What the solver found, as a view of the numbers that it returned. Nothing above the engine knows their places."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gradfit.engine import state, sweep
from gradfit.engine.state import CONVERGED, HEADER, HISTORY_LENGTH, VALUES, Solver, history_offset

ROUNDING = 1e-26  # the share of the squares of y below which a loss is only rounding error


class Step(NamedTuple):
    """An entry of the history. `loss` is the mean over the rows."""

    step: int
    loss: float
    params: dict[str, float]


def _field(place: int, kind: type = float) -> Any:
    """A plain number for one curve, and an array for many."""

    def read(self: "Estimate") -> Any:
        numbers = self.numbers
        return kind(numbers.item(place)) if numbers.ndim == 1 else numbers[place].astype(kind, copy=False)

    def write(self: "Estimate", value: Any) -> None:
        self.numbers[place] = value

    return property(read, write)


def _lengths(columns: np.ndarray) -> np.ndarray:
    """Of many, by their squares, which is several times as fast wherever those stay within float64."""
    if columns.ndim > 2:
        squares = np.einsum("...ij,...ij->...j", columns, columns)
        if squares.size and squares.min() > 1e-280 and squares.max() < 1e280:
            return np.sqrt(squares)
    return np.hypot.reduce(columns, axis=-2, initial=0.0)


class Estimate:
    """A point with its loss, status and errors, in the solver's order and basis; or one for each of many curves.

    For many, `numbers` has a column and `point` a row for each curve, and there is no history. The covariance
    is error_scale² FᵀF, where F is `covariance_factor`.
    """

    structured: bool | None = None  # the verdict on the residuals, once there is one
    is_confirmed = False  # whether several descents of a search ended here
    is_scanned = False  # whether its jumps and kinks have been tried between other rows
    equivalents: Any = ()  # points that draw the same curve, as a search found them
    exact_values: Any = None  # the user's parameters and their errors, where a basis would cost them digits
    exact_errors: Any = None
    noise: Any = None  # as fitted, if it has parameters; `joint` is then the estimate that holds those too
    joint: Any = None
    _history: Any = None

    status = _field(state.STATUS, int)
    rank = _field(state.RANK, int)
    ill_determined = _field(state.ILL_DETERMINED, bool)  # flat in some parameter, or hardly beats a constant
    rejected_steps = _field(state.REJECTED_STEPS)
    error_scale = _field(state.ERROR_SCALE)
    robust_scale = _field(state.ROBUST_SCALE)
    pearson = _field(state.PEARSON)  # the squared residuals, each divided by the noise that the loss assumes
    merit = _field(state.MERIT)  # the loss, or for a robust one clipped squares, which compare across scales
    start_replaced = _field(state.START_REPLACED, bool)
    is_ambiguous = _field(state.AMBIGUOUS, bool)  # other values, as plausible, draw the same curve
    is_uneven = _field(state.UNEVEN, bool)  # of one among many curves: what its errors allow for
    is_correlated = _field(state.CORRELATED, bool)
    loss = _field(HEADER + sweep.LOSS)  # infinite where the curve could not be computed
    rss = _field(HEADER + sweep.RSS)
    rows = _field(HEADER + sweep.COUNT, int)
    weight = _field(HEADER + sweep.WEIGHT)
    y_size = _field(HEADER + sweep.Y_SIZE)
    y_sum = _field(HEADER + sweep.Y_SUM)
    y_squares = _field(HEADER + sweep.Y_SQUARES)
    serial = _field(HEADER + sweep.SERIAL)
    clipped = _field(HEADER + sweep.CLIPPED)
    rho_second = _field(HEADER + sweep.RHO_SECOND)

    def __init__(self, numbers: np.ndarray, point: np.ndarray, size: int) -> None:
        self.numbers, self.point, self.size = numbers, point, size

    @classmethod
    def of(cls, solver: Solver) -> "Estimate":
        size = solver.size
        end = solver.history_offset + min(solver.steps, HISTORY_LENGTH) * (size + 2)
        return cls(solver.arrays.result[:end].copy(), solver.whole_point.copy(), size)

    @classmethod
    def blank(cls, points: np.ndarray, size: int) -> "Estimate":
        """A failure at each point, to be filled in."""
        numbers = np.zeros((*points.shape[:-1], cls.width(size))).T
        blank = cls(numbers, points, size)
        blank.status, blank.loss, blank.merit = state.DIVERGED, math.inf, math.inf
        return blank

    @staticmethod
    def width(size: int) -> int:
        return history_offset(size)

    def take(self, chosen: Any) -> "Estimate":
        return Estimate(self.numbers.T[chosen].T, self.point[chosen], self.size)

    def put(self, chosen: Any, other: "Estimate") -> None:
        width = min(len(self.numbers), len(other.numbers))  # one curve's numbers end in its history
        self.numbers.T[chosen, :width], self.point[chosen] = other.numbers[:width].T, other.point

    def unless(self, where: Any, other: "Estimate") -> "Estimate":
        """This, or for the curves marked, the other."""
        if self.numbers.ndim == 1:
            return other if where else self
        self.put(where, other.take(where))
        return self

    @property
    def status_name(self) -> str:
        return state.STATUSES[self.status]

    @property
    def converged(self) -> Any:
        return self.status == CONVERGED

    @property
    def is_unsound(self) -> Any:
        return (self.status != CONVERGED) | self.ill_determined

    @property
    def rounding(self) -> Any:
        """A sum of squares that rounding alone could leave."""
        return ROUNDING * self.y_size

    @property
    def variation(self) -> Any:
        """The sum of squares of y about its mean."""
        return self.y_squares - self.y_sum * (self.y_sum / (self.weight + 1e-300))

    @property
    def is_exact(self) -> Any:
        limit = 1e4 * self.rounding  # in the loss's units
        return ((self.pearson <= limit) & (abs(self.loss) <= limit)) | (self.rss <= 1e-18 * self.variation)

    @np.errstate(all="ignore")
    def is_better(self, old: "Estimate", margin: Any = 1e-7) -> Any:
        """Whether this wins by more than rounding, or ties and has converged where the old one has not."""
        gain = old.merit - self.merit
        slack = margin * abs(self.merit) + np.sign(margin) * self.rounding
        return (gain > slack) | ((gain > -abs(slack)) & self.converged & (old.status != CONVERGED))

    @property
    def sums(self) -> np.ndarray:
        return self.numbers[HEADER:VALUES].T

    @property
    def errors(self) -> np.ndarray:
        return self.numbers[VALUES + self.size : VALUES + 2 * self.size].T

    @property
    def dependent(self) -> np.ndarray:
        """Nonzero for each row of `covariance_factor` that is a direction in which the curve does not change."""
        return self.numbers[VALUES + 2 * self.size : VALUES + 3 * self.size].T

    @property
    def covariance_factor(self) -> np.ndarray:
        size, first = self.size, VALUES + 3 * self.size
        flat = self.numbers[first : first + size * size]
        return flat.reshape(size, size) if flat.ndim == 1 else flat.T.reshape(flat.shape[1], size, size)

    def error_of(self, gradients: np.ndarray) -> np.ndarray:
        """The standard errors of quantities whose gradients, in the solver's basis, are the columns."""
        factor, scale = self.covariance_factor, np.asarray(self.error_scale)[..., None]
        parts, flat = factor @ gradients, self.dependent[..., None] != 0
        if not flat.any() and (scale < math.inf).all():
            return scale * _lengths(parts)
        sizes = np.hypot.reduce(np.where(flat, 0.0, parts), axis=-2, initial=0.0)
        undetermined = (flat & (np.abs(parts) > 1e-6 * (np.abs(factor) @ np.abs(gradients)))).any(axis=-2)
        return np.where(undetermined, np.inf, np.multiply(sizes, scale, where=sizes > 0, out=sizes))

    @property
    def history(self) -> np.ndarray:
        """A row for each entry: its step, its mean loss, and the free parameters."""
        if self._history is None:
            return self.numbers[history_offset(self.size) :].reshape(-1, self.size + 2)
        if callable(self._history):  # it may cost a pass over the rows, and is seldom read
            self._history = self._history()
        return self._history

    @history.setter
    def history(self, entries: np.ndarray | Callable[[], np.ndarray]) -> None:
        self._history = entries

    def continuing(self, earlier: "Estimate") -> "Estimate":
        """Put the history of an earlier descent before this one's."""
        if self is not earlier and self.numbers.ndim == 1 and len(earlier.history) and len(self.history):
            last, later = earlier.history[-1], self.history.copy()
            if np.array_equal(last[2:], later[0, 2:]):
                later = later[1:]
            later[:, 0] += last[0] + 1 - later[:1, 0]
            self.history = np.concatenate([earlier.history, later])
        return self

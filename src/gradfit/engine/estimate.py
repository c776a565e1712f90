"""What a solver found, as a view of the numbers that the engine returned."""

from collections.abc import Callable

import numpy as np

from gradfit.engine import state
from gradfit.engine.state import HEADER, HISTORY_LENGTH, VALUES, Solver, history_offset
from gradfit.engine.sweep import COUNT, LOSS, RSS, WEIGHT, Y_SIZE, Y_SQUARES, Y_SUM

ROUNDING = 1e-26  # the share of the squares of y below which a loss is only rounding error


class Estimate:
    """Everything is in the solver's order and basis. The covariance is `error_scale`² rootᵀroot."""

    __slots__ = ("_history", "numbers", "point", "size", "status", "structured", "user_errors", "user_values")
    has_errors = True

    def __init__(self, numbers: np.ndarray, point: np.ndarray, size: int, status: int) -> None:
        self.numbers, self.point, self.size, self.status = numbers, point, size, status
        self.structured: bool | None = None  # the verdict on the residuals, once there is one
        self._history: np.ndarray | Callable[[], np.ndarray] | None = None
        # A polynomial's coefficients and their errors in the user's x, where they are already known.
        self.user_values: np.ndarray | None = None
        self.user_errors: np.ndarray | None = None

    @classmethod
    def of(cls, solver: Solver, inputs: int) -> "Estimate":
        size, arrays = solver.size, solver.arrays
        numbers = arrays.result[
            : history_offset(size) + min(solver.steps, HISTORY_LENGTH) * (size + 2)
        ].copy()
        return cls(numbers, arrays.point[:inputs].copy(), size, solver.status)

    @property
    def pearson(self) -> float:
        """The sum of the squared residuals, each divided by the noise that the loss assumes."""
        return float(self.numbers[state.PEARSON])

    @property
    def status_name(self) -> str:
        return state.STATUSES[self.status]

    @property
    def converged(self) -> bool:
        return self.status == state.CONVERGED

    @property
    def loss(self) -> float:
        """The sum over the rows; infinite where the curve could not be computed at all."""
        return float(self.numbers[HEADER + LOSS])

    @property
    def rss(self) -> float:
        return float(self.numbers[HEADER + RSS])

    @property
    def rounding(self) -> float:
        """A sum of squares that rounding alone could leave."""
        return ROUNDING * float(self.numbers[HEADER + Y_SIZE])

    @property
    def variation(self) -> float:
        """The sum of squares of y about its mean."""
        sums = self.sums
        return float(sums[Y_SQUARES] - sums[Y_SUM] ** 2 / sums[WEIGHT]) if sums[WEIGHT] else 0.0

    @property
    def rows(self) -> int:
        return int(self.numbers[HEADER + COUNT])

    @property
    def rank(self) -> int:
        return int(self.numbers[state.RANK])

    @property
    def doubtful(self) -> bool:
        """Whether the curve is flat in some parameter, or hardly better than a constant."""
        return bool(self.numbers[state.DOUBTFUL])

    @property
    def rejected_steps(self) -> float:
        return self.numbers[state.REJECTED_STEPS]

    @property
    def error_scale(self) -> float:
        return float(self.numbers[state.ERROR_SCALE])

    @property
    def robust_scale(self) -> float:
        return float(self.numbers[state.ROBUST_SCALE])

    @property
    def sums(self) -> np.ndarray:
        return self.numbers[HEADER:VALUES]

    @property
    def errors(self) -> np.ndarray:
        return self.numbers[VALUES + self.size : VALUES + 2 * self.size]

    @property
    def dependent(self) -> np.ndarray:
        """Nonzero for each row of `root` that is a direction in which the curve does not change."""
        return self.numbers[VALUES + 2 * self.size : VALUES + 3 * self.size]

    @property
    def root(self) -> np.ndarray:
        return self.numbers[VALUES + 3 * self.size : history_offset(self.size)].reshape(self.size, self.size)

    @property
    def history(self) -> np.ndarray:
        """A row for each entry: its step, its mean loss, and the free parameters."""
        if self._history is None:
            return self.numbers[history_offset(self.size) :].reshape(-1, self.size + 2)
        if callable(self._history):  # it costs a pass over the rows, and is seldom read
            self._history = self._history()
        return self._history

    @history.setter
    def history(self, entries: np.ndarray | Callable[[], np.ndarray]) -> None:
        self._history = entries

    def continuing(self, earlier: np.ndarray) -> "Estimate":
        """Put the entries of an earlier descent before this one's."""
        if len(earlier) and len(self.history):
            repeated = np.array_equal(earlier[-1, 2:], self.history[0, 2:])
            later = self.history[int(repeated) :].copy()
            later[:, 0] += earlier[-1, 0] + (not repeated)
            self.history = np.concatenate([earlier, later])
        return self

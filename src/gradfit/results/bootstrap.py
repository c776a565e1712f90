"""`Bootstrap`, the result of `Fit.bootstrap`."""

import math
import warnings
from typing import Any

import numpy as np

from gradfit.errors import FitWarning, InputError
from gradfit.formula.graph import evaluate
from gradfit.inference.bootstrap import refits
from gradfit.inference.prediction import quantile
from gradfit.inference.quantity import Quantity
from gradfit.inference.solution import Solution
from gradfit.results.text import with_error
from gradfit.text import aligned, for_terminal

_HARMLESS_FAILURES = 0.025  # one tail of a 95% interval


class Bootstrap:
    """A fit's parameters, fitted again to `n` sets of simulated data. `failed` of those reached no minimum."""

    def __init__(self, solution: Solution, n: int, seed: Any) -> None:
        self._solution, self._params = solution, refits(solution, n, seed)
        self._count = len(next(iter(self._params.values())))
        self.n, self.failed = int(n), int(n) - self._count
        if self._count < 2:
            raise InputError(
                "Hardly any refit reached a minimum, so fix or bound a parameter, or use a simpler model."
            )
        if self.failed > _HARMLESS_FAILURES * n:
            warnings.warn(self._failures, FitWarning, stacklevel=3)

    @property
    def params(self) -> dict[str, np.ndarray]:
        """Each parameter's values, in the refits that did not fail."""
        return {name: values.copy() for name, values in self._params.items()}

    @property
    def errors(self) -> dict[str, float]:
        """The standard deviations of those."""
        moves = {name: values - values[0] for name, values in self._params.items()}
        root = math.sqrt(self._count - 1)
        return {name: float(np.hypot.reduce(move - move.mean())) / root for name, move in moves.items()}

    def interval(self, name_or_expression: str, level: float = 0.95) -> tuple[float, float]:
        """(low, high) from percentiles, which lie further out where few rows show the size of the noise."""
        from scipy.special import ndtr

        solution = self._solution
        root = Quantity(solution.model, solution.parameters, name_or_expression).root
        values, tail = evaluate(root, self._unbiased()), ndtr(-quantile(solution, level))
        if np.isnan(values).any():
            return math.nan, math.nan
        with np.errstate(invalid="ignore"):
            low, high = np.quantile(values, [tail, 1 - tail], method="weibull")
        return float(low), float(high)

    def _unbiased(self) -> dict[str, np.ndarray]:
        """Noise in x biases the fit of a bent curve, and a refit once more. Both shares are taken out."""
        solution, values = self._solution, self.params
        for name, *ends in zip(solution.parameters.free, *solution.bounds) if solution.noisy_inputs else ():
            bias = np.median(values[name]) - solution.params()[name]
            values[name] = (values[name] - 2 * bias).clip(*ends)
        return values

    @property
    def _failures(self) -> str:
        return f"{self.failed:,} of {self.n:,} refits reached no minimum, so the intervals may be too narrow."

    def __str__(self) -> str:
        rows, errors = [[f"{self.n:,} refits", "error", "2.5%", "97.5%"]], self.errors
        for name in self._params:
            if name not in self._solution.parameters.fixed:
                (low, error), (high, _) = (with_error(end, errors[name]) for end in self.interval(name))
                rows.append([f"  {name}", error, low, high])
        return for_terminal(aligned(rows, left=1) + (f"\n\n{self._failures}" if self.failed else ""))

    __repr__ = __str__

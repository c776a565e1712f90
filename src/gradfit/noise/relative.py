"""Noise in proportion to the curve."""

from typing import Any

import numpy as np

from gradfit.jit.elementary import NAN, log, log1p
from gradfit.jit.kernels import inline
from gradfit.jit.lanes import Lanes, broadcast, fabs, select
from gradfit.noise.base import Noise, Terms, neighbours

# Where y/f is negative the deviance falls without limit. It is followed down to this ratio, and raised by
# enough to keep it well above the loss of a row on the curve's side of zero.
_LEAST_RATIO, _WRONG_SIGN = -3.0, 20.0


@inline
def _gamma_terms(y: Lanes, f: Lanes, w: Lanes, least_ratio: float) -> Terms:
    """The gamma deviance, whose gradient is that of squares with the weights 1/f^2 frozen."""
    is_blank = (y == 0.0) & (f == 0.0)  # a zero dose with no response says nothing
    w, f = select(is_blank, 0.0, w), select(is_blank, 1.0, f)
    excess = (y - f) / f
    logarithm = select(y == 0.0, -log(fabs(f)), log1p(select(excess > -1.0, excess, -2.0 - excess)))
    penalty = select(y / f < least_ratio, NAN, select(y / f < 0.0, _WRONG_SIGN, 0.0))
    return w / fabs(f), w * (y - f) / fabs(f), w * w * (2.0 * (excess - logarithm) + penalty), broadcast(1.0)


class Relative(Noise):
    """Noise that is a constant share of the curve, which therefore has the sign of the data."""

    name, minimised = "relative", "squared residuals relative to the curve"
    row_loss, row_psi = "2*(y/f - 1 - log(y/f))", "(f - y)/f²"
    residual_name = "relative"
    power = 1.0

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        return _gamma_terms(y, f, w, 0.0)

    def suited_to(self, least: float, greatest: float) -> Noise:
        return (MixedRelative if least < 0 < greatest else Relative)(self.weighting, self.is_tested)

    def as_squares(self, y: np.ndarray, weights: np.ndarray, is_series: bool) -> tuple[Any, Any]:
        size = np.abs(y)
        if is_series:
            size = np.maximum(size, np.median(neighbours(size, 2), axis=1))  # a low draw must not weigh more
        return y, weights / np.maximum(size, size[size > 0].min(initial=size.max() or 1.0))

    def simulate(
        self, random: np.random.Generator, count: int, curve: np.ndarray, weights: np.ndarray, residuals: Any
    ) -> np.ndarray:
        """A draw that crosses zero, where this loss may have no value, is reflected."""
        return np.copysign(super().simulate(random, count, curve, weights, residuals), curve)

    def likelihood_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return 2 * float(np.log(np.abs(y[y != 0])).sum()) + super().likelihood_constant(y, weights)


class MixedRelative(Relative):
    """The same for data of both signs, where noise may have carried a row across zero."""

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        return _gamma_terms(y, f, w, _LEAST_RATIO)

"""erf and its kin on lanes, all from erfcx(x) = exp(x²)*erfc(x), which is the Faddeeva function at ix."""

import math

from gradfit.formula.faddeeva import NODES, SQUARES, STEP, WEIGHTS
from gradfit.jit.elementary import exp, exp_sum, polynomial
from gradfit.jit.kernels import inline
from gradfit.jit.lanes import Lanes, any_of, broadcast, cancelling_fma, copysign, fabs, fma, select

_erf_series = polynomial(
    [2 / math.sqrt(math.pi) * (-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in range(19)]
)


@inline
def _exp_square(x: Lanes, factor: float) -> Lanes:
    """exp(factor*x²) for a factor that is a power of two. The rounding of x² would cost three digits."""
    square = x * x
    return exp_sum(factor * square, select(square < 2000.0, factor * cancelling_fma(x, x, -square), 0.0))


@inline
def _scaled_tail(x: Lanes) -> Lanes:
    """erfcx from zero up, by the trapezoidal rule of `faddeeva`. Two fractions share each division."""
    square, total = x * x, broadcast(0.0)
    for k in range(0, NODES - 1, 2):
        one, other = square + SQUARES[1, k], square + SQUARES[1, k + 1]
        total += fma(one, WEIGHTS[1, k + 1], other * WEIGHTS[1, k]) / (one * other)
    pole = select(x < math.pi / STEP, 2.0 * exp(square) / (1.0 + exp(x * (2 * math.pi / STEP))), 0.0)
    return select(x > 1e9, (1 / math.sqrt(math.pi)) / x, fma(x, total, pole))


@inline
def erfcx(x: Lanes) -> Lanes:
    value = _scaled_tail(fabs(x))
    if any_of(x < 0.0):
        value = select(x < 0.0, 2.0 * _exp_square(x, 1.0) - value, value)
    return value


@inline
def erfc(x: Lanes) -> Lanes:
    tail = _scaled_tail(fabs(x)) * _exp_square(x, -1.0)
    return select(x < 0.0, 2.0 - tail, select(x == 0.0, 1.0, tail))


@inline
def erf(x: Lanes) -> Lanes:
    return select(fabs(x) < 1.0, x * _erf_series(x * x), copysign(1.0 - erfc(fabs(x)), x))


@inline
def ndtr(x: Lanes) -> Lanes:
    tail = 0.5 * _scaled_tail(fabs(x) * math.sqrt(0.5)) * _exp_square(x, -0.5)
    return select(x > 0.0, 1.0 - tail, select(x == 0.0, 0.5, tail))

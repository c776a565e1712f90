"""The gamma function and its kin, one number at a time: they mostly act on parameters, not on rows."""

import math
from fractions import Fraction

import numpy as np

from gradfit.jit.elementary import INF, NAN
from gradfit.jit.kernels import emit_call, inline, primitive


def _bernoulli(count: int) -> list[Fraction]:
    """Each Bernoulli number over its index's factorial: the series of t/(exp(t) - 1)."""
    terms = [Fraction(1)]
    for n in range(1, count):
        terms.append(-sum((terms[k] / math.factorial(n + 1 - k) for k in range(n)), Fraction(0)))
    return terms


_STIRLING = np.array(_bernoulli(22)[2::2], float)
# The C library's, since Numba's `math.gamma` calls into Numba's own runtime.
_tgamma = primitive(lambda _, builder, x: emit_call(builder, "tgamma", x.type, [x]), float, float)


@inline
def gamma(x: float) -> float:
    return NAN if x < 0.0 and x == np.floor(x) else _tgamma(x)


@inline
def lgamma(x: float) -> float:
    return x if x == -INF else math.lgamma(x)


@inline
def _of_positive(n: float, x: float) -> float:
    """Polygamma without its sign. Steps of one lead up to where Stirling's series is exact."""
    steps = 0.0
    while x < 12.0 + n:
        steps, x = steps + x ** -(n + 1.0), x + 1.0
    series, term = 0.5 / x, (n + 1.0) / (x * x)
    for k in range(len(_STIRLING)):
        series += _STIRLING[k] * term
        term *= (n + 2 * k + 2) * (n + 2 * k + 3) / (x * x)
    return _tgamma(n + 1.0) * (steps + series * x**-n + (x**-n / n if n else -math.log(x)))


@inline
def polygamma(n: float, x: float) -> float:
    if not 0.0 <= n <= 170.0 or n != np.floor(n) or x == -INF:
        return NAN
    sign = 1.0 if n % 2.0 else -1.0
    if not x < 0.0:
        return sign * _of_positive(n, x)
    if x == np.floor(x):
        return INF if n % 2.0 else NAN
    # The reflection formula's cotangent has period one, so the same formula gives it from between 0 and 1.
    periodic = sign * _of_positive(n, x - np.floor(x)) + _of_positive(n, np.ceil(x) - x)
    return periodic - _of_positive(n, 1.0 - x)

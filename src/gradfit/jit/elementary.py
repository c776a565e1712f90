"""exp, log, sin and their kin on lanes: range reduction, then a Taylor polynomial, with no branches.

Calls into the C library would stay scalar, and cost several times the rest of a sweep.
"""

import math
from collections.abc import Callable
from typing import Any

from gradfit.jit.kernels import inline, primitive
from gradfit.jit.lanes import (
    WIDTH,
    Lanes,
    any_of,
    bits_and,
    bits_or,
    broadcast,
    cancelling_fma,
    copysign,
    fabs,
    fma,
    from_exponent,
    lane,
    rint,
    select,
    sqrt,
    to_exponent,
    with_lane,
)

# Each constant is the sum of its parts. LN2_HIGH has trailing zeros, so its multiples are exact.
LN2_HIGH = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)
LN2_LOW = -4.2009150726810846e-11
HALF_PI = (math.pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33)
TWO_52 = 2.0**52
FRACTION_BITS = math.nextafter(2.0**-1022, 0)
INF, NAN = math.inf, math.nan


def polynomial(coefficients: list[float]) -> Any:
    """Horner's rule, written out, for the even and the odd powers side by side."""

    def emit(_: Any, builder: Any, x: Any) -> Any:
        def step(value: Any, x: Any, addend: Any) -> Any:
            return builder.fadd(builder.fmul(value, x, flags=["contract"]), addend, flags=["contract"])

        def horner(part: list[float], x: Any) -> Any:
            value = x.type(part[-1])
            for coefficient in part[-2::-1]:
                value = step(value, x, x.type(coefficient))
            return value

        square = builder.fmul(x, x)
        return step(horner(coefficients[1::2], square), x, horner(coefficients[::2], square))

    return primitive(emit, Lanes, Lanes)


_exp_series = polynomial([1 / math.factorial(k) for k in range(2, 14)])
_log_series = polynomial([2 / k for k in range(3, 23, 2)])
_sin_series = polynomial([(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 9)])
_cos_series = polynomial([(-1) ** k / math.factorial(2 * k) for k in range(1, 9)])
_atan_series = polynomial([(-1) ** k / (2 * k + 1) for k in range(1, 21)])


@inline
def clip(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return select(x < low, low, select(x > high, high, x))


@inline
def _exp_parts(x: Lanes, tail: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """exp(x + tail) = (1 + p)*a*b. Two powers of two reach both overflow and the subnormal numbers."""
    x = clip(x, -750.0, 750.0)
    k = rint(x * (1 / math.log(2)))
    r = fma(k, -LN2_HIGH, x) + fma(k, -LN2_LOW, tail)
    half = rint(k * 0.5)
    a, b = to_exponent(half + (TWO_52 + 1023)), to_exponent(k - half + (TWO_52 + 1023))
    return fma(r * r, _exp_series(r), r), a, b


@inline
def exp_sum(x: Lanes, tail: Lanes) -> Lanes:
    p, a, b = _exp_parts(x, tail)
    # An underflow is slow on some processors, and the far tails of a peak are full of them.
    return fma(p, select(x < -746.0, 0.0, a), select(x < -746.0, 0.0, a)) * b


@inline
def exp(x: Lanes) -> Lanes:
    return exp_sum(x, 0.0)


@inline
def expm1(x: Lanes) -> Lanes:
    p, a, b = _exp_parts(x, 0.0)
    return select(x > 40.0, fma(p, a, a) * b, fma(p, a * b, a * b - 1.0))


@inline
def _log_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """log(x) as a value and its rounding error, from x = 2^k*(1 + f) and log(1 + f) = 2*atanh(f/(2 + f))."""
    tiny = x < 1e-300
    scaled = select(tiny, x * 2.0**100, x)
    k = bits_or(from_exponent(scaled), TWO_52) - select(tiny, TWO_52 + 1123, TWO_52 + 1023)
    m = bits_or(bits_and(scaled, FRACTION_BITS), 1.0)
    upper = m > math.sqrt(2)
    k, f = select(upper, k + 1.0, k), select(upper, m * 0.5, m) - 1.0
    s = f / (2.0 + f)
    rest = fma(s, fma(s * s, _log_series(s * s), -f), k * LN2_LOW)
    main = fma(k, LN2_HIGH, f)
    rest += fma(k, LN2_HIGH, -main) + f
    value = main + rest
    special = select(x == 0.0, -INF, select(x > 0.0, INF, NAN))
    return select((x > 0.0) & (x < INF), value, special), (main - value) + rest


@inline
def log(x: Lanes) -> Lanes:
    return _log_parts(x)[0]


@inline
def log1p(x: Lanes) -> Lanes:
    u = 1.0 + x
    return log(u) + select((u > 0.0) & (u < INF), (x - (u - 1.0)) / u, 0.0)


@inline
def power(x: Lanes, y: Lanes) -> Lanes:
    high, low = _log_parts(fabs(x))
    product = y * high
    tail = fma(y, low, cancelling_fma(y, high, -product))
    size = exp_sum(product, select(fabs(product) < 750.0, tail, 0.0))
    signed = select(rint(y) != y, NAN, select(rint(y * 0.5) != y * 0.5, -size, size))
    return select((y == 0.0) | (x == 1.0), 1.0, select(x < 0.0, signed, size))


@inline
def sine(x: Lanes, quarter_turns: float) -> Lanes:
    k = rint(x * (2 / math.pi))
    r = fma(k, -HALF_PI[2], cancelling_fma(k, -HALF_PI[1], cancelling_fma(k, -HALF_PI[0], x)))
    z = r * r
    quarter = k + quarter_turns
    quarter = fma(rint(fma(quarter, 0.25, -0.375)), -4.0, quarter)
    odd = (quarter == 1.0) | (quarter == 3.0)
    value = select(odd, fma(z, _cos_series(z), 1.0), fma(r * z, _sin_series(z), r))
    value = select(quarter > 1.5, -value, value)
    if any_of(fabs(x) > 1e12):  # three parts of pi no longer suffice
        for i in range(WIDTH):
            value = with_lane(value, math.cos(lane(x, i)) if quarter_turns else math.sin(lane(x, i)), i)
    return value


@inline
def atan2(y: Lanes, x: Lanes) -> Lanes:
    """Mirrors bring the angle below π/4, and a turn by π/4 brings it within π/8 of zero."""
    is_steep = fabs(y) > fabs(x)
    low, high = select(is_steep, fabs(x), fabs(y)), select(is_steep, fabs(y), fabs(x))
    is_turned = (low >= (math.sqrt(2) - 1) * high) & (low > 0.0)
    shrink = select(high > 1e300, 0.5, 1.0)  # or their sum could overflow
    low, high = low * shrink, high * shrink
    t = select(low == high, 0.0, select(is_turned, low - high, low) / select(is_turned, low + high, high))
    angle = fma(t * t * t, _atan_series(t * t), select(is_turned, HALF_PI[1] / 2, 0.0)) + t
    angle += select(is_turned, math.pi / 4, 0.0)
    angle = select(is_steep, math.pi / 2 - angle, angle)
    return copysign(select(copysign(1.0, x) < 0.0, math.pi - angle, angle), y)


@inline
def cosh(x: Lanes) -> Lanes:
    p, a, b = _exp_parts(fabs(x), 0.0)
    half = fma(p, a, a) * (0.5 * b)
    return half + 0.25 / half


@inline
def sinh(x: Lanes) -> Lanes:
    e = expm1(fabs(x))
    return copysign(select(e < 1e20, 0.5 * (e + e / (e + 1.0)), cosh(x)), x)


@inline
def tanh(x: Lanes) -> Lanes:
    e = expm1(-2.0 * fabs(x))
    return copysign(e / (e + 2.0), x)


@inline
def times(a: Lanes, b: Lanes) -> Lanes:
    return select((a == 0.0) | (b == 0.0), 0.0, a * b)


_ONE_LINERS: dict[str, Callable[..., Lanes]] = {
    "log2": lambda x: log(x) * (1 / math.log(2)),
    "log10": lambda x: log(x) / math.log(10),
    "sin": lambda x: sine(x, 0.0),
    "cos": lambda x: sine(x, 1.0),
    "atan": lambda x: atan2(x, broadcast(1.0)),
    "sign": lambda x: select(x > 0.0, 1.0, select(x < 0.0, -1.0, x)),
    "min": lambda a, b: select((a < b) | (a != a), a, b),
    "max": lambda a, b: select((a > b) | (a != a), a, b),
    "less": lambda a, b: select(a < b, 1.0, 0.0),
    "less_equal": lambda a, b: select(a <= b, 1.0, 0.0),
    "equal": lambda a, b: select(a == b, 1.0, 0.0),
    "where": lambda test, a, b: select(test != 0.0, a, b),
}
VECTORISED = {name: inline(function) for name, function in _ONE_LINERS.items()}
VECTORISED |= {f.__name__: f for f in (exp, expm1, log, log1p, atan2, sinh, cosh, tanh, times)}
VECTORISED |= {"pow": power, "sqrt": sqrt, "abs": fabs}

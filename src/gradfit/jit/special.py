"""The special functions on lanes, by the names of their operations. Each is compiled when first used."""

import math
from collections.abc import Callable
from fractions import Fraction

from gradfit.formula.faddeeva import ORDERS
from gradfit.jit import gamma
from gradfit.jit.bessel import bessel_i, bessel_j
from gradfit.jit.elementary import INF, exp, log1p, polynomial, sine
from gradfit.jit.error_functions import erf, erfc, erfcx, ndtr
from gradfit.jit.faddeeva import faddeeva, voigt_profile
from gradfit.jit.kernels import inline
from gradfit.jit.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    cancelling_fma,
    fabs,
    fma,
    lane,
    rint,
    select,
    sqrt,
    with_lane,
)

_INVERSE_E = sum(Fraction((-1) ** k, math.factorial(k)) for k in range(32))
_BRANCH, _BRANCH_LOW = float(-_INVERSE_E), float(-_INVERSE_E - Fraction(float(-_INVERSE_E)))


def _branch_terms(count: int) -> list[float]:
    """The series of u = 1 + W in p = sqrt(2*(1 + e*x)), which solves (p²/2 - 1)*u*u' = p*(u - 1)."""
    u, square = [0.0, 1.0], [0.0, 0.0, 1.0]
    for n in range(2, count):
        square.append(((n - 1) * square[n - 1] / 2 - 2 * u[n - 1]) / (n + 1))
        u.append((square[n + 1] - sum(u[k] * u[n + 1 - k] for k in range(2, n))) / 2)
    return u


_branch_series = polynomial(_branch_terms(16))


@inline
def lambertw(x: Lanes) -> Lanes:
    """Halley's steps on w - x*exp(-w), except by the branch point, where they would lose digits."""
    p = select(x == _BRANCH, 0.0, sqrt(2 * math.e * ((x - _BRANCH) - _BRANCH_LOW)))
    by_branch, rough = _branch_series(p) - 1.0, log1p(x)
    w = select(x < -0.2, by_branch, rough * (1.0 - log1p(rough) / (2.0 + rough)))
    for _ in range(3):
        miss = cancelling_fma(-x, exp(-w), w)
        w -= miss / (w + 1.0 - (w + 2.0) * miss / (2.0 * w + 2.0))
    return select(p < 0.1, by_branch, select(x == INF, INF, w))


@inline
def sinc(order: int, x: Lanes) -> Lanes:
    """A derivative of sin(πx)/(πx): by its series near zero, and else by Leibniz's rule on x*sinc(x)."""
    angle, near, term = math.pi * x, broadcast(0.0), broadcast(1.0)
    for k in range(20):
        if (k + order) % 2 == 0:
            near += term * ((1 - (k + order) % 4) / (k + order + 1))
        term *= angle * (1 / (k + 1))
    turns = fma(rint(0.5 * x), -2.0, x)  # exact, unlike πx
    sign, turns = select(fabs(turns) > 0.5, -1.0, 1.0), turns - rint(turns)
    sin, cos = sign * sine(math.pi * turns, 0.0), sign * sine(math.pi * (0.5 - fabs(turns)), 0.0)
    far = sin / angle
    for n in range(1, order + 1):
        sin, cos = cos, -sin
        far = (sin - n * far) / angle
    return select(fabs(angle) < 1.0, near, far) * math.pi**order


@inline
def exprel(order: int, x: Lanes) -> Lanes:
    """A derivative of (exp(x) - 1)/x, in the same two ways."""
    near, term = broadcast(0.0), broadcast(1.0)
    for k in range(20):
        near += term * (1 / (k + order + 1))
        term *= x * (1 / (k + 1))
    power = exp(x)
    far = (power - 1.0) / x
    for n in range(1, order + 1):
        far = (power - n * far) / x
    return select(fabs(x) < 1.0, near, select(power == INF, INF, far))


@inline
def expit(x: Lanes) -> Lanes:
    small = exp(-fabs(x))
    return select(x < 0.0, small, 1.0) / (1.0 + small)


def _each_lane(function: Callable[[float], float]) -> Callable[..., Lanes]:
    def on_lanes(x: Lanes) -> Lanes:
        for i in range(WIDTH):
            x = with_lane(x, function(lane(x, i)), i)
        return x

    return on_lanes


@inline
def polygamma(n: Lanes, x: Lanes) -> Lanes:
    for i in range(WIDTH):
        x = with_lane(x, gamma.polygamma(lane(n, i), lane(x, i)), i)
    return x


def _faddeeva_part(order: int, part: int) -> Callable[..., Lanes]:
    return lambda a, b, scale: faddeeva(order, a, b, scale)[part]


# An order that is an operand comes from a derivative, and is the same in every lane.
_ONE_LINERS: dict[str, Callable[..., Lanes]] = {
    "wofz_re": lambda a, b: faddeeva(0, a, b, broadcast(1.0))[0],
    "wofz_im": lambda a, b: faddeeva(0, a, b, broadcast(1.0))[1],
    **{f"wofz_re{n}": _faddeeva_part(n, 0) for n in range(1, ORDERS + 1)},
    **{f"wofz_im{n}": _faddeeva_part(n, 1) for n in range(1, ORDERS + 1)},
    "gamma": _each_lane(gamma.gamma),
    "lgamma": _each_lane(gamma.lgamma),
    "digamma": lambda x: polygamma(broadcast(0.0), x),
    "j0": lambda x: bessel_j(0, x),
    "j1": lambda x: bessel_j(1, x),
    "j_n": lambda n, x: bessel_j(int(lane(n, 0)), x),
    "i0": lambda x: bessel_i(0, x),
    "i1": lambda x: bessel_i(1, x),
    "i_n": lambda n, x: bessel_i(int(lane(n, 0)), x),
    "exprel": lambda x: exprel(0, x),
    "exprel_n": lambda n, x: exprel(int(lane(n, 0)), x),
    "sinc": lambda x: sinc(0, x),
    "sinc_n": lambda n, x: sinc(int(lane(n, 0)), x),
}
SPECIAL = {name: inline(function) for name, function in _ONE_LINERS.items()}
SPECIAL |= {f.__name__: f for f in (voigt_profile, erf, erfc, erfcx, ndtr, expit, lambertw, polygamma)}

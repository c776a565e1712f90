"""The Bessel functions J and I of small whole order, on lanes."""

import math

from gradfit.jit.elementary import INF, exp, sine
from gradfit.jit.kernels import inline
from gradfit.jit.lanes import Lanes, any_of, broadcast, fabs, fma, select, sqrt

_FAR = 25.0  # from here, Hankel's series needs no more than _TERMS terms
_TERMS = 20
_HIGHEST = 64  # an order at which J is negligible below _FAR


@inline
def _hankel(order: int, x: Lanes, sign: float) -> tuple[Lanes, Lanes]:
    """The even and the odd terms of the series in 1/x. With a sign of -1, each of the two alternates."""
    inverse, term = 1.0 / x, broadcast(1.0)
    even = odd = broadcast(0.0)
    for k in range(1, _TERMS, 2):
        even += term
        term *= inverse * ((4 * order * order - (2 * k - 1) ** 2) / (8 * k))
        odd += term
        term *= inverse * (sign * (4 * order * order - (2 * k + 1) ** 2) / (8 * k + 8))
    return even, odd


@inline
def _first_term(order: int, x: Lanes) -> Lanes:
    term = broadcast(1.0)
    for k in range(1, order + 1):
        term *= x * (0.5 / k)
    return term


@inline
def _miller(order: int, x: Lanes) -> Lanes:
    """The recurrence downwards from a high order, scaled so that J0 + 2*J2 + 2*J4 + … = 1.

    It runs on each J divided by the first term of its series, which cannot overflow near x = 0.
    """
    square = 0.25 * x * x
    current, above = broadcast(1.0), broadcast(0.0)
    wanted = evens = broadcast(0.0)
    for k in range(_HIGHEST, 0, -1):
        if k % 2 == 0:
            evens = (evens + current) * (square * (1 / (k * (k - 1))))
        current, above = fma(square * (-1 / (k * (k + 1))), above, current), current
        if k - 1 == order:
            wanted = current
    return _first_term(order, x) * wanted / fma(evens, 2.0, current)


@inline
def bessel_j(order: int, x: Lanes) -> Lanes:
    size = fabs(x)
    value = size
    if any_of(size < _FAR):
        value = _miller(order, size)
    if any_of(size >= _FAR):
        # The phase x - π/4 - order*π/2 would be rounded, so the sum of angles is written out.
        cos, sin = sine(size, 1.0), sine(size, 0.0)
        cos, sin = cos + sin, sin - cos
        for _ in range(order):
            cos, sin = sin, -cos
        even, odd = _hankel(order, size, -1.0)
        value = select(size < _FAR, value, (even * cos - odd * sin) / (math.sqrt(math.pi) * sqrt(size)))
    return select(x < 0.0, -value, value) if order % 2 else value


@inline
def bessel_i(order: int, x: Lanes) -> Lanes:
    size = fabs(x)
    value = size
    if any_of(size < _FAR):
        value = broadcast(1.0)
        for k in range(44, 0, -1):
            value = fma(x * x * (0.25 / (k * (k + order))), value, 1.0)
        value *= _first_term(order, size)
    if any_of(size >= _FAR):
        even, odd = _hankel(order, size, 1.0)
        root = exp(0.5 * size)  # exp(x) overflows a little before I does
        far = select(root == INF, INF, root * ((even - odd) / sqrt(2 * math.pi * size)) * root)
        value = select(size < _FAR, value, far)
    return select(x < 0.0, -value, value) if order % 2 else value

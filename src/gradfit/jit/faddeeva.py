"""The Faddeeva function w(z) = exp(-z²)*erfc(-iz) and its derivatives on lanes, over the whole plane.

w(z) is i/π times the integral of exp(-t²)/(z - t). Near the origin the trapezoidal rule gives that to full
precision, and further out its series in 1/z does. Both leave out a multiple of exp(-z²), which is added.
The real and the imaginary part each keep their own relative accuracy, as the tails of a Voigt profile need.
"""

import math

from gradfit.formula.faddeeva import FAR, NODES, SERIES, SQUARES, STEP, TERMS, WEIGHTS
from gradfit.jit.elementary import INF, NAN, exp, sine, times
from gradfit.jit.kernels import inline
from gradfit.jit.lanes import Lanes, any_of, broadcast, fabs, fma, rint, select

Complex = tuple[Lanes, Lanes]


@inline
def _product(a: Complex, b: Complex) -> Complex:
    return fma(a[0], b[0], -a[1] * b[1]), fma(a[0], b[1], a[1] * b[0])


@inline
def _raise_order(order: int, z: Complex, value: Complex, slope: Complex) -> Complex:
    """A derivative from the first two, by f⁽ⁿ⁺¹⁾ = -2*(z*f⁽ⁿ⁾ + n*f⁽ⁿ⁻¹⁾). It holds for w and for exp(-z²)."""
    for n in range(1, order):
        real, imag = _product(z, slope)
        value, slope = slope, (-2.0 * fma(value[0], n, real), -2.0 * fma(value[1], n, imag))
    return slope if order else value


@inline
def _trapezoid(order: int, x: Lanes, y: Lanes) -> tuple[Complex, Complex]:
    """The rule's sum, on the grid whose nodes are further from x, and the multiple of exp(-z²) that it lacks."""
    halves = rint(x * (2 / STEP))
    is_between = rint(halves * 0.5) == halves * 0.5
    real, imag = (x - y) * (x + y), 2.0 * x * y  # of z²
    sum0 = sum2 = sum4 = broadcast(0.0)  # of weight*tⁿ/|z² - t²|²
    for k in range(NODES):
        square = select(is_between, SQUARES[1, k], SQUARES[0, k])
        term = select(is_between, WEIGHTS[1, k], WEIGHTS[0, k]) / fma(
            real - square, real - square, imag * imag
        )
        sum0, sum2, sum4 = sum0 + term, fma(term, square, sum2), fma(term * square, square, sum4)
    radial = fma(x, x, y * y) * sum0
    value = y * (radial + sum2), x * (radial - sum2)
    slope = -2.0 * imag * sum2, 2.0 * fma(-real, sum2, sum4)  # the rule again, since 2i/√π - 2zw cancels

    # The pole at t = z adds 2/(1 + exp(-2πi*d/STEP)), where d leads from the middle of two nodes to z.
    angle, growth = fma(halves, -STEP / 2, x) * (2 * math.pi / STEP), exp(y * (2 * math.pi / STEP))
    along, across = fma(growth, sine(angle, 1.0), 1.0), growth * sine(angle, 0.0)
    size = select(y < math.pi / STEP, 2.0 / fma(along, along, across * across), 0.0)
    return _raise_order(order, (x, y), value, slope), (size * along, size * across)


@inline
def _series(order: int, x: Lanes, y: Lanes, scale: Lanes) -> Complex:
    """In powers of scale/(x + iy), so that a scale of zero gives the Lorentzian."""
    largest = select(fabs(x) > fabs(y), fabs(x), fabs(y))
    unit = 1.0 / largest
    x, y = select(largest == INF, 1.0, x * unit), select(largest == INF, 1.0, y * unit)
    unit /= fma(x, x, y * y)
    inverse = x * unit, -y * unit
    ratio = scale * inverse[0], scale * inverse[1]
    real, imag = _product(ratio, ratio)
    # Real coefficients allow Horner's rule in real numbers, modulo the quadratic whose root is the argument.
    trace, norm = 2.0 * real, fma(real, real, imag * imag)
    last = before = broadcast(0.0)
    for k in range(TERMS - 1, 0, -1):
        last, before = fma(trace, last, fma(-norm, before, SERIES[order, k])), last
    value = -imag * last, fma(real, last, fma(-norm, before, SERIES[order, 0]))  # times i
    for _ in range(order + 1):
        value = _product(value, inverse)
    return value


@inline
def _gaussian(order: int, x: Lanes, y: Lanes, multiple: Complex) -> Complex:
    """A multiple of a derivative of exp(-z²)."""
    size, angle = exp((y - x) * (y + x)), -2.0 * times(x, y)
    value = _product(multiple, (sine(angle, 1.0), sine(angle, 0.0)))
    real, imag = _raise_order(order, (x, y), value, _product((-2.0 * x, -2.0 * y), value))
    size = select(multiple[0] == 0.0, 0.0, size)
    return times(size, real), times(size, imag)


@inline
def faddeeva(order: int, a: Lanes, b: Lanes, scale: Lanes) -> Complex:
    """The derivative of that order, by a, of w((a + ib)/scale)/scale."""
    unit = 1.0 / scale
    x, y, power = a * unit, b * unit, unit
    for _ in range(order):
        power *= unit
    radius = fma(x, x, y * y)
    is_near = radius < FAR**2
    # Far out, exp(-z²) counts twice below the real axis, once along it, and not at all above.
    multiple = select(y < -1e-3, 2.0, select(y < 1e-3, 1.0, 0.0)), broadcast(0.0)
    multiple = select((scale == 0.0) | (fabs(x) - fabs(y) > 28.0), 0.0, multiple[0]), multiple[1]
    real = imag = broadcast(NAN)
    if any_of((radius >= FAR**2) | (scale == 0.0)):
        real, imag = _series(order, a, b, scale)
    if any_of(is_near):
        value, lacking = _trapezoid(order, select(is_near, x, 0.0), select(is_near, y, 0.0))
        real, imag = select(is_near, value[0] * power, real), select(is_near, value[1] * power, imag)
        multiple = select(is_near, lacking[0], multiple[0]), select(is_near, lacking[1], 0.0)
    if any_of(multiple[0] != 0.0):
        value = _gaussian(order, x, y, multiple)
        real, imag = real + times(value[0], power), imag + times(value[1], power)
    is_lost = (x != x) | (y != y)
    return select(is_lost & (scale != 0.0), NAN, real), select(is_lost & (scale != 0.0), NAN, imag)


@inline
def voigt_profile(x: Lanes, sigma: Lanes, gamma: Lanes) -> Lanes:
    value = faddeeva(0, x, gamma, sigma * math.sqrt(2))[0] * (1 / math.sqrt(math.pi))
    return select((x == 0.0) & (sigma == 0.0) & (gamma == 0.0), INF, value)

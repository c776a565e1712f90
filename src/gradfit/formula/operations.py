"""The one table of operations: each one's name, value and partial derivatives."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit.formula import faddeeva, special
from gradfit.formula.special import from_scipy

_ROOT_PI = math.sqrt(math.pi)


@dataclass(frozen=True)
class Operation:
    """An elementary operation. `partials(f, *arguments)` gets the result and its arguments as graph nodes.

    The engine compiles `scalar`, unless it has a vectorised form of the same name. `array` serves
    constant folding and the start search. Where the `partials` of a textbook would lose digits, those are
    kept as `textbook`, for people to read.
    """

    name: str
    scalar: Callable[..., Any] | None
    array: Callable[..., Any]
    partials: Callable[..., tuple[Any, ...]]
    textbook: Callable[..., tuple[Any, ...]] | None = None

    @property
    def arity(self) -> int:
        return self.partials.__code__.co_argcount - 1


def _power_partials(f: Any, a: Any, b: Any) -> tuple[Any, Any]:
    if b.op == "number":
        return b * a ** (b - 1), 0
    # b*f/a saves a second power, but is 0/0 where the base is zero.
    by_base = a.apply("equal", 0).apply("where", b.apply("times", 0 ** (b - 1)), b * f / a)
    return by_base, f.times(a.apply("log"))


def _times(a: Any, b: Any) -> Any:
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def _truth(test: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: test(a, b) * 1.0


def _bell(a: Any) -> Any:
    return 2 / math.sqrt(math.pi) * (-(a**2)).apply("exp")


def _each(function: Callable[[float], float]) -> Callable[..., Any]:
    return np.vectorize(function, otypes=[float])


def _faddeeva(order: int, a: Any, b: Any, scale: Any) -> tuple[Any, Any]:
    """The two parts of the derivative of that order, by a, of wofz((a + ib)/scale)/scale."""
    if order <= faddeeva.ORDERS:
        return a.apply(f"wofz_re{order}", b, scale), a.apply(f"wofz_im{order}", b, scale)
    (real, imag), before = _faddeeva(order - 1, a, b, scale), _faddeeva(order - 2, a, b, scale)
    parts = a * real - b * imag + (order - 1) * before[0], a * imag + b * real + (order - 1) * before[1]
    return -2 * parts[0] / scale**2, -2 * parts[1] / scale**2


def _faddeeva_partials(order: int, part: int, a: Any, b: Any, scale: Any) -> tuple[Any, Any, Any]:
    """By b, it is i times that by a. A wider scale is a blur, which acts as the second derivative does."""
    real, imag = _faddeeva(order + 1, a, b, scale)
    by_scale = scale / 2 * _faddeeva(order + 2, a, b, scale)[part]
    return (imag, real, by_scale) if part else (real, -imag, by_scale)


def _faddeeva_slope(order: int, part: int) -> Operation:
    return Operation(
        f"wofz_{('re', 'im')[part]}{order}",
        None,
        lambda a, b, scale: (np.real, np.imag)[part](faddeeva.derivative(order, a, b, scale)),
        lambda f, a, b, scale: _faddeeva_partials(order, part, a, b, scale),
    )


def _wofz(part: int) -> Operation:
    def textbook(f: Any, a: Any, b: Any) -> tuple[Any, Any]:
        u, v = a.apply("wofz_re", b), a.apply("wofz_im", b)
        real, imag = 2 * (b * v - a * u), 2 / _ROOT_PI - 2 * (a * v + b * u)
        return (imag, real) if part else (real, -imag)

    return Operation(
        f"wofz_{('re', 'im')[part]}",
        None,
        lambda a, b: (np.real, np.imag)[part](special.wofz(a, b)),
        lambda f, a, b: _faddeeva_partials(0, part, a, b, a.graph.one)[:2],
        textbook,
    )


def _voigt_partials(f: Any, x: Any, sigma: Any, gamma: Any) -> tuple[Any, Any, Any]:
    by_x, by_gamma, by_scale = _faddeeva_partials(0, 0, x, gamma, math.sqrt(2) * sigma)
    return by_x * (1 / _ROOT_PI), by_scale * (math.sqrt(2) / _ROOT_PI), by_gamma * (1 / _ROOT_PI)


def _voigt_textbook(f: Any, x: Any, sigma: Any, gamma: Any) -> tuple[Any, Any, Any]:
    root = math.sqrt(2) * sigma
    dispersion = (x / root).apply("wofz_im", gamma / root) / (_ROOT_PI * root)
    by_x, by_gamma = (
        (gamma * dispersion - x * f) / sigma**2,
        (x * dispersion + gamma * f - 1 / math.pi) / sigma**2,
    )
    return by_x, -(f + x * by_x + gamma * by_gamma) / sigma, by_gamma


def _of_order(family: str, order: int, a: Any) -> Any:
    return a.apply(f"{family}{order}") if order < 2 else a.graph.apply(f"{family}_n", order, a)


def _bessel_slope(family: str, order: int, a: Any) -> Any:
    """From the orders on either side, which needs no division by a."""
    below, above = _of_order(family, order - 1, a), _of_order(family, order + 1, a)
    return 0.5 * (below - above if family == "j" else below + above)


# The derivatives of special functions, which no formula names. An order is always a number.
_SLOPES = [
    *[_faddeeva_slope(order, part) for order in range(1, faddeeva.ORDERS + 1) for part in (0, 1)],
    Operation("j_n", None, special.bessel, lambda f, n, a: (0, _bessel_slope("j", int(n.value), a))),
    Operation("i_n", None, special.modified_bessel, lambda f, n, a: (0, _bessel_slope("i", int(n.value), a))),
    Operation("sinc_n", None, special.sinc, lambda f, n, a: (0, (n + 1).apply("sinc_n", a))),
    Operation("exprel_n", None, special.exprel, lambda f, n, a: (0, (n + 1).apply("exprel_n", a))),
]
_SPECIAL = [
    _wofz(0),
    _wofz(1),
    Operation("voigt_profile", None, from_scipy("voigt_profile"), _voigt_partials, _voigt_textbook),
    Operation(
        "erfcx",
        None,
        from_scipy("erfcx"),
        lambda f, a: (-_faddeeva(1, a.graph.zero, a, 1)[1],),
        lambda f, a: (2 * a * f - 2 / _ROOT_PI,),
    ),
    Operation(
        "ndtr",
        None,
        from_scipy("ndtr"),
        lambda f, a: (1 / math.sqrt(2 * math.pi) * (-(a**2) / 2).apply("exp"),),
    ),
    Operation("expit", None, special.expit, lambda f, a: (f * (-a).apply("expit"),)),
    Operation(
        "exprel",
        None,
        lambda a: special.exprel(0, a),
        lambda f, a: (a.graph.apply("exprel_n", 1, a),),
        lambda f, a: ((a.apply("exp") - f) / a,),
    ),
    Operation("gamma", None, from_scipy("gamma"), lambda f, a: (f * a.apply("digamma"),)),
    Operation("lgamma", None, from_scipy("gammaln"), lambda f, a: (a.apply("digamma"),)),
    Operation("digamma", None, from_scipy("psi"), lambda f, a: (a.graph.apply("polygamma", 1, a),)),
    Operation("polygamma", None, special.polygamma, lambda f, n, a: (0, (n + 1).apply("polygamma", a))),
    Operation("lambertw", None, special.lambertw, lambda f, a: ((-f).apply("exp") / (1 + f),)),
    Operation("j0", None, lambda a: special.bessel(0, a), lambda f, a: (-a.apply("j1"),)),
    Operation(
        "j1",
        None,
        lambda a: special.bessel(1, a),
        lambda f, a: (_bessel_slope("j", 1, a),),
        lambda f, a: (a.apply("j0") - f / a,),
    ),
    Operation("i0", None, lambda a: special.modified_bessel(0, a), lambda f, a: (a.apply("i1"),)),
    Operation(
        "i1",
        None,
        lambda a: special.modified_bessel(1, a),
        lambda f, a: (_bessel_slope("i", 1, a),),
        lambda f, a: (a.apply("i0") - f / a,),
    ),
    Operation(
        "sinc",
        None,
        lambda a: special.sinc(0, a),
        lambda f, a: (a.graph.apply("sinc_n", 1, a),),
        lambda f, a: (((math.pi * a).apply("cos") - f) / a,),
    ),
]
_TABLE = [
    Operation("add", operator.add, np.add, lambda f, a, b: (1, 1)),
    Operation("sub", operator.sub, np.subtract, lambda f, a, b: (1, -1)),
    Operation("mul", operator.mul, np.multiply, lambda f, a, b: (b, a)),
    Operation("div", operator.truediv, np.divide, lambda f, a, b: (1 / b, -(f * (1 / b)))),
    Operation("neg", operator.neg, np.negative, lambda f, a: (-1,)),
    Operation("pow", None, np.power, _power_partials),
    # The chain rule's product: zero times anything is zero, which is the limit at x = 0 in a*x^b.
    Operation("times", None, _times, lambda f, a, b: (b, a)),
    Operation("exp", None, np.exp, lambda f, a: (f,)),
    Operation("expm1", None, np.expm1, lambda f, a: (a.apply("exp"),)),
    Operation("log", None, np.log, lambda f, a: (1 / a,)),
    Operation("log1p", None, np.log1p, lambda f, a: (1 / (1 + a),)),
    Operation("log2", None, np.log2, lambda f, a: (1 / math.log(2) / a,)),
    Operation("log10", None, np.log10, lambda f, a: (1 / math.log(10) / a,)),
    Operation("sqrt", None, np.sqrt, lambda f, a: (0.5 / f,)),
    Operation("sin", None, np.sin, lambda f, a: (a.apply("cos"),)),
    Operation("cos", None, np.cos, lambda f, a: (-a.apply("sin"),)),
    Operation("tan", math.tan, np.tan, lambda f, a: (1 + f**2,)),
    Operation("asin", math.asin, np.arcsin, lambda f, a: (((1 - a) * (1 + a)) ** -0.5,)),
    Operation("acos", math.acos, np.arccos, lambda f, a: (-(((1 - a) * (1 + a)) ** -0.5),)),
    Operation("atan", None, np.arctan, lambda f, a: (1 / (1 + a**2),)),
    Operation("atan2", None, np.arctan2, lambda f, a, b: (b / (a**2 + b**2), -a / (a**2 + b**2))),
    Operation("sinh", None, np.sinh, lambda f, a: (a.apply("cosh"),)),
    Operation("cosh", None, np.cosh, lambda f, a: (a.apply("sinh"),)),
    Operation("tanh", None, np.tanh, lambda f, a: (a.apply("cosh") ** -2,)),
    Operation("asinh", math.asinh, np.arcsinh, lambda f, a: ((a**2 + 1) ** -0.5,)),
    Operation("acosh", math.acosh, np.arccosh, lambda f, a: (((a - 1) * (a + 1)) ** -0.5,)),
    Operation("atanh", math.atanh, np.arctanh, lambda f, a: (1 / ((1 - a) * (1 + a)),)),
    Operation("erf", None, _each(math.erf), lambda f, a: (_bell(a),)),
    Operation("erfc", None, _each(math.erfc), lambda f, a: (-_bell(a),)),
    Operation("abs", None, np.abs, lambda f, a: (a.apply("sign"),)),
    Operation("sign", None, np.sign, lambda f, a: (0,)),
    Operation("min", None, np.minimum, lambda f, a, b: (a.apply("less_equal", b), b.apply("less", a))),
    Operation("max", None, np.maximum, lambda f, a, b: (b.apply("less_equal", a), a.apply("less", b))),
    Operation("less", None, _truth(operator.lt), lambda f, a, b: (0, 0)),
    Operation("less_equal", None, _truth(operator.le), lambda f, a, b: (0, 0)),
    Operation("equal", None, _truth(operator.eq), lambda f, a, b: (0, 0)),
    Operation("where", None, np.where, lambda f, c, a, b: (0, 1 - c.apply("equal", 0), c.apply("equal", 0))),
]
OPERATIONS = {operation.name: operation for operation in (*_TABLE, *_SPECIAL, *_SLOPES)}

# Written as signs in a formula, or not at all. Every other operation is a function that users call.
OPERATORS = frozenset({"add", "sub", "mul", "div", "neg", "times", "less", "less_equal", "equal"})
OPERATORS |= {operation.name for operation in _SLOPES}
JUMPS = frozenset({"less", "less_equal", "equal", "sign"})
KINKS = frozenset({"abs", "min", "max"})
PROFILES = frozenset({"voigt_profile"})  # functions of a distance, whose other arguments are widths
PERIODIC = frozenset({"sin", "cos", "tan"})

ALIASES = {
    "ln": "log",
    "gammaln": "lgamma",
    "power": "pow",
    "fabs": "abs",
    "absolute": "abs",
    "minimum": "min",
    "maximum": "max",
    "arctan2": "atan2",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}

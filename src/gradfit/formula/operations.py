"""The one table of operations: each one's name, value and partial derivatives."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Operation:
    """An elementary operation. `partials(f, *arguments)` gets the result and its arguments as graph nodes.

    The engine compiles `scalar`, unless it has a vectorised form of the same name. `array` serves
    constant folding and the start search.
    """

    name: str
    scalar: Callable[..., Any] | None
    array: Callable[..., Any]
    partials: Callable[..., tuple[Any, ...]]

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
    Operation("atan", math.atan, np.arctan, lambda f, a: (1 / (1 + a**2),)),
    Operation("atan2", math.atan2, np.arctan2, lambda f, a, b: (b / (a**2 + b**2), -a / (a**2 + b**2))),
    Operation("sinh", None, np.sinh, lambda f, a: (a.apply("cosh"),)),
    Operation("cosh", None, np.cosh, lambda f, a: (a.apply("sinh"),)),
    Operation("tanh", None, np.tanh, lambda f, a: (a.apply("cosh") ** -2,)),
    Operation("asinh", math.asinh, np.arcsinh, lambda f, a: ((a**2 + 1) ** -0.5,)),
    Operation("acosh", math.acosh, np.arccosh, lambda f, a: (((a - 1) * (a + 1)) ** -0.5,)),
    Operation("atanh", math.atanh, np.arctanh, lambda f, a: (1 / ((1 - a) * (1 + a)),)),
    Operation("erf", math.erf, _each(math.erf), lambda f, a: (_bell(a),)),
    Operation("erfc", math.erfc, _each(math.erfc), lambda f, a: (-_bell(a),)),
    Operation("abs", None, np.abs, lambda f, a: (a.apply("sign"),)),
    Operation("sign", None, np.sign, lambda f, a: (0,)),
    Operation("min", None, np.minimum, lambda f, a, b: (a.apply("less_equal", b), b.apply("less", a))),
    Operation("max", None, np.maximum, lambda f, a, b: (b.apply("less_equal", a), a.apply("less", b))),
    Operation("less", None, _truth(operator.lt), lambda f, a, b: (0, 0)),
    Operation("less_equal", None, _truth(operator.le), lambda f, a, b: (0, 0)),
    Operation("equal", None, _truth(operator.eq), lambda f, a, b: (0, 0)),
    Operation("where", None, np.where, lambda f, c, a, b: (0, 1 - c.apply("equal", 0), c.apply("equal", 0))),
]
OPERATIONS = {operation.name: operation for operation in _TABLE}

# Written as signs in a formula, or not at all. Every other operation is a function that users call.
OPERATORS = frozenset({"add", "sub", "mul", "div", "neg", "times", "less", "less_equal", "equal"})
JUMPS = frozenset({"less", "less_equal", "equal", "sign"})
KINKS = frozenset({"abs", "min", "max"})
PERIODIC = frozenset({"sin", "cos", "tan"})

ALIASES = {
    "ln": "log",
    "power": "pow",
    "fabs": "abs",
    "absolute": "abs",
    "minimum": "min",
    "maximum": "max",
    "arctan2": "atan2",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}

"""Complex arithmetic on pairs of real nodes, so that the engine and the derivatives need know nothing of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

from gradfit.errors import InputError
from gradfit.formula.graph import Node, walk

IMAGINARY = " i"  # the name that stands for 1j in a graph
_OF_REAL_VALUES = {"convolve": "A convolution", "root": "An implicit equation", "distance": "A shape"}
_OF_REAL_VALUES |= {"state": "A state", "held": "An input", "interpolated": "An input"}
_LONGEST_PRODUCT = 16  # a whole power up to here is multiplied out, which is exact at zero too


class Complex(NamedTuple):
    """A value as its two parts. A real one has the graph's zero as `im`."""

    re: Node
    im: Node

    @classmethod
    def of(cls, real: Node) -> "Complex":
        return cls(real, real.graph.zero)

    @property
    def is_real(self) -> bool:
        return self.im is self.im.graph.zero

    def scaled(self, factor: Node | float) -> "Complex":
        return Complex(self.re * factor, self.im * factor)

    def turned(self, quarters: int) -> "Complex":
        """Times i, or for -1 times -i."""
        return Complex(self.im * -quarters, self.re * quarters)


def apply(op: str, *args: Complex) -> Complex:
    """An operation of the table, or one of `COMPLEX_FUNCTIONS`. Real arguments keep their real meaning."""
    if op not in COMPLEX_FUNCTIONS and all(arg.is_real for arg in args):
        return Complex.of(args[0].re.apply(op, *[arg.re for arg in args[1:]]))
    if op not in _RULES:
        name = "A comparison" if op.startswith(("less", "equal")) else op
        raise InputError(f"{name} needs real values. Take re, im, abs or arg of the complex one first.")
    return _RULES[op](*args)


def in_parts(root: Node) -> Complex:
    return each_in_parts(root)[root]


def each_in_parts(*roots: Node) -> dict[Node, Complex]:
    """Of every node under the roots, where `IMAGINARY` and the `COMPLEX_FUNCTIONS` stand as they were written."""
    found: dict[Node, Complex] = {}
    for node in walk(*roots):
        if node.op == "name" and node.value == IMAGINARY:
            found[node] = Complex(node.graph.zero, node.graph.one)
        elif node.op == "call" or not node.args:
            found[node] = Complex.of(node)
        elif node.op in _OF_REAL_VALUES:
            if not all(found[arg].is_real for arg in node.args):
                raise InputError(f"{_OF_REAL_VALUES[node.op]} cannot be complex, so write it in real terms.")
            found[node] = Complex.of(node.with_args([found[arg].re for arg in node.args]))
        else:
            found[node] = apply(node.op, *[found[arg] for arg in node.args])
    return found


def _product(a: Complex, b: Complex) -> Complex:
    return Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)


def _square_size(z: Complex) -> Node:
    return z.re**2 + z.im**2


def _size(z: Complex) -> Node:
    if z.re is z.re.graph.zero:
        return z.im.apply("abs")
    return _square_size(z).apply("sqrt")


def _angle(z: Complex) -> Node:
    if z.re is z.re.graph.zero:
        return z.im.apply("sign") * (math.pi / 2)
    return z.im.apply("atan2", z.re)


def _quotient(a: Complex, b: Complex) -> Complex:
    if b.is_real:
        return Complex(a.re / b.re, a.im / b.re)
    if b.re is b.re.graph.zero:
        return Complex(a.im / b.im, -a.re / b.im)
    return _product(a, Complex(b.re, -b.im).scaled(1 / _square_size(b)))


def _polar(size: Node, angle: Node) -> Complex:
    return Complex(angle.apply("cos"), angle.apply("sin")).scaled(size)


def _exp(z: Complex) -> Complex:
    return _polar(z.re.apply("exp"), z.im)


def _log(z: Complex) -> Complex:
    return Complex(_size(z).apply("log"), _angle(z))


def _sqrt(z: Complex) -> Complex:
    """The larger part first, and the other from it, so that nothing cancels."""
    larger = ((_size(z) + z.re.apply("abs")) / 2).apply("sqrt")
    if z.re is z.re.graph.zero:
        return Complex(larger, z.im.apply("sign") * larger)
    smaller, is_left = z.im.times(0.5 / larger), z.re.apply("less", 0)
    side = z.im.apply("less", 0).apply("where", -1, 1)
    return Complex(
        is_left.apply("where", side * smaller, larger), is_left.apply("where", side * larger, smaller)
    )


def _power(z: Complex, exponent: Complex) -> Complex:
    if not exponent.is_real:
        return _exp(_product(exponent, _log(z)))
    power, one = exponent.re.value if exponent.re.op == "number" else math.nan, Complex.of(z.re.graph.one)
    if power == 0.5:
        return _sqrt(z)
    if not (abs(power) <= _LONGEST_PRODUCT and power % 1 == 0):
        return _polar(_size(z) ** exponent.re, _angle(z) * exponent.re)
    result = one
    for _ in range(int(abs(power))):
        result = _product(result, z)
    return result if power >= 0 else _quotient(one, result)


def _sinh(z: Complex) -> Complex:
    return Complex(z.re.apply("sinh") * z.im.apply("cos"), z.re.apply("cosh") * z.im.apply("sin"))


def _cosh(z: Complex) -> Complex:
    return Complex(z.re.apply("cosh") * z.im.apply("cos"), z.re.apply("sinh") * z.im.apply("sin"))


def _tanh(z: Complex) -> Complex:
    """Divided through by cosh², which would overflow."""
    level, sine, cosine = z.re.apply("tanh"), z.im.apply("sin"), z.im.apply("cos")
    above = Complex(level, sine * cosine * z.re.apply("cosh") ** -2)
    return above.scaled(1 / (cosine**2 + (level * sine) ** 2))


def _where(test: Complex, a: Complex, b: Complex) -> Complex:
    is_false = apply("equal", test, Complex.of(a.re.graph.zero)).re
    return Complex(is_false.apply("where", b.re, a.re), is_false.apply("where", b.im, a.im))


COMPLEX_FUNCTIONS: dict[str, Callable[..., Complex]] = {
    "re": lambda z: Complex.of(z.re),
    "im": lambda z: Complex.of(z.im),
    "arg": lambda z: Complex.of(_angle(z)),
    "conj": lambda z: Complex(z.re, -z.im),
    "wofz": lambda z: Complex(z.re.apply("wofz_re", z.im), z.re.apply("wofz_im", z.im)),
}
_RULES: dict[str, Callable[..., Complex]] = COMPLEX_FUNCTIONS | {
    "add": lambda a, b: Complex(a.re + b.re, a.im + b.im),
    "sub": lambda a, b: Complex(a.re - b.re, a.im - b.im),
    "neg": lambda z: z.scaled(-1),
    "mul": _product,
    "div": _quotient,
    "pow": _power,
    "abs": lambda z: Complex.of(_size(z)),
    "exp": _exp,
    "log": _log,
    "log2": lambda z: _log(z).scaled(1 / math.log(2)),
    "log10": lambda z: _log(z).scaled(1 / math.log(10)),
    "sqrt": _sqrt,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": lambda z: _sinh(z.turned(1)).turned(-1),
    "cos": lambda z: _cosh(z.turned(1)),
    "tan": lambda z: _tanh(z.turned(1)).turned(-1),
    "where": _where,
}

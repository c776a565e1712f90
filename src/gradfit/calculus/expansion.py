"""A formula's Taylor coefficients, by running its graph on power series in place of numbers."""

import math
from functools import cache
from typing import Any

from gradfit.calculus.series import Arithmetic, Series, Singular
from gradfit.calculus.special import SERIES, VALUES
from gradfit.errors import InputError
from gradfit.formula.function import Function, as_fraction
from gradfit.formula.graph import Node, walk
from gradfit.formula.operations import JUMPS, KINKS, OPERATIONS


def coefficients(function: Function, at: float, order: int) -> list[float]:
    lost_per_term = max(17, math.ceil(-math.log10(abs(at) or 1.0)))
    expansion = Expansion(Arithmetic(400 + (order + 5) * lost_per_term), at)
    try:
        series = expansion.of(function.root)
        parts = [part for part in expansion.known.values() if isinstance(part, Series)]
        for k in range(order + 1):  # the inner series first, so that a long sum does not recurse deeply
            for part in parts:
                part[k + min(0, part.low)]
        numbers = [float(series.value()), *[float(series[k]) for k in range(1, order + 1)]]
        if not all(map(math.isfinite, numbers)):
            raise Singular("its terms are too large for floating point")
    except Singular as reason:
        raise InputError(
            f"The formula has no Taylor series at {at:.10g}: {reason}. Choose another point."
        ) from None
    except RecursionError:
        raise InputError("The formula is too long to expand at this point. Shorten it.") from None
    return [number + 0.0 for number in numbers]


class Expansion:
    """The power series of a graph's nodes about the point `at`."""

    def __init__(self, arithmetic: Arithmetic, at: float) -> None:
        self.arithmetic, self.at, mp = arithmetic, at, arithmetic.mp
        self.known: dict[Node, Series | Singular] = {}
        # The constants in the operations' derivatives, which must agree with their values to every digit.
        self.constants = {
            2 / math.sqrt(math.pi): 2 / mp.sqrt(mp.pi),
            1 / math.sqrt(2 * math.pi): 1 / mp.sqrt(2 * mp.pi),
            1 / math.log(2): 1 / mp.log(2),
            1 / math.log(10): 1 / mp.log(10),
        }

    def of(self, root: Node) -> Series:
        """A fault is kept until its node is used, as it may lie in the unused side of a `where`."""
        for node in [] if root in self.known else walk(root):
            if node not in self.known:
                try:
                    self.known[node] = self._expand(node)
                except Singular as reason:
                    self.known[node] = reason
        series = self.known[root]
        if isinstance(series, Singular):
            raise series
        return series

    def _number(self, value: float) -> Any:
        """As it was meant: 0.1 is a tenth, and pi has all of its digits."""
        mp = self.arithmetic.mp
        if exact := as_fraction(value, 10**6):
            return mp.mpf(exact[0].numerator) / exact[0].denominator * (mp.pi if exact[1] else 1)
        return self.constants.get(value) or mp.mpf(repr(value))

    def _expand(self, node: Node) -> Series:
        op, args, polynomial = node.op, node.args, self.arithmetic.polynomial
        if op == "name":
            return polynomial(self._number(self.at), 1)
        if op == "number":
            return polynomial(self._number(node.value))
        if op == "where":
            return self.of(args[2 if self.of(args[0]).leading() is None else 1])
        if op == "pow" and args[1].op != "number":
            return self._exponential(*args)
        if op == "sinc":
            return self.of((math.pi * args[0]).apply("sin") / (math.pi * args[0]))
        if op == "exprel":
            return self.of(args[0].apply("expm1") / args[0])
        series = [self.of(arg) for arg in args]
        if op in SERIES:
            return SERIES[op](*series)
        if op in ("pow", "sqrt"):
            return series[0] ** self._number(args[1].value if op == "pow" else 0.5)
        if op in ("add", "sub"):
            return self._sum(args, series[0], series[1] if op == "add" else -series[1])
        if op in ("neg", "mul", "times", "div"):
            return OPERATIONS["mul" if op == "times" else op].scalar(*series)  # type: ignore[misc]
        if op in JUMPS | KINKS:
            return self._piecewise(op, *series)
        return self._smooth(node, series)

    def _exponential(self, base: Node, exponent: Node) -> Series:
        logarithm = base.apply("log")
        if base.op == "number":
            if base.value <= 0:
                raise Singular("it raises zero or a negative number to a varying power")
            if not as_fraction(logarithm.value, 10**6):
                self.constants[logarithm.value] = self.arithmetic.mp.log(self._number(base.value))
        return self.of((exponent * logarithm).apply("exp"))

    def _sum(self, args: tuple[Node, ...], a: Series, b: Series) -> Series:
        """A constant such as log(2) has only 16 digits, so it cancels whatever agrees with it to those."""
        total = a + b
        is_rounded = any(arg.op == "number" and float(f"{arg.value:.14g}") != arg.value for arg in args)
        if is_rounded and abs(total[0]) < 4e-16 * abs(a[0]):
            return total - self.arithmetic.polynomial(total[0])
        return total

    def _piecewise(self, op: str, a: Series, b: Series | None = None) -> Series:
        """Only the piece that holds on both sides of the point counts."""
        difference = a if b is None else a - b
        if op == "equal":
            return self.arithmetic.polynomial(int(difference.leading() is None))
        sign = difference.sign()
        if op in JUMPS:
            return self.arithmetic.polynomial(float(OPERATIONS[op].array(*[sign, 0][: OPERATIONS[op].arity])))
        return a if (sign > 0) != (op == "min") else -a if b is None else b

    def _smooth(self, node: Node, args: list[Series]) -> Series:
        """The chain rule, f' = Σ partial * argument', gives each term of f from the earlier ones."""
        arithmetic, mp = self.arithmetic, self.arithmetic.mp
        values = [arg.value() for arg in args]
        if any(abs(value) > 1e308 for value in values):
            raise Singular("its terms are too large for floating point")
        if node.op == "atan2" and not values[0] and values[1] <= 0:
            raise Singular("it has a jump")
        arithmetic.spend(3000 if node.op.startswith("erf") else 300)
        try:
            value = VALUES[node.op](mp, *values) if node.op in VALUES else getattr(mp, node.op)(*values)
        except (ValueError, ZeroDivisionError):  # a pole of the gamma function
            raise Singular("it has a pole") from None
        except OverflowError:
            raise Singular("its terms are too large for floating point") from None
        if mp.im(value) or not abs(value) < mp.mpf("1e100000"):
            raise Singular(f"{node.op} has no finite value there")

        @cache
        def partials() -> list[Series]:
            nodes = OPERATIONS[node.op].partials(node, *node.args)
            found = [self.of(part + node.graph.zero) for part in nodes]
            for partial in found:
                partial.value()  # refuses a slope that is infinite
            return found

        def rule(k: int) -> Any:
            if k == 0:
                return value
            pairs = ((p[k - j], j * arg[j]) for p, arg in zip(partials(), args) for j in range(1, k + 1))
            return arithmetic.dot(pairs) / k

        return Series(arithmetic, rule)

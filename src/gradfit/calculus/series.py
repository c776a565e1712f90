"""Power series whose terms are worked out when they are first wanted."""

from collections.abc import Callable, Iterable
from typing import Any

import mpmath

from gradfit.errors import InputError

_MOST_WORK = 500_000  # products at 500 digits
_DEEPEST_ZERO = 60
_MOST_TERMS = 300


class Singular(Exception):
    """The error that there is no power series at the point. Its message says what is in the way."""


class Arithmetic:
    """Numbers of many digits, with a budget of work.

    Dividing by a series that starts near zero loses digits at each term, so hundreds are kept.
    """

    def __init__(self, digits: int) -> None:
        self.mp = mpmath.mp.clone()
        self.mp.dps = digits
        self.zero, self.rounding = self.mp.zero, self.mp.mpf(10) ** (50 - digits)
        self.work_left = _MOST_WORK * (500 / digits) ** 1.6

    def spend(self, products: int) -> None:
        self.work_left -= products
        if self.work_left < 0:
            raise InputError("The formula is too long to expand this far. Shorten it, or lower the order.")

    def dot(self, pairs: Iterable[tuple[Any, Any]]) -> Any:
        nonzero = [(a, b) for a, b in pairs if a and b]
        self.spend(len(nonzero))
        return self.mp.fdot(nonzero)

    def polynomial(self, *terms: Any) -> "Series":
        return Series(self, lambda k: self.mp.mpf(terms[k]) if k < len(terms) else self.zero)


class Series:
    """A Laurent series, whose lowest power is `low` or above.

    `rule(k)` gives the coefficient of the k-th power, and may read earlier ones.
    """

    def __init__(self, arithmetic: Arithmetic, rule: Callable[[int], Any], low: int = 0) -> None:
        if low < -_DEEPEST_ZERO:
            raise Singular("it has a pole")
        self.arithmetic, self.rule, self.low = arithmetic, rule, low
        self.terms: list[Any] = []

    def __getitem__(self, k: int) -> Any:
        if k - self.low > _MOST_TERMS:
            raise Singular("it divides by a zero of too high an order")
        while self.low + len(self.terms) <= k:
            self.arithmetic.spend(3)
            term = self.rule(self.low + len(self.terms))
            self.terms.append(term if abs(term) > self.arithmetic.rounding else self.arithmetic.zero)
        return self.terms[k - self.low] if k >= self.low else self.arithmetic.zero

    def leading(self) -> int | None:
        """The lowest power that is present; None for a series that is zero."""
        return next((k for k in range(self.low, self.low + _DEEPEST_ZERO + 1) if self[k]), None)

    def value(self) -> Any:
        if any(self[k] for k in range(self.low, 0)):
            raise Singular("it has a pole")
        return self[0]

    def sign(self) -> int:
        """On both sides of the point."""
        first = self.leading()
        if first is not None and first % 2:
            raise Singular("it has a kink or a jump")
        return 0 if first is None else 1 if self[first] > 0 else -1

    def __neg__(self) -> "Series":
        return Series(self.arithmetic, lambda k: -self[k], self.low)

    def __add__(self, other: "Series") -> "Series":
        return Series(self.arithmetic, lambda k: self[k] + other[k], min(self.low, other.low))

    def __sub__(self, other: "Series") -> "Series":
        return self + -other

    def __mul__(self, other: "Series") -> "Series":
        def rule(k: int) -> Any:
            return self.arithmetic.dot((self[j], other[k - j]) for j in range(self.low, k - other.low + 1))

        return Series(self.arithmetic, rule, self.low + other.low)

    def __truediv__(self, other: "Series") -> "Series":
        """Solves quotient * other = self term by term. A common zero cancels, as in sin(x)/x."""
        first = other.leading()
        if first is None:
            raise Singular("it divides by zero")

        def rule(k: int) -> Any:
            known = self.arithmetic.dot((quotient[j], other[k + first - j]) for j in range(quotient.low, k))
            return (self[k + first] - known) / other[first]

        quotient = Series(self.arithmetic, rule, self.low - first)
        return quotient

    def __pow__(self, exponent: Any) -> "Series":
        """Solves self * power' = exponent * self' * power term by term."""
        if exponent == 2:  # needs no look ahead, so that tan' = 1 + tan^2 can feed on itself
            return self * self
        first, mp = self.leading(), self.arithmetic.mp
        if first is None and exponent > 0:
            return self
        if first is None:
            raise Singular("it divides by zero")
        if not mp.isint(exponent) and (self[first] < 0 or first % 2 or not mp.isint(first * exponent / 2)):
            raise Singular("it takes a root of zero or of a negative number")
        low = int(first * exponent)

        def rule(k: int) -> Any:
            n = k - low
            if n == 0:
                self.arithmetic.spend(300)
                return self[first] ** exponent
            present = [j for j in range(1, n + 1) if self[first + j]]
            pairs = ((((exponent + 1) * j - n) * self[first + j], power[k - j]) for j in present)
            return self.arithmetic.dot(pairs) / (n * self[first])

        power = Series(self.arithmetic, rule, low)
        return power

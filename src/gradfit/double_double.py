"""Arithmetic on numbers that are each held as the sum of two floats, which doubles their digits."""

from typing import Any

import numpy as np

Pair = tuple[Any, Any]


def two_sum(a: Any, b: Any) -> Pair:
    rounded = a + b
    part = rounded - a
    return rounded, (a - (rounded - part)) + (b - part)


def add(a: Pair, b: Pair) -> Pair:
    rounded, error = two_sum(a[0], b[0])
    return two_sum(rounded, error + a[1] + b[1])


def multiply(a: Pair, b: Pair) -> Pair:
    """Dekker's product: halves of 26 bits multiply exactly."""
    (a1, a2), (b1, b2), product = _halves(a[0]), _halves(b[0]), a[0] * b[0]
    error = ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2
    return product, error + a[0] * b[1] + a[1] * b[0]


def _halves(a: Any) -> Pair:
    split = a * (2.0**27 + 1)
    high = split - (split - a)
    return high, a - high


def total(terms: Pair) -> Pair:
    """Along the first axis. Rounded to one coarse grid, the leading parts add without error."""
    grid = np.ldexp(4.0 * 2 ** len(terms[0]).bit_length(), np.frexp(np.abs(terms[0]).max(axis=0))[1])
    leading = (terms[0] + grid) - grid
    return two_sum(leading.sum(axis=0), ((terms[0] - leading) + terms[1]).sum(axis=0))

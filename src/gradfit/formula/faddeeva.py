"""The tables for the Faddeeva function's derivatives, and their NumPy form. `jit/faddeeva.py` gives the method."""

import math
from typing import Any

import numpy as np

ORDERS = 4  # the derivatives that are operations. Higher ones follow from those
STEP = 15 / 32  # the trapezoidal rule's error is exp(-(π/STEP)²), which is 3e-20
NODES = 15  # on each side of zero
FAR = 8.0  # from this radius, the series in 1/z needs no more than TERMS terms
TERMS = 21

# The squares of the nodes, at whole steps in row 0 and half way between them in row 1. Each stands for ±t.
SQUARES = ((np.arange(NODES) + np.array([[0.0], [0.5]])) * STEP) ** 2
WEIGHTS = np.where(SQUARES == 0, 1, 2) * STEP / math.pi * np.exp(-SQUARES)
# Row n holds the series of the n-th derivative, from the moments of exp(-t²).
SERIES = np.array(
    [
        [(-1) ** n * math.factorial(2 * k + n) / (math.factorial(k) * 4**k) for k in range(TERMS)]
        for n in range(ORDERS + 1)
    ]
) / math.sqrt(math.pi)


def derivative(order: int, a: Any, b: Any, scale: Any) -> Any:
    """That of an order from 1, by a, of w((a + ib)/scale)/scale."""
    x, y, place = a / scale, b / scale, np.asarray(a + 1j * b)
    z, halves = np.asarray(x + 1j * y), np.rint(x * (2 / STEP))
    square = np.asarray((x - y) * (x + y) + 2j * x * y)

    def raised(value: Any, slope: Any) -> Any:
        for n in range(1, order):
            value, slope = slope, -2 * (z * slope + n * value)
        return slope / scale ** (order + 1)

    grid, is_near = np.asarray(halves % 2 == 0, int), np.abs(z) < FAR
    terms = WEIGHTS[grid] / (square[..., None] - SQUARES[grid])
    near = raised(1j * z * terms.sum(axis=-1), -2j * (terms * SQUARES[grid]).sum(axis=-1))
    far = 1j * np.polyval(SERIES[order, ::-1], (scale / place) ** 2) * (1 / place) ** (order + 1)

    pole = (y < math.pi / STEP) * 2 / (1 + np.exp(-2j * math.pi / STEP * (z - halves * (STEP / 2))))
    multiple = np.where(is_near, pole, 1 * (y < 1e-3) + (y < -1e-3))
    gaussian = multiple * np.exp(-square)
    is_absent = (multiple == 0) | (scale == 0) | (gaussian == 0)
    return np.where(is_near, near, far) + np.where(is_absent, 0, raised(gaussian, -2 * z * gaussian))

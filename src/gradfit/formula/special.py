"""The special functions on NumPy arrays. SciPy is slow to import, so that waits until one is called."""

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np


def from_scipy(name: str) -> Callable[..., Any]:
    return lambda *arguments: getattr(importlib.import_module("scipy.special"), name)(*arguments)


def wofz(a: Any, b: Any) -> Any:
    z = np.empty(np.broadcast(a, b).shape, complex)
    z.real, z.imag = a, b  # 1j*b would turn an infinite b into NaN
    return from_scipy("wofz")(z)


def bessel(order: Any, x: Any) -> Any:
    """SciPy's j0 and j1 are quick, but round their phase, which shows far from zero."""
    if order < 2 and not np.any(np.abs(x) > 25):
        return from_scipy(f"j{order:.0f}")(x)
    return from_scipy("jv")(order, x)


def lambertw(x: Any) -> Any:
    value = np.where(x > -1 / math.e, from_scipy("lambertw")(x).real, np.nan)
    return np.where(x == -1 / math.e, -1.0, value)


def polygamma(n: Any, x: Any) -> Any:
    return np.where((n >= 0) & (n <= 170) & (n == np.floor(n)), from_scipy("polygamma")(n, x), np.nan)


def modified_bessel(order: Any, x: Any) -> Any:
    root = np.exp(np.abs(x) / 2)  # exp(x) overflows a little before I does
    scaled = from_scipy(f"i{order:.0f}e")(x) if order < 2 else from_scipy("ive")(order, x)
    return np.where(np.isinf(root), np.sign(x) ** order * root, root * scaled * root)


def sinc(order: Any, x: Any) -> Any:
    """A derivative of sin(πx)/(πx): by its series near zero, and else by Leibniz's rule on x*sinc(x)."""
    order, angle, whole = int(order), math.pi * x, np.rint(x)
    sign, rest = 1 - 2 * (whole % 2), x - whole
    sin, cos = sign * np.sin(math.pi * rest), sign * np.sin(math.pi * (0.5 - np.abs(rest)))
    far = sin / angle
    for n in range(1, order + 1):
        sin, cos = cos, -sin
        far = (sin - n * far) / angle
    terms = [(1, 0, -1, 0)[(k + order) % 4] / (k + order + 1) / math.factorial(k) for k in range(19, -1, -1)]
    return np.where(np.abs(angle) < 1, np.polyval(terms, angle), far) * math.pi**order


def exprel(order: Any, x: Any) -> Any:
    """A derivative of (exp(x) - 1)/x, in the same two ways."""
    far = np.expm1(x) / x
    for n in range(1, int(order) + 1):
        far = (np.exp(x) - n * far) / x
    terms = [1 / (k + order + 1) / math.factorial(k) for k in range(19, -1, -1)]
    return np.where(np.abs(x) < 1, np.polyval(terms, x), np.where(np.exp(x) == np.inf, np.inf, far))


def expit(x: Any) -> Any:
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1.0) / (1 + small)

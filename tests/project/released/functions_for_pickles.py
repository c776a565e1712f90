"""A user's functions: one that can be traced, and two that must be called."""

import math

import numpy as np


def traced(x, a, tau):
    return a * np.exp(-x / tau)


def called(x, a, tau):
    return np.array([a * math.exp(-v / tau) for v in x])


def called2(X, a, b):
    return np.array([a * math.exp(-u / b) + v for u, v in zip(X[:, 0], X[:, 1])])

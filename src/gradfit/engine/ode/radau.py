"""The Radau IIA method of eight stages, which has order 15 (Hairer and Wanner, Solving ODEs II, IV.5).

Within a step a state is the polynomial through its start and its values at the `NODES`.
"""

from typing import Any

import numpy as np
from numpy.polynomial import legendre

from gradfit.engine.interpreter import aligned
from gradfit.jit.kernels import Doubles, inline
from gradfit.jit.lanes import WIDTH, Lanes, broadcast, fma, load, select, store

_nodes = (np.sort(legendre.legroots([0] * (WIDTH - 1) + [-1, 1]).real) + 1) / 2
_nodes[-1] = 1.0
NODES = tuple(_nodes.tolist())
_POINTS = (0.0, *NODES)


def _leading(points: np.ndarray) -> np.ndarray:
    """The leading coefficient of each point's Lagrange polynomial."""
    return 1 / (points[:, None] - points + np.eye(len(points))).prod(axis=1)


_LEADING = tuple(_leading(np.array(_POINTS)).tolist())

# Where each part of `tables` begins. A matrix lies a column after another.
STAGE_TIMES, LEADING, TOP_TERM, TOP_TERM_OF_STAGES, EIGENVALUES, REAL_PARTS = range(0, 6 * WIDTH, WIDTH)
INTEGRAL, TO_MODES, FROM_MODES = range(6 * WIDTH, 6 * WIDTH + 3 * WIDTH**2, WIDTH**2)


def _tables() -> np.ndarray:
    """`INTEGRAL` takes rates at the nodes to their integrals from 0, and `TOP_TERM` values to the last term of
    their Chebyshev series. The integral's eigenvalues are four complex pairs, and one of each fills two lanes.
    """
    places = 2 * _nodes - 1
    series = np.linalg.inv(legendre.legvander(places, WIDTH - 1))
    integral = legendre.legval(places, legendre.legint(series, lbnd=-1, scl=0.5)).T
    values, vectors = np.linalg.eig(integral)
    upper = values.imag > 0

    def in_pairs(numbers: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(numbers).view(float)

    parts: list[Any] = [
        _nodes,
        _LEADING[1:],
        np.multiply(_LEADING[1:], 2 / 4**WIDTH),
        _leading(_nodes) * 2 / 4 ** (WIDTH - 1),
        in_pairs(values[upper]),
        in_pairs(np.ones(WIDTH // 2, complex)),
        integral.T,
        in_pairs(np.linalg.inv(vectors)[upper].T),
        in_pairs(2 * vectors[:, upper].conj()).T,
    ]
    numbers = np.concatenate([np.ravel(part) for part in parts])
    table = aligned(len(numbers))
    table[:] = numbers
    return table


TABLES = _tables()


@inline
def transform(matrix: Doubles, values: Doubles) -> Lanes:
    """A matrix times the eight numbers at `values`, in two sums that need not wait for each other."""
    even, odd = load(matrix, 0) * values[0], load(matrix, WIDTH) * values[1]
    for k in range(2, WIDTH, 2):
        even = fma(load(matrix, k * WIDTH), values[k], even)
        odd = fma(load(matrix, (k + 1) * WIDTH), values[k + 1], odd)
    return even + odd


@inline
def weights_at(tables: Doubles, place: float) -> Lanes:
    """Of the changes at the nodes, for the change at one place, which is a share of the step."""
    nodes, product = load(tables, STAGE_TIMES), load(tables, LEADING) * place
    for k in range(WIDTH):
        node = tables[STAGE_TIMES + k]
        product *= select(nodes == node, 1.0, place - node)
    return product


@inline
def fill_basis(tables: Doubles, places: Lanes, basis: Doubles) -> None:
    """The same for eight places, as a matrix for `transform`."""
    before, after = places, broadcast(1.0)
    for k in range(WIDTH):
        store(basis, k * WIDTH, before * tables[LEADING + k])
        before *= places - tables[STAGE_TIMES + k]
    for k in range(WIDTH - 1, -1, -1):
        store(basis, k * WIDTH, load(basis, k * WIDTH) * after)
        after *= places - tables[STAGE_TIMES + k]

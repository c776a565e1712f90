"""A curve convolved with a response: worked out on an even grid, and read off at each row.

The curve is averaged under a hat at each point of the grid, and a row is read by a quadratic B-spline. Neither
has a negative weight, so counts stay positive. The response has been sharpened by as much as the two blur.
"""

import numpy as np

from gradfit.engine.fourier import convolve
from gradfit.engine.interpreter import Callee, Job, evaluate
from gradfit.jit.kernels import Doubles, Integers, at, clear, doubles, inline, kernel, struct
from gradfit.jit.lanes import (
    WIDTH,
    any_of,
    broadcast,
    count_from,
    fabs,
    lane,
    load,
    select,
    store,
    total,
    with_lane,
)

BLUR = 1 / 6 + 1 / 4  # the variances of the hat and the spline, in squared steps
CELLS, NODES = 8, 4  # the curve jumps at zero and may fall fast, so its first cells get Gauss's rule
_ROUNDING = 2e-15  # of the transform, as a share of the values' typical size
_FARTHEST = 1e15  # steps


def gauss_rule() -> np.ndarray:
    """The nodes within a cell of length 1, then their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    return np.concatenate([(nodes + 1) / 2, weights / 2])


@struct
class Convolver(Callee):
    """Result 2k is the convolution of the tape's output k, and result 2k + 1 its slope along x.

    `tables` hold one page of the grid for each output. The first page covers the data.
    """

    kernel: int
    job: Job  # its one column is `lags`
    operands: Integers  # the address and stride of x, then of each of the job's inputs
    point: Doubles
    signals: int
    origin: float  # the x of the grid's first point
    step: float
    response_length: int
    page_length: int
    length: int  # of the transform
    roots: Doubles
    spectrum: Doubles
    rule: Doubles
    lags: Doubles
    curves: Doubles  # the tape's outputs at the lags
    tables: Doubles
    page: int  # -1 for none
    is_ready: Integers  # for each table


@inline
def _lead(c: Convolver) -> int:
    """The points before the page that reach into it."""
    return c.response_length if c.page else 0


@kernel
def _open_page(c: Convolver, page: int) -> None:
    c.page, early = page, CELLS * NODES
    count, first = c.page_length + _lead(c) + 3 * WIDTH, page * c.page_length - _lead(c) - 1
    for i in range(early):
        c.lags[i] = (i // NODES + c.rule[i % NODES]) * c.step
    for i in range(count):
        c.lags[early + i] = (first + i) * c.step
    evaluate(c.job, c.point, 0, early + count, c.signals - 1, c.curves, early + c.length)
    for k in range(c.signals):
        c.is_ready[k] = 0


@kernel
def _fill_table(c: Convolver, signal: int) -> None:
    early, table = at(c.curves, signal * (CELLS * NODES + c.length)), at(c.tables, signal * c.length)
    curve, count = at(early, CELLS * NODES), c.page_length + _lead(c) + 2 * WIDTH
    clear(at(table, count), c.length - count)
    for i in range(0, count, WIDTH):
        store(table, i, (load(curve, i) + 10.0 * load(curve, i + 1) + load(curve, i + 2)) * (1 / 12))
    if c.page == 0:
        clear(table, CELLS)
        for i in range(CELLS * NODES):
            cell, node, area = i // NODES, c.rule[i % NODES], c.rule[NODES + i % NODES] * early[i]
            table[cell] += (1.0 - node) * area
            table[cell + 1] += node * area if cell + 1 < CELLS else 0.0
    convolve(table, c.length, c.roots, c.spectrum)
    largest = broadcast(0.0)
    for i in range(0, count, WIDTH):
        largest = select(fabs(load(table, i)) > largest, fabs(load(table, i)), largest)
    floor = _ROUNDING * total(largest) / WIDTH
    for i in range(0, count, WIDTH):
        store(table, i, select(fabs(load(table, i)) < floor, 0.0, load(table, i)))
    c.is_ready[signal] = 1


@kernel
def _entries(c: Convolver, signal: int, k: int) -> Doubles:
    """The table from the grid's point k on."""
    if not c.page * c.page_length <= k < (c.page + 1) * c.page_length:
        _open_page(c, k // c.page_length)
    if not c.is_ready[signal]:
        _fill_table(c, signal)
    return at(c.tables, signal * c.length + _lead(c) + k - c.page * c.page_length)


@kernel
def read_off(c: Convolver, result: int, is_first: int, count: int, out: Doubles) -> None:
    for k in range(c.job.inputs):
        value = doubles(c.operands[2 * k + 2])[0]
        if c.point[k] != value:
            c.point[k], c.page = value, -1
    x, stride, signal, density = doubles(c.operands[0]), c.operands[1], result // 2, 1.0 / c.step
    for i in range(0, count, WIDTH):
        place = (load(x, i * stride) - c.origin) * density - 0.5
        start = int(lane(place, 0)) if 0.0 <= lane(place, 0) < _FARTHEST else 0
        t = place - count_from(start)
        if not any_of(select(fabs(t - 0.5) <= 0.5 + 1e-9, 0.0, 1.0) > 0.0):  # the rows follow the grid
            table = _entries(c, signal, start)
            first, middle, last = load(table, 0), load(table, 1), load(table, 2)
        else:
            first = middle = last = broadcast(0.0)
            for j in range(WIDTH):
                k = int(lane(place, j)) if 0.0 <= lane(place, j) < _FARTHEST else -1
                t = with_lane(t, lane(place, j) - k if k >= 0 else 0.0 if lane(place, j) < 0.0 else np.nan, j)
                if k >= 0:
                    table = _entries(c, signal, k)
                    first, middle = with_lane(first, table[0], j), with_lane(middle, table[1], j)
                    last = with_lane(last, table[2], j)
        before, after = middle - first, last - middle
        if result % 2:
            store(out, i, (before + t * (after - before)) * density)
        else:
            store(out, i, middle + 0.5 * (t * t * after - (1.0 - t) * (1.0 - t) * before))

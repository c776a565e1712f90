"""A curve convolved with a response: worked out on an even grid, and read off at each row.

The curve is averaged under a hat at each point of the grid, and a row is read by a quadratic B-spline. Neither
has a negative weight, so counts stay positive. The response has been sharpened by as much as the two blur.
"""

import numpy as np

from gradfit.engine.fourier import convolve
from gradfit.engine.interpreter import Callee, Job, evaluate
from gradfit.jit.kernels import Doubles, Integers, at, clear, doubles, inline, kernel, struct
from gradfit.jit.lanes import WIDTH, broadcast, fabs, load, select, store, total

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
    count, first = c.page_length + _lead(c) + 2 * WIDTH, page * c.page_length - _lead(c) - 1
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
    curve, count = at(early, CELLS * NODES), c.page_length + _lead(c) + WIDTH
    clear(table, c.length)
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
def read_off(c: Convolver, result: int, is_first: int, count: int, out: Doubles) -> None:
    for k in range(c.job.inputs):
        value = doubles(c.operands[2 * k + 2])[0]
        if c.point[k] != value:
            c.point[k], c.page = value, -1
    x, stride, signal, density = doubles(c.operands[0]), c.operands[1], result // 2, 1.0 / c.step
    origin, table, begin, end = c.origin, c.tables, 0, 0
    for i in range(count):
        place = (x[i * stride] - origin) * density - 0.5
        if not 0.0 <= place < _FARTHEST:
            out[i] = 0.0 if place < 0.0 else np.nan
            continue
        k = int(place)
        if not begin <= k < end:
            if k // c.page_length != c.page:
                _open_page(c, k // c.page_length)
            if not c.is_ready[signal]:
                _fill_table(c, signal)
            begin, end = c.page * c.page_length, (c.page + 1) * c.page_length
            table = at(c.tables, signal * c.length + _lead(c) - begin)
        t, before, after = place - k, table[k + 1] - table[k], table[k + 2] - table[k + 1]
        if result % 2:
            out[i] = (before + t * (after - before)) * density
        else:
            out[i] = table[k + 1] + 0.5 * (t * t * after - (1.0 - t) * (1.0 - t) * before)

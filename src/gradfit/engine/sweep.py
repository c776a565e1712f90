"""A sweep reduces rows to a summary: a few sums, then the triangle of [Jacobian | residual].

Summaries merge, so threads, pieces of a file and partitions on a cluster are one mechanism.
"""

import math

import numpy as np

from gradfit.engine.gram import add_products
from gradfit.engine.interpreter import Job, gather, output, padded, run, set_point
from gradfit.engine.losses import apply_loss, is_robust
from gradfit.engine.triangle import dot, fold
from gradfit.jit.elementary import times
from gradfit.jit.kernels import Doubles, address, at, clear, inline, kernel
from gradfit.jit.lanes import WIDTH, broadcast, count_from, fabs, fma, load, select, store, total
from gradfit.noise.robust import CLIP_WIDTH, SCALE_WIDTH

(
    LOSS,
    RSS,
    COUNT,
    Y_SIZE,  # the sum of squares of the scaled y, which sets the rounding noise
    WEIGHT,
    Y_SUM,  # of y - level, weighted
    Y_SQUARES,
    SERIAL,  # the sum of products of neighbouring residuals
    INSIDE,  # the squares of the residuals within the scale's width
    OUTSIDE,  # the count of the others
    PSI_SQUARES,  # of a robust loss ρ, where ψ = ρ'/2
    RHO_SECOND,
    RHO_SECOND_SQUARES,
    CLIPPED,  # the squares of the residuals, each cut off at three scales
    FAR,  # the count of those that were cut off
    SUMS,
) = range(16)


@inline
def summary_size(width: int) -> int:
    return SUMS + (width + 1) ** 2


class Summary:
    """A view of what a sweep returned: of one, or of many with a row for each."""

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers, self.sums = numbers, numbers[..., :SUMS]
        self.loss, self.y_size = numbers.T[LOSS], numbers.T[Y_SIZE]

    @classmethod
    def of(
        cls, loss: float, rows: np.ndarray, count: int = 0, rss: float = 0.0, y_size: float = 0.0
    ) -> "Summary":
        """Of a loss that the engine did not sum, and rows of [Jacobian | residual] with its slope and curvature."""
        numbers = np.zeros(summary_size(rows.shape[1] - 1))
        numbers[SUMS:] = triangle_of(rows).ravel()
        numbers[LOSS], numbers[COUNT], numbers[RSS], numbers[Y_SIZE] = loss, count, rss, y_size
        return cls(numbers)

    def but(self, loss: float, rows: np.ndarray) -> "Summary":
        """Of the same data."""
        return self.of(loss, rows, *self.numbers[[COUNT, RSS, Y_SIZE]])

    def lowered(self, baseline: float) -> "Summary":
        numbers = self.numbers.copy()
        numbers[LOSS] -= baseline
        return Summary(numbers)

    @property
    def triangle(self) -> np.ndarray:
        side = math.isqrt(self.numbers.shape[-1] - SUMS)
        return self.numbers[..., SUMS:].reshape(*self.numbers.shape[:-1], side, side)

    @property
    def clipped(self) -> np.ndarray:
        return self.numbers.T[CLIPPED]

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.numbers).all())


@inline
def read_targets(job: Job, first: int, count: int, y: Doubles, w: Doubles) -> None:
    """A block of y and of the weights' roots. The lanes past the last row get no weight."""
    gather(job, job.target, first, count, y)
    if job.weighted:
        gather(job, job.target + 1, first, count, w)
    for i in range(0, count, WIDTH):
        store(w, i, select(count_from(i) < count, load(w, i) if job.weighted else broadcast(1.0), 0.0))


@kernel
def weigh(job: Job, first: int, count: int, residuals: Doubles, sums: Doubles) -> None:
    """Apply the loss to a block: the rows' factors go to the head of `job.matrix`."""
    factors, (values, moving) = job.matrix, output(job, 0)
    read_targets(job, first, count, residuals, factors)
    kind, scale, level, plain = job.loss, job.scale, job.level, job.plain
    loss = rss = size = weight = y_sum = y_squares = broadcast(0.0)
    inside = outside = psi_squares = curvature = curvature_squares = clipped = far = broadcast(0.0)
    for i in range(0, count, WIDTH):
        y, f, w = load(residuals, i), load(values, i & moving), load(factors, i)
        factor, residual, row_loss, rho_second = apply_loss(kind, (y, f, w, scale))
        r, centred = w * (y - f), w * (y - level)
        if is_robust(kind):
            psi, rho_second = select(w > 0.0, factor * residual / w, 0.0), select(w > 0.0, rho_second, 0.0)
            within = fabs(r) <= SCALE_WIDTH * scale
            inside += select(within, r * r, 0.0)
            outside += select(within, 0.0, 1.0)
            psi_squares, curvature = fma(psi, psi, psi_squares), curvature + rho_second
            curvature_squares = fma(rho_second, rho_second, curvature_squares)
            clipped += select(fabs(r) < CLIP_WIDTH * scale, r * r, CLIP_WIDTH**2 * scale * scale)
            far += select(fabs(r) < CLIP_WIDTH * scale, 0.0, 1.0)
            if plain:
                factor, residual = w, r
        store(factors, i, factor)
        store(residuals, i, residual)
        loss, rss, size = loss + row_loss, fma(r, r, rss), fma(factor * y, factor * y, size)
        weight, y_sum, y_squares = fma(w, w, weight), fma(w, centred, y_sum), fma(centred, centred, y_squares)
    sums[LOSS] += total(loss)
    sums[RSS] += total(rss)
    sums[COUNT] += count
    sums[Y_SIZE] += total(size)
    sums[WEIGHT] += total(weight)
    sums[Y_SUM] += total(y_sum)
    sums[Y_SQUARES] += total(y_squares)
    if is_robust(kind):
        sums[INSIDE] += total(inside)
        sums[OUTSIDE] += total(outside)
        sums[CLIPPED] += total(clipped)
        sums[FAR] += total(far)
        sums[PSI_SQUARES] += total(psi_squares)
        sums[RHO_SECOND] += total(curvature)
        sums[RHO_SECOND_SQUARES] += total(curvature_squares)


@kernel
def sweep_more(job: Job, point: Doubles, begin: int, end: int, width: int, summary: Doubles) -> None:
    """Add rows `begin` to `end` to a summary, with the derivatives by the first `width` parameters."""
    set_point(job, point)
    stride = job.block + WIDTH
    factors, block = job.matrix, at(job.matrix, stride)
    residuals = at(block, width * stride)
    for first in range(begin, end, job.block):
        count = min(job.block, end - first)
        run(job, job.once, job.stops[width], first, count)
        weigh(job, first, count, residuals, summary)
        for k in range(width):
            column, (jacobian, moving) = at(block, k * stride), output(job, k + 1)
            for i in range(0, count, WIDTH):
                store(column, i, times(load(factors, i), load(jacobian, i & moving)))
        store(residuals, padded(count), 0.0)
        summary[SERIAL] += dot(residuals, at(residuals, 1), padded(count))
        if job.by_products:
            add_products(at(summary, SUMS), width + 1, block, stride, padded(count))
        else:
            fold(at(summary, SUMS), width + 1, block, stride, padded(count), job.dots)


@kernel
def sweep_products(job: Job, point: Doubles, begin: int, end: int, width: int, summary: Doubles) -> None:
    """As `sweep_more`, but with the products of the columns where the triangle would be."""
    job.by_products = 1
    sweep_more(job, point, begin, end, width, summary)
    job.by_products = 0


@kernel
def sweep(job: Job, point: Doubles, begin: int, end: int, width: int, summary: Doubles) -> None:
    clear(summary, summary_size(width))
    sweep_more(job, point, begin, end, width, summary)


def merge(summaries: list[np.ndarray], width: int) -> np.ndarray:
    """The summary of all the rows. The order is fixed, so the bits do not depend on who made each part."""
    if len(summaries) == 1:
        return summaries[0]
    parts, side = np.array(summaries), width + 1
    merged = np.zeros(summary_size(width))
    with np.errstate(all="ignore"):
        merged[:SUMS] = parts[:, :SUMS].sum(axis=0)
    merged[SUMS:] = triangle_of(parts[:, SUMS:].reshape(-1, side)).ravel()
    return merged


def triangle_of(rows: np.ndarray) -> np.ndarray:
    count, side = rows.shape
    triangle, dots, block = np.zeros((side, side)), np.empty(side), np.zeros((side, padded(count)))
    block[:, :count] = rows.T
    _fold_all(address(triangle), side, address(block), block.shape[1], address(dots))
    return triangle


@kernel
def _fold_all(triangle: Doubles, side: int, block: Doubles, rows: int, dots: Doubles) -> None:
    for first in range(0, rows, 256):  # so many stay in the nearest cache
        fold(triangle, side, at(block, first), rows, min(256, rows - first), dots)

"""Passes over rows that fit nothing: the columns' extent and fingerprint, and residuals in bins."""

from gradfit.engine.interpreter import Job, gather, run, set_point
from gradfit.engine.sweep import weigh
from gradfit.engine.triangle import dot
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import Doubles, Packed, at, doubles, kernel, prefetch
from gradfit.jit.lanes import WIDTH, any_of, broadcast, fma, hash_in, load, select, store, total, with_lane

BINS = 512
_TILE = 128  # rows at a time, so that the columns of a row-major matrix share its cache lines


@kernel
def survey(columns: Packed, count: int, begin: int, end: int, out: Doubles) -> int:
    """Whether every value is finite. `out` gets lanes for each column: its least, its greatest, its fingerprint.

    The first lane of the least and of the greatest holds that of them all.
    """
    probe = broadcast(0.0)
    for first in range(begin, end, _TILE):
        for k in range(count):
            source, stride, state = doubles(columns[2 * k]), columns[2 * k + 1], at(out, 3 * WIDTH * k)
            low, high, digest = broadcast(INF), broadcast(-INF), broadcast(1.0)
            if first > begin:
                low, high, digest = load(state, 0), load(state, WIDTH), load(state, 2 * WIDTH)
            for i in range(first, min(first + _TILE, end), WIDTH):
                values = probe
                if stride == 1 and i + WIDTH <= end:
                    values = load(source, i)
                    prefetch(source, i + _TILE)
                elif i + WIDTH <= end:
                    for j in range(WIDTH):
                        values = with_lane(values, source[(i + j) * stride], j)
                    prefetch(source, (i + _TILE + k % WIDTH) * stride)
                else:
                    for j in range(WIDTH):
                        values = with_lane(values, source[min(i + j, end - 1) * stride], j)
                low, high = select(values < low, values, low), select(values > high, values, high)
                digest, probe = hash_in(digest, values), fma(values, 0.0, probe)
            store(state, 0, low)
            store(state, WIDTH, high)
            store(state, 2 * WIDTH, digest)
    for k in range(count):
        state = at(out, 3 * WIDTH * k)
        for j in range(1, WIDTH):
            state[0], state[WIDTH] = min(state[0], state[j]), max(state[WIDTH], state[WIDTH + j])
    return 0 if any_of(probe != 0.0) else 1


@kernel
def bin_residuals(
    job: Job, point: Doubles, begin: int, end: int, low: float, high: float, out: Doubles
) -> None:
    """Add each working residual to its bin along the first column: count, sum and squares, then the sums."""
    set_point(job, point)
    x, residuals = job.matrix, at(job.matrix, job.block + WIDTH)
    density = (BINS - 1e-6) / (high - low)
    for first in range(begin, end, job.block):
        count = min(job.block, end - first)
        run(job, job.once, job.stops[0], first, count)
        weigh(job, first, count, residuals, at(out, 3 * BINS))
        gather(job, 0, first, count, x)
        # A block of sorted rows mostly falls into one bin, and is then added at once.
        edge = max(0, min(BINS - 1, int((x[0] - low) * density)))
        strays, added = broadcast(0.0), broadcast(0.0)
        for i in range(0, count, WIDTH):
            offsets = (load(x, i) - low) * density - edge
            strays = select((offsets < 0.0) | (offsets >= 1.0), 1.0, strays)
            added += load(residuals, i)
        if not any_of(strays != 0.0):
            out[3 * edge] += count
            out[3 * edge + 1] += total(added)
            out[3 * edge + 2] += dot(residuals, residuals, count)
            continue
        for i in range(count):
            sums = at(out, 3 * max(0, min(BINS - 1, int((x[i] - low) * density))))
            sums[0], sums[1], sums[2] = sums[0] + 1.0, sums[1] + residuals[i], sums[2] + residuals[i] ** 2

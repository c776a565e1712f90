"""Passes over rows that fit nothing: the columns' extent and fingerprint, and residuals in bins."""

from gradfit.engine.elementary import INF
from gradfit.engine.interpreter import Job, gather, run, set_point
from gradfit.engine.lanes import WIDTH, any_of, fma, hash_in, load, select, spread, store, with_lane
from gradfit.engine.native import Doubles, Packed, at, doubles, kernel
from gradfit.engine.sweep import weigh

BINS = 512
_TILE = 128  # rows at a time, so that the columns of a row-major matrix share its cache lines


@kernel
def survey(columns: Packed, count: int, begin: int, end: int, out: Doubles) -> int:
    """Whether every value is finite. `out` gets lanes of each column's least, greatest and fingerprint."""
    probe = spread(0.0)
    for first in range(begin, end, _TILE):
        for k in range(count):
            source, stride, state = doubles(columns[2 * k]), columns[2 * k + 1], at(out, 3 * WIDTH * k)
            low, high, digest = spread(INF), spread(-INF), spread(1.0)
            if first > begin:
                low, high, digest = load(state, 0), load(state, WIDTH), load(state, 2 * WIDTH)
            for i in range(first, min(first + _TILE, end), WIDTH):
                values = probe
                if stride == 1 and i + WIDTH <= end:
                    values = load(source, i)
                else:
                    for j in range(WIDTH):
                        values = with_lane(values, source[min(i + j, end - 1) * stride], j)
                low, high = select(values < low, values, low), select(values > high, values, high)
                digest, probe = hash_in(digest, values), fma(values, 0.0, probe)
            store(state, 0, low)
            store(state, WIDTH, high)
            store(state, 2 * WIDTH, digest)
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
        # Sorted rows fall into one bin in long runs, which are summed before they are stored.
        current, rows, added, squares = 0, 0.0, 0.0, 0.0
        for i in range(count + 1):
            place = max(0, min(BINS - 1, int((x[i] - low) * density))) if i < count else -1
            if place != current:
                out[3 * current] += rows
                out[3 * current + 1] += added
                out[3 * current + 2] += squares
                current, rows, added, squares = place, 0.0, 0.0, 0.0
            rows, added, squares = rows + 1.0, added + residuals[i], squares + residuals[i] ** 2

"""The rows of a linear model laid side by side, and plain SGD over them at the processor's full speed."""

from typing import Any

from gradfit.engine.interpreter import gather, output, padded
from gradfit.engine.interpreter import run as run_tape
from gradfit.engine.rules import Run
from gradfit.jit.kernels import Doubles, at, clear, copy, doubles, inline, kernel, prefetch
from gradfit.jit.lanes import WIDTH, broadcast, fma, load, riffle_high, riffle_low, store, total


@inline
def _riffled(t: Any) -> Any:
    a, b, c, d, e, f, g, h = t
    return (
        riffle_low(a, e), riffle_high(a, e), riffle_low(b, f), riffle_high(b, f),
        riffle_low(c, g), riffle_high(c, g), riffle_low(d, h), riffle_high(d, h),
    )  # fmt: skip


@inline
def _transpose(source: Doubles, n: int, target: Doubles, stride: int) -> None:
    """Eight lanes, `n` apart. Three perfect shuffles turn them about the diagonal."""
    tile = (
        load(source, 0), load(source, n), load(source, 2 * n), load(source, 3 * n),
        load(source, 4 * n), load(source, 5 * n), load(source, 6 * n), load(source, 7 * n),
    )  # fmt: skip
    for k, turned in enumerate(_riffled(_riffled(_riffled(tile)))):
        store(target, k * stride, turned)


@kernel
def lay_rows(run: Run, count: int, rows: Doubles) -> None:
    """Write the Jacobian of the next `count` rows, one row after another. Plain columns skip the tape."""
    job, width, first = run.job, padded(run.size), run.position
    run_tape(job, job.once, job.stops[run.size], first, count)
    for group in range(run.adjacent & -WIDTH, run.size, WIDTH):
        for k in range(group, group + WIDTH):
            column = at(run.columns, (k - group) * job.block)
            if not run.adjacent <= k < run.size:
                clear(column, job.block)
            elif run.plain_columns[k] >= 0:
                gather(job, run.plain_columns[k], first, count, column)
            else:
                values, moving = output(job, k + 1)
                for i in range(0, count, WIDTH):
                    store(column, i, load(values, i & moving))
        for i in range(0, count, WIDTH):
            _transpose(at(run.columns, i), job.block, at(rows, i * width + group), width)
    if run.adjacent:
        place = 2 * run.plain_columns[0]
        source, stride = doubles(job.columns[place]), job.columns[place + 1]
        ahead, last = 1 + 1024 // run.adjacent, run.adjacent - WIDTH
        for i in range(first, first + count):
            row, coming = i, i + ahead
            if job.shuffled:
                row, coming = job.order[i], job.order[min(coming, run.rows - 1)]
            for j in range(0, run.adjacent, WIDTH):
                store(rows, (i - first) * width + min(j, last), load(source, row * stride + min(j, last)))
                prefetch(source, coming * stride + j)


@kernel
def plain_steps(run: Run, count: int, rows: Doubles, y: Doubles, w: Doubles) -> float:
    """One step a row, for squares. Returns the sum of the losses met.

    Each step would have to wait for the last one to land. Instead, a row meets the parameters as they were
    one step earlier, and the step in between is added through the overlap of the two rows. `rows` must
    have two finite rows before it and after it.
    """
    size, width, point, twice_rate = run.size, padded(run.size), run.point, 2.0 * run.rate
    offsets, moving = output(run.job, 0)
    columns, ahead = run.job.columns, run.position + 2 * run.job.block
    streams = not (run.exact_loss or run.job.shuffled or run.adjacent)
    loss = step = base = overlap = 0.0
    for i in range(-1, count + 1):
        last_step, row = step, at(rows, i * width)
        if 0 <= i < count:
            residual = (y[i] - offsets[i & moving] - base) - last_step * overlap
            step, loss = (twice_rate * w[i] * w[i]) * residual, loss + (w[i] * residual) ** 2
        bases = overlaps = broadcast(0.0)
        for j in range(0, size, WIDTH):
            moved = fma(load(row, j - width), last_step, load(point, j))
            store(point, j, moved)
            following = load(row, j + width)
            bases, overlaps = fma(following, moved, bases), fma(following, load(row, j), overlaps)
            if streams:  # later rows arrive while these are worked on
                column = max(run.plain_columns[min(j + (i & (WIDTH - 1)), size)], 0)
                prefetch(doubles(columns[2 * column]), (ahead + i) * columns[2 * column + 1])
        base, overlap = total(bases), total(overlaps)
    copy(run.probe, point, size)
    return loss

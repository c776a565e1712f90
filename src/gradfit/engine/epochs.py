"""The one driver of the descent methods: batches, shuffling, steps, and the history of epochs."""

from gradfit.engine.interpreter import output, padded, set_point
from gradfit.engine.interpreter import run as run_tape
from gradfit.engine.linear_rows import lay_rows, plain_steps
from gradfit.engine.losses import apply_loss
from gradfit.engine.rules import Run, apply_rule
from gradfit.engine.state import DIVERGED, RUNNING
from gradfit.engine.sweep import LOSS, read_targets, sweep
from gradfit.engine.triangle import dot
from gradfit.jit.elementary import clip, times
from gradfit.jit.kernels import Integers, at, clear, copy, inline, kernel
from gradfit.jit.lanes import WIDTH, broadcast, fma, lane, load, store, total

EPOCHS_KEPT = 2_048
_ALWAYS_KEPT = 256


@kernel
def _permute(run: Run, items: Integers, count: int) -> None:
    """Fisher–Yates, with Knuth's 64-bit linear congruential generator."""
    state = run.random
    for i in range(count - 1, 0, -1):
        state = state * 6364136223846793005 + 1442695040888963407
        j = (((state >> 33) & 0x7FFFFFFF) * (i + 1)) >> 31
        items[i], items[j] = items[j], items[i]
    run.random = state


@inline
def _shuffle(run: Run) -> None:
    """Long data is dealt in runs of neighbouring rows, mixed within each block, so that reads hit the cache."""
    order, length = run.job.order, run.run_length
    count = (run.rows + length - 1) // length
    _permute(run, run.runs, count)
    filled = 0
    for k in range(count):
        for row in range(run.runs[k] * length, min((run.runs[k] + 1) * length, run.rows)):
            order[filled] = row
            filled += 1
    for first in range(0, run.rows if length > 1 else 0, run.job.block):
        _permute(run, at(order, first), min(run.job.block, run.rows - first))


@kernel
def _whiten(run: Run, inward: int) -> None:
    """Carry the gradient into the rule's coordinates, or the step back out of them."""
    width = padded(run.size)
    vector = run.gradient if inward else run.step
    copy(run.summary, vector, width)
    clear(vector, width)
    for k in range(run.size):
        direction = at(run.whitening, k * width)
        if inward:
            vector[k] = run.gain * dot(direction, run.summary, width)
        else:
            for j in range(0, width, WIDTH):
                store(vector, j, fma(load(direction, j), run.summary[k], load(vector, j)))


@inline
def _take_step(run: Run) -> None:
    """`gradient` holds the sum over the batch, and is cleared for the next one."""
    size, point, probe = run.size, run.point, run.probe
    gradient, step, m, v = run.gradient, run.step, run.m, run.v
    rows = run.batch if run.whitened else run.filled  # a short last batch would bias where a tuned run ends
    if rows > 1 or run.constrained:
        for j in range(0, size, WIDTH):
            store(gradient, j, fma(load(run.ridge, j), 2.0 * load(probe, j), load(gradient, j) / rows))
    if run.whitened:
        _whiten(run, 1)
    # A power that has become negligible is dropped before it turns subnormal, which is slow.
    run.beta1_power = run.beta1_power * run.beta1 if run.beta1_power > 1e-30 else 0.0
    run.beta2_power = run.beta2_power * run.beta2 if run.beta2_power > 1e-30 else 0.0
    for j in range(0, size, WIDTH):
        change, first, second = apply_rule(run.rule, (load(gradient, j), load(m, j), load(v, j), run))
        store(step, j, change)
        store(m, j, first)
        store(v, j, second)
        store(gradient, j, 0.0)
    if run.whitened:
        _whiten(run, 0)
    for j in range(0, size, WIDTH):
        ahead = moved = load(point, j) - load(step, j)
        if run.constrained:
            moved = clip(moved, load(run.lower, j), load(run.upper, j))
            ahead = clip(moved - run.lookahead * load(step, j), load(run.lower, j), load(run.upper, j))
        store(point, j, moved)
        store(probe, j, ahead)
    run.filled = 0


@kernel
def _linear_rows(run: Run, count: int) -> None:
    """A linear model's Jacobian does not move, so the tape runs once for a block of many steps."""
    job, size, width = run.job, run.size, padded(run.size)
    y, w = job.matrix, at(job.matrix, job.block + WIDTH)
    rows = at(run.block, 2 * width)
    if job.shuffled or run.rows > job.block or not run.laid:  # a single block stays as it is
        lay_rows(run, count, rows)
        read_targets(job, run.position, count, y, w)
        run.laid = 1
    if run.is_plain and not run.whitened:
        run.running_loss += plain_steps(run, count, rows, y, w)
        return
    offsets, moving = output(job, 0)
    loss, last = 0.0, run.rows - run.position - 1
    for i in range(count):
        row, f = at(rows, i * width), broadcast(0.0)
        for j in range(0, size, WIDTH):
            f = fma(load(row, j), load(run.probe, j), f)
        f = broadcast(total(f) + offsets[i & moving])
        factor, residual, row_loss, _ = apply_loss(job.loss, (broadcast(y[i]), f, broadcast(w[i]), job.scale))
        loss_slope = -2.0 * factor * residual
        for j in range(0, size, WIDTH):
            store(run.gradient, j, fma(load(row, j), loss_slope, load(run.gradient, j)))
        loss += lane(row_loss, 0)
        run.filled += 1
        if run.filled == run.batch or i == last:
            _take_step(run)
    run.running_loss += loss


@kernel
def _batch_rows(run: Run, count: int) -> None:
    """Any model: the tape runs on a batch, or on a block of a long one."""
    job = run.job
    loss_slopes, w = job.matrix, at(job.matrix, job.block + WIDTH)
    if run.filled == 0:
        copy(run.inputs, run.probe, run.size)
        set_point(job, run.inputs)
    run_tape(job, job.once, job.stops[run.size], run.position, count)
    read_targets(job, run.position, count, loss_slopes, w)
    values, moving = output(job, 0)
    loss = broadcast(0.0)
    for i in range(0, count, WIDTH):
        terms = apply_loss(job.loss, (load(loss_slopes, i), load(values, i & moving), load(w, i), job.scale))
        store(loss_slopes, i, -2.0 * terms[0] * terms[1])
        loss += terms[2]
    for k in range(run.size):
        (jacobian, moving), partial = output(job, k + 1), broadcast(0.0)
        for i in range(0, count, WIDTH):
            partial += times(load(loss_slopes, i), load(jacobian, i & moving))
        run.gradient[k] += total(partial)
    run.running_loss += total(loss)
    run.filled += count
    if run.filled == run.batch or run.position + count == run.rows:
        _take_step(run)


@kernel
def record_epoch(run: Run, loss: float) -> None:
    """Add an entry to the history. When that is full, all but its beginning is thinned by half."""
    width = run.size + 2
    for j in range(run.size):
        loss += run.ridge[j] * run.point[j] ** 2 if run.ridge[j] else 0.0 * run.point[j]
    if not loss < run.ceiling:
        run.status = DIVERGED
    if not abs(loss) < 1e308:
        return
    if run.entries > _ALWAYS_KEPT and int(run.history[(run.entries - 1) * width]) % run.spacing:
        run.entries -= 1  # it was kept only while it was the last
    if run.entries == EPOCHS_KEPT:
        run.spacing, run.entries = 2 * run.spacing, _ALWAYS_KEPT
        for k in range(_ALWAYS_KEPT, EPOCHS_KEPT):
            if int(run.history[k * width]) % run.spacing == 0:
                copy(at(run.history, run.entries * width), at(run.history, k * width), width)
                run.entries += 1
    entry = at(run.history, run.entries * width)
    entry[0], entry[1] = run.epoch, loss
    copy(at(entry, 2), run.point, run.size)
    run.entries += 1
    if run.entries == 1 or loss < run.best[1]:
        copy(run.best, entry, width)


@kernel
def run_epoch(run: Run, quota: int) -> int:
    """Go on to the end of the epoch, or for `quota` rows. Returns what is left of the quota."""
    if run.position == 0:
        run.running_loss = 0.0
        if run.shuffle:
            _shuffle(run)
        if run.by_rows:
            set_point(run.job, run.inputs)
    while quota > 0 and run.position < run.rows:
        count = min(run.job.block, run.rows - run.position)
        if run.by_rows:
            _linear_rows(run, count)
        else:
            count = min(count, run.batch - run.filled)
            _batch_rows(run, count)
        run.position += count
        quota -= padded(count)
        if not abs(run.running_loss) < 1e308:
            run.position = run.rows
    if run.position == run.rows:
        run.position = 0
    return quota


@kernel
def run_epochs(run: Run, last: int, quota: int) -> None:
    """Go on to epoch `last`, or for `quota` rows, so that Python sees Ctrl-C."""
    while quota > 0 and run.epoch < last and run.status == RUNNING:
        run.rate = run.base_rate / (1.0 + run.decay * run.epoch)
        quota = run_epoch(run, quota)
        if run.position == 0:
            run.epoch += 1
            loss = run.running_loss
            if run.exact_loss:
                copy(run.inputs, run.point, run.size)
                sweep(run.scorer, run.inputs, 0, run.rows, 0, run.summary)
                loss = run.summary[LOSS]
            record_epoch(run, loss / run.rows)

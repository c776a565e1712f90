"""The scores of whole curves' residuals, in the order of the table or of x, whichever shows more."""

from gradfit.engine.interpreter import Job, gather, output, run, set_point
from gradfit.engine.losses import is_quadratic, is_robust
from gradfit.engine.sweep import SUMS, read_targets, weigh
from gradfit.engine.whiteness import serial_score, uneven_score
from gradfit.jit.elementary import clip
from gradfit.jit.kernels import Doubles, Integers, at, clear, doubles, inline, kernel
from gradfit.jit.lanes import WIDTH, any_of, broadcast, load, select, store
from gradfit.noise.robust import TAMED_WIDTH

SERIAL, UNEVEN, BY_X, SCORES = range(4)
MOST_COLUMNS = 8
_FURTHER_ORDER, _FURTHER_COLUMN = 1.12, 1.25  # the limits rise by these, as chance gets more tries


@inline
def scratch_size(count: int) -> int:
    return (MOST_COLUMNS + 6) * (count + 2 * WIDTH) + SUMS


@inline
def _is_monotone(x: Doubles, count: int) -> bool:
    rises = falls = broadcast(0.0)
    for first in range(0, count - 1, WIDTH):
        start = min(first, count - 1 - WIDTH)
        step = load(x, start + 1) - load(x, start)
        rises, falls = select(step > 0.0, 1.0, rises), select(step < 0.0, 1.0, falls)
    return not (any_of(rises > 0.0) and any_of(falls > 0.0))


@kernel
def _sort(x: Doubles, count: int, order: Doubles, ends: Doubles) -> None:
    """A stable order: by counting into as many buckets as rows, then by Shell's method within those."""
    low = high = x[0]
    for i in range(count):
        low, high = min(low, x[i]), max(high, x[i])
    density, fullest = min((count - 0.5) / (high - low), 1e300), 0.0
    clear(ends, count + 1)
    for i in range(count):
        ends[int((x[i] - low) * density) + 1] += 1.0
    for k in range(count):
        fullest, ends[k + 1] = max(fullest, ends[k + 1]), ends[k + 1] + ends[k]
    for i in range(count):
        bucket = int((x[i] - low) * density)
        order[int(ends[bucket])] = i
        ends[bucket] += 1.0
    gap = int(fullest)
    while gap > 1:
        gap = gap * 3 // 7 if gap > 16 else 1
        for i in range(gap, count):
            row, place = order[i], i
            while place >= gap and (x[int(order[place - gap])], order[place - gap]) > (x[int(row)], row):
                order[place], place = order[place - gap], place - gap
            order[place] = row


@kernel
def score_curve(
    x: Doubles,
    inputs: int,
    f: Doubles,
    r: Doubles,
    count: int,
    fitted: int,
    even: int,
    scratch: Doubles,
    out: Doubles,
) -> float:
    """The greater of a curve's two scores. `x` has a row for each input, and `even` is whether to test that."""
    share, out[BY_X], out[UNEVEN] = at(scratch, 4 * count + 1), 0.0, 0.0
    if inputs > 1 or _is_monotone(x, count):
        out[SERIAL] = serial_score(r, count, min(fitted, 2) if inputs > 1 else fitted, share)
    else:
        along_table = serial_score(r, count, 1, share) / _FURTHER_ORDER
        order, sorted_f, sorted_r = scratch, at(scratch, count), at(scratch, 2 * count)
        _sort(x, count, order, at(scratch, 3 * count))
        for i in range(count):
            sorted_f[i], sorted_r[i] = f[int(order[i])], r[int(order[i])]
        f, r = sorted_f, sorted_r
        along_x = serial_score(r, count, fitted, share)
        out[SERIAL], out[BY_X] = max(along_x, along_table), along_x >= along_table
    if even and share[0] > 0.0:
        score = uneven_score(f, r, count)
        for k in range(inputs if inputs > 1 else 0):
            score = max(score, uneven_score(at(x, k * count), r, count) / _FURTHER_COLUMN)
        out[UNEVEN] = score * share[0]
    return max(out[SERIAL], out[UNEVEN])


@kernel
def score_curves(
    x: Doubles,
    inputs: int,
    f: Doubles,
    r: Doubles,
    count: int,
    fitted: int,
    even: int,
    curves: int,
    out: Doubles,
) -> None:
    """`out` has room for the scratch after the scores."""
    for k in range(curves):
        own, scores, scratch = k * count, at(out, k * SCORES), at(out, curves * SCORES)
        score_curve(at(x, own * inputs), inputs, at(f, own), at(r, own), count, fitted, even, scratch, scores)


@kernel
def score_fit(
    job: Job, point: Doubles, begin: int, end: int, fitted: int, even: int, scratch: Doubles
) -> float:
    """The same straight from a tape and its rows."""
    count, inputs = end - begin, min(job.target, MOST_COLUMNS)
    f, r, x = scratch, at(scratch, count + WIDTH), at(scratch, 2 * (count + WIDTH))
    rest, reach = at(x, inputs * count + WIDTH), TAMED_WIDTH * job.scale
    set_point(job, point)
    for first in range(0, count, job.block):
        size = min(job.block, count - first)
        run(job, job.once, job.stops[0], begin + first, size)
        if is_quadratic(job.loss):  # its sums are not wanted
            read_targets(job, begin + first, size, at(r, first), job.matrix)
        else:
            weigh(job, begin + first, size, at(r, first), rest)
        values, moving = output(job, 0)
        for i in range(0, size, WIDTH):
            value, residual = load(values, i & moving), load(r, first + i)
            if is_quadratic(job.loss):
                residual = (residual - value) * load(job.matrix, i)
            elif is_robust(job.loss):
                residual = clip(residual, -reach, reach)
            store(f, first + i, value)
            store(r, first + i, residual)
    if inputs == 1 and job.columns[1] == 1:
        x = at(doubles(job.columns[0]), begin)
    else:
        for k in range(inputs):
            for first in range(0, count, job.block):
                gather(job, k, begin + first, min(job.block, count - first), at(x, k * count + first))
    return score_curve(x, inputs, f, r, count, fitted, even, at(rest, SCORES), rest)


@kernel
def score_fits(
    job: Job,
    spans: Integers,
    points: Doubles,
    ranks: Integers,
    scales: Doubles,
    count: int,
    even: int,
    out: Doubles,
) -> None:
    """`out` has room for the scratch after the scores."""
    for k in range(count):
        job.scale, point = scales[k], at(points, k * job.inputs)
        out[k] = score_fit(job, point, spans[2 * k], spans[2 * k + 1], ranks[k], even, at(out, count))

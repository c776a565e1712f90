"""The compiled loops around the solver: one fit, or many starts or curves in a row."""

from gradfit.engine.covariance import conclude
from gradfit.engine.interpreter import evaluate
from gradfit.engine.marquardt import advance, begin
from gradfit.engine.state import RUNNING, Solver
from gradfit.engine.step import measure, solve_step, squares_after_step
from gradfit.engine.sweep import summary_size, sweep
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import Doubles, Integers, at, copy, doubles, kernel


@kernel
def descend(s: Solver, first: int, end: int, scale: float, sweeps: int) -> int:
    """Go on for at most `sweeps`, so that Python sees Ctrl-C. A run sets out if the last one has ended."""
    job = s.job
    if s.status != RUNNING:
        begin(s, scale)
        job.level = doubles(job.columns[2 * job.target])[first * job.columns[2 * job.target + 1]]
    for _ in range(sweeps):
        sweep(job, s.point, first, end, s.size, s.trial)
        advance(s)
        if s.status != RUNNING:
            conclude(s)
            break
    return s.status


@kernel
def descend_each(
    s: Solver,
    spans: Integers,
    starts: Doubles,
    least_scales: Doubles,
    count: int,
    scale: float,
    width: int,
    out: Doubles,
) -> None:
    """Descend from each start on its own span of rows. Each start becomes its end, and `out` gets the first
    `width` numbers of each result.
    """
    inputs = s.job.inputs
    for k in range(count):
        copy(s.point, at(starts, k * inputs), inputs)
        s.status, s.least_scale = -1, least_scales[k]
        descend(s, spans[2 * k], spans[2 * k + 1], scale, s.budget + 200)
        copy(at(out, k * width), s.result, width)
        copy(at(starts, k * inputs), s.best, s.size)


@kernel
def sweep_each(s: Solver, spans: Integers, points: Doubles, count: int, out: Doubles) -> None:
    for k in range(count):
        summary = at(out, k * summary_size(s.size))
        sweep(s.job, at(points, k * s.job.inputs), spans[2 * k], spans[2 * k + 1], s.size, summary)


@kernel
def screen_each(
    s: Solver, spans: Integers, candidates: Doubles, picks: Integers, choices: int, count: int, out: Doubles
) -> None:
    """For each span, the best of its `choices` candidates, with the linear parameters solved exactly.

    `out` gets that candidate and then its sum of squares. It comes with the span's settings in place.
    """
    inputs, linear = s.job.inputs, s.linear
    for k in range(count):
        best = at(out, k * (inputs + 1))
        copy(best, at(candidates, picks[k * choices] * inputs), s.size)
        copy(s.point, best, inputs)
        best[inputs] = INF
        for choice in range(choices):
            copy(s.point, at(candidates, picks[k * choices + choice] * inputs), s.size)
            for j in range(linear):
                s.point[j] = min(max(0.0, s.lower[j]), s.upper[j])
            sweep(s.job, s.point, spans[2 * k], spans[2 * k + 1], linear, s.trial)
            measure(s, s.trial, linear + 1, linear)
            solve_step(s, s.trial, linear + 1, linear, s.point, 0.0)
            squares = squares_after_step(s, s.trial, linear + 1)
            if squares < best[inputs]:
                copy(best, s.point, inputs)
                copy(best, s.proposal, linear)
                best[inputs] = squares


@kernel
def evaluate_each(s: Solver, spans: Integers, points: Doubles, count: int, width: int, out: Doubles) -> None:
    """Each span's value and `width` derivatives, at its own point. The spans are equally long."""
    for k in range(count):
        first, rows = spans[2 * k], spans[2 * k + 1] - spans[2 * k]
        table = at(out, k * (width + 1) * rows - first)
        evaluate(s.job, at(points, k * s.job.inputs), first, first + rows, width, table, rows)

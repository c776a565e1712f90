"""Many screenings or descents at once, each on its own span of the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit.engine.loops import descend_each, screen_each, sweep_each
from gradfit.engine.state import VALUES, history_offset
from gradfit.engine.sweep import summary_size
from gradfit.jit.kernels import address
from gradfit.solvers.problem import Problem
from gradfit.threads import in_parallel

_TASK = 4_000_000  # nanoseconds of work for one thread at a time


def whole_spans(problem: Problem, count: int) -> np.ndarray:
    return np.tile(np.array([0, problem.source.count], np.int64), (count, 1))


def screen(problem: Problem, candidates: np.ndarray, spans: Any = None, picks: Any = None) -> np.ndarray:
    """A row for each span: the best of its `picks` with the linear parameters solved, then its squares.

    By default each candidate is tried on all rows. The loss must be squares.
    """
    candidates = np.ascontiguousarray(candidates)
    spans = whole_spans(problem, len(candidates)) if spans is None else np.ascontiguousarray(spans)
    picks = np.arange(len(spans))[:, None] if picks is None else np.ascontiguousarray(picks, np.int64)
    out = np.empty((len(spans), candidates.shape[1] + 1))
    if problem.plan.model.function:
        for row, span, chosen in zip(out, spans, picks):
            losses = [on_span(problem, span).loss_at(point) for point in candidates[chosen]]
            row[:] = *candidates[chosen[np.argmin(losses)]], min(losses)
        return out

    def work(solver: Any, first: int, count: int) -> None:
        where = address(spans[first:]), address(candidates), address(picks[first:])
        screen_each(solver, *where, picks.shape[1], count, address(out[first:]))

    _share_out(problem, spans, 0.4 * picks.shape[1], work, {})
    return out


def descend_all(
    problem: Problem, starts: np.ndarray, spans: Any = None, scale: float = 0.0, **options: Any
) -> np.ndarray:
    """A row for each start: the engine's result as far as the errors, or for a polynomial as far as the root."""
    starts = np.ascontiguousarray(starts)
    spans = whole_spans(problem, len(starts)) if spans is None else np.ascontiguousarray(spans)
    size = problem.plan.size
    out = np.empty((len(spans), history_offset(size) if problem.plan.orthogonal else VALUES + 2 * size))
    longest = int((spans[:, 1] - spans[:, 0]).max(initial=0))
    if problem.plan.model.function or longest * problem.plan.cost > _TASK / 8:
        for row, span, start in zip(out, spans, starts):
            row[:] = on_span(problem, span).descend(start, scale, **options).numbers[: len(row)]
        return out

    def work(solver: Any, first: int, count: int) -> None:
        descend_each(
            solver,
            address(spans[first:]),
            address(starts[first:]),
            count,
            scale,
            out.shape[1],
            address(out[first:]),
        )

    _share_out(problem, spans, 15, work, options)
    return out


def sweep_all(
    problem: Problem, points: np.ndarray, spans: np.ndarray, scale: float, plain: int
) -> np.ndarray:
    """A summary for each span at its own point."""
    size, points, spans = problem.plan.size, np.ascontiguousarray(points), np.ascontiguousarray(spans)
    if problem.plan.model.function:
        return np.array(
            [on_span(problem, s).summarise(point, size, scale, plain) for s, point in zip(spans, points)]
        )
    out = np.empty((len(spans), summary_size(size)))

    def work(solver: Any, first: int, count: int) -> None:
        solver.linked_job.scale, solver.linked_job.plain = scale, plain
        sweep_each(solver, address(spans[first:]), address(points[first:]), count, address(out[first:]))

    _share_out(problem, spans, 1, work, {})
    return out


def on_span(problem: Problem, span: np.ndarray) -> Problem:
    whole = span[1] - span[0] == problem.source.count
    return problem if whole else problem.but(source=problem.source.take(np.arange(*span)))


def _share_out(
    problem: Problem, spans: np.ndarray, sweeps: float, work: Callable[..., None], options: Any
) -> None:
    if not len(spans):
        return
    rows = (spans[:, 1] - spans[:, 0]).sum() / len(spans) + 50
    size = max(1, int(_TASK / (sweeps * rows * problem.plan.cost)))

    def task(first: int) -> None:
        solver = problem.solver(**options)
        work(solver, first, min(size, len(spans) - first))
        problem.plan.idle_solvers.append(solver)

    in_parallel(task, range(0, len(spans), size))

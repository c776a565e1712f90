"""Many screenings, descents or sweeps in one compiled loop: from many points on one curve, or one on each of many."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.loops import descend_each, evaluate_each, screen_each, sweep_each
from gradfit.engine.screening import score_fits, scratch_size
from gradfit.engine.sweep import Summary, summary_size
from gradfit.jit.kernels import address
from gradfit.models.evaluator import Evaluator
from gradfit.models.program import Scoring, point_at
from gradfit.solvers.problem import Problem
from gradfit.threads import in_parallel

_TASK = 4_000_000  # nanoseconds of work for one thread at a time
_SWEEPS_IN_A_DESCENT = 15


def screen(problem: Problem, candidates: np.ndarray, picks: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate with its linear parameters solved, and its sum of squares. The loss must be squares.

    With `picks`, each curve gets the best of the candidates that its row of picks names.
    """
    candidates = np.ascontiguousarray(candidates)
    settings = candidates[:, problem.parameters.size :] if picks is None else problem.settings
    picks = np.arange(len(candidates))[:, None] if picks is None else np.ascontiguousarray(picks, np.int64)
    spans, out = problem.spans_for(picks), np.empty((len(picks), candidates.shape[1] + 1))
    out[:, problem.parameters.size : -1] = settings

    def work(solver: Any, first: int, count: int) -> None:
        where = address(spans[first:]), address(candidates), address(picks[first:])
        screen_each(solver, *where, picks.shape[1], count, address(out[first:]))

    if problem.evaluator.is_compiled:
        _share_out(problem, spans, 0.4 * picks.shape[1], work, {})
    else:
        for index, chosen in enumerate(candidates[picks]):
            losses = list(map(problem.curve(index).loss_at, chosen))
            out[index] = *chosen[np.argmin(losses)], min(losses)
    return out[:, :-1], out[:, -1]


def descend_all(
    problem: Problem,
    starts: np.ndarray,
    scale: float = 0.0,
    sweeps: float = _SWEEPS_IN_A_DESCENT,
    **options: Any,
) -> Estimate:
    """The ends of descents from each start. `sweeps` is how many each may be expected to take."""
    points, spans, size = np.array(starts, order="C"), problem.spans_for(starts), problem.parameters.size
    width = Estimate.width(size)
    out = np.empty((len(spans), width))
    ends = Estimate(out.T, points, size)
    least_scales = np.zeros(len(spans)) + problem.least_scale

    def work(solver: Any, first: int, count: int) -> None:
        where = address(spans[first:]), address(points[first:]), address(least_scales[first:])
        descend_each(solver, *where, count, scale, width, address(out[first:]))

    if is_quick(problem):
        _share_out(problem, spans, sweeps, work, options)
    else:
        for index, start in enumerate(starts):
            ends.put(index, problem.curve(index).descend(start, scale, **options))
    return ends


def is_quick(problem: Problem) -> bool:
    """Whether a compiled loop can run each descent whole, and still stop soon for Ctrl-C."""
    return (
        problem.evaluator.is_compiled
        and np.max(problem.rows_per_curve, initial=0) * problem.evaluator.cost <= _TASK / 8
    )


def sweep_all(problem: Problem, points: np.ndarray, scale: float = 1.0, plain: int = 0) -> Summary:
    size, points, spans = problem.parameters.size, np.ascontiguousarray(points), problem.spans_for(points)
    out = np.empty((len(spans), summary_size(size)))

    def work(solver: Any, first: int, count: int) -> None:
        job = solver.linked_job
        job.scale, job.plain, job.level = scale, plain, problem.source.level
        sweep_each(solver, address(spans[first:]), address(points[first:]), count, address(out[first:]))

    if problem.evaluator.is_compiled:
        _share_out(problem, spans, 1, work, {})
    else:
        for index, point in enumerate(points):
            scoring = problem.noise.code, scale, plain, problem.source.level
            out[index] = problem.evaluator.summarise(problem.curve(index).source, point, size, scoring)
    return Summary(out)


def sweep_spans(
    evaluator: Evaluator, rows: Rows, spans: np.ndarray, points: np.ndarray, scoring: Scoring
) -> Summary:
    """Each span of the rows at its own point, on the calling thread. The evaluator must be compiled."""
    solver, out = evaluator.idle_solver(), np.empty((len(spans), summary_size(evaluator.parameters.size)))
    point_at(solver.linked_job, rows, scoring)
    sweep_each(solver, address(spans), address(points), len(spans), address(out))
    evaluator.idle_solvers.append(solver)
    return Summary(out)


def score_all(problem: Problem, estimate: Estimate, marked: np.ndarray) -> np.ndarray:
    """The scores of the marked curves' residuals: from 1 up, their noise is not white."""
    chosen = slice(None) if marked.all() else marked
    spans, points = problem.spans_for(estimate.point)[chosen], estimate.point[chosen]
    ranks = estimate.rank[chosen]
    scales = estimate.robust_scale[chosen].copy() if problem.noise.is_robust else np.ones(len(spans))
    scores, found, room = np.zeros(len(marked)), np.empty(len(spans)), scratch_size(np.diff(spans).max())

    def work(solver: Any, first: int, count: int) -> None:
        out, solver.linked_job.plain = np.empty(count + room), 1
        places = (
            address(spans[first:]),
            address(points[first:]),
            address(ranks[first:]),
            address(scales[first:]),
        )
        score_fits(solver.linked_job, *places, count, problem.noise.assumes_even, address(out))
        found[first : first + count] = out[:count]

    _share_out(problem, spans, 0.5, work, {})
    scores[chosen] = found
    return scores


def evaluate_all(problem: Problem, curves: np.ndarray, points: np.ndarray, width: int) -> np.ndarray:
    """For some of the curves, which are equally long: each one's value, and `width` derivatives."""
    if not problem.evaluator.is_compiled:
        rows = [problem.curve(index).some_rows(problem.source.count) for index in curves]
        return np.array([problem.evaluator.on_rows(*pair, width) for pair in zip(rows, points)])
    spans, solver = problem.spans_for(points)[curves], problem.solver()
    table = np.empty((len(spans), width + 1, spans[0, 1] - spans[0, 0]))
    evaluate_each(solver, address(spans), address(points), len(spans), width, address(table))
    problem.evaluator.idle_solvers.append(solver)
    return table


def values_of_all(problem: Problem, points: np.ndarray) -> np.ndarray:
    """In each row, for curves that lie one after another with no gap."""
    first, end = problem.spans_for(points).T
    values, lengths = np.empty(end.max()), end - first
    for length in np.unique(lengths):
        curves = np.flatnonzero(lengths == length)
        values[first[curves, None] + np.arange(length)] = evaluate_all(problem, curves, points[curves], 0)[
            :, 0
        ]
    return values


def _share_out(
    problem: Problem, spans: np.ndarray, sweeps: float, work: Callable[..., None], options: Any
) -> None:
    if not len(spans):
        return
    rows = (spans[:, 1] - spans[:, 0]).sum() / len(spans) + 50
    size = max(1, int(_TASK / (sweeps * rows * problem.evaluator.cost)))

    def task(first: int) -> None:
        solver = problem.solver(**options)
        work(solver, first, min(size, len(spans) - first))
        problem.evaluator.idle_solvers.append(solver)

    in_parallel(task, range(0, len(spans), size))

"""What the curves of an array and the groups of a table have in common."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np

from gradfit.data.clock import Clock
from gradfit.data.curves import Curves
from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import BAD_DATA
from gradfit.errors import InputError
from gradfit.fitting import policy
from gradfit.fitting.many.solving import Job, Starts
from gradfit.fitting.many.stacked import under_noise_of
from gradfit.fitting.running import check_enough_rows
from gradfit.inference.collection import Collection, CurveSource
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.solution import JointCurve, Origin, Solution
from gradfit.inference.stated import LikelihoodCurve
from gradfit.search.breaks import set_jump_errors
from gradfit.solvers.batch import Batch
from gradfit.solvers.effort import with_effort_of
from gradfit.solvers.problem import Problem
from gradfit.tables.table import Table


def curves_of(job: Job, table: Table, groups: np.ndarray | int, count: int) -> Curves:
    free = len(job.model.parameters) - len(job.request.constraints.fixed)
    keeps_order = job.model.is_stacked or not job.selection.rows_independent
    return Curves.of(job.selection.rows(table), groups, count, keeps_order, free)


class CurveSet(CurveSource):
    """Curves to be fitted by one job. `keys` holds their labels by column, if they have any."""

    job: Job
    shape: tuple[int, ...]
    origin: Origin
    keys: dict[str, np.ndarray] | None = None

    def __init__(self) -> None:
        self.axes: dict[str, np.ndarray] = {}
        self.date_origins: dict[str, np.ndarray] = {}  # by column, where the curves have their own

    def solve(self, starts: Starts, wanted: np.ndarray | None) -> Outcomes:
        """`wanted` marks the curves to be fitted jointly, if not all are."""
        raise NotImplementedError

    def rows_of(self, index: int) -> Rows:
        raise NotImplementedError

    def set_clock(self, name: str, firsts: np.ndarray, lasts: np.ndarray, zone: str) -> np.ndarray | None:
        """One unit for a column of times, and for each curve the origin that it would have alone.

        Curves that share parameters and overlap in time keep one calendar. Returns each curve's shift, if any.
        """
        known = ~np.isnat(firsts)
        if not known.any():
            return None
        first, longest = firsts[known].min(), (lasts - firsts)[known].max()
        self.job.selection.clocks[name] = clock = Clock.spanning(first, first + longest, zone)
        if not clock.origin or (self.job.shared and firsts[known].max() <= lasts[known].min()):
            return None
        origins = clock.origins(np.where(known, firsts, first))
        if origins.min() == origins.max():
            return None
        self.date_origins[name] = origins.ravel().astype("datetime64[us]")
        return origins - origins.min()

    def fit(self, starts: Starts, wanted: np.ndarray | None = None) -> Collection:
        self.starts, self.outcomes, job = starts, self.solve(starts, wanted), self.job
        request, model, is_refused = job.request, job.model, self.outcomes.estimates.status == BAD_DATA
        if request.goes_alone and not job.shared and is_refused.all():  # the cause may be in the options
            check_enough_rows(self.rows_of(0), 1)
            job.run_one(0, self.rows_of(0), self.origin, {})
        self.is_fitted_alone = bool(request.priors or request.method) or (
            request.goes_alone and not job.shared
        )
        self.inputs = job.selection.inputs
        self.noisy_inputs = tuple(job.selection.binding.columns[place] for place in job.selection.sigma_x)
        return Collection(
            model, job.parameters, request.constraints.with_ranges(model.entry.ranges), request.noise, job.shared,
            self.shape, self.keys, self.axes, self.origin, self.date_origins, self.outcomes, self,
        )  # fmt: skip

    def sharing(self, names: Sequence[str]) -> Collection:
        other, job = copy.copy(self), copy.copy(self.job)
        other.job, job.shared = job, tuple(dict.fromkeys([*job.shared, *names]))
        job.request = job.request.but(callback=None)
        job.model.check_shared(job.shared)
        return other.fit(self.starts, self.outcomes.has_fit)

    def batches(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, Batch]]:
        request = self.job.request
        for places, curves in () if self.is_fitted_alone or not chosen.any() else self.slabs():
            if len(own := np.flatnonzero(chosen[places])):
                problem = request.problem(self.job.model, curves.rows)
                yield places[own], Batch(problem, curves.spans[own], {}).numbered(places[own])

    def solution_of(self, index: int) -> Solution | None:
        """One curve in full, which the batch holds only in numbers."""
        job, outcomes, rows = self.job, self.outcomes, self.rows_of(index)
        head, clocks = outcomes.estimates.take(index), self.origin.clocks
        if not outcomes.has_fit[index]:
            return None
        own = {
            name: clocks[name].since(dates[index], clocks[name].zone)
            for name, dates in self.date_origins.items()
        }
        origin, start = (
            self.origin._replace(clocks=clocks | own),
            {name: float(values[index]) for name, values in self.starts.items()},
        )
        if job.request.method or (job.request.goes_alone and not job.shared):
            return job.run_one(index, rows, origin, start)
        problem = job.request.problem(job.model.for_curve(index), rows, as_written=bool(job.shared)).but(
            start=start
        )
        if outcomes.joint and outcomes.whole:
            estimate = outcomes.whole.take([index]).take(0)
            estimate.point = estimate.point[: len(problem.parameters.inputs)]
            problem = with_effort_of(problem, estimate.point, head)
            problem = under_noise_of(outcomes.joint, problem)
            kind = LikelihoodCurve if problem.noise.has_own_likelihood else JointCurve
            solution: Solution = kind(problem, estimate, origin, outcomes.joint, index)
        else:
            solution = Solution(*_in_full(problem, head, outcomes.values[:, index]), origin)
        loss = (
            problem.loss_at(solution.estimate.point, head.robust_scale)
            if outcomes.joint
            else solution.estimate.loss
        )
        if head.converged and not abs(loss - head.loss) <= 1e-5 * abs(loss) + 1e4 * head.rounding:
            raise InputError(
                "The arrays have changed since the fit. Fit again, or pass a copy of any that you reuse."
            )
        return solution


def _in_full(problem: Problem, head: Estimate, values: np.ndarray) -> tuple[Problem, Estimate]:
    """A curve's whole estimate. A linear model is solved again, which costs no more and refines it."""
    end = dict(zip(problem.model.parameters, values.tolist()))
    if any(end[name] in ends for name, ends in problem.ranges.items()):
        problem = problem.as_written().but(start=problem.start)
    parameters = problem.parameters
    start = {name: end[name] for name in parameters.free}
    if not parameters.is_linear:
        point = parameters.from_user(problem.point(start.values()))
        problem = with_effort_of(problem, point, head)
        estimate = problem.assess(point, head.robust_scale)
        estimate.status, estimate.history = (
            head.status,
            np.array([[0, head.loss / head.rows, *point[: parameters.size]]]),
        )
        set_jump_errors(problem, estimate)
    else:
        estimate = policy.solve(problem.but(start=start), patience=0)
    estimate.start_replaced = head.start_replaced
    if head.is_ambiguous:
        estimate.equivalents = policy.solve(problem.but(start={})).equivalents
    return problem, estimate

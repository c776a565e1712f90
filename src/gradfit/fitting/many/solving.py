"""A request applied to many curves at once."""

import copy

import numpy as np

from gradfit import progress
from gradfit.data.binding import Names
from gradfit.data.curves import Curves
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.engine.state import BAD_DATA, TOO_FEW_ROWS
from gradfit.errors import InputError
from gradfit.fitting import policy
from gradfit.fitting.errors_in_x import solve_shared
from gradfit.fitting.many.shared import solve_jointly
from gradfit.fitting.many.stacked import refit_stacked
from gradfit.fitting.request import Request
from gradfit.fitting.running import is_within_float64, run
from gradfit.inference.noise_test.many import allow_in_each
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.solution import Origin, Solution
from gradfit.models.model import Model
from gradfit.models.parameters import Parameters
from gradfit.solvers.batch import Batch

Starts = dict[str, np.ndarray]  # a value for each curve


class Job:
    """What is to be done with each slab of curves. It travels to the workers of a cluster."""

    def __init__(self, request: Request, model: Model, selection: Selection, shared: Names) -> None:
        self.request, self.model, self.selection, self.shared = request, model, selection, shared
        self.origin, selection.lenient = Origin(selection, selection.clocks), True

    @property
    def parameters(self) -> Parameters:
        return self.model.evaluator(self.request.constraints.fixed_among(self.model.parameters)).parameters

    def solve(self, curves: Curves, starts: Starts) -> Outcomes:
        lengths, request = curves.spans[:, 1] - curves.spans[:, 0], self.request
        own = (
            len(self.model.parameters)
            - len(request.constraints.fixed)
            - len(self.shared)
            - (0 if self.shared else len(request.priors))
        )
        outcomes = Outcomes.blank(
            len(lengths), len(self.model.parameters) + len(request.noise.names), self.parameters.free
        )
        has_rows = lengths >= max(own, 1)
        has_rows &= (lengths - own)[has_rows].sum() >= len(self.shared)
        outcomes.estimates.status = np.where(curves.spoiled | has_rows, BAD_DATA, TOO_FEW_ROWS)
        usable = np.flatnonzero(has_rows & ~curves.spoiled & _are_within_float64(curves))
        if request.method or request.callback or (request.goes_alone and not self.shared):
            self._one_by_one(curves, starts, usable, outcomes)
        elif len(usable):
            problem = request.plain().problem(self.model, curves.rows, as_written=bool(self.shared))
            batch = Batch(
                problem, curves.spans[usable], {name: values[usable] for name, values in starts.items()}
            ).numbered(usable)
            if self.shared:
                shared, origin = self.shared, self.origin
                solve_shared(
                    batch,
                    lambda curves: solve_jointly(curves, shared, origin, usable, outcomes),
                    outcomes,
                    usable,
                )
                if request.is_stated:
                    refit_stacked(request, batch, shared, origin, usable, outcomes)
            else:
                self._apart(batch, usable, outcomes)
        return outcomes

    def _apart(self, batch: Batch, places: np.ndarray, outcomes: Outcomes) -> None:
        estimate = policy.solve(batch)
        allowed_dof = allow_in_each(batch, estimate)
        outcomes.record(places, batch, estimate, estimate.rows - estimate.rank, allowed_dof)
        constraints = self.request.constraints
        if (
            constraints.bounds
            and (broken := constraints.are_broken_by(batch.parameters.named(estimate.point))).any()
        ):
            # The solver cannot keep bounds in a basis of its own.
            self._apart(
                Batch(batch.alone.as_written(), batch.spans, batch.start).take(broken),
                places[broken],
                outcomes,
            )

    def run_one(self, index: int, rows: Rows, origin: Origin, start: dict[str, float]) -> Solution:
        request = self.request.but(constraints=self.request.constraints.with_start(start))
        return run(request, self.model.for_curve(index), rows, origin)

    def _one_by_one(self, curves: Curves, starts: Starts, usable: np.ndarray, outcomes: Outcomes) -> None:
        for index in usable:
            progress.tick(index, len(curves.spans))
            start = {name: float(values[index]) for name, values in starts.items()}
            try:
                solution = self.run_one(index, curves.one(index), self.origin, start)
            except InputError:
                continue
            assessed = copy.copy(solution.assessed)
            assessed.numbers, assessed.point = assessed.numbers.copy(), solution.estimate.point
            assessed.status, assessed.exact_values = solution.estimate.status, solution.estimate.exact_values
            outcomes.put(index, solution.parameters, assessed)
            outcomes.put_doubt(index, solution.doubt, bool(solution.allowance))
            outcomes.put_noise(index, self.request.noise.names, solution.noise_params())


@np.errstate(all="ignore")
def _are_within_float64(curves: Curves) -> np.ndarray:
    rows, within = curves.rows, np.ones(len(curves.spans), bool)
    filled = curves.spans[:, 0] < curves.spans[:, 1]
    firsts, weight = (
        curves.spans[filled, 0],
        rows.extent[rows.inputs + 1] if rows.weighted and rows.count else (1.0, 1.0),
    )
    # Nearly always each curve's first value and the extent of them all settle it, without a pass over the rows.
    if rows.count and not (
        is_within_float64(np.abs(rows.extent[rows.inputs]).max(), weight[1])
        and is_within_float64(np.abs(rows.y[firsts]).min() + 1e-300, weight[0])
    ):
        largest = np.maximum.reduceat(np.abs(rows.y), firsts)
        within[filled] = is_within_float64(largest, np.maximum.reduceat(rows.weights, firsts))
    return within

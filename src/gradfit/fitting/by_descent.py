"""A fit by one of the named descent methods."""

from dataclasses import replace
from functools import cached_property

from gradfit.data.rows import Source
from gradfit.descent.driver import descend_by, first_point, in_memory, stable_rate, tuned_start
from gradfit.descent.methods import Descent
from gradfit.descent.runner import with_ridge
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import DIVERGED
from gradfit.errors import InputError, Note
from gradfit.fitting import policy
from gradfit.fitting.refusals import undefined_everywhere
from gradfit.fitting.request import Request
from gradfit.inference.noise_test.allowance import Allowance
from gradfit.inference.noise_test.single import allowance_for
from gradfit.inference.solution import Origin, Solution
from gradfit.models.model import Model
from gradfit.noise import SQUARES
from gradfit.search.breaks import set_jump_errors
from gradfit.solvers.residuals import has_structure


def descend(request: Request, method: Descent, model: Model, source: Source, origin: Origin) -> Solution:
    start, bounds = request.constraints.start, request.constraints.bounds
    problem = in_memory(
        request.problem(model, source, bool(method.learning_rate or method.ridge or bounds or start))
    )
    parameters = problem.parameters
    needs_start = not (method.learning_rate or parameters.is_linear or len(start) == parameters.size)
    minimum = policy.solve(problem) if needs_start or problem.noise.is_robust else None
    scale = minimum.robust_scale if minimum and problem.noise.is_robust else 1.0
    point = (
        tuned_start(problem, method, minimum, scale)
        if minimum and needs_start
        else first_point(problem, method.seed)
    )
    if problem.noise.is_robust and source.count < parameters.size:  # a small batch can be fitted exactly
        scale = (problem.but(noise=SQUARES).loss_at(point) / source.count) ** 0.5 or 1.0
    estimate = descend_by(problem, method, point, scale, request.watcher(problem))
    if not len(estimate.history):
        if start:
            raise InputError("The loss is not finite at the start. Give another start, or leave it out.")
        raise undefined_everywhere(problem, point)
    return DescentSolution(problem, estimate, origin, method)


class DescentSolution(Solution):
    """Where a descent method ended, which need not be the minimum. Its errors wait until they are wanted."""

    method: Descent

    @cached_property
    def textbook(self) -> Estimate:
        problem = self.with_rows("the errors")
        assessed = problem.assess(self.estimate.point, self.estimate.robust_scale)
        set_jump_errors(problem, assessed)
        return assessed

    @cached_property
    def allowance(self) -> Allowance | None:
        """Short of the minimum, residuals show what the descent has left rather than the noise."""
        if self.method.ridge or not self.estimate.converged:
            return None
        return allowance_for(self.with_rows("the errors"), self.textbook)

    @cached_property
    def minimum(self) -> Estimate:
        problem, end = (
            with_ridge(self.with_rows("the distance to the minimum"), self.method.ridge),
            self.estimate,
        )
        if problem.parameters.is_linear or problem.further:
            return problem.descend(end.point, end.robust_scale)
        if problem.noise.is_robust:  # the losses compare only at one scale
            starts = end.point, policy.solve(problem.but(start={})).point
            return min((problem.descend(own, end.robust_scale) for own in starts), key=lambda own: own.loss)
        return policy.solve(problem.but(start=dict(zip(self.parameters.free, end.point.tolist()))))

    @cached_property
    def misfit(self) -> bool:
        judged = self.estimate if self.estimate.converged else self.minimum
        return not self.method.ridge and has_structure(self.with_rows("the notes"), judged)

    @cached_property
    def ending(self) -> Note:
        note, end = super().ending, self.estimate
        if end.status != DIVERGED or not self.method.learning_rate:
            return note
        rate = stable_rate(self.with_rows("the notes"), self.method, end.point, end.robust_scale)
        limit = f" The largest stable learning rate is about {rate:.3g}." if rate else ""
        lower = float(f"{0.5 * rate if rate else 0.1 * self.method.learning_rate:.2g}")
        return Note(
            note.code,
            f"{note}{limit} Use a lower rate, or leave it out and the method sets its own.",
            {
                f"Use the rate {lower:g}": {"method": replace(self.method, learning_rate=lower)},
                "Let it set its own": {"method": replace(self.method, learning_rate=None, decay=0.0)},
            },
        )

"""The likelihood of normal noise that has parameters of its own, or correlation, or limits."""

import math
from functools import partial
from typing import Any, Self

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.sweep import Summary, merge
from gradfit.models.evaluator import Evaluator
from gradfit.models.parameters import Parameters
from gradfit.noise import Height, NoiseFormula
from gradfit.solvers.blocks import Block
from gradfit.solvers.problem import Problem, Watcher

_ANY_LOSS = Height("sigma")  # tells the solver that the loss is not plain squares, and sets its own scale
_TOLERANCE = 1e-7  # each further digit takes a sweep or more, since the curvature is only the expected one


class Likelihood(Problem):
    """A problem whose loss is -2 log-likelihood, less the noise's `baseline`.

    A descent moves the noise's parameters too, within `noise_bounds`. Its estimate is of the model's alone,
    with errors that allow for the others, and has the noise as fitted. All else holds the noise still.
    """

    noise: NoiseFormula

    def __init__(self, plain: Problem, noise: NoiseFormula, noise_bounds: np.ndarray) -> None:
        self.__dict__.update(plain.__dict__, noise=noise)
        self.noise_bounds = noise_bounds

    @property
    def is_small(self) -> bool:
        return False

    @property
    def can_be_sampled(self) -> bool:
        return self.evaluator.rows_independent and self.noise.rows_independent

    def as_written(self) -> "Likelihood":
        return Likelihood(super().as_written(), self.noise, self.noise_bounds)

    def as_fitted(self, estimate: Estimate) -> Self:
        return self.but(noise=estimate.noise)

    def joint_summary(self, noise: NoiseFormula, point: np.ndarray) -> Summary:
        """With the noise's parameters before the model's. Its `rss` is the sum of the squared innovations."""
        task, width = (
            partial(_sweep, self.evaluator, noise, point.copy()),
            len(noise.point) + self.parameters.size,
        )
        if self.can_be_sampled:
            numbers = merge(self.source.map(task, partial(merge, width=width), width), width)
        else:
            numbers = task(self.some_rows(self.source.count), 0, self.source.count)
        return Summary(numbers).lowered(noise.baseline)

    def sweep(self, point: np.ndarray, width: int, scale: float, plain: int) -> np.ndarray:
        first = len(self.noise.point)
        joint = self.joint_summary(self.noise, point)
        return joint.but(joint.loss, joint.triangle[:, [*range(first, first + width), -1]]).numbers

    def descend(
        self, start: Any, scale: float = 0.0, watcher: Watcher | None = None, **options: Any
    ) -> Estimate:
        def watch(entry: np.ndarray) -> Any:
            assert watcher
            return watcher(np.delete(entry, slice(2, 2 + len(self.noise.point))))

        options.pop("projected", None)  # under this loss no parameter is linear
        point, options = np.append(self.noise.point, start), {"tolerance": _TOLERANCE} | options
        return self._marginal(_Joint(self).descend(point, 0.0, watcher and watch, **options))

    def assess(self, point: np.ndarray, scale: float = 1.0) -> Estimate:
        return self._marginal(_Joint(self).assess(np.append(self.noise.point, point)))

    def _marginal(self, joint: Estimate) -> Estimate:
        """The factor of the covariance is triangular, so its corner is the model's, with the noise free."""
        first, size = len(self.noise.point), self.parameters.size
        estimate = Estimate.blank(joint.point[first:], size)
        estimate.noise = noise = self.noise.at(joint.point[:first])
        estimate.history = np.delete(joint.history, slice(2, 2 + first), axis=1)
        if joint.merit == math.inf:
            return estimate
        estimate.sums[:] = Summary(Block.sweep(self, estimate.point, 0, 1.0, 1)).sums
        estimate.status, estimate.loss, estimate.merit = joint.status, joint.loss, joint.merit
        estimate.pearson, estimate.robust_scale = joint.rss, 1.0
        estimate.dependent[:] = joint.dependent[first:]
        estimate.covariance_factor[:] = joint.covariance_factor[first:, first:]
        estimate.rank = size - np.count_nonzero(estimate.dependent)
        estimate.ill_determined, dof = estimate.rank < size, estimate.rows - estimate.rank
        # The usual allowance for degrees of freedom.
        estimate.error_scale = (
            1.0 if noise.is_known else math.sqrt(estimate.rows / dof) if dof > 0 else math.inf
        )
        estimate.errors[:], estimate.joint = estimate.error_scale * joint.errors[first:], joint
        if not noise.rows_independent:
            noise.restate(estimate, self.some_rows(self.source.count).columns)
        return estimate


class _Joint(Problem):
    """The same as the solver sees it: a point holds the noise's parameters, then the model's."""

    def __init__(self, whole: Likelihood) -> None:
        self.whole, self.first, model = whole, len(whole.noise.point), whole.evaluator
        if (key := (_Joint, self.first)) not in model.cache:
            names = (*[f" noise {k}" for k in range(self.first)], *model.parameters.inputs)
            model.cache[key] = Evaluator(
                model.model, Parameters(names, names[self.first + model.parameters.size :])
            )
            model.cache[key].precision = model.precision
        self.evaluator, self.parameters = model.cache[key], model.cache[key].parameters
        self.source, self.noise, self.least_scale = whole.source, _ANY_LOSS, 0.0
        self.bounds = np.hstack([whole.noise_bounds, whole.limits])

    def sweep(self, point: np.ndarray, width: int, scale: float, plain: int) -> np.ndarray:
        whole, first = self.whole, self.first
        parts = [whole.joint_summary(whole.noise.at(point[:first]), point[first:])]
        for block in whole.further:
            part = Summary(block.sweep(point[first:], width - first, scale, plain))
            parts.append(Summary.of(part.loss, np.pad(part.triangle, ((0, 0), (first, 0)))))
        return merge([part.numbers for part in parts], width)


@np.errstate(all="ignore")
def _sweep(
    evaluator: Evaluator, noise: NoiseFormula, point: np.ndarray, rows: Rows, begin: int, end: int
) -> np.ndarray:
    columns, size = [column[begin:end] for column in rows.columns], evaluator.parameters.size
    if evaluator.rows_independent:
        curve = evaluator.evaluate(columns[: rows.inputs], point, size)
    else:
        curve = evaluator.attempt_rows(rows, point, size)
    new = noise.innovations(columns, curve)
    loss, matrix = noise.terms(columns, new)
    y_size = (columns[rows.inputs] ** 2).sum() / (end - begin) * np.exp(-2 * new.log_s).sum()
    return Summary.of(loss, matrix.T, end - begin, noise.squares(columns, new), y_size).numbers

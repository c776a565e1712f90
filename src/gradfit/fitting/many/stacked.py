"""Curves that share parameters under a stated noise, or with priors: one model of all their rows.

The noise's parameters are common to all curves, and a prior on a curve's own parameter holds for each.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.errors import InputError
from gradfit.fitting.request import Request
from gradfit.fitting.stated import solve_stated
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.solution import Origin, Solution
from gradfit.models.constraints import Constraints
from gradfit.models.evaluator import Evaluator
from gradfit.models.parameters import Parameters
from gradfit.noise import NoiseFormula
from gradfit.solvers.batch import Batch
from gradfit.solvers.likelihood import Likelihood
from gradfit.solvers.problem import Problem

_MOST_PARAMETERS, _MOST_CELLS = 300, 10_000_000  # the Jacobian is dense


class Stacked(Evaluator):
    """The model of a batch's rows. `places` has a row for each curve: where its free parameters are in a point."""

    def __init__(self, whole: Batch, shared: Names, numbers: np.ndarray, fixed: np.ndarray) -> None:
        self.labels = [
            [name if name in shared else f"{name}[{number}]" for name in whole.parameters.free]
            for number in numbers
        ]
        super().__init__(whole.model, Parameters(tuple(dict.fromkeys(np.ravel(self.labels).tolist()))))
        self.whole, self.fixed, self.rows_independent, self.precision = (
            whole,
            fixed,
            False,
            whole.evaluator.precision,
        )
        self.places = np.array([[self.parameters.places[label] for label in row] for row in self.labels])
        self.curves = [whole.source.take(np.arange(*span)) for span in whole.spans]

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            object.__new__,
            (Stacked,),
            self.__dict__ | {"idle_solvers": [], "cache": {}, "_workspaces": {}},
        )

    def for_each(self, by_name: Any) -> dict[str, Any]:
        """What is said of the model's parameters, by the names that each curve has for them."""
        pairs = [pair for row in self.labels for pair in zip(row, self.whole.parameters.free)]
        return {label: by_name[name] for label, name in pairs if name in by_name}

    def points(self, point: np.ndarray) -> np.ndarray:
        return np.hstack([point[self.places], self.fixed])

    def on_rows(self, rows: Rows, point: np.ndarray, width: int = 0) -> np.ndarray:
        table, size = (
            np.zeros((len(point) + 1 if width else 1, rows.count)),
            self.places.shape[1] if width else 0,
        )
        for curve, span, places, own in zip(self.curves, self.whole.spans, self.places, self.points(point)):
            table[[0, *(places[:size] + 1)], slice(*span)] = self.whole.evaluator.attempt_rows(
                curve, own, size
            )
        return table[: width + 1]


def refit_stacked(
    request: Request, plain: Batch, shared: Names, origin: Origin, places: np.ndarray, outcomes: Outcomes
) -> None:
    """From the plain shared fit in `outcomes`. `places` are the batch's curves' among those."""
    if outcomes.whole is None:
        return
    whole, places = plain.take(outcomes.has_fit[places]).gathered(0), places[outcomes.has_fit[places]]
    first, size, noise = outcomes.whole.point[places], whole.parameters.size, request.noise
    stacked = Stacked(whole, shared, places, first[:, size:])
    if (count := stacked.parameters.size) > _MOST_PARAMETERS or count * whole.source.count > _MOST_CELLS:
        raise InputError(
            f"{count:,} parameters are too many to fit at once with priors, censored rows or a model of the noise, "
            "so fit fewer curves, or hold the shared parameters with fixed."
        )
    constraints = Constraints(bounds=stacked.for_each(whole.ranges))
    constraints.start = dict(zip(np.ravel(stacked.labels).tolist(), first[:, :size].ravel().tolist()))
    if isinstance(noise, NoiseFormula):
        noise = replace(noise, firsts=whole.spans[:, 0])
    problem = Problem(stacked, whole.source, noise, constraints)
    joint = outcomes.joint = solve_stated(
        request.but(priors=stacked.for_each(request.priors)), problem, origin, 0
    )
    for index, (place, point) in enumerate(zip(places, stacked.points(joint.estimate.point))):
        estimate = under_noise_of(joint, whole.curve(index)).assess(point, joint.estimate.robust_scale)
        _take_errors(estimate, joint.estimate, stacked.places[index])
        outcomes.whole.put(place, estimate)
        outcomes.put(place, whole.parameters, estimate)
        outcomes.put_doubt(place, joint.doubt)
        outcomes.put_noise(place, noise.names, joint.noise_params())


def _take_errors(estimate: Estimate, joint: Estimate, places: np.ndarray) -> None:
    errors = joint.errors[places]
    is_known = np.isfinite(errors) | (joint.error_scale == np.inf)
    factor = np.eye(len(places))
    factor[np.ix_(is_known, is_known)] = np.linalg.qr(
        joint.covariance_factor[joint.dependent == 0][:, places[is_known]], "r"
    )
    estimate.errors[:], estimate.covariance_factor[:], estimate.dependent[:] = errors, factor, ~is_known
    estimate.status, estimate.error_scale, estimate.rank = joint.status, joint.error_scale, is_known.sum()
    estimate.ill_determined = not is_known.all()


def under_noise_of(joint: Solution, curve: Problem) -> Problem:
    """One curve's problem, with the noise that was fitted to all of them."""
    if not isinstance(joint.noise, NoiseFormula):
        return curve
    noise = replace(joint.noise, firsts=(0,)).suited_to_rows(curve.some_rows(curve.source.count).columns)
    point = tuple(noise.to_solver(name, noise.params[name][0]) for name in noise.free)
    # The baseline is for all rows, and any will do for a loss that is not minimised.
    return Likelihood(curve, replace(noise, point=point, baseline=0.0), np.array([point, point]))

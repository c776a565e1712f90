"""The numbers of many fits, side by side."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import BAD_DATA, TOO_FEW_ROWS
from gradfit.inference.solution import Solution
from gradfit.models.parameters import Parameters
from gradfit.noise.base import Doubt
from gradfit.solvers.batch import Batch


@dataclass
class Outcomes:
    """Many curves' results. Each array has a column for each curve.

    `values` and `errors` have a row for each parameter; those of a noise formula follow the model's. `numbers` are
    those of the `estimates`. `doubts` holds the two parts of each curve's `Doubt`, and `is_allowed_for` whether its
    errors allow for uneven or correlated noise.

    A joint fit also keeps its `joint` solution and each curve's `whole` estimate, since its curves cannot be fitted
    again alone.
    """

    values: np.ndarray
    errors: np.ndarray
    numbers: np.ndarray
    doubts: np.ndarray
    is_allowed_for: np.ndarray
    free: tuple[str, ...]
    joint: Solution | None = None
    whole: Estimate | None = None

    @classmethod
    def blank(cls, count: int, parameters: int, free: tuple[str, ...]) -> "Outcomes":
        # Its rows cost nothing until they are written, and mostly the solver's own array takes its place.
        estimates = Estimate(np.zeros((Estimate.width(len(free)), count)), np.empty((count, 0)), len(free))
        estimates.rss, estimates.loss, estimates.merit = np.nan, np.inf, np.inf
        values, errors = np.full((2, parameters, count), np.nan)
        return cls(values, errors, estimates.numbers, np.ones((2, count)), np.zeros(count, bool), free)

    @classmethod
    def joined(cls, parts: list["Outcomes"], order: Any = slice(None)) -> "Outcomes":
        if len(parts) == 1:
            return parts[0]
        names = [field.name for field in fields(cls) if field.type is np.ndarray]
        arrays: dict[str, Any] = {
            name: np.hstack([getattr(part, name) for part in parts])[..., order] for name in names
        }
        return cls(**arrays, free=parts[0].free)

    @property
    def estimates(self) -> Estimate:
        """Each curve's status and sums, and the covariance of its `free` parameters as the user wrote them."""
        return Estimate(self.numbers, np.empty((self.numbers.shape[1], 0)), len(self.free))

    @property
    def doubt(self) -> Doubt:
        return Doubt(*self.doubts)

    @property
    def has_fit(self) -> np.ndarray:
        return self.estimates.status < TOO_FEW_ROWS

    def put(self, places: Any, parameters: Parameters, estimate: Estimate) -> None:
        """From the estimate of one curve, or of many."""
        values, errors = parameters.named(estimate.point, estimate.exact_values), parameters.errors(estimate)
        for k, (value, error) in enumerate(zip(values.values(), errors.values())):
            self.values[k, places], self.errors[k, places] = value, error
        is_as_kept = parameters.as_written and parameters.free == self.free
        if isinstance(places, slice) and is_as_kept and estimate.numbers.shape == self.numbers.shape:
            self.numbers = estimate.numbers
            return
        self.numbers.T[places] = estimate.numbers[: len(self.numbers)].T
        if not is_as_kept:
            factor = parameters.to_user(estimate.point, estimate.covariance_factor)
            self.estimates.covariance_factor[places] = factor[
                ..., [parameters.places[name] for name in self.free]
            ]

    def put_doubt(self, places: Any, doubt: Doubt, is_allowed_for: Any = False) -> None:
        self.doubts[0, places], self.doubts[1, places] = doubt
        self.is_allowed_for[places] = is_allowed_for

    def put_noise(self, place: int, names: tuple[str, ...], found: dict[str, tuple[float, float]]) -> None:
        for k, name in enumerate(names, len(self.values) - len(names)):
            self.values[k, place], self.errors[k, place] = found[name]

    def record(
        self, places: np.ndarray, batch: Batch, estimate: Estimate, dof: Any, allowed_dof: Any
    ) -> None:
        """`allowed_dof` is NaN, or that of errors which allow for what was found in the noise.

        Curves that have no finite loss keep their status, which says that they have no fit.
        """
        is_allowed_for, usual = ~np.isnan(allowed_dof), batch.noise.doubt(dof)
        freedom = np.where(is_allowed_for, allowed_dof, usual.freedom)
        self.put_doubt(places, Doubt(usual.factor, freedom), is_allowed_for)
        is_defined = (estimate.merit < np.inf) & (estimate.status != BAD_DATA)
        if not is_defined.all():
            places, estimate = places[is_defined], estimate.take(is_defined)
        self.put(slice(None) if len(places) == self.values.shape[1] else places, batch.parameters, estimate)

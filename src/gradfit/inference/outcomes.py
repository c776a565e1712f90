"""The numbers of many fits, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import BAD_DATA, TOO_FEW_ROWS
from gradfit.inference.solution import Solution
from gradfit.solvers.batch import Batch


@dataclass
class Outcomes:
    """Many curves' results. `values` and `errors` have a row for each parameter and a column for each curve.

    The parameters of a noise formula follow the model's.

    `heads` holds each curve's status and sums. A joint fit also keeps its `joint` solution and each curve's
    `whole` estimate, since its curves cannot be fitted again alone.
    """

    values: np.ndarray
    errors: np.ndarray
    heads: Estimate
    joint: Solution | None = None
    whole: Estimate | None = None

    @classmethod
    def blank(cls, count: int, parameters: int) -> "Outcomes":
        heads = Estimate.blank(np.empty((count, 0)), 0)
        heads.rss = np.nan
        return cls(np.full((parameters, count), np.nan), np.full((parameters, count), np.nan), heads)

    @classmethod
    def joined(cls, parts: list["Outcomes"], order: Any = slice(None)) -> "Outcomes":
        if len(parts) == 1:
            return parts[0]
        values, errors, heads = (
            np.hstack(same)[:, order] for same in zip(*[(p.values, p.errors, p.heads.numbers) for p in parts])
        )
        return cls(values, errors, Estimate(heads, np.empty((heads.shape[1], 0)), 0))

    @property
    def has_fit(self) -> np.ndarray:
        return self.heads.status < TOO_FEW_ROWS

    def put(self, places: Any, values: dict[str, Any], errors: dict[str, Any], estimate: Estimate) -> None:
        for k, (value, error) in enumerate(zip(values.values(), errors.values())):
            self.values[k, places], self.errors[k, places] = value, error
        self.heads.numbers.T[places] = estimate.numbers[: len(self.heads.numbers)].T

    def put_noise(self, place: int, names: tuple[str, ...], found: dict[str, tuple[float, float]]) -> None:
        for k, name in enumerate(names, len(self.values) - len(names)):
            self.values[k, place], self.errors[k, place] = found[name]

    def record(self, places: np.ndarray, batch: Batch, estimate: Estimate) -> None:
        """Curves that have no finite loss keep their status, which says that they have no fit."""
        is_defined = (estimate.merit < np.inf) & (estimate.status != BAD_DATA)
        if not is_defined.all():
            places, estimate = places[is_defined], estimate.take(is_defined)
        where = slice(None) if len(places) == self.values.shape[1] else places
        self.put(where, batch.parameters.named(estimate.point), batch.parameters.errors(estimate), estimate)

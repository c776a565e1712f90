"""The terms of a loss. Each gives a summary at a point, and their summaries merge."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gradfit.data.rows import Source
from gradfit.engine.sweep import Summary
from gradfit.models.evaluator import Evaluator
from gradfit.noise import Noise


class Block:
    """Rows, the model that explains them, and their noise."""

    evaluator: Evaluator
    source: Source
    noise: Noise

    def sweep(self, point: np.ndarray, width: int, scale: float, plain: int) -> np.ndarray:
        scoring = self.noise.code, scale, plain, self.source.level
        return self.evaluator.summarise(self.source, point, width, scoring)


class Penalty(Block):
    """Squares that are not made of data. `rows(point)` gives them as rows of [Jacobian | residual]."""

    def __init__(self, rows: Callable[[np.ndarray], np.ndarray]) -> None:
        self.rows = rows

    def sweep(self, point: np.ndarray, width: int, scale: float, plain: int) -> np.ndarray:
        rows = self.rows(point)
        return Summary.of(rows[:, -1] @ rows[:, -1], rows[:, [*range(width), -1]]).numbers


@dataclass(frozen=True)
class Priors(Block):
    """Earlier measurements of the parameters at `places`. `weight` is the data's noise, in the loss's units.

    A robust loss is flatter than squares by `factor`, and so are they; but not in the plain sweep for the errors.
    """

    places: list[int]
    means: np.ndarray
    sds: np.ndarray
    weight: float
    factor: float

    def redrawn(self, random: np.random.Generator, point: np.ndarray) -> "Priors":
        """As they might have been measured, were the point true."""
        return replace(self, means=random.normal(point[self.places], self.sds))

    @np.errstate(all="ignore")
    def sweep(self, point: np.ndarray, width: int, scale: float, plain: int) -> np.ndarray:
        jacobian = np.eye(len(point), width)[self.places] * (self.weight / self.sds)[:, None]
        residuals = (self.means - point[self.places]) * (self.weight / self.sds)
        rows = np.column_stack([jacobian, residuals]) * (1.0 if plain else self.factor**0.5)
        return Summary.of(self.factor * residuals @ residuals, rows).numbers

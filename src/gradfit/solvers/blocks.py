"""The terms of a loss. Each gives a summary at a point, and their summaries merge."""

from collections.abc import Callable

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


class Priors(Block):
    """Earlier measurements `means` of the parameters at `places`, with their weights in `jacobian`.

    A robust loss is flatter than squares by `factor`, and so are they; but not in the plain sweep for the errors.
    """

    def __init__(self, places: list[int], means: np.ndarray, jacobian: np.ndarray, factor: float) -> None:
        self.places, self.means, self.jacobian, self.factor = places, means, jacobian, factor

    @np.errstate(all="ignore")
    def sweep(self, point: np.ndarray, width: int, scale: float, plain: int) -> np.ndarray:
        residuals = self.jacobian[:, self.places] @ (self.means - point[self.places])
        rows = np.column_stack([self.jacobian[:, :width], residuals]) * (1.0 if plain else self.factor**0.5)
        return Summary.of(self.factor * residuals @ residuals, rows).numbers

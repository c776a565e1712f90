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

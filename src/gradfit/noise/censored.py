"""Rows whose y is only a limit, as below an instrument's limit of detection."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.noise.formula import Columns, Innovations, NoiseFormula


@dataclass(frozen=True, eq=False)
class Censored(NoiseFormula):
    """Normal noise, where the column after the weights is -1 for an upper limit and +1 for a lower one.

    A limit's likelihood is the probability of the side that it leaves open.
    """

    kind, name = "censored", "censored"

    def about(self) -> str:
        return f"{super().about()}, with censored rows"

    def legend_lines(self) -> list[str]:
        limits = "A row that is an upper limit adds -2*log(Φ(z)) instead, and a lower limit -2*log(Φ(-z))."
        return [*super().legend_lines(), limits]

    def limit_sides(self, columns: Any) -> np.ndarray:
        return columns[self.inputs + 2]

    def terms(self, columns: Columns, new: Innovations) -> tuple[float, np.ndarray]:
        from scipy.special import erfcx, log_ndtr

        sides = self.limit_sides(columns)
        is_limit = sides != 0
        loss, matrix = super().terms(columns, Innovations(*[part[..., ~is_limit] for part in new]))
        t, jacobian = -sides[is_limit] * new.z[is_limit], -sides[is_limit] * new.z_jacobian[:, is_limit]
        # The slope of log Φ(t) is Mills's inverse ratio, and its curvature -ratio*gap.
        ratio = math.sqrt(2 / math.pi) / erfcx(-t / math.sqrt(2))
        gap = np.maximum(t + ratio, 1 / (np.abs(t) + 2))  # far out the sum cancels, and this is its limit
        limits = np.vstack([np.sqrt(ratio * gap) * jacobian, np.sqrt(ratio / gap)])
        return loss - 2 * float(log_ndtr(t).sum()), np.hstack([matrix, limits])

    def squares(self, columns: Columns, new: Innovations) -> float:
        """A limit's square is the one to be expected on its open side."""
        from scipy.special import erfcx

        sides = self.limit_sides(columns)
        t = -sides * new.z
        expected = 1 - t * math.sqrt(2 / math.pi) / erfcx(-t / math.sqrt(2))
        return float(np.where(sides == 0, new.z * new.z, expected).sum())

    def residuals(self, columns: Columns, predicted: np.ndarray) -> np.ndarray:
        """A limit's is drawn from its open side, always with the same seed: a randomised quantile residual."""
        from scipy.special import log_ndtr, ndtri_exp

        z, sides = super().residuals(columns, predicted), self.limit_sides(columns)
        shares = np.log1p(-np.random.default_rng(0).random(len(z)))
        return np.where(sides == 0, z, -sides * ndtri_exp(shares + log_ndtr(-sides * z)))

    def redrawn(
        self, random: np.random.Generator, columns: Columns, curve: np.ndarray, scale: float
    ) -> np.ndarray:
        """A measured row does not show its limits, so all must have the same."""
        matrix, y = super().redrawn(random, columns, curve, scale), columns[self.inputs]
        new, sides = matrix[self.inputs], self.limit_sides(matrix)
        sides[:] = 0.0
        for side in (-1, 1):
            for limit in np.unique(y[self.limit_sides(columns) == side]):
                if (side * (y - limit) > 0).any():
                    raise InputError(
                        "The bootstrap needs the same limit for all rows, so use the profile interval."
                    )
                is_beyond = side * (new - limit) > 0
                new[is_beyond], sides[is_beyond] = limit, side
        return matrix

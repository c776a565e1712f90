"""Noise whose covariance between all rows is given."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gradfit.errors import InputError
from gradfit.noise.base import Totals
from gradfit.noise.formula import Columns, Innovations, NoiseFormula


def cholesky(matrix: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.cholesky(np.asarray_chkfinite(matrix))
    except ValueError as error:
        raise InputError("`sigma` must be positive definite. Give the covariance matrix of y.") from error


def whiten(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values that are independent, from those whose covariance has that Cholesky factor."""
    from scipy.linalg import solve_triangular

    return solve_triangular(factor, values, lower=True, check_finite=False)


@dataclass(frozen=True, eq=False)
class Covariance(NoiseFormula):
    """Noise with the matrix `correlation` between the table's rows, and the roots of its variances as sigma.

    The column after the weights holds each row's number in the table. `factor` is of the rows that are used.
    """

    correlation: Any = None
    factor: Any = None

    kind, rows_independent = "covariance", False
    row_psi = "[C⁻¹(f - y)]"

    def about(self) -> str:
        return "normal noise with the given covariance" + ("" if self.is_known else f", times {self.text}²")

    def legend_lines(self) -> list[str]:
        return ["z = L⁻¹(y - f), where C = LLᵀ is the covariance, σ is L's diagonal, and σ₀ a constant."]

    def suited_to_rows(self, columns: Columns) -> Self:
        used = columns[self.inputs + 2].astype(int)
        if len(np.unique(used)) < len(used):
            raise InputError("A covariance matrix is for one column of y. Stack the replicates into one.")
        return replace(self, factor=cholesky(self.correlation[np.ix_(used, used)]))

    def innovations(self, columns: Columns, curve: np.ndarray) -> Innovations:
        u, u_jacobian, log_s, log_s_jacobian = super().innovations(columns, curve)
        table = whiten(self.factor, np.vstack([u, u_jacobian]).T).T
        return Innovations(table[0], table[1:], log_s + np.log(self.factor.diagonal()), log_s_jacobian)

    def restate(self, totals: Totals, columns: Columns) -> None:
        y, weights = columns[self.inputs : self.inputs + 2]
        ones, centred = whiten(self.factor, np.transpose([weights, weights * (y - y[0])])).T
        totals.weight, totals.y_sum, totals.y_squares = ones @ ones, ones @ centred, centred @ centred
        totals.rss = totals.pearson = totals.pearson * float(self.sizes(y[:1], columns)[0]) ** 2

    def draw(self, random: np.random.Generator, shape: tuple[int, int], residuals: Any) -> np.ndarray:
        return random.standard_normal(shape) @ self.factor.T

"""A polynomial's parameters in a centred Chebyshev basis, in which any degree and any x keep their digits."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from gradfit import double_double
from gradfit.data.binding import Names
from gradfit.data.rows import Source
from gradfit.engine.estimate import Estimate
from gradfit.engine.polynomials import chebyshev_to_powers, user_form
from gradfit.formula.graph import Graph
from gradfit.jit.kernels import address
from gradfit.models.parameters import Parameters


class Chebyshev(Parameters):
    """A polynomial's parameters in the Chebyshev basis.

    A point holds the coefficients of T_k((x - centre)*stretch) in the user's places, then centre and stretch.
    """

    as_written = False

    def __init__(self, names: Names, coefficients: list[str], column: str) -> None:
        graph = Graph()
        t = (graph.name(column) - graph.name(" centre")) * graph.name(" stretch")
        basis = [graph.one, t]
        while len(basis) < len(coefficients):
            basis.append(2 * t * basis[-1] - basis[-2])
        expression = sum((graph.name(name) * term for name, term in zip(coefficients, basis)), graph.zero)
        super().__init__(names, (), coefficients, expression, (column,))
        self.inputs += (" centre", " stretch")

    def settings(self, fixed: Mapping[str, float], source: Source) -> list[float]:
        low, high = source.extent[0].tolist()
        return [low / 2 + high / 2, 2 / (high - low) if high > low else 1.0]

    def settings_by_curve(self, settings: Any, x: np.ndarray, spans: np.ndarray) -> np.ndarray:
        low, high = x[spans[:, 0]], x[spans[:, 1] - 1]
        return np.column_stack([low / 2 + high / 2, 2 / np.where(high > low, high - low, 2.0)])

    def _powers(self, point: np.ndarray) -> np.ndarray:
        """The matrix that takes a row of these coefficients to the user's; or one for each of many points."""
        if point.ndim > 1:
            centrings = point[:, -2] + 1j * point[:, -1]  # as one number each, which np.unique can compare
            _, first, which = np.unique(centrings, return_index=True, return_inverse=True)
            matrices = np.array([self._powers(one) for one in point[first]])
            return matrices.reshape(-1, self.size, self.size)[which]
        matrix = np.empty((self.size, self.size))
        chebyshev_to_powers(self.size, point[-2], point[-1], address(matrix))
        return matrix

    def to_user(self, point: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return rows @ self._powers(point)

    @np.errstate(all="ignore")
    def from_user(self, point: np.ndarray) -> np.ndarray:
        matrix, moved = self._powers(point), point.copy()
        moved[..., : self.size] = 0.0
        for k in reversed(range(self.size)):
            moved[..., k] = (point[..., k] - np.vecdot(moved[..., :-2], matrix[..., k])) / matrix[..., k, k]
        return np.nan_to_num(moved)

    def gradient(self, point: np.ndarray, by_user: np.ndarray) -> np.ndarray:
        return self._powers(point) @ by_user

    def named(self, point: np.ndarray, exact: np.ndarray | None = None) -> dict[str, Any]:
        values = self.to_user(point, point[..., None, :-2])[..., 0, :] if exact is None else exact
        return super().named(values)

    def errors(self, estimate: Estimate) -> dict[str, Any]:
        known = estimate.exact_errors
        return self._named_errors(estimate.error_of(self._powers(estimate.point)) if known is None else known)

    def rounding_share(self, estimate: Estimate) -> float:
        """The same kernel gives the user's values and errors, which the estimate keeps."""
        out = np.empty((self.size + 3, self.size))
        estimate.exact_values, estimate.exact_errors = out[0], out[1]
        centre, stretch = estimate.point[-2:].tolist()
        return user_form(self.size, address(estimate.numbers), centre, stretch, address(out))

    def exact_basis(self, x: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        t = double_double.multiply(double_double.two_sum(x, -point[-2]), (point[-1], 0.0))
        basis = [(np.ones_like(x), np.zeros_like(x)), t]
        while len(basis) < self.size:
            twice = double_double.multiply((2 * t[0], 2 * t[1]), basis[-1])
            basis.append(double_double.add(twice, (-basis[-2][0], -basis[-2][1])))
        return np.array([high for high, _ in basis]), np.array([low for _, low in basis])

    def exact_values(self, high: np.ndarray, low: np.ndarray, point: np.ndarray) -> np.ndarray:
        """Clenshaw's recurrence on polynomials with rational coefficients."""
        shift, scale = Fraction(point[-2]), Fraction(point[-1])
        ahead = further = [Fraction(0)] * len(high)
        for k in reversed(range(len(high))):
            factor = 2 * scale if k else scale
            new = [
                factor * (lower - shift * own) - old
                for lower, own, old in zip([Fraction(0), *ahead], ahead, further)
            ]
            new[0] += Fraction(high[k]) + Fraction(low[k])
            ahead, further = new, ahead
        return np.array([float(value) if abs(value) < 1e308 else math.inf for value in ahead])

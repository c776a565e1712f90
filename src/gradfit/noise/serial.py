"""Noise in which neighbours are correlated."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gradfit.errors import InputError
from gradfit.noise.formula import Columns, Innovations, NoiseFormula

RHO = "rho"
_EVEN = (
    1.5  # up to this ratio of the typical step to the least, a step can be told from two, and rho be negative
)
_ROUNDING = 1e-9  # of even steps
_FAR = 30.0  # a coordinate at which the correlation is 1 to all digits
_APART = 1e200  # steps between the rows of two curves
_NEAR = 1e-30  # one that stands in for zero, where the slope is 0/0


@dataclass(frozen=True, eq=False)
class Autoregressive(NoiseFormula):
    """Noise whose correlation over k typical steps in x is rho^k.

    `order` sorts the rows, and `steps` are the gaps between them in units of the least, or one if all are alike;
    `typical` is their median. The solver holds atanh of the correlation over the least step, in which the
    likelihood is smooth however uneven the steps are.
    """

    order: Any = None
    is_sorted: bool = False
    steps: Any = None
    typical: float = 1.0

    kind, extra_names, rows_independent = "ar1", (RHO,), False
    row_psi = "[C⁻¹(f - y)]"

    def about(self) -> str:
        return f"{super().about()}, with the correlation rho between neighbours"

    def legend_lines(self) -> list[str]:
        return [
            "z = (e - φ*e₋)/σ is what is new in the residual e = y - f, given the one before it: φ = rho^steps,",
            f"σ = {self.size_text}*sqrt(1 - φ²), σ₀ is a constant, and C is the residuals' covariance.",
            super().legend_lines()[-1],
        ]

    def suited_to_rows(self, columns: Columns) -> Self:
        times, curves = (
            columns[: self.inputs],
            np.searchsorted(self.firsts, np.arange(len(columns[0])), "right"),
        )
        is_within = np.diff(curves) == 0
        if len(times) > 1:
            times = [x for x in times if abs(np.sign(np.diff(x))[is_within].sum()) == is_within.sum()]
        if not len(times):
            raise InputError(
                "With several inputs, ar1 needs one that rises from row to row. Sort the rows by it."
            )
        order = np.lexsort((times[0], curves))
        gaps = np.diff(times[0][order])[is_within]
        if not (len(gaps) and gaps.all()):
            raise InputError(
                "ar1 needs rows at distinct x, since equal x would have equal noise. Average the replicates, "
                "or fit each series apart with fit_many."
            )
        steps = np.full(len(is_within), _APART)
        steps[is_within] = gaps / gaps.min()
        typical, is_even = float(np.median(steps[is_within])), steps.max() < 1 + _ROUNDING
        is_sorted = bool((np.diff(order) > 0).all())
        return replace(
            self, order=order, is_sorted=is_sorted, steps=steps[:1] if is_even else steps, typical=typical
        )

    def first_values(self, standardised: np.ndarray) -> dict[str, float]:
        z = standardised[self.order]
        least = -0.9 if self.typical < _EVEN else 0.05
        return {RHO: min(max(float(z[1:] @ z[:-1] / (z @ z)), least), 0.99)}

    def to_solver(self, name: str, value: float) -> float:
        if name != RHO:
            return super().to_solver(name, value)
        if value <= 0 and (self.typical >= _EVEN or not value):
            return 0.0
        if abs(value) >= 1:
            return math.copysign(_FAR, value)
        rate = -math.log(abs(value)) / self.typical
        return math.copysign(-0.5 * math.log(math.tanh(rate / 2)), value)

    def to_user(self, name: str, coordinate: float) -> float:
        if name != RHO:
            return super().to_user(name, coordinate)
        return math.copysign(math.exp(self.typical * _log_tanh(coordinate)), coordinate)

    def error(self, name: str, coordinate: float, error: float) -> float:
        if name != RHO or error == math.inf:
            return super().error(name, coordinate, error)
        return (self.to_user(name, coordinate + error) - self.to_user(name, coordinate - error)) / 2

    def _correlations(self) -> np.ndarray:
        """For each row in order: its correlation φ with the one before, φ's slope, and 1 - φ²."""
        coordinate = self.to_solver(RHO, self.fixed[RHO]) if RHO in self.fixed else self.point[0]
        coordinate = math.copysign(max(abs(coordinate), _NEAR), coordinate)
        logarithms = self.steps * _log_tanh(coordinate)
        phi = np.exp(logarithms) * (np.where(np.rint(self.steps) % 2, -1.0, 1.0) if coordinate < 0 else 1.0)
        slopes = phi * self.steps * (2 / math.sinh(2 * coordinate))
        table = np.empty((3, len(self.order)))
        table[:, 0], table[:, 1:] = (0.0, 0.0, 1.0), (phi, slopes, -np.expm1(2 * logarithms))
        return table

    def innovations(self, columns: Columns, curve: np.ndarray) -> Innovations:
        """They come in the order of x."""
        new = super().innovations(columns, curve)
        u, u_jacobian, log_s, log_s_jacobian = (
            new if self.is_sorted else (own.take(self.order, -1) for own in new)
        )
        phi, slopes, unexplained = self._correlations()
        root, before = np.sqrt(unexplained), np.concatenate([u[-1:], u[:-1]])
        z, z_jacobian = (u - phi * before) / root, u_jacobian
        z_jacobian[:, 1:] -= phi[1:] * u_jacobian[:, :-1]
        z_jacobian *= 1 / root
        if RHO not in self.fixed:
            log_s_jacobian[0] = -phi * slopes / unexplained
            z_jacobian[0] = -slopes * before / root - z * log_s_jacobian[0]
        return Innovations(z, z_jacobian, log_s + np.log(root), log_s_jacobian)

    def residuals(self, columns: Columns, predicted: np.ndarray) -> np.ndarray:
        residuals = np.empty(len(predicted))
        residuals[self.order] = super().residuals(columns, predicted)
        return residuals

    def draw(self, random: np.random.Generator, shape: tuple[int, int], residuals: Any) -> np.ndarray:
        phi, _, unexplained = self._correlations()
        draws, last = random.standard_normal(shape), np.zeros(shape[0])
        for row, share, root in zip(self.order, phi, np.sqrt(unexplained)):
            draws[:, row] = last = share * last + root * draws[:, row]
        return draws


def _log_tanh(coordinate: float) -> float:
    """Of its size, with all digits also where tanh rounds to 1."""
    size = min(max(abs(coordinate), _NEAR), _FAR)
    return -math.log1p(2 / math.expm1(2 * size))

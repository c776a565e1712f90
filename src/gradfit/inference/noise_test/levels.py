"""The size of uneven noise, row by row. Arrays have a row for each curve.

The variance is a sum of simple shapes with weights that are not negative: powers of the prediction, or
tents along one column. The weights are those of greatest restricted likelihood.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gradfit.engine.screening import MOST_COLUMNS
from gradfit.inference.noise_test.screen import signs_of

BY_PREDICTION = -1  # in place of a column's number
_ROUNDS, _STEEPEST_FALL = 3, 0.03
_LEAST_VARIANCE = 1e-9  # beside the mean
_PER_WEIGHT = 3.0  # the deviance that a further weight must gain
_POWERS, _MANY_ROWS = 4, 500
_STILL_UNEVEN, _STILL_GROWING = 0.6, 0.3


@dataclass(frozen=True)
class Level:
    """One curve's noise: `unit`² times the sum of `weights` times the shapes at `knots`."""

    column: int
    knots: tuple[float, ...]
    weights: tuple[float, ...]
    unit: float

    @classmethod
    def from_json(cls, saved: dict[str, Any], columns: int) -> "Level":
        knots, weights = (tuple(map(float, saved[name])) for name in ("knots", "weights"))
        level = cls(int(saved["column"]), knots, weights, float(saved["unit"]))
        sizes = (1, _POWERS) if level.column == BY_PREDICTION else (len(knots) or 1,) * 2
        if not (
            BY_PREDICTION <= level.column < columns
            and (len(knots), len(weights)) == sizes
            and min(weights) >= 0
        ):
            raise ValueError("wrong level")
        return level

    def at(self, columns: Any, predicted: np.ndarray) -> np.ndarray:
        """The standard deviation at those rows."""
        if self.column == BY_PREDICTION:
            return self.unit * np.sqrt(
                np.tensordot(self.weights, _powers(np.abs(predicted) / self.knots[0]), 1)
            )
        return self.unit * np.sqrt(np.interp(columns[self.column], self.knots, self.weights))

    def advice(self, column: str, extent: Any, least: float) -> tuple[str, str]:
        """How the noise changes, in words, and a noise formula that follows it. `least` is the lowest prediction."""
        if self.column != BY_PREDICTION:
            ends = np.array([self.weights[0], self.weights[-1]])
            is_bent = not ends.min() / 2 < np.median(self.weights) < 2 * ends.max()
            place = f"({column} - {np.mean(extent):.4g})/{np.ptp(extent):.2g}".replace("- -", "+ ")
            return f"changes along {column}", f"s*exp(g*{place}{f' + h*({place})^2' if is_bent else ''})"
        floor, *rest = self.weights
        has_floor = floor > 0.002 * sum(rest) or least <= 0
        return "grows with the curve", "sqrt(s0^2 + (s*prediction)^2)" if has_floor else "s*prediction^p"


class Levels(NamedTuple):
    """Each curve's noise, and the residuals and orthonormal Jacobian of a fit weighted by it."""

    deviations: np.ndarray
    residuals: np.ndarray
    basis: np.ndarray
    deviance: np.ndarray
    column: np.ndarray
    knots: np.ndarray
    weights: np.ndarray

    @property
    def terms(self) -> np.ndarray:
        """How many weights are in use."""
        return np.where(self.column == BY_PREDICTION, 2, self.weights.shape[1])

    def of_curve(self, index: int, unit: float) -> Level:
        column, knots, weights = int(self.column[index]), self.knots[index], self.weights[index]
        if column == BY_PREDICTION:
            knots, weights = knots[:1] * unit, weights[:_POWERS]
        return Level(column, tuple(knots.tolist()), tuple(weights.tolist()), unit)


def cholesky(products: np.ndarray) -> np.ndarray:
    """The lower factor, with 1 for a row of zeros, and safe from rows that rounding makes dependent."""
    diagonal = np.einsum("...ii->...i", products)
    padding = np.where(diagonal > 0, 1e-11 * diagonal, 1.0)[..., None] * np.eye(diagonal.shape[-1])
    return np.asarray(np.linalg.cholesky(products + padding))


def orthonormal(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same span with orthonormal rows, and the matrix that makes it so. Rows of zeros stay."""
    inverse = np.linalg.inv(cholesky(basis @ basis.mT))
    return inverse @ basis, inverse


def without(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """What is left of `values` outside an orthonormal basis."""
    return values - ((basis @ values[..., None]).mT @ basis)[:, 0]


def fit_levels(columns: Any, predicted: np.ndarray, residuals: np.ndarray, basis: np.ndarray) -> Levels:
    """`residuals` have a mean square of 1, and `predicted` is in their units."""
    count = residuals.shape[1]
    knots = min(max(round(math.sqrt(count) / 2), _POWERS), 16)
    top = np.abs(predicted).max(axis=1, keepdims=True) + 1e-100

    def by_prediction(chosen: Any, terms: int) -> Levels:
        def shapes(shift: np.ndarray) -> np.ndarray:
            return np.stack(_powers(np.abs(predicted[chosen] + shift) / top[chosen])[:terms], axis=1)

        deviations, clean, weighted, deviance, weights = _fit_weights(
            shapes, residuals[chosen], basis[chosen]
        )
        padded, column = np.zeros((len(weights), knots)), np.full(len(weights), BY_PREDICTION)
        padded[:, :terms], deviance = weights, deviance + (terms - 1) * _PER_WEIGHT
        return Levels(
            deviations, clean, weighted, deviance, column, top[chosen].repeat(knots, axis=1), padded
        )

    best = by_prediction(slice(None), _POWERS - 1)
    still_growing = signs_of([np.zeros_like(predicted)], predicted, best.residuals, 1).uneven > _STILL_GROWING
    if len(chosen := np.flatnonzero(still_growing)):
        _keep_better(best, chosen, by_prediction(chosen, _POWERS))
    for k, column in enumerate(columns[:MOST_COLUMNS]):
        left = signs_of([column], column, best.residuals, 1).uneven > _STILL_UNEVEN
        if len(chosen := np.flatnonzero(left | (count > _MANY_ROWS))):
            places, tents = _tents(column[chosen], knots)
            *fitted, weights = _fit_weights(lambda _, tents=tents: tents, residuals[chosen], basis[chosen])
            fitted[-1] += knots * _PER_WEIGHT
            _keep_better(best, chosen, Levels._make([*fitted, np.full(len(chosen), k), places, weights]))
    return best


def _keep_better(best: Levels, chosen: np.ndarray, rival: Levels) -> None:
    wins = rival.deviance < best.deviance[chosen]
    for old, new in zip(best, rival):
        old[chosen[wins]] = new[wins]


def _powers(height: np.ndarray) -> list[np.ndarray]:
    squares = height * height
    return [np.ones_like(height), height, squares, squares * squares]


def _tents(column: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Knots at quantiles, and for each the shape that is 1 there and falls to 0 at its neighbours."""
    knots = np.sort(column)[:, np.linspace(0, column.shape[1] - 1, count).astype(int)]
    knots = knots + 1e-9 * np.ptp(knots, axis=1, keepdims=True) * np.arange(count)  # ties would make no tent
    passed = ((column[:, None] - knots[:, :-1, None]) / (np.diff(knots)[..., None] + 1e-300)).clip(0, 1)
    return knots, -np.diff(passed, axis=1, prepend=1.0, append=0.0)


def _fit_weights(shapes_at: Any, residuals: np.ndarray, basis: np.ndarray) -> list[np.ndarray]:
    """Loud rows pull the curve off in quiet ones. So weights and a weighted step of the fit take turns."""
    clean, kept = residuals, 1 - (basis * basis).sum(axis=1)
    weights: Any = None
    for _ in range(_ROUNDS):
        shapes, squares = shapes_at(residuals - clean), clean * clean
        if weights is None:
            weights = 1 / (shapes.shape[1] * shapes.mean(axis=2)[:, None] + 1e-3)
        for step in (_scaled, _scored):
            variances = weights @ shapes + _LEAST_VARIANCE
            weights = step(weights, shapes / variances, squares[:, None] / variances, kept[:, None])
        deviations = np.sqrt((weights @ shapes)[:, 0] + _LEAST_VARIANCE)
        weighted, inverse = orthonormal(basis / deviations[:, None])
        standardised = without(weighted, residuals / deviations)
        clean, kept = standardised * deviations, (1 - (weighted * weighted).sum(axis=1)).clip(1e-3)
    volume = np.log(deviations).sum(axis=1) - np.log(np.einsum("...ii->...i", inverse)).sum(axis=1)
    deviance = 2 * volume + (standardised * standardised).sum(axis=1)
    return [deviations, standardised, weighted, deviance, weights[:, 0]]


def _scaled(weights: np.ndarray, shapes: np.ndarray, squares: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A safe step: each weight grows by the share by which its rows are too loud. Rows are over their variance."""
    return np.asarray(weights * (squares @ shapes.mT + 1e-30) / (kept @ shapes.mT + 1e-30))


def _scored(weights: np.ndarray, shapes: np.ndarray, squares: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A fast step, Fisher's scoring, for factors on the weights. One that would vanish is held small instead."""
    shares, identity = shapes * weights.mT, np.eye(shapes.shape[1])
    information, wanted = (shares * kept) @ shares.mT + 1e-6 * identity, shares @ squares.mT + 1e-6
    is_held = np.linalg.solve(information, wanted) < _STEEPEST_FALL
    factors = np.linalg.solve(
        np.where(is_held, identity, information), np.where(is_held, _STEEPEST_FALL, wanted)
    )
    return np.asarray(weights * factors.mT.clip(_STEEPEST_FALL))

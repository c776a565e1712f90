"""Derived quantities of many curves."""

from collections.abc import Sequence

import numpy as np

from gradfit.inference.collection import Collection
from gradfit.inference.quantity import Quantity, quantity_in

_VAGUE = 10  # times the median error
_LOT = 4_096  # curves whose numbers stay in the processor's cache


def quantity_of(curves: Collection, text: str) -> Quantity:
    return quantity_in(curves.model, curves.parameters, text)


def with_gradients(
    curves: Collection, quantities: Sequence[Quantity], chosen: slice | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each curve chosen, a row of the quantities' values, and their gradients as columns."""
    outcomes = curves.outcomes
    params = outcomes.values[:, chosen]
    values = np.empty((len(quantities), params.shape[1]))
    gradients = np.zeros((len(outcomes.free), *values.shape))
    for k, quantity in enumerate(quantities):
        values[k], slopes = quantity.of(dict(zip(curves.model.parameters, params)))
        for name, slope in zip(quantity.free, slopes):
            gradients[outcomes.free.index(name), k] = slope
    return values.T, np.ascontiguousarray(gradients.transpose(2, 0, 1))


@np.errstate(all="ignore")
def derive_all(curves: Collection, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Values and errors, with a row for each quantity and a column for each curve."""
    quantities, outcomes = [quantity_of(curves, text) for text in texts], curves.outcomes
    values, errors = np.empty((2, len(texts), len(curves)))
    for first in range(0, len(curves) if texts else 0, _LOT):
        lot = slice(first, first + _LOT)
        found, gradients = with_gradients(curves, quantities, lot)
        values[:, lot], errors[:, lot] = found.T, outcomes.estimates.take(lot).error_of(gradients).T
    errors[np.isnan(errors)] = np.inf
    values[:, ~outcomes.has_fit] = errors[:, ~outcomes.has_fit] = np.nan
    return values, errors


def is_vague(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Along the last axis, the curves whose error is over half their value, and far above other curves'."""
    ordered = np.sort(np.nan_to_num(errors, nan=np.inf, posinf=np.inf), axis=-1)
    middle = (np.isfinite(errors).sum(axis=-1, keepdims=True) - 1).clip(0) // 2
    usual = np.take_along_axis(ordered, middle, axis=-1)
    return np.isinf(errors) | ((2 * errors > np.abs(values)) & (errors > _VAGUE * usual))


def vague_curves(curves: Collection) -> np.ndarray:
    """Those that hardly determine a parameter which most curves do, or that lack the noise which most have.

    Their other values mean little too."""
    outcomes = curves.outcomes
    own = [curves.model.parameters.index(name) for name in curves.own]
    vague = is_vague(outcomes.values[own], outcomes.errors[own])
    vague = np.vstack(
        [vague, outcomes.estimates.is_exact & outcomes.has_fit]
    )  # as a blank's last digit can be
    return np.asarray(vague[2 * vague.sum(axis=1) <= outcomes.has_fit.sum()].any(axis=0))

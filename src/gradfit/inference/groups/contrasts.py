"""A quantity across groups, from each curve's errors: the ratio of two, and a test of whether they differ.

A quantity that is positive and bends the curve, as an EC50 or a rate does, scatters evenly in its logarithm.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gradfit.inference.collection import Collection
from gradfit.inference.groups.derived import quantity_of, with_gradients
from gradfit.inference.groups.dispersion import extra_scatter
from gradfit.noise.base import Doubt


class Estimates(NamedTuple):
    """Some quantities of some curves, which are the first axis of each array.

    A curve's covariance is `own`ᵀ`own` + `carried`ᵀ`carried`. The second part comes from the shared parameters, so
    two curves have the covariance `carried`ᵀ`carried` between them.
    """

    values: np.ndarray
    own: np.ndarray
    carried: np.ndarray
    in_logarithms: np.ndarray
    doubt: Doubt


@np.errstate(all="ignore")
def _estimates(curves: Collection, texts: Sequence[str], chosen: np.ndarray) -> Estimates:
    outcomes, parameters = curves.outcomes, curves.parameters
    quantities, estimates = [quantity_of(curves, text) for text in texts], outcomes.estimates.take(chosen)
    values, gradients = with_gradients(curves, quantities, chosen)
    scales = set() if parameters.is_linear else set(parameters.roles.scales)
    scales |= {name for name in parameters.nonlinear if curves.ranges.get(name, (-1, 0))[0] >= 0}
    is_scale = [not scales.isdisjoint(own.free) or (own.root.op == "pow") for own in quantities]
    may_be_zero = [own.root.op.startswith(("log", "add", "sub")) for own in quantities]
    is_scale = [scale and not signed for scale, signed in zip(is_scale, may_be_zero)]
    in_logarithms = np.array(is_scale) & (values > 0).all(axis=0)
    gradients /= np.where(in_logarithms, values, 1.0)[:, None]
    factor = np.where(estimates.dependent[..., None] == 0, estimates.covariance_factor, 0.0)
    factor = factor * estimates.error_scale[:, None, None]
    common, triangle = np.linalg.qr(factor[..., [outcomes.free.index(name) for name in curves.shared]])
    common, parts = common * np.sign(np.linalg.diagonal(triangle))[:, None], factor @ gradients
    carried = common.mT @ parts
    own = np.where(np.isfinite(estimates.error_of(gradients))[:, None], parts - common @ carried, np.inf)
    values, doubt = np.where(in_logarithms, np.log(values), values), Doubt(*outcomes.doubts[:, chosen])
    if scatter := extra_scatter(curves):
        doubt = Doubt(doubt.factor * math.sqrt(scatter[0]), np.minimum(doubt.freedom, scatter[1]))
    return Estimates(values, own, carried, in_logarithms, doubt)


@np.errstate(all="ignore")
def ratio(curves: Collection, text: str, first: int, second: int, level: float) -> tuple[float, float, float]:
    """Its interval is even in the logarithm, or else Fieller's."""
    found = _estimates(curves, [text], np.array([first, second]))
    (a, b), own, (u, v) = found.values[:, 0], (found.own[..., 0] ** 2).sum(axis=1), found.carried[..., 0]
    if curves.shared:
        freedom = found.doubt.freedom.min()
    else:  # Welch's, since each curve has a noise of its own
        shares = own * [1, 1 if found.in_logarithms[0] else (a / b) ** 2]
        freedom = np.nan_to_num(
            shares.sum() ** 2 / (shares**2 / found.doubt.freedom).sum(), nan=1.0, posinf=np.inf
        )
    reach = Doubt(found.doubt.factor.max(), freedom).quantile(level)
    if found.in_logarithms[0]:
        width = np.nan_to_num(reach * np.sqrt(own.sum() + (u - v) @ (u - v)), nan=np.inf, posinf=np.inf)
        value, low, high = np.exp([a - b, a - b - width, a - b + width]).tolist()
        return value, low, high
    value = a / b
    sureness = 1 - reach**2 * (own[1] + v @ v) / b**2
    if not (sureness > 0 and own[0] < math.inf):  # the divisor may be zero
        return float(value), -math.inf, math.inf
    # The roots in the distance from the value, which do not cancel where the errors are small.
    variance = reach**2 * (own[0] + value**2 * own[1] + (u - value * v) @ (u - value * v)) / b**2
    lean = reach**2 * (value * (own[1] + v @ v) - u @ v) / b**2
    low, high = value + (lean + np.array([-1, 1]) * np.sqrt(lean**2 + sureness * variance)) / sureness
    return float(value), float(low), float(high)


@np.errstate(all="ignore")
def wald_test(curves: Collection, texts: Sequence[str]) -> tuple[float, float]:
    """F and p for the quantities being the same in all curves that determine them. Both are NaN for under two."""
    from scipy.special import chdtrc, fdtrc

    found = _estimates(curves, texts, np.flatnonzero(curves.outcomes.has_fit))
    known = np.flatnonzero(np.isfinite(found.own).all(axis=(1, 2)) & np.isfinite(found.values).all(axis=1))
    triangles = np.asarray(np.linalg.qr(found.own[known], "r"))
    count, size, shared = len(known), len(texts), len(curves.shared)
    if count < 2 or triangles.shape[1] < size or not np.linalg.diagonal(triangles).all():
        return math.nan, math.nan
    # Least squares for one value of each quantity, and for how far the shared parameters are off.
    sides = [np.broadcast_to(np.eye(size), (count, size, size)), found.carried[known].mT]
    sides.append((found.values[known] - np.median(found.values[known], axis=0))[..., None])
    rows = np.linalg.solve(triangles.mT, np.concatenate(sides, axis=2))
    whole = np.vstack([*rows, np.eye(shared, size + shared + 1, size)])
    extra = (count - 1) * size
    statistic = (
        np.asarray(np.linalg.qr(whole, "r"))[-1, -1] ** 2 / extra / found.doubt.factor[known].max() ** 2
    )
    freedom = found.doubt.freedom[known].min()
    if not shared:  # Welch's analysis of variance
        weights = (rows[:, :, :size] ** 2).sum(axis=1)
        spread = ((1 - weights / weights.sum(axis=0)) ** 2 / found.doubt.freedom[known, None]).sum() / size
        statistic, freedom = (
            statistic / (1 + 2 * (count - 2) * spread / (count**2 - 1)),
            (count**2 - 1) / (3 * spread),
        )
    p_value = fdtrc(extra, freedom, statistic) if freedom < 1e9 else chdtrc(extra, extra * statistic)
    return float(statistic), float(p_value)

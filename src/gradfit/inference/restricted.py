"""How far a noise that was fitted along with the curve can be trusted.

The curve takes up some of the noise, most of all slow noise, so the greatest likelihood sees too little of it.
The restricted likelihood (REML) adds log det of the model's information, which allows for that.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.noise import NoiseFormula
from gradfit.noise.base import Doubt
from gradfit.noise.formula import Doubts
from gradfit.search.approach import WARM_ROWS
from gradfit.solvers.likelihood import Likelihood

_NUDGE = 1e-5  # of a standard error, for a difference
_MOST_STEPS, _SETTLED = 8, 1e-4  # the latter is a change of the logarithm of a variance
_FARTHEST = 3.0  # standard errors. Near a random walk the restricted likelihood has no maximum


class _Probe(NamedTuple):
    """At some values of the noise: the mean logarithms of the variances of the parameters, the curve and a point;
    their slopes, each a row; and the noise's part of the triangle."""

    logs: np.ndarray
    slopes: np.ndarray
    triangle: np.ndarray


def reported(problem: Likelihood, estimate: Estimate) -> NoiseFormula:
    """The fitted noise, with its values and errors as the user reads them, and the doubt that they leave."""
    noise = estimate.noise
    params = {name: (value, 0.0) for name, value in noise.fixed.items()}
    for name, coordinate, error in zip(noise.free, noise.point, estimate.joint.errors.tolist()):
        params[name] = noise.to_user(name, coordinate), noise.error(name, coordinate, error)
    noise = replace(noise, params={name: params[name] for name in noise.names})
    if not noise.free or estimate.rows <= estimate.rank:
        return noise
    return replace(noise, doubts=Doubts(partial(_doubts, problem, estimate)))


@np.errstate(all="ignore")
def _doubts(problem: Likelihood, estimate: Estimate) -> list[Doubt]:
    noise, joint, rows = estimate.noise, estimate.joint, problem.some_rows(WARM_ROWS)
    size, table = len(noise.point), problem.evaluator.on_rows(rows, estimate.point, estimate.size)
    kept = np.flatnonzero(estimate.dependent == 0)
    gradients = table[1 + kept][:, table[1 + kept].any(axis=0)][:, :: rows.count // WARM_ROWS + 1]
    errors = np.hypot.reduce(joint.covariance_factor[joint.dependent == 0, :size], initial=0.0)

    def logs_at(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moved = noise.at(point)
        triangle = problem.joint_summary(moved, estimate.point).triangle
        corner = triangle[np.ix_(size + kept, size + kept)]
        curve = np.ones(1)
        if corner.diagonal().all():
            curve = np.hypot.reduce(np.linalg.inv(corner).T @ gradients, initial=0.0)
        sds = 1 / np.abs(corner.diagonal()), curve, moved.sizes(table[0], rows.columns)
        return np.array([2 * np.log(each).sum() / max(len(each), 1) for each in sds]), triangle[:size]

    def probe(point: np.ndarray) -> _Probe:
        logs, triangle = logs_at(point)
        changes = np.transpose([logs_at(point + move)[0] - logs for move in np.diag(_NUDGE * errors)])
        return _Probe(logs, np.nan_to_num(changes / _NUDGE, posinf=0.0, neginf=0.0), triangle)

    start = point = np.array(noise.point)
    first = last = probe(point)
    low, high = np.clip([start - _FARTHEST * errors, start + _FARTHEST * errors], *problem.noise_bounds)
    for _ in range(_MOST_STEPS if np.isfinite(first.triangle).all() else 0):
        jacobian = last.triangle[:, :size] * errors  # steps are in standard errors
        downhill = last.triangle[:, -1] @ jacobian + estimate.rank * last.slopes[0] / 2
        is_free = np.where(downhill > 0, point < high, point > low)
        step = np.zeros(size)
        step[is_free] = (
            np.linalg.pinv(jacobian[:, is_free].T @ jacobian[:, is_free], 1e-10) @ downhill[is_free]
        )
        moved = (point + step * errors).clip(low, high)
        if np.abs(change := last.slopes @ np.nan_to_num((moved - point) / errors)).max() < _SETTLED:
            last = last._replace(logs=last.logs + change)
            break
        if not np.isfinite([*(found := probe(moved)).logs, *found.triangle.flat]).all():
            break
        point, last = moved, found
    # Satterthwaite's degrees of freedom. The curve uses up rows, of which the curvature here shows only half.
    variances = np.sum(
        (last.slopes @ np.linalg.pinv(np.nan_to_num(last.triangle[:, :size] * errors), 1e-6)) ** 2, axis=1
    )
    freedoms = np.maximum(
        2 / variances * (estimate.rows - estimate.rank) / (estimate.rows - estimate.rank / 2), 1.0
    )
    factors = np.exp(np.nan_to_num(last.logs - first.logs, posinf=0.0, neginf=0.0) / 2) / estimate.error_scale
    return [Doubt(float(factor), float(freedom)) for factor, freedom in zip(factors, freedoms)]

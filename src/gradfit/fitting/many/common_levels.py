"""Curves that share parameters and have several outputs: each output has one noise level, common to all curves."""

import copy
from dataclasses import replace

import numpy as np

from gradfit.data.curves import Curves
from gradfit.data.rows import Rows
from gradfit.fitting.many.solving import Job, Starts
from gradfit.inference.outcomes import Outcomes
from gradfit.noise.base import OutputLevel
from gradfit.solvers.batch import Batch
from gradfit.solvers.bulk import values_of_all
from gradfit.solvers.series import curve_numbers

_MOST_TURNS, _SETTLED = 30, 2e-3
_WIDEST = 1e6  # the ratio between outputs' levels, each as a share of its signal


def solve_with_common_levels(job: Job, curves: Curves, starts: Starts) -> tuple[Job, Curves, Outcomes]:
    """Weigh each output by what the last fit left in it, and fit again. The job and curves come back weighted."""
    names, rows = list(dict.fromkeys(job.request.levels)), curves.rows
    output_of = np.array(list(map(names.index, job.request.levels)))
    owners = output_of[curve_numbers(rows)]
    signals = np.array(
        [np.ptp(rows.y[owners == k]) if (owners == k).any() else 0.0 for k in range(len(names))]
    )
    sds = signals = np.where((signals > 0) & (not job.request.noise.power), signals, 1.0)
    job, freedom = copy.copy(job), np.bincount(owners, minlength=len(names)).astype(float)
    for turn in range(_MOST_TURNS):
        levels = tuple(map(OutputLevel, names, sds.tolist(), freedom.clip(1.0).tolist()))
        job.request = job.request.but(
            noise=replace(job.request.noise, weighting="levels", levels=levels), levels=()
        )
        curves = replace(curves, rows=Rows(np.array([*rows.columns, 1 / sds[owners]]), rows.inputs))
        outcomes = job.solve(curves, starts)
        if outcomes.joint is None or outcomes.joint.estimate.is_exact:
            break
        squares, freedom = _left_over(job, curves, outcomes, output_of)
        shares = np.sqrt(squares / freedom.clip(0.5)) * sds / signals
        found = signals * shares.clip(shares.max() / _WIDEST)
        if turn and not np.ptp(np.log(found / sds)) > _SETTLED:
            break
        sds, values = found, dict(zip(job.model.parameters, outcomes.values))
        free = [name for name in values if name not in job.request.constraints.fixed]
        starts = {name: np.where(outcomes.has_fit, values[name], np.nanmedian(values[name])) for name in free}
    return job, curves, outcomes


def _left_over(
    job: Job, curves: Curves, outcomes: Outcomes, output_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each output's weighted squares, and its share of the freedom."""
    assert outcomes.whole and outcomes.joint
    fitted, joint = np.flatnonzero(outcomes.has_fit), outcomes.joint
    batch = Batch(job.request.problem(job.model, curves.rows, True), curves.spans[fitted], {}).gathered(0)
    rows, noise = batch.source, batch.noise
    predicted = values_of_all(batch, outcomes.whole.point[fitted])
    residuals = noise.tamed(
        noise.standardised((rows.y - predicted) * rows.weights, predicted), joint.estimate
    )
    owners, count = output_of[curve_numbers(rows)], output_of.max() + 1
    return np.bincount(owners, residuals**2, count), np.bincount(
        owners, minlength=count
    ) * joint.dof / rows.count

"""The last steps of a shared fit, by the loss alone.

A curve whose lag ends on a kink, or whose rate runs off, spoils the slope by the shared parameters but not the loss.
"""

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import CONVERGED, STALLED
from gradfit.solvers.problem import Problem

_PROBE = 0.02  # of a standard error
_MOST_ROUNDS = 40


def settled_by_loss(problem: Problem, estimate: Estimate) -> Estimate:
    """It has converged where a short step along each axis of the errors leads no lower."""
    if estimate.is_exact or estimate.rank < estimate.size or not np.isfinite(estimate.errors).all():
        return estimate
    axes = estimate.error_scale * np.vstack([estimate.covariance_factor, -estimate.covariance_factor])
    best = first = problem.assess(estimate.point, estimate.robust_scale)  # measured as the probes are
    share, status = _PROBE, STALLED
    for _ in range(_MOST_ROUNDS):
        points = np.tile(best.point, (len(axes), 1))
        points[:, : best.size] = (points[:, : best.size] + share * axes).clip(*problem.limits)
        probes = (problem.assess(point, estimate.robust_scale) for point in points)
        if lower := next((probe for probe in probes if probe.loss < best.loss - 1e-7 * abs(best.loss)), None):
            best, share = lower, 2 * share
        elif share > _PROBE:
            share = max(share / 4, _PROBE)
        else:
            status = CONVERGED
            break
    best = estimate if best is first else best
    best.status, best.history = status, estimate.history
    return best

"""A fit that also counts earlier measurements of its parameters."""

import math
from collections.abc import Mapping

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STOPPED
from gradfit.errors import InputError
from gradfit.search.approach import feasible
from gradfit.solvers.blocks import Priors
from gradfit.solvers.problem import Problem, Watcher

_MOST_TURNS = 50
_SETTLED = 1e-8  # a relative change of the priors' weight


def weigh_in(
    problem: Problem,
    plain: Estimate,
    priors: Mapping[str, tuple[float, float]],
    watcher: Watcher | None = None,
) -> tuple[Problem, Estimate]:
    """From the fit to the data alone. The priors' weight depends on the residuals, so the two take turns."""
    places = [problem.parameters.places[name] for name in priors]
    means, sds = np.array(list(priors.values())).T
    if not problem.noise.is_known and plain.rows <= problem.parameters.size + problem.evaluator.inner_size:
        raise InputError(
            "Too few rows are left to judge the noise, which weighs data against priors. Give sigma."
        )

    def weighed(alone: Estimate) -> tuple[Problem, float]:
        weight = max(alone.error_scale, math.sqrt(alone.rounding))
        block = Priors(places, means, sds, weight, problem.noise.profile_factor(alone))
        return problem.as_fitted(alone).but(further=(block,)), weight

    whole, weight = weighed(plain)
    # The priors may lie in the basin of another minimum.
    moved = plain.point.copy()
    moved[places] = means
    estimate = whole.descend(plain.point, plain.robust_scale, watcher)
    if estimate.status != STOPPED and not problem.parameters.is_linear:
        other = whole.descend(feasible(problem, moved), plain.robust_scale)
        estimate = other if other.loss < estimate.loss - 1e-7 * abs(estimate.loss) else estimate
    for _ in range(_MOST_TURNS):
        alone = problem.as_fitted(estimate).assess(estimate.point, estimate.robust_scale)
        again, settled = weighed(alone)
        if estimate.status == STOPPED or not abs(settled - weight) > _SETTLED * weight:
            break
        whole, weight = again, settled
        estimate = whole.descend(estimate.point).continuing(estimate)
    if alone.merit == math.inf or estimate.merit == math.inf:
        raise InputError("The priors are beyond float64 beside the data. Check their means and SDs.")
    # The errors know the priors, while the measures of quality are the data's.
    if 0 < estimate.error_scale < math.inf:
        estimate.errors[:] *= alone.error_scale / estimate.error_scale
    for name in ("error_scale", "rss", "pearson", "merit"):
        setattr(estimate, name, getattr(alone, name))
    estimate.start_replaced = plain.start_replaced
    return whole.as_fitted(estimate), estimate

"""Levenberg–Marquardt, written once as state + summary → next point.

`advance` reads the summary in `trial` and either asks for a sweep at a new `point` or sets `status`.
Whoever calls it supplies the sweeps: a compiled loop, threads, a file or a cluster.
"""

import math

from gradfit.engine.losses import is_quadratic, is_robust
from gradfit.engine.state import (
    BUDGET_SPENT,
    CONVERGED,
    DIVERGED,
    EPSILON,
    HISTORY_LENGTH,
    RUNNING,
    STALLED,
    Solver,
    history_offset,
)
from gradfit.engine.step import (
    PINNED,
    downhill,
    fit_step_to_radius,
    is_blocked,
    measure,
    solve_step,
    squares_after_step,
)
from gradfit.engine.sweep import (
    CLIPPED,
    COUNT,
    INSIDE,
    LOSS,
    OUTSIDE,
    RSS,
    SERIAL,
    SUMS,
    Y_SIZE,
    summary_size,
)
from gradfit.engine.triangle import length
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import at, copy, inline, kernel
from gradfit.noise.robust import SCALE_WIDTH

FIRST, TRIAL, LAST = range(3)
UNKNOWN_SCALE = 1e100  # so wide that a robust loss is plain squares
# The actual reduction over the predicted one, as in MINPACK: to take a step, to keep the radius, and to widen it.
_LEAST_RATIO, _POOR_RATIO, _GOOD_RATIO = 1e-4, 0.25, 0.75
# A robust scale and its curve can chase each other. After so many turns the scale moves by a shrinking
# share of its step, and in the end it is held.
_FREE_RESCALES, _MOST_RESCALES = 25, 100


@kernel
def begin(s: Solver, scale: float) -> None:
    """Set out from `point`. A robust loss keeps a positive `scale`, and otherwise estimates one."""
    s.status, s.phase, s.radius = RUNNING, FIRST, 0.0
    s.sweeps = s.steps = s.moves = s.corrections = s.slow_steps = s.rejected_steps = 0
    s.full_reduction = s.predicted_reduction = s.kept[LOSS] = INF
    s.job.plain, s.job.scale = 0, scale if scale > 0.0 else UNKNOWN_SCALE
    s.rescales = _MOST_RESCALES if scale > 0.0 else 0
    for j in range(s.size):
        s.point[j] = s.best[j] = min(max(s.point[j], s.lower[j]), s.upper[j])
        s.metric[j] = 0.0


@kernel
def _record(s: Solver) -> None:
    """Add `best` to the history. Past its length, the last entry is the one that changes."""
    row = min(s.steps, HISTORY_LENGTH - 1)
    entry = at(s.result, history_offset(s.size) + row * (s.size + 2))
    entry[0], entry[1] = s.steps, s.kept[LOSS] / s.kept[COUNT]
    copy(at(entry, 2), s.best, s.size)
    s.steps += 1


@inline
def _trial_loss(s: Solver) -> float:
    probe = s.trial[LOSS] * 0.0
    for j in range(s.size + 1):  # a NaN anywhere in the Jacobian reaches the diagonal
        probe += s.trial[SUMS + j * (s.size + 2)] * 0.0
    return s.trial[LOSS] if probe == 0.0 else INF


@inline
def _crosses_zero(s: Solver) -> bool:
    """A rate or a width that changes its sign makes another kind of curve, from which there may be no way back."""
    crosses = False
    for j in range(s.linear, s.size):
        crosses |= s.is_scale[j] != 0 and s.point[j] * math.copysign(1.0, s.best[j]) < 0.0 < abs(s.best[j])
    return crosses


@inline
def _correct_linear(s: Solver, loss: float) -> bool:
    """Where a step disappoints, solving for the linear parameters at its end often saves it."""
    gain, has_exploded = s.kept[LOSS] - loss, loss > 1e8 * abs(s.kept[LOSS])
    if not 0 < s.linear < s.size or loss == INF:
        return False
    if gain > _GOOD_RATIO * s.predicted_reduction or s.predicted_reduction < 100.0 * s.rounding:
        return False
    if s.corrections >= (3 if has_exploded else 1) or _crosses_zero(s):
        return False
    measure(s, s.trial, s.size + 1, s.linear)
    reduction = solve_step(s, s.trial, s.size + 1, s.linear, s.point, 0.0)
    if (
        gain + reduction * (1.0 + 1e-8 if has_exploded else 1.0)
        < max(gain, 0.0) + 0.1 * s.predicted_reduction
    ):
        return False
    copy(s.point, s.proposal, s.linear)
    s.corrections += 1
    return True


@inline
def _accept_step(s: Solver, loss: float) -> bool:
    """Whether to take the step, and how far to trust the next one."""
    gain = s.kept[LOSS] - loss
    if s.predicted_reduction <= s.rounding:  # too small for losses to show: follow the step while it shrinks
        return gain >= -4.0 * s.rounding
    ratio = gain / s.predicted_reduction
    if 0.0 < ratio < 0.5 and _crosses_zero(s):
        ratio = 0.0
    if ratio < 0.0 and s.predicted_reduction > 1e-3 * s.kept[LOSS]:
        s.rejected_steps += 1
    if ratio < _POOR_RATIO:
        s.radius = min(s.radius, s.step_length) * (0.5 if ratio > 0.0 else max(0.1, 1.0 / (2.0 - ratio)))
    elif ratio > _GOOD_RATIO:
        s.radius = max(s.radius, s.step_length * (4.0 if abs(ratio - 1.0) < 0.02 else 2.0))
    if ratio > _LEAST_RATIO:
        s.slow_steps = (
            s.slow_steps + 1 if s.damping > 0.0 and gain <= max(s.loss_tolerance, 1e-11) * abs(loss) else 0
        )
    return ratio > _LEAST_RATIO


@kernel
def _update_metric(s: Solver) -> None:
    """Set the metric of the steps and the rounding noise, both in the data's own units."""
    side, loss = s.size + 1, abs(s.kept[LOSS])
    project = s.projected and is_quadratic(s.job.loss)
    magnitude = math.sqrt(s.kept[Y_SIZE])  # of y and of the terms that make up the curve
    for j in range(s.size):
        weight = s.norms[j]
        if project:
            weight = length(at(s.kept, SUMS + s.linear * side + j), side, j + 1 - s.linear)
        if s.is_isotropic:
            weight = 0.0 if j < s.linear else 1.0
        # The memory of a larger effect keeps a parameter from running off where the curve goes flat.
        s.metric[j] = weight if j < s.linear else max(weight, 0.95 * s.metric[j])
        s.spare[j] = s.metric[j] * s.best[j]
        magnitude += abs(s.best[j]) * s.norms[j]
    rounding = s.accuracy * magnitude
    s.rounding = 8.0 * EPSILON * loss + rounding * (math.sqrt(loss) + rounding)
    if s.radius == 0.0:
        usual = math.sqrt(loss) if project else max(length(s.spare, 1, s.size), 1e-3 * math.sqrt(loss))
        s.radius = s.initial_radius * (1.0 if s.is_isotropic else usual)


@inline
def _is_negligible(s: Solver, previous: float) -> bool:
    """Whether the full step in hand leaves an error below the tolerance, judged by how fast steps shrink."""
    loss, tolerance = abs(s.kept[LOSS]), max(s.tolerance, 30.0 * s.precision)
    if abs(s.full_reduction) <= s.loss_tolerance * loss:
        return True
    if not abs(s.full_reduction) <= max(1e-10, s.precision) * loss + s.rounding * (EPSILON / s.accuracy):
        return False
    shrink = 1.0
    if s.damping == 0.0 and s.full_reduction < previous < INF:
        shrink = min(1.0, max(3.0 * math.sqrt(abs(s.full_reduction) / previous), 1e-3, 1e5 * tolerance))
    for j in range(s.size):
        if not abs(s.step[j]) * shrink <= tolerance * max(abs(s.best[j]), 0.1 * math.sqrt(loss) / s.norms[j]):
            return False
    return True


@inline
def _is_solved(s: Solver) -> bool:
    """A linear model needs one step, unless a bound is in the way or the start has cost digits."""
    for j in range(s.size):
        if s.held[j] == PINNED:
            return False
    return s.linear == s.size and is_quadratic(s.job.loss) and s.kept[LOSS] <= 100.0 * s.kept[Y_SIZE]


@inline
def _rescale(s: Solver) -> bool:
    """Move a robust loss's scale by Newton's method, once the curve has nearly settled on the old one."""
    job, rows = s.job, s.kept[COUNT]
    if not is_robust(job.loss) or s.rescales >= _MOST_RESCALES:
        return False
    if job.scale == UNKNOWN_SCALE:
        scale = math.sqrt(s.kept[RSS] / rows)
    elif s.moves > 0 and s.full_reduction > 0.01 * s.kept[CLIPPED] and s.slow_steps == 0:
        return False
    else:
        room = 0.5 * max(rows - s.size - s.inner_size, 1.0) - s.kept[OUTSIDE]
        scale = math.sqrt(s.kept[INSIDE] / room) / SCALE_WIDTH if room > 0.0 else 1.5 * job.scale
        scale = max(scale, 0.01 * job.scale)
        if s.rescales > _FREE_RESCALES:
            scale = job.scale + (scale - job.scale) / (1.0 + (s.rescales - _FREE_RESCALES) / 8.0)
    scale = max(scale, 1e-12 * math.sqrt(s.kept[Y_SIZE] / rows), s.least_scale, 1e-150)
    unsettled = abs(s.full_reduction) / s.kept[CLIPPED]
    if abs(scale / job.scale - 1.0) <= max(1e-8, math.sqrt(s.loss_tolerance), min(math.sqrt(unsettled), 0.3)):
        return False
    copy(s.point, s.proposal if unsettled < 1e-4 and s.moves > 0 else s.best, s.size)
    job.scale, s.phase, s.full_reduction, s.radius = scale, FIRST, INF, s.radius if s.moves else 0.0
    s.rescales += 1
    return True


@kernel
def _finish(s: Solver, with_step: int) -> None:
    if not is_quadratic(s.job.loss):  # the statistics need sums from the very last point
        copy(s.point, s.proposal if with_step else s.best, s.size)
        s.job.plain, s.phase = 1, LAST
        return
    if with_step and s.full_reduction >= 0.0:
        s.kept[LOSS] = s.kept[RSS] = squares_after_step(s, s.kept, s.size + 1)
        if s.full_reduction >= 1e-3 * s.kept[LOSS]:  # it is of the residuals before the step
            s.kept[SERIAL] = 0.0
        copy(s.best, s.proposal, s.size)
        _record(s)
    s.status = CONVERGED


@kernel
def _converge_or_stall(s: Solver) -> None:
    """No step helps any more. That is a minimum only if the slope vanishes too."""
    loss, steepest = abs(s.kept[LOSS]), 0.0
    for j in range(s.size):
        if not is_blocked(s, s.kept, s.size + 1, s.best, j):
            slope = abs(downhill(s, s.kept, s.size + 1, j))
            steepest = max(steepest, slope * s.norms[j] / max(s.norms[j], s.metric[j]))
    tolerance = max(1e-8, s.loss_tolerance, 1e2 * s.precision) * loss + 10.0 * s.rounding
    if min(steepest**2, abs(s.full_reduction)) <= tolerance:
        _finish(s, 0)
    else:
        s.status = STALLED


@kernel
def advance(s: Solver) -> None:
    size, loss, previous = s.size, _trial_loss(s), s.full_reduction
    s.sweeps += 1
    if s.phase != TRIAL and loss == INF:
        s.status = CONVERGED if s.phase == LAST else DIVERGED
        return
    if s.phase == TRIAL and _correct_linear(s, loss):
        return
    taken = s.phase != TRIAL or _accept_step(s, loss)
    unmeasured = s.phase == TRIAL and s.predicted_reduction <= s.rounding
    if taken:
        copy(s.kept, s.trial, summary_size(size))
        copy(s.best, s.point, size)
        if s.phase == TRIAL:
            s.moves += 1
        elif s.moves == 0:  # while a robust scale settles at the start, that entry is written anew
            s.steps = 0
        _record(s)
    if s.phase == LAST:
        s.status = CONVERGED
        return
    measure(s, s.kept, size + 1, size)
    s.full_reduction = solve_step(s, s.kept, size + 1, size, s.best, 0.0)
    if taken:
        _update_metric(s)
        if _rescale(s):
            return
    if taken and (_is_solved(s) or _is_negligible(s, previous)):
        # Where huge terms cancel, even a negligible step needs a sweep to be trusted, so it is left out.
        is_safe = s.full_reduction <= max(1e-9, s.precision) * s.kept[LOSS] + 1e-18 * s.kept[Y_SIZE]
        _finish(s, 1 if (s.loss_tolerance == 0.0 and is_safe) or s.linear == size else 0)
    elif s.slow_steps >= 4 or (unmeasured and not s.full_reduction < 0.9 * previous):
        _converge_or_stall(s)
    elif s.sweeps >= s.budget:
        s.status = BUDGET_SPENT
    else:
        if s.linear == size and is_quadratic(s.job.loss):
            s.radius = INF
        fit_step_to_radius(s)
        copy(s.point, s.proposal, size)
        s.phase, s.corrections = TRIAL, 0

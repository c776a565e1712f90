"""From the last triangle to the result: the rank, the standard errors and a factor of the covariance."""

import math

from gradfit.engine.losses import is_quadratic, is_robust
from gradfit.engine.state import (
    EPSILON,
    ERROR_SCALE,
    HEADER,
    ILL_DETERMINED,
    MERIT,
    PEARSON,
    RANK,
    REJECTED_STEPS,
    ROBUST_SCALE,
    STATUS,
    VALUES,
    Solver,
)
from gradfit.engine.step import FREE, back_substitute, measure, reduce
from gradfit.engine.sweep import (
    CLIPPED,
    COUNT,
    FAR,
    LOSS,
    PSI_SQUARES,
    RHO_SECOND,
    RHO_SECOND_SQUARES,
    RSS,
    SUMS,
    WEIGHT,
    Y_SIZE,
    Y_SQUARES,
    Y_SUM,
)
from gradfit.engine.triangle import length
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import Doubles, at, clear, copy, inline, kernel
from gradfit.noise.robust import CLIP_WIDTH, EFFICIENCY

_LIKE_A_CONSTANT = 0.97  # a curve that leaves this share of the variation of y has hardly found anything


@inline
def _error_scale(s: Solver, rank: int) -> float:
    """The s of the covariance s²(JᵀJ)⁻¹."""
    sums, loss = s.kept, s.job.loss
    rows = sums[COUNT]
    if s.noise_known and not is_robust(loss):
        return 1.0
    scale = INF
    if rows > rank and is_robust(loss):  # Huber's estimate, with his correction for few rows
        rho_second = sums[RHO_SECOND] / rows
        correction = 1.0 + rank / rows * (sums[RHO_SECOND_SQUARES] / rows / rho_second**2 - 1.0)
        if rho_second > 0.0:
            scale = correction * math.sqrt(sums[PSI_SQUARES] / (rows - rank)) / rho_second
    elif rows > rank:
        scale = math.sqrt(s.result[PEARSON] / (rows - rank))
    if s.noise_known:  # sigma sets the size, and outliers add their share to it
        near_squares = sums[CLIPPED] - CLIP_WIDTH**2 * s.job.scale**2 * sums[FAR]
        near = math.sqrt(near_squares / (rows - rank - sums[FAR]))
        return max(scale / near if scale < near * 10.0 else 0.0, 1.0 / math.sqrt(EFFICIENCY))
    return scale


@inline
def _invert(s: Solver, errors: Doubles, factor: Doubles) -> None:
    """Row k of `factor` is column k of R⁻¹ or, if parameter k is dependent, a direction that changes nothing."""
    size = s.size
    clear(factor, size * size)
    for k in range(size):
        row = at(factor, k * size)
        row[k] = 1.0 if s.held[k] else 1.0 / s.work[k * (size + 1) + k]
        for i in range(k):
            row[i] = -s.work[i * (size + 1) + k] * row[k]
        back_substitute(s, size, k, row)
        for j in range(k + 1):
            if not s.held[k]:
                errors[j] += row[j] ** 2
            elif abs(row[j]) > max(1e-7, 1e4 * s.precision):
                errors[j] = INF
            else:
                row[j] = 0.0
            row[j] /= s.norms[j]


@kernel
def conclude(s: Solver) -> None:
    size, result, sums = s.size, s.result, s.kept
    errors = at(result, VALUES + size)
    measure(s, sums, size + 1, size)
    for j in range(size):
        s.held[j], errors[j] = FREE, 0.0
    reduce(s, sums, size + 1, size, 0.0)
    _invert(s, errors, at(errors, 2 * size))
    rank = 0
    for j in range(size):
        errors[size + j] = s.held[j]
        if s.held[j] == FREE:
            rank += 1
    result[PEARSON] = length(at(sums, SUMS + size), size + 1, size + 1) ** 2
    if is_quadratic(s.job.loss):  # the triangle is from before the last step
        result[PEARSON] = sums[RSS]
    scale = _error_scale(s, rank + s.inner_size)
    # On exact data, the errors must cover the rounding of y, and the errors of the model's own values.
    blur = 10.0 * s.accuracy if s.accuracy > EPSILON else EPSILON
    if s.accuracy > EPSILON or not s.noise_known:
        scale = max(scale, blur * math.sqrt(sums[Y_SIZE] / sums[COUNT]))
    variation = sums[Y_SQUARES] - sums[Y_SUM] ** 2 / sums[WEIGHT]
    ill_determined = rank < size or not (sums[RSS] < _LIKE_A_CONSTANT * variation or is_robust(s.job.loss))
    for j in range(size):
        errors[j] = scale * math.sqrt(errors[j]) / s.norms[j] if errors[j] < INF else INF
        ill_determined |= s.is_scale[j] != 0 and errors[j] > abs(s.best[j])
    result[STATUS], result[RANK], result[ILL_DETERMINED] = s.status, rank, ill_determined
    result[ERROR_SCALE], result[ROBUST_SCALE] = scale, s.job.scale
    result[REJECTED_STEPS] = s.rejected_steps
    result[MERIT] = sums[CLIPPED if is_robust(s.job.loss) else LOSS] if sums[LOSS] < INF else INF
    copy(at(result, HEADER), sums, SUMS)
    copy(at(result, VALUES), s.best, size)
    copy(s.point, s.best, size)

"""From the last triangle to the result: the rank, the standard errors and a root of the covariance."""

import math

from gradfit.engine.losses import POISSON, ROBUST_EFFICIENCY, SQUARES, is_robust
from gradfit.engine.state import (
    DOUBTFUL,
    ERROR_SCALE,
    HEADER,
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
    CURVATURE,
    CURVATURE_SQUARES,
    FAR,
    PULL,
    RSS,
    SUMS,
    WEIGHT,
    Y_SQUARES,
    Y_SUM,
)
from gradfit.engine.triangle import length
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import Doubles, at, clear, copy, inline, kernel


@inline
def _error_scale(s: Solver, rank: int) -> float:
    """The factor on the root of (JᵀJ)⁻¹."""
    sums, loss = s.kept, s.job.loss
    rows = sums[COUNT]
    if loss == POISSON or (s.sigma_known and not is_robust(loss)):
        return 1.0
    scale = INF
    if rows > rank and is_robust(loss):  # Huber's estimate, with his correction for few rows
        bend = sums[CURVATURE] / rows
        correction = 1.0 + rank / rows * (sums[CURVATURE_SQUARES] / rows / bend**2 - 1.0)
        scale = correction * math.sqrt(sums[PULL] / (rows - rank)) / bend if bend > 0.0 else INF
    elif rows > rank:
        scale = math.sqrt(s.result[PEARSON] / (rows - rank))
    if s.sigma_known:  # sigma sets the size, and outliers add their share to it
        near = math.sqrt((sums[CLIPPED] - 9.0 * s.job.scale**2 * sums[FAR]) / (rows - rank - sums[FAR]))
        return max(scale / near if scale < near * 10.0 else 0.0, 1.0 / math.sqrt(ROBUST_EFFICIENCY))
    return scale


@inline
def _invert(s: Solver, errors: Doubles, root: Doubles) -> None:
    """Row k of `root` is column k of R⁻¹ or, if parameter k is dependent, a direction that changes nothing."""
    size = s.size
    clear(root, size * size)
    for k in range(size):
        row = at(root, k * size)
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
        rank += s.held[j] == FREE
    result[PEARSON] = length(at(sums, SUMS + size), size + 1, size + 1) ** 2
    if s.job.loss == SQUARES:  # the triangle is from before the last step
        result[PEARSON] = sums[RSS]
    scale = _error_scale(s, rank + s.elsewhere)
    variation = sums[Y_SQUARES] - sums[Y_SUM] ** 2 / sums[WEIGHT]
    doubtful = rank < size or not (sums[RSS] < 0.97 * variation or is_robust(s.job.loss))
    for j in range(size):
        errors[j] = scale * math.sqrt(errors[j]) / s.norms[j] if errors[j] < INF else INF
        doubtful |= s.is_scale[j] != 0 and errors[j] > abs(s.best[j])
    result[STATUS], result[RANK], result[DOUBTFUL] = s.status, rank, doubtful
    result[ERROR_SCALE], result[ROBUST_SCALE] = scale, s.job.scale
    result[REJECTED_STEPS] = s.rejected_steps
    copy(at(result, HEADER), sums, SUMS)
    copy(at(result, VALUES), s.best, size)
    copy(s.point, s.best, size)

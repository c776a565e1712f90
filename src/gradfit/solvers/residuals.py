"""Whether residuals have structure that noise would rarely show. Each test gives a z-score."""

import itertools
import math
from functools import lru_cache

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.formula.graph import evaluate
from gradfit.formula.patterns import rates_of
from gradfit.models.parameters import Parameters
from gradfit.models.program import Program
from gradfit.solvers.periodogram import JointPeriodogram, Periodogram, most_cycles
from gradfit.solvers.problem import Problem

WHOLE_ROWS = 32_768  # longer data is judged on a sample and on bins
_SAMPLE_ROWS, _MOST_CYCLES = 2_048, 32_768
# White noise passes each of these about once in two thousand fits, or less.
_SERIAL_LIMIT, _BINNED_LIMIT, _SPIKE_LIMIT = 3.3, 3.9, 5.5


def is_poor(problem: Problem, estimate: Estimate) -> bool:
    return estimate.is_unsound or has_structure(problem, estimate)


def has_structure(problem: Problem, estimate: Estimate) -> bool:
    if estimate.structured is None:
        estimate.structured = _has_structure(problem, estimate)
    return estimate.structured


def _has_structure(problem: Problem, estimate: Estimate) -> bool:
    source, program = problem.source, problem.evaluator
    if estimate.is_exact or not math.isfinite(estimate.loss) or source.count < estimate.rank + 4:
        return False
    if estimate.rss < (100 * program.accuracy) ** 2 * estimate.y_size and problem.noise.is_quadratic:
        return False
    if program.moves_x:  # beside the measured x, a residual is not independent of it
        source = program.adjusted(problem.some_rows(_SAMPLE_ROWS), estimate.point)
    elif source.count > WHOLE_ROWS and isinstance(program, Program):
        if source.inputs == 1 and source.extent[0, 0] < source.extent[0, 1]:
            scoring = (problem.noise.code, estimate.robust_scale, 0, 0.0)
            _, sums, squares = program.residual_bins(source, estimate.point, scoring)
            if _binned_score(sums, squares) > _BINNED_LIMIT or _spike_score(sums, squares) > _SPIKE_LIMIT:
                return True
        source = source.sample(_SAMPLE_ROWS)
    source = source if isinstance(source, Rows) else source.sample(source.count)
    predicted, residuals = standardised(problem, source, estimate)
    if has_further_wave(problem, source, estimate.point, residuals):
        return True
    if source.inputs == 1:
        order = order_along(source.columns[0])
        x, residuals = source.columns[0][order], residuals[order]
        if _has_long_runs(residuals) and len(np.unique(source.y)) > 0.7 * source.count:
            return True
        return (
            is_structured(residuals, estimate.rank)
            or _lack_of_fit(x, residuals, estimate.rank) > _BINNED_LIMIT
        )
    if problem.model.is_stacked and source.inputs == 2:
        order = order_along(source.x[0])
        return is_structured(residuals[order[source.x[1][order].argsort(kind="stable")]], estimate.rank)
    centred = [column - column.mean() for column in source.x[:4]]
    keys = [*source.x[:8], predicted, *[a * b for a, b in itertools.combinations(centred, 2)]]
    return any(is_structured(residuals[order_along(key)], estimate.rank, 0.6) for key in keys)


@np.errstate(all="ignore")
def has_further_wave(problem: Problem, rows: Rows, point: np.ndarray, residuals: np.ndarray) -> bool:
    """For a model of waves. One that is faster than the rows are dense leaves neighbours as unlike as noise does."""
    roles, model = problem.parameters.roles, problem.model
    if not roles.angles or model.is_stacked or rows.count > _SAMPLE_ROWS:
        return False
    values = problem.parameters.by_name(point) | dict(zip(problem.parameters.columns, rows.x))
    nodes = list(dict.fromkeys(clock for angle in roles.angles for clock in rates_of(angle, roles)))[:3]
    clocks = [evaluate(node, values) for node in nodes]
    if not (clocks and np.isfinite(clocks).all() and np.ptp(clocks, axis=1).all()) or rows.count < 20:
        return False
    if len(clocks) > 1:
        return JointPeriodogram(
            clocks, residuals, [most_cycles(clock, rows.count) for clock in clocks]
        ).has_line()
    most = min(most_cycles(clocks[0], rows.count, looks_further=True), _MOST_CYCLES)
    return Periodogram(clocks[0], residuals, most).has_line()


def order_along(x: np.ndarray) -> np.ndarray:
    """Along the last axis. Equal x come shuffled, since a table sorted by y would make their residuals alike."""
    order = x.argsort(kind="stable")
    if np.diff(np.take_along_axis(x, order, -1)).all():
        return order
    shuffle = shuffled(x.shape[-1])
    return shuffle[x[..., shuffle].argsort(kind="stable")]


@lru_cache(maxsize=8)
def shuffled(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)


def _has_long_runs(residuals: np.ndarray) -> bool:
    """Signs show structure even where a few large residuals rule the sums. Equal y also make runs."""
    count, turns = len(residuals), np.count_nonzero(np.diff(residuals > 0))
    return bool(turns < min(count / 6, count / 2 - 1.8 * math.sqrt(count)))


def _lack_of_fit(x: np.ndarray, residuals: np.ndarray, fitted: int) -> float:
    """Replicates show the noise alone, and their means should miss by no more than it."""
    firsts = np.flatnonzero(np.diff(x, prepend=-np.inf))
    between, within = len(firsts) - fitted, len(x) - len(firsts)
    if between < 1 or within < len(x) / 2:
        return 0.0
    means = float(np.sum(np.add.reduceat(residuals, firsts) ** 2 / np.diff(firsts, append=len(x))))
    noise = residuals @ residuals - means
    return f_score(means / between / (noise / within), between, within) if noise > 1e-9 * means else 0.0


def faint_amplitudes(parameters: Parameters, estimate: Estimate, limit: float) -> list[str]:
    """The amplitudes of those nonlinear terms that lie within `limit` errors of nothing, given their shapes."""
    linear = parameters.linear
    # The linear parameters come first, so this corner of the factor holds the nonlinear ones still.
    corner = estimate.covariance_factor[:linear, :linear][estimate.dependent[:linear] == 0]
    with np.errstate(all="ignore"):
        faint = np.abs(estimate.point[:linear]) < limit * estimate.error_scale * np.hypot.reduce(
            corner, initial=0.0
        )
    terms = [places for places in parameters.roles.amplitudes if len(places) < 3 and faint[places].all()]
    return [parameters.free[k] for places in terms for k in places]


def standardised(problem: Problem, rows: Rows, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """The predictions, and the residuals on a scale on which they should scatter alike."""
    predicted, noise = problem.evaluator.on_rows(rows, estimate.point)[0], problem.noise
    with np.errstate(all="ignore"):
        residuals = noise.tamed(noise.standardised((rows.y - predicted) * rows.weights, predicted), estimate)
    return predicted, np.where(np.isfinite(residuals), residuals, 0.0)


def is_structured(residuals: np.ndarray, fitted: int, extra: float = 0.0) -> bool:
    """`residuals` are in the order of x. `extra` raises the limits where several orders are tried."""
    count, largest = len(residuals), np.abs(residuals).max()
    if not largest > 0 or count < fitted + 4:
        return False
    residuals = residuals / largest
    if _serial_score(residuals, fitted) > _SERIAL_LIMIT + extra:
        return True
    edges = np.arange(64) * count // 64
    return count >= 64 and (
        _binned_score(np.add.reduceat(residuals, edges), np.add.reduceat(residuals**2, edges))
        > _BINNED_LIMIT + extra
    )


def _serial_score(residuals: np.ndarray, fitted: int) -> float:
    """Structure makes the first and second differences small beside the residuals themselves."""
    count, total = len(residuals), residuals @ residuals
    first = residuals[1:] - residuals[:-1]
    second = first[1:] - first[:-1]
    squares = second * second
    if not squares.any():
        return math.inf
    # Noise that is larger in some rows than in others makes fewer of them count.
    share = min(1.0, 3.3 * squares.sum() ** 2 / (squares @ squares) / len(squares))
    freedom = max(3.0, (count - fitted) * share)
    lift = 1 + 0.5 * min(fitted, count / 3) / count  # a fit takes out the smoothest part of the noise
    one = _low_ratio(first @ first / (4 * total), 0.5 * (count - 1) / count * lift, 1 / 8, freedom)
    two = _low_ratio(squares.sum() / (16 * total), 0.375 * (count - 2) / count * lift, 17 / 128, freedom)
    return max(one, two)


def _low_ratio(ratio: float, mean: float, variance: float, freedom: float) -> float:
    """How far below its mean a ratio of quadratic forms lies, by a beta law with the same two moments."""
    size = max(mean * (1 - mean) / (2 * variance / (freedom + 2)) - 1, 1.0)
    return f_score(
        (1 - ratio) / max(ratio, 1e-300) * mean / (1 - mean), 2 * size * (1 - mean), 2 * size * mean
    )


def f_score(ratio: float, above: float, below: float = math.inf) -> float:
    """The z-score of a variance ratio with those degrees of freedom, by Paulson's cube root."""
    root, a, b = max(ratio, 0.0) ** (1 / 3), 2 / (9 * above), 2 / (9 * below)
    score = ((1 - b) * root - (1 - a)) / math.sqrt(b * root * root + a)
    if below < 12 and ratio > 20:  # the cube root levels off in the far tail, where the law is a power
        tail = 0.5 * below * math.log(ratio) - 0.5 * below - 1
        score = max(score, math.sqrt(max(2 * tail - math.log(max(4 * math.pi * tail, 1.0)), 0.0)))
    return score


def _binned_score(sums: np.ndarray, squares: np.ndarray) -> float:
    """Each bin's sum is measured by its own squares, so uneven noise does not count as structure."""
    score = 0.0
    while len(sums) >= 8:
        used = squares > 0
        leak = 4 * squares.mean() / len(squares) ** 0.75  # noisy rows also pull the curve off in quiet bins
        if used.any():
            score = max(
                score, f_score(float(np.mean(sums[used] ** 2 / (squares[used] + leak))), int(used.sum()))
            )
        sums, squares = sums.reshape(-1, 4).sum(axis=1), squares.reshape(-1, 4).sum(axis=1)
    return score


def _spike_score(sums: np.ndarray, squares: np.ndarray) -> float:
    return float(np.max(np.abs(sums) / np.sqrt(squares + 0.02 * squares.mean() + 1e-300)))

"""Likely frequencies, from a periodogram of rows that need not be evenly spaced, and their aliases."""

import numpy as np

from gradfit.formula.graph import evaluate
from gradfit.solvers.batch import Batch
from gradfit.solvers.problem import Problem


def most_cycles(clock: np.ndarray, rows_in_all: int) -> float:
    """The most cycles over the span that the rows can show: half a cycle a row on an even grid, else more."""
    gaps = np.diff(np.unique(clock))
    if not len(gaps):
        return 1.0
    thinning = rows_in_all / len(clock)
    if thinning > 1:
        return 0.5 * len(gaps) * thinning
    even = grid_step(clock)
    return 0.5 * gaps.sum() / even if even else gaps.sum() / np.median(gaps)


def grid_step(values: np.ndarray) -> float:
    """The step of the even grid on which all values lie, gaps allowed, or zero."""
    gaps = np.diff(np.unique(values))
    if not len(gaps):
        return 0.0
    steps = np.rint(gaps / gaps.min())
    step = gaps.sum() / steps.sum()
    return float(step) if np.abs(gaps - steps * step).max() < 1e-3 * step and np.median(steps) < 50 else 0.0


def strongest_cycles(clock: np.ndarray, signal: np.ndarray, most: float, count: int = 6) -> np.ndarray:
    """The periodogram's highest peaks, in cycles over the span. Rows go to the nearest point of a fine grid."""
    phase = (clock - clock.min()) / np.ptp(clock)
    centred = phase - phase.mean()
    signal = signal - signal.mean() - centred * (centred @ signal) / (centred @ centred)
    size = 1 << max(9, int(16 * most).bit_length())
    power = np.abs(np.fft.rfft(np.bincount((phase * (size // 4) + 0.5).astype(int), signal, size)))[
        : int(4 * most) + 2
    ]
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    if len(peaks) > count:
        peaks = peaks[np.argpartition(-power[peaks], count)[:count]]
    return peaks[np.argsort(-power[peaks], kind="stable")] / 4 if len(peaks) else np.array([0.5])


def _angles_at(problem: Problem, points: np.ndarray, x: np.ndarray) -> np.ndarray:
    """By wave, row of `x` and point."""
    values = problem.parameters.by_name(points) | {problem.parameters.columns[0]: x}
    return np.array(
        [
            np.broadcast_to(evaluate(angle, values), (len(x), len(points)))
            for angle in problem.parameters.roles.angles
        ]
    )


@np.errstate(all="ignore")
def are_aliases(problem: Problem, points: np.ndarray, step: float) -> np.ndarray:
    """On an even grid of that step, a wave that turns more than half a cycle a step equals a slower one."""
    if not step:
        return np.zeros(len(points), bool)
    low, high = problem.x_ends
    angles = _angles_at(problem, points, np.array([[low], [low + step], [high - step], [high]]))
    first, last = angles[:, 1] - angles[:, 0], angles[:, 3] - angles[:, 2]
    return ((np.minimum(np.abs(first), np.abs(last)) > 1.0001 * np.pi) & (first * last > 0)).any(axis=0)


@np.errstate(all="ignore")
def may_be_aliased(batch: Batch, points: np.ndarray) -> np.ndarray:
    """Which curves have a wave of over half a cycle a row."""
    if not batch.parameters.roles.angles or batch.source.inputs > 1:
        return np.zeros(len(points), bool)
    angles = _angles_at(batch, points, batch.x_ends)
    return (np.abs(angles[:, 1] - angles[:, 0]) > np.pi * (batch.rows_per_curve - 1)).any(axis=0)

"""Likely frequencies, from a periodogram of rows that need not be evenly spaced."""

import numpy as np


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

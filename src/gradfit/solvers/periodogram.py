"""Periodograms of rows that need not be evenly spaced, along one clock or several at once."""

import math
from collections.abc import Sequence

import numpy as np

_FINE = 4  # cells of the grid to a cycle of the fastest wave; each row goes to the nearest
_CELLS = 1 << 19  # of a joint transform
_FURTHER, _ENOUGH_ROWS = 4.0, 25  # uneven rows show waves beyond their usual gap, if they are not too few
_HARMONICS = (3, 8)
_CHANCE = 1e-4  # of so high a peak in noise


def most_cycles(clock: np.ndarray, rows_in_all: int, looks_further: bool = False) -> float:
    """The most cycles over the span that the rows can show: half a cycle a row on an even grid, else more."""
    gaps = np.diff(np.unique(clock))
    if not len(gaps):
        return 1.0
    thinning = rows_in_all / len(clock)
    if thinning > 1:
        return 0.5 * len(gaps) * thinning
    if even := _step_of(gaps):
        return 0.5 * gaps.sum() / even
    return gaps.sum() / np.median(gaps) * (_FURTHER if looks_further and len(gaps) >= _ENOUGH_ROWS else 1)


def grid_step(values: np.ndarray) -> float:
    """The step of the even grid on which all values lie, gaps allowed, or zero."""
    return _step_of(np.diff(np.unique(values)))


def _step_of(gaps: np.ndarray) -> float:
    if not len(gaps):
        return 0.0
    steps = np.rint(gaps / gaps.min())
    step = gaps.sum() / steps.sum()
    return float(step) if np.abs(gaps - steps * step).max() < 1e-3 * step and np.median(steps) < 50 else 0.0


class Periodogram:
    """Of a signal without its trend, up to `most` cycles over the clock's span."""

    def __init__(self, clock: np.ndarray, signal: np.ndarray, most: float) -> None:
        phase = (clock - clock.min()) / np.ptp(clock)
        centred = phase - phase.mean()
        self.signal = signal - signal.mean() - centred * (centred @ signal) / (centred @ centred)
        size = 1 << max(9, int(4 * _FINE * most).bit_length())
        gridded = np.bincount((phase * (size // 4) + 0.5).astype(int), self.signal, size)
        self.power = np.abs(np.fft.rfft(gridded)[: int(4 * most) + 2]) ** 2  # four to a cycle

    def peaks(self, count: int = 6) -> np.ndarray:
        """In cycles over the span, the highest first."""
        return _peaks(self.power, count) / 4

    def fundamentals(self) -> np.ndarray:
        """The same for the power summed over harmonics, where a train of narrow pulses has its own."""
        found = []
        for harmonics in _HARMONICS:
            cycles = (
                np.arange(len(self.power) * harmonics // 2) / harmonics
            )  # in steps that the last one needs
            places = np.rint(np.outer(np.arange(1, harmonics + 1), cycles)).astype(int)
            found.append(
                _peaks(np.append(self.power, 0.0).take(places, mode="clip").sum(axis=0), 3) / 4 / harmonics
            )
        return np.concatenate(found)

    def has_line(self) -> bool:
        """Whether a peak stands out both from white noise and from its neighbourhood, as drift does not."""
        peak = int(self.power.argmax())
        around = np.median(self.power[max(0, peak - 200) : peak + 200]) / math.log(2)
        return (
            _stands_out(self.power[peak], self.signal, len(self.power) / 2)
            and peak > 12
            and self.power[peak] > 6 * around
        )


def _peaks(power: np.ndarray, count: int) -> np.ndarray:
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    if len(peaks) > count:
        peaks = peaks[np.argpartition(-power[peaks], count)[:count]]
    return peaks[np.argsort(-power[peaks], kind="stable")] if len(peaks) else np.array([2])


def _stands_out(power: float, signal: np.ndarray, tries: float) -> bool:
    """By the law of the share of the squares that one wave explains."""
    count = len(signal)
    share = 2 * power / (count * (signal @ signal) + 1e-300)
    return count > 8 and tries * max(1 - share, 0.0) ** ((count - 3) / 2) < _CHANCE


class JointPeriodogram:
    """Of waves whose angle is a sum of multiples of several clocks, such as x1 and x2, or x and x²."""

    def __init__(self, clocks: Sequence[np.ndarray], signal: np.ndarray, most: Sequence[float]) -> None:
        centred = np.array(clocks) - np.mean(clocks, axis=1, keepdims=True)
        sizes = np.abs(centred).max(axis=1) + 1e-300
        # Each clock keeps only what the earlier ones do not tell, which makes the peaks round.
        basis, triangle = np.linalg.qr((centred / sizes[:, None]).T)
        spans, own = (
            np.ptp(basis, axis=0),
            np.abs(triangle.diagonal()) / np.linalg.norm(triangle, axis=0).clip(1e-300),
        )
        reach = np.maximum(np.array(most) * own, 2.0)
        while np.prod(2 * _FINE * reach) > _CELLS / 2 ** len(clocks):
            reach[reach.argmax()] *= 0.8
        self.signal = signal - signal.mean() - basis @ (basis.T @ signal)
        shape = 1 << np.ceil(np.log2(2 * _FINE * reach)).astype(int)
        cells = np.rint((basis - basis.min(axis=0)) / spans * (shape // 2)).astype(int)
        gridded = np.bincount(np.ravel_multi_index(cells.T, shape), self.signal, shape.prod()).reshape(shape)
        self.cycles = [
            np.arange(-int(2 * own), int(2 * own) + 1) for own in np.minimum(shape / _FINE / 2, most)
        ]
        self.cycles[-1] = self.cycles[-1][len(self.cycles[-1]) // 2 :]  # two to a cycle
        self.power = np.abs(np.fft.rfftn(gridded)[np.ix_(*self.cycles)]) ** 2
        self._to_rates = np.pi * np.linalg.pinv(triangle) / spans / sizes[:, None]

    def rates(self, random: np.random.Generator, count: int, peaks: int = 8) -> np.ndarray:
        """Of the angle along each clock, near the highest peaks: a row for each of `count` draws."""
        power, found = self.power.copy(), []
        for _ in range(peaks):
            place = np.unravel_index(power.argmax(), power.shape)
            found.append([cycles[k] for cycles, k in zip(self.cycles, place)])
            power[tuple(slice(max(k - 2, 0), k + 3) for k in place)] = 0.0
        chosen = np.array(found)[(peaks * random.random(count) ** 2).astype(int)]
        return (chosen + random.uniform(-0.5, 0.5, chosen.shape)) @ self._to_rates.T

    def has_line(self) -> bool:
        place = np.unravel_index(self.power.argmax(), self.power.shape)
        is_fast = max(abs(cycles[k]) for cycles, k in zip(self.cycles, place)) > 2
        return is_fast and _stands_out(self.power[place], self.signal, self.power.size)

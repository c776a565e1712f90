"""Samples read off one standard curve: each one's x, its interval, and what speaks against it."""

import math
from typing import Any, NamedTuple

import numpy as np

from gradfit.inference.inversion import Inverse
from gradfit.inference.prediction import band, quantile

_AGREEING = 0.999  # the level of the band that holds replicates of one sample


class Answer(NamedTuple):
    """For one sample, as it was measured. `y` is the mean of its `n` readings, and the CVs are in per cent."""

    n: int
    y: float
    y_cv: float
    x: float
    error: float
    low: float
    high: float
    x_cv: float
    flag: str

    def without(self, word: str) -> "Answer":
        """The readings that an instrument could give are no fair sample of those that it could not."""
        if not word:
            return self
        return Answer(
            self.n,
            self.y,
            self.y_cv,
            math.nan,
            math.nan,
            math.nan,
            math.nan,
            math.nan,
            f"a reading is {word}",
        )


def read_off(inverse: Inverse | None, readings: list[np.ndarray], level: float, sigma: Any) -> list[Answer]:
    """Some samples' replicates on one curve. `sigma` may hold the noise of one reading of each."""
    counts = np.array(list(map(len, readings)))
    owners, single = np.arange(len(counts)).repeat(counts), np.concatenate(readings)
    y, y_cv = _means_and_cvs(single, owners, counts)
    found, flags = np.full((5, len(y)), np.nan), ["no curve"] * len(y)
    if inverse:
        found[[0, 2, 3]] = inverse.with_intervals(y, "prediction", level, sigma, counts.clip(1))
        found[1] = (found[3] - found[2]) / (2 * quantile(inverse.solution, level))
        alone = inverse.x_at(np.where(counts[owners] > 1, single, np.nan))
        found[4] = _means_and_cvs(alone, owners, counts)[1]
        flags = [inverse.failure_at(own)[0] if x != x and own == own else "" for x, own in zip(found[0], y)]
        low, high = band(
            inverse.solution,
            [found[0, owners]],
            "prediction",
            _AGREEING,
            None if sigma is None else sigma[owners],
        )
        doubts = {
            "replicates disagree": (single < low) | (single > high),
            "a replicate is out of range": np.isnan(alone),
        }
        for doubt, marked in doubts.items():
            for k in owners[marked & (counts[owners] > 1)]:
                flags[k] = flags[k] or doubt
    flags = [flag if count else "no reading" for flag, count in zip(flags, counts)]
    return list(map(Answer, counts, y, y_cv, *found, flags))


@np.errstate(all="ignore")
def _means_and_cvs(
    values: np.ndarray, owners: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    means = np.bincount(owners, values, len(counts)) / counts
    squares = np.bincount(owners, (values / means[owners] - 1) ** 2, len(counts))
    return means, 100 * np.sqrt(squares / (counts - 1).clip(0))

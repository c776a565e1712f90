"""Whether neighbouring residuals are alike because of the noise, or because the curve has the wrong shape.

Noise spreads its power over many cosines and over all the rows. A wrong shape stands above white noise in a
few cosines, or in a few rows. Arrays have a row for each curve.
"""

import math

import numpy as np

CAUSES = ("noise", "either", "shape")
NOISE, EITHER, SHAPE = range(3)
_STRONGEST, _MOST_POWER, _NEARLY_ALL = 4, 0.73, 0.96  # so many cosines, and their share of the power
FEW_WAVES = 10  # so few slow ones are like a shape
_LINE_WAVES = 17  # a spectrum this broad with its power in so few cosines is a missed wave
_POSSIBLE, _LIKELY = 0.4, 0.65
_LINE = 6.0  # beyond what the tallest cosine of noise usually reaches
_BURST, _JUMP = 3.0, 1.4  # in standard deviations


def cause_of(
    amplitudes: np.ndarray, variances: np.ndarray, kept: np.ndarray, belief: np.ndarray
) -> np.ndarray:
    """`belief` is the probability that the spectrum is a few slow waves above white noise."""
    from scipy.fft import idct

    count = amplitudes.shape[1]
    above = variances - variances.min(axis=1, keepdims=True)
    waves = (kept * above).sum(axis=1) ** 2 / ((kept * above**2).sum(axis=1) + 1e-300) + 1e-9
    alike = amplitudes * above / variances  # Wiener's filter takes the white noise out
    power = np.sort(alike * alike)
    strongest = power[:, -_STRONGEST:].sum(axis=1) / (power.sum(axis=1) + 1e-300)
    burst = (_kurtosis(idct(alike, norm="ortho")) - 3) * np.sqrt(waves / 24)
    fresh = idct(amplitudes / np.sqrt(variances), norm="ortho")  # what each row adds to those around it
    jump = np.abs(fresh).max(axis=1) / fresh.std(axis=1) - math.sqrt(2 * math.log(count))
    is_concentrated, has_jump = strongest > _MOST_POWER, jump > _JUMP
    is_slow_or_a_line = (belief > _LIKELY) | (waves > _LINE_WAVES) | (strongest > _NEARLY_ALL)
    is_shape = (burst > _BURST) | (is_concentrated & (has_jump | is_slow_or_a_line))
    squares = amplitudes * amplitudes
    tallest = (squares / (variances + 0.2 * squares.mean(axis=1, keepdims=True))).max(axis=1)
    has_line = tallest > 2 * math.log(count) + _LINE
    is_doubtful = has_line | is_concentrated | has_jump | (belief > _POSSIBLE) | (waves < FEW_WAVES)
    return np.where(is_shape, SHAPE, np.where(is_doubtful, EITHER, NOISE))


def _kurtosis(values: np.ndarray) -> np.ndarray:
    squares = values * values
    return np.asarray((squares * squares).mean(axis=1) / (squares.mean(axis=1) ** 2 + 1e-300))

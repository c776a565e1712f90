"""The spectrum of correlated noise, in cosines along the rows. Arrays have a row for each curve.

A fit takes out the slowest part of the noise, which is the very part that moves the parameters. So it is
inferred from the rest: many simple spectra are weighed by Whittle's likelihood, and averaged. How far they
disagree gives the degrees of freedom of the errors.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gradfit.engine.triangle import dot_each
from gradfit.inference.noise_test.causes import FEW_WAVES, cause_of
from gradfit.inference.noise_test.levels import orthonormal, without
from gradfit.jit.kernels import address

_SINGLE_COSINES, _BAND_GROWTH = 24, 1.07
_FLOORS = (1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.07, 0.15, 0.3)  # white noise, beside the spectrum's top
_LEAST_SEEN = 0.2
_HISS = 0.01  # of the variance, added so that the faintest cosines do not decide on the loudest


class Spectra(NamedTuple):
    """Each cosine's variance; the degrees of freedom; and what makes the rows alike."""

    variances: np.ndarray
    dof: np.ndarray
    removed: np.ndarray  # the variance that the fit took out of each row
    cause: np.ndarray


class _Candidates(NamedTuple):
    """Simple spectra on bands of cosines, each a row."""

    firsts: np.ndarray
    logs: np.ndarray
    logs_by_band: np.ndarray
    inverses: np.ndarray
    log_prior: np.ndarray
    is_shape: np.ndarray
    excess: np.ndarray  # above its white noise, if it has any, as shares that add up to 1 over the cosines


def cosines(values: np.ndarray) -> np.ndarray:
    from scipy.fft import dct

    return np.asarray(dct(values, norm="ortho"))


@lru_cache(maxsize=32)
def _candidates(count: int) -> _Candidates:
    later = _SINGLE_COSINES * _BAND_GROWTH ** np.arange(200)
    firsts = np.unique(np.append(np.arange(_SINGLE_COSINES), later).astype(int))
    firsts = firsts[firsts < count]
    widths = np.diff(firsts, append=count)
    angle = np.pi * (firsts + (widths - 1) / 2) / count
    rough = 2 - 2 * np.cos(angle)

    def lengths(longest: float, step: float) -> np.ndarray:
        return np.geomspace(0.25, longest, round(math.log(4 * longest) / math.log(step)))[:, None]

    def over(shapes: np.ndarray, floors: tuple[float, ...]) -> np.ndarray:
        return np.vstack([shapes + floor for floor in floors])

    serial = 1 / (1 + lengths(count / 3, 1.4) ** 2 * rough)
    cut_off = np.vstack([1 / (1 + (lengths(count / 8, 1.2) ** 2 * rough) ** order) for order in (2, 4)])
    windows = np.unique((4 * lengths(count / 12, 1.1)).round())[1:, None]
    turn = windows * angle / 2 + 1e-3
    mean = np.sin(turn) / turn
    parabola = 7.5 * (mean - np.cos(turn)) / turn**2 - 1.5 * mean
    # Each family's prior share, whether it stands on white noise, and its members.
    families = [
        (0.5, False, 1 / (1 + lengths(count / 4, 1.1) ** 2 * rough)),  # first-order autoregression
        (0.05, False, 1 / (1 + lengths(4, 1.2) ** 2 * (4 - rough))),  # the same with alternating signs
        (0.4, True, over(serial, _FLOORS[2:])),  # drift under white noise
        (0.1, True, over(serial**2, _FLOORS)),
        (0.2, True, over(np.exp(-((lengths(count / 3, 1.15) * angle) ** 2)), _FLOORS)),  # a Gaussian blur
        (0.1, True, over(cut_off, _FLOORS[1::2])),  # Butterworth's filters
        (0.2, True, over((mean / np.sinc(angle / (2 * np.pi))) ** 2, _FLOORS[1:5])),  # a moving average
        (0.2, True, over(parabola[2:] ** 2, _FLOORS[2:6])),  # Savitzky and Golay's filter
    ]
    spectra, sizes = np.vstack([members for *_, members in families]), [len(f[2]) for f in families]
    prior = np.repeat([share / max(len(members), 1) for share, _, members in families], sizes)
    above = spectra - spectra.min(axis=1, keepdims=True)
    waves = (above @ widths) ** 2 / (above**2 @ widths)
    has_floor = np.repeat([has for _, has, _ in families], sizes)
    is_shape = (waves < FEW_WAVES) & has_floor
    excess = np.where(has_floor[:, None], above / (above @ widths)[:, None], 1 / count)
    return _Candidates(
        firsts, np.log(spectra), np.log(spectra).T.copy(), 1 / spectra, np.log(prior), is_shape, excess
    )


def fit_spectra(residuals: np.ndarray, basis: np.ndarray, influence: np.ndarray) -> Spectra:
    """All are given in cosines. `influence` holds how much each cosine moves the parameters."""
    count, basis = residuals.shape[1], orthonormal(basis)[0]
    amplitudes, taken = without(basis, residuals), (basis * basis).sum(axis=1)
    power, kept, candidates = amplitudes * amplitudes, 1 - taken, _candidates(count)
    power += _HISS * power.mean(axis=1, keepdims=True) * kept
    band_power, band_kept, band_influence = (
        np.add.reduceat(each, candidates.firsts, axis=1) for each in (power, kept, influence)
    )
    freedom = kept.sum(axis=1, keepdims=True)
    log_scales = np.log(_dots(band_power, candidates.inverses) / freedom + 1e-300)
    # A swell that lies wholly in what the fit took out could never be refuted, and so is not entertained.
    seen = (_dots(band_kept, candidates.excess) / _LEAST_SEEN).clip(1e-9, 1)
    belief = (
        candidates.log_prior
        + 3 * np.log(seen)
        - 0.5 * (_dots(band_kept, candidates.logs) + freedom * log_scales)
    )
    belief = np.exp((belief - belief.max(axis=1, keepdims=True)).clip(-50))
    belief /= belief.sum(axis=1, keepdims=True)
    logs = _dots(belief, candidates.logs_by_band) + (belief * log_scales).sum(axis=1, keepdims=True)
    variances = np.exp(logs).repeat(np.diff(candidates.firsts, append=count), axis=1)

    felt = log_scales + _dots(
        band_influence / (band_influence.sum(axis=1, keepdims=True) + 1e-300), candidates.logs
    )
    doubt = (belief * felt**2).sum(axis=1) - (belief * felt).sum(axis=1) ** 2
    variances, octave = _matched(variances, power, kept)
    # The doubt is that of the logarithm of a chi-square, whose freedom and offset this matches.
    uncertainty = doubt / (1 + np.sqrt(1 + 2 * doubt.clip(0)))
    dof = 1 / (uncertainty + 1 / np.minimum(freedom[:, 0], 2 * octave))
    variances *= np.exp(-uncertainty[:, None] * (1 - variances.min(axis=1, keepdims=True) / variances))

    cause = cause_of(amplitudes, variances, kept, (belief * candidates.is_shape).sum(axis=1))
    return Spectra(variances, dof, (taken * variances).mean(axis=1), cause)


def _dots(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    rows, out = np.ascontiguousarray(rows), np.empty((len(rows), len(others)))
    dot_each(address(rows), address(others), len(rows), len(others), rows.shape[1], address(out))
    return out


def _matched(variances: np.ndarray, power: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, int]:
    """With many rows no simple spectrum is true, so each octave is scaled to the power that it really has."""
    count = variances.shape[1]
    octave = max(48, round(3 * math.sqrt(count)))
    firsts = np.append(0, octave * 2 ** np.arange(int(math.log2(max(count / octave, 1)))))
    ratios = np.add.reduceat(power / variances, firsts, axis=1) / np.add.reduceat(kept, firsts, axis=1).clip(
        1
    )
    return variances * ratios.clip(1e-6).repeat(np.diff(firsts, append=count), axis=1), octave

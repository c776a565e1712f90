"""How far a row's error bar reaches, by the kind of noise. Each holds 68%, as ±σ does."""

import numpy as np

from gradfit.noise import Noise

MOST_BARS = 500
_TAIL = 0.15865525393145707  # of the normal law, beyond one σ

Bars = tuple[np.ndarray, np.ndarray]  # the low and the high ends


def error_bars(noise: Noise, y: np.ndarray, weights: np.ndarray | None) -> tuple[Bars | None, str]:
    """With their words for a legend. `weights` are the roots of the rows' weights."""
    if not 0 < len(y) <= MOST_BARS:
        return None, ""
    if noise.name == "poisson":
        return _garwood(y, 1.0 if weights is None else weights**2), ", 68% interval"
    if weights is None:
        return None, ""
    if noise.name == "binomial" and weights.max() > 1:  # a single trial has nothing to show
        return _wilson(y, weights**2), ", 68% interval"
    if noise.weighting in ("sigma", "scaled"):
        return (y - 1 / weights, y + 1 / weights), " ± σ"
    return None, ""


def _garwood(y: np.ndarray, exposure: np.ndarray | float) -> Bars:
    """The exact interval of a count. Unlike ±√n, it gives an empty bin a bar."""
    from scipy.special import gammaincinv

    counts = y * exposure
    low = np.where(counts > 0, gammaincinv(counts, _TAIL), 0.0)
    return low / exposure, gammaincinv(counts + 1, 1 - _TAIL) / exposure


def _wilson(shares: np.ndarray, trials: np.ndarray) -> Bars:
    """The score interval of a share, which stays between 0 and 1."""
    middle = (shares * trials + 0.5) / (trials + 1)
    reach = np.sqrt(trials * shares * (1 - shares) + 0.25) / (trials + 1)
    return middle - reach, middle + reach

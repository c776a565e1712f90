"""Normal noise with outliers: Huber's and Cauchy's losses."""

import math
from typing import Any

import numpy as np

from gradfit.jit.elementary import clip, log1p
from gradfit.jit.kernels import inline
from gradfit.jit.lanes import Lanes, fabs, select, sqrt
from gradfit.noise.base import Noise, Sample, Terms, Totals, neighbours

# With these widths, in units of the scale, both losses are 95% efficient on normal noise.
HUBER_WIDTH, CAUCHY_WIDTH = 1.345, 2.385
EFFICIENCY = 0.95
# The scale s solves mean(min((r/(1.041*s))^2, 1)) = 1/2, which withstands outliers in half of the rows.
SCALE_WIDTH = 1.041
CLIP_WIDTH = 3.0  # scales, within which lies all but 0.3% of normal noise
TAMED_WIDTH = 2.5  # scales, at which residuals are cut off before they are judged
_SCALE_EFFICIENCY = 0.35  # of that scale, beside the standard deviation
_ROUNDING_STEPS = 2.5  # at this scale Cauchy's loss still gives a neighbouring level 97% of its weight
_TIED_SHARE = 0.1  # of rows that repeat a value, from which y counts as coarsely rounded


@inline
def _newton_terms(w: Lanes, r: Lanes, share: Lanes, curvature: Lanes, loss: Lanes) -> Terms:
    """Newton's step, with a floor under the curvature. `share` is ψ(r)/r."""
    root = sqrt(select(curvature > 0.1 * share, curvature, 0.1 * share))
    return w * root, r * share / root, loss, curvature


class Robust(Noise):
    """A loss that is squares near the curve and gentler far from it, at a scale that the data set."""

    is_robust = True

    def as_squares(self, y: np.ndarray, weights: np.ndarray, is_series: bool) -> tuple[Any, Any]:
        """Hampel's filter: a value far from the median of its neighbours is replaced by that median."""
        if not is_series:
            return y, weights
        windows = neighbours(y, 2 if len(y) < 30 else 3 if len(y) < 200 else 5)
        medians = np.median(windows, axis=1)
        local = np.median(np.abs(windows - medians[:, None]), axis=1)
        return np.where(np.abs(y - medians) > 4 * np.maximum(local, np.median(local)), medians, y), weights

    def least_scales(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """On coarsely rounded y, a scale below the rounding would pull the curve to the commonest level."""
        gaps, scales = np.diff(np.sort(y)), np.zeros(len(y))
        rounded = ((gaps == 0).sum(axis=1) > _TIED_SHARE * (gaps >= 0).sum(axis=1)) & (gaps > 0).any(axis=1)
        if rounded.any():
            steps = np.where(gaps > 0, gaps, np.inf)[rounded].min(axis=1)
            scales[rounded] = _ROUNDING_STEPS * steps * np.median(weights[rounded], axis=1)
        return scales

    def tamed(self, standardised: np.ndarray, totals: Totals) -> np.ndarray:
        return standardised.clip(-TAMED_WIDTH * totals.robust_scale, TAMED_WIDTH * totals.robust_scale)

    def profile_factor(self, totals: Totals) -> float:
        return max(totals.rho_second / totals.rows, 0.01)  # far from the minimum it can be negative

    def prediction_band(self, values: Any, errors: Any, scale: float | None, *levels: float) -> Any:  # type: ignore[override]
        return super().prediction_band(
            values, errors, None if scale is None else scale * math.sqrt(EFFICIENCY), *levels
        )

    def draw(self, random: np.random.Generator, shape: tuple[int, int], residuals: np.ndarray) -> np.ndarray:
        """Outliers are part of this noise, so it is never taken as normal. They would also drag a mean along."""
        return random.choice(residuals, shape)

    def scatter(self, totals: Totals, dof: int, sample: Sample) -> tuple[float, float]:
        # Rounding may hold the scale above the scatter, which the clipped squares still show.
        return min(totals.robust_scale**2, totals.merit / dof), _SCALE_EFFICIENCY * dof

    def nested_test(self, gain: float, extra: int, reduced_chi2: float, dof: int) -> tuple[float, float]:
        return math.nan, math.nan  # the two losses have different scales

    def describe(self, totals: Totals) -> str:
        return f"{super().describe(totals)}, with the scale {totals.robust_scale:.3g} from the data"


class Huber(Robust):
    """Squares near the curve and absolute values beyond, for some outliers."""

    name, minimised = "huber", "Huber's loss"
    legend = f"ρ(r) is r² up to {HUBER_WIDTH} scales from the curve, and straight beyond; ψ = ρ'/2"

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        r, edge = w * (y - f), HUBER_WIDTH * scale
        inside, psi = fabs(r) <= edge, clip(r, -edge, edge)
        return _newton_terms(
            w, r, select(inside, 1.0, psi / r), select(inside, 1.0, 0.0), psi * (2.0 * r - psi)
        )


class Cauchy(Robust):
    """A logarithmic loss, for gross outliers."""

    name, minimised = "cauchy", "Cauchy's loss"
    legend = f"ρ(r) = c²*log(1 + r²/c²), where c is {CAUCHY_WIDTH} scales; ψ = ρ'/2"

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        r, edge = w * (y - f), CAUCHY_WIDTH * scale
        square = (r / edge) * (r / edge)
        share = 1.0 / (1.0 + square)
        return _newton_terms(w, r, share, (1.0 - square) * share * share, edge * edge * log1p(square))

    def easier(self) -> Noise:
        return Huber(self.weighting, self.is_tested)

"""What every kind of noise answers. The defaults are those of normal noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gradfit.errors import InputError, Note
from gradfit.jit.lanes import Lanes

Terms = tuple[Lanes, Lanes, Lanes, Lanes]
Totals = Any  # an `Estimate`: its sums over the rows, and its scales
Sample = Callable[[], tuple[np.ndarray, np.ndarray]]  # some rows' predictions and standardised residuals
# In the report's words, and as a factor in the loss.
WEIGHTINGS = {
    "": ("", ""),
    "sigma": (", in units of sigma", "(1/sigma²)*"),
    "scaled": (", in units of sigma, which is scaled to fit", "(1/sigma²)*"),
    "weights": (", weighted", "weight*"),
    "levels": (", each output in units of its own noise", "(1/sd²)*"),
    "trials": (", with y as a share of its trials", "trials*"),
}


class Doubt(NamedTuple):
    """Of a standard deviation that may be estimated: a factor against its bias, and its degrees of freedom."""

    factor: Any = 1.0  # both are arrays for many curves
    freedom: Any = math.inf

    def quantile(self, level: float) -> Any:
        """How many errors an interval reaches to each side."""
        from scipy.special import stdtrit

        if not isinstance(level, int | float | np.floating) or not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
        if not isinstance(self.freedom, np.ndarray):
            return (
                self.factor * float(stdtrit(self.freedom, 0.5 + level / 2)) if self.freedom > 0 else math.inf
            )
        kinds, which = np.unique(self.freedom, return_inverse=True)
        return self.factor * np.where(kinds > 0, stdtrit(kinds, 0.5 + level / 2), math.inf)[which]


class OutputLevel(NamedTuple):
    """The size of one output's noise, and the degrees of freedom of that estimate."""

    name: str
    sd: float
    dof: float


@dataclass(frozen=True)
class Noise:
    """How y scatters about the curve, and so which loss a fit minimises.

    `weighting` is "sigma" where each row's standard deviation is stated, "weights" or "scaled" where only
    their ratios are, "trials" for a binomial's, "levels" where each output has one of its own, and otherwise empty.
    Throughout, `weights` are the roots of the rows' weights. `is_tested` is
    whether what is only assumed of the noise is put to the test on the residuals.
    """

    weighting: str = ""
    is_tested: bool = False
    levels: tuple[OutputLevel, ...] = field(default=(), kw_only=True)

    name: ClassVar[str]  # as `loss=` spells it
    minimised: ClassVar[str]  # the loss in words
    row_loss: ClassVar[str] = "ρ(f - y)"  # for `explain`, with half of its derivative by f
    row_psi: ClassVar[str] = "ψ(f - y)"
    legend: ClassVar[str] = ""
    residual_name: ClassVar[str] = ""  # for a plot, if the loss rescales them

    is_quadratic: ClassVar[bool] = False
    is_robust: ClassVar[bool] = False  # the engine then estimates a scale along with the curve
    is_absolute: ClassVar[bool] = False  # the prediction alone sets the size of the noise
    power: ClassVar[float] = 0.0  # the noise is in proportion to the prediction raised to this
    allows_negative: ClassVar[bool] = True
    y_rule: ClassVar[str] = ""  # what is wrong with a y that `target` refuses
    rows_independent: ClassVar[bool] = True
    has_own_likelihood: ClassVar[bool] = False  # whether the loss is -2 log-likelihood, and not the engine's
    code: ClassVar[int]  # its place in the engine's switch

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        """The least-squares row that matches the loss near the prediction f. The engine compiles this.

        Returns the factor for the Jacobian's row, the working residual, the row's loss and half its
        curvature. Factor times residual is half the loss's slope downwards.
        """
        raise NotImplementedError

    @property
    def is_known(self) -> bool:
        """Whether the size of the noise is given, rather than estimated from the residuals."""
        return self.is_absolute or self.weighting == "sigma"

    @property
    def assumes_even(self) -> bool:
        """Whether nothing was said of the noise's size, so that it is only assumed alike in all rows."""
        return self.is_quadratic and not self.weighting

    def target(self, y: np.ndarray, stated: Any) -> np.ndarray:
        """What the curve is fitted to, given what `weighting` names. Infinity marks an impossible y."""
        return y

    def suited_to(self, least: float, greatest: float) -> "Noise":
        """The variant for data whose y has that range."""
        return self

    def easier(self) -> "Noise | None":
        """A loss with fewer minima, from whose minimum to set out."""
        return None

    def as_squares(self, y: np.ndarray, weights: np.ndarray, is_series: bool) -> tuple[Any, Any]:
        """y and weights on which squares stand in for this loss. In a series, neighbours are alike."""
        return y, weights

    def eased(self, y: np.ndarray, lifts: np.ndarray, share: float) -> np.ndarray:
        """y moved away from where the loss ends, by a share of `lifts`, which have the size and sign of y."""
        return y + share * lifts

    def least_scales(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A floor under a robust scale, for each curve. The curves are rows, filled up with NaN."""
        return np.zeros(len(y))

    @np.errstate(all="ignore")
    def standardised(self, residuals: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Weighted residuals, on a scale on which they should scatter alike."""
        return residuals / np.abs(predicted) ** self.power if self.power else residuals

    def sizes(self, predicted: np.ndarray, columns: Any) -> Any:
        """A factor of the noise's size that `standardised` does not know, for those columns of rows."""
        return 1.0

    def limit_sides(self, columns: Any) -> Any:
        """For those columns of rows: -1 where y is only an upper limit, +1 a lower one, else 0."""
        return np.zeros(len(columns[0]))

    def tamed(self, standardised: np.ndarray, totals: Totals) -> np.ndarray:
        """Without the outliers that this noise expects."""
        return standardised

    def chi2(self, totals: Totals) -> float:
        return totals.pearson if self.power else totals.rss

    def profile_factor(self, totals: Totals) -> float:
        """The loss's rise at one standard error from the minimum, in units of the noise's variance."""
        return 1.0

    def allowed_rise(self, reach: float, totals: Totals) -> float:
        """The loss's rise at the end of an interval that reaches so many errors."""
        return (reach * totals.error_scale) ** 2 * self.profile_factor(totals)

    def doubt(self, dof: float) -> Doubt:
        """About the curve's errors."""
        return Doubt() if self.is_known else Doubt(freedom=dof)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the parameters that the solver fits for the noise."""
        return ()

    def parameters(self, totals: Totals, dof: Any) -> dict[str, tuple[Any, Any]]:
        """The noise's own, each with its error."""
        if self.weighting != "scaled":
            sds = [(name, sd * totals.error_scale, own) for name, sd, own in self.levels]
            return {f"sd_{name}": (sd, sd / math.sqrt(2 * own)) for name, sd, own in sds}
        with np.errstate(all="ignore"):
            return {"scale": (totals.error_scale, totals.error_scale / np.sqrt(2 * np.maximum(dof, 0)))}

    @property
    def counted(self) -> int:
        """How many of them AICc and BIC count. One unknown size of the noise goes without saying."""
        return max(len(self.levels) - 1, 0)

    def likelihood_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        """The part of -2 log-likelihood that depends on these rows alone."""
        return -2 * float(np.log(weights).sum())

    def deviance(self, totals: Totals) -> float:
        """The rest of -2 log-likelihood."""
        rows = totals.rows
        if self.is_known:
            return totals.merit + rows * math.log(2 * math.pi)
        return rows * math.log(2 * math.pi * math.e * max(totals.merit, totals.rounding, 1e-300) / rows)

    def confidence_band(self, values: np.ndarray, errors: np.ndarray, quantile: float) -> Any:
        return around(values, errors, quantile)

    def knows_new_noise(self, common_weight: float | None) -> bool:
        """Whether a prediction band can do without a new point's sigma."""
        return common_weight is not None or self.is_absolute

    def prediction_band(
        self, values: np.ndarray, errors: np.ndarray, scale: float | None, level: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For new points, on a curve with those errors. `scale` is the noise's size, if all rows share one."""
        if scale is None:
            raise InputError(
                "The rows were weighted unequally, so the noise of a new point is not known. "
                "Give it as sigma (--new-sigma)."
            )
        return around(values, np.hypot(errors, scale * np.abs(values) ** self.power), quantile)

    def simulate(
        self, random: np.random.Generator, count: int, curve: np.ndarray, weights: np.ndarray, residuals: Any
    ) -> np.ndarray:
        """`count` new sets of y about the curve, each a row. `residuals` are the fit's own, `standardised`."""
        draws = self.draw(random, (count, len(curve)), residuals)
        draws *= np.abs(curve) ** self.power / weights
        draws += curve
        return draws

    def draw(self, random: np.random.Generator, shape: tuple[int, int], residuals: np.ndarray) -> np.ndarray:
        """Standardised noise: normal where its size is known, else the residuals, drawn with replacement."""
        if self.is_known:
            return random.standard_normal(shape)
        return random.choice(residuals - residuals.mean(), shape)

    def scatter(self, totals: Totals, dof: int, sample: Sample) -> tuple[float, float]:
        """Where the noise is known: the residuals' variance as a multiple of it, and that one's freedom."""
        return totals.pearson / dof, dof

    def scatter_note(self, ratio: float, verdict: str) -> Note | None:
        return Note(
            "chi2",
            f"Reduced chi-square is {ratio:.3g}, far from 1: the model misses, or sigma and with it the errors are "
            f"{verdict}. If sigma is only relative, use the noise 'scaled'.",
            {"Take sigma as relative": {"noise": "scaled"}},
        )

    def nested_test(self, gain: float, extra: int, reduced_chi2: float, dof: int) -> tuple[float, float]:
        """The F statistic and p value of a fall in the loss that took `extra` more parameters."""
        from scipy.special import fdtrc

        statistic = gain / extra / max(reduced_chi2, 1e-300)
        return statistic, float(fdtrc(extra, dof, statistic))

    def describe(self, totals: Totals) -> str:
        return self.minimised + WEIGHTINGS[self.weighting][0]

    def weight_text(self) -> str:
        """What multiplies `row_loss`."""
        return "" if self.is_robust else WEIGHTINGS[self.weighting][1]

    def legend_lines(self) -> list[str]:
        weighting = "; each residual is first scaled by the root of its weight" if self.weighting else ""
        return [self.legend + weighting] if self.legend else []

    def to_json(self) -> dict[str, Any] | None:
        """What the loss and the weighting do not say."""
        return None


def ratio_test(gain: float, extra: int) -> tuple[float, float]:
    """As `nested_test`, for a fall in -2 log-likelihood."""
    from scipy.special import chdtrc

    return gain / extra, float(chdtrc(extra, gain))


def around(values: Any, errors: Any, quantile: float) -> tuple[Any, Any]:
    widths = np.where(errors == 0, 0.0, quantile * errors)  # the quantile may be infinite
    return values - widths, values + widths


def neighbours(y: np.ndarray, reach: int) -> np.ndarray:
    """For each value, those within `reach` places of it."""
    windows = np.lib.stride_tricks.sliding_window_view(y, 2 * reach + 1)
    return np.pad(windows, ((reach, reach), (0, 0)), "edge")

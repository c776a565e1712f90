"""What was found in one curve's noise, and how its errors allow for that."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.inference.noise_test.causes import CAUSES
from gradfit.inference.noise_test.findings import Findings, allowing
from gradfit.inference.noise_test.levels import Level


@dataclass(frozen=True)
class Draws:
    """Normal noise of variance 1 with the spectrum that was found, in the rows' own order."""

    spectrum: Any = None
    order: Any = None

    def __call__(self, random: np.random.Generator, shape: Any) -> np.ndarray:
        from scipy.fft import idct

        noise = random.standard_normal(shape)
        if self.spectrum is None:
            return noise
        variances = np.pad(self.spectrum, (0, shape[1] - len(self.spectrum)), "edge")
        noise = idct(noise * np.sqrt(variances / self.spectrum.mean()), norm="ortho")
        return noise if self.order is None else noise[:, np.argsort(self.order)]


@dataclass(frozen=True)
class Allowance:
    """Noise that is uneven, correlated or both.

    `level` is the size of uneven noise. `point_factor` turns it, or else the textbook's, into the standard
    deviation of a new point. `cause` of a correlation is "noise", "shape", or "either" where the data cannot tell.
    """

    estimate: Estimate
    dof: float
    point_dof: float
    point_factor: float
    level: Level | None
    cause: str
    is_clearly_uneven: bool
    draws: Callable[[np.random.Generator, Any], np.ndarray] = Draws()

    @classmethod
    def of(cls, found: Findings, textbook: Estimate, unit: float, order: Any) -> "Allowance":
        """From the findings on one curve, whose residuals were divided by `unit`."""
        spectrum = found.spectra and found.spectra.variances[0]
        return cls(
            allowing(Estimate(textbook.numbers[:, None], textbook.point[None], textbook.size), found).take(0),
            float(found.dof[0]),
            float(found.point_dof[0]),
            math.sqrt(found.point_variance[0]),
            found.levels and found.levels.of_curve(0, unit),
            CAUSES[found.cause[0]] if found.serial[0] >= 1 else "",
            bool(found.uneven[0] >= 1),
            Draws(spectrum, order),
        )

    @property
    def is_correlated(self) -> bool:
        return self.cause in ("noise", "either")

    @property
    def words(self) -> str:
        faults = ["uneven"] * (self.is_clearly_uneven or not self.cause) + ["correlated"] * bool(self.cause)
        return " and ".join(faults) + " residuals"

    def noise_at(self, columns: Any, curve: np.ndarray, textbook: Any) -> Any:
        """The standard deviation of points there, given the textbook's."""
        return self.point_factor * (self.level.at(columns, curve) if self.level else textbook)

    def to_json(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("dof", "point_dof", "point_factor", "cause")}
        return kept | {"uneven": self.is_clearly_uneven, "level": self.level and asdict(self.level)}

    @classmethod
    def from_json(cls, saved: dict[str, Any], estimate: Estimate, columns: int) -> "Allowance":
        dof, point_dof, factor = (float(saved[name]) for name in ("dof", "point_dof", "point_factor"))
        if not (dof > 0 and point_dof > 0 and factor > 0 and saved["cause"] in ("", *CAUSES)):
            raise ValueError("wrong allowance")
        level = saved["level"] and Level.from_json(saved["level"], columns)
        return cls(estimate, dof, point_dof, factor, level or None, saved["cause"], bool(saved["uneven"]))

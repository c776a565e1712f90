"""Fits under a stated noise or with priors. What was stated is taken as true, and checked here."""

import math
from functools import cached_property

import numpy as np

from gradfit.errors import Note
from gradfit.inference.solution import JointCurve, Solution
from gradfit.noise import NoiseFormula
from gradfit.solvers.residuals import WHOLE_ROWS, is_structured, order_along
from gradfit.text import listing

_CLEAR = 3.3  # a z-score that chance passes once in a thousand fits
_MORE_ORDERS = 0.6  # raises the limits where the rows are tried in several orders
_MOST_INPUTS = 8


class WithPriors(Solution):
    """A solution that may have priors."""

    def stated_notes(self) -> list[Note]:
        params, errors = self.params(), self.errors()
        # The fit is drawn towards its prior, so their difference varies less than the prior does.
        names = [
            name
            for name, (mean, sd) in self.priors.items()
            if abs(params[name] - mean) / sd
            > _CLEAR * math.sqrt(max(1 - min(errors[name] / sd, 1) ** 2, 1e-6))
        ]
        text = f"The data contradict the prior of {listing(names)}. Check its mean and SD, or fit without it."
        remedies = {"Fit without that prior": {"priors": dict.fromkeys(names)}}
        return [Note("prior_conflict", text, remedies)] if names else []


class LikelihoodSolution(WithPriors):
    """A solution whose noise is a `NoiseFormula`. Its residuals are judged by their innovations."""

    noise: NoiseFormula

    @cached_property
    @np.errstate(all="ignore")
    def _innovations(self) -> list[np.ndarray]:
        """In the order of each input, and if there are several, of the predictions too."""
        rows = self.rows("the notes", WHOLE_ROWS)
        predicted = self.evaluator.on_rows(rows, self.estimate.point)[0]
        residuals = np.nan_to_num(self.noise.residuals(rows.columns, predicted), posinf=0.0, neginf=0.0)
        keys = rows.x if rows.inputs == 1 else [*rows.x[:_MOST_INPUTS], predicted]
        return [residuals[order_along(key)] for key in keys]

    def _has_structure(self, series: list[np.ndarray], extra: float = 0.0) -> bool:
        extra += _MORE_ORDERS if len(series) > 1 else 0.0
        return not self.estimate.is_exact and any(is_structured(each, self.rank, extra) for each in series)

    @cached_property
    def misfit(self) -> bool:
        return self._has_structure(self._innovations)

    @cached_property
    def scatter(self) -> tuple[float, float]:
        return (self.estimate.pearson / self.dof, self.dof) if self.dof > 0 else (1.0, 0.0)

    def stated_notes(self) -> list[Note]:
        notes = super().stated_notes()
        if names := [name for name, (_, error) in self.noise.params.items() if error == math.inf]:
            text = (
                f"The data do not determine {listing(names)} of the noise. Fix one, or simplify its formula."
            )
            notes.append(Note("undetermined", text))
        roots = [np.sqrt(np.abs(each)) for each in self._innovations]  # nearly normal, as the test needs
        if not self.misfit and self._has_structure([each - each.mean() for each in roots], _MORE_ORDERS):
            text = (
                "The residuals do not vary in size as the stated noise does, so the errors are not to be trusted. "
                "Look at the plot, then change the noise's formula or sigma."
            )
            notes.append(Note("noise_misfit", text))
        return notes


class LikelihoodCurve(JointCurve, LikelihoodSolution):
    """One curve of a shared fit under such a noise."""

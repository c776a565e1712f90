"""Everything known about one fit. What costs time is worked out when it is first wanted."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.clock import Clock
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.data.stack import StackBinding
from gradfit.descent.methods import Descent
from gradfit.engine.estimate import Estimate, Step
from gradfit.engine.state import BUDGET_SPENT, DIVERGED, STALLED
from gradfit.errors import InputError, Note
from gradfit.inference.noise_rule import NoiseRule, rule_of
from gradfit.inference.noise_test.allowance import Allowance
from gradfit.inference.noise_test.joint import JointAllowance
from gradfit.inference.noise_test.single import allowance_for
from gradfit.inference.separation import SEPARATED, is_separated
from gradfit.inference.series import Series, series_of, variations_of
from gradfit.noise import Noise
from gradfit.noise.base import Doubt
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure, standardised
from gradfit.tables.table import Table

_TRY = "Try a start or bounds, or a simpler model."
_ENDINGS = {
    BUDGET_SPENT: "The descent used up its steps before it reached a minimum. " + _TRY,
    STALLED: "The descent could not go lower, yet its end is not a minimum. " + _TRY,
    DIVERGED: "The loss grew without limit, so the best point before that is reported.",
}
_SCATTER_ROWS, _RULE_ROWS = 8_192, 256


class Origin(NamedTuple):
    """Where a fit's rows came from. `units` are by column, from a file's row of units."""

    selection: Selection
    clocks: dict[str, Clock]
    paths: tuple[Path, ...] = ()
    units: Mapping[str, str] = {}
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, selection: Selection) -> "Origin":
        """Once the rows have been read, since reading adds remarks."""
        units = (
            {name: table.units[name] for name in selection.needed if name in table.units}
            if table.units
            else {}
        )
        return cls(selection, selection.clocks, table.paths, units, tuple(table.remarks))

    @property
    def notes(self) -> list[Note]:
        return [*[Note("reading", remark) for remark in self.remarks], *self.selection.binding.notes]


class Candidate(NamedTuple):
    """A model that `poly` or `auto` compared. A lower score is better."""

    model: str
    score: float
    parameters: int
    rss: float

    @staticmethod
    def terms_in(model: str) -> int:
        """A constant is only an offset."""
        return 1 + model.removesuffix(" + constant").count(" + ")


class Ranking(NamedTuple):
    """The candidates, the chosen one first, and whether they were ranked by "cross_validation", "bic" or "count".

    `vaguer` is a count that fits better, but has a component that the data do not determine.
    """

    candidates: tuple[Candidate, ...] = ()
    by: str = ""
    vaguer: str = ""


class Counts(NamedTuple):
    """The table's rows, by what became of them."""

    read: int
    used: int
    excluded: int
    missing: int


class Solution:
    """A problem with the estimate that solves it, and where its rows came from."""

    problem: Problem | None  # a saved fit has none
    can_profile = True
    ranking = Ranking()
    priors: Mapping[str, tuple[float, float]] = {}

    def __init__(
        self, problem: Problem, estimate: Estimate, origin: Origin, method: Descent | None = None
    ) -> None:
        self.problem, self.estimate, self.origin, self.method = problem, estimate, origin, method
        self.model, self.evaluator, self.parameters = problem.model, problem.evaluator, problem.parameters
        self.noise: Noise = problem.noise

    def ranked(self, ranking: Ranking) -> "Solution":
        """The same as the winner of a choice, for which the user gave no start."""
        other = copy.copy(self)
        other.problem, other.ranking = self._fitted.but(start={}), ranking
        return other

    def with_rows(self, purpose: str) -> Problem:
        if self.problem is None:
            raise InputError(f"A saved fit holds no rows, which {purpose} needs. Fit the data again.")
        self.problem.source.check_unchanged()
        return self.problem

    def rows(self, purpose: str, most: int | None = None) -> Rows:
        """The rows used, or a sample of `most` of them."""
        problem = self.with_rows(purpose)
        return problem.some_rows(most or problem.source.count)

    def read_rows_now(self) -> None:
        """Work out what the report needs of the rows, while the caller's arrays are as they were."""
        _ = self.estimate.history, self.misfit, self.likelihood_constant, self.scatter, self.allowance
        _ = self.is_separated, self.noise_rule, self.doubt

    @property
    def _fitted(self) -> Problem:
        assert self.problem
        return self.problem

    # The data

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The table's names for the formula's columns."""
        return self.origin.selection.binding.columns

    @cached_property
    def noisy_inputs(self) -> tuple[str, ...]:
        """The columns that have a `sigma_x`."""
        return tuple(self.columns[place] for place in self.origin.selection.sigma_x)

    @cached_property
    def target(self) -> str:
        return self.origin.selection.target_label

    @cached_property
    def target_is_formula(self) -> bool:
        return self.origin.selection.binding.left_formula is not None

    @cached_property
    def replicates(self) -> list[str]:
        targets = self.origin.selection.binding.targets
        return (
            [name for each in targets for name in each.values()]
            if len(targets) > 1 and not self.model.is_stacked
            else []
        )

    def label(self, name: str) -> str:
        """A column's name with its unit."""
        unit = self.origin.clocks.get(name) or self.origin.units.get(name)
        return f"{name} ({unit})" if unit else name

    @cached_property
    def common_weight(self) -> float | None:
        """The root of the rows' weight, if they all have the same."""
        low, high = self._fitted.source.extent[len(self.columns) + 1] if self.noise.weighting else (1.0, 1.0)
        return float(low) if low == high else None

    @cached_property
    def noise_rule(self) -> NoiseRule | None:
        """How unequal weights follow from x or y, if they do."""
        is_weighted = self.noise.weighting in ("sigma", "scaled", "weights") and self.common_weight is None
        if not is_weighted or self.noise.has_own_likelihood or self.model.is_stacked:
            return None
        return rule_of(self.origin.selection, self.rows("a prediction band", _RULE_ROWS))

    @property
    def knows_new_noise(self) -> bool:
        return self.noise.knows_new_noise(self.common_weight) or self.noise_rule is not None

    @cached_property
    def extent(self) -> np.ndarray:
        """The least and the greatest value of each of the formula's columns."""
        return self._fitted.source.extent[: len(self.columns)]

    @cached_property
    def counts(self) -> Counts:
        source = self._fitted.source
        return Counts(source.read, source.count, source.excluded, source.missing)

    @cached_property
    def all_series(self) -> list[Series]:
        """Of each curve, if the rows are a stack."""
        binding = self.origin.selection.binding
        return series_of(self._fitted, self.textbook, binding) if isinstance(binding, StackBinding) else []

    @property
    def variation(self) -> float:
        """The sum of squares of y about its mean, or of each curve's about its own."""
        if not self.model.is_stacked:
            return self.estimate.variation
        if self.problem is None:
            return sum(own.variation for own in self.all_series)
        return sum(variations_of(self.rows("R²"), self.model.curve_count).tolist())

    @property
    def leftover(self) -> tuple[float, float]:
        """The squares of the residuals, and their degrees of freedom."""
        return self.overall.estimate.rss, self.dof

    def noise_columns(self, columns: Any) -> Any:
        """Columns of rows, laid out as the noise expects them."""
        return columns

    # The parameters

    @property
    def started(self) -> bool:
        return bool(self._fitted.start) and not self.estimate.start_replaced

    @cached_property
    def bounds(self) -> np.ndarray:
        """Of the user's free parameters."""
        return self.parameters.limits(self._fitted.ranges)

    @property
    def textbook(self) -> Estimate:
        """The estimate with the errors that hold if the noise is as assumed."""
        return self.estimate

    @cached_property
    def allowance(self) -> Allowance | None:
        """For noise that the residuals show to be uneven or correlated."""
        return allowance_for(self._fitted, self.textbook)

    @property
    def assessed(self) -> Estimate:
        """The estimate with its errors."""
        return self.allowance.estimate if self.allowance else self.textbook

    @property
    def minimum(self) -> Estimate:
        return self.estimate

    @property
    def overall(self) -> "Solution":
        """The fit from which the noise was estimated, which may hold other curves too."""
        return self

    @property
    def rank(self) -> int:
        """How many combinations of parameters the data determine."""
        return self.textbook.rank + self.evaluator.inner_size

    @cached_property
    def dof(self) -> int:
        return self.overall.estimate.rows - self.overall.rank

    @property
    def doubt(self) -> Doubt:
        """About the errors."""
        return Doubt(freedom=self.allowance.dof) if self.allowance else self.noise.doubt(self.dof)

    def params(self) -> dict[str, float]:
        return self.parameters.named(self.estimate.point, self.estimate.exact_values)

    def errors(self) -> dict[str, float]:
        return self.parameters.errors(self.assessed)

    def noise_params(self) -> dict[str, tuple[float, float]]:
        found = self.noise.parameters(self.assessed, self.dof)
        return {name: (float(value), float(error)) for name, (value, error) in found.items()}

    @cached_property
    def textbook_errors(self) -> dict[str, float]:
        return self.parameters.errors(self.textbook)

    @cached_property
    def correlation(self) -> np.ndarray:
        """In the order of the user's parameters. It is NaN for those that are fixed or undetermined."""
        factor = self.parameters.user_factor(self.assessed)
        with np.errstate(all="ignore"):
            factor /= np.hypot.reduce(factor, axis=0, initial=0.0)
        factor[:, np.isinf(list(self.errors().values()))] = np.nan
        return (factor.T @ factor).clip(-1, 1)

    def step(self, entry: np.ndarray) -> Step:
        point = np.concatenate([entry[2:], self.estimate.point[self.parameters.size :]])
        return Step(int(entry[0]), float(entry[1]), self.parameters.named(point))

    @cached_property
    def is_separated(self) -> bool:
        return self.can_profile and self.problem is not None and is_separated(self.problem, self.estimate)

    @cached_property
    def ending(self) -> Note:
        """Of a fit that did not reach a minimum."""
        if self.is_separated:
            return SEPARATED
        return Note(self.estimate.status_name, _ENDINGS[self.estimate.status])

    def stated_notes(self) -> list[Note]:
        """Where the data contradict what the user stated of the noise or the parameters."""
        return [SEPARATED] if self.estimate.status < BUDGET_SPENT and self.is_separated else []

    # The curve and its residuals

    @cached_property
    def quick_curve(self) -> Callable[[np.ndarray], np.ndarray] | None:
        return self.evaluator.quick_curve(self.estimate.point)

    def fitted_values(self) -> np.ndarray:
        return self.evaluator.on_rows(self.rows("the fitted values"), self.estimate.point)[0]

    @cached_property
    def couples_rows(self) -> bool:
        """Whether the model's value in one row does depend on others, as an ODE solver's does."""
        if self.model.rows_independent or self.estimate.rows < 2:
            return False
        columns, whole = self.rows("a prediction").x, self.fitted_values()
        parts = [slice(1, None, 2), slice(len(whole) // 2, None), slice(len(whole) // 2 + 1)]
        try:
            alone = [
                self.evaluator.evaluate([column[part] for column in columns], self.estimate.point)[0]
                for part in parts
            ]
        except (ValueError, IndexError):
            return True
        return not all(are_alike(values, whole[part]) for values, part in zip(alone, parts))

    @cached_property
    def misfit(self) -> bool:
        return has_structure(self._fitted, self.estimate)

    @cached_property
    def scatter(self) -> tuple[float, float]:
        """The residuals' variance as a multiple of the known noise's, and its degrees of freedom."""
        if not self.noise.is_known or self.dof <= 0:
            return 1.0, 0.0
        return self.noise.scatter(
            self.textbook,
            self.dof,
            lambda: standardised(self._fitted, self.rows("the notes", _SCATTER_ROWS), self.estimate),
        )

    @cached_property
    def likelihood_constant(self) -> float:
        """The part of -2 log-likelihood that depends on the data alone."""
        if not (self.noise.weighting or self.noise.power):
            return 0.0
        return math.fsum(
            self.with_rows("the likelihood").source.map(partial(_likelihood_constant, self.noise))
        )


class JointSolution(Solution):
    """The fit of the parameters that curves share. `places` are those of its curves among all."""

    def __init__(
        self,
        problem: Problem,
        estimate: Estimate,
        origin: Origin,
        found: JointAllowance | None,
        places: np.ndarray,
    ) -> None:
        super().__init__(problem, estimate, origin)
        self.found, self.places = found, places
        self.allowance = replace(found.of_curve(0), estimate=estimate) if found else None  # for the notes

    def allowance_of(self, index: int) -> Allowance | None:
        return self.found.of_curve(int(self.places.searchsorted(index))) if self.found else None


class JointCurve(Solution):
    """One curve of a fit that shares parameters with others. It cannot be fitted again alone."""

    can_profile = False

    def __init__(
        self, problem: Problem, estimate: Estimate, origin: Origin, joint: Solution, index: int
    ) -> None:
        super().__init__(problem, estimate, origin)
        estimate.history = np.array([[0, estimate.loss / estimate.rows, *estimate.point[: estimate.size]]])
        self.joint, self.allowance = (
            joint,
            joint.allowance_of(index) if isinstance(joint, JointSolution) else None,
        )

    @property
    def overall(self) -> Solution:
        return self.joint


def are_alike(values: np.ndarray, expected: np.ndarray) -> bool:
    """Within what an ODE solver's own tolerance could change."""
    return bool((np.abs(values - expected) <= 1e-3 * (np.ptp(expected) or np.abs(expected).max())).all())


def _likelihood_constant(noise: Noise, rows: Rows, begin: int, end: int) -> float:
    return noise.likelihood_constant(rows.y[begin:end], rows.weights[begin:end])

"""Everything known about one fit. What costs time is worked out when it is first wanted."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from gradfit.data.clock import Clock
from gradfit.data.rows import Rows, Source
from gradfit.data.selection import Selection
from gradfit.descent.methods import Descent
from gradfit.descent.runner import with_ridge
from gradfit.engine.estimate import Estimate
from gradfit.engine.losses import LOSSES
from gradfit.engine.sweep import CLIPPED
from gradfit.errors import InputError, Note
from gradfit.fitting.policy import Automatic
from gradfit.models.program import Program
from gradfit.search.breaks import set_jump_errors
from gradfit.solvers.plan import Plan
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure, standardised

_LOSS_NAMES = {code: name for name, code in LOSSES.items()}


class Step(NamedTuple):
    """An entry of the history. `loss` is the mean over the rows."""

    step: int
    loss: float
    params: dict[str, float]


class Candidate(NamedTuple):
    """A model that `poly` or `auto` compared. A lower score is better."""

    model: str
    score: float
    parameters: int
    rss: float


class Counts(NamedTuple):
    read: int
    used: int
    excluded: int
    missing: int


class Solution:
    """A loaded fit has no `problem` and no `selection`; its cached properties are filled from the file."""

    method: Descent | None = None
    started = False  # whether the caller gave a start
    joint = False  # whether it is one curve of a fit that shares parameters with others
    ranking: tuple[Candidate, ...] = ()
    ranked_by = ""  # "cross_validation" or "bic"
    paths: tuple[Path, ...] = ()
    units: Mapping[str, str] = MappingProxyType({})  # by column, from a file's row of units
    selection: Selection

    def __init__(
        self, plan: Plan, estimate: Estimate, problem: Problem | None, remarks: Sequence[Note]
    ) -> None:
        self.plan, self.estimate, self.problem, self.remarks = plan, estimate, problem, remarks

    def with_rows(self, purpose: str) -> Problem:
        if self.problem is None:
            raise InputError(f"A saved fit holds no rows, which {purpose} needs. Fit the data again.")
        self.problem.source.check_unchanged()
        return self.problem

    def rows(self, purpose: str, most: int | None = None) -> Rows:
        """The rows used, or a sample of `most` of them."""
        source = self.with_rows(purpose).source
        if isinstance(source, Rows) and source.count <= (most or source.count):
            return source
        return source.sample(most or source.count)

    @property
    def _source(self) -> Source:
        assert self.problem
        return self.problem.source

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The table's names for the formula's columns."""
        return self.selection.binding.columns

    @cached_property
    def target(self) -> str:
        return self.selection.target_label

    def label(self, name: str) -> str:
        """A column's name with its unit."""
        unit = self.clocks.get(name) or self.units.get(name)
        return f"{name} ({unit})" if unit else name

    @cached_property
    def clocks(self) -> dict[str, Clock]:
        return self.selection.clocks

    @cached_property
    def loss(self) -> str:
        assert self.problem
        return _LOSS_NAMES[self.problem.loss]

    @cached_property
    def weighting(self) -> str:
        return (
            "" if self.selection.uncertainty is None else "sigma" if self.selection.sigma_known else "weights"
        )

    @cached_property
    def common_weight(self) -> float | None:
        """The root of the rows' weight, if they all have the same."""
        low, high = self._source.extent[-1] if self.weighting else (1.0, 1.0)
        return float(low) if low == high else None

    @cached_property
    def extent(self) -> np.ndarray:
        """The least and the greatest value of each of the formula's columns."""
        return self._source.extent[: len(self.columns)]

    @cached_property
    def counts(self) -> Counts:
        source = self._source
        return Counts(source.read, source.count, source.excluded, source.missing)

    @cached_property
    def bounds(self) -> np.ndarray:
        assert self.problem
        return self.problem.limits

    @property
    def robust(self) -> bool:
        return self.loss in ("huber", "cauchy")

    @property
    def noise_is_known(self) -> bool:
        return self.weighting == "sigma" or self.loss == "poisson"

    @property
    def assessed(self) -> Estimate:
        """The estimate with its errors."""
        return self.estimate if self.estimate.has_errors else self._assessed

    @cached_property
    def _assessed(self) -> Estimate:
        problem = self.with_rows("the errors")
        assessed = problem.assess(self.estimate.point, self.estimate.robust_scale)
        if self.plan.linear < self.plan.size:
            set_jump_errors(problem, assessed)
        return assessed

    @cached_property
    def dof(self) -> int:
        return self.estimate.rows - self.assessed.rank

    def params(self) -> dict[str, float]:
        return self.plan.named(self.estimate.point, self.estimate.user_values)

    def errors(self) -> dict[str, float]:
        plan, assessed = self.plan, self.assessed
        errors = assessed.user_errors if plan.orthogonal else assessed.errors
        if errors is None:
            errors = self.error_of(plan.to_user(assessed.point))
        values = errors.tolist() + [0.0] * len(plan.fixed)
        return {name: values[k] for name, k in zip(plan.model.parameters, plan.order)}

    def error_of(self, gradients: np.ndarray) -> np.ndarray:
        """The standard errors of quantities whose gradients, in the solver's basis, are the columns."""
        assessed = self.assessed
        parts = assessed.root @ gradients
        if assessed.rank == assessed.size and assessed.error_scale < math.inf:
            return assessed.error_scale * np.hypot.reduce(parts, axis=0, initial=0.0)
        free = assessed.dependent != 0
        sizes = np.hypot.reduce(parts[~free], axis=0, initial=0.0)
        undetermined = (np.abs(parts[free]) > 1e-6 * (np.abs(assessed.root[free]) @ np.abs(gradients))).any(
            axis=0
        )
        return np.where(
            undetermined, np.inf, np.multiply(sizes, assessed.error_scale, where=sizes > 0, out=sizes)
        )

    @cached_property
    def correlation(self) -> np.ndarray:
        """In the order of the user's parameters. It is NaN for those that are fixed or undetermined."""
        plan, assessed = self.plan, self.assessed
        root = assessed.root[assessed.dependent == 0]
        root = (
            root @ plan.to_user(assessed.point)
            if plan.orthogonal
            else np.pad(root, ((0, 0), (0, len(plan.fixed))))
        )
        with np.errstate(all="ignore"):
            root = (root / np.hypot.reduce(root, axis=0, initial=0.0))[:, plan.order]
        root[:, np.isinf(list(self.errors().values()))] = np.nan
        return (root.T @ root).clip(-1, 1)

    @cached_property
    def plain_curve(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """The curve as a function of one column, if it needs no care for missing values or coupled rows."""
        plan = self.plan
        if isinstance(plan.program, Program) and len(self.columns) == 1 and not plan.roles.has_jumps:
            return partial(plan.program.values, self.estimate.point.tobytes())
        return None

    @cached_property
    def couples_rows(self) -> bool:
        """Whether the model is a function whose value in one row depends on others, as an ODE's does."""
        if not self.plan.model.function or self.estimate.rows < 2:
            return False
        columns, point = self.rows("a prediction").x, self.estimate.point
        whole = self.plan.program.evaluate(columns, point)[0]
        try:
            parts = [slice(1, None, 2), slice(len(whole) // 2, None), slice(len(whole) // 2 + 1)]
            found = [
                self.plan.program.evaluate([column[part] for column in columns], point)[0] for part in parts
            ]
        except (ValueError, IndexError):
            return True
        return not all(are_alike(values, whole[part]) for values, part in zip(found, parts))

    @cached_property
    def minimum(self) -> Estimate:
        """Where the default solver gets to from a descent method's end."""
        if self.method is None:
            return self.estimate
        problem = with_ridge(self.with_rows("the distance to the minimum"), self.method.ridge)
        if problem.plan.linear == problem.plan.size or problem.robust or problem.penalty:
            return problem.descend(self.estimate.point, self.estimate.robust_scale * problem.robust)
        return Automatic(problem, dict(zip(self.plan.free, self.estimate.point.tolist()))).solve()

    @cached_property
    def misfit(self) -> bool:
        if self.method is None:
            assert self.problem
            return has_structure(self.problem, self.estimate)
        judged = self.estimate if self.estimate.converged else self.minimum
        return not self.method.ridge and has_structure(self.with_rows("the notes"), judged)

    @cached_property
    def dispersion(self) -> tuple[float, float]:
        """Of counts, with its degrees of freedom. Nearly empty bins say little and scatter wildly, so are left out."""
        rows = self.rows("the notes", 8_192)
        means, residuals = standardised(self.with_rows("the notes"), rows, self.estimate)
        full = means >= 1
        freedom = full.sum() - self.assessed.rank
        if freedom < 1:
            return 1.0, 0.0
        return float(np.sum(residuals[full] ** 2) / freedom), float(freedom / np.mean(1 + 0.5 / means[full]))

    @cached_property
    def likelihood_constant(self) -> float:
        """The part of -2 log-likelihood that depends on the data alone."""
        if not self.weighting and self.loss not in ("poisson", "relative"):
            return 0.0
        return float(
            sum(self.with_rows("the likelihood").source.map(partial(_likelihood_constant, self.loss)))
        )

    @property
    def deviance(self) -> float:
        """-2 log-likelihood. For a robust loss, that of squares cut off at three scales."""
        estimate, rows = self.estimate, self.estimate.rows
        squares = float(estimate.sums[CLIPPED]) if self.robust else estimate.loss
        if self.noise_is_known:
            fixed = 0.0 if self.loss == "poisson" else rows * math.log(2 * math.pi)
            return squares + fixed + self.likelihood_constant
        return (
            rows * math.log(2 * math.pi * math.e * max(squares, estimate.rounding, 1e-300) / rows)
            + self.likelihood_constant
        )

    def step(self, entry: np.ndarray) -> Step:
        point = self.estimate.point.copy()
        point[: self.plan.size] = entry[2:]
        return Step(int(entry[0]), float(entry[1]), self.plan.named(point))


def are_alike(values: np.ndarray, expected: np.ndarray) -> bool:
    """Within what an ODE solver's own tolerance could change."""
    return bool((np.abs(values - expected) <= 1e-3 * (np.ptp(expected) or np.abs(expected).max())).all())


def _likelihood_constant(loss: str, rows: Rows, begin: int, end: int) -> float:
    y = rows.y[begin:end]
    roots = rows.columns[-1][begin:end] if rows.weighted else np.ones(len(y))
    if loss == "poisson":
        from scipy.special import gammaln, xlogy

        return float(-2 * roots**2 @ (xlogy(y, y) - y - gammaln(y + 1)))
    sizes = np.log(np.abs(y[y != 0])).sum() if loss == "relative" else 0.0
    return float(2 * (sizes - np.log(roots).sum()))

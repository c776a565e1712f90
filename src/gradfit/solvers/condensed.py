"""A linear model's rows, condensed into a triangle that has the same least squares and takes further rows."""

import functools
from collections.abc import Mapping

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.losses import SQUARES
from gradfit.engine.sweep import SUMS, triangle_of
from gradfit.errors import InputError
from gradfit.formula.model import Model
from gradfit.models.program import PLAIN_SQUARES
from gradfit.solvers.plan import plan_for
from gradfit.solvers.problem import Problem


def condense(model: Model, rows: Rows, earlier: np.ndarray | None) -> np.ndarray:
    """The triangle of [Jacobian | y] for these rows, and for those behind the `earlier` triangle."""
    plan = plan_for(model, (), False)
    summary = plan.program.summarise(rows, np.zeros(plan.size), plan.size, PLAIN_SQUARES)
    triangle = summary[SUMS:].reshape(plan.size + 1, -1)
    if not np.isfinite(triangle).all():
        raise InputError("The squares of the data overflow. Divide it by a power of ten.")
    return triangle if earlier is None else triangle_of(np.vstack([earlier, triangle]))


def solve_condensed(
    model: Model, triangle: np.ndarray, fixed: Mapping[str, float], bounds: Mapping[str, tuple[float, float]]
) -> dict[str, float]:
    """Of equal fits without bounds, it takes the least coefficients. The last, an intercept, is free."""
    names = model.parameters
    plan = plan_for(_weighted_sum(names), tuple(name for name in names if name in fixed))
    limits = np.array([bounds.get(name, (-np.inf, np.inf)) for name in plan.free]).T if bounds else None
    settings = [fixed[name] for name in plan.fixed]
    problem = Problem(plan, Rows(triangle.T.copy(), len(names)), SQUARES, limits, settings, False)
    estimate = problem.descend(problem.point(np.zeros(plan.size)))
    values = estimate.point[: plan.size]
    if estimate.rank < plan.size and not bounds:
        idle = estimate.root[estimate.dependent != 0].T  # moves that change no prediction
        idle /= np.abs(idle).max(axis=0)
        counted = [name != names[-1] for name in plan.free]
        values -= idle @ np.linalg.lstsq(idle[counted], values[counted])[0]
    return plan.named(estimate.point)


@functools.lru_cache(maxsize=64)
def _weighted_sum(names: tuple[str, ...]) -> Model:
    columns = tuple(f"_{name}" for name in names)
    return Model(" + ".join(f"{name}*_{name}" for name in names), columns, names)

"""The most common call, with its preparations remembered: small arrays, a formula, and a start if it needs one.

On a hundred rows the solver takes a few microseconds, and the layers that read options and tables would
take several times that. This goes straight to the same solver, and leaves anything unusual to them.
"""

import functools
import math

import numpy as np

from gradfit.data.binding import bind
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.engine.losses import SQUARES
from gradfit.errors import InputError
from gradfit.fitting.choosing import CHOOSERS
from gradfit.formula.naming import split_sides
from gradfit.inference.solution import Solution
from gradfit.search.forms import is_odd
from gradfit.solvers.linear import refine
from gradfit.solvers.plan import Plan, centring, plan_for
from gradfit.solvers.problem import Problem
from gradfit.tables.arrays import FLOAT

MOST_ROWS = 4_096


@functools.lru_cache(maxsize=256)
def _prepare(text: str, started: tuple[str, ...]) -> tuple[Selection, Plan] | None:
    if split_sides(text)[1].lower() in CHOOSERS:
        return None
    try:
        binding = bind(text, ("x", "y"), None, ("x",), ("y",), started)
    except InputError:
        return None
    plan, left = plan_for(binding.model), binding.model.formula.left
    is_ready = len(started) == plan.size * (plan.linear < plan.size) and not plan.roles.breaks
    if not is_ready or not plan.size or (left is not None and left.op != "name"):
        return None
    return Selection(binding, ("x", "y"), None, None, None, False), plan


def quick_fit(text: str, x: np.ndarray, y: np.ndarray, start: dict[str, float]) -> Solution | None:
    if not (x.dtype is FLOAT is y.dtype and x.ndim == 1 and x.shape == y.shape):
        return None
    prepared = _prepare(text, tuple(start))
    if prepared is None or not prepared[1].size < len(x) <= MOST_ROWS:
        return None
    selection, plan = prepared
    try:
        point = [float(start[name]) for name in plan.free] if start else [0.0] * plan.size
    except (TypeError, ValueError, OverflowError):
        return None
    rows = Rows(np.array((x, y)), 1)
    if not (rows.all_finite() and math.isfinite(sum(point))):
        return None
    settings = centring(*rows.extent[0].tolist()) if plan.orthogonal else []
    problem = Problem(plan, rows, SQUARES, None, settings, False)
    estimate = problem.descend(point + settings)
    if not (estimate.converged and estimate.rss > 1e-280):
        return None
    if start:
        is_rough = estimate.doubtful or estimate.rejected_steps > (not plan.roles.divisors)
        if is_rough or is_odd(
            plan, dict(zip(plan.free, estimate.point.tolist())), dict(zip(plan.free, point))
        ):
            return None
    else:
        if estimate.rank < plan.size:
            return None
        refine(problem, estimate)
    found = Solution(plan, estimate, problem, selection.binding.notes)
    found.selection, found.started = selection, bool(start)
    return found

"""From a table of curves to a row of results for each, by whichever way the options call for."""

from dataclasses import dataclass

import numpy as np

from gradfit.data.curves import Curves
from gradfit.engine import state
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import HEADER, STATUS, VALUES
from gradfit.engine.sweep import LOSS
from gradfit.fitting.many.shared import Joint
from gradfit.search.borrowing import Batch, Starts
from gradfit.solvers.problem import Problem

# A curve that `fit` would refuse gets one of these.
STATUSES = (*state.STATUSES, "too_few_rows", "bad_data")
TOO_FEW_ROWS, BAD_DATA = len(state.STATUSES), len(state.STATUSES) + 1


@dataclass(frozen=True)
class Outcome:
    """A row for each curve: its point, and the engine's result. Both are NaN where there is no fit."""

    points: np.ndarray
    results: np.ndarray
    known: np.ndarray | None = None  # solutions that similar curves could try
    joint: Estimate | None = None


def solve_curves(
    problem: Problem, curves: Curves, starts: Starts, shared: tuple[str, ...], known: np.ndarray | None
) -> Outcome:
    lengths = curves.spans[:, 1] - curves.spans[:, 0]
    status = np.where(
        curves.spoiled, BAD_DATA, np.where(lengths < max(problem.plan.size - len(shared), 1), TOO_FEW_ROWS, 0)
    )
    usable, joint = np.flatnonzero(status == 0), None
    spans, starts = curves.spans[usable], {name: values[usable] for name, values in starts.items()}
    if shared and len(usable):
        solver = Joint(problem, spans, shared, starts)
        joint = solver.solve()
        results, points = solver.results_by_curve(joint), solver.reached
    else:
        batch = Batch(problem, spans, starts, known)
        if len(usable):
            batch.solve()
        results, points, known = np.require(batch.results, requirements="W"), batch.points, batch.known
    if len(usable) < len(status):
        results, points = (_among(len(status), usable, rows) for rows in (results, points))
        results[status > 0, STATUS] = status[status > 0]
    undefined = np.flatnonzero(np.isinf(results[:, HEADER + LOSS]))
    results[undefined], points[undefined] = np.nan, np.nan
    results[undefined, STATUS] = BAD_DATA
    return Outcome(points, results, known, joint)


def _among(count: int, places: np.ndarray, rows: np.ndarray) -> np.ndarray:
    whole = np.full((count, rows.shape[1]), np.nan)
    whole[places] = rows
    return whole


def user_values(problem: Problem, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """The values and the errors, a row for each of the user's parameters."""
    plan, size, results = problem.plan, problem.plan.size, outcome.results
    values, errors = outcome.points, results[:, VALUES + size : VALUES + 2 * size]
    if plan.orthogonal:
        _, first, which = np.unique(
            values[:, -2] + 1j * values[:, -1], return_index=True, return_inverse=True
        )
        matrices = np.array([plan.to_user(point) for point in values[first]])[which]
        values = (values[:, None, :size] @ matrices)[:, 0]
        root = results[:, VALUES + 3 * size :].reshape(-1, size, size) @ matrices
        dependent = results[:, VALUES + 2 * size : VALUES + 3 * size, None] == 1
        with np.errstate(all="ignore"):
            errors = results[:, [state.ERROR_SCALE]] * np.sqrt((root**2 * ~dependent).sum(axis=1))
        errors[(root * dependent).any(axis=1) & dependent.any(axis=1)] = np.inf
    errors = np.hstack([errors, 0.0 * values[:, size:]])
    return values.T[plan.order], errors.T[plan.order]

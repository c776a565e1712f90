"""What `curve_fit` returns beside the values, in SciPy's form."""

import math
from typing import Any

import numpy as np

from gradfit.compat.curve import Transform
from gradfit.data.rows import Rows
from gradfit.inference.solution import Solution
from gradfit.solvers.plan import plan_for


def covariance_of(found: Solution, method: str) -> np.ndarray:
    plan, estimate = found.plan, found.estimate
    if estimate.error_scale == math.inf or (estimate.rank < plan.size and method == "lm"):
        return np.full((plan.size, plan.size), np.inf)
    root = estimate.root if estimate.rank == plan.size else estimate.root[estimate.dependent == 0]
    root = (root @ plan.to_user(estimate.point) if plan.orthogonal else root).take(plan.order, axis=1)
    root *= estimate.error_scale
    covariance = root.T.dot(root)
    if estimate.rank < plan.size:
        undetermined = np.isinf(list(found.errors().values()))
        covariance[undetermined] = covariance[:, undetermined] = np.inf
    return covariance


def details_of(found: Solution, method: str, transform: Transform | None) -> tuple[dict[str, Any], str, int]:
    """infodict, mesg and ier."""
    rows, model, params = found.problem and found.problem.source, found.plan.model, found.params()
    assert isinstance(rows, Rows)
    calls = getattr(model.function, "calls", len(found.estimate.history))
    if transform:
        transform.loss = None  # the residuals are given as they are before a robust loss
    plan = plan_for(model, (), False)
    point = np.array([params[name] for name in plan.inputs])
    table = plan.program.evaluate(list(rows.x), point, plan.size * (method == "lm"))
    info: dict[str, Any] = {"nfev": calls, "fvec": (table[0] - rows.y) * rows.weights}
    if method == "lm":
        from scipy.linalg import qr

        q, r, pivots = qr((table[1:][plan.order] * rows.weights).T, mode="economic", pivoting=True)
        info |= {
            "fjac": np.pad(r.T, ((0, 0), (0, rows.count - len(r)))),
            "ipvt": pivots,
            "qtf": info["fvec"] @ q,
        }
    if found.estimate.converged:
        return info, "The end point was checked to be a minimum.", 1
    return info, "No step lowers the loss any further.", 2

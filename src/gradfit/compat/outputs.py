"""What `curve_fit` returns beside the values, in SciPy's form."""

import math
from typing import Any

import numpy as np

from gradfit.compat.curve import Transform
from gradfit.engine.estimate import Estimate
from gradfit.solvers.problem import Problem


@np.errstate(over="ignore")
def covariance_of(problem: Problem, estimate: Estimate, method: str) -> np.ndarray:
    parameters, size = problem.parameters, estimate.size
    scale, has_full_rank = estimate.error_scale, estimate.rank == size
    if scale == math.inf or (not has_full_rank and method == "lm"):
        return np.full((size, size), np.inf)
    factor = parameters.user_factor(estimate)
    factor *= scale
    covariance = factor.T.dot(factor)
    if not has_full_rank:
        undetermined = np.isinf(list(parameters.errors(estimate).values()))
        covariance[undetermined] = covariance[:, undetermined] = np.inf
    return covariance


def details_of(
    problem: Problem, estimate: Estimate, method: str, transform: Transform | None
) -> tuple[dict[str, Any], str, int]:
    """infodict, mesg and ier."""
    params, plain = problem.parameters.named(estimate.point, estimate.exact_values), problem.as_written()
    rows, parameters = plain.some_rows(plain.source.count), plain.parameters
    calls = problem.model.caller.calls if hasattr(problem.model, "caller") else len(estimate.history)
    if transform:
        transform.loss = None  # the residuals are given as they are before a robust loss
    point = plain.point([params[name] for name in parameters.free])
    table = plain.evaluator.on_rows(rows, point, parameters.size if method == "lm" else 0)
    info: dict[str, Any] = {"nfev": calls, "fvec": (table[0] - rows.y) * rows.weights}
    if method == "lm":
        from scipy.linalg import qr

        q, r, pivots = qr((table[1:][parameters.order] * rows.weights).T, mode="economic", pivoting=True)
        fjac = np.pad(r.T, ((0, 0), (0, rows.count - len(r))))
        info |= {"fjac": fjac, "ipvt": pivots, "qtf": info["fvec"] @ q}
    if estimate.converged:
        return info, "The end point was checked to be a minimum.", 1
    return info, "No step lowers the loss any further.", 2

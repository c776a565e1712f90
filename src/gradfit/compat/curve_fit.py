"""`curve_fit`: SciPy's interface to gradfit's solver."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit.compat.arguments import OPEN, are_plain, read_bounds, read_data, read_sigma
from gradfit.compat.curve import ROBUST_LOSSES, Curve, Transform, copier
from gradfit.compat.gaps import find_gaps
from gradfit.compat.outputs import covariance_of, details_of
from gradfit.data.binding import Names
from gradfit.data.dominance import check_weights
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import BUDGET_SPENT, STALLED
from gradfit.errors import InputError
from gradfit.fitting import policy
from gradfit.fitting.refusals import undefined_everywhere
from gradfit.fitting.request import Request
from gradfit.fitting.running import check_size_of_y
from gradfit.models.constraints import Constraints
from gradfit.models.function import positional_arguments
from gradfit.search.rounds import plain_value
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_structure

_ABSOLUTE, _RELATIVE = Request(Constraints(), sigma=1.0), Request(Constraints())
_READ = {"maxfev", "max_nfev", "epsfcn", "diff_step", "col_deriv", "loss", "f_scale"}
# These tune SciPy's solvers. Ours scales itself, and goes on until no digit changes.
_IGNORED = {"ftol", "xtol", "gtol", "factor", "diag", "x_scale", "verbose"}
_IGNORED |= {"tr_solver", "tr_options", "jac_sparsity", "workers"}


def curve_fit(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = OPEN,
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Fit `f(xdata, *params)` to `ydata`, with the arguments and results of `scipy.optimize.curve_fit`.

    Returns (popt, pcov), and with `full_output` also (infodict, mesg, ier). Without `p0`, a start is
    searched for. docs/migrating.md lists every difference.
    """
    start = [] if p0 is None else np.asarray(p0, float).reshape(-1).tolist()
    names = _names(len(positional_arguments(f)[0]) - 1 if p0 is None else len(start))
    request = _ABSOLUTE if absolute_sigma else _RELATIVE
    has_options = kwargs or bounds is not OPEN or not (sigma is method is jac is nan_policy is None)
    if not has_options and are_plain(xdata, ydata) and len(names) < len(ydata):
        # Reading the options would take longer than the solver does.
        request = request.but(constraints=Constraints.by_position(names, start, []))
        curve = Curve(f, xdata, ydata, None, names, True, None)
        problem = curve.traced(request) or curve.called(request, None, None, None)
        return _results(problem, _solve(problem, None), bool(start), "lm", None, full_output)

    pairs = read_bounds(bounds, len(names))
    method = _method(method, bool(pairs), jac, kwargs)
    if pairs and not all(low <= value <= high for value, (low, high) in zip(start, pairs)):
        raise InputError("Initial guess is outside of provided bounds. Change p0 or the bounds.")
    checked = nan_policy is None if check_finite is None else bool(check_finite)
    given = xdata, ydata, sigma
    x, y, sigma = read_data(*given, checked, nan_policy)
    omits = "omit" if nan_policy == "omit" and not checked else None
    gaps = find_gaps(*given, functools.partial(read_data, check_finite=False, nan_policy=omits))
    constraints = Constraints.by_position(names, start, pairs)
    request = request.but(constraints=constraints)
    if len(y) == 1 and not gaps:  # one value stands for as many as the function returns
        y = y.repeat(
            np.size(
                f(
                    copier(x)(),
                    *np.array(start or [plain_value(*pair) for pair in pairs] or [1.0] * len(names)),
                )
            )
        )
    if method == "lm" and len(names) > len(y):
        raise TypeError(
            f"The number of func parameters={len(names)} is above that of the data points={len(y)}. "
            "Add data, or use a simpler function."
        )
    weights, factor = read_sigma(sigma, len(y))
    curve, loss = Curve(f, x, y, weights, names, checked, gaps), _loss(kwargs)
    jacobian = (
        None
        if loss or not callable(jac)
        else (lambda *a: np.transpose(jac(*a)))
        if kwargs.get("col_deriv")
        else jac
    )
    step, most_calls = _step(kwargs), kwargs.get("max_nfev") or kwargs.get("maxfev")

    transform = None
    if loss or factor is not None:
        transform = Transform(y, weights, factor, loss, float(kwargs.get("f_scale", 1.0)))
    if not (transform and start):
        problem = curve.traced(request) or curve.called(request, jacobian, None, step)
        estimate = _solve(problem, most_calls)
    if transform:
        if not start:  # plain squares serve to find a start
            request = request.but(
                constraints=constraints.with_start(problem.parameters.named(estimate.point))
            )
        problem = curve.called(request, jacobian, transform, step)
        estimate = _solve(problem, most_calls)
    return _results(problem, estimate, bool(start), method, transform, full_output)


def _results(
    problem: Problem,
    estimate: Estimate,
    has_start: bool,
    method: str,
    transform: Transform | None,
    in_full: bool,
) -> tuple[Any, ...]:
    values = problem.parameters.in_order(estimate.point, estimate.exact_values)
    covariance = covariance_of(problem, estimate, method)
    if estimate.status == STALLED:
        _warn("No step lowers the loss, but its slope is not zero: the function may be noisy or have jumps.")
    elif (not has_start or estimate.start_replaced) and _is_in_doubt(problem, estimate):
        _warn(
            "The residuals have structure, so this may be a poor minimum: the function could not be traced, and "
            "its start was searched for blindly. Give p0, or write it with NumPy's functions alone."
        )
    if estimate.rank < len(values) or estimate.error_scale == math.inf:
        _warn("Covariance of the parameters could not be estimated")
    return (
        (values, covariance, *details_of(problem, estimate, method, transform))
        if in_full
        else (values, covariance)
    )


def _is_in_doubt(problem: Problem, estimate: Estimate) -> bool:
    """Whether a blind search may have missed the minimum. A slight misfit that it reached often is the model's."""
    is_close = estimate.is_confirmed and estimate.rss < 0.02 * estimate.variation
    return not (problem.evaluator.is_compiled or is_close) and has_structure(problem, estimate)


def _solve(problem: Problem, most_calls: Any) -> Estimate:
    if most_calls:
        by_differences = problem.evaluator.precision > 2.0**-52
        problem.budget = max(
            1, int(min(most_calls, 1e9)) // (problem.parameters.size + 1 if by_differences else 1)
        )
    if not problem.constraints.start:
        check_size_of_y(problem.source)
    check_weights(problem.source, problem.parameters.size)
    estimate = policy.solve(problem)
    if estimate.merit == math.inf:
        raise undefined_everywhere(problem, estimate.point)
    if estimate.status == BUDGET_SPENT:
        limit = f"Number of calls to function has reached maxfev = {most_calls}. Raise it."
        reason = (
            limit
            if most_calls
            else "The descent did not end within its steps. Give p0, bounds, or a higher maxfev."
        )
        raise RuntimeError(f"Optimal parameters not found: {reason}")
    return estimate


@functools.lru_cache(maxsize=64)
def _names(count: int) -> Names:
    if count < 1:
        raise InputError(
            "Unable to determine number of fit parameters. Name them in f(x, a, b, …), or give p0."
        )
    return tuple(f"p{k}" for k in range(count))


def _method(method: str | None, is_bounded: bool, jac: Any, kwargs: dict[str, Any]) -> str:
    """All methods run the same solver. The name decides only what SciPy would refuse or return."""
    if method not in (None, "lm", "trf", "dogbox"):
        raise InputError(f"Unknown method {method!r}. Use 'lm', 'trf' or 'dogbox', or leave it out.")
    if method == "lm" and is_bounded:
        raise InputError("Method 'lm' only works for unconstrained problems. Leave the method out.")
    if not (jac is None or callable(jac) or jac in ("2-point", "3-point", "cs")):
        raise InputError("jac must be a function, '2-point', '3-point' or 'cs'.")
    if "args" in kwargs:
        raise InputError("'args' is not a supported keyword argument. Bind them with functools.partial.")
    for name in kwargs:
        if name not in _READ and name not in _IGNORED:
            raise TypeError(f"curve_fit() got an unexpected keyword argument {name!r}")
    return method or ("trf" if is_bounded else "lm")


def _loss(kwargs: dict[str, Any]) -> Any:
    loss = kwargs.get("loss", "linear")
    if callable(loss):
        return lambda squares: loss(squares)[0]
    if loss != "linear" and loss not in ROBUST_LOSSES:
        raise InputError(f"Unknown loss {loss!r}. Use one of: linear, {', '.join(ROBUST_LOSSES)}.")
    return ROBUST_LOSSES.get(loss)


def _step(kwargs: dict[str, Any]) -> float | None:
    """The relative step of a difference, if the caller chose one."""
    if kwargs.get("diff_step") is not None:
        return float(np.max(kwargs["diff_step"]))
    return math.sqrt(max(kwargs["epsfcn"], 2.0**-52)) if kwargs.get("epsfcn") else None


def _warn(message: str) -> None:
    from scipy.optimize import OptimizeWarning

    warnings.warn(message, OptimizeWarning, stacklevel=4)

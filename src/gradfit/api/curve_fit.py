"""`curve_fit`: SciPy's interface to gradfit's solver."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit.api.curve_data import read_bounds, read_data, read_sigma
from gradfit.api.curve_problem import ROBUST_LOSSES, Curve, Transform, copy_of
from gradfit.api.functions import positional_arguments
from gradfit.api.options import Options
from gradfit.data.binding import Names
from gradfit.data.rows import Rows
from gradfit.engine.state import BUDGET_SPENT, STALLED
from gradfit.errors import InputError
from gradfit.results.findings import Findings
from gradfit.search.automatic import Automatic
from gradfit.search.refusals import check_representable, undefined_everywhere
from gradfit.solvers.estimate import Estimate
from gradfit.solvers.plan import plan_for
from gradfit.solvers.problem import Problem, Watcher

_READ = {"maxfev", "max_nfev", "epsfcn", "diff_step", "col_deriv", "loss", "f_scale"}
# These tune SciPy's solvers. Ours scales itself, and goes on until no digit changes.
_IGNORED = {"ftol", "xtol", "gtol", "factor", "diag", "x_scale", "verbose"}
_IGNORED |= {"tr_solver", "tr_options", "jac_sparsity", "workers"}
_FEW_ROWS = 20  # too few for the residuals to give a false minimum away


def curve_fit(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = (-math.inf, math.inf),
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
    pairs = read_bounds(bounds, len(names))
    method = _method(method, bool(pairs), jac, kwargs)
    if pairs and not all(low <= value <= high for value, (low, high) in zip(start, pairs)):
        raise InputError("Initial guess is outside of provided bounds. Change p0 or the bounds.")
    x, y, sigma = read_data(xdata, ydata, sigma, check_finite, nan_policy)
    options = Options(
        dict(zip(names, start)),
        dict(zip(names, pairs)) or None,
        None,
        "squares",
        "auto",
        bool(absolute_sigma),
    )
    if len(y) == 1:  # one value stands for as many as the function returns
        y = y.repeat(np.size(f(copy_of(x), *np.array(start or _plain_start(names, options)))))
    if method == "lm" and len(names) > len(y):
        raise TypeError(
            f"The number of func parameters={len(names)} is above that of the data points={len(y)}. "
            "Add data, or use a simpler function."
        )
    weights, factor = read_sigma(sigma, len(y))
    curve, loss = Curve(f, x, y, weights, names), _loss(kwargs)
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
        x_is_finite = type(x) is np.ndarray and check_finite is None and nan_policy is None
        problem = curve.traced(options, x_is_finite) or curve.called(options, jacobian, None, step)
        found = _solve(problem, options, most_calls)
    if transform:
        options.start = options.start or found.params()  # plain squares serve to find a start
        found = _solve(curve.called(options, jacobian, transform, step), options, most_calls)

    values, covariance = np.array(list(found.params().values())), _covariance(found, method)
    if found.estimate.status == STALLED:
        _warn("No step lowers the loss, but its slope is not zero: the function may be noisy or have jumps.")
    if found.estimate.rank < len(names) or found.estimate.error_scale == math.inf:
        _warn("Covariance of the parameters could not be estimated")
    return (values, covariance, *_details(found, method, transform)) if full_output else (values, covariance)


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


def _plain_start(names: Names, options: Options) -> list[float]:
    """Where SciPy starts without p0: at 1, or inside the bounds."""

    def inside(low: float, high: float) -> float:
        if math.isinf(high):
            return low + 1 if math.isfinite(low) else 1.0
        return low / 2 + high / 2 if math.isfinite(low) else high - 1

    return [inside(*options.bounds.get(name, (-math.inf, math.inf))) for name in names]


class _Rationed(Problem):
    """A problem under `maxfev`. A limit below SciPy's default is meant to end the fit, so no search follows."""

    most_calls: int

    def descend(
        self, start: Any, scale: float = 0.0, watcher: Watcher | None = None, **manner: Any
    ) -> Estimate:
        if "budget" in manner:
            return super().descend(start, scale, watcher, **manner)
        model, calls = self.plan.model, self.plan.size + 1
        budget = self.most_calls // calls if model.function and not model.jacobian else self.most_calls
        estimate = super().descend(start, scale, watcher, budget=max(budget, 1), **manner)
        if estimate.status == BUDGET_SPENT and self.most_calls < 200 * calls:
            raise _not_found(f"Number of calls to function has reached maxfev = {self.most_calls}. Raise it.")
        return estimate


def _not_found(reason: str) -> RuntimeError:
    return RuntimeError(f"Optimal parameters not found: {reason}")


def _solve(problem: Problem, options: Options, most_calls: Any) -> Findings:
    if most_calls:
        problem = problem.but(most_calls=int(min(most_calls, 1e9)))
        problem.__class__ = _Rationed
    estimate = (
        Automatic(problem, options.start).solve() if options.start else _without_start(problem, options)
    )
    if not math.isfinite(estimate.loss):
        raise undefined_everywhere(problem, estimate.point)
    if estimate.status == BUDGET_SPENT:
        raise _not_found("The descent did not end within its steps. Give p0, bounds, or a higher maxfev.")
    return Findings(problem.plan, estimate, problem, ())


def _without_start(problem: Problem, options: Options) -> Estimate:
    """The search and SciPy's start back each other up. A search by real calls is slow, so it comes second."""
    plan, automatic = problem.plan, Automatic(problem, {})
    if plan.linear == plan.size:
        return automatic.solve()
    attempts = [automatic.solve, lambda: problem.descend(problem.point(_plain_start(plan.free, options)))]
    first, second = attempts[::-1] if plan.model.function else attempts
    estimate = first()
    if problem.source.count < _FEW_ROWS or automatic.is_poor(estimate):
        other = second()
        estimate = other if problem.is_better(other, estimate) else estimate
    check_representable(automatic, estimate, plan.model.columns)
    return estimate


def _covariance(found: Findings, method: str) -> np.ndarray:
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


def _warn(message: str) -> None:
    from scipy.optimize import OptimizeWarning

    warnings.warn(message, OptimizeWarning, stacklevel=3)


def _details(found: Findings, method: str, transform: Transform | None) -> tuple[dict[str, Any], str, int]:
    """infodict, mesg and ier."""
    rows, model, params = found.problem and found.problem.source, found.plan.model, found.params()
    assert isinstance(rows, Rows)
    calls = getattr(model.function, "calls", len(found.estimate.history))
    if transform:
        transform.loss = None  # the residuals are given as they are before a robust loss
    plan = plan_for(model, (), False)
    point = np.array([params[name] for name in plan.inputs])
    table = plan.program.evaluate(rows.columns[: rows.inputs], point, plan.size * (method == "lm"))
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

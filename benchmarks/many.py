"""100,000 curves of 50 rows whose true parameters differ, with standard errors."""

import numpy as np

import gradfit
from benchmarks.fits import scipys
from benchmarks.models import MODELS
from benchmarks.starts import as_function
from benchmarks.timing import best_times, heading, row

CURVES, LOOPED, MAPPED = 100_000, 1_000, 10_000
X = np.linspace(0.1, 10, 50)


def optimistix_solver(model, x, mapped=False):
    """Values and standard errors, compiled by JAX in float64."""
    import jax
    import optimistix

    jax.config.update("jax_enable_x64", True)
    function = as_function(model.formula, model.truth, vars(jax.numpy))
    solver = optimistix.LevenbergMarquardt(rtol=1e-8, atol=1e-8)

    def residuals(values, y):
        return function(x, *values) - y

    def solve(y, start):
        values = optimistix.least_squares(residuals, solver, start, y, throw=False).value
        slopes, misses = jax.jacfwd(residuals)(values, y), residuals(values, y)
        variances = (
            jax.numpy.diag(jax.numpy.linalg.inv(slopes.T @ slopes))
            * (misses @ misses)
            / (len(x) - len(start))
        )
        return values, jax.numpy.sqrt(variances)

    return jax.jit(jax.vmap(solve) if mapped else solve)


def batch(model, count):
    """Each true value lies within 30% of the model's, and each start within 5% of the truth."""
    random = np.random.default_rng(0)
    truth = np.array(list(model.truth.values())) * random.uniform(0.7, 1.3, (count, len(model.truth)))
    clean = model.function(X, *truth.T[:, :, None])
    y = clean + 0.02 * np.ptp(clean, axis=1, keepdims=True) * random.normal(size=clean.shape)
    return y, truth * random.uniform(0.95, 1.05, truth.shape)


def compare(name, model):
    """The peers' times are scaled up from the first `LOOPED` and `MAPPED` curves."""
    (y, starts), function = batch(model, CURVES), model.function
    named, mapped = dict(zip(model.truth, starts.T)), optimistix_solver(model, X, mapped=True)
    jobs = (
        lambda: gradfit.fit_many(model.formula, X, y, start=named),
        lambda: gradfit.fit_many(model.formula, X, y),
        lambda: [scipys(function, X, one, dict(zip(named, start))) for one, start in zip(y[:LOOPED], starts)],
        lambda: np.asarray(mapped(y[:MAPPED], starts[:MAPPED])[1]),
    )
    expected = np.array([np.sum((function(X, *found[0]) - one) ** 2) for found, one in zip(jobs[2](), y)])
    for job in jobs[:2]:
        assert (job().rss[:LOOPED] <= expected * (1 + 1e-7)).all()
    started, unstarted, loop, jax = best_times(*jobs)
    row(f"{name}, with a start", started, "a `curve_fit` loop", loop * CURVES / LOOPED, 50)
    row(f"{name}, with a start", started, "optimistix under `vmap`", jax * CURVES / MAPPED, 10)
    row(f"{name}, no start", unstarted, "a `curve_fit` loop with a start", loop * CURVES / LOOPED, 15)


def run():
    heading()
    for name, model in MODELS.items():
        compare(name, model)
    random = np.random.default_rng(0)
    y = (
        random.uniform(2, 5, (10_000, 1)) * np.exp(-X / 2)
        + random.random((10_000, 1))
        + random.normal(0, 0.1, (10_000, 50))
    )
    large, small = best_times(
        *[lambda n=n: gradfit.fit_many("decay", X, y[:n], shared="tau") for n in (10_000, 1_000)]
    )
    row("a shared fit of 10,000 groups", large, "12 times one of 1,000", 12 * small, 1)

"""Errors in x beside ODRPACK, from the same start and with standard errors; and the bootstrap beside a loop."""

import numpy as np
import odrpack
from scipy.optimize import curve_fit

import gradfit
from benchmarks.fits import ours
from benchmarks.models import MODELS
from benchmarks.timing import check_same, heading, race

SIGMA_X = 0.02  # x runs from 0.1 to 10
RESAMPLES = SIMULATIONS = 1_000
NOISES = {
    "normal": (lambda random, curve: random.normal(curve, 0.2), {}),
    "outliers": (lambda random, curve: curve + 0.2 * random.standard_t(3, len(curve)), {"loss": "huber"}),
    "relative": (lambda random, curve: random.normal(curve, 0.1 * curve), {"loss": "relative"}),
    "counts": (lambda random, curve: random.poisson(curve), {"loss": "poisson"}),
    "errors in x": (lambda random, curve: random.normal(curve, 0.1), {"sigma": 0.1, "sigma_x": 0.1}),
}


def against_odrpack(name, model, rows, target):
    (x, y), function = model.data(rows), model.function
    sigma = 0.02 * np.ptp(function(x, **model.truth))
    x = x + SIGMA_X * np.random.default_rng(1).normal(size=rows).clip(-4, 4)

    def theirs():
        found = odrpack.odr_fit(
            lambda x, values: function(x, *values),
            x,
            y,
            list(model.start.values()),
            weight_x=SIGMA_X**-2,
            weight_y=sigma**-2,
        )
        return found.beta, np.sqrt(np.diag(found.cov_beta))

    def job():
        return ours(model.formula, x, y, sigma=sigma, sigma_x=SIGMA_X, start=model.start)

    for mine, other in zip(job(), theirs()):
        check_same(mine, other, 1e-3)
    race(f"errors in x, {name}, {rows:,} rows", job, {"`odrpack`": theirs}, target)


def bootstrap(name, model):
    (x, y), function = model.data(100), model.function
    fit = gradfit.fit(model.formula, x, y, start=model.start)
    values, curve, residuals = list(fit.params.values()), fit.predict(x), fit.residuals

    def loop():
        draws = np.random.default_rng(0).choice(residuals, (RESAMPLES, len(x)))
        return np.array([curve_fit(function, x, curve + draw, values)[0] for draw in draws])

    check_same(
        [values.std() for values in fit.bootstrap(RESAMPLES).params.values()], loop().std(axis=0), 0.15
    )
    work = f"{RESAMPLES:,} bootstrap fits, {name}, 100 rows"
    race(work, lambda: fit.bootstrap(RESAMPLES).params, {"a `curve_fit` loop": loop}, 50)


def coverage(name, model):
    """The least and the greatest share, over the parameters, of 95% bootstrap intervals that hold the truth."""
    x = np.linspace(0.1, 10, 100)
    curve = model.function(x, **model.truth)
    for kind, (draw, options) in NOISES.items():
        hits = []
        for seed in range(SIMULATIONS):
            random = np.random.default_rng([seed, 1])
            measured = x + options.get("sigma_x", 0) * random.normal(size=len(x))
            fit = gradfit.fit(model.formula, measured, draw(random, curve), start=model.truth, **options)
            refits = fit.bootstrap(200, seed)
            hits.append([np.searchsorted(refits.interval(p), true) == 1 for p, true in model.truth.items()])
        shares = np.mean(hits, axis=0)
        print(f"| {name} | {kind} | {shares.min():.1%} | {shares.max():.1%} |", flush=True)


def run():
    heading()
    for rows, target in ((100, 3), (100_000, 10), (1_000_000, 10)):
        for name, model in MODELS.items():
            against_odrpack(name, model, rows, target)
    for name, model in MODELS.items():
        bootstrap(name, model)
    print("\n| model | noise | least coverage | greatest |\n|---|---|---|---|")
    for name in ("decay", "peak"):
        coverage(name, MODELS[name])

"""Single fits through `gradfit.fit`, with standard errors, from the same start as the peer."""

import itertools

import lmfit
import numpy as np
from scipy.optimize import curve_fit

import gradfit
from benchmarks.models import MODELS
from benchmarks.timing import check_same, heading, race


def ours(*arguments, **options):
    fit = gradfit.fit(*arguments, **options)
    return fit.params, fit.errors


def scipys(function, x, y, start, **options):
    values, covariance = curve_fit(function, x, y, list(start.values()), **options)
    return values, np.sqrt(np.diag(covariance))


def against_curve_fit(name, model, rows, target):
    (x, y), function = model.data(rows), model.function
    jobs = lambda: ours(model.formula, x, y, start=model.start), lambda: scipys(function, x, y, model.start)
    for mine, theirs in zip(*[job() for job in jobs]):
        check_same(mine, theirs, 1e-3)
    race(f"{name}, {rows:,} rows", jobs[0], {"`curve_fit`": jobs[1]}, target)


def new_formula(name, model):
    (x, y), numbers, function = model.data(100), itertools.count(), model.function
    race(
        f"{name}, a formula never seen, 100 rows",
        lambda: ours(f"{model.formula} + {next(numbers) + 1}e-20", x, y, start=model.start),
        {"lmfit": lambda: lmfit.Model(function).fit(y, x=x, **model.start)},
        3,
    )


def without_a_start(name, model):
    x, y = model.data(1_000_000)
    started = {"gradfit with a start": lambda: ours(model.formula, x, y, start=model.start)}
    race(f"{name}, no start, 1,000,000 rows", lambda: ours(model.formula, x, y), started, 0.5)


def polynomial(rows, target):
    """On its own shape the test of the noise passes. On a peak it fails, and the errors are worked out anew."""
    x, peak = MODELS["peak"].data(rows)
    own = np.polyval(np.polyfit(x, peak, 5), x) + np.random.default_rng(0).normal(0, 0.05, rows)
    for name, y in (("degree 5", own), ("degree 5 that misses a peak", peak)):
        check_same(ours("poly5", x, y)[0], np.polyfit(x, y, 5)[::-1])
        peers = {"`polyfit`": lambda y=y: np.polyfit(x, y, 5, cov=True)}
        race(f"{name}, {rows:,} rows", lambda y=y: ours("poly5", x, y), peers, target)


def run():
    heading()
    for (rows, target), (name, model) in itertools.product(
        ((100, 5.7), (10_000, 4), (1_000_000, 8)), MODELS.items()
    ):
        against_curve_fit(name, model, rows, target)
    for rows, target in ((100, 2), (10_000, 2), (1_000_000, 8)):
        polynomial(rows, target)
    for job, name in itertools.product((new_formula, without_a_start), MODELS):
        job(name, MODELS[name])

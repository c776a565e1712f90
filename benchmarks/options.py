"""Kinds of input and of noise, and small batches, beside the SciPy or statsmodels code that does the same."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import curve_fit, least_squares, minimize

import gradfit
from benchmarks.timing import check_same, heading, race

FORMULA, TRUTH = "a*x^n/(k^n + x^n) + c", (7, 1.5, 2, 1)
START = {"a": 6.0, "n": 1.3, "k": 2.3, "c": 0.9}
P0 = list(START.values())


def curve(x, a, n, k, c):
    return a * x**n / (k**n + x**n) + c


def sandwich(x, y, kind, **options):
    values = curve_fit(curve, x, y, P0)[0]
    slopes = (curve(x, *(values + 1e-6 * np.eye(4)).T[..., None]) - curve(x, *values)).T / 1e-6
    return sm.OLS(y - curve(x, *values), slopes).fit(cov_type=kind, cov_kwds=options).bse


def single_fits(rows, random):
    x = np.linspace(0.1, 12, rows)
    clean = curve(x, *TRUTH)
    y, uneven = clean + random.normal(0, 0.1, rows), clean * random.normal(1, 0.05, rows)
    smooth = clean + np.convolve(random.normal(0, 0.1, rows + 4), np.ones(5), "valid")
    frame, lists = pd.DataFrame({"x": x, "y": y}), (x.tolist(), y.tolist())
    sides, limited = np.where(y < 2, -1, 0), np.maximum(y, 2)

    def proportional(p):
        sd = np.exp(p[4]) * np.abs(values := curve(x, *p[:4]))
        return np.sum(np.log(sd) + ((uneven - values) / sd) ** 2 / 2)

    def innovations(p):
        misses, rho = smooth - curve(x, *p[:4]), np.tanh(p[4])
        return np.r_[misses[0] * np.sqrt(1 - rho**2), misses[1:] - rho * misses[:-1]] * (1 - rho**2) ** (
            -0.5 / rows
        )

    def censored(p):
        z = (limited - curve(x, *p[:4])) / np.exp(p[4])
        return -np.sum(np.where(sides < 0, stats.norm.logcdf(z), -z * z / 2 - p[4]))

    def with_prior(p):
        return np.r_[curve(x, *p) - y, p[1] - 1.5] / 0.1

    def compare(work, peer, theirs, model=FORMULA, data=(x, y), **options):
        race(
            f"{work}, {rows:,} rows",
            lambda: gradfit.fit(model, *data, start=START, **options).errors,
            {peer: theirs},
            2,
        )

    check_same(
        gradfit.fit(FORMULA, x, smooth, noise="ar1").params,
        least_squares(innovations, [*P0, 0.5]).x[:4],
        0.01,
    )
    compare("lists", "`curve_fit`", lambda: curve_fit(curve, *lists, P0), data=lists)
    compare("a Python function", "`curve_fit`", lambda: curve_fit(curve, x, y, P0), model=curve)
    compare(
        "`where`",
        "`curve_fit`",
        lambda: curve_fit(curve, x[x > 0.5], y[x > 0.5], P0),
        data=(frame,),
        where="x > 0.5",
    )
    compare("weights of 1/y²", "`curve_fit`", lambda: curve_fit(curve, x, y, P0, y), weights="1/y^2")
    compare("uneven noise, found", "statsmodels HC3", lambda: sandwich(x, uneven, "HC3"), data=(x, uneven))
    compare(
        "smoothed noise, found",
        "statsmodels HAC",
        lambda: sandwich(x, smooth, "HAC", maxlags=8),
        data=(x, smooth),
    )
    compare(
        "a noise formula",
        "`minimize`",
        lambda: minimize(proportional, [*P0, -3]),
        data=(x, uneven),
        noise="s*prediction",
    )
    compare(
        "`ar1`",
        "`least_squares`",
        lambda: least_squares(innovations, [*P0, 0.5], method="lm"),
        data=(x, smooth),
        noise="ar1",
    )
    compare(
        "censored rows",
        "`minimize`",
        lambda: minimize(censored, [*P0, -2]),
        data=(x, limited),
        censored=sides,
    )
    compare(
        "a prior",
        "`least_squares`",
        lambda: least_squares(with_prior, P0, method="lm"),
        sigma=0.1,
        priors={"n": (1.5, 0.1)},
    )


def batches(count, random):
    x = np.linspace(0.1, 12, 16)
    y = curve(x, *TRUTH) + random.normal(0, 0.1, (count, len(x)))

    def together(_, n, *own):
        a, k, c = np.reshape(own, (3, -1, 1))
        return curve(x, a, n, k, c).ravel()

    race(
        f"{count} curves",
        lambda: gradfit.fit_many(FORMULA, x, y, start=START).errors,
        {"a `curve_fit` loop": lambda: [curve_fit(curve, x, one, P0) for one in y]},
        2,
    )
    race(
        f"{count} curves that share a parameter",
        lambda: gradfit.fit_many(FORMULA, x, y, start=START, shared="n").errors,
        {
            "`curve_fit`": lambda: curve_fit(
                together, None, y.ravel(), [1.3, *np.repeat([6, 2.3, 0.9], count)]
            )
        },
        2,
    )


def run():
    random = np.random.default_rng(0)
    heading()
    for rows in (40, 20_000):
        single_fits(rows, random)
    for count in (2, 8, 96):
        batches(count, random)

"""Every other feature beside the fastest peer for that job, on formulas that the solver was not tuned on."""

import iminuit
import lmfit
import numpy as np
import pandas as pd
import statsmodels.api as sm
from iminuit.cost import LeastSquares
from sklearn.linear_model import LinearRegression

import gradfit
from benchmarks.fits import ours, scipys
from benchmarks.many import optimistix_solver
from benchmarks.models import MODELS, OTHERS, Model
from benchmarks.timing import best_times, check_same, heading, race, row

PEAK = MODELS["peak"]


def peak_jacobian(x, a, m, s, c):
    z = (x - m) / s
    bell = np.exp(-0.5 * z * z)
    slope = a / s * bell * z
    return np.array([bell, slope, slope * z, np.ones_like(x)]).T


def by_minuit(function, x, y, start, sigma=1.0):
    minuit = iminuit.Minuit(LeastSquares(x, y, sigma, function), **start)
    minuit.strategy = 0
    return minuit.migrad()


def plain(name, model, rows, jacobian=None):
    (x, y), function, start = model.data(rows), model.function, model.start
    check_same(ours(model.formula, x, y, start=start)[0], scipys(function, x, y, start)[0], 1e-3)
    peers = {"`curve_fit`": lambda: scipys(function, x, y, start)}
    if rows <= 10_000:
        peers["lmfit"] = lambda: lmfit.Model(function).fit(y, x=x, **start)
        peers["iminuit"] = lambda: by_minuit(function, x, y, start)
    if jacobian:
        peers["`curve_fit` with a Jacobian"] = lambda: scipys(function, x, y, start, jac=jacobian)
        solve, first = optimistix_solver(model, x), np.array(list(start.values()))
        peers["optimistix"] = lambda: np.asarray(solve(y, first)[1])
    race(f"{name}, {rows:,} rows", lambda: ours(model.formula, x, y, start=start), peers, 2)


def options(rows):
    (x, y), function, start = PEAK.data(rows), PEAK.function, PEAK.start
    sigma, counts = 0.05 + x / 100, np.random.default_rng(0).poisson(np.exp(4 - 0.3 * x)) * 1.0
    design = sm.add_constant(x)
    cases = {
        "sigma": ({"sigma": sigma}, {"sigma": sigma, "absolute_sigma": True}),
        "bounds": ({"bounds": dict.fromkeys(start, (0, 10))}, {"bounds": (0, 10)}),
        "huber": ({"loss": "huber"}, {"loss": "huber", "f_scale": 0.08, "method": "trf"}),
        "cauchy": ({"loss": "cauchy"}, {"loss": "cauchy", "f_scale": 0.14, "method": "trf"}),
    }
    for name, (mine, theirs) in cases.items():
        peers = {
            "`curve_fit` with a Jacobian": lambda theirs=theirs: scipys(
                function, x, y, start, jac=peak_jacobian, **theirs
            )
        }
        race(
            f"{name}, {rows:,} rows",
            lambda mine=mine: ours(PEAK.formula, x, y, start=start, **mine),
            peers,
            2,
        )
    peers = {"statsmodels `GLM`": lambda: sm.GLM(counts, design, sm.families.Poisson()).fit([3.5, -0.2]).bse}
    race(
        f"poisson, {rows:,} rows",
        lambda: ours("exp(a + b*x)", x, counts, start={"a": 3.5, "b": -0.2}, loss="poisson"),
        peers,
        2,
    )


def afterwards(rows):
    (x, y), function, start = PEAK.data(rows), PEAK.function, PEAK.start
    fit, peer = gradfit.fit(PEAK.formula, x, y, start=start), lmfit.Model(function).fit(y, x=x, **start)
    values = list(fit.params.values())
    race(f"`predict`, {rows:,} points", lambda: fit.predict(x), {"NumPy": lambda: function(x, *values)}, 1)
    race(
        f"`band`, {rows:,} points",
        lambda: fit.band(x),
        {"lmfit": lambda: peer.eval_uncertainty(x=x, sigma=2)},
        1,
    )
    minos = {
        "iminuit `minos`": lambda: by_minuit(function, x, y, fit.params, fit.residual_sd).minos("s", cl=0.95)
    }
    race(f"`interval`, {rows:,} rows", lambda: fit.interval("s"), minos, 1)


def choosing(rows):
    x, y = PEAK.data(rows)
    loop = {
        "a `Chebyshev.fit` for each degree": lambda: [np.polynomial.Chebyshev.fit(x, y, k) for k in range(21)]
    }
    race(f"`poly`, {rows:,} rows", lambda: gradfit.fit("poly", x, y).params, loop, 1)


def many_parameters(peaks, rows):
    random, x = np.random.default_rng(0), np.linspace(0, peaks + 1, rows)
    truth = {
        f"{name}{k}": value
        for k in range(peaks)
        for name, value in zip("ams", (random.uniform(1, 3), k + 1, 0.2))
    }
    start = {name: value + random.uniform(-0.04, 0.04) for name, value in truth.items()}
    model = Model(" + ".join(f"a{k}/(1 + ((x - m{k})/s{k})^2)" for k in range(peaks)), truth, start)

    def jacobian(x, *values):
        a, m, s = np.reshape(values, (-1, 3)).T[:, :, None]
        z = (x - m) / s
        shape = 1 / (1 + z * z)
        slope = 2 * a / s * z * shape * shape
        return np.stack([shape, slope, slope * z], axis=1).reshape(-1, len(x)).T

    function = model.function
    y = function(x, **truth) + random.normal(0, 0.02, rows)
    peers = {"`curve_fit` with a Jacobian": lambda: scipys(function, x, y, start, jac=jacobian)}
    race(f"{3 * peaks} parameters, {rows:,} rows", lambda: ours(model.formula, x, y, start=start), peers, 2)


def linear(rows, columns, target):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, columns)), columns=[f"x{k}" for k in range(columns)])
    names = list(frame)
    frame["y"] = frame.to_numpy() @ random.normal(size=columns) + random.normal(size=rows)
    formula, inputs = "y = b + " + " + ".join(f"w{name}*{name}" for name in names), frame[names]
    peers = {"`LinearRegression`": lambda: LinearRegression().fit(inputs, frame["y"])}
    race(f"linear, a data frame of {rows:,} × {columns}", lambda: ours(formula, data=frame), peers, target)


def run():
    heading()
    for rows in (100, 10_000, 1_000_000):
        plain("peak", PEAK, rows, peak_jacobian)
        for name, model in OTHERS.items():
            plain(name, model, rows)
    plain("peak", PEAK, 10_000_000)
    for rows in (100, 100_000):
        options(rows)
        afterwards(rows)
        choosing(rows)
    row("`auto`, 200 rows", *best_times(lambda: gradfit.fit("auto", *PEAK.data(200))), "the limit", 0.5, 1)
    many_parameters(10, 1_000)
    many_parameters(167, 5_000)
    for rows, columns, target in ((200, 5, 2), (500_000, 16, 4), (500_000, 20, 4), (20_000, 500, 2)):
        linear(rows, columns, target)

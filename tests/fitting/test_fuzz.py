"""Whatever the formula, the data and the options, every call gives a result or an `InputError`."""

import warnings
from contextlib import suppress

import numpy as np
import pytest
from matplotlib.figure import Figure

import gradfit
from gradfit.formula.catalogue import CATALOGUE

UNARY = ["exp", "log", "sqrt", "sin", "tanh", "abs", "atanh", "erf", "expm1", "sign", "-"]


def random_formula(random, depth=3):
    if not depth or random.random() < 0.15:
        return str(random.choice(["x", "x", "a", "b", "c", "2", "0.5"]))
    one, other = random_formula(random, depth - 1), random_formula(random, depth - 1)
    forms = [f"({one} {sign} {other})" for sign in "+-**//^"] + [f"{random.choice(UNARY)}({one})"] * 3
    return str(random.choice([*forms, f"max({one}, {other})", f"where(x < c, {one}, {other})"]))


def random_case(random):
    rows = int(random.choice([1, 2, 4, 9, 40]))
    x = random.choice([1, 1, 1, 1e-9, 1e9]) * (np.linspace(0, 5, rows) + random.choice([0, 0, -2, 2000]))
    x = x if random.random() < 0.9 else np.zeros(rows)
    shapes = [
        np.zeros((3, rows)),
        np.ones((3, rows)),
        random.poisson(3, (3, rows)),
        random.normal(size=(3, rows)),
    ]
    y = [*shapes, np.exp(-np.arange(rows) / 9) + 0.02 * shapes[3]][random.integers(5)] * random.choice(
        [1, 1, 1, 1e-30, 1e17, 1e200]
    )
    y[random.random(y.shape) < random.choice([0, 0, 0.2])] = np.nan
    model = (
        random_formula(random)
        if random.random() < 0.7
        else str(random.choice([*CATALOGUE, "poly3", "gaussian + gaussian"]))
    )
    names = [
        name for name in "abc" if name in model.replace("abs", "").replace("max", "").replace("tanh", "")
    ] or ["offset"]
    name, value = str(random.choice(names)), float(random.choice([0, 1, -3, 1e-12, 1e200]))
    options = {
        "loss": str(random.choice(["huber", "cauchy", "relative", "poisson"])),
        str(random.choice(["sigma", "weights"])): random.choice([1e-200, 0.1, 1, 1e200])
        * random.uniform(0.5, 2, rows),
        "start": {name: value},
        "bounds": {name: (min(value, 0), None)},
        "fixed": {name: value},
        "method": gradfit.Adam(epochs=5, learning_rate=random.choice([None, 0.1])),
    }
    chosen = {key: option for key, option in options.items() if random.random() < 0.2}
    return model, x, y, chosen, name


def with_stated_noise(random, y, options, name):
    """One of the options that say more of the noise, mostly without those that it would refuse."""
    rows, size = y.shape[1], random.choice([1e-200, 0.1, 1, 1, 1e200])
    formulas = [
        "s*prediction",
        "s*prediction^p",
        "sqrt(u^2 + (v*prediction)^2)",
        "u + v*x",
        "exp(u*x)",
        "0.5",
        "u*v",
    ]
    choices = [
        {"noise": str(random.choice(formulas))},
        {"noise": "ar1"},
        {"noise": "scaled", "sigma": size},
        {"sigma": size * (np.eye(rows) + 0.5), "noise": str(random.choice(["auto", "scaled"]))},
        {"censored": random.choice([-1, 0, 0, 1], rows)},
        {"priors": {name: (random.choice([0, 2, 1e17]), size)}},
        {"loss": "binomial", "trials": random.choice([1, 7, 1e12])},
    ]
    stated = choices[random.integers(len(choices))]
    if random.random() < 0.7:
        options = {key: option for key, option in options.items() if key in ("start", "bounds", "fixed")}
    if "trials" in stated:
        y = np.rint(y.clip(0, 1) * stated["trials"])
    return y, options | stated


def with_errors_in_x(random, y, options, name):
    sigma, sigma_x = random.choice([1e-200, 1e-9, 0.1, 0.1, 0.1, 1, 1, 1e200], 2)
    uneven = sigma_x * random.choice([0, 1, 2], y.shape[1])
    kept = {key: option for key, option in options.items() if key not in ("weights", "method")}
    noise = {"sigma": sigma, "sigma_x": [sigma_x, uneven, {"x": "0.1*abs(x)"}][random.integers(3)]}
    return y, kept | noise | {"noise": str(random.choice(["auto", "scaled"]))}


def use(fit, path):
    name = next(iter(fit.params), "a")
    str(fit), fit.covariance, fit.history, fit.derived
    for question in (
        lambda: fit.interval(name),
        lambda: fit.band([0.5, 3], kind="prediction"),
        lambda: fit.invert(0.5),
        lambda: fit.residuals,
        lambda: str(fit.bootstrap(4)),
    ):
        with suppress(gradfit.InputError):
            question()
    fit.save(path)
    assert gradfit.load(path).params == fit.params


def run_case(seed, path, extend=None):
    """Returns how many fits came of it."""
    model, x, y, options, name = random_case(np.random.default_rng(seed))
    if extend:
        y, options = extend(np.random.default_rng([seed, 1]), y, options, name)
    fits = []
    with warnings.catch_warnings(action="ignore", category=gradfit.FitWarning):
        with suppress(gradfit.InputError):
            fits.append(gradfit.fit(model, x, y[0], **options))
        with suppress(gradfit.InputError):
            many = gradfit.fit_many(model, x, y, shared=[name][: seed % 2], **options)
            str(many), many.columns()
            fits += filter(None, list(many)[:1])
        for fit in fits:
            use(fit, path)
        if fits and len(fits[0].params) > 1 and seed % 7 == 0:
            with suppress(gradfit.InputError):
                fits[0].contour(*list(fits[0].params)[:2], ax=Figure().subplots(), levels=0.9)
    return len(fits)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_every_call_gives_a_result_or_an_input_error(first, tmp_path):
    assert sum(run_case(seed, tmp_path / "fit.json") for seed in range(first, first + 50)) > 15


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_so_does_every_call_with_a_stated_noise(first, tmp_path):
    assert (
        sum(run_case(seed, tmp_path / "fit.json", with_stated_noise) for seed in range(first, first + 50)) > 8
    )


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_so_does_every_call_with_errors_in_x(first, tmp_path):
    assert (
        sum(run_case(seed, tmp_path / "fit.json", with_errors_in_x) for seed in range(first, first + 50)) > 8
    )

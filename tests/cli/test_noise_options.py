"""The command's options for the noise give what the library's do."""

import numpy as np
import pytest

import gradfit

X = np.arange(1.0, 31)
COVARIANCE = 0.5 ** np.abs(X[:, None] - X)


@pytest.fixture
def data(folder):
    random = np.random.default_rng(0)
    hits = random.binomial(40, 0.2 + 0.02 * X)
    columns = {"x": X, "y": hits, "n": np.full(30, 40), "side": np.where(hits < 10, -1, 0), "g": X % 2}
    np.savetxt(
        "data.csv", np.transpose([*columns.values()]), "%g", ",", header=",".join(columns), comments=""
    )
    np.savetxt("matrix.csv", COVARIANCE, delimiter=",")
    return columns


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ('--noise "s*prediction^p" --fixed p=0.5', {"noise": "s*prediction^p", "fixed": {"p": 0.5}}),
        ("--noise ar1", {"noise": "ar1"}),
        ("--noise scaled --sigma n", {"noise": "scaled", "sigma": "n"}),
        ("--covariance matrix.csv", {"sigma": COVARIANCE}),
        ("--loss binomial --trials n", {"loss": "binomial", "trials": "n"}),
        ("--loss binomial --trials 40", {"loss": "binomial", "trials": 40}),
        ("--censored side", {"censored": "side"}),
        ("--priors w=0.7:0.01", {"priors": {"w": (0.7, 0.01)}}),
    ],
)
def test_each_option(run, data, typed, options):
    fit, found = (
        gradfit.fit("line", data=data, **options),
        run(f"fit data.csv {typed} --json -o out.csv").json,
    )
    assert found["params"] == pytest.approx(fit.params) and found["errors"] == pytest.approx(fit.errors)
    assert {name: pair["value"] for name, pair in found["noise_params"].items()} == pytest.approx(
        {name: value for name, (value, _) in fit.noise_params.items()}
    )
    assert set(fit.noise_params) <= set(gradfit.read("out.csv").names)
    many = gradfit.fit_many("line", data=data, by="g", **options)
    assert run(f"fit data.csv {typed} --by g --json").json["errors"]["w"] == pytest.approx(many.errors["w"])


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("--priors w=1", "mean:sd"),
        ("--covariance data.csv", "not a square table"),
        ("--covariance matrix.csv --sigma 1", "Give one of them"),
        ("--noise pink", "Unknown noise"),
        ("--loss binomial", "--trials"),
    ],
)
def test_a_mistake_is_named(run, data, typed, words):
    assert words in run(f"fit data.csv {typed}", 2).err

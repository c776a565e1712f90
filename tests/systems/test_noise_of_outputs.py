"""Each output's noise is tested, and allowed for, by itself."""

import pickle

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.signal import lfilter

import gradfit

CHAIN = "A = a*exp(-k1*t); B = a*k1/(k2 - k1)*(exp(-k1*t) - exp(-k2*t))"
TRUTH = {"a": 10, "k1": 0.9, "k2": 0.25}


def chain(t, a, k1, k2):
    return np.array([a * np.exp(-k1 * t), a * k1 / (k2 - k1) * (np.exp(-k1 * t) - np.exp(-k2 * t))])


def proportional(rows):
    """The table, and each value's true SD."""
    t = np.linspace(0.1, 12, rows)
    sds = 0.05 * (clean := chain(t, **TRUTH)) + 0.01
    first, second = np.random.default_rng(0).normal(clean, sds)
    return {"t": t, "A": first, "B": second}, sds


@pytest.mark.parametrize("loss", ["squares", "huber"])
@pytest.mark.parametrize("kind", ["uneven", "correlated"])
@pytest.mark.parametrize("rows", [200, 40_000])
def test_tables_with_nothing_in_common_get_the_errors_that_they_have_alone(rows, kind, loss):
    random, x = np.random.default_rng(1), np.linspace(0, 10, rows)
    clean, (own, white) = 5 * np.exp(-x / 2), random.normal(0, 0.05, (2, rows))
    noise = own * clean if kind == "uneven" else lfilter([1], [1, -0.8], own)
    tables = [{"x": x, "y": clean + noise}, {"x": x, "y": 100 * (clean + white)}]
    both = gradfit.fit(["y = a1*exp(-x/k1)", "y = a2*exp(-x/k2)"], data=tables, loss=loss)
    if (kind, loss) == ("uneven", "huber"):  # a loss turns off the test of evenness
        assert "uneven_noise" not in [note.code for note in both.notes]
        return
    alone = [gradfit.fit("y = a*exp(-x/k)", data=table, loss=loss).errors for table in tables]
    expected = {f"{name}{k}": error for k, own in enumerate(alone, 1) for name, error in own.items()}
    assert both.errors == pytest.approx(expected, 1e-3 if loss == "squares" else 0.1)
    assert f"{kind}_noise" in [note.code for note in both.notes]


@pytest.mark.parametrize("model", [CHAIN, "dA/dt = -k1*A; dB/dt = k1*A - k2*B; A(0) = a; B(0) = 0"])
def test_the_errors_are_the_sandwich_of_the_true_noise(model):
    table, sds = proportional(600)
    fit, t = gradfit.fit(model, data=table, start=TRUTH), table["t"]
    weights = np.repeat(1 / (sds**2).mean(axis=1), len(t))
    slopes = approx_fprime([*TRUTH.values()], lambda values: chain(t, *values).ravel())
    influence = np.linalg.solve(slopes.T * weights @ slopes, slopes.T * weights)
    expected = np.linalg.norm(influence * sds.ravel(), axis=1)
    assert [fit.errors[name] for name in TRUTH] == pytest.approx(expected, 0.2)
    assert gradfit.fit(model, data=table, start=TRUTH, noise="white").errors["a"] < expected[0] / 2


def test_bands_and_the_bootstrap_follow_each_outputs_noise_and_bands_are_saved(tmp_path):
    table, sds = proportional(600)
    fit, some = gradfit.fit(CHAIN, data=table, start=TRUTH), [20, 150, 500]
    fit.save(tmp_path / "fit.json")
    for same in (fit, gradfit.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert same.errors == pytest.approx(fit.errors)
        for name, own in zip("AB", sds):
            low, high = same.parts[name].band(table["t"][some], kind="prediction")
            np.testing.assert_allclose((high - low) / 2, 1.96 * own[some], 0.25)
    assert fit.bootstrap(400).errors == pytest.approx(fit.errors, 0.2)


def test_many_outputs_with_plain_noise_are_seldom_marked():
    random, x = np.random.default_rng(0), np.linspace(0, 10, 40)
    model = "; ".join(f"y{k} = a{k}*exp(-x/tau)" for k in range(12))
    tables = [
        {"x": x} | {f"y{k}": np.exp(-x / 2) + random.normal(0, 0.05, 40) for k in range(12)}
        for _ in range(200)
    ]
    fits = [gradfit.fit(model, data=table, start={"tau": 2}) for table in tables]
    assert sum(any(note.code.endswith("_noise") for note in fit.notes) for fit in fits) <= 3

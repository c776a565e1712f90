"""The default test of the noise. Expected errors are the exact sandwich of the noise that was simulated."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import matmul_toeplitz
from scipy.signal import lfilter

import gradfit
from benchmarks.noise import NOISES, coverage
from gradfit.tables import table

DECAY, TRUTH = "a*exp(-x/tau) + c", {"a": 10.0, "tau": 2.0, "c": 0.3}


def codes(fit):
    return [note.code for note in fit.notes]


def simulated(random, rows, power=0.0, rho=0.0):
    """x, y, the noise's size, and the true errors of least squares."""
    x = np.linspace(0, 10, rows)
    fall = np.exp(-x / 2)
    sizes = 0.03 * (10 * fall + 0.3) ** power
    noise = lfilter([(1 - rho**2) ** 0.5], [1, -rho], random.normal(size=rows + 200))[200:]
    influence = np.linalg.pinv(np.column_stack([fall, 2.5 * x * fall, np.ones(rows)])) * sizes
    errors = np.sqrt(np.diag(influence @ matmul_toeplitz(rho ** np.arange(rows), influence.T)))
    return x, 10 * fall + 0.3 + sizes * noise, sizes, dict(zip(TRUTH, errors))


@pytest.mark.parametrize("rows", [5_000, 100_000])
@pytest.mark.parametrize(("power", "rho"), [(1, 0), (0.5, 0), (0, 0.8), (0, -0.5), (1, 0.6)])
def test_errors_are_those_of_the_true_noise_and_values_do_not_change(rows, power, rho, random):
    x, y, sizes, errors = simulated(random, rows, power, rho)
    fit, white = (gradfit.fit(DECAY, x, y, start=TRUTH, noise=noise) for noise in ("auto", "white"))
    assert fit.params == white.params
    assert fit.errors == pytest.approx(errors, rel=0.17)
    assert codes(fit) == ["correlated_noise"] * bool(rho) + ["uneven_noise"] * bool(power)
    low, high = fit.interval("tau")
    assert (high - low) / 2 == pytest.approx(1.96 * errors["tau"], rel=0.2)
    low, high = fit.band(x[::999], kind="prediction")
    assert (high - low) / 2 == pytest.approx(1.96 * sizes[::999], rel=0.12)
    assert "(textbook " in str(fit)
    assert "textbook" not in str(white)


@pytest.mark.parametrize("noise", ["proportional", "serial 0.8", "mean of 5"])
def test_intervals_and_bands_hold_the_truth(noise):
    *shares, changed = coverage("decay", noise, 100, 200)
    assert changed > 95
    assert all(91 < each.mean() < 99 for each in shares)


@pytest.mark.parametrize("rows", [14, 40, 100, 600])
@pytest.mark.parametrize("shuffled", [False, True])
def test_white_noise_is_seldom_changed(rows, shuffled, random):
    x = random.permutation(rows) / rows * 10 if shuffled else np.linspace(0, 10, rows)
    y = 10 * np.exp(-x / 2) + random.normal(0, 0.05, (8_000, rows))
    fits, white = (gradfit.fit_many(DECAY, x, y, start=TRUTH, noise=noise) for noise in ("auto", "white"))
    assert np.mean(fits.errors["a"] != white.errors["a"]) < 0.005
    assert not {"uneven_noise", "correlated_noise"} & {*codes(fits)}


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"sigma": 0.03}, {"loss": "relative"}])
@pytest.mark.parametrize("formula", [DECAY, "poly4"])
def test_many_curves_get_the_errors_that_each_gets_alone(formula, options, random):
    kinds = [(0, 0), (1, 0), (0, 0.8), (1, 0.6)] * 2
    x, y = np.linspace(0, 10, 150), np.array([simulated(random, 150, *kind)[1] for kind in kinds])
    y[-1, :9] = y[-2, 40] = np.nan
    fits = gradfit.fit_many(formula, x, y, **options)
    for k, row in enumerate(y):
        errors = gradfit.fit(formula, x, row, **options).errors
        assert fits[k].errors == pytest.approx(errors, rel=1e-3)
        assert {name: each[k] for name, each in fits.errors.items()} == pytest.approx(errors, rel=1e-3)


@pytest.mark.parametrize(("power", "rho"), [(1, 0), (0, 0.7)])
def test_a_shared_parameter_gets_the_error_of_all_the_curves(power, rho, random):
    curves = [simulated(random, 800, power, rho) for _ in range(4)]
    fits = gradfit.fit_many(DECAY, curves[0][0], np.array([c[1] for c in curves]), shared="tau", start=TRUTH)
    assert fits.shared["tau"][1] == pytest.approx(curves[0][3]["tau"] / 2, rel=0.2)
    assert fits[1].errors["tau"] == pytest.approx(fits.shared["tau"][1])
    assert codes(fits) == codes(fits[1]) == ["correlated_noise" if rho else "uneven_noise"]


def test_a_quiet_curve_among_loud_ones_keeps_its_own_error(random):
    x, sizes = np.linspace(-1, 1, 500), np.array([[0.01], [1.0]])
    fits = gradfit.fit_many("a + b*x", x, 2 * x + random.normal(0, sizes, (2, 500)), shared="b")
    assert fits.errors["a"] == pytest.approx(sizes[:, 0] / 500**0.5, rel=0.15)


def test_data_in_pieces_gets_the_same_errors(random, monkeypatch):
    monkeypatch.setattr(table, "LARGE_BYTES", 100_000)
    x, y, _, errors = simulated(random, 60_000, 1, 0.6)
    fit = gradfit.fit(DECAY, data=dd.from_pandas(pd.DataFrame({"x": x, "y": y}), 5), start=TRUTH)
    assert fit.errors == pytest.approx(gradfit.fit(DECAY, x, y, start=TRUTH).errors, rel=1e-3)
    assert fit.errors == pytest.approx(errors, rel=0.2)


@given(st.integers(0, 999), st.sampled_from([1e-30, 1, 1e30]), st.sampled_from([1, 8]))
def test_errors_do_not_depend_on_units_or_on_the_order_of_rows(seed, unit, stretch):
    random = np.random.default_rng(seed)
    x = np.linspace(0, 1, 120) ** stretch
    y, order = (1 + 9 * x) * (1 + 0.05 * NOISES["serial 0.8"][1](random, 120)), random.permutation(120)
    errors = gradfit.fit("line", x, y).errors
    moved = gradfit.fit("line", x[order], unit * y[order]).errors
    assert {name: error / unit for name, error in moved.items()} == pytest.approx(errors, rel=1e-3)


def test_drift_along_the_table_widens_the_intercept_where_x_was_taken_in_random_order(random):
    x = random.uniform(-1, 1, 4000)
    fit = gradfit.fit("a + b*x", x, x + NOISES["serial 0.8"][1](random, 4000))
    assert fit.errors == pytest.approx({"a": 3 / 4000**0.5, "b": (3 / 4000) ** 0.5}, rel=0.2)


def test_noise_that_follows_a_column_is_found_among_several(random):
    u, v = random.uniform(0, 1, (2, 3000))
    sizes = 0.01 + v**2
    fit = gradfit.fit("y = a*u + b*v + c", data={"u": u, "v": v, "y": 50 * u + random.normal(0, sizes)})
    influence = np.linalg.pinv(np.column_stack([u, v, np.ones(3000)])) * sizes
    assert list(fit.errors.values()) == pytest.approx(np.linalg.norm(influence, axis=1), rel=0.1)
    assert "changes along v" in fit.notes[0]


def test_a_stated_sigma_keeps_its_size_and_only_independence_is_tested(random):
    x, y, _, _ = simulated(random, 2000, power=1)
    assert "uneven_noise" not in codes(gradfit.fit(DECAY, x, y, sigma=0.03))
    x, y, _, errors = simulated(random, 2000, rho=0.7)
    doubled = {name: 2 * error for name, error in errors.items()}
    assert gradfit.fit(DECAY, x, y, sigma=0.06).errors == pytest.approx(doubled, rel=0.2)


@pytest.mark.parametrize("rows", [100, 2000])
@pytest.mark.parametrize(
    "missed", [lambda x: 0.02 * x * x, lambda x: np.exp(-10 * (x - 4) ** 2), lambda x: 0.3 * np.sin(5 * x)]
)
def test_a_wrong_shape_is_not_called_noise(missed, rows, random):
    x = np.linspace(0, 10, rows)
    assert codes(gradfit.fit("line", x, x + missed(x) + random.normal(0, 0.02, rows))) == ["misfit"]


@pytest.mark.parametrize(("power", "rho"), [(1, 0), (0, 0.8)])
def test_the_advice_of_the_note_can_be_followed_and_the_bootstrap_agrees(power, rho, random):
    x, y, _, _ = simulated(random, 1000, power, rho)
    fit = gradfit.fit(DECAY, x, y)
    assert not gradfit.fit(DECAY, x, y, noise=fit.notes[0].split("'")[-2]).notes
    assert fit.bootstrap(1000).errors == pytest.approx(fit.errors, rel=0.12)


def test_a_saved_fit_keeps_what_was_found(random, tmp_path):
    x, y, _, _ = simulated(random, 300, 1, 0.6)
    fit, path = gradfit.fit(DECAY, x, y), tmp_path / "fit.json"
    fit.save(path)
    loaded = gradfit.load(path)
    assert str(loaded) == str(fit)
    assert np.array_equal(loaded.band(x, kind="prediction"), fit.band(x, kind="prediction"))
    document = json.loads(path.read_text())
    document["allowance"]["level"]["column"] = 7
    path.write_text(json.dumps(document))
    with pytest.raises(gradfit.InputError, match="damaged"):
        gradfit.load(path)


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("keys", [["y"], ["x", "y"]])
@pytest.mark.parametrize("formula", ["y = a*x + b", "y = a*x + b + c*u"])
def test_sorting_a_table_by_y_does_not_make_its_noise_correlated(formula, keys, rows, random):
    x = random.normal(size=rows).round(1)
    frame = pd.DataFrame({"x": x, "u": x**2, "y": x + random.normal(size=rows)})
    fit = gradfit.fit(formula, data=frame.sort_values(keys))
    assert not fit.notes
    assert fit.errors == pytest.approx(gradfit.fit(formula, data=frame, noise="white").errors)


def test_advice_suits_repeated_x_and_a_curve_that_reaches_zero(random):
    x = np.linspace(0, 10, 200).repeat(3)
    grouped = gradfit.fit("line", x, x + random.normal(size=200).repeat(3) + random.normal(0, 0.3, 600))
    assert codes(grouped) == ["correlated_noise"]
    assert "ar1" not in grouped.notes[0]
    y = random.normal(np.maximum(x - 3, 0), 0.001 + 0.1 * np.maximum(x - 3, 0))
    (note,) = gradfit.fit("a*max(x - c, 0)", x, y).notes
    assert gradfit.fit("a*max(x - c, 0)", x, y, noise=note.split("'")[-2]).converged


@pytest.mark.parametrize("rows", [20, 200])
def test_exact_data_have_intervals_of_no_width(rows):
    x = np.linspace(0, 10, rows)
    fit = gradfit.fit(DECAY, x, 10 * np.exp(-x / 2) + 0.3)
    for name, value in TRUTH.items():
        assert fit.interval(name) == pytest.approx((value, value), rel=1e-9)


def test_a_missed_season_on_drifting_noise_is_a_misfit(random):
    x = np.linspace(0, 40, 2000)
    assert "misfit" in codes(
        gradfit.fit("line", x, x + np.sin(2 * np.pi * x) + NOISES["serial 0.8"][1](random, 2000))
    )


def test_errors_do_not_follow_what_a_function_captured_once_that_changes(random):
    x, powers = np.linspace(0, 1, 100), [1]
    y = 2 * x + random.normal(0, 0.01, 100)
    fit = gradfit.fit(lambda x, a: float(a) * x ** powers[0], x, y)
    powers[0] = 3
    assert fit.errors == pytest.approx(gradfit.fit("a*x", x, y).errors, rel=1e-5)


@pytest.mark.parametrize("sigma", [0.03, np.linspace(0.01, 0.1, 100)])
@pytest.mark.parametrize(("formula", "start"), [(DECAY, TRUTH), ("poly3", None)])
def test_short_arrays_with_sigma_give_what_lists_give(formula, start, sigma, random):
    x, y, _, _ = simulated(random, 100, rho=0.7)
    quick, plain = (gradfit.fit(formula, each, y, start=start, sigma=sigma) for each in (x, list(x)))
    assert str(quick) == str(plain)

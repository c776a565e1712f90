"""Functions that are fitted by real calls and differences."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special

import gradfit

X = np.linspace(0, 10, 50)
NOISE = np.random.default_rng(1).standard_normal(50)


def decay(x, a, tau, c):
    return float(a) * np.exp(-x / tau) + c


def peak(x, a, centre, width):
    return float(a) * np.exp(-(((x - centre) / width) ** 2))


def saturation(x, top, half):
    return float(top) * x / (half + x)


def growth(t, rate, top):
    return integrate.odeint(lambda y, _: rate * y * (1 - y / top), 0.1, t, rtol=1e-11, atol=1e-12)


def test_an_ode_gives_the_fit_of_its_closed_form():
    y = 4 / (1 + 39 * np.exp(-X)) + 0.05 * NOISE
    values, covariance = optimize.curve_fit(
        lambda t, r, k: k / (1 + (10 * k - 1) * np.exp(-r * t)), X, y, [1, 4]
    )
    result = gradfit.fit(growth, X, y, start={"rate": 0.7, "top": 3})
    assert result.converged
    np.testing.assert_allclose(list(result.params.values()), values, rtol=1e-5)
    np.testing.assert_allclose(result.covariance, covariance, rtol=1e-2)


@pytest.mark.parametrize(
    ("function", "truth"), [(decay, (300, 2, 50)), (peak, (3, 7, 0.5)), (saturation, (200, 0.7))]
)
def test_no_start_is_needed(function, truth):
    y = function(X, *truth) + 0.02 * truth[0] * NOISE
    best = function(X, *optimize.curve_fit(function, X, y, truth)[0])
    np.testing.assert_allclose(gradfit.fit(function, X, y).predict(X), best, atol=1e-4 * truth[0])
    np.testing.assert_allclose(function(X, *gradfit.curve_fit(function, X, y)[0]), best, atol=1e-4 * truth[0])


@settings(max_examples=25)
@given(st.integers(-19, 19), st.integers(-19, 19))
def test_units_do_not_matter(x_power, y_power):
    across, up, y = 10.0**x_power, 10.0**y_power, decay(X, 3, 2, 0.5) + 0.05 * NOISE
    values, covariance = optimize.curve_fit(decay, X, y, [3, 2, 0.5], ftol=1e-14)
    start = {"a": 2.5 * up, "tau": 2.5 * across, "c": 0}
    result = gradfit.fit(decay, X * across, y * up, start=start)
    assert result.history[0].params == start
    np.testing.assert_allclose(list(result.params.values()), values * [up, across, up], rtol=1e-5)
    errors = np.sqrt(covariance.diagonal()) * [up, across, up]
    np.testing.assert_allclose(list(result.errors.values()), errors, rtol=1e-3)


def test_a_peak_at_unix_seconds():
    y = peak(X, 3, 7, 1.5) + 0.05 * NOISE
    values, covariance = optimize.curve_fit(peak, X, y, [3, 7, 1.5])
    result = gradfit.fit(peak, X + 1.7e9, y, start={"a": 2, "centre": 1.7e9 + 6.5, "width": 2})
    assert result.params["centre"] - 1.7e9 == pytest.approx(values[1], abs=1e-4)
    assert result.errors["centre"] == pytest.approx(covariance[1, 1] ** 0.5, rel=1e-2)


def test_options_and_bands_agree_with_the_formula():
    y = decay(X, 3, 2, 0.5) + 0.05 * NOISE
    options = {"start": {"tau": 1, "c": 0}, "fixed": {"a": 3}, "weights": 1 + X, "loss": "huber"}
    ours, formula = (gradfit.fit(model, X, y, **options) for model in (decay, "a*exp(-x/tau) + c"))
    assert ours.params == pytest.approx(formula.params, rel=1e-5)
    np.testing.assert_allclose(ours.band([1, 12]), formula.band([1, 12]), rtol=1e-5)
    assert ours.interval("tau") == pytest.approx(formula.interval("tau"), rel=1e-4)
    assert "decay(x, a=3" in str(ours)


def test_parameters_that_trade_off_are_named():
    result = gradfit.fit(
        lambda x, a, b, c: float(a) * b * x + c, X, 6 * X + NOISE, start={"a": 1, "b": 2, "c": 1}
    )
    assert [result.errors["a"], result.errors["b"]] == [math.inf, math.inf]
    assert result.params["c"] == pytest.approx(np.polyfit(X, 6 * X + NOISE, 1)[1], abs=1e-5)


@pytest.mark.parametrize("rows", [50, 250_000])
def test_a_function_cannot_change_the_data(rows):
    def shifting(x, a, b):
        x -= b
        return float(a) * x

    x = np.linspace(0, 10, rows)
    y = 2 * (x - 3)
    assert gradfit.fit(shifting, x, y, start={"a": 1, "b": 1}).params == pytest.approx({"a": 2, "b": 3})
    assert gradfit.curve_fit(shifting, x, y, [1, 1])[0] == pytest.approx([2, 3])
    np.testing.assert_array_equal(x, np.linspace(0, 10, rows))


def test_an_error_at_a_trial_point_shortens_the_step():
    tried = []

    def function(x, a):
        tried.append(float(a))
        return math.log(a) * x

    assert gradfit.fit(function, X, -6 * X, start={"a": 1}).params["a"] == pytest.approx(math.exp(-6))
    assert min(tried) <= 0


@pytest.mark.parametrize("error", [ValueError, ZeroDivisionError, KeyError])
def test_the_functions_own_error_is_raised(error):
    def only_at_the_start(x, a):
        if a == 1:
            raise error("its own")
        return a * x

    def always(x, a):
        raise error("its own")

    for call in (
        lambda: gradfit.fit(only_at_the_start, X, X, start={"a": 1}),
        lambda: gradfit.curve_fit(only_at_the_start, X, X, [1]),
        lambda: gradfit.fit(always, X, X),
        lambda: gradfit.curve_fit(always, X, X),
    ):
        with pytest.raises(error, match="its own"):
            call()


def test_the_function_is_never_called_outside_the_bounds():
    def function(x, a):
        assert 0 <= float(a) <= 2
        return a * special.j0(x)

    y = 3 * special.j0(X)
    assert gradfit.fit(function, X, y, start={"a": 1}, bounds={"a": (0, 2)}).params["a"] == 2
    with pytest.warns(optimize.OptimizeWarning):
        assert gradfit.curve_fit(function, X, y, bounds=(0, 2))[0] == [2]


def test_saving_is_refused(tmp_path):
    result = gradfit.fit(saturation, X, saturation(X, 2, 1), start={"top": 1, "half": 1})
    with pytest.raises(gradfit.InputError, match="never holds code"):
        result.save(tmp_path / "fit.json")


def test_one_fit_leaves_nothing_behind_for_the_next():
    """Short fits share their solvers and tables, whatever their rows, weights or ending."""

    def failing(x, a, tau, c):
        return decay(x, a, tau, c) if a == 2 else {}[a]

    def nesting(x, a, tau, c):
        gradfit.curve_fit(peak, X, peak(X, 2, 5, 1) + 0.01 * NOISE, [2, 5, 1])
        return decay(x, a, tau, c)

    for rows, sigma, function in [
        (50, None, decay),
        (50, 1 + X, decay),
        (50, None, nesting),
        (23, None, decay),
        (23, 2 - X[:23] / 9, decay),
    ] * 2:
        x, y = X[:rows], decay(X[:rows], 3, 2, rows) + 0.05 * NOISE[:rows]
        with pytest.raises(KeyError):
            gradfit.curve_fit(failing, x, y, [2, 1, 0], sigma)
        expected = optimize.curve_fit(decay, x, y, [2, 1, rows], sigma, ftol=1e-14, xtol=1e-14)
        for found, theirs in zip(gradfit.curve_fit(function, x, y, [2, 1, rows], sigma), expected):
            assert found == pytest.approx(theirs, rel=1e-4)

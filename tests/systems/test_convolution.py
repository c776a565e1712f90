"""Convolution, against the closed form for a Gaussian response and against quadrature."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special

import gradfit
from gradfit import InputError

X = np.arange(200.0)
MODEL = "y = convolve(a*exp(-x/tau), irf, shift)"


def response(x, sigma=3.0):
    return 7 * np.exp(-0.5 * ((x - 30.3) / sigma) ** 2)


def closed(x, a, tau, shift, sigma=3.0):
    u, k = (x - 30.3 - shift) / sigma, sigma / tau
    return a * np.exp(k * k / 2 - k * u + special.log_ndtr(u - k))


def at_values(model, x=X, **values):
    return gradfit.fit(model, data={"x": x, "y": np.ones(len(x)), "irf": response(x)}, fixed=values)


@given(st.floats(0.5, 500), st.floats(-60, 60), st.floats(-9, 9))
def test_three_rows_to_a_sigma_give_the_closed_form_within_and_beyond_the_rows(tau, shift, decades):
    unit = 10**decades
    data = {"x": unit * X, "y": np.ones(200), "irf": response(X)}
    fit = gradfit.fit(MODEL, data=data, fixed={"a": 2, "tau": tau * unit, "shift": shift * unit})
    x = np.concatenate([X, np.random.default_rng(0).uniform(-100, 2000, 50)])
    found, exact = fit.predict(unit * x), closed(x, 2, tau, shift)
    np.testing.assert_allclose(found, exact, rtol=0, atol=2e-3 * closed(np.arange(99.0), 2, tau, 0).max())
    assert (found >= 0).all()


@pytest.mark.parametrize(
    ("text", "curve"),
    [
        ("exp(-(x/9)^0.6)", lambda s: np.exp(-((s / 9) ** 0.6))),
        (
            "3*(1 + x*(2 - sin(x/4))/5)/(1 + x) - 2",
            lambda s: 3 * (1 + s * (2 - np.sin(s / 4)) / 5) / (1 + s) - 2,
        ),
    ],
)
@pytest.mark.parametrize(
    "x", [X, np.round(X * 0.7001, 2), 200 * (X / 200) ** 1.3, X[::-1], np.delete(X, [90, 91])]
)
def test_any_curve_on_any_grid_is_the_integral(text, curve, x):
    points = np.array([26.0, 31.5, 40.0, 100.0])
    exact = [integrate.quad(lambda s, t=t: curve(s) * response(t - s), max(0, t - 60), t)[0] for t in points]
    found = at_values(f"y = a*convolve({text}, irf)", x, a=7 * 3 * np.sqrt(2 * np.pi)).predict(points)
    np.testing.assert_allclose(found, exact, atol=5e-3 * np.abs(exact).max())


def test_errors_are_the_closed_forms_and_where_selects_afterwards(random):
    y = random.normal(closed(X, 100, 20, 1.5), 0.5)
    fit = gradfit.fit(MODEL, data={"x": X, "y": y, "irf": response(X)}, where="x > 28")
    text = "a*exp(4.5/tau^2 - (x - 30.3 - shift)/tau)*erfc((9/tau - (x - 30.3 - shift))/sqrt(18))/2"
    exact = gradfit.fit(text, X, y, where="x > 28", start={"tau": 20, "shift": 1})
    assert fit.params == pytest.approx(exact.params, rel=2e-3) and fit.errors == pytest.approx(
        exact.errors, rel=1e-2
    )


def test_the_response_may_also_be_a_term(random):
    data = {"x": X, "y": random.normal(closed(X, 100, 20, 0) + 3 * response(X), 0.1), "irf": response(X)}
    fit = gradfit.fit("convolve(a*exp(-x/tau), irf) + scatter*irf", x="x", data=data)
    assert fit.params == pytest.approx({"a": 100, "tau": 20, "scatter": 3}, rel=0.01)


def test_counts_with_no_background_and_each_table_with_its_own_response(random):
    tables = [
        {"x": X, "y": random.poisson(closed(X, 5000, 20, 0, sigma)), "irf": response(X, sigma)}
        for sigma in (3, 6)
    ]
    fit = gradfit.fit(["convolve(a*exp(-x/tau), irf)"] * 2, data=tables, loss="poisson")
    assert fit.params == pytest.approx({"a": 5000, "tau": 20}, rel=0.01) and fit.reduced_chi2 < 1.3


@pytest.mark.parametrize(
    ("model", "changes", "words"),
    [
        ("y = convolve(a*x, response)", {}, "the response's column"),
        ("y = convolve(a*x*u, irf)", {"u": X}, "one column"),
        ("y = convolve(a*x)", {}, "2 to 3 arguments"),
        ("y = convolve(a*x, irf)", {"irf": 0 * X}, "area above zero"),
        ("y = convolve(a*x, irf)", {"x": X // 2}, "several values at one x"),
        ("y = convolve(1j*a*x, irf)", {}, "cannot be complex"),
    ],
)
def test_a_slip_is_named(model, changes, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(model, data={"x": X, "y": X, "irf": response(X)} | changes)

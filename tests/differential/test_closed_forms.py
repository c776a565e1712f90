"""A system with a closed form is fitted as that formula is: the same values, errors and bands."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit

T = np.linspace(0.25, 12, 48)
BATEMAN = "D*ka/(ka - ke)*(exp(-ke*{0}) - exp(-ka*{0}))"
DAMPED = "exp(-g*t)*(a*cos(sqrt(w2 - g^2)*t) + (v + g*a)/sqrt(w2 - g^2)*sin(sqrt(w2 - g^2)*t))"
PAIRS = {
    "decay": ("dy/dt = -k*y; y(0) = a", "a*exp(-k*t)", {"k": 0.4, "a": 3}),
    "logistic": (
        "dy/dt = r*y*(1 - y/K); y(0) = a",
        "K/(1 + (K/a - 1)*exp(-r*t))",
        {"r": 0.9, "K": 5, "a": 0.1},
    ),
    "order": ("dy/dt = -k*y^n; y(0) = 2", "(2^(1 - n) + (n - 1)*k*t)^(1/(1 - n))", {"k": 0.3, "n": 1.6}),
    "absorption": (
        "dG/dt = -ka*G; dy/dt = ka*G - ke*y; G(0) = D; y(0) = 0",
        BATEMAN.format("t"),
        {"ka": 1.5, "ke": 0.2, "D": 4},
    ),
    "stiff": (
        "dG/dt = -1e7*G; dy/dt = 1e7*G - ke*y; G(0) = D; y(0) = 0",
        BATEMAN.format("t").replace("ka", "1e7"),
        {"ke": 0.2, "D": 4},
    ),
    "lag": (
        "dG/dt = -ka*G; dy/dt = ka*G - ke*y; G(lag) = D; y(lag) = 0",
        BATEMAN.format("max(t - lag, 0)"),
        {"ka": 1.5, "ke": 0.2, "D": 4, "lag": 1.13},
    ),
    "second order": (
        "y'' = -2*g*y' - w2*y; y(0) = a; y'(0) = v",
        DAMPED,
        {"g": 0.1, "w2": 9, "a": 2, "v": -1},
    ),
    "Leibniz": (
        "d²y/dt² = -2*g*y' - w2*y; y(0) = a; y'(0) = v",
        DAMPED,
        {"g": 0.1, "w2": 9, "a": 2, "v": -1},
    ),
    "time in the rate": (
        "dy/dt = b*exp(-c*t)*y; y(0) = a",
        "a*exp(b/c*(1 - exp(-c*t)))",
        {"a": 1, "b": 1, "c": 0.5},
    ),
    "pulse": (
        "dy/dt = h*exp(-((t - m)/w)^2); y(0) = 0",
        "h*w*sqrt(pi)/2*(erf((t - m)/w) + erf(m/w))",
        {"h": 5, "m": 7.1, "w": 0.3},
    ),
    "switch in time": (
        "dy/dt = where(t < off, r, 0) - k*y; y(0) = 0",
        "r/k*(1 - exp(-k*min(t, off)))*exp(-k*max(t - off, 0))",
        {"r": 2, "k": 0.5, "off": 4.37},
    ),
    "switch in a state": (
        "dy/dt = where(y > c, -r, -k*y); y(0) = 5",
        "where(t < (5 - c)/r, 5 - r*t, c*exp(-k*(t - (5 - c)/r)))",
        {"c": 2.1, "r": 0.7, "k": 1.1},
    ),
    "corner": (
        "dy/dt = -min(r, k*y); y(0) = 5",
        "where(t < (5 - r/k)/r, 5 - r*t, r/k*exp(-k*(t - (5 - r/k)/r)))",
        {"r": 0.7, "k": 0.4},
    ),
    "runs out": ("dy/dt = -k*sqrt(y); y(0) = a", "max(sqrt(a) - k*t/2, 0)^2", {"a": 4, "k": 0.47}),
    "sticks": ("dy/dt = -k*sign(y - c); y(0) = a", "max(a - k*t, c)", {"a": 4, "k": 0.47, "c": 1}),
    "slides and leaves": (
        "dy/dt = where(y < c, q, 0) - b*t; y(0) = c + 1",
        "max(c + 1 - b*t^2/2, c) - b/2*max(t - q/b, 0)^2",
        {"c": 2, "q": 1.45, "b": 0.2},
    ),
    "observed formula": (
        "dA/dt = -k*A; A(0) = 1; y = s*A^2 + c",
        "s*exp(-2*k*t) + c",
        {"k": 0.2, "s": 3, "c": 1},
    ),
}


def measured(formula, truth, noise=0.02, t=T):
    clean = gradfit.fit(formula, data={"t": t, "y": t}, fixed=truth).predict(t)
    return {"t": t, "y": clean + np.random.default_rng(0).normal(0, noise, len(t))}


@pytest.mark.parametrize("name", PAIRS)
def test_a_system_is_fitted_as_its_closed_form(name):
    system, formula, truth = PAIRS[name]
    data = measured(formula, truth)
    ours = gradfit.fit(system, data=data, noise="white")
    theirs = gradfit.fit(formula, data=data, start=truth, noise="white")
    assert ours.converged and ours.rss == pytest.approx(theirs.rss, rel=1e-7)
    assert ours.params == pytest.approx(theirs.params, rel=1e-7)
    assert ours.errors == pytest.approx(theirs.errors, rel=5e-6)
    beyond = np.linspace(0.1, 20, 31)
    for kind in ("confidence", "prediction"):
        np.testing.assert_allclose(ours.band(beyond, kind), theirs.band(beyond, kind), rtol=1e-7, atol=1e-7)
    first = next(iter(truth))
    assert ours.interval(first) == pytest.approx(theirs.interval(first), rel=1e-4)


@settings(max_examples=25)
@given(st.floats(-19, 19), st.floats(-19, 19), st.floats(-19, 19))
def test_units_change_nothing(of_time, of_dose, of_y):
    hour, gram, unit = 10**of_time, 10**of_dose, 10**of_y
    data = measured(BATEMAN.format("t"), {"ka": 1.5, "ke": 0.2, "D": 4})
    plain = gradfit.fit(BATEMAN.format("t"), data=data, start={"ka": 1.5, "ke": 0.2, "D": 4})
    system = f"dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = {gram}; A(0) = 0; y = A/V"
    fit = gradfit.fit(system, data={"t": T * hour, "y": data["y"] * unit})
    found = {"ka": fit.params["ka"] * hour, "ke": fit.params["ke"] * hour, "D": gram / fit.params["V"] / unit}
    assert found == pytest.approx(plain.params, rel=1e-7)
    assert fit.errors["ka"] * hour == pytest.approx(plain.errors["ka"], rel=1e-6)


@pytest.mark.parametrize("name", ["logistic", "second order", "lag"])
def test_on_exact_data_the_errors_cover_those_of_integration(name):
    system, formula, truth = PAIRS[name]
    fit = gradfit.fit(system, data=measured(formula, truth, noise=0))
    assert fit.converged and {note.code for note in fit.notes} <= {"equivalent"}
    for parameter, value in truth.items():
        assert abs(fit.params[parameter] - value) < 2 * fit.errors[parameter] < 1e-7


def test_a_decay_keeps_its_digits_over_many_decades():
    t = np.linspace(0, 30, 31)
    fit = gradfit.fit("dy/dt = -k*y; y(0) = 1", data={"t": t, "y": np.exp(-t)}, fixed={"k": 1})
    np.testing.assert_allclose(fit.predict(t[:15]), np.exp(-t[:15]), rtol=1e-7)
    np.testing.assert_allclose(fit.predict(t), np.exp(-t), rtol=1e-4)


@pytest.mark.parametrize("origin", [2000.0, 1.7e9, -50.0])
def test_time_may_lie_far_from_zero(origin):
    data = measured("a*exp(-k*(t - 0.25))", {"k": 0.4, "a": 3})
    plain = gradfit.fit("y_0*exp(-k*(t - 0.25))", data=data)
    fit = gradfit.fit("dy/dt = -k*y", data=data | {"t": T + origin})
    assert fit.params == pytest.approx(plain.params, rel=1e-7)
    assert np.isnan(fit.predict(origin - 5))


def test_values_do_not_depend_on_what_else_is_asked():
    system, formula, truth = PAIRS["second order"]
    fit, t = gradfit.fit(system, data=measured(formula, truth)), np.random.default_rng(0).uniform(0, 40, 3000)
    alone = [fit.predict(time) for time in t[:5]]
    fit.band(t)
    assert fit.predict(t)[:5].tolist() == alone


def test_errors_do_not_add_up_over_many_cycles():
    t = np.sort(np.random.default_rng(0).uniform(0, 500, 40))
    y = 2 * np.exp(-0.002 * t) * np.cos(10 * t)
    fit = gradfit.fit("p' = -g*p - 10*q; q' = 10*p - g*q; p(0) = a; q(0) = 0; y = p", t, y)
    assert fit.params == pytest.approx({"g": 0.002, "a": 2}, rel=1e-7)
    np.testing.assert_allclose(fit.predict(t), y, atol=2e-9)

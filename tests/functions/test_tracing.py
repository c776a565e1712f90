"""Functions that become formulas. A real call of the function is the oracle."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import gradfit

X = np.linspace(0.1, 4, 60)
NOISE = 0.02 * np.random.default_rng(0).standard_normal(60)


def is_formula(result, x=X):
    """Only a traced function has an equation that can be fitted as text."""
    try:
        pasted = gradfit.fit(result.equation + " + 0*x*unused", x, x, fixed={"unused": 0})
    except gradfit.InputError:
        return False
    return np.allclose(pasted.predict(x), result.predict(x), rtol=1e-5, atol=1e-5)


def accumulated(x, a, b):
    y = np.zeros_like(x)
    y += a * x
    y -= np.full_like(x, b) * np.ones_like(x)
    return y


TRACEABLE = {
    "operators": lambda x, a, b: +a - (-x) ** 2 / b + 2**b - 1 / x + abs(x - a),
    "scalars": lambda x, a, b: np.float32(0.1) * a * x + np.int64(2) * b + np.array([3.0]) * x**-2,
    "trigonometry": lambda x, a, b: (
        np.arctan2(a, x) + np.sin(np.deg2rad(40 * b * x)) + np.degrees(np.tanh(a * x))
    ),
    "composed": lambda x, a, b: np.square(a * x) + np.reciprocal(b + x) + np.exp2(-a * x) + np.hypot(b, x),
    "roots": lambda x, a, b: a * np.cbrt(x - 2) + np.float_power(x, b),
    "softplus": lambda x, a, b: np.logaddexp(0, a * x - b),
    "special": lambda x, a, b: special.erf(a * x) + special.erfc(x - b) + special.expit(b * x),
    "heaviside": lambda x, a, b: a * np.heaviside(x - X[20], 0.3) + b,
    "where": lambda x, a, b: np.where((x > 1) & ~(x >= 3) | (x == X[0]), a * x, b),
    "truths": lambda x, a, b: a * ((x > 1) + (x > 2)) + b * ((x < 3) ^ (x <= 1)).astype(float),
    "clip": lambda x, a, b: np.clip(a * x, 0.5, np.inf) + (b * x).clip(max=2) + np.maximum(x, b),
    "piecewise": lambda x, a, b: np.piecewise(x, [x < 2, x < 1], [lambda t: a * t, 1.0, lambda t: b + t]),
    "polyval": lambda x, a, b: np.polyval([a, 2, b], x),
    "sinc": lambda x, a, b: a * np.sinc(b * (x - X[7])),
    "in place": accumulated,
    "constant": lambda x, a, b: a + b * math.pi * math.e**x,
}


@pytest.mark.parametrize("name", TRACEABLE)
def test_a_traced_function_gives_scipys_fit(name):
    function = TRACEABLE[name]
    y = function(X, 1.3, 0.7) + NOISE
    values, covariance = optimize.curve_fit(function, X, y, [1.25, 0.75], ftol=1e-14, xtol=1e-14)
    result = gradfit.fit(function, X, y, start={"a": 1.25, "b": 0.75})
    assert is_formula(result)
    np.testing.assert_allclose(list(result.params.values()), values, rtol=1e-6)
    np.testing.assert_allclose(result.covariance, covariance, rtol=1e-4, atol=1e-12)


LEAVES = st.sampled_from(["x", "a", "b", "2", "-1.5", "0", "1", "1e-3"])
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("({} / (1 + ({})**2))".format, inner, inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "np.sin", "np.abs", "np.arctan"]), inner)
        | st.builds("np.where({} < x + 0.0123, {}, {})".format, inner, inner, inner)
    ),
    max_leaves=10,
)


@given(EXPRESSIONS, st.floats(-2, 2), st.floats(-2, 2))
def test_any_expression_predicts_what_the_function_returns(expression, a, b):
    function = eval(f"lambda x, a, b: x + {expression}")
    result = gradfit.fit(function, X, NOISE, fixed={"a": a, "b": b})
    np.testing.assert_allclose(result.predict(X + 0.5), function(X + 0.5, a, b), rtol=1e-9, atol=1e-9)
    assert "f(" not in result.equation


def test_awkward_names_keep_their_meaning_through_saving(tmp_path):
    def function(t, pi, e, x):
        return pi * e**t + x * np.pi

    result = gradfit.fit(function, X, function(X, 2.0, 0.5, 3.0))
    result.save(tmp_path / "fit.json")
    for copy in (result, gradfit.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(result))):
        assert list(copy.params) == ["pi", "e", "x"]
        assert copy.params == pytest.approx({"pi": 2, "e": 0.5, "x": 3})
        assert copy.predict(5.0) == pytest.approx(function(5.0, 2, 0.5, 3))


def test_an_ignored_parameter_is_listed_as_undetermined(tmp_path):
    result = gradfit.fit(lambda x, b, idle, a: a * x + b, X, 2 * X + NOISE, start={"idle": 5})
    result.save(tmp_path / "fit.json")
    assert list(gradfit.load(tmp_path / "fit.json").params) == ["b", "idle", "a"]
    assert result.errors["idle"] == math.inf
    assert [result.params["a"], result.params["b"]] == pytest.approx(np.polyfit(X, 2 * X + NOISE, 1))


def test_captured_values_are_never_stale():
    gain, shape = [1.0], X**2

    def function(x, a):
        return gain[0] * a * shape

    y = 6 * X**2
    assert gradfit.fit(function, X, y).params["a"] == pytest.approx(6)
    gain[0] = 2.0
    assert gradfit.fit(function, X, y).params["a"] == pytest.approx(3)
    shape *= 3
    assert gradfit.fit(function, X, y).params["a"] == pytest.approx(1)
    assert gradfit.curve_fit(function, X, y)[0] == pytest.approx([1])


def test_a_captured_array_follows_the_rows_that_are_kept():
    background = np.cos(7 * X)
    y = np.where(X > 1, 2 * X + 3 * background, 99.0)
    result = gradfit.fit(lambda x, a, b: a * x + b * background, X, y, where="x > 1")
    assert result.params == pytest.approx({"a": 2, "b": 3})
    assert result.predict({"x": 1.0, "background": 2.0}) == pytest.approx(8)


def by_type(x, a):
    return a * x if isinstance(a, float) else a * x**2


def by_caught_error(x, a):
    try:
        return math.exp(a) * x
    except TypeError:
        return a * x


def by_alias(x, a):
    y = a * x
    same = y
    y *= 2
    return same


@pytest.mark.parametrize(
    "function",
    [
        by_type,
        by_caught_error,
        by_alias,
        lambda x, a: a * (x - x.mean()),
        lambda x, a: a * (x - x[0]),
        lambda x, a: a * x / len(x),
        lambda x, a: np.cumsum(a * x),
        lambda x, a: np.exp(-a * np.asarray(x)),
        lambda x, a: np.where(x > 0, a * x, np.inf),
    ],
)
@pytest.mark.parametrize("rows", [60, 3000])
def test_what_a_trace_would_get_wrong_is_still_right(function, rows):
    x = np.linspace(0.1, 4, rows)
    y = function(x, 1.5)
    result = gradfit.fit(function, x, y, start={"a": 1})
    assert result.params["a"] == pytest.approx(1.5)
    np.testing.assert_allclose(result.predict(x), function(x, 1.5), atol=1e-7)
    assert gradfit.curve_fit(function, x, y, [1])[0] == pytest.approx([1.5])


def unpacked(x, a, b):
    first, second = x
    return a * first + np.exp(-b * second)


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize(
    ("function", "axis"),
    [
        (unpacked, 0),
        (lambda x, a, b: a * x[0] + np.exp(-b * x[1, :]), 0),
        (lambda x, a, b: a * x[:, 0] + np.exp(-b * x[..., -1]), 1),
        (lambda x, a, b: unpacked(x.T, a, b), 1),
    ],
)
def test_several_columns(function, axis, traced):
    x = np.stack([X, np.cos(5 * X)], axis)
    y = function(x, 2, 0.5)
    model = function if traced else lambda x, a, b: function(x, float(a), b)
    result = gradfit.fit(model, x, y, start={"a": 1, "b": 1})
    assert ("exp" in result.equation) == traced
    assert result.predict({"x1": 3.0, "x2": 2.0}) == pytest.approx(6 + math.exp(-1))
    assert gradfit.curve_fit(model, x, y)[0] == pytest.approx([2, 0.5])


def test_columns_are_found_by_name():
    data = pd.DataFrame({"noise": 1 + X, "Time": X, "e": X**2, "signal": 2 * X + 3 * X**2})
    one = gradfit.fit(lambda time, a, b: a * time + b * time**2, data=data, y="signal", sigma="noise")
    two = gradfit.fit(lambda x, a, b: a * x[0] + b * x[1], data=data, x=["Time", "e"], y="signal")
    assert one.params == pytest.approx({"a": 2, "b": 3})
    assert two.params == pytest.approx({"a": 2, "b": 3})


def test_dates_as_x():
    days = np.datetime64("2024-01-01") + np.arange(30)
    result = gradfit.fit(lambda t, a, b: a * t + b, days, 2.0 * np.arange(30))
    assert result.predict(np.datetime64("2024-02-10")) == pytest.approx(80)


def test_star_parameters_are_named_by_the_start():
    def function(x, *p):
        return p[0] + p[1] * x + p[2] * x**2

    y = 1 + 2 * X + 3 * X**2
    assert gradfit.fit(function, X, y, start={"c": 0, "b": 0, "a": 0}).params["a"] == pytest.approx(3)
    numbered = gradfit.fit(function, X, y, start={"p0": 0, "p2": 0}, fixed={"p1": 2})
    assert numbered.params == pytest.approx({"p0": 1, "p1": 2, "p2": 3})


def test_settings_keep_their_defaults():
    def function(x, a, flip=True, *, power=2):
        return a * (-1) ** flip * x**power

    assert gradfit.fit(function, X, 3 * X**2).params == pytest.approx({"a": -3})


def test_a_formula_too_long_to_write_is_fitted_by_calls():
    def function(x, a):
        for _ in range(40):
            x = x + 0.01 * a * x
        return x

    assert gradfit.fit(function, X, function(X, 2.0), start={"a": 1}).params["a"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x: x, {}, "no parameter"),
        (lambda x, *p: x * p[0], {}, "Name them in start"),
        (lambda x, a: a * x, {"start": {"b": 1}}, "'b' is not a parameter"),
        (lambda x, a: None, {}, "returned NoneType"),
        (lambda x, a: a * x * 1j, {}, "complex"),
        (lambda x, a: a * x[1:], {}, "59 values for 60 rows"),
    ],
)
def test_unusable_functions_are_refused(function, options, message):
    with pytest.raises(gradfit.InputError, match=message):
        gradfit.fit(function, X, X, **options)

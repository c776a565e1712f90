"""`GradientRegressor` beside scikit-learn's own estimators."""

import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import gradfit
from gradfit.sklearn import GradientRegressor


def synthetic(rows, features, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, features))
    return X, X @ random.standard_normal(features) + 2 + 0.1 * random.standard_normal(rows)


def assert_same_line(ours, theirs, tolerance=1e-7):
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=tolerance)
    np.testing.assert_allclose(ours.intercept_, np.squeeze(theirs.intercept_), atol=tolerance)


@parametrize_with_checks([GradientRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@given(st.integers(1, 40), st.integers(1, 12), st.integers(0, 99), st.integers(1, 15))
def test_fit_and_partial_fit_give_linear_regression(rows, features, seed, batch):
    X, y = synthetic(rows, features, seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, rows)
    expected, streamed = LinearRegression().fit(X, y, weights), GradientRegressor()
    for first in range(0, rows, batch):
        streamed.partial_fit(*[values[first : first + batch] for values in (X, y, weights)])
    assert_same_line(streamed, expected)
    assert_same_line(streamed.fit(X, -y, weights).fit(X, y, weights), expected)


def test_repeated_constant_and_empty_features():
    X, y = synthetic(50, 2)
    X = np.column_stack([X, X[:, 0], np.full(50, 3.0), np.zeros(50)])
    assert_same_line(GradientRegressor().fit(X, y), LinearRegression().fit(X, y))


def test_features_in_any_units():
    X, y = synthetic(50, 3)
    units = np.array([1e-19, 1, 1e19])
    np.testing.assert_allclose(
        GradientRegressor().fit(X * units, y).coef_ * units, LinearRegression().fit(X, y).coef_
    )


def test_bounds_and_fixed_values():
    X, y = synthetic(80, 6)
    positive = GradientRegressor(bounds={f"w{k}": (0, None) for k in range(1, 7)})
    assert_same_line(positive.fit(X, y), LinearRegression(positive=True).fit(X, y))
    assert_same_line(
        GradientRegressor(fixed={"b": 0}).fit(X, y), LinearRegression(fit_intercept=False).fit(X, y)
    )


@pytest.mark.parametrize("batch", [1, 10])
def test_partial_fit_by_sgd_follows_scikit_learns(batch):
    X, y = synthetic(30, 3)
    start = dict.fromkeys(["w1", "w2", "w3", "b"], 0)
    ours = GradientRegressor(method=gradfit.SGD(learning_rate=0.01, shuffle=False), start=start)
    theirs = SGDRegressor(
        penalty=None, learning_rate="constant", eta0=0.02, shuffle=False
    )  # its loss is halved
    for first in range(0, 30, batch):
        for estimator in (ours, theirs):
            estimator.partial_fit(X[first : first + batch], y[first : first + batch])
    assert_same_line(ours, theirs, 1e-12)


def test_a_run_that_diverges_warns():
    with pytest.warns(gradfit.FitWarning, match="stable learning rate"):
        GradientRegressor(method=gradfit.GD(learning_rate=50, epochs=500)).fit(*synthetic(30, 2))


def traced(X, a, k):
    return a * np.exp(-k * X[:, 1])


def untraced(X, a, k):
    return traced(X, float(a), k)


@pytest.mark.parametrize("model", ["a*exp(-k*x2)", "a*exp(-k*age)", traced, untraced])
def test_any_model_fits_and_pickles_without_its_rows(model):
    X = np.random.default_rng(0).random((2000, 2))
    frame, y = pd.DataFrame(X, columns=["y", "age"]), traced(X, 3, 2)
    estimator = GradientRegressor(model, start={"a": 1, "k": 1}).fit(frame, y).partial_fit(frame[:9], y[:9])
    assert estimator.params_ == pytest.approx({"a": 3, "k": 2})
    np.testing.assert_allclose(estimator.predict(frame), y)
    if not callable(model):  # the test module cannot be imported by name
        stored = pickle.dumps(estimator)
        assert len(stored) < 2000
        np.testing.assert_array_equal(pickle.loads(stored).predict(frame), estimator.predict(frame))


def test_a_function_of_one_feature_may_read_it_either_way():
    X = np.linspace(0, 2, 20)[:, None]
    for model in (lambda x, a: x**a, lambda X, a: X[:, 0] ** a, lambda X, a: X[:, 0] ** float(a)):
        assert GradientRegressor(model, start={"a": 1}).fit(X, X[:, 0] ** 2).predict([[3]]) == pytest.approx(
            [9]
        )


def test_a_grid_search_over_a_pipeline_picks_the_true_model():
    X = np.random.default_rng(0).uniform(2000, 2020, (60, 1))
    y = (X[:, 0] - 2005) ** 2
    grid = {"gradientregressor__model": ["line", "poly2"], "gradientregressor__loss": ["squares", "huber"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), GradientRegressor()), grid, cv=3).fit(X, y)
    assert search.predict([[2025]]) == pytest.approx([400])
    assert GradientRegressor("poly").fit(X, y).predict([[2025]]) == pytest.approx([400])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("log(y) = a*x1", "TransformedTargetRegressor"),
        ("poly", "one feature"),
        ("gaussian", "one|column"),
        (3, "formula"),
    ],
)
def test_unusable_models_are_refused(model, message):
    with pytest.raises(gradfit.InputError, match=message):
        GradientRegressor(model).fit(*synthetic(20, 2))


def test_without_scikit_learn_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    for name in ("gradfit.sklearn", "gradfit.compat.regressor"):
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ImportError, match=r"gradfit\[sklearn\]"):
        importlib.import_module("gradfit.sklearn")

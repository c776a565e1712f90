"""Functions whose value in one row depends on the other rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint

import gradfit
from gradfit.sklearn import GradientRegressor

X = np.linspace(0, 10, 40)
Y = 3 * np.exp(-X / 2) + 0.5 + np.random.default_rng(0).normal(0, 0.02, 40)


def test_an_ode_predicts_what_its_closed_form_does():
    def solved(t, k, y0):
        return odeint(lambda y, _: -k * (y - 0.5), y0, t, rtol=1e-11, atol=1e-11).ravel()

    fit, exact = (
        gradfit.fit(solved, X, Y, start={"k": 1, "y0": 1}),
        gradfit.fit("0.5 + (y0 - 0.5)*exp(-k*x)", X, Y),
    )
    assert fit.predict([12, 5, 5.1]) == pytest.approx(exact.predict([12, 5, 5.1]), rel=1e-4)
    assert fit.band(5) == pytest.approx(exact.band(5), rel=1e-3)
    assert fit.invert(1.5) == pytest.approx(exact.invert(1.5), rel=1e-3)


@pytest.mark.parametrize("term", [lambda x: x - x.mean(), np.cumsum, lambda x: x / x.max()])
def test_other_rows_that_would_change_the_curve_are_refused(term):
    fit = gradfit.fit(lambda x, a, b: a * term(x) + b, X, Y, start={"a": 1, "b": 1})
    assert fit.predict(X) == pytest.approx(np.polyval(np.polyfit(term(X), Y, 1), term(X)))
    with pytest.raises(gradfit.InputError, match="other rows"):
        fit.predict([1.1, 30])


def stepped(x, a, k):
    """a*exp(-k*(x + 1)) on x = 0, 1, 2, …, but only if no row is hidden from it."""
    return a * np.cumprod(np.full(len(x), np.exp(-k)))


def summed(x, a, k):
    """Its parameters can be traced, though what it does to x cannot."""
    return a * np.exp(-k * np.cumsum(np.ones(len(x))))


STEPS = np.arange(30.0)
WHOLE = 10 * np.exp(-0.1 * (STEPS + 1))
GAPS = np.isin(STEPS, [0, 1, 2, 10, 11])
MASKED = np.ma.array(np.where(GAPS, 99.0, WHOLE), mask=GAPS)
TRUTH = {"a": 10, "k": 0.1}


@pytest.mark.parametrize("parts", [1, 3, 15])
@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({"y": "gappy"}, (30, 25, 0, 5)),
        ({"y": "y", "where": "x > 4"}, (30, 25, 5, 0)),
        ({"y": "y", "weights": "x > 4"}, (30, 25, 5, 0)),
        ({"y": ["y", "gappy"]}, (60, 55, 0, 5)),
        ({"y": ["even", "odd"]}, (60, 30, 0, 30)),
    ],
)
def test_a_dask_frame_hides_no_row_from_the_function(options, counts, parts):
    frame = pd.DataFrame({"x": STEPS, "y": WHOLE, "gappy": MASKED.filled(np.nan)})
    frame = frame.assign(even=frame.y.where(STEPS % 2 == 0), odd=frame.y.where(STEPS % 2 == 1))
    for data in (frame, dd.from_pandas(frame, parts)):
        fit = gradfit.fit(stepped, data=data, x="x", **options)
        assert fit.params == pytest.approx(TRUTH)
        assert fit.rows == dict(zip(("read", "used", "excluded", "missing"), counts))


def derivatives(x, a, k):
    return np.column_stack([stepped(x, 1, k), -stepped(x, a, k) * np.arange(1, len(x) + 1)])


@pytest.mark.parametrize("function", [stepped, summed])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"p0": [5, 0.3], "jac": derivatives},
        {"p0": [5, 0.3], "loss": "soft_l1", "method": "trf"},
        {"sigma": 0.1 * np.eye(30) + 0.01},
        {"ydata": MASKED.data, "sigma": np.ma.array(np.ones(30), mask=GAPS)},
        {"ydata": np.ma.concatenate([MASKED[:-1], [np.nan]]), "nan_policy": "omit"},
    ],
)
def test_curve_fit_hides_no_masked_y_from_the_function(function, options):
    assert gradfit.curve_fit(function, STEPS, **{"ydata": MASKED} | options)[0] == pytest.approx([10, 0.1])


def test_curve_fit_hides_masked_rows_from_a_function_that_fails_on_them():
    def inside(x, a):
        if x.min() < 3:
            raise ValueError("below the table")
        return float(a) * x

    assert gradfit.curve_fit(inside, STEPS, np.ma.array(2 * STEPS, mask=GAPS))[0] == pytest.approx([2])


def test_the_regressor_hides_no_masked_y_from_the_function():
    regressor = GradientRegressor(stepped).fit(STEPS[:, None], MASKED)
    assert regressor.params_ == pytest.approx(TRUTH)
    assert regressor.score(STEPS[:, None], MASKED) == pytest.approx(1)

"""Functions whose value in one row depends on the other rows."""

import numpy as np
import pytest
from scipy.integrate import odeint

import gradfit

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

"""Labels that decide how values meet: those of a captured Series, and the names of xarray's dimensions."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import optimize

import gradfit

X = pd.Series(np.linspace(0, 10, 30))
BACKGROUND = np.cos(X).sample(frac=1, random_state=0)
Y = 2 * X + 3 * np.cos(X)


def traced(x, a, b):
    return a * x + b * BACKGROUND


def untraced(x, a, b):
    return float(a) * x + b * BACKGROUND


@pytest.mark.parametrize("x", [X, X.to_numpy()])
@pytest.mark.parametrize("function", [traced, untraced, lambda x, a, b: a * np.array(x) + b * BACKGROUND])
def test_curve_fit_pairs_a_captured_series_as_scipy_does(function, x):
    expected = optimize.curve_fit(function, x, Y)[0]
    assert gradfit.curve_fit(function, x, Y, [1, 1])[0] == pytest.approx(expected, rel=1e-5)


def test_fit_pairs_a_captured_series_by_label():
    frame = pd.DataFrame({"x": X, "y": Y}).sample(frac=1, random_state=1)
    for given in ({"x": X, "y": Y}, {"x": X.to_numpy(), "y": Y}, {"data": frame, "where": "x > 2"}):
        assert gradfit.fit(traced, **given).params == pytest.approx({"a": 2, "b": 3})


def test_fit_refuses_a_captured_series_that_it_cannot_reorder():
    with pytest.raises(gradfit.InputError, match=r"another order.*reindex"):
        gradfit.fit(untraced, X, Y)


@pytest.mark.parametrize("sizes", [(6, 6, 6), (2, 3, 8)])
@pytest.mark.parametrize("order", ["rct", "trc", "rtc"])
def test_many_curves_run_along_the_dimension_of_x(sizes, order):
    r, c, t = (xr.DataArray(np.arange(1.0, size + 1), dims=name) for name, size in zip("rct", sizes))
    fits = gradfit.fit_many("line", t, (r * t + c).transpose(*order), sigma=r)
    slopes, intercepts = (part.to_numpy() for part in xr.broadcast(r, c))
    assert fits.params["w"] == pytest.approx(slopes) and fits.params["b"] == pytest.approx(intercepts)
    assert fits.errors["w"] == pytest.approx(slopes / np.sqrt(t.size * float(t.var())))

"""The installed SciPy's own tests of curve_fit, run with gradfit's in its place."""

import pytest
import scipy.optimize
from scipy.optimize.tests import test_minpack

import gradfit

# docs/migrating.md explains each.
EXPECTED_TO_DIFFER = {
    "test_gh4555b": "its reference covariance is SciPy's, taken a step short of the minimum",
    "test_curvefit_covariance": "it wants 7 digits of a covariance that comes from differences",
}


@pytest.fixture(autouse=True)
def _in_scipys_place(monkeypatch, request):
    if reason := EXPECTED_TO_DIFFER.get(request.node.name):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    monkeypatch.setattr(test_minpack, "curve_fit", gradfit.curve_fit)
    monkeypatch.setattr(scipy.optimize, "curve_fit", gradfit.curve_fit)


class TestCurveFit(test_minpack.TestCurveFit):
    pass

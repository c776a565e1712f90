"""The installed SciPy's own tests of curve_fit, run with gradfit's in its place."""

import pytest
import scipy.optimize
from scipy.optimize.tests import test_minpack

import gradfit


@pytest.fixture(autouse=True)
def _in_scipys_place(monkeypatch):
    monkeypatch.setattr(test_minpack, "curve_fit", gradfit.curve_fit)
    monkeypatch.setattr(scipy.optimize, "curve_fit", gradfit.curve_fit)


class TestCurveFit(test_minpack.TestCurveFit):
    pass

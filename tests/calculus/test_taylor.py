import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradfit
from gradfit.formula.graph import evaluate
from gradfit.formula.parser import parse

SMOOTH = ["exp", "expm1", "log", "log1p", "log10", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan"]
SMOOTH += ["sinh", "cosh", "tanh", "asinh", "atanh", "erf", "erfc"]
OTHERS = {
    "log2(x)": lambda x: mpmath.log(x, 2),
    "acosh(x + 1)": lambda x: mpmath.acosh(x + 1),
    "atan2(x, 1 - x^2)": lambda x: mpmath.atan2(x, 1 - x**2),
    "x^x + 2^x": lambda x: x**x + 2**x,
    "x^-1.5/(1 + x)": lambda x: x**-1.5 / (1 + x),
    "abs(x - 1) + max(x, 2*x) + min(x^2, 5)": lambda x: 1 + x + x**2,
    "where(x > 1, log(x - 1), x^3)*sign(x)": lambda x: x**3,
}
FUNCTIONS = {f"{name}(x)": getattr(mpmath, name) for name in SMOOTH} | OTHERS


@pytest.mark.parametrize("formula", FUNCTIONS)
def test_every_operation_agrees_with_numerical_derivatives(formula):
    with mpmath.workdps(40):
        expected = [float(c) for c in mpmath.taylor(FUNCTIONS[formula], mpmath.mpf("0.4"), 7)]
    assert gradfit.taylor(formula, at=0.4, order=7).coefficients == pytest.approx(
        expected, rel=1e-14, abs=1e-25
    )


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=7), st.integers(-30, 30))
def test_a_polynomial_is_shifted_exactly(coefficients, at):
    formula = " + ".join(f"({c})*x^{k}" for k, c in enumerate(coefficients))
    expected = [
        sum(c * math.comb(n, k) * at ** (n - k) for n, c in enumerate(coefficients) if n >= k)
        for k in range(8)
    ]
    assert gradfit.taylor(formula, at, 7).coefficients == expected


def test_order_fifty():
    assert gradfit.taylor("exp(x)", order=50).coefficients == [1 / math.factorial(k) for k in range(51)]
    tangent = 2**50 * (2**50 - 1) * abs(mpmath.bernoulli(50)) / math.factorial(50)
    assert gradfit.taylor("tan(x)", order=50).coefficients[49] == pytest.approx(
        float(tangent), rel=1e-14, abs=0
    )


@pytest.mark.parametrize(
    ("formula", "at", "expected"),
    [
        ("sin(x)/x", 0, [1, 0, -1 / 6, 0, 1 / 120]),
        ("sin(x)/x", 1e-12, [1, -1e-12 / 3, -1 / 6, 1e-12 / 30, 1 / 120]),
        ("erf(x)/x*sqrt(pi)", 1e-12, [2, -4e-12 / 3, -2 / 3, 4e-12 / 5, 1 / 5]),
        ("x/(exp(x) - 1)", 0, [1, -1 / 2, 1 / 12, 0, -1 / 720]),
        ("1/sin(x) - 1/x", 0, [0, 1 / 6, 0, 7 / 360, 0]),
        ("sin(x)/(x - pi)", math.pi, [-1, 0, 1 / 6, 0, -1 / 120]),
        ("(x^2 - 0.01)/(x - 0.1)", 0.1, [0.2, 1, 0, 0, 0]),
        ("(log(x) - log(2))/(x - 2)", 2, [1 / 2, -1 / 8, 1 / 24, -1 / 64, 1 / 160]),
        ("where(x == 0, 1, sin(x)/x)", 0, [1, 0, -1 / 6, 0, 1 / 120]),
        ("sqrt(x^4) + abs(x^2)", 0, [0, 0, 2, 0, 0]),
    ],
)
def test_removable_singularities(formula, at, expected):
    assert gradfit.taylor(formula, at, 4).coefficients == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    "formula",
    "1/x log(x) sqrt(x) abs(x) sqrt(x^2) max(x,0) x^x exp(-1/x^2) asin(x+1) sqrt(x-1) 1/x^99999 "  # noqa: SIM905
    "exp(exp(exp(exp(x+10)))) (x+2)^1e300 atan2(x,-1) 1/(x-x)".split(),
)
def test_no_series_is_made_up(formula):
    with pytest.raises(gradfit.InputError, match="no Taylor series at 0"):
        gradfit.taylor(formula)


def test_it_prints_and_evaluates():
    assert str(gradfit.taylor("sin(x)")) == "x - x^3/6 + x^5/120"
    series, t = gradfit.taylor("exp(t)", at={"t": -1}, order=15), np.linspace(-1.5, -0.5, 6).reshape(2, 3)
    assert series(t) == pytest.approx(np.exp(t), rel=1e-14)
    assert evaluate(parse(str(series)).right, {"t": t}) == pytest.approx(np.exp(t), rel=1e-14)
    assert type(series(0)) is float


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", 0, 51), "from 0 to 50"),
        (("x", 0, -1), "from 0 to 50"),
        (("x", 0, 2.5), "whole number"),
        (("x", math.nan), "finite"),
        (("x", "a"), "finite"),
        (("a*x",), "one variable"),
        (("+".join(f"sin({k}*x)" for k in range(2000)), 0.3, 50), "too long"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(gradfit.InputError, match=message):
        gradfit.taylor(*arguments)

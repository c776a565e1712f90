import math

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import gradfit
from gradfit.formula.graph import evaluate
from gradfit.formula.parser import parse

X, Y = sympy.symbols("x y", real=True)


def value_of(text, **point):
    return float(evaluate(parse(text).right, point))


def grow(parts):
    """Each formula is drawn as text and as SymPy together, and is defined everywhere."""
    unary = {
        "sin({})": sympy.sin,
        "atan({})": sympy.atan,
        "tanh({})": sympy.tanh,
        "-({})": lambda a: -a,
        "({})^2": lambda a: a**2,
        "0.3*({})": lambda a: 0.3 * a,
        "exp(cos({}))": lambda a: sympy.exp(sympy.cos(a)),
        "log(2 + ({})^2)": lambda a: sympy.log(2 + a**2),
    }
    binary = {
        "({}) + ({})": lambda a, b: a + b,
        "({}) - ({})": lambda a, b: a - b,
        "({})*({})": lambda a, b: a * b,
        "({})/(1 + ({})^2)": lambda a, b: a / (1 + b**2),
        "(2 + sin({}))^cos({})": lambda a, b: (2 + sympy.sin(a)) ** sympy.cos(b),
    }

    def build(rule, *args):
        return rule[0].format(*[text for text, _ in args]), rule[1](*[exact for _, exact in args])

    return st.builds(build, st.sampled_from(list(unary.items())), parts) | st.builds(
        build, st.sampled_from(list(binary.items())), parts, parts
    )


formulas = st.recursive(st.sampled_from([("x", X), ("y", Y), ("3", sympy.Integer(3))]), grow, max_leaves=5)


@given(formulas, st.floats(-2, 2), st.floats(-2, 2))
def test_values_and_formulas_agree_with_sympy(formula, x, y):
    text, exact = f"{formula[0]} + x*y", formula[1] + X * Y
    values, texts = gradfit.gradient(text, at={"x": x, "y": y}), gradfit.gradient(text)
    for symbol in (X, Y):
        expected = pytest.approx(float(exact.diff(symbol).subs({X: x, Y: y})), rel=1e-9, abs=1e-9)
        assert values[symbol.name] == expected
        assert value_of(texts[symbol.name], x=x, y=y) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x^2 + y^2", {"x": "2*x", "y": "2*y"}),
        ("z = x*x*x", {"x": "3*x^2"}),
        ("x^n", {"x": "n*x^(n - 1)", "n": "x^n*log(x)"}),
        ("exp(-x/2)", {"x": "-exp(-x/2)/2"}),
        ("sin(pi*t)", {"t": "pi*cos(pi*t)"}),
        ("E*I^2*lambda", {"E": "I^2*lambda", "I": "2*E*I*lambda", "lambda": "E*I^2"}),
        ("`a b`^2", {"a b": "2*`a b`"}),
    ],
)
def test_formulas_read_as_on_paper(formula, expected):
    assert gradfit.gradient(formula) == expected


def test_formulas_keep_their_meaning():
    assert value_of(gradfit.gradient("e*e*e")["e"], e=2.0) == 12
    branch = gradfit.gradient("where(x > 0, sqrt(x), 5*x)")["x"]
    assert [value_of(branch, x=x) for x in (-1.0, 4.0)] == [5, 0.25]


@pytest.mark.parametrize(
    "formula",
    ["(2*x)^999999999", "x*(x-x+9)^(x-x+9)^(x-x+9)^(x-x+9)", "(" * 40 + "2*x" + ")^99" * 40, "x/(x - x)"],
)
def test_huge_powers_are_left_unevaluated(formula):
    assert set(parse(gradfit.gradient(formula)["x"]).names) == {"x"}


def test_long_derivatives_have_values_but_no_text():
    names = [f"x{k}" for k in range(500)]
    with pytest.raises(gradfit.InputError, match="too long"):
        gradfit.gradient("*".join(names))
    assert gradfit.gradient("*".join(names), at=dict.fromkeys(names, 1)) == dict.fromkeys(names, 1.0)


@given(st.floats(0, 2 * math.pi), st.sampled_from([1e-300, 1.0, 1e300]))
def test_a_direction_is_normalised(angle, length):
    direction = {"x": length * math.cos(angle), "y": length * math.sin(angle)}
    slope = gradfit.directional_derivative("x^2 + 3*y", {"x": 1, "y": 1}, direction)
    assert slope == pytest.approx(2 * math.cos(angle) + 3 * math.sin(angle), abs=1e-7)


def test_a_variable_left_out_of_the_direction_stays_put():
    assert gradfit.directional_derivative("x^2 + sqrt(y)", {"x": 1, "y": 0}, {"x": -5}) == -2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gradfit.gradient("9^9^9^9"), "not a finite"),
        (lambda: gradfit.gradient(len), "as text"),
        (lambda: gradfit.gradient("x^2 = 4"), "equation"),
        (lambda: gradfit.gradient("x*y", at={"x": 1}), "no value for y"),
        (lambda: gradfit.gradient("x", at={"x": 1, "z": 1}), "'z'"),
        (lambda: gradfit.gradient("x", at=[1]), "a number for each name"),
        (lambda: gradfit.gradient("log(x)", at={"x": -1}), "domain"),
        (lambda: gradfit.directional_derivative("x", {"x": 1}, {"x": 0}), "zero"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(gradfit.InputError, match=message):
        call()

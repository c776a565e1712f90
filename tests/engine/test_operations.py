import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gradfit.engine.tape import build_tape
from gradfit.formula.derivatives import differentiate
from gradfit.formula.operations import OPERATIONS, OPERATORS
from gradfit.formula.parser import parse
from gradfit.jit.special import SPECIAL
from gradfit.models.program import Program


def compiled(text, slopes=True, **columns):
    """The value, then the derivative by each column."""
    root, names = parse(text).right, list(columns)
    program = Program(build_tape([root, *differentiate(root, names * slopes)], [], names))
    return program.evaluate(
        [np.array(c, float, ndmin=1) for c in columns.values()], np.zeros(1), len(names) * slopes
    )


ORACLES = {
    "log2": lambda x: mpmath.log(x, 2),
    "abs": abs,
    "pow": mpmath.power,
    "min": min,
    "max": max,
    "where": lambda c, a, b: a if c else b,
}
# test_special.py has the rest.
ELEMENTARY = (OPERATIONS.keys() - OPERATORS - SPECIAL.keys()) | {"erf", "erfc"}


@pytest.mark.parametrize("name", sorted(ELEMENTARY))
def test_every_function_and_its_derivatives_agree_with_mpmath(name, random):
    arity, oracle = OPERATIONS[name].arity, ORACLES.get(name) or getattr(mpmath, name)
    low = 1.1 if name == "acosh" else 0.05 if name in ("log", "log2", "log10", "sqrt", "pow") else -0.95
    columns = dict(zip("uvw", random.uniform(low, low + 1.9, (arity, 21))))
    table = compiled(f"{name}({', '.join(columns)})", **columns)
    with mpmath.workdps(30):
        for row, found in zip(zip(*columns.values()), table.T):
            point = [mpmath.mpf(value) for value in row]
            slopes = [mpmath.diff(oracle, point, tuple(order)) for order in np.eye(arity, dtype=int).tolist()]
            assert found == pytest.approx([float(v) for v in (oracle(*point), *slopes)], rel=1e-13, abs=1e-25)
    assert OPERATIONS[name].array(*columns.values()) == pytest.approx(table[0], rel=1e-14)


@pytest.mark.parametrize(
    ("text", "oracle", "low", "high"),
    [
        ("exp(x)", mpmath.exp, 1e-20, 744),
        ("expm1(x)", mpmath.expm1, 1e-20, 709),
        ("log(abs(x))", lambda x: mpmath.log(abs(x)), 1e-320, 1e308),
        ("log(abs(x))", lambda x: mpmath.log(abs(x)), 0.5, 2),
        ("log1p(x)", mpmath.log1p, 1e-20, 0.999),
        ("sin(x)", mpmath.sin, 1e-10, 1e11),
        ("cos(x)", mpmath.cos, 1e-10, 1e11),
        ("sin(x)", mpmath.sin, 1e11, 1e300),
        ("atan(x)", mpmath.atan, 1e-20, 1e20),
        ("atan(x)", mpmath.atan, 0.1, 10),
        ("atan2(0.7, x)", lambda x: mpmath.atan2(0.7, x), 0.01, 100),
        ("abs(x)^2.7", lambda x: abs(x) ** mpmath.mpf(2.7), 1e-100, 1e100),
    ],
)
def test_vectorised_functions_are_within_two_ulp(text, oracle, low, high, random):
    x = np.exp(random.uniform(np.log(low), np.log(high), 1500)) * random.choice([-1, 1], 1500)
    x = np.append(x[x < 709] if "exp" in text else x, np.arange(1, 60) * np.pi / 2)
    with mpmath.workdps(60):
        for at, found in zip(x, compiled(text, x=x)[0]):
            assert abs(oracle(mpmath.mpf(at)) - found) <= 2 * np.spacing(abs(found)), at


EDGES = np.array(
    [np.nan, np.inf, -np.inf, 0, 1, -1, 2, -3, 0.5, 5e-324, 1e-310, 709.7, 710, -745, -746, 1e308, -1e308]
)


@pytest.mark.parametrize("name", sorted(ELEMENTARY - {"where"}))
def test_special_values_are_those_of_numpy(name):
    operation = OPERATIONS[name]
    columns = dict(zip("uv", [grid.ravel() for grid in np.meshgrid(*[EDGES] * operation.arity)]))
    with np.errstate(all="ignore"):
        expected = operation.array(*columns.values())
    found = compiled(f"{name}({', '.join(columns)})", False, **columns)[0]
    usual = (
        ~((columns["u"] == -np.inf) | (np.isinf(columns["v"]) & (columns["u"] == -1)))
        if name == "pow"
        else ...
    )
    np.testing.assert_allclose(found[usual], expected[usual], rtol=1e-14, atol=1e-323)


SMOOTH = ["exp", "sin", "cos", "tanh", "atan", "sinh", "erf", "asinh", "-"]
FORMULAS = st.recursive(
    st.sampled_from(["a", "b", "x", "2", "0.5"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("{}({})".format, st.sampled_from(SMOOTH), inner.map("({})/3".format))
        | st.builds("({} / (1 + ({})**2))".format, inner, inner)
        | st.builds("(1 + ({})**2)**sin({})".format, inner, inner)
        | st.builds("{}(1 + ({})**2)".format, st.sampled_from(["log", "sqrt"]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=120)
@given(FORMULAS, st.tuples(*[st.floats(0.2, 1.7)] * 3))
def test_random_formulas_agree_with_sympy(text, point):
    expression, at = sympy.sympify(text), dict(zip(sympy.symbols("a b x"), point))
    expected = [float(each.evalf(30, subs=at)) for each in (expression, *map(expression.diff, at))]
    assume(max(map(abs, expected)) < 1e6)
    assert compiled(text, **dict(zip("abx", point)))[:, 0] == pytest.approx(expected, rel=1e-9, abs=1e-11)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("a*x^b", 0, [0, 0, 0]),
        ("1/(1 + (a/x)^b)", 0, [0, 0, 0]),
        ("sqrt(a*x) + b", 0, [0.5, 0, 1]),
        ("exp(-(x/a)^b)", 0, [1, 0, 0]),
        ("a/(1 + exp(-b*x))", -5000, [0, 0, 0]),
        ("where(x > 0, log(a*x), b)", -1, [0.5, 0, 1]),
    ],
)
def test_the_limit_is_used_where_a_derivative_has_no_value(text, x, expected):
    assert compiled(text, a=2, b=0.5, x=x)[:3, 0].tolist() == expected

import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit
from gradfit import InputError, limits
from gradfit.formula.graph import evaluate
from gradfit.formula.parser import parse
from gradfit.formula.printing import node_text, number_text, replace_names


def value(text, **names):
    return evaluate(parse(text).right, {name: np.float64(number) for name, number in names.items()})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2**-x*4", 0.5),
        ("12/x/2", 2),
        ("1 - x - 1", -3),
        ("x² + x⁻¹", 9 + 1 / 3),
        ("2×x − 1", 5),
        ("e^x", math.exp(3)),
        ("np.exp(x) + ln(x) + arctan(x) + np.pi", math.exp(3) + math.log(3) + math.atan(3) + math.pi),
        ("where(1 < x <= 3, 5, 7) + where(x > 3 or x != 3, 10, 20)", 25),
        ("max(x, 1, 4) + min(x, -1)", 3),
        ("1.5e1 + .5 + `x`", 18.5),
    ],
)
def test_precedence_and_spellings(text, expected):
    assert value(text, x=3) == pytest.approx(expected, rel=1e-15)


def test_any_identifier_is_a_parameter():
    assert parse("lambda*gamma + E*I + τ + 斜率*e + exp").names == (
        "lambda",
        "gamma",
        "E",
        "I",
        "τ",
        "斜率",
        "e",
        "exp",
    )


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("2x", 1, "*"),
        ("a(1+x)", 1, "a*("),
        ("a*exq(x) + sqr(x)", 5, "not a known function"),
        ("a*epx(-x)", 5, "Did you mean exp?"),
        ("a*lg(x)", 4, "Did you mean log10?"),
        ("a./x", 1, "works row by row"),
        ("a*(x + 1", 8, "not closed"),
        ("a*x +", 5, "missing"),
        ("a*x $ 2", 4, "'$'"),
        ("exp(x, 2)", 0, "1 argument"),
        ("x + 9^9^9^9", 6, "finite"),
        ("__import__('os').system('true')", 16, "'.'"),
    ],
)
def test_an_error_points_at_its_place(text, place, words):
    with pytest.raises(InputError) as error:
        parse(text)
    message, _, caret = str(error.value).split("\n")
    assert words in message
    assert caret.index("^") - 2 == place


@pytest.mark.parametrize(
    "text",
    [
        "(" * 10_000 + "a*x" + ")" * 10_000,
        "-" * 10_000 + "a*x",
        "a^" * 10_000 + "x",
        "x+" * limits.FORMULA_LENGTH + "a",
        "+".join(f"a{k}*x" for k in range(limits.PARAMETERS + 1)),
        f"poly{limits.DEGREE + 1}",
        "poly" + "9" * 5000,
        "+".join(["poly50"] * 2000),
    ],
    ids=range(8),
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(InputError, match=r"limit|at most"):
        gradfit.fit(text, [1, 2, 3], [1, 2, 3])


PIECES = [
    *"abxy()+-*/^,.=<>`'\" 1²&|",
    "exp(",
    "where(",
    "sin(",
    "log(",
    "max(",
    "1e308",
    "0",
    "pi",
    "poly",
    "line",
    "not ",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
def test_any_text_gives_a_fit_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert "status" in str(gradfit.fit(text, [1.0, 2, 3, 4, 5], [2.0, 3, 5, 4, 7]))


FORMULAS = st.recursive(
    st.sampled_from(["a", "b", "x", "2"]),
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from(["+", " - ", "*", "/", "^", "*-", "**"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["", "-", "abs"]), inner)
    ),
    max_leaves=7,
)


@settings(max_examples=300)
@given(FORMULAS, st.sampled_from([-2.0, 3.0]), st.sampled_from([-1.0, 0.5]))
def test_printed_formulas_keep_their_value(text, a, b):
    with np.errstate(all="ignore"), contextlib.suppress(InputError):
        formula, expected = parse(text), value(text, a=a, b=b, x=1.5)
        assert value(node_text(formula.right), a=a, b=b, x=1.5) == pytest.approx(expected, nan_ok=True)
        assert value(
            replace_names(formula, {"a": number_text(a), "b": number_text(b)}), x=1.5
        ) == pytest.approx(expected, nan_ok=True)

"""What reaches the reader: digits, encodings, and messages about names."""

import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit
from gradfit.cli.points import rounded
from gradfit.results.text import with_error

SIZES = st.floats(1e-30, 1e30)


def test_a_value_far_below_its_error():
    assert with_error(3.217, 171_000) == ("3.2", "170000")
    assert with_error(-6012, 171_000) == ("-6000", "170000")
    assert with_error(12.3456, 0.0234) == ("12.346", "0.023")


@settings(derandomize=True)
@given(SIZES, SIZES)
def test_a_value_keeps_two_digits_whatever_its_error(value, error):
    assert [float(text) for text in with_error(-value, error)] == pytest.approx([-value, error], 0.051, 0)
    assert float(rounded(value, value - error, value + error)[0]) == pytest.approx(value, 0.051, 0)


@pytest.mark.parametrize("encoding", ["cp1252", "cp936", "cp932", "cp1251", "cp437", "ascii"])
def test_every_result_prints_in_any_encoding(encoding):
    x = np.arange(30.0)
    y = 2 * x + np.sin(7 * x)
    fit = gradfit.fit("auto", data={"время": x, "面积": y}, sigma=0.01)
    results = [
        fit,
        fit.notes,
        gradfit.fit_many("line", x, [y] * 30),
        gradfit.minimize("θ^2"),
        gradfit.taylor("θ"),
    ]
    results.append(gradfit.compare(gradfit.fit("line", x, y), gradfit.fit("poly2", x, y)))
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stream:
        print(*results, fit.explain(), flush=True)
    printed = stream.buffer.getvalue().decode(encoding)
    assert ("±" if "±".encode(encoding, "ignore") else "+/-") in printed and "?" not in printed


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("6pl", "6pl is not the name of a model"),
        ("y = 3-PL + line", "3-PL is not the name of a model"),
        ("hill equation", "hill equation is not the name of a model"),
        ("2x", "An operator is missing"),
        ("a*pseudo(x) + b", "nearest is the model pseudo_voigt"),
        ("Gaussian(x, a, b, c)", "Gaussian is a model, not a function"),
        ("poly2(x)", "poly2 is a model, not a function"),
        ("weibull(x, k, max(a, b))", "The functions are: abs"),
        ("a(1 + max(x, b))", r"To multiply, write a\*"),
    ],
)
def test_a_wrong_name_is_named_as_the_cause(model, message):
    with pytest.raises(gradfit.InputError, match=message) as raised:
        gradfit.fit(model, [1, 2, 3], [1, 2, 3])
    assert ("*(…)" in str(raised.value)) == ("multiply" in message)

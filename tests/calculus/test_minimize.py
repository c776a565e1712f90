import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradfit

METHODS = ["auto", "gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"]
ROSENBROCK = "(1 - x)^2 + 100*(y - x^2)^2"
MINIMA = [
    (ROSENBROCK, {"x": -1.2, "y": 1}, {"x": 1, "y": 1}),
    ("x^4", {"x": 1}, {"x": 0}),
    ("abs(x - 3)", {"x": 1}, {"x": 3}),
    ("x*log(x)", {"x": 2}, {"x": 1 / math.e}),
    ("exp(x) - x", {"x": 50}, {"x": 0}),
    ("x + 1/x", {"x": 5}, {"x": 1}),
    ("cos(x)", {"x": 1}, {"x": math.pi}),
    ("(u/1e19 - 3)^2 + (v*1e9 - 1)^2", {"u": 0, "v": 0}, {"u": 3e19, "v": 1e-9}),
    ("1e-21*((3e-10/r)^12 - 2*(3e-10/r)^6)", {"r": 5e-10}, {"r": 3e-10}),
]
NO_MINIMA = [
    ("x^2 - y^2", {"x": 1, "y": 0}),
    ("x^3", {"x": 0}),
    ("(x - 1)^3 + 5", {"x": 2}),
    ("-x^2", {"x": 0}),
    ("exp(x)", {"x": 1}),
    ("exp(x)", {"x": -800}),
    ("1 + exp(x) + (x - y)^2", {}),
    ("1 + exp(x) + abs(y)", {}),
    ("x^2*y", {}),
    ("x^2*y", {"x": 0, "y": 1}),
    ("x*y*z", {"x": 0, "y": 0, "z": 0}),
    ("(y - x^2)*(y - 2*x^2)", {"x": 0, "y": 0}),  # a minimum along every straight line
    ("1e20 + x", {}),
    ("atan(x)", {}),
    ("1/x", {}),
    ("1/x", {"x": -1}),
    ("1/(x - 1)", {"x": 0}),
    ("log(abs(x^2 - 2))", {}),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("formula", "start", "expected"), MINIMA)
def test_every_method_finds_the_minimum(formula, start, expected, method):
    result = gradfit.minimize(formula, start, method=method)
    assert result.converged and not result.notes
    assert result.history[0].params == start
    for name, value in expected.items():
        assert result.params[name] == pytest.approx(value, rel=1e-5, abs=1e-5 * (value == 0))


@pytest.mark.parametrize(
    ("formula", "start", "value"),
    [
        ("(x + y)^2", {"x": 1, "y": 2}, 0),
        ("(x^2 + y^2 - 1)^2 + 5", {"x": 0.3, "y": 2}, 5),
        ("(y - exp(x))^2", {}, 0),
        ("max(x, 0)^2", {}, 0),
        ("x^4", {"x": 0}, 0),
        ("sqrt(x)", {}, 0),
        ("sqrt(x^2 + y^2)", {"y": 2}, 0),
        ("max(abs(x), abs(y))", {}, 0),
        ("abs(1 - x) + 10*abs(y - x^2)", {"x": -1}, 0),
        ("(a + 10*b)^2 + 5*(c - d)^2 + (b - 2*c)^4 + 10*(a - d)^4", {"a": 3, "b": -1, "c": 0}, 0),
        ("cos(x)", {"x": 0}, -1),
        ("x^4 + y^4 - x*y", {"x": 0, "y": 0}, -1 / 8),
    ],
)
def test_the_default_copes_with_valleys_kinks_and_a_start_on_a_summit(formula, start, value):
    result = gradfit.minimize(formula, start)
    assert result.converged
    assert result.value == pytest.approx(value, abs=1e-13)


@pytest.mark.parametrize("method", ["auto", "gd", "adam"])
@pytest.mark.parametrize(("formula", "start"), NO_MINIMA)
def test_what_is_no_minimum_is_not_called_one(formula, start, method):
    with pytest.warns(gradfit.FitWarning):
        result = gradfit.minimize(formula, start, method=method)
    assert not result.converged and result.notes[0].code == result.status
    assert np.isfinite([result.value, *result.params.values()]).all()
    assert not str(result).startswith("minimum")


@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
@pytest.mark.filterwarnings("ignore::gradfit.FitWarning")
def test_a_quadratic_in_any_units_has_a_minimum_only_if_it_is_definite(seed, size, definite):
    rng = np.random.default_rng(seed)
    units, centre = 10.0 ** rng.integers(-15, 15, size), rng.uniform(1, 5, size)
    curvatures = rng.uniform(0.1, 10, size) * [1 if definite else -1, *[1] * (size - 1)]
    shifted = [f"(x{k}/{units[k]} - {centre[k]})" for k in range(size)]
    axes = [
        "+".join(f"{a}*{x}" for a, x in zip(row, shifted))
        for row in np.linalg.qr(rng.random((size, size)))[0]
    ]
    bowl = " + ".join(f"{c}*({axis})^2" for c, axis in zip(curvatures, axes))
    formula = f"{10.0 ** rng.integers(-20, 20)}*({bowl} + {rng.choice([0, -7, 1e9])})"
    result = gradfit.minimize(formula, {f"x{k}": 0 for k in range(size)})
    assert result.converged == definite
    if definite:
        assert list(result.params.values()) == pytest.approx(centre * units, rel=1e-9, abs=0)


@pytest.mark.parametrize("kind", [gradfit.GD, gradfit.Momentum, gradfit.Nesterov, gradfit.Adam])
def test_a_learning_rate_gives_the_textbook_rule(kind):
    def slope(x, y):
        return np.array([2 * x + math.sin(y), x * math.cos(y) + 0.2 * y])

    point, m, v, expected = np.array([1.0, 2.0]), 0, 0, []
    for t in range(1, 31):
        g = slope(*(point - 0.9 * m if kind is gradfit.Nesterov else point))
        if kind is gradfit.Adam:
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            point = point - 0.1 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        else:
            m = 0.9 * m * (kind is not gradfit.GD) + 0.1 * g
            point = point - m
        expected.append(point)
    result = gradfit.minimize("x^2 + x*sin(y) + 0.1*y^2", {"x": 1, "y": 2}, method=kind(0.1, epochs=30))
    assert (result.status, result.converged) == ("epochs_done", False)
    assert np.array([list(step.params.values()) for step in result.history[1:]]) == pytest.approx(
        np.array(expected)
    )


def test_variables_keep_their_names_where_the_driver_reorders_them():
    result = gradfit.minimize(
        "x^2 + 3*y", {"x": 1, "y": 5}, method=gradfit.GD(0.1, epochs=1), bounds={"x": (0.9, 2)}
    )
    assert result.params == pytest.approx({"x": 0.9, "y": 4.7})


def test_too_large_a_rate_diverges():
    with pytest.warns(gradfit.FitWarning, match="lower learning rate"):
        result = gradfit.minimize("x^2", {"x": 1}, method=gradfit.GD(1.5))
    assert (result.status, result.params, result.value) == ("diverged", {"x": 1}, 1)


@pytest.mark.parametrize("method", ["auto", "gd", "adam"])
def test_bounds(method):
    result = gradfit.minimize(
        "(x - 3)^2 + (y - x)^2 - z^2", bounds={"x": (None, 2), "z": (-1, 4)}, method=method
    )
    assert result.converged and [note.code for note in result.notes] == ["at_bound"] * 2
    assert result.params == pytest.approx({"x": 2, "y": 2, "z": 4}, rel=1e-5)
    pinned = gradfit.minimize("(x - y)^2", bounds={"y": (7, 7)}, method=method)
    assert pinned.params == pytest.approx({"x": 7, "y": 7}, rel=1e-5)


def test_a_slope_that_fades_is_followed_to_its_bound():
    assert gradfit.minimize("1 + exp(x)", bounds={"x": (-100, None)}).params == {"x": -100}


@pytest.mark.parametrize("method", ["auto", "adam", gradfit.GD(1e-3)])
def test_a_callback_sees_each_step_and_can_stop(method):
    seen = []
    result = gradfit.minimize(
        ROSENBROCK, {"x": -1.2}, method=method, callback=lambda s: seen.append(s) or s.step == 3
    )
    assert result.status == "stopped" and seen == result.history and result.params == seen[3].params


def test_it_prints_and_pickles():
    result = pickle.loads(pickle.dumps(gradfit.minimize("(x - 2)^2 + 1")))
    words = " ".join(str(result).split())
    assert words == "minimum of (x - 2)^2 + 1 x 2 value 1 status converged after 1 Newton step"


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("5", {}, "no variable"),
        ("log(x)", {"start": {"x": -1}}, "no finite value"),
        ("x^2", {"start": {"z": 1}}, "'z'"),
        ("x^2", {"bounds": {"z": (0, 1)}}, "'z'"),
        ("x^2", {"start": {"x": 5}, "bounds": {"x": (0, 1)}}, "outside"),
        ("x^2", {"method": "bfgs"}, "Unknown method"),
        ("x^2", {"method": gradfit.GD(ridge=1)}, "ridge"),
        ("x^2", {"callback": 1}, "callback"),
        ("+".join(f"x{k}^2" for k in range(201)), {}, "too large"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(gradfit.InputError, match=message):
        gradfit.minimize(formula, **options)

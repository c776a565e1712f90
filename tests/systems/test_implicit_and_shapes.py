"""Equations that are solved for their output, and shapes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import gradfit
from gradfit import InputError

EQUATIONS = {
    "Kepler": ("y = x + e*sin(y)", {"e": 0.9}, np.linspace(0.1, 6, 40), (0, 7)),
    "magnet": ("y = s*tanh(y/s*Tc/x)", {"s": 2.0, "Tc": 5.0}, np.linspace(0.5, 4.9, 40), (1e-6, 3)),
    "gas": ("y = 0.8/(x + a/y^2) + b", {"a": 0.04, "b": 0.01}, np.geomspace(0.01, 1.2, 40), (0.3, 100)),
    "pipe": (
        "1/sqrt(y) = -c*log10(r + 2.51/(x*sqrt(y)))",
        {"c": 2.0, "r": 1e-3},
        np.geomspace(4e3, 1e8, 40),
        (1e-3, 1),
    ),
    "substrate": (
        "y = s - v*x + km*log(s/y)",
        {"s": 10.0, "v": 1.0, "km": 3.0},
        np.linspace(0, 30, 40),
        (1e-9, 11),
    ),
}


def solved(text, params, x, bracket):
    gap = eval(
        f"lambda y, x, {', '.join(params)}: ({text.replace('=', ') - (').replace('^', '**')})",
        vars(np).copy(),
    )
    return np.array([optimize.brentq(gap, *bracket, (one, *params.values()), 1e-16) for one in x])


@pytest.mark.parametrize("name", EQUATIONS)
def test_an_implicit_fit_is_the_fit_of_its_roots(name, random):
    text, truth, x, bracket = EQUATIONS[name]
    clean = solved(text, truth, x, bracket)
    y = random.normal(clean, 1e-4 * np.ptp(clean))

    def curve(x, *values):
        return solved(text, dict(zip(truth, values)), x, bracket)

    values, covariance = optimize.curve_fit(curve, x, y, list(truth.values()), xtol=1e-12, ftol=1e-12)
    fit = gradfit.fit(text, x, y, noise="white")
    assert [fit.params[name] for name in truth] == pytest.approx(values, rel=1e-5)
    assert [fit.errors[name] for name in truth] == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)
    np.testing.assert_allclose(fit.predict(x), curve(x, *[fit.params[name] for name in truth]), rtol=1e-10)


@given(st.floats(-9, 9), st.floats(0.1, 600))
def test_a_root_is_found_in_any_unit_and_far_up_an_exponential(decades, top):
    unit, x = 10**decades, np.linspace(0, top, 9)
    exact = unit * special.wrightomega(x)
    fit = gradfit.fit("y = u*exp(x - y/u)", x, exact, fixed={"u": unit})
    np.testing.assert_allclose(fit.predict(x), exact, rtol=1e-11)
    assert [fit.predict(one) for one in x] == fit.predict(x).tolist()


def test_no_root_gives_no_value_and_definitions_follow_the_root():
    x = np.linspace(0, 3, 20)
    fit = gradfit.fit("y = a*rest + y + 4 - x; rest = -y^2", x, np.sqrt((4 - x) / 2))
    assert fit.params["a"] == pytest.approx(2) and np.isnan(fit.predict(5.0))
    np.testing.assert_allclose(fit.parts["rest"].predict(x), (x - 4) / 2)


def ring(random, count=50, noise=0.05):
    turns = random.uniform(0, 5, count)
    return random.normal([3 + 2 * np.cos(turns), -1 + 2 * np.sin(turns)], noise)


@pytest.mark.parametrize(
    "text",
    [
        "(x - a)^2 + (y - b)^2 = r^2",
        "r = sqrt((x - a)^2 + (y - b)^2)",
        "0 = sqrt((x - a)^2 + (y - b)^2) - r",
        "1 = (u^2 + (y - b)^2)/r^2; u = x - a",
        "x^2 + y^2 = 2*a*x + 2*b*y + r^2 - a^2 - b^2",
    ],
)
def test_a_circle_is_fitted_by_distance_however_it_is_written(text, random):
    x, y = ring(random)
    found = optimize.least_squares(
        lambda p: np.hypot(x - p[0], y - p[1]) - p[2], [3, -1, 2], xtol=1e-14, ftol=1e-14
    )
    fit = gradfit.fit(text, x, y, noise="white")
    errors = np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)) * 2 * found.cost / 47)
    assert [fit.params[name] for name in "abr"] == pytest.approx(found.x, rel=1e-7)
    assert [fit.errors[name] for name in "abr"] == pytest.approx(errors, rel=1e-4)
    np.testing.assert_allclose(abs(fit.residuals), abs(found.fun), atol=1e-7)
    assert abs(fit.predict({"x": 9.0, "y": found.x[1]})) == pytest.approx(9 - found.x[0] - found.x[2])


def test_a_plane_is_the_principal_components_one(random):
    points = random.normal(size=(60, 2)) @ random.normal(size=(2, 3)) + 5 + random.normal(0, 0.05, (60, 3))
    _, singular, axes = np.linalg.svd(points - points.mean(axis=0))
    fit = gradfit.fit("a*u + b*v + c*w = 1", data=dict(zip("uvw", points.T)))
    assert list(fit.params.values()) == pytest.approx(axes[2] / (axes[2] @ points.mean(axis=0)), rel=1e-6)
    assert fit.rss == pytest.approx(singular[2] ** 2)


def test_a_shape_with_noise_in_each_column_is_the_fit_with_errors_in_x(random):
    x = np.linspace(1, 5, 30)
    x, y, options = random.normal(x, 0.05), random.normal(x**2, 0.3), {"sigma": 0.3, "sigma_x": 0.02 * x}
    shape, curve = (gradfit.fit(text, x, y, **options) for text in ("0 = a*x^2 + b - y", "a*x^2 + b"))
    assert (shape.params, shape.errors) == (
        pytest.approx(curve.params, rel=1e-6),
        pytest.approx(curve.errors, rel=1e-5),
    )


def test_two_rings_share_a_centre(random):
    (x, y), (u, v) = ring(random), 2 * ring(random) - [[3], [-1]]
    models = [f"(x - a)^2 + (y - b)^2 = {r}^2" for r in ("inner", "outer")]
    fit = gradfit.fit(models, [x, u], [y, v])
    assert fit.params == pytest.approx({"a": 3, "b": -1, "inner": 2, "outer": 4}, rel=0.03)
    assert fit.outputs == ["distance1", "distance2"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y - c = a*x", "parameters belong on the right side"),
        ("x/y = a + b*x", "For a shape, write 0 ="),
        ("0 = a*x + b", "no column"),
        ("y = y + a*x", "cancels"),
        ("x^2 + y^2 = r^2; y = a*x", "only equation"),
    ],
)
def test_what_may_not_be_meant_as_a_shape_is_refused(text, words, random):
    with pytest.raises(InputError, match=words):
        gradfit.fit(text, data=dict(zip("xy", ring(random))))

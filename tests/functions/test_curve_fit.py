"""`gradfit.curve_fit` beside SciPy's, beyond what SciPy's own tests ask."""

import subprocess
import sys
import types

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

import gradfit

X = np.linspace(0, 4, 40)
NOISE = np.random.default_rng(2).standard_normal(40)
TIGHT = {"ftol": 1e-14, "xtol": 1e-14, "gtol": 1e-14}


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


def called_decay(x, a, k, c):
    return decay(x, float(a), k, c)


def slopes(x, a, k, c):
    return np.column_stack([np.exp(-k * x), -a * x * np.exp(-k * x), np.ones_like(x)])


Y = decay(X, 2.5, 1.3, 0.5) + 0.05 * NOISE
P0 = [2, 1, 0.4]


def assert_as_scipy(*arguments, **options):
    ours, theirs = (
        gradfit.curve_fit(*arguments, **options),
        optimize.curve_fit(*arguments, **options, **TIGHT),
    )
    errors = np.sqrt(theirs[1].diagonal())
    np.testing.assert_allclose(ours[0] / errors, theirs[0] / errors, atol=1e-3)
    np.testing.assert_allclose(
        *[result[1] / np.outer(errors, errors) for result in (ours, theirs)], atol=1e-3
    )


@settings(max_examples=40)
@given(
    st.integers(0, 999),
    st.sampled_from([decay, called_decay]),
    st.integers(0, 2),
    st.booleans(),
    st.booleans(),
)
def test_values_and_covariance(seed, function, sigma_axes, absolute, with_jac):
    random = np.random.default_rng(seed)
    sigma = random.uniform(0.02, 0.1, 40)
    y = decay(X, 2.5, 1.3, 0.5) + sigma * random.standard_normal(40)
    correlated = np.outer(sigma, sigma) * 0.5 ** np.abs(np.subtract.outer(range(40), range(40)))
    options = {"sigma": [0.05, sigma, correlated][sigma_axes], "absolute_sigma": absolute}
    assert_as_scipy(function, X, y, P0, jac=slopes if with_jac and sigma_axes else None, **options)


GRID = np.meshgrid(np.linspace(-2, 2, 8), np.linspace(-2, 2, 5))


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (decay, list(X)),
        (decay, X.astype(np.float32)),
        (decay, np.repeat(X, 2)[::-2][::-1]),
        (decay, pd.Series(X, index=np.arange(40)[::-1])),
        (lambda x, *p: decay(x.values, *p), pd.Series(X)),
        (lambda x, *p: decay(x["t"], *p), {"t": X}),
        (lambda x, *p: decay(x.t, *p), pd.DataFrame({"t": X})),
        (lambda x, *p: decay(x.t, *p), types.SimpleNamespace(t=X)),
        (lambda x, *p: decay(X * x, *p), 1.0),
        (lambda x, *p: decay(x[:, 0], *p), X[:, None]),
        (lambda x, *p: decay(x, *p).ravel(), X.reshape(5, 8)),
        (lambda x, *p: decay(x[1:], *p), np.append(0, X)),
        (lambda x, *p: decay(x[0] * x[1], *p).ravel(), GRID),
        (lambda x, a, k, c: a * special.j0(x) + k * x / x.max() + c, X),
        (lambda x, *p: np.polyval(p, x), X),
        (lambda x, a, b, c: b * x + c + a * x**2, X + 10),
    ],
)
def test_any_xdata(function, x):
    real = np.asarray(x, float) if isinstance(x, list | tuple) else x
    assert_as_scipy(function, x, np.asarray(function(real, 2.5, 1.1, 0.5)) + 0.05 * NOISE, P0)


@pytest.mark.parametrize("function", [decay, called_decay])
def test_bounds_that_hold_a_parameter(function):
    assert_as_scipy(function, X, Y, P0, bounds=([0, 0, -np.inf], [2.2, np.inf, np.inf]))


def test_without_p0_it_finds_what_scipy_misses():
    def wave(x, a, w, phase):
        return a * np.sin(w * x + phase)

    y = wave(X, 2, 17, 0.4)
    assert gradfit.curve_fit(wave, X, y)[0] == pytest.approx([2, 17, 0.4])


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy", "arctan"])
@pytest.mark.parametrize("p0", [P0, None])
def test_robust_losses(loss, p0):
    y = Y + 3 * (np.arange(40) % 9 == 4)
    options = {"method": "trf", "loss": loss, "f_scale": 0.1, "full_output": True}
    ours, theirs = (
        gradfit.curve_fit(decay, X, y, p0, **options),
        optimize.curve_fit(decay, X, y, P0, **options, **TIGHT),
    )
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-4)
    np.testing.assert_allclose(ours[2]["fvec"], theirs[2]["fvec"], atol=1e-4)


@pytest.mark.parametrize("function", [decay, called_decay])
def test_full_output_holds_the_residuals_and_the_factored_jacobian(function):
    values, _, info, _, ier = gradfit.curve_fit(function, X, Y, P0, 1 + X, full_output=True)
    jacobian, triangle = slopes(X, *values) / (1 + X)[:, None], np.triu(info["fjac"].T[:3])
    np.testing.assert_allclose(info["fvec"], (decay(X, *values) - Y) / (1 + X), atol=1e-12)
    np.testing.assert_allclose(
        triangle.T @ triangle, (jacobian.T @ jacobian)[np.ix_(*[info["ipvt"]] * 2)], 1e-5
    )
    assert info["nfev"] > 1
    assert ier == 1


def test_a_transposed_jacobian():
    assert_as_scipy(called_decay, X, Y, P0, jac=lambda *a: slopes(*a).T, col_deriv=True)


def test_a_function_in_float32():
    values, _ = gradfit.curve_fit(lambda x, *p: called_decay(x, *p).astype(np.float32), X, Y, P0)
    np.testing.assert_allclose(values, optimize.curve_fit(decay, X, Y, P0)[0], rtol=1e-3)


@pytest.mark.parametrize("function", [decay, called_decay])
def test_a_low_maxfev_ends_the_fit(function):
    with pytest.raises(RuntimeError, match=r"Optimal parameters not found.*maxfev = 2"):
        gradfit.curve_fit(function, X, Y, [1, 3, 0], maxfev=2)
    assert_as_scipy(function, X, Y, P0, maxfev=5000)


def test_with_bounds_the_determined_parameters_keep_their_covariance():
    with pytest.warns(optimize.OptimizeWarning, match="Covariance") as caught:
        _, covariance = gradfit.curve_fit(
            lambda x, a, b, c: a * b * x + c, X, X + NOISE, [1, 1, 1], bounds=(-9, 9)
        )
    assert caught[0].filename == __file__
    assert np.isinf(covariance[:2]).all()
    assert covariance[2, 2] == pytest.approx(np.polyfit(X, X + NOISE, 1, cov=True)[1][1, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": np.ones(3)}, "incorrect shape"),
        ({"sigma": 0 * X}, "zero"),
        ({"sigma": -np.eye(40)}, "positive definite"),
        ({"bounds": ([0, 0], [1, 1])}, "one for each parameter"),
        ({"bounds": (1, 1)}, "below its upper"),
        ({"p0": [1, np.nan, 1]}, "finite"),
        ({"loss": "l1"}, "Unknown loss"),
        ({"jac": "exact"}, "jac must be"),
        ({"f": called_decay, "jac": lambda *a: slopes(*a).T}, "jac returned"),
        ({"ydata": np.where(X > 2, np.nan, Y), "check_finite": False}, r"ydata\[20\]"),
        ({"ydata": X * np.nan, "nan_policy": "omit"}, "Every row"),
        ({"xdata": X[:-1]}, "39 values for 40 rows"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(gradfit.InputError, match=message):
        gradfit.curve_fit(**{"f": decay, "xdata": X, "ydata": Y} | options)


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="maxiter"):
        gradfit.curve_fit(decay, X, Y, maxiter=5)


def test_scipys_optimisers_are_not_even_imported():
    code = (
        "import gradfit, sys; gradfit.curve_fit(lambda x, a: x**a, [1, 2, 3], [1, 4, 9]);"
        "sys.exit('scipy.optimize' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

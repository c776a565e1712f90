"""The special functions as users meet them: traced from SciPy, in calculus and in `explain`."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest
from scipy import special

import gradfit
from gradfit.formula.graph import evaluate
from gradfit.formula.parser import parse

TRACED = {
    "voigt_profile(": lambda u: special.voigt_profile(u, 0.7, 0.4),
    "wofz_re(": lambda u: special.wofz((u - 1 + 0.4j) / (0.7 * np.sqrt(2))).real,
    "wofz_im(": lambda u: np.imag(special.wofz(u + 1j * u)),
    "atan2(": lambda u: np.angle(1 / (1 + 1j * u)) + np.abs((1 + 1j * u).conj() ** 0.7),
    "erfcx(": special.erfcx,
    "gamma(": special.gamma,
    "lgamma(": special.gammaln,
    "digamma(": special.digamma,
    "lambertw(": lambda u: special.lambertw(u).real,
    "j0(": lambda u: special.j0(u) + special.jv(0, u),
    "j1(": lambda u: special.j1(u) + special.jv(1, u),
    "i0(": lambda u: special.i0(u) + special.iv(0, u) + np.i0(u),
    "i1(": lambda u: special.i1(u) + special.iv(1.0, u),
    "ndtr(": special.ndtr,
    "expit(": special.expit,
    "exprel(": special.exprel,
    "sinc(": np.sinc,
    "model(": lambda u: special.jv(2, u) + np.abs(special.lambertw(u, 1)),
}


@pytest.mark.parametrize("written", TRACED)
def test_scipy_is_traced(written):
    def model(x, a, k):
        return a * TRACED[written](k * x)

    x = np.linspace(0.2, 3, 50)
    fit = gradfit.fit(model, x, model(x, 2, 1.2), start={"a": 1.9, "k": 1.1})
    assert written in fit.equation
    assert list(fit.params.values()) == pytest.approx([2, 1.2])


def wofz(z):
    return mpmath.exp(-z * z) * mpmath.erfc(-1j * z)


FORMULAS = {
    "voigt_profile(x, 1 + x, 2*x)": lambda x: (
        wofz((1 + 2j) * x / (1 + x) / mpmath.sqrt(2)).real / (1 + x) / mpmath.sqrt(2 * mpmath.pi)
    ),
    "wofz_re(x, x^2) + 2*wofz_im(x, x^2)": lambda x: ((1 - 2j) * wofz(x + 1j * x**2)).real,
    "erfcx(30*x)": lambda x: wofz(30j * x).real,
    "gamma(x + 1) + lgamma(x + 3)": lambda x: mpmath.gamma(x + 1) + mpmath.loggamma(x + 3),
    "lambertw(x)": mpmath.lambertw,
    "j0(x) + j1(x)": lambda x: mpmath.j0(x) + mpmath.j1(x),
    "i0(x) + i1(x)": lambda x: mpmath.besseli(0, x) + mpmath.besseli(1, x),
    "sinc(x)": mpmath.sincpi,
    "exprel(x)": lambda x: mpmath.hyp1f1(1, 2, x),
    "ndtr(x) + expit(x)": lambda x: mpmath.ncdf(x) + 1 / (1 + mpmath.exp(-x)),
}


@pytest.mark.parametrize("at", [0, 0.5])
@pytest.mark.parametrize("text", FORMULAS)
def test_taylor_series(text, at):
    with mpmath.workdps(40):
        expected = [float(term) for term in mpmath.taylor(FORMULAS[text], at, 7)]
    assert list(gradfit.taylor(text, at, 7).coefficients) == pytest.approx(expected, rel=1e-12, abs=1e-25)


@pytest.mark.parametrize("text", FORMULAS)
def test_gradients_as_numbers_and_as_text(text):
    expected = float(mpmath.diff(FORMULAS[text], 0.4))
    assert gradfit.gradient(text, {"x": 0.4})["x"] == pytest.approx(expected, rel=1e-12)
    assert evaluate(parse(gradfit.gradient(text)["x"]).right, {"x": 0.4}) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gamma(x)", float(mpmath.findroot(mpmath.digamma, 1.5))),
        ("-sinc(x - 0.8)", 0.8),
        ("-j1(x)", special.jnp_zeros(1, 1)[0]),
        ("i0(x - 2)", 2),
        ("-voigt_profile(x - 2, 0.7, 0.4)", 2),
    ],
)
def test_minima(text, expected):
    assert gradfit.minimize(text).params["x"] == pytest.approx(expected, rel=1e-7)


def test_a_function_s_name_can_be_a_parameter_and_explain_writes_known_functions(random):
    x = np.linspace(-4, 4, 60)
    y = 3 * special.voigt_profile(x, 0.7, 0.4) + random.normal(0, 1e-4, 60)
    fit = gradfit.fit("i0*voigt_profile(x, sigma, gamma)", x, y)
    assert fit.params == pytest.approx({"i0": 3, "sigma": 0.7, "gamma": 0.4}, rel=0.01)
    assert "wofz_im(" in str(fit.explain())


def test_other_fits_do_not_import_scipy_s_special_functions():
    code = "import gradfit, sys; gradfit.fit('a*erf(x/b)', [1, 2, 3, 4], [2, 3.1, 3.4, 3.5]).params; "
    code += "assert 'scipy.special' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

"""Complex values, against NumPy's arithmetic and SciPy's fits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import gradfit
from gradfit import InputError

F = np.logspace(-1, 4, 40)
CIRCUIT = "R0 + parallel(R1, 1/(Q*(2j*pi*f)^n))"
TRUTH = {"R0": 20, "R1": 300, "Q": 1e-4, "n": 0.8}


def circuit(R0, R1, Q, n, f=F):
    return R0 + R1 / (1 + R1 * Q * (2j * np.pi * f) ** n)


Z = circuit(**TRUTH) * (1 + 0.01 * np.random.default_rng(0).normal(size=(40, 2)) @ [1, 1j])
EXPRESSIONS = {
    **{
        f"{name}(z)": getattr(np, name)
        for name in [
            "exp",
            "log",
            "log10",
            "sqrt",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "conj",
            "abs",
        ]
    },
    "arg(z)": np.angle,
    "wofz(z)": special.wofz,
    "z^0.3": lambda z: z**0.3,
    "z^-3": lambda z: z**-3,
    "2^z*z^z": lambda z: 2**z * z**z,
    "(1 - z)/(2j + z)/1j": lambda z: (1 - z) / (2j + z) / 1j,
    "sqrt(1j*b)": lambda z: np.sqrt(1j * z.imag),
    "(1j*b)^a": lambda z: (1j * z.imag) ** z.real,
}
AWAY_FROM_CUTS = st.floats(0.1, 1.4) | st.floats(-1.4, -0.1)


@pytest.mark.parametrize("text", EXPRESSIONS)
@given(AWAY_FROM_CUTS, AWAY_FROM_CUTS)
def test_values_and_slopes_are_numpys(text, a, b):
    z, function = complex(a, b), EXPRESSIONS[text]
    for part in ("real", "imag"):
        formula = f"{part}({text.replace('z', '(a + 1j*b)').replace('wof(a + 1j*b)', 'wofz')}) + a + b"
        found = gradfit.gradient(formula, at={"a": a, "b": b})
        slopes = [getattr(function(z + step) - function(z - step), part) / 2e-6 + 1 for step in (1e-6, 1e-6j)]
        assert [found["a"], found["b"]] == pytest.approx(slopes, rel=1e-5, abs=1e-6)
        fit = (
            gradfit.fit(formula.replace("+ a + b", "+ 0*a*b + x"), [0.0], [0.0], fixed={"a": a, "b": b})
            if part == "real"
            else None
        )
        assert not fit or fit.predict(0.0) == pytest.approx(function(z).real, rel=1e-12, abs=1e-14)


def by_scipy(weights=1.0, kept=slice(None)):
    def residuals(values):
        return ((circuit(*values) - Z) * weights)[kept].view(float)

    found = optimize.least_squares(residuals, list(TRUTH.values()), x_scale="jac", xtol=1e-14, ftol=1e-14)
    variance = 2 * found.cost / (len(found.fun) - 4)
    return found.x, np.sqrt(variance * np.diag(np.linalg.inv(found.jac.T @ found.jac))), 2 * found.cost


@pytest.mark.parametrize(
    ("left", "data"),
    [
        ("z", {"z": Z}),
        ("z", pd.DataFrame({"z": [f"{z.real!r}{z.imag:+}i" for z in Z.tolist()]})),
        ("real + 1j*imag", {"real": Z.real, "imag": Z.imag}),
        ("`Z'` - 1j*`-Z''`", {"Z'": Z.real, "-Z''": -Z.imag}),
        ("size*exp(1j*phase*pi/180)", {"size": abs(Z), "phase": np.angle(Z, deg=True)}),
    ],
)
def test_every_way_to_give_complex_data_is_one_fit(left, data):
    values, errors, rss = by_scipy()
    fit = gradfit.fit(f"{left} = {CIRCUIT}", data=dict(data) | {"f": F}, noise="white")
    assert list(fit.params.values()) == pytest.approx(values, rel=1e-6)
    assert list(fit.errors.values()) == pytest.approx(errors, rel=1e-3)
    assert (fit.rss, fit.dof) == pytest.approx((rss, 76))
    np.testing.assert_allclose(fit.residuals, Z - circuit(*values), atol=1e-4)
    assert fit.predict(3.0) == pytest.approx(circuit(*values, 3.0), rel=1e-6)


def test_weights_and_conditions_see_the_whole_complex_value():
    kept = Z.imag < -10
    fit = gradfit.fit(CIRCUIT.replace("*f", "*x"), F, Z, weights="1/abs(y)^2", where="im(y) < -10")
    assert list(fit.params.values()) == pytest.approx(by_scipy(1 / abs(Z), kept)[0], rel=1e-6)


def test_a_row_counts_only_with_both_parts():
    data = {"f": F, "u": np.where(F > 1e3, np.nan, Z.real), "v": Z.imag}
    fit = gradfit.fit(f"u + 1j*v = {CIRCUIT}", data=data)
    assert list(fit.params.values()) == pytest.approx(by_scipy(kept=F <= 1e3)[0], rel=1e-6)


def test_many_complex_curves_and_complex_definitions():
    model = "R0 + arc; arc = parallel(R1, 1/(Q*(2j*pi*x)^n)); top = R0 + 1j*R1"
    fits = gradfit.fit_many(model, F, np.array([Z, 2 * Z]))
    assert fits.params["R1"] == pytest.approx(by_scipy()[0][1] * np.array([1, 2]), rel=1e-6)
    fit = fits[0]
    assert fit.parts["arc"].predict(F) == pytest.approx(fit.predict(F) - fit.params["R0"])
    assert fit.derived["im(top)"] == pytest.approx((fit.params["R1"], fit.errors["R1"]))
    assert fit.derive("abs(top)")[0] == pytest.approx(np.hypot(fit.params["R0"], fit.params["R1"]))


def test_a_real_part_of_a_complex_model_is_a_plain_fit():
    assert gradfit.fit(f"y = abs({CIRCUIT})", data={"f": F, "y": abs(Z)}).params == pytest.approx(
        TRUTH, rel=0.1
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("z = a*f", "holds complex numbers"),
        ("u = a*1j*f", "The model is complex, but u is not"),
        ("u + 1j*v = a*f", "its model is real"),
        ("z = max(1j*f, a)", "max needs real values"),
        ("z = a*f + 1j*z^2", "implicit equation cannot be complex"),
    ],
)
def test_a_slip_is_named(model, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(model, data={"f": F, "z": Z, "u": Z.real, "v": Z.imag})

"""Definitions, ties and named models among formulas, against the same model written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate, optimize

import gradfit
from gradfit import InputError

X = np.linspace(0, 10, 120)
NOISE = np.random.default_rng(0).normal(0, 0.02, len(X))


def gaussian(height, center, sigma, x=X):
    return height * np.exp(-0.5 * ((x - center) / sigma) ** 2)


DECAY = 3 * np.exp(-0.4 * X) + 1 + NOISE
PEAKS = gaussian(4, 3, 0.5) + gaussian(3, 6.5, 0.5) + 0.1 * X + 1 + NOISE
STATEMENTS = ["y = a*fall + c", "fall = exp(-x/tau)", "tau = 1/k", "half = tau*log(2)"]


@given(
    st.permutations(STATEMENTS),
    st.sampled_from([";", "\n", "\r\n", " ;\n\n", "  # y = 'a; (\n"]),
    st.booleans(),
)
def test_order_and_layout_change_nothing(statements, gap, tilde):
    text = gap.join(["", *statements, ""]).replace("y = a", "y ~ a" if tilde else "y = a")
    fit = gradfit.fit(text, X, DECAY)
    values, covariance = optimize.curve_fit(lambda x, a, k, c: a * np.exp(-k * x) + c, X, DECAY, [3, 0.4, 1])
    assert fit.params == pytest.approx(dict(zip("akc", values)), rel=1e-6)
    half = np.log(2) / values[1]
    assert fit.derived.keys() == {"tau", "half"}
    assert fit.derived["half"] == pytest.approx((half, half * covariance[1, 1] ** 0.5 / values[1]), rel=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "a*exp(-k*x)\n + c",
        "y =\n a*exp(-k*x) +\n c",
        "y\n = a*exp(\n-k*x\n) + c",
        "r = -k\n a*exp(r*x)\n + c",
    ],
)
def test_a_line_that_begins_no_statement_continues_the_last(text):
    assert gradfit.fit(text, X, DECAY).params == pytest.approx(
        gradfit.fit("a*exp(-k*x) + c", X, DECAY).params
    )


@pytest.mark.parametrize(
    "tie", ["height2 = 0.75*height1; sigma2 = sigma1", "area2 = 0.75*area1; fwhm2 = fwhm1"]
)
def test_ties_keep_the_areas_and_their_errors(tie):
    def doublet(x, height, center, sigma, w, b):
        return (
            gaussian(height, center, sigma, x) + gaussian(0.75 * height, center + 3.5, sigma, x) + w * x + b
        )

    values, covariance = optimize.curve_fit(doublet, X, PEAKS, [4, 3, 0.5, 0.1, 1])
    fit = gradfit.fit(f"gaussian[2] + line; center2 = center1 + 3.5; {tie}", X, PEAKS)
    assert list(fit.params) == ["height1", "center1", "sigma1", "w", "b"]
    assert list(fit.params.values()) == pytest.approx(values, rel=1e-6)
    gradient = 0.75 * np.sqrt(2 * np.pi) * np.array([values[2], 0, values[0], 0, 0])
    area = gradient[0] * values[0], np.sqrt(gradient @ covariance @ gradient)
    assert fit.derived["area2"] == pytest.approx(area, rel=1e-4)
    parts = [fit.parts[name].predict(X) for name in ("gaussian1", "gaussian2", "line")]
    np.testing.assert_allclose(parts[0], gaussian(*values[:3]), atol=1e-5)
    np.testing.assert_allclose(sum(parts), fit.predict(X))
    np.testing.assert_allclose(gradfit.fit(fit.equation, X, PEAKS).predict(X), fit.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gaussian[2]", "height1 center1 sigma1 height2 center2 sigma2 offset"),
        ("gaussian[2] + m*x + c", "height1 center1 sigma1 height2 center2 sigma2 m c"),
        ("gaussian + q*x^2", "height center sigma q offset"),
        ("gaussian + under; under = m*x + c", "height center sigma m c"),
        ("line + b*x^2", "w1 b1 b"),
        ("(gaussian + line)*exp(-x/9)", "height center sigma w b"),
        ("(gaussian[1] + q*x^2 + poly1)*exp(-x/9)", "height center sigma q a0 a1"),
        ("gaussian[1]*x + c", "height center sigma c"),
        ("y = peak + c; peak = gaussian", "c height center sigma"),
        ("y = line + p; p = h*exp(-((x - m)/w)^2)", "w1 b1 h m w"),
        (
            "gaussian[2]; sigma1 = where(x < center1, left, right)",
            "height1 center1 height2 center2 sigma2 offset left right",
        ),
        ("gaussian[2]; area = area1 + area2; offset = 0", "height1 center1 sigma1 height2 center2 sigma2"),
        ("a*exp(-decay*x) + constant", "a decay constant"),
        ("top/(1 + (k/x)^hill) + power", "top k hill power"),
        ("gaussian*exp(-x^2) + growth*x", "gaussian growth"),
        ("a*exp(-x/tau) + c; tau = 1/decay", "a c decay"),
        ("gamma*x + j", "gamma j"),
    ],
)
@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
def test_a_models_name_is_a_model_only_where_a_parameter_would_be_pointless(text, names):
    assert list(gradfit.fit(text, X, PEAKS).params) == names.split()


def test_a_column_or_a_started_name_is_never_a_model():
    assert list(gradfit.fit("y = a*x + line", data={"x": X, "y": DECAY, "line": X**2}).params) == ["a"]
    assert list(gradfit.fit("a*x^2 + line", X, DECAY, start={"line": 1}).params) == ["a", "line"]


@pytest.mark.parametrize("knots", [2, 3, 7, 20])
def test_a_spline_is_the_natural_one_through_its_parameters_over_the_rows_used(knots):
    fit = gradfit.fit(f"spline{knots}", X, DECAY, where="x > 2")
    x, y = X[X > 2], DECAY[X > 2]
    basis = interpolate.CubicSpline(np.linspace(x[0], x[-1], knots), np.eye(knots), bc_type="natural")
    values = np.linalg.lstsq(basis(x), y)[0]
    assert list(fit.params.values()) == pytest.approx(values, rel=1e-9)
    assert fit.predict(12.0) == pytest.approx((basis(10) + 2 * basis(10, 1)) @ values)


def test_a_polynomial_keeps_its_digits_beside_a_definition():
    x = 2000 + X
    fit, plain = gradfit.fit("poly6; lead = 2*a6", x, DECAY), gradfit.fit("poly6", x, DECAY)
    assert fit.derived["lead"] == pytest.approx((2 * plain.params["a6"], 2 * plain.errors["a6"]))
    np.testing.assert_allclose(fit.predict(x), np.polynomial.Polynomial.fit(x, DECAY, 6)(x), rtol=1e-9)
    np.testing.assert_allclose(fit.parts["poly6"].band(x), fit.band(x), rtol=1e-9)


def test_a_key_with_a_star_names_several_and_yields_to_a_closer_one():
    fit = gradfit.fit(
        "gaussian[2] + line", X, PEAKS, fixed={"s*": 0.4, "sigma2": 0.6}, bounds={"height*": (0, 2)}
    )
    assert [fit.params[name] for name in ("sigma1", "sigma2", "height1", "height2")] == [0.4, 0.6, 2, 2]
    fits = gradfit.fit_many("gaussian[2] + line", X, [PEAKS, PEAKS], fixed={"sigma*": 0.5})
    assert (fits.params["sigma2"] == 0.5).all()
    with pytest.raises(InputError, match="matches no parameter"):
        gradfit.fit("gaussian", X, PEAKS, start={"width*": 1})


def test_a_long_chain_of_definitions_is_not_written_out():
    text = "; ".join(
        ["y = a*f300 + c", "f0 = exp(-k*x)", *[f"f{k + 1} = (f{k} + f{k})/2" for k in range(300)]]
    )
    assert gradfit.fit(text, X, DECAY, start={"k": 0.5}).params["k"] == pytest.approx(0.4, rel=0.02)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("signal = a*f\nf = g + time\ng = 2*f", "circular definition: (f uses g uses f|g uses f uses g)"),
        ("signal = a*time; a = a + 1", "a has a circular definition"),
        ("signal = a*time\na = 1\na = 2", "Line 3: a is defined twice"),
        (
            "\n  signal = a*f\n  f = exp(-k*time\n  k = 2",
            r"(?s)Line 2: A bracket is not closed.*\n    f = exp\(-k\*time\n {19}\^",
        ),
        ("signal = a*time\nb = 2 *\nc = 1", "Line 2: A number, a name or a bracket is missing"),
        ("sginal = a*f; f = exp(-k*time)", "Did you mean signal"),
        ("signal = a*time; refrence = b*time", "Did you mean reference"),
        ("signal = a*tmie + f; f = 2", "Did you mean time"),
        ("u = a*time; v = 2", "No statement explains a column"),
        ("signal = a*time; half = log(2)/k", "k, in the definition of half, is not a column"),
        ("signal = gaussian[2]; centre2 = center1 + 1; x = time", "To tie one, use: center1, center2"),
        ("signal = gaussian[2]; center3 = center1 + 1; x = time", "center3 is not a parameter"),
        ("signal = gaussian[2]; sigma2 = sigma_1; x = time", "the tie would hold nothing"),
        ("signal = gaussian[2]; center2 = centre1 + 2; x = time", "Use one of: center1, center2"),
        ("signal = gaussian[2]; sigma = 8; x = time", "To tie one, use: sigma1, sigma2"),
        ("signal = gaussian + lorentzian; gamma = sigma1; x = time", "To tie one, use: gamma2"),
        ("signal = gaussian + line; slope = 0; x = time", "slope is not a parameter"),
        ("signal = gaussian[2]; area1/area2 = 2; x = time", "A tie has one name"),
        ("signal = gaussian[2] + spline", "needs its size"),
        ("signal = gausian[2]", "Did you mean gaussian"),
        ("signal = a*time; time = time/60", "a name of its own"),
        ("signal + i*reference = a/(1 + i*time)", "imaginary unit as 1j"),
        ("signal = voigt; fwhm = 2; x = time", "not a multiple of one free parameter"),
        ("signal = gaussian[two]", "whole number"),
        ("signal = I0(1 - exp(-k*time))", "To multiply, write I0"),
        ("signal = a[2]*time", "not a named model"),
        ("signal = spline1", "from 2 to 50"),
        ("a*time; b*time", "Only one statement"),
        ("signal = auto; k = 1", None),
        ("# nothing", "empty"),
        ("signal = a*time; " + "; ".join(f"u{k} ~ a" for k in range(300)), "at most 200 outputs"),
    ],
)
def test_a_slip_is_named(text, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(text, data={"time": X, "signal": DECAY, "reference": PEAKS})


@pytest.mark.parametrize("definition", ["Reference = 60*k", "T = log(2)/k", "S = s/a"])
def test_a_definition_is_not_taken_for_a_column_in_another_case(definition):
    fit = gradfit.fit(f"s = a*exp(-k*t) + c; {definition}", data={"t": X, "s": DECAY, "reference": PEAKS})
    assert fit.outputs == ["s"] and fit.params["k"] == pytest.approx(0.4, rel=0.02)


def test_a_range_follows_a_tie():
    narrow = gaussian(4, 3, 0.5) * np.exp(-((X - 3) ** 4)) + gaussian(3, 6.5, 0.5) * np.exp(-((X - 6.5) ** 4))
    assert gradfit.fit("pseudo_voigt[2]; eta1 = share; eta2 = share", X, narrow + NOISE).params["share"] == 0


def test_a_tied_name_takes_no_start():
    with pytest.raises(InputError, match="A statement defines sigma2"):
        gradfit.fit("gaussian[2]; sigma2 = sigma1", X, PEAKS, start={"sigma2": 1})


@given(
    st.lists(
        st.sampled_from([*"xyab=~;\n+*()[],#", "1j", "2", "line", "gaussian[2]", "convolve(", "re("]),
        max_size=14,
    )
)
@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
def test_any_text_is_fitted_or_refused(words):
    try:
        fit = gradfit.fit("y = a*x;" * (len(words) % 2) + "".join(words), X[:20], DECAY[:20])
    except InputError as error:
        assert str(error)
    else:
        assert fit.equation in str(fit)


def test_a_components_numbered_name_in_the_sum_is_its_own(random):
    x = np.linspace(0, 10, 200)
    y = (
        3 * np.exp(-2 * (x - 3) ** 2)
        + 5 * np.exp(-2 * (x - 7) ** 2)
        + np.tanh(x - 3)
        + random.normal(0, 0.01, 200)
    )
    fit = gradfit.fit("gaussian[2] + step*tanh(x - center1)", x, y)
    assert [name for name in fit.params if "center" in name] == ["center1", "center2"]
    assert (fit.params["center1"], fit.params["step"]) == pytest.approx((3, 1), abs=0.01)

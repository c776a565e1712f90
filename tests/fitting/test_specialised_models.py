"""The named models of single fields, against formulas from elsewhere."""

import mpmath
import numpy as np
import pytest
from lmfit import lineshapes
from scipy import integrate, optimize

import gradfit
from benchmarks.special import CURVES, case, is_found
from gradfit.formula.catalogue import CATALOGUE
from gradfit.formula.graph import evaluate
from gradfit.formula.naming import named_model
from gradfit.formula.parser import parse


def by_name(name, values):
    return dict(zip([symbol for symbol in parse(named_model(name).formula).names if symbol != "x"], values))


def curve(name, x, *values):
    return evaluate(parse(CATALOGUE[name].formula).right, by_name(name, np.array(values, float)) | {"x": x})


def derived(name, quantity, *values):
    return evaluate(parse(CATALOGUE[name].derived[quantity]).right, by_name(name, np.array(values, float)))


def test_every_model_outside_auto_is_tried_here():
    outside = {name for name, entry in CATALOGUE.items() if not entry.in_auto}
    assert CURVES.keys() == outside - {"constant", "hill_log"}


@pytest.mark.parametrize("name", CURVES)
def test_the_formula_is_the_textbook_one(name, random):
    for _ in range(5):
        x, values, expected = case(name, random)
        found = evaluate(parse(named_model(name).formula).right, by_name(name, values) | {"x": x})
        assert found == pytest.approx(expected, abs=1e-9 * np.ptp(expected))


@pytest.mark.parametrize("name", CURVES)
def test_no_start_is_needed(name):
    assert [seed for seed in range(30) if not is_found(name, seed)] == []


def test_the_lopsided_lines_have_the_shapes_of_lmfit():
    x = np.linspace(-5, 5, 41)
    for found, other in [
        (curve("doniach", x, 1, 0.3, 0.7, 0.2), lineshapes.doniach(x, 1, 0.3, 0.7, 0.2)),
        (curve("fano", x, 1, 0.3, 0.7, 2.1), lineshapes.breit_wigner(x, 1, 0.3, 1.4, 2.1)),
    ]:
        assert found / found[0] == pytest.approx(other / other[0], rel=1e-12)


@pytest.mark.parametrize(
    ("name", "quantity", "values", "low"),
    [
        ("voigt", "area", (2, 1, 0.7, 0.4), -np.inf),
        ("pearson7", "area", (2, 1, 0.7, 1.6), -np.inf),
        ("emg", "area", (2, 1, 0.7, 1.6), -np.inf),
        ("oral_dose", "auc", (2, 1.5, 0.3), 0),
    ],
)
def test_areas_are_integrals(name, quantity, values, low):
    area = integrate.quad(lambda x: curve(name, x, *values), low, np.inf)[0]
    assert derived(name, quantity, *values) == pytest.approx(area, rel=1e-8)


def test_the_width_of_a_voigt_peak_is_within_its_stated_accuracy():
    for sigma, gamma in [(0, 1), (1, 0), *[(1, ratio) for ratio in np.geomspace(1e-3, 1e3, 100)]]:
        half = optimize.brentq(
            lambda x, *widths: CURVES["voigt"](x, 1, 0, *widths) - 0.5, 0, 1e4, (sigma, gamma)
        )
        assert derived("voigt", "fwhm", 1, 0, sigma, gamma) == pytest.approx(2 * half, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "place", "height", "values"),
    [
        ("oral_dose", "tmax", "cmax", (2, 1.5, 0.3)),
        ("oral_dose", "tmax", "cmax", (2, 0.5, 0.5)),
        ("substrate_inhibition", "optimum", "peak_rate", (2, 0.5, 7)),
        ("doniach", "peak_at", None, (2, 3, 0.7, 0.3)),
        ("doniach", "peak_at", None, (2, 3, -0.7, 0.3)),
        ("fano", "peak_at", None, (2, 3, 0.7, 2)),
    ],
)
def test_maxima(name, place, height, values):
    best = optimize.minimize_scalar(
        lambda x: -curve(name, x, *values), bounds=(1, 5), options={"xatol": 1e-9}
    )
    assert derived(name, place, *values) == pytest.approx(best.x, rel=1e-6)
    assert not height or derived(name, height, *values) == pytest.approx(-best.fun)


@pytest.mark.parametrize("slope", [1.7, -1.7])
@pytest.mark.parametrize("share", [10, 20, 80, 90])
def test_effective_doses_give_their_share_of_the_change(slope, share):
    expected = share if slope > 0 else 100 - share
    values = 0, 100, 0.3, slope
    assert curve("hill", derived("hill", f"ec{share}", *values), *values) == pytest.approx(expected)
    dose = derived("hill_log", f"ec{share}", *values)
    assert curve("hill_log", np.log10(dose), *values) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "quantity", "values"),
    [
        ("asymmetric_hill", "ec50", (0, 2, 3, 1.4, 0.4)),
        ("asymmetric_hill", "ec50", (0, 2, 3, -1.4, 2.5)),
        ("tight_binding", "ec50", (2, 3, 0.4)),
        ("morrison", "ic50", (2, 3, 0.4)),
    ],
)
def test_half_way_doses(name, quantity, values):
    assert curve(name, derived(name, quantity, *values), *values) == pytest.approx(1)


@pytest.mark.parametrize("tau", [1e-9, 1e-3, 1, 1e3])
def test_a_tailed_peak_is_exact_for_any_tail(tau):
    x = np.array([-30, -3, 0, 2, 30, 500 * tau])
    with mpmath.workdps(60):
        k = 1 / mpmath.mpf(tau)
        expected = [
            k * mpmath.sqrt(2 * mpmath.pi) * mpmath.exp(k * k / 2 - k * at) * mpmath.ncdf(at - k) for at in x
        ]
    assert curve("emg", x, 1, 0, 1, tau) == pytest.approx(list(map(float, expected)), rel=1e-12, abs=1e-300)


def test_an_oral_dose_with_equal_rates():
    x = np.linspace(0, 12, 25)
    fit = gradfit.fit("bateman", x, 3 * 0.5 * x * np.exp(-0.5 * x), fixed={"ka": 0.5}, start={"ke": 0.5})
    assert (fit.params["c0"], fit.params["ke"], fit.derived["tmax"][0]) == pytest.approx((3, 0.5, 2))


def test_five_parameters_with_a_dose_of_zero(random):
    x = np.append(0, np.geomspace(0.01, 100, 30))
    y = np.append(1, CURVES["asymmetric_hill"](x[1:], 1, 5, 2, 1.5, 0.5)) + random.normal(0, 1e-4, 31)
    assert list(gradfit.fit("5pl", x, y).params.values()) == pytest.approx([1, 5, 2, 1.5, 0.5], rel=0.01)


@pytest.mark.parametrize("name", ["voigt", "pearson7", "emg"])
def test_two_peaks_come_in_order(name, random):
    x, last = np.linspace(0, 400, 400), 2 if name == "pearson7" else 6
    y = CURVES[name](x, 3, 150, 9, last) + CURVES[name](x, 5, 220, 7, last) + random.normal(1, 0.01, 400)
    fit = gradfit.fit(f"{name} + {name}", x, y)
    assert list(fit.params.values()) == pytest.approx([3, 150, 9, last, 5, 220, 7, last, 1], rel=0.1)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit
from benchmarks import formulas
from benchmarks.starts import as_function, draw_case, reference
from gradfit.formula.catalogue import CATALOGUE
from gradfit.formula.naming import named_model
from gradfit.formula.parser import parse

LINES = (formulas.FIRST + formulas.SECOND.lstrip()).strip().splitlines()
SEEDS = st.integers(0, 10_000)


def bell(x, centre, width):
    return np.exp(-((x - centre) ** 2) / (2 * width**2))


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.split(" |")[0])
@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy", "ignore::RuntimeWarning:<string>")
def test_formulas_from_many_fields_need_no_start(line):
    case = draw_case(line, np.random.default_rng(len(line)))
    fit = gradfit.fit(case.formula, case.x, case.y)
    with np.errstate(all="ignore"):
        assert fit.rss <= reference(case) * (1 + 1e-5)
    assert fit.converged
    assert fit.params == gradfit.fit(case.formula, case.x, case.y).params


@settings(max_examples=12)
@given(SEEDS, st.sampled_from([500, 2500, 20_000, 400_000]), st.sampled_from([-1, 1]))
def test_a_narrow_peak_or_dip_is_found_in_data_of_any_length(seed, rows, sign):
    random = np.random.default_rng(seed)
    x, centre, width = np.linspace(0, 1, rows), random.uniform(0.1, 0.9), max(2 / rows, 1e-4)
    fit = gradfit.fit("gaussian + line", x, x + sign * bell(x, centre, width) + random.normal(0, 0.05, rows))
    assert fit.params["center"] == pytest.approx(centre, abs=width / 3)


def test_a_weak_peak_and_a_fast_wave_in_long_data(random):
    x = np.linspace(0, 1, 300_000)
    noise = random.normal(size=len(x))
    assert gradfit.fit("gaussian", x, 0.1 * bell(x, 0.3, 0.02) + noise).params["center"] == pytest.approx(
        0.3, abs=0.005
    )
    assert gradfit.fit("sine", x, np.sin(2 * np.pi * 23_456.7 * x) + noise).params[
        "frequency"
    ] == pytest.approx(23_456.7, abs=0.01)


@settings(max_examples=10)
@given(SEEDS)
def test_six_peaks_and_three_tones(seed):
    random, x = np.random.default_rng(seed), np.linspace(0, 30, 600)
    noise = random.normal(0, 0.03, 600)
    centres = np.arange(3, 28, 4.5) + random.uniform(-1.3, 1.3, 6)
    peaks = sum(random.uniform(0.5, 4) * bell(x, centre, random.uniform(0.15, 0.9)) for centre in centres)
    assert gradfit.fit("gaussian + " * 6 + "line", x, peaks + 0.05 * x + noise).rss <= noise @ noise
    tones = sum(
        random.uniform(0.3, 2) * np.sin(w * x + random.uniform(-3, 3)) for w in random.uniform(1, 20, 3)
    )
    assert gradfit.fit("sine + sine + sine", x, tones + noise).rss <= noise @ noise


def test_a_partial_start_bounds_or_a_fixed_value_choose_among_peaks(random):
    x = np.linspace(0, 10, 200)
    y = 3 * bell(x, 2, 0.3) + 2.5 * bell(x, 8, 0.3) + random.normal(0, 0.02, 200)
    assert gradfit.fit("gaussian", x, y).params["center"] == pytest.approx(2, abs=0.02)
    for options in ({"start": {"center": 7.8}}, {"bounds": {"center": (5, None)}}, {"fixed": {"center": 8}}):
        fit = gradfit.fit("gaussian", x, y, **options)
        assert (fit.params["center"], fit.params["sigma"]) == pytest.approx((8, 0.3), abs=0.06)


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(["huber", "cauchy"]), st.sampled_from([5, 1e6]))
def test_robust_losses_ignore_outliers_without_a_start(seed, loss, size):
    random, x = np.random.default_rng(seed), np.linspace(0, 10, 80)
    y = 3 * bell(x, 4, 0.8) + 1 + random.normal(0, 0.05, 80)
    y[random.choice(80, 6, replace=False)] += size * random.uniform(1, 3, 6)
    fit = gradfit.fit("gaussian", x, y, loss=loss)
    assert fit.params == pytest.approx({"height": 3, "center": 4, "sigma": 0.8, "offset": 1}, abs=0.15)
    assert fit.converged


@settings(max_examples=30)
@given(SEEDS, st.sampled_from([0.02, 0.5, 20]))
def test_sparse_counts_without_a_start(seed, background):
    random, x = np.random.default_rng(seed), np.linspace(0, 10, 100)
    fit = gradfit.fit("gaussian", x, random.poisson(40 * bell(x, 6, 0.6) + background), loss="poisson")
    assert fit.params["center"] == pytest.approx(6, abs=0.2)
    assert fit.converged


TRUTHS = {
    "decay": [3, 2, 1],
    "double_decay": [3, 0.4, 2, 4, 1],
    "stretched_decay": [3, 2, 0.6, 1],
    "growth": [2, 0.3],
    "saturation": [3, 2],
    "power_law": [2, 1.6],
    "logarithm": [2, 1],
    "arrhenius": [5, 30],
    "gaussian": [3, 5, 1, 1],
    "lorentzian": [3, 5, 0.7, 1],
    "pseudo_voigt": [3, 0.5, 5, 0.8, 1],
    "lognormal": [3, 3, 0.4],
    "logistic": [3, 1.2, 5],
    "sigmoid": [3, 5, 0.6, 1],
    "gompertz": [3, 0.9, 4],
    "hill": [1, 4, 3, 2.5],
    "michaelis_menten": [3, 2],
    "sine": [2, 0.4, 1, 1],
    "damped_sine": [2, 4, 0.5, 1, 1],
    "broken_line": [2, 1, 6, -0.5],
    "line": [2, 1],
}


def named_function(name):
    formula = named_model(name).formula
    return as_function(formula, [symbol for symbol in parse(formula).names if symbol != "x"])


def test_every_model_of_auto_is_tried_here():
    assert TRUTHS.keys() == {name for name, entry in CATALOGUE.items() if entry.in_auto}


@pytest.mark.parametrize("name", TRUTHS)
def test_auto_recognises_each_named_model(name, random):
    x = np.linspace(0.05, 10, 200)
    y = named_function(name)(x, *TRUTHS[name]) + random.normal(0, 0.003, 200)
    fit = gradfit.fit("auto", x, y)
    assert fit.ranking[0].model == name
    assert list(fit.params.values()) == pytest.approx(TRUTHS[name], rel=0.02)
    assert "ranking" in str(fit)


@pytest.mark.parametrize("name", ["gaussian", "lorentzian", "pseudo_voigt"])
def test_a_peak_has_the_width_and_area_that_it_reports(name):
    x = np.linspace(-2000, 2000, 2_000_001)
    curve = named_function(name)(x, *TRUTHS[name]) - 1
    derived = gradfit.fit(name, x[1_000_000:1_005_000:25], curve[1_000_000:1_005_000:25] + 1).derived
    assert derived["fwhm"][0] == pytest.approx(np.ptp(x[curve >= 1.5]), abs=0.005)
    assert derived["area"][0] == pytest.approx(np.trapezoid(curve, x), rel=1e-3)


def test_auto_says_when_the_leaders_are_close(random):
    x = np.linspace(1, 2, 15)
    fit = gradfit.fit("auto", x, 2 * x**1.2 + random.normal(0, 0.1, 15))
    assert "close_call" in [note.code for note in fit.notes]


@pytest.mark.parametrize("degree", [0, 1, 3, 6])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_poly_finds_the_degree(degree, noise, random):
    x = np.linspace(-1, 1, 60)
    clean = np.polynomial.Chebyshev(np.ones(degree + 1))(x)
    chosen = [
        gradfit.fit("poly", 2000 + x, clean + random.normal(0, noise, 60)).ranking[0].model for _ in range(20)
    ]
    assert chosen.count(f"poly{degree}") >= 17


@pytest.mark.parametrize("rows", [1000, 5000, 50_000])
def test_auto_on_data_that_some_models_cannot_take(rows, random):
    x = np.linspace(0, 10, rows)
    assert gradfit.fit("auto", x, 5 - x + random.normal(0, 0.05, rows)).ranking[0].model == "line"
    assert [gradfit.fit("auto", x, random.normal(size=rows)).ranking[0].model for _ in range(3)] == [
        "poly0"
    ] * 3


@pytest.mark.parametrize("name", ["gaussian", "lorentzian", "pseudo_voigt"])
@pytest.mark.parametrize("seed", range(3))
def test_peaks_of_any_shape_are_numbered_from_the_left(name, seed):
    random, x = np.random.default_rng(seed), np.linspace(0, 100, 400)
    y = sum(random.uniform(1, 4) * bell(x, centre, random.uniform(2, 5)) for centre in (20, 50, 80))
    fit = gradfit.fit(f"{name} + {name} + {name}", x, y + random.normal(0, 0.02, 400))
    assert [fit.params[f"center{k}"] for k in (1, 2, 3)] == pytest.approx([20, 50, 80], abs=0.5)
    assert fit.derive("area1/area2")[0] == pytest.approx(fit.derived["area1"][0] / fit.derived["area2"][0])


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("gausian + line", "gaussian"),
        ("pseudo + pseudo + line", "pseudo_voigt"),
    ],
)
def test_a_slip_in_a_sum_of_names_is_refused(model, words):
    with pytest.raises(gradfit.InputError, match=words):
        gradfit.fit(model, range(20), range(20))

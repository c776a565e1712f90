"""Hard minima, each judged against SciPy's descent from the truth."""

import numpy as np
import pytest

import gradfit
from benchmarks import components, hard, hard_formulas
from gradfit.search import finder

LINES = {line.split(" | ")[0]: line for line in hard_formulas.TUNED.strip().splitlines()}
KINDS = (
    *("variable star", "three harmonics", "two eclipses", "plane wave", "fringes under a beam"),
    *("frequency modulation", "product of waves", "comb", "powder pattern", "rotational band"),
    *("absorption lines", "three decays over decades", "faint line"),
)


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_solved_with_no_start(name):
    with np.errstate(all="ignore"):
        assert hard.attempt(hard.draw_case(LINES[name], np.random.default_rng(1)))[0]


def test_many_peaks_are_all_found():
    random = np.random.default_rng(0)
    x, curve, noise, (_, centres, _) = components.peaks(random, "gaussian", 14, 1_200)
    fit = gradfit.fit("gaussian[14] + line", x, random.normal(curve, noise))
    assert [fit.params[f"center{k}"] for k in range(1, 15)] == pytest.approx(centres, abs=0.2)


def test_a_wave_that_is_constant_along_one_axis_of_a_grid():
    u, v = np.indices((20, 20)).reshape(2, -1) / 2
    z = np.sin(2.1 * u + 0.4) + np.random.default_rng(0).normal(0, 0.05, 400)
    fit = gradfit.fit("z = a*sin(k*u + l*v + p)", data={"u": u, "v": v, "z": z})
    assert [abs(fit.params["k"]), fit.params["l"]] == pytest.approx([2.1, 0], abs=0.01)


def ringing(x, a, tau, omega, phase, c):
    return float(a) * np.exp(-x / float(tau)) * np.cos(float(omega) * x + float(phase)) + float(c)


def peak(x, a, centre, width, c):
    return float(a) * np.exp(-(((x - float(centre)) / float(width)) ** 2)) + float(c)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e-6, 1e5), (1e4, 1e-7)])
def test_functions_that_cannot_be_traced_need_no_start(x_unit, y_unit, monkeypatch):
    monkeypatch.setattr(finder, "SECONDS", 1e3)  # so that a busy machine does not matter
    x, noise = x_unit * np.linspace(0, 10, 200), y_unit * np.random.default_rng(0).normal(0, 0.03, 200)
    for function, truth in (
        (ringing, (2 * y_unit, 4 * x_unit, 11 / x_unit, 1, y_unit)),
        (peak, (y_unit, 7 * x_unit, 0.1 * x_unit, 3 * y_unit)),
    ):
        assert gradfit.fit(function, x, function(x, *truth) + noise).rss <= noise @ noise


def test_a_function_is_called_seldom_once_its_time_has_run_out(monkeypatch):
    monkeypatch.setattr(finder, "SECONDS", 0.0)
    x, calls = np.linspace(0, 10, 100), []

    def counted(x, a, centre, width, c):
        calls.append(a)
        return peak(x, a, centre, width, c)

    gradfit.fit(counted, x, np.sin(3 * x))  # no peak describes it, so the search would go on
    assert len(calls) < 3_000


@pytest.mark.parametrize("seed", range(4))
def test_a_chance_minimum_near_ones_does_not_end_the_search(seed, monkeypatch):
    def orbit(t, speed, period, phase, level):
        return float(speed) * np.sin(2 * np.pi * t / float(period) + float(phase)) + float(level)

    monkeypatch.setattr(finder, "SECONDS", 1e3)
    random = np.random.default_rng(seed)
    t = np.sort(random.uniform(0, 400, 80))
    fit = gradfit.fit(orbit, t, random.normal(orbit(t, 12, 4.23, 1, 0), 3))
    assert abs(fit.params["period"]) == pytest.approx(4.23, rel=1e-3)

"""Systems with no closed form, beside SciPy's integrators and the published minima."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import gradfit
from benchmarks.rate_cases import draw_case, is_solved, lines
from benchmarks.rate_laws import FAMILIAR

FILE = Path(__file__).parents[3] / "shared" / "reference" / "differential.json"
PUBLISHED = json.loads(FILE.read_text()) if FILE.exists() else []
CHAIN = "; ".join(f"dA{k}/dt = k*(A{k - 1} - A{k}); A{k}(0) = 0" for k in range(1, 13))
SYSTEMS = {
    "predator and prey": (
        "dy/dt = a*y*(1 - v); dv/dt = v*(y - 1); y(0) = 3; v(0) = 1",
        lambda t, s, a: [a * s[0] * (1 - s[1]), s[1] * (s[0] - 1)],
        [3, 1],
        {"a": 2.0},
        np.linspace(0, 30, 40),
    ),
    "van der Pol, stiff": (
        "dy/dt = v; dv/dt = mu*(1 - y^2)*v - y; y(0) = 2; v(0) = 0",
        lambda t, s, mu: [s[1], mu * (1 - s[0] ** 2) * s[1] - s[0]],
        [2, 0],
        {"mu": 100.0},
        np.linspace(0, 200, 21),
    ),
    "Robertson": (
        "dA/dt = -k*A + 1e4*y*C; dy/dt = k*A - 1e4*y*C - 3e7*y^2; dC/dt = 3e7*y^2; A(0) = 1; y(0) = 0; C(0) = 0",
        lambda t, s, k: [
            k * s[1] - 1e4 * s[0] * s[2] - 3e7 * s[0] ** 2,
            -k * s[1] + 1e4 * s[0] * s[2],
            3e7 * s[0] ** 2,
        ],
        [0, 1, 0],
        {"k": 0.04},
        np.logspace(-5, 9, 29),
    ),
    "Hill, from nothing and back": (
        "dG/dt = -8*G; dA/dt = 8*G - 3*A; dy/dt = A^n/(0.1 + A^n) - y; G(0) = 1; A(0) = 0; y(0) = 0",
        lambda t, s, n: [1 - 0.1 / (0.1 + abs(s[2]) ** n) - s[0], -8 * s[1], 8 * s[1] - 3 * s[2]],
        [0, 1, 0],
        {"n": 1.4},
        np.linspace(0, 25, 50),
    ),
    "long chain": (
        f"dA0/dt = -k*A0; A0(0) = 1; {CHAIN}; y = A12",
        lambda t, s, k: k * (np.append(s[1:], 0) - s),
        [0] * 12 + [1],
        {"k": 1.5},
        np.linspace(0, 20, 30),
    ),
    "drag": (
        "y'' = -y - c*abs(y')*y'; y(0) = 2; y'(0) = 0",
        lambda t, s, c: [s[1], -s[0] - c * abs(s[1]) * s[1]],
        [2, 0],
        {"c": 0.3},
        np.linspace(0, 20, 40),
    ),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_values_and_errors_agree_with_scipy(name):
    system, rates, initial, truth, t = SYSTEMS[name]
    ((parameter, value),) = truth.items()

    def solved(value):
        return solve_ivp(rates, (0, t[-1]), initial, "LSODA", t, args=(value,), rtol=1e-12, atol=1e-18).y[0]

    y = solved(value)
    fit = gradfit.fit(system, data={"t": t, "y": y}, start=truth, sigma=1)
    assert fit.params[parameter] == pytest.approx(value, rel=1e-8)
    np.testing.assert_allclose(fit.predict(t), y, rtol=1e-7, atol=1e-8 * np.abs(y).max())
    slope = (solved(value * (1 + 1e-5)) - solved(value * (1 - 1e-5))) / (2e-5 * value)
    assert fit.errors[parameter] == pytest.approx(1 / np.linalg.norm(slope), rel=1e-4)


def test_dry_friction_brings_a_spring_to_rest():
    t = np.pi * np.arange(8)
    fit = gradfit.fit("y'' = -y - f*sign(y'); y(0) = 5; y'(0) = 0", data={"t": t, "y": t}, fixed={"f": 0.55})
    np.testing.assert_allclose(fit.predict(t), [5, -3.9, 2.8, -1.7, 0.6, 0.5, 0.5, 0.5], atol=1e-8)


@pytest.mark.skipif(not PUBLISHED, reason="the public data are not in ../shared/reference")
@pytest.mark.parametrize("problem", PUBLISHED, ids=lambda problem: problem["name"])
def test_published_minima_are_reached_with_no_start(problem):
    fit = gradfit.fit(problem["model"], data=problem["data"], **problem["options"])
    assert fit.converged and fit.rss == pytest.approx(problem["rss"], rel=1e-6)


@pytest.mark.parametrize("line", lines(FAMILIAR), ids=lambda line: line.partition(" |")[0])
def test_familiar_systems_need_no_start_in_any_units(line):
    case = draw_case(line, np.random.default_rng(0))
    assert is_solved(gradfit.fit(case.model, data=case.data), case)

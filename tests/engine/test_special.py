"""The special functions against mpmath, over their whole ranges."""

import mpmath
import numpy as np
import pytest
from scipy import special

from gradfit.engine.tape import build_tape
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import evaluate
from gradfit.formula.operations import OPERATORS
from gradfit.formula.parser import parse
from gradfit.jit.special import SPECIAL
from gradfit.models.program import Program

COUNT = 120


def compiled(nodes, columns):
    program = Program(build_tape(nodes, [], list(columns)))
    return program.evaluate([np.array(c, float) for c in columns.values()], np.zeros(1), len(nodes) - 1)


def wofz(a, b):
    z = mpmath.mpc(a, b)
    return mpmath.exp(-z * z) * mpmath.erfc(-1j * z)


def voigt(x, sigma, gamma):
    root = sigma * mpmath.sqrt(2)
    return wofz(x / root, gamma / root).real / (root * mpmath.sqrt(mpmath.pi))


ORACLES = {
    "wofz_re": lambda a, b: wofz(a, b).real,
    "wofz_im": lambda a, b: wofz(a, b).imag,
    "voigt_profile": voigt,
    "erf": mpmath.erf,
    "erfc": mpmath.erfc,
    "erfcx": lambda x: mpmath.exp(x * x) * mpmath.erfc(x),
    "ndtr": mpmath.ncdf,
    "expit": lambda x: 1 / (1 + mpmath.exp(-x)),
    "gamma": mpmath.gamma,
    "lgamma": lambda x: mpmath.loggamma(x).real,
    "digamma": mpmath.digamma,
    "lambertw": lambda x: mpmath.lambertw(x).real,
    "j0": mpmath.j0,
    "j1": mpmath.j1,
    "i0": lambda x: mpmath.besseli(0, x),
    "i1": lambda x: mpmath.besseli(1, x),
    "exprel": lambda x: mpmath.expm1(x) / x,
    "sinc": mpmath.sincpi,
}


def even(low, high):
    return lambda random: random.uniform(low, high, COUNT)


def decades(low, high, signs=(-1, 1), origin=0.0):
    return lambda random: (
        origin + np.exp(even(np.log(low), np.log(high))(random)) * random.choice(signs, COUNT)
    )


def positive(low, high, origin=0.0):
    return decades(low, high, (1,), origin)


PLANE = [
    (even(-9, 9), even(-9, 9)),
    (even(-12, 12), decades(1e-30, 1)),
    (decades(1e-12, 1), even(-9, 9)),
    (decades(1e-3, 1e8), positive(1e-8, 1e8)),
    (even(-26, 26), even(-25, 0)),
]
RANGES = {
    "wofz_re": PLANE,
    "wofz_im": PLANE,
    "voigt_profile": [
        (even(-13, 13), even(0.9, 1.1), even(0, 13)),
        (even(-16, 16), even(0.9, 1.1), positive(1e-30, 1)),
        (decades(1e-6, 1e6), positive(1e-6, 1e6), positive(1e-6, 1e6)),
        (even(-36, 36), even(1, 1), even(0, 0)),
    ],
    "erf": [(even(-7, 7),), (decades(1e-30, 1),)],
    "erfc": [(even(-7, 26),), (decades(1e-9, 3),)],
    "erfcx": [(even(-26, 12),), (positive(1e-9, 1e20),)],
    "ndtr": [(even(-37, 9),), (decades(1e-9, 3),)],
    "expit": [(even(-700, 100),), (decades(1e-9, 40),)],
    "gamma": [(even(-165, 170),), (decades(1e-20, 20),)],
    "lgamma": [(even(-30, 30),), (positive(1e-20, 1e20),), (decades(1, 1e9),)],
    "digamma": [(even(-30, 30),), (positive(1e-20, 1e20),)],
    "lambertw": [(positive(1e-20, 1e300),), (even(-0.36, 3),), (positive(1e-7, 0.1, -1 / np.e),)],
    "j0": [(even(-40, 40),), (decades(1e-20, 1e15),)],
    "j1": [(even(-40, 40),), (decades(1e-20, 1e15),)],
    "i0": [(even(-40, 40),), (decades(1e-20, 712),)],
    "i1": [(even(-40, 40),), (decades(1e-20, 712),)],
    "exprel": [(even(-3, 3),), (decades(1e-20, 700),)],
    "sinc": [(even(-3, 3),), (decades(1e-20, 1e12),)],
}


def exact(oracle, point, orders):
    """A derivative. Digits are added until neither its smallness nor the function's own rounding shows."""
    last = None
    for digits in (40, 80, 160, 320, 640):
        with mpmath.workdps(digits):
            value = mpmath.diff(oracle, [mpmath.mpf(v) for v in point], orders)
        if value and last and abs(value - last) < 1e-17 * abs(value):
            break
        last = value
    return float(value)


def is_near_a_zero(oracle, point, orders, value):
    """Whether the sign changes within a thousandth of an argument, or of 1 if that is less."""
    for k, at in enumerate(point):
        for step in (-1e-3 * min(abs(at), 1), 1e-3 * min(abs(at), 1)):
            if exact(oracle, [*point[:k], at + step, *point[k + 1 :]], orders) * np.sign(value) <= 0:
                return True
    return False


def worst_error(name, columns, orders, *forms):
    worst = 0.0
    for point, *numbers in zip(zip(*columns.values()), *forms):
        value = exact(ORACLES[name], point, orders)
        error = np.abs(np.array(numbers) - value).max() / max(abs(value), 1e-300)
        if error > max(worst, 1e-13) and is_near_a_zero(ORACLES[name], point, orders, value):
            error *= 1e-3
        worst = np.maximum(worst, error)
    return worst


def test_every_special_function_is_tested():
    assert RANGES.keys() | {"polygamma"} == SPECIAL.keys() - OPERATORS


@pytest.mark.parametrize("name", RANGES)
def test_values_and_derivatives_agree_with_mpmath_compiled_and_in_numpy(name, random):
    for draws in RANGES[name]:
        columns = {letter: draw(random)[:: len(draws) ** 2] for letter, draw in zip("uvw", draws)}
        root = parse(f"{name}({', '.join(columns)})").right
        nodes = [root, *differentiate(root, list(columns))]
        table = compiled(nodes, columns)
        for orders, node, found in zip(np.eye(len(nodes), dtype=int)[:, 1:].tolist(), nodes, table):
            assert worst_error(name, columns, orders, found, evaluate(node, columns)) < 1e-12, orders


@pytest.mark.parametrize("name", RANGES)
def test_second_and_third_derivatives_agree_with_mpmath(name, random):
    letters = "uvw"[: len(RANGES[name][0])]
    columns = dict(zip(letters, random.uniform(0.3, 4, (len(letters), 2))))
    for first in letters:
        for second in letters:
            node = parse(f"{name}({', '.join(letters)})").right
            for letter in (first, second):
                node = differentiate(node, [letter])[0]
            for path, each in (
                (first + second, node),
                (first + second * 2, differentiate(node, [second])[0]),
            ):
                orders = [path.count(letter) for letter in letters]
                with mpmath.workdps(20):
                    expected = [
                        float(mpmath.diff(ORACLES[name], at, orders)) for at in zip(*columns.values())
                    ]
                assert compiled([each], columns)[0] == pytest.approx(expected, rel=1e-7, abs=1e-14)


def test_polygamma_agrees_with_mpmath(random):
    columns = {"n": random.integers(0, 9, COUNT), "x": random.uniform(-20, 40, COUNT)}
    expected = [float(mpmath.psi(int(n), x)) for n, x in zip(*columns.values())]
    assert compiled([parse("polygamma(n, x)").right], columns)[0] == pytest.approx(expected, rel=1e-12, abs=0)


EDGES = [np.nan, np.inf, -np.inf, 0, 1, -1, 2, -3, 0.5, 1e-300, 172, 800, -800.5, 1e300]


@pytest.mark.parametrize("name", ["erfcx", "ndtr", "expit", "exprel", "gamma", "gammaln", "digamma"])
def test_edge_cases_are_those_of_scipy(name):
    found = compiled([parse(f"{name}(x)").right], {"x": EDGES})[0]
    np.testing.assert_allclose(found, getattr(special, name)(EDGES), rtol=1e-12, atol=1e-305)


def test_a_voigt_profile_of_no_width_is_that_of_scipy():
    grids = np.meshgrid(
        [0, 0.3, -2, 50, 1e200, np.inf, np.nan], [0, 1e-200, 0.7, np.nan], [0, 0.4, -0.4, 1e200]
    )
    columns = dict(zip("xsg", [grid.ravel() for grid in grids]))
    found, expected = (
        compiled([parse("voigt_profile(x, s, g)").right], columns)[0],
        special.voigt_profile(*grids),
    )
    usual = (columns["s"] != 1e-200) | (columns["g"] >= 0)
    usual &= ~np.isnan(columns["x"] + columns["s"]) | np.isnan(expected.ravel())
    np.testing.assert_allclose(found[usual], expected.ravel()[usual], rtol=1e-13, atol=1e-200)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("sinc(x)", 0, [1, 0]),
        ("sinc(x)", 2, [0, 0.5]),
        ("j0(x)", 0, [1, 0]),
        ("j1(x)", 0, [0, 0.5]),
        ("i1(x)", 0, [0, 0.5]),
        ("i1(x)", -np.inf, [-np.inf, np.inf]),
        ("lambertw(x)", 0, [0, 1]),
        ("lambertw(x)", -1 / np.e, [-1, np.inf]),
        ("lambertw(x)", -0.4, [np.nan, np.nan]),
        ("lambertw(x)", np.inf, [np.inf, 0]),
        ("erfcx(x)", np.inf, [0, 0]),
        ("erfcx(x)", -30, [np.inf, -np.inf]),
        ("voigt_profile(x, 0, 1)", 1, [0.5 / np.pi, -0.5 / np.pi]),
        ("voigt_profile(1, x, 1)", 0, [0.5 / np.pi, 0]),
    ],
)
def test_limits(text, x, expected):
    root = parse(text).right
    found = compiled([root, *differentiate(root, ["x"])], {"x": [x]})[:, 0]
    np.testing.assert_allclose(found, expected, rtol=1e-15)

"""Kinds of failure that are common in curve fitting."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import gradfit
from gradfit import InputError

PEAK = "a*exp(-(x - m)^2/(2*s^2)) + c"
X = np.linspace(0, 10, 80)
NOISE = np.random.default_rng(1).normal(0, 0.02, 80)
SEEDS = st.integers(0, 10_000)


def peak(x, a=3, m=4, s=0.7, c=1):
    return a * np.exp(-((x - m) ** 2) / (2 * s**2)) + c


PEAK_FIT = dict(
    zip("amsc", optimize.curve_fit(peak, X, peak(X) + NOISE, xtol=1e-14, ftol=1e-14, p0=[3, 4, 0.7, 1])[0])
)


def codes(fit):
    return [note.code for note in fit.notes]


@pytest.mark.parametrize("m", [-30, 25, 1e3, 1e9])
@pytest.mark.parametrize("s", [0.01, 1])
def test_a_start_where_the_model_is_flat_is_replaced(m, s):
    fit = gradfit.fit(PEAK, X, peak(X) + NOISE, start={"a": 1, "m": m, "s": s, "c": 0})
    assert fit.params == pytest.approx(PEAK_FIT, rel=1e-6)
    assert codes(fit) == ["start_replaced"]


def test_a_start_picks_its_own_minimum_and_keeps_its_form():
    start = {"a": 1, "m": 8, "s": -0.5, "c": 1}
    fit = gradfit.fit(PEAK, X, peak(X, 3, 2, 0.3) + peak(X, 2, 8, 0.3) + NOISE, start=start)
    assert fit.history[0].params == start
    assert fit.params["m"] == pytest.approx(8, abs=0.05)
    assert fit.params["s"] < 0
    assert codes(fit) == ["misfit"]


@given(st.integers(-19, 19), st.integers(-19, 19), st.booleans(), st.booleans())
def test_other_units_give_the_same_fit_rescaled(x_power, y_power, bounded, started):
    units = {"a": 10.0**y_power, "m": 10.0**x_power, "s": 10.0**x_power, "c": 10.0**y_power}
    bounds = {name: (0, 20 * unit) for name, unit in units.items()} if bounded else None
    start = {name: 1.15 * PEAK_FIT[name] * unit for name, unit in units.items()} if started else None
    fit = gradfit.fit(PEAK, X * units["m"], (peak(X) + NOISE) * units["a"], bounds=bounds, start=start)
    assert {name: value / units[name] for name, value in fit.params.items()} == pytest.approx(
        PEAK_FIT, rel=1e-6
    )
    assert fit.converged
    assert not fit.notes


@pytest.mark.parametrize(
    ("model", "plain", "y", "tied"),
    [
        ("a*b*x + d", "a*x + d", 2 * X + 1, "ab"),
        ("a*x + b*x + d", "a*x + d", 2 * X + 1, "ab"),
        ("a*exp(b*x + c) + d", "a*exp(b*x) + d", 2 * np.exp(-0.4 * X) + 1, "ac"),
        ("d*exp(-x*a/b)", "d*exp(-x*a)", 2 * np.exp(-0.4 * X), "ab"),
    ],
)
def test_parameters_that_trade_off_are_named_and_the_others_keep_their_errors(model, plain, y, tied):
    fit, reference = gradfit.fit(model, X, y + NOISE), gradfit.fit(plain, X, y + NOISE)
    assert fit.predict(X) == pytest.approx(reference.predict(X))
    assert fit.band(X)[0] == pytest.approx(reference.band(X)[0])
    assert fit.errors["d"] == pytest.approx(reference.errors["d"], rel=1e-5)
    assert [name for name, error in fit.errors.items() if error == np.inf] == list(tied)
    assert codes(fit) == ["undetermined"]
    assert ", ".join(tied) in fit.notes[0]
    assert fit.interval(tied[0])[1] == np.inf


@settings(max_examples=25)
@given(SEEDS)
def test_a_sigmoid_with_no_plateau(seed):
    clean = np.exp(0.5 * X - 4)
    fit = gradfit.fit(
        "top/(1 + exp(-k*(x - mid)))", X, clean + np.random.default_rng(seed).normal(0, 0.03, 80)
    )
    assert fit.predict(X) == pytest.approx(clean, abs=0.05)
    assert np.isfinite(fit.errors["k"])
    assert "undetermined" in codes(fit) or fit.errors["top"] < fit.params["top"]


@pytest.mark.parametrize("origin", [2000, 1.7e9])
def test_x_far_from_zero_loses_nothing(origin):
    x = np.arange(80) / 8
    for model, y in (
        ("poly3", x**3 - 9 * x),
        ("a*x^2 + b*x + c", x**2),
        (PEAK, peak(x)),
        ("sine", np.sin(2 * x)),
    ):
        near, far = gradfit.fit(model, x, y + NOISE), gradfit.fit(model, x + origin, y + NOISE)
        assert far.predict(x + origin) == pytest.approx(near.predict(x), abs=1e-5)
        assert far.band(x + origin)[1] == pytest.approx(near.band(x)[1], abs=1e-4)
        assert far.converged
        assert not far.notes


@pytest.mark.parametrize(
    "model",
    ["a*exp(-x/tau)", "decay", "a*exp(k*x) + c", "a*exp(-x/2)", "a*exp(-x/2) + c", "a*exp(x/2)", "a*0.6^x"],
)
@pytest.mark.parametrize("origin", [2000, 1_700_000_000])
def test_a_parameter_beyond_float64_is_refused_with_a_shift(model, origin):
    with pytest.raises(InputError, match=f"x - {origin}"):
        gradfit.fit(model, X + origin, 5 * np.exp(-X / 2) + NOISE)


@pytest.mark.parametrize("tau", [4, 20])
def test_a_huge_parameter_that_float64_can_hold_is_found(tau):
    fit = gradfit.fit("a*exp(-x/tau)", X + 2000, 5 * np.exp(-X / tau) + NOISE)
    near = gradfit.fit("a*exp(-x/tau)", X, 5 * np.exp(-X / tau) + NOISE)
    assert (fit.params["tau"], fit.errors["tau"]) == pytest.approx(
        (near.params["tau"], near.errors["tau"]), rel=1e-6
    )
    assert not fit.notes


@pytest.mark.parametrize("start", [None, {"a": 1, "x0": -20}, {"a": 1, "x0": 5}])
def test_steps_out_of_the_domain_cost_no_rows(start):
    fit = gradfit.fit("a*log(x - x0)", X, 2 * np.log(X + 0.01) + NOISE, start=start)
    assert fit.params == pytest.approx({"a": 2, "x0": -0.01}, rel=0.03)
    assert fit.dof == 78


@pytest.mark.parametrize(
    ("model", "term"), [("a*log(x) + b", r"log\(x\)"), ("a*exp(k*sqrt(x))", r"sqrt\(x\)")]
)
def test_data_outside_the_domain_is_refused_with_the_row_and_the_term(model, term):
    with pytest.raises(InputError, match=f"{term}.* row 2"):
        gradfit.fit(model, [3, 2, -1, 4, 5], [1, 2, 3, 4, 5])


def test_an_optimum_on_the_edge_of_the_domain():
    fit = gradfit.fit("a*sqrt(x - x0)", X, 2 * np.sqrt(np.maximum(X - 0.1, 0)))
    assert fit.params["x0"] == pytest.approx(0, abs=1e-3)
    assert fit.converged


def test_a_zero_dose_row_is_ordinary():
    dose = np.array([0, *np.geomspace(0.01, 100, 11)])
    fit = gradfit.fit("hill", dose, 90 - 80 * dose**0.8 / (2**0.8 + dose**0.8))
    assert fit.params == pytest.approx({"bottom": 10, "top": 90, "ec50": 2, "hill": -0.8})
    assert not fit.notes


def test_bounds():
    y = peak(X) + NOISE
    on_bound = gradfit.fit(
        PEAK, X, y, start={"a": 2, "m": 4.2, "s": 0.5, "c": 0}, bounds={"c": (0, None), "s": (0.5, 9)}
    )
    assert on_bound.params == pytest.approx(PEAK_FIT, rel=1e-6)
    assert not on_bound.notes
    held, equal = gradfit.fit(PEAK, X, y, fixed={"s": 0.6}), gradfit.fit(PEAK, X, y, bounds={"s": (0.6, 0.6)})
    assert (equal.params, equal.errors["s"], equal.dof) == (held.params, 0, 77)
    pressed = gradfit.fit(PEAK, X, y, bounds={"s": (0.1, 0.6)})
    assert pressed.params == pytest.approx(held.params)
    assert "at_bound" in codes(pressed)
    assert pressed.interval("s")[0] < pressed.interval("s")[1] == 0.6


@given(SEEDS, st.integers(1, 6))
def test_bounded_linear_fits_agree_with_scipy(seed, count):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(30, count + 1)) + 2 * random.normal(size=(30, 1)), random.normal(size=30)
    low, high = np.sort(random.normal(0, 0.3, (2, count + 2)), axis=0)
    names = [*[f"w{k + 1}" for k in range(count + 1)], "b"]
    expected = optimize.lsq_linear(np.column_stack([x, np.ones(30)]), y, (low, high), "bvls", tol=1e-14).x
    fit = gradfit.fit("line", x, y, bounds=dict(zip(names, zip(low, high))))
    assert list(fit.params.values()) == pytest.approx(expected, abs=1e-8)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from([0.4, 0.8, 3, 50, 95]), st.booleans())
def test_a_sine_is_found_in_standard_form(seed, cycles, even):
    random = np.random.default_rng(seed)
    x, phase = np.linspace(0, 1, 200) if even else random.random(200), random.uniform(-3, 3)
    fit = gradfit.fit(
        "a*sin(w*x + p) + c", x, 2 * np.sin(2 * np.pi * cycles * x + phase) + random.normal(0, 0.002, 200)
    )
    assert fit.params == pytest.approx({"a": 2, "w": 2 * np.pi * cycles, "p": phase, "c": 0}, abs=0.05)


def test_of_aliases_the_lowest_frequency_is_given():
    x = np.arange(60.0)
    assert gradfit.fit("a*cos(w*x)", x, np.cos((2 * np.pi - 0.9) * x)).params == pytest.approx(
        {"a": 1, "w": 0.9}
    )


@pytest.mark.parametrize(("degree", "x"), [(10, X), (3, 2000 + 2 * X), (10, 2000 + 2 * X), (20, X)])
def test_polynomials_predict_accurately_and_their_equation_reproduces_them(degree, x):
    y = np.sin(X) + NOISE
    fit, reference = gradfit.fit(f"poly{degree}", x, y), np.polynomial.Chebyshev.fit(x, y, degree)
    assert fit.predict(x) == pytest.approx(reference(x), abs=1e-11)
    assert list(fit.params.values()) == pytest.approx(
        reference.convert(kind=np.polynomial.Polynomial).coef, rel=1e-6
    )
    assert eval(fit.equation.split("=")[1].replace("^", "**"), {"x": x}) == pytest.approx(
        reference(x), abs=1e-6
    )


@pytest.mark.parametrize("origin", [0, 2000, 1e6])
def test_the_equation_of_a_peak_reproduces_it(origin):
    fit = gradfit.fit(PEAK, X + origin, -peak(X) + NOISE)
    pasted = eval(fit.equation.split("=")[1].replace("^", "**"), {"x": X + origin, "exp": np.exp})
    assert pasted == pytest.approx(fit.predict(X + origin), abs=1e-6)


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([None, 0.5, 9.5]), st.sampled_from([40, 3000]))
def test_a_step_is_scanned(seed, start, rows):
    random = np.random.default_rng(seed)
    x, place = np.sort(random.uniform(0, 10, rows)), random.uniform(2, 8)
    y = np.where(x < place, 1, 2) + random.normal(0, 0.05, rows)
    fit = gradfit.fit("where(x < t, a, b)", x, y, start=start and {"t": start, "a": 1, "b": 2})
    assert np.array_equal(x < fit.params["t"], x < place)
    assert abs(fit.params["t"] - place) < 3 * fit.errors["t"] < 3
    assert fit.converged
    assert "undetermined" not in codes(fit)


@settings(max_examples=40)
@given(SEEDS)
def test_a_kink_is_as_good_as_any_on_a_fine_grid(seed):
    random = np.random.default_rng(seed)
    y = np.maximum(X - random.uniform(2, 8), 0) + random.normal(0, 0.4, 80)
    best = min(np.polyfit(np.maximum(X - t, 0), y, 1, full=True)[1][0] for t in np.linspace(1, 9, 400))
    fit = gradfit.fit("c + s*max(x - t, 0)", X, y)
    assert fit.converged
    assert fit.rss <= best * (1 + 1e-9)


def test_data_without_noise_or_without_change():
    exact = gradfit.fit(PEAK, X, peak(X))
    assert exact.params == pytest.approx({"a": 3, "m": 4, "s": 0.7, "c": 1}, rel=1e-12)
    assert exact.converged
    assert not exact.notes
    for model in ("line", "decay", PEAK, "sine", "poly", "auto"):
        for level in (0, 7):
            constant = gradfit.fit(model, X, np.full(80, level))
            assert constant.converged
            assert constant.predict(X) == pytest.approx(level, abs=1e-9)
            assert "misfit" not in codes(constant)
            assert "R² 1" in str(constant)


def test_as_many_rows_as_parameters_and_fewer():
    fit = gradfit.fit("a*exp(k*x)", [0, 1], [2, 6])
    assert fit.params == pytest.approx({"a": 2, "k": np.log(3)})
    assert fit.errors == {"a": np.inf, "k": np.inf}
    assert codes(fit) == ["no_errors"]
    assert "inf" in str(fit)
    with pytest.raises(InputError, match=r"3 free parameters.* 2 usable rows"):
        gradfit.fit("poly2", [0, 1], [2, 6])


def test_with_all_parameters_fixed_the_curve_is_scored():
    fit = gradfit.fit(PEAK, X, peak(X) + NOISE, fixed={"a": 3, "m": 4, "s": 0.7, "c": 1})
    assert fit.rss == pytest.approx(NOISE @ NOISE)
    assert fit.dof == 80
    assert "(fixed)" in str(fit)


@settings(max_examples=25)
@given(SEEDS)
def test_components_come_in_order_with_positive_widths(seed):
    random = np.random.default_rng(seed)
    centres, heights = np.array([2, 5, 8]) + random.uniform(-0.5, 0.5, 3), random.uniform(1, 4, 3)
    params = gradfit.fit(
        "gaussian + gaussian + gaussian", X, sum(map(peak, [X] * 3, heights, centres)) + NOISE
    ).params
    assert [params[f"center{k}"] for k in (1, 2, 3)] == pytest.approx(centres, abs=0.05)
    assert [params[f"sigma{k}"] for k in (1, 2, 3)] == pytest.approx([0.7] * 3, abs=0.05)


@pytest.mark.parametrize("rows", [15, 30, 1000, 100_000])
@pytest.mark.parametrize("shape", [lambda x: np.sin(x), lambda x: x**2 / 10])
def test_a_model_that_misses_is_noted(rows, shape, random):
    x = random.permutation(np.linspace(0, 10, rows))
    assert codes(gradfit.fit("line", x, shape(x) + random.normal(0, 0.02, rows)))[0] == "misfit"


@pytest.mark.parametrize("rows", [8, 20, 100, 2000])
@pytest.mark.parametrize("uneven", [0, 1])
def test_a_good_fit_seldom_has_a_note(rows, uneven, random):
    x = np.linspace(0, 10, rows)
    clean, start = 5 * np.exp(-x / 3), {"a": 5, "tau": 3}
    fits = [
        gradfit.fit("a*exp(-x/tau)", x, random.normal(clean, 0.03 * clean**uneven), start=start)
        for _ in range(400)
    ]
    assert sum(set(codes(fit)) > {"uneven_noise"} or "misfit" in codes(fit) for fit in fits) <= 12
    assert uneven or sum(bool(fit.notes) for fit in fits) <= 8


def test_counts_that_scatter_too_much_and_sigma_that_is_wrong(random):
    mean = 200 * np.exp(-X / 4)
    assert not gradfit.fit("growth", X, random.poisson(mean), loss="poisson").notes
    assert codes(
        gradfit.fit("growth", X, random.poisson(mean * random.gamma(5, 0.2, 80)), loss="poisson")
    ) == ["overdispersed"]
    for sigma, expected in ((0.02, []), (0.005, ["chi2"]), (0.1, ["chi2"])):
        assert codes(gradfit.fit(PEAK, X, peak(X) + NOISE, sigma=sigma)) == expected


@settings(max_examples=100)
@given(SEEDS, st.floats(0.25, 4), st.sampled_from(["k*x", "x/k"]))
def test_a_rate_does_not_lose_its_way_across_zero(seed, factor, term):
    y = 3 * np.exp(-X / 2) + 0.5 + np.random.default_rng(seed).normal(0, 0.1, 80)
    truth = 0.5 if term == "k*x" else 2
    fit = gradfit.fit(f"a*exp(-{term}) + c", X, y, start={"a": 2, "k": truth * factor, "c": 0})
    assert fit.params["k"] == pytest.approx(truth, rel=0.2)
    assert "start_replaced" not in codes(fit)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from(["gaussian + line", "gaussian", "lognormal", "logistic", "lorentzian + decay"]))
@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
def test_a_minimum_at_infinity_still_gives_a_finite_curve(seed, model):
    y = 2.5 * np.exp(-X / 2) + 0.5 + np.random.default_rng(seed).normal(0, 0.05, 80)
    fit = gradfit.fit(model, X, y)
    assert np.sum((fit.predict(X) - y) ** 2) == pytest.approx(fit.rss, rel=1e-3)
    assert "status" in str(fit)


@pytest.mark.parametrize("model", ["a*x + b + 0*c", "c*0 + a*x + b", "a*x + b + (c - c)"])
def test_a_parameter_without_effect_leaves_the_others_alone(model):
    fit = gradfit.fit(model, X, 2 * X + 1, start={"c": 5})
    assert fit.params == pytest.approx({"a": 2, "b": 1, "c": 5})
    assert fit.errors["c"] == np.inf


def test_a_column_named_e_is_not_pasted_as_eulers_number():
    data = {"e": X, "y": 2 * X**2}
    assert gradfit.fit(gradfit.fit("a*x^2", "e", "y", data=data).equation, data=data).rss < 1e-20

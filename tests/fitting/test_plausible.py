"""Of fits that are equal or misleading, the one that a person would mean comes back."""

import re
import warnings

import numpy as np
import pytest
from scipy.integrate import odeint
from scipy.optimize import OptimizeWarning, least_squares

import gradfit
from benchmarks.starts import as_function

HOURS = np.array([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
X = np.linspace(0, 10, 120)


def synthetic(formula, truth, x, random, noise=0.01):
    clean = as_function(formula, truth)(x, *truth.values())
    return clean + random.normal(0, noise * np.ptp(clean), len(x))


def codes(fit):
    return [note.code for note in fit.notes]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("formula", "truth", "x"),
    [
        ("4*ka/(V*ka - CL)*(exp(-CL/V*x) - exp(-ka*x))", {"ka": 1.5, "V": 0.45, "CL": 0.04}, HOURS),
        ("ka/(V*(ka - ke))*(exp(-ke*x) - exp(-ka*x))", {"ka": 0.9, "V": 30, "ke": 0.1}, HOURS),
        (
            "exp(e + a - c)*(exp(-exp(e)*x) - exp(-exp(a)*x))/(exp(a) - exp(e))",
            {"e": -2.5, "a": 0.4, "c": -3},
            HOURS,
        ),
        ("a*(q + (x - m)/g)^2/(1 + ((x - m)/g)^2) + c", {"a": 1, "q": -2, "m": 5, "g": 0.6, "c": 1}, X),
    ],
)
def test_an_equally_plausible_twin_is_noted_and_draws_the_same_curve(formula, truth, x, seed):
    fit = gradfit.fit(formula, x, synthetic(formula, truth, x, np.random.default_rng(seed)))
    assert fit.params == pytest.approx(truth, rel=0.2)
    (note,) = [note for note in fit.notes if note.code == "equivalent"]
    twin = fit.params | {name: float(value) for name, value in re.findall(r"(\w+) = (-?[\d.e-]*\d)", note)}
    assert twin != pytest.approx(fit.params, rel=0.2)
    assert as_function(formula, twin)(x, *twin.values()) == pytest.approx(fit.predict(x), rel=1e-3, abs=1e-9)
    assert gradfit.fit(formula, x, fit.predict(x), start=twin).params == pytest.approx(twin, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("formula", "truth", "x"),
    [
        (
            "v*(1 - (E + x + K - sqrt((E + x + K)^2 - 4*E*x))/(2*E))",
            {"v": 50, "E": 1e-8, "K": 9e-10},
            X * 4e-9,
        ),
        ("a*(q + (x - m)/g)^2/(1 + ((x - m)/g)^2) + c", {"a": 1, "q": 2, "m": 5, "g": 0.6, "c": 1}, X),
        ("a*exp(-k*x)*(1 - exp(-r*x))", {"a": 2, "k": 0.3, "r": 1.5}, X),
        ("a*(exp(-r*x) - exp(-k*x))", {"a": 2, "r": 0.3, "k": 1.5}, X),
        ("a*(exp(-r*x) - exp(-k*x))", {"a": 2, "r": 1.5, "k": 0.3}, X),
        ("a*cos(x - p)^2 + c", {"a": 2, "p": 1.2, "c": 0.5}, X),
        ("a*exp(-x/s) + b*exp(-x/t)", {"a": 2, "s": 0.5, "b": 1, "t": 4}, X),
    ],
)
def test_of_equal_minima_the_most_positive_comes_back_without_a_note(formula, truth, x, seed):
    fit = gradfit.fit(formula, x, synthetic(formula, truth, x, np.random.default_rng(seed), 0.003))
    assert fit.params == pytest.approx(truth, rel=0.15)
    assert "equivalent" not in codes(fit)


@pytest.mark.parametrize(
    ("model", "y", "name", "low", "high"),
    [
        ("gompertz + constant", np.minimum(0.05 * np.exp(0.8 * X), 1.5), "capacity", 0, np.inf),
        ("gompertz + constant", np.minimum(0.05 * np.exp(0.8 * X), 1.5), "rate", 0, np.inf),
        ("pseudo_voigt", np.exp(-((X - 5) ** 4)), "eta", 0, 1),
        ("pseudo_voigt", 1 / (1 + 3 * np.abs(X - 5)), "eta", 0, 1),
        ("decay", np.exp(X / 4), "tau", 0, np.inf),
        ("michaelis_menten", X / (14 - X), "km", 0, np.inf),
    ],
)
@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
def test_a_named_model_keeps_the_ranges_that_its_names_mean(model, y, name, low, high, random):
    y = y + random.normal(0, 0.005, (30, len(X)))
    assert low <= gradfit.fit(model, X, y[0]).params[name] <= high
    values = gradfit.fit_many(model, X, y).params[name]
    assert ((low <= values) & (values <= high)).all()


@pytest.mark.parametrize("option", [{"start": {"tau": -3}}, {"bounds": {"tau": (None, None)}}])
def test_a_start_or_bounds_lift_a_natural_range(option):
    assert gradfit.fit("decay", X, np.exp(X / 4), **option).params["tau"] == pytest.approx(-4)


def test_auto_still_finds_growth_on_a_level(random):
    fit = gradfit.fit("auto", X, np.exp(X / 3) + 5 + random.normal(0, 0.02, len(X)))
    assert fit.ranking[0].model == "growth + constant"


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "shape", [np.exp(-(((X - 5) / 1.5) ** 4)), np.exp(-np.abs(X - 5) * np.where(X < 5, 3, 0.7))]
)
def test_peaks_do_not_cancel_to_draw_another_shape(shape, sign, random):
    fit = gradfit.fit("gaussian + gaussian + gaussian", X, sign * shape + random.normal(0, 0.002, len(X)))
    assert all(0 <= sign * fit.params[f"height{k}"] < 1.5 for k in (1, 2, 3))


@pytest.mark.parametrize("centre", [5.6, 8])
def test_a_real_dip_beside_a_peak_is_kept(centre, random):
    y = (
        np.exp(-((X - 5) ** 2) / 0.8)
        - 0.6 * np.exp(-((X - centre) ** 2) / 0.3)
        + random.normal(0, 0.005, len(X))
    )
    fit = gradfit.fit("gaussian + gaussian", X, y)
    assert (fit.params["height1"], fit.params["height2"]) == pytest.approx((1, -0.6), abs=0.05)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("factor", [1e4, 1e8, 1e12])
def test_one_very_heavy_row_does_not_hide_the_minimum(factor, seed):
    random, formula = np.random.default_rng(seed), "a*exp(-(x - m)^2/s^2)*cos(k*x + p)"
    truth = {"a": 2, "m": 5, "s": 2, "k": 4, "p": 1}
    function, sigma = as_function(formula, truth), np.full(len(X), 0.05)
    sigma[random.integers(30, 90)] /= factor**0.5
    y = function(X, *truth.values()) + random.normal(0, sigma)
    best = least_squares(
        lambda p: (function(X, *p) - y) / sigma, list(truth.values()), x_scale="jac", max_nfev=3000
    )
    assert gradfit.fit(formula, X, y, weights=sigma**-2).rss <= 2 * best.cost * (1 + 1e-6)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("model", ["d + (a - d)/(1 + (x/c)^b)^g", "poly2", "decay"])
def test_under_relative_noise_the_curve_keeps_the_sign_of_the_data(model, sign, random):
    x = np.repeat(0.05 * 2.0 ** np.arange(8), 2)
    y = sign * (0.01 + 2 * x / (4 + x)) * random.normal(1, 0.05, 16)
    assert (sign * gradfit.fit(model, x, y, loss="relative").predict(x) > 0).all()
    assert all(
        (sign * fit.predict(x) > 0).all() for fit in gradfit.fit_many(model, x, [y, 2 * y], loss="relative")
    )


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
@pytest.mark.parametrize("step", [1, 0.25])
def test_robust_losses_on_rounded_data_cover_as_often_as_squares(loss, step, random):
    levels = 10 + random.random((300, 1))
    y = step * np.round(levels + random.normal(0, 0.3, (300, len(X))))
    y[::2] += 1000 * step * np.arange(150)[:, None]  # each curve has its own levels

    def coverage(**options):
        fits = gradfit.fit_many("line", X - 5, y, **options)
        truth = step * levels[:, 0] + np.round(y.mean(axis=1) / step - 10.5, -3) * step
        return np.mean(np.abs(fits.params["b"] - truth) < 2 * fits.errors["b"])

    assert coverage(loss=loss) > coverage() - 0.03 > 0.6
    assert gradfit.fit_many("line", X, y[:30], loss=loss).params["b"][1] == pytest.approx(
        gradfit.fit("line", X, y[1], loss=loss).params["b"]
    )


@pytest.mark.parametrize("origin", [1e4, 1e7, -1e8])
@pytest.mark.parametrize("formula", ["exp(a + b*x) + c", "10^(a + b*x) + c", "5/(1 + exp(a + b*x)) + c"])
def test_an_exponential_far_from_zero_is_fitted_where_float64_can_hold_it(formula, origin, random):
    y = as_function(formula, "abc")(X, 1.0, -0.5, 1.0) + random.normal(0, 0.005, (26, len(X)))
    near = gradfit.fit(formula, X, y[0])
    assert gradfit.fit(formula, X + origin, y[0]).rss == pytest.approx(near.rss, rel=1e-4)
    assert gradfit.fit_many(formula, X + origin, y).rss[0] == pytest.approx(near.rss, rel=1e-4)


def test_a_tail_that_underflows_is_no_overflow(random):
    x = np.linspace(82, 98, 300)
    y = 1 / (1 + ((x - 92) / 0.3) ** 2) + 0.75 / (1 + ((x - 88) / 0.3) ** 2) + random.normal(0, 0.003, 300)
    fit = gradfit.fit("h*exp(-((x - c)/w)^2) + 0.75*h*exp(-((x - c + s)/w)^2) + b", x, y)
    assert (fit.params["c"], fit.params["s"]) == pytest.approx((92, 4), abs=0.01)


def counting(x, rate, level):
    return rate * np.arange(len(x)) + level


@pytest.mark.parametrize("gap", ["y", "where", "weights", "replicates", "many", "by", "shared"])
def test_a_function_that_counts_rows_sees_those_that_are_left_out(gap):
    y, kept = 2.0 * np.arange(len(X)) + 1, (X < 3) | (X > 5)
    holed = np.where(kept, y, np.nan)
    table = {"x": np.repeat(X, 2), "y": np.column_stack([holed, y]).ravel(), "g": np.tile(["a", "b"], len(X))}
    fit = {
        "y": lambda: gradfit.fit(counting, X, holed),
        "where": lambda: gradfit.fit(counting, X, y, where=kept),
        "weights": lambda: gradfit.fit(counting, X, y, weights=kept * 1.0),
        "replicates": lambda: gradfit.fit(counting, "x", ["a", "b"], data={"x": X, "a": holed, "b": y}),
        "many": lambda: gradfit.fit_many(counting, X, [y, holed])[1],
        "by": lambda: gradfit.fit_many(counting, "x", "y", data=table, by="g")["a"],
        "shared": lambda: gradfit.fit_many(counting, X, [y, holed], shared="rate")[1],
    }[gap]()
    assert fit.params == pytest.approx({"rate": 2, "level": 1})
    assert fit.residuals == pytest.approx(0, abs=1e-6)


def test_a_function_that_fails_on_the_rows_left_out_gets_only_the_others():
    def inside(x, a):
        if x.min() < 2:
            raise ValueError("below the table")
        return a * x

    assert gradfit.fit(inside, X, 3 * X, where="x > 2").params["a"] == pytest.approx(3)


def test_the_trials_of_a_search_are_silent(random):
    def logistic(t, rate, capacity):
        warnings.warn("an extreme trial", stacklevel=1) if not 0 < rate < 50 else None
        return odeint(lambda y, _: rate * y * (1 - y / capacity), 0.1, t, mxstep=50)[:, 0]

    x, before = np.linspace(0, 10, 15), list(warnings.filters)
    y = 40 / (1 + 399 * np.exp(-1.3 * x)) + random.normal(0, 0.05, 15)
    with warnings.catch_warnings(record=True, action="always") as seen:
        assert gradfit.fit(logistic, x, y).params["rate"] == pytest.approx(1.3, rel=0.02)
    assert seen == [] and warnings.filters == before


def test_curve_fit_warns_where_a_blind_search_ends_on_a_poor_curve(random):
    y = np.sin(X**2) + random.normal(0, 0.01, len(X))
    with pytest.warns(OptimizeWarning, match="poor minimum"):
        gradfit.curve_fit(lambda x, a, k: a * np.exp(-float(k) * x), X, y + np.exp(-X))
    with warnings.catch_warnings(action="error"):
        gradfit.curve_fit(
            lambda x, a, k: a * np.exp(-float(k) * x), X, np.exp(-X) + random.normal(0, 0.01, len(X))
        )


def test_messages_name_the_cause(random):
    import math

    with pytest.raises(gradfit.InputError, match=r"np\.power"):
        gradfit.fit(lambda x, a, b: a * math.pow(x, b), X, X)
    notes = gradfit.fit("auto", X, np.sign(np.sin(X**2))).notes
    assert notes and not any("'auto'" in note for note in notes)


@pytest.mark.parametrize("mean", [3.0, 1e6, 1e12, 1e17, 1e30])
def test_the_band_for_new_counts_holds_for_any_size(mean):
    low, high = gradfit.fit("line", X, mean * (1 + X), loss="poisson").band(2.0, kind="prediction")
    assert (high - low) / 2 == pytest.approx(1.96 * (3 * mean) ** 0.5, rel=0.15)


def test_a_sound_minimum_from_a_start_does_not_give_way_to_a_runaway_one(random):
    """Weights from the data give the lowest rows a lower minimum, far from any peak."""
    x = random.uniform(-4, 4, (2, 6000))
    y = 10 * np.exp(-(x[0] ** 2) / 0.7 - x[1] ** 2 / 1.3) + random.uniform(-1, 1, 6000)
    start = {"a": 15.0, "u": 0.1, "v": 0.1, "s": 0.6, "t": 0.8}
    formula = "a*exp(-(x1 - u)^2/(2*s^2) - (x2 - v)^2/(2*t^2))/(s*t)"
    fit = gradfit.fit(formula, x.T, y, sigma=np.sqrt(y + 1), start=start)
    assert (fit.params["u"], fit.params["v"]) == pytest.approx((0, 0), abs=0.1)


@pytest.mark.parametrize("peaks", [2, 4, 8])
@pytest.mark.parametrize("seed", range(4))
def test_two_rates_beside_many_peaks_keep_their_order_and_their_note(peaks, seed):
    x, random = np.linspace(0, 30, 600), np.random.default_rng(seed)
    shapes = np.exp(-((x - np.linspace(5, 27, peaks)[:, None]) ** 2) / 0.32)
    y = random.uniform(2, 5, peaks) @ shapes + 8 * 1.5 / 1.3 * (np.exp(-0.2 * x) - np.exp(-1.5 * x))
    model = f"gaussian[{peaks}] + d*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))"
    fit = gradfit.fit(model, x, y + random.normal(0, 0.03, 600))
    assert [fit.params[name] for name in ("d", "ka", "ke")] == pytest.approx([8, 1.5, 0.2], 0.03)
    assert "equivalent" in [note.code for note in fit.notes]

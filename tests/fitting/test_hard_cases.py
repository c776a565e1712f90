"""Sparse counts, rounded data, faint terms, outliers in several columns, and edges."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

import gradfit

SEEDS = st.integers(0, 10_000)


def codes(fit):
    return [note.code for note in fit.notes]


@settings(max_examples=15)
@given(SEEDS)
def test_counts_whose_curve_touches_zero_are_profiled_on_both_sides(seed):
    x = np.linspace(0.5, 20, 40)
    y = np.random.default_rng(seed).poisson(50 * np.exp(-x / 2))

    def deviance(tau):
        shape = np.exp(-x / tau) - np.exp(-20 / tau)  # the same curves, with the last value as the offset

        def of(values):
            mean = values[0] * shape + values[1]
            return 2 * np.sum(mean - special.xlogy(y, mean))

        return optimize.minimize(of, [50, 0.1], bounds=[(1, None), (1e-12, None)], tol=1e-13).fun

    fit = gradfit.fit("a*exp(-x/tau) + c", x, y, loss="poisson")
    assert fit.converged
    rises = [deviance(end) - deviance(fit.params["tau"]) for end in fit.interval("tau")]
    assert rises == pytest.approx([3.841] * 2, abs=0.01)


def test_a_line_of_counts_through_zero_reaches_its_maximum_likelihood():
    x = np.linspace(0, 10, 20)
    y = np.random.default_rng(2).poisson(2 * x + 0.3)
    assert gradfit.fit("line", x, y, loss="poisson").params == pytest.approx(
        {"w": y.sum() / x.sum(), "b": 0}, abs=1e-4
    )


@given(SEEDS, st.sampled_from(["huber", "cauchy"]))
def test_rounded_data_does_not_collapse_the_robust_scale(seed, loss):
    x = np.linspace(0, 10, 30)
    y = np.round(1.2 + 0.03 * x + np.random.default_rng(seed).normal(0, 0.3, 30))
    robust, plain = (gradfit.fit("line", x, y, loss=own, noise="white") for own in (loss, "squares"))
    assert robust.errors["w"] > 0.5 * plain.errors["w"]


@pytest.mark.parametrize("unit", [1e-19, 1e19])
def test_the_relative_loss_does_not_depend_on_units_and_takes_a_blank(unit, random):
    x = np.linspace(0, 10, 40)
    y = 5 * x / (2 + x) * random.normal(1, 0.02, 40)
    plain, scaled = (gradfit.fit("a*x^b", x, y * size, loss="relative") for size in (1, unit))
    assert (scaled.r2, scaled.params["b"]) == pytest.approx((plain.r2, plain.params["b"]))
    assert codes(scaled) == codes(plain) == ["misfit"]


@pytest.mark.parametrize("size", [1e-170, 1e160])
def test_y_whose_squares_are_beyond_float64_is_refused(size):
    with pytest.raises(gradfit.InputError, match="power of ten"):
        gradfit.fit("line", np.arange(9.0), np.arange(9.0) ** 2 * size)


@pytest.mark.parametrize("rows", [5_000, 50_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_faint_wave_or_a_narrow_peak_beside_a_strong_line(rows, seed):
    random, x = np.random.default_rng(seed), np.linspace(0, 1000, rows)
    noise = random.normal(size=rows)
    for model, term in (
        ("sine", 0.25 * np.sin(2.3 * x)),
        ("gaussian", 8 * np.exp(-(((x - 612) * rows / 8000) ** 2))),
    ):
        assert gradfit.fit(f"{model} + line", x, term + 0.02 * x + noise).rss <= noise @ noise


@pytest.mark.parametrize("model", ["gaussian + line", "sine", "lorentzian"])
@pytest.mark.parametrize("loss", ["squares", "huber"])
@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
def test_a_term_fitted_to_noise_is_noted(model, loss, random):
    fits = [gradfit.fit(model, np.arange(100), random.normal(size=100), loss=loss) for _ in range(20)]
    assert sum(bool(fit.notes) for fit in fits) >= 16


@settings(max_examples=15)
@given(SEEDS)
def test_outliers_in_a_model_of_two_columns(seed):
    random = np.random.default_rng(seed)
    x, z = 10 ** random.uniform(-0.5, 2, 40), random.uniform(0, 30, 40)
    y = 3 * x / (6 * (1 + z / 9) + x) + random.normal(0, 0.01, 40) + 5 * (np.arange(40) < 4)
    fit = gradfit.fit("y = V*x/(K*(1 + z/Ki) + x)", data={"x": x, "z": z, "y": y}, loss="cauchy")
    assert fit.params == pytest.approx({"V": 3, "K": 6, "Ki": 9}, rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_a_wave_across_two_columns_and_a_missed_interaction(seed):
    random = np.random.default_rng(seed)
    x, z, noise = *random.uniform(0, 5, (2, 300)), random.normal(0, 0.1, 300)
    data = {"x": x, "z": z, "y": 3 * np.sin(2.9 * x - 1.8 * z + 1) + noise}
    assert gradfit.fit("y = A*sin(k*x + l*z + p)", data=data).rss <= noise @ noise
    assert codes(gradfit.fit("line", np.array([x, z]), x + (x - 2.5) * (z - 2.5) + noise)) == ["misfit"]


def test_replicates_show_a_lack_of_fit(random):
    x = np.repeat([1.0, 2, 3, 4], 3)
    assert codes(gradfit.fit("line", x, x**2 + random.normal(0, 0.05, 12))) == ["misfit"]


def test_a_position_on_the_edge_of_its_domain_has_a_note_and_a_finite_interval():
    x = np.linspace(0, 10, 20)
    fit = gradfit.fit(
        "a*sqrt(x - m)", x, 2 * np.sqrt(x + 0.001) + 0.2 * np.random.default_rng(4).normal(size=20)
    )
    assert codes(fit) == ["at_bound"]
    assert -0.5 < fit.interval("m")[0] < -1e-4


def test_a_sharp_rate_over_years_needs_no_note(random):
    years = np.arange(2000.0, 2021)
    assert not gradfit.fit(
        "a*exp(-x/t)", years, np.exp((2000 - years) / 10) + random.normal(0, 0.01, 21)
    ).notes


@pytest.mark.parametrize("method", ["gd", "sgd", "adam"])
def test_a_tuned_method_ends_as_low_as_the_default_on_steps_and_kinks(method, random):
    x = np.linspace(0, 10, 80)
    for model, y in (
        ("a*(x > s) + b*(x > t) + c", 1.0 * (x > 3) + 2 * (x > 7)),
        ("1 - d*sqrt(max(1 - ((x - m)/w)^2, 0))", 1 - 0.8 * np.sqrt(np.maximum(1 - ((x - 4) / 2) ** 2, 0))),
    ):
        y = y + random.normal(0, 0.03, 80)
        fit = gradfit.fit(model, x, y, method=method)
        assert fit.rss <= gradfit.fit(model, x, y).rss * 1.001
        assert np.isfinite(list(fit.errors.values())).all()


def test_a_shared_threshold_has_the_error_of_one_big_fit(random):
    x = np.linspace(0, 10, 50)
    y = (x > 4.4) + random.normal(0, 0.2, (6, 50))
    whole = gradfit.fit("where(x < t, a, b)", np.tile(x, 6), y.ravel())
    shared = gradfit.fit_many("where(x < t, a, b)", x, y, shared=["t", "a", "b"]).shared
    assert shared["t"] == pytest.approx((whole.params["t"], whole.errors["t"]))


@given(SEEDS)
def test_a_box_whose_parameters_each_move_both_edges(seed):
    random = np.random.default_rng(seed)
    x, noise = random.uniform(0, 100, 100), random.normal(0, 0.02, 100)
    y = 2 * (np.abs(x - random.uniform(20, 80)) < random.uniform(5, 15)) + 1 + noise
    assert gradfit.fit("where(abs(x - m) < w, h, 0) + c", x, y).rss <= noise @ noise


def test_empty_bins_are_no_misfit(random):
    x = np.linspace(0, 10, 100)
    fits = [
        gradfit.fit(
            "a*exp(-(x - m)^2/s^2)", x, random.poisson(40 * np.exp(-4 * (x - 5) ** 2)), loss="poisson"
        )
        for _ in range(40)
    ]
    assert sum(bool(fit.notes) for fit in fits) <= 1

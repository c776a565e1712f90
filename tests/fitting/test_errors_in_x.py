"""Errors in x, against ODRPACK, closed forms, and nearest points found by brute force."""

import json
from pathlib import Path

import dask.array
import dask.dataframe
import numpy as np
import odrpack
import pandas as pd
import pint
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.collections import LineCollection

import gradfit
from benchmarks.models import MODELS, OTHERS
from benchmarks.starts import as_function
from gradfit import InputError
from gradfit.tables import table

REFERENCE = Path(__file__).parents[3] / "shared" / "reference" / "curves.json"
PUBLISHED = json.loads(REFERENCE.read_text()) if REFERENCE.exists() else []
DECAY = MODELS["decay"]
NOISE = {"sigma": 0.1, "sigma_x": 0.2}


def noisy(function, truth, sigma_x, sigma, rows=40, seed=0, low=1.0):
    random, x = np.random.default_rng(seed), np.linspace(low, 10, rows)
    return x + sigma_x * random.normal(size=rows), function(x, **truth) + sigma * random.normal(size=rows)


X, Y = noisy(DECAY.function, DECAY.truth, **NOISE)


def by_odrpack(function, x, y, start, sigma_x, sigma, **options):
    return odrpack.odr_fit(
        lambda x, values: function(x, *values), x, y, np.array(list(start), float),
        weight_x=sigma_x**-2.0, weight_y=sigma**-2.0, sstol=1e-14, diff_scheme="central", maxit=500, **options,
    )  # fmt: skip


def squared_distances(function, values, x, y, sigma_x, sigma, least_x=-np.inf):
    """To the nearest point of the whole curve, on ever finer grids."""
    best = x
    for reach in 8 * sigma_x * 0.002 ** np.arange(4):
        grid = (best[:, None] + np.linspace(-reach, reach, 2001)).clip(least_x)
        squares = ((y[:, None] - function(grid, *values)) / sigma) ** 2 + ((grid - x[:, None]) / sigma_x) ** 2
        best = grid[np.arange(len(x)), squares.argmin(axis=1)]
    return squares.min(axis=1).sum()


def assert_same(fit, expected, rel=1e-5):
    assert fit.converged
    assert fit.params == pytest.approx(expected.params, rel=rel)
    assert fit.errors == pytest.approx(expected.errors, rel=10 * rel)
    assert fit.rss == pytest.approx(expected.rss, rel=rel)


@pytest.mark.parametrize(
    "problem", [p for p in PUBLISHED if "sigma_x" in p["options"]], ids=lambda p: p["name"]
)
def test_published_problems_with_no_start(problem):
    fit = gradfit.fit(problem["model"], data=problem["data"], **problem["options"])
    assert fit.rss == pytest.approx(problem["rss"], rel=1e-10)
    assert fit.params == pytest.approx(problem["params"], rel=1e-7)
    assert fit.errors == pytest.approx(problem["errors"], rel=1e-7)


@given(st.sampled_from([*MODELS.values(), *OTHERS.values()]), st.integers(0, 999), st.booleans())
def test_random_problems_agree_with_odrpack(model, seed, is_started):
    sigma_x, sigma = np.random.default_rng(seed).uniform(0.5, 1.5, (2, 40)) * [[0.02], [0.05]]
    x, y = noisy(model.function, model.truth, sigma_x, sigma, seed=seed + 1, low=0.2)
    start = model.start if is_started else None
    fit = gradfit.fit(model.formula, x, y, sigma=sigma, sigma_x=sigma_x, start=start)
    expected = by_odrpack(model.function, x, y, model.truth.values(), sigma_x, sigma)
    errors = np.sqrt(expected.cov_beta.diagonal())
    assert fit.rss == pytest.approx(expected.sum_square, rel=1e-7)
    assert (np.abs([fit.params[name] for name in model.truth] - expected.beta) < 1e-3 * errors).all()
    assert [fit.errors[name] for name in model.truth] == pytest.approx(errors, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("a*exp(-(x - m)^2/(2*s^2)) + c", {"a": 3, "m": 5, "s": 0.7, "c": 1}),
        ("a*tanh((x - m)/w) + c", {"a": 2, "m": 5, "w": 0.4, "c": 1}),
        ("a*sin(w*x + p)", {"a": 2, "w": 2, "p": 0.4}),
        ("a*x^b + c", {"a": 2, "b": 0.5, "c": 1}),
        ("a + b*abs(x - c)", {"a": 1, "b": 2, "c": 4}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_steep_peaked_and_cornered_curves_reach_the_orthogonal_minimum(formula, truth, seed):
    function, least_x = as_function(formula, truth), 0.0 if "x^b" in formula else -np.inf
    x, y = noisy(function, truth, 0.3, 0.05, seed=seed, low=0.0)
    x = x.clip(least_x)
    fit = gradfit.fit(formula, x, y, sigma=0.05, sigma_x=0.3)
    values, errors = (np.array([part[name] for name in truth]) for part in (fit.params, fit.errors))
    assert fit.converged
    assert fit.rss == pytest.approx(squared_distances(function, values, x, y, 0.3, 0.05, least_x), rel=1e-7)
    nudges = 0.02 * np.diag(errors)
    for other in (list(truth.values()), *(values + nudges), *(values - nudges)):
        assert squared_distances(function, other, x, y, 0.3, 0.05, least_x) > fit.rss


@pytest.mark.parametrize("seed", range(10))
def test_a_wave_does_not_leap_to_a_steep_one_that_passes_near_every_row(seed):
    x, y = noisy(lambda x: 2 * np.sin(2 * x + 0.4), {}, 0.3, 0.005, 50, seed, low=0.0)
    fit = gradfit.fit("a*sin(w*x + p)", x, y, sigma=0.005, sigma_x=0.3)
    assert fit.params["w"] == pytest.approx(2, rel=0.1)
    assert 1 < fit.params["a"] < 4  # orthogonal distance makes it somewhat too tall; a leap, many times


@given(st.integers(0, 9999), st.sampled_from([0.1, 3, 300, 1e5]))
def test_a_line_of_any_slope_with_uneven_noise_is_the_best_of_all_angles(seed, slope):
    random = np.random.default_rng(seed)
    sigma_x, sigma = 10 ** random.uniform(-1.5, 0, (2, 12))
    y = np.linspace(-3, 3, 12)
    x, y = y / slope + sigma_x * random.normal(size=12), y + sigma * random.normal(size=12)
    slopes = np.tan(np.linspace(-np.pi / 2, np.pi / 2, 20_001))[:, None]
    weights, intercepts = 1 / (sigma**2 + (slopes * sigma_x) ** 2), y - slopes * x
    centred = intercepts - np.average(intercepts, 1, weights, keepdims=True)
    least = (weights * centred**2).sum(axis=1).min()
    fit = gradfit.fit("a + b*x", x, y, sigma=sigma, sigma_x=sigma_x)
    assert fit.converged
    assert least * (1 - 1e-2) < fit.rss < least * (1 + 1e-9)


def test_zero_means_exact():
    plain = gradfit.fit("decay", X, Y, sigma=0.1)
    assert_same(gradfit.fit("decay", X, Y, sigma=0.1, sigma_x=0), plain, 1e-8)


def test_scaled_noise_has_odrpacks_scaled_errors():
    fit = gradfit.fit(DECAY.formula, X, Y, sigma=1, sigma_x=2, noise="scaled")
    expected = by_odrpack(DECAY.function, X, Y, DECAY.truth.values(), 2, 1)
    assert list(fit.errors.values()) == pytest.approx(expected.sd_beta, rel=1e-4)


def test_several_inputs_by_name(random):
    u, v, w = random.uniform(1, 3, (3, 50))
    z = 2 * u * v**1.5 + w + random.normal(0, 0.1, 50)
    data = {"u": u + random.normal(0, 0.05, 50), "v": v + random.normal(0, 0.03, 50), "w": w, "z": z}
    fit = gradfit.fit("z = a*u*v^b + c*w", data=data, sigma=0.1, sigma_x={"v": 0.03, "u": "0.05 + 0*u"})
    expected = by_odrpack(
        lambda x, a, b, c: a * x[0] * x[1] ** b + c * w, np.array([data["u"], data["v"]]), z,
        [2, 1.5, 1], np.array([0.05, 0.03]), 0.1,
    )  # fmt: skip
    assert list(fit.params.values()) == pytest.approx(expected.beta, rel=1e-5)
    assert list(fit.errors.values()) == pytest.approx(np.sqrt(expected.cov_beta.diagonal()), rel=1e-4)


def test_a_called_function_agrees_with_its_formula():
    def called(x, a, tau, c):
        return a * np.exp(-np.asarray(x, float) / float(tau)) + c

    fit, expected = (gradfit.fit(model, X, Y, **NOISE) for model in (called, DECAY.formula))
    assert "called(" in fit.equation
    assert_same(fit, expected)
    assert_same(gradfit.fit_many(called, X, [Y, Y], start=DECAY.start, **NOISE)[1], expected)
    assert fit.bootstrap(5).params["tau"] == pytest.approx(expected.bootstrap(5).params["tau"], rel=1e-4)


def test_an_interval_ends_where_the_loss_has_risen_by_the_quantile():
    fit = gradfit.fit("line", X, Y, **NOISE)
    for end in fit.interval("w"):
        held = gradfit.fit("line", X, Y, fixed={"w": end}, **NOISE)
        assert held.rss - fit.rss == pytest.approx(1.959964**2, rel=1e-4)


def test_bounds_hold_on_a_polynomial():
    fit = gradfit.fit("a + b*x + c*x^2", X, Y, bounds={"c": (None, 0.02)}, **NOISE)
    held = gradfit.fit("a + b*x + c*x^2", X, Y, fixed={"c": 0.02}, **NOISE)
    assert fit.params == pytest.approx(held.params, rel=1e-6)


def test_a_robust_loss_withstands_an_outlier():
    spoiled = Y + 5 * (np.arange(40) == 30)
    fit, clean = gradfit.fit("decay", X, spoiled, loss="cauchy", **NOISE), gradfit.fit("decay", X, Y, **NOISE)
    assert abs(fit.params["tau"] - clean.params["tau"]) < 0.5 * clean.errors["tau"]


@pytest.mark.parametrize("model", ["line", "poly2", "gaussian + constant"])
def test_many_curves_agree_with_single_fits(model):
    peak = MODELS["peak"]
    x, y = np.array([noisy(peak.function, peak.truth, seed=k, **NOISE) for k in range(4)]).transpose(1, 0, 2)
    y += (model != "gaussian + constant") * 2 * x
    long = {"x": x.ravel(), "y": y.ravel(), "run": np.arange(4).repeat(40), "dx": np.full(160, 0.2)}
    for fits in (
        gradfit.fit_many(model, x, y, sigma=0.1, sigma_x=np.full(40, 0.2)),
        gradfit.fit_many(model, data=long, by="run", sigma=0.1, sigma_x="dx"),
    ):
        for k, fit in enumerate(fits):
            assert_same(fit, gradfit.fit(model, x[k], y[k], **NOISE), 1e-4)


def test_a_shared_fit_agrees_with_odrpack():
    x, y = np.array([noisy(DECAY.function, DECAY.truth, seed=k, **NOISE) for k in (1, 2)]).transpose(1, 0, 2)
    fits = gradfit.fit_many(DECAY.formula, x, y, shared=["tau", "c"], **NOISE)
    expected = by_odrpack(
        lambda x, a, b, tau, c: np.repeat([a, b], 40) * np.exp(-x / tau) + c,
        x.ravel(),
        y.ravel(),
        [5, 5, 2, 1],
        **NOISE,
    )
    errors = np.sqrt(expected.cov_beta.diagonal())
    assert fits.shared["tau"] == pytest.approx((expected.beta[2], errors[2]), rel=1e-4)
    assert fits.errors["a"] == pytest.approx(errors[:2], rel=1e-4)
    assert fits[0].rss + fits[1].rss == pytest.approx(expected.sum_square, rel=1e-7)
    assert not fits.notes


def test_a_robust_shared_fit_may_try_other_forms_of_its_curves():
    y = [Y, 1.5 * Y]
    robust, plain = (
        gradfit.fit_many(DECAY.formula, X, y, shared="tau", loss=loss, **NOISE).shared["tau"]
        for loss in ("huber", "squares")
    )
    assert robust[0] == pytest.approx(plain[0], abs=plain[1])


def test_pieces_and_dask_agree_with_memory_and_have_no_notes(tmp_path, monkeypatch):
    x, y = noisy(DECAY.function, DECAY.truth, 0.05, 0.1, 40_000)
    frame = pd.DataFrame({"x": x, "y": y, "dx": 0.05})
    frame.to_parquet(tmp_path / "long.parquet")
    expected = gradfit.fit("decay", x, y, sigma=0.1, sigma_x=0.05)
    monkeypatch.setattr(table, "LARGE_BYTES", 100_000)
    monkeypatch.setattr(table, "PIECE_ROWS", 15_000)
    for options in (
        {"data": tmp_path / "long.parquet", "sigma_x": "dx"},
        {"data": dask.dataframe.from_pandas(frame, 2), "sigma_x": {"x": "dx"}},
        {"x": dask.array.from_array(x, 15_000), "y": y, "sigma_x": np.full(len(x), 0.05)},
    ):
        fit = gradfit.fit("decay", sigma=0.1, **options)
        assert_same(fit, expected, 1e-7)
        assert not fit.notes


def test_large_noise_in_x_is_no_misfit_but_a_wrong_shape_is():
    x, y = noisy(lambda x: 2 * x, {}, 1.5, 0.1, 2000)
    assert not gradfit.fit("line", x, y, sigma=0.1, sigma_x=1.5).notes
    x, y = noisy(DECAY.function, DECAY.truth, rows=200, **NOISE)
    assert "misfit" in [note.code for note in gradfit.fit("line", x, y, **NOISE).notes]


def test_units_labels_dates_and_gaps():
    expected, units = gradfit.fit("decay", X, Y, **NOISE), pint.UnitRegistry()
    assert_same(gradfit.fit("decay", X * units.m, Y, sigma=0.1, sigma_x=20 * units.cm), expected)
    uneven = pd.Series(np.linspace(0.1, 0.3, 40))
    assert_same(
        gradfit.fit("decay", pd.Series(X), Y, sigma=0.1, sigma_x=uneven[::-1]),
        gradfit.fit("decay", X, Y, sigma=0.1, sigma_x=uneven.to_numpy()),
    )
    dates = np.datetime64("2024-01-01") + (X * 86_400e6).astype("timedelta64[us]")
    for sigma_x in (np.timedelta64(288, "m"), 0.2):
        assert gradfit.fit("decay", dates, Y, sigma=0.1, sigma_x=sigma_x).rss == pytest.approx(expected.rss)
    gapped = gradfit.fit("decay", X, Y, sigma=0.1, sigma_x=[np.nan] + [0.2] * 39)
    assert_same(gapped, gradfit.fit("decay", X[1:], Y[1:], **NOISE))


def test_the_report_the_plot_and_a_saved_fit_know_of_it(tmp_path):
    fit = gradfit.fit("poly2", X, Y, **NOISE)
    assert "orthogonal distance with noise in x" in str(fit)
    assert "(δ/sigma_x)²" in fit.explain()
    bars = [c for c in fit.plot(tmp_path / "fit.png").axes[0].collections if isinstance(c, LineCollection)]
    lengths = [np.ptp(bar.get_segments()[0], axis=0) for bar in bars]
    np.testing.assert_allclose(lengths, [[0, 0.2], [0.4, 0]], atol=1e-12)
    fit.save(tmp_path / "fit.json")
    loaded = gradfit.load(tmp_path / "fit.json")
    assert str(loaded) == str(fit)
    assert loaded.band(3.0) == pytest.approx(fit.band(3.0))
    with pytest.raises(InputError, match="differ in sigma_x"):
        gradfit.compare(loaded, gradfit.fit("line", X, Y, sigma=0.1))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("line", {"sigma": None}, "needs sigma"),
        ("line", {"sigma": None, "weights": 1}, "needs sigma"),
        ("line", {"sigma_x": -0.1}, "sigma_x is -0.1 .* zero or more"),
        ("line", {"sigma_x": np.inf}, "sigma_x is not finite"),
        ("line", {"sigma_x": [0.1, 0.2]}, "sigma_x has 2 values"),
        ("line", {"sigma_x": {"y": 0.1}}, "not an input"),
        ("line", {"sigma": None, "loss": "poisson"}, "needs normal noise"),
        ("line", {"method": "adam"}, "default method"),
        ("line", {"noise": "ar1"}, "does not go with"),
        ("where(x < c, a, b)", {}, "without jumps"),
        (lambda x, a: a * np.cumsum(x), {}, "that row's x alone"),
    ],
)
def test_what_cannot_work_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        gradfit.fit(model, X, Y, **NOISE | options)

"""Each curve of `fit_many` is what `fit` makes of it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit
from benchmarks.starts import as_function

X = np.linspace(0.1, 10, 60)
FORMULAS = {
    "a*exp(-x/t) + c": {"a": (1, 5), "t": (1, 4), "c": (0.5, 1)},
    "a*exp(-(x - m)^2/(2*s^2)) + c": {"a": (1, 5), "m": (2, 8), "s": (0.3, 1), "c": (0.5, 1)},
    "a*sin(w*x + p) + c": {"a": (1, 2), "w": (0.7, 9), "p": (-3, 3), "c": (3, 4)},
    "d*k/(k - r)*(exp(-r*x) - exp(-k*x))": {"d": (2, 5), "k": (1, 3), "r": (0.1, 0.3)},
    "b + (t - b)*x^n/(k^n + x^n)": {"b": (0.5, 1), "t": (3, 5), "n": (1.5, 3), "k": (1, 4)},
    "a*(q + (x - m)/g)^2/(1 + ((x - m)/g)^2) + c": {
        "a": (1, 2),
        "q": (-3, -1.5),
        "m": (3, 7),
        "g": (0.4, 1),
        "c": (1, 2),
    },
    "a + b*x + c*x^2": {"a": (5, 6), "b": (0, 1), "c": (0.1, 0.2)},
    "where(x < t, a, b)": {"t": (2, 8), "a": (1, 2), "b": (4, 5)},
}


def codes(fit):
    return sorted(note.code for note in fit.notes)


@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
@settings(max_examples=40)
@given(
    st.sampled_from(list(FORMULAS)),
    st.sampled_from([0.003, 0.02, 0.06]),
    st.sampled_from(["squares", "squares", "huber", "cauchy", "relative", "poisson"]),
    st.sets(st.sampled_from(["weights", "bounds", "start"])),
    st.integers(0, 10_000),
)
def test_each_curve_ends_as_low_with_the_same_branch_and_notes(formula, noise, loss, extras, seed):
    random, spans = np.random.default_rng(seed), FORMULAS[formula]
    truth = np.array([random.uniform(*span, (32, 1)) for span in spans.values()])
    clean = as_function(formula, spans)(X, *truth)
    y = clean * random.gamma(noise**-2, noise**2, clean.shape)
    if loss == "poisson":
        formula, y = f"200*({formula})", random.poisson(200 * clean) * 1.0
    first, (low, high) = next(iter(spans.items()))
    options = {
        "weights": random.uniform(0.3, 3, len(X)),
        "bounds": {first: (low, 0.2 * low + 0.8 * high)},
        "start": {name: np.mean(span) for name, span in spans.items()},
    }
    options = {name: options[name] for name in extras} | {"loss": loss}
    fits = gradfit.fit_many(formula, X, y, **options)
    for k in range(0, 32, 3):
        one, ours = gradfit.fit(formula, X, y[k], **options), fits[k]
        assert ours.params == pytest.approx(
            {name: values[k] for name, values in fits.params.items()}, rel=1e-6
        )
        assert ours.aicc <= one.aicc + 1e-3
        if ours.aicc > one.aicc - 1e-3 and "undetermined" not in codes(one):
            assert all(abs(ours.params[name] - one.params[name]) <= 0.02 * one.errors[name] for name in spans)
            assert codes(ours) == codes(one)


@pytest.mark.parametrize("blanks", [0, 150])
def test_noisy_waves_are_found_however_many_wells_are_blank(blanks, random):
    frequencies = random.uniform(0.1, 2, (50, 1))
    waves = np.sin(2 * np.pi * frequencies * X + random.uniform(0, 6, (50, 1)))
    y = np.vstack([np.zeros((blanks, 60)), waves]) + random.normal(0, 0.4, (blanks + 50, 60))
    fits = gradfit.fit_many("sine", X, y)
    assert fits.params["frequency"][blanks:] == pytest.approx(frequencies[:, 0], abs=0.05)
    assert ("misfit" in [note.code for note in fits.notes]) == bool(blanks)


def test_a_replaced_start_is_noted_for_the_curve_and_the_batch(random):
    y = np.exp(-((X - random.uniform(3, 7, (30, 1))) ** 2)) + random.normal(0, 0.02, (30, 60))
    fits = gradfit.fit_many("gaussian", X, y, start={"center": 500, "sigma": 1})
    assert codes(fits[4]) == codes(fits) == ["start_replaced"]


@pytest.mark.parametrize("layout", ["array", "table"])
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_dated_curves_have_one_unit_and_each_its_own_origin(layout, order, random):
    hours = np.array([np.arange(12), 2 * np.arange(12)])[order]
    dates = np.array(["2024-01-01T03", "2026-05-06T07"], "datetime64[h]")[order, None] + hours
    y = 3 * np.exp(-hours / 4) + 1 + random.normal(0, 0.005, hours.shape)
    if layout == "array":
        fits = gradfit.fit_many("decay", dates, y)
    else:
        table = pd.DataFrame(
            {"run": np.repeat(["a", "b"], 12), "x": dates.ravel().astype("datetime64[s]"), "y": y.ravel()}
        )
        fits = gradfit.fit_many("decay", data=table, by="run")
    assert fits.params["tau"] == pytest.approx(4, rel=0.02)
    assert fits.params["amplitude"] == pytest.approx(3, rel=0.02)
    assert "hours since each curve's own first date" in str(fits)
    assert list(fits.columns()["x_origin"]) == list(dates[:, 0])
    assert fits[1].predict(dates[1]) == pytest.approx(y[1], abs=0.02)


def test_groups_that_share_a_date_keep_one_calendar(random):
    days = np.array([np.arange(40), 10 + np.arange(40)])
    y = np.array([[1], [2]]) / (1 + np.exp(-(days - 25) / 3)) + random.normal(0, 0.005, days.shape)
    fits = gradfit.fit_many("logistic", np.datetime64("2024-03-01") + days, y, shared="midpoint")
    assert fits.shared["midpoint"][0] == pytest.approx(25, abs=0.1)


@pytest.mark.parametrize("shared", ["a", "t", ["a", "b"]])
def test_a_threshold_in_a_shared_fit_has_the_error_that_it_has_alone(shared, random):
    steps = np.array([[4.0]] * 3 if shared == "t" else [[3.0], [5.0], [7.0]])
    y = np.where(steps > X, 1, 3) + random.normal(0, 0.1, (3, 60))
    fits, alone = (
        gradfit.fit_many("where(x < t, a, b)", X, y, shared=shared),
        gradfit.fit("where(x < t, a, b)", X, y[0]),
    )
    assert fits.params["t"] == pytest.approx(steps[:, 0], abs=X[1] - X[0])
    assert fits.errors["t"] == pytest.approx((X[1] - X[0]) / 12**0.5, rel=0.01)
    assert fits.errors["t"][0] == pytest.approx(alone.errors["t"], rel=0.01)
    assert fits.notes == fits[0].notes == []


def test_a_threshold_in_partitions_lies_between_the_same_rows_as_in_memory(random):
    import dask.dataframe

    x = np.linspace(0, 5, 60_000)
    frame = pd.DataFrame({"x": x, "y": np.where(x < 2.1234, 1, 2) + random.normal(0, 0.01, len(x))})
    fit = gradfit.fit("where(x < t, a, b)", data=dask.dataframe.from_pandas(frame, npartitions=2))
    assert x.searchsorted(fit.params["t"]) == x.searchsorted(2.1234)


@pytest.mark.parametrize(
    ("formula", "options", "code"),
    [
        ("a*x + b", {}, "misfit"),
        ("a*b*sqrt(x)", {}, "undetermined"),
        ("a*sqrt(x) + b", {"sigma": 0.001}, "chi2"),
        ("a*sqrt(x) + b", {"bounds": {"b": (0.1, None)}}, "at_bound"),
    ],
)
def test_sharing_every_parameter_is_the_single_fit_with_its_notes_and_quality(formula, options, code, random):
    table = {"g": np.tile([1, 2, 3], 20), "x": X, "y": 2 * np.sqrt(X) + random.normal(0, 0.02, 60)}
    one = gradfit.fit(formula, "x", "y", data=table, **options)
    fits = gradfit.fit_many(formula, "x", "y", data=table, by="g", shared=["a", "b"], **options)
    assert code in codes(fits) == codes(one)
    assert next(line for line in str(one).splitlines() if line.startswith("quality")) in str(fits)
    assert fits[2].residual_sd == pytest.approx(one.residual_sd)


def test_a_shared_parameter_that_the_curves_can_replace_is_undetermined(random):
    y = np.array([[1], [2], [3]]) * np.exp(-X / 2) + random.normal(0, 0.01, (3, 60))
    fits = gradfit.fit_many("a*b*exp(-x/t)", X, y, shared=["b", "t"])
    assert fits.shared["b"][1] == np.inf > fits.shared["t"][1]
    assert "undetermined" in codes(fits)


@pytest.mark.parametrize("model", ["line", "poly3", "a*x + b + c*sin(x)"])
@pytest.mark.parametrize("through", ["fit", "many", "shared", "saved"])
def test_an_interval_ends_on_a_bound_that_it_would_cross(model, through, random, tmp_path):
    y = 2 * X + 1 + random.normal(0, 0.3, (2, 60))
    shared = list(gradfit.fit(model, X, y[0]).params)[-1] if through == "shared" else ()
    free = gradfit.fit_many(model, X, y, shared=shared)[0]
    name = next(iter(free.params))
    bounds = {name: (None, free.params[name] + 0.5 * free.errors[name])}
    if through in ("many", "shared"):
        fit = gradfit.fit_many(model, X, y if shared else y[:1], bounds=bounds, shared=shared)[0]
    else:
        fit = gradfit.fit(model, X, y[0], bounds=bounds)
    if through == "saved":
        fit.save(tmp_path / "fit.json")
        fit = gradfit.load(tmp_path / "fit.json")
    assert fit.interval(name)[1] == bounds[name][1]


def test_a_polynomial_keeps_its_digits_in_a_batch_with_an_idle_bound(random):
    years = np.arange(2000.0, 2021)
    y = random.normal(size=(30, 21))
    fits = gradfit.fit_many("poly6", years, y, bounds={"a6": (-1, 1)})
    assert fits.rss[3] == pytest.approx(np.polynomial.Polynomial.fit(years, y[3], 6, full=True)[1][0][0])

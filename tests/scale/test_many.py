import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import gradfit
from gradfit import InputError

X = np.linspace(0, 10, 50)
CURVES = {
    "gaussian": (
        lambda a, m, s, c: a * np.exp(-((X - m) ** 2) / (2 * s**2)) + c,
        [(20, 50), (1, 9), (0.3, 1.5), (5, 9)],
    ),
    "decay": (lambda a, tau, c: a * np.exp(-X / tau) + c, [(20, 50), (0.5, 4), (5, 9)]),
    "sine": (
        lambda a, f, p, c: a * np.sin(2 * np.pi * f * X + p) + c,
        [(20, 30), (0.1, 1.5), (-3, 3), (40, 50)],
    ),
    "poly2": (lambda a, b, c: a + b * X + c * X**2, [(20, 50), (1, 2), (1, 2)]),
}


def curves(model, *shape, noise=0.5):
    random, (function, ranges) = np.random.default_rng(5), CURVES[model]
    truth = [random.uniform(*limits, (*shape, 1)) for limits in ranges]
    return function(*truth) + random.normal(0, noise, (*shape, 50)), [values[..., 0] for values in truth]


def assert_agrees(fits, index, single):
    for mine, theirs in ((fits.params, single.params), (fits.errors, single.errors)):
        assert {name: values[index] for name, values in mine.items()} == pytest.approx(
            theirs, rel=2e-6, abs=1e-8
        )
    assert (fits.rss[index], fits.status[index]) == (pytest.approx(single.rss), single.status)


@pytest.mark.parametrize("model", CURVES)
@pytest.mark.parametrize("shape", [(), (3,), (10, 70)])
def test_without_starts_each_curve_agrees_with_fit(model, shape):
    y, _ = curves(model, *shape)
    fits = gradfit.fit_many(model, X, y)
    assert fits.converged.shape == shape
    assert fits.converged.all()
    for index in list(np.ndindex(shape))[::11]:
        assert_agrees(fits, index, gradfit.fit(model, X, y[index]))
        assert_agrees(fits, index, fits[index])


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "huber"},
        {"loss": "cauchy"},
        {"loss": "poisson"},
        {"loss": "relative"},
        {"sigma": 0.3 + X / 20},
        {"weights": "1/(1 + x)", "where": "x > 0.5"},
        {"bounds": {"tau": (1, 3)}},
        {"fixed": {"offset": 7}},
        {"start": {"tau": 2}},
        {"start": {"tau": 2, "amplitude": 30, "offset": 5}},
        {"method": "adam"},
    ],
    ids=str,
)
def test_options_work_as_in_fit(options):
    y, _ = curves("decay", 40)
    y[::3, 7] = np.nan
    fits = gradfit.fit_many("decay", X, y, **options)
    for index in range(0, 40, 4):
        assert_agrees(fits, index, gradfit.fit("decay", X, y[index], **options))
        assert_agrees(fits, index, fits[index])


def test_each_curve_may_have_its_own_start_and_keeps_its_form():
    y, (a, m, s, c) = curves("gaussian", 6, 10)
    fits = gradfit.fit_many("gaussian", X, y, start={"height": a, "center": m, "sigma": -s, "offset": c})
    assert fits.params["sigma"] == pytest.approx(-s, rel=0.1)
    with pytest.raises(InputError, match="shape"):
        gradfit.fit_many("gaussian", X, y, start={"center": [1, 2]})
    with pytest.raises(InputError, match="last axis"):
        gradfit.fit_many("gaussian", X, y.T)


@pytest.mark.parametrize("count", [6, 600])
def test_no_curve_stops_the_rest(count, random):
    y, _ = curves("gaussian", count)
    y[0], y[1, 2:], y[2, 5], y[3], y[4] = np.nan, np.nan, np.inf, 0, random.normal(size=50)
    fits = gradfit.fit_many("gaussian", X, y)
    assert fits.status[:4].tolist() == ["too_few_rows", "too_few_rows", "bad_data", "converged"]
    assert np.isnan(fits.params["center"][:3]).all()
    assert_agrees(fits, 5, gradfit.fit("gaussian", X, y[5]))
    assert fits.notes[0].code == "curves_failed"
    assert "bad_data" in str(fits)
    with pytest.raises(InputError, match="too_few_rows"):
        fits[0]


def test_a_mixed_batch_ends_as_well_as_single_fits(random):
    size = 10.0 ** random.uniform(-6, 6, (700, 1))
    x = X * 10.0 ** random.integers(-2, 3, (700, 1))
    y = size * random.choice([-1, 1], (700, 1)) * curves("gaussian", 700)[0]
    fits = gradfit.fit_many("gaussian", x, y)
    assert (fits.rss < 0.5**2 * 110 * size[:, 0] ** 2).all()
    assert (fits.params["sigma"] > 0).all()


@pytest.mark.parametrize("model", ["decay", "poly2"])
def test_a_long_table_with_groups_of_unequal_length(model, random):
    y, _ = curves(model, 30)
    table = pd.DataFrame(
        {"well": np.repeat([f"W{k}" for k in range(30)], 50), "t": np.tile(X, 30), "signal": y.ravel()}
    )
    table = table.sample(frac=0.7, random_state=0)
    table.loc[table.index[:3], "well"] = None
    fits = gradfit.fit_many(model, "t", "signal", data=table, by="well")
    assert fits.keys == table.well.dropna().unique().tolist()
    for index, well in enumerate(fits.keys):
        assert_agrees(fits, index, gradfit.fit(model, "t", "signal", data=table, where=f"well == '{well}'"))
    assert fits["W3"].rss == pytest.approx(fits.to_frame().set_index("well").loc["W3", "rss"])
    assert fits.to_frame("polars")["well"].to_list() == fits.keys


def test_each_y_column_is_a_curve():
    y, _ = curves("decay", 2)
    fits = gradfit.fit_many("decay", "t", ["A", "B"], data={"t": X, "A": y[0], "B": y[1]})
    assert fits["B"].params == pytest.approx(gradfit.fit("decay", X, y[1]).params)


@pytest.mark.parametrize("shared", [["tau"], ["offset"], ["tau", "offset"], ["amplitude", "tau", "offset"]])
@pytest.mark.parametrize("sigma", [None, 0.4])
def test_a_shared_fit_equals_one_big_fit_by_scipy(shared, sigma, random):
    names = ["amplitude", "tau", "offset"]
    y = random.uniform(28, 32, (5, 1)) * np.exp(-X / 2) + 7 + random.normal(0, 0.5, (5, 50))
    sizes = [1 if name in shared else 5 for name in names]

    def whole(_, *flat):
        a, tau, c = (part[:, None] for part in np.split(np.array(flat), np.cumsum(sizes)[:-1]))
        return np.broadcast_to(a * np.exp(-X / tau) + c, y.shape).ravel()

    values, covariance = optimize.curve_fit(
        whole, None, y.ravel(), np.repeat([30, 2, 7], sizes), sigma, bool(sigma), ftol=1e-15, xtol=1e-15
    )
    fits = gradfit.fit_many("decay", X, y, shared=shared, sigma=sigma, noise="white")
    for found, expected in ((fits.params, values), (fits.errors, np.sqrt(np.diag(covariance)))):
        assert np.concatenate([found[name][:size] for name, size in zip(names, sizes)]) == pytest.approx(
            expected, rel=1e-5
        )
    first = np.cumsum([0, *sizes[:-1]])
    assert fits[0].covariance == pytest.approx(covariance[np.ix_(first, first)], rel=1e-4)
    assert fits[0].dof == 250 - sum(sizes)
    assert fits.converged.all()


@pytest.mark.parametrize(
    "options", [{}, {"loss": "huber"}, {"loss": "poisson"}, {"bounds": {"offset": (6, 8)}}], ids=str
)
def test_a_shared_width_among_many_peaks(options, random):
    centres = random.uniform(2, 8, (300, 1))
    y = random.poisson(90 * np.exp(-((X - centres) ** 2) / (2 * 0.6**2)) + 7) * 1.0
    y[0] = np.nan
    fits = gradfit.fit_many("gaussian", X, y, shared="sigma", **options)
    assert fits.shared["sigma"][0] == pytest.approx(0.6, abs=0.01)
    assert fits.params["center"][1:] == pytest.approx(centres[1:, 0], abs=0.15)
    assert fits.converged[1:].all()
    assert fits[7].params["center"] == fits.params["center"][7]


def test_shared_parameters_rescue_curves_that_are_too_short(random):
    x = random.uniform(0, 5, (40, 2))
    fits = gradfit.fit_many(
        "a*exp(-x/tau) + c", x, random.uniform(1, 3, (40, 1)) * np.exp(-x / 2) + 1, shared=["tau", "c"]
    )
    assert (fits.shared["tau"][0], fits.shared["c"][0]) == pytest.approx((2, 1))


def test_fast_waves_far_from_zero_where_most_borrowed_solutions_fail(random):
    x = np.linspace(58_000, 58_300, 80)
    periods = random.uniform(8, 30, (60, 1))
    y = np.sin(2 * np.pi * (x - random.uniform(0, 5, (60, 1))) / periods) + random.normal(0, 0.03, (60, 80))
    assert gradfit.fit_many("a*sin(2*pi*(x - t)/P) + c", x, y).params["P"] == pytest.approx(
        periods[:, 0], rel=0.01
    )


@pytest.mark.parametrize("loss", ["cauchy", "huber"])
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
def test_blank_wells_under_a_robust_loss_end_as_they_do_alone(loss, seed):
    random, dose = np.random.default_rng(seed), np.logspace(-9, -4, 10)
    ec50, slope = 10 ** random.uniform(-8, -5, (48, 1)), random.uniform(0.7, 2, (48, 1))
    y = 100 / (1 + (ec50 / dose) ** slope) * (np.arange(48) % 8 > 0)[:, None] + random.normal(0, 5, (48, 10))
    fits = gradfit.fit_many("hill", dose, y, loss=loss)
    for well in range(0, 48, 8):
        alone = gradfit.fit("hill", dose, y[well], loss=loss)
        assert fits[well].status == alone.status
        assert fits[well].predict(dose) == pytest.approx(alone.predict(dose), abs=0.5)
        assert fits[well].params["top"] >= fits[well].params["bottom"]

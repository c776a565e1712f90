"""The bootstrap against the textbook's errors and against the truth; regions against refits by SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import optimize, stats

import gradfit
from gradfit import FitWarning, InputError

X = np.linspace(0.1, 10, 200)
CURVE = 50 * np.exp(-X / 2) + 10
NOISE = np.random.default_rng(0).normal(size=200)
Y = CURVE + NOISE
CORRELATION = 0.6 ** np.abs(np.arange(200) - np.arange(200)[:, None])
SERIAL = CURVE + np.linalg.cholesky(CORRELATION) @ NOISE
KINDS = {
    "squares": (Y, {}),
    "sigma, taken as true": (Y, {"sigma": 2.0}),
    "weights": (CURVE + NOISE * X / 5, {"weights": X**-2}),
    "huber": (Y + 30 * (np.arange(200) % 20 == 7), {"loss": "huber"}),
    "relative": (CURVE * (1 + 0.1 * NOISE), {"loss": "relative"}),
    "poisson": (np.random.default_rng(0).poisson(CURVE), {"loss": "poisson"}),
    "errors in x": (Y, {"sigma": 1.0, "sigma_x": 0.1}),
    "scaled errors in x": (Y, {"sigma": 10.0, "sigma_x": 0.1, "noise": "scaled"}),
    "a formula": (CURVE * (1 + 0.1 * NOISE), {"noise": "s*prediction"}),
    "ar1": (SERIAL, {"noise": "ar1"}),
    "a covariance": (SERIAL, {"sigma": CORRELATION}),
    "a prior": (Y, {"priors": {"tau": (2, 0.01)}}),
    "fixed": (Y, {"fixed": {"c": 10}}),
    "gaps": (np.where(X > 9, np.nan, Y), {}),
}


@pytest.mark.parametrize(("y", "options"), KINDS.values(), ids=KINDS)
def test_refits_scatter_as_the_errors_say(y, options):
    fit = gradfit.fit("a*exp(-x/tau) + c", X, y, **options)
    refits = fit.bootstrap(300)
    assert (refits.n, refits.failed, len(refits.params["a"])) == (300, 0, 300)
    assert refits.errors == pytest.approx(fit.errors, rel=0.17)
    assert refits.interval("1/tau") == pytest.approx(fit.interval("1/tau"), abs=0.7 * fit.derive("1/tau")[1])


def test_residuals_are_enlarged_by_their_leverage():
    x, y = X[::25], Y[::25]
    basis = np.linalg.qr(np.vander(x, 4))[0]
    residuals = (y - basis @ (basis.T @ y)) / np.sqrt(1 - (basis**2).sum(axis=1))
    expected = residuals.std() * np.linalg.norm(np.linalg.pinv(np.vander(x, 4, True)), axis=1)
    assert list(gradfit.fit("poly3", x, y).bootstrap(20_000).errors.values()) == pytest.approx(
        expected, rel=0.02
    )


def test_intervals_cover_the_truth_on_few_rows(random):
    x = X[::20]
    ends = [
        gradfit.fit("a + b*x", x, x + random.normal(size=10)).bootstrap(200).interval("b") for _ in range(400)
    ]
    assert 0.92 < np.mean([low < 1 < high for low, high in ends]) < 0.98


def test_the_bias_of_errors_in_x_is_not_doubled(random):
    x, covered = X[::2], []
    for _ in range(12):
        y = 3 * np.exp(-((x - 5) ** 2) / 1.3) + random.normal(0, 0.1, 100)
        fit = gradfit.fit("gaussian", x + random.normal(0, 0.2, 100), y, sigma=0.1, sigma_x=0.2)
        low, high = fit.bootstrap(50).interval("height")
        covered.append(low < 3 < high)
    assert sum(covered) >= 10  # plain percentiles cover half of the time


def test_the_seed_alone_sets_the_result(monkeypatch):
    fit = gradfit.fit("decay", X, Y)
    first = fit.bootstrap(500, 3).params["tau"]
    monkeypatch.setenv("GRADFIT_THREADS", "1")
    assert np.array_equal(fit.bootstrap(500, 3).params["tau"], first)
    assert len(np.union1d(fit.bootstrap(500, 4).params["tau"], first)) == 1000


def test_refits_keep_the_branch_and_the_bounds():
    fit = gradfit.fit("a*exp(-x/s^2) + c", X, Y, start={"s": -1}, bounds={"c": (None, 10)})
    values = fit.bootstrap(200).params
    assert values["s"].max() < 0
    assert values["c"].min() < values["c"].max() == 10
    assert gradfit.fit("a + b*x", X, NOISE, bounds={"b": (0, None)}).bootstrap(200).params["b"].min() == 0


def test_a_threshold_moves_too():
    fit = gradfit.fit("where(x < c, a, b)", X, 1.5 * (X > 4) + NOISE)
    assert 0.01 < fit.bootstrap(30).errors["c"] < 1


def test_failed_refits_are_counted():
    def line(x, k):
        return float(k) * x if k < 1.01 else np.nan * x

    fit = gradfit.fit(line, X, X + NOISE - X * (X @ NOISE) / (X @ X), start={"k": 0.5})
    with pytest.warns(FitWarning, match="refits reached no minimum"):
        refits = fit.bootstrap(200)
    assert refits.failed == 200 - len(refits.params["k"]) > 0
    assert f"{refits.failed} of 200" in str(refits)


def outlines(fit, *names, **options):
    ax = Figure().subplots()
    assert fit.contour(*names, ax=ax, **options) is ax.figure
    return [patch.get_xy() for patch in ax.patches]


@pytest.mark.parametrize("sigma", [None, 3.0])
def test_the_contour_lies_where_the_refitted_loss_has_risen_by_the_quantile(sigma):
    x, y = X[:120:10], CURVE[:120:10] + 3 * NOISE[:12]
    fit = gradfit.fit("a*exp(-x/tau) + c", x, y, sigma=sigma)
    for level, outline in zip((0.95, 0.68), outlines(fit, "tau", "c"), strict=True):
        rise = stats.chi2.ppf(level, 2) if sigma else 2 * stats.f.ppf(level, 2, 9) * fit.rss / 9
        for tau, c in outline[::7]:
            least = optimize.lsq_linear(np.exp(-x / tau)[:, None], y - c).cost * 2 / (sigma or 1) ** 2
            assert least - fit.rss == pytest.approx(rise, rel=1e-4)


@given(st.floats(0.05, 0.999), st.sampled_from([0, 2000]))
def test_a_line_has_the_textbook_ellipse(level, offset):
    x, y = X[::20] + offset, NOISE[:10]
    fit = gradfit.fit("a + b*x", x, y)
    [outline] = outlines(fit, "a", "b", levels=level)
    squares = ((y - outline[:, :1] - outline[:, 1:] * x) ** 2).sum(axis=1)
    assert (squares / fit.rss - 1) * 8 / 2 == pytest.approx(stats.f.ppf(level, 2, 8), rel=1e-5)


def test_a_region_stops_at_a_bound_and_says_when_it_is_open():
    bounded = gradfit.fit("a + b*x", X, NOISE, bounds={"b": (-0.02, None)})
    assert outlines(bounded, "a", "b")[0][:, 1].min() == -0.02
    x = np.linspace(0.2, 3, 12)
    ax = Figure().subplots()
    gradfit.fit("v*x/(k + x)", x, 5 * x / (9 + x) + 0.15 * NOISE[12:24]).contour("v", "k", ax=ax)
    assert ax.get_legend().get_texts()[-1].get_text() == "95% region, open"


@pytest.mark.parametrize("kind", ["huber", "poisson", "errors in x", "a formula", "ar1", "a prior"])
def test_on_many_rows_a_region_is_nearly_the_ellipse_that_a_saved_fit_draws(kind, tmp_path):
    fit = gradfit.fit("a*exp(-x/tau) + c", X, KINDS[kind][0], **KINDS[kind][1])
    fit.save(tmp_path / "fit.json")
    ellipse, found = (
        outlines(each, "a", "tau", levels=0.68)[0] for each in (gradfit.load(tmp_path / "fit.json"), fit)
    )
    assert (np.abs(found - ellipse) < 0.1 * np.ptp(ellipse, axis=0)).all()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.bootstrap(1), "whole number of refits"),
        (lambda fit: fit.bootstrap(10.5), "whole number of refits"),
        (lambda fit: fit.bootstrap(seed=-1), "seed must"),
        (lambda fit: fit.bootstrap(10).interval("k"), "not a parameter"),
        (lambda fit: fit.bootstrap(10).interval("tau", 95), "level must"),
        (lambda fit: fit.contour("tau", "tau"), "two different free"),
        (lambda fit: fit.contour("tau", "k"), "two different free"),
        (lambda fit: fit.contour("tau", "a", levels=[68]), "level must"),
        (lambda _: gradfit.fit("a*b*x", X, Y).contour("a", "b"), "no region"),
        (lambda _: gradfit.fit("line", X[:2], Y[:2]).bootstrap(), "no noise to draw"),
        (lambda _: gradfit.fit_many("decay", X, [Y, Y], shared="tau")[0].bootstrap(), "shares parameters"),
    ],
)
def test_what_cannot_work_is_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask(gradfit.fit("a*exp(-x/tau) + c", X, Y))

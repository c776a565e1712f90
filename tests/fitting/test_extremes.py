"""Terms of either sign in a sum, waves far from zero, and weights far apart."""

import numpy as np
import pytest
from scipy import optimize

import gradfit
from gradfit.sklearn import GradientRegressor

X = np.linspace(0, 10, 60)
NOISE = np.random.default_rng(0).normal(0, 0.02, (30, 60))
DECAY = 3 * np.exp(-X / 2) + 0.5 + NOISE[0]


def logistic(midpoint):
    return 1 / (1 + np.exp(3 * (midpoint - X)))


def gompertz(rate, inflection):
    return np.exp(-np.exp(-rate * (X - inflection)))


@pytest.mark.parametrize(
    ("model", "curve"),
    [
        ("logistic + logistic", logistic(3) - 0.6 * logistic(7)),
        ("logistic + logistic", 0.6 * logistic(7) - logistic(3)),
        ("logistic + gaussian", 1 - logistic(3) + np.exp(-((X - 7) ** 2))),
        ("gompertz + constant", 2 - gompertz(1, 4)),
        ("gompertz + constant", 2 + gompertz(-1, 4)),
        ("gompertz + gompertz", gompertz(2, 2) - 0.6 * gompertz(2, 7)),
        (
            "gompertz + gaussian + gaussian",
            np.exp(-4 * (X - 1) ** 2) + np.exp(-4 * (X - 9) ** 2) - gompertz(2, 5),
        ),
    ],
)
def test_a_term_of_a_sum_may_fall(model, curve):
    truth = (NOISE**2).sum(axis=1)
    assert gradfit.fit(model, X, curve + NOISE[0]).rss <= truth[0]
    assert (gradfit.fit_many(model, X, curve + NOISE).rss <= truth).all()


def test_a_start_allows_a_rise_that_is_turned_both_ways():
    fit = gradfit.fit("gompertz + constant", X, 2 - gompertz(-1, 4) + NOISE[0], start={"rate": -1})
    assert fit.params == pytest.approx({"capacity": -1, "rate": -1, "inflection": 4, "c": 2}, rel=0.1)


@pytest.mark.parametrize("loss", ["squares", "huber"])
@pytest.mark.parametrize("origin", [1e4, 1e7, 1.7e9, 1e10])
def test_a_wave_far_from_zero_has_the_phase_nearest_zero(origin, loss):
    x, y = X + origin, np.sin(2 * X) + NOISE
    many = gradfit.fit_many("sine", x, y, loss=loss)
    assert (np.abs(many.params["phase"]) <= np.pi).all() and (many.params["amplitude"] > 0).all()
    for fit in (many[0], *(gradfit.fit("sine", x, row, loss=loss) for row in y[:5])):
        amplitude, frequency, phase, offset = fit.params.values()
        assert abs(phase) <= np.pi and amplitude > 0
        curve = amplitude * np.sin(2 * np.pi * frequency * x + phase) + offset
        assert curve == pytest.approx(np.sin(2 * X), abs=0.03)


def pinning(weight):
    return np.where(np.arange(60) == 20, weight, 1.0)


@pytest.mark.parametrize("weight", [1e12, 1e16])
def test_a_heavy_row_pins_the_curve(weight):
    def pinned(x, amplitude, tau):
        return amplitude * (np.exp(-x / tau) - np.exp(-X[20] / tau)) + DECAY[20]

    params = gradfit.fit("decay", X, DECAY, weights=pinning(weight)).params
    expected = optimize.curve_fit(pinned, X, DECAY, [3, 2])[0]
    assert [params["amplitude"], params["tau"]] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("weight", [1e18, 1e20, 1e30])
def test_a_row_that_drowns_the_rest_is_refused(weight):
    weights = pinning(weight)
    for call in (
        lambda: gradfit.fit("decay", X, DECAY, weights=weights),
        lambda: gradfit.fit("line", X, DECAY - DECAY[20], sigma=weights**-0.5),
        lambda: gradfit.fit("auto", X, DECAY, weights=weights),
        lambda: gradfit.curve_fit(lambda x, a, k: a * np.exp(-k * x), X, DECAY, [3, 1], weights**-0.5),
        lambda: GradientRegressor().fit(X[:, None], DECAY, weights),
    ):
        with pytest.raises(gradfit.InputError, match=r"1e16.*smaller weight.*fixed"):
            call()
    fits = gradfit.fit_many("decay", X, [DECAY, DECAY], weights=[weights, pinning(1.0)])
    assert fits.status.tolist() == ["bad_data", "converged"]


def test_weights_may_be_far_apart_where_no_row_is_lost_that_matters():
    light = gradfit.fit("line", X, DECAY, weights=np.where(X < 5, 1.0, 1e-30))
    assert list(light.params.values()) == pytest.approx(np.polyfit(X[X < 5], DECAY[X < 5], 1))
    y = 3 * np.exp(-12 * np.arange(6.0))
    steep = gradfit.fit("growth", np.arange(6.0), y, sigma=0.01 * y, start={"amplitude": 2.9, "rate": -12.01})
    assert steep.params == pytest.approx({"amplitude": 3, "rate": -12})

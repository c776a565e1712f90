"""Shared parameters of curves that, fitted apart, end in different forms of the same model."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import gradfit

X, DOSE = np.linspace(0, 10, 40), np.logspace(-9, -4, 12)


def hill(rises, slope=1.2, ec50=3e-7):
    up = 100 / (1 + (ec50 / DOSE) ** slope)
    return up if rises else 100 - up


def decays(*taus):
    return sum(np.exp(-X / tau) for tau in taus)


def peaks(*centres):
    return sum(np.exp(-2 * (X - centre) ** 2) for centre in centres)


def noisy(curves, size, seed=0):
    return curves + np.random.default_rng(seed).normal(0, size, np.shape(curves))


@pytest.mark.parametrize("loss", ["squares", "huber"])
@pytest.mark.parametrize(("model", "x"), [("hill", DOSE), ("hill_log", np.log10(DOSE))])
@pytest.mark.parametrize(
    ("rises", "sign"), [([1, 0, 1, 0], 1), ([0, 1], 1), ([1, 1, 0], 1), ([0, 0, 1], -1), ([0, 0, 0], -1)]
)
def test_a_shared_slope_has_the_sign_of_most_curves(model, x, rises, sign, loss):
    for seed in range(4):
        y = noisy([hill(up) for up in rises], 2, seed)
        fits = gradfit.fit_many(model, x, y, shared="hill", loss=loss)
        assert fits.params["hill"][0] == pytest.approx(1.2 * sign, rel=0.15)


def test_rising_and_falling_curves_reach_the_minimum_that_scipy_does():
    y = noisy([hill(k % 2) for k in range(4)], 3)

    def residuals(p):
        bottom, top, log_ec50 = p[1:].reshape(3, 4, 1)
        return (bottom + (top - bottom) / (1 + (10**log_ec50 / DOSE) ** p[0]) - y).ravel()

    best = least_squares(residuals, [1.2, 100, 0, 100, 0, 0, 100, 0, 100, *[-6.5] * 4], ftol=1e-14)
    fits = gradfit.fit_many("hill", DOSE, y, shared="hill")
    assert (fits.params["hill"][0], fits.rss.sum()) == pytest.approx((best.x[0], 2 * best.cost), rel=1e-5)


@pytest.mark.parametrize(
    ("model", "curves", "truth"),
    [
        ("double_decay", [decays(1.5, t) for t in (0.3, 7) * 3], {"tau1": 1.5}),
        ("double_decay", [decays(1.5, t) for t in (0.3, 7) * 3], {"tau2": 1.5}),
        ("double_decay", [decays(1.5, t) for t in (0.3, 7) * 200], {"tau1": 1.5}),
        ("double_decay", [decays(3, t) for t in (0.2, 0.4, 0.8)], {"tau1": 3}),
        ("a*exp(-x/s) + b*exp(-x/t)", [decays(1.5, t) for t in (0.3, 7) * 2], {"s": 1.5}),
        ("gaussian + gaussian", [peaks(5, c) for c in (2, 8, 2.5, 7.5)], {"center1": 5}),
        (
            "gaussian + gaussian + gaussian",
            [peaks(3.5, 6.5, c) for c in (1, 9, 1.3, 8.7)],
            {"center1": 3.5, "center2": 6.5},
        ),
        (
            "a*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))",
            [ka / (ka - 0.5) * (decays(2) - decays(1 / ka)) for ka in (0.15, 2, 0.12, 3)],
            {"ke": 0.5},
        ),
        (
            "sigmoid",
            [1 / (1 + np.exp((5 - X) / width)) for width in (0.6, -0.6, 0.9, -0.4)],
            {"height": 1, "offset": 0},
        ),
        ("sine", [a * np.sin(w * X + 1) for a, w in ((1, 1), (-1, 2), (2, 3), (-2, 4))], {"phase": 1}),
    ],
)
def test_what_is_common_is_found_in_whichever_form_each_curve_has(model, curves, truth):
    y = noisy(curves, 0.003)
    fits = gradfit.fit_many(model, X, y, shared=list(truth))
    assert fits.rss.sum() <= ((y - curves) ** 2).sum()
    assert {name: fits.params[name][0] for name in truth} == pytest.approx(truth, rel=0.05, abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_terms_keep_their_order_where_either_could_be_the_common_one(seed):
    fits = gradfit.fit_many("double_decay", X, noisy([decays(0.5, 4)] * 5, 0.003, seed), shared="tau1")
    assert fits.params["tau1"][0] == pytest.approx(0.5, rel=0.05)


def test_a_shared_top_is_never_the_bottom():
    y = noisy([hill(True) * height for height in (0.9, 1, 1.1)], 0.5)
    assert gradfit.fit_many("hill", DOSE, y, shared="top").params["top"][0] == pytest.approx(100, rel=0.1)

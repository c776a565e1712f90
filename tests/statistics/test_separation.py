"""Separated successes and failures, against profiles of a deviance that is written out here."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import gradfit

pytestmark = pytest.mark.filterwarnings("ignore::gradfit.FitWarning")

LOGIT = "1/(1 + exp(-(a + b*x)))"
X = np.arange(20.0)
LINKS = {LOGIT: special.log_expit, "(1 + erf((a + b*x)/sqrt(2)))/2": special.log_ndtr}


def codes(fit):
    return [note.code for note in fit.notes]


def least(function, low, high):
    return optimize.minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-10}).fun


def deviance(x, hits, trials, slope, middle, log_link=special.log_expit):
    odds = slope * (x - middle)
    return -2 * np.sum(hits * log_link(odds) + (trials - hits) * log_link(-odds))


@pytest.mark.parametrize("model", LINKS)
@pytest.mark.parametrize("trials, tied", [(1, False), (6, False), (6, True)])
@pytest.mark.parametrize("unit", [1, -1, 1e4])
@pytest.mark.parametrize("level", [0.68, 0.95])
def test_the_slope_has_a_least_size_and_no_greatest(model, trials, tied, unit, level):
    hits = trials * (X > 9) + 3 * (tied & (X == 9))
    limit = stats.chi2.ppf(level, 1) + tied * 2 * trials * math.log(2)
    end = optimize.brentq(
        lambda b: least(lambda c: deviance(X, hits, trials, b, c, LINKS[model]), 5, 15) - limit, 0.01, 30
    )
    fit = gradfit.fit(model, X * unit, hits, loss="binomial", trials=trials)
    assert sorted(np.multiply(fit.interval("b", level), unit)) == pytest.approx([end, math.inf], rel=1e-4)
    assert codes(fit).count("separated") == 1 and "stalled" not in codes(fit)


@pytest.mark.parametrize(
    "model, middle", [(LOGIT, "-a/b"), ("1/(1 + exp(-k*(x - c)))", "c"), ("1/(1 + exp(-(x - c)/w))", "c")]
)
def test_the_middle_reaches_beyond_the_gap(model, middle):
    y, limit = 1 * (X > 9), stats.chi2.ppf(0.95, 1)
    end = optimize.brentq(lambda c: least(lambda b: deviance(X, y, 1, b, c), 0, 20) - limit, 5, 8.99)
    fit = gradfit.fit(model, X, y, loss="binomial")
    assert fit.interval(middle) == pytest.approx((end, 19 - end), rel=1e-4) and "separated" in codes(fit)


def test_an_intercept_in_the_gap_is_open_on_both_sides():
    assert gradfit.fit(LOGIT, X - 9.5, 1 * (X > 9), loss="binomial").interval("a") == (-math.inf, math.inf)


def test_a_group_without_a_failure_leaves_the_other_its_interval():
    x, hits = np.array([0.0, 0, 1, 1]), np.array([4, 6, 10, 10])
    fit = gradfit.fit(LOGIT, x, hits, loss="binomial", trials=10)
    end = 2 * math.acosh(math.exp(stats.chi2.ppf(0.95, 1) / 40))
    assert fit.interval("a") == pytest.approx((-end, end), rel=1e-4)
    assert fit.interval("b")[1] == math.inf and "separated" in codes(fit)


def test_functions_many_curves_and_saved_fits_have_the_note(tmp_path):
    y = 1 * (X > 9)
    fit = gradfit.fit(lambda x, a, b: special.expit(a + b * x), X, y, loss="binomial")
    fit.save(tmp_path / "fit.json")
    many = gradfit.fit_many(LOGIT, X, np.array([y, 1 - y]), loss="binomial")
    for each in (fit, gradfit.load(tmp_path / "fit.json"), many[0], many[1]):
        assert "separated" in codes(each)


def test_an_overlap_or_a_prior_ends_the_separation():
    x = np.arange(200.0)
    y = 1 * ((x > 100) | (x == 98))
    for model in (LOGIT, "1/(1 + exp(-(a + c + b*x)))"):
        assert "separated" not in codes(gradfit.fit(model, x, y, loss="binomial"))
    fit = gradfit.fit(LOGIT, X, 1 * (X > 9), loss="binomial", priors={"b": (0, 2)})
    assert fit.converged and "separated" not in codes(fit) and np.isfinite(fit.interval("b")).all()

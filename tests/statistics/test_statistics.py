import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import gradfit
from benchmarks.coverage import coverage
from gradfit import InputError

X = np.linspace(0.5, 6, 25)
NOISE = np.random.default_rng(2).normal(size=25)
DESIGN = np.vander(X, 3, increasing=True)
Y = DESIGN @ [1, 2, 0.3] + NOISE
DECAY = 6 * np.exp(-X / 2) + 1 + 0.1 * NOISE


def values(named):
    return list(named.values())


@pytest.mark.parametrize("model", ["poly2", "a0 + a1*x + a2*abs(x)^2"])
@pytest.mark.parametrize("weights", [None, 1 / X])
def test_linear_and_weighted_fits_agree_with_statsmodels(model, weights):
    fit, reference = (
        gradfit.fit(model, X, Y, weights=weights),
        sm.WLS(Y, DESIGN, 1 if weights is None else weights).fit(),
    )
    assert values(fit.params) == pytest.approx(reference.params)
    assert values(fit.errors) == pytest.approx(reference.bse)
    assert fit.covariance == pytest.approx(reference.cov_params())
    assert fit.correlation == pytest.approx(reference.cov_params() / np.outer(reference.bse, reference.bse))
    assert fit.residuals == pytest.approx(reference.resid)
    assert (fit.rss, fit.r2, fit.dof, fit.reduced_chi2) == pytest.approx(
        (reference.ssr, reference.rsquared, 22, reference.scale)
    )
    assert (fit.aicc, fit.bic) == pytest.approx((reference.info_criteria("aicc"), reference.bic))
    assert np.array([fit.interval(name, 0.9) for name in fit.params]) == pytest.approx(
        reference.conf_int(0.1)
    )
    new = reference.get_prediction(DESIGN, weights=weights)
    sigma = None if weights is None else np.sqrt(reference.scale / weights)
    assert np.transpose(fit.band(X)) == pytest.approx(new.conf_int())
    assert np.transpose(fit.band(X, "prediction", sigma=sigma)) == pytest.approx(new.conf_int(obs=True))


def test_sigma_is_taken_as_true_and_weights_as_relative():
    def errors(**options):
        return np.array(values(gradfit.fit("poly2", X, Y, **options).errors))

    assert errors(sigma=X) == pytest.approx(np.sqrt(np.diag(np.linalg.inv(DESIGN.T / X**2 @ DESIGN))))
    for loss in ("squares", "huber", "cauchy"):
        assert errors(sigma=2 * X, loss=loss) == pytest.approx(2 * errors(sigma=X, loss=loss))
        assert errors(weights=2 * X, loss=loss) == pytest.approx(errors(weights=X, loss=loss))
    with pytest.raises(InputError, match="sigma"):
        gradfit.fit("poly2", X, Y, sigma=1 + X % 1).band(X, "prediction")


@pytest.mark.parametrize(
    ("loss", "family"), [("poisson", sm.families.Poisson), ("relative", sm.families.Gamma)]
)
def test_poisson_and_relative_fits_agree_with_a_glm(loss, family, random):
    y = random.poisson(np.exp(4 - 0.3 * X))
    fit = gradfit.fit("exp(a + b*x)", X, y, loss=loss)
    reference = sm.GLM(y, DESIGN[:, :2], family(sm.families.links.Log())).fit(tol=1e-13)
    assert values(fit.params) == pytest.approx(reference.params, rel=1e-7)
    assert values(fit.errors) == pytest.approx(reference.bse, rel=1e-6)
    assert fit.reduced_chi2 == pytest.approx(reference.pearson_chi2 / 23, rel=1e-6)
    assert fit.rss == pytest.approx(np.sum(reference.resid_response**2), rel=1e-6)
    assert loss != "poisson" or fit.bic == pytest.approx(reference.bic_llf)


@pytest.mark.parametrize(("loss", "width"), [("huber", 1.345), ("cauchy", 2.385)])
def test_robust_fits_minimise_their_loss_at_the_documented_scale(loss, width):
    y = Y + 30 * (np.arange(25) % 9 == 4)
    fit = gradfit.fit("poly2", X, y, loss=loss)
    scale = optimize.brentq(lambda s: np.minimum((fit.residuals / (1.041 * s)) ** 2, 1).sum() - 11, 0.1, 10)
    reference = optimize.least_squares(
        lambda p: DESIGN @ p - y,
        [1, 2, 0.3],
        loss=loss,
        f_scale=width * scale,
        xtol=1e-15,
        ftol=1e-15,
        gtol=1e-15,
    )
    assert values(fit.params) == pytest.approx(reference.x, rel=1e-5)
    assert loss.title() in str(fit)


def test_huber_errors_are_near_those_of_statsmodels(random):
    x = random.random(3000)
    y = x + random.standard_t(3, 3000)
    assert values(gradfit.fit("poly1", x, y, loss="huber").errors) == pytest.approx(
        sm.RLM(y, sm.add_constant(x)).fit().bse, rel=0.03
    )


def test_a_profile_interval_ends_where_the_f_test_does():
    fit = gradfit.fit("decay", X, DECAY)
    limit = fit.rss * (1 + stats.f.ppf(0.95, 1, 22) / 22)
    ends = fit.interval("tau")
    assert [np.polyfit(np.exp(-X / tau), DECAY, 1, full=True)[1][0] for tau in ends] == pytest.approx(
        [limit] * 2, rel=1e-6
    )
    assert ends[0] < fit.params["tau"] < ends[1]
    assert fit.interval("half_life") == pytest.approx(np.log(2) * np.array(ends), rel=1e-5)
    assert fit.interval("1/tau") == pytest.approx(1 / np.array(ends[::-1]), rel=1e-5)


def test_an_open_end_is_infinite():
    fit = gradfit.fit("michaelis_menten", X, 50 * X / (60 + X) + 0.2 * NOISE)
    low, high = fit.interval("km")
    assert 0 < low < fit.params["km"]
    assert high == np.inf


def test_derive_propagates_the_covariance():
    fit = gradfit.fit("a*exp(-x/tau) + c", X, DECAY)
    (a, tau, _), covariance = values(fit.params), fit.covariance
    assert fit.derive("a*tau") == pytest.approx((a * tau, np.sqrt([tau, a, 0] @ covariance @ [tau, a, 0])))
    with pytest.raises(InputError, match="'k' is not a parameter"):
        fit.derive("2*k")


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
def test_invert_gives_the_x_and_where_the_band_crosses(kind):
    fit = gradfit.fit("a*exp(-x/tau) + c", X, DECAY)
    a, tau, c = values(fit.params)
    x, low, high = fit.invert(3, kind)
    assert x == pytest.approx(-tau * np.log((3 - c) / a))
    assert (fit.band(low, kind)[0], fit.band(high, kind)[1]) == pytest.approx((3, 3))
    with pytest.raises(InputError, match="never reaches"):
        fit.invert(50)
    with pytest.raises(InputError, match="more than one"):
        gradfit.fit("poly2", X, (X - 3) ** 2).invert(1)


def test_compare_agrees_with_statsmodels():
    small, large = sm.OLS(Y, DESIGN[:, :2]).fit(), sm.OLS(Y, DESIGN).fit()
    comparison = gradfit.compare(gradfit.fit("line", X, Y), gradfit.fit("poly2", X, Y))
    assert (comparison.f_statistic, comparison.p_value) == pytest.approx(large.compare_f_test(small)[:2])
    assert comparison.delta_aicc == pytest.approx(large.info_criteria("aicc") - small.info_criteria("aicc"))
    with pytest.raises(InputError, match="different rows"):
        gradfit.compare(gradfit.fit("line", X, Y), gradfit.fit("line", X, DECAY))


@pytest.mark.parametrize(
    ("loss", "rows"), [("squares", 8), ("huber", 20), ("cauchy", 20), ("relative", 20), ("poisson", 20)]
)
def test_intervals_and_bands_cover_the_truth(loss, rows):
    shares = coverage("a*exp(-x/tau) + c", loss, rows, trials=1500)
    assert (shares >= 0.93).all()
    assert loss == "poisson" or (shares <= 0.97).all()

"""Stated noise, against statsmodels and against likelihoods that are written out here."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess3

import gradfit

DECAY = "a*exp(-x/tau) + c"
X = np.linspace(0, 10, 600)


def decay(x, a, tau, c):
    return a * np.exp(-x / tau) + c


TRUE = decay(X, 10, 3, 1)


def normal(seed, count=X.size):
    return np.random.default_rng(seed).normal(size=count)


def serial(seed, x, rho):
    """Of unit variance."""
    correlation = rho ** (np.abs(x[:, None] - x) / np.median(np.diff(np.sort(x))))
    return np.linalg.cholesky(correlation) @ normal(seed, len(x))


def everything(fit):
    pairs = [*zip(fit.params.values(), fit.errors.values()), *fit.noise_params.values()]
    return np.array(pairs).T


def check_against(fit, minus_log_likelihood, error_tolerance=0.06):
    """The fit is at the least value, has the Hessian's errors, and has that value in its BIC."""
    values, errors = everything(fit)
    found = optimize.minimize(lambda z: minus_log_likelihood(values + z * errors), np.full(len(values), 0.5))
    assert fit.converged and np.abs(found.x).max() < 2e-3
    hessian = approx_hess3(0 * values, lambda z: minus_log_likelihood(values + z * errors), 0.01)
    assert np.sqrt(np.linalg.inv(hessian).diagonal()) == pytest.approx(1, abs=error_tolerance)
    penalty = (len(values) - 1) * math.log(fit.rows["used"])
    assert fit.bic == pytest.approx(2 * found.fun + penalty, abs=1e-4)


FORMULAS = {
    "s*prediction": (lambda f, s: s * f, [0.05]),
    "s*prediction^p": (lambda f, s, p: s * f**p, [0.1, 0.6]),
    "sqrt(floor^2 + (share*prediction)^2)": (lambda f, a, b: np.hypot(a, b * f), [0.1, 0.05]),
    "s0 + s1*x": (lambda f, a, b: a + b * X, [0.1, 0.05]),
    "exp(k0 + k1*x)": (lambda f, a, b: np.exp(a + b * X), [-2, 0.1]),
}


@pytest.mark.parametrize("text", FORMULAS)
def test_a_noise_formula_has_the_greatest_likelihood(text):
    sd, truth = FORMULAS[text]
    y = TRUE + sd(TRUE, *truth) * normal(1)
    fit = gradfit.fit(DECAY, X, y, noise=text)
    check_against(fit, lambda p: -stats.norm.logpdf(y, decay(X, *p[:3]), sd(decay(X, *p[:3]), *p[3:])).sum())
    assert not fit.notes and fit.rss == pytest.approx(np.sum((y - fit.predict(X)) ** 2))


@pytest.mark.parametrize("model", [DECAY, "poly2"])
def test_one_unknown_size_gives_the_textbook(model):
    x, y = X[::40], (TRUE + 0.2 * normal(2))[::40]
    fit, plain = gradfit.fit(model, x, y, noise="s"), gradfit.fit(model, x, y, noise="white")
    name = list(fit.params)[1]
    assert fit.params == pytest.approx(plain.params) and fit.errors == pytest.approx(plain.errors)
    assert fit.interval(name) == pytest.approx(plain.interval(name), rel=1e-4)
    assert fit.interval(f"2*{name}") == pytest.approx(plain.interval(f"2*{name}"), rel=1e-4)
    assert fit.aicc == pytest.approx(plain.aicc) and fit.bic == pytest.approx(plain.bic)
    for kind in ("confidence", "prediction"):
        assert np.allclose(fit.band(x, kind), plain.band(x, kind), rtol=1e-4)
        assert fit.invert(5, kind) == pytest.approx(plain.invert(5, kind), rel=1e-4)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(-20, 20), st.integers(-9, 9), st.sampled_from([1, -1]))
def test_the_units_do_not_matter(y_power, x_power, sign):
    x, y, unit = X[::6], (TRUE + np.hypot(0.1, 0.05 * TRUE) * normal(3))[::6], sign * 10.0**y_power
    for noise, factors in (("sqrt(u^2 + (v*prediction)^2)", [abs(unit), 1]), ("ar1", [1, abs(unit)])):
        fit, other = (
            gradfit.fit(DECAY, x, y, noise=noise),
            gradfit.fit(DECAY, x * 10.0**x_power, y * unit, noise=noise),
        )
        scales = np.array([unit, 10.0**x_power, unit, *factors])
        assert everything(other) / [scales, np.abs(scales)] == pytest.approx(everything(fit), rel=1e-4)


@pytest.mark.parametrize("jitter", [0.3, 0.0])
def test_jitter_beside_a_column_of_errors(jitter):
    err = np.random.default_rng(4).uniform(0.1, 0.5, len(X))
    data = {"x": X, "y": TRUE + 0.9 * np.hypot(err, jitter) * normal(4), "err": err}
    fit, bare = (gradfit.fit(DECAY, data=data, noise=noise) for noise in ("sqrt(err^2 + jitter^2)", "err"))
    stated, test = gradfit.fit(DECAY, data=data, sigma="err", noise="white"), gradfit.compare(bare, fit)
    assert bare.params == pytest.approx(stated.params) and bare.errors == pytest.approx(stated.errors)
    if jitter:
        check_against(
            fit, lambda p: -stats.norm.logpdf(data["y"], decay(X, *p[:3]), np.hypot(err, p[3])).sum()
        )
        assert test.p_value < 1e-9 and [note.code for note in bare.notes] == ["chi2"]
    else:
        assert fit.converged and fit.noise_params["jitter"][0] == 0 < fit.noise_params["jitter"][1] < 0.1
        assert fit.params == pytest.approx(stated.params) and test.delta_aicc > 0
    assert not fit.knows_new_noise
    with pytest.raises(gradfit.InputError, match="as sigma"):
        fit.band(1.0, "prediction")


def test_the_noise_takes_fixed_values_bounds_and_starts():
    y = TRUE * (1 + 0.05 * normal(5))
    line = gradfit.fit(DECAY, X, y, noise="s*prediction")
    held = gradfit.fit(DECAY, X, y, noise="s*prediction^p", fixed={"p": 1}, start={"s": 3})
    assert held.params == pytest.approx(line.params) and held.noise_params["p"] == (1, 0)
    assert (
        gradfit.fit(DECAY, X, y, noise="s*prediction^p", bounds={"p": (0, 0.5)}).noise_params["p"][0] == 0.5
    )


def test_a_fitted_power_settles_soon_although_it_trades_off_with_its_factor():
    x = X[::6]
    for seed in range(150):
        y = 4 * x + 10 + 0.2 * (4 * x + 10) ** 0.75 * normal(seed, 100)
        fit = gradfit.fit("line", x, y, noise="s*prediction^p")
        assert fit.converged and fit.history[-1].step < 40


POWERS = {
    "s*prediction^p": lambda f, s, p: s * f**p,
    "sqrt(s*prediction^p)": lambda f, s, p: np.sqrt(abs(s) * f**p),
    "(s*prediction)^p": lambda f, s, p: (s * f) ** p,
    "u + s*prediction^p": lambda f, s, p, u: u + s * f**p,
    "sqrt(u^2 + (s*prediction^p)^2)": lambda f, s, p, u: np.hypot(u, s * f**p),
    "sqrt(u^2 + s^2*abs(prediction)^(2*p))": lambda f, s, p, u: np.hypot(u, s * f**p),
}


@pytest.mark.parametrize("text", POWERS)
@pytest.mark.parametrize("seed", range(3))
def test_a_fitted_power_is_the_same_in_any_unit(text, seed):
    x, has_floor = np.geomspace(0.05, 5, 300), "u" in text
    y = x + 0.2 + np.hypot(0.02 * has_floor, 0.05 * (x + 0.2) ** 1.4) * normal(seed, 300)
    found = optimize.minimize(
        lambda q: -stats.norm.logpdf(y, q[0] * x + q[1], POWERS[text](q[0] * x + q[1], *q[2:])).sum(),
        [1, 0.2, 0.05, 1.4, 0.02][: 4 + has_floor],
        method="Nelder-Mead",
        options={"xatol": 1e-8, "fatol": 1e-10, "maxfev": 9000},
    )
    fits = {unit: gradfit.fit("line", x, y * unit, noise=text) for unit in (1, 1e-9, 1e-3, 1e3, 1e9)}
    for unit, fit in fits.items():
        assert fit.converged and fit.params["w"] / unit == pytest.approx(found.x[0], rel=1e-5)
        assert fit.noise_params["p"] == pytest.approx((found.x[3], fits[1].noise_params["p"][1]), rel=1e-3)
        assert np.divide(fit.interval("w"), unit) == pytest.approx(fits[1].interval("w"), rel=1e-4)


@pytest.mark.parametrize("seed", range(16))
def test_a_floor_that_is_not_needed_leaves_the_fit_the_same_in_any_unit(seed):
    x, text = np.linspace(1, 10, 60), "sqrt(u^2 + (s*prediction^p)^2)"
    y = (x + 2) * (1 + 0.1 * normal(seed, 60))
    fits = {unit: gradfit.fit("line", x, y * unit, noise=text) for unit in (1, 1e-6, 1e6)}
    for unit, fit in fits.items():
        assert fit.converged and fit.bic - 120 * math.log(unit) == pytest.approx(fits[1].bic, abs=0.01)


def test_a_wrong_noise_or_model_gets_a_note():
    y = TRUE * (1 + 0.05 * normal(6))
    assert [note.code for note in gradfit.fit(DECAY, X, y, noise="s").notes] == ["noise_misfit"]
    assert "misfit" in [note.code for note in gradfit.fit("line", X, y, noise="s*prediction").notes]


def test_proportional_noise_far_below_the_plain_fits_scatter():
    x = np.linspace(0, 30, 100)
    for seed in range(10):
        y = decay(x, 1000, 2, 0.01) * (1 + 0.1 * normal(seed, 100))
        fit = gradfit.fit(DECAY, x, y, noise="s*prediction")
        assert fit.converged and abs(fit.params["c"] - 0.01) < 4 * fit.errors["c"] < 0.002


@pytest.mark.parametrize("rho", [0.8, 0.3, -0.5])
def test_ar1_agrees_with_arima(rho):
    x = np.arange(600.0)
    y = 2 + 0.01 * x + serial(7, x, rho)
    fit = gradfit.fit("b + w*x", x, y, noise="ar1")
    model = sm.tsa.ARIMA(y, x / 600, (1, 0, 0))
    expected = model.fit(
        cov_type="approx", method_kwargs={"pgtol": 1e-10, "factr": 10, "warn_convergence": False}
    )
    values, errors = everything(fit)[:, :3] * [1, 600, 1]
    assert np.abs((values - expected.params[:3]) / errors).max() < 0.01
    assert errors == pytest.approx(expected.bse[:3], rel=0.02)
    assert fit.bic == pytest.approx(-2 * expected.llf + 3 * math.log(600), abs=1e-3) and not fit.notes


@pytest.mark.parametrize("stated", [False, True])
def test_ar1_on_uneven_and_unsorted_x(stated):
    x = np.random.default_rng(8).uniform(0, 10, 250)
    steps, sigma = np.abs(x[:, None] - x) / np.median(np.diff(np.sort(x))), 0.1 + 0.02 * x
    y = decay(x, 10, 3, 1) + sigma * serial(8, x, 0.6)
    fit = gradfit.fit(DECAY, x, y, noise="ar1", **({"sigma": sigma} if stated else {"weights": sigma**-2}))

    def minus_log_likelihood(p):
        factor = np.linalg.cholesky(np.outer(sigma, sigma) * p[3] ** steps) * (1 if stated else p[4])
        z = np.linalg.solve(factor, y - decay(x, *p[:3]))
        return -stats.norm.logpdf(z).sum() + np.log(factor.diagonal()).sum() + stated * math.log(250) / 2

    check_against(fit, minus_log_likelihood, 0.1)


def test_a_covariance_matrix_agrees_with_gls():
    x = np.linspace(0, 10, 60)
    covariance = np.outer(1 + x / 9, 1 + x / 9) * (0.2 * np.exp(-np.abs(x[:, None] - x)) + 0.05 * np.eye(60))
    y = 1 + 2 * x + np.linalg.cholesky(covariance) @ normal(9, 60)
    y[7], used = np.nan, (np.arange(60) != 7) & (x > 1)
    expected = sm.GLS(y[used], sm.add_constant(x[used]), covariance[np.ix_(used, used)]).fit()
    known = gradfit.fit("b + w*x", x, y, sigma=covariance, where="x > 1")
    scaled = gradfit.fit("b + w*x", x, y, sigma=covariance.tolist(), where="x > 1", noise="scaled")
    assert np.allclose(everything(known), [expected.params, expected.bse / expected.scale**0.5], rtol=1e-7)
    assert np.allclose(everything(scaled)[:, :2], [expected.params, expected.bse], rtol=1e-7)
    assert scaled.interval("w") == pytest.approx(expected.conf_int()[1], rel=1e-5)
    assert scaled.aicc == pytest.approx(expected.aic + 12 / (used.sum() - 3))
    for fit in (known, scaled):
        assert (fit.rss, fit.r2, fit.reduced_chi2) == pytest.approx(
            (expected.ssr, expected.rsquared, expected.scale)
        )
    many = gradfit.fit_many("b + w*x", x, [y, y + 1], sigma=covariance, where="x > 1")
    assert many.errors["w"] == pytest.approx(known.errors["w"]) and many[1].params["w"] == pytest.approx(
        expected.params[1]
    )


def test_scaled_sigma_agrees_with_weighted_least_squares():
    sigma = 1 + X
    y = 1 + 2 * X + 3 * sigma * normal(10)
    fit = gradfit.fit("b + w*x", X, y, sigma=sigma, noise="scaled")
    expected = sm.WLS(y, sm.add_constant(X), sigma**-2).fit()
    assert np.allclose(everything(fit)[:, :2], [expected.params, expected.bse]) and not fit.notes
    assert fit.noise_params["scale"][0] == pytest.approx(expected.scale**0.5)
    many = gradfit.fit_many("b + w*x", X, [y, 2 * y], sigma=sigma, noise="scaled")
    assert many.noise_params["scale"][0] == pytest.approx(expected.scale**0.5 * np.array([1, 2]))


LINKS = {
    "1/(1 + exp(-(b + w*x)))": sm.families.links.Logit(),
    "1 - exp(-exp(b + w*x))": sm.families.links.CLogLog(),
    "0.5 + 0.5*erf((b + w*x)/sqrt(2))": sm.families.links.Probit(),
}


@pytest.mark.parametrize("model", LINKS)
@pytest.mark.parametrize("most", [1, 30])
@pytest.mark.parametrize("seed", range(3))
def test_binomial_agrees_with_the_generalised_linear_model(model, most, seed):
    random, x = np.random.default_rng(seed), X[::5]
    trials = random.integers(1, most + 1, len(x))
    y = random.binomial(trials, LINKS[model].inverse(-3 + 0.6 * x))
    fit = gradfit.fit(model, x, y, loss="binomial", trials=trials if most > 1 else None)
    family = sm.families.Binomial(LINKS[model])
    expected = sm.GLM(np.column_stack([y, trials - y]), sm.add_constant(x), family).fit(tol=1e-13)
    assert np.allclose(everything(fit), [expected.params, expected.bse], rtol=1e-4)
    assert fit.aicc == pytest.approx(expected.aic + 12 / 117) and not fit.notes
    if "1/(1" in model:
        assert np.allclose(np.transpose(fit.band(x)), expected.get_prediction().conf_int(), atol=1e-5)


def test_overdispersed_successes_get_a_note_and_new_ones_a_band():
    random, x = np.random.default_rng(11), X[::5]
    chances = 0.2 + 0.05 * x
    wild = gradfit.fit(
        "line", x, random.binomial(50, random.beta(9 * chances, 9 - 9 * chances)), loss="binomial", trials=50
    )
    assert [note.code for note in wild.notes] == ["overdispersed"]
    fit = gradfit.fit("line", x, random.binomial(50, chances), loss="binomial", trials=50)
    assert np.allclose(
        fit.band(5.0, "prediction"),
        np.divide(stats.binom.interval(0.95, 50, fit.predict(5.0)), 50),
        atol=0.021,
    )


@pytest.mark.parametrize("noise", ["auto", "s*prediction"])
def test_censored_rows_have_the_greatest_likelihood(noise):
    def sd(f, s):
        return s if noise == "auto" else s * f

    exact = TRUE + sd(TRUE, 0.5 if noise == "auto" else 0.15) * normal(12)
    y, sides = exact.clip(1.8, 9), np.select([exact < 1.8, exact > 9], [-1, 1])

    def minus_log_likelihood(p):
        law = stats.norm(decay(X, *p[:3]), sd(decay(X, *p[:3]), p[3]))
        return -np.select([sides < 0, sides > 0], [law.logcdf(y), law.logsf(y)], law.logpdf(y)).sum()

    fit = gradfit.fit(DECAY, X, y, censored=sides, noise=noise)
    check_against(fit, minus_log_likelihood)
    assert not fit.notes


@pytest.mark.parametrize(("below", "above", "mark"), [("<", ">", "."), ("≤ ", ">= ", ",")])
def test_cells_that_are_limits_are_censored(below, above, mark, tmp_path):
    import pandas as pd

    x, exact = X[::10].round(2), (TRUE + 0.5 * normal(13))[::10].round(2)
    y, sides = exact.clip(1.8, 9.5), np.select([exact < 1.8, exact > 9.5], [-1, 1])
    cells = [f"{['', above, below][side]}{value}".replace(".", mark) for side, value in zip(sides, y)]
    path = tmp_path / "limits.csv"
    path.write_text(
        "x;y\n" + "".join(f"{str(a).replace('.', mark)};{b}\n" for a, b in zip(x, cells)), "utf-8"
    )
    expected = gradfit.fit(DECAY, x, y, censored=sides)
    mixed = [cell if side else value for cell, side, value in zip(cells, sides, y)]
    for data in (path, pd.read_csv(path, sep=";", decimal=mark), {"x": x, "y": mixed}):
        assert np.allclose(everything(gradfit.fit(DECAY, data=data)), everything(expected))
    # A left side that falls with y turns each limit round.
    turned = gradfit.fit("-y = -(a*exp(-x/tau) + c)", data=path)
    assert turned.params == pytest.approx(expected.params)
    measured = gradfit.fit(DECAY, data=path, where="x > 2 and x < 3", fixed={"c": 1})
    assert measured.noise_params == {}
    marks = [
        line for line in expected.plot(tmp_path / "plot.png").axes[0].lines if line.get_gid() == "limits"
    ]
    assert [len(line.get_xdata()) for line in marks] == [(sides < 0).sum(), (sides > 0).sum()]


def test_limits_in_a_file_that_is_read_in_pieces(tmp_path, monkeypatch):
    from gradfit.tables import table

    cells = [f"<{1.8}" if value < 1.8 else f"{value:.4f}" for value in TRUE + 0.3 * normal(23)]
    for name, part in (("a", slice(200)), ("b", slice(200, None))):  # the first has no limit
        (tmp_path / f"{name}.csv").write_text(
            "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(X[part], cells[part]))
        )
    expected = everything(gradfit.fit(DECAY, X, [cell if "<" in cell else float(cell) for cell in cells]))
    assert np.allclose(everything(gradfit.fit(DECAY, data=str(tmp_path / "*.csv"))), expected)
    monkeypatch.setattr(table, "LARGE_BYTES", 1000)
    monkeypatch.setattr(table, "PIECE_ROWS", 150)
    assert gradfit.read(str(tmp_path / "*.csv")).large
    assert np.allclose(everything(gradfit.fit(DECAY, data=str(tmp_path / "*.csv"))), expected)


@pytest.mark.parametrize("sigma", [0.5, None])
def test_a_prior_is_one_more_measurement(sigma):
    x, y = X[::50], (1 + 2 * X + 0.5 * normal(14))[::50]
    fit = gradfit.fit("b + w*x", x, y, sigma=sigma, priors={"w": (2.1, 0.05)})
    size = sigma or fit.residual_sd
    design = np.vstack([sm.add_constant(x) / size, [0, 1 / 0.05]])
    expected = np.linalg.lstsq(design, np.append(y / size, 2.1 / 0.05))[0]
    assert np.allclose(everything(fit), [expected, np.sqrt(np.linalg.inv(design.T @ design).diagonal())])
    assert fit.rss == pytest.approx(np.sum(fit.residuals**2) / (sigma or 1) ** 2) and not fit.notes
    assert fit.interval("w*1.0^b") == pytest.approx(fit.interval("w"), rel=1e-4)
    far = gradfit.fit("b + w*x", x, y, sigma=sigma, priors={"w": (3.5, 0.2)})
    assert "prior_conflict" in [note.code for note in far.notes]


def test_a_prior_settles_what_the_data_cannot():
    y = 6 * X + normal(15)
    fit = gradfit.fit("u*v*x", X, y, sigma=1.0, priors={"u": (2, 0.1)})
    slope = gradfit.fit("w*x", X, y, sigma=1.0, noise="white")
    assert fit.params == pytest.approx({"u": 2, "v": slope.params["w"] / 2}) and not fit.notes
    assert fit.errors == pytest.approx(
        {"u": 0.1, "v": math.hypot(slope.errors["w"] / 2, 0.05 * fit.params["v"])}
    )


def test_a_prior_under_other_losses():
    x, y = X[::20], np.random.default_rng(16).poisson(TRUE[::20])
    fit = gradfit.fit(DECAY, x, y, loss="poisson", priors={"tau": (2.5, 0.2)})

    def minus_log_posterior(p):
        return -stats.poisson.logpmf(y, decay(x, *p)).sum() - stats.norm.logpdf(p[1], 2.5, 0.2)

    assert list(fit.params.values()) == pytest.approx(
        optimize.minimize(minus_log_posterior, [10, 3, 1]).x, 1e-4
    )
    assert fit.bic == pytest.approx(-2 * stats.poisson.logpmf(y, fit.predict(x)).sum() + 3 * math.log(30))
    for options in ({"loss": "huber"}, {"loss": "relative"}, {"noise": "ar1"}, {"noise": "s*prediction"}):
        y = TRUE + 0.05 * normal(16) * (1 if options in ({"loss": "huber"}, {"noise": "ar1"}) else TRUE)
        alone = gradfit.fit(DECAY, X, y, **{"noise": "white"} | options)
        value, error = alone.params["tau"], alone.errors["tau"]
        both = gradfit.fit(DECAY, X, y, priors={"tau": (value + error, error)}, **options)
        assert (both.params["tau"] - value) / error == pytest.approx(0.5, abs=0.05)
        assert both.errors["tau"] / error == pytest.approx(0.5**0.5, abs=0.05)


@pytest.mark.parametrize("kind", ["formula", "censored", "ar1", "priors"])
def test_curves_that_share_a_parameter_share_their_noise_too(kind, tmp_path):
    x = X[::5]

    def curves(p):
        return np.array([decay(x, p[k], p[2], 1) for k in (0, 1)])

    true, draws = (
        curves([10, 6, 3]),
        np.array([serial(k, x, 0.6 if kind == "ar1" else 0.0) for k in (19, 20)]),
    )
    y = true + 0.1 * draws * (true if kind == "formula" else 2)
    y = np.maximum(y, 1.6) if kind == "censored" else y
    options = {
        "formula": {"noise": "s*prediction"},
        "censored": {"censored": np.where(y == 1.6, -1, 0)},
        "ar1": {"noise": "ar1"},
        "priors": {"sigma": 0.2, "priors": {"tau": (3.05, 0.03), "a": (8, 1)}},
    }[kind]

    def minus_log_likelihood(p):
        if kind == "priors":
            return (
                -stats.norm.logpdf(y, curves(p), 0.2).sum()
                - stats.norm.logpdf(p, [8, 8, 3.05], [1, 1, 0.03]).sum()
            )
        if kind == "ar1":
            covariance = p[4] ** 2 * p[3] ** np.abs(np.subtract.outer(range(120), range(120)))
            return -stats.multivariate_normal.logpdf(y - curves(p), cov=covariance).sum()
        law = stats.norm(curves(p), p[3] * (curves(p) if kind == "formula" else 1))
        return -np.where(y == 1.6, law.logcdf(y), law.logpdf(y)).sum()

    fits = gradfit.fit_many(DECAY, x, y, shared="tau", fixed={"c": 1}, **options)
    pairs = [*zip(fits.params["a"], fits.errors["a"]), fits.shared["tau"], *fits[0].noise_params.values()]
    values, errors = np.transpose(pairs)
    found = optimize.minimize(lambda z: minus_log_likelihood(values + z * errors), np.full(len(values), 0.5))
    hessian = approx_hess3(0 * values, lambda z: minus_log_likelihood(values + z * errors), 0.01)
    assert fits.converged.all() and not fits.notes and np.abs(found.x).max() < 2e-3
    assert np.sqrt(np.linalg.inv(hessian).diagonal()) == pytest.approx(1, abs=0.06)
    assert all(name in str(fits) for name in fits.noise_params)
    fits[1].save(tmp_path / "fit.json")
    assert np.allclose(
        gradfit.load(tmp_path / "fit.json").band(x, "prediction"), fits[1].band(x, "prediction")
    )
    assert fits[1].derive("a")[1] == pytest.approx(errors[1]) and "converged" in str(fits[1])


def test_a_refusal_of_every_curve_gives_its_cause():
    with pytest.raises(gradfit.InputError, match="distinct x"):
        gradfit.fit_many("line", X.round(), [normal(21), normal(22)], noise="ar1")


def case(name):
    """A table, and options that name its columns."""
    x, true = X[::6], TRUE[::6]
    y = true + np.hypot(0.2, 0.05 * true) * normal(17, 100)
    data = {
        "x": x,
        "y": y,
        "err": 0.1 + 0.01 * x,
        "side": np.where(y < 1.5, -1.0, 0.0),
        "n": np.full(100, 40.0),
    }
    if name == "censored":
        data["y"] = np.maximum(y, 1.5)
    if name == "binomial":
        data["y"] = np.random.default_rng(17).binomial(40, true / 12).astype(float)
    return data, OPTIONS[name]


OPTIONS = {
    "formula": {"noise": "s*prediction^p"},
    "column": {"noise": "sqrt(err^2 + jitter^2)"},
    "ar1": {"noise": "ar1"},
    "scaled": {"noise": "scaled", "sigma": "err"},
    "binomial": {"loss": "binomial", "trials": "n"},
    "censored": {"censored": "side"},
    "priors": {"priors": {"tau": (3.0, 0.1)}},
}


@pytest.mark.parametrize("name", OPTIONS)
def test_every_way_in_gives_the_same_fit(name):
    import dask.dataframe
    import pandas as pd

    data, options = case(name)
    fit, frame = gradfit.fit(DECAY, data=data, **options), pd.DataFrame(data)

    def called(x, a, tau, c):
        return np.array([a * math.exp(-value / tau) + c for value in x])

    others = [
        gradfit.fit(called, "x", "y", data=data, **options),
        gradfit.fit(DECAY, data=dask.dataframe.from_pandas(frame, 3), **options),
        gradfit.fit(DECAY, data=frame.sample(frac=1, random_state=0), **options),
    ]
    both = pd.concat([frame.assign(g="one"), frame.iloc[::-1].assign(g="two")])
    many = gradfit.fit_many(DECAY, data=both, by="g", **options)
    for other in [*others, *many]:
        assert np.allclose(everything(other), everything(fit), rtol=2e-4)
    assert many.errors["tau"] == pytest.approx(fit.errors["tau"], rel=1e-4)
    for key, pair in fit.noise_params.items():
        assert np.allclose(np.transpose(many.noise_params[key]), pair, rtol=1e-4) and key in many.columns()


@pytest.mark.parametrize("name", OPTIONS)
def test_results_are_shown_and_saved(name, tmp_path):
    data, options = case(name)
    fit = gradfit.fit(DECAY, data=data, **options)
    fit.save(tmp_path / "fit.json")
    loaded = gradfit.load(tmp_path / "fit.json")
    assert str(loaded) == str(fit) and loaded.noise_params == fit.noise_params
    assert all(key in str(fit) for key in fit.noise_params)
    kind = "prediction" if fit.knows_new_noise else "confidence"
    assert np.allclose(loaded.band(X, kind), fit.band(X, kind), rtol=1e-12)
    x, low, high = fit.invert(fit.predict(2.0), kind)
    assert low < x == pytest.approx(2) and x < high
    low, high = fit.interval("tau")
    assert (high - low) / fit.errors["tau"] == pytest.approx(4, abs=0.4)
    assert fit.bootstrap(150).errors == pytest.approx(fit.errors, rel=0.25)
    assert "The first steps" in fit.explain()
    assert len(fit.plot(tmp_path / "fit.png", band="prediction").axes) == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"noise": "pink"}, "Unknown noise"),
        ({"noise": None}, "Unknown noise"),
        ({"noise": "s*predicton"}, "Did you mean prediction"),
        ({"noise": "s*y"}, "write prediction"),
        ({"noise": "a*prediction"}, "both the model and the noise"),
        ({"noise": "s*x"}, "zero or undefined in row 0"),
        ({"noise": "s*prediction^p", "y": TRUE - 5 + normal(18)}, "Write abs"),
        ({"noise": "s", "sigma": 1}, "takes the place of sigma"),
        ({"noise": "scaled"}, "give sigma"),
        ({"noise": "ar1", "loss": "huber"}, "does not go with"),
        ({"noise": "ar1", "method": "adam"}, "default method"),
        ({"noise": "ar1", "censored": 0}, "cannot have both"),
        ({"noise": "ar1", "fixed": {"rho": 1}}, "between -1 and 1"),
        ({"noise": "ar1", "x": X.round()}, "distinct x"),
        ({"sigma": np.ones((600, 600))}, "positive definite"),
        ({"sigma": np.tri(600)}, "symmetric"),
        ({"sigma": np.eye(5)}, "has 5 values"),
        ({"trials": 5}, "binomial loss"),
        ({"loss": "binomial"}, "whole number from 0 to its trials"),
        ({"loss": "binomial", "y": np.full(600, 6), "trials": 5}, "whole number from 0 to its trials"),
        ({"censored": X > 5}, "np.where"),
        ({"censored": X}, "must be -1"),
        ({"censored": -1}, "Every row is a limit"),
        ({"priors": {"tau": 3}}, "mean, sd"),
        ({"priors": {"tau": (3, 0)}}, "above zero"),
        ({"priors": {"k": (3, 1)}}, "not a parameter"),
        ({"priors": {"tau": (3, 1)}, "fixed": {"tau": 3}}, "fixed and has a prior"),
    ],
)
def test_what_cannot_work_is_refused(options, words):
    with pytest.raises(gradfit.InputError, match=words):
        gradfit.fit(DECAY, **{"x": X, "y": TRUE + 0.1 * normal(18)} | options)

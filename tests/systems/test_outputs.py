"""Several outputs and several tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import gradfit
from gradfit import InputError

T = np.linspace(0, 10, 40)
MODEL = "A = a*exp(-k*t); B = b*(1 - exp(-k*t))"
SDS = {"A": 0.05, "B": 30.0}


def curves(a, k, b):
    return np.array([a * np.exp(-k * T), b * (1 - np.exp(-k * T))])


def table(seed=0):
    noisy = np.random.default_rng(seed).normal(curves(5, 0.5, 700), [[SDS["A"]], [SDS["B"]]])
    return {"t": T, "A": noisy[0], "B": noisy[1]}


def by_scipy(data, sds):
    y, sigma = np.concatenate([data["A"], data["B"]]), np.repeat(sds, len(T))
    return optimize.curve_fit(
        lambda _, *p: curves(*p).ravel()[y == y],
        T,
        y[y == y],
        [5, 0.5, 700],
        sigma[y == y],
        True,
        xtol=1e-13,
        ftol=1e-13,
    )


@pytest.mark.parametrize("as_table", [dict, pd.DataFrame])
@pytest.mark.parametrize("sigma", [SDS, {"A": "sA", "B": np.full(40, 30.0)}])
def test_sigma_by_output_is_one_weighted_fit(sigma, as_table):
    data = table() | {"sA": np.full(40, 0.05)}
    values, covariance = by_scipy(data, [*SDS.values()])
    fit = gradfit.fit(MODEL, data=as_table(data), sigma=sigma)
    assert list(fit.params.values()) == pytest.approx(values, rel=1e-7)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-4)


def test_weights_of_one_are_the_plain_sum_and_each_output_has_its_gaps():
    data = table()
    data["A"][::3], data["B"][5:9] = np.nan, np.nan
    fit = gradfit.fit(MODEL, data=data, weights=1)
    values = by_scipy(data, [1, 1])[0]
    assert list(fit.params.values()) == pytest.approx(values, rel=1e-6)
    assert fit.rss == pytest.approx(np.nansum((curves(*values) - [data["A"], data["B"]]) ** 2))
    assert [len(fit.parts[name].residuals) for name in "AB"] == [26, 36]
    assert "rows_dropped" not in [note.code for note in fit.notes]


def test_each_output_is_weighted_by_its_own_noise_whatever_its_unit():
    data = table()
    fit = gradfit.fit(MODEL, data=data)
    sds = [fit.noise_params[f"sd_{name}"][0] for name in "AB"]
    assert sds == pytest.approx([fit.parts[name].residual_sd for name in "AB"], rel=2e-3)
    values, covariance = by_scipy(data, sds)
    assert list(fit.params.values()) == pytest.approx(values, rel=1e-6)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-3)
    other = gradfit.fit(MODEL, data=data | {"B": data["B"] * 1e-12})
    assert (other.params["k"], other.r2) == pytest.approx((fit.params["k"], fit.r2), rel=1e-8)
    np.testing.assert_allclose(list(fit.predict(T).values()), curves(*values), rtol=1e-5)


def test_intervals_and_prediction_bands_cover():
    hits = []
    for seed in range(400):
        fit, new = gradfit.fit(MODEL, data=table(seed), start={"k": 0.5}), table(seed + 1000)
        bands = fit.band(T[20], "prediction")
        hits.append(
            [
                abs(fit.params["k"] - 0.5) < 2 * fit.errors["k"],
                *[low < new[n][20] < high for n, (low, high) in bands.items()],
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, abs=0.03)


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_an_output_that_can_be_fitted_exactly_does_not_run_away_with_the_weights(rows, seed):
    data = table(seed)
    data["B"][np.setdiff1d(range(40), [4, 30][:rows])] = np.nan
    fit, alone = gradfit.fit(MODEL, data=data), gradfit.fit("A = a*exp(-k*t)", data=data)
    assert fit.converged and fit.params["k"] == pytest.approx(alone.params["k"], abs=2 * alone.errors["k"])
    assert fit.errors["k"] > 0.5 * alone.errors["k"] and fit.errors["b"] > 0.1


def test_an_output_with_no_noise_leaves_the_others_their_errors():
    data = table() | {"C": 2 * T + 1}
    fit, without = gradfit.fit(MODEL + "; C = m*t + c", data=data), gradfit.fit(MODEL, data=data)
    assert fit.params == pytest.approx(without.params | {"m": 2, "c": 1}, rel=1e-4)
    assert fit.errors["k"] == pytest.approx(without.errors["k"], rel=0.4)


def test_one_output_may_use_another_and_means_its_model():
    fit = gradfit.fit("A = a*exp(-k*t); B = c*(a - A)", data=table())
    assert fit.params["k"] == pytest.approx(gradfit.fit(MODEL, data=table()).params["k"], rel=1e-6)
    with pytest.raises(InputError, match="circular"):
        gradfit.fit("A = a*B*t; B = b*A", data=table())


def test_tables_have_their_own_columns_rows_and_definitions(tmp_path):
    data = table()
    whole = gradfit.fit(MODEL, data=data | {"B": np.where(T < 8, data["B"], np.nan)})
    pd.DataFrame({"time": T, "signal": data["A"]}).to_csv(tmp_path / "a.csv", index=False)
    second = pd.DataFrame({"t": T, "signal": data["B"]})[T < 8][::-1]
    models = [
        "signal = a*f; f = exp(-k*time); half = log(2)/k",
        "signal = b*f; f = 1 - exp(-k*t); half = log(2)/k",
    ]
    fit = gradfit.fit(models, data=[tmp_path / "a.csv", second])
    assert fit.params == pytest.approx(whole.params, rel=1e-6)
    assert list(fit.parts) == ["signal1", "signal2", "f1", "half", "f2"] and fit.inputs == ["time", "t"]
    assert fit.parts["f2"].predict({"t": 2.0}) == pytest.approx(1 - np.exp(-2 * fit.params["k"]))
    with pytest.raises(InputError, match="input"):
        fit.save(tmp_path / "a.csv")
    arrays = gradfit.fit(
        ["a*exp(-k*x)", "b*(1 - exp(-k*x))"], [T, T], [data["A"], data["B"]], where=[None, "x < 8"]
    )
    assert arrays.params == pytest.approx(whole.params, rel=1e-6)


def test_tables_keep_their_own_derived_quantities_and_components():
    tables = [{"x": T, "y": 2 * np.exp(-T / tau) + 1} for tau in (1, 3)]
    fit = gradfit.fit(["decay; tau = fast", "decay; tau = slow"], data=tables)
    assert [fit.derived[f"half_life{k}"][0] for k in (1, 2)] == pytest.approx(np.log(2) * np.array([1, 3]))
    assert fit.parts["decay1"].predict(1.0) == pytest.approx(2 / np.e)


def test_outputs_with_other_inputs_and_a_constant_one():
    random = np.random.default_rng(1)
    u, v = random.uniform(1, 2, (2, 40))
    data = table() | {"u": u, "v": v, "C": random.normal(0.5 * u / v, 0.01), "D": random.normal(5, 0.1, 40)}
    data["u"][:5] = data["C"][:5] = np.nan
    fit = gradfit.fit("A = a*exp(-k*t); C = k*u/v; D = a", data=data)
    assert fit.params == pytest.approx({"a": 5, "k": 0.5}, rel=0.01) and fit.rows["used"] == 115
    assert fit.parts["C"].predict({"v": 2, "u": 3}) == pytest.approx(1.5 * fit.params["k"])


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (MODEL, {"sigma": {"A": 1}}, "for each of them: A, B"),
        (MODEL, {"sigma": {"A": 1.0, "C": 2.0}}, "'C' in sigma is not an output"),
        ("A = a*exp(-k*t)", {"sigma": {"A": 1.0}}, "several outputs"),
        (MODEL, {"where": {"B": "t > 99"}}, "B has no usable rows"),
        ([MODEL, MODEL], {"data": [table()]}, "2 models and 1 table"),
        (["A = a*t", "B = b*u + A"], {"data": [table(), {"u": T, "B": T}]}, "A is a column of one table"),
        (["A = a*t", np.sin], {}, "formulas as text"),
    ],
)
def test_a_slip_is_named(model, options, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(model, **{"data": table()} | options)


def test_a_bad_row_is_named_by_its_place_in_the_table():
    data = table()
    data["B"][7] = np.inf
    with pytest.raises(InputError, match="B is not finite in row 7"):
        gradfit.fit(MODEL, data=data)

"""Labels, masks and units mean the same through every interface."""

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pint
import pytest
import scipy.optimize
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit
from gradfit import InputError
from gradfit.sklearn import GradientRegressor

Q = pint.UnitRegistry().Quantity
X = np.linspace(1, 5, 24)
SIGMA = 0.02 * X
Y = 2 * X + 1 + np.random.default_rng(0).normal(0, SIGMA)
ALL = np.ones(len(X), bool)


def line(x, w, b):
    return w * x + b


def expected(rows=ALL):
    """Values, then errors."""
    values, covariance = np.polyfit(X[rows], Y[rows], 1, w=1 / SIGMA[rows], cov="unscaled")
    return pytest.approx([*values, *np.sqrt(covariance.diagonal())], rel=1e-7)


def numbers(fit):
    return [np.ravel(value)[-1] for value in (*fit.params.values(), *fit.errors.values())]


def by_curve_fit(x, y, sigma, f=line):
    values, covariance = gradfit.curve_fit(f, x, y, sigma=sigma, absolute_sigma=True)
    return [*values, *np.sqrt(covariance.diagonal())]


def by_regressor(x, y, weights):
    values = GradientRegressor().fit(x, y, weights).params_.values()
    return pytest.approx(list(values), rel=1e-7)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.permutations(range(len(X))), min_size=4, max_size=4))
def test_series_are_paired_by_label(orders):
    columns = pd.DataFrame({"x": X, "y": Y, "s": SIGMA, "keep": X > 2}, [f"r{k}" for k in range(len(X))])
    x, y, sigma, keep = (columns[name].iloc[order] for name, order in zip(columns, orders))
    frame = columns[["x", "y"]].iloc[orders[0]]
    for fit in (
        gradfit.fit("line", x, y, sigma=sigma, where=keep),
        gradfit.fit(line, data=frame, sigma=sigma, where=keep),
        gradfit.fit("line", data={"x": x, "y": y, "s": sigma}, sigma="s", where=keep),
        gradfit.fit("line", x.to_xarray(), y.to_xarray(), sigma=sigma, where=keep.to_xarray()),
        gradfit.fit_many("line", x, [columns.y, y], sigma=sigma, where=keep),
        gradfit.fit_many("line", x, pd.DataFrame([y, y]), sigma=sigma, where=keep),
        gradfit.fit_many("line", data=frame.assign(g="a"), by="g", shared="w", sigma=sigma, where=keep),
    ):
        assert numbers(fit) == expected(X > 2)
    assert by_curve_fit(x, y, sigma) == expected()
    assert expected().expected[:2] == by_regressor(x.to_frame(), y, sigma**-2)


def test_new_points_are_paired_by_label():
    u, v = pd.Series(X), pd.Series(np.sin(X))
    fit = gradfit.fit("line", [u, v[::-1]], 2 * u + 3 * v)
    assert fit.predict({"x1": u, "x2": v[::-1]}) == pytest.approx(2 * X + 3 * np.sin(X))
    fit = gradfit.fit("line", X, Y, sigma=SIGMA)
    bands = [fit.band(u, "prediction", sigma=sigma) for sigma in (SIGMA, pd.Series(SIGMA)[::-1])]
    assert np.array_equal(*bands)


def test_other_labels_pair_by_position_and_repeated_ones_are_refused():
    assert (
        numbers(gradfit.fit("line", pd.Series(X), pd.Series(Y, range(24, 0, -1)), sigma=SIGMA)) == expected()
    )
    x, y = (pd.Series(column, np.arange(24) // 2) for column in (X, Y))
    assert numbers(gradfit.fit("line", x, y, sigma=SIGMA)) == expected()
    with pytest.raises(InputError, match="labels repeat"):
        gradfit.fit("line", x, y[::-1])


def test_an_index_that_is_named_is_a_column():
    frame = pd.DataFrame({"t": X, "y": Y, "s": SIGMA, "other": X**2}).set_index("t")
    for data in (frame, frame.set_index("other", append=True), dask.dataframe.from_pandas(frame, 2)):
        assert numbers(gradfit.fit("y = w*t + b", data=data, sigma="s")) == expected()
    assert gradfit.fit("line", "t", "y", data=frame).predict(frame) == pytest.approx(
        np.polyval(np.polyfit(X, Y, 1), X)
    )


def masked(values, row, hidden=1e6):
    return np.ma.array(np.where(np.arange(len(X)) == row, hidden, values), mask=np.arange(len(X)) == row)


@pytest.mark.parametrize("hidden", [1e6, np.nan])
def test_masked_rows_are_missing(hidden):
    x, y, sigma = masked(X, 1, hidden), masked(Y, 5, hidden), masked(SIGMA, 9, hidden)
    rows = ~np.isin(np.arange(len(X)), (1, 5, 9))
    for fit in (
        gradfit.fit("line", x, y, sigma=sigma, where=y > 0),
        gradfit.fit("line", [x], [y], sigma=sigma),
        gradfit.fit("line", dask.array.from_array(x, 10), y, sigma=sigma),
        gradfit.fit_many("line", x, [Y, y], sigma=sigma),
        gradfit.fit_many("line", x, ([Y.tolist(), y], [Y, y]), sigma=[SIGMA, sigma]),
        gradfit.fit_many("line", x, [y], sigma=sigma, shared="w"),
    ):
        assert numbers(fit) == expected(rows)
    assert by_curve_fit(x, y, sigma) == expected(rows)
    assert by_curve_fit((x, X), y, sigma, lambda x, w, b: w * x[0] + b) == expected(rows)
    assert by_curve_fit(x[:, None], y, sigma, lambda x, w, b: w * x[:, 0] + b) == expected(rows)
    grid = np.ma.array([x, X]).reshape(2, 4, 6)
    assert by_curve_fit(grid, y, sigma, lambda x, w, b: np.ravel(w * x[0] + b)) == expected(rows)
    assert by_curve_fit(X, y, np.diag(SIGMA**2)) == expected(~y.mask)
    assert expected(rows).expected[:2] == by_regressor(x[:, None], y, sigma**-2)


def test_masked_new_points_have_no_prediction():
    x, exact = masked(X, 1), masked(2 * X + np.sin(X), 3)
    both = np.ma.column_stack([x, np.sin(X)])
    fit = gradfit.fit("line", [x, np.sin(X)], exact)
    regressor = GradientRegressor().fit(both, exact)
    for found in (fit.predict(both), regressor.predict(both)):
        assert found == pytest.approx(np.where(x.mask, np.nan, 2 * X + np.sin(X)), nan_ok=True)
    assert regressor.score(both, exact) == pytest.approx(1)
    named = GradientRegressor("a*u + sin(u)").fit(pd.DataFrame({"u": X}), exact)
    assert named.params_ == pytest.approx({"a": 2})


@pytest.mark.filterwarnings("error::pint.UnitStrippedWarning")
@pytest.mark.parametrize(
    ("y", "sigma"),
    [(Q(Y, "m"), Q(1000 * SIGMA, "mm")), (Q(Y, "degC"), Q(SIGMA, "K")), (Q(Y, "K"), Q(1.8 * SIGMA, "degF"))],
)
def test_sigma_is_converted_to_the_unit_of_y(y, sigma):
    data = {"x": Q(X, "s"), "y": y, "s": sigma, "g": ["a"] * len(X)}
    for fit in (
        gradfit.fit("line", Q(X, "s"), y, sigma=sigma),
        gradfit.fit("line", X, xarray.DataArray(y), sigma=xarray.DataArray(sigma)),
        gradfit.fit("line", data=data, sigma="s", where="x > 0"),
        gradfit.fit("line", data=data, sigma="sqrt(s^2 + 0*x)"),
        gradfit.fit(line, data=data, sigma=sigma),
        gradfit.fit_many("line", X, [y, y.to("mm" if y.check("m") else "degF")], sigma=sigma),
        gradfit.fit_many("line", data=data, by="g", sigma="s"),
    ):
        assert numbers(fit) == expected()
    assert by_curve_fit(X, y, sigma) == expected()
    with pytest.raises(InputError, match="sigma is in kg"):
        gradfit.fit("line", X, y, sigma=Q(1, "kg"))


def test_new_points_are_converted_to_the_fitted_units(tmp_path):
    x, y = Q(X, "s"), Q(2 * X + 1, "m")
    gradfit.fit("line", x, y).save(tmp_path / "fit.json")
    for fit in (gradfit.load(tmp_path / "fit.json"), gradfit.fit_many("line", x, [y])[0]):
        assert fit.predict(Q(2000, "ms")) == pytest.approx(5) == fit.predict(2)
        assert fit.invert(Q(500, "cm"))[0] == pytest.approx(2)
        bands = [fit.band({"x": Q([1], "min")}, "prediction", sigma=s) for s in (Q(10, "cm"), 0.1)]
        assert np.allclose(*bands) and np.mean(bands) == pytest.approx(121)
        with pytest.raises(InputError, match="cannot be converted"):
            fit.predict(Q(1, "kg"))


def test_replicates_and_matrices_keep_their_units():
    data = {"x": X, "a": Q(Y, "m"), "b": Q(100 * Y, "cm"), "s": Q(2**0.5 * 1000 * SIGMA, "mm")}
    for sigma in ("s", data["s"]):
        assert (
            numbers(gradfit.fit("line", "x", ["a", "b"], data=data, sigma=sigma, noise="white")) == expected()
        )
    inputs, y = Q(np.column_stack([X, X**2]), "s"), X + X**2
    for fitted in (gradfit.fit("line", inputs, y), GradientRegressor().fit(inputs, y)):
        assert fitted.predict(inputs.to("ms")) == pytest.approx(y)


def test_xarray_needs_no_dask(monkeypatch):
    x, y = xarray.DataArray(X), xarray.DataArray(Y)
    assert numbers(gradfit.fit("line", x.chunk(10), y.chunk(10), sigma=SIGMA)) == expected()
    monkeypatch.setattr(dask.array, "asarray", None)
    assert numbers(gradfit.fit("line", x, y, sigma=SIGMA)) == expected()
    assert numbers(gradfit.fit("line", data=xarray.Dataset({"x": x, "y": y}), sigma=SIGMA)) == expected()
    assert numbers(gradfit.fit_many("line", x, xarray.DataArray([Y, Y]), sigma=SIGMA)) == expected()
    assert by_curve_fit(x, y, SIGMA)[:2] == pytest.approx(
        scipy.optimize.curve_fit(line, X, Y, sigma=SIGMA)[0]
    )

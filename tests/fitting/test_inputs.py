"""What may be passed as x, y and data, and how names find their columns."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gradfit
from gradfit import InputError

X = np.arange(12.0)
Y = np.array([3.0, 6, 7, 11, 12, 16, 17, 22, 22, 27, 27, 31])
LINE = dict(zip("wb", np.polyfit(X, Y, 1)))


def codes(fit):
    return [note.code for note in fit.notes]


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "form",
    [
        lambda v: v.astype(np.int16),
        lambda v: v.astype(np.uint8),
        lambda v: v.astype(np.float32),
        lambda v: v.astype(">f8"),
        np.ma.array,
        read_only,
        lambda v: np.repeat(v, 3)[::3],
        lambda v: v[::-1].copy()[::-1],
        lambda v: v.tolist(),
        lambda v: tuple(v.tolist()),
        lambda v: pd.Series(v, index=np.random.default_rng(0).permutation(len(v))),
        lambda v: v[:, None],
        pl.Series,
    ],
)
def test_any_array_gives_the_result_of_float64(form):
    x, y = form(X), form(Y)
    assert gradfit.fit("w*x + b", x, y).params == pytest.approx(LINE, rel=1e-13)
    assert np.array_equal(np.ravel(y), Y)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("model", ["price = w*area + b", "w*area + b", "line", "price = w*x + b", "w*x + b"])
def test_columns_of_any_frame_are_found(frame, model):
    data = frame({"name": [f"house {k}" for k in X], "Area (m²)": X, "Price": Y})
    fit = gradfit.fit(model, data=data)
    assert fit.params == pytest.approx(LINE)
    assert fit.predict(data) == pytest.approx(np.polyval([*LINE.values()], X))
    assert fit.predict({"area": 2}) == pytest.approx(2 * LINE["w"] + LINE["b"])


def test_one_letter_keeps_its_case_unless_x_would_be_missing():
    assert list(gradfit.fit("V = v*t + T", data={"t": X, "V": Y}).params) == ["v", "T"]
    assert gradfit.fit("y = w*x + b", data={"X": X, "Y": Y, "B": X**2}).params == pytest.approx(LINE)


def test_named_x_or_a_start_makes_other_names_parameters():
    data = {"t": X, "y": Y, "b": X**2}
    assert codes(gradfit.fit("y = w*t + b", data=data))[0] == "bare_column"
    assert gradfit.fit("w*t + b", x="t", y="y", data=data).params == pytest.approx(LINE)
    assert gradfit.fit("y = w*t + b", data=data, start={"b": 0}).params == pytest.approx(LINE)
    assert gradfit.fit("line", x="t", y="y", data=data).params == pytest.approx(LINE)


def test_the_left_side_may_be_an_expression():
    fit = gradfit.fit("log(y/z) = w*x + b", data={"x": X, "y": 2 * np.exp(Y), "z": 2 + 0 * X})
    assert fit.predict(3) == pytest.approx(3 * LINE["w"] + LINE["b"])
    assert fit.equation.startswith("log(y/z) = ")


def test_a_matrix_is_several_columns(random):
    x, y = random.normal(size=(30, 3)), random.normal(size=30)
    expected = np.linalg.lstsq(np.column_stack([x, np.ones(30)]), y)[0]
    for given in (x, x.T, list(x.T)):
        assert list(gradfit.fit("line", given, y).params.values()) == pytest.approx(expected)
    assert gradfit.fit("line", x, y).predict(x) == pytest.approx(x @ expected[:3] + expected[3])


def test_a_linear_model_of_two_thousand_columns(random):
    x, truth = random.normal(size=(2100, 2000)), random.normal(size=2000)
    assert list(gradfit.fit("line", x, x @ truth + 3).params.values()) == pytest.approx([*truth, 3], abs=1e-9)


@pytest.mark.parametrize(
    ("model", "arguments", "words"),
    [
        ("price = w*aera + b", {}, "Did you mean area"),
        ("price = w*q + b", {}, "uses no column"),
        ("cost = w*area + b", {}, "cost on the left side"),
        ("gausian", {"x": "area", "y": "price"}, "gaussian"),
        ("line", {}, "Cannot tell which column"),
        ("line", {"x": "size", "y": "price"}, "no column 'size'"),
        ("price = w*area", {"start": {"k": 1}}, "'k' is not a parameter"),
        ("price = w*area", {"start": [1]}, "number for each name"),
        ("price = w*area", {"start": {"w": np.nan}}, "finite"),
        ("price = w*area", {"start": {"w": 5}, "bounds": {"w": (0, 1)}}, "outside its bounds"),
        ("price = w*area", {"bounds": {"w": (2, 1)}}, "lower one first"),
        ("price = w*area", {"loss": "l3"}, "huber"),
        ("price = w*area", {"method": "newton"}, "adam"),
        ("price = w*area", {"sigma": 1, "weights": 1}, "not both"),
        ("price = w*area", {"sigma": [1, 2]}, "2 values"),
        ("price = w*area", {"where": "area > 99"}, "0 usable rows"),
        ("price = w*area", {"where": "area + 5"}, "not a condition"),
        ("price = w*area + price", {}, "right side"),
        (None, {}, "must be a formula"),
    ],
)
def test_bad_input_names_the_cause(model, arguments, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(model, data={"area": X, "price": Y, "rooms": X % 3}, **arguments)


@pytest.mark.parametrize("column", ["x", "y", "s"])
@pytest.mark.parametrize("gap", [np.nan, None])
def test_a_row_with_a_missing_value_is_dropped_and_counted(column, gap):
    data = {"x": [*X, 5], "y": [*Y, 99], "s": [1.0] * 13}
    data[column][-1] = gap
    fit = gradfit.fit("line", data=data, sigma="s")
    assert fit.params == pytest.approx(LINE)
    assert codes(fit) == ["rows_dropped"]
    assert "13 read, 12 used, 1 dropped" in str(fit)


@pytest.mark.parametrize(
    ("column", "value"), [("x", np.inf), ("y", -np.inf), ("s", 0), ("s", -1), ("s", np.inf)]
)
def test_infinity_and_sigma_that_is_not_positive_are_refused_with_their_row(column, value):
    data = {"x": X.copy(), "y": Y.copy(), "s": np.ones(12)}
    data[column][7] = value
    with pytest.raises(InputError, match="row 7"):
        gradfit.fit("line", data=data, sigma="s")


def test_where_selects_rows_by_numbers_text_or_a_mask():
    data = {"x": [*X, 1, 50], "y": [*Y, 99, 0], "state": ["treated"] * 12 + ["control", "treated"]}
    for where in ('state == "treated" and x < 20', "not (state != 'treated' | x >= 20)", np.arange(14) < 12):
        fit = gradfit.fit("line", data=data, where=where)
        assert fit.params == pytest.approx(LINE)
        assert not fit.notes
    assert gradfit.fit("line", data=data, weights=np.arange(14) < 12).dof == 10


def test_several_y_columns_are_replicates():
    fit = gradfit.fit("line", x="t", y=["one", "two"], data={"t": X, "one": Y + 1, "two": Y - 1})
    assert fit.params == pytest.approx(LINE)
    assert fit.dof == 22


@pytest.mark.parametrize(("step", "unit"), [("D", "days"), ("h", "hours"), ("s", "seconds")])
def test_dates_count_from_a_printed_origin_that_is_saved(step, unit, tmp_path):
    dates = np.datetime64("2024-03-01T00:00:00") + X.astype(f"timedelta64[{step}]")
    for given in (dates, pd.Series(dates), dates.tolist()):
        fit = gradfit.fit("line", given, Y)
        assert fit.params == pytest.approx(LINE)
    assert f"{unit} since 2024-03-01" in str(fit)
    fit.save(tmp_path / "fit.json")
    assert gradfit.load(tmp_path / "fit.json").predict(dates[3:5]) == pytest.approx(fit.predict([3, 4]))
    assert fit.predict("2024-03-01") == fit.predict(datetime.date(2024, 3, 1)) == pytest.approx(LINE["b"])
    assert abs(fit.invert(fit.predict(dates[4]))[0] - dates[4]) < np.timedelta64(1, "ms")


def test_a_fit_cannot_be_changed_and_survives_pickling():
    x, y = X.copy(), Y.copy()
    fit = gradfit.fit("a*x^p + c", x, y)
    report, residuals = str(pickle.loads(pickle.dumps(fit))), Y - fit.predict(X)
    x[:], y[:], fit.params["a"], fit.covariance[:] = 0, 0, 0, 0
    with pytest.raises(AttributeError):
        fit.rss = 0
    assert str(fit) == report
    assert np.array_equal(fit.residuals, residuals)


@pytest.mark.parametrize(
    "change", [lambda y: np.negative(y, out=y), np.ndarray.sort, lambda y: y.put(123_456, 0.5)]
)
def test_a_large_array_that_has_changed_is_refused(change, random):
    x = random.random(300_000)
    y = x + random.normal(size=len(x))
    fit = gradfit.fit("line", x, y, weights=1 + x)
    change(y)
    assert "converged" in str(fit)
    with pytest.raises(InputError, match="changed"):
        fit.residuals  # noqa: B018


@pytest.mark.parametrize(
    ("model", "start"),
    [
        ("poly3", None),
        ("a*x + b*sin(x)", None),
        ("a*x^p + c", {"a": 2, "p": 1, "c": 3}),
        ("a*x^p", {"a": 0, "p": -9}),
    ],
)
def test_plain_arrays_give_the_same_bits_as_lists(model, start):
    quick, usual = (
        gradfit.fit(model, X + 1, Y, start=start),
        gradfit.fit(model, list(X + 1), list(Y), start=start),
    )
    assert (quick.params, quick.errors, quick.history, str(quick)) == (
        usual.params,
        usual.errors,
        usual.history,
        str(usual),
    )


@pytest.mark.parametrize(
    "new", [X[::-2], X[:0], np.rec.fromarrays([X.astype("i1"), X])["f1"].view(np.ndarray), np.tile(X, 9000)]
)
def test_predictions_at_arrays_of_any_layout(new):
    assert gradfit.fit("line", X, Y).predict(new) == pytest.approx(LINE["w"] * new + LINE["b"])

import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import gradfit
from gradfit.errors import InputError
from gradfit.tables.sources import as_table
from gradfit.tables.table import as_numbers


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 3],
        range(1, 4),
        {"a": 1, "b": 2, "c": 3}.values(),
        np.array([1, 2, 3], ">f8"),
        np.array([[1], [2], [3]], np.uint8),
        np.array([[1, 2, 3]], np.float32),
        [Decimal(1), 2, 3.0],
        pd.Series([1, 2, 3], index=[2, 0, 1]),
        pd.Series([1, 2, 3], dtype="category"),
        pd.Index([1, 2, 3]),
        pd.DataFrame({"a": [1, 2, 3]}),
        pl.Series([1, 2, 3]),
        pa.chunked_array([[1], [2, 3]]),
    ],
)
def test_array_likes_become_float64(values):
    column = as_numbers(values, "x")
    assert type(column) is np.ndarray
    assert column.dtype == np.float64
    assert column.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 0],
        [True, pd.NA, False],
        np.ma.array([1, 7, 0], mask=[0, 1, 0], dtype=np.int16),
        *(pd.Series([1, None, 0], dtype=kind) for kind in ("Int64", "Float32", "boolean", "int64[pyarrow]")),
        pl.Series([1, None, 0], dtype=pl.UInt8),
        pl.Series([True, None, False]),
        pl.Series([Decimal(1), None, Decimal(0)]),
        pa.array([1, None, 0]),
        pa.array([1, None, 0]).dictionary_encode(),
    ],
)
def test_missing_values_become_nan(values):
    assert_array_equal(as_numbers(values, "x"), [1, np.nan, 0])


@given(arrays.arrays(arrays.integer_dtypes() | arrays.unsigned_integer_dtypes(), 5))
def test_integers_of_any_width_keep_their_values(values):
    assert as_numbers(values, "x").tolist() == [float(int(value)) for value in values]


def test_float64_is_not_copied():
    values = np.arange(10.0)
    for source in (values[::2], values[:, None], pd.Series(values, copy=False), pl.Series(values)):
        assert np.shares_memory(as_numbers(source, "x"), values)


NOON = datetime(2024, 3, 1, 12)
IN_PARIS = datetime(2024, 3, 1, 13, tzinfo=timezone(timedelta(hours=1)))


@pytest.mark.parametrize(
    "values",
    [
        [NOON, None],
        [IN_PARIS, float("nan")],
        ["2024-03-01T13:00+01:00", ""],
        [pd.Timestamp(NOON), pd.NaT],
        pd.Series([IN_PARIS, None]),
        pd.DatetimeIndex([IN_PARIS, None]),
        pd.Series(pd.PeriodIndex([NOON, None], freq="h")),
        pl.Series([NOON.replace(tzinfo=UTC), None]).dt.convert_time_zone("Asia/Tokyo"),
        pa.array([IN_PARIS, None]),
        np.ma.array(np.array([NOON, NOON], "datetime64[s]"), mask=[0, 1]),
    ],
)
def test_moments_are_in_utc(values):
    assert as_numbers(values, "t").astype("datetime64[us]").tolist() == [NOON, None]


def test_dates_times_and_durations():
    assert as_numbers([date(2024, 3, 1)], "t")[0] == np.datetime64("2024-03-01")
    assert as_numbers(np.array(["2024-03"], "datetime64[M]"), "t").dtype == "datetime64[D]"
    for values in ([time(1, 30)], [timedelta(minutes=90)], pl.Series([time(1, 30)])):
        assert as_numbers(values, "t")[0] == np.timedelta64(90, "m")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1j], "complex"),
        ([1, "two", 3], "'two' in row 1"),
        (["1.5"], "is text"),
        ([[1, 2], [3]], "not a flat list"),
        (np.ones((2, 3)), r"shape \(2, 3\)"),
        ([NOON, 3], "not a date"),
        ({1, 2}, "not a number"),
        ([10**400], "not a number"),
    ],
)
def test_what_is_not_a_column_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        as_numbers(values, "x")


COLUMNS = {"x": [1, 2, 3], "y": [0.5, None, 2.5], "state": ["a", None, "b"]}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_frames_of_every_library_agree(make):
    table = as_table(make(COLUMNS))
    assert (table.names, table.numeric_names(), len(table)) == (("x", "y", "state"), ["x", "y"], 3)
    assert_array_equal(table["y"], [0.5, np.nan, 2.5])
    assert table["state"].tolist() == ["a", None, "b"]
    assert table.labels("x").dtype.kind == "i"
    assert list(table.pieces(["x"])) == [table]
    assert as_table(table) is table
    with pytest.raises(InputError, match="no column 'z'"):
        table.numbers("z")


def test_structured_arrays_and_odd_labels():
    assert as_table(np.array([(1, 2.5)], dtype=[("a", "i2"), ("b", "f4")]))["b"].tolist() == [2.5]
    assert as_table(pd.DataFrame([[1, 2]])).names == ("0", "1")
    assert as_table(pd.DataFrame([[1, 2]], columns=["y", "y"]))["y_2"].tolist() == [2]
    assert as_table({"x": 3})["x"].tolist() == [3]


def test_lengths_must_agree_only_among_the_columns_used():
    table = as_table({"note": "hello", "x": [1, 2], "y": [3, 4], "z": [5]})
    assert (table["x"].size, table["y"].size, len(table)) == (2, 2, 2)
    with pytest.raises(InputError, match="'x' has 2 rows, but 'z' has 1"):
        table["z"]


def test_a_stray_word_does_not_hide_a_column():
    assert as_table({"x": [1, "oops", 3], "name": list("abc")}).numeric_names() == ["x"]


def test_arrays_need_no_frame_library():
    script = (
        "import sys; from gradfit.tables.sources import as_table; as_table({'x': [1, None]})['x'];"
        "assert not {'polars', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("ragged", [[[1, 2], [3]], [1, [2, 3]], [[1, [2]], [3, 4]]], ids=str)
def test_a_ragged_list_is_refused_in_every_question(ragged):
    data = {"u": [1, 2, 3, 4], "v": [1, 0, 2, 7], "y": [2, 4.1, 6, 8]}
    line, plane = (gradfit.fit(formula, data=data) for formula in ("y = a*u", "y = a*u + b*v"))
    for ask in (line.invert, line.predict, plane.predict, lambda s: line.invert(3, "prediction", sigma=s)):
        with pytest.raises(InputError, match="differ in length"):
            ask(ragged)

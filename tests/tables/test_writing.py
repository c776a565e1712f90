import csv
import re
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gradfit.errors import InputError
from gradfit.tables import writing
from gradfit.tables.reading import read
from gradfit.tables.writing import write_table

reuses_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)


def test_pieces_go_to_standard_output_under_one_header(capsys):
    pieces = [{"n": [-1], "y": [-0.5], "s": ["a,b"]}, {"n": [2], "y": [np.nan], "s": [None]}]
    write_table(None, iter(pieces))
    assert capsys.readouterr().out == 'n,y,s\n-1,-0.5,"a,b"\n2,,\n'


@reuses_file
@given(st.lists(st.floats(), min_size=1))
def test_floats_round_trip(tmp_path, values):
    write_table(tmp_path / "out.csv", {"n": range(len(values)), "y": values})
    assert_array_equal(read(tmp_path / "out.csv").numbers("y"), values)


@reuses_file
@given(st.text('=+-@\t\r\n",a1 ', min_size=1))
def test_text_stays_text_in_a_spreadsheet(tmp_path, text):
    write_table(tmp_path / "out.csv", {text: [text]})
    safe = "'" + text if text[0] in "=+-@\t\r" else text
    with open(tmp_path / "out.csv", newline="") as file:
        assert list(csv.reader(file)) == [[safe], [safe]]


def test_dates_and_durations_round_trip(tmp_path):
    columns = {
        "day": np.array(["2024-03-01", "NaT", "2024-03-02"], "datetime64[D]"),
        "moment": np.array(["2024-03-01T01:02:03.5", "2024-03-01", "NaT"], "datetime64[ms]"),
        "span": np.array([-1500, "NaT", 100 * 3_600_000], "timedelta64[ms]"),
    }
    write_table(tmp_path / "out.csv", columns)
    table = read(tmp_path / "out.csv")
    for name, values in columns.items():
        assert_array_equal(table[name], values)


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(InputError, match="equal length"):
        write_table(path, [{"x": [1], "y": [2]}, {"x": [1], "y": [2, 3]}])
    with pytest.raises(InputError, match="is an input"):
        write_table(path, {"x": [1]}, inputs=[path])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_workbook_holds_each_kind_of_value_and_no_formula(tmp_path):
    columns = {
        "=name": ["=1+1", "{=A1}", "https://example.org"],
        "y": [1.25e-12, np.nan, -2.0],
        "id": np.array([2**53 + 1, 1, 2]),
        "day": np.array(["2024-03-01T01:02", "NaT", "2024-03-02"], "datetime64[ns]"),
        "span": np.array([30, "NaT", 6000], "timedelta64[m]"),
    }
    write_table(tmp_path / "out.XLSX", [columns, columns])
    with zipfile.ZipFile(tmp_path / "out.XLSX") as book:
        assert not re.search(rb"<f[ >]|<hyperlink", book.read("xl/worksheets/sheet1.xml"))
    table = read(tmp_path / "out.XLSX")
    for name, values in columns.items():
        assert_array_equal(table.labels(name), np.tile(values, 2))


@pytest.mark.parametrize("name", ["out.xls", "out.parquet", "out.csv.gz", "out.xlsx"])
def test_what_a_name_cannot_hold_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(writing, "SHEET_ROWS", 3)
    with pytest.raises(InputError, match=r"ends in \.csv"):
        write_table(tmp_path / name, {"x": [1, 2, 3]})
    assert not list(tmp_path.iterdir())

import zipfile
from datetime import datetime, time, timedelta

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gradfit.errors import InputError
from gradfit.tables.reading import read


def test_a_dressed_up_sheet_keeps_every_digit(workbook):
    rows = [
        [],
        ["Run 5"],
        [],
        ["", "t", "y"],
        ["", "s", "mV"],
        ["", 1, 1.234],
        [],
        ["", 2, 1.23456789012e-12],
    ]
    table = read(workbook(Data=[*rows, ["", 3, "n/a"], ["", "Total", 1.234]]))
    assert (table.names, table.units) == (("t", "y"), {"t": "s", "y": "mV"})
    assert_array_equal(table["y"], [1.234, 1.23456789012e-12, np.nan])
    assert table.labels("t").dtype.kind == "i"
    assert table.place(1) == "row 8"


def test_tiny_numbers_are_not_labelled_zero(workbook):
    table = read(workbook(Data=[["id", "y"], ["007", 1e-12], ["008", 2e-12]]))
    assert table.labels("y").tolist() == [1e-12, 2e-12]
    assert table.labels("id").tolist() == ["007", "008"]


def test_numbers_typed_as_text(workbook):
    rows = [["a", "b", "c", "d"], [0.5, 0.5, 0.5, "1.234"], ["1,5", "oops", "1,234", "1.234,5"]]
    table = read(workbook(Data=rows))
    assert table["a"].tolist() == [0.5, 1.5]
    for name, message in [("b", "'oops' in row 3"), ("d", "Convert the column")]:
        with pytest.raises(InputError, match=message):
            table[name]
    with pytest.raises(InputError, match="--decimal"):
        read(workbook(Data=[row[2:3] for row in rows]))["c"]


def test_dates_times_and_durations(workbook):
    rows = [[datetime(2024, 3, 4, 5, 6), time(1, 2, 3), timedelta(hours=hours)] for hours in (36, 2400)]
    table = read(workbook(Data=[["day", "at", "span"], *rows]))
    assert table["day"][0] == np.datetime64("2024-03-04T05:06")
    assert table["at"][0] == np.timedelta64(3723, "s")
    assert table["span"].tolist() == [timedelta(hours=36), timedelta(hours=2400)]


def test_choosing_a_sheet(workbook):
    path = workbook(Empty=[], Notes=[["Read me"]], One=[["x", "y"], [1, 2]], Two=[["t", "v"], [3, 4]])
    assert read(path).names == ("x", "y")
    assert "Read sheet 'One'" in read(path).remarks[0]
    for options in ({"sheet": "two"}, {"sheet": 4}, {"sheet": "4"}, {"wanted": ["v", "a"]}):
        assert read(path, **options).names == ("t", "v")
    for sheet, message in [("Three", "Empty, Notes, One, Two"), (0, "from 1"), ("Empty", "is empty")]:
        with pytest.raises(InputError, match=message):
            read(path, sheet=sheet)


@pytest.mark.parametrize("hours", [[2, 12, 24, 36], [24, 48, 72], [2400, 4800]])
def test_a_date_above_the_header_leaves_durations_alone(workbook, hours):
    spans = [timedelta(hours=hour) for hour in hours]
    rows = [["Date", datetime(2020, 5, 20)], ["y", "span"], *([1.5, span] for span in spans)]
    assert read(workbook(Data=rows))["span"].tolist() == spans


@pytest.mark.parametrize("years", [range(1900, 1910), [1900], [1904]])
def test_early_dates_are_dates(workbook, years):
    days = [datetime(year, month, 1) for year in years for month in (3, 6)]
    assert read(workbook(Data=[["day", "y"], *([day, 1] for day in days)]))["day"].tolist() == days


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#BUSY!"])
def test_any_error_in_a_cell_is_missing(workbook, tmp_path, error):
    path = workbook(Data=[["x", "y"], [1, 2], [2, 777], [3, 4]], Other=[["a"], [777]])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "errors.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"><v>777", f' t="e"><f>A1#</f><v>{error}'.encode()))
    assert_array_equal(read(tmp_path / "errors.xlsx")["y"], [2, np.nan, 4])


def test_a_header_cell_that_is_merged_downwards_names_its_column(workbook):
    for top in (["Time", "Signal", "Signal"], ["Time", "Signal"]):
        table = read(workbook(Data=[top, ["", "left", "right"], [0, 1, 2], [1, 3, 4]]))
        assert table.names == ("Time", "left", "right")


def test_a_sheet_holds_tables_that_may_lie_across(workbook):
    def block(title, scale):
        times = [timedelta(hours=12 * n) for n in range(5)]
        return [
            [title],
            ["Cycle", 1, 2, 3, 4, 5],
            ["Time", *times],
            ["A1", *(scale * n / 3 for n in range(5))],
            [],
        ]

    path = workbook(Data=block("OD", 1) + block("GFP", 1e-12))
    with pytest.raises(InputError, match=r"2 tables.*table=.*transpose=True"):
        read(path)
    table = read(path, table=2, transpose=True)
    assert table["Time"][-1] == np.timedelta64(48, "h")
    assert table["A1"] == pytest.approx([1e-12 * n / 3 for n in range(5)], rel=1e-14, abs=0)
    assert table.place(0) == "column 2"

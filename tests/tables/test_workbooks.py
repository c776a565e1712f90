from datetime import datetime, time, timedelta

import numpy as np
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from gradfit.errors import InputError
from gradfit.tables.reading import read

FORMATS = {datetime: "yyyy-mm-dd hh:mm", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for r, row in enumerate(rows):
                    for c, cell in enumerate(row):
                        style = book.add_format({"num_format": FORMATS.get(type(cell), "General")})
                        sheet.write(r, c, cell, style)
        return tmp_path / "book.xlsx"

    return write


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

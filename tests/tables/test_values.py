"""How single columns of text become numbers, dates and labels."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gradfit
from gradfit.data.conditions import selected
from gradfit.errors import InputError

reuses_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)


@pytest.fixture
def column_of(table_of):
    def read_column(*cells, **options):
        return table_of("n\tv\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)), **options)

    return read_column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2"], [1.5, 2]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234.5", "1,000"], [1234.5, 1000]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["1\u00a0234,5", "1 000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["−1.5", "(2.5)", "3.5-", "+4"], [-1.5, -2.5, -3.5, 4]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["1,5 €", "2 €"], [1.5, 2]),
        (["7%", "12.5 %", "0"], [0.07, 0.125, 0]),
        (["1.5 mV", "2mV"], [1.5, 2]),
        (["１２．５", "1.0D+02", "1E-3", ".5", "5."], [12.5, 100, 0.001, 0.5, 5]),
        (["1,5E-3", "inf"], [0.0015, np.inf]),
        (["1", "NA", "#N/A", "n/a", "", "-", "#DIV/0!", "NaN", "null", "2"], [1, *[np.nan] * 8, 2]),
    ],
)
def test_spellings_of_numbers(column_of, cells, values):
    table = column_of(*cells)
    assert "v" in table.numeric_names()
    assert_array_equal(table.numbers("v"), values)


@reuses_file
@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouped_number_reads_back(column_of, values, marks):
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    assert column_of(*cells).numbers("v").tolist() == [float(f"{value:.2f}") for value in values]


@pytest.mark.parametrize(
    "stray",
    ["oops", "<0.1", "1.2.3", "12,34.5", "1 2", "2,5", "5 kg", "5%", "0x1F", "1_000", "2024-01-01", "$"],
)
@pytest.mark.parametrize("index", [0, 1, 3])
def test_a_stray_cell_is_named_wherever_it_is(column_of, stray, index):
    cells = ["1.5", "2.5", "3.5"]
    cells.insert(index, stray)
    table = column_of(*cells)
    assert table.numeric_names() == ["n", "v"]
    assert table.numbers("n").tolist() == [0, 1, 2, 3]
    with pytest.raises(InputError, match=f"Column 'v' holds .* in row {index + 2},") as refusal:
        table.numbers("v")
    assert repr(stray) in str(refusal.value)


@pytest.mark.parametrize("cells", [["5 mV", "6 mV", "1 V"], ["$5", "$6", "€7"], ["5%", "6%", "0.07"]])
def test_mixed_units_are_refused(column_of, cells):
    with pytest.raises(InputError, match="row 4, but other cells are in"):
        column_of(*cells).numbers("v")


def test_a_lone_mark_before_three_digits_needs_the_option(column_of, table_of):
    with pytest.raises(InputError, match=r"'1,234' in row 3.*decimal=.*--decimal"):
        column_of("12", "1,234").numbers("v")
    with pytest.raises(InputError, match="--decimal"):
        table_of("a;b\n1;1.234\n2;900\n").numbers("b")
    assert column_of("1,234", decimal=",").numbers("v")[0] == 1.234
    assert column_of("1,234", decimal=".").numbers("v")[0] == 1234
    assert column_of("1.234", decimal=",").numbers("v")[0] == 1234


def test_other_columns_settle_the_mark(table_of):
    assert table_of("a;b\n0,5;1.234\n").numbers("b")[0] == 1234
    assert table_of("a;b\n0,5;1,234\n").numbers("b")[0] == 1.234
    assert table_of('a,b\n0.5,"1,234"\n').numbers("b")[0] == 1234
    with pytest.raises(InputError, match="--decimal"):
        table_of('tags,b\n"1,2",1.125\n').numbers("b")


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M:%S", "%Y年%m月%d日 %H:%M:%S"),
        *("%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%d-%b-%Y %H:%M:%S"),
        *("%B %d, %Y %H:%M:%S", "%a, %d %b %Y %H:%M:%S GMT"),
    ],
)
@settings(reuses_file, max_examples=4)
@given(moments=st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), max_size=3))
def test_any_moment_reads_back(column_of, spelling, moments):
    moments = [moment.replace(microsecond=0) for moment in [*moments, datetime(2024, 1, 31, 12, 5)]]
    assert column_of(*(f"{moment:{spelling}}" for moment in moments)).numbers("v").tolist() == moments


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-03-01T13:00:00+01:00", "2024-03-01T12:00"),
        ("2024-03-01 08:30 -0330", "2024-03-01T12:00"),
        ("2024-03-01T07:00-05", "2024-03-01T12:00"),
        ("03.04.2024", "2024-04-03"),
        ("31-Jan-24", "2024-01-31"),
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
    ],
)
def test_spellings_of_dates(column_of, cell, moment):
    assert_array_equal(column_of(cell, "NA").numbers("v"), np.array([moment, "NaT"], "datetime64[us]"))


def test_the_order_of_day_and_month_is_never_guessed(column_of):
    with pytest.raises(InputError, match=r"'03/04/2024' in row 2.*day_first=.*--day-first or --month-first"):
        column_of("03/04/2024").numbers("v")
    assert column_of("03/04/2024", day_first=True).numbers("v")[0] == np.datetime64("2024-04-03")
    assert column_of("03/04/2024", day_first=False).numbers("v")[0] == np.datetime64("2024-03-04")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-28", "2024-02-30"],
        ["13/01/2024", "01/13/2024"],
        ["2024-01-01", "soon"],
        ["2024-01-01T00:00Z", "2024-01-01T01:00"],
        ["2024-01-01 10:00", "2024-01-01 99:00"],
        ["0:00:59", "1:00"],
    ],
)
def test_impossible_or_mixed_dates_are_refused(column_of, cells):
    with pytest.raises(InputError, match="row 3"):
        column_of(*cells, cells[0]).numbers("v")


def test_times_become_durations(column_of):
    cells = ["0:00:01.5", "36:00:00", "12:30 AM", "1:05:00 pm", "-0:01:00", "2 days 00:00:01", "01:30.5"]
    seconds = [1.5, 36 * 3600, 1800, 13 * 3600 + 300, -60, 2 * 86400 + 1, 90.5]
    assert column_of(*cells).numbers("v").tolist() == [timedelta(seconds=s) for s in seconds]
    table = column_of("12:30")
    assert table.numbers("v")[0] == np.timedelta64(750, "m")
    assert "hours and minutes" in table.remarks[0]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "9007199254740993"], [1, 9007199254740993]),
        (["1,5", "2"], [1.5, 2.0]),
        (["1A", "2A"], ["1A", "2A"]),
        (["007", "12"], ["007", "12"]),
        (["1", "123456789012345678901"], ["1", "123456789012345678901"]),
        (["1", "2", "blank"], ["1", "2", "blank"]),
        ([" None ", "", "NA", "Jose\u0301"], ["None", None, None, "José"]),
    ],
)
def test_labels_keep_their_kind(column_of, cells, labels):
    found = column_of(*cells).labels("v").tolist()
    assert found == labels
    assert list(map(type, found)) == list(map(type, labels))


@pytest.mark.parametrize(
    ("written", "hours", "remark"),
    [
        ([22, 23, 0, 1], [22, 23, 24, 25], "pass midnight"),
        ([1, 0, 23, 22], [25, 24, 23, 22], "pass midnight"),
        ([20, 2, 8, 14, 20, 2], [20, 26, 32, 38, 44, 50], "pass midnight"),
        ([23, 1, 23, 1], [23, 25, 23, 25], "pass midnight"),
        ([0, 10, 20, 0, 10, 20], [0, 10, 20, 0, 10, 20], "read as written"),
        ([1, 18, 36, 1, 18, 36], [1, 18, 36, 1, 18, 36], ""),
    ],
)
def test_times_of_day_run_on_past_midnight(column_of, written, hours, remark):
    table = column_of(*(f"{hour}:00:00" for hour in written))
    assert table.numbers("v").tolist() == [timedelta(hours=hour) for hour in hours]
    assert remark in "".join(table.remarks) if remark else not table.remarks


@pytest.mark.parametrize("years", [range(1960, 1999, 2), range(1995, 2006), range(1950, 2021), [1975, 2024]])
def test_two_digit_years_run_on(column_of, years):
    dates = column_of(*(f"1/31/{year % 100:02}" for year in years)).numbers("v")
    assert [date.year for date in dates.tolist()] == list(years)


def test_two_digit_years_that_fill_a_century_are_refused(column_of):
    with pytest.raises(InputError, match="four digits"):
        column_of(*(f"1/31/{year:02}" for year in range(100))).numbers("v")


@pytest.mark.parametrize("repeats", [1, 600])
def test_eight_digits_are_dates_if_all_can_be(column_of, repeats):
    table = column_of(*["20240131", "20240201"] * repeats)
    assert np.diff(table.numbers("v"))[0] == np.timedelta64(1, "D")
    assert "read as dates" in table.remarks[0]
    assert selected("v > 20240131", {"v": "v"}, table, {}, 0, len(table))[:2].tolist() == [False, True]
    assert column_of(*["20240131"] * repeats, "20240132").numbers("v")[-1] == 20240132


@pytest.mark.parametrize("header", ["", "time\n", "time of day\n"])
@pytest.mark.parametrize("spelling", ["2024-06-{} 12:30:00", "{}.06.2024 12:30", "06/{}/2024 12:30 PM"])
def test_one_column_of_dates_with_times_is_not_split(header, spelling, tmp_path):
    path = tmp_path / "times.csv"
    path.write_text(header + "".join(spelling.format(day) + "\n" for day in (13, 14, 15)))
    table = gradfit.read(path)
    (name,) = table.names
    assert list(table[name]) == [np.datetime64(f"2024-06-{day}T12:30") for day in (13, 14, 15)]

"""Long files take other routes than short ones, and must end at the same values."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from gradfit.errors import InputError
from gradfit.tables import delimited, parquet
from gradfit.tables.reading import read
from gradfit.tables.sources import as_table

X = np.arange(1500)
Y = X / 4 + 0.5


@pytest.fixture(params=["whole", "in pieces"])
def route(request, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 2001)
    if request.param == "in pieces":
        request.getfixturevalue("small_pieces")


def gathered(table, name):
    return np.concatenate([piece[name] for piece in table.pieces([name])])


def lines(separator=","):
    return [separator.join(["x", "y", "note"]), *(f"{x}{separator}{y}{separator}ok" for x, y in zip(X, Y))]


CHANGES = {
    "none": lambda text: text,
    "title": lambda text: 'A "title", here\n\n' + text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "late accent": lambda text: (text + "é").encode("cp1252"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces": lambda text: text.replace(",", "   "),
    "padding": lambda text: text.replace(",", " , "),
    "late blanks": lambda text: text.replace("\n1400,", "\n\n,,\n \n1400,"),
    "late comment": lambda text: text.replace("\n1400,", "\n# a, b, c, d\n1400,"),
    "late trailing separator": lambda text: text.replace("\n1400,", ",\n1400,"),
    "line breaks in cells": lambda text: text.replace("ok", '"a,\n1,2,b"'),
    "quotes after spaces": lambda text: text.replace("ok", ' "a, b"'),
    "inches": lambda text: text.replace("ok\n1400,", '5" disk\n1400,').replace("ok\n1403,", '3" disk\n1403,'),
    "footer": lambda text: text + "\n\nTotal,1,\nEnd of data\n",
    "labelled total": lambda text: text + "\n1,1,Total\n",
}


@pytest.mark.parametrize("change", CHANGES)
def test_long_files_in_every_form(route, table_of, change):
    table = table_of(CHANGES[change]("\n".join(lines())))
    assert table.numeric_names() == ["x", "y"]
    assert len(table) == len(X)
    assert_array_equal(gathered(table, "x"), X)
    assert_array_equal(gathered(table, "y"), Y)


@pytest.mark.parametrize("separator", [",", " "])
def test_a_late_fault_has_its_row_in_the_file(route, table_of, separator):
    rows = ["# title", *lines(separator)]
    rows[1200:1202] = ["", separator.join(["1.5", "oops", "ok"])]
    table = table_of("\n".join(rows))
    assert gathered(table, "x")[1198] == 1.5
    assert table.place(1198) == "row 1202"
    with pytest.raises(InputError, match="'oops' in row 1202,"):
        gathered(table, "y")
    rows[1300] += f"{separator}7"
    with pytest.raises(InputError, match="row 1301 has 4"):
        gathered(table_of("\n".join(rows)), "x")


@pytest.mark.parametrize("gaps", [["NA"], [""], ["NA", "-", "NaN"]])
def test_gaps_in_a_long_column(route, table_of, gaps):
    table = table_of("x,y,note\n" + "".join(f"1,2.125,-\n2,{gap},-\n" for gap in gaps) * 600)
    assert_array_equal(gathered(table, "y"), [2.125, np.nan] * 600 * len(gaps))
    assert set(gathered(table, "note")) == {"-"}


@pytest.mark.parametrize("end", ['"', '1,"', '1,2,"', '1,"2\n'])
def test_a_file_cut_off_inside_a_quotation_is_refused(route, table_of, end):
    with pytest.raises(InputError, match="row 1502"):
        gathered(table_of("\n".join([*lines(), end])), "y")


def test_the_decimal_mark_cannot_change_midway(route, table_of):
    with pytest.raises(InputError, match="'1,5' in row 1202"):
        gathered(table_of("x;y\n" + "1;1.5\n" * 1200 + "1;1,5\n" * 900), "y")


def test_later_pieces_keep_the_order_of_day_and_month(small_pieces, table_of):
    table = table_of("t,y\n13/01/2024,1\n" + "01/02/2024,1\n" * 900 + ",1\n" * 3000)
    days = gathered(table, "t")
    assert days[900] == np.datetime64("2024-02-01")
    assert np.isnat(days[901:]).all()


@pytest.mark.parametrize("kind", ["parquet", "one row group", "glob", "query", "memmap"])
def test_large_sources_come_in_pieces(small_pieces, monkeypatch, tmp_path, kind):
    frame = pl.DataFrame({"x": X, "y": Y})
    frame.write_parquet(tmp_path / "all.parquet")
    frame[:700].write_parquet(tmp_path / "part1.parquet")
    frame[700:].write_parquet(tmp_path / "part2.parquet")
    np.save(tmp_path / "y.npy", Y)
    if kind == "one row group":
        monkeypatch.setattr(parquet, "HUGE_GROUP_ROWS", 1000)
    sources = {
        "glob": tmp_path / "part*.parquet",
        "query": frame.lazy(),
        "memmap": {"x": X, "y": np.load(tmp_path / "y.npy", mmap_mode="r")},
    }
    table = as_table(sources.get(kind, tmp_path / "all.parquet"))
    assert (table.large, len(table), table.numeric_names()) == (True, 1500, ["x", "y"])
    for _ in range(2):
        assert_array_equal(gathered(table, "y"), Y)
    pieces = list(table.pieces(["x", "y"]))
    assert max(map(len, pieces)) == 100
    assert pieces[9].place(5) == table.place(905)
    with pytest.raises(InputError, match="too large"):
        table.numbers("y")


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.select(
        n=pl.lit(3, pl.Int8),
        price=pl.lit("1.25").cast(pl.Decimal(5, 2)),
        day=pl.date(2024, 3, 1),
        at=pl.time(1, 30),
        state=pl.lit("on").cast(pl.Categorical),
        nested=pl.concat_list(1, 2),
    )
    frame.write_parquet(tmp_path / "a.parquet")
    table = read(tmp_path / "a.parquet")
    assert table.numeric_names() == ["n", "price", "day", "at"]
    expected = [3, 1.25, np.datetime64("2024-03-01"), np.timedelta64(90, "m"), "on"]
    assert [table[name][0] for name in table.names[:5]] == expected
    with pytest.raises(InputError):
        table.numbers("nested")


@pytest.mark.parametrize("wanted", [(), ("x", "y")])
def test_a_plain_file_takes_no_pass_to_find_its_table(small_pieces, monkeypatch, table_of, wanted):
    parsed, parse = [], delimited.TextFile._parsed
    monkeypatch.setattr(delimited.TextFile, "_parsed", lambda *given: parsed.append(1) or parse(*given))
    note = ",ok" if wanted else ""
    table = table_of("\n".join(line.rpartition(",")[0] + note for line in lines()), wanted=wanted)
    pieces = list(table.pieces(["x"]))
    assert sum(map(len, pieces)) == len(X) and len(parsed) == len(pieces) + 1


@pytest.mark.parametrize("change", CHANGES)
def test_the_pass_that_finds_the_table_gives_the_rows_of_any_other(small_pieces, table_of, change):
    table = table_of(CHANGES[change]("\n".join(lines())), wanted=["x", "y"])
    for _ in range(2):
        assert_array_equal(gathered(table, "y"), Y)


@pytest.mark.parametrize(
    ("header", "remedy"), [("Run 2\nx,y,note", "holds 2 tables"), ("\nx,y,z", "table=2")]
)
def test_a_table_far_down_is_never_joined_or_passed_over(small_pieces, table_of, header, remedy):
    table = table_of("\n".join([*lines(), header, *lines()[1:]]), wanted=["x", "y", "z"])
    for _ in range(2):
        with pytest.raises(InputError, match=remedy):
            gathered(table, "y")

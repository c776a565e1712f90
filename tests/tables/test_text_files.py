import io
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gradfit.errors import InputError
from gradfit.tables.reading import read

reuses_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    "text",
    [
        "time,signal\n1,0.5\n2,1.5\n3,2.5",
        "\ufefftime,signal\r\n1,0.5\r\n2,1.5\r\n3,2.5\r\n\x1a",
        "time,signal\r1,0.5\r2,1.5\r3,2.5\r",
        "time;signal\n1;0,5\n2;1,5\n3;2,5\n",
        "sep=;\ntime;signal;\n1;0,5;\n2;1,5;\n3;2,5;\n;;\n",
        "time\tsignal\n1\t0,5\n\n2\t1,5\n  \n3\t2,5\n",
        "time\tsignal\n1\t\t0.5\n2\t0001.5\n3\t\t2.5\n",
        '"time" , "signal"\n"1", "0,5"\n"2", "1,5"\n"3", "2,5"\n',
        "time,signal\n1,0.5,\n2,1.5,\n3,2.5,\n",
        ",,,\n,time,,signal\n,1,,0.5\n,2,,1.5\n,3,,2.5\n",
        "Run 5, by Ann\n\ntime,signal\n1,0.5\n2,1.5\n3,2.5\n",
        "Run 5, by Ann\ntime;signal\n1;0,5\n2;1,5\n3;2,5\n",
        "Operator,Ann\nRate,100\nGain,2\nOffset,0\nDate,2024-01-01\ntime,signal\n1,0.5\n2,1.5\n3,2.5\n",
        "time,signal\ns,mV\n1,0.5\n2,1.5\n3,2.5\n",
        "Input,Output\ntime,signal\n(s),(furlongs)\n1,0.5\n2,1.5\n3,2.5\n",
        'time,signal\n1,0.5\n# lamp, "B, changed, 3\n#9,9\n2,1.5\n3,2.5\n',
        "time,signal\n1,0.5\n2,1.5\n3,2.5\nTotal,4.5\nMax,2.5\n\nSource: lab 4, room 2, desk 1\n",
        "time,signal\n1,0.5\n2,1.5\n3,2.5\n,4.5\n",
        "```csv\ntime,signal\n1,0.5\n2,1.5\n3,2.5\n```\n",
        "| time | signal |\n|---|---|\n| 1 | 0.5 |\n| 2 | 1.5 |\n| 3 | 2.5 |\n",
        "# Run 5 of 9\n# time signal\n 1   0.5\n 2   1.5 # fine\n 3   2.5\n",
        "%time  signal\n%(s)  (mV)\n%-----------\n1 0.5\n2 1.5\n3 2.5\n",
        "# Columns: time signal\n1 0.5\n2 1.5\n3 2.5\n",
        "#\ttime\tsignal\n1\t0.5\n2\t1.5\n3\t2.5\n",
        "#time,signal\n1,0.5\n2,1.5\n3,2.5\n",
        "Lamp test 4\ntime  signal\n----  ------\n1  0,5\n2  1,5\n3  2,5\nEND OF DATA\n",
    ],
)
def test_ways_to_save_one_table(table_of, text):
    table = table_of(text)
    assert table.names == ("time", "signal")
    assert table["time"].tolist() == [1, 2, 3]
    assert table["signal"].tolist() == [0.5, 1.5, 2.5]


@reuses_file
@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), max_size=6),
    separator=st.sampled_from([",", ";", "\t", " ", "   ", ", ", "|"]),
    comma=st.booleans(),
    top=st.sampled_from(["", "A title\n\n", "# note, 1\n"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_floats_read_back_in_any_dialect(table_of, rows, separator, comma, top, end, encoding):
    rows = [*rows, (0.5, 0.25)]
    mark = "," if comma and "," not in separator else "."
    lines = [separator.join(repr(value).replace(".", mark) for value in row) for row in rows]
    text = top + "\n".join([f"µs{separator}Höhe", *lines])
    table = table_of(text.replace("\n", end).encode(encoding))
    assert list(zip(table["µs"], table["Höhe"])) == rows
    assert table.place(0) == f"row {top.count(chr(10)) + 2}"


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2\n3,4\n", ("x", "y"), 2),
        ("A title\n1 2 3\n4 5 6\n", ("c1", "c2", "c3"), 2),
        ("1,\n3,4\n5,6\n", ("x", "y"), 3),
        ("area\n120\n130\n", ("area",), 2),
        ("floor area\n120\n130\n", ("floor area",), 2),
        ("x,y\n", ("x", "y"), 0),
        ("x,y,y,y_2\n1,2,3,4\n", ("x", "y", "y_3", "y_2"), 1),
        (",a,b\n0,1.5,2\n1,2.5,3\n", ("c1", "a", "b"), 2),
        (",0,1\n0,1.5,2\n1,2.5,3\n", ("c1", "0", "1"), 2),
        ("time,450,500\n1,2,3\n4,5,6\n", ("time", "450", "500"), 2),
        ("land,2020,2021\nA,2,3\nB,5,6\n", ("land", "2020", "2021"), 2),
        ("Time (s) Signal (mV)\n1 2\n3 4\n", ("Time (s)", "Signal (mV)"), 2),
        ("wave length  raw count\n1 2\n3 4\n", ("wave length", "raw count"), 2),
        ("city  size\nNew York  8.3\nRome  2.8\nSan Jose  1.0\n", ("city", "size"), 3),
        ("sample,y\nSample 1,5\nSample 2,6\n", ("sample", "y"), 2),
        ('"Time\n(s)",y\n1,2\n', ("Time (s)", "y"), 1),
        ("#,x,y\n1,2,3\n2,3,4\n", ("#", "x", "y"), 2),
        ("# Lamp test\n1 2 3\n4 5 6\n", ("c1", "c2", "c3"), 2),
        pytest.param("# setting: on\n" * 3000 + "t,v\n1,2\n", ("t", "v"), 1, id="long preamble"),
        ("id,x,y\n#1,2,3\n#2,3,4\n", ("id", "x", "y"), 2),
        ("x,y\n#N/A,2\n2,3\n", ("x", "y"), 2),
        ("name,y\nAnn,1\nBob,2\nMax,5\n", ("name", "y"), 3),
        ("x,y\n1,2\n3,4\nn,5\n6,7\n", ("x", "y"), 4),
        ("well,dose,y\nA,1,\nB,2,\nC,3,\n", ("well", "dose", "y"), 3),
    ],
)
def test_names_and_rows(table_of, text, names, rows):
    table = table_of(text)
    assert (table.names, len(table)) == (names, rows)


def test_units_are_kept(table_of):
    assert table_of("t,n,T\n[s],,°C\n1,2,3\n").units == {"t": "s", "T": "°C"}
    assert table_of("a,b,c\n,kg,\n1,2,3\n").units == {"b": "kg"}


def test_typed_names_settle_the_header(table_of):
    assert table_of("far,fast\nfurlongs,knots\n1,2\n", wanted=["far", "a"]).names == ("far", "fast")
    assert table_of("% fat,y\n1,2\n", wanted=["% fat"]).names == ("% fat", "y")
    assert table_of("well,450,500\nA,1,2\n", wanted=["450"]).names == ("well", "450", "500")
    assert len(table_of("a,1,2\nb,3,4\n", wanted=["a", "b"])) == 2
    assert table_of("Operator,Ann\nm,s\n1,2\n", wanted=["m", "s"]).names == ("m", "s")
    assert table_of("area\n120,5\n130,5\n", wanted=["area"])["area"].tolist() == [120.5, 130.5]


def test_totals_are_left_out_aloud(table_of):
    table = table_of("name,x,y\nA,1,2\nB,2,3\nC,4,4\nTotal,7,9\n")
    assert table["y"].tolist() == [2, 3, 4]
    assert "row 5" in table.remarks[0]
    table = table_of("sex,y\nmen,1\nTotal,1\nmen,2\nTotal,2\n")
    assert len(table) == 4
    assert "read as data" in table.remarks[0]


def test_numbers_above_the_table_are_left_out_aloud(table_of):
    table = table_of("x,y\n1,2\n2,3\n\na,b,c\n1,5,1\n2,6,1\n3,7,1\n")
    assert table.names == ("a", "b", "c")
    assert "from row 2" in table.remarks[0]


def test_places_count_every_line(table_of):
    table = table_of("Title\n\nx,y\ns,m\n1,2\n\n# note\n3,4\n")
    assert [table.place(0), table.place(1)] == ["row 5", "row 8"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,4,5\n6,7\n", "2 columns, but row 3 has 3"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "2 columns, but row 2 has 4"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "3 columns, but row 3 has 2"),
        ('x,y,note\n1,2,"open\n3,4,b\n', "row 2"),
    ],
)
def test_rows_that_do_not_fit_are_refused(table_of, text, message):
    with pytest.raises(InputError, match=message):
        table_of(text)


@pytest.mark.parametrize(
    ("names", "legacy"),
    [
        (("T (°C)", "c (µM)"), "cp1252"),
        (("Größe", "Höhe"), "cp1252"),
        (("durée", "prix €"), "cp1252"),
        (("m²", "±s"), "cp1252"),
        (("面积", "价格"), "gbk"),
        (("时间", "温度(℃)"), "gbk"),
        (("x", "浓度"), "gbk"),
    ],
)
def test_encodings(table_of, names, legacy):
    for encoding in (legacy, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"):
        table = table_of(f"{','.join(names)}\n1,2\n3,4\n".encode(encoding))
        assert table.names == names
        assert table[names[1]].tolist() == [2, 4]


def test_typed_names_or_the_option_settle_the_encoding(table_of):
    assert table_of("x,癈\n1,2\n".encode("gbk"), wanted=["癈"]).names == ("x", "癈")
    assert table_of("x,温度\n1,2\n".encode("shift_jis"), encoding="shift_jis").names == ("x", "温度")
    with pytest.raises(InputError, match="--encoding"):
        table_of("x,é\n1,2\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"# only a comment\n", "no table"),
        (bytes(500), "not text"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        (b"PK\x03\x04 cut off", "damaged"),
        (b"PAR1\x15 cut off", "Parquet"),
        (b"\x1f\x8b\x08", "compressed"),
    ],
)
def test_what_is_no_table_is_refused(table_of, content, message):
    with pytest.raises(InputError, match=message):
        table_of(content)


@pytest.mark.parametrize(
    "options",
    [{"decimal": "x"}, {"separator": "ab"}, {"encoding": "nope"}, {"encoding": "hex"}, {"sheet": 1}],
)
def test_bad_options_are_refused(table_of, options):
    with pytest.raises(InputError):
        table_of("x,y\n1,2\n", **options)


def test_bad_paths_are_refused(tmp_path):
    for path, message in [
        (tmp_path, "folder"),
        (tmp_path / "none.csv", "No file is named"),
        (tmp_path / "*.csv", "No file matches"),
        (f"file://{tmp_path}/a.csv", "only local files"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path)


FRAGMENTS = ["1", "2.5", "1,234", "a", "x y", "NA", "#", '"', ",", ";", "\t", " ", "\n", "\n", "\r", "é", "%"]


@settings(reuses_file, max_examples=200)
@given(st.lists(st.sampled_from([*FRAGMENTS, "Total", "1:30", "1/2/24"])).map("".join) | st.binary())
def test_nothing_but_input_errors_escape(table_of, content):
    with suppress(InputError):
        table = table_of(content)
        for name in table.names:
            assert len(table.labels(name)) == len(table)
            with suppress(InputError):
                assert len(table.numbers(name)) == len(table)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("é;y\n1;2,5\n".encode("utf-16"))))
    table = read("-")
    assert (table.names, table["y"][0], table.paths) == (("é", "y"), 2.5, ())


def test_a_glob_joins_files_in_natural_order(tmp_path):
    (tmp_path / "run2.csv").write_text("day,y\n01/02/2024,1\n")
    (tmp_path / "run10.csv").write_text("y;day\n2,5;13/02/2024\n")
    table = read(tmp_path / "run*.csv")
    assert table["y"].tolist() == [1, 2.5]
    assert_array_equal(table["day"], np.array(["2024-02-01", "2024-02-13"], "datetime64[us]"))
    assert table.place(1) == f"row 2 of {table.paths[1]}"
    (tmp_path / "run3.csv").write_text("day,z\n01/02/2024,1\n")
    with pytest.raises(InputError, match="same columns"):
        read(tmp_path / "run*.csv")


def test_a_literal_name_wins_over_a_pattern(tmp_path):
    (tmp_path / "run[1].csv").write_text("x,y\n" + "1,2\n" * 2000)
    (tmp_path / "run1.csv").write_text("x,y\n" + "1,3\n" * 2000)
    assert set(read(tmp_path / "run[1].csv")["y"]) == {2}

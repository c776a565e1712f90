"""A file holds any number of tables, among lines that are not data. All files here are synthetic."""

import bz2
import gzip
import lzma

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gradfit
from gradfit import limits
from gradfit.errors import InputError

X = list(range(400, 520, 10))


def rows(separator=",", scale=1, xs=X):
    return "".join(f"{x}{separator}{scale * x / 4}\n" for x in xs)


def column(table, name):
    return np.concatenate([piece[name] for piece in table.pieces([name])]).tolist()


@pytest.mark.parametrize(
    ("above", "separator", "below", "names"),
    [
        ("TITLE\tdemo\nUNITS\tNM\nFIRST\t400\nCOUNT\t12\nDATA\n", "\t", "", ("x", "y")),
        ("TITLE\tdemo\nFIRST\t400\nCOUNT\t12\n", "\t", "", ("x", "y")),
        (
            "*SETUP\nW #1 [0,11]\nW #2 [0,11]\nSETUP_END:\n*END\n*BLOCK 1 ( a b )\n",
            " , ",
            "*END\n",
            ("x", "y"),
        ),
        ("w\tv\nEnd of comments\n", "\t", "", ("w", "v")),
        ("w,v,\n", ",", "\ndemo,\nSlit (nm)  2.0\nSpeed, Old:1, New:2\n<Position> , 510\n", ("w", "v")),
        ("w,v\n", ",", "Slit,2\nSpeed,5\n", ("w", "v")),
        ("w v\n", " ", ": 5\n", ("w", "v")),
        ("w,v\n", ",", "\n600\n", ("w", "v")),
        ("w\tv\n", "\t", "\nResults\n\t1\t2\nA\t0.5\t0.6\nB\t0.7\t0.8\n", ("w", "v")),
        ("<A>\n" + "Option1=on\n" * 40 + "Columns=w, v\n", ",", "</A>\n" + "Pane2=up\n" * 70, ("w", "v")),
        ("b1 = 1 2 3 4\nb2 = 5 6 7 8\n" * 7 + "\nRows:  12\n\nData:  w   v\n", "  ", "", ("w", "v")),
        ('"Demo" 1.1\n0,2,0\n12\n"  wave length   v"\n', ",", "", ("wave length", "v")),
        ("Channels\t2\t\nCount\t12\t12\t\nX0\t0\t0\t\nEND\t\t\t\nw\tv\n", "\t", "", ("w", "v")),
        ("run.csv,x,Ann,2024-01-01\nnm,A\n", ",", "", ("nm", "A")),
    ],
)
def test_the_table_among_settings(table_of, above, separator, below, names):
    table = table_of(above + rows(separator) + below)
    assert table.names == names
    assert [table[name].tolist() for name in names] == [X, [x / 4 for x in X]]


HEADS = {
    "comments": lambda n: f"##TITLE= run {'abc'[n]}\n##POINTS= 12\n",
    "commented header": lambda n: f"\n# Region: {'abc'[n]}\n# Labels: w v\n#\n",
    "title and header": lambda n: f"CURVE{n},TABLE\nw,v\ns,A\n",
    "comment and header": lambda n: f"# sample {n}\nw,v\n",
    "title alone": lambda n: "w,v\n" * (n == 0) + f"{n}) Heating\n",
    "numbered title": lambda n: f"Scan,{n}\n",
    "other header": lambda n: f"\nw,v{n}\n",
}


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("length", [12, 700])
@pytest.mark.parametrize("in_pieces", [False, True])
def test_stacked_tables_are_never_joined(request, table_of, head, length, in_pieces):
    if in_pieces:
        request.getfixturevalue("small_pieces")
    separator = " " if head == "commented header" else ","
    xs = list(range(length))
    text = "".join(HEADS[head](n) + rows(separator, n + 1, xs) for n in range(3))
    with pytest.raises(InputError, match=r"holds 3 tables\. 1: rows .*table=1 \(--table 1\)"):
        table_of(text)
    for number in (1, 2, 3):
        table = table_of(text, table=number)
        assert column(table, table.names[1]) == [number * x / 4 for x in xs]
    assert column(table_of(text, table="all"), "table") == [n for n in (1, 2, 3) for _ in xs]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60, derandomize=True)
@given(
    lines=st.lists(
        st.tuples(
            st.sampled_from(["", "", "", "\n", "\n\n", "# lamp changed\n", "name,x,y\n", "\nname,x,y\n"]),
            st.sampled_from(["Ann", "Bob", "7b"]),
            st.sampled_from(["1", "2.5", "NA"]),
            st.sampled_from(["3", "-4.5", "NA"]),
        ),
        max_size=12,
    )
)
def test_a_table_goes_on_after_blank_lines_comments_and_its_header(table_of, lines):
    lines = [("", "Ann", "0", "0"), ("", "Bob", "0", "0"), *lines, ("", "Cy", "9", "9")]
    table = table_of("name,x,y\n" + "".join(f"{gap}{name},{x},{y}\n" for gap, name, x, y in lines))
    assert table["name"].tolist() == [line[1] for line in lines]
    assert_array_equal(table["y"], [float(line[3].replace("NA", "nan")) for line in lines])


def test_a_table_that_starts_over_after_a_blank_line_says_so(table_of):
    table = table_of("w,v\n" + rows() + "\n" + rows())
    assert len(table) == 24
    assert "starts over in row 15" in table.remarks[0]


@pytest.mark.parametrize("row", ["oops,1", "1,oops", "over,over", "<0.1,<0.1"])
@pytest.mark.parametrize("at", [1, 6, 12])
def test_a_faulty_row_does_not_end_its_table(table_of, row, at):
    table = table_of("w,v\n" + rows(xs=X[:at]) + row + "\n" + rows(xs=X[at:]))
    with pytest.raises(InputError, match=f"in row {at + 2},"):
        [table[name] for name in table.names]


def test_several_faulty_rows_do_not_end_their_table(table_of):
    table = table_of("w,v\n" + rows() + "ND,1\nBDL,2\n" + rows())
    assert len(table["v"]) == 26


def test_a_number_as_a_title_parts_two_tables(workbook):
    def block(name):
        return [[], [600], [], ["", "t", name], *(["", x, x / 4] for x in X)]

    table = gradfit.read(workbook(Data=[*block("a"), *block("b"), [], [600]]), table=2)
    assert (table.names, len(table)) == (("t", "b"), 12)


def test_the_columns_named_choose_the_table(tmp_path):
    path = tmp_path / "two.csv"
    path.write_text("Time (s),rest\n" + rows() + "\nFreq (Hz),load\n" + rows(scale=8))
    fit = gradfit.fit("load = a*Freq", data=path)
    assert fit.params["a"] == pytest.approx(2)
    assert "table 2 of 2" in str(fit.notes)


@pytest.mark.parametrize("corner", ["", "<>", "OD"])
def test_numbers_above_a_grid_are_its_header(table_of, corner):
    grid = "".join(f"{well},0.1{n},0.2,0.3,0.4\n" for n, well in enumerate("ABCDEFGH"))
    text = f"Reader,1\n\nRaw\n{corner},1,2,3,4\n{grid}"
    table = table_of(text)
    assert table["1"].tolist() == [float(f"0.1{n}") for n in range(8)]
    assert "header=0" in table.remarks[0]
    assert len(table_of(text, header=0)) == 9
    assert len(table_of(f"{corner},1,2,3,4\n{grid}\n" * 150)) == 1200


def test_other_headers_of_numbers(table_of):
    plan = "A,S1,S1,S1,X1,X1,X1\n\nStandards\n,1,2,3,4,5,6,,Plate\nA,9,9,9\nB,3,3,3\nC,1,1,1\n"
    assert table_of(plan)["1"].tolist() == [9, 3, 1]
    read = "Temperature:,40\n\nRead 1\n,1,2,3,4,5,6\nA,9,9,9,9,9,9,R\nB,3,3,3,3,3,3,R\n\n"
    assert table_of(read * 2, table=1)["1"].tolist() == [9, 3]
    assert len(table_of("1 2 3 4 5 6\n" + "0.5 0.1 0.2 0.3 0.9 0.1\n" * 3)) == 3
    assert table_of(",9.5,8.5,7,6,5,4\n0,1,1,1,1,1,1\n5,2,2,2,2,2,2\n")["9.5"].tolist() == [1, 2]
    table = table_of("Well,a,b\n,0s,0s\n,24 °C,25 °C\nA1,0.5,1\nA2,1.5,2\n")
    assert table["a"].tolist() == [0.5, 1.5]


@pytest.mark.parametrize("length", [3, 1500])
def test_header_names_the_row_of_names(table_of, length):
    xs = list(range(length))
    text = "a,b\n" + rows(xs=xs) + "450,500\n" + rows(scale=2, xs=xs)
    table = table_of(text, header=length + 2)
    assert (table.names, table["500"].tolist()) == (("450", "500"), [x / 2 for x in xs])
    assert table_of("far,fast\nnear,slow\n1,2\n3,4\n", header=1).names == ("far", "fast")
    assert table_of(text, header=0).names == ("x", "y")


def test_transpose_reads_rows_as_columns(table_of):
    text = "Title\n\ntime,0,5,10\nsignal,1.5,2.5,\n"
    with pytest.raises(InputError, match=r"transpose=True \(--transpose\)"):
        table_of(text, wanted=["time", "signal"])
    table = table_of(text, transpose=True)
    assert table["time"].tolist() == [0, 5, 10]
    assert_array_equal(table["signal"], [1.5, 2.5, np.nan])
    assert table_of("1 2 3 4 5 6\n2 4 6 8 9 9\n", transpose=True)["x"].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("name", "first"), [("", 0), ("X,", 22)])
def test_a_start_and_an_increment_give_the_times(table_of, name, first):
    counts = [f"{first + n}," * bool(name) for n in range(1500)]
    text = f"{name}CH1,CH2,Start,Increment,\n{name and 'Sequence,'}Volt,Volt,-1e-3,5e-5\n"
    table = table_of(text + "".join(f"{count}0.5,1.5,\n" for count in counts))
    assert (table.names[-2:], table.units["CH1"]) == (("CH1", "CH2"), "Volt")
    assert_allclose(table["time"], -1e-3 + 5e-5 * (first + np.arange(1500)), atol=1e-15)


@pytest.mark.parametrize("repeats", [1, 600])
def test_values_that_mean_missing(table_of, repeats):
    body = "x,y\n" + "1,-99.990\n2,3\n" * repeats
    for comment in ("# a month without a reading is written -99.99.", "Missing value: -99.99"):
        table = table_of(f"{comment}\n{body}")
        assert_array_equal(table["y"][:2], [np.nan, 3])
        assert "read as missing" in table.remarks[-1]
    assert table_of("# 3 readings are missing\n" + body)["y"][:2].tolist() == [-99.99, 3]
    for missing in (-99.99, "-99.99", [np.float32(7), -99.99]):
        assert_array_equal(table_of(body, missing=missing)["y"][:2], [np.nan, 3])
    assert_array_equal(table_of(body.replace("-99.990", "BDL"), missing="BDL")["y"][:2], [np.nan, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n" * 4 + "1 2 3\n" * 4, "3 columns, but row 1 has 2"),
        ("##XYDATA=(X++(Y..Y))\n100 1 2 3\n103 4 5 6\n", "packs several y values"),
        ("Year Jan Feb\n1900 -12****\n1901 -9 -8\n1902 -8 -7\n", r"row 2 has 2: '1900 -12\*\*\*\*'.*touch"),
    ],
)
def test_rows_that_are_no_table_are_refused_with_the_cause(table_of, text, message):
    with pytest.raises(InputError, match=message):
        table_of(text)


@pytest.mark.parametrize(
    "options",
    [
        {"table": 0},
        {"table": 2},
        {"table": "one"},
        {"header": -1},
        {"header": 99},
        {"header": 1.5},
        {"missing": [None]},
    ],
)
def test_options_that_point_nowhere_are_refused(table_of, options):
    with pytest.raises(InputError, match=next(iter(options))):
        table_of("w,v\n" + rows(), **options)


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_compressed_files(table_of, monkeypatch, library):
    packed = library.compress(("w,v\n" + rows()).encode())
    assert table_of(packed)["w"].tolist() == X
    with pytest.raises(InputError, match="cut off"):
        table_of(packed[:-12])
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="more than the limit"):
        table_of(packed)


def test_a_guessed_name_never_picks_a_column(tmp_path):
    path = tmp_path / "data.csv"
    path.write_bytes(("時間,温度\n" + rows(scale=8)).encode("shift_jis"))
    fit = gradfit.fit("line", data=path)
    assert fit.params["w"] == pytest.approx(2)
    assert "encoding=" in str(fit.notes)

"""Labels that are one number, or that a float cannot tell apart, stay apart."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gradfit
from gradfit.errors import InputError

BIG = 2**53


def curves(labels, length):
    return [
        (label, x, slope * x + 0.01 * (-1) ** x)
        for slope, label in enumerate(labels, 1)
        for x in range(length)
    ]


@pytest.fixture(params=["short", "long", "in pieces", "files", "workbook"])
def source_of(request, tmp_path, workbook):
    def write(labels):
        length = 8 if request.param in ("short", "workbook") else 1100
        if request.param == "workbook":
            return workbook(Data=[["g", "x", "y"], *curves(labels, length)])
        if request.param == "in pieces":
            request.getfixturevalue("small_pieces")
        lines = [",".join(map(str, row)) + "\n" for row in curves(labels, length)]
        for n, part in enumerate([lines[:length], lines[length:]] if request.param == "files" else [lines]):
            (tmp_path / f"part{n}.csv").write_text("g,x,y\n" + "".join(part))
        return tmp_path / "part*.csv"

    return write


@pytest.mark.parametrize("labels", [["1.1", "1.10"], ["7", "007"], [str(BIG), str(BIG + 1)]])
def test_labels_in_files(source_of, labels):
    data = source_of(labels)
    fits = gradfit.fit_many("line", "x", "y", data=data, by="g")
    assert list(map(str, fits.keys)) == labels
    assert fits.params["w"] == pytest.approx([1, 2], abs=0.01)
    for slope, label in enumerate(labels, 1):
        fit = gradfit.fit("line", "x", "y", data=data, where=f'g == "{label}"')
        assert fit.params["w"] == pytest.approx(slope, abs=0.01)


def test_a_number_that_two_labels_share_is_refused_in_where(table_of):
    table = table_of(
        "g,x,y\n" + "".join(f"{g},{x},{y}\n" for g, x, y in curves(["1.1", "1.10", "2", "2.0"], 4))
    )
    with pytest.raises(InputError, match="in quotes"):
        gradfit.fit("line", "x", "y", data=table, where="g == 1.10")
    assert gradfit.fit("line", "x", "y", data=table, where="g == 2").params["w"] == pytest.approx(
        3.5, abs=0.01
    )


def test_labels_outlive_their_file(tmp_path):
    (tmp_path / "a.csv").write_text("g,y\n" + "1,2\n2,3\n" * 600)
    table = gradfit.read(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("g,y\n" + "5,2\n" * 2000)
    assert table.labels("g").tolist() == [1, 2] * 600
    assert "has changed" in table.remarks[0]


COLUMNS = {
    "list": list,
    "pandas": lambda ids: pd.Series(pd.array(ids, dtype="Int64")),
    "polars": pl.Series,
    "Int128": lambda ids: pl.Series(ids, dtype=pl.Int128),
    "arrow": pa.array,
    "masked": lambda ids: np.ma.masked_equal([0 if n is None else n for n in ids], 0),
    "parquet": pl.Series,
    "parquet Int128": lambda ids: pl.Series(ids, dtype=pl.Int128),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("last", [None, BIG + 1])
def test_long_ids_in_frames_and_arrays(tmp_path, kind, last):
    ids, x, y = map(list, zip(*curves([BIG, BIG + 1], 8)))
    data = {"g": COLUMNS[kind]([*ids[:-1], last]), "x": x, "y": np.array(y)}
    if kind.startswith("parquet"):
        pl.DataFrame(data).write_parquet(data := tmp_path / "a.parquet")
    assert list(map(str, gradfit.fit_many("line", "x", "y", data=data, by="g").keys)) == [
        str(BIG),
        str(BIG + 1),
    ]
    fit = gradfit.fit("line", "x", "y", data=data, where=f"g == {BIG + 1}")
    assert fit.params["w"] == pytest.approx(2, abs=0.01)


def test_wide_integers_are_numbers():
    frame = pl.DataFrame({"x": [1, 2, 3, None], "y": [2, 4, 6, 8]}).cast(pl.Int128)
    assert gradfit.fit("a*x", data=frame).params["a"] == pytest.approx(2)


@pytest.mark.parametrize("by", ["g", "well"])
def test_where_on_labels_of_many_curves_in_pieces(small_pieces, tmp_path, by):
    rows = [f"{g},A,{x},{slope * x}\n" for x in range(400) for g, slope in (("1.1", 1), ("1.10", 2))]
    (path := tmp_path / "a.csv").write_text("g,well,x,y\n" + "".join(rows))
    fits = gradfit.fit_many("a*x", "x", "y", data=path, by=by, where='g == "1.10"')
    assert fits.params["a"][-1] == pytest.approx(2)
    with pytest.raises(InputError, match="in quotes"):
        gradfit.fit_many("a*x", "x", "y", data=path, by=by, where="g == 1.10")

"""`gradfit show`, and the options that say where a table is."""

import polars as pl
import pytest

import gradfit

RUNS = "Run A\nt,v\n0,1\n1,3\n2,5\n3,-1\nRun B\nt,v\n0,1\n1,4\n2,7\n3,10\n"


def test_show_lists_every_table(run, folder):
    (folder / "runs.csv").write_text(RUNS)
    assert "table 2: rows 9 to 12, header in row 8\nt  v\n0  1\n1  4\n" in run("show runs.csv").out
    assert "8 rows" in run("show runs.csv --table all").out
    pl.DataFrame({"a": [1.5]}).write_parquet(folder / "a.parquet")
    assert "1.5" in run("show a.parquet").out
    assert "No file" in run("show none.csv", 2).err


def test_fit_and_predict_take_the_options(run, folder):
    (folder / "runs.csv").write_text(RUNS)
    (folder / "across.csv").write_text("t,0,1,2\nv,1,5,9\n")
    assert "--table 1" in run("fit runs.csv", 2).err
    cases = {"runs.csv --table 1 --missing -1": 2, "runs.csv --header 8": 3, "across.csv --transpose": 4}
    for source, slope in cases.items():
        run(f"fit {source} --save fit.json -o fit.xlsx")
        assert gradfit.read("fit.xlsx")["w"][0] == pytest.approx(slope)
    run("predict fit.json runs.csv --table 2 -o new.xlsx")
    assert gradfit.read("new.xlsx")["prediction"] == pytest.approx([1, 5, 9, 13])
    assert ".csv or .xlsx" in run("fit decay.csv -o fit.xls", 2).err


def test_predict_passes_numbers_on_as_numbers(run, folder):
    run("fit wave.csv --save fit.json")
    (folder / "new.csv").write_text("x\n-1.5\n-1.50\n")
    assert "'" not in run("predict fit.json new.csv").out

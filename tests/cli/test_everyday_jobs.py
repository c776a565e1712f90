import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_one_unknown_out_of_range_does_not_cost_the_others(run):
    Path("standards.csv").write_text("dose,od\n0,1.02\n1,2.97\n2,5.01\n3,7.03\n4,8.97\n")
    Path("unknowns.csv").write_text("sample,OD\nA,4\nC,\nB,99\n")
    typed = run("fit standards.csv --invert 4,99 --save fit.json --json").json["inversions"]
    assert [record["x"] for record in typed] == [pytest.approx(1.5, abs=0.01), None]
    assert run("predict fit.json 4,99 --invert --json").json["inversions"] == typed
    rows = list(csv.DictReader(run("predict fit.json unknowns.csv --invert").out.splitlines()))
    assert [float(rows[0][name]) for name in ("dose_low", "dose_high")] == typed[0]["prediction"]
    assert [bool(row["problem"]) for row in rows] == [False, True, True]
    assert "never reaches" in run("fit standards.csv --invert 99", 2).err


@pytest.mark.parametrize("header", ["area,price\n{},EUR", "area ({}),price"])
def test_units_are_shown_and_another_unit_is_refused(header, run):
    for name, unit in (("metric", "m²"), ("same", "m2"), ("feet", "ft2")):
        Path(f"{name}.csv").write_text(header.format(unit) + "\n50,101\n60,119\n70,141\n", encoding="utf-8")
    assert "area (m²)" in run("fit metric.csv 'price = w*area + b' --save fit.json").out
    run("predict fit.json same.csv")
    assert "given in ft2" in run("predict fit.json feet.csv", 2).err


def test_names_with_commas_or_comment_marks_and_columns_of_text(run):
    Path("a.csv").write_text('"Weight, kg",y,kind\n1,2,red\n2,4,red\n3,6,blue\n')
    assert run("fit a.csv --predict 'Weight, kg=4' --json").json["predictions"][0]["value"] == pytest.approx(
        8
    )
    assert "--by" in run("fit a.csv --x kind --y y", 2).err
    Path("b.txt").write_text("#Wave\t\t#Intensity\n1\t2\n2\t4\n3\t6\n")
    assert run("fit b.txt --x Wave --y Intensity --json").json["params"]["w"] == pytest.approx(2)


@pytest.mark.skipif(not os.path.exists("/dev/stdin"), reason="standard input has no path here")
def test_a_file_on_standard_input_is_not_overwritten():
    before = Path("houses.csv").read_bytes()
    with open("houses.csv") as data:
        done = subprocess.run(
            [sys.executable, "-m", "gradfit", "fit", "-", "-o", "houses.csv"], stdin=data, capture_output=True
        )
    assert (done.returncode, Path("houses.csv").read_bytes()) == (2, before)

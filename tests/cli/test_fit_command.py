import csv
import io
import math
import sys
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import curve_fit
from scipy.stats import linregress


def columns(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)


def table(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


@pytest.fixture
def houses():
    area, price = columns("houses.csv")
    return sm.OLS(price, np.column_stack([area, np.ones_like(area)])).fit()


def test_json_agrees_with_statsmodels(run, houses):
    found = run("fit houses.csv --predict area=120,500 --level 0.9 --intervals --derive '2*w' --json").json
    assert list(found["params"].values()) == pytest.approx(houses.params)
    assert list(found["errors"].values()) == pytest.approx(houses.bse)
    assert (found["rss"], found["converged"], found["notes"]) == (pytest.approx(houses.ssr), True, [])
    assert found["intervals"]["w"] == pytest.approx(houses.conf_int(0.1)[0])
    assert found["derived"]["2*w"] == pytest.approx(
        {"value": 2 * houses.params[0], "error": 2 * houses.bse[0]}
    )
    expected = houses.get_prediction([[120, 1], [500, 1]])
    for k, record in enumerate(found["predictions"]):
        assert record["value"] == pytest.approx(expected.predicted_mean[k])
        assert record["confidence"] == pytest.approx(expected.conf_int(alpha=0.1)[k])
        assert record["prediction"] == pytest.approx(expected.conf_int(obs=True, alpha=0.1)[k])
    assert [record["extrapolation"] for record in found["predictions"]] == [False, True]


def test_the_report_shows_predictions_and_marks_an_extrapolation(run, houses):
    out = run("fit houses.csv 'price = w*area + b' --predict 120 --predict area=500").out
    assert f"at area = 120: price = {houses.predict([120, 1])[0]:.0f}\n" in out
    assert out.count("extrapolation") == 1 and out.count("95% prediction band") == 2


def test_inverting_gives_both_intervals(run, houses):
    (record,) = run("fit houses.csv --invert 2e6 --json").json["inversions"]
    assert houses.predict([record["x"], 1]) == pytest.approx(2e6)
    for kind in ("confidence", "prediction"):
        bands = houses.get_prediction([[x, 1] for x in record[kind]]).conf_int(obs=kind == "prediction")
        assert [bands[0, 1], bands[1, 0]] == pytest.approx([2e6, 2e6])
    assert "for one measurement" in run("fit houses.csv --invert 2e6").out


def test_start_fixed_bounds_and_a_leading_minus(run):
    t, y = columns("decay.csv")
    (a,), _ = curve_fit(lambda t, a: -a * np.exp(-t / 5) + 1.5, t, y)
    line = "fit decay.csv '-a*exp(-time/tau) + c' --start a=-1,tau=pi --fixed c=1.5 --bounds tau=:5"
    found = run(line + " --bounds a=-99: --json").json
    assert found["params"] == pytest.approx({"a": a, "tau": 5, "c": 1.5})
    assert "at_bound" in found["note_codes"]


def test_several_inputs_replicates_and_where(run):
    rows = [(u, v, 2 * u - v + 1.5, 2 * u - v + 0.5) for u in range(4) for v in range(3)] + [(9, 9, 0, 0)]
    Path("a.csv").write_text('u,"v, raw",y1,y2\n' + "".join("{},{},{},{}\n".format(*row) for row in rows))
    line = "fit a.csv --x u --x 'v, raw' --y y1,y2 --where 'u < 9' --json --predict"
    found = run(f"{line} 'u=1,2,`v, raw`=1'").json
    assert list(found["params"].values()) == pytest.approx([2, -1, 1]) and found["rows"]["used"] == 24
    assert [record["value"] for record in found["predictions"]] == pytest.approx([2, 4])
    assert "lacks a value" in run(f"{line} u=1", 2).err


def test_a_weighted_fit_needs_the_new_noise_for_a_prediction_band(run):
    Path("a.csv").write_text("x,y,s\n0,0.1,1\n1,0.9,2\n2,2.2,1\n3,2.8,3\n")
    line = "fit a.csv --sigma s --predict 1"
    assert "give --new-sigma" in run(line).out
    assert run(line + " --json").json["predictions"][0]["prediction"] is None
    (record,) = run(line + " --new-sigma 2 --json").json["predictions"]
    curve, point = (np.ptp(record[kind]) / 2 for kind in ("confidence", "prediction"))
    assert point == pytest.approx(math.hypot(curve, 2 * 1.959964))


def test_dates_and_reading_options(run):
    Path("a.csv").write_text("day;y\n01/02/2024;1,0\n02/02/2024;3,0\n03/02/2024;5,0\n05/02/2024;9,0\n")
    assert "--day-first" in run("fit a.csv", 2).err
    found = run("fit a.csv --day-first --decimal , --predict day=04/02/2024 --invert 7 --json").json
    assert (
        found["predictions"][0]["at"] == {"day": "2024-02-04"} and found["inversions"][0]["x"] == "2024-02-04"
    )
    assert found["predictions"][0]["value"] == pytest.approx(7)
    assert "'2024'" in run("fit a.csv --day-first --predict 2024", 2).err


def test_standard_input_and_patterns(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("0 1\n1 3\n2 5\n"))
    assert run("fit - --json").json["params"] == pytest.approx({"w": 2, "b": 1})
    Path("run1.csv").write_text("x,y\n0,1\n1,3\n")
    Path("run2.csv").write_text("x,y\n2,5\n3,7\n")
    assert run("fit run*.csv --json").json["rows"]["used"] == 4
    assert "quote a pattern" in run("fit run1.csv run2.csv", 2).err


def test_descent_options_reach_the_rule(run):
    x, y = columns("wave.csv")
    point, m = np.array([0.5, 0.25]), 0
    for epoch in range(3):
        for rows in np.arange(100).reshape(-1, 20):
            misses = point[0] * x[rows] + point[1] - y[rows]
            g = 2 * np.array([np.mean(misses * x[rows]) + 0.1 * point[0], misses.mean()])
            m = 0.5 * m + 0.1 / (1 + 2 * epoch) * g
            point = point - m
    found = run(
        "fit wave.csv --start w=0.5,b=0.25 --method momentum --momentum 0.5 --learning-rate 0.1 --epochs 3 "
        "--batch-size 20 --no-shuffle --decay 2 --ridge 0.1 --json"
    ).json
    assert list(found["params"].values()) == pytest.approx(point, rel=1e-9)
    assert (found["status"], found["converged"]) == ("epochs_done", False)


def test_divergence_is_status_1_with_strict_json(run):
    outcome = run("fit houses.csv --method gd --learning-rate 0.1 --json", 1)
    assert outcome.json["note_codes"] == ["diverged"] and not outcome.err


def test_an_undetermined_error_is_null(run):
    assert run("fit houses.csv 'a*b*x' --json").json["errors"] == {"a": None, "b": None}


def test_methods_and_rates_side_by_side(run):
    line = "fit wave.csv --method auto,gd --method adam --learning-rate 0.1,0.01 --epochs 5"
    labels = ["auto", "gd 0.1", "gd 0.01", "adam 0.1", "adam 0.01"]
    found = run(line + " --json -o out.csv --plot a.png").json
    assert [each["method"] for each in found["runs"]] == labels == [row["method"] for row in table("out.csv")]
    assert list(found["params"].values()) == pytest.approx(np.polyfit(*columns("wave.csv"), 1))
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "adam 0.01  epochs_done" in run(line).out


def test_files_are_written(run, houses):
    run("fit houses.csv --plot a.svg --log-x --band prediction --report a.html --save a.json -o a.csv")
    assert "95% prediction band" in Path("a.svg").read_text() and "<html" in Path("a.html").read_text()
    assert float(table("a.csv")[0]["w_error"]) == pytest.approx(houses.bse[0])
    assert run("predict a.json 1 --json").json["predictions"][0]["value"] == pytest.approx(
        houses.params.sum()
    )


def test_groups(run):
    Path("a.csv").write_text(
        "g,x,y\n" + "".join(f"{g},{x},{2 * x + b}\n" for g, b in [("a", 1), ("b", 5)] for x in range(4))
    )
    found = run("fit a.csv --by g --shared w -o out.csv --json").json
    assert found["keys"] == ["a", "b"] and found["converged"] == [True, True]
    assert found["params"] == {"w": pytest.approx([2, 2]), "b": pytest.approx([1, 5])}
    assert [float(row["b"]) for row in table("out.csv")] == pytest.approx([1, 5])
    Path("a.csv").write_text(Path("a.csv").read_text() + "c,1,1\n")
    assert "too_few_rows" in run("fit a.csv --by g", 1).out


def test_a_cluster_gives_the_same_fit(run):
    x, noise = np.random.default_rng(0).random((2, 65_536))
    np.savetxt("long.csv", np.column_stack([x, 2 * x + noise]), delimiter=",", header="x,y", comments="")
    distributed = pytest.importorskip("dask.distributed")
    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": None,
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        found = run(f"fit long.csv --scheduler {cluster.scheduler_address} --json").json
    assert list(found["params"].values()) == pytest.approx(np.polyfit(x, 2 * x + noise, 1))


def test_a_cluster_needs_dask(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.dataframe", None)
    assert "pip install 'gradfit[dask]'" in run("fit houses.csv --scheduler unused", 2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'2x'", "^"),
        ("a * x", "in quotes"),
        ("--x nothing", "no column 'nothing'"),
        ("--start w", "no name"),
        ("--start w=1,5", "decimals with a point"),
        ("--start w=one", "needs a number"),
        ("--start w=1 --start w=2", "twice"),
        ("--bounds w=1", "low:high"),
        ("--level 95 --intervals", "between 0 and 1"),
        ("--predict rooms=2 --json", "not an input"),
        ("--predict 1 --new-sigma -1", "positive"),
        ("--method newton", "Unknown method"),
        ("--method gd --learning-rate -1", "positive"),
        ("--learning-rate 0.1", "--learning-rate is for a descent method"),
        ("--no-shuffle", "--no-shuffle is for a descent method"),
        ("--seed 0", "--seed is for a descent method"),
        ("--method gd --shuffle", "changes nothing"),
        ("--method adam --momentum 0.5", "--momentum"),
        ("--method gd,sgd --save a.json", "--save is for one fit"),
        ("--by area --explain", "--explain is for one curve"),
        ("--shared w", "Add --by"),
        ("--log-x", "Add --plot"),
        ("--band none", "Add --plot"),
        ("--level 0.9", "Add --intervals"),
        ("--sheet 1", "not a workbook"),
        ("--save ./houses.csv", "is an input"),
        ("--save a.json --report ./a.json", "both write"),
        ("--save a.json --plot missing/a.png", "does not exist"),
        ("--save a.json --plot a.xyz", "End it with"),
        ("--save a.json --animate a.png", "End it with"),
    ],
)
def test_bad_input_is_one_message_and_writes_nothing(run, folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    outcome = run(f"fit houses.csv {arguments}", 2)
    assert message in outcome.err and outcome.err.startswith("error: ") and not outcome.out
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_a_header_cannot_steer_the_terminal(run):
    Path("a.csv").write_text("[bold]a[/red],b\x1b[2Jc\n0,1\n1,3\n2,5.1\n")
    for outcome in (run("fit a.csv --predict 1 --invert 2 --explain"), run("fit a.csv --x none", 2)):
        assert "[bold]a[/red]" in outcome.out + outcome.err and "\x1b" not in outcome.out + outcome.err


def test_the_file_of_a_condition_is_an_input(run):
    Path("rows.txt").write_text("time > 1")
    assert "is an input" in run("fit decay.csv decay --where rows.txt --save rows.txt", 2).err
    assert Path("rows.txt").read_text() == "time > 1"


def test_no_name_of_a_parameter_costs_the_table_a_column(run):
    run("fit houses.csv price=w*area+w_error -o out.csv")
    line = linregress(*columns("houses.csv"))
    assert np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=range(4)) == pytest.approx(
        [line.slope, line.stderr, line.intercept, line.intercept_stderr]
    )

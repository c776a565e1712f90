import csv
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import gradfit
from gradfit.tables import table

NEW = "name,area,prediction\n=cmd,120,a\n007,,b\nfar,500,c\n"


@pytest.fixture
def expected(run):
    run("fit houses.csv --save fit.json")
    area, price = np.loadtxt("houses.csv", delimiter=",", skiprows=1, unpack=True)
    line = sm.OLS(price, sm.add_constant(area)).fit()
    return lambda x: line.get_prediction([[1, value] for value in x])


def test_a_table_keeps_its_columns_and_gains_bands(run, expected):
    Path("new.csv").write_text(NEW)
    run("predict fit.json new.csv -o out.csv")
    assert run("predict fit.json new.csv").out == Path("out.csv").read_text()
    near, empty, far = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert (near["name"], empty["name"], near["prediction"], empty["prediction_2"]) == (
        "'=cmd",
        "007",
        "a",
        "",
    )
    assert (near["extrapolation"], far["extrapolation"]) == ("false", "true")
    truth = expected([120])
    assert [float(value) for value in list(near.values())[3:8]] == pytest.approx(
        [*truth.predicted_mean, *truth.conf_int()[0], *truth.conf_int(obs=True)[0]]
    )


def test_a_large_table_goes_piece_by_piece(run, expected, monkeypatch):
    import polars

    polars.DataFrame({"area": np.arange(250.0)}).write_parquet("new.parquet", row_group_size=50)
    monkeypatch.setattr(table, "LARGE_BYTES", 10)
    monkeypatch.setattr(table, "PIECE_ROWS", 100)
    run("predict fit.json new.parquet -o out.csv")
    assert polars.read_csv("out.csv")["prediction"].to_numpy() == pytest.approx(
        expected(range(250)).predicted_mean
    )


def test_typed_points(run, expected):
    records = run("predict fit.json area=120 -5 1e2,60 --json").json["predictions"]
    assert [record["value"] for record in records] == pytest.approx(
        expected([120, -5, 100, 60]).predicted_mean
    )


def test_the_new_noise_may_be_a_column(run):
    area, price = np.loadtxt("houses.csv", delimiter=",", skiprows=1, unpack=True)
    gradfit.fit("price = w*area + b", data={"area": area, "price": price}, sigma=1e5 + 1e4 * (area % 3)).save(
        "fit.json"
    )
    Path("new.csv").write_text("area,s\n100,1e9\n")
    plain = run("predict fit.json new.csv")
    assert "prediction_low" not in plain.out and "--new-sigma" in plain.err
    (row,) = csv.DictReader(run("predict fit.json new.csv --new-sigma s").out.splitlines())
    assert float(row["prediction_high"]) - float(row["prediction"]) == pytest.approx(1.959964e9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("houses.csv area=1", "not JSON"),
        ("fit.json 2024.csv", "No file"),
        ("fit.json decay.csv", "needs the column 'area'"),
        ("fit.json houses.csv -o houses.csv", "is an input"),
        ("fit.json area=1 -o fit.json", "is an input"),
        ("fit.json houses.csv --json", "CSV"),
        ("fit.json area=1 --sheet 2", "--sheet"),
        ("fit.json area=nan", "not finite"),
    ],
)
def test_bad_input(run, expected, arguments, message):
    outcome = run(f"predict {arguments}", 2)
    assert message in outcome.err and not outcome.out


def test_a_typed_time_is_in_the_zone_of_the_fitted_column(run):
    times = pd.date_range("2024-06-01", periods=24, freq="h", tz="America/New_York")
    gradfit.fit("line", data={"t": times, "y": np.arange(24.0)}).save("zoned.json")
    for noon in ("2024-06-01T12:00", "2024-06-01T16:00Z"):
        [record] = run(f"predict zoned.json t={noon} --json").json["predictions"]
        assert record["value"] == pytest.approx(12) and record["at"] == {"t": "2024-06-01 16:00:00 UTC"}


@pytest.fixture(params=["one", "groups"])
def save_line(request):
    """Saves y = 0, 1, 2, … against t, as one fit or as two groups."""

    def save(t):
        frame = pd.DataFrame({"g": ["a", "b"] * (len(t) // 2), "t": t, "y": np.arange(len(t), dtype=float)})
        fit = gradfit.fit if request.param == "one" else partial(gradfit.fit_many, by="g")
        if frame["t"].dtype.kind != "M":
            Path("old.csv").write_text("g,t,y\n,s,V\n" + frame.to_csv(index=False, header=False))
        fit("y = w*t + b", data=frame if frame["t"].dtype.kind == "M" else "old.csv").save("fit.json")

    return save


@pytest.mark.parametrize("noon", ["2024-06-01 12:00", "2024-06-01T16:00Z"])
def test_a_time_in_a_table_is_in_the_zone_of_the_fitted_column(run, save_line, noon):
    save_line(pd.date_range("2024-06-01", periods=24, freq="h", tz="America/New_York"))
    Path("new.csv").write_text(f"g,t\na,{noon}\n")
    for given in ("new.csv", f"'t={noon}'"):
        run(f"predict fit.json {given} -o out.csv")
        assert pd.read_csv("out.csv")["prediction"][0] == pytest.approx(12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new.csv", "fitted in s, but is given in ms"),
        ("3 --sheet 2", "--sheet is for reading a file"),
        ("3 --new-sigma s", "there is no table"),
        ("old.csv --invert --dilution 2 --part y,y", "--part"),
    ],
)
def test_one_fit_and_groups_refuse_alike(run, save_line, arguments, message):
    save_line(np.arange(24.0))
    Path("new.csv").write_text("g,t\n,ms\na,3\nb,4\na,5\n")
    assert message in run(f"predict fit.json {arguments}", 2).err


def test_groups_too_say_why_they_have_no_prediction_band(run):
    data = {"g": ["a", "b"] * 6, "t": np.arange(12.0), "y": np.arange(12) + np.cos(np.arange(12))}
    gradfit.fit_many("y = w*t + b", data=data, by="g", sigma=1 + np.arange(12) % 3).save("fit.json")
    outcome = run("predict fit.json t=3")
    assert "prediction_low" not in outcome.out and "--new-sigma" in outcome.err

"""Groups, plates and unknowns from the command."""

import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import linregress

import gradfit

TIME = np.arange(0.0, 30, 5)
WELLS = ["A1", "A2", "B1", "B2"]
SIGNALS = np.outer([1, 2, 3, 4], TIME) + np.cos(np.arange(24)).reshape(4, 6)
SLOPES = [linregress(TIME, signal).slope for signal in SIGNALS]


@pytest.fixture
def fits():
    return gradfit.fit_many("hill", data="plate.csv", by="well")


def test_every_question_is_answered_for_each_group(run, fits):
    line = "fit plate.csv hill --by well --derive ec50/2 --intervals --predict 10 --invert 50 --bootstrap 50"
    printed, found = run(f"{line} -o out.csv").out, run(f"{line} --json").json
    row, one = pl.read_csv("out.csv").row(2, named=True), fits[2]
    expected = {
        "ec90": one.derive("ec90")[0],
        "ec50/2_error": one.errors["ec50"] / 2,
        "ec50_low": one.interval("ec50")[0],
        "response at dose = 10": one.predict(10),
        "dose at response = 50 prediction_high": one.invert(50, "prediction")[2],
        "top_bootstrap_low": one.bootstrap(50).interval("top")[0],
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert found["intervals"]["ec50"][2][0] == row["ec50_low"]
    assert found["predictions"][2][0]["value"] == row["response at dose = 10"]
    assert all(
        words in printed
        for words in ("geometric mean", "95% interval", "response = 50", "bootstrap interval")
    )


def test_one_command_gives_the_verdict_the_table_and_the_figure(run, fits):
    line = "fit plate.csv hill --by well --differs ec50,all --ratio ec50=A2/A1 --compare line"
    printed = run(
        f"{line} -o wide.md --write long.tex --plot figure.svg --xlabel Dose --size 85mm --report r.html"
    ).out
    found = run(f"{line} --json").json
    assert fits.differs("ec50").sentence == found["differs"][0]["sentence"] in printed
    assert [found["ratios"][0][key] for key in ("value", "low", "high")] == pytest.approx(
        fits.ratio("ec50", "A2", "A1")
    )
    assert found["comparison"]["delta_aicc"] > 100 and "favour the first model" in printed
    assert len(Path("wide.md").read_text("utf-8").splitlines()) == 2 + 6
    assert Path("long.tex").read_text().count("A2 & ") == 9
    assert ">Dose<" in Path("figure.svg").read_text("utf-8") and "geometric mean" in Path("r.html").read_text(
        "utf-8"
    )


def test_saved_groups_predict_and_compare(run, fits):
    run("fit plate.csv hill --by well --save apart.json")
    run("fit plate.csv hill --by well --shared hill --save shared.json")
    Path("new.csv").write_text("Well,dose\nA3,10\nA1,20\n")
    rows = list(csv.DictReader(run("predict apart.json new.csv").out.splitlines()))
    assert [float(row["prediction"]) for row in rows] == pytest.approx(
        [fits["A3"].predict(10), fits["A1"].predict(20)]
    )
    assert run("predict apart.json 10 --json").json["prediction"] == pytest.approx(fits.predict(10))
    assert run("predict apart.json 50 --invert --json").json["dose"] == pytest.approx(fits.invert(50)[0])
    assert run("compare apart.json shared.json --json").json["p_value"] == pytest.approx(
        fits.differs("hill").p_value
    )
    Path("new.csv").write_text("well,dose\nZ9,10\n")
    assert "Z9, which has no curve" in run("predict apart.json new.csv", 2).err


@pytest.mark.parametrize(
    ("arguments", "wells"),
    [
        ("wide.csv line --each", slice(None)),
        ("wide.csv w*time+b --each", slice(None)),
        ("wide.csv line --each --x time --y A2:B1", slice(1, 3)),
        ("wide.csv line --each --y a1:a2,B1 --x time", slice(3)),
        ("rows.csv line --each --transpose", slice(None)),
        ("labelled.csv line --each --transpose", slice(None)),
        ("parted.csv line --each --transpose", slice(None)),
        ("warm.csv line --each", slice(None)),
        ("warm.csv line --each --where time>=0", slice(None)),
        ("rows.csv line --each --transpose --y A2:B2", slice(1, 4)),
    ],
)
def test_each_well_is_a_curve(run, arguments, wells):
    pl.DataFrame({"time": TIME, **dict(zip(WELLS, SIGNALS))}).write_csv("wide.csv")
    pl.DataFrame({"well": WELLS, **{f"{time:g}": own for time, own in zip(TIME, SIGNALS.T)}}).write_csv(
        "rows.csv"
    )
    times = {f"{time:g}": own for time, own in zip(TIME, SIGNALS.T)}
    pl.DataFrame({"Well": WELLS, "Content": ["sample"] * 4, **times}).write_csv("labelled.csv")
    pl.DataFrame({"Row": list("AABB"), "Col": [1, 2, 1, 2], **times}).write_csv("parted.csv")
    pl.DataFrame({"T": [37.0, 37.1] * 3, "time": TIME, **dict(zip(WELLS, SIGNALS))}).write_csv("warm.csv")
    found = run(f"fit {arguments} --json").json
    assert found["keys"] == WELLS[wells] and found["params"]["w"] == pytest.approx(SLOPES[wells])


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"cycle": TIME + 1, "time": TIME, **dict(zip(WELLS, SIGNALS))}, "cycle, time. Name one"),
        ({"time": list("abcdef"), **dict(zip(WELLS, SIGNALS))}, "Only the wells"),
        ({"well": WELLS, "t0": SIGNALS[:, 0], "t1": SIGNALS[:, 1]}, "Add --transpose"),
    ],
)
def test_the_input_of_a_plate_is_not_guessed(run, columns, words):
    pl.DataFrame(columns).write_csv("wide.csv")
    assert words in run("fit wide.csv line --each", 2).err


def test_each_column_of_each_group(run):
    columns = {
        "plate": np.repeat([1, 2], 6),
        "time": np.tile(TIME, 2),
        "A1": SIGNALS[::2].ravel(),
        "A2": SIGNALS[1::2].ravel(),
    }
    pl.DataFrame(columns).write_csv("plates.csv")
    found = run("fit plates.csv line --by plate --each --json").json
    assert found["keys"] == [[1, "A1"], [1, "A2"], [2, "A1"], [2, "A2"]] and found["params"][
        "w"
    ] == pytest.approx(SLOPES)


def test_unknowns_from_the_fit_and_from_its_file(run):
    Path("samples.csv").write_text("id;a;b;factor\nx;2000000,5;2100000;1:10\ny;1;2;1:100\n")
    options = "--readings a:b --sample id --dilution factor"
    printed = run(
        f"fit houses.csv --weights 1/y^2 --unknowns samples.csv {options} -o u.csv --plot u.png --save f.json"
    ).out
    assert run(f"predict f.json samples.csv --invert {options}").out == Path("u.csv").read_text()
    first, second = pl.read_csv("u.csv").rows(named=True)
    assert first["area"] == pytest.approx(10 * gradfit.load("f.json").invert(2050000.25)[0])
    assert (
        first["area_low"] < first["area"] < first["area_high"] and second["flag"] == "below range" in printed
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--x dose --y response --differs ec50", "Add --by or --each"),
        ("--by well --ratio ec50=A1/Z9", "needs two curves"),
        ("--by well --dilution 2", "Add --unknowns"),
        ("--by well --dpi 300", "Add --plot"),
        ("--by well --plot maps.png --kind maps --level 0.9", "--level has no effect"),
        ("--by well --write plate.csv", "is an input"),
        ("--each --y response:dose", "backwards"),
    ],
)
def test_mistakes_are_refused(run, arguments, words):
    assert words in run(f"fit plate.csv hill {arguments}", 2).err


def test_groups_say_why_a_reading_has_no_x(run):
    x = np.linspace(-1, 1, 9)
    columns = {"g": np.repeat(["bowl", "high"], 9), "x": np.tile(x, 2), "y": np.r_[x**2, 5 + x**2]}
    pl.DataFrame(columns | {"z": np.cos(np.arange(18))}).write_csv("bowls.csv")
    *_, bowl, high = run("fit bowls.csv y=a*x^2+b --by g --invert 0.25").out.splitlines()
    assert "reached twice" in bowl and "never reached" in high
    assert "of one column" in run("fit bowls.csv y=a*x^2+b*z --by g --invert 0.25", 2).err
    assert "finite" in run("fit bowls.csv y=a*x^2+b --by g --invert nan", 2).err


@pytest.mark.parametrize(
    "options", ["--kind maps --intervals --level 0.9", "--unknowns samples.csv --differs ec50"]
)
def test_a_question_does_not_cost_the_plot(run, options):
    Path("samples.csv").write_text("sample,response\nx,40\ny,60\n")
    run(f"fit plate.csv hill --by well --plot figure.png {options}")
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")

"""The command on models of several statements. All data is synthetic."""

import io

import numpy as np
import pandas as pd
import pytest

T = np.linspace(0, 10, 40)
LEFT = np.exp(-0.5 * T)
KINETICS = "# two outputs\nA = A0*exp(-k*t)\nB = c*(A0 - A)\nrate = k*A\n"
TABLES = 'a.csv "a*exp(-k*x)" b.csv "b*(1 - exp(-k*x))"'


def write(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)


def printed_table(outcome):
    return pd.read_csv(io.StringIO(outcome.out))


@pytest.fixture(autouse=True)
def files(folder):
    first, second = np.random.default_rng(0).normal(0, 1e-4, (2, len(T)))
    a, b = 5 * LEFT + first, 500 * (1 - LEFT) + 100 * second
    write("k.csv", t=T, A=a, B=b, err=0.01)
    write("a.csv", time=T, signal=a)
    write("b.csv", hours=T, signal=b)
    z = 10 + 200 / (1 + 1j * T)
    write("z.csv", w=T, real=z.real + first, imag=z.imag + second)
    write("o.csv", x=1 + 3 * np.cos(T) + first, y=2 + 3 * np.sin(T) + second)
    (folder / "model.txt").write_text(KINETICS)


def test_a_model_file_from_windows(run, folder):
    (folder / "model.txt").write_text(KINETICS, encoding="utf-8-sig", newline="\r\n")
    found = run("fit k.csv model.txt --json").json
    assert found["params"] == pytest.approx({"A0": 5, "k": 0.5, "c": 100}, rel=1e-3)
    assert found["outputs"] == ["A", "B"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"\n\nA = a*exp(-k*t)\n\nB = c*A)\n", "Line 5"),
        (b"# nothing\n", "holds no model"),
        (KINETICS.encode("utf-16"), "not UTF-8"),
        (b"a = b + c\n" * 50_000, "longer than"),
        (b"t\tA\n" + b"1e+00\t-2.5\n" * 50_000, "quote a pattern"),
    ],
    ids=["line", "empty", "encoding", "huge", "data"],
)
def test_a_bad_model_file(run, folder, content, complaint):
    (folder / "model.txt").write_bytes(content)
    assert complaint in run("fit k.csv model.txt", 2).err


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("k.csv model.txt --save model.txt", "is an input"),
        (f"{TABLES} -o b.csv", "is an input"),
        ("k.csv lost.txt", "no model file"),
        ("a.csv line b.csv", "b.csv has no model"),
        ("a.csv b.csv k.csv line", "quote a pattern"),
        ("a.csv a - b", "in quotes"),
        (f"{TABLES} --by time", "is for one table"),
        ("k.csv model.txt --sigma A=1", "for each of them"),
        ("k.csv model.txt --part A", "has no effect"),
        ("k.csv model.txt --part C --predict 1", "Use one of: A, B, rate"),
        ("k.csv model.txt --part A,B --plot p.png", "draws one --part"),
    ],
)
def test_refusals(run, line, complaint):
    assert complaint in run(f"fit {line}", 2).err


def test_several_tables_share_parameters_by_name(run):
    found = run(f"fit {TABLES} --predict 2 --save fit.json --json").json
    assert found["params"] == pytest.approx({"a": 5, "k": 0.5, "b": 500}, rel=1e-3)
    assert [record["at"] for record in found["predictions"]] == [{"time": 2}, {"hours": 2}]
    outcome = run("predict fit.json b.csv")
    np.testing.assert_allclose(printed_table(outcome)["y2_prediction"], 500 * (1 - LEFT), rtol=1e-3)
    assert "y1" in outcome.err and "--part" in run("predict fit.json b.csv --invert", 2).err


def test_sigma_by_output(run):
    found, table = run("fit k.csv model.txt --sigma A=1e-4,B=err --json").json, pd.read_csv("k.csv")
    p = found["params"]
    a = p["A0"] * np.exp(-p["k"] * T)
    residuals = np.r_[(table.A - a) / 1e-4, (table.B - p["c"] * (p["A0"] - a)) / 0.01]
    assert found["rss"] == pytest.approx(residuals @ residuals)


def test_an_equals_sign_in_a_formula_or_a_column_names_no_output(run):
    write("w.csv", **{"x": [0, 1], "y": [1, 4], "w (k=2)": [1, 2]})
    for weights in ("where(x==1, 2, 1)", "w (k=2)", "`w (k=2)`"):
        found = run(f"fit w.csv 'y = c + 0*x' --weights '{weights}' --json").json
        assert found["params"]["c"] == pytest.approx(3)


def test_a_key_may_end_in_a_star(run):
    p = run('fit spectrum.csv "gaussian[2] + line" --fixed "sigma*=8" --bounds "height*=0:20" --json').json[
        "params"
    ]
    assert [p["sigma1"], p["sigma2"], p["height1"], p["height2"]] == pytest.approx([8, 8, 20, 20])


def test_each_output_is_answered_for_or_the_part_that_is_named(run):
    found = run("fit k.csv model.txt --predict 2 --invert 2.5 --save fit.json -o row.csv --json").json
    values = {record["part"]: record["value"] for record in found["predictions"]}
    assert values == pytest.approx({"A": 5 / np.e, "B": 500 * (1 - 1 / np.e)}, rel=1e-3)
    assert pd.read_csv("row.csv")["t at A = 2.5"][0] == pytest.approx(2 * np.log(2), rel=1e-3)
    assert "prediction band" not in run("predict fit.json 2 --part rate").out
    rates = printed_table(run("predict fit.json k.csv --part rate"))
    np.testing.assert_allclose(rates["prediction"], 2.5 * LEFT, rtol=1e-3)
    times = printed_table(run("predict fit.json k.csv --invert"))[1:20]
    np.testing.assert_allclose(times[["A_t", "B_t"]], times[["t", "t"]], atol=0.01)


def test_a_complex_output_has_two_sets_of_columns(run):
    outcome = run('fit z.csv "real + 1j*imag = R0 + R1/(1 + 1j*w*tau)" --predict 1 --save fit.json --explain')
    assert "at w = 1: real = " in outcome.out and "at w = 1: imag = -" in outcome.out
    table = printed_table(run("predict fit.json z.csv"))
    np.testing.assert_allclose(
        table.real_prediction + 1j * table.imag_prediction, 10 + 200 / (1 + 1j * T), rtol=1e-4
    )


def test_a_shape_gives_distances(run):
    run('fit o.csv "(x - a)^2 + (y - b)^2 = r^2" --save fit.json')
    [record] = run("predict fit.json x=4,y=6 --json").json["predictions"]
    assert (record["part"], record["value"]) == ("distance", pytest.approx(2, abs=1e-3))
    assert printed_table(run("predict fit.json o.csv"))["distance"].abs().max() < 1e-3

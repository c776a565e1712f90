"""`nth(…)` in `where` picks the rows that a mask picks."""

from pathlib import Path

import dask.array
import numpy as np
import pytest

import gradfit
from gradfit import InputError
from gradfit.cli.app import main
from gradfit.tables import table as tables

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def data(random):
    x = np.arange(30.0)
    return {"x": x, "y": 2 * x + random.normal(size=30), "g": np.array(["nth(1)", "b"] * 15, object)}


@pytest.mark.parametrize(
    "where, kept",
    [
        ("not nth(1, 30)", range(1, 29)),
        ("nth(2:5, 4 : 8,20)", [1, 2, 3, 4, 5, 6, 7, 19]),
        ("nth(25:99)", range(24, 30)),
        ("x > 20 and not nth(23) or nth(1)", [0, 21, *range(23, 30)]),
        ('g == "nth(1)" and not nth(1)', range(2, 30, 2)),
    ],
)
def test_positions_count_from_one(data, where, kept):
    fit, kept = gradfit.fit("line", "x", "y", data=data, where=where), list(kept)
    assert fit.rows["used"] == len(kept)
    assert list(fit.params.values()) == pytest.approx(np.polyfit(data["x"][kept], data["y"][kept], 1))


def test_a_list_may_be_longer_than_a_formula():
    x = np.arange(100_000.0)
    where = f"not nth({', '.join(map(str, range(1, 100_000, 2)))})"
    assert gradfit.fit("line", x, x % 2, where=where).params == pytest.approx({"w": 0, "b": 1})


def test_positions_run_through_the_pieces_of_a_large_file(data, tmp_path, monkeypatch):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n" + "".join(f"{k},{k % 2}\n" for k in range(3000)))
    monkeypatch.setattr(tables, "LARGE_BYTES", 100)
    monkeypatch.setattr(tables, "PIECE_ROWS", 500)
    assert gradfit.read(path).large
    fit = gradfit.fit("line", data=path, where="nth(2, 1500, 3000)")
    assert fit.ranges["x"] == (1, 2999) and fit.rows["used"] == 3


def test_positions_run_through_groups_and_tables(data):
    fits = gradfit.fit_many("line", "x", "y", data=data, by="g", where="not nth(2, 4)")
    assert [fit.ranges["x"][0] for fit in fits] == [0, 5]
    both = gradfit.fit(["a*x", "a*x + c"], "x", "y", data=[data, data], where="not nth(1, 31:40)")
    assert [len(both.parts[name].residuals) for name in both.outputs] == [29, 20]


def test_positions_go_with_a_complex_column():
    x = np.arange(1.0, 11)
    fit = gradfit.fit("z = a*x + 1j*b", data={"x": x, "z": x + 2j}, where="re(z) > 2 and not nth(9:10)")
    assert fit.ranges["x"] == (3, 8)


def test_a_dose_stays_though_its_row_is_left_out():
    model = "dG/dt = -ka*G; G(0) = 0; G += dose; dA/dt = ka*G - ke*A; A(0) = 0; conc = A/v"
    path = EXAMPLES / "doses.csv"
    whole, without = (
        gradfit.fit(model, data=path, where="subject == 1" + w) for w in ("", " and not nth(1)")
    )
    assert without.params == pytest.approx(whole.params)


@pytest.mark.parametrize("listed", ["", "0", "5:3", "x", "1.5", "-1", "1,,2"])
def test_a_wrong_list_is_refused(data, listed):
    with pytest.raises(InputError, match="nth takes positions"):
        gradfit.fit("line", "x", "y", data=data, where=f"nth({listed})")


def test_positions_are_refused_where_they_mean_nothing(data):
    with pytest.raises(InputError, match="only in where"):
        gradfit.fit("line", "x", "y", data=data, weights="nth(3)")
    with pytest.raises(InputError, match="no known positions"):
        gradfit.fit("line", *[dask.array.from_array(data[name], 10) for name in "xy"], where="nth(1:9)")


def test_the_command_says_if_the_file_of_a_condition_is_missing(capsys, tmp_path):
    with pytest.raises(SystemExit) as ended:
        main(["fit", str(EXAMPLES / "decay.csv"), "--where", str(tmp_path / "absent.txt")])
    assert ended.value.code == 2 and "Cannot read the condition" in capsys.readouterr().err

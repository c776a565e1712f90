"""Conditions on durations, and words in the rows that a condition leaves out."""

import numpy as np
import pandas as pd
import pytest

import gradfit
from gradfit import InputError
from gradfit.tables import table

HOURS = np.array([2, 4, 8, 12, 18, 24, 36])
Y = np.array([9.1, 8.0, 6.2, 3.9, 1.2, 7, 7])
EARLY = pytest.approx(np.polyfit(HOURS[:5], Y[:5], 1))


def values(fit):
    return [np.ravel(value)[0] for value in fit.params.values()]


@pytest.mark.parametrize(
    "where",
    [
        "t < 20",
        "20 > x",
        "t*t < 400",
        "t - 2 <= 16",
        "1 < t/2 + 1 < 11",
        't < "19:30:00"',
        "not t >= 24 and y > 0",
    ],
)
def test_a_duration_is_compared_in_the_unit_of_the_fit(where, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("t,y\n" + "".join(f"{hour}:00:00,{y}\n" for hour, y in zip(HOURS, Y)))
    frame = pd.DataFrame({"t": pd.to_timedelta(HOURS, "h"), "y": Y})
    for data in (path, frame):
        assert values(gradfit.fit("line", data=data, where=where)) == EARLY
    assert values(gradfit.fit_many("line", data=frame.assign(g="a"), by="g", where=where)) == EARLY


def test_a_number_is_not_compared_with_a_time_that_has_no_unit():
    data = {"x": HOURS, "y": Y, "t": HOURS.astype("m8[h]"), "day": HOURS.astype("M8[D]")}
    assert values(gradfit.fit("line", data=data, where='t < "20:00"')) == EARLY
    for model, where in (("line", "t < 20"), ("y = w*day + b", "day < 1970-1-20")):
        with pytest.raises(InputError, match="in quotes"):
            gradfit.fit(model, data=data, where=where)


@pytest.fixture(params=["file", "files", "list", "pandas", "workbook"])
def with_words(request, tmp_path):
    frame = pd.DataFrame({"t": HOURS, "y": [*Y[:5], "BLQ", "BLQ"], "g": "a"})
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame[:3].to_csv(tmp_path / "part1.csv", index=False)
    frame[3:].to_csv(tmp_path / "part2.csv", index=False)
    frame.to_excel(tmp_path / "all.xlsx", index=False)
    return {
        "file": tmp_path / "all.csv",
        "files": tmp_path / "part*.csv",
        "list": frame.to_dict("list"),
        "pandas": pd.read_csv(tmp_path / "all.csv"),
        "workbook": tmp_path / "all.xlsx",
    }[request.param]


@pytest.mark.parametrize("where", ["t < 20", HOURS < 20, 'y != "BLQ"', "y > 0 and t < 20"], ids=str)
def test_a_word_in_a_row_that_is_left_out(with_words, where):
    fit = gradfit.fit("line", data=with_words, where=where)
    assert values(fit) == EARLY and fit.rows["excluded"] == 2
    assert values(gradfit.fit_many("line", data=with_words, by="g", where=where)) == EARLY


@pytest.mark.parametrize("where", ["t < 30", "y > 0"])
def test_a_word_in_a_row_that_may_be_used_is_refused(with_words, where):
    with pytest.raises(InputError, match="BLQ"):
        gradfit.fit("line", data=with_words, where=where)


def traced(x, w, b):
    return w * x + b


def untraced(x, w, b):
    return np.array([w * float(value) + b for value in x])


@pytest.mark.parametrize("model", ["w*t + b", traced, untraced])
@pytest.mark.parametrize("source", ["file", "pieces", "dates in pieces"])
@pytest.mark.parametrize("row", [3, 2500])
def test_a_word_in_x_in_a_row_that_is_left_out(monkeypatch, tmp_path, model, source, row):
    if source != "file":
        monkeypatch.setattr(table, "LARGE_BYTES", 0)
        monkeypatch.setattr(table, "PIECE_ROWS", 100)
    times = np.arange(3000) + (np.datetime64("2020-01-01") if "dates" in source else 0)
    rows = [f"{t},{2 * k},1,a\n" for k, t in enumerate(times)]
    rows[row] = "lost,7,0,a\n"
    (path := tmp_path / "a.csv").write_text("t,y,good,g\n" + "".join(rows))
    options = {"x": "t", "y": "y", "data": path}
    if model is not untraced or source == "file":
        assert gradfit.fit(model, where="good == 1", **options).rss < 1e-6
    assert gradfit.fit_many(model, by="g", where="good == 1", **options).rss[0] < 1e-6
    with pytest.raises(InputError, match=f"'lost' in row {row + 2}"):
        gradfit.fit_many(model, by="g", where="good >= 0", **options)

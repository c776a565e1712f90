"""Times written without a zone are in that of their column, as in pandas."""

from datetime import datetime, timedelta, timezone

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gradfit

NOON = "2024-06-01 12:00"
ZONES = ["America/New_York", "dateutil/Asia/Tokyo", timezone(timedelta(hours=-3.5)), "UTC"]


def day(zone="America/New_York"):
    """y is the hour on the local clock."""
    return pd.DataFrame(
        {"t": pd.date_range("2024-06-01", periods=24, freq="h", tz=zone), "y": np.arange(24.0)}
    )


def parquet(frame, folder):
    frame.to_parquet(folder / "day.parquet")
    return folder / "day.parquet"


HOLDERS = {
    "pandas": lambda frame, _: frame,
    "index": lambda frame, _: frame.set_index("t"),
    "objects": lambda frame, _: {name: list(column) for name, column in frame.items()},
    "polars": lambda frame, _: pl.from_pandas(frame),
    "arrow": lambda frame, _: pa.table(frame),
    "dask": lambda frame, _: dd.from_pandas(frame, 3),
    "parquet": parquet,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_where_and_predict_read_the_zone_from_any_table(holder, tmp_path):
    frame = day().assign(hour=np.arange(24.0), well=["a", "b"] * 12)
    data, where = HOLDERS[holder](frame, tmp_path), f't >= "{NOON}"'
    for x in ("hour", "t"):
        fit = gradfit.fit("line", data=data, x=x, y="y", where=where)
        assert fit.rows["used"] == (frame.t >= NOON).sum() == 12
        fits = gradfit.fit_many("line", data=data, x=x, y="y", where=where, by="well")
        assert fits["a"].rows["used"] == 6
    fit.save(tmp_path / "fit.json")
    for result in (fit, fits["b"], gradfit.load(tmp_path / "fit.json")):
        assert result.predict(NOON) == pytest.approx(12)
        assert result.predict(HOLDERS["pandas" if holder == "dask" else "objects"](frame, tmp_path))[
            5
        ] == pytest.approx(5)


@pytest.mark.parametrize("zone", ZONES)
def test_every_way_to_write_noon_is_noon(zone, tmp_path):
    frame = day(zone)
    fit, aware = gradfit.fit("line", frame.t, frame.y), frame.t[12:13]
    naive = aware.dt.tz_localize(None)
    naive.to_frame("x").assign(well=1).to_csv(tmp_path / "naive.csv", index=False)
    aware.to_frame("x").assign(well=1).to_csv(tmp_path / "aware.csv", index=False)
    for noon in (
        *([NOON], datetime(2024, 6, 1, 12), pd.Timestamp(NOON), naive, naive.to_frame("x")),
        *(
            aware,
            aware.to_frame("x"),
            aware[12],
            aware[12].isoformat(),
            aware.dt.tz_convert(None).to_numpy(),
            fit.invert(12)[0],
        ),
        *(gradfit.read(tmp_path / "naive.csv"), gradfit.read(tmp_path / "aware.csv")),
    ):
        assert fit.predict(noon) == pytest.approx(12), noon
    assert fit.predict("2024-06-02") == pytest.approx(24)
    many = gradfit.fit_many("line", frame.t, [frame.y, frame.y], where=f'x >= "{NOON}"')
    assert many[1].rows["used"] == 12 and many[1].predict(NOON) == pytest.approx(12)


def test_an_offset_overrules_the_zone():
    assert gradfit.fit("line", data=day(), where='t >= "2024-06-01 12:00Z"').rows["used"] == 16


@pytest.mark.parametrize("time", ["2024-03-10 02:30", "2024-11-03 01:30"])
def test_a_time_that_the_clocks_skip_or_repeat_is_refused(time):
    with pytest.raises(gradfit.InputError, match="skip or repeat"):
        gradfit.fit("line", data=day()).predict(time)
    with pytest.raises(gradfit.InputError, match="skip or repeat"):
        gradfit.fit("line", data=day(), where=f't != "{time}"')

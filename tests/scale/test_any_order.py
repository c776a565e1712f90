"""Sources whose rows come in another order in each pass, and late threads."""

import os
import subprocess
import sys

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest

import gradfit
from gradfit.tables import table
from gradfit.tables.memory import MemoryTable

X = np.linspace(0, 4, 40_000)
Y = 2 * X + np.random.default_rng(0).normal(0, 0.1, len(X))
LINE = pytest.approx(dict(zip("wb", np.polyfit(X, Y, 1))), rel=1e-8)
ROWS = {"x": X, "y": Y, "g": np.arange(len(X)) % 50}
GROUPS = {"g": np.arange(50), "s": np.ones(50)}


@pytest.mark.parametrize("reorder", ["merge", "sort_values", "set_index", "shuffle"])
def test_a_shuffled_dask_frame_and_its_series(reorder):
    frame, groups = (dask.dataframe.from_pandas(pd.DataFrame(data), 4) for data in (ROWS, GROUPS))
    frame = frame.merge(groups, on="g") if reorder == "merge" else getattr(frame, reorder)("g")
    fit = gradfit.fit("line", data=frame, where=frame.x >= 0)
    assert fit.params == LINE and np.sum(fit.residuals**2) == pytest.approx(fit.rss)
    assert gradfit.fit("line", frame.x, frame.y, weights=frame.x * 0 + 1).params == LINE


def test_dask_series_are_paired_by_label():
    frame = dask.dataframe.from_pandas(pd.DataFrame(ROWS), 4)
    assert gradfit.fit("line", frame.x, frame.sort_values("g").y).params == LINE


def test_a_large_polars_join(monkeypatch):
    monkeypatch.setattr(table, "LARGE_BYTES", 1000)
    monkeypatch.setattr(table, "PIECE_ROWS", 7000)
    query = pl.LazyFrame(ROWS).join(pl.LazyFrame(GROUPS), on="g").unique()
    assert gradfit.fit("line", data=query, sigma="s").params == LINE


class Dealt(table.LargeTable):
    """A table that is shuffled and cut anew for each pass."""

    def __init__(self):
        self.names, self.units, self.y, self.random = ("x", "y"), {}, Y.copy(), np.random.default_rng(0)

    def pieces(self, names):
        for rows in np.array_split(self.random.permutation(len(X)), self.random.integers(2, 9)):
            yield MemoryTable({"x": X[rows], "y": self.y[rows]}, self.names)


@pytest.mark.parametrize("change", [np.negative, np.flip, lambda y: y + (X == 0)])
def test_another_order_is_no_change_but_other_values_are(change):
    data = Dealt()
    fit = gradfit.fit("line", data=data)
    assert fit.params == LINE
    assert np.sort(fit.residuals) == pytest.approx(np.sort(Y - np.polyval(np.polyfit(X, Y, 1), X)), abs=1e-8)
    data.y = change(Y)
    with pytest.raises(gradfit.InputError, match="have changed"):
        _ = fit.residuals


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize("before", ["job()", ""])
def test_a_thread_that_outlives_the_main_one(before, tmp_path):
    np.savetxt(tmp_path / "a.csv", np.column_stack([X, 2 * X]), delimiter=",")
    code = f"""
import threading, gradfit
def job():
    fit = gradfit.fit("line", data="a.csv")
    print(round(fit.params["w"], 9), round(fit.interval("w")[0], 9))
{before}
threading.Thread(target=lambda: (threading.main_thread().join(), job())).start()
"""
    assert set(python("-c", code, cwd=tmp_path, env=os.environ | {"GRADFIT_THREADS": "2"})) == {"2.0"}

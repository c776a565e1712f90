"""Data that is read in pieces, or lies on a cluster, gives the fit of the same data in memory."""

import os
import signal
import threading
import tracemalloc

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

import gradfit
from gradfit import InputError
from gradfit.tables import table

ROWS = 90_000
X = np.linspace(0, 10, ROWS)
Y = 3 * np.exp(-((X - 8) ** 2) / 0.1) + 1 + np.random.default_rng(0).normal(0, 0.1, ROWS)
Y[::1000] = np.nan
DATA = {"x": X, "y": Y, "s": 0.1 + X / 1000}


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(table, "LARGE_BYTES", 100_000)
    monkeypatch.setattr(table, "PIECE_ROWS", 20_000)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def assert_same(fit, expected):
    assert fit.params == pytest.approx(expected.params, rel=1e-9)
    assert fit.errors == pytest.approx(expected.errors, rel=1e-9)
    assert (fit.rss, fit.r2, fit.aicc) == pytest.approx((expected.rss, expected.r2, expected.aicc), rel=1e-9)
    assert fit.notes == expected.notes


@pytest.mark.parametrize("name", ["data.parquet", "data.csv", "part*.parquet"])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gaussian", {"sigma": "s", "where": "x > 3"}),
        ("gaussian", {"loss": "huber"}),
        ("poly5", {}),
        ("poly", {}),
    ],
)
def test_a_large_file_sorted_by_x(name, model, options, tmp_path, small_pieces):
    frame = pl.DataFrame(DATA)
    frame.write_csv(tmp_path / "data.csv")
    for file, part in (("data", frame), ("part1", frame[:50_000]), ("part2", frame[50_000:])):
        part.write_parquet(tmp_path / f"{file}.parquet")
    assert gradfit.read(tmp_path / name).large
    assert_same(gradfit.fit(model, data=tmp_path / name, **options), gradfit.fit(model, data=DATA, **options))


def test_dates_in_pieces_have_one_origin_and_the_plot_is_drawn(tmp_path, small_pieces):
    data = {"time": np.datetime64("2024-01-01", "ms") + (X[::-1] * 864e5).astype("timedelta64[ms]"), "y": Y}
    pl.DataFrame(data).write_parquet(tmp_path / "data.parquet")
    fit = gradfit.fit("gaussian", data=tmp_path / "data.parquet")
    assert_same(fit, gradfit.fit("gaussian", data=data))
    assert fit.plot(tmp_path / "fit.png").axes


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_memory_map_is_not_copied_whole(kind, tmp_path, small_pieces):
    x, y = np.memmap(tmp_path / "xy.bin", kind, "w+", shape=(2, 4_000_000))
    x[:] = np.linspace(0, 1, len(x))
    y[:] = 2 * x + 1
    tracemalloc.start()
    fit = gradfit.fit("line", x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.params == pytest.approx({"w": 2, "b": 1})
    assert peak < x.nbytes / 2


def test_dask_frames_and_arrays(client):
    frame = dask.dataframe.from_pandas(pd.DataFrame(DATA), npartitions=5)
    assert_same(gradfit.fit("gaussian", data=frame, sigma="s"), gradfit.fit("gaussian", data=DATA, sigma="s"))
    x, y, sigma = (
        dask.array.from_array(DATA[name], size) for name, size in zip("xys", (25_000, 40_000, 30_000))
    )
    assert_same(gradfit.fit("poly3", x, y, sigma=sigma), gradfit.fit("poly3", X, Y, sigma=DATA["s"]))
    few = frame.sample(frac=0.01, random_state=0)
    assert_same(gradfit.fit("gaussian", data=few), gradfit.fit("gaussian", data=few.compute()))
    with pytest.raises(InputError, match="partition 0"):
        gradfit.fit("y = w*x + b", data=frame.assign(y=1 / frame.x))


def test_a_threshold_in_pieces_and_on_a_cluster(client, tmp_path, small_pieces, random):
    model, data = "where(x < t, a, b)", {"x": X, "y": (X > 3.7) + random.normal(0, 0.5, ROWS)}
    pl.DataFrame(data).write_parquet(tmp_path / "step.parquet")
    for source in (tmp_path / "step.parquet", dask.dataframe.from_pandas(pd.DataFrame(data), npartitions=5)):
        assert_same(gradfit.fit(model, data=source), gradfit.fit(model, data=data))


def test_fit_many_maps_over_chunks(client, random):
    x = X[::3000]
    y = random.uniform(1, 2, (6, 20, 1)) * np.exp(-x / random.uniform(1, 3, (6, 20, 1))) + random.normal(
        0, 0.01, (6, 20, 30)
    )
    fits, expected = (
        gradfit.fit_many("decay", x, dask.array.from_array(y, (4, 9, 20))),
        gradfit.fit_many("decay", x, y),
    )
    assert fits.params["tau"] == pytest.approx(expected.params["tau"], rel=1e-8)
    assert fits[5, 19].params["tau"] == pytest.approx(expected.params["tau"][5, 19])


def test_a_worker_that_stops_in_mid_fit_changes_nothing(client):
    frame = dask.dataframe.from_pandas(pd.DataFrame(DATA), npartitions=6)
    start = {"height": 2, "center": 7.9, "sigma": 0.3, "offset": 0.5}
    victim = next(iter(client.cluster.workers.values()))
    first_process = victim.pid
    stopper = threading.Timer(0.02, os.kill, (first_process, signal.SIGTERM))

    def stop_a_worker(entry):
        if entry.step == 1:
            stopper.start()

    fit = gradfit.fit("gaussian", data=frame, start=start, callback=stop_a_worker)
    stopper.join()
    undisturbed = gradfit.fit("gaussian", data=frame, start=start, callback=lambda _: None)
    assert victim.pid != first_process
    assert (fit.params, fit.errors) == (undisturbed.params, undisturbed.errors)

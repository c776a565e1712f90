"""The other ways in: scikit-learn, files and the command."""

import sys
import tempfile
import time

import numpy as np
import polars as pl
from sklearn.linear_model import LinearRegression

import gradfit
from benchmarks.models import MODELS
from benchmarks.startup import COMMAND, process
from benchmarks.timing import duration, heading, race
from gradfit.sklearn import GradientRegressor


def regressor(rows, columns, target):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(rows, columns)), random.normal(size=rows)
    peers = {"`LinearRegression`": lambda: LinearRegression().fit(x, y)}
    race(f"`GradientRegressor`, {rows:,} × {columns}", lambda: GradientRegressor().fit(x, y), peers, target)


def reading(folder):
    path = f"{folder}/long.csv"
    pl.DataFrame(dict(zip("xy", MODELS["peak"].data(5_000_000)))).write_csv(path)

    def read():
        table = gradfit.read(path)
        return table["x"], table["y"]

    race("reading a CSV of 5,000,000 rows", read, {"Polars": lambda: pl.read_csv(path)}, 1 / 1.5)


# A small parent measures the command, since a child's peak memory starts at its parent's.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def large_file(folder, rows):
    """Sorted by x, with no start, statistics and a plot."""
    path = f"{folder}/large.parquet"
    pl.DataFrame(dict(zip("xy", MODELS["peak"].data(rows)))).write_parquet(path)
    began = time.perf_counter()
    done = process(
        sys.executable, "-c", MEASURE, COMMAND, "fit", path, "gaussian", "--plot", f"{folder}/fit.png"
    )()
    print(
        f"| {rows:,} | {duration(time.perf_counter() - began)} | {int(done.stdout) * 1024 / 1e6:.0f} MB |",
        flush=True,
    )


def run():
    heading()
    for shape in ((200, 5, 2), (500_000, 20, 2)):
        regressor(*shape)
    with tempfile.TemporaryDirectory() as folder:
        reading(folder)
        print("\n| rows of Parquet, by the command | time | peak memory |\n|---|---|---|")
        for rows in (5_000_000, 20_000_000, 50_000_000):
            large_file(folder, rows)

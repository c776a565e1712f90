"""The other ways in: `curve_fit`, scikit-learn, files and the command."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy import optimize, special
from sklearn.linear_model import LinearRegression

import gradfit
from benchmarks.models import MODELS
from benchmarks.timing import best_times, check_same, duration, heading, race, row
from gradfit.sklearn import GradientRegressor

COMMAND = str(Path(sys.executable).with_name("gradfit"))
HOUSES = str(Path(__file__).parents[1] / "examples" / "houses.csv")
SCRIPT = """
import sys, pandas, lmfit
table = pandas.read_csv(sys.argv[1])
print(lmfit.Model(lambda x, w, b: w*x + b).fit(table.price, x=table.area, w=1, b=1).fit_report())
"""
UNTRACEABLE = {  # because of np.asarray
    "a Bessel function": (
        lambda x, a, k, c: a * special.j0(np.asarray(k * x)) + c,
        [2, 1.1, 0.5],
        [1.7, 1.15, 0.3],
    ),
    "a Voigt profile": (
        lambda x, a, m, s, g: a * special.voigt_profile(np.asarray(x - m), s, g),
        [5, 5, 0.6, 0.4],
        [4, 5.2, 0.7, 0.3],
    ),
}


def drop_in(name, function, x, y, start, target):
    jobs = [lambda fit=fit: fit(function, x, y, start)[0] for fit in (gradfit.curve_fit, optimize.curve_fit)]
    check_same(jobs[0](), jobs[1](), 1e-3)
    race(f"`gradfit.curve_fit`, {name}, {len(x):,} rows", jobs[0], {"SciPy's": jobs[1]}, target)


def regressor(rows, columns, target):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(rows, columns)), random.normal(size=rows)
    peers = {"`LinearRegression`": lambda: LinearRegression().fit(x, y)}
    race(f"`GradientRegressor`, {rows:,} × {columns}", lambda: GradientRegressor().fit(x, y), peers, target)


def process(*words):
    return lambda: subprocess.run(words, check=True, capture_output=True)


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
    for rows, target in ((100, 1.5), (1_000_000, 6)):
        for name, model in MODELS.items():
            drop_in(name, model.function, *model.data(rows), list(model.start.values()), target)
    for rows in (100, 10_000, 1_000_000):
        x = np.linspace(0.1, 10, rows)
        for name, (function, truth, start) in UNTRACEABLE.items():
            drop_in(
                name,
                function,
                x,
                function(x, *truth) + np.random.default_rng(0).normal(0, 0.03, rows),
                start,
                0.7,
            )
    for shape in ((200, 5, 2), (500_000, 20, 2)):
        regressor(*shape)
    script = {"a pandas and lmfit script": process(sys.executable, "-c", SCRIPT, HOUSES)}
    race(
        "`gradfit fit` on a small CSV",
        process(COMMAND, "fit", HOUSES, "price = w*area + b"),
        script,
        1,
        least=7,
    )
    row("`gradfit --help`", *best_times(process(COMMAND, "--help")), "the limit", 0.3, 1)
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(
            [COMMAND, "fit", HOUSES],
            env={**os.environ, "NUMBA_CACHE_DIR": folder},
            check=True,
            capture_output=True,
        )
        row("the first run, with the compile", time.perf_counter() - began, "the limit", 25, 1)
        reading(folder)
        print("\n| rows of Parquet, by the command | time | peak memory |\n|---|---|---|")
        for rows in (5_000_000, 20_000_000, 50_000_000):
            large_file(folder, rows)

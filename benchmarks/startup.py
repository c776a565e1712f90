"""Whole processes, from the first line to the printed result."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gradfit
from benchmarks.timing import best_times, heading, race, row

COMMAND = str(Path(sys.executable).with_name("gradfit"))
HOUSES = str(Path(__file__).parents[1] / "examples" / "houses.csv")
LMFIT = """
import sys, pandas, lmfit
table = pandas.read_csv(sys.argv[1])
print(lmfit.Model(lambda x, w, b: w*x + b).fit(table.price, x=table.area, w=1, b=1).fit_report())
"""
DATA = """
import numpy as np
x = np.linspace(0, 10, 100)
y = 3*np.exp(-x/2) + 1 + np.random.default_rng(0).normal(0, 0.05, 100)
"""
OURS = """
import gradfit
print(gradfit.fit("a*exp(-x/tau) + c", x, y))
"""
DROP_IN = """
from {} import curve_fit
values, covariance = curve_fit(lambda x, a, tau, c: a*np.exp(-x/tau) + c, x, y, [2, 1, 0])
print(values, np.sqrt(np.diag(covariance)))
"""


def process(*words, **options):
    return lambda: subprocess.run(words, check=True, capture_output=True, **options)


def script(code):
    return process(sys.executable, "-c", DATA + code)


def run():
    compileall.compile_dir(Path(gradfit.__file__).parent, quiet=1)  # as pip has done for the peers
    heading()
    scipys = {"the same with SciPy": script(DROP_IN.format("scipy.optimize"))}
    race("a script with one `fit`, no start, and its report", script(OURS), scipys, 1.5, least=11)
    race("a script with one `gradfit.curve_fit`", script(DROP_IN.format("gradfit")), scipys, 1.5, least=11)
    lmfits = {"a pandas and lmfit script": process(sys.executable, "-c", LMFIT, HOUSES)}
    race(
        "`gradfit fit` on a small CSV",
        process(COMMAND, "fit", HOUSES, "price = w*area + b"),
        lmfits,
        2,
        least=7,
    )
    row("`gradfit --help`", *best_times(process(COMMAND, "--help")), "the limit", 0.3, 1)
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process(COMMAND, "fit", HOUSES, env={**os.environ, "NUMBA_CACHE_DIR": folder})()
        row("the first run, with the compile", time.perf_counter() - began, "the limit", 25, 1)

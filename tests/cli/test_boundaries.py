"""What the command may rely on, and how it meets the operating system."""

import ast
import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

import gradfit

SOURCES = {path.stem: ast.parse(path.read_text()) for path in Path(gradfit.__file__).parent.glob("cli/*.py")}


def test_no_private_member_is_used():
    """import-linter checks the imports."""
    for tree in SOURCES.values():
        members = {
            node.attr
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "super()", "os")
        }
        assert {name for name in members if name[0] == "_" != name[-1]} <= {"_asdict"}


def test_a_fit_tells_what_it_was_given_also_when_loaded():
    data = {"Time (s)": [0, 1, 2, 3, 4, 9], "v": [1, 3.1, None, 7, 8.9, 0]}
    fit = gradfit.fit("v = w*Time + b", data=data, where="Time < 5", fixed={"b": 1})
    fit.save("fit.json")
    for found in (fit, gradfit.load("fit.json")):
        assert (found.inputs, found.variables, found.target) == (["Time (s)"], ["Time"], "v")
        assert (found.fixed, found.method, found.clocks, found.knows_new_noise) == (["b"], None, {}, True)
        assert found.rows == {"read": 6, "used": 4, "excluded": 1, "missing": 1}
        assert found.ranges == {"Time (s)": (0, 4)}
        assert found.extrapolates([-1, 4, 5]).tolist() == [True, False, True] and not found.extrapolates(2)


def written(path):
    (row,) = csv.DictReader(Path(path).read_text().splitlines())
    return row


def test_answers_are_written_with_the_results(run):
    area, price = np.loadtxt("houses.csv", delimiter=",", skiprows=1, unpack=True)
    line = sm.OLS(price, sm.add_constant(area)).fit()
    run("fit houses.csv --derive 2*w --intervals --predict 120 --invert 2e6 -o out.csv")
    expected = {
        "2*w": 2 * line.params[1],
        "2*w_error": 2 * line.bse[1],
        "2*w_high": 2 * line.conf_int()[1, 1],
        "b_low": line.conf_int()[0, 0],
        "price at area = 120": line.predict([1, 120])[0],
        "price at area = 120 prediction_low": line.get_prediction([1, 120]).conf_int(obs=True)[0, 0],
        "area at price = 2000000": (2e6 - line.params[0]) / line.params[1],
    }
    assert {name: float(written("out.csv")[name]) for name in expected} == pytest.approx(expected)


def test_a_question_with_no_answer_does_not_cost_the_file(run):
    run("fit houses.csv --invert 1e99 -o out.csv", 2)
    assert written("out.csv")["status"] == "converged"


def run_after(setup, *arguments):
    code = f"{setup}\nfrom gradfit.cli.app import main\nmain()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_windows_does_not_take_a_formula_for_a_pattern():
    Path("a.x").touch()
    setup = "import os, types, typer.core; typer.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'})"
    assert run_after(setup, "gradient", "a*x").stdout.startswith("f = a*x")


@pytest.mark.parametrize("arguments", [["models"], ["--help"]])
def test_a_closed_pipe_as_windows_reports_it(arguments):
    setup = """
import errno, io, sys
class Closed(io.TextIOWrapper):
    def write(self, text):
        raise OSError(errno.EINVAL, "Invalid argument")
sys.stdout = Closed(sys.stdout.detach())
"""
    done = run_after(setup, *arguments)
    assert (done.returncode, done.stderr) == (141, "")


def test_sigterm_while_writing_leaves_nothing(folder):
    before = set(folder.iterdir())
    setup = "import pathlib, signal; pathlib.Path.replace = lambda *_: signal.raise_signal(signal.SIGTERM)"
    done = run_after(setup, "fit", "houses.csv", "-o", "out.csv")
    assert (done.returncode, done.stderr, set(folder.iterdir())) == (143, "", before)

"""What only a real process shows."""

import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "gradfit"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "polars"}),
        (["fit", "houses.csv", "--predict", "120"], {"matplotlib", "sympy", "scipy.stats", "pandas"}),
    ],
)
def test_heavy_libraries_load_only_when_used(arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported and not imported & unwanted


def test_an_ascii_terminal_and_a_pipe_in():
    done = subprocess.run(
        [*COMMAND, "fit", "-"],
        input="面积,y\n0,1\n1,3.1\n2,5\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b" +/- " in done.stdout and b"R^2" in done.stdout


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "fit", "houses.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gradfit
from gradfit.cli import values
from gradfit.cli.app import main


def test_gradient(run):
    out = run("gradient 'x^2 + y^2' --at x=1,y=1 --direction x=-1 --plot a.png").out
    assert "∂f/∂x = 2*x = 2\n" in out and out.endswith("slope along (x = -1, y = 0): -2\n")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    found = run("gradient '-cos(x)' --at -pi/2 --json").json
    assert (found["formulas"], found["gradient"]) == ({"x": "sin(x)"}, {"x": -1})
    assert "Add --at" in run("gradient x --direction x=1", 2).err


def test_minimize(run):
    found = run("minimize '-h*exp(-(x - 2)^2)' --bounds h=0:3 --json").json
    assert (found["params"], found["value"]) == (pytest.approx({"h": 3, "x": 2}), pytest.approx(-3))
    assert "no minimum" in run("minimize -x^2", 1).out
    line = "minimize x^2 --start 1 --method gd --learning-rate 0.1,0.2 --epochs 2 --json"
    line += " --plot a.png --animate a.gif"
    assert [each["params"]["x"] for each in run(line).json["runs"]] == pytest.approx([0.8**2, 0.6**2])
    assert Path("a.gif").read_bytes().startswith(b"GIF") and Path("a.png").exists()


def test_taylor(run):
    assert run("taylor 'sin(x)' --order 3 --plot a.png").out == "sin(x) ≈ x - x^3/6\n"
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert run("taylor 'exp(t)' --at t=-1 --order 1 --json").json["coefficients"] == pytest.approx(
        [1 / math.e] * 2
    )
    assert "from 0 to 50" in run("taylor x --order 51", 2).err


def test_models(run):
    assert run("models --json").json["decay"]["formula"] == "amplitude*exp(-x/tau) + offset"
    assert "vmax*x/(km + x)" in run("models").out


def test_demo(run):
    out = run("demo").out
    for name, degree in (("line", 1), ("wave", 5)):
        x, y = np.loadtxt(f"gradfit-demo/{name}.csv", delimiter=",", skiprows=1, unpack=True)
        assert f"{np.mean((np.polyval(np.polyfit(x, y, degree), x) - y) ** 2):.5g}\n" in out
        assert Path(f"gradfit-demo/{name}.png").exists() and Path(f"gradfit-demo/{name}.gif").exists()
    assert "Cannot make" in run("demo wave.csv", 2).err


def test_version_and_help(run):
    assert run("--version").out == f"gradfit {gradfit.__version__}\n"
    assert "--learning-rate" in run("fit -h").out
    assert "--start" in run("fit wave.csv --strat w=1", 2).err


def test_ctrl_c(run, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(gradfit, "fit", interrupted)
    assert run("fit wave.csv", 130)[1:] == ("", "")


@given(
    st.dictionaries(st.text("aτ_ ,(", min_size=1).map("k{}1".format), st.floats(allow_nan=False), min_size=1)
)
def test_pairs_read_back(pairs):
    texts = [f"`{name}`={value!r}" for name, value in pairs.items()]
    assert values.named(texts, "--start", values.number) == pairs
    assert values.named([", ".join(texts)], "--start", values.number) == pairs


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from("x y start fixed bounds sigma weights where predict invert derive method by".split()),  # noqa: SIM905
    st.lists(st.sampled_from([*"xyw=,:-1(`", "", " ", "0", "1e999", "nan", "1e308"]), max_size=5).map(
        "".join
    ),
)
def test_any_text_in_an_option_ends_in_a_status(option, text):
    with pytest.raises(SystemExit) as ended:
        main(["fit", "wave.csv", f"--{option}", text])
    assert ended.value.code in (0, 1, 2)

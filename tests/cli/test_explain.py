import numpy as np
import pytest


def steps(run, options):
    text = run(f"fit wave.csv {options} --explain --json").json["explanation"]
    lines = text.partition("The first steps\n")[2].splitlines()[1:]
    return text, np.array([line.split() for line in lines if line.split()[0].isdigit()], float)


@pytest.fixture
def wave():
    return np.loadtxt("wave.csv", delimiter=",", skiprows=1, unpack=True)


@pytest.mark.parametrize(
    ("options", "batch", "memory"),
    [("gd", 100, 0), ("sgd --no-shuffle", 1, 0), ("nesterov --batch-size 7 --no-shuffle", 7, 0.9)],
)
def test_the_steps_are_those_of_a_plain_loop(run, wave, options, batch, memory):
    text, shown = steps(run, f"--start w=1,b=2 --learning-rate 0.1 --method {options}")
    assert "∂J/∂w = (2/n) Σ (f - y)*x\n  ∂J/∂b = (2/n) Σ (f - y)\n" in text
    (x, y), point, m = wave, np.array([1.0, 2.0]), 0
    basis = np.column_stack([x, np.ones(100)])
    for step in range(4):
        rows = np.arange(step * batch, (step + 1) * batch) % 100
        g = 2 * (basis[rows] @ (point - memory * m) - y[rows]) @ basis[rows] / batch
        assert shown[step] == pytest.approx([step, np.mean((basis @ point - y) ** 2), *point, *g], rel=1e-5)
        m = memory * m + 0.1 * g
        point = point - m


def test_shuffled_steps_are_those_of_the_run(run):
    options = "--start w=1,b=2 --method sgd --batch-size 50 --seed 3 --learning-rate 0.1"
    _, shown = steps(run, options)
    ended = run(f"fit wave.csv {options} --epochs 1 --json").json["params"]
    assert shown[1, 2:4] - 0.1 * shown[1, 4:] == pytest.approx(list(ended.values()), rel=1e-5)


def test_the_default_solver_shows_the_users_coefficients(run, wave):
    text, shown = steps(run, "poly2")
    assert "Levenberg–Marquardt" in text
    assert shown[-1, 2:5] == pytest.approx(np.polyfit(*wave, 2)[::-1], rel=1e-5)
    assert shown[-1, 5:] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    "options", ["--loss poisson", "--loss relative", "--loss huber --sigma 2", "--method adam"]
)
def test_the_loss_falls_in_any_kind_of_fit(run, options):
    _, shown = steps(run, f"--start w=1,b=2 {options}")
    assert shown[-1, 1] < shown[0, 1]

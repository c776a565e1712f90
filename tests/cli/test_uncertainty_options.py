"""--sigma-x, --bootstrap and --contour give what the library gives."""

import numpy as np
import pytest

import gradfit

FIT = "fit decay.csv decay"


@pytest.mark.parametrize("option", ["0.05", "time=0.05", '"0.05 + 0*time"', '"x=0.05*(time>=0)"'])
def test_sigma_x_is_a_number_or_a_formula_for_any_input(run, option):
    expected = gradfit.fit("decay", data="decay.csv", sigma=0.1, sigma_x=0.05)
    assert run(f"{FIT} --sigma 0.1 --sigma-x {option} --json").json["params"] == pytest.approx(
        expected.params
    )


def test_bootstrap_intervals_are_printed_and_written(run):
    expected = gradfit.fit("decay", data="decay.csv").bootstrap(200, 5).interval("tau", 0.9)
    line = f"{FIT} --bootstrap 200 --seed 5 --level 0.9"
    assert run(f"{line} --json").json["bootstrap"]["intervals"]["tau"] == list(expected)
    assert "90% bootstrap interval" in run(f"{line} -o out.csv").out
    np.testing.assert_allclose(gradfit.read("out.csv")["tau_bootstrap_low"], expected[0])


def test_a_contour_is_written(run, folder):
    run(f"{FIT} --contour tau offset region.svg --level 0.9")
    assert "90% region" in (folder / "region.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sigma-x 0.1", "needs sigma"),
        ("--bootstrap 0", "whole number"),
        ("--contour tau offset decay.csv", "decay.csv"),
        ("--contour tau k region.png", "two different free"),
        ("--by time --contour tau offset c.png", "is for one curve"),
    ],
)
def test_mistakes_are_refused(run, options, message):
    assert message in run(f"{FIT} {options}", 2).err

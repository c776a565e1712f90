import re

import numpy as np
import pytest

import gradfit
from benchmarks.nist import PROBLEMS, digits, problems

pytestmark = pytest.mark.skipif(not PROBLEMS.exists(), reason="NIST's files are not in ../shared/nist")


def each(kind):
    return pytest.mark.parametrize("problem", problems(kind), ids=lambda problem: problem["name"])


@each("nonlinear")
@pytest.mark.parametrize("start", [0, 1])
def test_certified_values_and_errors_from_each_start(problem, start):
    fit = gradfit.fit(problem["model"], data=problem["data"], start=problem["starts"][start], noise="white")
    assert fit.converged
    assert digits(fit.params, problem["params"]) >= 8
    assert digits(fit.errors, problem["errors"]) >= (2 if problem["name"] == "Lanczos1" else 6)


def test_the_runs_average_nine_and_a_half_digits():
    runs = [(p, start) for p in problems("nonlinear") for start in p["starts"]]
    assert (
        np.mean(
            [digits(gradfit.fit(p["model"], data=p["data"], start=s).params, p["params"]) for p, s in runs]
        )
        >= 9.5
    )


@each("linear")
def test_linear_problems(problem):
    fit = gradfit.fit(problem["model"], data=problem["data"], noise="white")
    assert digits(fit.params, problem["params"]) >= 9
    assert digits(fit.errors, problem["errors"]) >= 9


@each("nonlinear")
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_no_start_also_renamed_and_shuffled(problem, seed):
    model, data = problem["model"], problem["data"]
    if seed:
        random = np.random.default_rng(seed)
        names, order = random.permutation(list("ABCDFGHJKL")), random.permutation(len(data["y"]))
        model = re.sub(r"b(\d)", lambda match: names[int(match[1])], model)
        data = {name: np.array(column)[order] for name, column in data.items()}
    fit = gradfit.fit(model, data=data, noise="white")
    assert fit.converged
    assert fit.rss == pytest.approx(problem["rss"], rel=1e-8, abs=1e-24)

"""Public data with published answers, and synthetic families, all with no start."""

import json

import numpy as np
import pytest

import gradfit
from benchmarks.nist import PROBLEMS
from benchmarks.system_cases import FAMILIES

FOLDER = PROBLEMS.parents[1] / "reference"
CURVES = json.loads((FOLDER / "curves.json").read_text()) if FOLDER.exists() else []
needs_files = pytest.mark.skipif(not CURVES, reason="the public data are not in ../shared/reference")


@pytest.mark.parametrize("problem", CURVES, ids=lambda problem: problem["name"])
def test_a_published_problem_is_solved(problem):
    fit = gradfit.fit(problem["model"], data=problem["data"], **problem["options"])
    assert fit.converged and fit.rss == pytest.approx(problem["rss"], rel=1e-7)
    assert fit.params == pytest.approx(problem["params"], rel=1e-4)


@needs_files
def test_the_gold_doublet_has_the_areas_of_its_degeneracy():
    model = (
        "voigt[2] + line; center2 = center1 + split; sigma2 = sigma1; gamma2 = gamma1; ratio = area2/area1"
    )
    fit = gradfit.fit(model, data=FOLDER / "clean_Au_4f.csv")
    assert fit.params["split"] == pytest.approx(3.67, abs=0.02)
    assert fit.derived["ratio"][0] == pytest.approx(8 / 6, rel=0.12)


@needs_files
def test_two_lifetimes_with_their_measured_response():
    decay, response = (gradfit.read(FOLDER / name) for name in ("Atto550_DNA.txt", "irf.txt"))
    data = {"x": decay["Chan"] * 0.02743484, "y": decay["Data"], "irf": response["Data"]}
    fit = gradfit.fit("convolve(decay[2], irf, shift) + background", data=data, loss="poisson")
    assert (fit.params["tau1"], fit.params["tau2"]) == pytest.approx((1.4, 4.1), rel=0.1)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_synthetic_case_reaches_scipys_minimum_from_the_truth(family):
    case = FAMILIES[family](np.random.default_rng(7))
    fit = gradfit.fit(case.model, data=case.data, **case.options)
    assert case.squares(fit.params) <= case.least_squares() * (1.01 if "convolve" in case.model else 1 + 1e-5)
    if "parallel" in case.model:
        assert min(fit.params.values()) > 0

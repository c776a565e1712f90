"""Fits that gradfit 0.1.0 saved open whole, and a file whose basis was altered is refused."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import curve_fit

import gradfit

FOLDER = Path(__file__).with_name("released")
RELEASED = json.loads((FOLDER / "fits.json").read_bytes())
each_fit = pytest.mark.parametrize("name", RELEASED)


def new_points(name):
    at = RELEASED[name]["at"]
    return np.array(at, "datetime64[D]") if name == "dates" else at


def facts(report):
    """Without the values, whose rounding has changed, what needs the rows, and what later reports have gained."""
    lines = re.sub(r" \(p = \S+\)", "", report).splitlines()
    return [line for line in lines if " ± " not in line and not line.startswith(("loss ", "correlated "))]


@each_fit
def test_a_released_file_gives_what_its_fit_gave(name, tmp_path):
    expected, at, fit = RELEASED[name], new_points(name), gradfit.load(FOLDER / "fits" / f"{name}.json")
    assert (fit.params, fit.errors, fit.status) == (
        expected["params"],
        expected["errors"],
        expected["status"],
    )
    found = {
        key: getattr(fit, key) for key in ("rss", "r2", "aicc", "bic", "reduced_chi2", "dof", "covariance")
    }
    found |= {"predict": fit.predict(at), "confidence": fit.band(at), "losses": [s.loss for s in fit.history]}
    found["prediction"] = fit.band(at, "prediction") if fit.knows_new_noise else None
    for key, value in found.items():
        np.testing.assert_allclose(np.array(value, float), np.array(expected[key], float), 1e-9, err_msg=key)
    assert fit.derived == {key: pytest.approx(tuple(pair)) for key, pair in expected["derived"].items()}
    assert facts(str(fit)) == facts(expected["report"])
    fit.save(tmp_path / "again.json")
    assert str(gradfit.load(tmp_path / "again.json")) == str(fit)


@pytest.mark.parametrize("sigma", [None, 0.5])
def test_a_saved_curve_of_a_shared_fit_keeps_the_scatter_of_all(sigma, random, tmp_path):
    x = np.linspace(0, 1, 10)
    y = np.array([2 * x, 2 * x + 1]) + random.normal(0, [[0.01], [0.3]], (2, 10))
    *_, details, _, _ = curve_fit(
        lambda x, w, a, b: np.r_[w * x + a, w * x + b], x, y.ravel(), full_output=True
    )
    gradfit.fit_many("line", x, y, shared="w", sigma=sigma)[0].save(tmp_path / "fit.json")
    expected = np.sum(details["fvec"] ** 2) / 17 / (sigma or 1) ** 2
    assert gradfit.load(tmp_path / "fit.json").reduced_chi2 == pytest.approx(expected)


def alterations(node):
    """Changes each value below `node` in turn, and yields its place."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(value, dict | list):
            yield from ((key, *place) for place in alterations(value))
        elif value is not None:
            if isinstance(value, bool):
                node[key] = not value
            else:
                node[key] = 1.5 if isinstance(value, str) else value * 1.01 or 0.01
            yield (key,)
            node[key] = value


def opened_despite_alteration(source, path):
    document = json.loads(source.read_bytes())
    for place in alterations(document["basis"]):
        path.write_text(json.dumps(document))
        try:
            yield place, gradfit.load(path)
        except gradfit.InputError as error:
            assert "damaged" in str(error)


@each_fit
def test_a_new_file_with_any_value_of_its_basis_altered_is_refused(name, tmp_path):
    gradfit.load(FOLDER / "fits" / f"{name}.json").save(tmp_path / "new.json")
    assert [
        place for place, _ in opened_despite_alteration(tmp_path / "new.json", tmp_path / "fit.json")
    ] == []


@each_fit
def test_an_altered_released_file_is_refused_or_answers_as_before(name, tmp_path):
    """It has no checksum, so only what it says twice can be checked."""
    expected, at = RELEASED[name], new_points(name)
    wanted = [*expected["predict"], *np.ravel(expected["confidence"]), *expected["errors"].values()]
    source = FOLDER / "fits" / f"{name}.json"
    basis_errors = json.loads(source.read_bytes())["basis"]["errors"]
    for place, fit in opened_despite_alteration(source, tmp_path / "fit.json"):
        if place[0] == "root" and basis_errors[place[2]] == "inf":
            continue  # an infinite error says nothing of its column
        found = [*fit.predict(at), *np.ravel(fit.band(at)), *fit.errors.values()]
        assert found == pytest.approx(wanted, rel=1e-9), place

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit
from gradfit import InputError

VERSION_1 = Path(__file__).with_name("version1.json")
X = np.linspace(0.5, 6, 25)
Y = 6 * np.exp(-X / 2) + 1 + np.random.default_rng(2).normal(0, 0.1, 25)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("decay", {"sigma": 0.1}),
        ("poly4", {"loss": "huber"}),
        ("auto", {}),
        ("a*b*exp(-x/τ) + c", {"fixed": {"c": 1}, "bounds": {"τ": (0, 1.9)}}),
        ("log(y) = line", {"weights": X}),
        ("line", {"method": gradfit.Adam(learning_rate=0.1, epochs=30)}),
        ("2*x", {}),
    ],
)
def test_a_loaded_fit_gives_the_same_bits(model, options, tmp_path):
    fit = gradfit.fit(model, X, Y, **options)
    fit.save(tmp_path / "fit.json")
    json.loads((tmp_path / "fit.json").read_bytes(), parse_constant=pytest.fail)
    loaded = gradfit.load(tmp_path / "fit.json")
    for name in (
        "params",
        "errors",
        "rss",
        "r2",
        "dof",
        "aicc",
        "status",
        "notes",
        "history",
        "equation",
        "ranking",
        "derived",
    ):
        assert getattr(loaded, name) == getattr(fit, name), name
    assert [note.code for note in loaded.notes] == [note.code for note in fit.notes]
    assert np.array_equal(loaded.covariance, fit.covariance, equal_nan=True)
    assert np.array_equal(loaded.predict(X * 1.3), fit.predict(X * 1.3))
    assert np.array_equal(loaded.band(X, "prediction", sigma=0.1), fit.band(X, "prediction", sigma=0.1))
    assert str(loaded).splitlines()[:8] == str(fit).splitlines()[:8]
    with pytest.raises(InputError, match="holds no rows"):
        loaded.residuals  # noqa: B018
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "fit.json").read_bytes()


def test_a_version_1_file_opens():
    fit, document = gradfit.load(VERSION_1), json.loads(VERSION_1.read_bytes())
    amplitude, tau, offset = document["params"].values()
    assert fit.predict(X) == pytest.approx(amplitude * np.exp(-X / tau) + offset, rel=1e-14)
    assert fit.errors == document["errors"]
    assert fit.derived["half_life"] == pytest.approx(np.log(2) * np.array([tau, document["errors"]["tau"]]))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:300], "cut off"),
        (lambda text: "[" * 100_000, "cut off"),
        (lambda text: '{"a": 1}', "not a saved fit"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "Upgrade"),
        (lambda text: text.replace("exp(", "eval("), "damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_error(spoil, words, tmp_path):
    (tmp_path / "fit.json").write_text(spoil(VERSION_1.read_text()))
    with pytest.raises(InputError, match=words):
        gradfit.load(tmp_path / "fit.json")


def places(node):
    items = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return [place for key, child in items for place in [(node, key), *places(child)]]


@settings(max_examples=600)
@given(
    st.integers(0, 10**6), st.sampled_from([None, -1, 0, 1e308, 10**400, "nan", "x", "", [], [[1]], {}, True])
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_damage_gives_a_usable_fit_or_an_input_error(tmp_path_factory, choice, value):
    document = json.loads(VERSION_1.read_bytes())
    node, key = places(document)[choice % len(places(document))]
    node[key] = value
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(document))
    with contextlib.suppress(InputError):
        fit = gradfit.load(path)
        assert "status" in str(fit)
        assert fit.band(X, "prediction")[0].shape == X.shape


def test_a_fit_is_never_saved_over_its_data(tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n1,2\n2,4\n3,7\n")
    with pytest.raises(InputError, match="input"):
        gradfit.fit("line", data=tmp_path / "data.csv").save(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text().startswith("x,y")


@pytest.mark.parametrize("rows", [2, 3, 25])
@pytest.mark.parametrize(("model", "heading"), [("poly", "cross-validated error"), ("auto", "ΔBIC")])
def test_a_ranking_names_its_own_score_whatever_the_candidates(model, heading, rows, tmp_path):
    fit = gradfit.fit(model, X[:rows] - 0.6, Y[:rows])
    fit.save(tmp_path / "fit.json")
    assert heading in str(fit)
    assert heading in str(gradfit.load(tmp_path / "fit.json"))

"""Pickles of `GradientRegressor`: those of gradfit 0.1.0 open, and today's name nothing that may move."""

import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path(__file__).with_name("released")
RELEASED = json.loads((FOLDER / "regressors.json").read_bytes())


class PublicNamesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module == "gradfit.sklearn" or module.split(".")[0] in ("numpy", "functions_for_pickles")
        return super().find_class(module, name)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_pickle_predicts_and_is_pickled_anew_as_plain_data(name, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    expected, old = RELEASED[name], pickle.loads((FOLDER / "regressors" / f"{name}.pickle").read_bytes())
    X = pd.DataFrame(expected["X"]) if name == "frame" else np.array(expected["X"])
    again = PublicNamesOnly(io.BytesIO(pickle.dumps(old))).load()
    for regressor in (old, again):
        assert regressor.params_ == expected["params"] and regressor.get_params() == old.get_params()
        assert regressor.predict(X) == pytest.approx(expected["predict"], rel=1e-12)

    many = X.iloc[[0, 1, 2] * 4] if name == "frame" else np.tile(X, (4, 1))
    refitted = again.fit(many, expected["predict"] * 4)
    new = PublicNamesOnly(io.BytesIO(pickle.dumps(refitted))).load()
    assert np.array_equal(new.predict(X), refitted.predict(X))


def test_a_released_line_goes_on_learning():
    line = pickle.loads((FOLDER / "regressors" / "line.pickle").read_bytes())
    expected = RELEASED["line"]
    line.partial_fit(expected["X"], expected["predict"])  # rows on the line leave it where it is
    assert line.params_ == pytest.approx(expected["params"])


def test_a_released_pickle_opens_before_gradfit_is_imported():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict([[0.5]])[0])"
    stored = (FOLDER / "regressors" / "named.pickle").read_bytes()
    printed = subprocess.run(
        [sys.executable, "-c", code], input=stored, capture_output=True, check=True
    ).stdout
    assert float(printed) == pytest.approx(RELEASED["named"]["predict"][0])

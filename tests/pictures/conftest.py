from pathlib import Path

import pytest
from matplotlib import pyplot

import gradfit


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def houses(examples):
    return gradfit.fit("price = w*area + b", data=examples / "houses.csv")


@pytest.fixture(scope="session")
def wave(examples):
    method = gradfit.SGD(learning_rate=0.1, epochs=1000, shuffle=False)
    return gradfit.fit("poly5", data=examples / "wave.csv", method=method)

from pathlib import Path

import pytest
from matplotlib import pyplot
from matplotlib.backend_bases import MouseEvent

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


@pytest.fixture(scope="session")
def value_at():
    """What a map shows under the cursor, at that place on its axes."""

    def read(ax, x, y):
        ax.figure.canvas.draw()
        cursor = MouseEvent("motion_notify_event", ax.figure.canvas, *ax.transData.transform((x, y)))
        return ax.images[0].get_cursor_data(cursor)

    return read

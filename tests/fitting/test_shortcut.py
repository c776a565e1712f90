"""Two short arrays with a full start take a way of their own, which must end where the full path does."""

import numpy as np
import pytest

import gradfit
from gradfit import InputError, ordered

MODEL, START = "a*exp(-x/tau) + c", {"c": 0.8, "tau": 2.6, "a": 4}
NOISES = {
    "white": lambda e: e,
    "correlated": lambda e: np.convolve(e, np.ones(6) / 3)[: len(e)],
    "uneven": lambda e: e * np.geomspace(0.02, 3, len(e)),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(
    "options", [{}, {"sigma": 0.05}, {"noise": "white"}, {"start": START | {"tau": -0.1}}]
)
def test_it_agrees_with_the_full_path(noise, options, random):
    options, noted = {"start": START} | options, set()
    for rows in (200, 5, 13, 4096, 60):
        x = np.linspace(0, 10, rows)
        y = 5 * np.exp(-x / 2) + 1 + NOISES[noise](random.normal(0, 0.05, rows))
        quick, full = gradfit.fit(MODEL, x, y, **options), gradfit.fit(MODEL, x, y, where="x > -1", **options)
        assert (quick.params, quick.errors, quick.notes) == (full.params, full.errors, full.notes)
        noted |= {note.code for note in quick.notes}
    is_tested = "noise" not in options and not (noise == "uneven" and "sigma" in options)
    assert (f"{noise}_noise" in noted) == (is_tested and noise != "white")


@pytest.mark.parametrize("column", [0, 1])
def test_it_leaves_bad_rows_to_the_full_path(column, random):
    x = np.linspace(0, 10, 50)
    table = np.array([x, 5 * np.exp(-x / 2) + 1 + random.normal(0, 0.05, 50)])
    table[column, -1] = np.nan
    assert (
        gradfit.fit(MODEL, *table, start=START).params
        == gradfit.fit(MODEL, *table[:, :-1], start=START).params
    )
    table[column, -1] = np.inf
    with pytest.raises(InputError, match="49"):
        gradfit.fit(MODEL, *table, start=START)


@pytest.mark.parametrize("count", [1, 2, 7, 50])
def test_the_stand_ins_for_unique_and_median(count, random):
    values = random.normal(size=count).round(1)
    assert ordered.distinct(values).tolist() == np.unique(values).tolist()
    assert ordered.median(values) == np.median(values)

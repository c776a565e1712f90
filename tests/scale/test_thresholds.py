"""Jumps in long data, against plain least squares at every gap."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import least_squares, minimize_scalar
from scipy.special import xlogy

import gradfit
from gradfit.data.rows import Rows
from gradfit.engine.cells import by_cell

STEP, ROWS = "where(x < t, a, b)", 70_000
PLACES = {
    "even": lambda random: np.linspace(0, 10, ROWS),
    "in no order": lambda random: random.uniform(0, 10, ROWS),
    "crowded at zero": lambda random: 10 ** random.uniform(-6, 1, ROWS),
    "a few levels": lambda random: random.integers(0, 11, ROWS).astype(float),
    "rare levels": lambda random: np.append(random.integers(0, 3, ROWS - 3) * 5.0, [3.6, 3.65, 3.8]),
}


def two_levels(x, y, weights=1.0):
    """The middle and the width of each gap, and the sum of squares about the mean of either side."""
    order = x.argsort()
    x, y, weights = x[order], y[order] - y.mean(), np.broadcast_to(weights, len(x))[order]
    sums, counts, gaps = np.cumsum(weights * y), np.cumsum(weights), np.flatnonzero(np.diff(x))
    explained = sums[gaps] ** 2 / counts[gaps] + (sums[-1] - sums[gaps]) ** 2 / (counts[-1] - counts[gaps])
    return (x[gaps] + x[gaps + 1]) / 2, np.diff(x)[gaps], weights @ y**2 - explained


def gaps_near(x, position, reach=15):
    levels = np.unique(x)
    index = levels.searchsorted(position)
    return ((levels[1:] + levels[:-1]) / 2)[index - reach : index + reach]


def least_rss(y, *columns):
    return np.linalg.lstsq(np.column_stack(columns), y)[1][0]


@pytest.mark.parametrize("noise", [0.0, 0.1, 1.0, 15.0])
@pytest.mark.parametrize("places", PLACES)
def test_a_step_is_in_the_best_of_all_gaps(places, noise, random):
    x = PLACES[places](random)
    y = 1 + (x > 3.7) + noise * random.normal(size=ROWS)
    fit, (middles, _, squares) = gradfit.fit(STEP, x, y), two_levels(x, y)
    assert fit.params["t"] == pytest.approx(middles[squares.argmin()], rel=1e-12)
    assert fit.rss == pytest.approx(squares.min(), rel=1e-10, abs=1e-7)


@pytest.mark.parametrize("position", [0.0005, 3.7, 9.9993])
def test_weights_the_ends_and_the_error(position, random):
    x, sigma = np.linspace(0, 10, ROWS), random.uniform(0.3, 1, ROWS)
    y = (2 if position == 3.7 else 9) * (x > position) + sigma * random.normal(size=ROWS)
    fit, (middles, widths, squares) = gradfit.fit(STEP, x, y, sigma=sigma), two_levels(x, y, sigma**-2)
    best = middles[squares.argmin()]
    likelihood = np.exp((squares.min() - squares) / 2) * widths
    error = np.sqrt(np.average((middles - best) ** 2 + widths**2 / 12, weights=likelihood))
    assert (fit.params["t"], fit.errors["t"]) == (
        pytest.approx(best, rel=1e-12),
        pytest.approx(error, rel=1e-4),
    )


def test_bounds_on_the_threshold_and_on_a_level(random):
    x = random.uniform(0, 10, ROWS)
    y = (x > 3) + 0.4 * (x > 7) + random.normal(0, 0.5, ROWS)
    middles, widths, squares = two_levels(x, y)
    allowed = middles + widths / 2 > 6
    assert gradfit.fit(STEP, x, y, bounds={"t": (6, 10)}).rss == pytest.approx(
        squares[allowed].min(), rel=1e-10
    )
    fit = gradfit.fit(STEP, x, y, bounds={"a": (0.3, 1)})
    held = [np.sum((y[x < t] - 0.3) ** 2) + np.var(y[x > t]) * np.sum(x > t) for t in gaps_near(x, 3, 40)]
    assert fit.rss == pytest.approx(min(held), rel=1e-10)


def test_a_jump_on_a_curve(random):
    x = random.uniform(0, 10, ROWS)
    y = 5 * np.exp(-x / 2) + (x > 4.2) + random.normal(0, 0.7, ROWS)
    ends = {
        t: minimize_scalar(lambda tau, t=t: least_rss(y, np.exp(-x / tau), x > t), (1.9, 2.1)).fun
        for t in gaps_near(x, 4.2, 8)
    }
    fit = gradfit.fit("a*exp(-x/tau) + h*(x > t)", x, y)
    assert (fit.params["t"], fit.rss) == pytest.approx(min(ends.items(), key=lambda end: end[1]), rel=1e-10)


@pytest.mark.parametrize(
    "model", ["c + h*(abs(x - m) < w)", "c + h*(x > t)*(x < t + w)", "c + h*(x > t) - h*(x >= u)"]
)
def test_both_edges_of_a_box(model, random):
    x = random.uniform(0, 10, ROWS)
    y = 1 + ((x > 4) & (x < 6)) + random.normal(0, 0.5, ROWS)
    pairs = [(left, right) for left in gaps_near(x, 4, 6) for right in gaps_near(x, 6, 6)]
    least = min(least_rss(y, np.ones(ROWS), (x > left) & (x < right)) for left, right in pairs)
    assert gradfit.fit(model, x, y).rss == pytest.approx(least, rel=1e-10)


def test_counts(random):
    x = random.uniform(0, 10, ROWS)
    y = random.poisson(np.where(x < 3.7, 2.0, 4.0))
    likelihood = {
        t: sum(xlogy(side.sum(), side.mean()) for side in (y[x < t], y[x > t])) for t in gaps_near(x, 3.7, 60)
    }
    found = gradfit.fit(STEP, x, y, loss="poisson").params["t"]
    assert found == pytest.approx(max(likelihood, key=likelihood.get), rel=1e-12)


def test_outliers(random):
    x = np.linspace(0, 10, ROWS)
    y = 1 + (x > 3.7) + random.normal(0, 0.1, ROWS) + 30 * (np.arange(ROWS) % 50 == 0)
    fit = gradfit.fit(STEP, x, y, loss="cauchy")
    level = least_squares(lambda a: y[x < 3.7] - a, 1.0, loss="cauchy", f_scale=0.24).x[0]
    assert fit.params["t"] == pytest.approx(3.7, abs=1.5 * x[1])
    assert fit.params["a"] == pytest.approx(level, abs=1e-4)


def test_a_side_that_is_undefined_further_on(random):
    x = np.linspace(0, 10, ROWS)
    y = np.where(x < 6, 1.0, 3 * np.sqrt(np.abs(x - 5))) + random.normal(0, 0.1, ROWS)
    assert gradfit.fit("where(x < t, a, b*sqrt(x - 5))", x, y).params["t"] == pytest.approx(6, abs=x[1])


@pytest.mark.parametrize("model", [STEP, STEP + " + s*exp(-x/tau)"])
def test_the_passes_over_all_rows_are_few(model, random, monkeypatch):
    x = np.linspace(0, 10, 300_000)
    y = 1 + (x > 3.7) + 3 * np.exp(-x) * ("tau" in model) + random.normal(0, 0.3, len(x))
    counts, plain = [], Rows.map
    monkeypatch.setattr(Rows, "map", lambda rows, *a, **k: counts.append(rows.count) or plain(rows, *a, **k))
    gradfit.fit(model, x, y)
    assert 0 < counts.count(len(x)) < 25


@pytest.mark.parametrize("size", [1, 2, 7, 8, 100])
def test_rows_by_cell(size, random):
    positions, values = (
        np.sort(random.choice(200, size, replace=False)) / 1.0,
        random.uniform(-9, 209, (3, 500)),
    )
    values[0, :50] = values[0, :50].round()
    for strays in ([], [np.nan], [-np.inf, np.inf]):
        values[1, : len(strays)] = strays
        rows, counts = by_cell(values, positions)
        cells = [((low < values) & (values <= high)).any(axis=0) for low, high in pairwise(positions)]
        assert counts.tolist() == [cell.sum() for cell in cells]
        for found, cell in zip(np.split(rows, counts.cumsum()), cells):
            assert sorted(found) == np.flatnonzero(cell).tolist()


@pytest.mark.parametrize(("rows", "noise"), [(400, 1.5), (5_000, 4), (ROWS, 4), (ROWS, 15)])
def test_the_error_of_a_faint_step_reaches_over_many_rows(rows, noise, random):
    x, ratios = np.linspace(0, 10, rows), []
    for _ in range(7):
        y = (x > 3.7) + random.normal(0, noise, rows)
        fit, (middles, _, squares) = gradfit.fit(STEP, x, y, sigma=noise), two_levels(x, y, noise**-2.0)
        likelihood = np.exp((squares.min() - squares) / 2)
        ratios.append(
            fit.errors["t"] / np.sqrt(np.average((middles - fit.params["t"]) ** 2, weights=likelihood))
        )
    assert ratios == pytest.approx([1] * 7, abs=0.3)


def test_no_step_has_no_position(random):
    fit = gradfit.fit(STEP, np.linspace(0, 10, ROWS), random.normal(size=ROWS))
    assert fit.errors["t"] > 1

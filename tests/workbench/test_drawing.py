"""What a figure holds: groups without a fit, many groups, bands and several tables."""

from pathlib import Path

import numpy as np
import pytest

from gradfit.workbench.plot.figure import draw_fit
from gradfit.workbench.plot.panels import panels_of
from gradfit.workbench.plot.sheet import Box
from gradfit.workbench.solving import solve
from gradfit.workbench.store import Store
from gradfit.workbench.work import Dataset, Recipe, View

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def figure_of(tmp_path):
    def draw(files, view=None, model="line", **options):
        store = Store(tmp_path)
        datasets = [Dataset(file=store.add(content, name), model=model) for name, content in files.items()]
        solved = solve(store, Recipe(datasets=datasets, **options))
        group = solved.label("")
        panels, none_out = panels_of(solved, group), np.zeros(1000, bool)
        return draw_fit(panels, view or View(), group, none_out, Box(0, 0, 670, 430))

    return draw


def groups(count):
    rows = [f"{x},{k + x + x % 2},g{k:02}" for k in range(count) for x in range(5)]
    return {"groups.csv": "\n".join(["x,y,g", *rows]).encode()}


@pytest.mark.parametrize("where", ['g != "g00"', 'g != "g00" or x > 3'])
def test_a_group_without_a_fit_keeps_its_points_its_colour_and_its_legend(figure_of, where):
    figure = figure_of(groups(2), by="g", where=where)
    found = {own.name: (own.hue, own.rows.tolist()) for own in figure.panels[0].series}
    assert found == {"g00": (0, [0, 1, 2, 3, 4]), "g01": (1, [5, 6, 7, 8, 9])}
    assert figure.sheet.options["legend"]["data"] == ["g01", "g00 (no fit)"]


def test_no_two_groups_in_a_legend_look_alike(figure_of):
    dots = [own for own in figure_of(groups(12), by="g").sheet.options["series"] if own["type"] == "scatter"]
    assert len({own["itemStyle"]["color"] for own in dots}) == 12
    assert {own["symbol"] for own in dots} == {"circle", "rect"}


def test_the_axis_has_room_for_the_band(figure_of):
    figure = figure_of(groups(1))
    frame, (curve,) = figure.frames[0], figure.panels[0].series
    _, low, high = curve.band("confidence", 0.95, frame.x)
    assert frame.y.low < low.min() < curve.y.min() - 1 and curve.y.max() + 1 < high.max() < frame.y.high


def test_the_panels_of_several_tables_name_their_files(figure_of):
    figure = figure_of({name: (EXAMPLES / name).read_bytes() for name in ("decay.csv", "product.csv")})
    names = [axis["name"] for axis in figure.sheet.options["xAxis"] if axis["name"]]
    assert names == ["time · decay.csv", "time · product.csv"]


def test_a_panel_of_states_leaves_the_groups_their_legend(figure_of):
    figure = figure_of(groups(12), model="dA/dx = -A; dy/dx = A + b; A(0) = 1; y(0) = c", by="g")
    assert len(figure.panels) == 2
    assert figure.sheet.options["legend"]["data"] == [*[f"g{k:02}" for k in range(12)], "A"]

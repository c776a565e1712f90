"""The rows of Compare: which numbers they hold, and which fit each is held against."""

from pathlib import Path

import pytest

import gradfit
from gradfit.workbench.comparing import compared
from gradfit.workbench.solving import solve
from gradfit.workbench.store import Store
from gradfit.workbench.work import Dataset, Kept, Recipe

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def entries_of(tmp_path):
    def compare(*cases):
        store, fits = Store(tmp_path), []
        for number, (name, model, options) in enumerate(cases, 1):
            dataset = Dataset(file=store.add((EXAMPLES / name).read_bytes(), name), model=model)
            fits.append(Kept(name=f"Fit {number}", recipe=Recipe(datasets=[dataset], **options)))
        return compared(fits, [solve(store, own.recipe) for own in fits], "")

    return compare


def test_groups_are_measured_as_one_fit_and_say_what_they_share(entries_of):
    options = [{}, {"by": "well"}, {"by": "well", "shared": ("top",)}]
    pooled, apart, shared = entries_of(*[("plate.csv", "hill", own) for own in options])
    for entry in (apart, shared):
        points, r2, aicc = entry.measures
        assert points == pooled.measures[0]
        assert float(r2) == pytest.approx(entry.solved.result.quality["r2"], abs=1e-4)
        assert float(aicc) - float(pooled.measures[2]) == pytest.approx(float(entry.against[0]), abs=0.11)
    assert (apart.values.count("(shared)"), shared.values.count("(shared)")) == (0, 1)


def test_a_group_without_a_fit_adds_no_points(entries_of):
    (entry,) = entries_of(("plate.csv", "hill", {"by": "well", "where": 'well != "A1" or nth(1:2)'}))
    assert entry.measures[0] == str(sum(fit.rows["used"] for fit in entry.solved.result if fit))


def test_each_fit_is_held_against_the_first_of_the_same_data(entries_of):
    late = {"where": "time > 3"}
    entries = entries_of(
        ("product.csv", "line", {"loss": "huber"}),
        ("decay.csv", "poly2", {}),
        ("decay.csv", "poly3", {}),
        ("decay.csv", "poly2", late),
        ("decay.csv", "poly3", late),
    )
    assert [entry.reference for entry in entries] == ["", "", "Fit 2", "Fit 2", "Fit 4"]
    assert entries[1].against == ["the reference"] and "different rows" in entries[3].against[0]
    test = gradfit.compare(entries[3].solved.result, entries[4].solved.result)
    assert entries[4].against[0] == f"{test.delta_aicc:+.1f}"

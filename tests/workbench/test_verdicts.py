"""What is said of a fit, and what a model is taken to mean."""

import numpy as np
import pytest

import gradfit
from gradfit.tables.decoding import CHOOSE_ENCODING
from gradfit.workbench import exports, scripts
from gradfit.workbench.answers import in_words, intervals
from gradfit.workbench.remedies import remedied
from gradfit.workbench.slips import in_small_letters
from gradfit.workbench.solving import solve
from gradfit.workbench.store import Store
from gradfit.workbench.verdicts import verdict_on
from gradfit.workbench.work import Dataset, Recipe, View

DOSE, RUN = np.tile(np.arange(1.0, 9).repeat(2), 12), np.arange(12).repeat(16)
RANDOM = np.random.default_rng(0)
RATE = 200 * DOSE / (2 + DOSE) + RANDOM.normal(0, 4, 12)[RUN] + RANDOM.normal(0, 3, len(DOSE))
TABLE = "\n".join(["dose,rate,run", *[f"{x},{y},{k}" for x, y, k in zip(DOSE, RATE, RUN)]]).encode()
MODEL = "rate = top*dose/(k + dose)"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def solved_by(store, *models, **options):
    datasets = [Dataset(file=store.add(TABLE, "runs.csv"), model=model) for model in models]
    return solve(store, Recipe(datasets=datasets, **options))


@pytest.mark.parametrize(
    "model, options, words, note",
    [
        (MODEL, {"by": "run", "where": "not nth(2:16)"}, "not all groups fit", "1 of 12 curves could not"),
        (
            "rate = a*dose + b",
            {"method": "sgd", "learning_rate": 1e-9, "epochs": 2},
            "SGD: above the minimum",
            "descent ended",
        ),
        ("rate = top*dsoe/(k + dose)", {}, "check the model", "Did you mean the column dose?"),
        ("rate = a*b*dose", {}, "undetermined", "do not determine"),
    ],
)
def test_a_fit_in_doubt_is_not_called_good(store, model, options, words, note):
    solved = solved_by(store, model, **options)
    verdict = verdict_on(solved, solved.fit())
    assert verdict[:2] == (words, False) and any(note in own for own in verdict.notes)
    for changes in verdict.notes[0].remedies.values():
        assert solve(store, remedied(solved.recipe, changes)).fit().converged


def test_rows_that_come_in_groups_are_offered_their_column(store):
    solved = solved_by(store, MODEL)
    words, is_good, notes = verdict_on(solved, solved.fit())
    (note,) = [own for own in notes if own.code == "correlated_noise"]
    assert (words, is_good) == ("converged", True) and note.remedies == {"Group by run": {"by": "run"}}
    assert in_words(note).endswith("If there are groups, choose their column as the group.")


def test_advice_names_no_argument_of_python():
    assert in_words(CHOOSE_ENCODING) == "Save it as UTF-8, or give the encoding under Reading the file."
    assert in_words("Use sheet= (--sheet) for another: b.") == "The table menu has the others: b."


def test_each_of_several_tables_has_its_columns_guessed(store):
    datasets = solved_by(store, MODEL, "line").recipe.datasets
    assert [(own.x, own.y) for own in datasets] == [((), ()), (("dose",), ("rate",))]


def test_capital_x_and_y_stand_for_the_columns(store):
    found = solved_by(store, "Y=Vmax*X/(Km+X)").fit().params
    assert found == pytest.approx(gradfit.fit("Vmax*x/(Km+x)", DOSE, RATE).params)


@pytest.mark.parametrize("model", ["X*dose", "X*x", "Y*x", "dX/dt = -k*X", "X = 2; a*x^X"])
def test_other_capitals_stay(model):
    assert in_small_letters(model, ["dose", "rate"]) == model


def test_a_remedy_that_starts_every_parameter_says_so():
    hours = np.array([0.25, 0.5, 1, 2, 4, 6, 9, 12, 24])
    fit = gradfit.fit("oral_dose", hours, 10 * (np.exp(-0.1 * hours) - np.exp(-hours)) + 0.05 * np.cos(hours))
    ((words, changes),) = next(note for note in fit.notes if note.code == "equivalent").remedies.items()
    assert words.startswith("Start from those with") and changes["start"].keys() == fit.params.keys()


@pytest.mark.parametrize(
    "model", ["top*dose/(k + dose) + c*run", "top*x/(k + x) + c*run", "michaelis_menten + c*run"]
)
@pytest.mark.parametrize("column", ["run", "run (h)"])
def test_a_column_that_is_fitted_as_a_parameter_is_offered_as_an_input(
    store, model, column, tmp_path, monkeypatch
):
    content = TABLE.replace(b"run", column.encode())
    dataset = Dataset(file=store.add(content, "runs.csv"), x=("dose",), y=("rate",), model=model)
    solved = solve(store, Recipe(datasets=[dataset]))
    words, is_good, notes = verdict_on(solved, solved.fit())
    assert (words, is_good) == ("check the model", False)
    mended = solve(store, remedied(solved.asked, notes[0].remedies[f"Use the column {column}"]))
    expected = gradfit.fit("top*dose/(k + dose) + c*run", data={"dose": DOSE, "run": RUN, "y": RATE}, y="y")
    assert sorted(mended.fit().params.values()) == pytest.approx(sorted(expected.params.values()))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs.csv").write_bytes(content)
    exec(scripts.python(mended), names := {})
    assert names["fit"].params == mended.fit().params
    meant = solve(store, solved.asked.but(start={"run": 1}))
    assert all(note.code != "namesake" for note in verdict_on(meant, meant.fit()).notes)


def test_the_notes_on_all_groups_are_shown_and_reported(store, tmp_path):
    solved = solved_by(store, "rate = a*dose + b", by="run", shared=("a",))
    (misfit,) = [note for note in solved.result.notes if note.code == "misfit"]
    words, is_good, notes = verdict_on(solved, solved.fit())
    assert (words, is_good, notes[0]) == ("check all groups", False, f"All groups: {misfit}")
    assert misfit not in notes
    exports.write_report(solved, View(group="3"), path := tmp_path / "report.html")
    assert "12 curves" in path.read_text() and "not to be trusted" in path.read_text()


def test_a_note_of_the_group_shown_is_not_repeated_for_all(store):
    dataset = Dataset(file=store.add(TABLE + b"\n1,,0", "runs.csv"), model=MODEL)
    solved = solve(store, Recipe(datasets=[dataset], by="run", shared=("k",)))
    assert sum("missing value" in note for note in verdict_on(solved, solved.fit()).notes) == 1


def test_a_descent_that_ends_above_the_minimum_has_no_intervals(store):
    solved = solved_by(store, MODEL, method="adam", learning_rate=0.01, epochs=50, start={"top": 100, "k": 1})
    assert set(intervals(solved.fit(), ["top", "k", "top/k"], 0.95).values()) == {"no interval"}
    assert "interval" not in scripts.python(solved) + scripts.command(solved)
    assert " to " in intervals(solved_by(store, MODEL, method="adam").fit(), ["top"], 0.95)["top"]

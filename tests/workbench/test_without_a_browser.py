"""Every kind of recipe is drawn, answered and exported; work files; jobs; and axes."""

import asyncio
import io
import json
import shlex
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import gradfit
from gradfit import InputError
from gradfit.cli.app import main
from gradfit.descent.methods import METHODS
from gradfit.noise import LOSSES
from gradfit.workbench import answers, call, exports, left_out, saving, scripts
from gradfit.workbench.examples import EXAMPLES
from gradfit.workbench.jobs import Runner
from gradfit.workbench.plot.axes import Axis
from gradfit.workbench.plot.descent import Descent, draw_descent
from gradfit.workbench.plot.figure import draw_fit
from gradfit.workbench.plot.panels import panels_of
from gradfit.workbench.plot.series import Nyquist
from gradfit.workbench.plot.sheet import Box
from gradfit.workbench.screen import settings
from gradfit.workbench.solving import solve
from gradfit.workbench.store import Store
from gradfit.workbench.work import Dataset, Reading, Recipe, Span, View, Work

ROOT = Path(__file__).parents[2]
BOX = Box(0, 0, 670, 430)
ODD = "a, b'\"$(touch made)`"


def synthetic(rows=40):
    """A column for every use, as text."""
    random, x = np.random.default_rng(0), np.linspace(0.5, 10, rows)
    y = 10 * np.exp(-x / 3) + 1 + random.normal(0, 0.1, rows)
    columns = {
        "x": x,
        "y": y,
        "again": y + random.normal(0, 0.1, rows),
        "err": random.uniform(0.1, 0.2, rows),
    }
    columns |= {
        "dead": random.binomial(20, 1 / (1 + np.exp(5 - x))),
        "side": -1 * (y < 1.5),
        ODD: x,
        "-u": x**2,
    }
    columns |= {"limited": [f"{v:.3f}" if v > 1.5 else "<1.5" for v in y], "group": ["p", "q"] * (rows // 2)}
    columns |= {
        "day": np.datetime64("2024-01-01") + np.arange(rows),
        "took": [f"{k}:30:00" for k in range(rows)],
    }
    return "\n".join("\t".join(map(str, row)) for row in [columns, *zip(*columns.values())]).encode()


RECIPES = {
    "options of reading": {
        "reading": Reading(header=1, missing=("<1.5", "0"), separator="tab"),
        "y": ("limited",),
    },
    "guessed columns": {"x": (), "y": ()},
    "constraints": {
        "fixed": {"offset": -1e-7, "gone": 1},
        "bounds": {"tau": (None, 9)},
        "start": {"tau": 1 / 3},
    },
    "rows": {
        "where": 'group == "p" or x > 5',
        "span": Span(column="x", low="1", high="9.5"),
        "left_out": "3,30:33",
    },
    "huber": {"loss": "huber", "weights": "1/err^2"},
    "cauchy": {"loss": "cauchy", "sigma": "err"},
    "relative": {"loss": "relative"},
    "poisson": {"loss": "poisson", "y": ("dead",), "model": "logistic"},
    "binomial": {"loss": "binomial", "trials": "20", "y": ("dead",), "model": "expit((x - m)/s)"},
    "ar1": {"noise": "ar1", "left_out": "5"},
    "scaled": {"noise": "scaled", "sigma": "max(err, 0.15)"},
    "noise formula": {"noise": "s*prediction^p", "fixed": {"p": 0.5}, "priors": {"tau": (3, 0.1)}},
    "errors in x": {"sigma": "0.1", "sigma_x": "x=err"},
    "censored": {"censored": "side", "noise": "auto"},
    "limits in cells": {"y": ("limited",), "left_out": "2,40"},
    "covariance": {"covariance": True, "left_out": "7"},
    "replicates": {"y": ("y", "again"), "left_out": "4"},
    "two inputs": {"x": ("x", "-u"), "model": "line"},
    "two outputs": {
        "y": (),
        "model": "y = a*exp(-x/t) + c; again = b*exp(-x/t) + c",
        "sigma": "y=0.1, again=err",
    },
    "left side": {"y": (), "model": "log(y) = poly2"},
    "sphere": {"x": (), "y": (), "model": "(x - p)^2 + (y - q)^2 + (dead - s)^2 = r^2"},
    "odd text": {
        "x": (ODD,),
        "model": "--a*exp(-x/t) + c  # '''\"$HOME\\ .txt",
        "name": "-o $(touch made).csv",
    },
    "dates": {"x": ("day",), "span": Span(column="day", low="2024-01-04")},
    "durations": {"x": ("took",), "span": Span(column="took", high="30")},
    "dates in groups": {"x": ("day",), "by": "group"},
    "groups": {"by": "group", "shared": ("tau", "gone"), "left_out": "1:2"},
    "auto": {"model": "poly", "fixed": {"tau": 1}},
    "counted": {"model": "decay[auto]"},
    "one parameter": {"model": "a/x", "method": "gd"},
    "sgd": {"method": "sgd", "learning_rate": 0.001, "epochs": 20, "batch_size": 4},
    "long list": {"rows": 4000, "left_out": ",".join(map(str, range(1, 4000, 3)))},
    "two tables": {"x": (), "y": (), "model": "y = a*exp(-x/tau) + c", "second": True, "left_out": "2,43"},
}


def recipe_of(
    store, rows=40, name="all.txt", x=("x",), y=("y",), model="decay", second=False, reading=None, **options
):
    datasets = [
        Dataset(file=store.add(synthetic(rows), name), reading=reading or Reading(), x=x, y=y, model=model)
    ]
    if second:  # of the same name
        file = store.add((ROOT / "examples/product.csv").read_bytes(), name)
        datasets.append(Dataset(file=file, model="amount = b*(1 - exp(-time/tau))"))
    if options.get("covariance"):
        matrix = 0.01 * 0.5 ** np.abs(np.subtract.outer(range(rows), range(rows)))
        options["covariance"] = store.add(
            "\n".join(",".join(map(str, row)) for row in matrix).encode(), "c.csv"
        )
    return Recipe(datasets=datasets, **options)


@pytest.fixture
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


@pytest.fixture(params=[*RECIPES, *EXAMPLES], ids=[*RECIPES, *[example.title for example in EXAMPLES]])
def solved(request, store):
    own = request.param
    return solve(store, recipe_of(store, **RECIPES[own]) if isinstance(own, str) else own.recipe(store))


def test_the_python_and_the_command_give_the_very_same_numbers(solved, store, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for file, name in scripts.file_names(solved.recipe).items():
        Path(name).write_bytes(store.path(file).read_bytes())
    if condition := scripts.long_condition(solved.recipe):
        Path(scripts.CONDITION_FILE).write_text(condition)
    expected = {name: np.asarray(value).tolist() for name, value in solved.result.params.items()}
    exec(scripts.python(solved), names := {})
    assert {
        name: np.asarray(v).tolist() for name, v in (names.get("fits") or names["fit"]).params.items()
    } == expected
    capsys.readouterr()
    with pytest.raises(SystemExit):
        main([*shlex.split(scripts.command(solved).replace(" \\\n ", ""))[1:], "--json"])
    printed = capsys.readouterr()
    assert not printed.err and json.loads(printed.out)["params"] == expected and not Path("made").exists()


def test_the_plot_holds_the_fitted_points_and_every_view_can_be_drawn(solved, tmp_path):
    group, fit = solved.label(""), solved.fit()
    panels, out = panels_of(solved, group), left_out.as_mask(solved.recipe.left_out, 10_000)
    own = [
        series
        for panel in panels
        for series in panel.series
        if series.fit is fit and not isinstance(series, Nyquist)
    ]
    assert sum(series.used.sum() for series in own) == fit.rows["used"]
    assert not any(out[series.rows[series.used]].any() for series in own)
    for view in (View(), View(log_x=True, log_y=True, band="prediction", components=True)):
        figure = draw_fit(panels, view, group, out, BOX)
        assert all(line["data"] for line in figure.moved(fit.at({}).predict))
        json.dumps(figure.sheet.options, allow_nan=False)
    stage = draw_descent(Descent.of(solved.alone(group)), panels, View(), group, out, BOX)
    json.dumps([stage.figure.sheet.options, stage.at(0)], allow_nan=False)
    has_none = "no interval" in answers.intervals(fit, list(fit.params), 0.95).values()
    assert has_none == answers.is_above_minimum(fit)
    assert list(answers.predictions(fit, dict.fromkeys(fit.inputs, "2"), 0.95))


@pytest.mark.parametrize("number", [1, 7, 8, 10], ids=lambda number: EXAMPLES[number].title)
def test_other_kinds_are_exported(number, store, tmp_path):
    solved, view = solve(store, EXAMPLES[number].recipe(store)), View(log_y=True)
    writers = {"svg": exports.write_figure, "html": exports.write_report}
    writers["csv"] = partial(exports.write_table, derive=("unknown",))
    for suffix, write in (writers | {"json": exports.write_fit}).items():
        write(solved, view, path := tmp_path / f"fit.{suffix}")
        assert str(store.folder) not in path.read_text()
    assert list(gradfit.load(path).params) == list(solved.result.params)


def test_the_examples_in_the_package_are_those_of_the_manual(store):
    for example in EXAMPLES:
        file = example.recipe(store).files[0]
        assert store.path(file).read_bytes() == (ROOT / "examples" / example.file).read_bytes()


def test_every_loss_and_method_of_the_library_is_offered():
    assert set(settings.LOSSES) == set(LOSSES) and set(call.METHODS) == set(METHODS)


def work_file(store, tmp_path, change=lambda document, members: None):
    work = Work(
        recipe=recipe_of(store, name="/home/someone/all.txt", left_out="3", bounds={"tau": (0, None)})
    )
    saving.save_work(path := tmp_path / "work.gradfit", store, work, View(windows={0: (0, 1, 2, 3)}))
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert b"someone" not in members["work.json"]
    change(document := json.loads(members.pop("work.json")), members)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in (members | {"work.json": json.dumps(document)}).items():
            archive.writestr(name, member)
    return work, content.getvalue()


def test_work_comes_back_as_it_was_saved_but_for_its_folder(store, tmp_path):
    work, content = work_file(store, tmp_path)
    loaded, view = saving.load_work(content, "work.gradfit", other := Store(tmp_path))
    assert loaded.recipe == work.recipe.with_dataset(0, file=work.files[0].but(name="all.txt"))
    assert view.windows == {0: (0, 1, 2, 3)} and other.path(loaded.files[0]).read_bytes() == synthetic()


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda document, _: document.update(version=2), "Upgrade gradfit"),
        (lambda document, _: document.update(format="other"), "not a work file"),
        (lambda document, _: document.update(work=[]), "damaged"),
        (lambda document, _: document["work"]["recipe"].update(method="__import__('os')"), "damaged"),
        (lambda document, _: document["work"]["recipe"].update(left_out="1) or (1"), "damaged"),
        (
            lambda document, _: document["work"]["recipe"]["datasets"][0]["file"].update(digest="../x"),
            "damaged",
        ),
        (lambda _, members: members.update(dict.fromkeys(members, b"x,y")), "damaged"),
        (lambda _, members: members.clear(), "damaged"),
        (lambda _, members: members.update(more=bytes(200_001)), "unpacks to more"),
    ],
)
def test_a_wrong_work_file_is_refused(change, words, store, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MOST_BYTES", 200_000)
    with pytest.raises(InputError, match=words):
        saving.load_work(work_file(store, tmp_path, change)[1], "work.gradfit", store)


def test_an_older_job_never_overwrites_a_newer_one_and_a_cancelled_fit_stops():
    async def race():
        runner, results, release = Runner(), asyncio.Queue(), threading.Event()
        threads, x = asyncio.Queue(), np.arange(100.0)
        loop = asyncio.get_running_loop()

        def announced(work):
            return lambda: (
                loop.call_soon_threadsafe(threads.put_nowait, threading.current_thread()),
                work(),
            )[1]

        endless = gradfit.SGD(1e-9, epochs=10**12)
        older = []
        for work in (release.wait, lambda: gradfit.fit("line", x, x, method=endless)):
            runner.start(announced(work), results.put_nowait, results.put_nowait)
            older.append(await threads.get())
        runner.start(lambda: "newest", results.put_nowait, results.put_nowait)
        assert await results.get() == "newest"
        release.set()
        for thread in older:
            await asyncio.to_thread(thread.join, 120)
        assert results.empty() and not any(thread.is_alive() for thread in older)

    # In a thread, since Playwright may have an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, race()).result()


@pytest.mark.parametrize(
    "values, is_log, labels",
    [
        ([0, 10], False, ["0", "5", "10"]),
        ([2001, 2019], False, ["2005", "2010", "2015"]),
        ([-1e-19, 3e-19], False, ["−1e−19", "0", "1e−19", "2e−19", "3e−19"]),
        ([0, 1, 1000], True, ["0", "1", "10", "100", "1000"]),
        ([-2, -1], True, ["−2.0", "−1.5", "−1.0"]),
        ([5, 5], False, ["4.6", "4.8", "5.0", "5.2", "5.4"]),
    ],
)
def test_ticks_in_any_unit(values, is_log, labels):
    axis = Axis.around([np.array(values, float)], is_log)
    assert [label for _, label in axis.ticks(5)] == labels
    assert axis.value(axis.share(np.array(values[-1:], float))) == pytest.approx(
        values[-1:], rel=1e-12, abs=0
    )


def test_rows_left_out_are_listed_in_runs(random):
    mask = random.random(200) < 0.5
    assert (left_out.as_mask(left_out.as_list(mask), 200) == mask).all()
    assert (
        left_out.changed("1,3:6", 9, [1, 8], True) == "1:6,9"
        and left_out.changed("1:3", 9, [1], False) == "1,3"
    )


@pytest.mark.parametrize("by", ["", "group"])
def test_the_code_names_derived_quantities_and_gives_the_intervals_at_the_level(
    by, store, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("all.txt").write_bytes(synthetic())
    solved = solve(store, recipe_of(store, by=by))
    low, high = solved.fit().interval("2*tau", 0.68)
    exec(scripts.python(solved, ("2*tau",), 0.68), {})
    printed = capsys.readouterr().out
    assert f"2*tau{' of p' * bool(by)}: 68% interval {low:.6g} to {high:.6g}" in printed
    assert by or "2*tau = {:.6g} ± {:.2g}".format(*solved.fit().derive("2*tau")) in printed
    with pytest.raises(SystemExit):
        main([*shlex.split(scripts.command(solved, ("2*tau",), 0.68).replace(" \\\n ", ""))[1:], "--json"])
    assert np.ravel(json.loads(capsys.readouterr().out)["intervals"]["2*tau"])[:2] == pytest.approx(
        [low, high]
    )


def test_quantities_that_a_file_holds_in_its_view_are_read(store, tmp_path):
    def change(document, _):
        document["view"] |= document["work"].pop("asked") | {"derive": ["2*tau"]}

    work, _ = saving.load_work(work_file(store, tmp_path, change)[1], "work.gradfit", store)
    assert work.asked.derive == ("2*tau",)


@pytest.mark.parametrize("options, has_band", [({}, True), ({"by": "group"}, False)])
def test_several_groups_are_exported_without_bands(options, has_band, store, tmp_path):
    exports.write_figure(solve(store, recipe_of(store, **options)), View(), path := tmp_path / "fit.svg")
    assert ("95%" in path.read_text()) == has_band

"""In Chromium: keeping, undo, reloading, saving, the descent, slow fits, and exporting."""

import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import gradfit

EXAMPLES = Path(__file__).parents[2] / "examples"
DECAY = EXAMPLES / "decay.csv"


def fit(model="decay", **options):
    return gradfit.fit(model, data=DECAY, **options)


def test_fits_are_kept_compared_reopened_and_removed(screen):
    screen.load("decay.csv", "poly2")
    screen.shows(fit("poly2"))
    screen.press("Keep fit")
    screen.model.fill("poly3")
    screen.press("Compare (1)")
    test = gradfit.compare(fit("poly2"), fit("poly3"))
    expect(screen.control("Kept fits")).to_contain_text(f"{test.delta_aicc:+.1f}{test.p_value:.2g}")
    screen.until(lambda drawing: len(drawing.all("line")) == 2)
    screen.put("Condition on rows", "time > 3")
    expect(screen.control("Kept fits")).to_contain_text("different rows")
    screen.put("Name of Fit 1", "parabola")
    screen.press("Open parabola")
    screen.shows(fit("poly2"))
    expect(screen.control("Kept fits")).not_to_contain_text("Present")
    screen.press("Remove parabola")
    expect(screen.page.locator(".compare .notice")).to_contain_text("Press Keep fit")


def test_undo_and_redo_step_through_every_kind_of_change(screen):
    screen.load("decay.csv", "decay")
    screen.put("Value of offset", "1")
    screen.put("Range to", "20")
    screen.shows(fit(fixed={"offset": 1}, where="time <= 20"))
    screen.load("houses.csv")
    for options in ({"fixed": {"offset": 1}, "where": "time <= 20"}, {"fixed": {"offset": 1}}, {}):
        screen.press("Undo")
        screen.shows(fit(**options))
    screen.press("Undo")
    expect(screen.model).to_have_value("line")
    screen.page.keyboard.press("Control+Shift+z")
    screen.shows(fit())


def test_a_reload_loses_nothing_and_saved_work_opens_in_a_new_workbench(screen, serving, server, tmp_path):
    def check():
        screen.shows(fit(fixed={"offset": 1}, where="time > 0"))
        expect(screen.model).to_have_value("decay")
        expect(screen.button("Compare (1)")).to_be_visible()
        expect(screen.button("log y")).to_have_attribute("aria-pressed", "true")
        expect(screen.control("Prediction")).to_contain_text("signal")
        screen.until(lambda drawing: len(drawing.crosses()) == 1)

    screen.load("decay.csv")
    screen.press("Keep fit")
    screen.model.fill("decay")
    screen.put("Value of offset", "1")
    screen.shows(fit(fixed={"offset": 1}))
    screen.page.get_by_role("application").press("Home")
    screen.page.keyboard.press("Enter")
    screen.press("log y")
    screen.put("Predict at time", "3")
    check()
    screen.page.reload()
    check()
    saved = screen.download("Save work", tmp_path)
    screen.press("Undo")
    screen.press("Undo")
    screen.shows(fit(fixed={"offset": 1}))
    screen.choose_file(saved.name, saved.read_bytes())
    check()
    with serving(saved) as (_, address):
        screen.page.goto(address)
        check()
        screen.page.goto(server[0])
    screen.requests.clear()


def test_a_descent_is_played_paused_and_stepped(screen):
    history = gradfit.fit("line", data=EXAMPLES / "wave.csv", method=gradfit.Momentum(0.05, 400)).history
    counter = screen.page.locator(".counter")
    screen.load("wave.csv")
    screen.press("Descent")
    screen.control("Method").select_option("momentum")
    screen.put("Learning rate", "0.05")
    screen.put("Epochs", "400")
    expect(counter).to_have_text(f"epoch 400, loss {history[400].loss:.5g}")
    last = screen.until(lambda drawing: len(drawing.keyed("path")) == 401)
    screen.button("Play").evaluate(  # within the page, so that a slow machine cannot miss the run
        """(play) => new Promise((resolve) => {
            const counter = document.querySelector(".counter");
            const watcher = new MutationObserver(() => {
                if (!/^epoch [2-9],/.test(counter.textContent)) return;
                watcher.disconnect();
                resolve(play.textContent === "Pause" && play.click());
            });
            watcher.observe(counter, { subtree: true, characterData: true, childList: true });
            play.click();
        })"""
    )
    expect(screen.button("Play")).to_be_visible()
    assert 2 <= int(screen.control("Step").input_value()) < 400
    screen.control("Step").press("Home")
    screen.press("Step forward")
    screen.press("Step forward")
    screen.press("Step back")
    expect(counter).to_have_text(f"epoch 1, loss {history[1].loss:.5g}")
    early = screen.until(lambda drawing: len(drawing.keyed("path")) == len(drawing.keyed("loss")) == 2)
    assert (early.keyed("trial 0 0")[:, 1] > last.keyed("trial 0 0")[:, 1] + 20).all() and early.all(
        "area", 2
    )
    screen.put("Learning rate", "50")
    expect(screen.status).to_have_text("Momentum: diverged")
    screen.page.get_by_role("button", name="Use the rate").click()
    expect(screen.status).to_have_text("Momentum: epochs done")


def test_a_slow_fit_shows_progress_and_is_cancelled_or_overtaken(screen):
    screen.load("wave.csv")
    screen.press("Descent")
    screen.control("Method").select_option("sgd")
    screen.put("Learning rate", "0.001")
    screen.put("Epochs", "10000000000")
    progress = screen.page.get_by_role("progressbar")
    expect(progress).to_have_attribute("value", re.compile(r"\d"))
    expect(screen.status).to_have_text("fitting…")
    expect(screen.page.locator(".descent .chart")).to_have_css("opacity", "0.45")
    expect(screen.button("Keep fit")).to_have_attribute("title", re.compile("still running"))
    screen.button("Keep fit").click(force=True)
    expect(screen.alert).to_contain_text("still running")
    screen.press("Cancel")
    expect(screen.problem).to_contain_text("cancelled")
    expect(screen.alert).to_be_hidden()
    expect(screen.button("Compare")).to_be_visible()  # with no count
    expect(progress).to_be_hidden()
    screen.press("Fit again")
    expect(progress).to_be_visible()
    screen.control("Method").select_option("auto")
    expect(screen.status).to_have_text("converged")
    expect(progress).to_be_hidden()


def test_everything_is_exported_and_the_code_gives_the_same_numbers(screen, tmp_path):
    expected = fit(where="time != 0.5 and time <= 25", bounds={"tau": (1, None)}, loss="huber")
    screen.load("decay.csv", "decay")
    screen.put("Lower bound of tau", "1")
    screen.control("Loss").select_option("huber")
    screen.put("Range to", "25")
    screen.shows(fit(where="time <= 25", loss="huber"))
    for key in ("Home", "ArrowRight", "Enter"):
        screen.page.get_by_role("application").press(key)
    screen.shows(expected)
    screen.press("Export…")
    expect(screen.page.locator(".contents")).to_contain_text("neither the points left out nor the zoom")
    screen.control("Width").select_option("85mm")
    assert b'width="240.9' in screen.download("Figure as SVG", tmp_path).read_bytes()  # in points
    starts = {
        "Figure as PNG": b"\x89PNG",
        "Figure as PDF": b"%PDF",
        "Table as Excel": b"PK",
    }
    for button, start in starts.items():
        assert screen.download(button, tmp_path).read_bytes().startswith(start)
    for button in ("Table as Markdown", "Table as LaTeX", "Report as HTML"):
        text = screen.download(button, tmp_path).read_text()
        assert f"{expected.params['tau']:.2f}" in text and "gradfit-" not in text.replace("gradfit-fit", "")
    assert gradfit.read(screen.download("Table as CSV", tmp_path))["value"][1] == expected.params["tau"]
    assert gradfit.load(screen.download("Saved fit as JSON", tmp_path)).params == expected.params
    assert screen.download("decay.csv", tmp_path).read_bytes() == DECAY.read_bytes()

    def printed(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    script = screen.download("Download the Python", tmp_path)
    assert printed(sys.executable, "-c", script.read_text() + "print(fit.params)").endswith(
        f"{expected.params}\n"
    )
    line = screen.download("Download the Command", tmp_path).read_text().strip()
    assert (
        json.loads(printed("sh", "-c", f'"$0" -m {line} --json', sys.executable))["params"] == expected.params
    )
    screen.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    screen.press("Copy the Python")
    assert screen.page.evaluate("navigator.clipboard.readText()") == script.read_text()


def test_long_data_is_thinned_but_keeps_its_outlier_and_a_lasso_takes_every_row(screen, random):
    x = np.linspace(0, 1, 50_000)
    y = x + random.normal(0, 0.01, len(x)) + 3 * (np.arange(len(x)) == 777)
    screen.load("long.csv", content="x,y\n" + "\n".join(f"{a},{b}" for a, b in zip(x, y)))
    dots = screen.until(lambda drawing: len(drawing.dots()) and drawing.all("line")).dots()
    assert len(dots) < 5_000
    screen.page.mouse.click(*dots[dots[:, 1].argmin()])
    screen.shows(gradfit.fit("line", x, y, where="y < 2"))
    screen.press("Lasso")
    expect(screen.button("Lasso")).to_have_attribute("aria-pressed", "true")
    middle, top, bottom = (dots[:, 0].min() + dots[:, 0].max()) / 2, dots[:, 1].min(), dots[:, 1].max() + 5
    screen.drag((middle, top), (middle + 305, top), (middle + 305, bottom), (middle, bottom))
    expect(screen.page.locator(".quality dd").last).to_have_text(re.compile(r"^2[45],\d{3}$"))
    screen.until(lambda drawing: drawing.all("scatter", symbol="diamond"))


def test_the_manuals_first_example(screen, serving, server):
    manual = (EXAMPLES.parent / "docs/workbench.md").read_text(encoding="utf-8")
    file, model = (
        re.search(r"^gradfit app (\S+)$", manual, re.MULTILINE)[1],
        re.search("Type `(.+?)`", manual)[1],
    )
    with serving(file, cwd=EXAMPLES.parent) as (_, address):
        screen.page.goto(address)
        screen.model.fill(model)
        screen.shows(gradfit.fit(model, data=EXAMPLES.parent / file))
        screen.press("Export…")
        expect(screen.control("Command")).to_contain_text(f"gradfit fit {file}")
        screen.page.goto(server[0])
    screen.requests.clear()


def test_a_kept_fit_that_is_slow_shows_at_once_and_is_cancelled_or_removed(screen, tmp_path):
    screen.load("wave.csv")
    screen.put("Value of b", "1")
    expect(screen.button("Fix b")).to_have_attribute("aria-pressed", "true")
    screen.press("Keep fit")
    expect(screen.button("Keep fit")).to_have_attribute("title", "This fit is already kept, as Fit 1.")
    with zipfile.ZipFile(screen.download("Save work", tmp_path)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["work.json"])
    document["work"]["kept"][0]["recipe"] |= {"method": "sgd", "learning_rate": 1e-9, "epochs": 10**12}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in (members | {"work.json": json.dumps(document)}).items():
            archive.writestr(name, member)
    screen.choose_file("endless.gradfit", content.getvalue())
    expect(screen.alert).to_contain_text("Undo restores them")
    screen.press("Dismiss")
    screen.press("Compare (1)")
    table = screen.control("Kept fits")
    for text in ("fitting…", "wave.csv", "b = 1 (fixed)"):
        expect(table).to_contain_text(text)
    screen.press("Cancel Fit 1")
    expect(table).to_contain_text("cancelled")
    screen.press("Fit Fit 1 again")
    expect(table).to_contain_text("fitting…")
    screen.press("Remove Fit 1")
    expect(screen.page.locator(".compare .notice")).to_contain_text("Press Keep fit")


def test_what_is_asked_of_a_fit_is_undone_kept_and_replaced_with_it(screen):
    quantity, reading = screen.control("2*w"), screen.control("Invert at")
    screen.load("decay.csv")
    screen.put("Derive a quantity", "2*w")
    expect(quantity).to_be_visible()
    screen.press("Undo")
    expect(quantity).to_have_count(0)
    screen.press("Redo")
    screen.put("Invert at", "5")
    screen.press("Keep fit")
    screen.load("houses.csv")
    expect(reading).to_have_value("")
    expect(quantity).to_have_count(0)
    screen.press("Undo")
    expect(quantity).to_be_visible()
    expect(reading).to_have_value("5")
    screen.press("Redo")
    screen.shows(gradfit.fit("line", data=EXAMPLES / "houses.csv"))
    screen.press("Compare (1)")
    screen.press("Open Fit 1")
    expect(quantity).to_be_visible()
    expect(reading).to_have_value("5")

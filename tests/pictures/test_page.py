import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import gradfit

NAME = "<b>$x_$"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def fit():
    x = np.linspace(0, 1, 40)
    return gradfit.fit("line", NAME, "y", data={NAME: x, "y": np.sin(5 * x)}, method=gradfit.GD(0.1, 300))


@pytest.fixture(scope="module")
def opened(fit, tmp_path_factory):
    """The report in a browser, with the addresses that it asked for and the errors that it met."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    path, requests, errors = tmp_path_factory.mktemp("report") / "fit.html", [], []
    fit.report(path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(path.as_uri())
        yield page, requests, errors


def test_the_report_holds_the_fit_and_asks_for_nothing(opened, fit):
    page, requests, errors = opened
    assert page.inner_text(".equation") == fit.equation
    assert page.locator(".parameters tbody th").all_inner_texts() == ["w", "b"]
    assert page.locator(".note").count() == len(fit.notes) > 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert [url for url in requests if not url.startswith("data:")] == [page.url] and not errors


def test_a_columns_name_stays_text(opened):
    page = opened[0]
    assert NAME in page.inner_text(".facts") and page.locator("b").count() == 0


def test_the_slider_changes_the_frame(opened):
    page, seen = opened[0], set()
    for epoch in "037":
        page.fill("#slider", epoch)
        expect(page.locator("#step")).to_have_text(f"epoch {epoch}")
        seen.add(page.locator("#frame").screenshot())
    assert len(seen) == 3


def test_play_and_pause(opened):
    page = opened[0]
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.fill("#slider", "0")
    places = []
    for label in ("Pause", "Play"):
        page.click("#play")
        page.clock.run_for(500)
        assert page.inner_text("#play") == label
        places.append(int(page.input_value("#slider")))
    assert 0 < places[0] == places[1]


def test_a_loaded_fit_has_a_report_without_a_descent(houses, tmp_path):
    houses.save(tmp_path / "fit.json")
    gradfit.load(tmp_path / "fit.json").report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert 'id="plot"' in page and "<script" not in page


def test_the_notebook_table_escapes_names(fit):
    assert "&lt;b&gt;" in fit._repr_html_() and "<b>" not in fit._repr_html_()


def test_the_notebook_table_does_not_import_matplotlib():
    script = (
        "import sys, gradfit; html = gradfit.fit('line', [0, 1, 2], [1, 3, 4])._repr_html_();"
        "print('<table' in html, 'matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "False"]


@pytest.mark.parametrize(("model", "pictures"), [("y = a*u + b", 1), ("y = a*u + b*v", 0)])
def test_loaded_groups_have_a_report_even_with_no_curve_to_draw(model, pictures, tmp_path):
    u, v, noise = np.random.default_rng(0).random((3, 20))
    data = {"group": ["left", "right"] * 10, "u": u, "v": v, "y": u + 2 * v + 0.1 * noise}
    gradfit.fit_many(model, data=data, by="group").save(tmp_path / "fits.json")
    gradfit.load(tmp_path / "fits.json").report(tmp_path / "fits.html")
    page = (tmp_path / "fits.html").read_text(encoding="utf-8")
    assert ">right</th>" in page and page.count("<img") == pictures

"""One server and one Chromium for all tests. Each test begins with empty work."""

import io
import json
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

EXAMPLES = Path(__file__).parents[2] / "examples"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 120_000  # milliseconds; the first fit may have to compile the engine

# What the chart of the open view holds, in the page's pixels, by asking ECharts itself.
DRAWING = """async () => {
    const { echarts } = await import("nicegui-echart");
    const element = document.querySelector(".pane:not(.hidden) .canvas");
    const chart = echarts.getInstanceByDom(element);
    if (!chart) return { series: [], axes: [] };
    const [option, { left, top }] = [chart.getOption(), element.getBoundingClientRect()];
    const series = option.series.map((own) => ({
        kind: own.areaStyle ? "area" : own.type, id: own.id ?? "", frame: own.xAxisIndex, symbol: own.symbol,
        isDashed: Array.isArray(own.lineStyle?.type), width: own.lineStyle?.width,
        pixels: own.data.filter(Boolean).map((pair) => chart.convertToPixel({ gridIndex: own.xAxisIndex }, pair))
            .map(([x, y]) => [x + left, y + top]),
    }));
    const axes = [...(option.xAxis ?? []), ...(option.yAxis ?? [])];
    return { series, axes: axes.map((axis) => [axis.name, Object.values(axis.labels)]) };
}"""


@contextmanager
def _serving(*arguments, **options):
    command = [sys.executable, "-m", "gradfit", "app", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGTERM)


@pytest.fixture(scope="session")
def serving():
    """Starts a server, and gives its process and its address."""
    return _serving


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """The address, and the file that gets its standard error."""
    log = tmp_path_factory.mktemp("server") / "stderr"
    with log.open("w") as errors, _serving(stderr=errors, cwd=log.parent) as (_, address):
        yield address, log


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    expect.set_options(timeout=None)


@pytest.fixture(scope="module")
def opened(browser, server):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(PATIENCE)
    screen = Screen(page)
    page.goto(server[0])
    page.wait_for_function("window.did_handshake")
    return screen


@pytest.fixture
def screen(opened, server):
    """No test may leave an error in the browser or the server, or make the page ask anything of another host."""
    empty = io.BytesIO()
    with zipfile.ZipFile(empty, "w") as archive:
        archive.writestr(
            "work.json", json.dumps({"format": "gradfit-work", "version": 1, "work": {}, "view": {}})
        )
    opened.page.keyboard.press("Escape")
    opened.choose_file("empty.gradfit", empty.getvalue())
    expect(opened.page.locator(".welcome")).to_be_visible()
    opened.errors.clear()
    logged = server[1].read_text()
    yield opened
    assert not opened.errors and server[1].read_text() == logged
    assert all(url.startswith((server[0].partition("?")[0], "data:")) for url in opened.requests)


class Screen:
    """The page, as a user finds things on it."""

    def __init__(self, page):
        self.page, self.errors, self.requests = page, [], []
        page.on("pageerror", self.errors.append)
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("request", lambda request: self.requests.append(request.url))
        self.model, self.alert = self.control("Model"), page.locator(".alert")
        self.problem, self.status = page.locator(".problem"), page.locator(".pill")

    def control(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True).last

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def put(self, label, text):
        self.control(label).fill(text)
        self.control(label).press("Enter")

    def choose_file(self, name, content, button="Open…"):
        content = content.encode() if isinstance(content, str) else content
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})

    def load(self, name, model=None, content=None):
        """Opens one of the example files, or that content, and waits for the fit."""
        self.choose_file(name, content or (EXAMPLES / name).read_bytes())
        expect(self.page.locator(".files")).to_contain_text(name)
        expect(self.control("Value of w")).to_be_visible()
        if model is not None:
            self.model.fill(model)

    def shows(self, fit):
        """Waits until the values on the screen are the library's, to the digits shown."""
        from gradfit.results.text import with_error

        for name, value in fit.params.items():
            shown = f"{value:.10g}" if name in fit.fixed else with_error(value, fit.errors[name])[0]
            expect(self.control(f"Value of {name}")).to_have_value(
                shown.replace("e-0", "e-").replace("e+0", "e")
            )
        expect(self.page.locator(".quality dd").last).to_have_text(f"{fit.rows['used']:,}")

    def until(self, is_there):
        """The drawing, once it meets the condition."""
        for _ in range(PATIENCE // 50):
            if is_there(drawing := Drawing(**self.page.evaluate(DRAWING))):
                return drawing
            self.page.wait_for_timeout(50)
        raise AssertionError(f"The chart never got there. Its axes: {drawing.axes}")

    def drag(self, *places):
        self.page.mouse.move(*places[0])
        self.page.mouse.down()
        for place in places[1:]:
            self.page.mouse.move(*place, steps=2)
        self.page.mouse.up()

    def download(self, button, folder):
        with self.page.expect_download() as started:
            self.press(button)
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path


class Drawing:
    def __init__(self, series, axes):
        self.series, self.axes = series, axes
        self.labels = dict(axes)

    def all(self, kind, frame=0, **wanted):
        """The pixels of each series of that kind that has any."""
        found = [own for own in self.series if (own["kind"], own["frame"]) == (kind, frame) and own["pixels"]]
        return [np.array(own["pixels"]) for own in found if wanted.items() <= own.items()]

    def dots(self, frame=0):
        """Those that are fitted, or outside the range."""
        return np.vstack([np.empty((0, 2)), *self.all("scatter", frame, symbol="circle")])

    def crosses(self):
        found = [
            own["pixels"] for own in self.series if own["frame"] == 0 and "M0 1L" in (own.get("symbol") or "")
        ]
        return np.array(found[0] if found else [])

    def keyed(self, key):
        return np.array(next((own["pixels"] for own in self.series if own["id"] == key), []))

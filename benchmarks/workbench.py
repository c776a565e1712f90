"""The workbench in Chromium: from the command to the first page, and from an edit to the redrawn curve."""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.timing import duration

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
STARTS, EDITS = 5, 15

# Types into a control, and gives the time until the last drawing that follows has been painted.
EDIT = """async (control, text) => {
    const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));
    const isBusy = () => document.querySelector(".busy:not(.hidden)");
    let painted = 0;
    const note = () => requestAnimationFrame(() => setTimeout(() => (painted = performance.now())));
    document.addEventListener("drawn", note);
    const began = performance.now();
    control.value = text;
    for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind, { bubbles: true }));
    while (!painted || performance.now() < painted + 500 || isBusy()) await pause(50);
    document.removeEventListener("drawn", note);
    return (painted - began) / 1000;
}"""


@contextmanager
def workbench(browser, *arguments):
    """A new page of a new server, and the time at which the command was given."""
    page, began = browser.new_page(viewport={"width": 1280, "height": 720}), time.perf_counter()
    command = [sys.executable, "-m", "gradfit", "app", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.set_default_timeout(120_000)
            page.goto(server.stdout.readline().strip(), wait_until="commit")
            yield page, began
        finally:
            page.close()
            server.send_signal(signal.SIGINT)


def synthetic(folder, rows):
    random, path = np.random.default_rng(0), Path(folder) / f"{rows}.csv"
    x = random.uniform(0, 30, rows)
    pl.DataFrame({"x": x, "y": 12 * np.exp(-x / 6.5) + 1.5 + random.normal(0, 0.2, rows)}).write_csv(path)
    return path


def row(work, times, target):
    missed = " **missed**" * bool(np.median(times) >= target)
    print(
        f"| {work} | {duration(np.median(times))} | {duration(max(times))} | {duration(target)}{missed} |",
        flush=True,
    )


def start_time(browser, *arguments):
    """Until the page answers; with a file, until its fit is drawn."""
    with workbench(browser, *arguments) as (page, began):
        ready = "document.querySelector('.parameter') && document.querySelector('canvas')"
        page.wait_for_function(f"() => !!({ready if arguments else 'window.did_handshake'})")
        return time.perf_counter() - began


def edit_times(page, control, texts):
    """Each text is new, so that no fit is remembered."""
    times = []
    for text in texts:
        times.append(control.evaluate(EDIT, text))
        page.wait_for_selector(".pill.good")
    return times


def run():
    if not shutil.which("chromium"):
        print("Chromium is not installed.")
        return
    print("| work | median | slowest | target |\n|---|---|---|---|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        small = synthetic(folder, 1_000)
        start_time(browser, small)  # compiles the engine, if that is still to do
        row("the command to the first page", [start_time(browser) for _ in range(STARTS)], 3)
        row("the command to a file's first fit", [start_time(browser, small) for _ in range(STARTS)], 3)
        for rows, target in ((1_000, 0.15), (1_000_000, 1)):
            with workbench(browser, synthetic(folder, rows)) as (page, _):
                page.wait_for_selector(".parameter")
                page.wait_for_timeout(1_000)
                edits = {
                    "a new formula": ("Model", [f"a*exp(-x/tau) + c{k}" for k in range(EDITS)]),
                    "a new range": ("Range from", [str(k / 10) for k in range(1, EDITS + 1)]),
                    "a fixed value": ("Value of tau", [str(6 + k / 10) for k in range(EDITS)]),
                }
                for words, (label, texts) in edits.items():
                    times = edit_times(page, page.get_by_label(label, exact=True), texts)
                    row(f"{words} to the curve, {rows:,} rows", times, target)

import json
import os
import shutil
import subprocess
import sys

import pytest
from matplotlib import pyplot

import gradfit
from gradfit.pictures.watch import watch

# Prints the status and, after each step, the title of the loss panel and the height of the curve.
SCRIPT = """
import json, sys
from matplotlib import pyplot
import gradfit
from gradfit.pictures import watch

seen, case = [], sys.argv[1]
if case == "long":
    watch.PREVIEW = watch._REDRAW = 0

def run(callback):
    def look(step):
        figure = pyplot.gcf()
        if figure.axes and case == "close" and step.step == 2:
            figure.canvas.manager.window.after_idle(pyplot.close)
        stop = callback(step)
        if figure.axes and not stop:
            assert figure.canvas.manager.window.winfo_viewable()
            seen.append([figure.axes[1].get_title("left"), figure.axes[0].lines[1].get_ydata()[0]])
        return stop
    return gradfit.fit("line", [0, 1, 2, 3], [1, 3, 4, 7], method=gradfit.GD(0.05, 4), callback=look)

fit = watch.watch(run, hold=case == "close", pace=0)
print(json.dumps([fit.status, seen, [entry.params["b"] for entry in fit.history]]))
"""


@pytest.fixture(scope="module")
def watched():
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    pytest.importorskip("tkinter")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE) as screen:
        settings = os.environ | {"DISPLAY": f":{int(screen.stdout.readline())}", "MPLBACKEND": "tkagg"}
        command = [sys.executable, "-c", SCRIPT]
        yield lambda case: json.loads(subprocess.check_output([*command, case], env=settings, timeout=300))
        screen.terminate()


@pytest.mark.parametrize("case", ["short", "long"])
def test_the_window_follows_the_run(watched, case):
    status, seen, intercepts = watched(case)
    titles, heights = zip(*seen)
    assert status == "epochs_done"
    assert [title.partition(",")[0] for title in titles] == [f"epoch {k}" for k in range(5)]
    assert heights == pytest.approx(intercepts)


def test_closing_the_window_stops_the_run(watched):
    status, _, intercepts = watched("close")
    assert status == "stopped" and len(intercepts) == 3


def test_with_no_display_the_remedy_is_named():
    with pytest.raises(gradfit.InputError, match="--animate"):
        watch(lambda callback: gradfit.fit("line", [0, 1, 2], [1, 3, 4], callback=callback))
    assert not pyplot.get_fignums()

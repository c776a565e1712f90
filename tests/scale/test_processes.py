"""Threads, processes, the compile cache and Ctrl-C."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gradfit
from gradfit.threads import check_in, in_parallel

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and a terminal")


def results(seed):
    random, x = np.random.default_rng(seed), np.linspace(0, 10, 200_000)
    y = np.exp(-x / 3) + random.normal(0, 0.1, len(x))
    fits = [gradfit.fit("decay", x, y), gradfit.fit("decay", x[::999], y[::999])]
    many = gradfit.fit_many("decay", x[::5000], y.reshape(40, -1).T[:1500])
    return [(fit.params, fit.errors, fit.rss) for fit in fits], many.params["tau"].tobytes()


def test_the_number_of_threads_does_not_change_a_bit(monkeypatch):
    found = []
    for count in "137":
        monkeypatch.setenv("GRADFIT_THREADS", count)
        found.append(results(0))
    assert found[0] == found[1] == found[2]


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(results, [0, 1] * 2)) == [results(0), results(1)] * 2


SCRIPT = """
import multiprocessing, numpy as np, gradfit

def slope(_):
    x = np.arange(100_000.0)
    return round(gradfit.fit("line", x, 2 * x).params["w"], 9)

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as spawned, multiprocessing.get_context("fork").Pool(1) as forked:
        early = [pool.map_async(slope, [0]) for pool in (spawned, forked)]
        found = [job.get()[0] for job in early] + [slope(0)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(found + pool.map(slope, [0, 1]))
"""


@posix_only
def test_forked_and_spawned_processes_with_an_empty_cache(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.stdout.strip() == str([2.0] * 5), done.stderr


@posix_only
def test_the_compile_announces_itself_once_where_the_package_cannot_be_written(tmp_path):
    package = tmp_path / "site" / "gradfit"
    shutil.copytree(Path(gradfit.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "jit" / "__pycache__").touch()  # a file in its place stops even root
    environment = {
        **os.environ,
        "PYTHONPATH": str(package.parent),
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
    }
    environment.pop("NUMBA_CACHE_DIR", None)
    said = []
    for _ in range(2):
        screen, terminal = os.openpty()
        subprocess.run(
            [sys.executable, "-c", "import gradfit; gradfit.fit"],
            env=environment,
            stderr=terminal,
            check=True,
        )
        os.close(terminal)
        said.append(b"")
        with contextlib.suppress(OSError):
            said[-1] = os.read(screen, 1000)
        os.close(screen)
    assert b"compiling" in said[0]
    assert said[1] == b""


@posix_only
@pytest.mark.parametrize("rows", [100, 2_000_000])
def test_ctrl_c_stops_a_fit_that_would_never_end(rows):
    code = f"""
import gradfit, numpy as np
x, fit = np.linspace(0, 1, {rows}), gradfit.fit
print(flush=True)
fit("line", x, x, method=gradfit.SGD(learning_rate=1e-9, epochs=10**15))
"""
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_a_failing_task_ends_the_others_and_is_raised(monkeypatch):
    monkeypatch.setenv("GRADFIT_THREADS", "2")

    def task(item):
        while item == 0:
            check_in()
        raise KeyError(item)

    with pytest.raises(KeyError, match="1"):
        in_parallel(task, range(50))


def test_fitting_arrays_imports_no_heavy_library():
    code = """
import sys, gradfit
str(gradfit.fit("decay", range(9), [9, 5, 3, 2, 1.5, 1.2, 1.1, 1.1, 1]))
print([name for name in ("sympy", "pandas", "polars", "pyarrow", "matplotlib", "scipy.stats") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"

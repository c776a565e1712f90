"""The cache of compiled kernels, as new processes meet it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

KERNEL = """
import sys
from gradfit.jit.kernels import kernel

@kernel
def scaled(x: float) -> float:
    return 1234.5 * x

@kernel
def shifted(x: float) -> float:
    return scaled(x) + 1.0

print(shifted(2.0), "compiled" if "numba" in sys.modules else "cached")
"""
COMPILED, CACHED = "2470.0 compiled", "2470.0 cached"


def python(*arguments, settings=None, **options):
    environment = os.environ | {name: str(value) for name, value in (settings or {}).items()}
    done = subprocess.run(
        [sys.executable, "-B", *arguments], env=environment, capture_output=True, text=True, **options
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.fixture
def script(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL)
    return tmp_path / "script.py"


@pytest.fixture
def run(script, tmp_path):
    def run(preexec_fn=None, **settings):
        return python(
            script, settings={"NUMBA_CACHE_DIR": tmp_path / "cache"} | settings, preexec_fn=preexec_fn
        )

    return run


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: b"",
        lambda path: path.read_bytes()[:400],
        lambda path: path.read_bytes().replace(np.float64(1234.5).tobytes(), bytes(8)),
        lambda path: path.with_name("__main__.shifted.bin").read_bytes(),
    ],
    ids=["empty", "cut short", "another constant", "another kernel"],
)
def test_a_damaged_file_is_compiled_again_and_healed(run, tmp_path, damage):
    run()
    (path,) = tmp_path.rglob("*scaled.bin")
    path.write_bytes(damage(path))
    assert [run(), run()] == [COMPILED, CACHED]


def test_each_processor_has_its_own_code_and_refuses_that_of_another(run, tmp_path):
    other = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert run() == COMPILED
    (own,) = tmp_path.rglob("*scaled.bin")
    assert [run(**other), run(**other), run()] == [COMPILED, CACHED, CACHED]
    (foreign,) = set(tmp_path.rglob("*scaled.bin")) - {own}
    foreign.replace(own)
    assert [run(), run()] == [COMPILED, CACHED]


def test_a_cache_that_was_made_on_another_machine(run, script):
    run()
    script.write_text("import os, llvmlite.binding as llvm\n" + KERNEL.replace("import sys", OTHER_MACHINE))
    assert [run(), run(), run(MOVED=1)] == [COMPILED, CACHED, COMPILED]


OTHER_MACHINE = """import sys
if "MOVED" in os.environ:
    llvm.get_host_cpu_name = lambda: "generic"
"""


def test_a_changed_source_is_compiled_again(run, script):
    run()
    script.write_text(KERNEL.replace("1234.5", "2.5"))
    assert run() == "6.0 compiled"


def test_several_processes_fill_one_cache_at_once(run, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: run(), range(4))) <= {COMPILED, CACHED}
    assert run() == CACHED
    assert len(list(tmp_path.glob("cache/*/*"))) == 2


def test_a_cache_with_no_room(run, tmp_path):
    resource = pytest.importorskip("resource")
    assert run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))) == COMPILED
    assert not list(tmp_path.glob("cache/*/*"))
    assert [run(), run()] == [COMPILED, CACHED]


def test_a_cache_folder_that_cannot_be_made(run, tmp_path):
    (tmp_path / "cache").touch()  # a file in its place stops even root
    assert [run(), run()] == [COMPILED, COMPILED]


def test_a_kernel_that_needs_numbas_runtime_is_not_cached(run, script):
    script.write_text("import math\n" + KERNEL.replace("1234.5 * x", "math.gamma(x + 2.0)"))
    assert [run(), run()] == ["7.0 compiled"] * 2


EVERY_KERNEL = """
import importlib, pkgutil, sys
import numpy as np
import gradfit, gradfit.engine

for module in pkgutil.walk_packages(gradfit.engine.__path__, "gradfit.engine."):
    importlib.import_module(module.name)
x = np.linspace(1, 5, 50)
y = 3 * np.exp(-x / 2) + 1e-4 * np.cos(40 * x)
for model in ("decay", "a*gamma(b*x) + c*lgamma(x) + d*digamma(x)", "dy/dx = -k*y"):
    str(gradfit.fit(model, x, y))
print(round(gradfit.curve_fit(lambda x, a, k: a * np.exp(-k * x), x, y)[0][1], 3), "numba" in sys.modules)
"""


@pytest.mark.parametrize("collects", [True, False])
def test_a_plain_fit_imports_little_and_leaves_the_collector_as_it_was(collects):
    code = f"""
import gc, sys, numpy as np, gradfit
gc.enable() if {collects} else gc.disable()
x = np.linspace(0, 5, 50)
str(gradfit.fit("a*exp(-x/tau) + c", x, np.exp(-x) + np.random.default_rng(0).normal(0, 0.01, 50)))
print(gc.isenabled(), *{{"numba", "numpy.ma", "scipy", "polars", "sympy", "matplotlib"}} & set(sys.modules))
"""
    python("-c", code)
    assert python("-c", code) == str(collects)


def test_fits_import_no_numba_once_their_kernels_are_cached():
    python("-c", EVERY_KERNEL)
    assert python("-c", EVERY_KERNEL) == "0.5 False"

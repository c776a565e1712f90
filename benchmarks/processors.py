"""The engine as it is compiled for x86 processors without FMA, beside a SciPy that may use all of this one."""

import os
import platform
import subprocess
import sys

from benchmarks.timing import heading

PROCESSORS = {"ivybridge": "AVX", "x86-64": "SSE2 alone"}  # by LLVM's names


def fits(processor):
    from benchmarks.fits import against_curve_fit
    from benchmarks.models import MODELS, OTHERS

    for rows in (100, 100_000):
        for name, model in (MODELS | OTHERS).items():
            against_curve_fit(f"{PROCESSORS[processor]}: {name}", model, rows, 1)


def run():
    if platform.machine().lower() not in ("x86_64", "amd64"):
        print("This needs an x86 processor.")
        return
    heading()
    for name in PROCESSORS:
        settings = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": "+sse4.1" if name == "ivybridge" else ""}
        code = f"from benchmarks.processors import fits; fits({name!r})"
        subprocess.run([sys.executable, "-c", code], env=os.environ | settings, check=True)

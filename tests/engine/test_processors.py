"""The engine as it is compiled for the oldest x86 processors, which have neither FMA nor a rounding instruction."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 processor")
def test_functions_keep_their_accuracy_and_call_no_library_for_a_missing_instruction(tmp_path):
    settings = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = [HERE / "test_operations.py", HERE / "test_special.py"]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    code = b"".join(path.read_bytes() for path in tmp_path.rglob("*.bin"))
    assert b"tan\0" in code  # the names of the library's functions that it calls
    assert b"fma\0" not in code and b"rint\0" not in code

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gradfit


@pytest.fixture
def package(tmp_path):
    """A scratch copy of the source."""
    source = Path(gradfit.__file__).parent
    return shutil.copytree(source, tmp_path / "gradfit", ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture
def python(package):
    """Runs Python with that copy as gradfit."""

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(package.parent), "PYTHONUTF8": "1", "MPLBACKEND": "Agg"}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, cwd=package.parent, env=environment, capture_output=True, encoding="utf-8"
        )

    return run

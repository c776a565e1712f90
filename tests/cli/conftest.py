import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from gradfit.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works beside its own copy of the example files."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        outcome = Outcome(ended.value.code, *capsys.readouterr())
        assert outcome.status == status, outcome
        return outcome

    return run

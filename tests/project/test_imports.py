"""Each of import-linter's contracts refuses the import that it is there for. `make lint` checks the source."""

from pathlib import Path

import pytest

SETTINGS = Path(__file__).parents[2] / "pyproject.toml"
LINT = "from importlinter.cli import lint_imports_command; lint_imports_command()"


@pytest.mark.parametrize(
    "contract, imports",
    [
        ("A folder imports only those below it", {"noise/new.py": "gradfit.engine.tape"}),
        (
            "The modules of a folder form no cycle",
            {"data/a.py": "gradfit.data.b", "data/b.py": "gradfit.data.a"},
        ),
        ("The workbench uses the public library only", {"workbench/new.py": "gradfit.inference.solution"}),
        ("The command uses public results only", {"cli/new.py": "gradfit.inference.solution"}),
    ],
)
def test_a_wrong_import_breaks_its_contract(contract, imports, package, python):
    for path, module in imports.items():
        (package / path).write_text(f"def late():\n    import {module}\n")
    done = python("-c", LINT, "--config", SETTINGS, "--no-cache")
    assert done.returncode == 1 and f"{contract} BROKEN" in done.stdout, done.stdout + done.stderr

"""The manual's examples run, in a scratch folder that holds the example data."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot

from gradfit.cli.app import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_commands(block, capsys):
    """Returns what the last command printed."""
    printed = None
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("gradfit ") and not re.search("--watch|--scheduler", line):
            expected = re.search(r"# exit (\d)", line)
            capsys.readouterr()
            with pytest.raises(SystemExit) as ended:
                main(shlex.split(line, comments=True)[1:])
            output = capsys.readouterr()
            assert (ended.value.code or 0) == (int(expected[1]) if expected else 0), (line, output.err)
            printed = output.out + output.err
    return printed


def words(text):
    """Without the numbers, whose last digits depend on the processor."""
    return re.sub(r"-?[\d.,]*\d(e[-+]\d+)?", "#", text).split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace, printed = {}, None
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(block, namespace)
        elif language == "text" and printed:
            assert set(words(block)) - {"…", "..."} <= set(words(printed))
        printed = run_commands(block, capsys) if language == "sh" else None
    pyplot.close("all")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []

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
NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?")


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


def is_alike(shown, printed):
    """The same words, and numbers to three digits, since the last ones depend on the processor."""
    words, numbers = [], []
    for line in (shown, printed):
        words.append(NUMBER.sub("#", line).split())
        numbers.append([float(number.replace(",", "")) for number in NUMBER.findall(line)])
    return words[0] == words[1] and numbers[0] == pytest.approx(numbers[1], rel=1e-3, abs=1e-12)


def first_line_not_printed(block, printed):
    """A page may skip lines, but keeps their order."""
    remaining = iter(printed.splitlines())
    shown = filter(str.strip, block.splitlines())
    return next((line for line in shown if not any(is_alike(line, other) for other in remaining)), None)


def test_a_wrong_number_on_a_page_is_found():
    printed = "a  2.9594 ± 0.071\nb  -1,200"
    assert first_line_not_printed("a 2.9595 ± 0.071\n\nb -1,200", printed) is None
    for wrong in ("a 2.97 ± 0.071", "a 2.9594 ± 0.072", "b 1,200"):
        assert first_line_not_printed(wrong, printed) == wrong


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
            assert first_line_not_printed(block, printed) is None, printed
        printed = run_commands(block, capsys) if language == "sh" else None
    pyplot.close("all")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []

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
OTHER_PAGES = [ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", ROOT / "examples" / "README.md"]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?")


def run_commands(block, capsys):
    """Returns what the last command printed."""
    printed = None
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("gradfit ") and not re.search("--watch|--scheduler|^gradfit app", line):
            expected = re.search(r"# exit (\d)", line)
            capsys.readouterr()
            with pytest.raises(SystemExit) as ended:
                main(shlex.split(line, comments=True)[1:])
            output = capsys.readouterr()
            assert (ended.value.code or 0) == (int(expected[1]) if expected else 0), (line, output.err)
            printed = output.out + output.err
    return printed


def run_python(block, namespace, capsys):
    """Returns what the block printed."""
    capsys.readouterr()
    exec(block, namespace)
    return capsys.readouterr().out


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
            printed = run_python(block, namespace, capsys)
        elif language == "sh":
            printed = run_commands(block, capsys)
        elif language == "text" and printed is not None:
            assert first_line_not_printed(block, printed) is None, printed
    pyplot.close("all")


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(text):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(prose(target)))


def test_a_link_to_a_missing_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## Is `fit_many` fast?\n```sh\n# comment\n```\n")
    assert leads_somewhere("#is-fit_many-fast", page)
    assert leads_somewhere("page.md#is-fit_many-fast", page)
    for broken in ("#comment", "page.md#slow", "other.md"):
        assert not leads_somewhere(broken, page)


@pytest.mark.parametrize("page", [*PAGES, *OTHER_PAGES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"]+)', prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []

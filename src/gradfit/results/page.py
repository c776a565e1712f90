"""A fit as HTML: the table that a notebook shows, and the report that works offline."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from gradfit.errors import Note
from gradfit.files import PathLike, check_output, replacing
from gradfit.inference.collection import Collection
from gradfit.inference.solution import Solution
from gradfit.results import text
from gradfit.results.fits_text import Report, more_text

_LEFT = 'style="text-align: left"'


def _plain(words: str) -> str:
    """A dollar sign stands alone in an element, so that a notebook finds no formula between two of them."""
    return escape(words).replace("$", "<span>$</span>")


def _table(kind: str, heading: Sequence[str], rows: Iterable[Sequence[str]], numeric: bool = True) -> str:
    """The styles are inline because a notebook gets no style sheet."""
    side = 'style="text-align: right"' if numeric else _LEFT

    def line(cells: Sequence[str], tag: str) -> str:
        rest = "".join(f"<{tag} {side}>{_plain(cell)}</{tag}>" for cell in cells[1:])
        return f"<tr><th {_LEFT}>{_plain(cells[0])}</th>{rest}</tr>"

    head = f"<thead>{line(heading, 'th')}</thead>" if heading else ""
    body = "\n".join(line(row, "td") for row in rows)
    return f'<table class="{kind}">{head}<tbody>\n{body}\n</tbody></table>' if body else ""


def summary_html(solution: Solution, equation: str, notes: Sequence[Note]) -> str:
    ranking = text.ranking_rows(solution)
    parts = [
        f'<p class="equation"><code>{_plain(equation)}</code></p>',
        _table("parameters", ("parameter", "value", "standard error"), text.parameter_rows(solution)),
        _table("derived", ("derived", "value", "standard error"), text.derived_rows(solution)),
        _table("facts", (), text.facts(solution), numeric=False),
        _table("ranking", ranking[0], ranking[1:]) if ranking else "",
    ]
    return _with_notes(parts, notes)


def _with_notes(parts: list[str], notes: Sequence[Note]) -> str:
    parts += [f'<p class="note"><strong>Note:</strong> {_plain(note)}</p>' for note in notes]
    return "\n".join(['<div class="gradfit">', *filter(None, parts), "</div>"])


def write_report(solution: Solution, equation: str, notes: Sequence[Note], path: PathLike) -> None:
    from gradfit.pictures.embedding import descent_section, plot_section

    check_output(path, solution.origin.paths)
    summary, plot = summary_html(solution, equation, notes), plot_section(solution)
    descent = descent_section(solution, _template("player.html"))
    _write(
        path, solution.origin.paths, f"Fit of {solution.target}", summary=summary, plot=plot, descent=descent
    )


def many_html(report: Report) -> str:
    model, *facts = report.heading
    parts = [
        f'<p class="equation"><code>{_plain(model)}</code></p>',
        *(f"<p>{_plain(line)}</p>" for line in [*facts, report.quality] if line),
        _table("shared", (), report.common_rows),
        _table("parameters", report.curves[0], report.curves[1:]),
        more_text(report.total, len(report.curves) - 1),
        _table("summary", report.summary[0], report.summary[1:]) if report.summary else "",
        report.left_out and f"<p>{_plain(report.left_out)}</p>",
    ]
    return _with_notes(parts, report.notes)


def write_report_of_many(curves: Collection, report: Report, path: PathLike) -> None:
    from gradfit.pictures.embedding import batch_section

    check_output(path, curves.origin.paths)
    summary, plot = many_html(report), batch_section(curves)
    _write(path, curves.origin.paths, "Fits of many curves", summary=summary, plot=plot, descent="")


def _write(path: PathLike, inputs: Sequence[Path], title: str, **sections: str) -> None:
    page = _template("report.html").substitute(title=escape(title), **sections)
    with replacing(path, inputs) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _template(name: str) -> Template:
    return Template(files("gradfit.pictures").joinpath(name).read_text(encoding="utf-8"))

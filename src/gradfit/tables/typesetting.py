"""Tables for reading, as Markdown or LaTeX. Text is escaped, so that it is shown and never obeyed."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial

from gradfit.text import aligned

_MARKDOWN_SIGNS = re.compile(r"[\\`*{}\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX_SIGNS = {sign: "\\" + sign for sign in "{}$&#_%"} | {sign: f"{{{sign}}}" for sign in "[*`"}
_LATEX_SIGNS |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_LATEX_SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_NAMES = "geq leq approx neq infty to gets leftrightarrow surd propto sim cdot cdot prime ell mathring{A}"
_SYMBOLS = {"≥": "geq", "≤": "leq", "≈": "approx", "≠": "neq", "∞": "infty", "∝": "propto", "∼": "sim"}
_SYMBOLS |= {
    "→": "to",
    "←": "gets",
    "↔": "leftrightarrow",
    "√": "surd",
    "⋅": "cdot",
    "′": "prime",
    "ℓ": "ell",
}
_LATEX_SIGNS |= {sign: f"$\\{name}$" for sign, name in _SYMBOLS.items()} | {
    "−": "$-$",
    "\u2126": r"$\Omega$",
    "℃": "°C",
}
_SCRIPTS = {"^": re.compile("[⁰¹²³⁴-⁾ⁱⁿ]+"), "_": re.compile("[₀-₎ₐₑₒₓₕ-ₜ]+")}
_GREEK = re.compile("[α-ξπρσ-ωΓΔΘΛΞΠΣΦΨΩ]")  # those that LaTeX has names for

Rows = Sequence[Sequence[str]]


class Figures(str):
    """A cell of numbers that gradfit has rounded, with ± or "to" between them."""


def markdown(rows: Rows) -> str:
    """The first row is the heading."""
    cells = [[_escaped(cell, _markdown_text, _markdown_figures) for cell in row] for row in rows]
    widths, flush_right = [max(3, *map(len, column)) for column in zip(*cells)], _hold_figures(rows)
    cells.insert(1, ["-" * (width - 1) + "-:"[right] for width, right in zip(widths, flush_right)])
    padded = [
        [
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, flush_right)
        ]
        for row in cells
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in padded)


def latex(rows: Rows) -> str:
    """A tabular that needs no package."""
    heading, *body = (
        " & ".join(_escaped(cell, _latex_text, _latex_figures) for cell in row) + r" \\" for row in rows
    )
    layout = "".join("lr"[right] for right in _hold_figures(rows))
    lines = [
        rf"\begin{{tabular}}{{{layout}}}",
        r"\hline",
        heading,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def plain(rows: Rows) -> str:
    return aligned(rows, left=[*_hold_figures(rows), True].index(True))


WRITERS = {".md": markdown, ".tex": latex}


def _hold_figures(rows: Rows) -> list[bool]:
    return [any(isinstance(cell, Figures) for cell in column) for column in zip(*rows)]


def _escaped(cell: str, as_text: Callable[[str], str], as_figures: Callable[[str], str]) -> str:
    if isinstance(cell, Figures):
        return as_figures(cell)
    return as_text("".join(letter if letter.isprintable() else " " for letter in cell))


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", text)


def _markdown_figures(text: str) -> str:
    return text.replace("inf", "∞")


def _latex_text(text: str) -> str:
    text = _GREEK.sub(_greek_command, text.translate(str.maketrans(_LATEX_SIGNS)).replace("--", "-{}-{}"))
    for mark, pattern in _SCRIPTS.items():
        text = pattern.sub(partial(_script, mark), text)
    return text


def _script(mark: str, letters: re.Match[str]) -> str:
    plain = unicodedata.normalize("NFKC", letters[0]).replace("−", "-")
    return rf"${mark}{{\mathrm{{{plain}}}}}$"


def _greek_command(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.lower() if letter[0].islower() else name.capitalize()}$"


def _latex_figures(text: str) -> str:
    text = re.sub(r"e([-+]\d+)", lambda power: rf"\times10^{{{int(power[1])}}}", text).replace(
        "inf", r"\infty"
    )
    return " to ".join(f"${part}$" for part in text.replace("±", r"\pm").split(" to ")) if text else ""

"""Text for a terminal."""

import sys
import textwrap
import unicodedata
from collections.abc import Sequence

_IN_ASCII = {"±": "+/-", "²": "^2", "χ": "chi", "–": "-", "…": "...", "·": "*", "←": "<-", "∂": "d"}
_IN_ASCII |= {"Σ": "sum", "Δ": "delta ", "θ": "theta", "√": "sqrt ", "β": "beta", "ε": "eps", "ρ": "rho"}
_IN_ASCII |= {"λ": "lambda", "ψ": "psi", "ᵗ": "^t", "ᵀ": "'", "≈": "~", "⁻": "^-", "¹": "1"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def aligned(rows: Sequence[Sequence[str]], left: int = 0) -> str:
    """The first `left` columns are flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    padded = [
        [
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths))
        ]
        for row in rows
    ]
    return "\n".join("  ".join(row).rstrip() for row in padded)


def note_paragraph(note: str) -> str:
    return textwrap.fill(note, 100, initial_indent="note: ", subsequent_indent="      ")


def leading_digits(value: float) -> str:
    """Two significant digits, for a value that rounding to its error would wipe out."""
    return f"{float(f'{value:.2g}'):g}"


def printable(text: str) -> str:
    """A column's name must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def for_terminal(text: str) -> str:
    """Printable, and with the characters that standard output's encoding lacks spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return "".join(c if c.encode(encoding, "ignore") else _spelled_out(c) for c in printable(text))


def _spelled_out(character: str) -> str:
    spelled = _IN_ASCII.get(character) or unicodedata.normalize("NFKC", character)
    return spelled.encode("ascii", "backslashreplace").decode()

"""All that the command prints passes through here, as plain text that any terminal can show."""

import codecs
import io
import json
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

_IN_ASCII = {"±": "+/-", "²": "^2", "χ": "chi", "–": "-", "…": "...", "·": "*", "←": "<-", "∂": "d"}
_IN_ASCII |= {"Σ": "sum", "Δ": "delta ", "θ": "theta", "√": "sqrt ", "β": "beta", "ε": "eps", "ρ": "rho"}
_IN_ASCII |= {"λ": "lambda", "ψ": "psi", "ᵗ": "^t", "ᵀ": "'", "≈": "~", "⁻": "^-", "¹": "1"}


def _spell_out(error: Any) -> tuple[str, int]:
    spelled = "".join(
        _IN_ASCII.get(c) or unicodedata.normalize("NFKC", c) for c in error.object[error.start : error.end]
    )
    return spelled.encode("ascii", "backslashreplace").decode(), error.end


def tolerate_any_encoding() -> None:
    codecs.register_error("gradfit.spell_out", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="gradfit.spell_out")


def say(*blocks: object) -> None:
    """Print the blocks that are not empty, with a blank line between them."""
    from gradfit.text import printable

    print(printable("\n\n".join(filter(None, map(str, blocks)))))


def complain(message: str) -> None:
    from gradfit.text import printable

    print(printable(message), file=sys.stderr)


def say_json(document: dict[str, Any]) -> None:
    from gradfit.results.saved import strict

    print(json.dumps(strict(document, odd=lambda _: None), allow_nan=False, default=str))  # dates as text


def notes_json(notes: Sequence[Any]) -> dict[str, list[str]]:
    return {"notes": [str(note) for note in notes], "note_codes": [note.code for note in notes]}

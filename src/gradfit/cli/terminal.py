"""All that the command prints passes through here, as plain text that any terminal can show."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from gradfit.text import for_terminal


def say(*blocks: object) -> None:
    """Print the blocks that are not empty, with a blank line between them."""
    print(for_terminal("\n\n".join(filter(None, map(str, blocks)))))


def complain(message: str) -> None:
    print(for_terminal(message), file=sys.stderr)


def say_json(document: dict[str, Any]) -> None:
    from gradfit.results.saved import strict

    print(json.dumps(strict(document, odd=lambda _: None), allow_nan=False, default=str))  # dates as text


def notes_json(notes: Sequence[Any]) -> dict[str, list[str]]:
    return {"notes": [str(note) for note in notes], "note_codes": [note.code for note in notes]}

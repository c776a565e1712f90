"""What gradfit raises, warns and remarks."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

GOOD_ENDINGS = ("converged", "epochs_done")  # the statuses of a run that did what was asked of it

# For each remedy's words, the arguments to change. A dict changes only its own names, and None leaves one out.
Remedies = Mapping[str, Mapping[str, Any]]


class InputError(ValueError):
    """The formula, the data or an option cannot be used. The message names the cause and the remedy.

    Where a program can carry a remedy out, there are a stable `code` and `remedies`. For a slip in a formula,
    `place` is the formula and the position in it. Where a table's columns cannot be told, `table` is its place
    among those given.
    """

    code = ""
    remedies: Remedies = MappingProxyType({})
    place: tuple[str, int] | None = None
    table = 0

    def offering(self, code: str, remedies: Remedies) -> "InputError":
        self.code, self.remedies = code, remedies
        return self


class FitWarning(UserWarning):
    """A fit ended without reaching a minimum, and holds the best point that it found."""


class Note(str):
    """A remark on a fit in plain words, with a stable `code` and any `remedies` for programs."""

    code: str
    remedies: Remedies

    def __new__(cls, code: str, text: str, remedies: Remedies | None = None) -> "Note":
        note = super().__new__(cls, text)
        note.code, note.remedies = code, remedies or {}
        return note

    def __reduce__(self) -> tuple[type, tuple[str, str, Remedies]]:
        return Note, (self.code, str(self), self.remedies)

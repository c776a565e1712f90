"""What gradfit raises, warns and remarks."""

GOOD_ENDINGS = ("converged", "epochs_done")  # the statuses of a run that did what was asked of it


class InputError(ValueError):
    """The formula, the data or an option cannot be used. The message names the cause and the remedy."""


class FitWarning(UserWarning):
    """A fit ended without reaching a minimum, and holds the best point that it found."""


class Note(str):
    """A remark on a fit in plain words, with a stable `code` for programs."""

    code: str

    def __new__(cls, code: str, text: str) -> "Note":
        note = super().__new__(cls, text)
        note.code = code
        return note

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return Note, (self.code, str(self))

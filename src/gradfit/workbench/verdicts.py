"""How a fit stands: a word for it, and the notes that go with that."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gradfit.errors import GOOD_ENDINGS, InputError, Note, Remedies
from gradfit.formula.tokens import quote
from gradfit.workbench.slips import misspelt
from gradfit.workbench.solving import Solved

_FAR = 0.1  # the share of the least loss by which a descent may end above it
_MOST_PROBED, _MOST_OFFERED, _SAMPLE = 50, 3, 2_000  # columns, columns and rows
_DOUBTS = {"misspelt": "check the model", "curves_failed": "not all groups fit", "short": "above the minimum"}


class Verdict(NamedTuple):
    words: str
    is_good: bool
    notes: list[Note]


def verdict_on(solved: Solved, fit: Any) -> Verdict:
    """A fit that ended well is not called good while something casts doubt on its values."""
    doubts = [*_slips(solved, fit), *_failed_groups(solved), *_shortfall(fit)]
    words, is_good = fit.status.replace("_", " "), fit.status in GOOD_ENDINGS
    if is_good and (doubts or math.inf in fit.errors.values()):
        words, is_good = _DOUBTS[doubts[0].code] if doubts else "undetermined", False
    # A descent method is named, since it is set on another tab.
    return Verdict(
        (f"{fit.method.name}: " if fit.method else "") + words, is_good, [*doubts, *_own(solved, fit)]
    )


def _own(solved: Solved, fit: Any) -> Iterator[Note]:
    shows_sheets = all(own.reading.sheet for own in solved.opened)  # in the table menu
    for note in fit.notes:
        if note.code == "correlated_noise" and "fit_many" in note:
            yield Note(note.code, note, _groupings(solved, fit))
        elif not (shows_sheets and note.startswith("Read sheet")):
            yield note


def _slips(solved: Solved, fit: Any) -> Iterator[Note]:
    """The library asks only about a column that is unused, and only while x is not named."""
    recipe = solved.recipe
    given = {*recipe.start, *recipe.fixed, *recipe.bounds, *recipe.priors}
    loose = [name for name in fit.params if name not in given]
    for dataset, opened in zip(recipe.datasets, solved.opened):
        if slip := misspelt(dataset.model, loose, opened.numeric):
            name, column = slip
            yield Note(
                "misspelt",
                f"{name} is fitted as a parameter. Did you mean the column {column}? If not, give it a start.",
                {f"Write {column}": {"spellings": {name: quote(column)}}},
            )


def _failed_groups(solved: Solved) -> list[Note]:
    """The notes on the batch look at every group, so they are asked for only if one has failed."""
    if not solved.groups or np.isin(solved.result.status, GOOD_ENDINGS).all():
        return []
    failed = [note for note in solved.result.notes if note.code == "curves_failed"]
    return [Note(note.code, note.replace("their status", "their status under Groups", 1)) for note in failed]


def _shortfall(fit: Any) -> Iterator[Note]:
    if fit.status == "epochs_done" and (loss := fit.at({}).loss) - (least := fit.least_loss) > _FAR * abs(
        least
    ):
        yield Note(
            "short",
            f"The descent ended at a loss of {loss:.5g}, and the minimum is {least:.5g}, so these are not the best "
            "values. Give it more epochs or another rate.",
            {"Use Levenberg–Marquardt": {"method": "auto"}},
        )


def _groupings(solved: Solved, fit: Any) -> Remedies:
    """Columns that the fit does not use, and whose values repeat."""
    if solved.groups or len(solved.opened) > 1:
        return {}
    opened, found = solved.opened[0], []
    for name in [name for name in opened.names[:_MOST_PROBED] if name not in (*fit.inputs, fit.target)]:
        try:
            labels = opened.table.labels(name)[:: 1 + opened.size // _SAMPLE].tolist()
        except InputError:
            continue
        if 1 < len(set(labels)) <= len(labels) / 3:
            found.append(name)
    return {f"Group by {name}": {"by": name} for name in found[:_MOST_OFFERED]}

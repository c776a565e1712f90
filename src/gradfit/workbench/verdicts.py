"""How a fit stands: a word for it, and the notes that go with that."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gradfit.errors import GOOD_ENDINGS, InputError, Note, Remedies
from gradfit.formula.tokens import quote
from gradfit.workbench.answers import is_above_minimum, real_outputs
from gradfit.workbench.slips import leans_on_x, misspelt, namesakes
from gradfit.workbench.solving import Solved

_MOST_PROBED, _MOST_OFFERED, _SAMPLE = 50, 3, 2_000  # columns, columns and rows
_MOST_EXAMINED = 100  # groups
_OF_ALL = "All groups: "
_DOUBTS = {
    "namesake": "check the model",
    "misspelt": "check the model",
    "curves_failed": "not all groups fit",
    "misfit": "check all groups",
    "short": "above the minimum",
}


class Verdict(NamedTuple):
    words: str
    is_good: bool
    notes: list[Note]


def verdict_on(solved: Solved, fit: Any) -> Verdict:
    """A fit that ended well is not called good while something casts doubt on its values."""
    overall = list(_of_all_groups(solved, fit))
    doubts = [*_slips(solved, fit), *[note for note in overall if note.code in _DOUBTS], *_shortfall(fit)]
    own = [note for note in _own(solved, fit) if _OF_ALL + note not in overall]
    notes = [*doubts, *[note for note in overall if note not in doubts], *own]
    words, is_good = fit.status.replace("_", " "), fit.status in GOOD_ENDINGS
    if is_good and (doubts or math.inf in fit.errors.values()):
        words, is_good = _DOUBTS[doubts[0].code] if doubts else "undetermined", False
    # A descent method is named, since it is set on another tab.
    return Verdict((f"{fit.method.name}: " if fit.method else "") + words, is_good, notes)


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
    for number, (dataset, opened) in enumerate(zip(recipe.datasets, solved.opened)):
        spare = [column for column in opened.numeric if column not in (*dataset.y, fit.target)]
        for name, column in namesakes(dataset.model, loose, spare).items():
            yield Note(
                "namesake",
                f"{name} is fitted as a parameter, since the column {column} is not chosen as an x. "
                "If the parameter is meant, give it a start.",
                {f"Use the column {column}": _with_input(solved, fit, number, column)},
            )
        if slip := misspelt(dataset.model, loose, opened.numeric):
            name, column = slip
            yield Note(
                "misspelt",
                f"{name} is fitted as a parameter. Did you mean the column {column}? If not, give it a start.",
                {f"Write {column}": {"spellings": {name: quote(column)}}},
            )


def _with_input(solved: Solved, fit: Any, number: int, column: str) -> dict[str, Any]:
    """The remedy that gives one table a further input. Among several, the model has to say which is x."""
    inputs = next(part.inputs for part in real_outputs(fit) if part.table == number)
    dataset = solved.recipe.datasets[number]
    x, model = [*(dataset.x or inputs), column], dataset.model
    if len(inputs) == 1 and inputs[0] != "x" and leans_on_x(model, inputs[0]):
        model = f"x = {quote(inputs[0])}; {model}"
    return {"datasets": solved.recipe.with_dataset(number, x=x, model=model).datasets}


def _of_all_groups(solved: Solved, fit: Any) -> Iterator[Note]:
    """The notes on the fit as a whole. One that the group shown has too is left to it, unless it is a doubt."""
    if not solved.groups:
        return
    # They look at every group, which is too slow for each key where many were fitted apart and none failed.
    is_plain = not solved.recipe.shared and np.isin(solved.result.status, GOOD_ENDINGS).all()
    if is_plain and len(solved.groups) > _MOST_EXAMINED:
        return
    for note in solved.result.notes:
        if note.code in _DOUBTS or note not in fit.notes:
            text = note.replace("their status", "their status under Groups", 1)
            yield Note(note.code, _OF_ALL + text, note.remedies)


def _shortfall(fit: Any) -> Iterator[Note]:
    if is_above_minimum(fit):
        loss, least = fit.at({}).loss, fit.least_loss
        yield Note(
            "short",
            f"The descent ended at a loss of {loss:.5g}, and the minimum is {least:.5g}, so these are not the best "
            "values, and have no intervals. Give it more epochs or another rate.",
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

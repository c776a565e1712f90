"""Several fits side by side."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import gradfit
from gradfit.errors import InputError
from gradfit.workbench import answers
from gradfit.workbench.solving import Solved
from gradfit.workbench.store import bare_name
from gradfit.workbench.work import Kept, Recipe

Outcome = Solved | InputError | None  # None while it is being fitted

MEASURES, AGAINST = ("points", "R²", "AICc"), ("ΔAICc", "p if nested")
_MOST_VALUES = 24


class Entry(NamedTuple):
    """One fit as a row of text. `against` compares it with the first."""

    kept: Kept
    outcome: Outcome
    values: str
    measures: list[str]
    against: list[str]

    @property
    def solved(self) -> Solved | None:
        return self.outcome if isinstance(self.outcome, Solved) else None


def compared(fits: Sequence[Kept], outcomes: Sequence[Outcome], group: str) -> list[Entry]:
    entries: list[Entry] = []
    first = next((k for k, own in enumerate(outcomes) if not isinstance(own, InputError)), 0)
    for number, (kept, own) in enumerate(zip(fits, outcomes)):
        if not isinstance(own, Solved):
            reason, state = (answers.in_words(own), "no fit") if own else ("", "fitting…")
            entries.append(Entry(kept, own, reason, [""] * len(MEASURES), [state]))
            continue
        fit, reference = own.fit(group), outcomes[first]
        label = f"{own.label(group)}: " if own.groups else ""
        measures = [f"{fit.rows['used']:,}", answers.r_squared(fit), f"{fit.aicc:.1f}"]
        against = ["the reference" if number == first else "waits for the reference"]
        if number != first and isinstance(reference, Solved):
            against = _against(reference.result, own.result)
        entries.append(Entry(kept, own, label + _values(fit), measures, against))
    return entries


def data_of(recipe: Recipe) -> str:
    """The files, and what narrows their rows."""
    words = [bare_name(dataset.file.name) for dataset in recipe.datasets]
    words += [f"by {recipe.by}"] * bool(recipe.by) + [f"where {recipe.where}"] * bool(recipe.where)
    words += ["in a range"] * bool(recipe.span) + ["with points left out"] * bool(recipe.left_out)
    return ", ".join(words)


def _values(fit: Any) -> str:
    found = answers.parameters(fit)
    # A line breaks only between two parameters.
    texts = [f"{own.name} = {own.text(fit.fixed)}".replace(" ", "\N{NO-BREAK SPACE}") for own in found]
    more = [f"and {len(found) - _MOST_VALUES:,} more"] * (len(found) > _MOST_VALUES)
    return ", ".join(texts[:_MOST_VALUES] + more)


def _against(first: Any, other: Any) -> list[str]:
    try:
        found = gradfit.compare(first, other)
    except InputError as error:
        return [str(error).partition(". ")[0].partition(", so ")[0]]
    return [f"{found.delta_aicc:+.1f}", "" if math.isnan(found.p_value) else f"{found.p_value:.2g}"]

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
    """One fit as a row of text. `against` compares it with the fit that `reference` names."""

    kept: Kept
    outcome: Outcome
    values: str
    measures: list[str]
    against: list[str]
    reference: str = ""

    @property
    def solved(self) -> Solved | None:
        return self.outcome if isinstance(self.outcome, Solved) else None


def compared(fits: Sequence[Kept], outcomes: Sequence[Outcome], group: str) -> list[Entry]:
    entries: list[Entry] = []
    for kept, own in zip(fits, outcomes):
        if not isinstance(own, Solved):
            reason, state = (answers.in_words(own), "no fit") if own else ("", "fitting…")
            entries.append(Entry(kept, own, reason, [""] * len(MEASURES), [state]))
            continue
        label = f"{own.label(group)}: " if own.groups else ""
        earlier = [entry for entry in entries if _contents(entry.kept.recipe) == _contents(kept.recipe)]
        values = label + _values(own.fit(group), own.recipe.shared if own.groups else ())
        entries.append(Entry(kept, own, values, _measures(own), *_against(earlier, own)))
    return entries


def data_of(recipe: Recipe) -> str:
    """The files, and what narrows their rows."""
    words = [bare_name(dataset.file.name) for dataset in recipe.datasets]
    words += [f"by {recipe.by}"] * bool(recipe.by) + [f"where {recipe.where}"] * bool(recipe.where)
    words += ["in a range"] * bool(recipe.span) + ["with points left out"] * bool(recipe.left_out)
    return ", ".join(words)


def _values(fit: Any, shared: Sequence[str]) -> str:
    found = answers.parameters(fit)
    texts = [f"{own.name} = {own.text(fit.fixed)}" + " (shared)" * (own.name in shared) for own in found]
    # A line breaks only between two parameters.
    texts = [text.replace(" ", "\N{NO-BREAK SPACE}") for text in texts]
    more = [f"and {len(found) - _MOST_VALUES:,} more"] * (len(found) > _MOST_VALUES)
    return ", ".join(texts[:_MOST_VALUES] + more)


def _measures(solved: Solved) -> list[str]:
    """Groups count as one fit, as they do in ΔAICc."""
    result = solved.result
    if not solved.groups:
        return [f"{result.rows['used']:,}", answers.r_squared(result.r2), f"{result.aicc:.1f}"]
    # The last such column, since a parameter may be called rows too.
    *_, rows = (column for name, column in result.columns().items() if name.startswith("rows"))
    points = sum(count for key, count in zip(result.keys, rows) if str(key) in solved.groups)
    return [f"{int(points):,}", answers.r_squared(result.quality["r2"]), f"{result.quality['aicc']:.1f}"]


def _contents(recipe: Recipe) -> list[str]:
    return [dataset.file.digest for dataset in recipe.datasets]


def _against(earlier: Sequence[Entry], own: Solved) -> tuple[list[str], str]:
    """The cells, and the name of the first earlier fit that the library can compare this one with."""
    refusals = []
    for entry in earlier:
        if entry.outcome is None:
            return ["waits for the reference"], ""
        if not entry.solved:
            continue
        try:
            found = gradfit.compare(entry.solved.result, own.result)
        except InputError as error:
            refusals.append(([str(error).partition(". ")[0].partition(", so ")[0]], entry.kept.name))
        else:
            p_value = "" if math.isnan(found.p_value) else f"{found.p_value:.2g}"
            return [f"{found.delta_aicc:+.1f}", p_value], entry.kept.name
    return refusals[0] if refusals else (["the reference"], "")

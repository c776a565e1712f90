"""Several fits side by side."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gradfit
from gradfit.errors import InputError
from gradfit.workbench import answers
from gradfit.workbench.solving import Solved
from gradfit.workbench.work import Kept, Recipe


class Entry(NamedTuple):
    """One fit as a row of text. `against` compares it with the first."""

    kept: Kept
    solved: Solved | None
    values: str
    measures: list[str]
    against: list[str]


MEASURES, AGAINST = ("points", "R²", "AICc"), ("ΔAICc", "p if nested")


def compared(fits: Sequence[Kept], solve: Callable[[Recipe], Solved], group: str) -> list[Entry]:
    entries: list[Entry] = []
    for kept in fits:
        try:
            solved = solve(kept.recipe)
        except InputError as error:
            entries.append(Entry(kept, None, answers.in_words(error), [""] * len(MEASURES), ["no fit"]))
            continue
        fit, first = solved.fit(group), next((entry.solved for entry in entries if entry.solved), None)
        values = ", ".join(
            f"{own.name} = {own.shown} ± {own.shown_error}" for own in answers.parameters(fit)[:12]
        )
        label = f"{solved.label(group)}: " if solved.groups else ""
        measures = [f"{fit.rows['used']:,}", answers.r_squared(fit), f"{fit.aicc:.1f}"]
        against = _against(first.result, solved.result) if first else ["the reference"]
        entries.append(Entry(kept, solved, label + values, measures, against))
    return entries


def _against(first: Any, other: Any) -> list[str]:
    try:
        found = gradfit.compare(first, other)
    except InputError as error:
        return [str(error).partition(". ")[0].partition(", so ")[0]]
    return [f"{found.delta_aicc:+.1f}", "" if math.isnan(found.p_value) else f"{found.p_value:.2g}"]

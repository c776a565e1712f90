"""From a recipe to the library's arguments. The fit, the exported Python and the command all start here."""

import math
import re
from collections.abc import Collection
from typing import Any

import gradfit
from gradfit.errors import InputError
from gradfit.formula.tokens import quote
from gradfit.workbench.work import Recipe, Span

METHODS = {name.lower(): name for name in ("GD", "SGD", "Momentum", "Nesterov", "Adagrad", "RMSprop", "Adam")}
SETTINGS = ("learning_rate", "epochs", "batch_size")
BY_ROW = ("sigma", "sigma_x", "weights", "trials", "censored")
CONSTRAINTS = ("start", "fixed", "bounds", "priors")
_NAMED = re.compile(r"\s*(`[^`]+`|\w+)\s*=(?!=)(.+)")
_NEXT_NAME = re.compile(r",(?=\s*(?:`[^`]+`|\w+)\s*=(?!=))")


def models(recipe: Recipe) -> str | list[str]:
    return _one_or_each([dataset.model.strip() for dataset in recipe.datasets])


def options(recipe: Recipe, columns: Collection[str]) -> dict[str, Any]:
    """The arguments that are plain data, and not at their defaults: all but the tables and the method."""
    found: dict[str, Any] = {}
    for axis in ("x", "y"):
        chosen = [_one_or_each(list(getattr(dataset, axis))) or None for dataset in recipe.datasets]
        found[axis] = _one_or_each(chosen) if any(chosen) else None
    if recipe.by:
        found |= {"by": recipe.by, "shared": list(recipe.shared)}
    found |= {name: _by_row(getattr(recipe, name), columns) for name in BY_ROW}
    found["loss"] = recipe.loss if recipe.loss != "squares" else None
    found["noise"] = recipe.noise if recipe.noise != "auto" else None
    found |= {name: getattr(recipe, name) for name in CONSTRAINTS} | {"where": condition(recipe)}
    return {name: value for name, value in found.items() if value not in (None, "", {}, [])}


def settings(recipe: Recipe) -> dict[str, Any]:
    """Of the descent method."""
    given = {name: getattr(recipe, name) for name in SETTINGS if recipe.method != "auto"}
    return {name: value for name, value in given.items() if value is not None}


def method(recipe: Recipe) -> Any:
    return "auto" if recipe.method == "auto" else getattr(gradfit, METHODS[recipe.method])(**settings(recipe))


def condition(recipe: Recipe) -> str:
    """The user's own condition, the range, and the rows left out by hand."""
    clauses = _within(recipe.span) if recipe.span else []
    if recipe.left_out:
        clauses.append(f"not nth({recipe.left_out.rstrip(',')})")
    if where := recipe.where.strip():
        clauses.insert(0, f"({where})" if clauses else where)
    return " and ".join(clauses)


def number(text: str, what: str = "This") -> float:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} needs a number, not {text.strip()[:30]!r}. Write it like 1.5 or 2e-3.")
    return value


def optional_number(text: str, what: str) -> float | None:
    return number(text, what) if text.strip() else None


def whole_number(text: str, what: str) -> int | None:
    if not re.fullmatch(r"[0-9]{0,15}", text.strip()):
        raise InputError(f"{what} needs a whole number, not {text.strip()[:30]!r}. Write it like 12.")
    return int(text) if text.strip() else None


def number_or_text(text: str) -> float | str:
    try:
        return number(text)
    except InputError:
        return text.strip()


def _one_or_each(entries: list[Any]) -> Any:
    return entries[0] if len(entries) == 1 else entries


def _by_row(text: str, columns: Collection[str]) -> Any:
    """A column, a number or a formula; or one for each name, as in A=0.1, B=err."""
    if text in columns:
        return text
    named = [_NAMED.fullmatch(item) for item in _NEXT_NAME.split(text)]
    if not all(named):
        return number_or_text(text)
    return {match[1].strip("`"): number_or_text(match[2]) for match in named if match}


def _within(span: Span) -> list[str]:
    clauses = []
    for sign, end in ((">=", span.low.strip()), ("<=", span.high.strip())):
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9T:. -]+", end):
            clauses.append(f'{quote(span.column)} {sign} "{end}"')
        elif end:
            clauses.append(f"{quote(span.column)} {sign} {number(end, 'The range')!r}")
    return clauses

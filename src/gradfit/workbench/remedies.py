"""Carrying out a remedy that the library offers with a note or a refusal."""

from collections.abc import Mapping
from typing import Any

from gradfit.workbench.call import CONSTRAINTS, SETTINGS
from gradfit.workbench.slips import respelt
from gradfit.workbench.work import Reading, Recipe


def remedied(recipe: Recipe, changes: Mapping[str, Any], number: int = 0) -> Recipe:
    """`changes` are arguments of `fit` or `read`, or new `spellings`. Those of one table go to that `number`."""
    for name, value in changes.items():
        if name in CONSTRAINTS:
            merged = {} if value is None else getattr(recipe, name) | value
            recipe = recipe.but(**{name: {key: own for key, own in merged.items() if own is not None}})
        elif name == "method" and not isinstance(value, str):
            recipe = recipe.but(**{setting: getattr(value, setting) for setting in SETTINGS})
        elif name in ("x", "y", "model"):
            recipe = recipe.with_dataset(number, **{name: value if name == "model" else (value,)})
        elif name == "spellings":
            recipe = recipe.but(
                datasets=[own.but(model=respelt(own.model, value)) for own in recipe.datasets]
            )
        elif name in Reading.model_fields:
            reading = recipe.datasets[number].reading
            value = (*reading.missing, value) if name == "missing" else value
            recipe = recipe.with_dataset(number, reading=reading.but(**{name: value}))
        else:
            recipe = recipe.but(**{name: value})
    return recipe


def without_parameters(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """The remedy for names that are no parameters, which cannot be shared either."""
    shared = [name for name in recipe.shared if name not in changes["fixed"]]
    return remedied(recipe, changes).but(shared=shared)

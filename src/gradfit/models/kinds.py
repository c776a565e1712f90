"""The kinds of model. The first that accepts what the user gave is used."""

from typing import Any

from gradfit.errors import InputError
from gradfit.models.formula import FormulaModel
from gradfit.models.function import FunctionModel
from gradfit.models.model import Model

KINDS: list[type[Model]] = [FunctionModel, FormulaModel]


def kind_of(given: Any) -> type[Model]:
    for kind in KINDS:
        if kind.accepts(given):
            return kind
    raise InputError(f"The model must be a formula, a name or a function, not {type(given).__name__}.")

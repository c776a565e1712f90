"""The kinds of model. The first that accepts what the user gave is used."""

from typing import Any

from gradfit.data.binding import Names
from gradfit.errors import InputError
from gradfit.formula.catalogue import Entry
from gradfit.models.formula import FormulaModel
from gradfit.models.function import FunctionModel
from gradfit.models.model import Model
from gradfit.models.states import StateModel
from gradfit.models.system import SystemModel

KINDS: list[type[Model]] = [FunctionModel, StateModel, SystemModel, FormulaModel]


def kind_of(given: Any) -> type[Model]:
    for kind in KINDS:
        if kind.accepts(given):
            return kind
    raise InputError(f"The model must be a formula, a name or a function, not {type(given).__name__}.")


def restored(
    text: str, columns: Names, parameters: Names, entry: Entry, system: dict[str, Any] | None
) -> Model:
    """From what `to_json` gave. Whether a text is a system may depend on its table, so `system` says it."""
    if system is not None:
        model = (StateModel if system.get("experiments") else SystemModel).from_json(
            system, text, parameters, entry
        )
        if model.columns != columns:
            raise ValueError("wrong columns")
        return model
    kind = next(kind for kind in KINDS if not issubclass(kind, SystemModel) and kind.accepts(text))
    plain = kind(text, columns, parameters, entry)
    if not set(parameters) <= set(plain.formula.names) <= {*parameters, *columns}:
        raise ValueError("wrong formula")
    return plain

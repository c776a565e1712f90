"""Names in a model that were meant as columns: Prism's X and Y, and slips of the hand."""

import difflib
import re
from collections.abc import Mapping, Sequence

from gradfit.errors import InputError
from gradfit.formula.tokens import Token, tokenize

_ONE_CURVE = re.compile(r"\s*([Yy]\s*=)?[^=~]*")


def respelt(model: str, spellings: Mapping[str, str]) -> str:
    for token in reversed(_names(model)):
        model = (
            model[: token.begin]
            + spellings.get(token.text, model[token.begin : token.end])
            + model[token.end :]
        )
    return model


def in_small_letters(model: str, columns: Sequence[str]) -> str:
    """With x and y for X and Y, where those can mean nothing else."""
    if not _ONE_CURVE.fullmatch(model):
        return model
    names, known = [token.text for token in _names(model)], {_stem(column) for column in columns}
    spellings = {}
    if "=" in model and names[:1] == ["Y"] and "y" not in names and "y" not in known:
        spellings["Y"] = "y"
    if "X" in names and "x" not in names and not any(_stem(name) in known for name in names if name != "Y"):
        spellings["X"] = "x"
    return respelt(model, spellings)


def misspelt(model: str, parameters: Sequence[str], columns: Sequence[str]) -> tuple[str, str] | None:
    """One of the parameters that the user wrote, and the column that it nearly spells."""
    stems = {_stem(column): column for column in columns}
    for name in [token.text for token in _names(model) if token.text in parameters]:
        stem = _stem(name)
        alike = [other for other in stems if abs(len(other) - len(stem)) <= 1]
        if len(stem) > 3 and stem not in stems and (near := difflib.get_close_matches(stem, alike, 1, 0.75)):
            return name, stems[near[0]]
    return None


def namesakes(model: str, parameters: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """The parameters that the user wrote with a column's very name, its unit aside; and those columns."""
    known = {_without_unit(column): column for column in columns} | {column: column for column in columns}
    names = [token.text for token in _names(model)]
    return {name: known[name] for name in names if name in parameters and name in known}


def leans_on_x(model: str, column: str) -> bool:
    """Whether it calls its input x, or leaves it unnamed as a named model does."""
    names = {token.text for token in _names(model)}
    return "x" in names or names.isdisjoint([column, _without_unit(column)])


def _without_unit(name: str) -> str:
    return re.split(r"[(\[]", name)[0].strip()


def _stem(name: str) -> str:
    """Its letters without a unit. Names that differ in a number, as dose and dose0 do, are meant to differ."""
    return "".join(filter(str.isalpha, _without_unit(name))).casefold()


def _names(model: str) -> list[Token]:
    try:
        return [token for token in tokenize(model) if token.kind == "name"]
    except InputError:  # the fit says what is wrong
        return []

"""Which inputs `sigma_x` speaks of."""

import re
from collections.abc import Mapping
from typing import Any

from gradfit.data.binding import Binding
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.text import listing

UNNAMED = "*"  # the key of a sigma_x that names no input


def by_name(sigma_x: Any) -> dict[str, Any]:
    """One form for all the ways to give it."""
    if isinstance(sigma_x, Mapping):
        return {str(name): given for name, given in sigma_x.items() if given is not None}
    return {} if sigma_x is None else {UNNAMED: sigma_x}


def by_place(sigma_x: Mapping[str, Any], binding: Binding) -> dict[int, Any]:
    """By the inputs' places among the model's columns. A name is the table's or the formula's."""
    columns, symbols = binding.columns, binding.symbols
    if UNNAMED in sigma_x:
        places = [k for k, name in enumerate(symbols) if len(symbols) == 1 or re.fullmatch(r"x\d*", name)]
        if not places:
            raise InputError(
                f"The model has several inputs, so give sigma_x by name, as in {{{columns[0]!r}: 0.1}}."
            )
        return dict.fromkeys(places, sigma_x[UNNAMED])
    found = {}
    for name, given in sigma_x.items():
        column = columns[symbols.index(name)] if name in symbols else Columns(columns).find(name)
        if column is None:
            raise InputError(f"{name!r} in sigma_x is not an input of the model. Use: {listing(columns)}.")
        if columns.index(column) in found:
            raise InputError(f"sigma_x gives {column} twice. Give it once.")
        found[columns.index(column)] = given
    return dict(sorted(found.items()))

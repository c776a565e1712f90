"""A column of complex numbers, read as two real ones."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from gradfit.data.beside import WithArrays
from gradfit.data.matching import Columns
from gradfit.data.positions import around_lists
from gradfit.formula.printing import replace_tokens
from gradfit.formula.tokens import quote, tokenize
from gradfit.tables.arrays import as_complex
from gradfit.tables.table import Table


def parts_of(column: str) -> tuple[str, str]:
    return f"re({column})", f"im({column})"


def with_parts(table: Table, columns: Iterable[tuple[str, str]]) -> Table:
    """`columns` are the complex ones, each after the model's name for it. A row has both parts or neither."""
    arrays: dict[str, np.ndarray] = {}
    for _, column in columns:
        given = table.given(column)
        values = as_complex(table.labels(column) if given is None else given, column)
        arrays |= zip(parts_of(column), np.where(np.isnan(values), np.nan, [values.real, values.imag]))
    return WithArrays(table, arrays) if arrays else table


def in_parts_text(option: Any, columns: Mapping[str, str], names: tuple[str, ...]) -> Any:
    """A condition or a formula of the rows, such as 1/abs(z)^2, in the real columns."""
    table = Columns(names)
    if not (columns and isinstance(option, str)) or table.find(option):
        return option
    return around_lists(option, partial(_in_parts, columns, table))


def _in_parts(columns: Mapping[str, str], table: Columns, option: str) -> str:
    changes = {}
    for token in tokenize(option):
        column = (
            columns.get(token.text) or table.find(token.text) if token.kind in ("name", "quoted") else None
        )
        if column in columns.values():
            changes[token] = "({} + 1j*{})".format(*map(quote, parts_of(column or "")))
    return replace_tokens(option, 0, len(option), changes)

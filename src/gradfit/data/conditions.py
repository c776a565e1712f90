"""Expressions in a table's columns: the condition of `where`, and sigma or weights given as a formula."""

from typing import Any

import numpy as np

from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.formula.graph import Node, evaluate, names_in, walk
from gradfit.formula.operations import OPERATIONS
from gradfit.formula.parser import parse_expression
from gradfit.tables.table import Table, as_numbers


def columns_of(text: str, table_names: tuple[str, ...], aliases: dict[str, str]) -> dict[str, str]:
    """The column behind each name in `text`. `aliases` are the formula's own names, such as x and y."""
    columns = Columns(table_names)
    if column := columns.find(text):
        return {text: column}
    names = [name for name in names_in(parse_expression(text, True).right) if not name.startswith('"')]
    return {n: n if n in table_names else aliases.get(n) or columns.require(n) for n in names}


def column_values(text: str, columns: dict[str, str], table: Table) -> Any:
    if text in columns:
        return table.numbers(columns[text])
    return evaluate(parse_expression(text).right, {name: table.numbers(c) for name, c in columns.items()})


def selected(condition: str, columns: dict[str, str], table: Table) -> np.ndarray:
    """Which rows meet the condition. A row where one of its numbers is missing does not."""
    if condition in columns:
        return np.nan_to_num(column_values(condition, columns, table)) != 0
    root = parse_expression(condition, True).right
    values: dict[Node, Any] = {}
    known: Any = True
    try:
        with np.errstate(all="ignore"):
            for node in walk(root):
                if node.args:
                    values[node] = _apply(node, [values[arg] for arg in node.args])
                elif node.op == "number" or node.value.startswith('"'):
                    values[node] = node.value if node.op == "number" else node.value[1:]
                else:
                    values[node] = column = table[columns[node.value]]
                    known = known & (column == column)
        truth = np.asarray(values[root], float)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The condition {condition!r} mixes text, numbers or dates. Put text and dates in quotes, "
            'as in state == "treated", and numbers without.'
        ) from error
    if not np.isin(truth, (0, 1)).all(where=known & (truth == truth)):
        raise InputError(f"{condition!r} is not a condition. Write a comparison, such as x > 2.")
    return (truth == 1) & known


def _apply(node: Node, args: list[Any]) -> Any:
    kinds = {getattr(getattr(arg, "dtype", None), "kind", "") for arg in args}
    if "O" in kinds and (node.op != "equal" or "f" in kinds or any(isinstance(arg, float) for arg in args)):
        raise TypeError
    if kinds & set("fmM"):
        convert = float if "f" in kinds else lambda text: as_numbers([text], "where")
        args = [convert(arg) if isinstance(arg, str) else arg for arg in args]
    return OPERATIONS[node.op].array(*args)

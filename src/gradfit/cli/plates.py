"""Which columns `--each` takes for x and for the curves, where they were not named."""

from typing import Any

import numpy as np

from gradfit.data.inputs import words_in
from gradfit.data.labels import WELL
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.tables.table import Table
from gradfit.text import listing

_LEAST_WELLS = 4


def each_columns(
    table: Any, model: str, x: list[str], y: list[str], groups: list[str], aside: list[str]
) -> tuple[Any, list[str]]:
    """x is what the model names, or else the first column of numbers. Those with no other job are the curves.

    On a plate, only the wells are curves, and x is the one other column that runs in order. `aside` are the
    words of other options, such as a condition on x.
    """
    if not isinstance(table, Table):
        raise InputError("--each with --scheduler needs the columns. Name them with --x and --y.")
    columns = Columns(table.names)
    y, words = list(columns.spelled_out(y)), words_in([model])
    named = [name for word in words if (name := columns.find(word, len(word) > 2)) and name not in y]
    taken = {*named, *map(columns.find, [*x, *y, *groups, *aside])}
    spare = [name for name in table.numeric_names() if name not in taken]
    is_plate = sum(bool(WELL.fullmatch(name)) for name in [*spare, *y]) >= _LEAST_WELLS
    wells = [name for name in spare if WELL.fullmatch(name)] if is_plate else []
    if not (x or named):
        others = [
            name for name in table.numeric_names() if name not in (*wells, *y, *map(columns.find, groups))
        ]
        if not (is_plate or table.large):
            _check_lies_in_columns(table, taken)
        x = _input_of_plate(table, others) if is_plate else others[:1]
    if not (curves := y or wells or [name for name in spare if name not in x]):
        raise InputError("--each finds no column of numbers to fit. Name them with --y, or add --transpose.")
    return x or None, curves


def _input_of_plate(table: Table, others: list[str]) -> list[str]:
    in_order = [name for name in others if not table.large and _runs_in_order(table.numbers(name))]
    if len(found := in_order or others) > 1:
        raise InputError(f"Cannot tell which column is x: {listing(found)}. Name one with --x.")
    if not found:
        raise InputError("Only the wells hold numbers. Write x as numbers, or as times like 1:15:00.")
    return found


def _runs_in_order(values: np.ndarray) -> bool:
    steps = np.sign(np.diff(values[values == values]).astype(float))
    return bool(abs(steps.sum()) == np.count_nonzero(steps) > len(steps) / 10)


def _check_lies_in_columns(table: Table, taken: set[str | None]) -> None:
    for name in table.names[:2]:
        labels = [] if name in taken or table.is_numeric(name) else table.labels(name).tolist()
        if len(set(labels)) == len(labels) >= _LEAST_WELLS and all(
            WELL.fullmatch(str(own)) for own in labels
        ):
            raise InputError(
                f"Each row is a well, named in {name}. Add --transpose, or name the input with --x."
            )

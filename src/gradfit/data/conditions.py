"""Expressions in a table's columns: the condition of `where`, and sigma or weights given as a formula."""

import re
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from gradfit.data.beside import WithArrays
from gradfit.data.clock import Clock
from gradfit.data.matching import Columns
from gradfit.data.positions import lifted, marked
from gradfit.data.zones import as_utc
from gradfit.errors import InputError
from gradfit.formula.graph import Node, evaluate, names_in, walk
from gradfit.formula.operations import OPERATIONS
from gradfit.formula.parser import parse_expression
from gradfit.formula.structure import joined_by
from gradfit.tables.limits import Limits
from gradfit.tables.quantities import in_unit, unit_of
from gradfit.tables.table import Table, as_numbers

# A float would lose its last digits, so it is compared as text.
_LONG_ID = re.compile(r"(?<=[=!]=) *(-?\d{16,})(?![\w.])|(?<![\w.\"'-])(-?\d{16,}) *(?=[=!]=)")
_COMPACT_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)\.0$")


def columns_of(text: str, table_names: tuple[str, ...], aliases: dict[str, str]) -> dict[str, str]:
    """The column behind each name in `text`. `aliases` are the formula's own names, such as x and y."""
    columns = Columns(table_names)
    if column := columns.find(text):
        return {text: column}
    text, lists = lifted(text)
    names = names_in(parse_expression(text, True).right)
    names = [name for name in names if not name.startswith('"') and name not in lists]
    return {n: n if n in table_names else aliases.get(n) or columns.require(n) for n in names}


def column_values(text: str, columns: dict[str, str], table: Table) -> Any:
    if text in columns:
        return table.numbers(columns[text])
    if lifted(text)[1]:
        raise InputError("nth picks rows, so it can stand only in where.")
    return evaluate(parse_expression(text).right, {name: table.numbers(c) for name, c in columns.items()})


def in_unit_of_y(sigma: Any, columns: Mapping[str, dict[str, str]], table: Table, y: str) -> Any:
    """Sigma in the unit of the column `y`, if both carry one. `columns` are those behind each text."""
    unit = unit_of(table.given(y)) if y in table.names else None
    if unit is None:
        return sigma
    if not isinstance(sigma, str):
        return in_unit(unit, sigma, "sigma", is_difference=True)
    values = {}
    for name, column in columns[sigma].items():
        try:
            values[name] = as_numbers(in_unit(unit, table.given(column), name, is_difference=True), name)
        except InputError:
            if name == sigma:
                raise
            values[name] = table.numbers(column)  # a formula may also use what is not a y, such as a time
    return values[sigma] if sigma in values else evaluate(parse_expression(sigma).right, values)


class KeptRows(Table):
    """A table in which a stray word does no harm if its row is left out. `keep(rows)` tells which are not."""

    def __init__(self, table: Table, keep: Callable[[int], Any]) -> None:
        self.table, self.keep, self.names, self.units = table, keep, table.names, table.units

    def is_numeric(self, name: str) -> bool:
        return self.table.is_numeric(name)

    def numbers(self, name: str) -> np.ndarray:
        try:
            return self.table.numbers(name)
        except InputError:
            return self.table.numbers_among(name, self.keep(len(self.labels(name))))

    def limits(self, name: str, keep: Any = True) -> Limits | None:
        return self.table.limits(name, self.keep(len(self.labels(name))))

    def zone(self, name: str) -> str:
        return self.table.zone(name)

    def labels(self, name: str) -> np.ndarray:
        return self.table.labels(name)

    def spellings(self, name: str) -> Any:
        return self.table.spellings(name)

    def place(self, index: int) -> str:
        return self.table.place(index)

    def given(self, name: str) -> Any:
        return self.table.given(name)


def selected(
    condition: str, columns: dict[str, str], table: Table, clocks: Mapping[str, Clock], before: int, size: int
) -> Any:
    """Which rows meet the condition. A row where one of its numbers is missing does not.

    The table's `size` rows follow `before` others.
    """
    if condition in columns:
        return np.nan_to_num(column_values(condition, columns, table)) != 0
    condition, lists = lifted(condition)
    if lists:
        table = WithArrays(table, {name: marked(runs, before, size) for name, runs in lists.items()})
        columns = columns | dict(zip(lists, lists))
    keep: Any = np.True_
    unreadable = []
    for clause in _clauses(parse_expression(_LONG_ID.sub(r'"\1\2"', condition), True).right):
        try:
            keep = keep & _meets(clause, condition, columns, table, clocks)
        except InputError:  # perhaps for a word in a row that another clause leaves out
            unreadable.append(clause)
    kept = KeptRows(table, lambda rows: np.broadcast_to(keep, rows))
    for clause in unreadable:
        keep = keep & _meets(clause, condition, columns, kept, clocks)
    return keep


def equated(condition: str, columns: dict[str, str]) -> list[str]:
    """The columns of which the condition chooses one value, as `plate == 1` does."""
    if condition in columns:
        return []
    clauses = _clauses(parse_expression(lifted(condition)[0], True).right)
    return [
        columns[arg.value] for own in clauses if own.op == "equal" for arg in own.args if arg.value in columns
    ]


def _clauses(root: Node) -> list[Node]:
    """The parts that `and` joins."""
    return joined_by(root, "min")


def _meets(
    clause: Node, condition: str, columns: dict[str, str], table: Table, clocks: Mapping[str, Clock]
) -> Any:
    nodes = walk(clause)
    values: dict[Node, Any] = {n: n.value[1:] for n in nodes if n.op == "name" and n.value.startswith('"')}
    names = {node: columns[node.value] for node in nodes if node.op == "name" and node not in values}
    # Durations are in the unit that the report shows for the input among them.
    clock = next(
        (clocks[name] for name in names.values() if name in clocks and not clocks[name].origin), None
    )
    values |= {node: _column(table, name, meets_text=bool(values)) for node, name in names.items()}
    zones: dict[Node, str] = {}
    for node, name in names.items():
        if values[node].dtype.kind == "M":
            zones[node] = clocks[name].zone if name in clocks else table.zone(name)
    known = reduce(np.logical_and, [values[node] == values[node] for node in names], np.True_)
    try:
        with np.errstate(all="ignore"):
            for node in nodes:
                if node.args:
                    zones[node] = next(filter(None, map(zones.get, node.args)), "")
                    values[node] = _apply(node, [values[arg] for arg in node.args], clock, zones[node])
                    for one, other in (node.args, node.args[::-1]) if node.op == "equal" else ():
                        if one in names and np.ndim(values[other]) == 0:
                            values[node] = _same_label(table, names[one], values[other], values[node])
                elif node.op == "number":
                    values[node] = node.value
        truth = np.asarray(values[clause], float)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The condition {condition!r} mixes text, numbers, dates or durations. Put all but numbers in quotes, "
            'as in state == "treated", day > "2024-03-01" or time < "1:30:00".'
        ) from error
    if not np.isin(truth, (0, 1)).all(where=known & (truth == truth)):
        raise InputError(f"{condition!r} is not a condition. Write a comparison, such as x > 2.")
    return (truth == 1) & known


def _column(table: Table, name: str, meets_text: bool) -> np.ndarray:
    try:
        return table[name]
    except InputError:
        if not meets_text:
            raise
        return table.labels(name)  # as in conc != "BLQ"


def _same_label(table: Table, name: str, literal: str | float, equal: Any) -> Any:
    """Of the rows that equal the literal as numbers, those with the label meant: 1.1 is not 1.10."""
    if not np.any(equal) or not table.is_numeric(name):
        return equal
    rows, written = np.flatnonzero(equal == 1), table.spellings(name)
    if written is not None and isinstance(literal, float):
        kinds = written[rows].str.replace(r"\.0*$", "").unique().sort()
        if len(kinds) > 1:
            raise InputError(
                f"{name} holds both {kinds[0]} and {kinds[1]}, which are one number. "
                f'Put the label in quotes, as in {name} == "{kinds[1]}".'
            )
    if isinstance(literal, float) or not re.fullmatch(r"[-+]?[\d.]+", literal):
        return equal
    labels = table.labels(name) if written is None else written.to_numpy()
    if labels.dtype.kind not in "Oiu":
        return equal
    same = np.zeros(len(equal))
    same[rows] = labels[rows].astype(str) == literal
    return same


def _apply(node: Node, args: list[Any], clock: Clock | None, zone: str) -> Any:
    kinds = {np.asarray(arg).dtype.kind for arg in args}
    if "O" in kinds and (node.op != "equal" or "f" in kinds):
        raise TypeError
    if kinds == {"M", "f"} and (
        day := _COMPACT_DATE.match(next(str(a) for a in args if np.asarray(a).dtype.kind == "f"))
    ):
        args = ["-".join(day.groups()) if isinstance(arg, float) else arg for arg in args]  # as in a file
        kinds = {"M"}
    for kind, convert in (("f", float), ("M", partial(_moment, zone)), ("m", _duration)):
        if kind in kinds:
            args = [convert(arg) if isinstance(arg, str) else arg for arg in args]
    if clock and "M" not in kinds:
        args = [clock.numbers(arg) if np.asarray(arg).dtype.kind == "m" else arg for arg in args]
    return OPERATIONS[node.op].array(*args)


def _moment(zone: str, text: str) -> np.ndarray:
    return as_numbers(as_utc(np.array([text], object), zone), "where")


def _duration(text: str) -> np.ndarray:
    import polars as pl

    from gradfit.tables.dates import parse_durations
    from gradfit.tables.spelling import BadCell, Conventions

    try:
        return parse_durations(pl.Series([text]), Conventions()).to_numpy()
    except BadCell:
        raise InputError(f'{text!r} in where is not a duration. Write it like "1:30:00".') from None

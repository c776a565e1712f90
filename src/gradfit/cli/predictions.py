"""Predictions as columns beside their inputs, for one curve or for many."""

import io
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.cli import points
from gradfit.data.labels import matched
from gradfit.data.matching import Columns
from gradfit.data.zones import column_in
from gradfit.errors import InputError
from gradfit.results.part import Part
from gradfit.results.tables import side_by_side
from gradfit.tables.arrays import as_labels
from gradfit.tables.sources import as_table
from gradfit.tables.table import Table
from gradfit.tables.writing import write_table
from gradfit.text import for_terminal


def write(path: str | None, pieces: Iterable[dict[str, Any]]) -> None:
    if path:
        with progress.Task("Predicting"):
            write_table(path, pieces)
    elif sys.stdout.isatty():
        write_table(None, map(_for_screen, pieces))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # as in a file
        write_table(None, pieces)


def passed_on(piece: Table, name: str) -> np.ndarray:
    """A column as it stands, unless that would turn negative numbers into text."""
    labels = piece.labels(name)
    with suppress(InputError):
        if labels.dtype == object and (values := piece[name]).dtype.kind == "f" and (values < 0).any():
            return values
    return labels


def answered(
    parts: list[Part], table: Table, level: float, sigma: Any, inverts: bool
) -> dict[str, dict[str, np.ndarray]]:
    """Each part's columns for the table's rows. `sigma` may name a column."""
    noise = table.numbers(Columns(table.names).require(sigma)) if isinstance(sigma, str) else sigma
    answer = _inverted if inverts else points.predicted
    return {part.name: answer(part, table, level, noise) for part in parts}


def _inverted(part: Part, table: Table, level: float, sigma: Any) -> dict[str, np.ndarray]:
    """Each row is one noisy reading, so its interval is that of the prediction band where that is known."""
    columns = Columns(table.names)
    readings = table.numbers(columns.find(part.name) or columns.require(part.target))
    found = np.full((3, len(readings)), None)
    kind, clock = points.known_bands(part, sigma)[-1], part.clocks.get(part.inputs[0])
    for row, values_of_x in zip(found, part.invert(readings, kind, level, sigma, strict=False)):
        row[:] = [points.plain_x(x, clock) for x in values_of_x] if clock else values_of_x
    problems = np.full(len(readings), None)
    for k in np.flatnonzero([x != x or x == points.NO_LIMIT for x in found[0]]):
        found[:, k], problems[k] = None, points.inversion(part, readings[k], level, None)["problem"]
    names = [part.inputs[0] + suffix for suffix in ("", "_low", "_high")] + ["problem"]
    return {name: as_labels(column, name) for name, column in zip(names, [*found, problems])}


def _for_screen(columns: dict[str, Any]) -> dict[str, Any]:
    return {
        for_terminal(name): [for_terminal(cell) if isinstance(cell, str) else cell for cell in column]
        if column.dtype == object
        else column
        for name, column in columns.items()
    }


def beside(inputs: dict[str, Any], answers: dict[str, dict[str, Any]], named: bool) -> dict[str, Any]:
    """The inputs, then each part's columns, under its name if `named`."""
    results = {f"{part}_" * named + name: own for part, each in answers.items() for name, own in each.items()}
    # An input may itself be called `prediction`, and must not be lost.
    return side_by_side([*inputs.items(), *results.items()])


def of_groups(
    curves: dict[int, list[Part]],
    keys: dict[str, np.ndarray],
    table: Table,
    level: float,
    sigma: Any,
    inverts: bool,
) -> dict[str, Any]:
    """`curves` are the parts of each that has a fit. A row that names its group gets that curve, and any other each."""
    inputs, find = {name: passed_on(table, name) for name in table.names}, Columns(table.names).find
    clocks = next(iter(curves.values()))[0].clocks
    zone = next((clock.zone for clock in clocks.values() if clock.zone), "")
    numbers = {name: column_in(zone, table, name) for name in table.numeric_names()}
    rows, owners = matched(inputs, keys, len(table))
    order = owners.argsort(kind="stable")
    edges = owners[order].searchsorted(np.arange(max(curves) + 2))
    answers: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(rows), None))
    for k, parts in curves.items():
        if len(own := order[edges[k] : edges[k + 1]]):
            chosen = as_table({name: column[rows[own]] for name, column in numbers.items()})
            chosen.units |= table.units
            known = parts if inverts else points.known_from(parts, numbers)
            found = answered(known, chosen, level, sigma, inverts)
            for name, column in beside({}, found, len(parts) > 1).items():
                answers[name][own] = column
    labels = {name: key[owners] for name, key in keys.items() if not find(name)}
    return beside(labels | {name: column[rows] for name, column in inputs.items()}, {"": answers}, False)

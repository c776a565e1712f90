"""Unknown samples: their readings, which of those are replicates, and how far each was diluted."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gradfit.data.curves import number_groups
from gradfit.data.inputs import words_in
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.tables.sources import as_table
from gradfit.tables.table import Table, as_numbers
from gradfit.text import listing

_NUMBER = r"(\d+(?:[.,]\d+)?(?:e\+?\d+)?)"
_SAMPLE = re.compile(r"sample[ _.]?(id|name|no\.?)?", re.IGNORECASE)
_DILUTED = re.compile(r".*(dilution|dilut(ed)?\b|\bdil(?![a-z])).*|df", re.IGNORECASE)
_DILUTION = re.compile(rf"(?:0?1 *(?:[:/]|in) *|[x×] *)?{_NUMBER} *(?:[x×]|-?fold)?", re.IGNORECASE)


@dataclass(frozen=True)
class Samples:
    """`readings` holds each sample's replicates, and `labels` its name by column.

    `words` holds what an instrument wrote in place of a reading, such as OVRFLW or >3, or else nothing.
    """

    labels: dict[str, np.ndarray]
    readings: list[np.ndarray]
    words: list[str]
    sigmas: np.ndarray | None
    dilutions: np.ndarray | None
    paths: tuple[Path, ...]


def read_samples(
    data: Any,
    x: str,
    targets: Sequence[str],
    y: Sequence[str],
    by: Sequence[str],
    dilution: Any,
    sigma: Any,
    groups: Sequence[str],
    chosen: Sequence[str],
) -> Samples:
    """`x` and `targets` are the standard curve's columns, and `groups` those that tell several curves apart.

    The standards had one value in each of the `chosen` columns, such as the plate. Replicates must agree there too.
    """
    is_table = isinstance(data, str | os.PathLike | Mapping | Table) or hasattr(data, "columns")
    if not is_table and np.ndim(data) == 2:  # a row for each sample
        y = [f"replicate{k + 1}" for k in range(np.shape(data)[1])]
        data = dict(zip(y, np.transpose(data)))
    elif not is_table:
        data = {targets[0]: np.atleast_1d(data)}
    table = as_table(data, words_in([x, *targets, *y, *by, dilution, sigma, *groups, *chosen]))
    columns = Columns(table.names)
    by = [*map(columns.require, by)] or _called(_SAMPLE, table, "by= (--sample)")
    names = [*filter(None, map(columns.find, groups)), *by]
    if dilution is None:
        dilution = next(iter(_called(_DILUTED, table, "dilution= (--dilution)")), None)
    y = columns.spelled_out(y) or [name for name in map(columns.find, targets) if name]
    if not y:
        raise InputError(
            f"The unknowns have no column {targets[0]!r}. Name the readings with y= (--readings), from: "
            f"{listing(table.names)}."
        )
    readings, words = map(np.column_stack, zip(*[_measured(table, columns.require(name)) for name in y]))
    rows = np.flatnonzero(_are_unknown(table, columns.find(x), len(readings)))
    for name in filter(None, map(columns.find, chosen)):
        owners, firsts = number_groups([table.labels(name)[rows]])
        if len(firsts) > 1 and owners.min() >= 0 and name not in (*names, *y, dilution):
            names.insert(0, name)
    labels = {name: table.labels(name)[rows] for name in names}
    if not by:
        others = [
            name for name in table.names if name not in (*y, *names, dilution) and not table.is_numeric(name)
        ]
        labels |= {"row": rows + 1} | {
            name: table.labels(name)[rows] for name in others if name != columns.find(x)
        }
    factors = None if dilution is None else _dilutions(table, dilution, rows)
    keys = [labels[name] for name in labels if name in (*names, "row")]
    owners, firsts = number_groups([*keys, *([] if factors is None else [factors])])
    if (unnamed := (owners < 0) & ~np.isnan(readings[rows]).all(axis=1)).any():
        raise InputError(
            f"The reading in {table.place(rows[unnamed][0])} has no {' or '.join(names)}. Fill it in."
        )
    order = owners.argsort(kind="stable")
    edges = owners[order].searchsorted(np.arange(len(firsts)))
    parts, said = (np.split(cells[rows[order]], edges)[1:] for cells in (readings, words))
    return Samples(
        {name: column[firsts] for name, column in labels.items()},
        [part[~np.isnan(part)] for part in parts],
        [next(filter(None, part.flat), "") for part in said],
        None if sigma is None else _noise(table, sigma, rows, owners, len(firsts)),
        None if factors is None else factors[firsts],
        table.paths,
    )


def _called(pattern: re.Pattern[str], table: Table, option: str) -> list[str]:
    if len(found := list(filter(pattern.fullmatch, table.names))) > 1:
        raise InputError(f"Any of {listing(found)} could be meant. Choose one with {option}.")
    return found


def _as_written(table: Table, name: str) -> np.ndarray:
    """A file's numbers as numbers, but 1:10 as text, though it looks like a time."""
    if (written := table.spellings(name)) is None:
        return table.labels(name)
    return written.to_numpy() if written.str.contains(r"[^\d.,\s]").any() else table[name]


def _measured(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The readings, and the words that stand in place of some."""
    try:
        values, words = table.numbers(name), []
    except InputError:
        cells = table.labels(name).tolist()
        words = [
            cell if isinstance(cell, str) and not re.match(r"[-+]?[\d.]", cell) else "" for cell in cells
        ]
        values = table.numbers_among(name, np.array(words) == "")
    if values.dtype.kind != "f" or np.isinf(values).any():
        raise InputError(
            f"{name} must hold the readings as finite numbers. Correct it, or name another column."
        )
    return values, np.array(words or [""] * len(values), object)


def _are_unknown(table: Table, x: str | None, count: int) -> np.ndarray:
    """In a table that holds the standards too, the unknowns are the rows with no x."""
    blank = np.zeros(count, bool) if x is None else (values := table.numbers(x)) != values
    if not count:
        raise InputError("There are no readings of unknowns. Check the table.")
    return blank if blank.any() else ~blank


def _noise(table: Table, given: Any, rows: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """Of one reading of each sample: the root mean square of its rows'."""
    is_column = isinstance(given, str)
    noise = (
        table.numbers(Columns(table.names).require(given))[rows]
        if is_column
        else as_numbers(np.ravel(given), "sigma")
    )
    if len(noise) not in (1, len(rows)) or not (np.resize(noise, len(rows))[owners >= 0] > 0).all():
        raise InputError(
            "The noise of the readings must be a positive number, or a column or list with one for each row."
        )
    squares = np.resize(noise, len(rows))[owners >= 0] ** 2
    return np.sqrt(np.bincount(owners[owners >= 0], squares, count) / np.bincount(owners[owners >= 0]))


def _dilutions(table: Table, given: Any, rows: np.ndarray) -> np.ndarray:
    """Written as 10, 10x, 1:10 or 1/10. A blank cell is a sample that was not diluted."""
    if isinstance(given, str):
        name = Columns(table.names).require(given)
        cells = _as_written(table, name)[rows].tolist()
    else:
        name, cells = "dilution", np.ravel(given).tolist()
        if len(cells) not in (1, len(rows)):
            raise InputError("dilution must be a column, one number, or a number for each row.")
    factors = []
    for row, cell in zip(rows, cells):
        text = "" if cell is None or cell != cell else str(cell).strip()
        found = _DILUTION.fullmatch("1" if text.casefold() in ("", "neat", "undiluted") else text)
        if (
            not found
            or (isinstance(cell, str) and re.search(r"[.,]\d{3}\b", text))
            or float(found[1].replace(",", ".")) < 1
        ):
            raise InputError(
                f"{name} is {text!r} in {table.place(row)}. Give the factor by which the sample was diluted, "
                "such as 1000 or 1:1000."
            )
        factors.append(float(found[1].replace(",", ".")))
    return np.resize(factors, len(rows))

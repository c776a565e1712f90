"""A table's rows as one curve of a fit reads them, the rows that `where` leaves out included."""

import copy
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.censoring import CENSORED
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.tables.limits import Limits
from gradfit.tables.table import Table

_NUMBER = r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?$"


class Points(NamedTuple):
    """The measurements of one real output. Each array has an entry for each row that has its values.

    `rows` are positions in the table from 0, which replicates repeat. `inputs` are by column, with dates as
    dates. `y` is the left side as written. `weights` are the roots of the rows' weights; they and `sigma` are None
    unless stated. `sigma_x` is by column. `sides` is -1 for an upper limit, 1 for a lower one, and else 0. `used`
    marks the points that `where` keeps.
    """

    rows: np.ndarray
    inputs: dict[str, np.ndarray]
    y: np.ndarray
    weights: np.ndarray | None
    sigma: np.ndarray | None
    sigma_x: dict[str, np.ndarray]
    sides: np.ndarray
    used: np.ndarray


class _AllRows(Table):
    """A table in which a word counts as missing if its row is not `used`."""

    def __init__(self, table: Table, used: np.ndarray) -> None:
        self.table, self.used, self.names, self.units = table, used, table.names, table.units

    def _used_or(self, name: str, pattern: str) -> np.ndarray:
        cells = self.table.spellings(name)
        return (
            self.used
            if cells is None
            else self.used | cells.str.contains(pattern).fill_null(False).to_numpy()
        )

    def numbers(self, name: str) -> np.ndarray:
        try:
            return self.table.numbers(name)
        except InputError:
            return self.table.numbers_among(name, self._used_or(name, f"^{_NUMBER}"))

    def limits(self, name: str, keep: Any = True) -> Limits | None:
        return self.table.limits(name, self._used_or(name, f"^[<>≤≥= ]*{_NUMBER}"))

    def zone(self, name: str) -> str:
        return self.table.zone(name)

    def given(self, name: str) -> Any:
        return self.table.given(name)

    def place(self, index: int) -> str:
        return self.table.place(index)


def points_in(table: Table, selection: Selection) -> Points:
    size = len(table)
    used = np.ones(size, bool) if selection.where is None else selection.kept(table, None, size)
    readable = _AllRows(table, used)
    everything = copy.copy(selection)
    everything.where, everything.lenient, everything.rows_independent = None, True, True
    rows, names = everything.rows(readable), selection.binding.columns
    places = (np.arange(rows.count) if rows.kept is None else rows.kept) % size
    asides = dict(zip(selection.asides, rows.columns[rows.inputs + 2 :]))
    noisy = [names[place] for place in selection.sigma_x]
    return Points(
        places,
        {name: readable.numbers(name)[places] for name in names},
        np.array(rows.y),
        np.array(rows.weights) if selection.noise.weighting else None,
        1 / rows.weights if selection.has_sigma else None,
        dict(zip(noisy, np.array(rows.columns[len(rows.columns) - len(noisy) :]))),
        np.array(asides[CENSORED]) if CENSORED in asides else np.zeros(rows.count),
        used[places],
    )

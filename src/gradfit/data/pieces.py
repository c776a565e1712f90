"""Rows that are never all in memory: a large table read in pieces, or the partitions of a Dask frame."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gradfit import progress
from gradfit.data.clock import Clock
from gradfit.data.rows import Merge, Result, Rows, Source, Surroundings, Task
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.tables.table import Table

Visit = Callable[[Table, int, int | None], Any]  # gets a piece, its number and the position of its first row
_ROUNDING = 1e-12  # the share by which the order of its terms may move a sum


class Census(NamedTuple):
    """What a first pass finds in one piece. `level` and `extent` are None if it has no row to use."""

    counts: tuple[int, int, int, int]  # used, read, excluded, missing
    moments: np.ndarray
    level: Any
    extent: Any


class Pieces(Source):
    """Rows that each pass reads again. `visit_all` is all that differs between a file and a cluster.

    Neither Dask nor Polars promises an order, so a pass may bring the rows in another one.
    """

    def __init__(self, table: Table, selection: Selection) -> None:
        self.table, self.selection, self.inputs = table, selection, len(selection.binding.columns)
        self.weighted = selection.uncertainty is not None
        self._set_clocks()
        parts = self.visit_all(partial(_census, selection))
        counts = np.array([part.counts for part in parts])
        self.count, self.read, self.excluded, self.missing = counts.sum(axis=0).tolist()
        self.offsets = dict(enumerate([0, *counts[:, 0].cumsum().tolist()]))
        self._moments = sum(part.moments for part in parts)
        if filled := [part for part in parts if part.counts[0]]:
            self.level = filled[0].level
            extents = np.array([part.extent for part in filled])
            self._extent = np.array([extents[:, :, 0].min(axis=0), extents[:, :, 1].max(axis=0)]).T

    def visit_all(self, visit: Visit) -> list[Any]:
        results, first = [], 0
        for number, piece in enumerate(self.table.pieces(self.selection.needed)):
            results.append(visit(piece, number, first))
            first += len(piece)
            progress.tick()
        return results

    def _set_clocks(self) -> None:
        """Dates need one origin for all of the pieces."""
        first = self.selection.tolerant(next(self.table.pieces(self.selection.needed)), 0)
        dated = [name for name in self.selection.binding.columns if first.numbers(name).dtype.kind != "f"]
        if dated:
            ends = self.visit_all(partial(_date_ends, self.selection, dated))
            for name, *parts in zip(dated, *ends):
                if len(moments := np.concatenate(parts)):
                    self.selection.clocks[name] = Clock.spanning(
                        moments.min(), moments.max(), first.zone(name)
                    )

    @property
    def extent(self) -> np.ndarray:
        return self._extent

    def whole(self) -> Rows:
        """All rows in memory with their surroundings, for a model whose rows depend on each other."""
        parts = self.visit_all(partial(_rows, self.selection))
        rows = Rows.joined([np.asarray(part.columns) for part in parts], self.inputs)
        rows.read, rows.excluded, rows.missing = self.read, self.excluded, self.missing
        if any(part.around for part in parts):
            columns = [np.asarray(part.surroundings.columns) for part in parts]
            firsts = np.cumsum([0, *[x.shape[1] for x in columns]])
            places = [part.around.places if part.around else np.arange(part.count) for part in parts]
            rows.around = Surroundings(np.hstack(columns), np.concatenate(list(map(np.add, places, firsts))))
        return rows

    def map(self, task: Task[Result], merge: Merge[Result] | None = None, width: int = 0) -> list[Result]:
        parts = self.visit_all(partial(_run, self.selection, self.offsets, task, merge, width))
        with np.errstate(all="ignore"):
            sizes = np.abs(self.extent).max(axis=1)
            rounding = _ROUNDING * self.count * np.append(0, sizes * sizes[self.inputs])
            if (np.abs(sum(moments for moments, _ in parts) - self._moments) > rounding).any():
                raise InputError("The data have changed since the fit began. Fit again.")
        return [result for _, results in parts for result in results]


def _moments(rows: Rows) -> np.ndarray:
    """The count, and each column's product with y: sums that tell of a change, but not of another order."""
    with np.errstate(all="ignore"):
        return np.array([rows.count, *[np.einsum("i,i", column, rows.y) for column in rows.columns]])


def _rows(selection: Selection, piece: Table, number: int, first: int | None) -> Rows:
    return selection.rows(piece, first)


def _census(selection: Selection, piece: Table, number: int, first: int | None) -> Census:
    rows = selection.rows(piece, first)
    details = (rows.level, rows.extent) if rows.count else (None, None)
    return Census((rows.count, rows.read, rows.excluded, rows.missing), _moments(rows), *details)


def _date_ends(
    selection: Selection, names: list[str], piece: Table, number: int, first: int | None
) -> list[np.ndarray]:
    known = [column[column == column] for column in map(selection.tolerant(piece, first).numbers, names)]
    return [np.array([column.min(), column.max()]) if len(column) else column for column in known]


def _run(
    selection: Selection,
    offsets: dict[int, int],
    task: Task[Result],
    merge: Merge[Result] | None,
    width: int,
    piece: Table,
    number: int,
    first: int | None,
) -> tuple[np.ndarray, list[Result]]:
    rows = selection.rows(piece, first)
    rows.offset = offsets[number]
    offsets[number + 1] = rows.offset + rows.count  # a Polars query may also be cut elsewhere in each pass
    results = rows.map(task, width=width)
    return _moments(rows), [merge(results)] if merge and results else results

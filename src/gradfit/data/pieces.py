"""Rows that are never all in memory: a large table read in pieces, or the partitions of a Dask frame."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.clock import Clock
from gradfit.data.rows import Merge, Result, Rows, Source, Task
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.tables.table import Table

Visit = Callable[[Table, int, int | None], Any]  # gets a piece, its number and the position of its first row


class Pieces(Source):
    """Each pass reads the pieces again. `visit_all` is all that differs between a file and a cluster."""

    def __init__(self, table: Table, selection: Selection) -> None:
        self.table, self.selection, self.inputs = table, selection, len(selection.binding.columns)
        self.weighted = selection.uncertainty is not None
        self._set_clocks()
        parts = self.visit_all(partial(_census, selection))
        self.counts = [part[0] for part in parts]
        self.count, self.read, self.excluded, self.missing = np.sum(
            [part[:4] for part in parts], axis=0
        ).tolist()
        self.offsets = [0, *itertools.accumulate(self.counts)]
        if self.count:
            self.level = next(part[4] for part in parts if part[0])
            extents = np.array([part[5] for part in parts if part[0]])
            self._extent = np.array([extents[:, :, 0].min(axis=0), extents[:, :, 1].max(axis=0)]).T
        self._fingerprints = [part[6] for part in parts]

    def visit_all(self, visit: Visit) -> list[Any]:
        results, first = [], 0
        for number, piece in enumerate(self.table.pieces(self.selection.needed)):
            results.append(visit(piece, number, first))
            first += len(piece.numbers(self.selection.needed[0]))
            progress.tick()
        return results

    def first_piece(self) -> Table:
        return next(self.table.pieces(self.selection.needed))

    def _set_clocks(self) -> None:
        """Dates need one origin for all of the pieces."""
        first = self.first_piece()
        dated = [name for name in self.selection.binding.columns if first.numbers(name).dtype.kind != "f"]
        if dated:
            ends = self.visit_all(partial(_date_ends, dated))
            for name, *parts in zip(dated, *ends):
                if len(moments := np.concatenate(parts)):
                    self.selection.clocks[name] = Clock.spanning(moments.min(), moments.max())

    @property
    def extent(self) -> np.ndarray:
        return self._extent

    def map(self, task: Task[Result], merge: Merge[Result] | None = None, width: int = 0) -> list[Result]:
        parts = self.visit_all(
            partial(_run, self.selection, self.offsets, self._fingerprints, task, merge, width)
        )
        return [result for part in parts for result in part]


def _fingerprint(rows: Rows) -> bytes:
    if not rows.count:
        return b""
    if "surveyed" not in rows.__dict__:
        rows.all_finite()
    return np.bitwise_xor.reduce(np.array(rows.surveyed).view(np.int64)).tobytes()


def _census(selection: Selection, piece: Table, number: int, first: int | None) -> tuple[Any, ...]:
    rows = selection.rows(piece, first)
    details = (rows.level, rows.extent) if rows.count else (None, None)
    return rows.count, rows.read, rows.excluded, rows.missing, *details, _fingerprint(rows)


def _date_ends(names: list[str], piece: Table, number: int, first: int | None) -> list[np.ndarray]:
    known = [column[column == column] for column in map(piece.numbers, names)]
    return [np.array([column.min(), column.max()]) if len(column) else column for column in known]


def _run(
    selection: Selection,
    offsets: list[int],
    prints: list[bytes],
    task: Task[Result],
    merge: Merge[Result] | None,
    width: int,
    piece: Table,
    number: int,
    first: int | None,
) -> list[Result]:
    rows = selection.rows(piece, first)
    if number >= len(prints) or _fingerprint(rows) != prints[number]:
        raise InputError("The data have changed since the fit began. Fit again.")
    rows.offset = offsets[number]
    results = rows.map(task, width=width)
    return [merge(results)] if merge and results else results

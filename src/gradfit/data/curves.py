"""The rows of many curves, one curve after another."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradfit.data.dominance import drowned
from gradfit.data.rows import Rows, Surroundings


@dataclass(frozen=True)
class Curves:
    """Many curves' rows.

    `spans` holds each curve's first row and its end. Within a curve, rows are in the order of x.
    """

    rows: Rows
    spans: np.ndarray
    spoiled: np.ndarray  # whether a curve has a value that `fit` would refuse
    read: np.ndarray
    excluded: np.ndarray

    @classmethod
    def of(cls, rows: Rows, groups: np.ndarray | int, count: int, keep_order: bool, free: int) -> "Curves":
        """`groups` is the curve of each row of the table, -1 for none, or else the length of every curve."""

        def owners(indices: Any) -> np.ndarray:
            return indices // max(groups, 1) if isinstance(groups, int) else groups[indices]

        def tally(curves: np.ndarray) -> np.ndarray:
            return np.bincount(curves + 1, minlength=count + 1)[1:]

        read = np.full(count, groups) if isinstance(groups, int) else tally(groups)
        spoiled, excluded = tally(owners(rows.spoiled)) > 0, tally(owners(rows.unwanted))
        regular = isinstance(groups, int) and rows.kept is None
        owner = None if regular else owners(np.arange(rows.count) if rows.kept is None else rows.kept)
        lengths = read if owner is None else tally(owner)
        ends = lengths.cumsum()
        if rows.around:
            rows.around = _parted(rows.around, owners(rows.around.table_rows), count)
        x = rows.columns[0]
        falls = np.empty(0, int) if keep_order else np.flatnonzero(x[1:] < x[:-1]) + 1
        grouped = owner is None or (ends[-1] == rows.count and (owner[1:] >= owner[:-1]).all())
        if not grouped or (ends[ends.searchsorted(falls)] != falls).any():
            owner = owners(np.arange(rows.count)) if owner is None else owner
            order = owner.argsort(kind="stable") if keep_order else np.lexsort((x, owner))
            rows = rows.take(order[rows.count - ends[-1] :])
        spans = np.column_stack([ends - lengths, ends])
        return cls(rows, spans, spoiled | drowned(rows, spans, free), read, excluded)

    def only(self, wanted: np.ndarray | None) -> "Curves":
        """In which the curves that are not marked count as spoiled."""
        return self if wanted is None else replace(self, spoiled=self.spoiled | ~wanted)

    def one(self, index: int) -> Rows:
        rows = self.rows.take(np.arange(*self.spans[index]))
        rows.read, rows.excluded = int(self.read[index]), int(self.excluded[index])
        rows.missing = rows.read - rows.excluded - rows.count
        return rows


def _parted(around: Surroundings, owners: np.ndarray, count: int) -> Surroundings:
    order = owners.argsort(kind="stable")
    edges = owners[order].searchsorted(np.arange(-1, count + 1))
    return Surroundings([column[order] for column in around.columns], order.argsort()[around.places], edges)


def number_groups(labels: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group, numbered by first appearance or -1 where a label is missing, and each group's first row."""
    count = len(labels[0])
    changes = np.zeros(count, bool)
    changes[:1] = True
    for column in labels:
        changes[1:] |= column[1:] != column[:-1]
    heads = np.flatnonzero(changes)  # rows come in runs, and one look at each run is enough
    codes, known = np.zeros(len(heads), int), np.ones(len(heads), bool)
    for column in labels:
        values = column[heads]
        if values.dtype.kind == "O":
            numbers: dict[object, int] = {None: 0}
            values = np.array([numbers.setdefault(value, len(numbers)) for value in values.tolist()], int)
            known &= values > 0
        known &= values == values
        own = np.unique(values, return_inverse=True)[1]
        codes = np.unique(codes * (len(heads) + 1) + own, return_inverse=True)[1] if len(labels) > 1 else own
    _, first, which = np.unique(codes[known], return_index=True, return_inverse=True)
    groups = np.full(len(heads), -1)
    groups[known] = first.argsort().argsort()[which]
    return np.repeat(groups, np.diff(heads, append=count)), np.sort(heads[known][first])

"""Sorting rows into the cells between some positions, in linear time."""

import numpy as np

from gradfit.jit.kernels import Doubles, Integers, address, kernel


@kernel
def _locate(values: Doubles, count: int, positions: Doubles, first: int, size: int, cells: Integers) -> None:
    """How many positions lie below each value: `first`, and up to `size` more.

    The binary searches go in step, so that values in no order cost no mispredicted branches.
    """
    for i in range(count):
        cells[i] = first
    while size > 0:
        half = (size + 1) >> 1
        for i in range(count):
            cells[i] += half * (positions[cells[i] + half - 1] < values[i])
        size -= half


@kernel
def _sort(cells: Integers, kinds: int, count: int, size: int, ends: Integers, out: Integers) -> None:
    """A counting sort. Cell k lies below position k, so the first and the last are open."""
    for kind in range(kinds):
        for i in range(count):
            cell = cells[kind * count + i]
            for earlier in range(kind):
                cell *= cells[earlier * count + i] != cell
            cells[kind * count + i] = cell
            ends[cell + 1] += 1
    for cell in range(size):
        ends[cell + 1] += ends[cell]
    for kind in range(kinds):
        for i in range(count):
            cell = cells[kind * count + i]
            out[ends[cell]] = i
            ends[cell] += 1


def by_cell(values: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a value between each position and the next, one cell after another, and their counts.

    `values` has a column for each row. A row counts once in a cell, however many of its values lie there.
    """
    cells, rows = np.empty((2, values.size), np.int64)
    ends = np.zeros(len(positions) + 2, np.int64)
    # Sorted rows span few cells. A NaN is below all positions, which the minimum would not say.
    least, greatest = values.min(), values.max()
    first, last = (
        positions.searchsorted([least, greatest]).tolist() if least == least else (0, len(positions))
    )
    _locate(address(values), values.size, address(positions), first, last - first, address(cells))
    _sort(address(cells), len(values), values.shape[1], len(positions), address(ends), address(rows))
    return rows[ends[0] : ends[-3]], np.diff(ends[:-2])

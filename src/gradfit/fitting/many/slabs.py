"""The curves of an array, taken a slab at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.cluster import is_dask
from gradfit.data.curves import Curves
from gradfit.data.rows import COPY_CELLS, Rows
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.fitting.many.solving import Settings, Solved
from gradfit.search.borrowing import Starts
from gradfit.tables.arrays import as_array
from gradfit.tables.memory import MemoryTable
from gradfit.tables.quantities import unit_of
from gradfit.tables.table import Table, as_numbers

SLAB_CELLS = 8_000_000


class ArraySlabs:
    """y has the curves along its last axis. x, sigma, weights and a mask are alike, or the same for all curves."""

    keys: dict[str, np.ndarray] | None = None
    remarks: tuple[str, ...] = ()
    paths = ()

    def __init__(
        self,
        x: Any,
        y: Any,
        sigma: Any,
        weights: Any,
        where: Any,
        bind: Callable[..., Any],
        settings: Settings,
    ) -> None:
        if x is None:
            raise InputError("Give x, the values along the last axis of y.")
        self.settings, condition = settings, where if isinstance(where, str) else None
        self.y = _as_array(y, "y")
        if self.y.ndim < 1 or not self.y.size:
            raise InputError("y holds no curves. Give an array whose last axis runs along x.")
        self.shape, self.length = self.y.shape[:-1], self.y.shape[-1]
        inputs = x if isinstance(x, dict) else {"x": x}
        self.units = {
            name: unit for name, a in {**inputs, "y": y}.items() if (unit := unit_of(a)) is not None
        }
        given = {**inputs, " sigma": sigma, " weights": weights, " where": None if condition else where}
        self.beside = {
            name: self._fitting(value, name.strip())
            for name, value in given.items()
            if value is not None and not isinstance(value, str)
        }
        if self.y.size <= COPY_CELLS and not is_dask(self.y):
            self.y, self.beside = self.y.copy(), {name: array.copy() for name, array in self.beside.items()}
        sample = _table(self._parts((0,) * len(self.shape)))
        table, binding = bind(sample, tuple(inputs), ("y",))
        if table is not sample:
            raise InputError(
                "The function captures an array as long as the data. Pass it in x, as a dict of columns."
            )
        sigma, weights = (name if name in self.beside else given[name] for name in (" sigma", " weights"))
        self.selection = settings.selection(
            binding,
            sample.names,
            sigma,
            weights,
            condition or (" where" if " where" in self.beside else None),
        )
        self.selection.rows(sample)  # sets the origin of any dates

    def _fitting(self, value: Any, name: str) -> Any:
        array = _as_array(value, name)
        fits = array.ndim <= self.y.ndim and all(
            a in (1, b) for a, b in zip(array.shape[::-1], self.y.shape[::-1])
        )
        if not fits:
            raise InputError(
                f"{name} has shape {array.shape}, which does not match y's {self.y.shape}. "
                "The last axis of y must run along x."
            )
        return array

    def _parts(self, index: Any) -> dict[str, Any]:
        """The arrays' parts at an index into the curves."""
        whole = {
            name: a if a.ndim <= 1 else np.broadcast_to(a, self.y.shape)[index]
            for name, a in self.beside.items()
        }
        return {**whole, "y": self.y[index]}

    def rows_of(self, index: int) -> Rows:
        return _curves(self.selection, self._parts(np.unravel_index(index, self.shape))).one(0)

    def solve(self, starts: Starts) -> Solved:
        if is_dask(self.y) and not self.settings.shared:
            return self._solve_on_cluster(starts)
        count = math.prod(self.shape)
        size = count if self.settings.shared else max(1, SLAB_CELLS // self.length)
        solved, known = [], None
        for first in range(0, count, size):
            last = min(first + size, count)
            index = ... if size >= count else np.unravel_index(np.arange(first, last), self.shape)
            own = {name: values[first:last] for name, values in starts.items()}
            part, known = self.settings.solve(
                self.selection, _curves(self.selection, self._parts(index)), own, known
            )
            solved.append(part)
            progress.tick(last, count)
        return Solved.joined(solved)

    def _solve_on_cluster(self, starts: Starts) -> Solved:
        import dask
        from dask.array.core import slices_from_chunks

        numbers = np.arange(math.prod(self.shape)).reshape(self.shape)
        blocks = [block for block in slices_from_chunks(self.y.chunks[:-1]) if numbers[block].size]
        task = dask.delayed(_SlabTask(self.settings, self.selection), traverse=False)
        owners = [numbers[block].ravel() for block in blocks]
        solved = Solved.joined(
            list(
                dask.compute(
                    *[
                        task(self._parts(block), {name: values[own] for name, values in starts.items()})
                        for block, own in zip(blocks, owners)
                    ]
                )
            )
        )
        order = np.concatenate(owners).argsort()
        return Solved(solved.values[:, order], solved.errors[:, order], solved.heads[:, order])


class _SlabTask:
    def __init__(self, settings: Settings, selection: Selection) -> None:
        self.settings, self.selection = settings, selection

    def __call__(self, parts: dict[str, Any], starts: Starts) -> Solved:
        return self.settings.solve(self.selection, _curves(self.selection, parts), starts)[0]


def _table(parts: dict[str, Any]) -> Table:
    shape = parts["y"].shape
    flat = {
        name: as_numbers(np.asanyarray(part).reshape(-1), name.strip()).reshape(part.shape)
        for name, part in parts.items()
    }
    return MemoryTable(
        {name: np.broadcast_to(part, shape).reshape(-1) for name, part in flat.items()}, list(flat)
    )


def _curves(selection: Selection, parts: dict[str, Any]) -> Curves:
    *leading, length = parts["y"].shape
    return Curves.of(
        selection.rows(_table(parts)), length, math.prod(leading), bool(selection.binding.model.function)
    )


def _as_array(value: Any, name: str) -> Any:
    if is_dask(value):
        return value
    try:
        array = as_array(value)
    except ValueError as error:
        raise InputError(
            f"The curves of {name} differ in length. Fill them up with NaN, or use a table and by=."
        ) from error
    return as_numbers(value, name) if array.ndim == 1 else array

"""The curves of an array, taken a slab at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.binding import Names
from gradfit.data.clock import SHIFT
from gradfit.data.cluster import is_dask
from gradfit.data.curves import Curves
from gradfit.data.rows import COPY_CELLS, Rows
from gradfit.data.stack import curves_in
from gradfit.errors import InputError
from gradfit.fitting.many.curve_sets import CurveSet, curves_of
from gradfit.fitting.many.solving import Job, Starts
from gradfit.fitting.request import Request
from gradfit.inference.outcomes import Outcomes
from gradfit.tables.arrays import as_array
from gradfit.tables.memory import MemoryTable
from gradfit.tables.quantities import in_unit, unit_of
from gradfit.tables.table import Table, as_numbers
from gradfit.tables.zones import zone_of
from gradfit.threads import in_parallel

SLAB_CELLS, _BLOCK = 8_000_000, 64_000


class ArrayCurves(CurveSet):
    """Curves along the last axis of y. x, sigma, weights and a mask are alike, or the same for all curves."""

    def __init__(
        self, request: Request, given: Any, shared: Names, x: Any, y: Any, target: str, named: dict[str, Any]
    ) -> None:
        """`target` is the name of y, and `named` holds the arrays that the options name."""
        super().__init__()
        if x is None:
            raise InputError("Give x, the values along the last axis of y.")
        self.y = _as_array(y, "y")
        if self.y.ndim < 1 or not self.y.size:
            raise InputError("y holds no curves. Give an array whose last axis runs along x.")
        self.shape, self.length = self.y.shape[:-1], self.y.shape[-1]
        inputs = x if isinstance(x, dict) else {"x": x}
        self.beside = {name: self._fitting(value, name) for name, value in (named | inputs).items()}
        self.target = target
        for option, label in (
            ("uncertainty", request.noise.weighting),
            ("where", "where"),
            ("marks", "censored"),
        ):
            if not isinstance(value := getattr(request, option), str | None):  # an array becomes a column
                self.beside[f" {label}"], request = (
                    self._fitting(value, label),
                    request.but(**{option: f" {label}"}),
                )
        for name, value in request.sigma_x.items():
            if not isinstance(value, str):
                value = in_unit(unit_of(inputs.get(name, x)), value, "sigma_x", is_difference=True)
                self.beside[f" sigma_x {name}"] = self._fitting(value, "sigma_x")
                request = request.but(sigma_x=request.sigma_x | {name: f" sigma_x {name}"})
        if self.y.size <= COPY_CELLS and not is_dask(self.y):
            self.y, self.beside = self.y.copy(), {name: array.copy() for name, array in self.beside.items()}
        sample = _table(self._parts((0,) * len(self.shape)))
        table, model, selection = request.bind(given, sample, tuple(inputs), (target,))
        if table is not sample:
            raise InputError(
                "The function captures an array as long as the data. Pass it in x, as a dict of columns."
            )
        shaping = [*inputs, " where"] if model.reads_events else []
        if any(name in self.beside and self.beside[name].ndim > 1 for name in shaping):
            raise InputError(
                "Curves with their own first rows, doses or inputs need a table, and by= to part them."
            )
        for _, _, curve in curves_in(sample, selection):
            if any(self.beside[name].ndim > 1 for name in curve.binding.responses.values()):
                raise InputError("The curves of an array share one response, so give it as a single row.")
        self.job = Job(request, model, selection, shared)
        for name in selection.inputs:
            if sample.numbers(name).dtype.kind != "f":
                times = np.asanyarray(self.beside[name])
                times = as_numbers(times.reshape(-1), name).reshape(times.shape)
                firsts, lasts = (
                    np.broadcast_to(end.reduce(times, axis=-1), self.shape) for end in (np.fmin, np.fmax)
                )
                if (shift := self.set_clock(name, firsts, lasts, zone_of(inputs.get(name)))) is not None:
                    self.beside[SHIFT + name] = shift[..., None]
        units = {name: unit for name, a in {**inputs, target: y}.items() if (unit := unit_of(a)) is not None}
        self.origin = self.job.origin._replace(units=units)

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
        """The arrays' parts at an index into the curves, with y last."""
        whole = {
            name: a if a.ndim <= 1 else np.broadcast_to(a, self.y.shape)[index]
            for name, a in self.beside.items()
        }
        return {**whole, self.target: self.y[index]}

    def rows_of(self, index: int) -> Rows:
        return _curves(self.job, self._parts(np.unravel_index(index, self.shape))).one(0)

    def _indices(self) -> Iterator[tuple[np.ndarray, Any]]:
        """The places of each slab's curves, and its index into the arrays."""
        count = math.prod(self.shape)
        size = count if self.job.shared else max(1, SLAB_CELLS // self.length)
        if is_dask(self.y) and not self.job.shared:
            from dask.array.core import slices_from_chunks

            numbers = np.arange(count).reshape(self.shape)
            blocks = slices_from_chunks(self.y.chunks[:-1])
            yield from ((numbers[block].ravel(), block) for block in blocks if numbers[block].size)
            return
        for first in range(0, count, size):
            places = np.arange(first, min(first + size, count))
            yield places, ... if size >= count else np.unravel_index(places, self.shape)
            progress.tick(first + len(places), count)

    def slabs(self) -> Iterator[tuple[np.ndarray, Curves]]:
        return ((places, _curves(self.job, self._parts(index))) for places, index in self._indices())

    def solve(self, starts: Starts, wanted: np.ndarray | None) -> Outcomes:
        def starts_at(places: np.ndarray) -> Starts:
            return {name: values[places] for name, values in starts.items()}

        if self.job.shared or not is_dask(self.y):
            return Outcomes.joined(
                [self.job.solve(own.only(wanted), starts_at(at)) for at, own in self.slabs()]
            )
        import dask

        job, slabs = dask.delayed(self.job, traverse=False), list(self._indices())
        tasks = [dask.delayed(_solve)(job, self._parts(index), starts_at(places)) for places, index in slabs]
        order = np.concatenate([places for places, _ in slabs]).argsort()
        return Outcomes.joined(list(dask.compute(*tasks)), order)


def _solve(job: Job, parts: dict[str, Any], starts: Starts) -> Outcomes:
    return job.solve(_curves(job, parts), starts)


def _table(parts: dict[str, Any]) -> Table:
    shape = [*parts.values()][-1].shape
    columns = {name: _laid_out(np.asanyarray(part), name.strip(), shape) for name, part in parts.items()}
    return MemoryTable(columns, list(columns))


def _laid_out(part: np.ndarray, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """With a value for each row of each curve."""
    is_in_place = part.shape == shape and part.flags.c_contiguous and part.dtype == float
    is_plain = type(part) is np.ndarray and part.dtype.kind in "fiu" and len(shape) > 1
    if is_in_place or not is_plain or math.prod(shape) <= COPY_CELLS:
        return np.broadcast_to(_as_column(part.reshape(-1), name).reshape(part.shape), shape).reshape(-1)
    # A stack with time first is turned in blocks that stay in the cache, which is several times as fast.
    whole, column, step = (
        np.broadcast_to(part, shape),
        np.empty(shape),
        max(1, _BLOCK // math.prod(shape[1:])),
    )

    def turn(first: int) -> None:
        block = whole[first : first + step]
        column[first : first + step] = block if block.strides[-1] <= block.itemsize else block.copy("K")

    in_parallel(turn, range(0, shape[0], step))
    return column.reshape(-1)


def _as_column(values: np.ndarray, name: str) -> np.ndarray:
    return np.ma.filled(values, np.nan) if values.dtype.kind == "c" else as_numbers(values, name)


def _curves(job: Job, parts: dict[str, Any]) -> Curves:
    *leading, length = [*parts.values()][-1].shape
    count, targets = math.prod(leading), len(job.selection.binding.targets)
    groups = length if targets == 1 else np.tile(np.arange(count).repeat(length), targets)
    return curves_of(job, _table(parts), groups, count)


def _as_array(value: Any, name: str) -> Any:
    if is_dask(value):
        return value
    try:
        array = as_array(value)
    except ValueError as error:
        raise InputError(
            f"The curves of {name} differ in length. Fill them up with NaN, or use a table and by=."
        ) from error
    return as_numbers(value, name) if array.ndim == 1 and array.dtype.kind != "c" else array

"""The curves of `fit_many`, taken a slab at a time from an array, or all at once from a table."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.api.options import Options
from gradfit.api.solving import solve
from gradfit.data.binding import Binding, Names
from gradfit.data.cluster import is_dask
from gradfit.data.matching import Columns
from gradfit.data.recipe import Recipe
from gradfit.data.rows import COPY_CELLS, Rows
from gradfit.engine.losses import POISSON
from gradfit.engine.state import STATUS, VALUES
from gradfit.errors import InputError
from gradfit.many.batch import Starts
from gradfit.many.curves import Curves, number_groups
from gradfit.many.outcome import BAD_DATA, TOO_FEW_ROWS, Outcome, solve_curves, user_values
from gradfit.results.findings import Findings
from gradfit.solvers.problem import Problem
from gradfit.tables.memory import MemoryTable
from gradfit.tables.table import Table, as_numbers

SLAB_CELLS = 8_000_000
_ANY_ROWS = Rows(np.array([[0.0, 1.0], [0.0, 0.0]]), 1)


@dataclass(frozen=True)
class Solved:
    """A column for each curve. `values` and `errors` have a row for each of the user's parameters."""

    values: np.ndarray
    errors: np.ndarray
    heads: np.ndarray  # the engine's header and sums
    outcome: Outcome | None = None  # kept for a joint fit, whose curves cannot be fitted again alone

    @classmethod
    def joined(cls, parts: list["Solved"]) -> "Solved":
        if len(parts) == 1:
            return parts[0]
        return cls(
            *[np.hstack([getattr(part, name) for part in parts]) for name in ("values", "errors", "heads")]
        )


@dataclass(frozen=True)
class Settings:
    options: Options
    shared: Names
    callback: Any

    def recipe(self, binding: Binding, names: Names, sigma: Any, weights: Any, where: Any) -> Recipe:
        recipe = Recipe(binding, names, sigma, weights, where, self.options.loss == POISSON)
        recipe.lenient = True
        return recipe

    def problem(self, recipe: Recipe, rows: Rows = _ANY_ROWS) -> Problem:
        centred = not (self.shared or self.options.bounds)
        return self.options.problem(recipe.binding.model, _ANY_ROWS, centred).but(source=rows)

    def solve(self, recipe: Recipe, curves: Curves, starts: Starts, known: Any = None) -> tuple[Solved, Any]:
        """Also returns solutions that the next slab can try."""
        if self.options.method or self.callback:
            return self._one_by_one(recipe, curves, starts), None
        problem = self.problem(recipe, curves.rows)
        outcome = solve_curves(problem, curves, starts, self.shared, known)
        heads = outcome.results[:, :VALUES].T
        return Solved(*user_values(problem, outcome), heads, outcome if self.shared else None), outcome.known

    def fit_one(self, recipe: Recipe, rows: Rows, start: dict[str, float], **manner: Any) -> Findings:
        options = copy.copy(self.options)
        options.start = start
        return solve(recipe, rows, options, **manner)

    def _one_by_one(self, recipe: Recipe, curves: Curves, starts: Starts) -> Solved:
        count, names = len(curves.spans), recipe.binding.model.parameters
        solved = Solved(*[np.full((rows, count), np.nan) for rows in (len(names), len(names), VALUES)])
        for index in range(count):
            rows, start = curves.one(index), {name: float(values[index]) for name, values in starts.items()}
            enough = rows.count >= max(len(names) - len(self.options.fixed), 1)
            solved.heads[STATUS, index] = BAD_DATA if enough or curves.spoiled[index] else TOO_FEW_ROWS
            progress.tick(index, count)
            if not enough or curves.spoiled[index]:
                continue
            try:
                found = self.fit_one(recipe, rows, start, callback=self.callback)
            except InputError:
                continue
            solved.values[:, index], solved.errors[:, index] = (
                list(found.params().values()),
                list(found.errors().values()),
            )
            solved.heads[:, index] = found.spread.numbers[:VALUES]
            solved.heads[STATUS, index] = found.estimate.status
        return solved


class TableSlab:
    """The groups of a long table, or its several y columns. `keys` holds each curve's labels by column."""

    def __init__(
        self,
        table: Table,
        binding: Binding,
        by: Names,
        sigma: Any,
        weights: Any,
        where: Any,
        settings: Settings,
    ) -> None:
        self.settings, self.paths = settings, table.paths
        self.recipe = settings.recipe(binding, table.names, sigma, weights, where)
        by = tuple(map(Columns(table.names).require, by))
        if not by and len(binding.targets) == 1:
            raise InputError(
                "Say which column tells the curves apart with by= (--by), or name several y columns."
            )
        held = _in_memory(table, self.recipe.needed, by)
        rows, labels = self.recipe.rows(held), [held.labels(name) for name in by]
        self.remarks = list(table.remarks)
        groups: np.ndarray | int = rows.read // len(binding.targets)
        if by:
            if len(labels[0]) != groups:
                raise InputError(
                    f"{by[0]} has {len(labels[0]):,} values and y has {groups:,}. Give one for every row."
                )
            groups, firsts = number_groups(labels)
            groups = np.tile(groups, len(binding.targets))
            self.keys = {name: column[firsts] for name, column in zip(by, labels)}
            if unlabelled := int((groups < 0).sum()):
                self.remarks.append(f"Dropped {unlabelled:,} rows that have no {' or '.join(by)}.")
        else:
            self.keys = {
                "column": np.array([", ".join(target.values()) for target in binding.targets], object)
            }
        self.shape = (len(next(iter(self.keys.values()))),)
        if not self.shape[0]:
            raise InputError("The table has no rows that belong to a curve. Check the data and by.")
        self.curves = Curves.of(rows, groups, self.shape[0], bool(binding.model.function))

    def solve(self, starts: Starts) -> Solved:
        return self.settings.solve(self.recipe, self.curves, starts)[0]

    def rows_of(self, index: int) -> Rows:
        return self.curves.one(index)


def _in_memory(table: Table, needed: list[str], by: Names) -> Table:
    """Any row may belong to any group, so the columns that are used are read whole."""
    if not table.large:
        return table
    names = list(dict.fromkeys([*needed, *by]))
    parts = [
        [piece.labels(name) if name in by else piece[name] for name in names] for piece in table.pieces(names)
    ]
    return MemoryTable(dict(zip(names, map(np.concatenate, zip(*parts)))), names)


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
        self.settings, self.where = settings, where if isinstance(where, str) else None
        self.y = _as_array(y, "y")
        if self.y.ndim < 1 or not self.y.size:
            raise InputError("y holds no curves. Give an array whose last axis runs along x.")
        self.shape, self.length = self.y.shape[:-1], self.y.shape[-1]
        inputs = x if isinstance(x, dict) else {"x": x}
        given = {**inputs, " sigma": sigma, " weights": weights, " where": None if self.where else where}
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
        named = [name if name in self.beside else given[name] for name in (" sigma", " weights")]
        self.recipe = settings.recipe(
            binding, sample.names, *named, self.where or (" where" if " where" in self.beside else None)
        )
        self.recipe.rows(_table(self._parts((0,) * len(self.shape))))  # sets the origin of any dates

    def _fitting(self, value: Any, name: str) -> Any:
        array = _as_array(value, name)
        fits = array.ndim <= self.y.ndim and all(
            a in (1, b) for a, b in zip(array.shape[::-1], self.y.shape[::-1])
        )
        if not fits:
            raise InputError(
                f"{name} has shape {array.shape}, which does not match y's {self.y.shape}. The last axis of y must run along x."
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
        return _curves(self.recipe, self._parts(np.unravel_index(index, self.shape))).one(0)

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
                self.recipe, _curves(self.recipe, self._parts(index)), own, known
            )
            solved.append(part)
            progress.tick(last, count)
        return Solved.joined(solved)

    def _solve_on_cluster(self, starts: Starts) -> Solved:
        import dask
        from dask.array.core import slices_from_chunks

        numbers = np.arange(math.prod(self.shape)).reshape(self.shape)
        blocks = [block for block in slices_from_chunks(self.y.chunks[:-1]) if numbers[block].size]
        task = dask.delayed(_SlabTask(self.settings, self.recipe), traverse=False)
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
    def __init__(self, settings: Settings, recipe: Recipe) -> None:
        self.settings, self.recipe = settings, recipe

    def __call__(self, parts: dict[str, Any], starts: Starts) -> Solved:
        return self.settings.solve(self.recipe, _curves(self.recipe, parts), starts)[0]


def _table(parts: dict[str, Any]) -> Table:
    shape = parts["y"].shape
    flat = {
        name: as_numbers(np.asanyarray(part).reshape(-1), name.strip()).reshape(part.shape)
        for name, part in parts.items()
    }
    return MemoryTable(
        {name: np.broadcast_to(part, shape).reshape(-1) for name, part in flat.items()}, list(flat)
    )


def _curves(recipe: Recipe, parts: dict[str, Any]) -> Curves:
    *leading, length = parts["y"].shape
    return Curves.of(
        recipe.rows(_table(parts)), length, math.prod(leading), bool(recipe.binding.model.function)
    )


def _as_array(value: Any, name: str) -> Any:
    if is_dask(value):
        return value
    try:
        array = np.asanyarray(value)
    except ValueError as error:
        raise InputError(
            f"The curves of {name} differ in length. Fill them up with NaN, or use a table and by=."
        ) from error
    return as_numbers(value, name) if array.ndim == 1 else array

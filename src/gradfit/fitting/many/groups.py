"""The curves of a table: its groups, or its several y columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gradfit.data.beside import WithArrays
from gradfit.data.binding import Names
from gradfit.data.clock import SHIFT
from gradfit.data.curves import Curves, number_groups
from gradfit.data.matching import Columns
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.fitting.many.common_levels import solve_with_common_levels
from gradfit.fitting.many.curve_sets import CurveSet, curves_of
from gradfit.fitting.many.solving import Job, Starts
from gradfit.fitting.request import Request
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.solution import Origin
from gradfit.tables.table import Table, distinct


class Groups(CurveSet):
    """The groups of a long table, or its several y columns."""

    def __init__(
        self,
        request: Request,
        given: Any,
        shared: Names,
        table: Table,
        x: Names,
        y: Names,
        by: Names,
        each: bool,
    ) -> None:
        super().__init__()
        table, model, selection = request.bind(given, table, x, y, by)
        self.job = Job(request, model, selection, shared)
        by, targets = tuple(map(Columns(table.names).require, by)), selection.binding.targets
        if not by and (len(targets) == 1 or model.is_stacked):
            raise InputError(
                "Say which column tells the curves apart with by= (--by), or name several y columns."
            )
        held, remarks = _in_memory(table, selection, by), []
        groups: Any = len(selection.tolerant(held).numbers(selection.inputs[0]))
        columns = np.array([", ".join(target.values()) for target in targets], object)
        if by:
            labels = [held.labels(name) for name in by]
            if len(labels[0]) != groups:
                raise InputError(
                    f"{by[0]} has {len(labels[0]):,} values and y has {groups:,}. Give one for every row."
                )
            groups, firsts = number_groups(labels)
            self.keys = {name: column[firsts] for name, column in zip(by, labels)}
            held = self._with_shifts(held, groups, len(firsts))
            unlabelled = int((groups < 0).sum()) * len(targets)
            if selection.where is not None:
                groups = self._without_unwanted(groups, selection.kept(held, None, len(groups)))
            self.job.model, groups = model.suited_to(held, selection, groups), np.tile(groups, len(targets))
            self.job.model.check_shared(shared)
            if unlabelled:
                remarks.append(f"Dropped {unlabelled:,} rows that have no {' or '.join(by)}.")
            if each and not model.is_stacked:
                groups = self._part_by_column(groups.reshape(len(targets), -1), columns)
        else:
            self.keys = {"column": columns}
        self.shape = (len(next(iter(self.keys.values()))),)
        if not self.shape[0]:
            raise InputError("The table has no rows that belong to a curve. Check the data, by and where.")
        self.curves = curves_of(self.job, held, groups, self.shape[0])
        origin = Origin.of(table, selection)
        self.origin = origin._replace(remarks=(*origin.remarks, *remarks))

    def _without_unwanted(self, groups: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """A group that `where` leaves out whole is no curve."""
        assert self.keys
        is_wanted = np.bincount(groups[kept] + 1, minlength=groups.max(initial=-1) + 2)[1:] > 0
        self.keys, self.date_origins = (
            {name: column[is_wanted] for name, column in own.items()}
            for own in (self.keys, self.date_origins)
        )
        return np.append(np.where(is_wanted, is_wanted.cumsum() - 1, -1), -1)[groups]

    def _part_by_column(self, groups: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`groups` has a row for each column. Each group becomes as many curves."""
        assert self.keys
        if self.job.model.reads_events:
            raise InputError(
                "With doses or inputs, groups cannot be parted by column too. Fit each column apart."
            )
        count = len(next(iter(self.keys.values())))
        self.keys = {name: labels.repeat(len(columns)) for name, labels in self.keys.items()}
        self.keys[distinct([*self.keys, "column"])[-1]] = np.tile(columns, count)
        self.date_origins = {name: dates.repeat(len(columns)) for name, dates in self.date_origins.items()}
        return np.where(groups < 0, -1, groups * len(columns) + np.arange(len(columns))[:, None]).ravel()

    def _with_shifts(self, table: Table, groups: np.ndarray, count: int) -> Table:
        shifts = {}
        for name in self.job.selection.inputs:
            if (times := self.job.selection.tolerant(table).numbers(name)).dtype.kind != "f":
                firsts, lasts = np.full(
                    (2, count + 1), "NaT", times.dtype
                )  # the last is for rows of no group
                np.fmin.at(firsts, groups, times)
                np.fmax.at(lasts, groups, times)
                if (shift := self.set_clock(name, firsts[:-1], lasts[:-1], table.zone(name))) is not None:
                    shifts[SHIFT + name] = shift[groups]
        return WithArrays(table, shifts) if shifts else table

    def solve(self, starts: Starts, wanted: np.ndarray | None) -> Outcomes:
        self.curves = self.curves.only(wanted)
        if not (self.job.shared and self.job.request.levels):
            return self.job.solve(self.curves, starts)
        self.job, self.curves, outcomes = solve_with_common_levels(self.job, self.curves, starts)
        return outcomes

    def slabs(self) -> Iterator[tuple[np.ndarray, Curves]]:
        yield np.arange(self.shape[0]), self.curves

    def rows_of(self, index: int) -> Rows:
        return self.curves.one(index)


def _in_memory(table: Table, selection: Selection, by: Names) -> Table:
    """Any row may belong to any group, so the columns that are used are read whole."""
    if not table.large:
        return table
    from gradfit.tables.combined import gathered  # it imports Polars

    return gathered(table, {*selection.needed, *by}, {*selection.compared, *by})

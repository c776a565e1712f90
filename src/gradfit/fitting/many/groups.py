"""The curves of a table: its groups, or its several y columns."""

from typing import Any

import numpy as np

from gradfit.data.binding import Binding, Names
from gradfit.data.curves import Curves, number_groups
from gradfit.data.matching import Columns
from gradfit.data.rows import Rows
from gradfit.errors import InputError
from gradfit.fitting.many.solving import Settings, Solved
from gradfit.search.borrowing import Starts
from gradfit.tables.memory import MemoryTable
from gradfit.tables.table import Table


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
        self.settings, self.paths, self.units = settings, table.paths, table.units
        self.selection = settings.selection(binding, table.names, sigma, weights, where)
        by = tuple(map(Columns(table.names).require, by))
        if not by and len(binding.targets) == 1:
            raise InputError(
                "Say which column tells the curves apart with by= (--by), or name several y columns."
            )
        held = _in_memory(table, self.selection.needed, by)
        rows, labels = self.selection.rows(held), [held.labels(name) for name in by]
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
        return self.settings.solve(self.selection, self.curves, starts)[0]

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

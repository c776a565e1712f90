"""The rows of several outputs, one after another. A last input says to which curve each row belongs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.binding import Binding, Names
from gradfit.data.complex_columns import in_parts_text, parts_of, with_parts
from gradfit.data.matching import Columns
from gradfit.data.positions import lifted
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.noise.base import Noise
from gradfit.tables.table import Table
from gradfit.text import listing

CURVE = " curve"  # the name of that input


class Member(NamedTuple):
    """One real curve of an `output`, bound like a formula of its own to one of the tables.

    `slots` are the places of its inputs among the stack's. `complex` maps the left side's name to its
    column, if that holds complex numbers.
    """

    name: str
    output: str
    table: int
    binding: Binding
    slots: tuple[int, ...]
    complex: tuple[tuple[str, str], ...] = ()

    @property
    def is_shape(self) -> bool:
        return len(self.slots) > len(self.binding.columns)


@dataclass(frozen=True, eq=False)
class StackBinding(Binding):
    """Its `symbols` are the stack's inputs, which the members share."""

    members: tuple[Member, ...] = ()

    @property
    def outputs(self) -> Names:
        return tuple(dict.fromkeys(member.output for member in self.members))

    @property
    def has_complex(self) -> bool:
        return len(self.members) > len(self.outputs)

    @property
    def has_shape(self) -> bool:
        return any(member.is_shape for member in self.members)


class Tables(Table):
    """A table for each of several models, with the x and y that were named in it."""

    names = ()

    def __init__(self, parts: Sequence[tuple[Table, Names, Names]]) -> None:
        self.parts = parts
        self.paths = tuple(path for table, _, _ in parts for path in table.paths)

    @property
    def units(self) -> dict[str, str]:  # type: ignore[override]
        return {name: unit for table, _, _ in self.parts for name, unit in table.units.items()}

    @property
    def remarks(self) -> list[str]:  # type: ignore[override]
        return [remark for table, _, _ in self.parts for remark in table.remarks]


def tables_in(table: Table) -> list[Table]:
    return [part[0] for part in table.parts] if isinstance(table, Tables) else [table]


class Stack(Selection):
    """A selection for each member, whose rows are then joined in memory. The options are those of a `Selection`."""

    binding: StackBinding

    def __init__(
        self,
        binding: StackBinding,
        table: Table,
        noise: Noise,
        uncertainty: Any,
        where: Any,
        rows_independent: bool,
        sigma_x: Mapping[str, Any],
        asides: Mapping[str, Any],
    ) -> None:
        tables, members = tables_in(table), binding.members
        super().__init__(binding, (), noise, None, None, rows_independent, {})
        stated = by_member(uncertainty, members, len(tables), "sigma" if self.has_sigma else noise.weighting)
        conditions = by_member(where, members, len(tables), "where", is_optional=True)
        self.members: list[Selection] = []
        for member, *options in zip(members, stated, conditions):
            names, columns = tables[member.table].names, dict(member.complex)
            own, kept = (in_parts_text(option, columns, names) for option in options)
            names += tuple(part for _, column in member.complex for part in parts_of(column))
            self.members.append(
                selection := Selection(member.binding, names, noise, own, kept, True, sigma_x, asides)
            )
            if sigma_x and not member.is_shape:
                raise InputError("sigma_x needs a model of one real output, or a shape, so leave it out.")
            if len(member.binding.columns) - 1 in selection.sigma_x:
                raise InputError(
                    f"The noise in {member.binding.columns[-1]} is sigma, so leave it out of sigma_x."
                )
            selection.clocks = self.clocks
            if isinstance(kept, str) and lifted(kept)[1] and not isinstance(where, list | tuple):
                selection.rows_before = sum(map(len, tables[: member.table]))
            self.extras |= selection.extras
        self.uncertainty, self.where = uncertainty, where

    @property
    def inputs(self) -> Names:
        return tuple(dict.fromkeys(name for member in self.members for name in member.inputs))

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys(chain(*map(_needed, self.binding.members, self.members))))

    @property
    def target_label(self) -> str:
        return ", ".join(self.binding.outputs)

    def tolerant(self, table: Table, first: int | None = None) -> Table:
        return self.members[0].tolerant(with_parts(table, self.binding.members[0].complex), first)

    def rows(self, table: Table, first: int | None = None) -> Rows:
        parts = []
        for output, own, selection in curves_in(table, self):
            selection.lenient = self.lenient
            parts.append(selection.rows(own))
            if not (parts[-1].count or self.lenient):
                raise InputError(f"{output} has no usable rows. Check the data and where, or leave it out.")
        return self._joined(parts)

    def _joined(self, parts: list[Rows]) -> Rows:
        inputs, ends = len(self.binding.columns), np.cumsum([part.count for part in parts]).tolist()
        trailing = len(parts[0].columns) - parts[0].inputs - len(self.members[0].sigma_x)
        matrix = np.zeros((inputs + trailing, ends[-1]))
        for number, (member, part, end) in enumerate(zip(self.binding.members, parts, ends)):
            own, kept = matrix[:, end - part.count : end], part.inputs + trailing
            # A shape also has the noise in each further column, as a multiple of that in its last.
            stated = dict(zip(self.members[number].sigma_x, part.columns[kept:]))
            ratios = [stated.get(k, 0.0) * part.weights if stated else 1.0 for k in range(part.inputs - 1)]
            own[inputs - 1], own[inputs:] = number, part.columns[part.inputs : kept]
            for slot, column in zip(member.slots, [*part.x, *ratios]):
                own[slot] = column
        rows, firsts = Rows(matrix, inputs), np.cumsum([0, *[part.read for part in parts]])
        rows.read, rows.missing = int(firsts[-1]), sum(part.missing for part in parts)
        rows.excluded = sum(part.excluded for part in parts)
        if rows.count < rows.read:
            used = [np.arange(part.count) if part.kept is None else part.kept for part in parts]
            rows.kept, rows.spoiled, rows.unwanted = (
                np.concatenate(list(map(np.add, places, firsts)))
                for places in (used, [part.spoiled for part in parts], [part.unwanted for part in parts])
            )
        places = [part.locate or str for part in parts]
        rows.locate = lambda index: places[k := firsts.searchsorted(index, "right") - 1](index - firsts[k])
        return rows


def curves_in(table: Table, selection: Selection) -> Iterator[tuple[str, Table, Selection]]:
    """Each curve's output if there are several, its table in memory, and how its rows are read from that."""
    if not isinstance(selection, Stack):
        yield "", _in_memory(table, selection.needed, selection), selection
        return
    for member, own in zip(selection.binding.members, selection.members):
        held = _in_memory(tables_in(table)[member.table], _needed(member, own), own)
        yield member.output, with_parts(held, member.complex), own


def first_of_each_table(table: Table, selection: Selection) -> list[tuple[Table, Selection]]:
    """Each table in memory, and how the rows of its first curve are read."""
    if not isinstance(selection, Stack):
        return [(_in_memory(table, selection.needed, selection), selection)]
    firsts = {
        member.table: own for member, own in zip(selection.binding.members[::-1], selection.members[::-1])
    }
    return [
        (_in_memory(own, firsts[k].needed, firsts[k]), firsts[k]) for k, own in enumerate(tables_in(table))
    ]


def _needed(member: Member, selection: Selection) -> list[str]:
    wholes = {part: column for _, column in member.complex for part in parts_of(column)}
    return [wholes.get(name, name) for name in selection.needed]


def by_member(
    given: Any, members: Sequence[Member], tables: int, what: str, is_optional: bool = False
) -> list[Any]:
    """An option that is one for all, a dict by output, or a list by table."""
    if isinstance(given, list | tuple) and len(given) == tables > 1:
        if not is_optional and any(entry is None for entry in given):
            raise InputError(f"{what} puts the tables on one scale, so give it for all of them or for none.")
        return [given[member.table] for member in members]
    if not isinstance(given, Mapping):
        return [given] * len(members)
    keys = [(m.name, m.output, *m.binding.targets[0].values(), *dict(m.complex).values()) for m in members]
    known, outputs = Columns(list({key for own in keys for key in own})), listing([own[0] for own in keys])
    by_key = {}
    for name, value in given.items():
        if not (key := known.find(str(name))):
            raise InputError(f"{name!r} in {what} is not an output of the model. Use: {outputs}.")
        by_key[key] = value
    found = [next((by_key[key] for key in own if key in by_key), None) for own in keys]
    if not is_optional and any(value is None for value in found):
        raise InputError(f"{what} puts the outputs on one scale, so give it for each of them: {outputs}.")
    return found


def _in_memory(table: Table, needed: list[str], selection: Selection) -> Table:
    if not table.large:
        return table
    from gradfit.tables.combined import gathered  # it imports Polars

    return gathered(table, set(needed), set(selection.compared))

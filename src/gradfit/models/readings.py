"""Reading the experiments of differential equations from their tables."""

from typing import Any

import numpy as np

from gradfit.data.curves import number_groups
from gradfit.data.experiments import Experiments, Readings, Timetable, plain_experiment, span_between
from gradfit.data.left_out import alike, check_events_remain
from gradfit.data.selection import Selection
from gradfit.data.stack import first_of_each_table
from gradfit.errors import InputError
from gradfit.formula.dynamics import Dynamics
from gradfit.tables.table import Table


def read_experiments(
    dynamics: Dynamics, table: Table, selection: Selection, groups: np.ndarray | None
) -> Experiments:
    """`groups` holds each row's experiment, or -1, if there are several."""
    tables = first_of_each_table(table, selection)
    if groups is None and len(dynamics.signals) == 1 == len(tables) and selection.where is None:
        times = _times(*tables[0])  # the commonest case, in a tenth of the time
        first = min(np.fmin.reduce(times, initial=np.inf), dynamics.fixed_beginning)
        return plain_experiment(span_between(first, np.fmax.reduce(times, initial=-np.inf)))
    parts = [_readings(dynamics, own, member, selection, groups) for own, member in tables]
    values = {
        name: np.concatenate([part.values.get(name, np.full(len(part.times), np.nan)) for part in parts])
        for name in dynamics.columns
    }
    times, owners, fitted, measured = (np.concatenate([part[k] for part in parts]) for k in range(4))
    firsts = np.cumsum([0, *[len(part.times) for part in parts]])

    def place(row: int) -> str:
        k = int(firsts.searchsorted(row, "right")) - 1
        return parts[k].place(row - int(firsts[k]))

    count = 1 if groups is None else int(groups.max(initial=0)) + 1
    return Timetable(dynamics, Readings(times, owners, fitted, measured, values, place), count).experiments()


def _times(table: Table, member: Selection) -> np.ndarray:
    return member.input(member.tolerant(table), member.binding.columns[0])


def _readings(
    dynamics: Dynamics, table: Table, member: Selection, whole: Selection, groups: np.ndarray | None
) -> Readings:
    times, context = _times(table, member), member.binding.responses
    fitted = np.ones(len(times), bool) if member.where is None else member.kept(table, None, len(times))
    varying = {context.get(signal.column) for signal in dynamics.signals if signal.kind != "constant"}
    measured = {column for target in whole.binding.targets for column in target.values()}
    labels = _labels(table, member, {*varying, *measured, *member.binding.columns})
    belongs = alike(list(labels.values()), fitted) if isinstance(member.where, str) else fitted
    values = {name: _numbers(table, column, len(times)) for name, column in context.items()}
    owners = np.zeros(len(times), int) if groups is None else groups
    is_measured = _is_measured(table, measured, len(times)) if dynamics.doses else fitted
    rows = Readings(times, owners, fitted, is_measured, values, table.place)
    if not belongs.all():
        check_events_remain(dynamics, rows, labels, belongs)
    return rows._replace(groups=np.where(belongs, owners, -1))


def _is_measured(table: Table, columns: set[str], size: int) -> np.ndarray:
    found = np.zeros(size, bool)
    for column in columns.intersection(table.names):
        try:
            values = table.numbers(column)
        except InputError:  # limits such as <0.1, or words
            values = table.labels(column)
        if len(values) == size:
            found |= number_groups([values])[0] >= 0
    return found


def _numbers(table: Table, column: str, size: int) -> np.ndarray:
    values = table.numbers(column)
    if len(values) != size or values.dtype.kind != "f" or np.isinf(values).any():
        raise InputError(f"The column {column} must hold a finite number, or nothing, in each row.")
    return values


def _labels(table: Table, member: Selection, moving: set[Any]) -> dict[str, np.ndarray]:
    """A condition on the time or on what is measured picks observations, and the doses stay. One on any other
    column, such as the subject, picks the experiment.
    """
    columns = member.extras[member.where].values() if isinstance(member.where, str) else ()
    return {column: table.labels(column) for column in columns if column not in moving}

"""Reading the experiments of differential equations from their tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradfit.data.curves import number_groups
from gradfit.data.experiments import Experiments, Readings, Timetable, plain_experiment, span_between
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
    times, owners, fitted = (np.concatenate([part[k] for part in parts]) for k in range(3))
    count = 1 if groups is None else int(groups.max(initial=0)) + 1
    return Timetable(dynamics, Readings(times, owners, fitted, values), count).experiments()


def _times(table: Table, member: Selection) -> np.ndarray:
    return member.input(member.tolerant(table), member.binding.columns[0])


def _readings(
    dynamics: Dynamics, table: Table, member: Selection, whole: Selection, groups: np.ndarray | None
) -> Readings:
    times, context = _times(table, member), member.binding.responses
    fitted = np.ones(len(times), bool) if member.where is None else member.kept(table, None, len(times))
    varying = {context.get(signal.column) for signal in dynamics.signals if signal.kind != "constant"}
    measured = {column for target in whole.binding.targets for column in target.values()}
    belongs = _in_experiment(table, member, fitted, {*varying, *measured, *member.binding.columns})
    values = {name: _numbers(table, column, len(times)) for name, column in context.items()}
    _check_doses_remain(dynamics, values, belongs, isinstance(member.where, str))
    return Readings(times, np.where(belongs, 0 if groups is None else groups, -1), fitted, values)


def _numbers(table: Table, column: str, size: int) -> np.ndarray:
    values = table.numbers(column)
    if len(values) != size or values.dtype.kind != "f" or np.isinf(values).any():
        raise InputError(f"The column {column} must hold a finite number, or nothing, in each row.")
    return values


def _in_experiment(table: Table, member: Selection, fitted: np.ndarray, moving: set[Any]) -> np.ndarray:
    """A condition on the time or on what is measured picks observations, and the doses stay. One on any other
    column, such as the subject, picks the experiment.
    """
    if not isinstance(member.where, str):
        return fitted
    labels = [table.labels(column) for column in member.extras[member.where].values() if column not in moving]
    if not labels:
        return np.ones(len(fitted), bool)
    kinds = number_groups(labels)[0]
    return np.isin(kinds, kinds[fitted])


def _check_doses_remain(
    dynamics: Dynamics, values: Mapping[str, np.ndarray], belongs: np.ndarray, is_condition: bool
) -> None:
    columns = [own for dose in dynamics.doses if (own := dynamics.columns_of(dose)) and own[0] in values]
    if not columns or belongs.all():
        return
    given = np.any([np.all([np.nan_to_num(values[c]) != 0 for c in own], axis=0) for own in columns], axis=0)
    if (given & ~belongs).any() and not (is_condition and (given & belongs).any()):
        raise InputError(
            "where would leave out doses. Write it as a condition on the time, the output or the subject, "
            "and leave the output empty in rows that only give a dose."
        )

"""What a fit with states holds of its experiment: when it starts and is dosed, and its constants and inputs."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.formula.dynamics import Signal
from gradfit.inference.solution import Solution
from gradfit.models.states import StateModel
from gradfit.tables.arrays import as_array
from gradfit.tables.table import as_numbers

_CLOSE = 1e-6  # a share of a value, as after single precision


def state_model(solution: Solution) -> StateModel | None:
    """Of a solution, or of the one whose part it is, if it has states and one experiment."""
    model = getattr(solution, "whole", solution).model
    return model if isinstance(model, StateModel) and len(model.experiments) == 1 else None


def earliest_time(solution: Solution) -> float:
    """Before a start that the user did not write, the states are not known."""
    model = state_model(solution)
    return float(model.unwritten_starts[0]) if model and len(model.unwritten_starts) else -math.inf


def dose_times(solution: Solution) -> np.ndarray:
    if not (model := state_model(solution)):
        return np.empty(0)
    marks = [1 + k for k, signal in enumerate(model.dynamics.signals) if signal.kind == "given"]
    events = model.experiments.events
    return events[events[:, marks].any(axis=1), 0]


def check_same_experiment(
    solution: Solution, times: np.ndarray, names: Sequence[str], read: Callable[[str], Any]
) -> None:
    """A prediction takes only the time, so other constants, doses or inputs beside it would have no effect."""
    if not (model := state_model(solution)):
        return
    columns, given = Columns(names), {}
    for name in model.dynamics.columns:
        if column := columns.find(name, len(name) > 1):
            given[name] = as_numbers(as_array(read(column)).ravel(), column)
    if not given or not times.size:
        return
    sizes = {len(values) for values in given.values()} | {times.size}
    if len(sizes - {1}) > 1:
        raise InputError("The columns differ in length. Give one value of each for every row.")
    times, *spread = np.broadcast_arrays(times.ravel(), *given.values())
    for name in _differing(model, times, dict(zip(given, spread))):
        raise InputError(
            f"{name} differs from the fit's, and a prediction is for the fitted experiment. Leave that column out; "
            "or for another experiment, fit its table with fixed=fit.params and predict from that."
        )


def _differing(model: StateModel, times: np.ndarray, given: dict[str, np.ndarray]) -> list[str]:
    dynamics, events = model.dynamics, model.experiments.events
    signals = dict(zip(dynamics.signals, events.T[1:]))
    last = (events[:, 0].searchsorted(times, "right") - 1).clip(0, len(events) - 2)
    found, is_timed = [], np.isfinite(times)
    for kind, name, _ in dynamics.signals:
        if name in given and kind in ("constant", "held", "level"):
            own = signals[Signal(kind, name)][last]
            if kind == "level":
                slope, knot = (signals[Signal(part, name)][last] for part in ("slope", "knot"))
                own = own + slope * (np.where(is_timed, times, knot) - knot)
            found += [name] * bool((_differs(given[name], own) & is_timed).any())
    for number, dose in enumerate(dynamics.doses):
        columns, rows = dynamics.columns_of(dose), np.flatnonzero(signals[Signal("given", number=number)])
        if not (present := [name for name in columns if name in given]):
            continue
        has_dose = np.all([np.nan_to_num(given[name]) != 0 for name in present], axis=0) & is_timed
        is_due = np.isin(times, events[rows, 0])
        due = rows[events[rows, 0].searchsorted(times[is_due])]
        # A blank or a zero is no contradiction beside a row that gives the dose.
        counts = (has_dose | ~np.isin(times, times[has_dose]))[is_due]
        for name in present:
            own = signals[Signal("dose", name)][due]
            found += [name] * bool((_differs(given[name][is_due], own) & counts).any())
        found += present[:1] * bool(present == columns and (has_dose & ~is_due).any())
    return found


def _differs(given: np.ndarray, own: np.ndarray) -> np.ndarray:
    differs: np.ndarray = np.abs(given - own) > _CLOSE * np.abs(own)
    return differs

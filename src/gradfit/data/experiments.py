"""What a table tells differential equations beside the values to be fitted: constants, doses and inputs."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.dynamics import Dynamics, Signal
from gradfit.formula.graph import evaluate
from gradfit.formula.states import Dose

_MOSTLY = 0.75  # of the rows


class Experiments:
    """Runs of one system, each with its own events, and the `spans` of their times as powers of two.

    A row of `events` holds a time, then the value of each signal from that time on. An experiment's rows begin
    with one at minus infinity, and end with one at infinity. `columns` are the model's names for the table's.
    """

    def __init__(self, columns: tuple[str, ...], events: np.ndarray, spans: np.ndarray) -> None:
        self.columns, self.events, self.spans = (
            columns,
            np.ascontiguousarray(events),
            np.ascontiguousarray(spans),
        )
        self._key = columns, self.events.tobytes(), self.spans.tobytes()

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Experiments) and self._key == other._key

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def edges(self) -> np.ndarray:
        """The first row of each experiment's events, then the end."""
        return np.append(np.flatnonzero(self.events[:, 0] == -np.inf), len(self.events))

    @cached_property
    def most_events(self) -> int:
        return int(np.diff(self.edges).max()) - 2

    def one(self, number: int) -> "Experiments":
        return Experiments(
            self.columns, self.events[slice(*self.edges[number : number + 2])], self.spans[[number]]
        )

    def to_json(self) -> dict[str, Any]:
        return {"columns": self.columns, "events": self.events, "spans": self.spans}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Experiments":
        events, spans = (np.array(saved[key], np.float64) for key in ("events", "spans"))
        read, times = cls(tuple(map(str, saved["columns"])), events, spans), events[:, 0]
        is_sound = events.ndim == 2 and spans.shape == (len(read.edges) - 1,) and read.edges[0] == 0
        if not (
            is_sound
            and (times[read.edges[1:] - 1] == np.inf).all()
            and ((spans > 0) & (spans < np.inf)).all()
        ):
            raise ValueError("wrong experiments")
        if not ((times[1:] >= times[:-1]) | (times[1:] == -np.inf)).all():
            raise ValueError("wrong events")
        return read


class Readings(NamedTuple):
    """The rows of a table. `groups` holds the experiment of each, or -1; `fitted` marks those that `where` keeps.

    `measured` marks those in which an output has a value, and `place` names a row for the user.
    """

    times: np.ndarray
    groups: np.ndarray
    fitted: np.ndarray
    measured: np.ndarray
    values: Mapping[str, np.ndarray]
    place: Callable[[int], str]


def span_between(first: float, last: float) -> float:
    """Rounded up to a power of two, so that like data share a model."""
    return math.ldexp(1.0, math.frexp(last - first)[1]) if 0 < last - first < 1e300 else 1.0


def plain_experiment(span: float) -> Experiments:
    """For equations whose only signal is that of the first event."""
    return Experiments((), np.array([[-np.inf, 1.0], [np.inf, 0.0]]), np.array([span]))


class Timetable:
    """The events of `count` experiments, while they are being worked out."""

    def __init__(self, dynamics: Dynamics, rows: Readings, count: int) -> None:
        self.dynamics, self.count, has_time = dynamics, count, np.isfinite(rows.times)
        self.doses = [self._rows_of(dose, rows) for dose in dynamics.doses]
        for given, dose in zip(self.doses, dynamics.doses):
            if (untimed := given & ~has_time).any():
                raise InputError(
                    f"The dose of {dose.state} in {rows.place(int(untimed.argmax()))} has no time. "
                    "Fill it in, or remove that row."
                )
            _check_given_once(dose, rows, given)
            _check_not_a_constant(dose, dynamics.columns_of(dose), rows, given)
        self.rows, is_event = rows, np.zeros(len(has_time), bool)
        inputs = [signal.column for signal in dynamics.signals if signal.kind in ("held", "knot")]
        for marked in (*self.doses, *[~np.isnan(rows.values[column]) for column in inputs]):
            is_event |= marked
        chosen = np.flatnonzero(is_event & has_time & (rows.groups >= 0))
        self.chosen = chosen[np.lexsort((rows.times[chosen], rows.groups[chosen]))]  # the table's rows
        self.places = np.arange(len(chosen)) + 2 * rows.groups[self.chosen] + 1  # and theirs among the events
        self.owners = np.arange(count).repeat(np.bincount(rows.groups[chosen], minlength=count) + 2)
        self.is_first = np.diff(self.owners, prepend=-1) > 0
        self.times = self._at_events(rows.times, np.where(self.is_first, -np.inf, np.inf))
        counted = np.any([rows.fitted & has_time, *self.doses], axis=0)
        self.first_rows = self._ends(np.where(counted, rows.times, np.nan))[0]
        self.last_rows = self._ends(np.where(rows.fitted & has_time, rows.times, np.nan))[1]

    def experiments(self) -> Experiments:
        events = np.column_stack([self.times, *map(self._signal, self.dynamics.signals)])
        self._check_doses_follow_starts(events)
        is_dose = self._at_events(np.any(self.doses, axis=0), 0.0) > 0 if self.doses else False
        is_news = (
            np.append(True, (events[1:, 1:] != events[:-1, 1:]).any(axis=1)) | is_dose | np.isinf(self.times)
        )
        firsts = np.fmin(self.first_rows, self.dynamics.fixed_beginning)
        spans = np.array(list(map(span_between, firsts.tolist(), self.last_rows.tolist())))
        found = Experiments(self.dynamics.columns, events[is_news], spans)
        if found.most_events > limits.EVENTS:
            raise InputError(
                f"An experiment may have at most {limits.EVENTS:,} doses and values of inputs. "
                "Leave an input empty in most rows."
            )
        return found

    def _check_doses_follow_starts(self, events: np.ndarray) -> None:
        dynamics = self.dynamics
        for given, dose in zip(self.doses, dynamics.doses):
            if dynamics.is_fitted(start := dynamics.starts[dynamics.states.index(dose.state)]):
                continue
            begins = evaluate(start, dict(zip(dynamics.signal_names, events.T[1:])))
            if (is_early := (self._at_events(given, 0.0) > 0) & (self.times < begins)).any():
                first = f"{self.times[is_early].min():.12g}"
                raise InputError(
                    f"{dose.state} is dosed at {first}, before its initial time. "
                    f"Give the initial values at the first dose, as in {dose.state}({first}) = 0."
                )

    def _rows_of(self, dose: Dose, rows: Readings) -> np.ndarray:
        columns, is_kept = self.dynamics.columns_of(dose), rows.groups >= 0
        if not columns:
            raise InputError(
                f"The dose of {dose.state} needs a column that has a value in each row with a dose, as in "
                f"{dose.state} += amt. For one dose at the start, give an initial value."
            )
        known = [~np.isnan(rows.values[column]) & is_kept for column in columns]
        given: np.ndarray = np.all(known, axis=0)
        if any((own != given).any() and (own != is_kept).any() for own in known):
            raise InputError(
                f"In the dose of {dose.state}, give {' and '.join(columns)} in the same rows, or in all."
            )
        for column in columns:  # many tables hold a zero where there is no dose
            if self.dynamics.is_nothing_without(dose, column):
                given &= rows.values[column] != 0
        return given

    def _at_events(self, values: np.ndarray, otherwise: Any) -> np.ndarray:
        found = np.zeros(len(self.owners)) + otherwise
        found[self.places] = values[self.chosen]
        return found

    def _ends(self, values: np.ndarray) -> np.ndarray:
        """The least and the greatest in each experiment."""
        ends = np.full((2, self.count + 1), np.nan)  # the last is for rows of none
        np.fmin.at(ends[0], self.rows.groups, values)
        np.fmax.at(ends[1], self.rows.groups, values)
        return ends[:, :-1]

    def _signal(self, signal: Signal) -> np.ndarray:
        if signal.kind == "first":
            return self.is_first
        if signal.kind == "first row":
            return self.first_rows[self.owners]
        if signal.kind == "given":
            return self._at_events(self.doses[signal.number], 0.0)
        if signal.kind == "dose":
            return np.nan_to_num(self._at_events(self.rows.values[signal.column], 0.0))
        if signal.kind == "constant":
            return self._constant(signal.column)[self.owners]
        return self._input(signal.column)["level" if signal.kind == "held" else signal.kind]

    def _constant(self, column: str) -> np.ndarray:
        low, high = self._ends(self.rows.values[column])
        if (low < high).any():
            runs = "" if self.count > 1 else " If it tells experiments apart, use fit_many with by= (--by)."
            raise InputError(
                f"{column} varies, so say how it goes between rows: held({column}) or interpolated({column}).{runs}"
            )
        if np.isnan(low).all():
            raise InputError(f"The column {column} has no value. Fill it in.")
        return low

    def _input(self, column: str) -> dict[str, np.ndarray]:
        """Before its first value and after its last, an input stays level."""
        values, times, owners = self._at_events(self.rows.values[column], np.nan), self.times, self.owners
        known = np.flatnonzero(~np.isnan(values))
        if not len(known):
            raise InputError(f"The column {column} has no value. Fill it in.")
        if (
            (np.diff(times[known]) == 0) & (np.diff(owners[known]) == 0) & (np.diff(values[known]) != 0)
        ).any():
            raise InputError(
                f"{column} has several values at one time. If the table holds several experiments, "
                "use fit_many with by= (--by)."
            )
        passed = known.searchsorted(np.arange(len(values)), "right")
        before, after = known.take(passed - 1, mode="clip"), known.take(passed, mode="clip")
        before = np.where(owners[before] == owners, before, after)
        after = np.where(owners[after] == owners, after, before)
        run = times[after] - times[before]
        slopes = np.divide(values[after] - values[before], run, out=np.zeros(len(run)), where=run > 0)
        levels = np.where(owners[before] == owners, values[before], np.nan)
        return {"level": levels, "slope": slopes, "knot": times[before]}


def _repeats(rows: Readings, marked: np.ndarray) -> np.ndarray:
    """The marked rows that have the experiment and the time of an earlier one."""
    chosen = np.flatnonzero(marked)
    chosen = chosen[np.lexsort((rows.times[chosen], rows.groups[chosen]))]
    return chosen[1:][(np.diff(rows.groups[chosen]) == 0) & (np.diff(rows.times[chosen]) == 0)]


def _check_given_once(dose: Dose, rows: Readings, given: np.ndarray) -> None:
    """Replicates and subjects repeat a dose, so doses at one time add up only in one run of single measurements."""
    again, order = _repeats(rows, given), rows.groups.argsort(kind="stable")
    starts_over = order[1:][(np.diff(rows.times[order]) < 0) & (np.diff(rows.groups[order]) == 0)]
    doubtful = rows.groups[np.concatenate([_repeats(rows, rows.measured & ~given), starts_over])]
    if len(again := again[np.isin(rows.groups[again], doubtful)]):
        raise InputError(
            f"{dose.state} is dosed a second time at {rows.times[again[0]]:.12g}, in {rows.place(int(again[0]))}. "
            "For several experiments, use fit_many with by= (--by); for replicates, give each dose in one row only; "
            "and if the doses add up, write their sum in one row."
        )


def _check_not_a_constant(dose: Dose, columns: list[str], rows: Readings, given: np.ndarray) -> None:
    """Many tables repeat a subject's one dose beside each of its measurements."""
    groups = rows.groups[given]
    size = int(rows.groups.max(initial=0)) + 1
    doses, measured = np.bincount(groups, minlength=size), np.bincount(groups, rows.measured[given], size)
    is_everywhere = doses == np.bincount(rows.groups[rows.groups >= 0], minlength=size)
    is_constant = is_everywhere & (doses > 1) & (measured > _MOSTLY * doses)
    for column in columns:
        values, some = rows.values[column][given], np.zeros(size)
        some[groups] = values
        is_constant[groups[values != some[groups]]] = False
    if is_constant.any():
        raise InputError(
            f"{columns[0]} is the same beside every measurement, so {dose.state} would be dosed at each. For one "
            f"dose, use an initial value, as in {dose.state}(0) = {columns[0]}; for a dose at each, give the doses "
            "rows of their own."
        )

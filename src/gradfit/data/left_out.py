"""Whether the doses and inputs that `where` leaves out are those of other experiments."""

from collections.abc import Mapping

import numpy as np

from gradfit.data.curves import number_groups
from gradfit.data.experiments import Readings
from gradfit.errors import InputError
from gradfit.formula.dynamics import Dynamics


def alike(labels: list[np.ndarray], fitted: np.ndarray) -> np.ndarray:
    """The rows whose labels are those of some fitted row."""
    if not labels:
        return np.ones(len(fitted), bool)
    kinds = number_groups(labels)[0]
    return np.isin(kinds, kinds[fitted])


def check_events_remain(
    dynamics: Dynamics, rows: Readings, labels: Mapping[str, np.ndarray], belongs: np.ndarray
) -> None:
    """`labels` are the columns by which a condition picks the rows that `belongs` marks. A mask has none."""
    doses = _doses(dynamics, rows)
    given = np.any([np.zeros(len(belongs), bool), *doses], axis=0)
    if (given & ~belongs).any() and not (labels and (given & belongs).any()):
        raise InputError(
            "where would leave out doses. Write it as a condition on the time, the output or the subject, "
            "and leave the output empty in rows that only give a dose."
        )
    events = doses + _changes_of_inputs(dynamics, rows)
    for column, own in labels.items() if events else ():
        others = [values for name, values in labels.items() if name != column]
        peers = np.flatnonzero(alike([rows.groups, *others], rows.fitted) & (rows.groups >= 0))
        peers = peers[rows.groups[peers].argsort(kind="stable")]
        lost = peers[np.any(events, axis=0)[peers] & ~belongs[peers]]
        if not len(lost) or _starts_over(rows, peers, own, belongs):
            continue
        repeats = [_repeating_groups(rows, peers[marked[peers]], belongs) for marked in events]
        if len(lost := lost[~np.isin(rows.groups[lost], np.concatenate(repeats))]):
            raise InputError(
                f"The condition on {column} would leave out doses or inputs, as in {rows.place(int(lost[0]))}. "
                "To drop measurements, write it on the time, or leave the output empty there; "
                f"if {column} tells experiments apart, use fit_many with by= (--by)."
            )


def _doses(dynamics: Dynamics, rows: Readings) -> list[np.ndarray]:
    columns = [own for dose in dynamics.doses if (own := dynamics.columns_of(dose)) and own[0] in rows.values]
    return [np.all([np.nan_to_num(rows.values[c]) != 0 for c in own], axis=0) for own in columns]


def _changes_of_inputs(dynamics: Dynamics, rows: Readings) -> list[np.ndarray]:
    """A line through a value in every row can spare some of them."""
    found = []
    for kind, column, _ in dynamics.signals:
        if kind in ("held", "knot") and column in rows.values:
            values = rows.values[column]
            if np.isnan(values).any():
                found.append(~np.isnan(values))
            elif kind == "held":
                found.append(
                    (np.diff(values, prepend=values[:1]) != 0) | (rows.times == np.fmin.reduce(rows.times))
                )
    return found


def _starts_over(rows: Readings, peers: np.ndarray, label: np.ndarray, belongs: np.ndarray) -> bool:
    """Whether the label marks runs of rising time, and the time falls back where the chosen ones begin and end."""
    is_inside = np.diff(rows.groups[peers]) == 0
    falls = (np.diff(rows.times[peers]) < 0)[is_inside]
    changes = (np.diff(number_groups([label])[0][peers]) != 0)[is_inside]
    return bool(changes[falls].all() and falls[np.diff(belongs[peers])[is_inside]].all())


def _repeating_groups(rows: Readings, events: np.ndarray, belongs: np.ndarray) -> np.ndarray:
    """Those in which an event that is left out has the time of one that stays, as in no single experiment."""
    moments, stays = number_groups([rows.groups[events], rows.times[events]])[0], belongs[events]
    repeats: np.ndarray = events[~stays][np.isin(moments[~stays], moments[stays])]
    return rows.groups[repeats]

"""Rows so heavy that the others drown in their rounding."""

from functools import partial

import numpy as np

from gradfit.data.rows import Rows, Source
from gradfit.errors import InputError

_LIMIT = 1.000001e8  # between the roots of two weights
_ALIKE = 1e4  # the factor within which two rows' weighted y are of one size


def check_weights(source: Source, free: int) -> None:
    if not _are_far_apart(source):
        return
    if _drowns(np.hstack(source.map(partial(_heaviest, free + 1))), free):
        raise InputError(
            "A row weighs over 1e16 times as much as the rest (its sigma is 1e8 times smaller), so rounding "
            "would hide them: give it a smaller weight, such as 1e12 times theirs, or hold a parameter with fixed."
        )


def drowned(rows: Rows, spans: np.ndarray, free: int) -> np.ndarray:
    """Which of many curves `check_weights` would refuse."""
    found = np.zeros(len(spans), bool)
    if _are_far_apart(rows):
        filled = np.flatnonzero(spans[:, 0] < spans[:, 1])
        most, least = (end.reduceat(rows.weights, spans[filled, 0]) for end in (np.maximum, np.minimum))
        for index in filled[most / _LIMIT > least]:
            found[index] = _drowns(_heaviest(free + 1, rows, *spans[index]), free)
    return found


def _are_far_apart(source: Source) -> bool:
    if not (source.weighted and source.count):
        return False
    least, most = source.extent[source.inputs + 1].tolist()
    return bool(most > _LIMIT * least)


def _heaviest(count: int, rows: Rows, begin: int, end: int) -> np.ndarray:
    """The roots of those rows' weights, above their y."""
    chosen = begin + rows.weights[begin:end].argsort()[-count:]
    return np.array([rows.weights[chosen], rows.y[chosen]])


@np.errstate(all="ignore")
def _drowns(heaviest: np.ndarray, free: int) -> bool:
    """Light rows may vanish if there are enough heavy ones, and weights may follow y across many decades."""
    if heaviest.shape[1] <= free:
        return False
    (heavy, light), (y_heavy, y_light) = heaviest[:, heaviest[0].argsort()[[-1, -1 - free]]]
    return bool(heavy > _LIMIT * light and not 1 / _ALIKE < abs(heavy * y_heavy / (light * y_light)) < _ALIKE)

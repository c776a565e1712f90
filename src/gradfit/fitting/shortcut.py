"""The most common call, with its preparations remembered: a formula on two short arrays.

On a hundred rows the solver takes a few microseconds, and reading options and tables would take several
times that. Rows that need any care are left to the full path.
"""

import functools
from typing import Any

import numpy as np

from gradfit.data.inputs import gather
from gradfit.data.rows import Rows
from gradfit.errors import InputError
from gradfit.fitting.choosing import chooser_of
from gradfit.fitting.request import Request
from gradfit.fitting.running import run
from gradfit.inference.solution import Origin, Solution
from gradfit.models.constraints import Constraints
from gradfit.models.model import Model
from gradfit.tables.arrays import FLOAT

MOST_ROWS = 4_096
_PLAIN = Request(Constraints())


@functools.lru_cache(maxsize=256)
def _prepare(text: str, started: tuple[str, ...]) -> tuple[Model, Origin] | None:
    if chooser_of(text):
        return None
    try:
        _, model, selection = Request(Constraints(dict.fromkeys(started, 0.0))).bind(
            text, *gather(*np.empty((2, 0)), None)
        )
    except InputError:
        return None
    return None if selection.binding.left_formula else (model, Origin(selection, {}))


def quick_fit(text: str, x: np.ndarray, y: np.ndarray, start: Any) -> Solution | None:
    if not (x.dtype is FLOAT is y.dtype and x.ndim == 1 and x.shape == y.shape):
        return None
    constraints = Constraints(start)
    prepared = _prepare(text, constraints.names)
    if prepared is None or not len(prepared[0].parameters) < len(x) <= MOST_ROWS:
        return None
    rows = Rows(np.array((x, y)), 1)
    if not rows.all_finite():
        return None
    return run(_PLAIN.but(constraints=constraints), prepared[0], rows, prepared[1])

"""Which rows are only limits: from the option `censored`, and from marks in the cells of y."""

from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, evaluate

CENSORED = "censored"
RULE = "censored must be -1 where y is an upper limit, +1 where it is a lower limit, and else 0."


def open_sides(
    stated: np.ndarray, marks: dict[str, Any], left: Node | None, values: dict[str, np.ndarray]
) -> np.ndarray:
    """For each row -1 if the true left side is lower, +1 if it is higher, 0 if it is known and NaN if limits clash.

    `marks` and `values` are those of the left side's columns. A side turns where the left side falls with one.
    """
    stated = np.nan_to_num(stated, posinf=np.inf)  # a blank flag marks no limit
    if not np.isin(stated, (-1, 0, 1)).all():
        raise InputError(RULE)
    slopes = [np.sign(evaluate(slope, values)) for slope in differentiate(left, [*values])] if left else [1]
    sides = [stated * slopes[0] if len(slopes) == 1 else stated]
    sides += [np.broadcast_to(mark * slope, len(stated)) for mark, slope in zip(marks.values(), slopes)]
    lowest, highest = np.min(np.nan_to_num(sides), axis=0), np.max(np.nan_to_num(sides), axis=0)
    return np.where(lowest * highest < 0, np.nan, np.sign(lowest + highest))

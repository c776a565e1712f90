"""How a quantity varies across groups."""

import math
from typing import NamedTuple

import numpy as np

from gradfit.noise.base import Doubt


class Summary(NamedTuple):
    """Of the `n` curves that have a value. `low` and `high` enclose the mean, by Student's t.

    The geometric ones are NaN unless all values are positive. `geometric_sd` is a factor.
    """

    n: int
    mean: float
    sd: float
    low: float
    high: float
    median: float
    min: float
    max: float
    geometric_mean: float
    geometric_sd: float
    geometric_low: float
    geometric_high: float

    @classmethod
    def of(cls, values: np.ndarray, level: float) -> "Summary":
        values = values[np.isfinite(values)]
        reach, blank = Doubt(freedom=len(values) - 1).quantile(level), [math.nan] * 4
        if not len(values):
            return cls(0, *blank, *blank, *blank[:3])
        with np.errstate(over="ignore"):
            geometric = np.exp(_mean_of(np.log(values), reach)).tolist() if values.min() > 0 else blank
        return cls(
            len(values), *_mean_of(values, reach), *np.quantile(values, [0.5, 0, 1]).tolist(), *geometric
        )


def _mean_of(values: np.ndarray, reach: float) -> list[float]:
    """With the standard deviation, and the ends of its interval."""
    mean = float(values.mean())
    sd = float(np.hypot.reduce(values - mean)) / math.sqrt(len(values) - 1) if len(values) > 1 else math.nan
    width = reach * sd / math.sqrt(len(values))
    return [mean, sd, mean - width, mean + width]

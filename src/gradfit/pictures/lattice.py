"""The grid on which the rows of two inputs lie, if they do."""

from typing import NamedTuple

import numpy as np

from gradfit.data.rows import Columns
from gradfit.pictures.curve_panel import CurvePanel
from gradfit.pictures.points import varying

_FEWEST_LEVELS = 5
_LEAST_FILLED = 0.25  # of the cells
_MOST_ROWS = 2**24  # an image of 4096 × 4096


class Lattice(NamedTuple):
    """The places of the two columns, and the values that each takes."""

    places: list[int]
    levels: list[np.ndarray]

    @classmethod
    def under(cls, panel: CurvePanel) -> "Lattice | None":
        """The panel's sample of the rows rules out scattered data, before all rows are read."""
        solution, places = panel.solution, varying(panel.extent)
        count = solution.with_rows("a map").source.count
        sampled = [np.unique(panel.inputs[place]) for place in places]
        fewer, more = sorted(map(len, sampled))
        if count > _MOST_ROWS or fewer < _FEWEST_LEVELS or fewer * more * _LEAST_FILLED > count:
            return None
        inputs = solution.rows("a map").x
        found = cls(places, [_without_gaps(np.unique(inputs[place])) for place in places])
        size = found.shape[0] * found.shape[1]
        if size * _LEAST_FILLED > count:
            return None
        return found if np.count_nonzero(np.bincount(found.cells(inputs))) >= size * _LEAST_FILLED else None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.levels[1]), len(self.levels[0])

    @property
    def is_image(self) -> bool:
        """Whether the inputs count pixels."""
        return all((np.diff(levels) == 1).all() for levels in self.levels)

    def cells(self, inputs: Columns) -> np.ndarray:
        across, up = (levels.searchsorted(inputs[place]) for place, levels in zip(self.places, self.levels))
        return up * self.shape[1] + across

    def means(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Of the rows in each cell, or NaN where there are none."""
        size = self.shape[0] * self.shape[1]
        with np.errstate(invalid="ignore"):
            return (np.bincount(cells, values, size) / np.bincount(cells, minlength=size)).reshape(self.shape)


def _without_gaps(levels: np.ndarray) -> np.ndarray:
    """An even grid may lack a few whole lines, and their neighbours must not be stretched over them."""
    steps = (levels - levels[0]) / np.diff(levels).min()
    if steps[-1] > 1.5 * len(levels) or not np.allclose(steps, steps.round(), rtol=0, atol=0.01):
        return levels
    filled = np.linspace(levels[0], levels[-1], round(steps[-1]) + 1)
    filled[steps.round().astype(int)] = levels
    return filled

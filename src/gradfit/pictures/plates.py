"""Curves whose labels name the wells of a plate, as A1 and H12 do."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gradfit.data.labels import WELL

_ROWS = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
_FORMATS = (4, 6), (6, 8), (8, 12), (16, 24), (32, 48)
_FEWEST_WELLS = 24  # fewer are better seen as points with error bars
_MOST_TICKS = 12


class Plate(NamedTuple):
    """The smallest standard plate that holds the wells, and each one's row and column on it."""

    shape: tuple[int, int]
    rows: list[int]
    columns: list[int]

    @classmethod
    def named_by(cls, labels: Sequence[str]) -> "Plate | None":
        matches = [WELL.fullmatch(label.strip().upper()) for label in labels]
        wells = [(_ROWS.index(match[1]), int(match[2]) - 1) for match in matches if match]
        if len(set(wells)) < max(len(labels), _FEWEST_WELLS):
            return None
        rows, columns = map(list, zip(*wells))
        shape = next((shape for shape in _FORMATS if max(rows) < shape[0] and max(columns) < shape[1]), None)
        is_plate = shape and len(set(rows)) > 1 and len(set(columns)) > 1  # S1 to S30 are samples
        return cls(shape, rows, columns) if shape and is_plate else None

    def laid_out(self, values: np.ndarray) -> np.ndarray:
        image = np.full(self.shape, np.nan)
        image[self.rows, self.columns] = values
        return image

    def label(self, ax: Axes, values: np.ndarray) -> None:
        """Unused wells and failed ones are both grey, so the failed are crossed."""
        stride = self.shape[1] // _MOST_TICKS or 1
        rows, columns = (range(0, size, stride) for size in self.shape)
        ax.set_xticks(columns, [str(k + 1) for k in columns])
        ax.set_yticks(rows, [_ROWS[k] for k in rows])
        ax.tick_params(length=0)
        failed = np.isnan(values)
        ax.plot(
            np.array(self.columns)[failed],
            np.array(self.rows)[failed],
            "x",
            color="black",
            scalex=False,
            scaley=False,
        )

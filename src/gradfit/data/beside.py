"""A table with further columns."""

from typing import Any

import numpy as np

from gradfit.tables.limits import Limits
from gradfit.tables.memory import MemoryTable
from gradfit.tables.table import Table


class WithArrays(Table):
    """A table, with arrays given beside it."""

    def __init__(self, table: Table, arrays: dict[str, Any]) -> None:
        self.table, self.arrays = table, MemoryTable(arrays, list(arrays))
        self.names = tuple(dict.fromkeys((*table.names, *arrays)))
        self.paths, self.remarks = table.paths, table.remarks
        self.units = self.arrays.units = table.units

    def _holder(self, name: str) -> Table:
        return self.arrays if name in self.arrays else self.table

    def is_numeric(self, name: str) -> bool:
        return self._holder(name).is_numeric(name)

    def numbers(self, name: str) -> np.ndarray:
        return self._holder(name).numbers(name)

    def numbers_among(self, name: str, keep: np.ndarray) -> np.ndarray:
        return self._holder(name).numbers_among(name, keep)

    def limits(self, name: str, keep: Any = True) -> Limits | None:
        return self._holder(name).limits(name, keep)

    def given(self, name: str) -> Any:
        return self._holder(name).given(name)

    def zone(self, name: str) -> str:
        return self._holder(name).zone(name)

    def labels(self, name: str) -> np.ndarray:
        return self._holder(name).labels(name)

    def spellings(self, name: str) -> Any:
        return self._holder(name).spellings(name)

    def place(self, index: int) -> str:
        return self.table.place(index)

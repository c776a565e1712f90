"""Dask frames and arrays: each partition is swept where it lies, and only its triangle travels."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gradfit.data.pieces import Pieces, Visit
from gradfit.data.positions import lifted
from gradfit.errors import InputError
from gradfit.tables.arrays import as_array, library_of
from gradfit.tables.memory import MemoryTable
from gradfit.tables.sources import as_table, with_index_columns
from gradfit.tables.table import LargeTable, Table


def is_dask(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(is_dask, value.values()))
    return library_of(value) == "dask"


class DaskTable(LargeTable):
    """A table on a cluster. `data` is a Dask data frame, or a dict of Dask arrays with the same chunks."""

    def __init__(self, data: Any, empty: Table) -> None:
        self.data, self.first_rows, self.names, self.units = data, empty, empty.names, {}

    @classmethod
    def of(cls, data: Any, wanted: Iterable[str]) -> "DaskTable":
        if isinstance(data, dict):
            return cls.of_arrays(data)
        if not hasattr(data, "columns"):
            raise InputError("Pass a Dask array as x and y, not as data.")
        data = with_index_columns(data, wanted)
        return cls(data, as_table(data._meta))

    @classmethod
    def of_arrays(cls, columns: dict[str, Any]) -> "DaskTable":
        import dask.array

        arrays = {name: dask.array.asarray(c if is_dask(c) else as_array(c)) for name, c in columns.items()}
        arrays = {
            name: a.compute_chunk_sizes() if a.shape != a.shape or a.size != a.size else a
            for name, a in arrays.items()
        }
        if len({array.shape for array in arrays.values()}) > 1 or any(
            array.ndim != 1 for array in arrays.values()
        ):
            raise InputError("The arrays differ in shape. Give one value of each for every row.")
        chunks = max((array.chunks for array in arrays.values()), key=lambda chunks: len(chunks[0]))
        arrays = {name: array.rechunk(chunks) for name, array in arrays.items()}
        return cls(arrays, as_table({name: array._meta for name, array in arrays.items()}))

    def taking_in(self, **options: Any) -> tuple["DaskTable", list[Any]]:
        """Options given as arrays become columns, so that each partition gets its own part of them."""
        if isinstance(where := options.get("where"), str) and lifted(where)[1]:
            raise InputError("Dask's rows have no known positions, so write where on a column, without nth.")
        arrays = {f" {name}": given for name, given in options.items() if np.ndim(given)}
        table = self
        if arrays and isinstance(self.data, dict):
            table = self.of_arrays(self.data | arrays)
        elif not all(map(is_dask, arrays.values())):
            raise InputError(
                "With a Dask frame, give what differs by row as a column's name, a formula or a Dask Series."
            )
        elif arrays:
            table = self.of(self.data.assign(**arrays), ())
        return table, [f" {name}" if f" {name}" in arrays else given for name, given in options.items()]

    def partitions(self, names: Iterable[str]) -> list[Any]:
        """A delayed frame or dict for each partition."""
        wanted = set(names)
        if not isinstance(self.data, dict):
            return list(
                self.data[[label for label in self.data.columns if str(label) in wanted]].to_delayed()
            )
        import dask

        blocks = {name: array.to_delayed() for name, array in self.data.items() if name in wanted}
        return [dask.delayed(dict(zip(blocks, parts))) for parts in zip(*blocks.values())]

    def pieces(self, names: Iterable[str]) -> Iterator[Table]:
        return (as_table(partition.compute()) for partition in self.partitions(names))


class Partitions(Pieces):
    """The rows of a `DaskTable`, visited by its scheduler."""

    table: DaskTable

    @cached_property
    def partitions(self) -> list[Any]:
        return self.table.partitions(self.selection.needed)

    def visit_all(self, visit: Visit) -> list[Any]:
        import dask

        sent = dask.delayed(_Sealed(visit), traverse=False)
        return list(
            dask.compute(*[dask.delayed(_visit)(sent, part, k) for k, part in enumerate(self.partitions)])
        )


class _Sealed:
    """A visit, wrapped so that Dask neither looks inside it nor sends a copy with each task."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit


def _visit(sealed: _Sealed, partition: Any, number: int) -> Any:
    table = MemoryTable(partition, list(partition)) if isinstance(partition, dict) else as_table(partition)
    try:
        return sealed.visit(table, number, None)
    except InputError as error:
        raise type(error)(f"In partition {number}: {error}") from None

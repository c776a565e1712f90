"""Turning any array-like into one NumPy column, without importing the library that it came from."""

import re
from collections.abc import Iterator, KeysView, ValuesView
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.tables.limits import is_limit
from gradfit.tables.quantities import in_unit, unit_of

FLOAT = np.dtype(np.float64)
EXACT_INTEGERS = 2**53  # from here on, a float may stand for several whole numbers
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
KINDS = {"f": "a number", "M": "a date", "m": "a duration"}


def as_numbers(values: Any, name: str, first_row: int = 0) -> np.ndarray:
    """A column of float64 with NaN, or of datetime64 or timedelta64 with NaT, where it is missing."""
    if type(values) is np.ndarray and values.dtype is FLOAT and values.ndim == 1:
        return values
    column = as_column(values, name)
    kind = column.dtype.kind
    if kind in "fiub":
        return column.astype(FLOAT, copy=False)
    if kind in "Mm":
        return _in_even_units(column, name)
    if kind == "c":
        raise InputError(
            f"{name} holds complex numbers. Fit them as the y of a formula with 1j in it, or take a part."
        )
    return _from_objects(column.tolist(), name, first_row)


def as_complex(values: Any, name: str) -> np.ndarray:
    """A column of complex numbers, which as text are spelled like 1+2j or 1+2i."""
    column = as_column(values, name)
    if column.dtype.kind in "OU":
        cells = [np.nan if _is_missing(cell) else cell for cell in column.tolist()]
        with suppress(TypeError, ValueError):
            column = np.array([complex(re.sub(r"i\b", "j", str(cell)).replace(" ", "")) for cell in cells])
    if column.dtype.kind != "c":
        raise InputError(
            f"The model is complex, but {name} is not. Write two columns as real + 1j*imag = …, "
            "or take re, im, abs or arg of the model."
        )
    return column.astype(complex, copy=False)


def as_labels(values: Any, name: str) -> np.ndarray:
    """A column whose numbers and dates keep their type, and whose text is objects with None for missing."""
    column = as_column(values, name)
    if column.dtype.kind == "f" and column is not values and is_inexact(column):
        # Whole numbers may have become floats to make room for a gap. Their source still has the digits.
        to_list = next(
            (getattr(values, m) for m in ("to_pylist", "to_list", "tolist") if hasattr(values, m)), None
        )
        if to_list or isinstance(values, list | tuple):
            column = np.array(to_list() if to_list else values, dtype=object).reshape(-1)
    if column.dtype.kind in "fiubMm":
        return column
    cells = [None if _is_missing(cell) else cell for cell in column.tolist()]
    if not any(isinstance(cell, str | bytes) for cell in cells):
        if all(isinstance(cell, int | np.integer) for cell in cells) and np.array(cells).dtype.kind in "iub":
            return np.array(cells)
        exact: list[Any] = [cell for cell in cells if isinstance(cell, int | np.integer | Decimal)]
        huge = any(cell == cell and abs(cell) >= EXACT_INTEGERS for cell in exact)
        if not huge and all(cell is None or _scalar(cell) is not None for cell in cells):
            return _from_objects(cells, name, 0)
    return np.array([None if cell is None else _text(cell) for cell in cells], dtype=object)


def is_inexact(numbers: np.ndarray) -> bool:
    """Whether any is so large that a float cannot tell it from the next whole number."""
    return bool((np.abs(numbers.astype(FLOAT, copy=False)) >= EXACT_INTEGERS).any())


def numbers_among(values: Any, name: str, keep: np.ndarray, first_row: int) -> np.ndarray:
    """As `as_numbers`, with the rows that are not kept as missing."""
    cells = np.where(keep, as_column(values, name).astype(object), np.array(None)).tolist()
    for row, cell in enumerate(cells):
        if _spells_number(cell):  # one word makes a data frame's whole column text
            with suppress(ValueError):
                cells[row] = float(cell)
    return _from_objects(cells, name, first_row)


def holds_numbers(values: Any) -> bool:
    """Whether most cells are numbers or dates, or text that was meant as such."""
    try:
        column = as_column(values, "")
    except InputError:
        return False
    if column.dtype.kind in "fiubcMm":
        return True
    cells = [cell for cell in column[:: len(column) // 200 + 1].tolist() if not _is_missing(cell)]
    numeric = sum(_scalar(cell) is not None or _spells_number(cell) or is_limit(cell) for cell in cells)
    return numeric > 0 and 2 * numeric >= len(cells)


def as_column(values: Any, name: str) -> np.ndarray:
    """A plain 1-D array of any type, which is a view of `values` where it can be."""
    try:
        column = as_array(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not a flat list of values. Give one number for each row.") from error
    if column.ndim == 1:
        return column
    if sum(length != 1 for length in column.shape) > 1:
        raise InputError(f"{name} has shape {column.shape}. Give one column: a number for each row.")
    return column.reshape(-1)


def library_of(values: Any) -> str:
    return type(values).__module__.partition(".")[0]


def is_xarray(values: Any) -> bool:
    """Whether it is a DataArray. A Dataset is a mapping of those."""
    return (
        library_of(values) == "xarray" and hasattr(type(values), "indexes") and hasattr(type(values), "ndim")
    )


def as_array(values: Any) -> np.ndarray:
    """A plain array of any shape, with no unit, in which masked cells are missing."""
    try:
        return _plain(values)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            "The parts of the list differ in length. Give a flat list, or equal parts."
        ) from error


def _plain(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return _unmasked(values) if hasattr(values, "mask") else np.asarray(values)
    if (unit := unit_of(values)) is not None:
        return as_array(in_unit(unit, values, "A part of the list"))
    if isinstance(values, list | tuple) and values and hasattr(values[0], "__len__") and np.ndim(values[0]):
        return np.array([as_array(part) for part in values])  # NumPy alone would drop their masks
    library = library_of(values)
    if library == "pandas" and hasattr(values, "dtype"):
        return _from_pandas(values)
    if library == "polars" and hasattr(values, "to_numpy"):
        is_wide = str(getattr(values, "dtype", "")).endswith("Int128")  # NumPy has no such type
        return np.array(values.to_list(), dtype=object) if is_wide else values.to_numpy()
    if library == "pyarrow" and hasattr(getattr(values, "type", None), "index_type"):
        values = values.cast(values.type.value_type)  # a dictionary's nulls would be lost otherwise
    elif isinstance(values, Iterator | KeysView | ValuesView):
        values = list(values)
    array = np.asarray(values)
    # One word in a list makes NumPy turn all of its numbers into text.
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def is_masked(values: Any) -> bool:
    """Whether any cell is masked, also in a list of arrays."""
    if isinstance(values, list | tuple):
        return any(map(is_masked, values)) if values and hasattr(values[0], "shape") else False
    return isinstance(values, np.ndarray) and hasattr(values, "mask") and bool(values.mask.any())


def _unmasked(values: Any) -> np.ndarray:
    data, mask = np.asarray(values), np.ma.getmaskarray(values)
    if not mask.any():
        return data
    if data.dtype.kind in "fiubc":
        return np.where(mask, np.float64("nan"), data)
    return np.where(mask, np.array("NaT", data.dtype) if data.dtype.kind in "Mm" else np.array(None), data)


def _from_pandas(values: Any) -> np.ndarray:
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(values.values if hasattr(values, "values") else values)
    array = getattr(values, "array", values)
    if dtype.name.startswith("period"):
        return np.asarray(array.to_timestamp())
    if getattr(dtype, "tz", None) is not None:
        return np.asarray(array.tz_convert(None))
    if dtype.kind in "fiub":
        return array.to_numpy(FLOAT, na_value=np.nan) if array.isna().any() else array.to_numpy()
    return np.asarray(array, dtype=object)


def _in_even_units(column: np.ndarray, name: str) -> np.ndarray:
    if np.datetime_data(column.dtype)[0] not in "YM":
        return column
    if column.dtype.kind == "m":
        raise InputError(f"{name} is in months or years, whose lengths vary. Give days, or plain numbers.")
    return column.astype("datetime64[D]")


def _from_objects(cells: list[Any], name: str, first_row: int) -> np.ndarray:
    scalars: list[Any] = []
    kind = None
    for row, cell in enumerate(cells, first_row):
        if _is_missing(cell):
            scalars.append(None)
            continue
        scalar = _scalar(cell)
        if scalar is None or scalar.dtype.kind != (kind := kind or scalar.dtype.kind):
            where = f"{name} holds {cell!r:.60} in row {row} (counting from 0)"
            if _spells_number(cell):
                raise InputError(f"{where}, which is text. Convert the column to numbers first.")
            raise InputError(
                f"{where}, which is not {KINDS[kind or 'f']}. Correct it, or put None if it is missing."
            )
        scalars.append(scalar)
    return np.array(scalars, dtype={"M": "datetime64[us]", "m": "timedelta64[us]"}.get(kind or "f", FLOAT))


def _scalar(cell: Any) -> Any:
    """The cell as a NumPy float, date or duration; None if it is none of these."""
    try:
        if isinstance(cell, str) and ISO_DATE.match(cell):
            cell = datetime.fromisoformat(cell)
        if isinstance(cell, datetime) and cell.tzinfo is not None:
            cell = cell.astimezone(UTC).replace(tzinfo=None)
        if isinstance(cell, time):
            cell = datetime.combine(date.min, cell, tzinfo=None) - datetime.min
        if isinstance(cell, date | np.datetime64):
            return np.datetime64(cell).astype("datetime64[us]")
        if isinstance(cell, timedelta | np.timedelta64):
            return np.timedelta64(cell).astype("timedelta64[us]")
        if isinstance(cell, Real | Decimal | np.bool_):
            return np.float64(float(cell))
    except (ValueError, OverflowError):
        pass
    return None


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    if isinstance(cell, str):
        return not cell
    return cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _spells_number(cell: Any) -> bool:
    return isinstance(cell, str) and re.fullmatch(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*", cell) is not None


def _text(cell: Any) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)

"""Time zones. Moments are held in UTC, and a time that is written without a zone is in that of its column."""

import re
from datetime import UTC, date, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from gradfit.errors import InputError
from gradfit.tables.arrays import ISO_DATE, as_array, library_of
from gradfit.tables.table import Table
from gradfit.tables.zones import zone_of

_REMEDY = "Give its offset too, as in 2024-06-01 12:00-04:00."


def moments_in(zone: str, given: Any) -> np.ndarray:
    """New points as an array, for a column that was fitted in that zone."""
    values = as_array(given)
    is_column = library_of(given) in ("pandas", "polars", "pyarrow")
    if zone and is_column and values.dtype.kind == "M" and not zone_of(given):
        values = on_wall_clock(values)
    return as_utc(values, zone)


def column_in(zone: str, table: Table, name: str) -> Any:
    """A table's column of new points, in a form that tells `moments_in` whether it has a zone of its own."""
    values = table.numbers(name)
    if not zone or values.dtype.kind != "M" or table.zone(name):
        return values
    given = table.given(name)
    return on_wall_clock(values) if given is None else given


def as_utc(values: np.ndarray, zone: str) -> np.ndarray:
    """Text and Python's dates, with `zone` given to those that lack one. NumPy's own dates are in UTC already."""
    if not zone or values.dtype.kind != "O":
        return values
    return np.array([_in_zone(cell, zone) for cell in values.flat], object).reshape(values.shape)


def on_wall_clock(values: np.ndarray) -> np.ndarray:
    """NumPy's dates as Python's, so that they are not taken for UTC."""
    return values.astype("datetime64[us]").astype(object)


def _in_zone(cell: Any, zone: str) -> Any:
    moment = cell
    if isinstance(cell, str) and ISO_DATE.match(cell):
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            return cell  # it is refused where it is read
    if not isinstance(moment, date) or moment != moment or getattr(moment, "tzinfo", None):
        return cell
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    rules = _rules(zone)
    early, late = (datetime.combine(moment.date(), moment.time(), rules).replace(fold=k) for k in (0, 1))
    if early.utcoffset() != late.utcoffset():
        raise InputError(f"The clocks of {zone} skip or repeat {moment}. {_REMEDY}")
    return early.astimezone(UTC)


def _rules(zone: str) -> tzinfo | None:
    try:
        if offset := re.fullmatch(r"([-+]\d\d:\d\d)", zone):
            return datetime.strptime(offset[1], "%z").tzinfo
        return UTC if zone == "UTC" else ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"The time zone {zone:.60} is not known here, so a time is unclear. {_REMEDY}"
        ) from None

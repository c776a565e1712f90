"""The time zone of a column, which is lost when its moments become NumPy's."""

from datetime import datetime
from typing import Any

import numpy as np

from gradfit.tables.arrays import ISO_DATE, library_of


def zone_of(values: Any) -> str:
    """Its name, or nothing. Text with offsets, and cells in several zones, count as UTC."""
    kind: Any = getattr(values, "dtype", None)
    kind = getattr(values, "type", None) if kind is None else getattr(kind, "pyarrow_dtype", kind)
    if zone := getattr(kind, "tz", None) or getattr(kind, "time_zone", None):
        return _name(zone)
    if values is None or library_of(values) == "dask" or getattr(kind, "kind", "O") not in "OU":
        return ""
    cells = np.asarray(values)
    if cells.dtype.kind not in "OU":
        return ""
    names = set(map(_zone_of_cell, cells.flat)) - {""}
    return "UTC" if len(names) > 1 else "".join(names)


def _zone_of_cell(cell: Any) -> str:
    if isinstance(cell, str) and ISO_DATE.match(cell):
        try:
            return "UTC" if datetime.fromisoformat(cell).tzinfo else ""
        except ValueError:
            return ""
    return _name(cell.tzinfo) if isinstance(cell, datetime) and cell.tzinfo else ""


def _name(zone: Any) -> str:
    """Each of zoneinfo, pytz and dateutil keeps it elsewhere."""
    if isinstance(zone, str):
        return zone
    for attribute in ("key", "zone", "_filename"):
        if isinstance(name := getattr(zone, attribute, None), str):
            return name.rpartition("zoneinfo/")[2]
    if (offset := zone.utcoffset(None)) is None:
        return type(zone).__name__
    hours, minutes = divmod(abs(round(offset.total_seconds() / 60)), 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"

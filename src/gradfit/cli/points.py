"""The curve at new points: reading the points that were typed, and giving each its value and bands."""

import math
import re
from typing import Any

import numpy as np
import polars as pl

from gradfit.cli import values
from gradfit.data.clock import Clock
from gradfit.data.matching import Columns
from gradfit.data.zones import as_utc, on_wall_clock
from gradfit.errors import InputError
from gradfit.results.fit import Fit
from gradfit.tables.dates import have_zone, parse_dates, parse_durations
from gradfit.tables.spelling import BadCell, Conventions
from gradfit.tables.table import as_numbers, listing
from gradfit.text import leading_digits

_PLAIN_NUMBER = re.compile(r"-?\d{1,3}(\.\d+)?")  # in the report's unit; longer ones may be dates
LEVEL = 0.95
BANDS = ("confidence", "prediction")


def typed_points(fit: Fit, texts: list[str], day_first: bool | None) -> dict[str, np.ndarray]:
    """A value with no name belongs to the name before it, and a column given once holds for every point."""
    known = dict(zip(fit.variables, fit.inputs)) | {name: name for name in fit.inputs}
    cells: dict[str, list[str]] = {name: [] for name in fit.inputs}
    column = fit.inputs[0] if len(cells) == 1 else None
    for name, value in values.pairs([_with_quoted_name(text, fit.inputs) for text in texts]):
        column = known.get(Columns(list(known)).find(name) or "") if name else column
        if column is None:
            fault = f"{name} is not an input of the model" if name else f"{value} has no name"
            raise InputError(f"{fault}. Write name=value for: {listing(fit.inputs)}.")
        cells[column].append(value)
    count = max(1, *map(len, cells.values()))
    for name, given in cells.items():
        if len(given) not in (1, count):
            raise InputError(f"{name} lacks a value at some point. Give each of: {listing(fit.inputs)}.")
    return {name: np.resize(_parsed(fit, name, given, day_first), count) for name, given in cells.items()}


def _with_quoted_name(text: str, names: list[str]) -> str:
    """A column's name may hold a comma."""
    return next((f"`{name}`{text[len(name) :]}" for name in names if text.startswith(name + "=")), text)


def _parsed(fit: Fit, name: str, cells: list[str], day_first: bool | None) -> np.ndarray:
    clock = fit.clocks.get(name)
    if clock is None or all(_PLAIN_NUMBER.fullmatch(cell) for cell in cells):
        numbers = np.array([values.number(cell, name) for cell in cells])
        if not np.isfinite(numbers).all():
            raise InputError(f"{name} is not finite. Give an ordinary number.")
        return numbers
    parse = parse_dates if clock.origin else parse_durations
    try:
        times = parse(pl.Series(name, cells), Conventions(None, day_first)).to_numpy()
    except BadCell as bad:
        raise InputError(f"{name} is given as {cells[bad.index]!r}, {bad.complaint}") from None
    if clock.zone and not have_zone(pl.Series(cells)).any():
        return as_numbers(as_utc(on_wall_clock(times), clock.zone), name)
    return times


def known_bands(fit: Fit, sigma: Any) -> tuple[str, ...]:
    """The prediction band is left out where a new point's noise is unknown."""
    return BANDS if sigma is not None or fit.knows_new_noise else BANDS[:1]


def predicted(fit: Fit, points: Any, level: float, sigma: Any) -> dict[str, np.ndarray]:
    columns = {"prediction": fit.predict(points)}
    for kind in known_bands(fit, sigma):
        columns[f"{kind}_low"], columns[f"{kind}_high"] = fit.band(points, kind, level, sigma)
    return columns | {"extrapolation": fit.extrapolates(points)}


def prediction_records(
    fit: Fit, points: dict[str, np.ndarray], columns: dict[str, np.ndarray]
) -> list[dict[str, Any]]:
    """What `predicted` gave, point by point."""
    return [
        {
            "at": {name: plain(column[k], fit.clocks.get(name)) for name, column in points.items()},
            "value": float(columns["prediction"][k]),
            **{
                kind: [columns[f"{kind}_{side}"][k] for side in ("low", "high")]
                if f"{kind}_low" in columns
                else None
                for kind in BANDS
            },
            "extrapolation": bool(columns["extrapolation"][k]),
        }
        for k in range(len(columns["prediction"]))
    ]


def inversion(fit: Fit, y: float, level: float, sigma: Any) -> dict[str, Any]:
    """One reading with no x does not cost the others theirs, so its `problem` is only recorded."""
    record: dict[str, Any] = {"y": y, "x": None, "confidence": None, "prediction": None, "problem": None}
    clock = fit.clocks.get(fit.inputs[0])
    unit = "ms" if clock is None or clock.unit == "seconds" else "s"
    try:
        for kind in known_bands(fit, sigma):
            record["x"], *record[kind] = (plain(x, clock, unit) for x in fit.invert(y, kind, level, sigma))
    except InputError as error:
        record["problem"] = str(error)
    return record


def inversions(fit: Fit, readings: list[float], level: float, sigma: Any) -> list[dict[str, Any]]:
    records = [inversion(fit, y, level, sigma) for y in readings]
    if all(record["problem"] for record in records):
        raise InputError(records[0]["problem"])
    return records


def inversion_text(fit: Fit, record: dict[str, Any], level: float) -> str:
    heading = f"{fit.target} = {record['y']:.12g}"
    if record["problem"]:
        return f"{heading}: {record['problem']}"
    ranges = {"from the curve alone": record["confidence"], "for one measurement": record["prediction"]}
    return with_ranges(f"{heading} at {fit.inputs[0]}", record["x"], ranges, level)


def plain(value: Any, clock: Clock | None, unit: str = "ms") -> float | str:
    """A number as a float, and a date or a duration as text."""
    if not isinstance(value, np.datetime64 | np.timedelta64):
        return float(value)
    if np.isnat(value):
        return "no limit"
    text = str(value.astype(f"{value.dtype.kind}8[{unit}]").item())
    return f"{text} UTC" if clock and clock.zone else text.removesuffix(" 00:00:00")


def rounded(value: Any, *others: Any) -> list[str]:
    """Numbers to a common place, which shows three digits of the nearest one's distance from the first."""
    numbers = (value, *others)
    if isinstance(value, str):
        return list(numbers)
    gap = min((abs(other - value) for other in others if 0 < abs(other - value) < math.inf), default=0.0)
    if not gap or not 1e-4 < max(abs(value), gap) < 1e9 or gap < 1e-9 * abs(value):
        digits = min(10, 3 + max(0, math.ceil(math.log10(abs(value) / gap)))) if gap and value else 6
        return [f"{number:.{digits}g}" for number in numbers]
    decimals = max(0, 2 - math.floor(math.log10(gap)))
    return [
        leading_digits(n) if 0 < abs(n) < 10.0 ** (1 - decimals) else f"{n:.{decimals}f}" for n in numbers
    ]


def with_ranges(heading: str, value: Any, ranges: dict[str, Any], level: float, mark: str = "") -> str:
    """`heading` with the value, then a line for each range. A range of None needs a new point's noise."""
    texts = iter(rounded(value, *[end for ends in ranges.values() for end in ends or ()]))
    lines = [f"{heading} = {next(texts)}{mark}"]
    for label, ends in ranges.items():
        text = (
            f"{next(texts)} to {next(texts)}"
            if ends
            else "unknown, as the rows are weighted: give --new-sigma"
        )
        lines.append(f"  {100 * level:g}% {label:<{max(map(len, ranges))}}  {text}")
    return "\n".join(lines)


def place(record: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} = {value if isinstance(value, str) else format(value, '.12g')}"
        for name, value in record["at"].items()
    )


def prediction_text(fit: Fit, record: dict[str, Any], level: float) -> str:
    heading = f"at {place(record)}: {fit.target}"
    if not math.isfinite(record["value"]):
        return f"{heading} has no finite value"
    ranges = {f"{kind} band": record[kind] for kind in BANDS}
    mark = " (an extrapolation: outside the fitted range)" if record["extrapolation"] else ""
    return with_ranges(heading, record["value"], ranges, level, mark)

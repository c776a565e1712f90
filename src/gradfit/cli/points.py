"""The curve at new points: reading the points that were typed, and giving each its value and bands."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from gradfit.cli import values
from gradfit.data.clock import Clock
from gradfit.data.matching import Columns
from gradfit.data.zones import as_utc, on_wall_clock
from gradfit.errors import InputError
from gradfit.results.fit import Fit
from gradfit.results.part import Part
from gradfit.tables.dates import have_zone, parse_dates, parse_durations
from gradfit.tables.spelling import BadCell, Conventions
from gradfit.tables.table import as_numbers
from gradfit.text import leading_digits, listing

_PLAIN_NUMBER = re.compile(r"-?\d{1,3}(\.\d+)?")  # in the report's unit; longer ones may be dates
NO_LIMIT = "no limit"
BANDS = ("confidence", "prediction")


def named_parts(fit: Fit, texts: list[str] | None) -> list[Part]:
    """Those of --part, or else the outputs."""
    parts, found = fit.parts, []
    for name in values.names(texts, parts) or fit.outputs:
        if not (known := name if name in parts else Columns(list(parts)).find(name)):
            raise InputError(f"The model has no part {name!r}. Use one of: {listing(list(parts), 30)}.")
        found.append(parts[known])
    return found


def real_parts(fit: Fit, texts: list[str] | None) -> list[Part]:
    """The curves that get lines or columns of their own."""
    return list({own.name: own for part in named_parts(fit, texts) for own in part.real_parts}.values())


def known_from(parts: Sequence[Part], columns: Collection[str]) -> list[Part]:
    """Those whose inputs are among the columns. If there are none, all stay, to say what they lack."""
    find = Columns(list(columns)).find
    found = [part for part in parts if all(find(a) or find(b) for a, b in zip(part.inputs, part.variables))]
    return found or list(parts)


def typed_points(parts: Sequence[Part], texts: list[str], day_first: bool | None) -> dict[str, np.ndarray]:
    """A value with no name belongs to the name before it, and a column given once holds for every point."""
    # In the model, one name may stand for a column of each table.
    pairs = dict.fromkeys(pair for part in parts for pair in zip(part.variables, part.inputs))
    cells: dict[str, list[str]] = {column: [] for _, column in pairs}
    known = {name: [column for own, column in pairs if own == name] for name, _ in pairs}
    columns = list(cells) if 1 in (len(cells), len(known)) else None
    known |= {column: [column] for column in cells if column not in known}
    for name, value in values.pairs([_with_quoted_name(text, list(cells)) for text in texts]):
        columns = known.get(Columns(list(known)).find(name) or "") if name else columns
        if columns is None:
            fault = f"{name} is not an input of the model" if name else f"{value} has no name"
            raise InputError(f"{fault}. Write name=value for: {listing(list(cells))}.")
        for column in columns:
            cells[column].append(value)
    count = max(1, *map(len, cells.values()))
    wanted = [part for part in parts if all(cells[name] for name in part.inputs)] or parts
    needed = list(dict.fromkeys(name for part in wanted for name in part.inputs))
    for name, given in cells.items():
        if (given or name in needed) and len(given) not in (1, count):
            raise InputError(f"{name} lacks a value at some point. Give each of: {listing(needed)}.")
    clocks = parts[0].clocks
    return {
        name: np.resize(_parsed(clocks.get(name), name, given, day_first), count)
        for name, given in cells.items()
        if given
    }


def _with_quoted_name(text: str, names: list[str]) -> str:
    """A column's name may hold a comma."""
    return next((f"`{name}`{text[len(name) :]}" for name in names if text.startswith(name + "=")), text)


def _parsed(clock: Clock | None, name: str, cells: list[str], day_first: bool | None) -> np.ndarray:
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


def known_bands(part: Part, sigma: Any) -> tuple[str, ...]:
    """The prediction band is left out where a new point's noise is unknown."""
    return BANDS if part.knows_new_noise or (sigma is not None and part.is_measured) else BANDS[:1]


def _blank_bands(part: Part) -> dict[str, Any]:
    """None stands for a band that is unknown. What was not measured has no prediction band at all."""
    return dict.fromkeys(BANDS if part.is_measured else BANDS[:1])


def predicted(part: Part, points: Any, level: float, sigma: Any) -> dict[str, np.ndarray]:
    columns = {"distance" if part.is_shape else "prediction": part.predict(points)}
    for kind in known_bands(part, sigma):
        columns[f"{kind}_low"], columns[f"{kind}_high"] = part.band(points, kind, level, sigma)
    return columns | {"extrapolation": part.extrapolates(points)}


def predictions(
    parts: Sequence[Part], points: dict[str, np.ndarray], level: float, sigma: Any
) -> list[dict[str, Any]]:
    """Point by point, a record for each part whose inputs were typed."""
    each = [
        _records(part, points, predicted(part, points, level, sigma)) for part in known_from(parts, points)
    ]
    return [record for records in zip(*each) for record in records]


def _records(
    part: Part, points: dict[str, np.ndarray], columns: dict[str, np.ndarray]
) -> list[dict[str, Any]]:
    inputs = [name for name in part.inputs if name in points] or points
    kinds, clocks = [kind for kind in BANDS if f"{kind}_low" in columns], part.clocks
    return [
        {
            "part": part.name,
            "at": {name: plain(points[name][k], clocks.get(name)) for name in inputs},
            "value": float(value),
            **_blank_bands(part),
            **{kind: [columns[f"{kind}_{side}"][k] for side in ("low", "high")] for kind in kinds},
            "extrapolation": bool(columns["extrapolation"][k]),
        }
        for k, value in enumerate(next(iter(columns.values())))
    ]


def inversion(part: Part, y: float, level: float, sigma: Any) -> dict[str, Any]:
    """One reading with no x does not cost the others theirs, so its `problem` is only recorded."""
    record: dict[str, Any] = {"part": part.name, "input": part.inputs[0], "y": y, "x": None}
    record |= _blank_bands(part) | {"problem": None}
    clock = part.clocks.get(part.inputs[0])
    try:
        for kind in known_bands(part, sigma):
            record["x"], *record[kind] = (plain_x(x, clock) for x in part.invert(y, kind, level, sigma))
    except InputError as error:
        record["problem"] = str(error)
    return record


def inversions(
    parts: Sequence[Part], readings: list[float], level: float, sigma: Any, may_fail: bool = False
) -> list[dict[str, Any]]:
    records = [inversion(part, y, level, sigma) for y in readings for part in parts]
    if not may_fail and all(record["problem"] for record in records):
        raise InputError(inversion_text(records[0], level) if len(parts) > 1 else records[0]["problem"])
    return records


def inversion_text(record: dict[str, Any], level: float) -> str:
    heading = f"{record['part']} = {record['y']:.12g}"
    if record["problem"]:
        return f"{heading}: {record['problem']}"
    labels = zip(("from the curve alone", "for one measurement"), BANDS)
    ranges = {label: record[kind] for label, kind in labels if kind in record}
    return with_ranges(f"{heading} at {record['input']}", record["x"], ranges, level)


def plain(value: Any, clock: Clock | None, unit: str = "ms") -> float | str:
    """A number as a float, and a date or a duration as text."""
    if not isinstance(value, np.datetime64 | np.timedelta64):
        return float(value)
    if np.isnat(value):
        return NO_LIMIT
    text = str(value.astype(f"{value.dtype.kind}8[{unit}]").item())
    return f"{text} UTC" if clock and clock.zone else text.removesuffix(" 00:00:00")


def plain_x(value: Any, clock: Clock | None) -> float | str:
    """One that was found by inverting is not known to the millisecond."""
    return plain(value, clock, "ms" if clock is None or clock.unit == "seconds" else "s")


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


def prediction_text(record: dict[str, Any], level: float) -> str:
    heading = f"at {place(record)}: {record['part']}"
    if not math.isfinite(record["value"]):
        return f"{heading} has no finite value"
    ranges = {f"{kind} band": record[kind] for kind in BANDS if kind in record}
    mark = " (an extrapolation: outside the fitted range)" if record["extrapolation"] else ""
    return with_ranges(heading, record["value"], ranges, level, mark)

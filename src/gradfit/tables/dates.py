"""Reading a column of text as dates, times of day or durations."""

import numpy as np
import polars as pl

from gradfit.errors import InputError
from gradfit.tables.spelling import (
    DATES,
    DURATION,
    MONTHS,
    STOPWATCH,
    TIME_OF_DAY,
    YEAR_LAST,
    Conventions,
    refuse_first,
)

CHOOSE_ORDER = "day_first=True or day_first=False (--day-first or --month-first)"
NOT_A_DATE = "which is not a date. Write it like 2024-01-31, or leave the cell empty if it is missing."
ISO_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"]
MICROSECONDS = pl.Duration("us")
FIRST_YEAR = 69  # of two digits that is in the 1900s, as in POSIX
CLEAR_YEARS = 40  # without a date around that year, for its rule to hold
LONGEST_STEP_HOURS = 6  # between two readings on either side of midnight


def have_zone(cells: pl.Series) -> pl.Series:
    return cells.str.contains(r":\d\d.*(?:Z|UTC|GMT|[-+]\d\d:?\d*)$")


def parse_dates(cells: pl.Series, conventions: Conventions) -> pl.Series:
    """Dates with or without a time. Those with a time zone become UTC."""
    if cells.str.contains(r"^\d{4}-").all():
        for spelling in ISO_FORMATS:
            if cells.drop_nulls().head(1).str.to_datetime(spelling, strict=False).count():
                values = cells.str.to_datetime(spelling, time_unit="us", strict=False)
                if values.count() == cells.count():
                    return values
    cells = cells.str.normalize("NFKC")
    values = pl.Series(cells.name, dtype=pl.Datetime("us")).extend_constant(None, len(cells))
    zoned = have_zone(cells)
    for pattern in DATES:
        if values.count() == cells.count():
            break
        parts = cells.str.extract_groups(f"^{pattern}{TIME_OF_DAY}$").struct.unnest()
        if parts["year"].count():
            if pattern == YEAR_LAST:
                parts = _with_day_and_month(parts, cells.name, conventions)
            values = values.fill_null(_moments(parts, _first_year(parts["year"], cells.name, conventions)))
    refuse_first(values.is_null() & cells.is_not_null(), NOT_A_DATE)
    if zoned.any():
        refuse_first(~zoned, "which has no time zone, though other cells do. Give one in all, or in none.")
    return values


def parse_durations(cells: pl.Series, conventions: Conventions) -> pl.Series:
    """Durations, and times of day as the time since midnight."""
    cells = cells.str.normalize("NFKC")
    parts = cells.str.extract_groups(f"^{DURATION}$").struct.unnest()
    span = _clock() + _integer("days").fill_null(0) * 86_400_000_000
    values = parts.select(pl.when(pl.col("minus").is_null()).then(span).otherwise(-span)).to_series()
    laps = cells.str.extract_groups(f"^{STOPWATCH}$").struct.unnest()
    short = parts["hour"].is_not_null() & parts["seconds"].is_null() & parts["half"].is_null()
    if laps["minute"].count() or parts["seconds"].count() > short.sum():
        refuse_first(short, "which may be hours and minutes, or minutes and seconds. Write it as h:mm:ss.")
    elif short.any():
        conventions.remark(f"Times like {cells.filter(short)[0]} in {cells.name!r} are hours and minutes.")
    values = values.fill_null(laps.select(_integer("minute") * 60_000_000 + _seconds()).to_series())
    refuse_first(
        values.is_null() & cells.is_not_null(),
        "which is not a time. Write it like 13:05:09, or leave the cell empty if it is missing.",
    )
    return values.cast(MICROSECONDS)


def as_clock(microseconds: pl.Series) -> pl.Series:
    """Durations as h:mm:ss, which both spreadsheets and gradfit read."""
    size = microseconds.abs()
    sign = (microseconds < 0).replace_strict({True: "-", False: ""}, return_dtype=pl.String)
    within_hour = (size % 3_600_000_000 * 1000).cast(pl.Time).dt.to_string(":%M:%S%.f")
    return sign + (size // 3_600_000_000).cast(pl.String) + within_hour


def running_on(times: np.ndarray, name: str, conventions: Conventions) -> np.ndarray:
    """Times of day that pass midnight, counted on into the next day. Other values stay as they are."""
    if times.dtype.kind != "m":
        return times
    known = ~np.isnat(times)
    hours = times[known] / np.timedelta64(1, "h")
    steps = np.diff(hours)
    jumps = np.flatnonzero(abs(steps) > 12)
    if not len(jumps) or hours.min() < 0 or hours.max() >= 24:
        return times
    across = 24 - abs(steps[jumps])
    # Elapsed times start over with each sample, at about the first of them.
    if across.max() > LONGEST_STEP_HOURS or abs(hours[jumps[0] + 1] - hours[0]) <= across[0]:
        if (steps < -12).any():
            conventions.remark(
                f"The times in {name!r} fall back, and are read as written. If they pass midnight, add the dates."
            )
        return times
    if conventions.in_pieces:
        raise InputError(f"The times in {name!r} pass midnight in a file too large to hold. Add the dates.")
    conventions.remark(f"The times in {name!r} pass midnight, and are counted on into the next day.")
    days = np.round((np.unwrap(hours, period=24) - hours) / 24).astype(int)
    times = times.copy()
    times[known] += (days - days.min()) * np.timedelta64(1, "D")
    return times


def compact_dates(numbers: pl.Series, conventions: Conventions) -> pl.Series:
    """Dates, if every number is one like 20240131; else the numbers. The first piece of a table decides."""
    name = numbers.name
    if not numbers.count() or conventions.compact.get(name) is False:
        return numbers
    start = numbers.head(1000)
    if start.is_between(19000101, 20991231).all() and (numbers == numbers.floor()).all():
        text = numbers.cast(pl.Int64, strict=False).cast(pl.String)
        dates = text.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
        if dates.count() == numbers.count() and numbers.is_between(19000101, 20991231).all():
            conventions.remark(f"Numbers like {text.drop_nulls()[0]} in {name!r} are read as dates.")
            conventions.compact[name] = True
            return dates
    if conventions.compact.setdefault(name, False):
        raise InputError(
            f"Column {name!r} begins with dates like 20240131, but not all are. Correct the others."
        )
    return numbers


def _first_year(written: pl.Series, name: str, conventions: Conventions) -> int:
    """The lowest two-digit year that is in the 1900s: a column's dates lie on one side of its widest gap."""
    years = (
        written.filter(written.str.len_chars() == 2).cast(pl.Int64, strict=False).drop_nulls().unique().sort()
    )
    earlier, later = years.filter(years < FIRST_YEAR), years.filter(years >= FIRST_YEAR)
    if not len(earlier) or not len(later) or later[0] - earlier[-1] >= CLEAR_YEARS:
        return FIRST_YEAR
    gaps = (years.to_numpy() - np.roll(years.to_numpy(), 1)) % 100
    first = years[int(gaps.argmax())]
    if (gaps == gaps.max()).sum() > 1 or (conventions.in_pieces and first != later[0]):
        raise InputError(
            f"The two-digit years in {name!r} could be in either century. Write all four digits."
        )
    conventions.remark(f"The two-digit years in {name!r} are read as running on from {1900 + first}.")
    return first


def _with_day_and_month(parts: pl.DataFrame, name: str, conventions: Conventions) -> pl.DataFrame:
    first, second = parts["first"].cast(pl.Int64, strict=False), parts["second"].cast(pl.Int64, strict=False)
    day_first = conventions.day_firsts.get(name, conventions.day_first)
    if day_first is None:
        days_first, days_second = (first > 12).sum(), (second > 12).sum()
        if days_first or days_second:
            day_first = conventions.day_firsts[name] = bool(days_first >= days_second)
        else:
            if not (parts["mark"] == ".").all():  # with dots, the day comes first everywhere
                refuse_first(
                    first != second, f"where day or month may come first. Give {CHOOSE_ORDER}.", True
                )
            day_first = True
    if day_first and conventions.day_first is None and (parts["year"].str.len_chars() == 2).any():
        conventions.remark(f"The dates in {name!r} are read as day, month and two-digit year.")
    day, month = (first, second) if day_first else (second, first)
    refuse_first(
        (month > 12) & (day <= 12),
        f"but the {'day' if day_first else 'month'} comes first here. Correct it, or set {CHOOSE_ORDER}.",
    )
    return parts.with_columns(day=day.cast(pl.String), month=month.cast(pl.String))


def _moments(parts: pl.DataFrame, first_year: int) -> pl.Series:
    year = _integer("year")
    century = (
        pl.when(pl.col("year").str.len_chars() == 4)
        .then(0)
        .when(year < first_year)
        .then(2000)
        .otherwise(1900)
    )
    month = pl.col("month").str.to_lowercase().str.head(3).replace(MONTHS, [str(n) for n in range(1, 13)])
    day = pl.col("day") if "day" in parts.columns else pl.lit("1")
    midnight = pl.concat_str(year + century, month, day, separator="-").str.to_datetime(
        "%Y-%m-%d", time_unit="us", strict=False
    )
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    offset = zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100) * 60_000_000
    clock = pl.when(pl.col("hour").is_null()).then(0).when(_integer("hour") <= 24).then(_clock())
    return parts.select(midnight + (clock - offset).cast(MICROSECONDS)).to_series()


def _clock() -> pl.Expr:
    hour, half = _integer("hour"), pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null() & (hour < 10**9))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "pm").cast(pl.Int64))
    )
    return (hour * 60 + _integer("minute")) * 60_000_000 + _seconds().fill_null(0)


def _seconds() -> pl.Expr:
    seconds = pl.col("seconds").str.replace(",", ".").cast(pl.Float64, strict=False)
    return (seconds * 1e6).round().cast(pl.Int64)


def _integer(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)

"""Reading a column of text as numbers: decimal marks, thousands, signs, currencies and units."""

from collections.abc import Callable

import polars as pl

from gradfit.tables.spelling import CURRENCY, UNIT, Conventions, refuse_first

_EXPONENT = r"(?:[eE][-+]?\d+)?"
# Thousands come in threes, or in the twos of the Indian lakh before the last three.
_WHOLE = r"(?:\d*|[1-9]\d{{0,2}}(?:[{0} '’]\d{{3}})+|[1-9]\d?(?:[{0}]\d\d)+[{0}]\d{{3}})"
VALID = {
    ".": rf"^[-+]?(?:{_WHOLE.format(',')}(?:\.\d*)?{_EXPONENT}|(?i:inf|infinity))$",
    ",": rf"^[-+]?(?:{_WHOLE.format('.')}(?:,\d*)?{_EXPONENT}|(?i:inf|infinity))$",
}
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
MARK_NAMES = {".": "point", ",": "comma"}
CHOOSE_MARK = 'Give the decimal mark: decimal="." or decimal="," (--decimal . or --decimal ,).'
STRAY = (
    "which is not a number. Correct it, or leave the cell empty if the value is missing. "
    "If that word means missing, give it as missing= (--missing)."
)


def parse_numbers(
    cells: pl.Series, conventions: Conventions, marks_nearby: Callable[[], set[str]]
) -> tuple[pl.Series, str | None]:
    """The values of trimmed cells, and the unit that is written in them, if any."""
    values = cells.cast(pl.Float64, strict=False)
    unit = None
    plain = values.null_count() == cells.null_count()
    if not plain and cells.str.contains(r"[^-+0-9.,eE]|-$").any():
        cells, unit = _without_unit(_with_plain_signs(cells))
    mark = conventions.decimal or _decimal_mark(cells, conventions, marks_nearby)
    if plain and mark == ".":
        return values, None
    if mark == "," and unit is None and not cells.str.contains(".", literal=True).any():
        values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            return values, None
    other = "," if mark == "." else "."
    invalid = ~cells.str.contains(VALID[mark])
    if invalid.any():
        first = cells.filter(invalid).head(1)
        mixed = f"but the decimal mark is a {MARK_NAMES[mark]} here. Correct it, or set decimal= (--decimal)."
        refuse_first(invalid, mixed if first.str.contains(VALID[other]).all() else STRAY)
    digits = cells.str.replace_all(f"[{other} '’]", "").str.replace(",", ".", literal=True)
    values = digits.cast(pl.Float64, strict=False)
    refuse_first(values.is_null() & cells.is_not_null(), STRAY)
    if unit == "%":
        # Moving the point in the text gives the very float that 0.07 does, and dividing 7 by 100 may not.
        return (digits + "e-2").cast(pl.Float64, strict=False).fill_null(values / 100), None
    return values, unit


def marks_shown(cells: pl.Series) -> dict[str, int]:
    """For each decimal mark, how many cells can be read with it alone."""
    point, comma = cells.str.contains(VALID["."]), cells.str.contains(VALID[","])
    counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return {mark: count for mark, count in counts.items() if count}


def _decimal_mark(cells: pl.Series, conventions: Conventions, marks_nearby: Callable[[], set[str]]) -> str:
    if cells.name in conventions.decimals:
        return conventions.decimals[cells.name]
    shown = marks_shown(cells.head(1000)) or marks_shown(cells)
    if shown:
        return conventions.decimals.setdefault(cells.name, max(shown, key=shown.__getitem__))
    doubtful = cells.str.contains(EITHER_WAY)
    if not doubtful.any():
        return "."
    nearby = marks_nearby()
    commas = cells.str.contains(",", literal=True).any()
    # Semicolons come from places where 1.234 is a thousand or so. Elsewhere it is taken at face value.
    semicolons = conventions.separator == ";"
    if nearby == {","} and (commas or semicolons):
        return ","
    if nearby != {"."} and (nearby or commas or semicolons):
        refuse_first(doubtful, f"where the mark may set off decimals or thousands. {CHOOSE_MARK}", True)
    return "."


def _with_plain_signs(cells: pl.Series) -> pl.Series:
    return (
        cells.str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace("∞", "inf", literal=True)
        .str.replace(r"^\((.+)\)$", "-${1}")  # as accountants write it
        .str.replace(r"^(.*\d)-$", "-${1}")
        .str.replace(r"(\d)[dD]([-+]\d+)$", "${1}e${2}")  # as Fortran does
    )


def _without_unit(cells: pl.Series) -> tuple[pl.Series, str | None]:
    if not cells.str.contains(r"[^-0-9.,eE+ ]").any():
        return cells, None
    before, after = rf"^([-+]?)({CURRENCY}) ?", rf"([\d.]) ?(%|{CURRENCY}|{UNIT})$"
    units = cells.str.extract(before, 2).fill_null(cells.str.extract(after, 2))
    if units.null_count() == len(units):
        return cells, None
    unit = units.drop_nulls().mode().sort().head(1)
    bare = cells.str.replace(before, "${1}").str.replace(after, "${1}")
    refuse_first(units != unit[0], f"but other cells are in {unit[0]}. Write the whole column in one unit.")
    if not unit.str.contains(f"^{CURRENCY}$").all():  # ledgers mark only their first row
        lacking = units.is_null() & bare.str.contains(r"^[-+\d., ]*[1-9]")
        if lacking.sum() >= units.count():
            refuse_first(units.is_not_null(), STRAY)
        refuse_first(lacking, f"but other cells are in {unit[0]}. Write the unit in every cell, or in none.")
    return bare, unit[0]

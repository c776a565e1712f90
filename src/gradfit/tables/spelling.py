"""How people write values in cells. The patterns mean the same to Python and to Polars."""

import re
import unicodedata
from dataclasses import dataclass, field

import polars as pl

from gradfit.errors import InputError

# Among text, fewer spellings mean missing: "None" may be a treatment, and "Na" an element.
MISSING_TEXT = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"]
MISSING = [
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("-", "--", "---", "–", "—", ".", "..", "...", "?"),
    *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#wert!", "#zahl!"),
    *("#spill!", "#calc!"),
]
PADDING = " \t\r\n\0\u00a0\u202f\u3000\u200b\ufeff"
COMMENT_MARKS = ("#", "%", "!", "//")
RULED_LINE = r"[-=_*+:~#]{3,}"

CURRENCY = r"(?:(?:US|R|A|C|HK)?\$|[€£¥₹₩₽元]|USD|EUR|GBP|CHF|CNY|JPY|RMB)"
_ONE_UNIT = (
    r"(?:[fpnuµμmcdhkMGT]?(?:mol|Hz|Pa|eV|Wh|Ah|[Oo]hm|bar|rad|cal|Bq|Gy|Sv|Da|[smglLMAVWJNKCFHTSBΩ])"
    r"|sec|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|months?|yrs?|years?"
    r"|° ?[CF]?|deg ?[CF]?|degrees?"
    r"|Å|ft|in|mi|lbs?|oz|mph|psi|atm|[Tt]orr|mmHg|rpm|pp[mb]|dBm?|a\.?u\.?|AU|OD|RFU|cps|counts?|units?|pcs"
    r"|sqft|sqm|met(?:er|re)s?|volts?|dollars?|euros?|[秒分米克度天]|平方米|万元)(?:\^?-?[0-9²³])?"
)
UNIT = rf"{_ONE_UNIT}(?:[/·*]{_ONE_UNIT})*"

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
YEAR_FIRST = r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?"
YEAR_LAST = r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)"
DATES = [
    YEAR_FIRST,
    YEAR_LAST,
    rf"{_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>{_MONTH})\.?,?[- /]?(?P<year>\d{{4}}|\d\d)",
    rf"{_WEEKDAY}(?P<month>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
    r"(?P<year>[12]\d{3})[-/年](?P<month>0[1-9]|1[0-2])月?",
    rf"(?P<month>{_MONTH})\.?[- ](?P<year>\d{{4}})",
]
CLOCK = r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[AaPp][Mm])?"
TIME_OF_DAY = rf"(?:(?:T|,? +){CLOCK} ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
DURATION = rf"(?P<minus>-)?(?:(?P<days>\d+) days?,? )?{CLOCK}"
STOPWATCH = r"(?P<minute>\d+):(?P<seconds>[0-5]\d[.,]\d+)"


def _any_of(*patterns: str) -> str:
    return "(?:" + re.sub(r"\(\?P<\w+>", "(?:", "|".join(patterns)) + ")"


_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_SHAPES = {  # dates first, since 15.03.2024 would pass for a number with thousands
    "date": re.compile(_any_of(*DATES) + _any_of(TIME_OF_DAY)),
    "number": re.compile(
        rf"[-+−–(]?(?:{CURRENCY} ?)?[-+−–]?[.,]?\d+(?:[.,'’]\d+| \d{{3}})*\.?(?:[eEdD][-+−]?\d+)?"
        rf"(?: ?(?:%|{CURRENCY}|{UNIT}))?[-)]?|[-+]?(?i:inf|infinity|∞)"
    ),
    "duration": re.compile(_any_of(DURATION, STOPWATCH)),
}
_MISSING = frozenset(MISSING)
VALUE = rf"^\s*(?:{'|'.join(pattern.pattern for pattern in _SHAPES.values())})\s*$"


def shape(cell: str) -> str:
    """What a cell looks like: "missing", "number", "date", "duration" or "word"."""
    if _PLAIN_NUMBER.fullmatch(cell):
        return "number"
    cell = unicodedata.normalize("NFKC", cell).strip()
    if cell.lower() in _MISSING:
        return "missing"
    for name, pattern in _SHAPES.items():
        if pattern.fullmatch(cell):
            return name
    return "word"


def is_value(cell: str) -> bool:
    return shape(cell) not in ("missing", "word")


def is_comment(first_cell: str) -> bool:
    return first_cell.startswith(COMMENT_MARKS) and first_cell.lower() not in _MISSING


@dataclass
class Conventions:
    """The user's options, and what the cells have shown so far. The pieces of a table share one."""

    decimal: str | None = None
    day_first: bool | None = None
    missing_words: frozenset[str] = frozenset()
    missing_numbers: frozenset[float] | None = None
    declared: set[float] = field(default_factory=set)  # numbers that the file itself calls missing
    in_pieces: bool = False
    separator: str | None = None
    has_decimal_points: bool = False  # in columns that were parsed as the file was read
    shapes: dict[str, str] = field(default_factory=dict)
    decimals: dict[str, str] = field(default_factory=dict)
    day_firsts: dict[str, bool] = field(default_factory=dict)
    compact: dict[str, bool] = field(default_factory=dict)  # whether a column holds dates like 20240131
    remarks: list[str] = field(default_factory=list)

    @property
    def sentinels(self) -> list[float]:
        """The numbers that mean missing. The user's word goes before the file's."""
        return sorted(self.declared if self.missing_numbers is None else self.missing_numbers)

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)


class Ambiguous(InputError):
    """A column reads in two ways, which another file of the same table may yet settle."""


class BadCell(Exception):
    """A cell that cannot be read. The table adds its place and content to the `complaint`."""

    def __init__(self, index: int, complaint: str, ambiguous: bool = False) -> None:
        self.index, self.complaint, self.ambiguous = index, complaint, ambiguous


def refuse_first(faulty: pl.Series, complaint: str, ambiguous: bool = False) -> None:
    if faulty.any():
        raise BadCell(faulty.arg_true()[0], complaint, ambiguous)

"""Cutting lines of text into cells, and finding the separator that does it best."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice

from gradfit.errors import InputError
from gradfit.tables.spelling import PADDING, is_comment, is_value

SPACES = " "  # any run of white space
GAPS = "  "  # a tab or two spaces at least, for cells that hold single spaces
NO_SEPARATOR = "\x1f"
SAMPLE_LINES = 30
SEARCHED_LINES = 5000  # for the first lines of numbers

_WORD = re.compile(r'"([^"]*)"(?!\S)|([^\W\d]\S* [(\[][^)\]]*[)\]]|\S+)')  # `Time (s)` is one word
_GAP = re.compile(r"\s{2,}|\t")
_TWO_NUMBERS = re.compile(r'(?:^|[\s,;|"])[-+]?\.?\d[-+\d.eE]*+"?[\s,;|]++"?[-+]?\.?\d')


def split(text: str, separator: str, first_row: int = 1, suffix: str = "") -> list[list[str]]:
    """A list of trimmed cells for each row, blank ones included."""
    if separator in (SPACES, GAPS):
        return [_split_spaced(line, separator) for line in io.StringIO(text, newline=None)]
    if '"' in text:
        text = re.sub(r"(?m)^[#%!] .*", lambda comment: comment[0].replace('"', ""), text)
        text = re.sub(rf'" +(?={re.escape(separator)}|\r|\n|$)', '"', text)
    rows: list[list[str]] = []
    lines = list(io.StringIO(text, newline=None))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while (start := reader.line_num) < len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            if reader.line_num > start + 1 or lines[start].count('"') % 2:
                raise InputError(
                    f"Cannot split row {first_row + len(rows)}{suffix} into cells ({error}). "
                    'Close its quotation marks, and write one inside a quoted cell as "".'
                ) from error
            cells = lines[start].split(separator)  # a title like "Demo" 1.1, whose marks are mere text
        rows.append([cell.strip(PADDING) for cell in cells])
    return rows


def _split_spaced(line: str, separator: str) -> list[str]:
    line = line.strip(PADDING)
    if "#" in line and not is_comment(line):
        line = re.sub(r"\s#(?:\s.*)?$", "", line).rstrip()
    if separator == GAPS:
        return split_at_gaps(line)
    return [quoted or plain for quoted, plain in _WORD.findall(line)]


def split_at_gaps(line: str) -> list[str]:
    line = line.strip(PADDING)
    return [cell.strip('"') for cell in _GAP.split(line)] if line else []


def find_separator(text: str, wanted: Collection[str]) -> str:
    lines = list(islice(filter(str.strip, io.StringIO(text, newline=None)), SEARCHED_LINES))
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):
        return declared[1]
    content = [line for line in lines if line[0].isdigit() or not is_comment(line.split()[0])] or lines
    numeric = list(islice(filter(_is_mostly_numbers, content), 4 * SAMPLE_LINES))
    if len(numeric) >= 5:  # then the settings above and below them, however many, have no say
        sample = numeric[:: len(numeric) // SAMPLE_LINES + 1]
    else:
        sample = ([line for line in content[:1000] if re.search(r"\d", line)] or content)[-SAMPLE_LINES:]
    splits = {separator: _loosely(sample, separator) for separator in ("\t", ";", ",", "|", GAPS, SPACES)}
    viable = [separator for separator, rows in splits.items() if _splits_well(rows)]
    if content and content[0].strip() in wanted and all(is_value(line) for line in content[1:30]):
        return NO_SEPARATOR  # one column, perhaps with decimal commas
    times = sum(":" in line and is_value(line.strip()) for line in sample)
    if set(viable) <= {GAPS, SPACES} and 2 * times > len(sample):
        return NO_SEPARATOR  # one column of dates with their times
    if not viable:  # one column, or no numbers
        first = content[0] if content and not any(map(is_value, sample)) else ""
        return next((separator for separator in "\t;,|" if separator in first), NO_SEPARATOR)

    def heads(separator: str) -> bool:
        """Whether some line of words has as many cells as the data."""
        width = Counter(map(len, splits[separator])).most_common(1)[0][0]
        top = content.index(sample[0])
        rows = _loosely(content[: min(top, 100)] + content[max(0, top - 5) : top + 5], separator)
        return any(len(row) == width and not any(map(is_value, row)) for row in rows)

    marks = [separator for separator in viable if separator not in (GAPS, SPACES)]
    best = min(marks, key=lambda separator: _unread(splits[separator]), default=None)
    if best == "\t" and len(set(map(len, splits[best]))) > 1 and len(set(map(len, splits[GAPS]))) == 1:
        return best if heads(best) and not heads(GAPS) else GAPS  # tabs that line the columns up
    spaced = [separator for separator in viable if separator in (GAPS, SPACES)]
    if best == "," and spaced and not heads(",") and 2 * _unread(splits[SPACES]) < _unread(splits[","]):
        best = None  # decimal commas between spaces
    return best or max(spaced, key=lambda s: (_evenness(splits[s]), heads(s), s == SPACES))


def _is_mostly_numbers(line: str) -> bool:
    start = line[:200]
    return bool(_TWO_NUMBERS.search(start)) and sum(map(str.isdigit, start)) > sum(map(str.isalpha, start))


def _loosely(lines: list[str], separator: str) -> list[list[str]]:
    """Lines split one by one, since they are a sample and may begin inside a quotation."""
    if separator in (GAPS, SPACES):
        return [_split_spaced(line, separator) for line in lines]
    pattern = re.compile(rf'(?:^|{re.escape(separator)})( *"[^"]*"|[^{re.escape(separator)}]*)')
    return [[cell.strip(' "\n') for cell in pattern.findall(line)] for line in lines]


def _splits_well(rows: list[list[str]]) -> bool:
    """Whether the separator frees values in many of the lines. The rest may be titles and footers."""
    freed = sum(len(row) > 1 and any(map(is_value, row)) for row in rows)
    return freed > 0 and 3 * freed >= len(rows)


def _evenness(rows: list[list[str]]) -> int:
    return max(Counter(len(row) for row in rows if len(row) > 1 and any(map(is_value, row))).values())


def _unread(rows: list[list[str]]) -> int:
    """How many characters are left in cells that are not plain values."""
    return sum(len(cell) for row in rows for cell in row if " " in cell or not is_value(cell))

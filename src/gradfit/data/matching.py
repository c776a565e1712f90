"""Finding the column that a name means."""

import re
from collections.abc import Sequence
from functools import cached_property

from gradfit.errors import InputError
from gradfit.tables.table import UNIT_IN_NAME, bare_name
from gradfit.text import listing


def unit_in(name: str) -> str:
    """What stands in brackets at the end of a name."""
    found = UNIT_IN_NAME.search(name)
    return found[1][1:-1].strip() if found else ""


class Columns:
    """A look-up of a table's columns by name.

    The exact name wins, then the name without its unit and spaces, then another letter case.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self._exact = names, set(names)

    @cached_property
    def _loose(self) -> dict[tuple[bool, str], list[str]]:
        loose: dict[tuple[bool, str], list[str]] = {}
        for name in self.names:
            for key in {
                (False, bare_name(name)),
                (True, bare_name(name).casefold()),
                (True, name.casefold()),
                (True, UNIT_IN_NAME.sub("", name).casefold() or name),
            }:
                loose.setdefault(key, []).append(name)
        return loose

    def find(self, name: str, any_case: bool = True) -> str | None:
        if name in self._exact:
            return name
        found = self._loose.get((False, name))
        if not found and any_case:
            found = self._loose.get((True, name.casefold()))
        if found and len(found) > 1:
            raise InputError(f"{name} could mean any of the columns {listing(found)}. Write one in full.")
        return found[0] if found else None

    def require(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise InputError(f"There is no column {name!r}. Use one of: {listing(self.names)}.")
        return found

    def spelled_out(self, names: Sequence[str]) -> tuple[str, ...]:
        """With each range, such as A1:H12, as the columns from the one to the other."""
        found: list[str] = []
        for name in names:
            if name.count(":") != 1 or self.find(name):
                found.append(name)
                continue
            first, last = (self.names.index(self.require(end.strip())) for end in name.split(":"))
            if first > last:
                raise InputError(f"The range {name} runs backwards. Write the earlier column first.")
            found += self.names[first : last + 1]
        return tuple(found)


def near_misses(names: Sequence[str], columns: Sequence[str]) -> tuple[str, str] | None:
    """A name of four or more letters, and a column that is one slip of the hand away from it."""

    def shortened(word: str) -> set[str]:
        return {word[:i] + word[i + 1 :] for i in range(len(word) + 1)} if len(word) < 100 else set()

    long_names = [name for name in names if sum(map(str.isalpha, name)) >= 4]
    by_remainder = (
        {key: c for c in columns for key in shortened(bare_name(c).casefold())} if long_names else {}
    )
    for name in long_names:
        for key in sorted(shortened(name.casefold())):
            column = by_remainder.get(key)
            # Names that differ only in a number (dose1, dose2) are meant to differ.
            if (
                column
                and re.sub(r"\d", "", bare_name(column)).casefold() != re.sub(r"\d", "", name).casefold()
            ):
                return name, column
    return None

"""`nth(3, 7, 10:20)` in a condition: the rows at those positions in the table, counted from 1."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gradfit.errors import InputError

# Quoted text and quoted names are matched too, so that what they hold is passed over.
_CALL = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|(?<![\w.])nth\s*\(([^()]*)\)""")
_RUN = re.compile(r"\s*([0-9]{1,15})\s*(?::\s*([0-9]{1,15})\s*)?")


@lru_cache(maxsize=8)
def lifted(condition: str) -> tuple[str, dict[str, np.ndarray]]:
    """The condition with a name in place of each list, and for each name the first and last of its runs.

    The lists never reach the parser, so they may be longer than a formula.
    """
    lists: dict[str, np.ndarray] = {}

    def name_of(call: re.Match[str]) -> str:
        if call[1] is None:
            return call[0]
        name = f"nth(list {len(lists) + 1})"
        lists[name] = _runs(call[1])
        return f"`{name}`"

    return _CALL.sub(name_of, condition), lists


def around_lists(condition: str, change: Callable[[str], str]) -> str:
    """The condition with the text between its lists changed."""
    parts, end = [], 0
    for call in _CALL.finditer(condition):
        if call[1] is not None:
            parts += [change(condition[end : call.start()]), call[0]]
            end = call.end()
    return " ".join([*parts, change(condition[end:])])


def _runs(text: str) -> np.ndarray:
    runs = []
    for item in text.split(","):
        run = _RUN.fullmatch(item)
        if not run or not 0 < int(run[1]) <= int(run[2] or run[1]):
            raise InputError(
                f"nth takes positions from 1 and rising ranges, not {item.strip()[:20]!r}. "
                "Write it like nth(3, 7, 10:20)."
            )
        runs.append((int(run[1]), int(run[2] or run[1])))
    return np.array(runs)


def marked(runs: np.ndarray, before: int, size: int) -> np.ndarray:
    """1 for each row in a run and else 0, of `size` rows that follow `before` others."""
    begins, ends = (runs - [before + 1, before]).clip(0, size).T
    depth = np.cumsum(np.bincount(begins, minlength=size + 1) - np.bincount(ends, minlength=size + 1))
    return (depth[:size] > 0).astype(float)

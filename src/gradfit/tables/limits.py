"""Cells that hold only a limit, such as <0.1."""

import re
from typing import Any

import numpy as np

_BELOW, _ABOVE = r"^\s*(?:<=?|[≤≦⩽＜])\s*", r"^\s*(?:>=?|[≥≧⩾＞])\s*"
_NUMBER = r"([-+−]?[.,]?\d)"
_LIMIT = re.compile(rf"(?:{_BELOW}|{_ABOVE}){_NUMBER}")

Limits = tuple[np.ndarray, np.ndarray]  # the numbers; and -1 for each upper limit, +1 for a lower one, else 0


def is_limit(cell: Any) -> bool:
    return isinstance(cell, str) and _LIMIT.match(cell) is not None


def split_marks(cells: Any) -> tuple[Any, np.ndarray]:
    """A Polars series of text without its marks, and the side that each cell leaves open."""
    marked = [cells.str.contains(mark + _NUMBER).fill_null(False).to_numpy() for mark in (_BELOW, _ABOVE)]
    return cells.str.replace(_LIMIT.pattern, "${1}"), np.select(marked, [-1.0, 1.0])

"""The report on many curves."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gradfit.data.labels import joined_labels
from gradfit.errors import Note
from gradfit.inference.groups.summary import Summary
from gradfit.results.text import plus_minus, with_error
from gradfit.text import aligned, counted, listing, note_paragraph

SHOWN, SHOWN_ON_A_PAGE = 24, 1_536  # the wells of the largest plate
_WIDTH = 110

Rows = list[list[str]]


class Report(NamedTuple):
    """Its parts. `common` holds the value and error of what is shared or fixed."""

    heading: list[str]
    common: dict[str, tuple[float, float]]
    quality: str
    curves: Rows
    total: int
    summary: Rows
    left_out: str  # of the summary
    notes: list[Note]

    @property
    def common_rows(self) -> Rows:
        return [
            [name, f"{plus_minus(value, error)} (shared)" if error else f"{value:.10g} (fixed)"]
            for name, (value, error) in self.common.items()
        ]

    def __str__(self) -> str:
        blocks = [
            self.heading,
            [aligned([["", *row] for row in self.common_rows], left=3)],
            [self.quality and f"quality    {self.quality}"],
            [folded(self.curves), more_text(self.total)],
            [aligned(self.summary, left=1), self.left_out],
            list(map(note_paragraph, self.notes)),
        ]
        return "\n\n".join(filter(None, ["\n".join(filter(None, block)) for block in blocks]))


def more_text(total: int, shown: int = SHOWN) -> str:
    return f"… and {total - shown:,} more" if total > shown else ""


def tally(statuses: np.ndarray, inputs: Sequence[str]) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in Counter(statuses.flat).most_common())
    return f"{counted(statuses.size, 'curve')} against {listing(inputs)}: {counts}"


def curve_rows(
    keys: dict[str, np.ndarray],
    pairs: dict[str, tuple[np.ndarray, np.ndarray]],
    statuses: np.ndarray,
    shown: int,
) -> Rows:
    """A heading, then a row for each of the first curves: its label, and each value with its error."""
    labels = joined_labels({name: key[:shown] for name, key in keys.items()})
    columns = [
        [
            "" if math.isnan(value) else plus_minus(value, error)
            for value, error in zip(values.flat[:shown], errors.flat)
        ]
        for values, errors in pairs.values()
    ]
    return [[", ".join(keys), *pairs, "status"], *map(list, zip(labels, *columns, statuses.flat))]


def summary_rows(summaries: dict[str, Summary]) -> Rows:
    rows = [["across curves", "n", "mean", "SD", "median", "geometric mean", "geometric SD"]]
    for name, own in summaries.items():
        (mean, sd), (median, _) = with_error(own.mean, own.sd), with_error(own.median, own.sd)
        centre = with_error(own.geometric_mean, own.geometric_mean * min(own.geometric_sd - 1, 0.5))[0]
        geometric = (
            [centre, "×" + with_error(own.geometric_sd, own.geometric_sd - 1)[0]]
            if own.geometric_sd > 0
            else ["", ""]
        )
        rows += [[name, f"{own.n:,}", mean, sd, median, *geometric]] * (own.n > 1)
    return rows if len(rows) > 1 else []


def folded(rows: Rows) -> str:
    """As many tables, one below the other, as fit on a screen. Each begins with the first column."""
    first, *columns = zip(*rows)
    parts, width = [[first]], 0
    for column in columns:
        size = max(map(len, column)) + 2
        if width and width + size + max(map(len, first)) > _WIDTH:
            parts, width = [*parts, [first]], 0
        parts[-1].append(column)
        width += size
    return "\n\n".join(aligned(list(zip(*part)), left=len(part)) for part in parts)

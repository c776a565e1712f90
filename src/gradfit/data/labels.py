"""The labels of curves: as text, and matched with those in another table."""

import re
from collections.abc import Mapping

import numpy as np

from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.text import listing

WELL = re.compile(r"([A-Z]|A[A-F])[ _-]?0*([1-9]\d?)")  # its row and column, on plates of up to 1,536


def label_texts(column: np.ndarray) -> list[str]:
    """Whole numbers lose their point, and dates their midnight."""
    labels = (column.astype("M8[us]") if column.dtype.kind == "M" else column).tolist()
    ending = {"f": ".0", "M": " 00:00:00"}.get(column.dtype.kind, "")
    return ["" if label is None else str(label).removesuffix(ending) for label in labels]


def joined_labels(keys: Mapping[str, np.ndarray]) -> list[str]:
    return list(map(", ".join, zip(*map(label_texts, keys.values()))))


def matched(
    columns: Mapping[str, np.ndarray], keys: Mapping[str, np.ndarray], rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the curve of each pair that agree in the keys that the table has. With none, all pairs do."""
    find, count = Columns(list(columns)).find, len(next(iter(keys.values()), [0]))
    common = {name: own for name in keys if (own := find(name))}
    curves: dict[str, list[int]] = {}
    for index, label in enumerate(joined_labels({name: keys[name] for name in common}) or [""] * count):
        curves.setdefault(label, []).append(index)
    labels = joined_labels({name: columns[own] for name, own in common.items()}) or [""] * rows
    for label in set(labels).difference(curves):
        raise InputError(
            f"Some rows belong to {label or 'no group'}, which has no curve. There are: {listing(list(curves))}."
        )
    pairs = np.array(
        [(row, index) for row, label in enumerate(labels) for index in curves[label]], int
    ).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]

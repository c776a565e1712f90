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


def labels_to_list(keys: Mapping[str, np.ndarray]) -> list[str]:
    """For a sentence, in which commas also part one label from the next."""
    return [f"({label})" if len(keys) > 1 else label for label in joined_labels(keys)]


def titles_of(keys: Mapping[str, np.ndarray]) -> list[str]:
    """For panels, where a bare number would not say what it numbers."""
    named = {
        name: np.array([f"{name} {text}" for text in label_texts(key)]) if key.dtype.kind in "iuf" else key
        for name, key in keys.items()
    }
    return joined_labels(named)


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


def with_strangers(
    keys: Mapping[str, np.ndarray], columns: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The keys, followed by any groups that only the table has. A table with none of the keys is a mistake."""
    find = Columns(list(columns)).find
    theirs = {name: columns[own] for name in keys if (own := find(name))}
    known, places = set(joined_labels(keys)), {label: k for k, label in enumerate(joined_labels(theirs))}
    new = [k for label, k in places.items() if label not in known]
    if len(theirs) < len(keys) or len(new) in (0, len(places)):
        return dict(keys)
    return {
        name: np.array([*label_texts(key), *label_texts(theirs[name][new])]) for name, key in keys.items()
    }

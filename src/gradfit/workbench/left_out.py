"""The rows that were left out by hand: as a mask, and as the list of positions that `nth` takes."""

import numpy as np


def as_runs(listed: str) -> np.ndarray:
    """The first and the last position of each run, counted from 1."""
    items = [item.partition(":") for item in listed.split(",") if item]
    return np.array([(int(first), int(last or first)) for first, _, last in items], int).reshape(-1, 2)


def as_mask(listed: str, size: int) -> np.ndarray:
    begins, ends = (as_runs(listed) - [1, 0]).clip(0, size).T
    steps = np.bincount(begins, minlength=size + 1) - np.bincount(ends, minlength=size + 1)
    return steps.cumsum()[:size] > 0


def as_list(mask: np.ndarray) -> str:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
    return ",".join(f"{begin + 1}:{end}" if end > begin + 1 else str(end) for begin, end in edges)


def changed(listed: str, size: int, rows: np.ndarray | list[int], are_out: bool) -> str:
    """With those rows, counted from 0, left out or brought back."""
    mask = as_mask(listed, size)
    mask[rows] = are_out
    return as_list(mask)

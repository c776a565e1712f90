"""Peaks and dips in a series, whatever their width and the background."""

import numpy as np


def prominences(signal: np.ndarray) -> np.ndarray:
    """For each width and row: by how much the rows around it stand above those further out, in units of noise."""
    count, found, half = len(signal), list[np.ndarray](), 0
    sums = np.concatenate([[0.0], signal.cumsum()])
    rows = np.arange(count)

    def window(reach: int) -> tuple[np.ndarray, np.ndarray]:
        first, end = np.maximum(rows - reach, 0), np.minimum(rows + reach + 1, count)
        return sums[end] - sums[first], end - first

    while not found or 8 * half < count:
        (inner, near), (whole, wide) = window(half), window(3 * half + 1)
        found.append((inner - whole * near / wide) / np.sqrt(near * (1 - near / wide) + 1e-300))
        half = 2 * half + 1 - (half > 2) * (half // 2)
    return np.array(found)


def peak_rows(signal: np.ndarray, count: int) -> np.ndarray:
    """The rows of the most prominent features of one width and sign, the strongest first."""
    heights = prominences(signal)
    heights = np.concatenate([heights, -heights])
    is_top = (
        (heights[:, 1:-1] > heights[:, :-2]) & (heights[:, 1:-1] >= heights[:, 2:]) & (heights[:, 1:-1] > 0)
    )
    tops = np.where(is_top, heights[:, 1:-1], 0.0)
    # Ragged flanks count once, so each width keeps only the highest row in each stretch of one sign.
    strengths = []
    for own, row in zip(tops, heights):
        stretches = np.cumsum(row[1:-1] <= 0)
        order = np.lexsort((-own, stretches))
        firsts = order[np.flatnonzero(np.diff(stretches[order], prepend=-1))]
        strengths.append(firsts[np.argsort(-own[firsts])[:count]])
    totals = [np.sum(own[rows] ** 2) for own, rows in zip(tops, strengths)]
    return strengths[int(np.argmax(totals))] + 1

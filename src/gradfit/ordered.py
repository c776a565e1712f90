"""`np.unique` and `np.median` for the commonest fits. NumPy's own import its masked arrays, which takes longer
than a whole search.
"""

import numpy as np


def distinct(values: np.ndarray) -> np.ndarray:
    """In order. They must hold no NaN."""
    values = np.sort(values)
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])


def median(values: np.ndarray) -> float:
    """They must hold no NaN."""
    middle = [(len(values) - 1) // 2, len(values) // 2]
    return float(np.partition(values, middle)[middle].mean())

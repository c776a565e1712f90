"""Which picture shows a batch of fits."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gradfit.engine.state import STATUSES
from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.files import PathLike, check_output
from gradfit.inference.collection import Collection
from gradfit.pictures.grids import check_room, plot_maps, plot_multiples
from gradfit.text import listing

_MULTIPLES = 96


def plot_batch(
    curves: Collection, axes: Mapping[str, Any], path: PathLike | None, kind: str | None, **options: Any
) -> Figure:
    """`axes` holds the coordinates of each dimension, where the curves came from a labelled array."""
    if path is not None:
        check_output(path, curves.origin.paths)
    count = math.prod(curves.shape)
    kind = kind or ("curves" if count <= _MULTIPLES else "maps")
    if kind == "curves":
        check_room(count)  # before a solution is made for each
        return plot_multiples(
            dict(zip(_labels(curves), map(curves.solution_of, range(count)))), path, **options
        )
    if kind != "maps":
        raise InputError(f"kind must be 'curves' or 'maps', not {kind!r}.")
    if options:
        raise InputError(
            f"Parameter maps take no {listing(list(options))}. Leave that out, or use kind='curves'."
        )
    names, outcomes = curves.model.parameters, curves.outcomes
    own = [name for name in names if name not in (*curves.shared, *curves.constraints.fixed)] or names
    ended_well = np.isin(STATUSES, (*GOOD_ENDINGS, "stopped"))[outcomes.heads.status]
    values = dict(zip(names, np.where(ended_well, outcomes.values, np.nan)))
    maps = {name: values[name].reshape(curves.shape) for name in own}
    return plot_maps(maps, _labels(curves) if curves.keys else None, dict(zip(names, outcomes.errors)), path)


def _labels(curves: Collection) -> list[str]:
    keys = (
        zip(*[own.tolist() for own in curves.keys.values()]) if curves.keys else np.ndindex(curves.shape or 1)
    )
    return [", ".join(map(str, key)) for key in keys]

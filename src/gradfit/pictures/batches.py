"""Which picture shows a batch of fits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gradfit.data.labels import joined_labels, titles_of
from gradfit.engine.state import STATUSES
from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.files import PathLike, check_output
from gradfit.inference.collection import Collection
from gradfit.inference.groups.derived import is_vague, vague_curves
from gradfit.inference.parts import outputs_of
from gradfit.inference.solution import Solution
from gradfit.pictures.kinds import Column, alike_panels
from gradfit.pictures.look import Look
from gradfit.pictures.multiples import MOST_ROWS, check_room, plot_multiples
from gradfit.pictures.outputs import Views, plot_views
from gradfit.pictures.overlay import Overlay
from gradfit.pictures.parameter_maps import plot_maps
from gradfit.pictures.sheet import Sheet
from gradfit.text import listing

_MULTIPLES = 96


def plot_batch(curves: Collection, path: PathLike | None, kind: str | None, **options: Any) -> Figure:
    if path is not None:
        check_output(path, curves.origin.paths)
    count = len(curves)
    kind = kind or ("curves" if count <= _MULTIPLES else "maps")
    if kind not in ("curves", "overlay", "maps"):
        raise InputError(f"kind must be 'curves', 'overlay' or 'maps', not {kind!r}.")
    unused = [
        name for name in ("log_x", "log_y", "band", "level", "components", "replicates") if name in options
    ]
    if kind == "maps" and unused:
        raise InputError(f"Parameter maps take no {listing(unused)}. Leave that out, or use kind='curves'.")
    options.setdefault("band", None)
    look, ax = Look.take(options), options.pop("ax", None) if kind == "overlay" else None
    sheet = Sheet(path, **options)
    if kind == "maps":
        return _plot_parameters(curves, sheet)
    check_room(count)  # before a solution is made for each
    solutions = {}
    labels = titles_of(curves.keys) if curves.keys and kind == "curves" else _labels(curves)
    for index, label in enumerate(labels):
        if kind == "overlay" and STATUSES[curves.outcomes.estimates.status[index]] == "too_few_rows":
            continue  # it is blank
        solution = curves.source.solution_of(index)
        has_ended_well = solution is None or solution.estimate.status_name in GOOD_ENDINGS
        solutions[label if has_ended_well else f"{label} (not converged)"] = solution
    if kind == "curves":
        return plot_multiples(solutions, look, sheet)
    return plot_views(_overlays(solutions, ", ".join(curves.keys or curves.axes), look), look, sheet, ax)


def _overlays(solutions: Mapping[str, Solution | None], legend_title: str, look: Look) -> Views:
    """One for each output."""
    fitted = {label: solution for label, solution in solutions.items() if solution}
    if not fitted:
        raise InputError("No curve could be fitted, so there is none to draw. See their status.")
    panels = dict(zip(fitted, alike_panels(list(fitted.values()), look, MOST_ROWS)))
    views: dict[str, list[Column]] = {}
    for k, name in enumerate(outputs_of(next(iter(fitted.values())))):
        members = {label: panels[label][k] if label in panels else None for label in solutions}
        views[name] = [[Overlay(members, legend_title)]]
    return views


def _plot_parameters(curves: Collection, sheet: Sheet) -> Figure:
    """Those in which the curves can differ."""
    names, outcomes = curves.model.parameters, curves.outcomes
    own = curves.own or names
    if not own:
        raise InputError("The model has no parameters to draw. Use kind='curves'.")
    ended_well = np.isin(STATUSES, (*GOOD_ENDINGS, "stopped"))[outcomes.estimates.status]
    is_doubtful = is_vague(outcomes.values, outcomes.errors) | vague_curves(curves)
    shown = np.where(ended_well & ~(is_doubtful & (outcomes.doubt.freedom > 0)), outcomes.values, np.nan)
    maps = {name: row.reshape(curves.shape) for name, row in zip(names, shown) if name in own}
    axes: Mapping[str, Any] = {", ".join(curves.keys): _labels(curves)} if curves.keys else curves.axes
    return plot_maps(maps, dict(zip(names, outcomes.errors)), axes, sheet)


def _labels(curves: Collection) -> list[str]:
    """Each curve's key in the table, its coordinates, or its index in the array."""
    labels = joined_labels(curves.key_columns)
    # Coordinates may repeat, and each curve needs a label of its own.
    return labels if len(set(labels)) == len(labels) else [f"{k}: {label}" for k, label in enumerate(labels)]

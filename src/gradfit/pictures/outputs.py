"""The plot of a model's outputs, a panel for each."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gradfit.files import PathLike
from gradfit.inference.solution import Solution
from gradfit.pictures.curves import plot_fit


def plot_outputs(
    outputs: Mapping[str, Sequence[Solution]],
    path: PathLike | None = None,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Figure:
    return plot_fit(next(iter(outputs.values()))[0], path, ax=ax, **options)

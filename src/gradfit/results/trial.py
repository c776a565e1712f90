"""A fitted model at other values than the best: its curve and its loss, and a map of the loss about a descent."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.errors import InputError
from gradfit.inference.parts import outputs_of, parts_of
from gradfit.inference.solution import Solution
from gradfit.models.constraints import named_numbers
from gradfit.results.part import Part, Parts
from gradfit.text import listing

_CELLS = 48  # along each side of a map


class Trial:
    """A model with values that were given, not fitted. The rows and the noise are those of the fit."""

    def __init__(self, solution: Solution, values: Mapping[str, float]) -> None:
        self.params, parameters, end = solution.params(), solution.parameters, solution.estimate
        for name in [name for name in values if name not in self.params]:
            raise InputError(f"{name!r} is not a parameter. Use: {listing(parameters.names)}.")
        self.params |= named_numbers(values, "at")
        point = end.point.copy()
        point[[parameters.places[name] for name in self.params]] = list(self.params.values())
        self._solution = copy.copy(solution)
        self._solution.estimate = Estimate(end.numbers.copy(), parameters.from_user(point), end.size)

    @property
    def loss(self) -> float:
        """The mean over the rows, as in `history`."""
        problem, estimate = self._solution.with_rows("the loss"), self._solution.estimate
        return problem.loss_at(estimate.point, estimate.robust_scale) / problem.source.count

    def predict(self, x: Any, part: str | None = None) -> Any:
        """The first output, or the `part` of that name."""
        found = (outputs_of if part is None else parts_of)(self._solution)
        parts = Parts({name: Part(name, curves) for name, curves in found.items()})
        return parts[next(iter(parts)) if part is None else part].predict(x)


class LossMap(NamedTuple):
    """The mean loss around a descent, along the one or two `axes` that have those `names`.

    `heights` has a row for each value of the second axis. `path` has a row for each entry of the history, and
    `lowest` is the minimum's place. With over two parameters, this is the plane nearest to the path.
    """

    names: tuple[str, ...]
    axes: np.ndarray
    heights: np.ndarray
    path: np.ndarray
    lowest: np.ndarray


@np.errstate(all="ignore")
def loss_map(solution: Solution) -> LossMap:
    from gradfit.pictures.landscape import best_plane
    from gradfit.pictures.scene import check_descents
    from gradfit.pictures.surface import Surface

    check_descents([solution])
    surface, history = Surface([solution]), solution.estimate.history
    points = surface.coordinates(solution, history[:, 2:])
    # A run that flies off would shrink all else to a dot.
    is_near = np.isfinite(history).all(axis=1) & (history[:, 1] <= history[0, 1] + 4 * abs(history[0, 1]))
    seen = np.vstack([points[is_near], surface.lowest])
    plane = best_plane(surface.names, seen, surface.lowest, surface.metric)
    low, high = plane.place(seen).min(axis=0), plane.place(seen).max(axis=0)
    middle, spans = (low + high) / 2, high - low
    if len(surface.names) > 2:  # both directions are in one unit, and a straight path has no width of its own
        spans = spans.clip(0.2 * spans.max())
    reach = np.where(spans > 1e-9 * np.abs(middle), 0.7 * spans, np.where(middle, np.abs(middle), 1))
    axes = np.linspace(middle - reach, middle + reach, _CELLS).T
    grid = np.meshgrid(*axes)
    heights = surface.height(plane.points(*grid)).reshape(grid[0].shape)
    return LossMap(tuple(plane.names), axes, heights, plane.place(points), plane.place(surface.lowest))

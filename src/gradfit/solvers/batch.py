"""The same problem on many curves, whose rows lie one curve after another."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gradfit import progress
from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import BAD_DATA
from gradfit.errors import InputError
from gradfit.models.parameters import EXPERIMENT
from gradfit.solvers.bulk import descend_all, sweep_all
from gradfit.solvers.problem import ROUNDING_ROWS, Problem, Watcher

_TOLERANCE = 1e-8  # a sweep or two less than for a single fit
_STRUCTURE = 2.0  # a z-score of the residuals' serial correlation
_LEAST_EXPLAINED = 0.8  # of the variation of y
_USUAL_MISSES = 6  # times the lower quartile's, from which a curve's loss stands out


class Batch(Problem):
    """Many problems that differ only in their rows and starts.

    `spans` holds each curve's first row and its end. Points and estimates have an entry for each curve.
    """

    source: Rows
    alone: Problem  # the pattern of a single curve's problem

    def __init__(self, problem: Problem, spans: np.ndarray, start: dict[str, np.ndarray]) -> None:
        self.__dict__.update(problem.__dict__, start=start, alone=problem)
        self.spans = np.ascontiguousarray(spans)
        self.settings = self.parameters.settings_by_curve(self.settings, self.source.columns[0], spans)
        self.least_scale = self._least_scales() if self.noise.is_robust else np.zeros(len(spans))

    def numbered(self, numbers: np.ndarray) -> Self:
        """For a model that has taken something from each curve's rows: which curves of its own these are."""
        if EXPERIMENT in self.parameters.places:
            self.settings[:, -1] = numbers
        return self

    def _least_scales(self) -> np.ndarray:
        lengths, parts = self.rows_per_curve[:, None], []
        for part in np.array_split(np.arange(len(lengths)), len(lengths) // 1024 + 1):
            turns = np.arange(min(lengths[part].max(initial=1), ROUNDING_ROWS))
            steps = np.where(lengths[part] > ROUNDING_ROWS, turns * lengths[part] // ROUNDING_ROWS, turns)
            rows = self.spans[part, :1] + steps % lengths[part]
            y = np.where(steps < lengths[part], self.source.y[rows], np.nan)
            parts.append(self.noise.least_scales(y, self.source.weights[rows]))
        return np.concatenate(parts)

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def rows_per_curve(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]

    @property
    def is_small(self) -> bool:
        return True

    @property
    def can_be_sampled(self) -> bool:
        return False

    def gathered(self, most: int) -> Self:
        lengths = self.rows_per_curve
        if lengths.sum() == self.source.count and (np.diff(self.spans[:, 0]) > 0).all():
            return self
        ends = lengths.cumsum()
        rows = self.source.take(np.arange(lengths.sum()) + (self.spans[:, 1] - ends).repeat(lengths))
        return self.but(source=rows, spans=np.column_stack([ends - lengths, ends]))

    def _in_order(self, most: int) -> Self:
        return self if self.noise.is_quadratic else self.gathered(most)

    @property
    def x_ends(self) -> Any:
        return self.source.columns[0][(self.spans - [0, 1]).T]

    def spans_for(self, points: np.ndarray) -> np.ndarray:
        return self.spans

    def take(self, chosen: np.ndarray) -> Self:
        start = {name: values[chosen] for name, values in self.start.items()}
        return self.but(
            spans=self.spans[chosen],
            start=start,
            settings=self.settings[chosen],
            least_scale=self.least_scale[chosen],
        )

    def curve(self, index: int) -> Problem:
        rows = self.source.take(np.arange(*self.spans[index]))
        return self.alone.but(
            evaluator=self.evaluator,
            parameters=self.parameters,
            source=rows,
            noise=self.noise.suited_to(rows.y.min(), rows.y.max()),
            bounds=self.bounds,
            start={name: float(values[index]) for name, values in self.start.items()},
            settings=self.settings[index],
            least_scale=self.least_scale[index],
        )

    def point(self, values: Any) -> np.ndarray:
        return np.column_stack([*[np.broadcast_to(value, len(self)) for value in values], self.settings])

    def loss_at(self, point: np.ndarray, scale: float = 1.0) -> np.ndarray:
        return np.nan_to_num(sweep_all(self, point, scale).loss, nan=np.inf, posinf=np.inf)

    def descend(
        self, start: Any, scale: float = 0.0, watcher: Watcher | None = None, **options: Any
    ) -> Estimate:
        return descend_all(self, start, scale, tolerance=_TOLERANCE, **options)

    def unsolved(self) -> Estimate:
        size = self.parameters.size
        return Estimate.blank(self.point(np.zeros(size)), size)

    def amend(self, estimate: Estimate, where: Any, step: Callable[..., Estimate], *more: Any) -> Estimate:
        """Arrays among `more` have an entry for each curve."""
        if len(chosen := self._marked(where)):
            more = tuple(given[chosen] if isinstance(given, np.ndarray) else given for given in more)
            estimate.put(chosen, step(self.take(chosen), estimate.take(chosen), *more))
        return estimate

    def amend_each(
        self, estimate: Estimate, where: Any, step: Callable[..., Estimate], *more: Any
    ) -> Estimate:
        """A curve that the step refuses gets a status, and does not stop the others."""
        chosen = self._marked(where)
        for done, index in enumerate(chosen):
            problem, old = self.curve(index), estimate.take(index)
            try:
                estimate.put(index, step(problem, old, *more))
            except InputError:
                old.status = BAD_DATA
                estimate.put(index, old)
            progress.tick(done, len(chosen))
        return estimate

    def shows(self, fault: Callable[[Problem, Estimate], bool], estimate: Estimate, where: Any) -> np.ndarray:
        found = np.zeros(len(self), bool)
        if np.any(where):
            for index in self._marked(where & (is_weak(estimate) | (suspicion(estimate) > 0.5))):
                found[index] = fault(self.curve(index), estimate.take(index))
        return found

    def _marked(self, where: Any) -> np.ndarray:
        return np.flatnonzero(np.broadcast_to(where, len(self)))


@np.errstate(all="ignore")
def suspicion(estimate: Estimate) -> np.ndarray:
    """From the sums alone: above 1 where residuals have structure, or are large beside other curves'."""
    inexact = ~estimate.is_exact
    # Noise and signal both differ from curve to curve, so a poor fit must stand out against both.
    misses = np.where(inexact, estimate.merit / [estimate.rows, estimate.variation], 0.0)
    usual = np.quantile(
        misses[:, :: misses.shape[1] // 1000 + 1], 0.25, axis=1, keepdims=True, method="lower"
    )
    serial = np.where(inexact, estimate.serial / estimate.pearson * np.sqrt(estimate.rows), 0.0)
    scores = [(misses / usual).min(axis=0) / _USUAL_MISSES, serial / _STRUCTURE, -serial / (1.5 * _STRUCTURE)]
    return np.nan_to_num(np.fmax.reduce(scores))


def is_weak(estimate: Estimate) -> Any:
    """Which curves explain too little for their sums to vouch for them."""
    explained = np.minimum(estimate.rss, np.where(estimate.clipped > 0, estimate.clipped, np.inf))
    return estimate.is_unsound | ~(explained <= (1 - _LEAST_EXPLAINED) * estimate.variation)

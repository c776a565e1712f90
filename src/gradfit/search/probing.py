"""The search for a function that can only be called: its structure is found by probes, and its time is limited."""

import math
import time

import numpy as np

from gradfit.models.evaluator import Workspace
from gradfit.search.draws import Sampler
from gradfit.search.rounds import WORK, Search
from gradfit.solvers.bulk import descend_all
from gradfit.solvers.periodogram import Periodogram, most_cycles
from gradfit.solvers.problem import Problem

SECONDS = 10.0  # for all the searches of one fit, after which each does only its least
_ROUNDING, _CLEAR_EFFECT = 1e-13, 1e-5
_PROBES = 8  # points, at all of which a parameter must act linearly
_LEAST_SCREENED, _LEAST_DESCENTS, _HURRIED_SWEEPS = 40, 2, 15
_WORK_IN_A_SECOND = WORK / 1.5


class BlindSampler(Sampler):
    """Any parameter may be a place, a width or a frequency, so each is drawn as all of them."""

    def _blind(self) -> np.ndarray:
        if self.rows.inputs > 1:
            self.column = int(self.random.integers(self.rows.inputs))
        x = self.rows.columns[self.column]
        span, interest = np.ptp(x) or 1.0, self.interest.cumsum()
        place = x[interest.searchsorted(self.random.random(self.count) * interest[-1])]
        width = span * self._log_uniform(0.004, 0.5)
        wave = self._frequencies(x, span)
        turning = self._either(2 * math.pi * wave, 2 * math.pi * wave, wave, wave, 1 / wave)
        pure = self._either(self._uniform(-math.pi, math.pi), self._log_uniform(0.1, 10))
        return self._either(super()._blind(), super()._blind(), place, width, 1 / width, turning, pure)

    def _frequencies(self, x: np.ndarray, span: float) -> np.ndarray:
        if self.column not in self.cycles:
            order = x.argsort()
            most = min(most_cycles(x[order], len(x), True), self.cycle_limit) if np.ptp(x) else 0
            peaks = Periodogram(x[order], self.signal[order], most).peaks() if most > 1 else np.ones(1)
            self.cycles[self.column] = peaks, most
        peaks = self.cycles[self.column][0]
        cycles = peaks[(len(peaks) * self.random.random(self.count) ** 6).astype(int)]
        return (cycles + self._uniform(-0.1, 0.1)) * self._either(1.0, 1.0, 1.0, 0.5) / span


class ProbingSearch(Search):
    """`deadline` is a time by `time.perf_counter`."""

    sampler_kind = BlindSampler

    def __init__(self, problem: Problem, rows_in_all: int, cycle_limit: float, deadline: float) -> None:
        super().__init__(problem, rows_in_all, cycle_limit)
        self.began, self.deadline = time.perf_counter(), deadline
        self.space = Workspace(self.rows, 0)
        self.linear = self._linear_places()

    def _curve(self, point: np.ndarray) -> np.ndarray:
        self.problem.evaluator.fill(self.space, point)
        return self.space.table[0] * self.rows.weights

    @np.errstate(all="ignore")
    def _linear_places(self) -> list[int]:
        """Those of the unbounded parameters in which the curve is linear, all together."""
        free, held = self.parameters.free, self.problem.start
        base = self.problem.point([held.get(name, 0.0) for name in free])
        draws = self.sampler.draw(base, tuple(name for name in free if name not in held), 4 * _PROBES)
        usable = (point for point in draws if np.isfinite(self._curve(point)).all())
        points = [point for _, point in zip(range(_PROBES), usable)]
        places: list[int] = []
        for place, name in enumerate(free):
            if points and name not in held and np.isinf(self.problem.limits[:, place]).all():
                probes = np.array([self._probe(point, [*places, place]) for point in points])
                bends, effects = probes.T
                places += [place] if (bends < _ROUNDING).all() and (effects > _CLEAR_EFFECT).any() else []
        return places

    def _probe(self, point: np.ndarray, places: list[int]) -> np.ndarray:
        """Over the curves' size: the second difference along all of `places`, and the effect of the last."""
        step, alone = np.zeros_like(point), np.zeros_like(point)
        step[places], alone[places[-1]] = 1.7 * point[places], point[places[-1]]
        curves = np.array([self._curve(point + move) for move in (-step, 0, step, alone)])
        low, middle, high, other = curves / (np.abs(curves).max() + 1e-300)
        return np.abs([high - 2 * middle + low, other - middle]).max(axis=1)

    @np.errstate(all="ignore")
    def _solved(self, point: np.ndarray) -> float:
        """The loss, with the linear parameters solved in place."""
        target, units = self.rows.y * self.rows.weights, np.abs(point[self.linear]) + 1e-100
        point[self.linear] = 0.0
        left, columns = target - (bare := self._curve(point)), np.empty((len(units), self.rows.count))
        for column, place, unit in zip(columns, self.linear, units):
            moved = point.copy()
            moved[place] = unit
            column[:] = self._curve(moved) - bare
        lengths = np.sqrt(np.vecdot(columns, columns)) + 1e-300
        if not np.isfinite(lengths.sum() + left.sum()):
            return math.inf
        if self.linear:
            columns /= lengths[:, None]
            shares = np.linalg.solve(columns @ columns.T + 1e-10 * np.eye(len(units)), columns @ left)
            point[self.linear], left = shares * units / lengths, left - shares @ columns
        return float(left @ left) if np.isfinite(point).all() else math.inf

    def _has_time(self, share: float, since: float) -> bool:
        """Whether less than that share has passed of the time that was left then."""
        now = time.perf_counter()
        self.work = math.inf if now > self.deadline else (now - self.began) * _WORK_IN_A_SECOND
        return now < since + share * (self.deadline - since)

    def _screen(self, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, losses, began = candidates.copy(), np.full(len(candidates), np.inf), time.perf_counter()
        for k, point in enumerate(points):
            if not self._has_time(0.3, began) and np.isfinite(losses).sum() >= _LEAST_SCREENED:
                break
            losses[k] = self._solved(point) if len(points) > 1 else self.problem.loss_at(point)
        return points, losses

    def _descend(self, points: np.ndarray, **options: float) -> np.ndarray:
        losses, began = np.full(len(points), np.inf), time.perf_counter()
        for k in range(len(points)):
            if not self._has_time(0.5, began) and k >= _LEAST_DESCENTS:
                break
            hurry = {"budget": _HURRIED_SWEEPS} if self.work == math.inf else {}
            end = descend_all(self.problem, points[k : k + 1], **(options | hurry))
            points[k], losses[k] = end.point[0], end.merit[0]
        return losses

"""The search for a model with states: many rough descents, from fresh draws and from around the best so far."""

import itertools
from typing import NamedTuple

import numpy as np

from gradfit import limits, progress
from gradfit.data.rows import Rows
from gradfit.models.charts import ROUGH, Chart, ChartEvaluator
from gradfit.search.rounds import Finalist, distinct
from gradfit.search.state_draws import StateSampler
from gradfit.solvers.bulk import descend_all, screen
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import is_structured

_STEPS = 512  # of a rough integration, or more for many rows. A candidate that needs more is given up
_WORK = 1_500_000_000  # rough nanoseconds after which no new round begins
WIGGLY = 1.3  # times as far as another curve travels, from which one is an alias
_MOST_SWAPS = 21
_SAME = 2e-3  # the share of a loss that a rough descent may leave


class Charted(NamedTuple):
    """A problem in the coordinates of a chart."""

    problem: Problem
    chart: Chart

    def points(self, values: np.ndarray) -> np.ndarray:
        """From rows of the nonlinear parameters."""
        problem, linear = self.problem, self.problem.parameters.linear
        points = np.tile(problem.point(np.zeros(problem.parameters.size)), (len(values), 1))
        points[:, linear : problem.parameters.size] = self.chart.coordinates(values).clip(
            *problem.limits[:, linear:]
        )
        return points

    def whole_point(self, plain: np.ndarray) -> np.ndarray:
        """From a point of the problem that it stands for."""
        linear, size = self.problem.parameters.linear, self.problem.parameters.size
        return np.append(plain[:linear], self.points(plain[None, linear:size])[0, linear:])

    def plain(self, points: np.ndarray, whole: Problem) -> np.ndarray:
        """As points of the problem that it stands for."""
        linear, size = whole.parameters.linear, whole.parameters.size
        plain = points[:, : len(whole.parameters.inputs)].copy()
        plain[:, linear:size] = self.chart.values(points[:, linear:size]).clip(*whole.limits[:, linear:])
        return plain


class StateSearch:
    """Rounds of draws and descents. `problem` has the squares loss, on a few rows in the order of time."""

    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.source, Rows)
        self.problem, self.rows, parameters = problem, problem.source, problem.parameters
        self.nonlinear = slice(parameters.linear, parameters.size)
        self.sampler = StateSampler(problem, self.rows)
        self.finalists: list[Finalist] = []
        self.ties: list[Finalist] = []  # all descents that ended as low as the best
        self.arrivals = 0  # those of them that set out from fresh draws
        self.work = 0.0
        self.floor = ROUGH**2 * 1e-2 * float(np.sum((self.rows.y * self.rows.weights) ** 2))
        self._allow(_STEPS * (1 + len(self.sampler.times) // 128))

    def _allow(self, steps: int) -> None:
        self.positive, self.signed = (self._charted(passes_zero, steps) for passes_zero in (False, True))

    def _charted(self, passes_zero: bool, steps: int) -> Charted:
        problem, (chart, bounds) = self.problem, self.sampler.chart(passes_zero)
        cache = problem.evaluator.cache
        if ("chart", steps) not in cache:
            cache["chart", steps] = ChartEvaluator(problem.model, problem.parameters, steps)  # type: ignore[arg-type]
        evaluator, ends = cache["chart", steps], problem.limits
        ends[:, self.nonlinear] = bounds
        settings = [*problem.settings, *np.ravel(chart)]
        return Charted(
            problem.but(evaluator=evaluator, parameters=evaluator.parameters, bounds=ends, settings=settings),
            chart,
        )

    def run(self, patience: int) -> list[Finalist]:
        """The best distinct minima. It goes on while the best fits badly, or was seldom reached."""
        size, idle = min(len(self.sampler.names), 8), 0
        for turn in range(12 * patience):
            if (
                turn == 2 and not self.finalists
            ):  # the system itself may need many steps, whatever its parameters
                self._allow(limits.STEPS // 4)
            before, count = self._best_loss(), 3 + size
            is_signed = turn >= 3 and turn % 4 == 3
            charted = self.signed if is_signed else self.positive
            fresh = self.sampler.draw(10 * count, 0.25 * is_signed)
            self._try(charted, fresh, count, is_fresh=True)
            self._try(charted, fresh, count, is_fresh=True, horizon=(0.25, 0.12, 0.4, 0.06)[turn % 4])
            if self.finalists and self.arrivals < 2 * count - 2:
                self._try(charted, self._around_the_best(4 * count, 0.25 * is_signed), count)
            idle = 0 if self._best_loss() + self._blur(self._best_loss()) < before else idle + 1
            if self._is_settled(turn, idle, patience) or self.work > _WORK:
                break
        if self.finalists and len(self.sampler.rates) > 1:
            self._swap_rates()
        if self.finalists and (best := self.finalists[0].point[self.nonlinear]).min() < 0:
            flips = np.where(np.vstack([np.diag(best < 0)[best < 0], best < 0]), -best, best)
            self._try(self.signed, flips, len(flips))  # a sign may mean nothing, as in cos(w*t)
        return self.finalists

    def _swap_rates(self) -> None:
        """Two rates that have traded places often give another minimum, or an equal one, once the rest has followed."""
        charted, best = self.signed, self.finalists[0].point[self.nonlinear]
        pairs = np.array(list(itertools.islice(itertools.combinations(self.sampler.rates, 2), _MOST_SWAPS)))
        swaps, rows = np.tile(best, (len(pairs), 1)), np.arange(len(pairs))[:, None]
        swaps[rows, pairs] = best[pairs[:, ::-1]]
        points, is_held = charted.points(swaps), np.zeros(swaps.shape, bool)
        is_held[rows, pairs] = True
        held = [
            np.where(is_held, swaps if part is charted.chart.centre else 0.0, part) for part in charted.chart
        ]
        points[:, -len(held) * len(best) :] = np.hstack(
            held
        )  # a chart with only a centre holds its parameter
        ends = descend_all(charted.problem, points, projected=1, loss_tolerance=1e-2, budget=15)
        swaps = np.where(is_held, swaps, charted.chart.values(ends.point[:, self.nonlinear]))
        if len(swaps := swaps[ends.merit < 10 * self._best_loss() + self.floor]):
            self._try(charted, swaps, len(swaps))

    def way_from(self, finalist: Finalist) -> np.ndarray:
        """The history of a rough descent to it from its origin. Only the origin, if it came another way."""
        charted = self.positive if (finalist.origin[self.nonlinear] > 0).all() else self.signed
        rough = charted.problem.descend(
            charted.whole_point(finalist.origin), projected=1, loss_tolerance=1e-3, budget=60
        )
        history = rough.history[: -1 if rough.loss < 1.1 * finalist.loss + self.floor else 1].copy()
        history[:, 2:][:, self.nonlinear] = charted.chart.values(history[:, 2:][:, self.nonlinear])
        return history

    def _blur(self, loss: float) -> float:
        """What a rough integration and a rough descent may have added to a loss."""
        return _SAME * loss + 6 * (loss * self.floor) ** 0.5 + self.floor

    def _best_loss(self) -> float:
        return self.finalists[0].loss if self.finalists else np.inf

    def _is_settled(self, turn: int, idle: int, patience: int) -> bool:
        if not self.finalists or self._best_loss() <= self.floor:
            return bool(self.finalists) or turn >= max(3, patience)
        best = self.finalists[0].point
        if idle < patience and self.wiggle(best) > WIGGLY * self.wiggle(best, (0.0,)):  # it may be an alias
            return False
        if self._fits_badly():
            return idle >= (patience if self.arrivals >= 20 else 3 * patience)
        return self.arrivals >= 6 or idle >= (1 if self.arrivals >= 3 else 3)

    def wiggle(self, point: np.ndarray, between: tuple[float, ...] = (0.0, 0.29, 0.61)) -> float:
        """How far the curve travels up and down, at those shares of the way from each row to the next."""
        rows, times = self.rows, self.rows.columns[0]
        columns = np.repeat(rows.x, len(between), axis=1)
        columns[0] += np.outer(np.diff(times, append=times[-1]).clip(0), between).ravel()
        curve = self.signed.problem.evaluator.evaluate(columns, self.signed.whole_point(point))[0]
        moves = np.abs(np.diff(curve)) * rows.weights.repeat(len(between))[1:]
        return float(moves[np.diff(columns[0]) > 0].sum())

    def _fits_badly(self) -> bool:
        rows, point = self.rows, self.signed.whole_point(self.finalists[0].point)
        misses = (rows.y - self.signed.problem.evaluator.on_rows(rows, point)[0]) * rows.weights
        numbers = rows.columns[rows.inputs - 1] if self.problem.model.is_stacked else np.zeros(rows.count)
        curves = [numbers == number for number in range(self.problem.model.curve_count)]
        variation = sum(np.var((rows.y * rows.weights)[own]) * own.sum() for own in curves if own.any())
        fitted = self.problem.parameters.size // len(curves)
        return not misses @ misses < 0.2 * variation or any(
            is_structured(misses[own], fitted) for own in curves if own.any()
        )

    def _around_the_best(self, count: int, negative_share: float) -> np.ndarray:
        """Each keeps most values of a good minimum, and has a few drawn anew."""
        random, fresh = self.sampler.random, self.sampler.draw(count, negative_share)
        leaders = np.array([finalist.point[self.nonlinear] for finalist in self.finalists])
        kept = leaders[(len(leaders) * random.random(count) ** 3).astype(int)]
        has_run_off = np.abs(self.positive.chart.coordinates(kept)) > 7
        is_new = random.random(fresh.shape) < np.where(has_run_off, 0.7, max(0.25, 1 / fresh.shape[1]))
        is_new[np.arange(count), random.integers(fresh.shape[1], size=count)] = True
        return np.where(is_new, fresh, kept)

    def _early_rows(self, horizon: float) -> Rows:
        times, least = self.rows.columns[0], self.problem.parameters.size + 2
        end = np.sort(times)[min(max(int(horizon * len(times)), least), len(times) - 1)]
        return self.rows.take(np.flatnonzero(times <= end))

    def _try(
        self,
        charted: Charted,
        values: np.ndarray,
        descents: int,
        is_fresh: bool = False,
        horizon: float = 1.0,
    ) -> None:
        """With a `horizon`, descents begin on that share of the rows, which then doubles: an oscillation that is a
        little off in its pace fits the first cycle well, and later ones not at all.
        """
        problem = charted.problem
        part = problem.but(source=self._early_rows(horizon)) if horizon < 1 else problem
        points, losses = screen(part, charted.points(values))
        order = losses.argsort(kind="stable")[: np.isfinite(losses).sum()]
        self.work += 500_000 + self.rows.count * problem.evaluator.cost * (0.2 * len(values) + 15 * descents)
        progress.tick()
        if not len(order):
            return
        # The very best candidates are often alike, so the later descents reach further down the list.
        ranks = np.arange(descents) + (np.linspace(0, 1, descents) ** 3 * 0.5 * len(order)).astype(int)
        ends = origins = points[order[np.unique(ranks.clip(0, len(order) - 1))]]
        while horizon < 1:
            ends, horizon = (
                descend_all(part, ends, projected=1, loss_tolerance=1e-2, budget=15).point,
                2 * horizon,
            )
            part = problem.but(source=self._early_rows(horizon))
        rough = descend_all(problem, ends, projected=1, loss_tolerance=1e-3, budget=30)
        ends, losses = rough.point, rough.merit
        leading = np.flatnonzero(losses < 2 * min(losses.min(), self._best_loss()) + self.floor)
        finished = descend_all(problem, ends[leading], projected=1, loss_tolerance=1e-5, budget=60)
        ends[leading], losses[leading] = finished.point, finished.merit
        points, origins = (charted.plain(own, self.problem) for own in (ends, origins))
        self._keep(
            [Finalist(*entry) for entry in zip(losses.tolist(), points, origins) if entry[0] < np.inf],
            is_fresh,
        )

    def _keep(self, found: list[Finalist], is_fresh: bool) -> None:
        before = self._best_loss()
        least = min([before, *[finalist.loss for finalist in found]])
        self.finalists, limit = distinct(self.finalists + found, self._blur(least)), least + self._blur(least)
        arrived = [finalist for finalist in found if finalist.loss <= limit]
        self.ties = [finalist for finalist in self.ties if finalist.loss <= limit] + arrived
        self.arrivals = self.arrivals * (before <= limit) + is_fresh * len(arrived)

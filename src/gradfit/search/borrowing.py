"""Solving many curves apart. Each tries the solutions of others first, and is searched in full if they fail."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.engine import state
from gradfit.engine.losses import CAUCHY, HUBER, SQUARES
from gradfit.engine.state import CONVERGED, DOUBTFUL, HEADER, STATUS, VALUES
from gradfit.engine.sweep import COUNT, LOSS, SERIAL, WEIGHT, Y_SIZE, Y_SQUARES, Y_SUM
from gradfit.fitting.policy import Automatic
from gradfit.formula.graph import evaluate
from gradfit.search.forms import StandardForm, is_odd
from gradfit.search.stand_ins import as_squares
from gradfit.solvers.batches import descend_all, on_span, screen
from gradfit.solvers.problem import Problem

Starts = Mapping[str, np.ndarray]  # a value for each curve

FEW = 24  # curves that are simply fitted one by one
_TOLERANCE = 1e-8  # a sweep or two less than for a single fit
_PILOTS = 256
_LIBRARY = 20
_SMALL_BATCH = 50  # few curves can afford more searches
# Full searches in a row that gain nothing, after which the other suspects of that kind are left as they are.
_PATIENCE_WITH_BAD, _PATIENCE_WITH_ODD = 40, 10


class Batch:
    """`results` has a row of the engine's result for each span, and `points` the points to match."""

    def __init__(
        self, problem: Problem, spans: np.ndarray, starts: Starts, known: np.ndarray | None = None
    ) -> None:
        """`known` holds solutions of similar curves."""
        self.problem, self.plan, self.spans, self.starts = problem, problem.plan, spans, starts
        size, count = self.plan.size, len(spans)
        self.points = np.tile(problem.point(np.zeros(size)), (count, 1))
        for name, values in starts.items():
            self.points[:, self.plan.places[name]] = values
        width = state.history_offset(size) if self.plan.orthogonal else VALUES + 2 * size
        none = np.full(width, np.nan)
        none[[STATUS, HEADER + LOSS]] = state.DIVERGED, np.inf
        self.results = np.broadcast_to(none, (count, width))  # read-only, until the first results come
        self.searched = np.zeros(count, bool)
        self.known = known
        self.random = np.random.default_rng(0)

    @cached_property
    def _squares(self) -> Problem:
        return as_squares(self.problem, self.problem.source, is_sorted=True)

    def solve(self) -> None:
        plan, everyone = self.plan, np.arange(len(self.spans))
        if plan.linear == plan.size:
            self._solve_linear(everyone)
        elif len(everyone) <= FEW or plan.roles.breaks or plan.model.function:
            for index in range(len(everyone)):
                self._search(index)
                progress.tick(index, len(everyone))
            return
        elif all(name in self.starts for name in plan.free[plan.linear :]):
            self._follow(everyone)
        else:
            self._borrow(everyone, self._library(), None)
        self.mend()

    def _solve_linear(self, chosen: np.ndarray) -> None:
        if self.plan.orthogonal:
            x, firsts = self.problem.source.columns[0], self.spans[:, 0]  # type: ignore[attr-defined]
            low, high = x[firsts], x[self.spans[:, 1] - 1]
            self.points[:, :-2] = 0.0
            self.points[:, -2], self.points[:, -1] = (
                low / 2 + high / 2,
                2 / np.where(high > low, high - low, 2.0),
            )
        points = (
            self.points
            if self.problem.loss == SQUARES
            else screen(self._squares, self.points, self.spans)[:, :-1]
        )
        self.descend(chosen, points)

    def _follow(self, chosen: np.ndarray) -> None:
        given = self.points.copy()
        if len(self.starts) < self.plan.size:
            given = screen(self._squares, given, self.spans)[:, :-1]
        self.descend(chosen, given)
        rough = np.flatnonzero(self.results[:, state.REJECTED_STEPS] > 1)
        for projected, initial_radius in ((0, 0.01), (1, 0.1)):
            self.descend(rough, given[rough], projected=projected, initial_radius=initial_radius, budget=300)

    def descend(
        self, chosen: np.ndarray, points: np.ndarray, margin: float = 1e-7, **options: float
    ) -> np.ndarray:
        """Keep each new result that is better than the old, and say which were."""
        spans = self.spans[chosen]
        if self.problem.loss == CAUCHY:
            points = points.copy()
            eased = descend_all(self.problem.but(loss=HUBER), points, spans, loss_tolerance=1e-4)
            points[:, : self.plan.size] = eased[:, VALUES : VALUES + self.plan.size]
        results = descend_all(self.problem, points, spans, tolerance=_TOLERANCE, **options)
        if (
            self.plan.linear < self.plan.size
            and self.plan.roles.angles
            and not self.starts
            and self.problem.source.inputs == 1
        ):
            aliased = self._may_be_aliased(results, points, spans)
            results[aliased, STATUS], results[aliased, HEADER + LOSS] = state.DIVERGED, np.inf
        return self._offer(chosen, results, margin)

    def _may_be_aliased(self, results: np.ndarray, points: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """Waves of over half a cycle a row are left to a full search, which knows when to believe them."""
        plan, x = self.plan, self.problem.some_rows(self.problem.source.count).columns[0]
        values = dict(zip(plan.inputs, points.T)) | dict(zip(plan.free, results[:, VALUES:].T))
        values[plan.model.columns[0]] = x[[spans[:, 0], spans[:, 1] - 1]]
        turns = [np.broadcast_to(evaluate(angle, values), (2, len(spans))) for angle in plan.roles.angles]
        with np.errstate(all="ignore"):
            return (np.abs(np.diff(turns, axis=1)) > np.pi * (spans[:, 1] - spans[:, 0])).any(axis=(0, 1))

    def _offer(self, chosen: np.ndarray, new: np.ndarray, margin: float) -> np.ndarray:
        if not self.results.flags.writeable and len(chosen) == len(self.spans):
            self.results, self.points[:, : self.plan.size] = new, new[:, VALUES : VALUES + self.plan.size]
            return np.ones(len(chosen), bool)
        self.results = np.require(self.results, requirements="W")
        better = self.problem.are_better(new, self.results[chosen], margin)
        self.results[chosen[better]] = new[better]
        self.points[chosen[better], : self.plan.size] = new[better, VALUES : VALUES + self.plan.size]
        return better

    def _search(self, index: int) -> bool:
        """Fit one curve just as `fit` would. Says whether that was worth a real gain."""
        self.searched[index] = True
        problem = on_span(self.problem, self.spans[index]).but(settings=self.points[index, self.plan.size :])
        estimate = Automatic(
            problem, {name: float(values[index]) for name, values in self.starts.items()}
        ).solve()
        new = estimate.numbers[None, : self.results.shape[1]].copy()
        worthwhile = self.problem.are_better(new, self.results[[index]], 4 / max(estimate.rows, 8))[0]
        self._offer(np.array([index]), new, -1e-7)
        return bool(worthwhile)

    def _library(self) -> np.ndarray:
        """A few solutions that differ as much as they can, from a sample of the curves."""
        if self.known is not None:
            return self.known
        count = len(self.spans)
        if count <= 2 * _PILOTS:
            for index in self.random.choice(count, min(count, 6), replace=False):
                self._search(index)
            self.known = self.points[self.searched]
            return self.known
        chosen = np.sort(self.random.choice(count, _PILOTS, replace=False))
        pilots = Batch(
            self.problem, self.spans[chosen], {name: values[chosen] for name, values in self.starts.items()}
        )
        pilots.__dict__["_squares"] = self._squares
        pilots.solve()
        sound = pilots.points[~pilots.suspect()]
        self.known = _spread_out(sound if len(sound) else pilots.points, self.plan.linear, self.plan.size)
        return self.known

    def _borrow(self, chosen: np.ndarray, candidates: np.ndarray, picks: np.ndarray | None) -> np.ndarray:
        """Descend from whichever candidate suits each curve best."""
        if picks is None:
            picks = np.broadcast_to(np.arange(len(candidates)), (len(chosen), len(candidates)))
        points = screen(self._squares, candidates, self.spans[chosen], picks)[:, :-1]
        margin = 0.1 / (self.spans[chosen, 1] - self.spans[chosen, 0]) if self.starts else 1e-6
        better = self.descend(chosen, points, margin, projected=1, budget=100)  # type: ignore[arg-type]
        if self.problem.noise_power:  # squares may leave counts a curve that is not positive
            failed = np.isinf(self.results[chosen, HEADER + LOSS])
            better[failed] = self.descend(chosen[failed], candidates[picks[failed, 0]])
        return better

    def suspect(self, among: Any = slice(None), beside_others: bool = False) -> np.ndarray:
        """Which of those curves may have missed their best minimum.

        A smooth descent from a given start is followed, and is suspect only `beside_others` that fit better.
        """
        results, plan = self.results[among], self.plan
        failed = results[:, STATUS] != CONVERGED
        if plan.linear == plan.size:
            return failed
        # Noise and signal both differ from curve to curve, so a poor fit must stand out against both.
        usual = np.quantile(
            self._misses(self.results[:: len(self.results) // 1000 + 1]),
            0.25,
            axis=1,
            keepdims=True,
            method="lower",
        )
        stands_out, serial = (self._misses(results) > 6 * usual).all(axis=0), serial_scores(results)
        poor = stands_out | (serial > 2) | (serial < -3)
        if all(name in self.starts for name in plan.free[plan.linear :]):
            poor &= (results[:, state.REJECTED_STEPS] > 1) | (beside_others & (stands_out | (serial > 3.3)))
        return failed | (results[:, DOUBTFUL] > 0) | poor

    def _misses(self, results: np.ndarray) -> np.ndarray:
        """The loss for each row, and as a share of the variation of y. An exact fit counts as missing nothing."""
        sums, merits = results[:, HEADER:VALUES], self.problem.merits(results)
        with np.errstate(all="ignore"):
            variation = sums[:, Y_SQUARES] - sums[:, Y_SUM] ** 2 / sums[:, WEIGHT]
            return np.where(merits > 1e-22 * sums[:, Y_SIZE], merits / [sums[:, COUNT], variation], 0.0)

    def mend(self) -> None:
        """Give suspect curves more solutions to try, then full searches, and bring all into standard form."""
        is_suspect = self.suspect(beside_others=True) & ~self.searched
        suspects = np.flatnonzero(is_suspect)
        for choices in (12, 48, 48, 48, 48) if self.plan.linear < self.plan.size else ():
            goes_on = self._retry(suspects, np.flatnonzero(~is_suspect), choices)
            # Where many were mended, what is usual has changed, and all are judged again.
            among = slice(None) if len(suspects) > 0.05 * len(is_suspect) else suspects
            is_suspect[among] = self.suspect(among, beside_others=True) & ~self.searched[among]
            suspects = np.flatnonzero(is_suspect)
            if not goes_on:
                break
        suspects = suspects[self.suspect(suspects)]
        results = self.results[suspects]
        # Each kind of suspect gets its own patience, so that hopeless curves do not use up that of the rest.
        for kind in (results[:, STATUS] != CONVERGED, serial_scores(results) > 3.3):
            self._search_among(suspects[kind], _PATIENCE_WITH_BAD)
        self._search_among(suspects, _PATIENCE_WITH_ODD)
        self._standardise()

    def _retry(self, suspects: np.ndarray, sound: np.ndarray, choices: int) -> bool:
        """Let the suspects try sound solutions, first their neighbours'. Says whether another round may help."""
        if not len(suspects) or not len(sound):
            return False
        picks = sound[self.random.integers(len(sound), size=(len(suspects), min(choices, 2 * len(sound))))]
        if choices < 48:
            picks[:, :2] = sound[(sound.searchsorted(suspects)[:, None] + [-1, 0]).clip(0, len(sound) - 1)]
        return bool(self._borrow(suspects, self.points, picks).mean() > 0.003 or len(suspects) < 50)

    def _search_among(self, suspects: np.ndarray, patience: int) -> None:
        fruitless = 0
        patience = max(patience, _SMALL_BATCH - len(self.spans) // 4)
        for done, index in enumerate(self.random.permutation(suspects[~self.searched[suspects]])):
            fruitless = 0 if self._search(index) else fruitless + 1
            progress.tick(done, len(suspects))
            if fruitless >= patience:
                break

    def _standardise(self) -> None:
        plan = self.plan
        if plan.linear == plan.size:
            return
        odd = is_odd(plan, dict(zip(plan.inputs, self.points.T)), self.starts)
        chosen = np.flatnonzero(odd & np.isfinite(self.results[:, HEADER + LOSS]) & ~self.searched)
        if len(chosen):
            starts = {name: values[chosen] for name, values in self.starts.items()}
            form = StandardForm(self._squares, self.points[chosen], starts, self.spans[chosen])
            changed = form.standardise()
            self.descend(chosen[changed], form.points[changed], -1e-6)


def serial_scores(results: np.ndarray) -> np.ndarray:
    """The z-score of the correlation between neighbouring residuals, which structure makes large."""
    sums = results[:, HEADER:VALUES]
    with np.errstate(all="ignore"):
        scores = sums[:, SERIAL] / results[:, state.PEARSON] * np.sqrt(sums[:, COUNT])
        return np.where(results[:, state.PEARSON] > 1e-22 * sums[:, Y_SIZE], scores, 0.0)


def _spread_out(points: np.ndarray, linear: int, size: int) -> np.ndarray:
    """Points that cover the others, by the ranks of their nonlinear parameters: each is the farthest left."""
    ranks = points[:, linear:size].argsort(axis=0).argsort(axis=0) / len(points) - 0.5
    chosen = [int((ranks**2).sum(axis=1).argmin())]
    distances = np.full(len(points), np.inf)
    while len(chosen) < min(len(points), _LIBRARY, 7 * (size - linear)):
        distances = np.minimum(distances, ((ranks - ranks[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return points[chosen]

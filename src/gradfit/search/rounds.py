"""The search itself: draw, screen, descend from the best, then redraw one component at a time."""

from dataclasses import dataclass

import numpy as np

from gradfit import ordered, progress
from gradfit.data.rows import Rows
from gradfit.formula.patterns import lines_of
from gradfit.search.aliases import are_aliases, grid_steps
from gradfit.search.draws import Sampler
from gradfit.search.lines import LineSampler
from gradfit.search.waves import WaveSampler
from gradfit.solvers.bulk import descend_all, screen
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import has_further_wave, is_structured

WORK = 400_000_000  # rough nanoseconds after which no new cycle of rounds begins
_KEPT = 6
_SHAKES = 5
_CLOSE = 0.003  # of the variation, within which no further wave is looked for
_GROWTH = 1.3  # of a window
FEW_ROWS = 20  # too few for the residuals to give a false minimum away


@dataclass(frozen=True)
class Finalist:
    """A minimum that the search reached."""

    loss: float
    point: np.ndarray
    origin: np.ndarray  # the candidate from which it set out


def plain_value(low: float, high: float) -> float:
    """Where SciPy would start: at 1, or inside the bounds."""
    if high == np.inf:
        return 1.0 if low == -np.inf else low + 1
    return high - 1 if low == -np.inf else low / 2 + high / 2


def plain_start(problem: Problem) -> np.ndarray:
    limits = zip(problem.parameters.free, *problem.limits.tolist())
    return problem.point([problem.start.get(name, plain_value(low, high)) for name, low, high in limits])


class Search:
    """Rounds of draws and descents. `problem` has the squares loss on a few rows, sorted by their first column."""

    sampler_kind = Sampler

    def __init__(self, problem: Problem, rows_in_all: int, cycle_limit: float = 2048) -> None:
        assert isinstance(problem.source, Rows)
        self.problem, self.parameters, self.rows = problem, problem.parameters, problem.source
        self.sampler = self.sampler_kind(problem, self.rows, rows_in_all, cycle_limit)
        self.finalists: list[Finalist] = []
        self.arrivals = 0  # descents from fresh draws that ended at the best point
        self.origins: list[np.ndarray] = []  # of all descents
        roles = self.parameters.roles
        self.is_rugged = roles.has_jumps or len(roles.angles) > 1  # it has many small basins
        self.work = 0.0
        y, weights = self.rows.y, self.rows.weights
        self.variation = float(
            np.sum(((y - np.average(y, weights=(weights / weights.max()) ** 2)) * weights) ** 2)
        )
        self.floor = 1e-24 * float(np.sum((y * weights) ** 2))
        self.steps = grid_steps(self.rows) if roles.angles else []

    def run(self, patience: int, known: np.ndarray | None = None) -> list[Finalist]:
        """The best distinct minima. Draws begin at the values that the start holds; `known` is a point worth keeping.

        It goes on for up to `patience` idle cycles while the best curve fits badly or was seldom reached.
        """
        parameters, held = self.parameters, self.problem.start
        base = self.problem.point([held.get(name, 0.0) for name in parameters.free])
        names = tuple(name for name in parameters.nonlinear if name not in held)
        parts = [tuple(name for name in part if name in names) for part in parameters.roles.components]
        parts = [part for part in dict.fromkeys(parts) if 0 < len(part) < len(names)]
        rest = tuple(name for name in names if parts and not any(name in part for part in parts))
        if known is not None:
            self._try(known[None], 1)
        if not names:
            self._try(base[None], 1)
            return self.finalists
        if "lines" not in (cache := self.problem.evaluator.cache):
            cache["lines"] = lines_of(parameters.roles)
        lines = cache["lines"]
        on_lines = lines and LineSampler(self.sampler, lines, names)
        waves = WaveSampler(self.sampler, names)
        idle = 0
        while True:
            before = self._best_loss()
            size = min(len(names), 6) * (3 if self.is_rugged or not self.problem.evaluator.is_compiled else 1)
            self._try(self._draws(waves, base, names, 100 + 70 * size), 8 + 4 * size, fresh=True)
            if on_lines and on_lines.matcher.names:
                self._try(on_lines.on_peaks(base, 100), 16, fresh=True)
                self._renumber(on_lines)
            if self.sampler.looks_further and parameters.roles.angles:
                self._try_in_windows(base, names)
            improved = self._improved(before)
            for part in parts or [(name,) for name in names if len(names) > 1 and self.arrivals < 4]:
                if self.finalists and self._best_loss() > self.floor and self.work < 3 * WORK:
                    before = self._best_loss()
                    self._attend()
                    self._try(
                        self._draws(waves, self.finalists[0].point, part, 50 + 50 * len(part)),
                        4 + 2 * len(part),
                    )
                    improved |= self._improved(before)
            improved |= self._shake(tuple(name for name in parameters.roles.breaks if name in names))
            idle = 0 if improved else idle + 1
            is_settled = self._is_settled(idle)
            if is_settled or self.work > WORK or idle >= patience:
                if (
                    not is_settled or self.arrivals >= 30 or self.rows.count < FEW_ROWS
                ):  # never do worse than SciPy
                    self._try(plain_start(self.problem)[None], 1)
                return self.finalists
            self.sampler.looks_further = True
            self.sampler.attend(self.sampler.features)
            if rest and rest not in parts:  # what belongs to no one component, such as a doublet's spacing
                parts.append(rest)

    def glance(self, base: np.ndarray, names: tuple[str, ...], residuals: np.ndarray) -> list[Finalist]:
        """One short round of draws for a few parameters, aimed at what the others leave."""
        self.sampler.attend(residuals)
        self._try(
            self._draws(WaveSampler(self.sampler, names), base, names, 60 + 50 * len(names)), 6, finish=False
        )
        return self.finalists

    def _draws(self, waves: WaveSampler, base: np.ndarray, names: tuple[str, ...], count: int) -> np.ndarray:
        joint = waves.draw(base, names, count // 2) if waves.angles else base[None][:0]
        return np.concatenate([self.sampler.draw(base, names, count - len(joint)), joint])

    def _renumber(self, lines: LineSampler) -> None:
        before = np.inf
        while self.finalists and self._improved(before) and self.work < 3 * WORK:
            before, candidates = self._best_loss(), lines.renumbered(self.finalists[0].point)
            self._try(candidates, min(len(candidates), 12))

    def _try_in_windows(self, base: np.ndarray, names: tuple[str, ...]) -> None:
        """Over a few cycles a wave has few minima. From there a descent can follow it into ever more rows."""
        rows, random = self.rows, self.sampler.random
        size = max(int(rows.count * 0.5 ** random.uniform(1.5, 3.5)), 6 * self.parameters.size)
        if 2 * size > rows.count or self.problem.model.is_stacked or not self.problem.evaluator.is_compiled:
            return
        places = np.array(rows.x) / (np.ptp(rows.x, axis=1, keepdims=True) + 1e-300)
        centre = random.choice(rows.count, p=self.sampler.interest / self.sampler.interest.sum())
        nearest = np.sum((places - places[:, [centre]]) ** 2, axis=0).argsort(kind="stable")
        local = Search(self.problem.but(source=rows.take(np.sort(nearest[:size]))), size)
        local.sampler.random = random
        local._try(local._draws(WaveSampler(local.sampler, names), base, names, 800), 40)
        points = np.array([finalist.point for finalist in local.finalists]).reshape(-1, len(base))
        while len(points) and (size := int(size * _GROWTH)) < rows.count:
            part = self.problem.but(source=rows.take(np.sort(nearest[:size])))
            points = descend_all(part, points, projected=1, loss_tolerance=1e-3, budget=20).point
        self.work += local.work
        if len(points):
            self._try(points, len(points))

    def _shake(self, breaks: tuple[str, ...]) -> bool:
        """Jumps have no gradient, and one parameter may move several of them, so they are jiggled together."""
        first = self._best_loss()
        tries = _SHAKES if len(breaks) > 1 and self.parameters.roles.has_jumps and self.finalists else 0
        while tries and self.work < 3 * WORK:
            before = self._best_loss()
            self._try(self.sampler.shake(self.finalists[0].point, breaks, 600), 1)
            tries = _SHAKES if self._improved(before) else tries - 1
        return self._improved(first)

    def _best_loss(self) -> float:
        return self.finalists[0].loss if self.finalists else np.inf

    def _improved(self, before: float) -> bool:
        return self._best_loss() < before * (1 - 1e-4) - self.floor

    def _residuals(self) -> np.ndarray:
        return self.rows.y - self.problem.evaluator.on_rows(self.rows, self.finalists[0].point)[0]

    def _attend(self) -> None:
        self.sampler.attend(self._residuals())

    def _leaves_structure(self) -> bool:
        residuals, point = self._residuals() * self.rows.weights, self.finalists[0].point
        if is_structured(residuals, self.parameters.size):
            return True
        is_close = self._best_loss() < _CLOSE * self.variation
        return not is_close and has_further_wave(self.problem, self.rows, point, residuals)

    def _is_settled(self, idle: int) -> bool:
        if self._best_loss() <= self.floor:
            return True
        if not self.finalists or self._leaves_structure():
            return self.arrivals >= 30 and idle >= (2 if self.parameters.roles.angles else 1)
        if self.is_rugged and not idle:
            return False
        if self._best_loss() > 0.5 * self.variation and self.arrivals < 10:  # it may only describe the noise
            return False
        return self.arrivals >= 5 or idle >= (1 if self.arrivals >= 3 else 2)

    def _try(self, candidates: np.ndarray, descents: int, fresh: bool = False, finish: bool = True) -> None:
        problem, size = self.problem, self.parameters.size
        screened, squares = self._screen(candidates)
        order = squares.argsort(kind="stable")[: np.isfinite(squares).sum()]
        self.work += 300_000 + (self.rows.count + 50) * problem.evaluator.cost * (
            0.4 * len(candidates) + 25 * descents
        )
        progress.tick()
        if not len(order):
            return
        # The very best candidates are often alike, so the later descents reach further down the list.
        ranks = np.arange(descents) + (np.linspace(0, 1, descents) ** 4 * 0.4 * len(order)).astype(int)
        origins = screened[order[ordered.distinct(ranks.clip(0, len(order) - 1))]]
        ends = origins.copy()
        self.origins.append(origins)
        losses = self._descend(ends, loss_tolerance=1e-4, budget=40 + 2 * size)
        leading = np.flatnonzero(losses < 1.5 * min(losses.min(), self._best_loss()) + self.floor)
        leading = leading[losses[leading].argsort(kind="stable")][: _KEPT * finish]
        finished = ends[leading]
        losses[leading] = self._descend(finished, loss_tolerance=1e-9, budget=300)
        ends[leading] = finished

        before = self._best_loss()
        found = [Finalist(*entry) for entry in zip(losses.tolist(), ends, origins) if np.isfinite(entry[0])]
        self.finalists = distinct(self.finalists + found, self.floor)
        if self._improved(before):
            self.arrivals = 0
        if fresh:
            self.arrivals += int((losses <= self._best_loss() * (1 + 5e-4) + self.floor).sum())

    def _screen(self, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return screen(self.problem, candidates)

    def _descend(self, points: np.ndarray, **options: float) -> np.ndarray:
        """Move the points in place, and return their losses."""
        ends = descend_all(self.problem, points, projected=1, **options)
        points[:] = ends.point
        return np.where(self._is_alias(points), np.inf, ends.merit)

    def _is_alias(self, points: np.ndarray) -> np.ndarray:
        alias = are_aliases(self.problem, points, self.steps)
        # Bounds or a start may leave nothing but aliases.
        return alias if self.finalists or not alias.all() else ~alias


def distinct(finalists: list[Finalist], floor: float) -> list[Finalist]:
    """The best of each minimum. Of equals the earlier stays, since it set out from a plainer candidate."""
    kept: list[Finalist] = []
    for finalist in finalists:
        twin = next(
            (k for k, old in enumerate(kept) if abs(old.loss - finalist.loss) <= 1e-4 * old.loss + floor),
            None,
        )
        if twin is None:
            kept.append(finalist)
        elif finalist.loss < kept[twin].loss * (1 - 1e-7) - floor:
            kept[twin] = finalist
    return sorted(kept, key=lambda finalist: finalist.loss)[:_KEPT]

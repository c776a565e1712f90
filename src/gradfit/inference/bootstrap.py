"""The bootstrap: simulate data about the fitted curve, and fit each set again."""

import math
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STALLED
from gradfit.errors import InputError
from gradfit.inference.noise_test.allowance import Allowance
from gradfit.inference.profile import in_users_basis
from gradfit.inference.solution import Solution
from gradfit.models.orthogonal import Orthogonal
from gradfit.noise import NoiseFormula
from gradfit.search.breaks import confirm_corner, scan_breaks
from gradfit.solvers.batch import Batch
from gradfit.solvers.blocks import Priors
from gradfit.solvers.bulk import descend_all
from gradfit.solvers.effort import settle
from gradfit.solvers.problem import Problem
from gradfit.threads import in_parallel

MOST_REFITS, MOST_ROWS = 1_000_000, 20_000_000
_SLAB_ROWS = 50_000  # simulated and fitted by one thread, within its cache
_CLOSE_ENOUGH = 1e-4  # a squared distance from the minimum, in standard errors
_FULL_LEVERAGE = 1 - 1e-8  # the curve passes through such a row, so its residual says nothing


def refits(solution: Solution, count: Any, seed: Any) -> dict[str, np.ndarray]:
    """The parameters of those refits that reached a minimum."""
    problem, best = _checked(solution, count, seed), solution.minimum
    if problem.ranges and not problem.parameters.as_written:
        problem, best = in_users_basis(problem, best)
    kind = StatedResampler if problem.further or problem.noise.has_own_likelihood else Resampler
    resampler, size = kind(problem, best, solution.allowance), max(1, _SLAB_ROWS // problem.source.count)
    firsts = range(0, count, size)
    slabs = list(zip(firsts, np.random.default_rng(seed).spawn(len(firsts))))

    def refit(slab: tuple[int, np.random.Generator]) -> np.ndarray:
        progress.tick(slab[0], count)
        return resampler.minima(slab[1], min(size, count - slab[0]))

    # Only compiled loops gain from threads, and a user's function may not be safe in them.
    is_compiled = problem.evaluator.is_compiled and kind is Resampler
    with progress.Task("Bootstrap"):
        found = np.concatenate(in_parallel(refit, slabs) if is_compiled else [*map(refit, slabs)])
    parameters = problem.parameters
    free = parameters.to_user(best.point, found[:, : parameters.size])
    values = dict(zip(parameters.free, free.T)) | dict(zip(parameters.fixed, found[:, parameters.size :].T))
    return {name: values[name] for name in parameters.names}


def _checked(solution: Solution, count: Any, seed: Any) -> Problem:
    problem = solution.with_rows("the bootstrap")
    if not (isinstance(count, int | np.integer) and 2 <= count <= MOST_REFITS):
        raise InputError(
            f"The bootstrap takes a whole number of refits from 2 to {MOST_REFITS:,}, not {count!r}."
        )
    if not (
        seed is None
        or isinstance(seed, np.random.Generator)
        or (isinstance(seed, int | np.integer) and seed >= 0)
    ):
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r:.60}.")
    if not solution.parameters.size:
        raise InputError("The bootstrap needs a parameter to fit, so leave one free.")
    if solution.overall is not solution:
        raise InputError("A curve that shares parameters cannot be fitted again alone, so use its errors.")
    if solution.method and solution.method.ridge:
        raise InputError("The bootstrap refits with no penalty, so fit without ridge.")
    if not solution.minimum.converged:
        raise InputError("The bootstrap needs a fit that has reached its minimum, so see to its notes first.")
    if solution.dof <= 0 and (solution.noise.is_robust or not solution.noise.is_known):
        raise InputError(
            "The curve passes through every row and leaves no noise to draw, so add rows or give sigma."
        )
    if problem.source.count > MOST_ROWS:
        raise InputError(
            f"The bootstrap holds its rows in memory, so choose at most {MOST_ROWS:,} with where."
        )
    return problem


class Resampler:
    """A fit's rows, with all that it takes to simulate new ones and fit those."""

    @np.errstate(all="ignore")
    def __init__(self, problem: Problem, best: Estimate, allowance: Allowance | None) -> None:
        self.rows = problem.some_rows(problem.source.count)
        self.problem, self.best = problem.but(source=self.rows), best
        self.adjusted = rows = problem.evaluator.adjusted(self.rows, best.point)
        table = problem.evaluator.on_rows(rows, best.point, best.size)
        self.curve, factors = table[0], _finite(problem.noise.standardised(rows.weights, table[0]))
        jacobian = _finite(table[1:] * factors).T
        sizes = np.hypot.reduce(jacobian) + 1e-300
        basis, singular, turn = np.linalg.svd(jacobian / sizes, full_matrices=False)
        # The fit has taken from each residual a share of its variance: the row's leverage.
        leverage = np.sum(basis[:, : best.rank] ** 2, axis=1)
        residuals = (rows.y - self.curve) * factors / np.sqrt(1 - leverage)
        residuals = residuals[(leverage < _FULL_LEVERAGE) & (factors > 0)]
        self.residuals = residuals if len(residuals) else np.zeros(1)
        self.allowance, self.textbook_noise = (
            allowance,
            np.where(factors > 0, best.error_scale / factors, 0.0),
        )
        self.influence = None  # of each y on each parameter
        if problem.noise.is_quadratic and not (problem.evaluator.moves_x or best.ill_determined):
            self.influence = _finite(basis / singular @ turn / sizes * factors[:, None])

    @np.errstate(all="ignore")
    def minima(self, random: np.random.Generator, count: int) -> np.ndarray:
        """The points of those among `count` refits that reach a minimum."""
        matrix, best, length = self._simulate(random, count), self.best, self.rows.count
        rows = Rows(matrix.reshape(len(matrix), -1), self.rows.inputs)
        rows.around = self.rows.around and self.rows.around.take(np.tile(np.arange(length), count))
        spans = np.arange(0, rows.count, length)[:, None] + [0, length]
        batch, starts = Batch(self.problem.but(source=rows), spans, {}), np.tile(best.point, (count, 1))
        batch.settings = starts[:, best.size :]
        if self.influence is None:
            ends = _descend(batch, None, starts)
        else:  # the first step is known beforehand; but only where it ends near is the branch sure to be the fit's
            guesses = starts.copy()
            guesses[:, : best.size] += matrix[rows.inputs] @ self.influence - self.curve @ self.influence
            ends = _descend(batch, None, guesses)
            is_near = (np.abs(ends.point - guesses)[:, : best.size] < best.errors).all(axis=1)
            ends = batch.amend(ends, ~(is_near & ends.converged), _descend, starts)
        return ends.point[ends.converged]

    def _simulate(self, random: np.random.Generator, count: int) -> np.ndarray:
        """The rows' columns, each with a row for each set."""
        rows = self.rows
        matrix = np.empty((len(rows.columns), count, rows.count))
        for sets, column in zip(matrix, rows.columns):
            sets[:] = column
        matrix[rows.inputs] = self._targets(random, count)
        if isinstance(evaluator := self.problem.evaluator, Orthogonal):
            inputs = matrix[: rows.inputs].copy()
            for place, sigmas in zip(evaluator.places, matrix[rows.inputs + 2 :]):
                draws = self.best.error_scale * sigmas * random.standard_normal(sigmas.shape)
                inputs[place] = self.adjusted.x[place] + draws
            # A row that would leave the model's domain stays where it was measured.
            values = evaluator.attempt(list(inputs.reshape(rows.inputs, -1)), self.best.point)[0]
            np.copyto(matrix[: rows.inputs], inputs, where=np.isfinite(values).reshape(count, -1))
        return matrix

    def _targets(self, random: np.random.Generator, count: int) -> np.ndarray:
        """Noise that was found uneven or correlated is drawn as it was found."""
        rows, noise = self.rows, self.problem.noise
        if not self.allowance:
            return noise.simulate(random, count, self.curve, rows.weights, self.residuals)
        sizes = self.allowance.noise_at(rows.x, self.curve, self.textbook_noise)
        targets = self.curve + sizes * self.allowance.draws(random, (count, rows.count))
        return targets if noise.allows_negative else targets.clip(0)


class StatedResampler(Resampler):
    """The same where the engine does not sum the whole loss, so that each set is fitted alone."""

    def minima(self, random: np.random.Generator, count: int) -> np.ndarray:
        best, noise, ends = self.best, self.problem.noise, []
        if isinstance(noise, NoiseFormula):
            sets = (
                noise.redrawn(random, self.rows.columns, self.curve, best.error_scale) for _ in range(count)
            )
        else:
            sets = (matrix for matrix in self._simulate(random, count).transpose(1, 0, 2))
        for matrix in sets:
            rows = Rows(np.ascontiguousarray(matrix), self.rows.inputs)
            rows.around = self.rows.around
            priors = [
                block.redrawn(random, best.point)
                for block in self.problem.further
                if isinstance(block, Priors)
            ]
            ends.append(
                self.problem.but(source=rows, further=priors).descend(
                    best.point, loss_tolerance=_CLOSE_ENOUGH / rows.count
                )
            )
        return np.array([end.point for end in ends if end.converged]).reshape(-1, len(best.point))


def _descend(batch: Batch, _: Estimate | None, starts: np.ndarray) -> Estimate:
    tolerance = 0.0 if batch.evaluator.moves_x else _CLOSE_ENOUGH / int(batch.rows_per_curve[0])
    ends = settle(batch, descend_all(batch, starts, loss_tolerance=tolerance), starts)
    if batch.parameters.roles.breaks:
        ends = batch.amend_each(ends, ends.merit < math.inf, scan_breaks)
    return batch.amend_each(ends, batch.evaluator.is_compiled & (ends.status == STALLED), confirm_corner)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0.0)

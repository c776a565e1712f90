"""The most common call, with its preparations remembered: a formula on two short arrays.

On a hundred rows the solver takes a few microseconds, and reading options and tables would take several
times that. Rows that need any care are left to the full path.
"""

import functools
import math
from struct import Struct
from typing import Any

import numpy as np

from gradfit.data.inputs import gather
from gradfit.data.rows import WIDE, Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.loops import descend
from gradfit.engine.screening import score_fit, scratch_size
from gradfit.engine.state import CONVERGED, Solver
from gradfit.errors import InputError
from gradfit.fitting import policy
from gradfit.fitting.choosing import chooser_of
from gradfit.fitting.request import Request
from gradfit.inference.noise_test.screen import LEAST_DOF
from gradfit.inference.noise_test.single import is_tested
from gradfit.inference.solution import Origin, Solution
from gradfit.jit.kernels import address
from gradfit.models.constraints import Constraints
from gradfit.models.formula import TapeEvaluator
from gradfit.solvers.problem import Problem
from gradfit.tables.arrays import FLOAT

MOST_ROWS = 4_096
_MOST_SWEEPS = 50  # in one compiled call, which Ctrl-C must wait for
_WIDEST_SIGMAS = 1e6  # the ratio beyond which one row might drown the rest
_TINY = 1e-270  # a sum of squares too near the end of float64


class _Prepared:
    """A problem that lacks only its rows and its start, with idle solvers that are set up for it."""

    def __init__(self, pattern: Problem, origin: Origin) -> None:
        self.pattern, self.origin = pattern, origin
        self.idle_solvers: list[Solver] = []
        parameters, evaluator = pattern.parameters, pattern.evaluator
        self.size, self.in_order = parameters.size, parameters.free
        self.layout = Struct(f"{len(parameters.inputs)}d")
        self.is_tested, self.assumes_even = is_tested(pattern), pattern.noise.assumes_even
        # Where the policy begins with nothing but one descent from the start.
        self.is_direct = (
            type(evaluator) is TapeEvaluator
            and not (parameters.is_linear or evaluator.tape.calls)
            and len(pattern.constraints.names) == len(parameters.inputs) <= WIDE
        )

    def follow(self, problem: Problem, rows: Rows) -> Solution | None:
        """The fit, if one short descent ends where the policy would ask for nothing more."""
        try:
            solver = self.idle_solvers.pop()
        except IndexError:
            solver = self._new_solver(problem)
        solver.linked_job.columns, solver.status, solution = rows.packed, -1, None
        self.layout.pack_into(solver.whole_point, 0, *map(problem.start.__getitem__, self.in_order))
        if descend(solver, 0, rows.count, 0.0, _MOST_SWEEPS) == CONVERGED:
            estimate = Estimate.of(solver)
            if not policy.needs_review(problem, estimate) and _TINY < estimate.y_size < 1 / _TINY:
                solution = Solution(problem, estimate, self.origin)
                if self._passes_the_screen(solver, rows.count):
                    solution.allowance = None
        self.idle_solvers.append(solver)
        return solution

    def _passes_the_screen(self, solver: Solver, count: int) -> bool:
        """The first test of the noise, which costs little while the solver's job is still on these rows."""
        if not self.is_tested or count - self.size < LEAST_DOF:
            return False
        job = solver.linked_job
        return score_fit(job, solver.point, 0, count, self.size, self.assumes_even, job.scratch) < 1

    @staticmethod
    def _new_solver(problem: Problem) -> Solver:
        solver = problem.solver()
        solver.least_scale, solver.linked_job.arrays.scratch = 0.0, np.empty(scratch_size(MOST_ROWS))
        solver.linked_job.scratch = address(solver.linked_job.arrays.scratch)
        return solver


@functools.lru_cache(maxsize=256)
def _prepare(text: str, started: tuple[str, ...], sigmas: int, noise: str) -> _Prepared | None:
    """A search takes too long for the shortcut to matter."""
    rows, constraints = Rows(np.eye(2), 1), Constraints()
    constraints.names = started
    request = Request(constraints, 1.0 if sigmas else None, noise=noise, sigma_x=1.0 if sigmas > 1 else None)
    try:
        _, model, selection = request.place(text, *gather(rows.x[0], rows.y, None))
        if model.is_stacked or model.depends_on_data:
            return None
        problem = request.problem(model, rows)
    except InputError:
        return None
    needs_search = not set(problem.parameters.nonlinear) <= set(started)
    return (
        None
        if needs_search or chooser_of(text) or selection.binding.left_formula
        else _Prepared(problem, Origin(selection, {}))
    )


def quick_fit(
    text: str, x: np.ndarray, y: np.ndarray, given: dict[str, Any], sigma: Any, sigma_x: Any, noise: str
) -> Solution | None:
    """`sigma_x` comes only with `sigma`."""
    if not (x.dtype is FLOAT is y.dtype and x.ndim == 1 and x.shape == y.shape):
        return None
    sigmas = () if sigma is None else (sigma,) if sigma_x is None else (sigma, sigma_x)
    prepared = _prepare(text, tuple(given), len(sigmas), noise)
    if prepared is None or not prepared.size < len(x) <= MOST_ROWS:
        return None
    pattern = prepared.pattern
    try:
        start = {name: float(value) for name, value in given.items()}
    except (TypeError, ValueError, OverflowError):
        return None
    for name, (low, high) in pattern.ranges.items():
        if not low <= start.get(name, low) <= high:
            return None
    rows = Rows(np.array((x, y)), 1) if sigma is None else _with_sigmas(x, y, *sigmas)
    if rows is None:
        return None
    is_direct = prepared.is_direct and math.isfinite(float(np.vdot(x, y)) + sum(start.values()))
    if is_direct and (solution := prepared.follow(pattern.but(source=rows, start=start), rows)):
        return solution
    # A polynomial, which has no start, needs the extent anyway.
    if not (_are_moderate(x, y, start) if start else rows.all_finite()):
        return None
    problem = pattern.but(source=rows, start=start, settings=pattern.parameters.settings({}, rows))
    estimate = policy.solve(problem)
    return (
        Solution(problem, estimate, prepared.origin)
        if estimate.converged and ((start and sigma is None) or _TINY < estimate.y_size < 1 / _TINY)
        else None
    )


def _with_sigmas(x: np.ndarray, y: np.ndarray, *sigmas: Any) -> Rows | None:
    for sigma in sigmas:
        is_column = type(sigma) is np.ndarray and sigma.dtype is FLOAT and sigma.shape == x.shape
        if not (is_column or isinstance(sigma, float)):
            return None
    matrix = np.empty((2 + len(sigmas), len(x)))
    matrix[0], matrix[1], matrix[2], matrix[-1] = x, y, sigmas[0], sigmas[-1]
    least, greatest = matrix[2:].min(), matrix[2:].max()
    if not (least > _TINY**0.5 and greatest < min(_TINY**-0.5, _WIDEST_SIGMAS * least)):
        return None
    np.reciprocal(matrix[2], out=matrix[2])
    return Rows(matrix, 1)


def _are_moderate(x: np.ndarray, y: np.ndarray, start: dict[str, float]) -> bool:
    return math.isfinite(np.vdot(x, x) + sum(start.values())) and _TINY < np.vdot(y, y) < 1 / _TINY

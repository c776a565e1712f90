"""Errors in x: each row is measured to the nearest point of the curve, in units of its own two sigmas.

At that point the row is an ordinary one of least squares. Its residual is the signed distance, and by the envelope
theorem its Jacobian is the curve's there, times the cosine of the curve's slope.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.rows import Columns, Rows
from gradfit.engine.interpreter import Job
from gradfit.engine.state import Solver
from gradfit.engine.tape import INSTRUCTION, Tape, build_tape
from gradfit.errors import InputError
from gradfit.formula.corners import corners
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, substitute, walk
from gradfit.formula.nearest import Effort, Vector, apply, choose, nearest, unguarded
from gradfit.formula.operations import JUMPS
from gradfit.models.evaluator import Evaluator, Workspace
from gradfit.models.formula import TapeEvaluator
from gradfit.models.program import Program

Places = tuple[int, ...]  # of the noisy inputs among the model's columns
Curve = Callable[[Vector], tuple[Any, Vector]]  # the value, and the slopes along the noisy inputs

# The levels of effort, each of which checks the one before. Most data need no safeguard.
EFFORTS = (Effort(2, False), Effort(3, False), Effort(4), *[Effort(4 << k, starts=1 << k) for k in range(4)])
USUAL, CAREFUL = 1, 3  # the level to begin with, and the first that looks beyond the nearest flank
_MOST_CORNERS = 8
_BESIDE = 1e-6  # standard deviations from a corner, where a descent sets out
_X_STEP = 1e-4  # of a central difference, in standard deviations


class Projection(NamedTuple):
    """Rows brought to the curve: the inputs and the value there, the signed distance, and the cosine."""

    x: Vector
    value: Any
    distance: Any
    cosine: Any


def orthogonal(plain: Evaluator, places: Places, level: int = USUAL) -> "Orthogonal":
    """One for each of the `EFFORTS`, so that its tape is made once."""
    key = Orthogonal, places, level
    if key not in plain.cache:
        kind: Any = OrthogonalTape if isinstance(plain, TapeEvaluator) else Orthogonal
        plain.cache.setdefault(key, kind(plain, places, level))
    return plain.cache[key]


class Orthogonal(Evaluator):
    """Any evaluator with noise in some inputs. Its slopes along those come from differences.

    Only its sweeps differ from the `plain` one's. Rows hold each noisy input's sigma after the weights.
    """

    moves_x = True
    is_flat = False  # whether the curve is known to be straight along the noisy inputs

    def __init__(self, plain: Evaluator, places: Places, level: int) -> None:
        parameters = copy.copy(plain.parameters)
        parameters.is_linear = False  # a parameter that tilts the curve also moves the nearest points
        Evaluator.__init__(self, plain.model, parameters)
        self.plain, self.places, self.level, self.precision = plain, places, level, plain.precision

    def __reduce__(self) -> tuple[Any, ...]:
        return orthogonal, (self.plain, self.places, self.level)

    def with_parameters(self, fixed: Names, as_written: bool) -> Evaluator:
        return orthogonal(self.plain.with_parameters(fixed, as_written), self.places, self.level)

    def at_level(self, level: int) -> "Orthogonal":
        return self if self.is_flat else orthogonal(self.plain, self.places, level)

    @cached_property
    def finer(self) -> "Orthogonal | None":
        """The one that looks harder for the nearest points."""
        is_last = self.is_flat or self.level + 1 == len(EFFORTS)
        return None if is_last else self.at_level(self.level + 1)

    def evaluate(self, columns: Columns, point: np.ndarray, width: int = 0) -> np.ndarray:
        return self.plain.evaluate(columns, point, width)

    def quick_curve(self, point: np.ndarray) -> Callable[[np.ndarray], np.ndarray] | None:
        return self.plain.quick_curve(point)

    def new_solver(self) -> Solver:
        solver = super().new_solver()
        if solver.linear == solver.size:  # it would take one step, and stop
            solver.linear = 0
        return solver

    def fill(self, workspace: Workspace, point: np.ndarray) -> None:
        rows, table = workspace.source, workspace.table
        found = self.projection(rows, point)
        if len(table) > 1:
            table[:] = self.attempt(found.x, point, len(table) - 1) * found.cosine
        table[0] = rows.y - found.distance / rows.weights

    @np.errstate(all="ignore")
    def adjusted(self, rows: Rows, point: np.ndarray) -> Rows:
        found = self.projection(rows, point)
        weights = rows.weights * found.cosine
        return Rows(np.array([*found.x, found.value + found.distance / weights, weights]), rows.inputs)

    def projection(self, rows: Rows, point: np.ndarray) -> Projection:
        def curve(x: Vector) -> tuple[Any, Vector]:
            slopes = []
            for place, sigma in zip(self.places, rows.columns[rows.inputs + 2 :]):
                step = _X_STEP * np.minimum(sigma, np.ptp(rows.extent[place]) or np.inf)
                above, below = ([*x[:place], x[place] + side * step, *x[place + 1 :]] for side in (1, -1))
                rise = self.attempt(above, point)[0] - self.attempt(below, point)[0]
                slopes.append(
                    np.where(above[place] > below[place], rise / (above[place] - below[place]), 0.0)
                )
            return self.attempt(x, point)[0], slopes

        return self._project(curve, list(rows.columns), np.zeros(rows.count))

    def attempt(self, x: Vector, point: np.ndarray, width: int = 0) -> np.ndarray:
        """A function that fails at x that the solver chose only says that the curve ends."""
        try:
            return self.plain.evaluate(x, point, width)
        except (ArithmeticError, ValueError):
            return np.full((width + 1, len(x[0])), np.nan)

    def _project(self, curve: Curve, columns: Vector, zero: Any, hints: Sequence[Vector] = ()) -> Projection:
        """On nodes or on arrays."""
        x, (y, weight, *sigmas) = columns[: len(self.model.columns)], columns[len(self.model.columns) :]
        origin, effort = [zero] * len(sigmas), EFFORTS[self.level]

        def moved(shifts: Vector) -> Vector:
            changes = {k: sigma * shift for k, sigma, shift in zip(self.places, sigmas, shifts)}
            return [column + changes[k] if k in changes else column for k, column in enumerate(x)]

        def measure(shifts: Vector) -> tuple[Any, Vector]:
            value, slopes = curve(moved(shifts))
            return weight * (y - value), [
                apply("times", weight * s, slope) for s, slope in zip(sigmas, slopes)
            ]

        if not effort.is_guarded:
            foot = unguarded(measure, origin, 1 if self.is_flat else effort.steps)
            distance, cosine = foot.tangent_gap * foot.cosine, foot.cosine
        else:
            foot = nearest(measure, origin, effort, hints)
            distance, beyond = foot.distance, foot.moved(measure, foot.step).gap
            # Where the curve ends before the next step does, the row is not square to it.
            at_end = apply("where", distance, foot.gap / distance, 1.0)
            cosine = apply("where", apply("equal", beyond, beyond), foot.cosine, at_end)
        inputs = moved(foot.shift)
        return Projection(inputs, curve(inputs)[0], distance, cosine)


class OrthogonalTape(Orthogonal, Program):  # type: ignore[misc]
    """The same for a formula, with exact slopes and the search for the nearest points unrolled on its tape."""

    is_compiled = True
    summarise = Program.summarise

    def __init__(self, plain: TapeEvaluator, places: Places, level: int) -> None:
        super().__init__(plain, places, level)
        expression, names = self.parameters.expression, self.model.columns
        graph, noisy = expression.graph, [names[place] for place in places]
        if any(node.op in JUMPS and node.uses & graph.bits(noisy) for node in walk(expression)):
            raise InputError(
                "sigma_x needs a curve without jumps: write it with max, min or a logistic step."
            )
        slopes = differentiate(expression, noisy)
        self.is_flat = not any(slope.uses & graph.bits(noisy) for slope in slopes)
        self.names = (*names, " y", " weight", *[f" sigma of {name}" for name in noisy])
        self.found, jacobian = self._unrolled(slopes, plain.jacobian)
        effective = graph.name(" y") - self.found.distance / graph.name(" weight")
        Program.__init__(self, self._tape_of([effective, *jacobian]))
        self.cost = plain.cost + len(self.tape.code) // INSTRUCTION // 5

    def _unrolled(self, slopes: list[Node], partials: list[Node]) -> tuple[Projection, list[Node]]:
        """The rows' projection, and their Jacobian."""
        expression = self.parameters.expression
        columns = [expression.graph.name(name) for name in self.names]
        x, (y, weight, sigma, *others) = columns[self.places[0]], columns[len(self.model.columns) :]

        def at(inputs: Vector, nodes: Sequence[Node]) -> list[Node]:
            return [substitute(node, dict(zip(columns, inputs))) for node in nodes]

        ends = corners(expression, x)[:_MOST_CORNERS] if EFFORTS[self.level].is_guarded and not others else []
        hints = [[(place - x) / sigma + side * _BESIDE] for place, _ in ends for side in (1, -1)]
        found = self._project(
            lambda inputs: (at(inputs, [expression])[0], at(inputs, slopes)), columns, x.graph.zero, hints
        )
        jacobian: Vector = [found.cosine.times(partial) for partial in at(found.x, partials)]
        for place, value in ends:  # no descent ends on a corner, but the distance to one is a plain formula
            gap, shift = weight * (y - value), (place - x) / sigma
            distance = apply("where", apply("less", gap, 0), -1, 1) * (gap * gap + shift * shift).apply(
                "sqrt"
            )
            is_nearer = apply("less", distance.apply("abs"), (1 + _BESIDE**2) * found.distance.apply("abs"))
            inputs = choose(is_nearer, [place if c is x else c for c in columns[: len(found.x)]], found.x)
            found = Projection(inputs, *choose(is_nearer, [value, distance, gap / distance], found[1:]))
            jacobian = choose(is_nearer, differentiate(-distance / weight, self.parameters.free), jacobian)
        return found, list(jacobian)

    def _tape_of(self, outputs: Sequence[Node]) -> Tape:
        return build_tape(outputs, self.parameters.inputs, self.names)

    @cached_property
    def _projector(self) -> Program:
        return Program(self._tape_of([*self.found.x, *self.found[1:]]))

    def projection(self, rows: Rows, point: np.ndarray) -> Projection:
        *x, value, distance, cosine = self._projector.evaluate(rows.columns, point, rows.inputs + 2)
        return Projection(x, value, distance, cosine)

    def new_job(self) -> Job:
        return Job.of(self.tape)

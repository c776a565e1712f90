"""A model made ready to solve: its parameters in the solver's order, and the tape of value and gradient."""

from collections import deque
from collections.abc import MutableSequence
from functools import cached_property
from typing import Any

import numpy as np

from gradfit.engine.interpreter import Job
from gradfit.engine.polynomials import chebyshev_to_powers
from gradfit.engine.state import Solver
from gradfit.engine.tape import build_tape
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Graph, Node, substitute
from gradfit.formula.model import Model
from gradfit.formula.roles import Roles
from gradfit.formula.structure import linear_parameters, polynomial_coefficients
from gradfit.jit.kernels import address
from gradfit.models.differences import STEP, FunctionProgram
from gradfit.models.program import Program


def plan_for(model: Model, fixed: tuple[str, ...] = (), orthogonal: bool = True) -> "Plan":
    key = fixed, orthogonal
    return model.plans.get(key) or model.plans.setdefault(key, Plan(model, fixed, orthogonal))


def centring(low: float, high: float) -> list[float]:
    """The centre and the stretch that bring a polynomial's x between -1 and 1."""
    return [low / 2 + high / 2, 2 / (high - low) if high > low else 1.0]


class Plan:
    """A point holds a value for each of `inputs`: the linear parameters, the other free ones, the fixed ones.

    Where `orthogonal` holds, the model is a polynomial. The point then has Chebyshev coefficients in the
    places of the user's, followed by the centre and the stretch of x.
    """

    def __init__(self, model: Model, fixed: tuple[str, ...], orthogonal: bool) -> None:
        self.model, self.fixed, self.orthogonal = model, fixed, False
        free = [name for name in model.parameters if name not in fixed]
        linear: list[str] = []
        if not model.function:
            self.root = model.formula.right
            linear = linear_parameters(self.root, free)
            if orthogonal and not fixed and len(model.columns) == 1 and len(linear) == len(free) > 1:
                coefficients = polynomial_coefficients(self.root, model.columns[0])
                if coefficients and len(coefficients) == len(free):
                    linear, self.orthogonal = coefficients, True
                    self.root = _chebyshev_sum(linear, model.columns[0])
        chosen = set(linear)
        self.free = (*linear, *[name for name in free if name not in chosen])
        self.size, self.linear = len(self.free), len(linear)
        self.inputs = self.free + ((" centre", " stretch") if self.orthogonal else fixed)
        self.places = {name: k for k, name in enumerate(self.inputs)}
        self.order = [self.places[name] for name in model.parameters]
        # A wide solver is too large to keep, and cheap to make beside its work.
        self.idle_solvers: MutableSequence[Solver] = deque(maxlen=0 if self.size > 200 else None)
        self.program: Program | FunctionProgram
        if model.function:
            self.program = FunctionProgram(model, self.inputs)
        else:
            self.slopes = differentiate(self.root, self.free)
            self.program = Program(build_tape([self.root, *self.slopes], self.inputs, model.columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return plan_for, (self.model, self.fixed, self.orthogonal)

    @cached_property
    def roles(self) -> Roles:
        if self.model.function:
            return Roles(Graph().zero, (), ())
        return Roles(self.root, self.model.columns, self.free[self.linear :])

    @cached_property
    def cost(self) -> int:
        """Rough work for one row of a sweep, in nanoseconds."""
        steps = len(self.program.tape.code) // 5 if isinstance(self.program, Program) else 100 * self.size
        return 2 + steps // 5 + self.size**2 // 25

    @cached_property
    def offset(self) -> Node:
        """The value where all free parameters are zero."""
        graph = self.root.graph
        return substitute(self.root, dict.fromkeys(map(graph.name, self.free), graph.zero))

    @cached_property
    def basis_program(self) -> Program:
        """For a linear model: the offset and the derivatives."""
        return Program(build_tape([self.offset, *self.slopes], self.inputs, self.model.columns))

    def new_solver(self) -> Solver:
        job = Job.of(self.program.tape) if isinstance(self.program, Program) else Job(inputs=len(self.inputs))
        scales = self.roles.scales if self.linear < self.size else ()
        is_scale = np.array([name in scales for name in self.free] + [0], np.int64)
        solver = Solver.of(job, self.size, self.linear, is_scale)
        if self.model.function and not self.model.jacobian:
            solver.precision = STEP
        return solver

    def to_user(self, point: np.ndarray) -> np.ndarray:
        """The matrix that takes a row of Chebyshev coefficients to the user's."""
        matrix = np.empty((self.size, self.size))
        chebyshev_to_powers(self.size, point[-2], point[-1], address(matrix))
        return matrix

    def from_user(self, point: np.ndarray) -> np.ndarray:
        """The Chebyshev coefficients for a point that holds the user's."""
        matrix, values = self.to_user(point), np.zeros(self.size)
        with np.errstate(all="ignore"):
            for k in reversed(range(self.size)):
                values[k] = (point[k] - values @ matrix[:, k]) / matrix[k, k]
        return np.nan_to_num(values)

    def named(self, point: np.ndarray, values: np.ndarray | None = None) -> dict[str, float]:
        """The user's parameters at a point. `values` are its free ones in the user's form, if already known."""
        if self.orthogonal:
            point = point[: self.size] @ self.to_user(point) if values is None else values
        numbers = point.tolist()
        return {name: numbers[k] for name, k in zip(self.model.parameters, self.order)}


def _chebyshev_sum(coefficients: list[str], column: str) -> Node:
    graph = Graph()
    t = (graph.name(column) - graph.name(" centre")) * graph.name(" stretch")
    basis = [graph.one, t]
    while len(basis) < len(coefficients):
        basis.append(2 * t * basis[-1] - basis[-2])
    return sum((graph.name(name) * term for name, term in zip(coefficients, basis)), graph.zero)

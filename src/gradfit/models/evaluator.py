"""What a solver needs of a model: its value and Jacobian on rows."""

import functools
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit.data.rows import Columns, Rows, Source
from gradfit.engine.interpreter import Job
from gradfit.engine.state import EPSILON, Solver
from gradfit.engine.sweep import merge, summary_size, sweep
from gradfit.engine.tape import build_tape
from gradfit.formula.graph import Graph
from gradfit.jit.kernels import address
from gradfit.models.parameters import Parameters
from gradfit.models.program import Program, Scoring

SHORT_ROWS = 16_384  # swept in one piece
_WIDEST_KEPT = 200  # a solver of more parameters is too large to keep, and cheap to make beside its work


class Workspace:
    """Room for the curve and its derivatives beside y and the weights, kept from one sweep to the next."""

    def __init__(self, source: Rows, width: int) -> None:
        matrix = np.empty((width + 1 + len(source.columns) - source.inputs, source.count))
        self.table, self.targets, self.rows = (
            matrix[: width + 1],
            matrix[width + 1 :],
            Rows(matrix, width + 1),
        )
        self.source, self.targets[:] = source, source.columns[source.inputs :]
        self.relay, self.summary = relay(width), np.empty(summary_size(width))
        self.places = 0, 0, source.count, width, address(self.summary)
        self.memory: Any = None  # the evaluator's own


class Evaluator:
    """A model with its parameters laid out for the solver. A new kind needs only `evaluate`."""

    is_compiled = False  # whether the engine's own loops can run it
    moves_x = False  # whether its sweeps allow for noise in x
    precision = EPSILON  # of the derivatives
    accuracy = EPSILON  # of the values
    most_sweeps = 1_000_000  # between looks for Ctrl-C, where the cost of one may be far above the usual
    inner_size = 0  # parameters that each sweep fits itself, and that so use up rows

    def __init__(self, model: Any, parameters: Parameters) -> None:
        self.model, self.parameters, self.rows_independent = model, parameters, model.rows_independent
        self.cost = 2 + 20 * parameters.size + parameters.size**2 // 25  # rough nanoseconds a row of a sweep
        self.idle_solvers: Any = deque(maxlen=0 if parameters.size > _WIDEST_KEPT else None)
        self.cache: dict[Any, Any] = {}  # for what others derive from it
        self._workspaces: dict[int, Workspace] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return self.model.evaluator, (self.parameters.fixed, self.parameters.as_written)

    def evaluate(self, columns: Columns, point: np.ndarray, width: int = 0) -> np.ndarray:
        """The value, then its derivatives by the first `width` places of the point, each a row."""
        raise NotImplementedError

    def on_rows(self, rows: Rows, point: np.ndarray, width: int = 0) -> np.ndarray:
        """The same on the rows that are fitted."""
        return self.evaluate(rows.x, point, width)

    def with_parameters(self, fixed: tuple[str, ...], as_written: bool) -> "Evaluator":
        """The same kind of evaluator for another layout of the parameters."""
        return self.model.evaluator(fixed, as_written)

    def adjusted(self, rows: Rows, point: np.ndarray) -> Rows:
        """Rows with exact x that have the same weighted residuals and Jacobian at that point."""
        return rows

    def attempt_rows(self, rows: Rows, point: np.ndarray, width: int) -> np.ndarray:
        """As `on_rows`, at a solver's trial point: where a called function fails there, it gives NaN."""
        space = Workspace(rows, width)
        self.fill(space, point)
        return space.table

    def quick_curve(self, point: np.ndarray) -> Callable[[np.ndarray], np.ndarray] | None:
        """The curve as a function of one short column, if that needs no further care."""
        return None

    def fill(self, workspace: Workspace, point: np.ndarray) -> None:
        workspace.table[:] = self.on_rows(workspace.source, point, len(workspace.table) - 1)

    @np.errstate(all="ignore")
    def summarise(self, source: Source, point: np.ndarray, width: int, scoring: Scoring) -> np.ndarray:
        """A sweep: the engine applies the loss to the table of `fill`, and folds it into a triangle."""
        assert isinstance(source, Rows)
        space = self._workspaces.pop(width, None)
        if space is None or space.source is not source:
            space = Workspace(source, width)
        self.fill(space, point)
        if source.count <= SHORT_ROWS:
            space.relay.run_at(sweep, space.rows, scoring, *space.places)
            summary = space.summary.copy()
        else:
            task = functools.partial(space.relay.sweep, np.zeros(1), width, scoring)
            summary = merge(space.rows.map(task), width)
        self._workspaces[width] = space
        return summary

    def new_job(self) -> Job:
        return Job(inputs=len(self.parameters.inputs))

    def idle_solver(self) -> Solver:
        """Put it back in `idle_solvers` after use."""
        try:
            return self.idle_solvers.pop()
        except IndexError:
            return self.new_solver()

    def new_solver(self) -> Solver:
        parameters = self.parameters
        scales = () if parameters.is_linear else parameters.roles.scales
        is_scale = np.array([name in scales for name in parameters.free] + [0], np.int64)
        solver = Solver.of(self.new_job(), parameters.size, parameters.linear, is_scale)
        solver.precision, solver.inner_size = self.precision, self.inner_size
        solver.accuracy = self.accuracy
        return solver


@functools.lru_cache(maxsize=64)
def relay(width: int, inputs: int = 0) -> Program:
    """A tape that reads the value and its derivatives from columns. It ignores a point of so many `inputs`."""
    graph, columns = Graph(), [f"column {k}" for k in range(width + 1)]
    return Program(build_tape(list(map(graph.name, columns)), [f"input {k}" for k in range(inputs)], columns))

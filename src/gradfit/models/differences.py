"""A Python function that cannot be traced: its derivatives come from differences."""

import math
import warnings
from typing import Any, cast

import numpy as np

from gradfit import progress
from gradfit.data.rows import Columns, Rows, Surroundings
from gradfit.engine.interpreter import Job
from gradfit.engine.loops import descend
from gradfit.engine.marquardt import begin
from gradfit.engine.quotients import FAINTEST, STRONGEST, to_quotients
from gradfit.engine.state import RUNNING, Solver
from gradfit.jit.kernels import address
from gradfit.models.calling import STEP
from gradfit.models.evaluator import Evaluator, Workspace, relay
from gradfit.models.parameters import Parameters

_LEEWAY = 1e-5  # the relative move of the parameters within which derivatives are used again


def _squares(row: np.ndarray) -> Any:
    """On a long row BLAS would start threads, which cost more time."""
    return row.dot(row) if len(row) < 10_000 else np.einsum("i,i", row, row)


class _Table:
    """The curve and its derivatives, each a row, with the steps of their differences."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, (self.curve, *self.derivatives) = array, array
        self.steps, self.ratios = np.empty((2, len(array)))
        self.shape = address(array), len(self.derivatives), array.shape[1]
        self.places = address(self.steps), address(self.ratios)
        self.taken_at: list[Any] | None = None  # the parameters, if the derivatives may be used again


class _Quiet:
    """Silence about the solver's own trials. `catch_warnings` is slower, and in threads can leave its filter behind."""

    IGNORE = ("ignore", None, Warning, None, 0)

    def __enter__(self) -> None:
        self.filters = cast(list[Any], warnings.filters)
        self.filters.insert(0, self.IGNORE)

    def __exit__(self, *_: object) -> None:
        if self.IGNORE in self.filters:
            self.filters.remove(self.IGNORE)


class Differences(Evaluator):
    """Forward differences of a called function, each with a step that adapts to its parameter."""

    def __init__(self, model: Any, parameters: Parameters) -> None:
        super().__init__(model, parameters)
        self.caller, self.jacobian = model.caller, model.jacobian
        self.arguments = list(map(parameters.names.index, parameters.inputs))
        self.precision = self.precision if self.jacobian else STEP

    def new_job(self) -> Job:
        return Job.of(relay(self.parameters.size, len(self.parameters.inputs)).tape)

    def fill(self, workspace: Workspace, point: np.ndarray) -> None:
        workspace.memory = workspace.memory or _Table(workspace.table)
        with _Quiet():
            self._fill(workspace.memory, workspace.source.surroundings, point)

    def _fill(self, table: _Table, around: Surroundings, point: np.ndarray) -> None:
        values = [point[place] for place in self.parameters.order]
        table.curve[...] = self.caller.attempt(around, values)
        if table.derivatives and not (table.taken_at and self._holds_near(table, table.taken_at, values)):
            self._differentiate(table, around, values)

    @np.errstate(all="ignore")
    def descend(self, solver: Solver, rows: Rows, scale: float) -> None:
        """A whole descent on few rows, where a sweep through the usual layers would cost as much as its calls.

        The solver's own job reads the table, and the solver keeps the room for it.
        """
        job, space, count = solver.linked_job, getattr(solver, "space", None), rows.count
        targets = rows.columns[rows.inputs :]
        if space is None or space.targets.shape != (len(targets), count):
            space = solver.space = Workspace(rows, solver.size)
            space.memory = _Table(space.table)
            space.source = space.rows  # so as not to keep the caller's rows alive
        space.targets[:], space.memory.taken_at = targets, None
        job.columns, job.target, job.level = space.rows.packed, space.rows.inputs, rows.level
        table, around, point = space.memory, rows.around or Surroundings(rows.x), solver.whole_point
        begin(solver, scale)
        with _Quiet():
            self._fill(table, around, point)
            while descend(solver, 0, count, scale, 1) == RUNNING:
                progress.tick()
                self._fill(table, around, point)

    def evaluate(self, columns: Columns, point: np.ndarray, width: int = 0) -> np.ndarray:
        return self._table(Surroundings(columns), len(columns[0]), point, width)

    def on_rows(self, rows: Rows, point: np.ndarray, width: int = 0) -> np.ndarray:
        with _Quiet():
            return self._table(rows.surroundings, rows.count, point, width)

    @np.errstate(all="ignore")
    def _table(self, around: Surroundings, count: int, point: np.ndarray, width: int) -> np.ndarray:
        """The function's errors at the point itself are raised."""
        table, values = np.empty((width + 1, count)), [point[place] for place in self.parameters.order]
        table[0] = self.caller.within(around, values)
        if width:
            self._differentiate(_Table(table), around, values)
        return table

    def _holds_near(self, table: _Table, taken_at: list[Any], values: list[Any]) -> bool:
        """The last steps of a descent are so short that new differences would be no better."""
        for value, old in zip(values, taken_at):
            if not math.isclose(value, old, rel_tol=2 * _LEEWAY):  # most steps end here
                return False
        leeways = [0.0] * len(values)
        for k, ratio in zip(self.arguments, table.ratios[:-1].tolist()):
            if FAINTEST < ratio < STRONGEST:
                leeways[k] = _LEEWAY / max(1.0, math.sqrt(ratio))
        return all(abs(new - old) <= leeway * abs(old) for new, old, leeway in zip(values, taken_at, leeways))

    def _differentiate(self, table: _Table, around: Surroundings, values: list[Any]) -> None:
        curve, table.taken_at = table.curve, None
        is_undefined = not math.isfinite(curve[0]) and not np.isfinite(curve).any()
        if is_undefined or self.jacobian:
            arguments = self.arguments[: len(table.derivatives)]
            table.array[1:] = (
                np.nan if is_undefined or not self.jacobian else self.jacobian(values)[arguments]
            )
            return
        relative, attempt, steps = self.caller.step, self.caller.attempt, table.steps
        for place, row in enumerate(table.derivatives):
            moved, k = values.copy(), self.arguments[place]
            base = values[k]
            moved[k] = end = base + (relative * base or relative)
            row[...], steps[place] = attempt(around, moved), end - base
        if to_quotients(*table.shape, relative, *table.places):
            if not (wanted := float(_squares(curve)) * relative**2) < math.inf:
                return
            for row, k, step, ratio in zip(table.derivatives, self.arguments, steps, table.ratios):
                if not FAINTEST < ratio < STRONGEST:
                    row *= step
                    row /= self._mend(row, curve, wanted, around, values, k, step)
        table.taken_at = values

    def _mend(
        self,
        change: np.ndarray,
        curve: np.ndarray,
        wanted: float,
        around: Surroundings,
        values: list[Any],
        k: int,
        step: float,
    ) -> float:
        """Find a better step than one whose effect drowns in rounding, is large, or is undefined."""
        base, moved, turned = values[k], values.copy(), False
        for _ in range(3 if base else 6):  # a value of zero says nothing of the parameter's scale
            squares = _squares(change)
            if not squares < math.inf:
                factor, turned = -1e-4 if turned else -1.0, True
            elif not wanted or FAINTEST * wanted < squares < STRONGEST * wanted:
                break
            elif squares < wanted:
                factor = min(0.1 * np.sqrt(wanted / squares), 1e4)
            else:
                factor = max(10 * np.sqrt(wanted / squares), 1e-12 * abs(base / step))
            moved[k] = base + step * factor
            trial = self.caller.attempt(around, moved) - curve
            if squares < math.inf and not _squares(trial) < math.inf:
                break
            change[:], step = trial, moved[k] - base
        return step

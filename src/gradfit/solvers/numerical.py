"""A Python function that cannot be traced: its derivatives come from differences, and the rest is as usual."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradfit.data.rows import Rows, Source
from gradfit.engine.sweep import merge
from gradfit.engine.tape import build_tape
from gradfit.formula.graph import Graph
from gradfit.formula.model import Model
from gradfit.solvers.calling import STEP, Caller
from gradfit.solvers.program import Program, Scoring

__all__ = ["STEP", "FunctionProgram"]

# A step should change the curve by about its own relative size. These limits are on the square of that ratio.
_FAINTEST, _STRONGEST = 1e-5, 1e6


@functools.lru_cache(maxsize=64)
def _relay(width: int) -> Program:
    """A tape that reads the value and its changes from columns, and divides the changes by their steps."""
    graph = Graph()
    columns, steps = [f"change {k}" for k in range(width)], [f"step {k}" for k in range(width)]
    slopes = [graph.name(column) / graph.name(step) for column, step in zip(columns, steps)]
    return Program(build_tape([graph.name("value"), *slopes], steps, ["value", *columns]))


class FunctionProgram:
    """The function sees all rows at once and in their order, since it may integrate or convolve."""

    def __init__(self, model: Model, inputs: Sequence[str]) -> None:
        assert isinstance(model.function, Caller)
        self.caller, self.jacobian = model.function, model.jacobian
        self.places = [inputs.index(name) for name in model.parameters]
        self.arguments = [model.parameters.index(name) for name in inputs]
        self._idle: dict[int, tuple[Rows, Rows, Any]] = {}

    def summarise(self, source: Source, point: np.ndarray, width: int, scoring: Scoring) -> np.ndarray:
        assert isinstance(source, Rows)
        work = self._idle.pop(width, None)
        if work is None or work[0] is not source:
            matrix = np.empty((width + 1 + len(source.columns) - source.inputs, source.count))
            matrix[width + 1 :] = source.columns[source.inputs :]
            work = (
                source,
                Rows(matrix, width + 1),
                (matrix[: width + 1], list(source.columns[: source.inputs])),
            )
        _, rows, (table, columns) = work
        values = [point[place] for place in self.places]
        with np.errstate(all="ignore"):
            table[0] = self.caller.attempt(columns, values)
            steps = np.array(self._changes(table, columns, values) if width else [1.0])
        if rows.count > rows.chunk:
            return merge(rows.map(functools.partial(_relay(width).sweep, steps, width, scoring)), width)
        summary = _relay(width).sweep(steps, width, scoring, rows, 0, rows.count)
        self._idle[width] = work
        return summary

    def evaluate(self, columns: Sequence[np.ndarray], point: np.ndarray, width: int = 0) -> np.ndarray:
        """The value, then `width` derivatives. The function's errors at the point itself are raised."""
        table, values = np.empty((width + 1, len(columns[0]))), [point[place] for place in self.places]
        with np.errstate(all="ignore"):
            table[0] = self.caller(columns, values)
            if width:
                steps = self._changes(table, columns, values)
                table[1:] /= np.array(steps)[:, None]
        return table

    def _changes(self, table: np.ndarray, columns: Any, values: list[Any]) -> list[float]:
        """Fill the rows after the first with the curve's change for a step in each parameter; return the steps."""
        curve, changes, arguments = table[0], table[1:], self.arguments[: len(table) - 1]
        size = float(curve.dot(curve))
        if not size < math.inf and not np.isfinite(curve).any():
            changes[:] = np.nan
            return [1.0] * len(changes)
        if self.jacobian:
            changes[:] = self.jacobian(columns, values)[arguments]
            return [1.0] * len(changes)
        relative, attempt, steps = self.caller.step, self.caller.attempt, []
        for row, k in enumerate(arguments):
            moved, base = values.copy(), values[k]
            moved[k] = base + (relative * base or relative)
            changes[row] = attempt(columns, moved)
            steps.append(moved[k] - base)
        changes -= curve
        if size < math.inf:
            wanted = size * relative**2
            for row, squares in enumerate(np.vecdot(changes, changes).tolist()):
                if not _FAINTEST * wanted < squares < _STRONGEST * wanted:
                    steps[row] = self._mend(
                        changes[row], curve, wanted, columns, values, arguments[row], steps[row]
                    )
        return steps

    def _mend(
        self,
        change: np.ndarray,
        curve: np.ndarray,
        wanted: float,
        columns: Any,
        values: list[Any],
        k: int,
        step: float,
    ) -> float:
        """Find a better step than one whose effect drowns in rounding, is large, or is undefined."""
        base, moved, turned = values[k], values.copy(), False
        for _ in range(3 if base else 6):  # a value of zero says nothing of the parameter's scale
            squares = change.dot(change)
            if not squares < math.inf:
                factor, turned = -1e-4 if turned else -1.0, True
            elif not wanted or _FAINTEST * wanted < squares < _STRONGEST * wanted:
                break
            elif squares < wanted:
                factor = min(0.1 * np.sqrt(wanted / squares), 1e4)
            else:
                factor = max(10 * np.sqrt(wanted / squares), 1e-12 * abs(base / step))
            moved[k] = base + step * factor
            trial = self.caller.attempt(columns, moved) - curve
            if squares < math.inf and not trial.dot(trial) < math.inf:
                break
            change[:], step = trial, moved[k] - base
        return step

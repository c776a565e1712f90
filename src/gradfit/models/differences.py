"""A Python function that cannot be traced: its derivatives come from differences."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradfit.data.rows import Rows, Source
from gradfit.engine.sweep import merge, summary_size
from gradfit.engine.sweep import sweep as sweep_kernel
from gradfit.engine.tape import build_tape
from gradfit.formula.graph import Graph
from gradfit.formula.model import Model
from gradfit.jit.kernels import address
from gradfit.models.calling import STEP, Caller
from gradfit.models.program import Program, Scoring

__all__ = ["STEP", "FunctionProgram"]

# A step should change the curve by about its own relative size. These limits are on the square of that ratio.
_FAINTEST, _STRONGEST = 1e-6, 1e6
_LEEWAY = 1e-5  # the relative move of the parameters within which derivatives are used again
_SHORT_ROWS = 16_384  # swept in one piece
Reach = list[tuple[float, float]]  # each parameter's value when differences were taken, and its leeway


@functools.lru_cache(maxsize=64)
def _relay(width: int) -> Program:
    """A tape that reads the value and its changes from columns, and divides the changes by their steps."""
    graph = Graph()
    columns, steps = [f"change {k}" for k in range(width)], [f"step {k}" for k in range(width)]
    slopes = [graph.name(column) / graph.name(step) for column, step in zip(columns, steps)]
    return Program(build_tape([graph.name("value"), *slopes], steps, ["value", *columns]))


def _squares(rows: np.ndarray) -> Any:
    """The sum of squares of each row. On long rows BLAS would start threads, which cost more time."""
    return np.vecdot(rows, rows) if rows.shape[-1] < 10_000 else np.einsum("...i,...i->...", rows, rows)


class _Bench:
    """Room for the curve and its changes beside y and the weights, kept from one sweep to the next."""

    def __init__(self, source: Rows, width: int) -> None:
        matrix = np.empty((width + 1 + len(source.columns) - source.inputs, source.count))
        matrix[width + 1 :] = source.columns[source.inputs :]
        self.source = source
        self.columns: Any = source.x
        self.table, self.rows = matrix[: width + 1], Rows(matrix, width + 1)
        self.is_short = source.count <= _SHORT_ROWS
        self.steps, self.sweep = np.empty(width + 1), _relay(width).sweep
        self.summary = np.empty(summary_size(width))
        self.places = address(self.steps), 0, source.count, width, address(self.summary)
        self.reach: Reach = []

    def holds_near(self, values: list[float]) -> bool:
        """The last steps of a descent are so short that new differences would be no better."""
        for value, (taken_at, leeway) in zip(values, self.reach):
            if not abs(value - taken_at) <= leeway:
                return False
        return bool(self.reach)


class FunctionProgram:
    """The function sees all rows at once and in their order, since it may integrate or convolve."""

    def __init__(self, model: Model, inputs: Sequence[str]) -> None:
        assert isinstance(model.function, Caller)
        self.caller, self.jacobian = model.function, model.jacobian
        self.places = [inputs.index(name) for name in model.parameters]
        self.arguments = [model.parameters.index(name) for name in inputs]
        self._idle: dict[int, _Bench] = {}

    @np.errstate(all="ignore")
    def summarise(self, source: Source, point: np.ndarray, width: int, scoring: Scoring) -> np.ndarray:
        assert isinstance(source, Rows)
        bench = self._idle.pop(width, None)
        if bench is None or bench.source is not source:
            bench = _Bench(source, width)
        values = [point[place] for place in self.places]
        bench.table[0] = self.caller.attempt(bench.columns, values)
        if width and not bench.holds_near(values):
            bench.steps[:width], bench.reach = self._changes(bench.table, bench.columns, values)
        sweep, rows = bench.sweep, bench.rows
        if bench.is_short:
            _relay(width).run_at(sweep_kernel, rows, scoring, *bench.places)
            summary = bench.summary.copy()
        else:
            summary = merge(rows.map(functools.partial(sweep, bench.steps, width, scoring)), width)
        self._idle[width] = bench
        return summary

    @np.errstate(all="ignore")
    def evaluate(self, columns: Any, point: np.ndarray, width: int = 0) -> np.ndarray:
        """The value, then `width` derivatives. The function's errors at the point itself are raised."""
        table, values = np.empty((width + 1, len(columns[0]))), [point[place] for place in self.places]
        table[0] = self.caller(columns, values)
        if width:
            steps, _ = self._changes(table, columns, values)
            table[1:] /= np.array(steps)[:, None]
        return table

    def _changes(self, table: np.ndarray, columns: Any, values: list[Any]) -> tuple[list[float], Reach]:
        """Fill the rows after the first with the curve's change for a step in each parameter.

        Returns the steps, and how far the changes hold.
        """
        curve, changes, arguments = table[0], table[1:], self.arguments[: len(table) - 1]
        size = float(_squares(curve))
        is_undefined = not size < math.inf and not np.isfinite(curve).any()
        if is_undefined or self.jacobian:
            changes[:] = (
                np.nan if is_undefined or not self.jacobian else self.jacobian(columns, values)[arguments]
            )
            return [1.0] * len(changes), []
        relative, attempt, steps = self.caller.step, self.caller.attempt, []
        for row, k in enumerate(arguments):
            moved, base = values.copy(), values[k]
            moved[k] = base + (relative * base or relative)
            np.subtract(attempt(columns, moved), curve, changes[row])
            steps.append(moved[k] - base)
        if not size < math.inf:
            return steps, []
        wanted, reach = size * relative**2, [(value, 0.0) for value in values]
        for row, squares in enumerate(_squares(changes).tolist()):
            k = arguments[row]
            if _FAINTEST * wanted < squares < _STRONGEST * wanted:
                reach[k] = values[k], _LEEWAY * abs(float(values[k])) / max(1.0, math.sqrt(squares / wanted))
            else:
                steps[row] = self._mend(changes[row], curve, wanted, columns, values, k, steps[row])
        return steps, reach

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
            squares = _squares(change)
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
            if squares < math.inf and not _squares(trial) < math.inf:
                break
            change[:], step = trial, moved[k] - base
        return step

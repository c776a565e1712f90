"""A Python function that cannot be traced: its derivatives come from differences."""

import math
import warnings
from typing import Any, cast

import numpy as np

from gradfit.data.rows import Columns, Rows, Surroundings
from gradfit.models.calling import STEP
from gradfit.models.evaluator import Evaluator, Workspace
from gradfit.models.parameters import Parameters

# A step should change the curve by about its own relative size. These limits are on the square of that ratio.
_FAINTEST, _STRONGEST = 1e-6, 1e6
_LEEWAY = 1e-5  # the relative move of the parameters within which derivatives are used again
Reach = list[tuple[float, float]]  # each parameter's value when differences were taken, and its leeway


def _squares(rows: np.ndarray) -> Any:
    """The sum of squares of each row. On long rows BLAS would start threads, which cost more time."""
    return np.vecdot(rows, rows) if rows.shape[-1] < 10_000 else np.einsum("...i,...i->...", rows, rows)


def _holds_near(reach: Reach | None, values: list[float]) -> bool:
    """The last steps of a descent are so short that new differences would be no better."""
    for value, (taken_at, leeway) in zip(values, reach or ()):
        if not abs(value - taken_at) <= leeway:
            return False
    return bool(reach)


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
        self.arguments = [parameters.names.index(name) for name in parameters.inputs]
        self.precision = self.precision if self.jacobian else STEP

    def fill(self, workspace: Workspace, point: np.ndarray) -> None:
        values, around = [point[place] for place in self.parameters.order], workspace.source.surroundings
        with _Quiet():
            workspace.table[0] = self.caller.attempt(around, values)
            if len(workspace.table) > 1 and not _holds_near(workspace.memory, values):
                workspace.steps[:-1], workspace.memory = self._changes(workspace.table, around, values)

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
            steps, _ = self._changes(table, around, values)
            table[1:] /= np.array(steps)[:, None]
        return table

    def _changes(
        self, table: np.ndarray, around: Surroundings, values: list[Any]
    ) -> tuple[list[float], Reach]:
        """Fill the rows after the first with the curve's change for a step in each parameter.

        Returns the steps, and how far the changes hold.
        """
        curve, changes, arguments = table[0], table[1:], self.arguments[: len(table) - 1]
        size = float(_squares(curve))
        is_undefined = not size < math.inf and not np.isfinite(curve).any()
        if is_undefined or self.jacobian:
            changes[:] = np.nan if is_undefined or not self.jacobian else self.jacobian(values)[arguments]
            return [1.0] * len(changes), []
        relative, attempt, steps = self.caller.step, self.caller.attempt, []
        for row, k in enumerate(arguments):
            moved, base = values.copy(), values[k]
            moved[k] = base + (relative * base or relative)
            np.subtract(attempt(around, moved), curve, changes[row])
            steps.append(moved[k] - base)
        if not size < math.inf:
            return steps, []
        wanted, reach = size * relative**2, [(value, 0.0) for value in values]
        for row, squares in enumerate(_squares(changes).tolist()):
            k = arguments[row]
            if _FAINTEST * wanted < squares < _STRONGEST * wanted:
                reach[k] = values[k], _LEEWAY * abs(float(values[k])) / max(1.0, math.sqrt(squares / wanted))
            else:
                steps[row] = self._mend(changes[row], curve, wanted, around, values, k, steps[row])
        return steps, reach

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
            elif not wanted or _FAINTEST * wanted < squares < _STRONGEST * wanted:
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

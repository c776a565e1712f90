"""A Python function that cannot be traced: its derivatives come from differences, and the rest is as usual."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradfit.data.rows import Rows, Source
from gradfit.engine.sweep import merge
from gradfit.engine.tape import build_tape
from gradfit.formula.graph import Graph
from gradfit.formula.model import Model
from gradfit.solvers.program import Program, Scoring

STEP = 2.0**-26


@functools.lru_cache(maxsize=64)
def _relay(width: int) -> Program:
    """A tape that reads the value and the derivatives from columns."""
    graph, names = Graph(), [str(k) for k in range(width + 1)]
    return Program(build_tape([graph.name(name) for name in names], [], names))


class FunctionProgram:
    def __init__(self, model: Model, inputs: Sequence[str]) -> None:
        self.model = model
        self.places = [inputs.index(name) for name in model.parameters]

    def summarise(self, source: Source, point: np.ndarray, width: int, scoring: Scoring) -> np.ndarray:
        """The function sees all rows at once and in their order, since it may integrate or convolve."""
        assert isinstance(source, Rows)
        matrix = np.empty((width + 1 + len(source.columns) - source.inputs, source.count))
        matrix[width + 1 :] = source.columns[source.inputs :]
        self._fill(matrix, source.columns[: source.inputs], point, width)
        relay, rows = _relay(width), Rows(matrix, width + 1)
        if rows.count <= 4096:
            return relay.sweep(point, width, scoring, rows, 0, rows.count)
        return merge(rows.map(functools.partial(relay.sweep, point, width, scoring)), width)

    def evaluate(self, columns: Sequence[np.ndarray], point: np.ndarray, width: int = 0) -> np.ndarray:
        out = np.empty((width + 1, len(columns[0])))
        self._fill(out, columns, point, width)
        return out

    def _fill(self, out: np.ndarray, columns: Any, point: np.ndarray, width: int) -> None:
        function: Any = self.model.function
        values = list(point[self.places])
        with np.errstate(all="ignore"):
            out[0] = function(columns, values)
            if width and self.model.jacobian:
                out[1 : width + 1] = self.model.jacobian(columns, values)[np.argsort(self.places)[:width]]
                return
            size = out[0] @ out[0]
            for k, j in enumerate(self.places):
                if j < width:
                    _difference(out[j + 1], out[0], size, function, columns, values, k)


def _difference(
    out: np.ndarray, value: np.ndarray, size: float, function: Any, columns: Any, values: Any, k: int
) -> None:
    """A forward difference. The step is mended if its effect drowns in rounding, is large, or is undefined."""
    base = values[k]
    step = STEP * (abs(base) or 1.0)
    for attempt in range(4):
        values[k] = base + step
        step = values[k] - base
        np.subtract(function(columns, values), value, out=out)
        effect = (out @ out / size) ** 0.5 if size else STEP
        if 1e-3 * STEP < effect < 1e3 * STEP or attempt == 3 or not np.isfinite(size):
            break
        if not np.isfinite(effect):
            step = -step
        elif effect > STEP:
            step *= max((STEP / effect) ** 0.5, 1e-6) if base else STEP / effect
            if attempt and base:
                step = max(abs(step), 1e-14 * abs(base))
        else:
            step *= min(STEP / effect, 1e4) if effect else 1e4
    values[k] = base
    out *= 1 / step

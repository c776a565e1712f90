"""The separate peaks, or other curved terms, of a model that is a sum."""

from typing import NamedTuple

import numpy as np

from gradfit.engine.tape import build_tape
from gradfit.formula.structure import terms
from gradfit.inference.solution import Solution
from gradfit.models.program import Program


class Components(NamedTuple):
    """A curve in parts. Each of `shapes` stands on `baseline`, the sum of the other terms."""

    baseline: np.ndarray
    shapes: list[np.ndarray]

    @property
    def are_peaks(self) -> bool:
        return len(self.shapes) > 1 and all(map(_is_peak, self.shapes))


def split(solution: Solution, x: np.ndarray) -> Components:
    parameters = solution.parameters
    if not (solution.evaluator.is_compiled and parameters.as_written) or solution.model.is_stacked:
        return Components(np.zeros(len(x)), [])
    graph, parts = parameters.expression.graph, terms(parameters.expression)
    tape = build_tape([node for _, node in parts], parameters.inputs, parameters.columns)
    values = Program(tape).evaluate([x], solution.estimate.point, len(parts) - 1)
    values *= np.array([[sign] for sign, _ in parts])
    columns, named = graph.bits(parameters.columns), graph.bits(parameters.names)
    # A term with a single parameter, such as slope*x, has no place or width of its own.
    shaped = np.array(
        [bool(node.uses & columns) and (node.uses & named).bit_count() > 1 for _, node in parts]
    )
    return Components(values[~shaped].sum(axis=0), list(values[shaped]))


def _is_peak(values: np.ndarray) -> bool:
    """One hump or dip, whose top lies inside the range."""
    sizes = np.abs(np.nan_to_num(values))
    crossings = np.count_nonzero(np.diff(sizes > sizes.max() / 2))
    return 0 < sizes.argmax() < len(sizes) - 1 and crossings in (1, 2)

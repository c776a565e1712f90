"""The separate peaks, or other curved terms, of a model that is a sum."""

from typing import NamedTuple

import numpy as np

from gradfit.engine.tape import build_tape
from gradfit.formula.graph import Node, graft
from gradfit.formula.structure import linear_parameters, terms
from gradfit.formula.system import own_names
from gradfit.inference.parts import expression_of, responses_of, whole_of
from gradfit.inference.solution import Solution
from gradfit.models.program import Program


class Components(NamedTuple):
    """A curve in parts. Each of `shapes` stands on `baseline`, the sum of the other terms."""

    baseline: np.ndarray
    shapes: list[np.ndarray]

    def peaks(self) -> "Components":
        """No shapes, unless there are several peaks and all else only rises or falls, as a background does."""
        peaks = [shape for shape in self.shapes if _is_peak(shape)]
        slopes = [shape for shape in self.shapes if _is_monotonic(shape)]
        if len(peaks) < 2 or len(peaks) + len(slopes) < len(self.shapes):
            return Components(self.baseline, [])
        return Components(self.baseline + sum(slopes), peaks)


class _Piece(NamedTuple):
    """A term of the curve. `core` is the same without the factors that it shares with other terms."""

    node: Node
    core: Node


def split(solution: Solution, *inputs: np.ndarray) -> Components:
    if not (whole_of(solution).evaluator.is_compiled and solution.parameters.as_written):
        return Components(np.zeros(len(inputs[0])), [])
    root, parameters = expression_of(solution), solution.parameters
    splitter = _Splitter(solution, root)
    pieces = splitter.pieces(root)
    columns = parameters.columns if whole_of(solution) is solution else solution.model.columns
    tape = build_tape([piece.node for piece in pieces], parameters.inputs, columns)
    values = Program(tape).evaluate(inputs, solution.estimate.point, len(pieces) - 1)
    shaped = np.array([splitter.has_shape(piece.core) for piece in pieces])
    return Components(values[~shaped].sum(axis=0), list(values[shaped]))


def is_component(part: Solution, output: Solution) -> bool:
    """Whether a named model or a definition is a share of the output, and so has its unit."""
    if part.columns != output.columns:
        return False
    root, node = expression_of(output), expression_of(part)
    if part.target in whole_of(part).model.entry.parts and not responses_of(output):  # which would delay it
        return set(own_names(node)) <= set(own_names(root))
    shares = {piece.node for piece in _Splitter(output, root).pieces(root)} | {
        term for _, term in terms(root)
    }
    return all(term in shares for _, term in terms(node))


class _Splitter:
    """Multiplies a formula out into the terms that a reader would call its components."""

    def __init__(self, solution: Solution, root: Node) -> None:
        defined = whole_of(solution).model.defined.values()
        self.named = {graft(nodes[:1], root.graph, {})[0] for nodes in defined}
        self.parameters = set(solution.parameters.names)

    def has_shape(self, node: Node) -> bool:
        """A term such as slope*x, or a spline, has no place or width of its own."""
        names = own_names(node)
        used = [name for name in names if name in self.parameters]
        if len(used) == len(names):
            return False
        return len(used) > 1 and len(linear_parameters(node, used)) < len(used)

    def pieces(self, root: Node) -> list[_Piece]:
        return [
            _Piece(piece.node if sign > 0 else -piece.node, piece.core)
            for sign, term in terms(root)
            for piece in self._multiplied_out(term)
        ]

    def _multiplied_out(self, term: Node) -> list[_Piece]:
        for side in {"mul": (0, 1), "div": (0,)}.get(term.op, ()):
            inner, factor = self.pieces(term.args[side]), term.args[1 - side]
            if self._are_several([piece.core for piece in inner if self.has_shape(piece.core)], term):
                return [
                    _Piece(node * factor if term.op == "mul" else node / factor, core) for node, core in inner
                ]
        return [_Piece(term, term)]

    def _are_several(self, cores: list[Node], term: Node) -> bool:
        """A pseudo-Voigt is a factor times a sum, yet one peak: it has one name, or one set of parameters."""
        if len(cores) > 1 and self.named.issuperset(cores):
            return True
        return term not in self.named and len({core.uses for core in cores}) > 1


def _is_peak(values: np.ndarray) -> bool:
    """One hump or dip, whose top lies inside the range."""
    sizes = np.abs(np.nan_to_num(values))
    crossings = np.count_nonzero(np.diff(sizes > sizes.max() / 2))
    return 0 < sizes.argmax() < len(sizes) - 1 and crossings in (1, 2)


def _is_monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return not _is_peak(values) and bool((steps >= 0).all() or (steps <= 0).all())

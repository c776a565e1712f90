"""What a model takes from the data before it can be evaluated, and keeps when it is saved."""

import copy
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.experiments import Experiments
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.data.stack import curves_in
from gradfit.errors import InputError
from gradfit.formula.graph import Node, evaluate, names_in, substitute, walk
from gradfit.formula.system import System
from gradfit.models.convolution import Response
from gradfit.tables.table import Table

_SOUGHT = ("root", "distance")
_LIKELY_SHIFT = 2.0  # steps of a response's grid


class Setup(NamedTuple):
    """The measured responses, by symbol; and by output, the size of a shape or the first guess of a root."""

    responses: tuple[tuple[str, Response], ...] = ()
    sizes: tuple[tuple[str, float], ...] = ()
    experiments: Experiments | None = None  # of differential equations

    @staticmethod
    def is_needed_by(system: System) -> bool:
        return bool(system.convolutions) or any(output.value.op in _SOUGHT for output in system.outputs)

    @classmethod
    def of(cls, system: System, table: Table, selection: Selection, rows: Rows | None = None) -> "Setup":
        sought = {output.name: output for output in system.outputs if output.value.op in _SOUGHT}
        lags = {node.args[1].value: node for node in system.convolutions}
        responses, sizes = dict[str, Response](), dict[str, float]()
        for name, own, curve in curves_in(table, selection):
            binding, name = curve.binding, name or system.outputs[0].name
            for symbol in sorted((binding.responses.keys() & lags.keys()) - responses.keys()):
                if lags[symbol].args[0].uses & system.graph.bits(binding.symbols):
                    responses[symbol] = _response(own, curve, lag_of(lags[symbol], binding.symbols), symbol)
            if name in sought:
                sizes[name] = _rough_size(
                    rows or _usable_rows(own, curve), 0 if sought[name].left else len(binding.columns)
                )
        if lags.keys() - responses.keys():
            raise InputError(
                "convolve takes a curve in an output's column, as in convolve(a*exp(-x/tau), irf)."
            )
        return cls(tuple(responses.items()), tuple(sizes.items()))

    def stand_ins(self, system: System, symbols: tuple[str, ...]) -> dict[str, Callable[..., Node]]:
        """For each of a system's own operations, a plain formula in which its parameters have the same scales."""

        def for_root(_: Node, gap: Node, unknown: Node) -> Node:
            guess = system.graph.number(dict(self.sizes)[unknown.value[1:]])
            return guess - substitute(gap, {unknown: guess})

        def for_convolve(node: Node, curve: Node, name: Node, shift: Node = system.graph.zero) -> Node:
            response, x = dict(self.responses)[name.value], system.graph.name(lag_of(node, symbols))
            nudge = (shift / (_LIKELY_SHIFT * response.step)).apply("tanh")
            return substitute(curve, {x: x - response.peak}) * (1 + nudge)

        return {"root": for_root, "distance": lambda _, gap: gap, "convolve": for_convolve}

    def to_json(self) -> dict[str, Any]:
        responses = {name: response.to_json() for name, response in self.responses}
        experiments = self.experiments and self.experiments.to_json()
        return {"responses": responses, "sizes": dict(self.sizes), "experiments": experiments}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Setup":
        sizes = tuple((name, float(size)) for name, size in saved["sizes"].items())
        if not all(0 < abs(size) < math.inf for _, size in sizes):
            raise ValueError("wrong size")
        responses = tuple((name, Response.from_json(own)) for name, own in saved["responses"].items())
        return cls(
            responses,
            sizes,
            Experiments.from_json(saved["experiments"]) if saved.get("experiments") else None,
        )


@lru_cache(maxsize=256)
def lag_of(convolution: Node, symbols: tuple[str, ...]) -> str:
    """The column along which a curve is convolved."""
    found = [node.value for node in walk(convolution.args[0]) if node.op == "name" and node.value in symbols]
    if len(found) != 1:
        raise InputError("convolve takes a curve in one column, so move any other column outside it.")
    return found[0]


def x_range(system: System, table: Table, selection: Selection) -> tuple[float, float]:
    """Over the rows that are fitted, where x may be a column or a definition."""
    x, ends = system.written_out(system.graph.name("x")), []
    for _, own, member in curves_in(table, selection):
        if set(names_in(x)) <= set(member.binding.symbols) and (rows := _usable_rows(own, member)).count:
            values = evaluate(x, dict(zip(member.binding.symbols, rows.x)))
            ends += [float(np.min(values)), float(np.max(values))]
    if not (ends and -math.inf < min(ends) < max(ends) < math.inf):
        raise InputError("A spline needs rows at two x or more, and an x with no parameter in it.")
    return min(ends), max(ends)


def _usable_rows(table: Table, selection: Selection) -> Rows:
    """A row at fault is left for the fit to refuse."""
    lenient = copy.copy(selection)
    lenient.lenient = True
    return lenient.rows(table)


def _rough_size(rows: Rows, inputs: int) -> float:
    """The largest value of y and of so many inputs, with its sign.

    It is rounded down to a half power of two, so that like data share a model.
    """
    ends = rows.extent.tolist() if rows.count else [[0.0]] * len(rows.columns)
    largest = max((end for pair in (*ends[:inputs], ends[rows.inputs]) for end in pair), key=abs)
    return math.copysign(2 ** (math.floor(2 * math.log2(abs(largest))) / 2), largest) if largest else 1.0


def _response(table: Table, selection: Selection, lag: str, symbol: str) -> Response:
    """From all rows, since `where` selects afterwards; but if those hold several responses, from the rows kept."""
    binding, column = selection.binding, selection.binding.responses[symbol]
    x = selection.input(table, binding.columns[binding.symbols.index(lag)])
    values = table.numbers(column)
    if len(values) != len(x) or values.dtype.kind != "f":
        raise InputError(f"The response {column} must hold a number for each row.")
    try:
        return _remembered(column, x.tobytes(), values.tobytes())
    except InputError:
        if selection.where is None:
            raise
    kept = selection.kept(table, None, len(x))
    return Response.of(column, x[kept], values[kept])


@lru_cache(maxsize=4)
def _remembered(name: str, x: bytes, values: bytes) -> Response:
    """One response often serves many fits."""
    return Response.of(name, np.frombuffer(x), np.frombuffer(values))

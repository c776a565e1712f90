"""A formula taken as a function of all of its names."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, evaluate_all, walk
from gradfit.formula.parser import parse
from gradfit.text import listing


class Function:
    """A function of several variables, given as a formula.

    A point has a number for each of `names`. `value` and `gradient` also take a row of numbers for each.
    """

    def __init__(self, text: Any) -> None:
        if not isinstance(text, str):
            raise InputError(f'Expected a formula as text, such as "x^2 + y^2", not {type(text).__name__}.')
        formula = parse(text)
        if formula.left is not None and (formula.left.op != "name" or formula.left.value in formula.names):
            raise InputError(
                "This is an equation, not a function. Give one side, or subtract one from the other."
            )
        if len(formula.names) > limits.PARAMETERS:
            raise InputError(f"A formula may have at most {limits.PARAMETERS:,} variables. Use fewer.")
        self.text, self.root, self.names = text[formula.right_begin :].strip(), formula.right, formula.names
        self.nodes = walk(self.root)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text,)

    @cached_property
    def partials(self) -> list[Node]:
        return differentiate(self.root, self.names)

    @cached_property
    def gradient_nodes(self) -> list[Node]:
        return walk(self.root, *self.partials)

    def node_values(self, nodes: list[Node], point: Any) -> dict[Node, Any]:
        return evaluate_all(nodes, dict(zip(self.names, np.asarray(point, np.float64))).__getitem__)

    def value(self, point: Any) -> np.ndarray:
        return self.node_values(self.nodes, point)[self.root] + np.zeros(np.shape(point)[1:])

    def gradient(self, point: Any) -> np.ndarray:
        values, gradient = self.node_values(self.gradient_nodes, point), np.empty(np.shape(point))
        for k, node in enumerate(self.partials):
            gradient[k] = values[node]
        return gradient

    def check_names(self, names: Iterable[str], what: str) -> None:
        for name in set(names).difference(self.names):
            raise InputError(
                f"{what} names {name!r}, which is not in the formula. Its variables are: "
                f"{listing(self.names) or 'none'}."
            )

    def point(self, values: Mapping[str, float], what: str, default: float | None = None) -> np.ndarray:
        self.check_names(values, what)
        if default is None and (missing := [name for name in self.names if name not in values]):
            raise InputError(f"{what} gives no value for {listing(missing)}. Give one for each variable.")
        return np.array([values.get(name, default) for name in self.names], np.float64)

    def named(self, values: np.ndarray) -> dict[str, float]:
        return dict(zip(self.names, (values + 0.0).tolist()))

    def place(self, point: np.ndarray) -> str:
        return listing([f"{name} = {value:.10g}" for name, value in self.named(point).items()])


def as_fraction(value: float, largest_denominator: int) -> tuple[Fraction, bool] | None:
    """The fraction that a constant was written as, and whether it is a multiple of pi."""
    for unit, largest in ((1.0, largest_denominator), (math.pi, 12)):
        if abs(value) < 1e6:
            fraction = Fraction(value / unit).limit_denominator(largest)
            if abs(fraction * unit - value) <= 2.3e-16 * abs(value):
                return fraction, unit != 1.0
    return None

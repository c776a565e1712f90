"""A quantity that is derived from the parameters, and its error."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.formula.complex import IMAGINARY, in_parts
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Graph, evaluate_all, graft, walk
from gradfit.formula.parser import parse_expression, parse_statements
from gradfit.formula.structure import factors_of, linear_parameters
from gradfit.formula.system import own_names
from gradfit.formula.tokens import quote
from gradfit.inference.solution import Solution
from gradfit.models.model import Model
from gradfit.models.parameters import Parameters
from gradfit.noise.base import around
from gradfit.text import listing


class Quantity:
    """A parameter, one of a named model's quantities, or any formula in the parameters."""

    def __init__(self, model: Model, parameters: Parameters, text: str) -> None:
        self.parameters, graph = parameters, Graph()
        written = (
            parse_statements(quote(text) if text in (*parameters.names, *model.defined) else text)
            if isinstance(text, str)
            else ()
        )
        if len(written) != 1 or written[0].left:
            parse_expression(text)  # which says what is wrong with it
        meanings = {}
        for name in written[0].names:
            nodes = () if name in parameters.names else model.defined.get(name, ())  # hill is both
            if not set(own_names(*nodes) if nodes else [name]) <= set(parameters.names):
                raise InputError(
                    f"{name!r} is not a parameter. Use: {listing([*parameters.names, *model.derived])}."
                )
            if nodes:
                real, *imaginary = graft(nodes, graph, {})
                meanings[written[0].right.graph.name(name)] = sum(
                    (part * graph.name(IMAGINARY) for part in imaginary), real
                )
        value = in_parts(graft([written[0].right], graph, meanings)[0])
        if not value.is_real or any(node.op in ("call", "convolve") for node in walk(value.re)):
            raise InputError(
                f"{text} is not one real number. If it is complex, take re, im, abs or arg of it."
            )
        self.root = value.re
        self.free = [name for name in own_names(self.root) if name in parameters.free]
        self.gradient = differentiate(self.root, self.free)
        self.nodes = walk(self.root, *self.gradient)

    @property
    def is_linear(self) -> bool:
        return len(linear_parameters(self.root, self.free)) == len(self.free)

    @property
    def follows_one_parameter(self) -> bool:
        """Without being that parameter."""
        return len(self.free) == 1 and self.root.op != "name"

    @property
    def is_dose(self) -> bool:
        """Whether it is a positive multiple of a parameter such as an EC50, whose sign the formula sets."""
        factors = [part for part in factors_of(self.root) if part.op not in ("number", "pow", "exp")]
        return bool(factors) and all(part.value in self.parameters.roles.doses for part in factors)

    @np.errstate(all="ignore")
    def around(self, values: Any, errors: Any, reach: Any) -> np.ndarray:
        """The ends that lie `reach` errors away: for a dose, in the logarithm."""
        ends = np.array(around(values, errors, reach))
        return np.where(values > 0, values * np.exp(ends / values - 1), ends) if self.is_dose else ends

    def of(self, params: Mapping[str, Any]) -> tuple[Any, list[Any]]:
        """The value, and the slope by each of `free`. Arrays of parameters give arrays."""
        values = evaluate_all(self.nodes, lambda name: np.float64(params[name]))
        return values[self.root], [values[node] for node in self.gradient]

    def at(self, point: np.ndarray, exact_values: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The value, and the gradient in the solver's basis."""
        parameters = self.parameters
        value, slopes = self.of(parameters.named(point, exact_values))
        gradient = np.zeros(parameters.size)
        gradient[[parameters.places[name] for name in self.free]] = slopes
        return float(value), parameters.gradient(point, gradient)


@lru_cache(maxsize=256)
def _quantity(model: Model, parameters: Parameters, text: str) -> Quantity:
    return Quantity(model, parameters, text)


def quantity_in(model: Model, parameters: Parameters, text: Any) -> Quantity:
    """Made once, since reports and tables ask for the same ones again and again."""
    return (_quantity if isinstance(text, str) else Quantity)(model, parameters, text)


def derive(solution: Solution, text: str) -> tuple[float, float]:
    value, gradient = quantity_in(solution.model, solution.parameters, text).at(
        solution.estimate.point, solution.estimate.exact_values
    )
    with np.errstate(all="ignore"):
        error = float(solution.assessed.error_of(gradient[:, None])[0])
    return value, math.inf if math.isnan(error) else error

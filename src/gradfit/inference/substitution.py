"""A derived quantity's interval as a parameter's. That is quicker than holding the quantity by a penalty, and surer."""

import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Graph, Node, evaluate, graft, substitute
from gradfit.formula.structure import linear_parameters
from gradfit.inference.quantity import Quantity
from gradfit.models.formula import TapeEvaluator
from gradfit.models.parameters import Parameters
from gradfit.solvers.problem import Problem

OPEN = (-math.inf, math.inf)
OneOrMany = TypeVar("OneOrMany", bound=Problem)


@np.errstate(all="ignore")
def through_parameter(quantity: Quantity, params: Mapping[str, Any], ends: np.ndarray) -> np.ndarray:
    """The ends of a quantity of one parameter, from that one's. They are NaN unless it only rises or only falls."""
    name = quantity.free[0]
    centre, shares = params[name], np.array([0.75, 0.5, 0.25]).reshape(-1, *[1] * (ends.ndim - 1))
    size = np.abs(centre) + np.abs(np.nan_to_num(ends - centre, posinf=0.0, neginf=0.0)).max(axis=0)
    low, high = np.where(np.isinf(ends), np.sign(ends) * 8 * size, ends - centre)
    path = np.array([ends[0], *(centre + shares * low), centre, *(centre + shares[::-1] * high), ends[1]])
    values = evaluate(quantity.root, {**params, name: path})
    rises, falls = (values[1:] >= values[:-1]).all(axis=0), (values[1:] <= values[:-1]).all(axis=0)
    return np.where(rises | falls, np.sort(values[[0, -1]], axis=0), np.nan)


def is_plain(problem: Problem) -> bool:
    """Whether its formula can be rewritten."""
    is_formula = type(problem.evaluator) is TapeEvaluator and problem.parameters.as_written
    return is_formula and not (
        problem.further or problem.noise.has_own_likelihood or problem.parameters.roles.breaks
    )


def pivot_of(problem: Problem, quantity: Quantity) -> str | None:
    """A parameter for which the quantity can be solved, and which has no bounds to lose."""
    unbounded = [name for name in quantity.free if problem.ranges.get(name, OPEN) == OPEN]
    pivots = [name for name in unbounded if linear_parameters(quantity.root, [name])]
    if not quantity.is_linear:  # a term that had to make up for the others could leap far from the data
        graph = quantity.root.graph
        pivots = [
            name for name in pivots if substitute(quantity.root, {graph.name(name): graph.zero}) is graph.zero
        ]
    return pivots[0] if pivots and is_plain(problem) else None


def in_place_of(pivot: str, problem: OneOrMany, quantity: Quantity) -> OneOrMany:
    """The same problem, in which that parameter stands for the quantity."""
    graph = Graph()
    expression, root = (
        graft([node], graph, {})[0] for node in (problem.parameters.expression, quantity.root)
    )
    leaf = graph.name(pivot)
    solved = (leaf - substitute(root, {leaf: graph.zero})) / differentiate(root, [pivot])[0]
    return rewritten(problem, substitute(expression, {leaf: solved}), problem.parameters.fixed)


def rewritten(problem: OneOrMany, expression: Node, fixed: tuple[str, ...]) -> OneOrMany:
    old = problem.parameters
    linear = linear_parameters(expression, [name for name in old.names if name not in fixed])
    new = Parameters(old.names, fixed, linear, expression, old.columns)
    return problem.but(
        evaluator=TapeEvaluator(problem.model, new), parameters=new, bounds=new.bounds(problem.ranges)
    )

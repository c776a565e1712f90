"""Whether a fit's x axis is logarithmic, when the user has not said."""

import numpy as np

from gradfit.formula.graph import Node, names_in, walk
from gradfit.formula.structure import polynomial_coefficients
from gradfit.inference.parts import expression_of, whole_of
from gradfit.inference.solution import Solution
from gradfit.pictures.scales import spans_decades


def wants_log_x(solution: Solution, along: int, x: np.ndarray) -> bool:
    """Over two decades, or for a dose, over one. `along` is the column's place, and `x` may be empty."""
    parameters, column = solution.parameters, solution.model.columns[along]
    if not parameters.as_written:
        return False
    if spans_decades(x):  # a straight line should look straight
        return not (parameters.is_linear and polynomial_coefficients(expression_of(solution), column))
    low, high = solution.extent[along]
    is_wide = spans_decades(x, 1) if len(x) else 0 <= 10 * low < high
    is_formula = whole_of(solution).evaluator.is_compiled
    return bool(is_wide and is_formula and _is_dose(expression_of(solution), column))


def _is_dose(root: Node, column: str) -> bool:
    """A sigmoid in the dose's logarithm divides by that logarithm, or by a fitted power of the dose."""
    divisors = [node.args[1] for node in walk(root) if node.op == "div"]
    return any(
        (node.op in ("log", "log10") or (node.op == "pow" and node.args[1].uses))
        and column in names_in(node.args[0])
        for node in walk(*divisors)
    )

"""Saying why no fit can exist: a row outside the formula's domain."""

import numpy as np

from gradfit.data.rows import Rows
from gradfit.data.stack import CURVE
from gradfit.errors import InputError
from gradfit.formula.graph import evaluate_all, walk
from gradfit.formula.printing import node_text
from gradfit.solvers.problem import Problem


def undefined_everywhere(problem: Problem, point: np.ndarray) -> InputError:
    """The error for a model that had no finite loss at any start. It names a row and the term at fault."""
    parameters, source = problem.parameters, problem.source
    rows = source if isinstance(source, Rows) else source.sample(8_192)
    columns = rows.x
    with np.errstate(all="ignore"):
        table = problem.evaluator.on_rows(rows, point, parameters.size)
    wrong = ~np.isfinite(table[0])
    if not wrong.any():
        if problem.noise.power and (at_zero := (table[0] * rows.y <= 0) & (rows.y != 0)).any():
            return InputError(
                "This loss needs a curve on the data's side of zero, and none was found for "
                f"{rows.place(int(at_zero.argmax()))}. "
                "Add an offset to the model, leave that row out with where, or use another loss."
            )
        if np.isfinite(table).all():
            return InputError("The squared residuals overflow. Divide y by a power of ten.")
        wrong = ~np.isfinite(table).all(axis=0)
    if trouble := problem.model.trouble(problem.evaluator, rows, point):
        return InputError(f"No start tried gave a value in every row. {trouble}, or give another start.")
    if not problem.evaluator.is_compiled or parameters.hints is not parameters.expression:
        place, kind = (
            rows.place(int(wrong.argmax())),
            "model" if problem.evaluator.is_compiled else "function",
        )
        return InputError(
            f"The {kind} is not finite in {place} for any start tried. Give a start where it is."
        )
    values = {**parameters.by_name(point), **dict(zip(parameters.columns, columns))}
    nodes = walk(parameters.expression)
    found = evaluate_all(nodes, values.__getitem__)
    free = parameters.expression.graph.bits(parameters.free)
    faults = [(node, wrong & ~np.isfinite(found[node])) for node in nodes]
    faults = [(node, at) for node, at in faults if at.any()] or [(parameters.expression, wrong)]
    node, at = min(faults, key=lambda fault: bool(fault[0].uses & free))
    index = int(at.argmax())
    where = ", ".join(
        f"{name} = {column[index]:g}"
        for name, column in zip(parameters.columns[:4], columns)
        if name != CURVE
    )
    term = node_text(node)[:200]
    return InputError(
        f"{term} has no finite value in {rows.place(index)}, where {where}"
        f"{', for any parameters tried' if node.uses & free else ''}. "
        "Leave such rows out with where, or change the formula."
    )

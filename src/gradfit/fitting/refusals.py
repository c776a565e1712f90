"""Saying why no fit can exist: a row outside the formula's domain, or a parameter that float64 cannot hold."""

import math

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.errors import InputError
from gradfit.fitting.policy import Automatic
from gradfit.formula.graph import evaluate_all, walk
from gradfit.formula.printing import node_text
from gradfit.formula.tokens import quote
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import is_poor


def undefined_everywhere(problem: Problem, point: np.ndarray) -> InputError:
    """The error for a model that had no finite loss at any start. It names a row and the term at fault."""
    plan, source = problem.plan, problem.source
    rows = source if isinstance(source, Rows) else source.sample(8_192)
    columns = rows.x
    with np.errstate(all="ignore"):
        table = plan.program.evaluate(columns, point, plan.size)
    wrong = ~np.isfinite(table[0])
    if not wrong.any():
        if problem.noise_power and (at_zero := (table[0] <= 0) & (rows.y != 0)).any():
            return InputError(
                f"This loss needs a curve above zero, and none was found for {rows.place(int(at_zero.argmax()))}. "
                "Add an offset to the model, leave that row out with where, or use another loss."
            )
        if np.isfinite(table).all():
            return InputError("The squared residuals overflow. Divide y by a power of ten.")
        wrong = ~np.isfinite(table).all(axis=0)
    if plan.model.function:
        place = rows.place(int(wrong.argmax()))
        return InputError(
            f"The function is not finite in {place} for any start tried. Give a start where it is."
        )
    values = {**dict(zip(plan.inputs, point)), **dict(zip(plan.model.columns, columns))}
    nodes = walk(plan.root)
    found = evaluate_all(nodes, values.__getitem__)
    free = plan.root.graph.bits(plan.free)
    faults = [(node, wrong & ~np.isfinite(found[node])) for node in nodes]
    faults = [(node, at) for node, at in faults if at.any()] or [(plan.root, wrong)]
    node, at = min(faults, key=lambda fault: bool(fault[0].uses & free))
    index = int(at.argmax())
    where = ", ".join(f"{name} = {column[index]:g}" for name, column in zip(plan.model.columns[:4], columns))
    term = node_text(node)[:200]
    return InputError(
        f"{term} has no finite value in {rows.place(index)}, where {where}"
        f"{', for any parameters tried' * bool(node.uses & free)}. "
        "Leave such rows out with where, or change the formula."
    )


def check_representable(problem: Problem, estimate: Estimate, names: tuple[str, ...]) -> None:
    """Refuse a fit that failed only because x is far from zero: a*exp(-x/2) over years needs a = 1e434."""
    plan = problem.plan
    if problem.source.inputs != 1 or plan.model.function or plan.orthogonal or not plan.roles.has_exponential:
        return
    low, high = problem.source.extent[0]
    if min(abs(low), abs(high)) < 2 * (high - low) or low * high <= 0 or low == high:
        return
    if math.isfinite(estimate.loss) and not is_poor(problem, estimate) and not _is_extreme(estimate):
        return
    unit = 10.0 ** math.floor(math.log10(high - low))
    origin = math.floor(low / unit) * unit
    rows = problem.source.sample(1_000)
    shifted = Rows(np.array([rows.columns[0] - origin, *rows.columns[1:]]), 1)
    near = Automatic(problem.but(source=shifted), {}, patience=2).solve()
    if not math.isfinite(near.loss) or near.loss > 0.9 * problem.but(source=rows).loss_at(
        estimate.point, near.robust_scale
    ):
        return
    # The shifted fit is the same curve only if some exponential would overflow on the way back.
    values = {**dict(zip(plan.inputs, near.point)), plan.model.columns[0]: np.array([low, high])}
    found = evaluate_all(plan.roles.nodes, values.__getitem__)
    with np.errstate(all="ignore"):
        sizes = [
            np.abs(np.log(np.abs(found[node]))).max()
            for node in plan.roles.nodes
            if node.op in ("exp", "pow")
        ]
    if max(sizes) > 620:
        x = quote(names[0])
        raise InputError(
            f"A parameter would be too large or too small for float64, because {x} is far from zero. "
            f"Write ({x} {'-+'[origin < 0]} {abs(origin):.15g}) in place of {plan.model.columns[0]} in the formula."
        )


def _is_extreme(estimate: Estimate) -> bool:
    return any(value and not 1e-260 < abs(value) < 1e260 for value in estimate.point.tolist())

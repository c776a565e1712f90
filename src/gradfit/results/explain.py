"""The working of a fit: its loss, the gradient of that, the update rule, and the first steps in numbers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gradfit.calculus.function import Function
from gradfit.data.rows import Rows
from gradfit.descent.methods import Descent
from gradfit.descent.runner import new_run, position, ridge_weights, run_textbook, with_ridge
from gradfit.engine.epochs import run_epoch
from gradfit.engine.sweep import LOSS, SUMS
from gradfit.errors import InputError
from gradfit.formula.parser import parse
from gradfit.formula.printing import replace_names
from gradfit.formula.tokens import quote
from gradfit.inference.solution import Solution
from gradfit.results.equation import left_side
from gradfit.solvers.plan import plan_for
from gradfit.solvers.problem import Problem
from gradfit.tables.table import listing
from gradfit.text import aligned

STEPS = 3
_MOST_PARAMETERS = 8

# A row's loss, and half of its derivative by the prediction f.
_LOSSES = {
    "squares": ("(f - y)²", "(f - y)", ""),
    "huber": (
        "ρ(f - y)",
        "ψ(f - y)",
        "ρ(r) is r² up to 1.345 scales from the curve, and straight beyond; ψ = ρ'/2",
    ),
    "cauchy": ("ρ(f - y)", "ψ(f - y)", "ρ(r) = c²*log(1 + r²/c²), where c is 2.385 scales; ψ = ρ'/2"),
    "relative": ("2*(y/f - 1 - log(y/f))", "(f - y)/f²", ""),
    "poisson": ("2*(y*log(y/f) - y + f)", "(f - y)/f", ""),
}
_MARQUARDT = (
    "θ ← θ - (H + λ*D)⁻¹ g",
    "Levenberg–Marquardt: H is the curvature of J, from the same derivatives of f, and D is diagonal.",
    "λ grows after a step that disappoints, which turns the next one towards plain gradient descent.",
)
_SELF_TUNED = (
    "With no learning rate, the rule works in coordinates where J is a round bowl, and sets its own rate."
)


class _Stop(NamedTuple):
    """A point on the way, and the rows from which the next step takes its gradient."""

    step: int
    point: np.ndarray
    batch: Problem


def explain(solution: Solution) -> str:
    problem = solution.with_rows("an explanation")
    if solution.plan.orthogonal:  # show the coefficients that the user wrote, not the solver's
        problem = problem.but(plan=plan_for(solution.plan.model, (), False), settings=())
    blocks = {"The loss": _loss_lines(solution)}
    if problem.plan.size:
        names = [name for name in solution.params() if name in problem.plan.free]
        blocks["Its gradient, g"] = _gradient_lines(solution, problem, names)
        blocks[f"The update rule, for θ = ({listing(names, _MOST_PARAMETERS)})"] = _rule_lines(solution)
        blocks["The first steps"] = _step_lines(solution, problem, names[:_MOST_PARAMETERS])
    return "\n\n".join("\n  ".join([heading, *lines]) for heading, lines in blocks.items())


def _written(solution: Solution, formula: str) -> str:
    """In the table's own names for its columns."""
    return replace_names(parse(formula), dict(zip(solution.plan.model.columns, map(quote, solution.columns))))


def _weight(solution: Solution) -> str:
    is_outside = not solution.robust
    return {"": "", "sigma": "(1/sigma²)*", "weights": "weight*"}[solution.weighting] * is_outside


def _loss_lines(solution: Solution) -> list[str]:
    model, (loss, _, legend) = solution.plan.model, _LOSSES[solution.loss]
    penalty = " + ridge*Σ θ², a bare constant aside" * bool(solution.method and solution.method.ridge)
    curve = f"{model.text}(…)" if model.function else _written(solution, model.text)
    target = f" and y = {left_side(solution)}" * (left_side(solution) != "y")
    lines = [
        f"J = (1/n) Σ {_weight(solution)}{loss}{penalty}, over n = {solution.counts.used:,} rows",
        f"where f = {curve}{target}",
    ]
    if legend and solution.weighting:
        legend += "; each residual is first scaled by the root of its weight"
    return lines + [legend] * bool(legend)


def _gradient_lines(solution: Solution, problem: Problem, names: list[str]) -> list[str]:
    from gradfit.calculus.written import derivative_texts

    model, shown = solution.plan.model, names[:_MOST_PARAMETERS]
    try:
        slopes = {} if model.function else derivative_texts(Function(_written(solution, model.text)), shown)
    except InputError:  # too long to show
        slopes = {}
    ridges = (
        dict(zip(problem.plan.free, ridge_weights(problem, solution.method.ridge))) if solution.method else {}
    )
    lines = []
    for name in shown:
        slope = slopes.get(name, f"∂f/∂{name}")
        factor = "" if slope == "1" else f"*({slope})" if " " in slope or slope[0] == "-" else f"*{slope}"
        penalty = f" + 2*ridge*{name}" * bool(ridges.get(name))
        lines.append(f"∂J/∂{name} = (2/n) Σ {_weight(solution)}{_LOSSES[solution.loss][1]}{factor}{penalty}")
    return lines + [f"and {len(names) - len(shown):,} more"] * (len(names) > len(shown))


def _batch_size(solution: Solution) -> int:
    return min((solution.method and solution.method.batch_size) or solution.counts.used, solution.counts.used)


def _rule_lines(solution: Solution) -> list[str]:
    method, batch = solution.method, _batch_size(solution)
    if method is None:
        return list(_MARQUARDT)
    settings = {"rate": method.learning_rate} | {
        symbol: getattr(method, name, None)
        for symbol, name in {
            "momentum": "momentum",
            "ρ": "rho",
            "β₁": "beta1",
            "β₂": "beta2",
            "ε": "epsilon",
        }.items()
    }
    values = ", ".join(f"{symbol} = {value:g}" for symbol, value in settings.items() if value is not None)
    lines = [method.update, f"with {values}" if method.learning_rate else _SELF_TUNED]
    if method.decay:
        lines.append(f"In epoch k, from 0, the rate is divided by 1 + {method.decay:g}*k.")
    if batch < solution.counts.used:
        rows = "one row" if batch == 1 else f"{batch:,} rows"
        lines.append(
            f"Each step takes g from {rows}, {'shuffled each epoch' if method.shuffle else 'in order'}."
        )
    return lines


def _step_lines(solution: Solution, problem: Problem, names: list[str]) -> list[str]:
    method, scale, plan = solution.method, solution.estimate.robust_scale, problem.plan
    entries = [solution.step(entry) for entry in solution.estimate.history[: STEPS + 1]]
    stops = [_Stop(e.step, problem.point([e.params[name] for name in plan.free]), problem) for e in entries]
    in_batches = _batch_size(solution) < solution.counts.used
    if method and method.learning_rate and in_batches and stops:
        stops, in_batches = _batch_stops(problem, method, stops[0].point, scale), False
    ridge, lookahead = (method.ridge, method.memory[0] * method.looks_ahead) if method else (0.0, 0.0)
    lookahead *= bool(method and method.learning_rate)
    places = [plan.places[name] for name in names]
    rows = [["epoch" if in_batches else "step", "J", *names, *[f"∂J/∂{name}" for name in names]]]
    for before, stop in zip([*stops[:1], *stops], stops):
        probe = stop.point + lookahead * (stop.point - before.point)
        probe[: plan.size] = probe[: plan.size].clip(*problem.limits)
        loss = with_ridge(problem, ridge).summarise(stop.point, 0, scale)[LOSS] / problem.source.count
        slopes = _gradient(with_ridge(stop.batch, ridge), probe, scale)
        rows.append(
            [str(stop.step), *[f"{v + 0.0:.6g}" for v in (loss, *stop.point[places], *slopes[places])]]
        )
    lines = aligned(rows).splitlines()
    if stops and stops[0].batch is not problem:
        lines.append("J is over all rows; the gradient is over the rows of the next step.")
    if method is None and not solution.started and plan.linear < plan.size:
        lines.append("Step 0 is where the search for a start left off.")
    return lines


def _gradient(problem: Problem, point: np.ndarray, scale: float) -> np.ndarray:
    side = problem.plan.size + 1
    triangle = problem.summarise(point, side - 1, scale)[SUMS:].reshape(side, side)
    with np.errstate(all="ignore"):
        return -2 * triangle[:, -1] @ triangle[:, :-1] / problem.source.count


def _batch_stops(problem: Problem, method: Descent, start: np.ndarray, scale: float) -> list[_Stop]:
    """The history holds only whole epochs. An epoch on the first k batches ends where step k did."""
    rows, size = problem.source, method.batch_size or 1
    assert isinstance(rows, Rows)
    order = np.arange(rows.count)
    if method.shuffle:
        run = new_run(problem, method, start, scale)
        run_epoch(run, 0)  # deals the rows, and takes no step
        order = run.jobs[0].arrays.order[: rows.count]
    one_epoch, stops, point = replace(method, epochs=1, shuffle=False), [], start
    for step, first in enumerate(range(0, rows.count, size)[: STEPS + 1]):
        if step:
            so_far = problem.but(source=rows.take(order[:first]))
            run = new_run(so_far, one_epoch, start, scale)
            run_textbook(so_far, one_epoch, run, None)
            point = position(so_far, run)
        stops.append(_Stop(step, point, problem.but(source=rows.take(order[first : first + size]))))
    return stops

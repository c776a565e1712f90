"""The working of a fit: its loss, the gradient of that, the update rule, and the first steps in numbers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gradfit.data.rows import Rows
from gradfit.descent.methods import Descent
from gradfit.descent.runner import new_run, position, ridge_weights, run_textbook, with_ridge
from gradfit.engine.epochs import run_epoch
from gradfit.formula.tokens import quote
from gradfit.inference.solution import Solution
from gradfit.models.system import SystemModel
from gradfit.results.equation import left_side
from gradfit.solvers.problem import Problem
from gradfit.text import aligned, listing

STEPS = 3
_MOST_PARAMETERS = 8

_MARQUARDT = (
    "θ ← θ - (H + λ*D)⁻¹ g",
    "Levenberg–Marquardt: H is the curvature of J, from the same derivatives of f, and D is diagonal.",
    "λ grows after a step that disappoints, which turns the next one towards plain gradient descent.",
)
_SETTINGS = {
    "rate": "learning_rate",
    "momentum": "momentum",
    "ρ": "rho",
    "β₁": "beta1",
    "β₂": "beta2",
    "ε": "epsilon",
}
_SELF_TUNED = (
    "With no learning rate, the rule works in coordinates where J is a round bowl, and sets its own rate."
)


class _Iterate(NamedTuple):
    """A point on the way, and the rows from which the next step takes its gradient."""

    step: int
    point: np.ndarray
    batch: Problem


def explain(solution: Solution) -> str:
    problem = solution.with_rows("an explanation")
    problem = problem.as_written()  # show the coefficients that the user wrote, not the solver's
    blocks = {"The loss": _loss_lines(solution)}
    if problem.parameters.size:
        names = [name for name in solution.params() if name in problem.parameters.free]
        blocks["Its gradient, g"] = _gradient_lines(solution, problem, names)
        blocks[f"The update rule, for θ = ({listing(names, _MOST_PARAMETERS)})"] = _rule_lines(solution)
        blocks["The first steps"] = _step_lines(solution, problem, names[:_MOST_PARAMETERS])
    return "\n\n".join("\n  ".join([heading, *lines]) for heading, lines in blocks.items())


def _columns(solution: Solution) -> dict[str, str]:
    """The table's own names for the formula's columns."""
    return dict(zip(solution.model.columns, map(quote, solution.columns)))


def _model_lines(solution: Solution) -> list[str]:
    """What f and y stand for."""
    model, left = solution.model, left_side(solution)
    if not isinstance(model, SystemModel):
        return [
            f"where f = {model.written(_columns(solution))}" + ("" if left == "y" else f" and y = {left}")
        ]
    outputs, lines = model.system.outputs, []
    if measured := [output.name for output in outputs if output.left]:
        lines.append(f"f is the model's value of {listing(measured)}, and y the measured one")
    if model.has_shape:
        lines.append("f - y is a row's distance from the nearest point of the shape")
    if any(output.is_complex for output in outputs):
        lines.append("a complex row gives two values, its real and its imaginary part")
    if solved := [output.name for output in outputs if output.value.op == "root"]:
        lines.append(f"{listing(solved)} is solved for in each row, and so are its derivatives")
    statements = model.equation(left, {}, _columns(solution)).splitlines()
    return [f"where {lines[0]}", *lines[1:], "in the model", *[f"  {line}" for line in statements]]


def _loss_lines(solution: Solution) -> list[str]:
    noise = solution.noise
    penalty = " + ridge*Σ θ², a bare constant aside" if solution.method and solution.method.ridge else ""
    counted = "values" if solution.model.curve_count > 1 else "rows"
    lines = [
        f"J = (1/n) Σ {noise.weight_text()}{noise.row_loss}{penalty}, over n = {solution.counts.used:,} {counted}",
        *_model_lines(solution),
    ]
    if solution.noisy_inputs:
        loss = "ρ(d)" if noise.is_robust else "d²"
        lines[0] = (
            f"J = (1/n) Σ {loss}, d² = (f - y)²/sigma² + (δ/sigma_x)², over n = {solution.counts.used:,} rows"
        )
        lines.append(
            f"f is taken at {listing([f'{quote(name)} + δ' for name in solution.noisy_inputs])}, where each row's δ "
            "makes its own share of J least; so δ adds no term to the gradient"
        )
    lines += noise.legend_lines()
    if solution.priors:
        terms = " + ".join(f"(({name} - {mean:g})/{sd:g})²" for name, (mean, sd) in solution.priors.items())
        weight = solution.assessed.error_scale**2 * noise.profile_factor(solution.assessed)
        lines.append(f"The priors add ({weight:.4g}/n)*({terms}) to J, and its derivatives to g.")
    return lines


def _gradient_lines(solution: Solution, problem: Problem, names: list[str]) -> list[str]:
    shown, ridge = names[:_MOST_PARAMETERS], solution.method.ridge if solution.method else 0.0
    derivatives = solution.model.derivatives(_columns(solution), shown)
    ridges, lines = dict(zip(problem.parameters.free, ridge_weights(problem, ridge))), []
    for name in shown:
        partial = derivatives.get(name, f"∂f/∂{name}")
        bracketed = f"({partial})" if " " in partial or partial[0] == "-" else partial
        factor = "" if partial == "1" else f"*{bracketed}"
        penalty = f" + 2*ridge*{name}" if ridges[name] else ""
        lines.append(
            f"∂J/∂{name} = (2/n) Σ {solution.noise.weight_text()}{solution.noise.row_psi}{factor}{penalty}"
        )
    return [*lines, f"and {len(names) - len(shown):,} more"] if len(names) > len(shown) else lines


def _rule_lines(solution: Solution) -> list[str]:
    method = solution.method
    if method is None:
        return list(_MARQUARDT)
    settings = {symbol: getattr(method, name, None) for symbol, name in _SETTINGS.items()}
    values = ", ".join(f"{symbol} = {value:g}" for symbol, value in settings.items() if value is not None)
    lines = [method.update, f"with {values}" if method.learning_rate else _SELF_TUNED]
    if method.decay:
        lines.append(f"In epoch k, from 0, the rate is divided by 1 + {method.decay:g}*k.")
    if (batch := method.batch_of(solution.counts.used)) < solution.counts.used:
        rows = "one row" if batch == 1 else f"{batch:,} rows"
        order = "shuffled each epoch" if method.shuffle else "in order"
        lines.append(f"Each step takes g from {rows}, {order}.")
    return lines


def _step_lines(solution: Solution, problem: Problem, names: list[str]) -> list[str]:
    method, scale, parameters = solution.method, solution.estimate.robust_scale, problem.parameters
    entries = [solution.step(entry) for entry in solution.estimate.history[: STEPS + 1]]
    points = [problem.point([entry.params[name] for name in parameters.free]) for entry in entries]
    iterates = [_Iterate(entry.step, point, problem) for entry, point in zip(entries, points)]
    in_batches = method is not None and method.batch_of(solution.counts.used) < solution.counts.used
    if method and method.learning_rate and in_batches and iterates:
        iterates, in_batches = _batch_iterates(problem, method, iterates[0].point, scale), False
    ridge = method.ridge if method else 0.0
    lookahead = method.lookahead if method and method.learning_rate else 0.0
    places = [parameters.places[name] for name in names]
    rows = [["epoch" if in_batches else "step", "J", *names, *[f"∂J/∂{name}" for name in names]]]
    for before, iterate in zip([*iterates[:1], *iterates], iterates):
        probe = iterate.point + lookahead * (iterate.point - before.point)
        probe[: parameters.size] = probe[: parameters.size].clip(*problem.limits)
        loss = with_ridge(problem, ridge).summarise(iterate.point, 0, scale).loss / problem.source.count
        gradient = _gradient(with_ridge(iterate.batch, ridge), probe, scale)
        numbers = loss, *iterate.point[places], *gradient[places]
        rows.append([str(iterate.step), *[f"{number + 0.0:.6g}" for number in numbers]])
    lines = aligned(rows).splitlines()
    if iterates and iterates[0].batch is not problem:
        lines.append("J is over all rows; the gradient is over the rows of the next step.")
    if method is None and not solution.started and not parameters.is_linear:
        lines.append("Step 0 is where the search for a start left off.")
    return lines


def _gradient(problem: Problem, point: np.ndarray, scale: float) -> np.ndarray:
    triangle = problem.summarise(point, problem.parameters.size, scale).triangle
    with np.errstate(all="ignore"):
        return -2 * triangle[:, -1] @ triangle[:, :-1] / problem.source.count


def _batch_iterates(problem: Problem, method: Descent, start: np.ndarray, scale: float) -> list[_Iterate]:
    """The history holds only whole epochs. An epoch on the first k batches ends where step k did."""
    rows, size = problem.source, method.batch_size or 1
    assert isinstance(rows, Rows)
    order = np.arange(rows.count)
    if method.shuffle:
        run = new_run(problem, method, start, scale)
        run_epoch(run, 0)  # deals the rows, and takes no step
        order = run.jobs[0].arrays.order[: rows.count]
    one_epoch, iterates, point = replace(method, epochs=1, shuffle=False), [], start
    for step, first in enumerate(range(0, rows.count, size)[: STEPS + 1]):
        if step:
            so_far = problem.but(source=rows.take(order[:first]))
            run = new_run(so_far, one_epoch, start, scale)
            run_textbook(so_far, one_epoch, run, None)
            point = position(so_far, run)
        iterates.append(_Iterate(step, point, problem.but(source=rows.take(order[first : first + size]))))
    return iterates

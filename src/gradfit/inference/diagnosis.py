"""Diagnoses in plain words. A good fit has none."""

import math
from collections.abc import Iterator

import numpy as np

from gradfit.engine.state import BUDGET_SPENT, DIVERGED, STALLED
from gradfit.errors import Note
from gradfit.inference.solution import Solution
from gradfit.solvers.residuals import WHOLE_ROWS, f_score, faint_amplitudes, is_exact
from gradfit.tables.table import listing

_TRY = "Try a start or bounds, or a simpler model."
ENDINGS = {
    BUDGET_SPENT: "The descent used up its steps before it reached a minimum. " + _TRY,
    STALLED: "The descent could not go lower, yet its end is not a minimum. " + _TRY,
    DIVERGED: "The loss grew without limit, so the best point before that is reported.",
}


def diagnose(solution: Solution) -> tuple[Note, ...]:
    notes = [*solution.remarks]
    if missing := solution.counts.missing:
        rows = (
            "1 row has a missing value and was"
            if missing == 1
            else f"{missing:,} rows have a missing value and were"
        )
        notes.append(Note("rows_dropped", f"{rows} dropped."))
    if solution.estimate.status != DIVERGED:
        notes += [
            *_misfit(solution),
            *_undetermined(solution),
            *_at_bounds(solution),
            *_at_edges(solution),
            *_scatter(solution),
        ]
    return tuple(notes)


def _misfit(solution: Solution) -> Iterator[Note]:
    plan, estimate = solution.plan, solution.estimate
    if solution.misfit:
        started = ", or leave out the start" * solution.started
        yield Note(
            "misfit",
            "The residuals have structure, so the model does not describe the data and the errors are not to be "
            f"trusted. Look at the plot, then add a term or try the model 'auto'{started}.",
        )
    elif plan.linear < plan.size and estimate.converged and solution.dof > 4 and not is_exact(estimate):
        advice = "may describe noise. Look at the plot, then try a start, another model or more data."
        # The more rows there are, the stronger is the best that a search finds by chance.
        by_chance = math.sqrt(2 * math.log(estimate.rows)) + 0.7
        if _explains_nothing(solution):
            yield Note("misfit", f"The curve fits little better than a constant, so its parameters {advice}")
        elif not solution.started and (names := faint_amplitudes(plan, solution.assessed, by_chance)):
            yield Note(
                "misfit",
                f"The term with {listing(names)} is no stronger than chance would make it, so it {advice}",
            )


def _explains_nothing(solution: Solution) -> bool:
    """An F test against a constant. Each nonlinear parameter lets the search look further for a chance fit."""
    plan, estimate = solution.plan, solution.estimate
    if solution.loss != "squares" or not estimate.rss > 0.5 * estimate.variation:
        return False
    terms = max(solution.assessed.rank - 1, 1)
    ratio = (estimate.variation - estimate.rss) / terms / (estimate.rss / solution.dof)
    return f_score(ratio, terms, solution.dof) < min(2.4 + 0.6 * (plan.size - plan.linear), 4.5)


def _undetermined(solution: Solution) -> Iterator[Note]:
    plan, params, errors = solution.plan, solution.params(), solution.errors()
    if solution.dof <= 0 and not solution.noise_is_known:
        yield Note(
            "no_errors",
            "There are as many parameters as rows, so the curve passes through them and nothing is left to "
            "estimate errors from. Add rows, fix a parameter, or give sigma.",
        )
        return
    if names := [name for name, error in errors.items() if error == math.inf]:
        cause = (
            "the curve hardly changes with it"
            if len(names) == 1
            else "they trade off, or do not change the curve"
        )
        yield Note(
            "undetermined",
            f"The data do not determine {listing(names)}: {cause}. The curve itself is unaffected. "
            f"Fix {'it' if len(names) == 1 else 'one of them'}, or remove it from the formula.",
        )
    elif plan.linear < plan.size and (names := _barely_determined(solution, params, errors)):
        yield Note(
            "undetermined",
            f"The data barely determine {listing(names)}: very different values fit about as well. "
            "Measure over a wider range, fix or bound one, or use a simpler model.",
        )


def _barely_determined(solution: Solution, params: dict[str, float], errors: dict[str, float]) -> list[str]:
    """Scales that could as well be zero, and parameters that large errors tie to a nonlinear one."""
    plan, names = solution.plan, list(params)
    low, high = solution.bounds
    inside = {name for k, name in enumerate(plan.free) if low[k] < solution.estimate.point[k] < high[k]}
    vague = [name for name in names if errors[name] > abs(params[name]) and name in inside]
    weak = {name for name in vague if name in plan.roles.scales}
    nonlinear, phases = set(plan.free[plan.linear :]), plan.roles.phases
    for name in vague:
        tied = {names[k] for k in np.flatnonzero(np.abs(solution.correlation[names.index(name)]) > 0.998)}
        # A sharp rate leaves the amplitude at x = 0 vague if x is far from zero, and that does no harm.
        sharp = {other for other in tied & set(plan.roles.scales) if errors[other] < 0.3 * abs(params[other])}
        if len(tied) > 1 and (tied & nonlinear) - sharp and name not in phases:
            weak |= tied - sharp
    return [name for name in names if name in weak]


def _at_bounds(solution: Solution) -> Iterator[Note]:
    for name, value, *limits in zip(solution.plan.free, solution.estimate.point, *solution.bounds):
        if value in limits:
            yield Note(
                "at_bound",
                f"{name} ended on its {'lower' if value == limits[0] else 'upper'} bound, {value:g}, so its error "
                "holds on one side only: use its profile interval, or widen the bound.",
            )


def _at_edges(solution: Solution) -> Iterator[Note]:
    plan, problem, estimate = solution.plan, solution.problem, solution.estimate
    if not problem or estimate.rows > WHOLE_ROWS or plan.linear == plan.size or not estimate.converged:
        return
    for name in (
        plan.roles.positions[:20] if any(node.op in ("sqrt", "pow") for node in plan.roles.nodes) else ()
    ):
        nudge = (
            np.eye(len(estimate.point))[plan.places[name]]
            * 0.01
            * np.nan_to_num(solution.errors()[name], posinf=0)
        )
        curves = [
            plan.program.evaluate(problem.some_rows(WHOLE_ROWS).x, estimate.point + side * nudge)
            for side in (-1, 1)
        ]
        if np.isnan(curves).any():
            yield Note(
                "at_bound",
                f"{name} ended on the edge of the formula's domain, where its error means nothing: "
                "use its profile interval.",
            )


def _scatter(solution: Solution) -> Iterator[Note]:
    if not solution.noise_is_known or solution.dof <= 0 or not solution.estimate.converged:
        return
    ratio, freedom = solution.assessed.pearson / solution.dof, float(solution.dof)
    if solution.robust:
        ratio, freedom = solution.assessed.robust_scale**2, 0.35 * solution.dof
    elif solution.loss == "poisson":
        ratio, freedom = solution.dispersion
    if freedom < 1 or abs(f_score(ratio, freedom)) < 3.3 or 0.8 < ratio < 1.25:
        return
    factor = max(ratio, 1 / max(ratio, 1e-300)) ** 0.5
    size = f"{'too small' if ratio > 1 else 'too large'}, by a factor of about {factor:.2g}"
    if solution.loss != "poisson":
        yield Note(
            "chi2",
            f"Reduced chi-square is {ratio:.3g}, far from 1: the model misses, or sigma and with it "
            f"the errors are {size}. If sigma is only relative, give 1/sigma^2 as weights instead.",
        )
    elif ratio > 1:
        yield Note(
            "overdispersed",
            f"The counts scatter more than Poisson noise allows (dispersion {ratio:.3g}), so the errors are {size}. "
            "Scale them by that, or use the relative loss.",
        )

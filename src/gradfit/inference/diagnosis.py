"""Diagnoses in plain words. A good fit has none."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gradfit.engine.state import BUDGET_SPENT, DIVERGED
from gradfit.errors import Note, Remedies
from gradfit.inference.experiment import state_model
from gradfit.inference.solution import JointSolution, Solution
from gradfit.solvers.residuals import WHOLE_ROWS, f_score, faint_amplitudes
from gradfit.text import listing

_START_REPLACED = Note(
    "start_replaced",
    "The descent from the given start failed or ended on a poor curve, so a start was searched for instead. "
    "You can leave the start out.",
    {"Leave the start out": {"start": None}},
)
_CLOSE_CALL, _CLOSE_CALL_IF_LARGER = 4, 2  # differences of BIC
_COUNT_IN_DOUBT = 8
_FAR = 3  # times the span of the data
_ROWS_TO_CHOOSE = 7


def diagnose(solution: Solution) -> tuple[Note, ...]:
    notes, estimate = solution.origin.notes, solution.estimate
    if solution.method is None and estimate.start_replaced:
        notes.append(_START_REPLACED)
    if estimate.status >= BUDGET_SPENT:
        notes.append(solution.ending)
    notes += _close_call(solution)
    has_gaps = solution.model.output_count > 1  # outputs need not be measured together
    if (missing := solution.counts.missing // solution.model.curve_count) and not has_gaps:
        rows = (
            "1 row has a missing value and was"
            if missing == 1
            else f"{missing:,} rows have a missing value and were"
        )
        kept = " Any dose or input there still counts." if solution.model.reads_events else ""
        notes.append(Note("rows_dropped", f"{rows} dropped.{kept}"))
    if estimate.status != DIVERGED:
        for check in (_misfit, _noise, _undetermined, _equivalent, _at_bounds, _at_edges, _scatter):
            notes += check(solution)
        notes += solution.stated_notes()
    return tuple(notes)


def _close_call(solution: Solution) -> Iterator[Note]:
    if solution.ranking.by not in ("bic", "count"):
        return
    best, *others = solution.ranking.candidates
    if solution.ranking.by == "count":
        rivals = [other.model for other in others if other.score - best.score < _COUNT_IN_DOUBT]
        if rivals := [*rivals, *filter(None, [solution.ranking.vaguer])]:
            yield Note(
                "close_call",
                f"The count is uncertain: the data hardly tell {best.model} from {listing(rivals)}. "
                "Choose by what you know of the subject, and write the number.",
            )
        return
    if solution.estimate.rows < _ROWS_TO_CHOOSE:
        yield Note(
            "close_call",
            f"{solution.estimate.rows} rows are too few to compare models, since each needs two more rows than it "
            "has parameters. Name the model that you expect.",
        )
        return
    rivals = [
        other.model
        for other in others
        if abs(other.score - best.score)
        < (_CLOSE_CALL if other.parameters <= best.parameters else _CLOSE_CALL_IF_LARGER)
    ]
    if rivals:
        left = f"{solution.target} = " if solution.target_is_formula else ""
        yield Note(
            "close_call",
            f"The data cannot tell {best.model} from {listing(rivals)}. Choose by what you know of the subject.",
            {f"Use {name}": {"model": left + name} for name in [best.model, *rivals[:3]]},
        )


def _may_be_missed(solution: Solution) -> bool:
    """What a blind search leaves, or one for waves that seldom reached this point, can look like correlated noise."""
    estimate = solution.estimate
    is_unsure = not solution.evaluator.is_compiled or (
        len(solution.parameters.roles.angles) > 0 and not estimate.is_confirmed
    )
    return is_unsure and not solution.started and estimate.rss > 0.1 * estimate.variation


def _misfit(solution: Solution) -> Iterator[Note]:
    parameters, estimate = solution.parameters, solution.estimate
    allowance = solution.allowance
    if allowance and allowance.cause == "noise" and not _may_be_missed(solution):
        return
    if solution.misfit or (allowance and allowance.cause == "shape"):
        remedy = (
            "write a formula with a further term"
            if solution.ranking.by == "bic" or solution.model.is_stacked or solution.model.depends_on_data
            else "add a term or try the model 'auto'"
        )
        if solution.model.has_states:
            remedy = "check the equations and initial values" + ", or give a start" * (not solution.started)
        started = ", or leave out the start" if solution.started else ""
        remedies: dict[str, Any] = {"Leave the start out": {"start": None}} if started else {}
        if "'auto'" in remedy and len(solution.columns) == 1 and not solution.target_is_formula:
            remedies["Try auto"] = {"model": "auto"} | dict.fromkeys(("start", "bounds", "fixed", "priors"))
        yield Note(
            "misfit",
            "The residuals have structure, so the model does not describe the data and the errors are not to be "
            f"trusted. Look at the plot, then {remedy}{started}.{_early_start(solution)}",
            remedies,
        )
    elif parameters.nonlinear and estimate.converged and solution.dof > 4 and not estimate.is_exact:
        advice = "may describe noise. Look at the plot, then try a start, another model or more data."
        # The more rows there are, the stronger is the best that a search finds by chance.
        by_chance = math.sqrt(2 * math.log(estimate.rows)) + 0.7
        if _explains_nothing(solution):
            advice += _early_start(solution)
            yield Note("misfit", f"The curve fits little better than a constant, so its parameters {advice}")
        elif not solution.started and (
            names := faint_amplitudes(solution.parameters, solution.assessed, by_chance)
        ):
            yield Note(
                "misfit",
                f"The term with {listing(names)} is no stronger than chance would make it, so it {advice}",
            )


def _early_start(solution: Solution) -> str:
    """With calendar years, A(0) is seldom meant to be the year 0."""
    if not (model := state_model(solution)):
        return ""
    start, (first, last) = model.dynamics.fixed_beginning, solution.extent[0]
    if not first - start > _FAR * (last - first):
        return ""
    return (
        f" The states start at {start:.12g}, long before the data. If the initial values are those of the first "
        f"row, write {model.dynamics.states[0]}({first:.12g}) = …."
    )


def _noise(solution: Solution) -> Iterator[Note]:
    allowance = solution.allowance
    if not allowance or allowance.cause == "shape":
        return
    rows, allowed = solution.rows("the notes", WHOLE_ROWS), "The errors allow for that."
    if allowance.is_correlated:
        doubt = " A missing term could look the same." if allowance.cause == "either" else ""
        is_series = rows.inputs == 1 and (
            isinstance(solution, JointSolution) or len(np.unique(rows.x[0])) == rows.count
        )
        cause, remedy = (
            ("drift or smoothing", "To use it in the fit as well, give the noise 'ar1'.")
            if is_series
            else ("drift, or if rows come in groups", "If there are groups, fit them with fit_many or --by.")
        )
        if solution.model.is_stacked:
            cause, remedy = "drift or smoothing", ""
        text = f"Neighbouring residuals are correlated, as under {cause}.{doubt} {allowed} {remedy}".strip()
        yield Note("correlated_noise", text, {"Use ar1": {"noise": "ar1"}} if "'ar1'" in remedy else {})
    if allowance.is_clearly_uneven:
        course, remedy, remedies = "differs from curve to curve", "sigma", {}
        if solution.model.is_stacked:
            course, remedy = (
                "is uneven",
                "sigma, or weights" + " such as 1/abs(y)^2" * solution.model.is_complex,
            )
        elif level := allowance.level:
            least = solution.evaluator.on_rows(rows, solution.estimate.point)[0].min()
            course, formula = level.advice(
                solution.model.columns[level.column], solution.extent[level.column], least
            )
            remedy = f"sigma or the noise '{formula}'"
            remedies = {f"Use the noise {formula}": {"noise": formula}}
        text = f"The noise {course}. {allowed} For more precise values, give {remedy}."
        yield Note("uneven_noise", text, remedies)


def _explains_nothing(solution: Solution) -> bool:
    """An F test against a constant. Each nonlinear parameter lets the search look further for a chance fit."""
    parameters, estimate = solution.parameters, solution.estimate
    if not solution.noise.is_quadratic or not estimate.rss > 0.5 * estimate.variation:
        return False
    terms = max(solution.rank - 1, 1)
    ratio = (estimate.variation - estimate.rss) / terms / (solution.overall.estimate.rss / solution.dof)
    return f_score(ratio, terms, solution.dof) < min(2.4 + 0.6 * (parameters.size - parameters.linear), 4.5)


def _undetermined(solution: Solution) -> Iterator[Note]:
    parameters, params, errors = solution.parameters, solution.params(), solution.errors()
    if solution.dof <= 0 and not solution.noise.is_known:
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
            _fixing(names, params),
        )
    elif parameters.nonlinear and (names := _barely_determined(solution, params, errors)):
        yield Note(
            "undetermined",
            f"The data barely determine {listing(names)}: very different values fit about as well. "
            "Measure over a wider range, fix or bound one, or use a simpler model.",
            _fixing(names, params),
        )


def _fixing(names: list[str], params: dict[str, float]) -> Remedies:
    return {f"Fix {name}": {"fixed": {name: params[name]}} for name in names[:3]}


def _barely_determined(solution: Solution, params: dict[str, float], errors: dict[str, float]) -> list[str]:
    """Scales that could as well be zero, and parameters that large errors tie to a nonlinear one."""
    parameters, names = solution.parameters, list(params)
    low, high = solution.bounds
    inside = {name for k, name in enumerate(parameters.free) if low[k] < solution.estimate.point[k] < high[k]}
    vague = [name for name in names if errors[name] > abs(params[name]) and name in inside]
    weak = {name for name in vague if name in parameters.roles.scales}
    nonlinear, phases = set(parameters.nonlinear), parameters.roles.phases
    for name in vague:
        tied = {names[k] for k in np.flatnonzero(np.abs(solution.correlation[names.index(name)]) > 0.998)}
        # A sharp rate leaves the amplitude at x = 0 vague if x is far from zero, and that does no harm.
        sharp = {
            other for other in tied & set(parameters.roles.scales) if errors[other] < 0.3 * abs(params[other])
        }
        if len(tied) > 1 and (tied & nonlinear) - sharp and name not in phases:
            weak |= tied - sharp
    return [name for name in names if name in weak]


def _equivalent(solution: Solution) -> Iterator[Note]:
    params, errors, others = solution.params(), solution.errors(), []
    remedies = {}
    for point in solution.estimate.equivalents[:3]:
        values = solution.parameters.named(point)
        gaps = {name: abs(value - params[name]) - 1e-4 * abs(value) for name, value in values.items()}
        changed = [name for name, gap in gaps.items() if gap > 0.01 * errors[name]]
        if (
            changed and solution.model.has_states
        ):  # a rate that has run off must trade places too, however vague
            changed = [name for name, gap in gaps.items() if gap > 0]
        others += [", ".join(f"{name} = {values[name]:.6g}" for name in changed)] if changed else []
        if changed:
            start = {name: values[name] for name in solution.parameters.free}
            remedies[f"Start from those with {changed[0]} = {values[changed[0]]:.6g}"] = {"start": start}
    if others:
        yield Note(
            "equivalent",
            f"Other values draw the very same curve: {'; or '.join(others)}. The data cannot tell them apart. "
            "To choose them, give a start or bounds.",
            remedies,
        )


def _at_bounds(solution: Solution) -> Iterator[Note]:
    params = solution.params()
    for name, *limits in zip(solution.parameters.free, *solution.bounds):
        if params[name] in limits:
            is_natural = params[name] in solution.model.entry.ranges.get(name, ())
            advice = "or fix it at that limit of its meaning" if is_natural else "or give wider bounds"
            lifted = (None, float(limits[1])) if params[name] == limits[0] else (float(limits[0]), None)
            yield Note(
                "at_bound",
                f"{name} ended on its {'lower' if params[name] == limits[0] else 'upper'} bound, {params[name]:g}, "
                f"so its error holds on one side only: use its profile interval, {advice}.",
                {"Lift that bound": {"bounds": {name: tuple(map(_finite, lifted))}}},
            )


def _finite(end: float | None) -> float | None:
    return end if end is not None and math.isfinite(end) else None


def _at_edges(solution: Solution) -> Iterator[Note]:
    parameters, estimate = solution.parameters, solution.estimate
    if estimate.rows > WHOLE_ROWS or parameters.is_linear or not estimate.converged:
        return
    if not any(node.op in ("sqrt", "pow") for node in parameters.roles.nodes):
        return
    errors = solution.errors()
    for name in parameters.roles.positions[:20]:
        nudge = (
            np.eye(len(estimate.point))[parameters.places[name]]
            * 0.01
            * np.nan_to_num(errors[name], posinf=0)
        )
        rows = solution.problem and solution.problem.some_rows(WHOLE_ROWS)
        if (
            rows
            and np.isnan(
                [solution.evaluator.on_rows(rows, estimate.point + side * nudge) for side in (-1, 1)]
            ).any()
        ):
            yield Note(
                "at_bound",
                f"{name} ended on the edge of the formula's domain, where its error means nothing: "
                "use its profile interval.",
            )


def _scatter(solution: Solution) -> Iterator[Note]:
    ratio, freedom = solution.overall.scatter if solution.estimate.converged else (1.0, 0.0)
    if freedom < 1 or abs(f_score(ratio, freedom)) < 3.3 or 0.8 < ratio < 1.25:
        return
    factor = max(ratio, 1 / max(ratio, 1e-300)) ** 0.5
    verdict = f"{'still ' * bool(solution.allowance)}too {'small' if ratio > 1 else 'large'}"
    if note := solution.noise.scatter_note(ratio, f"{verdict}, by a factor of about {factor:.2g}"):
        yield note

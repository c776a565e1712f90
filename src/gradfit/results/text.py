"""The report in words and numbers. The terminal, the notebook and the page all show these parts."""

import math
from collections.abc import Sequence

import numpy as np

from gradfit.errors import Note
from gradfit.inference import quality
from gradfit.inference.comparison import p_text
from gradfit.inference.parts import outputs_of
from gradfit.inference.quantity import derive
from gradfit.inference.solution import Candidate, Solution
from gradfit.text import counted, for_terminal, leading_digits, listing, note_paragraph

_RANKED, _MOST_PAIRS = 8, 3
_STRONG = 0.9  # a correlation


def with_error(value: float, error: float) -> tuple[str, str]:
    """Both rounded to the error's second digit; but a value keeps two digits of its own."""
    if not 0 < error < math.inf or not math.isfinite(value):
        return f"{value:.6g}", f"{error:g}"
    last = int(f"{error:.1e}".partition("e")[2]) - 1
    first = math.floor(math.log10(max(abs(value), error)))
    if first - last > 12:
        return f"{value:.12g}", f"{error:.1e}"
    if not -5 < first < 9:
        return f"{value:.{max(1, first - last)}e}", f"{error:.1e}"
    value_text, error_text = (f"{round(number, -last) + 0.0:.{max(0, -last)}f}" for number in (value, error))
    return leading_digits(value) if 0 < abs(value) < 10.0 ** (last + 1) else value_text, error_text


def plus_minus(value: float, error: float) -> str:
    return " ± ".join(with_error(value, error))


def parameter_rows(solution: Solution) -> list[tuple[str, str, str]]:
    """Name, value, and the word "fixed" or the error, with the textbook's beside it if that differs."""
    errors, rows = solution.errors(), []
    for name, value in solution.params().items():
        shown, error = with_error(value, errors[name])
        if solution.allowance:
            error += f"  (textbook {with_error(0.0, solution.textbook_errors[name])[1]})"
        rows.append(
            (name, f"{value:.10g}", "fixed") if name in solution.parameters.fixed else (name, shown, error)
        )
    return rows


def derived_rows(solution: Solution) -> list[tuple[str, str, str]]:
    return [(name, *with_error(*derive(solution, name))) for name in solution.model.derived]


def quality_line(score: quality.Score) -> str:
    scatter = f"residual SD {score.residual_sd:.4g}"
    if score.noise.is_known or score.noise.power:
        scatter = f"reduced χ² {score.reduced_chi2:.4g}"
    if (p_value := score.chi2_p_value) >= 0:
        scatter += f" ({p_text(p_value)})"
    r2 = score.r2
    digits = min(10, max(4, 1 - math.floor(math.log10(max(abs(1 - r2), 1e-10))))) if math.isfinite(r2) else 4
    return f"R² {r2:.{digits}g}, {scatter}, AICc {score.aicc:.1f}, BIC {score.bic:.1f}"


def strong_correlations(solution: Solution) -> list[str]:
    """Pairs of parameters that the data fix far better together than apart, the strongest first."""
    names, matrix = solution.parameters.names, solution.correlation
    first, second = np.nonzero(np.triu(np.abs(matrix) >= _STRONG, 1))
    order = np.argsort(-np.abs(matrix[first, second]), kind="stable")
    return [
        f"{names[i]} with {names[j]} ({matrix[i, j]:.{3 if abs(matrix[i, j]) < 0.9995 else 5}f})"
        for i, j in zip(first[order], second[order])
    ]


def _columns_text(output: tuple[str, Sequence[Solution]]) -> str:
    name, curves = output
    first, targets = curves[0], [curve.label(curve.target) for curve in curves]
    target = " and ".join(targets) + (
        f" (replicates {listing(first.replicates)})" if first.replicates else ""
    )
    if len(curves) == 1 and name != first.target:
        target = f"{name} is {target}"
    return f"{target} from {listing([first.label(column) for column in first.columns])}"


def facts(solution: Solution) -> list[tuple[str, str]]:
    model, counts = solution.model, solution.counts
    rows = f"{counts.read:,} read, {counts.used:,} used, {counts.missing:,} dropped"
    minimised = solution.noise.describe(solution.estimate)
    if model.has_shape:
        minimised += ", by orthogonal distance"
    if solution.noisy_inputs:
        minimised += f", by orthogonal distance with noise in {listing(solution.noisy_inputs)}"
    if solution.method and solution.method.ridge:
        minimised += f", plus a ridge penalty of {solution.method.ridge:g}"
    if solution.priors:
        minimised += f", with priors on {listing(list(solution.priors))}"
    formula = model.shown if len(model.shown) < 300 else model.shown[:300] + " …"
    lines = [
        ("model", f"{model.entry.about}: {formula}" if model.entry.about else formula),
        ("columns", "; ".join(map(_columns_text, outputs_of(solution).items()))),
        (
            "values" if model.curve_count > 1 else "rows",
            f"{rows}, {counts.excluded:,} left out" if counts.excluded else rows,
        ),
        ("minimised", minimised),
        ("quality", quality_line(quality.Score.of(solution))),
        ("status", _status(solution)),
    ]
    if noise := [
        f"{name} = {plus_minus(*pair)}" if pair[1] else f"{name} = {pair[0]:g} (fixed)"
        for name, pair in solution.noise_params().items()
    ]:
        lines.insert(4, ("noise", ", ".join(noise)))
    if correlations := strong_correlations(solution):
        lines.insert(-2, ("correlated", listing(correlations, _MOST_PAIRS)))
    if solution.allowance:
        lines.insert(-2, ("errors", f"allow for {solution.allowance.words}, which the textbook's do not"))
    if solution.method and solution.problem:
        ended, least = quality.excess_loss(solution)
        share = f"{round(100 * (ended / least - 1), 8):.3g}%" if least > 0.1 * ended else ""
        above = share or f"{ended - least:.3g}"
        lines.append(("loss", f"{ended:.6g}, which is {above} above the minimum of {least:.6g}"))
    return lines


def _status(solution: Solution) -> str:
    method, history = solution.method, solution.estimate.history
    steps = int(history[-1, 0]) if len(history) else 0
    if not solution.parameters.size:
        return "scored, with nothing to fit"
    if method is None:
        return f"{solution.estimate.status_name} after {counted(steps, 'Levenberg–Marquardt step')}"
    return f"{solution.estimate.status_name} after {counted(steps, 'epoch')} of {method.description}"


def ranking_rows(solution: Solution) -> list[tuple[str, str, str]]:
    """A heading, then the leaders and the best with each number of terms: model, parameters, score."""
    candidates = solution.ranking.candidates
    if not candidates:
        return []
    if solution.ranking.by == "cross_validation":
        heading, scores = "cross-validated error", [f"{c.score:.4g}" for c in candidates]
    else:
        heading, scores = "ΔBIC", [f"{c.score - candidates[0].score:.1f}" for c in candidates]
    rows = [(c.model, str(c.parameters), score) for c, score in zip(candidates, scores)]
    best_of_size = {Candidate.terms_in(row[0]): row for row in reversed(rows)}.values()
    shown = [row for k, row in enumerate(rows) if k < _RANKED or row in best_of_size]
    return [("ranking", "parameters", heading), *shown]


def report(solution: Solution, equation: str, notes: Sequence[Note]) -> str:
    parameters, derived = parameter_rows(solution), derived_rows(solution)
    table = _value_lines(parameters + derived)
    blocks = [[equation], table[: len(parameters)], table[len(parameters) :]]
    blocks.append([f"{label:<10} {text}" for label, text in facts(solution)])
    ranking = ranking_rows(solution)
    width = max([18, *[len(row[0]) for row in ranking]])
    blocks.append([f"{model:<{width}} {count:>10}  {score:>8}" for model, count, score in ranking])
    blocks.append([note_paragraph(note) for note in notes])
    return for_terminal("\n\n".join("\n".join(block) for block in blocks if block))


def _value_lines(rows: Sequence[tuple[str, str, str]]) -> list[str]:
    names, values = (max((len(row[k]) for row in rows), default=0) for k in (0, 1))
    return [
        f"  {name:<{names}}  {value:>{values}} {'(fixed)' if error == 'fixed' else '± ' + error}"
        for name, value, error in rows
    ]

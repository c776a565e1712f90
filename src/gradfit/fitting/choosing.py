"""The models `poly` and `auto`, which choose a degree or a formula."""

import copy
import dataclasses
import math
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.rows import Rows, Source
from gradfit.data.selection import Selection
from gradfit.engine.estimate import ROUNDING
from gradfit.errors import InputError, Note
from gradfit.fitting.policy import has_pole
from gradfit.fitting.request import Options
from gradfit.fitting.running import Callback, check_enough_rows, solve
from gradfit.formula.catalogue import CATALOGUE
from gradfit.formula.naming import named_model_of, split_sides
from gradfit.inference import quality
from gradfit.inference.solution import Candidate, Solution
from gradfit.search.stand_ins import as_squares
from gradfit.tables.table import listing

HIGHEST_DEGREE = 20
_AUTO_DEGREES = (0, 2, 3, 4, 5, 6, 7, 8)
_SAME_AS_OTHERS = ("constant", "hill_log")
_VALIDATED_ROWS = 20_000
_RANKED_ROWS = 2_000
_FINALISTS = 10


def choose_degree(selection: Selection, source: Source, options: Options, callback: Callback) -> Solution:
    """The lowest degree whose leave-one-out error is within one standard error of the best."""
    _check(source, options, "poly")
    rows = as_squares(options.problem(selection.binding.model, source), source.sample(_VALIDATED_ROWS)).source
    assert isinstance(rows, Rows)
    x, y = rows.columns[0], rows.y * rows.weights
    highest = max(0, min(HIGHEST_DEGREE, int(np.count_nonzero(np.diff(x))), rows.count - 3, rows.count // 2))
    t = (2 * x - x[0] - x[-1]) / (x[-1] - x[0] or 1.0)
    basis = np.linalg.qr(np.polynomial.chebyshev.chebvander(t, highest) * rows.weights[:, None])[0].T
    residuals = y - np.cumsum(basis * (basis @ y)[:, None], axis=0)
    misses = (residuals / np.maximum(1 - np.cumsum(basis**2, axis=0), 1e-9)) ** 2
    scores = misses.mean(axis=1)
    doubts = (misses - misses[scores.argmin()]).std(axis=1) / math.sqrt(rows.count)
    # One row with a large miss inflates the doubt as much as the score, so the doubt is capped.
    slack = np.minimum(doubts, 8 * scores.min() / math.sqrt(rows.count)) + ROUNDING * np.mean(y**2)
    chosen = int((scores <= scores.min() + slack).argmax())
    found = solve(_with_model(selection, f"poly{chosen}"), source, options, callback)
    order = sorted(range(highest + 1), key=lambda degree: (degree != chosen, scores[degree]))
    squares = np.sum(residuals**2, axis=1) * source.count / rows.count
    found.ranking = tuple(Candidate(f"poly{k}", float(scores[k]), k + 1, float(squares[k])) for k in order)
    found.ranked_by = "cross_validation"
    return found


def choose_model(selection: Selection, source: Source, options: Options, callback: Callback) -> Solution:
    """The named model or polynomial with the least BIC, corrected for few rows."""
    _check(source, options, "auto")
    plain = copy.copy(options)
    plain.method = None
    rows = (
        source if source.count <= _RANKED_ROWS and isinstance(source, Rows) else source.sample(_RANKED_ROWS)
    )
    names = [name for name in CATALOGUE if name not in _SAME_AS_OTHERS] + [f"poly{k}" for k in _AUTO_DEGREES]
    fits = _usable_fits(selection, rows, plain, dict.fromkeys(names))
    if rows is not source:  # the leaders on the sample are compared on all rows
        leaders = sorted(fits, key=lambda name: _score(fits[name]))[:_FINALISTS]
        fits = _usable_fits(selection, source, plain, {name: fits[name].params() for name in leaders})
    scores = {name: _score(found) for name, found in fits.items()}
    order = sorted(scores, key=lambda name: round(scores[name], 4))
    if not order:
        raise InputError("No model could be fitted to these rows. Write a formula, or try another loss.")
    best = fits[order[0]]
    if options.method or callback:
        best = solve(best.selection, source, options, callback)
    best.started, best.ranked_by = False, "bic"
    best.ranking = tuple(
        Candidate(name, scores[name], fits[name].plan.size, fits[name].estimate.rss) for name in order
    )
    limits = {name: 4 if fits[name].plan.size <= best.plan.size else 2 for name in order}
    if rivals := [name for name in order[1:] if scores[name] - scores[order[0]] < limits[name]]:
        text = (
            f"The data cannot tell {order[0]} from {listing(rivals)}. Choose by what you know of the subject."
        )
        best.remarks = [*best.remarks, Note("close_call", text)]
    return best


def _usable_fits(
    selection: Selection, source: Source, options: Options, starts: dict[str, Any]
) -> dict[str, Solution]:
    fits = {}
    for done, (name, start) in enumerate(starts.items()):
        progress.tick(done, len(starts))
        options.start = start or {}
        try:
            found = solve(_with_model(selection, name), source, options, patience=0 if start else 1)
        except InputError:  # too few rows for it, or data outside its domain
            continue
        is_determined = found.assessed.rank == found.plan.size and (found.dof > 1 or found.plan.size == 1)
        if (
            found.estimate.converged
            and is_determined
            and not has_pole(options.problem(found.plan.model, source), found.estimate)
        ):
            fits[name] = found
    return fits


def _score(found: Solution) -> float:
    return quality.bic(found) + min(quality.small_sample_term(found), 1e9)


def _check(source: Source, options: Options, name: str) -> None:
    if options.names:
        raise InputError(
            f"{name} chooses the parameters, so it takes no start, bounds or fixed values. Name a model."
        )
    check_enough_rows(source, 1)


def _with_model(selection: Selection, name: str) -> Selection:
    other = copy.copy(selection)
    left, _ = split_sides(selection.binding.model.text)
    other.binding = dataclasses.replace(selection.binding, model=named_model_of(left + name))
    return other


CHOOSERS = {"poly": choose_degree, "auto": choose_model}

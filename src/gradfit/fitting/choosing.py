"""The models `poly` and `auto`, which choose a degree or a formula."""

import math
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.binding import bind
from gradfit.data.dominance import check_weights
from gradfit.data.rows import Rows, Source
from gradfit.engine.estimate import ROUNDING
from gradfit.errors import InputError
from gradfit.fitting.policy import has_pole
from gradfit.fitting.request import Request
from gradfit.fitting.running import run
from gradfit.formula.catalogue import CATALOGUE
from gradfit.formula.naming import split_sides
from gradfit.formula.statements import split
from gradfit.inference import quality
from gradfit.inference.solution import Candidate, Origin, Ranking, Solution
from gradfit.models.constraints import Constraints
from gradfit.models.formula import FormulaModel
from gradfit.models.model import Model

HIGHEST_DEGREE = 20
_AUTO_DEGREES = (0, 2, 3, 4, 5, 6, 7, 8)
_BOUNDS = {"growth + constant": {"rate": (0, None)}}  # a further candidate, kept from repeating `decay`
_VALIDATED_ROWS = 20_000
_RANKED_ROWS = 2_000
_FINALISTS = 10


def chooser_of(given: Any, request: Request | None = None) -> Any:
    """What runs in place of a fit, if the model is one that chooses."""
    name = split_sides(given)[1].lower() if isinstance(given, str) else ""
    if name in _CHOOSERS and len(split(given)) > 1:
        raise InputError(f"{name} chooses a whole model, so it cannot stand among other statements.")
    if (
        name in _CHOOSERS
        and request
        and (request.constraints.names or request.constraints.patterns or request.priors)
    ):
        raise InputError(
            f"{name} chooses the parameters, so it takes no start, bounds, fixed values or priors. Name a model."
        )
    return _CHOOSERS.get(name)


def with_model(text: str, name: str) -> str:
    return split_sides(text)[0] + name


def _named(name: str, like: Model) -> Model:
    """A named model of one column, with the other's left side."""
    left = split_sides(like.text)[0]
    binding = bind(name, ("x", "y"), None, ("x",), ("y",), ())
    return (
        FormulaModel(left + binding.formula, ("x",), binding.parameters, binding.entry)
        if left
        else FormulaModel.of(name, binding)
    )


def choose_degree(request: Request, line: Model, source: Source, origin: Origin) -> Solution:
    """The lowest degree whose leave-one-out error is within one standard error of the best."""
    rows = request.problem(line, source).stand_in(_VALIDATED_ROWS).source
    assert isinstance(rows, Rows)
    x, y = rows.columns[0], rows.y * rows.weights
    highest = max(0, min(HIGHEST_DEGREE, int(np.count_nonzero(np.diff(x))), rows.count - 3, rows.count // 2))
    t = (2 * x - x[0] - x[-1]) / (x[-1] - x[0] or 1.0)
    basis = np.linalg.qr(np.polynomial.chebyshev.chebvander(t, highest) * rows.weights[:, None])[0].T
    residuals = y - np.cumsum(basis * (basis @ y)[:, None], axis=0)
    misses = (residuals / np.maximum(1 - np.cumsum(basis**2, axis=0), 1e-9)) ** 2
    scores = misses.mean(axis=1)
    unit = misses.max() or 1.0  # their squares could overflow
    standard_errors = ((misses - misses[scores.argmin()]) / unit).std(axis=1) * unit / math.sqrt(rows.count)
    # One row with a large miss inflates the standard error as much as the score, so it is capped.
    slack = np.minimum(standard_errors, 8 * scores.min() / math.sqrt(rows.count)) + ROUNDING * np.mean(y**2)
    chosen = int((scores <= scores.min() + slack).argmax())
    order = sorted(range(highest + 1), key=lambda degree: (degree != chosen, scores[degree]))
    squares = np.sum(residuals**2, axis=1) * source.count / rows.count
    candidates = tuple(Candidate(f"poly{k}", float(scores[k]), k + 1, float(squares[k])) for k in order)
    return run(request, _named(f"poly{chosen}", line), source, origin).ranked(
        Ranking(candidates, "cross_validation")
    )


def choose_model(request: Request, line: Model, source: Source, origin: Origin) -> Solution:
    """The named model or polynomial with the least BIC, corrected for few rows."""

    def usable_fits(rows: Source, starts: dict[str, Any]) -> dict[str, Solution]:
        fits = {}
        for done, (name, start) in enumerate(starts.items()):
            progress.tick(done, len(starts))
            plain, model = (
                request.but(constraints=Constraints(start, _BOUNDS.get(name)), method=None, callback=None),
                _named(name, line),
            )
            try:
                if rows.count >= len(model.parameters):
                    fits[name] = run(plain, model, rows, origin, patience=0 if start else 1)
            except InputError:  # data outside its domain
                continue
        return {name: solution for name, solution in fits.items() if _is_usable(solution)}

    check_weights(source, min(max(_AUTO_DEGREES), source.count - 2) + 1)  # or only small models would compete
    rows = (
        source if source.count <= _RANKED_ROWS and isinstance(source, Rows) else source.sample(_RANKED_ROWS)
    )
    names = (
        [name for name, entry in CATALOGUE.items() if entry.in_auto]
        + [*_BOUNDS]
        + [f"poly{k}" for k in _AUTO_DEGREES]
    )
    fits = usable_fits(rows, dict.fromkeys(names))
    if rows is not source:  # the leaders on the sample are compared on all rows
        leaders = sorted(fits, key=lambda name: _score(fits[name]))[:_FINALISTS]
        fits = usable_fits(source, {name: fits[name].params() for name in leaders})
    if not fits:
        raise InputError("No model could be fitted to these rows. Write a formula, or try another loss.")
    candidates = [
        Candidate(name, _score(fit), fit.parameters.size, fit.estimate.rss) for name, fit in fits.items()
    ]
    candidates.sort(key=lambda candidate: round(candidate.score, 4))
    best = fits[candidates[0].model]
    if request.method or request.callback:
        best = run(request, best.model, source, origin)
    return best.ranked(Ranking(tuple(candidates), "bic"))


def _is_usable(solution: Solution) -> bool:
    size, estimate = solution.parameters.size, solution.estimate
    is_determined = estimate.rank == size and (solution.dof > 1 or size == 1)
    return estimate.converged and is_determined and not has_pole(solution.with_rows("a choice"), estimate)


def _score(solution: Solution) -> float:
    return quality.bic(solution) + min(quality.small_sample_term(solution), 1e9)


_CHOOSERS = {"poly": choose_degree, "auto": choose_model}

"""The models that choose, and of those `poly`, which chooses a degree."""

import math
from typing import Any

import numpy as np

from gradfit.data.binding import without_constraints
from gradfit.data.rows import Rows, Source
from gradfit.engine.estimate import ROUNDING
from gradfit.errors import InputError
from gradfit.fitting.automatic import choose_model, named
from gradfit.fitting.request import Request
from gradfit.fitting.running import run
from gradfit.formula.naming import split_sides
from gradfit.formula.statements import split
from gradfit.inference.solution import Candidate, Origin, Ranking, Solution
from gradfit.models.model import Model

HIGHEST_DEGREE = 20
_VALIDATED_ROWS = 20_000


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
        error = InputError(
            f"{name} chooses the parameters, so it takes no start, bounds, fixed values or priors. Name a model."
        )
        patterns = [key for part in (request.constraints.patterns or ())[:3] for key in part]
        raise without_constraints(error, [*request.constraints.names, *patterns, *request.priors])
    return _CHOOSERS.get(name)


def with_model(text: str, name: str) -> str:
    return split_sides(text)[0] + name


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
    return run(request, named(f"poly{chosen}", line), source, origin).ranked(
        Ranking(candidates, "cross_validation")
    )


_CHOOSERS = {"poly": choose_degree, "auto": choose_model}

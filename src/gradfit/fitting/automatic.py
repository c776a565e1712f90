"""The model `auto`: the simplest named model, polynomial or sum of named models that the data cannot reject."""

import functools
import math
from typing import Any

from gradfit import progress
from gradfit.data.binding import bind
from gradfit.data.dominance import check_weights
from gradfit.data.rows import Rows, Source
from gradfit.errors import InputError
from gradfit.fitting.policy import has_pole
from gradfit.fitting.request import Request
from gradfit.fitting.running import run
from gradfit.formula.catalogue import CATALOGUE
from gradfit.formula.naming import split_sides
from gradfit.formula.parser import parse
from gradfit.formula.structure import terms
from gradfit.inference import quality
from gradfit.inference.solution import Candidate, Origin, Ranking, Solution
from gradfit.models.constraints import Constraints
from gradfit.models.formula import FormulaModel
from gradfit.models.model import Model
from gradfit.search.composing import MOST_TERMS, Composer
from gradfit.search.forms import standardise
from gradfit.solvers.problem import Problem

_DEGREES = (0, 2, 3, 4, 5, 6, 7, 8)
_RISING = "growth + constant"  # a further candidate
_ALONE = [name for name, entry in CATALOGUE.items() if entry.in_auto]
# Beside another term and its offset, these repeat `decay` or `sigmoid`. A background comes last.
_TERMS = [
    *[name for name in _ALONE if name not in ("line", "double_decay", "saturation", "logistic")],
    "line",
    "poly2",
]
_RANKED_ROWS, _COMPOSED_ROWS = 2_000, 600
_FINALISTS, _SUMS_OF_A_SIZE = 10, 4


def named(name: str, like: Model) -> Model:
    """A named model of one column, with the other's left side."""
    return _named(name, split_sides(like.text)[0])


@functools.lru_cache(maxsize=512)
def _named(name: str, left: str) -> Model:
    binding = bind.__wrapped__(name, ("x", "y"), None, ("x",), ("y",), ())  # a search would flood that cache
    return FormulaModel(left + binding.formula, ("x",), binding.parameters, binding.entry)


def choose_model(request: Request, line: Model, source: Source, origin: Origin) -> Solution:
    def usable_fits(rows: Source, starts: dict[str, Any]) -> dict[str, Solution]:
        fits = {}
        for done, (name, start) in enumerate(starts.items()):
            progress.tick(done, len(starts))
            model = named(name, line)
            plain = request.but(constraints=_constraints(model, start), method=None, callback=None)
            try:
                if rows.count >= len(model.parameters):
                    fits[name] = run(plain, model, rows, origin, patience=0 if start else 1)
            except InputError:  # data outside its domain
                continue
        return {name: solution for name, solution in fits.items() if _is_usable(solution)}

    check_weights(source, min(max(_DEGREES), source.count - 2) + 1)  # or only small models would compete
    rows = (
        source if source.count <= _RANKED_ROWS and isinstance(source, Rows) else source.sample(_RANKED_ROWS)
    )
    alone = dict.fromkeys([*_ALONE, _RISING, *[f"poly{k}" for k in _DEGREES]])
    fits = usable_fits(rows, alone | _sums(request, line, rows))
    if rows is not source:  # the leaders on the sample are compared on all rows
        leaders = [
            *sorted(fits, key=lambda name: _score(name, fits[name]))[:_FINALISTS],
            *_best_by_size(fits),
        ]
        fits = usable_fits(source, {name: fits[name].params() for name in leaders})
    if not fits:
        raise InputError("No model could be fitted to these rows. Write a formula, or try another loss.")
    chosen = _simplest(fits)
    candidates = [
        Candidate(name, _score(name, fit), fit.parameters.size, fit.estimate.rss)
        for name, fit in fits.items()
    ]
    candidates.sort(key=lambda candidate: (candidate.model != chosen, round(candidate.score, 4)))
    best = fits[chosen]
    if request.method or request.callback:
        best = run(request.but(constraints=_constraints(best.model)), best.model, source, origin)
    return best.ranked(Ranking(tuple(candidates), "bic"))


def _constraints(model: Model, start: Any = None) -> Constraints:
    """Of two terms that each have a level, one is enough. In a sum, `growth` is kept from repeating `decay`."""
    parts = model.entry.parts if len(model.entry.parts) > 1 else {}
    rates = [parse(text).names[1] for name, text in parts.items() if name.startswith("growth")]
    return Constraints(start, dict.fromkeys(rates, (0, None)), dict.fromkeys(_levels(model)[:-1], 0.0))


def _sum_of(names: tuple[str, ...]) -> str:
    """It always has a level, since its terms seldom all end at zero."""
    text = " + ".join(names)
    return text if _levels(_named(text, "")) else f"{text} + constant"


def _levels(model: Model) -> list[str]:
    return [term.value for _, term in terms(model.formula.right) if term.op == "name"]


def _sums(request: Request, line: Model, rows: Rows) -> dict[str, dict[str, float]]:
    """The best few of each size, with their values."""
    squares = request.plain().problem(line, rows, as_written=True).stand_in(_COMPOSED_ROWS)

    def problem_of(names: tuple[str, ...]) -> Problem:
        model = named(_sum_of(names), line)
        constraints = _constraints(model)
        evaluator = model.evaluator(constraints.fixed_among(model.parameters), as_written=True)
        return Problem(evaluator, squares.source, squares.noise, constraints)

    composer, starts = Composer(_TERMS, problem_of, rows.count), {}
    composer.run()
    for own in [own for size in range(2, MOST_TERMS + 1) for own in composer.best(size, _SUMS_OF_A_SIZE)]:
        problem = problem_of(own.names)
        estimate = standardise(problem, problem.descend(problem.point(own.values.values())))
        starts[_sum_of(own.names)] = dict(zip(problem.parameters.free, estimate.point.tolist()))
    return {name: start for name, start in starts.items() if math.isfinite(sum(start.values()))}


def _is_usable(solution: Solution) -> bool:
    size, estimate = solution.parameters.size, solution.estimate
    is_determined = estimate.rank == size and (solution.dof > 1 or size == 1)
    return estimate.converged and is_determined and not has_pole(solution.with_rows("a choice"), estimate)


def _score(name: str, solution: Solution) -> float:
    """BIC, corrected for few rows. Each further term also pays for having been the best of many."""
    further = Candidate.terms_in(name) - 1
    waves = min(further, len(solution.parameters.roles.angles))  # each was also the best of many frequencies
    search = further * 2 * math.log(len(_TERMS)) + waves * math.log(solution.estimate.rows)
    score = quality.Score.of(solution)
    return score.bic + min(score.small_sample_term, 1e9) + search


def _best_by_size(fits: dict[str, Solution]) -> list[str]:
    ranked = sorted(fits, key=lambda name: round(_score(name, fits[name]), 4))
    best = {Candidate.terms_in(name): name for name in reversed(ranked)}
    return [best[size] for size in sorted(best)]


def _simplest(fits: dict[str, Solution]) -> str:
    """Uneven or correlated noise rewards any further term, so then the simpler model must also show a misfit."""
    chosen, *larger = _best_by_size(fits)
    for name in larger:
        simpler, allowance = fits[chosen], fits[name].allowance
        gain = _score(chosen, simpler) - _score(name, fits[name])
        is_noise = bool(allowance) and not (
            simpler.misfit and (not simpler.allowance or simpler.allowance.cause != "noise")
        )
        if gain > 0 and not (is_noise and simpler.estimate.merit < 2 * fits[name].estimate.merit):
            chosen = name
    return chosen

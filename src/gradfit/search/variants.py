"""The other forms of fitted curves: the same curve with a sign turned, a phase moved, or like terms exchanged."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gradfit.search.forms import StandardForm, Values, period_of, squares_at
from gradfit.solvers.problem import Problem

_MOST_FORMS = 48
Move = Callable[[StandardForm], Values]


def variants(problem: Problem, points: np.ndarray, places: list[int]) -> list[np.ndarray]:
    """The points, then forms of them that differ at those places. A curve that lacks a form keeps its point."""
    moves = list(_moves(problem, places))
    if not moves:
        return [points]
    squares, forms = squares_at(problem, points), [points]
    for _ in places[:2]:  # each of two parameters may need a move of its own
        for source, move in itertools.product(forms.copy(), moves):
            form = StandardForm(squares, source)
            if not form.attempt(np.ones(len(points), bool), move(form)):
                continue
            values = form.points[:, places]
            if not any(np.allclose(values, known[:, places], rtol=1e-4, atol=0) for known in forms):
                forms.append(form.points)
            if len(forms) == _MOST_FORMS:
                return forms
    return forms


def _moves(problem: Problem, places: list[int]) -> Iterator[Move]:
    """Guesses from the graph, each of which is checked on the curve."""
    parameters, roles = problem.parameters, problem.parameters.roles
    pairs = list(roles.twins)
    if roles.repeats:  # two rates may trade places within one term
        pairs += itertools.combinations(zip(roles.scales), 2)
    for one, other in dict.fromkeys(pairs):
        yield partial(StandardForm.swapped, one=one, other=other)
    # Where a field has said which way is up, only a need for the other sign overrules it.
    upright = problem.model.entry.upright
    for name in roles.scales:
        if not upright or name != upright[1] or parameters.places[name] in places:
            yield partial(StandardForm.negated, names=[name])
    for name, turns in itertools.product(roles.phases, (0.5, -0.5, 1.0, -1.0)):
        yield partial(_turned, name=name, turns=turns)


def _turned(form: StandardForm, name: str, turns: float) -> Values:
    return {name: form.values[name] + turns * period_of(form.parameters, form.values, name)}

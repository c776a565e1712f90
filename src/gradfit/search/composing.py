"""Sums of named models that describe some rows: add a term to the best few, then exchange each term for another."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gradfit import progress
from gradfit.formula.catalogue import CATALOGUE
from gradfit.formula.graph import evaluate
from gradfit.formula.naming import parameters_in
from gradfit.formula.parser import parse
from gradfit.search.rounds import Search
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import is_structured

MOST_TERMS = 3
_WIDTH = 2  # sums of one size to which a term is added, while the best leaves structure
_EXCHANGES, _CLEAR_GAIN = 8, 20
_SCAFFOLD = "poly5"
_SMOOTH = ("decay", "growth", "power_law", "logarithm", "michaelis_menten", "line")
_LOCAL = ("gaussian", "lorentzian", "sigmoid", "sine", "damped_sine", "decay")
_LEAST_CYCLES = 1.5
_ROWS_FOR_EACH = 3  # parameter, at the least


class Term(NamedTuple):
    """A model's name, and its parameters' values in the order of its formula."""

    name: str
    values: tuple[float, ...] = ()


class Found(NamedTuple):
    """A sum's terms, all its values by name, and BIC up to a constant."""

    terms: tuple[Term, ...]
    values: dict[str, float]
    score: float
    has_structure: bool

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.terms)


def _is_out_of_view(term: Term, low: float, high: float) -> bool:
    """A part of a cycle, or the flank of a distant peak, can stand in for any step or background."""
    if term.name not in CATALOGUE:
        return False
    values = dict(zip(parameters_in(CATALOGUE[term.name].formula), term.values))
    if "frequency" in values:
        lasting = min(high - low, 3 * abs(values.get("tau", math.inf)))
        return abs(values["frequency"]) * lasting < _LEAST_CYCLES
    return not low <= values.get("center", low) <= high


class Composer:
    """`problem_of` gives the problem of squares for a sum of `names`, whose order is kept in every sum."""

    def __init__(
        self, names: Sequence[str], problem_of: Callable[[tuple[str, ...]], Problem], rows_in_all: int
    ) -> None:
        self.names, self.problem_of, self.rows_in_all = names, problem_of, rows_in_all
        self.found: dict[tuple[str, ...], Found] = {}
        self.searched = set[tuple[str, ...]]()  # the sums whose terms were all sought afresh

    def best(self, size: int, count: int = 1, on_scaffold: bool = False) -> list[Found]:
        own = [
            own
            for names, own in self.found.items()
            if len(names) == size + on_scaffold and (_SCAFFOLD in names) == on_scaffold
        ]
        return sorted(own, key=lambda own: own.score)[:count]

    def run(self) -> None:
        self._add_each(())
        for size in range(2, MOST_TERMS + 1):
            smaller = self.best(size - 1, _WIDTH)
            if not smaller:
                return
            is_wanted = smaller[0].has_structure
            seeds = [*smaller, *self._on_scaffold(size - 1)] if is_wanted else smaller[:1]
            for own in seeds:
                self._add_each(tuple(term for term in own.terms if term.name != _SCAFFOLD))
            if is_wanted or size == 2:
                self._add_backgrounds(size)
            if is_wanted or any(own.score < smaller[0].score for own in self.best(size)):
                self._exchange(size)
        self._shorten()

    def _on_scaffold(self, size: int) -> list[Found]:
        """While a polynomial holds the background, peaks, steps and waves are chosen for their own shapes."""
        for terms in (
            [own.terms for own in self.best(size - 1, 1, True)] if size > 1 else [(Term(_SCAFFOLD),)]
        ):
            self._add_each(terms, _LOCAL)
        return self.best(size, 1, True)

    def _add_backgrounds(self, size: int) -> None:
        """Two smooth terms draw a shape together that neither resembles, so each pair is tried."""
        scaffolds = [own.terms[:-1] for own in self.best(size - 2, 1, True)] if size > 2 else [()]
        for terms, pair in itertools.product(scaffolds, itertools.combinations(_SMOOTH, 2)):
            self._fit((*terms, *map(Term, pair)))

    def _add_each(self, terms: tuple[Term, ...], among: Sequence[str] = ()) -> None:
        for name in among or self.names:
            self._fit((*terms, Term(name)))

    def _shorten(self) -> None:
        """A longer sum may have met the right terms, beside one that is needless."""
        before = [own.names for own in self.best(MOST_TERMS - 1)]
        for own in self.best(MOST_TERMS, _WIDTH):
            for k in range(MOST_TERMS):
                self._fit(own.terms[:k] + own.terms[k + 1 :])
        if [own.names for own in self.best(MOST_TERMS - 1)] != before:
            self._exchange(MOST_TERMS - 1)

    def _exchange(self, size: int) -> None:
        """The first terms were chosen before the others were there, and so to do the others' work as well."""
        tried = dict[tuple[str, ...], float]()  # the other terms' names, and the best score at that time
        for _ in range(_EXCHANGES):
            for own in [own for own in self.best(size) if own.names not in self.searched]:
                self.searched.add(own.names)
                self._fit(own.terms, is_thorough=True)
            if not (leaders := self.best(size)):
                return
            best = leaders[0]
            rests = {k: best.names[:k] + best.names[k + 1 :] for k in range(size)}
            places = [k for k in rests if best.score < tried.get(rests[k], math.inf) - _CLEAR_GAIN]
            if not places:
                return
            k = min(places, key=lambda k: rests[k] in tried)
            tried[rests[k]] = best.score
            rivals = [name for name in self.names if name != best.names[k]]
            self._add_each(best.terms[:k] + best.terms[k + 1 :], rivals)

    @np.errstate(all="ignore")
    def _fit(self, terms: tuple[Term, ...], is_thorough: bool = False) -> None:
        """Terms with values set out from those."""
        progress.tick()
        terms = tuple(sorted(terms, key=lambda term: [*self.names, _SCAFFOLD].index(term.name)))
        problem = self.problem_of(tuple(term.name for term in terms))
        parameters, rows = problem.parameters, problem.some_rows(problem.source.count)
        if _ROWS_FOR_EACH * parameters.size > rows.count:
            return
        parts = list(map(parameters_in, problem.model.entry.parts.values()))
        known = {name: value for term, names in zip(terms, parts) for name, value in zip(names, term.values)}
        base = problem.point([known.get(name, 0.0) for name in parameters.free])
        search = Search(problem, self.rows_in_all)
        new = tuple(name for name in parameters.nonlinear if name not in known)
        search.sampler.looks_further = True
        found = search.run(1, base) if is_thorough else search.glance(base, new, self._left_by(terms, search))
        if not found:
            return
        values, point = parameters.by_name(found[0].point), found[0].point
        residuals = rows.y - problem.evaluator.on_rows(rows, point)[0]
        score = rows.count * math.log(found[0].loss + search.floor + 1e-300) + parameters.size * math.log(
            rows.count
        )
        terms = tuple(
            Term(term.name, tuple(values[name] for name in names)) for term, names in zip(terms, parts)
        )
        if len(terms) > 1 and any(_is_out_of_view(term, *rows.extent[0]) for term in terms):
            return
        has_structure = found[0].loss > search.floor and is_structured(
            residuals * rows.weights, parameters.size
        )
        own = Found(terms, {name: values[name] for name in parameters.free}, score, has_structure)
        if own.names not in self.found or score < self.found[own.names].score:
            self.found[own.names] = own

    def _left_by(self, terms: tuple[Term, ...], search: Search) -> np.ndarray:
        """The rows' y, less the terms that have values."""
        curve = np.zeros(search.rows.count)
        for term in [term for term in terms if term.values]:
            text = next(iter(self.problem_of((term.name,)).model.entry.parts.values()))
            values = dict(zip(parameters_in(text), term.values))
            curve += evaluate(parse(text).right, values | {"x": search.rows.x[0]})
        left = np.nan_to_num(search.rows.y - curve, posinf=0.0, neginf=0.0)
        return left - np.median(left)

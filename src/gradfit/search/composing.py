"""Sums of named models that describe some rows: add a term to the best few, then exchange each term for another."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gradfit import progress
from gradfit.formula.graph import evaluate
from gradfit.formula.parser import parse
from gradfit.search.rounds import Search
from gradfit.solvers.problem import Problem
from gradfit.solvers.residuals import is_structured

MOST_TERMS = 3
_WIDTH = 3  # sums of one size to which a term is added, while the best leaves structure
_EXCHANGES = 2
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


class Composer:
    """`problem_of` gives the problem of squares for a sum of `names`, whose order is kept in every sum."""

    def __init__(
        self, names: Sequence[str], problem_of: Callable[[tuple[str, ...]], Problem], rows_in_all: int
    ) -> None:
        self.names, self.problem_of, self.rows_in_all = names, problem_of, rows_in_all
        self.found: dict[tuple[str, ...], Found] = {}

    def best(self, size: int, count: int = 1) -> list[Found]:
        return sorted(
            (own for own in self.found.values() if len(own.terms) == size), key=lambda own: own.score
        )[:count]

    def run(self) -> None:
        self._add_each(())
        for size in range(2, MOST_TERMS + 1):
            smaller = self.best(size - 1, _WIDTH)
            if not smaller:
                return
            is_wanted = smaller[0].has_structure
            for own in smaller if is_wanted else smaller[:1]:
                self._add_each(own.terms)
            if is_wanted or any(own.score < smaller[0].score for own in self.best(size)):
                self._exchange(size)

    def _add_each(self, terms: tuple[Term, ...], but: str = "") -> None:
        for name in self.names:
            if name != but:
                self._fit((*terms, Term(name)))

    def _exchange(self, size: int) -> None:
        """The first terms were chosen before the others were there, and so to do the others' work as well."""
        tried = set[tuple[str, ...]]()
        for _ in range(_EXCHANGES):
            for own in self.best(size, 2):
                self._fit(own.terms, is_thorough=True)
            for best in self.best(size):
                for k, term in enumerate(best.terms):
                    others = best.terms[:k] + best.terms[k + 1 :]
                    if (key := tuple(other.name for other in others)) not in tried:
                        tried.add(key)
                        self._add_each(others, but=term.name)

    @np.errstate(all="ignore")
    def _fit(self, terms: tuple[Term, ...], is_thorough: bool = False) -> None:
        """Terms with values set out from those."""
        progress.tick()
        terms = tuple(sorted(terms, key=lambda term: self.names.index(term.name)))
        problem = self.problem_of(tuple(term.name for term in terms))
        parameters, rows = problem.parameters, problem.some_rows(problem.source.count)
        if _ROWS_FOR_EACH * parameters.size > rows.count:
            return
        parts = [
            [name for name in parse(text).names if name != "x"] for text in problem.model.entry.parts.values()
        ]
        known = {name: value for term, names in zip(terms, parts) for name, value in zip(names, term.values)}
        base, search = (
            problem.point([known.get(name, 0.0) for name in parameters.free]),
            Search(problem, self.rows_in_all),
        )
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
            formula = parse(next(iter(self.problem_of((term.name,)).model.entry.parts.values())))
            names = [name for name in formula.names if name != "x"]
            curve += evaluate(formula.right, dict(zip(names, term.values)) | {"x": search.rows.x[0]})
        left = np.nan_to_num(search.rows.y - curve, posinf=0.0, neginf=0.0)
        return left - np.median(left)

"""The options of `fit_many`, applied to a slab of curves."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.data.binding import Binding, Names
from gradfit.data.curves import Curves
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.engine.losses import POISSON
from gradfit.engine.state import STATUS, VALUES
from gradfit.errors import InputError
from gradfit.fitting.many.outcome import BAD_DATA, TOO_FEW_ROWS, Outcome, solve_curves, user_values
from gradfit.fitting.request import Options
from gradfit.fitting.running import solve
from gradfit.inference.solution import Solution
from gradfit.search.borrowing import Starts
from gradfit.solvers.problem import Problem

_ANY_ROWS = Rows(np.array([[0.0, 1.0], [0.0, 0.0]]), 1)


@dataclass(frozen=True)
class Solved:
    """A column for each curve. `values` and `errors` have a row for each of the user's parameters."""

    values: np.ndarray
    errors: np.ndarray
    heads: np.ndarray  # the engine's header and sums
    outcome: Outcome | None = None  # kept for a joint fit, whose curves cannot be fitted again alone

    @classmethod
    def joined(cls, parts: list["Solved"]) -> "Solved":
        if len(parts) == 1:
            return parts[0]
        values, errors, heads = zip(*[(part.values, part.errors, part.heads) for part in parts])
        return cls(np.hstack(values), np.hstack(errors), np.hstack(heads))


@dataclass(frozen=True)
class Settings:
    options: Options
    shared: Names
    callback: Any

    def selection(self, binding: Binding, names: Names, sigma: Any, weights: Any, where: Any) -> Selection:
        selection = Selection(binding, names, sigma, weights, where, self.options.loss == POISSON)
        selection.lenient = True
        return selection

    def problem(self, selection: Selection, rows: Rows = _ANY_ROWS) -> Problem:
        centred = not (self.shared or self.options.bounds)
        return self.options.problem(selection.binding.model, _ANY_ROWS, centred).but(source=rows)

    def solve(
        self, selection: Selection, curves: Curves, starts: Starts, known: Any = None
    ) -> tuple[Solved, Any]:
        """Also returns solutions that the next slab can try."""
        if self.options.method or self.callback:
            return self._one_by_one(selection, curves, starts), None
        problem = self.problem(selection, curves.rows)
        outcome = solve_curves(problem, curves, starts, self.shared, known)
        heads = outcome.results[:, :VALUES].T
        return Solved(*user_values(problem, outcome), heads, outcome if self.shared else None), outcome.known

    def fit_one(self, selection: Selection, rows: Rows, start: dict[str, float], **more: Any) -> Solution:
        options = copy.copy(self.options)
        options.start = start
        return solve(selection, rows, options, **more)

    def _one_by_one(self, selection: Selection, curves: Curves, starts: Starts) -> Solved:
        count, names = len(curves.spans), selection.binding.model.parameters
        values, errors = np.full((2, len(names), count), np.nan)
        solved = Solved(values, errors, np.full((VALUES, count), np.nan))
        for index in range(count):
            rows, start = curves.one(index), {name: float(values[index]) for name, values in starts.items()}
            enough = rows.count >= max(len(names) - len(self.options.fixed), 1)
            solved.heads[STATUS, index] = BAD_DATA if enough or curves.spoiled[index] else TOO_FEW_ROWS
            progress.tick(index, count)
            if not enough or curves.spoiled[index]:
                continue
            try:
                found = self.fit_one(selection, rows, start, callback=self.callback)
            except InputError:
                continue
            solved.values[:, index], solved.errors[:, index] = (
                list(found.params().values()),
                list(found.errors().values()),
            )
            solved.heads[:, index] = found.assessed.numbers[:VALUES]
            solved.heads[STATUS, index] = found.estimate.status
        return solved

"""The noise of several outputs. Each curve is tested as if it were fitted alone, and the findings are added up."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.inference.noise_test.allowance import Allowance, Draws
from gradfit.inference.noise_test.causes import CAUSES
from gradfit.inference.noise_test.findings import in_error_basis, with_sandwich
from gradfit.solvers.problem import Problem
from gradfit.solvers.series import curve_edges, curve_summaries

Found = tuple[Allowance | None, ...]  # for each curve


def curves_alone(problem: Problem) -> list[Problem]:
    """Without the weights that only put the outputs on one scale, since those say nothing of a curve's noise."""
    rows, noise = problem.some_rows(problem.source.count), problem.noise
    columns = rows.columns
    if noise.weighting == "levels" and noise.is_quadratic:
        columns, noise = columns[: rows.inputs + 1], replace(noise, weighting="", levels=())
    return [
        problem.but(source=Rows([column[begin:end] for column in columns], rows.inputs), noise=noise)
        for begin, end in pairwise(curve_edges(rows, problem.model.curve_count).tolist())
    ]


@dataclass(frozen=True)
class OutputsAllowance(Allowance):
    """Of a stack, whose last column tells the `curves` apart."""

    curves: Found = ()

    @classmethod
    def joined(cls, estimate: Estimate, curves: Found, counts: Any = ()) -> "OutputsAllowance":
        """`counts` are the curves' rows, which only a bootstrap needs."""
        found = [own for own in curves if own]
        dof, point_dof = min(own.dof for own in found), min(own.point_dof for own in found)
        cause = max((own.cause for own in found), key=("", *CAUSES).index)
        is_uneven = any(own.is_clearly_uneven for own in found)
        return cls(
            estimate, dof, point_dof, 1.0, None, cause, is_uneven, partial(_draw, curves, counts), curves
        )

    def noise_at(self, columns: Any, curve: np.ndarray, textbook: Any) -> Any:
        sizes = textbook * np.ones_like(curve)
        for number, own in enumerate(self.curves):
            if own and (rows := columns[-1] == number).any():
                sizes[rows] = own.noise_at([column[rows] for column in columns], curve[rows], sizes[rows])
        return sizes

    def to_json(self) -> dict[str, Any]:
        return {"curves": [own and own.to_json() for own in self.curves]}

    @classmethod
    def from_json(cls, saved: dict[str, Any], estimate: Estimate, columns: int) -> "OutputsAllowance":
        curves = tuple(own and Allowance.from_json(own, estimate, columns) for own in saved["curves"])
        return cls.joined(estimate, curves)


def _draw(curves: Found, counts: Any, random: np.random.Generator, shape: Any) -> np.ndarray:
    draws = [own.draws if own else Draws() for own in curves]
    return np.hstack([own(random, (shape[0], count)) for own, count in zip(draws, counts)])


@np.errstate(all="ignore")
def added_up(problem: Problem, estimate: Estimate, curves: Found) -> OutputsAllowance:
    """A curve pulls on the parameters by its curvature times the error that it would give them alone."""
    counts, summaries = curve_summaries(problem, estimate, len(curves))
    sandwich = np.zeros((estimate.size, estimate.size))
    for triangle, own in zip(summaries.triangle[..., :-1], curves):
        pull = in_error_basis(triangle.T, estimate)
        if own:
            alone = in_error_basis(triangle.T, own.estimate) * own.estimate.error_scale
            pull = pull @ alone.T / estimate.error_scale
        sandwich += pull @ pull.T
    allowed = with_sandwich(estimate, sandwich)
    allowed.is_uneven = any(own.estimate.is_uneven for own in curves if own)
    allowed.is_correlated = any(own.estimate.is_correlated for own in curves if own)
    return OutputsAllowance.joined(allowed, curves, counts)

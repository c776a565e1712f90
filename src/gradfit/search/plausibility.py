"""Which of several equally good fits a person would mean. Each function takes a row of values for each point."""

from typing import Any

import numpy as np

from gradfit.formula.graph import evaluate
from gradfit.models.parameters import Parameters
from gradfit.solvers.problem import Problem


def implausibility(parameters: Parameters, points: np.ndarray) -> np.ndarray:
    """The count of negative values, with a fraction that settles ties.

    People write formulas so that amplitudes are positive, and then differences such as (ka - ke).
    """
    roles, values = parameters.roles, parameters.by_name(points)
    amplitudes = [points[:, k] for term in roles.amplitudes for k in term]
    differences = [evaluate(node, values) for node in roles.differences]
    negative = (points[:, [parameters.places[name] for name in roles.signed]] < 0).sum(axis=1)
    return negative + 0.5 * _negative_share(amplitudes) + 0.01 * _negative_share(differences)


def _negative_share(rows: list[Any]) -> Any:
    return np.less(rows, 0).sum(axis=0) / len(rows) if rows else 0.0


def may_have_twins(problem: Problem, points: np.ndarray) -> Any:
    """Whether quite other values might draw the same curve. A model's name settles that, bar two rates' order."""
    parameters, roles = problem.parameters, problem.parameters.roles
    if (problem.model.entry.about and not roles.paired_rates) or not problem.evaluator.is_compiled:
        return np.zeros(len(points), bool)
    places = [parameters.places[name] for name in roles.scales] + [
        k for term in roles.amplitudes for k in term
    ]
    return roles.repeats | ((len(parameters.nonlinear) > 1) & (points[:, places] < 0).any(axis=1))


def disfavour(problem: Problem, points: np.ndarray) -> np.ndarray:
    """The implausibility, outweighed by any distance from a start. Of equal whole parts, neither is to be preferred."""
    values = problem.parameters.by_name(points)
    distances = [
        np.abs(values[name] - start) / (np.abs(values[name]) + np.abs(start) + 1e-300)
        for name, start in problem.start.items()
    ]
    return implausibility(problem.parameters, points) + problem.parameters.size * 2 * np.round(
        100 * sum(distances)
    )


@np.errstate(all="ignore")
def are_other_values(
    parameters: Parameters, points: np.ndarray, others: np.ndarray, errors: Any = 0.0
) -> Any:
    """Whether the others differ by more than a sign, a phase, or the order of like terms."""
    places = [k for k, name in enumerate(parameters.free) if name not in parameters.roles.phases]
    sizes, other_sizes = np.abs(points[:, places]), np.abs(others[:, places])
    slack = 1e-3 * sizes + (0.05 * errors[:, places] if np.ndim(errors) else 0.0)
    is_apart = (np.abs(other_sizes - sizes) > slack).any(axis=1)
    if not is_apart.any():
        return is_apart
    is_moved = np.abs(np.sort(other_sizes) - np.sort(sizes)) > np.take_along_axis(
        slack, sizes.argsort(), axis=1
    )
    # Two rates that trade places around a minus sign keep their values, but not their meanings.
    gaps = np.abs(implausibility(parameters, points) - implausibility(parameters, others))
    return is_moved.any(axis=1) | (is_apart & (gaps > 0) & (gaps < 1))


@np.errstate(all="ignore")
def cancelling_peaks(problem: Problem, points: np.ndarray) -> np.ndarray:
    """For each point and each peak of a named model: whether it overlaps one of the opposite sign."""
    values = problem.parameters.by_name(points)
    if len(problem.model.entry.peaks) < 2 or len(problem.model.peaks) < 2:
        return np.zeros((len(points), 0), bool)
    derived, zero = problem.model.derived, np.zeros(len(points))
    heights, centres, widths = np.array(
        [
            [values[name] if name in values else evaluate(derived[name], values) + zero for name in peak]
            for peak in problem.model.peaks
        ]
    ).transpose(1, 2, 0)[..., None]
    return ((heights * heights.mT < 0) & (np.abs(centres - centres.mT) < widths + widths.mT)).any(axis=2)


def reversed_rises(problem: Problem, points: np.ndarray) -> np.ndarray:
    """For each point and each lopsided rise of a named model: whether it is upside down and runs backwards."""
    values, said = problem.parameters.by_name(points), {*problem.constraints.names, *problem.start}
    found = np.zeros((len(points), len(problem.model.entry.rises)), bool)
    for k, (size, rate) in enumerate(problem.model.entry.rises):
        found[:, k] = (values[size] < 0) & (values[rate] < 0) & said.isdisjoint((size, rate))
    return found


def belies_its_name(problem: Problem, points: np.ndarray) -> Any:
    """Whether a named model's terms are used against their meaning, which a search keeps only for good reason."""
    return np.hstack([cancelling_peaks(problem, points), reversed_rises(problem, points)]).any(axis=1)

"""A fit under a stated kind of normal noise: from the plain fit to the greatest likelihood."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STOPPED
from gradfit.errors import InputError
from gradfit.fitting import policy
from gradfit.fitting.refusals import undefined_everywhere
from gradfit.formula.graph import Node, evaluate, walk
from gradfit.formula.parser import parse_expression
from gradfit.models.constraints import Constraints
from gradfit.models.formula import FormulaModel
from gradfit.noise import NoiseFormula, Relative, Squares
from gradfit.noise.formula import PREDICTION
from gradfit.search.approach import WARM_ROWS
from gradfit.solvers.likelihood import Likelihood
from gradfit.solvers.problem import Problem, Watcher

_MEAN_SIZE = math.sqrt(2 / math.pi)  # of standard normal noise
_ANY_VALUE = 0.7  # to try a formula with, since a start may be zero
_NEAR_ZERO = 2.0  # residual SDs
_LEAST_MISS = 1e-3  # as a share of the mean: a row that is met exactly does not show that it has no noise


def maximise(
    problem: Problem, noise: NoiseFormula, given: Constraints, watcher: Watcher | None, patience: int
) -> tuple[Likelihood, Estimate]:
    """`given` holds what the user says of the noise's parameters."""
    rows = problem.some_rows(WARM_ROWS if noise.rows_independent else problem.source.count)
    noise, plain = noise.suited_to_rows(rows.columns), problem.but(noise=Squares(noise.weighting))
    _check_rows(problem, noise)
    ends, refusal = [], None
    for pilot in _pilots(plain, noise, rows, patience):
        for held in _first_powers(noise, given):
            try:
                ends.append(_descend(_set_out(plain, noise, given, held, rows, pilot), pilot, watcher))
            except InputError as error:
                refusal = refusal or error
                continue
            if watcher or ends[-1][1].converged:
                break
        if watcher and ends:
            break
    if not ends:
        raise refusal or AssertionError
    return min(ends, key=lambda end: (not end[1].converged, end[0].noise.deviance(end[1])))


def _check_rows(problem: Problem, noise: NoiseFormula) -> None:
    source, free = problem.source, problem.parameters.size + len(noise.free)
    if noise.free and source.count < free:
        raise InputError(
            f"The model and its noise have {free} free parameters, but there are only {source.count} usable rows. "
            "Add rows, or fix some parameters."
        )
    if np.abs(np.sum(noise.limit_sides(source.extent))) == 2:
        raise InputError(
            "Every row is a limit on the same side, so nothing holds the curve. Add measured rows."
        )


def _pilots(plain: Problem, noise: NoiseFormula, rows: Rows, patience: int) -> Iterator[Estimate]:
    """Least squares. Noise that follows the curve may bar it from crossing zero, so then the relative loss too."""
    pilot = policy.solve(plain, None, patience)
    if pilot.merit == math.inf:
        raise undefined_everywhere(plain, pilot.point)
    if pilot.is_exact and noise.free:
        raise InputError("The curve passes through every row, so there is no noise to fit. Give sigma alone.")
    yield pilot
    if PREDICTION in parse_expression(noise.text).names:
        curve = plain.evaluator.on_rows(rows, pilot.point)[0]
        # Its end towards zero is lost in the noise. A curve that clearly has both signs keeps them.
        if min(abs(curve.min()), abs(curve.max())) < _NEAR_ZERO * np.std(rows.y - curve):
            loss = Relative(noise.weighting).suited_to(*plain.source.extent[rows.inputs])
            if (relative := policy.solve(plain.but(noise=loss), None, patience)).merit < math.inf:
                yield relative


def _first_powers(noise: NoiseFormula, given: Constraints) -> list[dict[str, float]]:
    """What to hold while a start is found. A search for a power depends on the data's units, so it comes second."""
    powers = {node.args[1].value for node in walk(parse_expression(noise.text).right) if node.op == "pow"}
    held = {name: 1.0 for name in noise.free if name in powers and name not in given.names}
    return [held, {}] if held else [{}]


@np.errstate(all="ignore")
def _set_out(
    plain: Problem,
    noise: NoiseFormula,
    given: Constraints,
    held: dict[str, float],
    rows: Rows,
    pilot: Estimate,
) -> Likelihood:
    """The problem, with a noise that describes the pilot's residuals."""
    predicted = plain.evaluator.on_rows(rows, pilot.point)[0]
    residuals = (rows.y - predicted) * rows.weights
    columns = {PREDICTION: predicted} | {name: rows.columns[place] for name, place in noise.places.items()}
    values = _sizes_fitted(
        noise, Constraints(given.start, given.bounds, given.fixed | held), columns, residuals
    )
    root = parse_expression(noise.text).right
    sizes = np.broadcast_to(evaluate(root, columns | values), rows.count)
    if (is_wrong := ~(np.isfinite(sizes) & (sizes != 0))).any():
        index = int(is_wrong.argmax())
        remedy = f"Write abs({PREDICTION})" if predicted[index] < 0 else "Give it a floor"
        raise InputError(
            f"The noise {noise.text} is zero or undefined in {rows.place(index)}, where the prediction is "
            f"{predicted[index]:g}. {remedy}, or leave that row out with where."
        )
    values = noise.first_values(residuals / sizes) | given.start | values
    noise = _with_coordinates(noise, columns | values)
    values |= {name: abs(values[name]) for name in noise.factors + noise.squared}
    spans = [(name, given.bounds.get(name, (-math.inf, math.inf))) for name in noise.free]
    bounds = np.array([[noise.to_solver(name, end) for end in span] for name, span in spans])
    noise = replace(noise, point=tuple(noise.to_solver(name, values[name]) for name in noise.free))
    return Likelihood(plain, noise, bounds.reshape(-1, 2).T)


def _with_coordinates(noise: NoiseFormula, values: dict[str, Any]) -> NoiseFormula:
    """Of the parameters whose sign does not matter, a factor of the whole noise moves best in its logarithm.

    Any other may well end at zero, where it has no slope, but its square has.
    The coefficient of a fitted power is a factor too: a step in the power moves it by a power of the data's unit,
    so their valley is straight only in its logarithm.
    """

    def size(name: str, value: float) -> Any:
        return np.abs(evaluate(parse_expression(noise.text).right, values | {name: np.float64(value)}))

    own = [name for name in noise.free if name not in noise.extra_names]
    even = [n for n in own if all(np.array_equal(size(n, v), size(n, -v)) for v in (values[n], _ANY_VALUE))]
    coefficients = _coefficients_of_powers(parse_expression(noise.text).right, own)
    factors = tuple(
        name
        for name in own
        if (name in even and not np.any(size(name, 0.0)))
        or (name in coefficients and (abs(values[name]) if name in even else values[name]) > 0)
    )
    return replace(noise, factors=factors, squared=tuple(name for name in even if name not in factors))


def _coefficients_of_powers(root: Node, free: list[str]) -> set[str]:
    """The names in a product with a power whose exponent is fitted."""

    def parts(node: Node) -> list[Node]:
        if node.op in ("mul", "div", "neg", "abs", "sqrt", "square"):
            return [part for arg in node.args for part in parts(arg)]
        return [node, *parts(node.args[0])] if node.op == "pow" else [node]

    names, exponents, fitted = set(), 0, root.graph.bits(free)
    for node in walk(root):
        product = parts(node)
        if any(part.op == "pow" and part.args[1].uses & fitted for part in product):
            names |= {part for part in product if part.op == "name"}
        exponents |= node.args[1].uses if node.op == "pow" else 0
    return {name.value for name in names if not name.uses & exponents}


def _sizes_fitted(
    noise: NoiseFormula, given: Constraints, columns: dict[str, Any], residuals: np.ndarray
) -> dict[str, Any]:
    """The formula's parameters in any units, by a fit to the residuals' sizes."""
    names = tuple(name for name in noise.names if name not in noise.extra_names)
    constraints = given.only(names.__contains__)
    if len(constraints.start) + len(constraints.fixed) == len(names):
        return constraints.start | constraints.fixed
    sizes = np.abs(residuals) / _MEAN_SIZE
    rows = Rows(np.array([*columns.values(), np.maximum(sizes, _LEAST_MISS * sizes.mean())]), len(columns))
    evaluator = _size_model(noise.text, tuple(columns), names).evaluator(constraints.fixed_among(names), True)
    problem = Problem(evaluator, rows.sample(WARM_ROWS), Relative(), constraints)
    estimate = policy.solve(problem, patience=1)
    if estimate.merit == math.inf:  # the formula's sign does not matter
        evaluator = _size_model(f"abs({noise.text})", tuple(columns), names).evaluator(
            evaluator.parameters.fixed
        )
        problem = Problem(evaluator, problem.source, Relative(), constraints)
        estimate = policy.solve(problem, patience=1)
    return problem.parameters.named(estimate.point)


@lru_cache(maxsize=64)
def _size_model(text: str, columns: tuple[str, ...], names: tuple[str, ...]) -> FormulaModel:
    return FormulaModel(text, columns, names)


def _descend(problem: Likelihood, pilot: Estimate, watcher: Watcher | None) -> tuple[Likelihood, Estimate]:
    """The solver's tolerances are shares of the loss, so a baseline keeps that near the number of rows."""

    def rebased(problem: Likelihood, loss: float) -> Likelihood:
        baseline = problem.noise.baseline + loss - problem.source.count
        return problem.but(noise=replace(problem.noise, baseline=baseline))

    loss = problem.loss_at(pilot.point)
    if loss == math.inf:
        raise InputError(
            f"The noise {problem.noise.text} is zero or beyond float64 in some row. Give it a floor."
        )
    problem = rebased(problem, loss)
    estimate = problem.descend(pilot.point, watcher=watcher)
    if estimate.merit == math.inf:
        raise InputError(
            f"The noise {problem.noise.text} has no slope in some row. Write abs({PREDICTION}), or give it a floor."
        )
    problem = problem.as_fitted(estimate)
    if estimate.status != STOPPED and estimate.loss < problem.source.count / 2:
        estimate.history[:, 1] += 1 - estimate.loss / problem.source.count
        problem = rebased(problem, estimate.loss)
        estimate = problem.descend(estimate.point).continuing(estimate)
    estimate.start_replaced, estimate.equivalents = pilot.start_replaced, pilot.equivalents
    return problem.as_fitted(estimate), estimate

"""The fitted curve as a formula, with as many digits as it takes to reproduce it."""

import math
from collections.abc import Callable

import numpy as np

from gradfit.formula.graph import evaluate
from gradfit.formula.printing import number_text, replace_names
from gradfit.formula.tokens import quote
from gradfit.inference.prediction import curve, grid_over
from gradfit.inference.solution import Solution

_TOLERANCE = 1e-7  # of the curve's range


def left_side(solution: Solution) -> str:
    model = solution.plan.model
    is_formula = not model.function and model.formula.left is not None and model.formula.left.op != "name"
    return solution.target if is_formula else quote(solution.target)


def equation(solution: Solution) -> str:
    model, params = solution.plan.model, solution.params()
    columns = {alias: quote(name) for alias, name in zip(model.columns, solution.columns)}
    if model.function:
        arguments = [*columns.values(), *[f"{name}={number_text(value)}" for name, value in params.items()]]
        return f"{left_side(solution)} = {model.text}({', '.join(arguments)})"
    inputs = _probes(solution)
    wanted, named = curve(solution, inputs), dict(zip(model.columns, inputs))

    def draw(values: np.ndarray) -> np.ndarray:
        return evaluate(model.formula.right, {**named, **dict(zip(params, values))})

    most = 12 if solution.plan.orthogonal else 17
    values = _shortest(np.array(list(params.values())), draw, wanted, most)
    if values is None and solution.plan.orthogonal:
        return f"{left_side(solution)} = {_centred(solution, inputs[0], wanted)}"
    numbers = dict(zip(params, map(number_text, params.values() if values is None else values)))
    return f"{left_side(solution)} = {replace_names(model.formula, numbers | columns)}"


def _probes(solution: Solution) -> list[np.ndarray]:
    if len(solution.columns) == 1:
        low, high = solution.extent[0]
        landmarks = [
            value for value in solution.estimate.point if low < value < high
        ]  # a narrow peak's place
        near = np.multiply.outer(np.geomspace(1e-7, 1e-3, 20) * (high - low), [-1, 1]).ravel()
        return [
            np.concatenate([grid_over(low, high, 1000), np.add.outer(landmarks, near).ravel()]).clip(
                low, high
            )
        ]
    shares = np.random.default_rng(0).random((len(solution.columns), 100))
    return list(solution.extent[:, :1] + np.diff(solution.extent) * shares)


def _shortest(
    values: np.ndarray, draw: Callable[..., np.ndarray], wanted: np.ndarray, most: int
) -> np.ndarray | None:
    known = np.isfinite(wanted)
    if not known.any():
        return None
    tolerance = _TOLERANCE * min(np.ptp(wanted[known]) or math.inf, np.abs(wanted[known]).max())
    for digits in range(6, most + 1):
        rounded = np.array([float(f"{value:.{digits}g}") for value in values])
        with np.errstate(all="ignore"):
            if (np.abs(draw(rounded) - wanted)[known] <= tolerance).all():
                return rounded
    return None


def _centred(solution: Solution, x: np.ndarray, wanted: np.ndarray) -> str:
    """A polynomial in (x - 2010)/10 or the like, for when raw powers would cancel."""
    (low, high), point = solution.extent[0], solution.estimate.point
    unit = 10.0 ** math.floor(math.log10((high - low) / 2 or 1.0))
    centre = float(f"{round((low + high) / 2 / unit * 10) * unit / 10:.15g}")
    t = np.polynomial.Polynomial([(centre - point[-2]) * point[-1], unit * point[-1]])
    exact = np.asarray(np.polynomial.Chebyshev(point[:-2])(t).coef, float)
    short = _shortest(exact, lambda values: np.polyval(values[::-1], (x - centre) / unit), wanted, 17)
    variable = f"({quote(solution.columns[0])} {'-+'[centre < 0]} {number_text(abs(centre))})"
    variable = variable if unit == 1 else f"({variable}/{number_text(unit)})"
    powers = ["", f"*{variable}", *[f"*{variable}^{k}" for k in range(2, len(exact))]]
    terms = [number_text(value) + power for value, power in zip(exact if short is None else short, powers)]
    return terms[0] + "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms[1:])

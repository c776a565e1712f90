"""The fitted curve as a formula, with as many digits as it takes to reproduce it."""

import math
from collections.abc import Callable

import numpy as np

from gradfit.formula.printing import number_text, shifted_text, sum_text
from gradfit.formula.tokens import quote
from gradfit.inference.prediction import curve, grid_over
from gradfit.inference.solution import Solution

_TOLERANCE = 1e-7  # of the curve's range
_ALL_DIGITS = 17  # which tell any two float64 apart
_POLYNOMIAL_DIGITS = 12  # if raw powers need more, centred ones are written


def left_side(solution: Solution) -> str:
    return solution.target if solution.target_is_formula else quote(solution.target)


def equation(solution: Solution) -> str:
    model, params, as_written = solution.model, solution.params(), solution.parameters.as_written
    values = None
    if model.rows_independent:
        inputs, plain = _probes(solution), solution.evaluator
        if not as_written:
            plain = model.evaluator(as_written=True)
        wanted, order = curve(solution, inputs), np.argsort(plain.parameters.order)
        exact, most = np.array(list(params.values())), _ALL_DIGITS if as_written else _POLYNOMIAL_DIGITS
        values = _shortest(exact, lambda values: plain.evaluate(inputs, values[order])[0], wanted, most)
        if values is None and not as_written:
            return f"{left_side(solution)} = {_centred(solution, inputs[0], wanted)}"
    numbers = dict(zip(params, map(number_text, params.values() if values is None else values)))
    return model.equation(
        left_side(solution), numbers, dict(zip(model.columns, map(quote, solution.columns)))
    )


def _probes(solution: Solution) -> list[np.ndarray]:
    if len(solution.columns) == 1:
        low, high = solution.extent[0]
        # A parameter within the range may be the place of a narrow peak.
        landmarks = [value for value in solution.estimate.point if low < value < high]
        offsets = np.multiply.outer(np.geomspace(1e-7, 1e-3, 20) * (high - low), [-1, 1]).ravel()
        near = np.add.outer(landmarks, offsets).ravel()
        return [np.concatenate([grid_over(low, high, 1000), near]).clip(low, high)]
    shares = np.random.default_rng(0).random((len(solution.columns), 100))
    *inputs, last = solution.extent[:, :1] + np.diff(solution.extent) * shares
    return [*inputs, np.rint(last) if solution.model.is_stacked else last]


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
    scaled = (x - centre) / unit
    short = _shortest(exact, lambda values: np.polyval(values[::-1], scaled), wanted, _ALL_DIGITS)
    variable = shifted_text(quote(solution.columns[0]), centre)
    variable = variable if unit == 1 else f"({variable}/{number_text(unit)})"
    powers = ["", f"*{variable}", *[f"*{variable}^{k}" for k in range(2, len(exact))]]
    terms = [number_text(value) + power for value, power in zip(exact if short is None else short, powers)]
    return sum_text(terms)

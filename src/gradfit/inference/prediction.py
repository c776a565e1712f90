"""The curve at new inputs: its values and its bands."""

import contextlib
import math
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradfit import ordered
from gradfit.data.matching import Columns, unit_in
from gradfit.data.pairing import paired
from gradfit.data.zones import column_in, moments_in
from gradfit.errors import InputError
from gradfit.inference.experiment import check_same_experiment, earliest_time
from gradfit.inference.solution import Solution, are_alike
from gradfit.noise.base import around
from gradfit.tables.arrays import FLOAT, as_array
from gradfit.tables.quantities import in_unit
from gradfit.tables.sources import as_table
from gradfit.tables.table import Table, as_numbers
from gradfit.text import listing

Inputs = list[np.ndarray]
_BAND_ROWS = 1 << 16


def read_inputs(solution: Solution, x: Any) -> tuple[Inputs, tuple[int, ...]]:
    """A float64 array for each of the formula's columns, and the shape that the result should have."""
    names = solution.columns
    if type(x) is np.ndarray and x.dtype is FLOAT and x.ndim == len(names) == 1 and x.flags.aligned:
        return [x], x.shape
    beside: Any = None  # the names of all columns, and a way to read one
    if isinstance(x, Mapping):
        chosen = _chosen_columns(solution, [str(key) for key in x], {})
        by_name = {str(key): value for key, value in x.items()}
        values = list(paired({name: by_name[name] for name in chosen}, None, None)[0].values())
        beside = list(by_name), by_name.__getitem__
    elif isinstance(x, Table) or hasattr(x, "columns") or getattr(getattr(x, "dtype", None), "names", None):
        table = as_table(x, names)
        chosen = _chosen_columns(solution, table.names, table.units)
        values = [column_in(_zone(solution, name), table, own) for name, own in zip(names, chosen)]
        beside = table.names, table.numbers
    elif len(names) == 1:
        values = [x]
    elif (
        isinstance(x, list | tuple | np.ndarray) and len(x) == len(names) and getattr(x[0], "ndim", 0) > 1
    ):  # grids
        values = list(x)
    elif (grid := x if hasattr(x, "m_as") else as_array(x)).ndim in (1, 2) and grid.shape[-1] == len(names):
        values = list(grid.T)  # pint's columns keep their unit
    else:
        raise InputError(
            f"The model needs the columns {listing(names)}. Give a dict or a data frame of them."
        )
    try:
        arrays = [_as_input(solution, name, value) for name, value in zip(names, values)]
        arrays = list(np.broadcast_arrays(*arrays)) if len(arrays) > 1 else arrays
    except InputError:
        raise
    except ValueError as error:
        raise InputError("The columns differ in length. Give one value of each for every row.") from error
    if beside:
        check_same_experiment(solution, arrays[0], *beside)
    return [np.require(array.reshape(-1), requirements="A") for array in arrays], arrays[0].shape


def _chosen_columns(solution: Solution, available: Any, units: Mapping[str, str]) -> list[str]:
    columns, chosen = Columns(available), []
    for name, alias in zip(solution.columns, solution.model.columns):
        match = columns.find(name) or columns.find(alias)
        match = match or next((given for given in available if Columns([name]).find(given)), None)
        if match is None:
            raise InputError(
                f"The model needs the column {name!r}, but got: {listing(available)}. Add or rename it."
            )
        old, new = solution.origin.units.get(name) or unit_in(name), units.get(match) or unit_in(match)
        if (
            old
            and new
            and unicodedata.normalize("NFKC", old).casefold() != unicodedata.normalize("NFKC", new).casefold()
        ):
            raise InputError(
                f"{name} was fitted in {old}, but is given in {new}. Convert it, or correct its unit."
            )
        chosen.append(match)
    return chosen


def _zone(solution: Solution, name: str) -> str:
    clock = solution.origin.clocks.get(name)
    return clock.zone if clock else ""


def _as_input(solution: Solution, name: str, value: Any) -> np.ndarray:
    value = moments_in(_zone(solution, name), in_unit(solution.origin.units.get(name), value, name))
    shape = np.shape(value)
    values = as_numbers(value.ravel(), name)
    if values.dtype.kind != "f":
        clock = solution.origin.clocks.get(name)
        if clock is None or bool(clock.origin) != (values.dtype.kind == "M"):
            fitted = "numbers" if clock is None else "dates" if clock.origin else "durations"
            raise InputError(f"{name} held {fitted} when the model was fitted. Give {fitted}.")
        values = clock.numbers(values)
    return values.reshape(shape)


def shaped(values: np.ndarray, shape: tuple[int, ...]) -> Any:
    return values if len(shape) == 1 else values.reshape(shape) if shape else values[0].item()


def _evaluate(solution: Solution, inputs: Inputs, width: int = 0) -> np.ndarray:
    """A function that couples its rows gets the new x among the fitted ones, which must then keep their values."""
    evaluator, point = solution.evaluator, solution.estimate.point
    if (earliest := earliest_time(solution)) > -math.inf:
        return np.where(inputs[0] < earliest, np.nan, evaluator.evaluate(inputs, point, width))
    if not solution.couples_rows:
        return evaluator.evaluate(inputs, point, width)
    rows = solution.rows("a prediction")
    fitted = rows.surroundings.columns
    if np.array_equal(inputs, rows.x):
        return evaluator.on_rows(rows, point, width)
    if np.array_equal(inputs, fitted):
        return evaluator.evaluate(inputs, point, width)
    if len(inputs) == 1:
        both, places = np.unique(np.concatenate([inputs[0], fitted[0]]), return_inverse=True)
        with contextlib.suppress(ValueError, IndexError):
            table, count = evaluator.evaluate([both], point, width)[:, places], len(inputs[0])
            if are_alike(table[0, count:], evaluator.evaluate(fitted, point)[0]):
                return table[:, :count]
    raise InputError(
        "The function's value in one row depends on the other rows, so it is not known at these x. "
        "Call the function yourself with the params, or make it treat each x alone."
    )


def curve(solution: Solution, inputs: Inputs) -> np.ndarray:
    values = _evaluate(solution, inputs)[0]
    if solution.parameters.roles.has_jumps:  # a comparison hides a missing input
        values[np.isnan(sum(inputs))] = np.nan
    return values


def quantile(solution: Solution, level: Any) -> float:
    return solution.doubt.quantile(level)


def band(
    solution: Solution, inputs: Inputs, kind: str, level: float, sigma: Any = None, replicates: Any = 1
) -> tuple[np.ndarray, np.ndarray]:
    """A prediction band is for the mean of so many `replicates`."""
    if np.max(replicates) > 1:
        values = curve(solution, inputs)
        sure, single = (
            np.array(band(solution, inputs, own, level, sigma)) - values for own in ("confidence", kind)
        )
        with np.errstate(all="ignore"):
            low, high = np.sqrt(sure**2 + (single**2 - sure**2) / replicates)
        return values - low, values + high
    if kind not in ("confidence", "prediction"):
        raise InputError(f"kind must be 'confidence' or 'prediction', not {kind!r}.")
    reach, parameters = quantile(solution, level), solution.parameters
    values, errors = np.empty((2, len(inputs[0])))
    size = max(
        1, 16 * _BAND_ROWS // (parameters.size + 16) if solution.model.rows_independent else len(values)
    )
    with np.errstate(all="ignore"):
        for first in range(0, len(values), size):
            part = slice(first, first + size)
            table = _evaluate(solution, [column[part] for column in inputs], parameters.size)
            values[part], errors[part] = table[0], solution.assessed.error_of(table[1:])
        if kind == "confidence":
            return solution.noise.confidence_band(values, errors, reach)
        scale, inputs = None, solution.noise_columns(inputs)
        if solution.common_weight and solution.noise.knows_new_noise(solution.common_weight):
            scale = (
                solution.assessed.error_scale / solution.common_weight * solution.noise.sizes(values, inputs)
            )
        elif rule := solution.noise_rule:
            scale = solution.assessed.error_scale * rule.at(inputs, values)
        if allowance := solution.allowance:
            # The noise of a new point is better known than the curve's error, so each gets its own quantile.
            point_reach = solution.noise.doubt(allowance.point_dof).quantile(level)
            errors, reach = errors * reach / point_reach, point_reach
            scale = None if scale is None else allowance.noise_at(inputs, values, scale)
        if sigma is not None:
            return around(values, np.hypot(errors, stated_noise(solution, sigma, len(values))), reach)
        return solution.noise.prediction_band(values, errors, scale, level, reach)


def stated_noise(solution: Solution, sigma: Any, count: int) -> np.ndarray:
    sigma = in_unit(solution.origin.units.get(solution.target), sigma, "sigma", True)
    noise = as_numbers(as_array(sigma).ravel(), "sigma")
    if len(noise) not in (1, count) or (noise < 0).any():
        raise InputError("sigma must be one positive number, or one for each new point.")
    return noise


def grid_over(low: float, high: float, count: int) -> np.ndarray:
    """Even points, and for a range of several decades, points that are even in the logarithm too."""
    even = np.linspace(low, high, count)
    if low < 0 or high <= 30 * low:
        return even
    return ordered.distinct(np.concatenate([even, np.geomspace(low or high * 1e-8, high, count // 2)]))

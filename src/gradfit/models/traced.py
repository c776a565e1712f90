"""A function as a formula: traced anew on every call, and trusted only if real calls agree with it."""

import functools
import weakref
from collections.abc import Callable, Sequence
from struct import pack
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.pairing import in_order_of
from gradfit.engine.tape import build_tape
from gradfit.formula.tracing import Recording, Stack, Step, formula_of
from gradfit.models.calling import arranged, as_values
from gradfit.models.formula import FormulaModel
from gradfit.models.program import Program

CHECKED_ROWS = 256
_TOLERANCE = 1e-9
Start = Sequence[float | None]
_CHECKED: weakref.WeakSet[FormulaModel] = weakref.WeakSet()


class Trace:
    """One try at tracing, which leaves `model` None if it fails. The model's columns are those of x, then `captured`.

    x is `columns`, arranged along `axis` or as the function reads them. With no columns, x is None.
    An array of `rows` values that the function holds becomes a further column, named by `name_of`.
    If it has the rows' `labels` in another order, it takes theirs.
    """

    model: FormulaModel | None = None
    is_reordered = False

    @np.errstate(all="ignore")
    def __init__(
        self,
        function: Callable[..., Any],
        parameters: Names,
        start: Start,
        columns: Sequence[np.ndarray],
        axis: int | None,
        rows: int,
        labels: Any = None,
        name_of: Callable[[Any], str] = lambda _: "captured",
    ) -> None:
        self.recording = recording = Recording(rows)
        terms = recording.inputs(len(parameters) + len(columns))
        inputs = terms[len(parameters) :]
        x = None if not inputs else inputs[0] if len(inputs) == 1 and axis is None else Stack(inputs, axis)
        steps = recording.run(function, x, *terms[: len(parameters)])
        if steps is None or not (inputs or recording.captured):
            return
        wanted, self.captured = x_names(len(columns)), []
        for array in recording.captured:
            wanted += (name_of(array),)
            self.captured.append(np.array(array, float).reshape(-1))
        model = _model_of(steps, parameters, _apart(wanted, parameters))
        if not self.captured and len(columns[0]) > CHECKED_ROWS:  # the trace treats each row alone
            columns = [column[:: len(column) // CHECKED_ROWS] for column in columns]
        axis = x.axis or 0 if isinstance(x, Stack) else None
        if model and _agrees(model, function, start, columns, axis, self.captured):
            self.model = model
            for k, array in enumerate(recording.captured):
                if (ordered := in_order_of(labels, array)) is not array:
                    self.captured[k], self.is_reordered = np.array(ordered, float).reshape(-1), True


@functools.lru_cache(maxsize=128)
def _model_of(steps: tuple[Step, ...], parameters: Names, columns: Names) -> FormulaModel | None:
    text = formula_of(steps, parameters, columns)
    return None if text is None else FormulaModel(text, columns, parameters)


@functools.lru_cache(maxsize=64)
def x_names(count: int) -> Names:
    return ("x",) if count == 1 else tuple(f"x{k + 1}" for k in range(count))


@functools.lru_cache(maxsize=128)
def _apart(wanted: Names, taken: Names) -> Names:
    """The wanted names, with underscores added to those that are in use."""
    names = dict.fromkeys(taken)
    for name in wanted:
        while name in names:
            name += "_"
        names[name] = None
    return tuple(names)[len(taken) :]


def _agrees(
    model: FormulaModel,
    function: Callable[..., Any],
    start: Start,
    columns: Sequence[np.ndarray],
    axis: int | None,
    captured: list[np.ndarray],
) -> bool:
    everything = [*columns, *captured]
    rows, is_checked, program = len(everything[0]), model in _CHECKED, _value_program(model)
    # These very steps have passed in full before, or the rows are so many that one point says enough.
    for point in _points(start, everything[0], is_checked or rows > 100 * CHECKED_ROWS):
        try:
            real = as_values(function(arranged(columns, axis) if len(columns) else None, *point), rows)
        except Exception:  # the fit by real calls decides what the error means
            return False
        if len(everything) == 1:
            traced = program.values(pack(f"{len(point)}d", *point), everything[0])
        else:
            traced = program.evaluate(everything, np.array(point))[0]
        if not _are_close(traced, real):
            return False
    if not is_checked:
        _CHECKED.add(model)
    return True


def _points(start: Start, x: np.ndarray, is_brief: bool) -> list[list[np.float64]]:
    """The start and a point near it, or briefly just that. A value not given is tried at the scales of 1, x and 1/x."""
    points: list[Any] = [start]
    if None in start:
        size = float(np.abs(x[np.isfinite(x)][:CHECKED_ROWS]).max(initial=0.0)) or 1.0
        # Steps of the golden ratio give each parameter another value, so that a mix-up of two would show.
        points = [
            [scale * (0.4 + 0.618 * k % 0.5) if value is None else value for k, value in enumerate(start)]
            for scale in (size, 1 / size, 1.0)
        ]
    near = [np.float64(value * (0.97 - 0.0618 * k % 0.05) or 0.37) for k, value in enumerate(points[-1])]
    return [near] if is_brief else [*[list(map(np.float64, point)) for point in points], near]


@functools.lru_cache(maxsize=128)
def _value_program(model: FormulaModel) -> Program:
    return Program(build_tape([model.formula.right], model.parameters, model.columns))


def _are_close(traced: np.ndarray, real: np.ndarray) -> bool:
    residuals = traced - real
    if residuals.dot(residuals) < _TOLERANCE**2 * traced.dot(traced):
        return True
    real = np.broadcast_to(real, traced.shape)
    known = np.isfinite(real)
    tolerance = _TOLERANCE * np.abs(real[known]).max(initial=0.0) + 1e-300
    return bool((np.abs(residuals[known]) <= tolerance).all())

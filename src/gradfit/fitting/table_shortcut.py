"""The same for any text on a dict of short arrays, where a stack's rows would cost many times its descent."""

import functools
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.rows import CHUNK_ROWS, Rows
from gradfit.data.selection import Selection
from gradfit.data.stack import Stack, by_member
from gradfit.errors import InputError
from gradfit.fitting.choosing import chooser_of
from gradfit.fitting.request import Request
from gradfit.fitting.running import run
from gradfit.inference.solution import Origin, Solution
from gradfit.models.constraints import Constraints
from gradfit.models.model import Model
from gradfit.tables.arrays import FLOAT
from gradfit.tables.memory import MemoryTable

_KINDS = {FLOAT: False, np.dtype(np.int64): False, np.dtype(complex): True}


class Layout(NamedTuple):
    """Where one curve's rows come from: each input's slot and column, y's column and part, and the key of its sigma."""

    inputs: tuple[tuple[int, str], ...]
    y: str
    part: str
    sigma: Any


class Prepared(NamedTuple):
    """All that does not depend on the numbers."""

    request: Request
    model: Model
    origin: Origin
    curves: list[Layout]


@functools.lru_cache(maxsize=256)
def _prepare(
    text: str,
    columns: tuple[tuple[str, bool], ...],
    x: Any,
    y: Any,
    given: Names,
    sigmas: Any,
    option: str,
    loss: str,
    noise: str,
) -> Prepared | None:
    """`sigmas` pairs each key of sigma with its column, if it names one. A sigma that is no dict has the key None.

    `option` says whether they are "sigma" or "weights".
    """
    constraints, stated, kinds = Constraints(), {key: column or 1.0 for key, column in sigmas}, dict(columns)
    constraints.names, table = given, MemoryTable({name: np.ones(2) for name in kinds}, list(kinds))
    try:
        options: Any = {option: stated.get(None, stated or None)}
        request = Request(constraints, **options, loss=loss, noise=noise)
        _, model, selection = request.place(text, table, (x,) * bool(x), (y,) * bool(y))
    except InputError:
        return None
    curves = _layouts(selection, {key: key for key in stated})
    real = {name for curve in curves for _, name in curve.inputs} | {column for _, column in sigmas if column}
    is_plain = all(kinds.get(name) is False for name in real) and all(
        kinds[c.y] == bool(c.part) for c in curves
    )
    if not (is_plain and curves) or chooser_of(text) or request.noise.y_rule or request.is_stated:
        return None
    return Prepared(request, model, Origin(selection, {}), curves)


def _layouts(selection: Selection, keys: dict[Any, Any]) -> list[Layout]:
    """None where y is more than one column."""
    curves = selection.members if isinstance(selection, Stack) else [selection]
    if any(curve.binding.left_formula or len(curve.binding.targets) > 1 for curve in curves):
        return []
    targets = [[*curve.binding.targets[0].values()][-1] for curve in curves]
    if not isinstance(selection, Stack):
        return (
            [Layout(tuple(enumerate(selection.inputs)), targets[0], "", None)]
            if keys.keys() <= {None}
            else []
        )
    members, layouts = selection.binding.members, []
    for member, y, key in zip(members, targets, by_member(keys.get(None, keys or None), members, 1, "sigma")):
        column, part = (
            (member.complex[0][1], {"re": "real", "im": "imag"}[y[:2]]) if member.complex else (y, "")
        )
        layouts.append(Layout(tuple(zip(member.slots, member.binding.columns)), column, part, key))
    return layouts


def quick_table_fit(
    text: Any,
    data: Any,
    x: Any,
    y: Any,
    constraints: Constraints,
    sigma: Any,
    weights: Any,
    loss: str,
    noise: str,
) -> Solution | None:
    option = "sigma"
    if weights is not None:  # one weight for all, as puts several outputs on one scale
        if sigma is not None or type(weights) not in (int, float) or not 1e-100 < weights < 1e100:
            return None
        option, sigma = "weights", weights**-0.5
    if type(data) is not dict or not {type(x), type(y)} <= {str, type(None)}:
        return None
    shape: tuple[int, ...] = getattr(next(iter(data.values()), None), "shape", ())
    columns = []
    for name, column in data.items():
        if (
            type(column) is not np.ndarray
            or column.shape != shape
            or column.dtype not in _KINDS
            or type(name) is not str
        ):
            return None
        columns.append((name, _KINDS[column.dtype]))
    sigmas = sigma if type(sigma) is dict else {} if sigma is None else {None: sigma}
    for own in sigmas.values():
        if not (
            isinstance(own, float | str)
            or (type(own) is np.ndarray and own.dtype is FLOAT and own.shape == shape)
        ):
            return None
    if len(shape) != 1 or constraints.patterns or (sigma is not None and not sigmas):
        return None
    keys = tuple([(key, own if type(own) is str else "") for key, own in sigmas.items()])
    prepared = _prepare(text, tuple(columns), x, y, constraints.names, keys, option, loss, noise)
    if not prepared or not len(prepared.model.parameters) < shape[0] * len(prepared.curves) <= CHUNK_ROWS:
        return None
    request, model, origin, curves = prepared
    rows = _rows(model, curves, data, sigmas, shape[0])
    if rows is None or not origin.selection.is_clean(rows):
        return None
    if model.depends_on_data:
        model = model.suited_to(MemoryTable(data, list(data)), origin.selection, rows=rows)
    return run(request.but(constraints=constraints), model, rows, origin)


def _rows(
    model: Model, curves: list[Layout], data: dict[str, Any], sigmas: dict[Any, Any], count: int
) -> Rows | None:
    inputs = len(model.columns)
    matrix = np.empty((inputs + 1 + bool(sigmas), len(curves), count))
    if model.is_stacked and any(len(curve.inputs) < inputs - 1 for curve in curves):
        matrix[:inputs] = model.has_shape  # a shape's columns are equally noisy, and other slots are idle
    for number, curve in enumerate(curves):
        for slot, column in curve.inputs:
            matrix[slot, number] = data[column]
        if model.is_stacked:
            matrix[inputs - 1, number] = number
        matrix[inputs, number] = getattr(data[curve.y], curve.part or "real")
        if sigmas:
            own = sigmas[curve.sigma]
            matrix[-1, number] = data[own] if type(own) is str else own
    if sigmas:
        if not matrix[-1].min() > 1e-300:
            return None
        np.reciprocal(matrix[-1], out=matrix[-1])
    rows = Rows(matrix.reshape(len(matrix), -1), inputs)
    rows.locate = lambda index: f"row {index % count} (counting from 0)"
    return rows

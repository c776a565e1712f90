"""Python functions as models: their parameters, their columns, and a formula for them where one exists."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gradfit import limits
from gradfit.data.beside import WithArrays
from gradfit.data.binding import Binding, Names
from gradfit.data.inputs import bind_text
from gradfit.data.matching import Columns
from gradfit.data.pairing import row_labels
from gradfit.errors import InputError
from gradfit.models.calling import Caller
from gradfit.models.constraints import Constraints
from gradfit.models.differences import Differences
from gradfit.models.model import Model
from gradfit.models.parameters import Parameters
from gradfit.models.traced import CHECKED_ROWS, Trace, x_names
from gradfit.tables.table import Table, distinct
from gradfit.text import listing

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class FunctionModel(Model):
    """A Python function that is called, since it cannot be traced. `jacobian(values)` may give its derivatives."""

    rows_independent = False

    def __init__(self, caller: Caller, parameters: Names, columns: int, jacobian: Any = None) -> None:
        name = getattr(caller.function, "__name__", "f")
        super().__init__(name if name.isidentifier() else "f", x_names(columns), parameters)
        self.caller, self.jacobian = caller, jacobian

    def __reduce__(self) -> tuple[Any, ...]:
        return FunctionModel, (self.caller, self.parameters, len(self.columns), self.jacobian)

    @staticmethod
    def accepts(given: Any) -> bool:
        return callable(given)

    @classmethod
    def bind(
        cls, given: Any, table: Table, x: Names, y: Names, constraints: Constraints, aside: Iterable[Any] = ()
    ) -> tuple[Table, Model, Binding]:
        """A traced function becomes a formula, and each array of the table's length that it captures a column."""
        x_name, parameters = _names(given, constraints.names)
        lookup = Columns(table.names)
        x = tuple(map(lookup.require, x)) or tuple(filter(None, [lookup.find(x_name)]))
        placed = bind_text("x", table, x[:1], y, ())
        x = x or placed.columns
        start, columns = start_of(parameters, constraints), _sample(table, x)
        rows = 0 if table.large else len(columns[0])
        caller = caller_of(given, parameters, constraints)
        caller.labels = labels = row_labels(*map(table.given, (*x, *placed.targets[0].values())))
        model: Model = cls(caller, parameters, len(x))
        for axis in (None, 1) if len(x) == 1 else (None,):  # a single column may be read as x[:, 0]
            traced = Trace(given, parameters, start, columns, axis, rows, labels, partial(_name, given))
            if traced.model:
                added = distinct(table.names + traced.model.columns[len(x) :])[len(table.names) :]
                table = WithArrays(table, dict(zip(added, traced.captured))) if added else table
                model, x = traced.model, x + added
                break
        return table, model, replace(placed, symbols=model.columns, columns=x, parameters=parameters)

    def new_evaluator(self, fixed: Names, as_written: bool) -> Differences:
        return Differences(self, _parameters(self.parameters, fixed))

    def written(self, replacements: Mapping[str, str]) -> str:
        given = [f"{name}={replacements[name]}" if name in replacements else name for name in self.parameters]
        return f"{self.text}({', '.join([*[replacements.get(name, name) for name in self.columns], *given])})"

    def to_json(self) -> dict[str, Any]:
        raise InputError(
            "This function could not be turned into a formula, and a saved fit never holds code. "
            "Write the model as a formula, or store the params yourself."
        )


_parameters = lru_cache(maxsize=64)(Parameters)  # each call of curve_fit has a new model


def start_of(parameters: Names, constraints: Constraints) -> list[Any]:
    """By position, with None where no one value is given."""
    given = constraints.fixed | constraints.start
    return [value if type(value) is float else None for value in map(given.get, parameters)]


def caller_of(function: Any, parameters: Names, constraints: Constraints, kind: Any = Caller) -> Any:
    start, bounds = start_of(parameters, constraints), constraints.bounds
    limits = [(k, *bounds[name]) for k, name in enumerate(parameters) if name in bounds] if bounds else ()
    return kind(function, None if None in start else start, limits)


def positional_arguments(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], bool]:
    """The function's named positional arguments, and whether it takes any number more."""
    try:
        arguments = inspect.signature(function).parameters.values()
    except ValueError:  # a compiled function may not say
        return [], True
    named = [argument for argument in arguments if argument.kind in _POSITIONAL]
    return named, any(argument.kind == argument.VAR_POSITIONAL for argument in arguments)


def _names(function: Callable[..., Any], given: Names) -> tuple[str, Names]:
    """The names of x and of the parameters. `given` are those with a start, a fixed value or bounds."""
    arguments, takes_more = positional_arguments(function)
    names = []
    for argument in arguments[1:]:
        default = argument.default
        is_number = isinstance(default, numbers.Real) and not isinstance(default, bool)
        if default is not argument.empty and not is_number:
            takes_more = False  # a setting: it and all after it keep their defaults
            break
        names.append(argument.name)
    others = [name for name in dict.fromkeys(given) if name not in names]
    if others and not names and not takes_more:
        raise InputError("The function has no parameter. Write it as f(x, a, b, …), with no ** argument.")
    if others and not (takes_more and all(isinstance(name, str) and name for name in others)):
        raise InputError(f"{others[0]!r} is not a parameter of the function. Use one of: {listing(names)}.")
    if takes_more and not others and not names:
        raise InputError("The function does not name its parameters. Name them in start, in their order.")
    if not names and not others:
        raise InputError("The function has no parameter. Write it as f(x, a, b, …).")
    if len({name.rstrip("0123456789") for name in others}) == 1:
        others.sort(key=lambda name: (len(name), name))  # p2 before p10
    if len(names + others) > limits.PARAMETERS:
        raise InputError(f"A model may have at most {limits.PARAMETERS:,} parameters. Use fewer.")
    return arguments[0].name if arguments else "x", (*names, *others)


def _sample(table: Table, names: Names) -> list[np.ndarray]:
    """Columns on which to check a trace. Plain numbers stand in for dates, words and rows not in memory."""
    if table.large:
        return [np.linspace(0.1, 2.0 + k, CHECKED_ROWS) for k in range(len(names))]
    try:
        columns = [table.numbers(name) for name in names]
    except InputError:  # it is refused later, unless `where` leaves its row out
        return [np.linspace(0.1, 2.0 + k, len(table.labels(name))) for k, name in enumerate(names)]
    return [
        np.require(column, requirements="A") if column.dtype.kind == "f" else np.linspace(0, 10, len(column))
        for column in columns
    ]


def _name(function: Callable[..., Any], array: Any) -> str:
    """The variable through which the function reaches the array."""
    seen = inspect.getclosurevars(function)[:2] if inspect.isfunction(function) else ()
    return next((name for scope in seen for name, value in scope.items() if value is array), "captured")

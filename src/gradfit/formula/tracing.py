"""Stand-ins for a function's arguments, which record what NumPy code does with them.

They allow only what treats each row alone. Anything that needs a value, such as `if a > 0` or
`x.mean()`, raises.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula import complex as pairs
from gradfit.formula.graph import Graph, names_in, walk
from gradfit.formula.parser import FUNCTIONS, parse
from gradfit.formula.printing import node_text, replace_names
from gradfit.formula.tokens import quote_as_base

# An operation and its operands. An int is the place of an earlier step, and a str the repr of a constant.
Step = tuple[Any, ...]
INPUT: Step = ("input",)
_MOST_STEPS = limits.FORMULA_LENGTH // 4
_WHOLE = slice(None)


class Recording:
    """The operations that a function applied to its inputs in one call.

    `captured` holds the arrays of `rows` values that the function brought in itself.
    """

    __slots__ = ("_capturers", "captured", "culprits", "is_open", "rows", "steps")

    def __init__(self, rows: int) -> None:
        self.rows, self.is_open = rows, True
        self.steps: list[Step] = []
        self.captured: list[Any] = []
        self.culprits: tuple[Any, ...] = ()
        self._capturers: dict[int, int] = {}

    def inputs(self, count: int) -> list[Term]:
        first = len(self.steps)
        self.steps += [INPUT] * count
        return [Term(self, place) for place in range(first, first + count)]

    def refuse(self, *culprits: Any) -> NoReturn:
        self.culprits = culprits
        self.is_open = False  # the function may catch the error, and go a way that real numbers do not
        raise TypeError("This cannot be written as a formula.")

    def failed_on(self, inputs: int) -> bool:
        """Whether what was refused depends on any of the first so many inputs."""
        affected = set(range(inputs))
        for place, step in enumerate(self.steps):
            if not affected.isdisjoint(step):
                affected.add(place)
        return any(isinstance(value, Term) and value.place in affected for value in self.culprits)

    def operand(self, value: Any) -> int | str:
        if isinstance(value, Term):
            return value.place if value.recording is self else self.refuse()
        if isinstance(value, (float, int)):
            return repr(float(value))
        if isinstance(value, complex):
            return repr(complex(value))
        if id(value) not in self._capturers:
            array = np.asarray(value)
            if array.dtype.kind not in "biuf" or np.ma.is_masked(value) or array.size not in (1, self.rows):
                self.refuse()
            if array.size == 1:
                return repr(float(array.item()))
            self.captured.append(value)
            self._capturers[id(value)] = self.inputs(1)[0].place
        return self._capturers[id(value)]

    def add(self, step: Step) -> int:
        place = len(self.steps)
        if place > _MOST_STEPS:
            self.refuse()
        self.steps.append(step)
        return place

    def apply(self, op: str, *values: Any) -> Term:
        return Term(self, self.add((op, *map(self.operand, values))))

    def term(self, value: Any) -> Term:
        if isinstance(value, Term) and value.recording is self:
            return value
        term = self.apply("mul", value, 1)
        return term.as_truth() if np.asarray(value).dtype == bool else term

    def run(self, function: Callable[..., Any], *arguments: Any) -> tuple[Step, ...] | None:
        """The steps, of which the last is the result, or None if the function cannot be traced."""
        try:
            self.add(("mul", self.operand(function(*arguments)), "1.0"))
            return tuple(self.steps) if self.is_open else None
        except Exception:  # a fault of the function's own shows again when it gets real numbers
            return None
        finally:
            self.is_open = False


def _arithmetic(op: str) -> tuple[Callable[[Term, Any], Term], Callable[[Term, Any], Term]]:
    def forward(self: Term, other: Any) -> Term:
        recording = self.recording
        return Term(recording, recording.add((op, self.place, recording.operand(other))))

    def reflected(self: Term, other: Any) -> Term:
        recording = self.recording
        return Term(recording, recording.add((op, recording.operand(other), self.place)))

    return forward, reflected


class Term:
    """A parameter, a column, or something computed from them."""

    __slots__ = ("place", "recording")
    __pandas_priority__ = 10_000  # so that a Series leaves `series * term` to the term

    def __init__(self, recording: Recording, place: int) -> None:
        self.recording, self.place = recording, place

    __add__, __radd__ = _arithmetic("add")
    __sub__, __rsub__ = _arithmetic("sub")
    __mul__, __rmul__ = _arithmetic("mul")
    __truediv__, __rtruediv__ = _arithmetic("div")
    __pow__, __rpow__ = _arithmetic("pow")

    def apply(self, op: str, *others: Any) -> Term:
        return self.recording.apply(op, self, *others)

    def as_truth(self) -> Truth:
        return Truth(self.recording, self.place)

    def __neg__(self) -> Term:
        return Term(self.recording, self.recording.add(("neg", self.place)))

    def __abs__(self) -> Term:
        return self.apply("abs")

    def __lt__(self, other: Any) -> Truth:
        return self.apply("less", other).as_truth()

    def __le__(self, other: Any) -> Truth:
        return self.apply("less_equal", other).as_truth()

    def __gt__(self, other: Any) -> Truth:
        return self.recording.apply("less", other, self).as_truth()

    def __ge__(self, other: Any) -> Truth:
        return self.recording.apply("less_equal", other, self).as_truth()

    def __eq__(self, other: object) -> Any:
        # A function that remembers its last arguments compares this with real numbers later on.
        return self.recording.is_open and self.apply("equal", other).as_truth()

    def __ne__(self, other: object) -> Any:
        return not self.recording.is_open or ~(self == other)

    @property
    def real(self) -> Term:
        return self.apply("re")

    @property
    def imag(self) -> Term:
        return self.apply("im")

    def conjugate(self) -> Term:
        return self.apply("conj")

    conj = conjugate

    def _same(self) -> Term:
        return self

    __pos__ = copy = ravel = flatten = _same

    def astype(self, dtype: Any) -> Term:
        return Term(self.recording, self.place) if np.dtype(dtype) == float else self.recording.refuse()

    def clip(self, min: Any = None, max: Any = None) -> Term:
        term = self
        for op, edge, is_open in (("max", min, -math.inf), ("min", max, math.inf)):
            if edge is not None and not (isinstance(edge, float) and edge == is_open):
                term = term.apply(op, edge)
        return term

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        self.recording.refuse(self)

    __bool__ = __float__ = __int__ = __array__ = _refuse

    def __array_ufunc__(self, ufunc: Any, method: str, *values: Any, **options: Any) -> Term:
        recording, name = self.recording, ufunc.__name__
        in_place = len(options) == 1 and options.get("out", [None])[0] is values[0]  # array += term
        if method != "__call__" or (options and not in_place):
            recording.refuse()
        if name in _DIRECT:
            return recording.apply(_DIRECT[name], *values)
        if name in _BY_ORDER:
            place, ops = _BY_ORDER[name]
            order = values[place]
            if not isinstance(order, Term) and np.size(order) == 1 and order in range(len(ops)):
                return recording.apply(ops[int(order)], values[1 - place])
        if name in _COMPOSED:
            return _COMPOSED[name](*map(recording.term, values))
        return recording.refuse(*values)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Term:
        if function not in _ROUTINES:
            self.recording.refuse(self)
        first = arguments[0] if function is np.polyval else self.recording.term(arguments[0])
        return _ROUTINES[function](first, *arguments[1:], **options)


class Truth(Term):
    """The result of a comparison: 1 or 0."""

    __slots__ = ()

    def __and__(self, other: Any) -> Truth:
        return self.apply("min", self._truth(other)).as_truth()

    def __or__(self, other: Any) -> Truth:
        return self.apply("max", self._truth(other)).as_truth()

    def __xor__(self, other: Any) -> Truth:
        return self != self._truth(other)

    def __invert__(self) -> Truth:
        return self == 0

    def __add__(self, other: Any) -> Term:  # type: ignore[override]
        return self | other if isinstance(other, Truth) else self.apply("add", other)

    def __mul__(self, other: Any) -> Term:  # type: ignore[override]
        return self & other if isinstance(other, Truth) else self.apply("mul", other)

    def _truth(self, other: Any) -> Truth:
        term = self.recording.term(other)
        return term if isinstance(term, Truth) else self.recording.refuse()


class Stack:
    """Several columns as x. They lie along `axis`; if that is None, the function's first index decides."""

    def __init__(self, columns: Sequence[Term], axis: int | None) -> None:
        self.columns, self.axis = columns, axis

    def _along(self, axis: int) -> Sequence[Term]:
        if self.axis not in (None, axis):
            self.columns[0].recording.refuse()
        self.axis = axis
        return self.columns

    def __iter__(self) -> Iterator[Term]:
        return iter(self._along(0))

    def __getitem__(self, index: Any) -> Term:
        first, second = index if isinstance(index, tuple) else (index, _WHOLE)
        axis = int(first in (_WHOLE, ...))
        place, rest = (second, first) if axis else (first, second)
        if rest not in (_WHOLE, ...) or not isinstance(place, int | np.integer):
            self.columns[0].recording.refuse()
        return self._along(axis)[int(place)]

    @property
    def T(self) -> Stack:
        return Stack(self._along(1), 0)


def _where(condition: Term, yes: Any, no: Any) -> Term:
    return condition.apply("where", yes, no)


def _piecewise(x: Term, conditions: Any, pieces: Sequence[Any]) -> Any:
    conditions = [conditions] if isinstance(conditions, Term) else conditions
    values = [piece(x) if callable(piece) else piece for piece in pieces]
    result = values.pop() if len(values) == len(conditions) + 1 else 0.0
    for condition, value in zip(conditions, values, strict=True):  # the last that holds wins
        result = _where(x.recording.term(condition), value, result)
    return result


def _filled(like: Term, fill_value: Any, dtype: Any = float) -> Term:
    return like.recording.term(fill_value).astype(dtype)


_DIRECT = FUNCTIONS | {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div"}
_DIRECT |= {"negative": "neg", "float_power": "pow", "psi": "digamma", "wofz": "wofz", "conjugate": "conj"}
# Those that take an order or a branch: where it stands, and the operation for each, from zero.
_BY_ORDER = {"jv": (0, ("j0", "j1")), "iv": (0, ("i0", "i1")), "_lambertw": (1, ("lambertw",))}
_COMPOSED: dict[str, Callable[..., Term]] = {
    "positive": lambda a: a,
    "square": lambda a: a**2,
    "reciprocal": lambda a: 1 / a,
    "exp2": lambda a: 2**a,
    "exp10": lambda a: 10**a,
    "cbrt": lambda a: a.apply("sign") * abs(a) ** (1 / 3),
    "hypot": lambda a, b: (a**2 + b**2).apply("sqrt"),
    "heaviside": lambda a, at_zero: (a > 0) + (a == 0) * at_zero,
    "logaddexp": lambda a, b: _where(a < b, b + np.log1p(np.exp(a - b)), a + np.log1p(np.exp(b - a))),
    **dict.fromkeys(("deg2rad", "radians"), lambda a: a * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda a: a * (180 / math.pi)),
    "less": lambda a, b: a < b,
    "less_equal": lambda a, b: a <= b,
    "greater": lambda a, b: a > b,
    "greater_equal": lambda a, b: a >= b,
    "equal": lambda a, b: a == b,
    "not_equal": lambda a, b: a != b,
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda a, b: a & b),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda a, b: a | b),
    **dict.fromkeys(("logical_xor", "bitwise_xor"), lambda a, b: a ^ b),
    **dict.fromkeys(("logical_not", "invert"), lambda a: ~a),
}
_ROUTINES: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: lambda a, a_min=None, a_max=None: a.clip(a_min, a_max),
    np.piecewise: _piecewise,
    np.sinc: lambda a: a.apply("sinc"),
    np.i0: lambda a: a.apply("i0"),
    np.real: lambda a: a.real,
    np.imag: lambda a: a.imag,
    np.angle: lambda a: a.apply("arg"),
    np.polyval: lambda p, x: sum(c * x**power for power, c in enumerate(p[::-1])),
    np.zeros_like: functools.partial(_filled, fill_value=0.0),
    np.ones_like: functools.partial(_filled, fill_value=1.0),
    np.full_like: _filled,
    np.ravel: Term.ravel,
    np.copy: Term.copy,
}


def formula_of(steps: tuple[Step, ...], parameters: tuple[str, ...], columns: tuple[str, ...]) -> str | None:
    """The steps as a formula, if real and within the limits. Their inputs are the parameters, then the columns."""
    graph = Graph()
    spelled = {f"_{k}": quote_as_base(name) for k, name in enumerate(parameters + columns)}
    inputs = map(graph.name, spelled)
    values: list[pairs.Complex] = []

    def operand(given: int | str) -> pairs.Complex:
        if isinstance(given, int):
            return values[given]
        return pairs.Complex(graph.number(complex(given).real), graph.number(complex(given).imag))

    try:
        for op, *operands in steps:
            values.append(
                pairs.apply(op, *map(operand, operands)) if operands else pairs.Complex.of(next(inputs))
            )
    except InputError:  # an operation that takes no complex value
        return None
    root = values[-1].re
    if not values[-1].is_real or not all(
        math.isfinite(node.value) for node in walk(root) if node.op == "number"
    ):
        return None
    used = set(names_in(root))
    ignored = [f" + ({name} - {name})" for name in list(spelled)[: len(parameters)] if name not in used]
    try:
        text = replace_names(parse(node_text(root) + "".join(ignored)), spelled)
        parse(text)
    except InputError:
        return None
    return text

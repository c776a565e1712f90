"""Partial derivatives written as a person would write them.

SymPy only collects terms and cancels factors. It sees functions and large powers as opaque, since it
would otherwise try to work out the likes of (2*x)^999999999 exactly.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import sympy
from sympy.core.parameters import distribute
from sympy.printing.str import StrPrinter

from gradfit.errors import InputError
from gradfit.formula.function import Function, as_fraction
from gradfit.formula.graph import Node, walk
from gradfit.formula.operations import OPERATIONS
from gradfit.formula.parser import parse
from gradfit.formula.printing import node_text
from gradfit.formula.tokens import quote_as_base

_MOST_WORK = 3_000_000  # nodes times variables
_MOST_SYMBOLS = 20_000  # in all of the derivatives together
_MOST_TIDIED = 2_000  # symbols, past which SymPy is too slow
_TOO_LONG = "The derivatives are too long to write out. Give a point, with at, for their values."
_ARITHMETIC = {"add", "sub", "neg", "mul", "times", "div"}
_SIGNS = {"less": "<", "less_equal": "<=", "equal": "=="}


def derivative_texts(function: Function, names: Sequence[str]) -> dict[str, str]:
    if len(function.nodes) * len(names) > _MOST_WORK:
        raise InputError(_TOO_LONG)
    derivatives, symbols = {}, 0
    for name in names:
        derivatives[name] = _derivative(function, name)
        symbols += _written_size(derivatives[name])
        if symbols > _MOST_SYMBOLS:
            raise InputError(_TOO_LONG)
    texts = {}
    for name, root in derivatives.items():
        text = next((text for text in _spellings(root, symbols) if _reads_back(text, function)), None)
        if text is None:
            raise InputError(_TOO_LONG)
        texts[name] = text
    return texts


def _derivative(function: Function, name: str) -> Node:
    """From the inside outwards, as on paper, so that each branch of a `where` keeps its own derivative."""
    graph = function.root.graph
    variable = graph.name(name)
    tangents = {variable: graph.one}
    for node in [node for node in function.nodes if node.uses & variable.uses and node.args]:
        inner = [tangents.get(arg, graph.zero) for arg in node.args]
        if node.op == "where":
            tangents[node] = inner[1] if inner[1] is inner[2] else node.args[0].apply("where", *inner[1:])
            continue
        operation = OPERATIONS[node.op]
        outer = (operation.textbook or operation.partials)(node, *node.args)
        if node.op == "pow":  # the engine's own form saves a power, but is harder to read
            base, exponent = node.args
            outer = exponent * base ** (exponent - 1), node * base.apply("log")
        tangents[node] = sum((tangent * partial for tangent, partial in zip(inner, outer)), graph.zero)
    return tangents.get(function.root, graph.zero)


def _written_size(root: Node) -> int:
    sizes: dict[Node, int] = {}
    for node in walk(root):
        sizes[node] = min(1 + sum(sizes[arg] for arg in node.args), _MOST_SYMBOLS + 1)
    return sizes[root]


def _spellings(root: Node, symbols: int) -> Iterator[str]:
    if symbols <= _MOST_TIDIED:
        text = ""
        with suppress(RecursionError), distribute(False):  # 2*(x - y) stays as it is
            text = _Printer().doprint(_to_sympy(root))
        yield text
    yield node_text(root)


def _reads_back(text: str, function: Function) -> bool:
    """SymPy writes a constant that is not finite as a name, and a derivative can nest too deep to parse."""
    try:
        return set(parse(text).names).issubset(function.names)
    except InputError:
        return False


def _to_sympy(root: Node) -> Any:
    made: dict[Node, Any] = {}
    for node in walk(root):
        args = [made[arg] for arg in node.args]
        if node.op == "name":
            made[node] = sympy.Symbol(quote_as_base(node.value))
        elif node.op in _ARITHMETIC:
            made[node] = OPERATIONS["mul" if node.op == "times" else node.op].scalar(*args)  # type: ignore[misc]
        elif all(arg.is_Number for arg in args):
            made[node] = _number(root.graph.apply(node.op, *map(float, args)).value if args else node.value)
        elif node.op in ("pow", "sqrt"):
            made[node] = _power(args[0], args[1] if node.op == "pow" else sympy.S.Half)
        else:
            made[node] = sympy.Function(node.op)(*args)
    return made[root]


def _number(value: float) -> Any:
    if math.isfinite(value) and (exact := as_fraction(value, 12)):
        return sympy.Rational(exact[0]) * (sympy.Symbol("pi") if exact[1] else 1)
    return sympy.Float(value)


def _power(base: Any, exponent: Any) -> Any:
    """With a symbolic exponent, SymPy would work out the exact power if the symbols later cancelled."""
    numbers = base.atoms(sympy.Number)
    is_small = all(
        max(abs(n.p), n.q) < 1000 if n.is_Rational else n.is_Float and abs(n) < 1e30 for n in numbers
    )
    if base.is_Symbol or (is_small and exponent.is_Number and exponent.is_finite and abs(exponent) <= 100):
        return base**exponent
    return sympy.Function("pow")(base, exponent)


class _Printer(StrPrinter):
    """SymPy's printer, made to write gradfit's formulas."""

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        return super()._print_Pow(power, rational).replace("**", "^")

    def _print_Function(self, call: Any) -> str:
        name = call.func.__name__
        if name in _SIGNS:
            return f"({self.stringify(call.args, f' {_SIGNS[name]} ')})"
        if name == "pow":
            return "^".join(
                self._print(arg) if arg.is_Symbol or (arg.is_Integer and arg > 0) else f"({self._print(arg)})"
                for arg in call.args
            )
        return super()._print_Function(call)

    def _print_Float(self, number: Any) -> str:
        return super()._print_Float(number).removesuffix(".0")

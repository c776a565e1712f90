"""Text to graph, by precedence climbing. Nothing here runs the user's text."""

import difflib
import functools
import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.catalogue import CATALOGUE, NICKNAMES
from gradfit.formula.complex import COMPLEX_FUNCTIONS, IMAGINARY, in_parts
from gradfit.formula.graph import Graph, Node, walk
from gradfit.formula.macros import MACROS
from gradfit.formula.operations import ALIASES, OPERATIONS, OPERATORS
from gradfit.formula.state_sides import INPUTS, StateSide, sides_of, sign_in
from gradfit.formula.statements import split
from gradfit.formula.tokens import CONSTANT_NAMES, Token, error_at, tokenize

FUNCTIONS = {name: name for name in OPERATIONS if name not in OPERATORS} | ALIASES
# Functions that are not in the table of operations, with the least and the most of their arguments.
_FURTHER = dict.fromkeys(COMPLEX_FUNCTIONS, (1, 1)) | {"convolve": (2, 3)} | dict.fromkeys(INPUTS, (1, 1))
_FURTHER |= {name: (macro.least, macro.most) for name, macro in MACROS.items()}
_CALLED = FUNCTIONS | {name: name for name in _FURTHER}
_CALLED |= {"real": "re", "imag": "im", "angle": "arg", "conjugate": "conj"}
_MODULES = ("np", "numpy", "math", "scipy.special", "special")
_COMPARISON, _UNARY = 4, 7
_STRENGTH = {"|": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_STRENGTH |= dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), _COMPARISON)
_BINARY = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow", "&": "min", "|": "max"}
_BINARY |= {"<": "less", "<=": "less_equal", "==": "equal"}


@dataclass(frozen=True, eq=False)
class Formula:
    """A parsed formula, or one statement of a longer `text`.

    `names` are those of the right side in their order; `mentions` says where each stands. `sign` parts the sides.
    One that is `of_state` has no `left` node, and an initial value holds `since` that time.
    """

    text: str
    left: Node | None
    right: Node
    left_text: str
    right_begin: int
    names: tuple[str, ...]
    mentions: tuple[Token, ...]
    sign: str
    left_mentions: tuple[Token, ...]
    begin: int
    end: int
    of_state: StateSide | None = None
    since: Node | None = None

    @property
    def name(self) -> str | None:
        """The left side, if that is one name."""
        return self.left.value if self.left and self.left.op == "name" else None

    def fail(self, message: str, token: Token | None = None) -> InputError:
        return error_at(self.text, token.begin if token else self.begin, message)


@functools.lru_cache(maxsize=256)
def parse(text: str, with_text: bool = False) -> Formula:
    """`with_text` admits quoted words, for a condition on rows. Each becomes a name that starts with `"`."""
    parser = _Parser(text, tokenize(text), Graph(), with_text)
    formula = parser.formula()
    return replace(formula, right=_real(formula)) if parser.goes_further else formula


def _real(formula: Formula) -> Node:
    for op in {node.op for node in walk(formula.right)} & {"convolve", *INPUTS}:
        raise formula.fail(f"{op} needs a table's rows, so it can stand only in the model of a fit.")
    value = in_parts(formula.right)
    if not value.is_real:
        raise formula.fail(
            "This formula is complex, where a real one is needed. Take re, im, abs or arg of it."
        )
    return value.re


def parse_statements(
    text: str, graph: Graph | None = None, is_column: Callable[[str], bool] = lambda _: False
) -> tuple[Formula, ...]:
    """In one graph, in which complex values and convolutions still stand as they were written."""
    graph, statements = graph or Graph(), split(text)
    sides = sides_of(statements, is_column)
    states = {side.state.text for side in sides if side}
    parsers = [_Parser(text, tokens, graph, False, states) for tokens in statements]
    return tuple(parser.of_state(side) if side else parser.formula() for parser, side in zip(parsers, sides))


def parse_expression(text: object, with_text: bool = False) -> Formula:
    if not isinstance(text, str):
        raise InputError(f"Expected a formula as text, not {type(text).__name__}.")
    formula = parse(text, with_text)
    if formula.left is not None:
        raise error_at(text, formula.right_begin - 1, "No left side belongs here. To compare, write ==.")
    return formula


class _Parser:
    """A reader of one formula's tokens, with a method for each level of the grammar."""

    def __init__(
        self, text: str, tokens: list[Token], graph: Graph, with_text: bool, states: Collection[str] = ()
    ) -> None:
        self.states = states
        self.text, self.tokens, self.graph, self.with_text = text, tokens, graph, with_text
        self.place = self.depth = 0
        self.goes_further = False  # than the table of operations
        self.mentions: list[Token] = []

    def formula(self) -> Formula:
        first = begin = self.tokens[0].begin
        left, left_text, sign, on_left = None, "", "", []
        right = self.expression()
        if self.take("=") or self.take("~"):
            last, equals = self.tokens[self.place - 2 : self.place]
            left, left_text, sign, begin = right, self.text[first : last.end], equals.text, equals.end
            on_left, self.mentions = self.mentions, []
            right = self.expression()
        if self.tokens[self.place].kind != "end":
            raise self.unexpected()
        names = tuple(dict.fromkeys(token.text for token in self.mentions))
        places = tuple(self.mentions), sign, tuple(on_left), first, self.tokens[-2].end
        return Formula(self.text, left, right, left_text, begin, names, *places)

    def of_state(self, side: StateSide) -> Formula:
        sign, since = sign_in(self.tokens), None
        if side.since:
            self.place = self.tokens.index(side.since[0])
            since = self.expression()
            if self.place != sign - 1:
                raise self.unexpected()
        on_left = (side.state, *[side.time] * bool(side.time), *self.mentions)
        self.place, self.mentions = sign + 1, []
        right, first, equals = self.expression(), self.tokens[0].begin, self.tokens[sign]
        if self.tokens[self.place].kind != "end":
            raise self.unexpected()
        names = tuple(dict.fromkeys(token.text for token in self.mentions))
        left_text = self.text[first : self.tokens[sign - 1].end]
        places: Any = tuple(self.mentions), equals.text, on_left, first, self.tokens[-2].end, side, since
        return Formula(self.text, None, right, left_text, equals.end, names, *places)

    def sign(self) -> str:
        token = self.tokens[self.place]
        return token.text if token.kind == "sign" else ""

    def take(self, sign: str) -> bool:
        found = self.sign() == sign
        if found:
            self.place += 1
        return found

    def fail(self, token: Token, message: str) -> InputError:
        return error_at(self.text, token.begin, message)

    def unexpected(self) -> InputError:
        token = self.tokens[self.place]
        if token.kind == "end":
            return self.fail(token, "A bracket is not closed. Add ).")
        if token.kind == "prime":
            return self.fail(token, "A prime belongs to a state of a model, as in A' = -k*A. Remove it.")
        if token.kind != "sign" or token.text == "(":
            return self.fail(
                token, "An operator is missing. Write * to multiply, or quote a column's name in backticks."
            )
        remedies = {
            ",": "Write decimals with a point, and part statements with ;.",
            "=": "To compare, write ==.",
            ";": "Give one formula.",
        }
        return self.fail(token, f"Unexpected {token.text!r}. {remedies.get(token.text, 'Remove it.')}")

    def expression(self, weakest: int = 0) -> Node:
        self.depth += 1
        first = self.tokens[self.place]
        if self.depth > limits.NESTING:
            raise self.fail(
                first, f"The formula nests deeper than the limit of {limits.NESTING}. Flatten it."
            )
        node, compared = self.operand(), None
        while _STRENGTH.get(sign := self.sign(), 0) > weakest:
            self.place += 1
            # A power groups to the right, and its exponent may carry a sign.
            other = self.expression(_UNARY if sign == "^" else _STRENGTH[sign])
            if _STRENGTH[sign] == _COMPARISON:
                test = self.binary(sign, compared or node, other)
                node, compared = node.apply("min", test) if compared else test, other
            else:
                node, compared = self.binary(sign, node, other), None
            self.check_finite(node, first)
        self.depth -= 1
        return node

    def check_finite(self, node: Node, token: Token) -> Node:
        if node.op == "number" and not math.isfinite(node.value):
            raise self.fail(token, "This constant is not a finite number. Correct it.")
        return node

    def binary(self, sign: str, a: Node, b: Node) -> Node:
        if sign in (">", ">="):
            return self.binary(sign.replace(">", "<"), b, a)
        if sign == "!=":
            return 1 - a.apply("equal", b)
        if sign == "^" and a.value == math.e:
            return b.apply("exp")
        return a.apply(_BINARY[sign], b)

    def operand(self) -> Node:
        if self.take("-"):
            return -self.expression(_UNARY)
        if self.take("+"):
            return self.expression(_UNARY)
        if self.take("not"):
            return self.expression(_COMPARISON - 1).apply("equal", 0)
        token = self.tokens[self.place]
        node = self.atom(token)
        if self.tokens[self.place].kind == "raised":
            node = node ** float(self.tokens[self.place].text)
            self.place += 1
        return self.check_finite(node, token)

    def atom(self, token: Token) -> Node:
        if self.take("("):
            node = self.expression()
            if not self.take(")"):
                raise self.unexpected()
            return node
        if token.kind in ("sign", "end", "raised", "prime"):
            raise self.fail(token, "A number, a name or a bracket is missing here.")
        self.place += 1
        if token.kind == "number":
            return self.graph.number(float(token.text))
        if token.kind == "imaginary":
            self.goes_further = True
            return self.check_finite(self.graph.number(float(token.text[:-1])), token) * self.graph.name(
                IMAGINARY
            )
        if token.kind == "counted" and not is_model_name(name := token.text.partition("[")[0]):
            near = "spline6" if name == "spline" else len(name) > 3 and nearest_model(name)
            near = "poly3, or poly alone to choose the degree" if name == "poly" else near
            message = f"{name} is not a named model, so it takes no count. "
            message += f"Did you mean {near}?" if near else "Use round brackets."
            raise error_at(self.text, token.begin + len(name), message)
        if token.kind == "text":
            if not self.with_text:
                raise self.fail(
                    token,
                    "Text cannot stand in a formula. Quote a column's name in backticks; for a category, use a column "
                    "of 0 and 1, or fit each group with where or by.",
                )
            return self.graph.name('"' + token.text[1:-1])
        if token.kind == "name":
            if self.take("("):
                return self.call(token)
            if token.text in CONSTANT_NAMES:
                return self.graph.number(math.pi)
            module, _, name = token.text.rpartition(".")
            if name == "e" and (module in _MODULES or (not module and self.sign() == "^")):
                return self.graph.number(math.e)
        self.mentions.append(token)
        if self.states and self.tokens[self.place].kind == "prime":
            self.place += 1
            return self.graph.name(token.text + self.tokens[self.place - 1].text)
        return self.graph.name(token.text)

    def has_several_arguments(self) -> bool:
        """Whether a comma stands directly in the bracket that has just opened."""
        depth = 1
        for token in self.tokens[self.place :]:
            depth += {"(": 1, ")": -1}.get(token.text, 0)
            if depth == 0 or (depth == 1 and token.text == ","):
                return depth == 1
        return False

    def call(self, token: Token) -> Node:
        module, _, name = token.text.rpartition(".")
        op = _CALLED.get(name.lower()) if module in ("", *_MODULES) else None
        if op is None and token.text in self.states:
            raise self.fail(
                token,
                f"{name} is a state, so write it with no brackets; delays are not supported. For its initial value, "
                f"write a statement {name}(0) = {name}_0, and use {name}_0 elsewhere.",
            )
        if name in ("I0", "I1", "J0", "J1"):  # likelier a current with a forgotten sign
            raise self.fail(token, f"To multiply, write {name}*(…); the Bessel function is {name.lower()}.")
        if op is None:
            raise self.fail(
                self.tokens[self.place - 1], _not_a_function(token.text, self.has_several_arguments())
            )
        args = [self.expression()]
        while self.take(","):
            args.append(self.expression())
        if not self.take(")"):
            raise self.unexpected()
        if op in ("min", "max") and len(args) > 2:
            return functools.reduce(lambda a, b: a.apply(op, b), args)
        least, most = _FURTHER.get(op) or (OPERATIONS[op].arity,) * 2
        if not least <= len(args) <= most:
            count = "1 argument" if most == 1 else f"{least} to {most} arguments".removeprefix(f"{most} to ")
            raise self.fail(token, f"{name} takes {count}, not {len(args)}.")
        if op == "convolve" and args[0] is self.graph.zero:
            return args[0]
        if op in MACROS:
            return MACROS[op].expand(*args)
        self.goes_further |= op in _FURTHER
        return self.graph.unfolded(op, args) if op in _FURTHER else self.graph.apply(op, *args)


def is_model_name(word: str) -> bool:
    name = word.lower()
    return name in CATALOGUE or name in NICKNAMES or bool(re.fullmatch("(poly|spline)[0-9]+", name))


def _not_a_function(written: str, has_several_arguments: bool) -> str:
    name = written.rpartition(".")[2].lower()
    usage = "A model is written with no brackets, alone or in a sum such as gaussian + line."
    if is_model_name(name) or name in ("poly", "auto"):
        return (
            f"{written} is a model, not a function. {usage} The command 'gradfit models' gives its formula."
        )
    is_word = len(name) > 3  # a shorter name is more likely a parameter
    known = f"The functions are: {', '.join(sorted(set(_CALLED.values())))}."
    swapped = [other for other in _CALLED if sorted(other) == sorted(name)]  # difflib misses epx
    if name == "lg":
        remedy = f"Did you mean log10? To multiply, write {written}*(…)."
    elif len(name) > 2 and (near := difflib.get_close_matches(name, _CALLED, 1, 0.75) or swapped):
        remedy = f"Did you mean {near[0]}?"
    elif is_word and (model := nearest_model(name)):
        remedy = f"The nearest is the model {model}. {usage}"
    elif has_several_arguments or "." in written:
        remedy = known
    else:
        product = f"To multiply, write {written}*(…)."
        remedy = f"{known} {product}" if is_word else product
    return f"{written} is not a known function. {remedy}"


def nearest_model(word: str) -> str | None:
    word, names = word[-50:].lower(), [*CATALOGUE, "poly", "auto"]
    holding = [name for name in names if word in name.split("_")]
    near = difflib.get_close_matches(word, names, 1, 0.7) or holding
    return near[0] if near else None

"""Graphs and formulas back to text that the parser reads."""

import math
from collections.abc import Mapping, Sequence

from gradfit import limits
from gradfit.formula.graph import Node, walk
from gradfit.formula.parser import Formula
from gradfit.formula.tokens import Token, quote

_COMPARISON, _SUM, _PRODUCT, _NEGATIVE, _POWER, _ATOM = range(6)
_INFIX = {
    "less": (" < ", _COMPARISON),
    "less_equal": (" <= ", _COMPARISON),
    "equal": (" == ", _COMPARISON),
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "mul": ("*", _PRODUCT),
    "times": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
    "pow": ("^", _POWER),
}


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def shifted_text(variable: str, origin: float) -> str:
    return f"({variable} {'+' if origin < 0 else '-'} {number_text(abs(origin))})"


def sum_text(terms: Sequence[str]) -> str:
    """`a - b` rather than `a + -b`."""
    return terms[0] + "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms[1:])


def node_text(root: Node) -> str:
    """Shared nodes are written out each time, so the text is cut off past the limit on a formula's length."""
    written: dict[Node, tuple[str, int]] = {}

    def operand(node: Node, weakest: int) -> str:
        text, strength = written[node]
        return text if strength >= weakest else f"({text})"

    for node in walk(root):
        if node.op == "number":
            text = "pi" if node.value == math.pi else number_text(node.value)
            strength = _NEGATIVE if node.value < 0 else _ATOM
        elif node.op == "name":
            # A bare e under a power would be read as Euler's number, so there it gets brackets.
            text, strength = quote(node.value), _POWER if node.value == "e" else _ATOM
        elif node.op == "neg":
            text, strength = "-" + operand(node.args[0], _POWER), _NEGATIVE
        elif node.op in _INFIX:
            sign, strength = _INFIX[node.op]
            on_left = (
                strength if strength in (_SUM, _PRODUCT) else strength + 1
            )  # those two group to the left
            text = operand(node.args[0], on_left) + sign + operand(node.args[1], strength + 1)
        else:
            text, strength = f"{node.op}({', '.join(written[a][0] for a in node.args)})", _ATOM
        written[node] = text[: limits.FORMULA_LENGTH + 1], strength
    return written[root][0]


def replace_names(formula: Formula, replacements: Mapping[str, str]) -> str:
    """The right side as the user wrote it, with other text (a name, a number or a bracket) for some names."""
    changes = {token: replacements[token.text] for token in formula.mentions if token.text in replacements}
    return replace_tokens(formula.text, formula.right_begin, formula.end, changes)


def statement_text(statement: Formula, replacements: Mapping[str, str], sign: str = "") -> str:
    """The same for both sides, with another `sign` between them if one is given."""
    changes = {
        token: replacements[token.text] for token in statement.left_mentions if token.text in replacements
    }
    left = replace_tokens(
        statement.text, statement.begin, statement.begin + len(statement.left_text), changes
    )
    sign = sign if sign and not statement.of_state else statement.sign
    return f"{left} {sign} {replace_names(statement, replacements)}".strip()


def replace_tokens(text: str, place: int, end: int, changes: Mapping[Token, str]) -> str:
    parts: list[str] = []
    for token, new in changes.items():
        before = text[place : token.begin]
        if new == "e":  # under a power it would be Euler's number
            new = "`e`"
        elif new.startswith("-"):
            before, new = _tidy_minus(text, token.end, before, new, first=not parts)
        parts += [before, new]
        place = token.end
    return "".join([*parts, text[place:end]]).strip()


def _tidy_minus(text: str, end: int, before: str, number: str, first: bool) -> tuple[str, str]:
    """Write `a - 2*x` for `a + -2*x`, and bracket a negative number wherever its sign could be misread."""
    head, following = before.rstrip(), text[end : end + 20].lstrip()
    if following.startswith(("^", "**", "⁻")) or following[:1].isdigit():
        return before, f"({number})"
    if head.endswith(("(", ",")) or (first and not head):
        return before, number
    previous = head[:-1].rstrip()[-1:]
    is_binary = previous.isalnum() or previous in (")", "`") if previous else not first
    if head.endswith(("+", "-")) and is_binary:
        return head[:-1] + ("-" if head[-1] == "+" else "+") + before[len(head) :], number[1:]
    return before, f"({number})"
